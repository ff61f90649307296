//! From Go's names for a resource to the API group and plural that RBAC knows.

use std::collections::BTreeSet;

use rbacproof_rbac::{Catalog, Manifests};

use super::need::Target;

/// Whether a word is an API's or a module's version: `v1`, `v2beta1`.
pub(super) fn is_version(word: &str) -> bool {
    matches!(word.as_bytes(), [b'v', b'0'..=b'9', ..])
}

/// The built-in group that Go calls `core`, `Apps` or `rbac`.
pub(super) fn built_in_group(word: &str) -> Option<&'static str> {
    if word.eq_ignore_ascii_case("core") {
        return Some("");
    }
    let mut groups = Catalog::shared()
        .iter()
        .map(|resource| resource.group.as_str());
    groups.find(|group| starts_with_label(group, word))
}

/// Whether a group's first label is this word of Go: `cert-manager.io` and `Certmanager`.
pub(super) fn starts_with_label(group: &str, word: &str) -> bool {
    let label = group
        .bytes()
        .take_while(|byte| *byte != b'.')
        .filter(|byte| *byte != b'-');
    !word.is_empty() && label.eq(word.bytes().map(|byte| byte.to_ascii_lowercase()))
}

/// The API group of a library's package of types.
pub(super) fn group_of_package(path: &str) -> Option<&'static str> {
    let rows = include_str!("groups.txt")
        .lines()
        .filter_map(|row| row.split_once(' '));
    let mut listed = rows.filter(|(prefix, _)| path.starts_with(prefix));
    listed.next().map(|(_, group)| group.trim()).or_else(|| {
        let is_built_in = path.starts_with("k8s.io/api/") || path.starts_with("k8s.io/client-go/");
        built_in_group(path.rsplit('/').nth(1).filter(|_| is_built_in)?)
    })
}

/// What a kind's plural may be, the likeliest first.
pub(crate) fn plurals(kind: &str) -> [String; 4] {
    let kind = kind.to_lowercase();
    let usual = match kind.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        // `Endpoints` and `SecurityContextConstraints` are plurals already.
        _ if kind
            .strip_suffix('s')
            .is_some_and(|stem| !stem.ends_with(['a', 'i', 'o', 's', 'u'])) =>
        {
            kind.clone()
        }
        _ if ["s", "x", "ch", "sh"].iter().any(|end| kind.ends_with(end)) => format!("{kind}es"),
        _ => format!("{kind}s"),
    };
    [usual, format!("{kind}s"), format!("{kind}es"), kind]
}

/// A resource as RBAC knows it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Resolved {
    pub group: String,
    pub plural: String,
    pub is_namespaced: bool,
}

/// Completes targets from one install's definitions and rules.
pub(super) struct Resources<'m> {
    catalog: &'m Catalog,
    /// The plurals that rules name, each with a group.
    in_rules: BTreeSet<(&'m str, &'m str)>,
}

impl<'m> Resources<'m> {
    pub(super) fn new(manifests: &'m Manifests) -> Self {
        let mut in_rules = BTreeSet::new();
        for rule in manifests.rbac().iter().flat_map(|object| &object.rules) {
            for group in &rule.api_groups {
                let plurals = rule
                    .resources
                    .iter()
                    .filter_map(|resource| resource.split('/').next());
                in_rules.extend(plurals.map(|plural| (plural, group.as_str())));
            }
        }
        let catalog = manifests.catalog();
        Self { catalog, in_rules }
    }

    /// Whether the install neither defines nor grants anything of a group.
    pub(super) fn is_foreign(&self, group: &str) -> bool {
        self.catalog.iter().all(|resource| resource.group != group)
            && self.in_rules.iter().all(|(_, named)| *named != group)
    }

    pub(super) fn resolve(&self, target: &Target) -> Option<Resolved> {
        let guesses = target.kind.iter().flat_map(|kind| plurals(kind));
        let names = Vec::from_iter(target.plural.iter().cloned().chain(guesses));
        let group = target
            .group
            .as_deref()
            .or_else(|| self.only_group(target, &names))?;
        let by_kind = target
            .kind
            .as_ref()
            .and_then(|kind| self.catalog.by_kind(group, kind));
        if let Some(defined) = by_kind.or(self.catalog.get(group, names.first()?)) {
            return Some(Resolved {
                group: group.to_owned(),
                plural: defined.plural.clone(),
                is_namespaced: defined.namespaced,
            });
        }
        let in_rules = names
            .iter()
            .find(|name| self.in_rules.contains(&(name, group)));
        let plural = target.plural.as_ref().or(in_rules).or(names.first())?;
        let is_name = |text: &str| {
            text.bytes()
                .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'-'))
        };
        (!plural.is_empty() && is_name(plural) && is_name(group)).then(|| Resolved {
            group: group.to_owned(),
            plural: plural.clone(),
            is_namespaced: !target.is_cluster_scoped,
        })
    }

    /// The group of a resource that only one group has.
    fn only_group<'s>(&'s self, target: &Target, names: &[String]) -> Option<&'s str> {
        let defined = self
            .catalog
            .iter()
            .map(|resource| (resource.plural.as_str(), resource.group.as_str()));
        let named = defined.chain(self.in_rules.iter().copied());
        // A type of Kubernetes itself would have come with its group.
        let may_be = |group: &str| {
            target.kind.is_none() || Catalog::shared().iter().all(|known| known.group != group)
        };
        let groups = named.filter(|(plural, group)| {
            names.iter().any(|name| name == plural) && *group != "*" && may_be(group)
        });
        let mut groups = BTreeSet::from_iter(groups.map(|(_, group)| group));
        groups.pop_first().filter(|_| groups.is_empty())
    }
}
