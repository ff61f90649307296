//! From a program's names for a resource to the API group and plural that RBAC knows.

use std::collections::BTreeSet;

use rbacproof_code::{Need, Target};
use rbacproof_rbac::{Catalog, Manifests, plurals};

/// A resource as RBAC knows it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Resolved {
    pub group: String,
    pub plural: String,
    pub is_namespaced: bool,
}

impl Resolved {
    pub(crate) fn namespaces() -> Self {
        Self {
            group: String::new(),
            plural: "namespaces".to_owned(),
            is_namespaced: false,
        }
    }
}

/// Completes targets from one install's definitions and rules.
pub(crate) struct Resources<'m> {
    catalog: &'m Catalog,
    /// The plurals that rules name, each with a group.
    in_rules: BTreeSet<(&'m str, &'m str)>,
}

impl<'m> Resources<'m> {
    pub(crate) fn new(manifests: &'m Manifests) -> Self {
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

    /// Whether a call is left out, since what it is for is not served.
    pub(crate) fn skips(&self, need: &Need) -> bool {
        let is_served = |it: Resolved| {
            self.catalog.get(&it.group, &it.plural).is_some_and(|it| {
                need.subresource.is_empty() || it.subresources.contains(&need.subresource)
            })
        };
        need.target.is_optional && !self.resolve(&need.target).is_some_and(is_served)
    }

    /// A word that no CRD of the install has is a plural or a kind, if the rules know it as one.
    fn named(&self, word: &str) -> Option<Resolved> {
        if let Some(it) = self.catalog.resolve(word) {
            return Some(Resolved {
                group: it.group.clone(),
                plural: it.plural.clone(),
                is_namespaced: it.namespaced,
            });
        }
        let (name, group) = word
            .split_once('.')
            .map_or((word, None), |(name, group)| (name, Some(group)));
        let is_in_rules = |name: &String| {
            self.in_rules
                .iter()
                .any(|it| it.0 == name && group.is_none_or(|own| own == it.1))
        };
        let plural = [name.to_owned()]
            .into_iter()
            .chain(plurals(name))
            .find(is_in_rules)
            .or((group.is_some() && name.ends_with('s')).then(|| name.to_owned()));
        self.resolve(&Target {
            group: group.map(String::from),
            plural: Some(plural?),
            ..Target::default()
        })
    }

    pub(crate) fn resolve(&self, target: &Target) -> Option<Resolved> {
        if let Some(word) = &target.word {
            return self.named(word);
        }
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

    /// Whether the install defines a resource.
    pub(crate) fn is_custom(&self, Resolved { group, plural, .. }: &Resolved) -> bool {
        Catalog::shared().get(group, plural).is_none() && self.catalog.get(group, plural).is_some()
    }

    /// The group of a resource that only one group has.
    fn only_group<'s>(&'s self, target: &Target, names: &[String]) -> Option<&'s str> {
        let defined = self
            .catalog
            .iter()
            .map(|resource| (resource.plural.as_str(), resource.group.as_str()));
        let named = defined.chain(self.in_rules.iter().copied());
        // A built-in type would have had a known group, so only other groups are candidates.
        let may_be = |group: &str| {
            target.kind.is_none() && !target.is_custom
                || Catalog::shared().iter().all(|known| known.group != group)
        };
        let groups = named.filter(|(plural, group)| {
            names.iter().any(|name| name == plural) && *group != "*" && may_be(group)
        });
        let mut groups = BTreeSet::from_iter(groups.map(|(_, group)| group));
        let is_named = |group: &&str| {
            let label = group.split('.').next().unwrap_or_default().replace('-', "");
            target.group_word.as_ref() == Some(&label)
        };
        if groups.iter().any(is_named) {
            groups.retain(is_named);
        }
        groups.pop_first().filter(|_| groups.is_empty())
    }
}
