//! Tells whether one of many permissions is part of another.

use rbacproof_rbac::Request;
use rustc_hash::FxHashSet;

/// Some permissions, each with its user.
pub struct Covering<'a> {
    all: FxHashSet<(&'a str, &'a Request)>,
    wildcards: Vec<(&'a str, &'a Request)>,
}

impl<'a> Covering<'a> {
    /// Indexes these permissions.
    pub fn new(permissions: impl Iterator<Item = (&'a str, &'a Request)>) -> Self {
        let all = FxHashSet::from_iter(permissions);
        let wildcards = all
            .iter()
            .copied()
            .filter(|(_, it)| has_wildcard(it))
            .collect();
        Self { all, wildcards }
    }

    /// Whether another of them allows all that this one does.
    pub fn has_wider(&self, (user, narrow): (&str, &Request)) -> bool {
        let any_name = narrow.clone().named("");
        let plain = [
            any_name.clone().in_namespace(""),
            any_name,
            narrow.clone().in_namespace(""),
        ];
        plain
            .iter()
            .any(|wide| wide != narrow && self.all.contains(&(user, wide)))
            || (self.wildcards.iter()).any(|(own, wide)| *own == user && is_wider(wide, narrow))
    }
}

fn has_wildcard(it: &Request) -> bool {
    [&it.verb, &it.api_group, &it.resource, &it.url]
        .iter()
        .any(|word| word.contains('*'))
}

/// Whether `wide` allows all that `narrow` does, and more.
pub fn is_wider(wide: &Request, narrow: &Request) -> bool {
    (wide.namespace.is_empty() || wide.namespace == narrow.namespace)
        && (wide.resource == narrow.resource || has_wildcard(wide))
        && wide != narrow
        && wide.to_rule().allows(narrow)
}
