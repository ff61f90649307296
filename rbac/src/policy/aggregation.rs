//! The fixed point of the ClusterRole aggregation controller.
//!
//! The controller goes round until nothing changes. Visiting sources before the roles that select
//! them reaches the same end in one pass, and also ends where the controller might not: in a cycle.

use std::sync::Arc;

use indexmap::IndexSet;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::entry::{Entry, Gathered};
use crate::{Rule, Selector};

/// Aggregates all ClusterRoles, which must be sorted by name.
pub(super) fn settle(roles: &mut [Arc<Entry>]) {
    let selection = Selection::new(roles);
    for component in selection.sources_first() {
        let rules = selection.gather(roles, &component);
        for member in component {
            if let Some(changed) = roles[member].gathering(&rules) {
                roles[member] = Arc::new(changed);
            }
        }
    }
}

/// Which role selects which. Equal selectors are shared, so that a thousand roles that all select
/// each other make two thousand edges and not a million.
struct Selection {
    /// For each role, its selectors.
    selectors: Vec<Vec<usize>>,
    /// For each selector, the roles that it matches, by name.
    matches: Vec<Vec<usize>>,
}

impl Selection {
    fn new(roles: &[Arc<Entry>]) -> Self {
        let mut distinct = IndexSet::<&Selector>::new();
        let mut by_label = FxHashMap::<_, Vec<usize>>::default();
        let mut selectors = Vec::new();
        for (index, role) in roles.iter().enumerate() {
            let own = role.written().selectors().iter();
            selectors.push(
                own.map(|selector| distinct.insert_full(selector).0)
                    .collect(),
            );
            for label in &role.written().labels {
                by_label.entry(label).or_default().push(index);
            }
        }
        let all = Vec::from_iter(0..roles.len());
        let matches = distinct.iter().map(|selector| {
            let candidates = (selector.match_labels.iter())
                .map(|label| by_label.get(&label).map_or(&[][..], Vec::as_slice))
                .min_by_key(|labelled| labelled.len());
            let candidates = candidates.unwrap_or(&all).iter().copied();
            candidates
                .filter(|&role| selector.matches(&roles[role].written().labels))
                .collect()
        });
        Self {
            selectors,
            matches: matches.collect(),
        }
    }

    /// The aggregating roles, each after all that it selects. Those of one cycle come together.
    fn sources_first(&self) -> Vec<Vec<usize>> {
        let roles = self.selectors.len();
        let aggregates =
            |role: &usize| self.selectors.get(*role).is_some_and(|own| !own.is_empty());
        let mut graph = DiGraph::<(), (), usize>::default();
        for _ in 0..roles + self.matches.len() {
            graph.add_node(());
        }
        for (role, selectors) in self.selectors.iter().enumerate() {
            graph.extend_with_edges(selectors.iter().map(|selector| (role, roles + selector)));
        }
        for (selector, matches) in self.matches.iter().enumerate() {
            let matches = matches.iter().copied().filter(aggregates);
            graph.extend_with_edges(matches.map(|role| (roles + selector, role)));
        }
        let members = |component: Vec<NodeIndex<usize>>| {
            let mut members: Vec<_> = component
                .into_iter()
                .map(NodeIndex::index)
                .filter(aggregates)
                .collect();
            members.sort_unstable();
            (!members.is_empty()).then_some(members)
        };
        kosaraju_scc(&graph)
            .into_iter()
            .filter_map(members)
            .collect()
    }

    /// The aggregated rules of one role, or of one cycle of roles. At the fixed point, all roles of a cycle
    /// have the same rules.
    fn gather(&self, roles: &[Arc<Entry>], members: &[usize]) -> Arc<[Gathered]> {
        let selectors: IndexSet<_> = members
            .iter()
            .flat_map(|&member| &self.selectors[member])
            .collect();
        let sources = (selectors
            .into_iter()
            .flat_map(|&selector| &self.matches[selector]))
        .filter(|source| members.binary_search(source).is_err());
        let mut seen = FxHashSet::default();
        let mut gathered = Vec::new();
        for &source in sources {
            for (index, rule) in roles[source].rules().enumerate() {
                if seen.insert(rule) {
                    gathered.push(roles[source].share(index));
                }
            }
        }
        if members.len() > 1 {
            let members = members.iter().map(|&member| &*roles[member]);
            // With nothing coming in, an empty member cannot overwrite the others.
            let rivals = members.filter(|member| !gathered.is_empty() || member.rule_count() > 0);
            let circling = common_rules(&rivals.collect::<Vec<_>>(), &seen);
            gathered.extend(circling);
        }
        gathered.into()
    }
}

/// The rules that all these roles have, apart from those in `known`.
///
/// The roles of a cycle hand such a rule round for ever, even when its source has gone. Whether any
/// other rule written in a cycle survives is a race, so it is not counted on.
fn common_rules(roles: &[&Entry], known: &FxHashSet<&Rule>) -> Vec<Gathered> {
    let Some((first, others)) = roles.split_first() else {
        return Vec::new();
    };
    let mut common: Vec<_> = (0..first.rule_count())
        .map(|index| first.share(index))
        .collect();
    common.retain(|shared| !known.contains(shared.rule()));
    for other in others {
        if common.is_empty() {
            break;
        }
        let own: FxHashSet<_> = other.rules().collect();
        common.retain(|shared| own.contains(shared.rule()));
    }
    common
}
