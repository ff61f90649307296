//! NamespaceLifecycle: nothing is created in a namespace that is absent or being deleted.

use rbacproof_rbac::Status;
use rbacproof_source::{Diagnostic, ids};

use super::{Phase, Planner};
use crate::api::pattern::{Mark, Pattern};
use crate::api::reply::Reply;
use crate::server::not_found;
use crate::{Address, Verb};

const IMMORTAL: [&str; 3] = ["default", "kube-system", "kube-public"];

pub(super) fn plan(planner: &mut Planner<'_>) -> Result<(), Diagnostic> {
    let home = planner.call.address.home();
    if planner
        .setup
        .manifests
        .terminating_namespaces()
        .any(|name| name == home)
    {
        let message = format!("the namespace `{home}` is being deleted, which is not modelled");
        let doubt = Diagnostic::warning(ids::TERMINATING_NAMESPACE, message);
        planner.doubt(doubt.help("check again once it is gone"));
    }
    if planner.call.verb == Verb::Delete
        && planner.call.address.is_namespace()
        && IMMORTAL.contains(&home)
    {
        let cause = Diagnostic::error(format!("Kubernetes never deletes the namespace `{home}`"));
        let cause = cause
            .at(planner.span)
            .help("delete the objects in it instead");
        planner.check(Phase::Mutating, move |request| {
            let status = request.forbidden("this namespace may not be deleted");
            Err(Reply::from(status).because(cause.clone()))
        });
    }
    if !planner.call.needs_namespace() {
        return Ok(());
    }
    let namespace = Address::of_namespace(&planner.call.address.namespace);
    let mut pattern = Pattern::new(namespace.clone(), planner.span);
    let exists = planner.fact(pattern.clone());
    pattern.marks.push((Mark::Deleting, false));
    let is_active = planner.fact(pattern);
    planner.check(Phase::Mutating, move |request| {
        let Address {
            api_group,
            resource,
            name,
            ..
        } = &request.call().address;
        if !request.creates() || request.holds(is_active) {
            Ok(())
        } else if request.holds(exists) {
            Err(Status::terminating(api_group, resource, name, &namespace.name).into())
        } else {
            Err(not_found(&namespace))
        }
    });
    Ok(())
}
