//! The words that say what was refused.

use rbacproof_rbac::Catalog;

use super::wrapping::{part, pattern};

pattern!(
    SUBJECT,
    r"([a-z0-9.-]+) (?:<q>(<word>*)<q> )?is (?:forbidden: )?$"
);

/// The words before a hit that say what was refused.
#[derive(Default)]
pub(super) struct Subject<'a> {
    pub words: &'a str,
    /// As in `deployments.apps`. Empty unless it can be a resource.
    pub resource: &'a str,
    pub name: &'a str,
}

pub(super) fn subject(before: &str) -> Option<Subject<'_>> {
    let parts = SUBJECT.captures(before)?;
    let resource = part(&parts, 1);
    let is_resource = resource.contains('.') || Catalog::shared().get("", resource).is_some();
    Some(Subject {
        words: part(&parts, 0),
        resource: if is_resource { resource } else { "" },
        name: part(&parts, 2),
    })
}
