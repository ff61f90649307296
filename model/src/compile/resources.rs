//! Checks a step against what is known of its resource.

use rbacproof_rbac::Catalog;
use rbacproof_source::{Diagnostic, ids};

use super::Notes;
use crate::Call;
use crate::api::address::qualified;
use crate::protocol::Selector;

/// Whether a selector is about one object, or about a collection, which may span namespaces.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    Object,
    Collection,
}

/// Rejects a resource or scope that no server has.
pub(super) fn check(
    selector: &Selector,
    extent: Extent,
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
        if let Some(meant) = rbacproof_source::closest(resource, siblings) {
            let help = format!("did you mean `{}`?", qualified(meant, group));
            notes.warn(
                ids::UNKNOWN_RESOURCE,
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
    if known.namespaced && namespace.is_empty() && extent == Extent::Object {
        let (message, help) = (
            format!("`{written}` are namespaced, but no namespace is given"),
            "add `in`, such as `in: $tenant`",
        );
        if group == rbacproof_rbac::GROUP {
            return Err(Diagnostic::error(message).at(span).help(help));
        }
        notes.warn(ids::NO_NAMESPACE, span, &message, help);
    }
    Ok(())
}

/// Warns of `pods/log`, which RBAC rules would read as a subresource and a protocol reads as a name,
/// and of a subresource that the resource does not have.
pub(super) fn check_subresource(
    selector: &Selector,
    subresource: Option<&str>,
    catalog: &Catalog,
    notes: &mut Notes,
) {
    let resource = catalog.get(&selector.group, &selector.resource);
    // RBAC gives every resource `finalizers`; one with no definition here probably has the rest.
    let known: Vec<_> = match resource {
        Some(resource) => resource.subresources.iter().map(String::as_str).collect(),
        None => vec!["status", "scale"],
    };
    let (name, span) = (selector.name.written(), &selector.span);
    let written = qualified(&selector.resource, &selector.group);
    match subresource {
        None if name == "finalizers" || known.contains(&name.as_str()) => notes.warn(
            ids::SUBRESOURCE_AS_NAME,
            span,
            &format!("`{name}` is read as the name of one of the `{written}`"),
            &format!("for the subresource, write `subresource: {name}`"),
        ),
        Some(part) if resource.is_some() && part != "finalizers" && !known.contains(&part) => {
            let help = rbacproof_source::closest(part, known).map_or_else(
                || "check its name, or list it under `subresources` in the CRD".to_owned(),
                |meant| format!("did you mean `{meant}`?"),
            );
            let message = format!("`{written}` have no subresource `{part}`");
            notes.warn(ids::UNKNOWN_RESOURCE, span, &message, &help);
        }
        _ => {}
    }
}

/// Rejects a body of another type than its resource holds, which a server answers with 400.
pub(super) fn check_body(call: &Call, catalog: &Catalog) -> Result<(), Diagnostic> {
    let address = &call.address;
    let resource = catalog.get(&address.api_group, &address.resource);
    let (Some(resource), Some(body), None) = (resource, &call.body, &call.subresource) else {
        return Ok(());
    };
    // Other resources may be served in more versions than the catalog knows.
    let version = format!("{}/{}", resource.group, resource.version);
    let version = address.rbac_kind().map(|_| ("apiVersion", &version));
    for (key, expected) in [("kind", &resource.kind)].into_iter().chain(version) {
        if let Some(found) = body[key].as_str().filter(|found| found != expected) {
            let message = format!("the `{key}` of `{}` cannot be `{found}`", address.resource);
            return Err(Diagnostic::error(message).help(format!("expected `{expected}`")));
        }
    }
    Ok(())
}
