//! Checks a step against what is known of its resource.

use rbacproof_rbac::{Catalog, Diagnostic, Request};

use super::Notes;
use crate::protocol::Selector;
use crate::{Call, Verb};

/// Rejects a resource or scope that no server has. `collection` says that the step may span
/// namespaces.
pub(super) fn check(
    selector: &Selector,
    collection: bool,
    catalog: &Catalog,
    notes: &mut Notes,
) -> Result<(), Diagnostic> {
    let Selector {
        group,
        resource,
        name,
        namespace,
        span,
        ..
    } = selector;
    let written = qualified(resource, group);
    let Some(known) = catalog.get(group, resource) else {
        // `roles` for `roles.rbac.authorization.k8s.io` would slip past the escalation check.
        if let Some(meant) = catalog.resolve(&written) {
            return Err(
                Diagnostic::error(format!("the API server has no resource `{written}`"))
                    .at(span)
                    .help(format!(
                        "did you mean `{}`?",
                        qualified(&meant.plural, &meant.group)
                    )),
            );
        }
        let siblings: Vec<_> = catalog
            .iter()
            .filter(|other| other.group == *group)
            .map(|other| other.plural.as_str())
            .collect();
        if let Some(meant) = rbacproof_rbac::closest(resource, siblings) {
            let help = format!("did you mean `{}`?", qualified(meant, group));
            notes.warn(
                "unknown-resource",
                span,
                &format!("no resource `{written}` is known"),
                &help,
            );
        }
        return Ok(());
    };
    let is_inside_itself = selector.is_namespace() && namespace == name;
    if !known.namespaced && !namespace.is_empty() && !is_inside_itself {
        return Err(Diagnostic::error(format!("`{written}` are not namespaced"))
            .at(span)
            .help("remove `in`"));
    }
    if known.namespaced && namespace.is_empty() && !collection {
        let (message, help) = (
            format!("`{written}` are namespaced, but no namespace is given"),
            "add `in`, such as `in: $tenant`",
        );
        if group == rbacproof_rbac::GROUP {
            return Err(Diagnostic::error(message).at(span).help(help));
        }
        notes.warn("no-namespace", span, &message, help);
    }
    Ok(())
}

fn qualified(resource: &str, group: &str) -> String {
    if group.is_empty() {
        resource.to_owned()
    } else {
        format!("{resource}.{group}")
    }
}

/// What the plugin OwnerReferencesPermissionEnforcement asks when `call` sets its owner references.
pub(super) fn owner_checks(
    call: &Call,
    catalog: &Catalog,
) -> Result<Vec<(Request, &'static str)>, Diagnostic> {
    const NO_DELETE: &str = "cannot set an ownerRef on a resource you can't delete";
    const NO_FINALIZERS: &str = "cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on";

    let owners = if call.stores() {
        call.owner_references()
    } else {
        &[]
    };
    let mut checks = Vec::new();
    if !owners.is_empty() && matches!(call.verb, Verb::Update | Verb::Patch) {
        checks.push((
            Call::new(Verb::Delete, call.address.clone()).request(),
            NO_DELETE,
        ));
    }
    for owner in owners
        .iter()
        .filter(|owner| owner["blockOwnerDeletion"] == true)
    {
        let text = |key: &str| owner[key].as_str().unwrap_or_default();
        let group = text("apiVersion")
            .split_once('/')
            .map_or("", |(group, _)| group);
        let resource = catalog.by_kind(group, text("kind")).ok_or_else(|| {
            Diagnostic::error(format!(
                "the owner's kind `{}` is not known",
                qualified(text("kind"), group)
            ))
            .help("add its CustomResourceDefinition to the manifests")
        })?;
        let namespace = if resource.namespaced {
            call.address.namespace.as_str()
        } else {
            ""
        };
        let request = Request::resource("update", group, format!("{}/finalizers", resource.plural));
        checks.push((
            request.named(text("name")).in_namespace(namespace),
            NO_FINALIZERS,
        ));
    }
    Ok(checks)
}
