//! "Eventually, and from then on" under weak fairness.
//!
//! After its last fault, a run ends up in one strongly connected component of the fault-free
//! edges. A fair run can stay there exactly if each task either moves inside the component or is
//! somewhere in it not enabled. A goal is violated if it is false anywhere in such a component.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use rbacproof_model::{Action, Fault, System};
use rustc_hash::FxHashMap;

use super::graph::{Edge, Graph};
use super::{Node, components};

/// A run from the initial state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run<F = Fault> {
    /// Its transitions.
    pub actions: Vec<Action<F>>,
    /// The first of the actions that repeat for ever. If absent, the run stays in its last state,
    /// or what follows does not matter.
    pub loops_from: Option<usize>,
}

/// A fair run of `system` in which `goal` is false again and again, if there is one. It has the
/// fewest faults, and then the shortest way into its loop. The search has no bound.
pub fn counterexample<S: System>(
    system: &S,
    goal: impl Fn(&S::State) -> bool,
) -> Option<Run<S::Fault>> {
    let mut graph = Graph::new(system);
    while graph.grow(system, usize::MAX, |_| Ok(())).is_ok() && !graph.last_layer().is_empty() {
        let endings = Ending::in_last_layer(system, &graph);
        if let Some(run) = endings
            .iter()
            .find_map(|ending| ending.run_through(system, &graph, |state| !goal(state)))
        {
            return Some(run);
        }
    }
    None
}

/// A component in which a fair run can stay for ever: its nodes, in order.
pub(crate) struct Ending(Vec<Node>);

impl Ending {
    /// The fair components of the newest layer, the nearest first. No component spans layers, since an edge
    /// without a fault never leads to a later one.
    pub(crate) fn in_last_layer<S: System>(system: &S, graph: &Graph<S>) -> Vec<Self> {
        let mut endings = Vec::new();
        let successors = |node| graph.edges(node).iter().map(|edge| edge.target);
        components::for_each(graph.last_layer(), successors, |members| {
            members.sort_unstable();
            if is_fair(graph, members, system.task_count()) {
                endings.push(Self(members.to_vec()));
            }
        });
        endings.sort_unstable_by_key(|ending| ending.0[0]);
        endings
    }

    pub(crate) fn nodes(&self) -> &[Node] {
        &self.0
    }

    fn inner_edges<'a, S: System>(
        &'a self,
        graph: &'a Graph<S>,
        node: Node,
    ) -> impl Iterator<Item = Edge> + 'a {
        graph
            .edges(node)
            .iter()
            .copied()
            .filter(|edge| self.0.binary_search(&edge.target).is_ok())
    }

    /// A fair run that ends here and keeps coming back to a state that `is_wanted`.
    pub(crate) fn run_through<S: System>(
        &self,
        system: &S,
        graph: &Graph<S>,
        is_wanted: impl Fn(&S::State) -> bool,
    ) -> Option<Run<S::Fault>> {
        let wanted = *self.0.iter().find(|node| is_wanted(graph.state(**node)))?;
        let entry = self.0[0];
        let mut walk = Walk {
            graph,
            ending: self,
            at: entry,
            edges: Vec::new(),
        };
        walk.visit(wanted);
        for task in 0..system.task_count() {
            let is_its = |edge: &Edge| edge.task() == task;
            if walk.edges.iter().any(is_its) || walk.take(is_its) {
                continue;
            }
            // The task has no edge inside the component, so a fair cycle must visit a state where it is
            // disabled.
            let is_disabled = |node: Node| !graph.edges(node).iter().any(is_its);
            if !is_disabled(entry) && !walk.edges.iter().any(|edge| is_disabled(edge.target)) {
                walk.take(|edge| is_disabled(edge.target));
            }
        }
        walk.visit(entry);

        let mut actions = graph.path_to(system, entry);
        let loops_from = (!walk.edges.is_empty()).then_some(actions.len());
        actions.extend(walk.edges.iter().map(|edge| Action::Step(edge.task())));
        Some(Run {
            actions,
            loops_from,
        })
    }
}

fn is_fair<S: System>(graph: &Graph<S>, members: &[Node], tasks: usize) -> bool {
    if let [node] = members {
        return graph.edges(*node).iter().all(|edge| edge.target == *node);
    }
    // The component is unfair to a task that is enabled in each of its states and whose edges all leave it.
    let mut exits = vec![0; tasks];
    for edge in members.iter().flat_map(|node| graph.edges(*node)) {
        exits[edge.task()] += usize::from(members.binary_search(&edge.target).is_err());
    }
    !exits.contains(&members.len())
}

/// A path inside a component, built up piece by piece.
struct Walk<'a, S: System> {
    graph: &'a Graph<S>,
    ending: &'a Ending,
    at: Node,
    edges: Vec<Edge>,
}

impl<S: System> Walk<'_, S> {
    fn visit(&mut self, node: Node) {
        if self.at != node {
            self.take(|edge| edge.target == node);
        }
    }

    /// Goes the shortest way to an edge that `is_wanted`, and along it. Returns whether there is one.
    fn take(&mut self, is_wanted: impl Fn(&Edge) -> bool) -> bool {
        let mut came_by: FxHashMap<Node, Option<(Node, Edge)>> =
            [(self.at, None)].into_iter().collect();
        let mut queue = VecDeque::from([self.at]);
        while let Some(node) = queue.pop_front() {
            for edge in self.ending.inner_edges(self.graph, node) {
                if is_wanted(&edge) {
                    let backwards =
                        std::iter::successors(Some((node, edge)), |(from, _)| came_by[from]);
                    let way: Vec<_> = backwards.map(|(_, edge)| edge).collect();
                    self.edges.extend(way.into_iter().rev());
                    self.at = edge.target;
                    return true;
                }
                if let Entry::Vacant(unseen) = came_by.entry(edge.target) {
                    unseen.insert(Some((node, edge)));
                    queue.push_back(edge.target);
                }
            }
        }
        false
    }
}
