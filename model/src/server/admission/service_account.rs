//! ServiceAccount: a new pod's account must exist.

use rbacproof_rbac::Status;
use rbacproof_source::Diagnostic;

use super::{Phase, Planner};
use crate::Address;
use crate::api::pattern::Pattern;

/// The server's reason to refuse a pod whose account is not there.
pub(super) fn absence(account: &Address) -> String {
    let (namespace, name) = (&account.namespace, &account.name);
    let absent = Status::not_found("", "serviceaccount", name).message;
    format!("error looking up service account {namespace}/{name}: {absent}")
}

pub(super) fn plan(planner: &mut Planner<'_>) -> Result<(), Diagnostic> {
    // `default` comes with its namespace, so it matters only if it can go, or come late.
    let is_made = |it: &Address| planner.calls.to(it).iter().any(|call| call.creates());
    let default = planner.call.default_pod_account().filter(|it| {
        planner.deletes(it)
            || is_made(it)
            || (planner.setup.faults.stale && is_made(&Address::of_namespace(&it.namespace)))
    });
    let Some(account) = planner.call.pod_account().or(default) else {
        return Ok(());
    };
    let reason = absence(&account);
    let exists = planner.fact(Pattern::new(account, planner.span));
    planner.check(Phase::Mutating, move |request| {
        if request.creates() && !request.holds(exists) {
            return Err(request.forbidden(&reason).into());
        }
        Ok(())
    });
    Ok(())
}
