//! What an owner reference calls for: permissions at admission, and collection later.

use rbacproof_rbac::{Catalog, Diagnostic, Request};
use serde_json::Value;

use super::Notes;
use super::bound::{Bound, Sent};
use super::resources::qualified;
use crate::{Address, Call, Verb};

/// What the plugin OwnerReferencesPermissionEnforcement asks when `sent` sets its owner references.
pub(super) fn admission_checks(
    sent: &Sent,
    catalog: &Catalog,
) -> Result<Vec<(Request, &'static str)>, Diagnostic> {
    const NO_DELETE: &str = "cannot set an ownerRef on a resource you can't delete";
    const NO_FINALIZERS: &str = "cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on";

    let call = &sent.call;
    if !call.stores() || (sent.owner().is_none() && call.owner_references().is_empty()) {
        return Ok(Vec::new());
    }
    let mut checks = Vec::new();
    if matches!(call.verb, Verb::Update | Verb::Patch) {
        let delete = Call::new(Verb::Delete, call.address.clone());
        checks.push((delete.request(), NO_DELETE));
    }
    // controller-runtime's `SetControllerReference` always sets `blockOwnerDeletion`.
    let references = call.owner_references().iter();
    let blocked = references
        .filter(|reference| reference["blockOwnerDeletion"] == true)
        .map(|reference| referent(reference, call, catalog))
        .chain(sent.owner().cloned().map(Ok));
    for owner in blocked {
        let owner = owner?;
        let finalizers = format!("{}/finalizers", owner.resource);
        let request = Request::resource("update", &owner.api_group, finalizers);
        checks.push((
            request.named(&owner.name).in_namespace(&owner.namespace),
            NO_FINALIZERS,
        ));
    }
    Ok(checks)
}

/// Only the key `owner` brings in the garbage collector, so a reference in a body whose owner is
/// deleted would leave its object in place when the real one goes.
pub(super) fn doubt_uncollected(bound: &Bound<'_>, catalog: &Catalog, notes: &mut Notes) {
    let calls = bound.calls().map(|(_, sent, _)| &sent.call);
    let removed: Vec<_> = calls
        .filter(|call| call.removes())
        .map(|call| &call.address)
        .collect();
    for (_, Sent { call, .. }, span) in bound.calls() {
        let can_go = |reference: &Value| match referent(reference, call, catalog) {
            Ok(owner) => removed.iter().any(|address| address.collects(&owner)),
            Err(_) => removed.iter().any(|address| {
                address.api_group == group_of(reference)
                    && (address.name.is_empty() || reference["name"] == *address.name)
            }),
        };
        if call.owner_references().iter().any(can_go) {
            let message = "some step deletes an owner of this object, which is not collected here";
            let doubt = Diagnostic::warning("uncollected", message)
                .help("name the owner under the step's key `owner`, not in its `object`");
            notes.doubt(span, doubt);
        }
    }
}

fn group_of(reference: &Value) -> &str {
    let version = reference["apiVersion"].as_str().unwrap_or_default();
    version.split_once('/').map_or("", |(group, _)| group)
}

fn referent(reference: &Value, call: &Call, catalog: &Catalog) -> Result<Address, Diagnostic> {
    let text = |key: &str| reference[key].as_str().unwrap_or_default();
    let (group, kind) = (group_of(reference), text("kind"));
    let resource = catalog.by_kind(group, kind).ok_or_else(|| {
        Diagnostic::error(format!(
            "the owner's kind `{}` is not known",
            qualified(kind, group)
        ))
        .help("add its CustomResourceDefinition to the manifests")
    })?;
    let namespace = if resource.namespaced {
        call.address.namespace.as_str()
    } else {
        ""
    };
    Ok(Address::new(
        group,
        &resource.plural,
        namespace,
        text("name"),
    ))
}
