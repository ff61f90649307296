//! The aggregated ClusterRoles of a policy, indexed by the labels that they select.

use rbacproof_rbac::{Object, Policy};
use rustc_hash::FxHashMap;

pub(crate) struct Aggregates<'a> {
    pub first: Option<&'a Object>,
    /// Each role is indexed under one label of each of its selectors, or under `None` for a selector with no
    /// label.
    by_label: FxHashMap<Option<(&'a String, &'a String)>, Vec<&'a Object>>,
}

impl<'a> Aggregates<'a> {
    pub(crate) fn of(policy: &'a Policy) -> Self {
        let mut by_label: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for role in policy.objects() {
            for selector in role.aggregation.iter().flat_map(|it| &it.selectors) {
                let label = selector.match_labels.iter().next();
                by_label.entry(label).or_default().push(role);
            }
        }
        let first = policy.objects().find(|role| role.aggregation.is_some());
        Self { first, by_label }
    }

    /// An aggregated role that gathers the rules of `source`.
    pub(crate) fn fed_by(&self, source: &'a Object) -> Option<&'a Object> {
        let labels = source.labels.iter().map(Some).chain([None]);
        let mut candidates = labels
            .filter_map(|label| self.by_label.get(&label))
            .flatten();
        let selects = |role: &&&Object| {
            let mut selectors = role.aggregation.iter().flat_map(|it| &it.selectors);
            selectors.any(|selector| selector.matches(&source.labels))
        };
        candidates.find(selects).copied()
    }
}
