//! The state graph, explored one layer at a time: layer `n` is what takes `n` faults to reach.
//!
//! Within a layer the order is breadth-first. So states are numbered by fewest faults and then
//! fewest steps, and the lowest-numbered state with some property ends the best path to one.
//! Only fault-free edges are kept: a cycle that goes on for ever has no other kind.

use std::ops::Range;

use rbacproof_model::{Action, System};

use super::states::{Node, States};
use crate::Stop;

/// How many states are expanded between two calls of the guard, which can stop the search.
const STRIDE: usize = 1024;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    pub target: Node,
    /// The task's number, doubled, plus one if the step was refused.
    label: u32,
}

impl Edge {
    pub(crate) fn task(self) -> usize {
        (self.label >> 1) as usize
    }

    pub(crate) fn is_refused(self) -> bool {
        self.label & 1 == 1
    }
}

pub(crate) struct Graph<S: System> {
    states: States<S::State>,
    /// For each node, the one that it was first reached from, and in how many transitions in all.
    parents: Vec<Node>,
    depths: Vec<u32>,
    /// The edges of node `n` are `edges[starts[n]..starts[n + 1]]`, once it has been expanded.
    starts: Vec<usize>,
    edges: Vec<Edge>,
    /// The first node of each layer begun so far.
    layers: Vec<usize>,
}

impl<S: System> Graph<S> {
    pub(crate) fn new(system: &S) -> Self {
        let mut states = States::new();
        states.number(&system.initial());
        Self {
            states,
            parents: vec![0],
            depths: vec![0],
            starts: vec![0],
            edges: Vec::new(),
            layers: Vec::new(),
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.states.len()
    }

    fn expanded(&self) -> usize {
        self.starts.len() - 1
    }

    pub(crate) fn state(&self, node: Node) -> &S::State {
        self.states.get(node)
    }

    /// A node that has not been expanded has no edges yet.
    #[inline]
    pub(crate) fn edges(&self, node: Node) -> &[Edge] {
        let node = node as usize;
        self.starts
            .get(node + 1)
            .map_or(&[], |end| &self.edges[self.starts[node]..*end])
    }

    /// The expanded nodes of the newest layer.
    pub(crate) fn last_layer(&self) -> Range<Node> {
        self.layers.last().map_or(0, |start| *start as Node)..self.expanded() as Node
    }

    /// The nodes that a run without faults can reach.
    pub(crate) fn fault_free(&self) -> Range<Node> {
        0..self.layers.get(1).copied().unwrap_or(self.len()) as Node
    }

    /// The memory taken, apart from the states themselves.
    pub(crate) fn bytes(&self) -> usize {
        size_of_val(self.edges.as_slice())
            + self.len() * (size_of::<usize>() + 4 * size_of::<Node>())
    }

    /// Explores the next layer. If that is empty, the graph is complete. `guard` is asked now and
    /// then whether to go on.
    pub(crate) fn grow(
        &mut self,
        system: &S,
        max_states: usize,
        guard: impl Fn(&Self) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let mut sources = self.last_layer().peekable();
        self.layers.push(self.expanded());
        for turn in 0_usize.. {
            if self.len() > max_states {
                return Err(Stop::States(max_states));
            }
            if turn.is_multiple_of(STRIDE) {
                guard(self)?;
            }
            // Two queues, each in order of depth: the last layer's faults, and this layer's steps.
            let depths = &self.depths;
            let frontier = depths.get(self.expanded());
            if let Some(source) = sources
                .next_if(|source| frontier.is_none_or(|depth| depths[*source as usize] < *depth))
            {
                self.add_faults(system, source);
            } else if frontier.is_some() {
                self.expand(system);
            } else {
                break;
            }
        }
        Ok(())
    }

    fn add_faults(&mut self, system: &S, node: Node) {
        let state = self.state(node).clone();
        system.faults(&state, |_, next| {
            if *next != state {
                self.reach(next, node);
            }
        });
    }

    #[inline]
    fn expand(&mut self, system: &S) {
        let node = self.expanded() as Node;
        let state = self.state(node).clone();
        system.steps(&state, |step, next| {
            let target = if *next == state {
                node
            } else {
                self.reach(next, node)
            };
            self.edges.push(Edge {
                target,
                label: (step.task as u32) << 1 | u32::from(step.refused),
            });
        });
        self.starts.push(self.edges.len());
    }

    #[inline]
    fn reach(&mut self, state: &S::State, parent: Node) -> Node {
        let node = self.states.number(state);
        if node as usize == self.parents.len() {
            self.parents.push(parent);
            self.depths.push(self.depths[parent as usize] + 1);
        }
        node
    }

    /// The way to `node` with the fewest faults, and then the fewest steps.
    pub(crate) fn path_to(&self, system: &S, mut node: Node) -> Vec<Action<S::Fault>> {
        let mut actions = Vec::new();
        while node != 0 {
            let parent = self.parents[node as usize];
            let mut action = self
                .edges(parent)
                .iter()
                .find(|edge| edge.target == node)
                .map(|edge| Action::Step(edge.task()));
            if action.is_none() {
                system.faults(self.state(parent), |fault, next| {
                    if action.is_none() && next == self.state(node) {
                        action = Some(Action::Fault(fault));
                    }
                });
            }
            actions.extend(action);
            node = parent;
        }
        actions.reverse();
        actions
    }
}

#[cfg(test)]
mod tests {
    use rbacproof_model::Move;

    use super::*;

    /// Task 0 counts up to 999. Task 1 is refused all the while.
    struct Counter;

    impl System for Counter {
        type State = u16;
        type Fault = ();

        fn initial(&self) -> u16 {
            0
        }

        fn task_count(&self) -> usize {
            2
        }

        fn steps(&self, state: &u16, mut visit: impl FnMut(Move, &u16)) {
            visit(Move::of(0), &(state + 1).min(999));
            let mut refused = Move::of(1);
            refused.refused = true;
            visit(refused, state);
        }

        fn faults(&self, _: &u16, _: impl FnMut((), &u16)) {}
    }

    fn grown(max_states: usize) -> (Graph<Counter>, Result<(), Stop>) {
        let mut graph = Graph::new(&Counter);
        let outcome = graph.grow(&Counter, max_states, |_| Ok(()));
        (graph, outcome)
    }

    #[test]
    fn a_bound_stops_only_a_search_that_exceeds_it() {
        assert_eq!(grown(1000).1, Ok(()));
        assert_eq!(grown(999).1, Err(Stop::States(999)));
    }

    #[test]
    fn an_edge_keeps_its_task_and_whether_it_was_refused() {
        let (graph, _) = grown(1000);
        let edges = graph.edges(7).iter();
        let edges: Vec<_> = edges
            .map(|edge| (edge.task(), edge.is_refused(), edge.target))
            .collect();
        assert_eq!(edges, [(0, false, 8), (1, true, 7)]);
    }

    #[test]
    fn the_memory_estimate_is_a_little_over_what_the_graph_holds() {
        let (graph, _) = grown(1000);
        let held = size_of_val(&*graph.edges)
            + size_of_val(&*graph.starts)
            + size_of_val(&*graph.parents)
            + size_of_val(&*graph.depths);
        // The rest is for the table that numbers the states.
        assert!((held..held * 3 / 2).contains(&graph.bytes()));
    }
}
