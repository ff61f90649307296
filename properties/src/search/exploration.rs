//! One walk through the states of a model or a slice, with each requirement judged on the way.

use rbacproof_model::parts::Slice;
use rbacproof_model::{Faults, Model, State, System};

use super::graph::Graph;
use super::liveness::Ending;
use super::{Node, Options, Run, Stop};
use crate::PropertyKind;

/// The whole model, or a slice of it.
pub(super) trait View: System<State = State> {
    /// Lets `look` see `state` as a state of the model.
    fn unpacked<R>(&self, state: &State, look: impl FnOnce(&State) -> R) -> R;

    /// The model's number for a task, unless another view is the one to report on it.
    fn own_task(&self, task: usize) -> Option<usize>;

    fn has_faults(&self) -> bool;
}

impl View for Model {
    fn unpacked<R>(&self, state: &State, look: impl FnOnce(&State) -> R) -> R {
        look(state)
    }

    fn own_task(&self, task: usize) -> Option<usize> {
        Some(task)
    }

    fn has_faults(&self) -> bool {
        self.setup().faults != Faults::NONE
    }
}

impl View for Slice<'_> {
    fn unpacked<R>(&self, state: &State, look: impl FnOnce(&State) -> R) -> R {
        self.unpacked(state, look)
    }

    fn own_task(&self, task: usize) -> Option<usize> {
        self.own_task(task)
    }

    /// Always true: a slice treats a stand-in that is late as a fault.
    fn has_faults(&self) -> bool {
        true
    }
}

/// A condition to check. An invariant must hold in every state. A goal, or the absence of leftovers, must
/// hold in the states where a fair run can stay for ever.
pub(super) struct Requirement<'a> {
    pub kind: PropertyKind,
    pub holds: Box<dyn Fn(&State) -> bool + 'a>,
}

pub(super) struct Exploration<'a, V: View> {
    pub view: &'a V,
    model: &'a Model,
    requirements: &'a [Requirement<'a>],
    pub graph: Graph<V>,
    /// Where fair runs can stay for ever, the nearest first.
    endings: Vec<Ending>,
    /// For each requirement, a run that violates it.
    pub failures: Vec<Option<Run<V::Fault>>>,
    /// Whether every reachable state has been seen.
    pub is_complete: bool,
    pub stop: Option<Stop>,
}

impl<'a, V: View> Exploration<'a, V> {
    pub(super) fn new(view: &'a V, model: &'a Model, requirements: &'a [Requirement<'a>]) -> Self {
        Self {
            view,
            model,
            requirements,
            graph: Graph::new(view),
            endings: Vec::new(),
            failures: vec![None; requirements.len()],
            is_complete: false,
            stop: None,
        }
    }

    pub(super) fn run(
        &mut self,
        options: &Options,
        limit: usize,
        is_enough: impl Fn(&Self) -> bool,
    ) {
        while !self.is_complete && self.stop.is_none() && !is_enough(self) {
            self.add_layer(options, limit);
        }
    }

    /// A counterexample from an unfinished layer is still real: its states are reachable, and a
    /// component holds only states whose edges are all known.
    fn add_layer(&mut self, options: &Options, limit: usize) {
        let (view, model, graph) = (self.view, self.model, &mut self.graph);
        let guard = |graph: &Graph<V>| {
            let states = graph.len() * graph.state(0).bytes();
            options.permit(graph.len(), graph.bytes() + states + model.bytes(0))
        };
        self.stop = graph.grow(view, limit, guard).err();
        let layer = graph.last_layer();
        self.is_complete = self.stop.is_none() && (layer.is_empty() || !view.has_faults());

        let endings = Ending::in_last_layer(view, graph);
        let failures = self.failures.iter_mut().zip(self.requirements);
        for (failure, Requirement { kind, holds }) in failures.filter(|(it, _)| it.is_none()) {
            *failure = if *kind == PropertyKind::Invariant {
                let mut nodes = layer.start..graph.len() as Node;
                nodes.find(|it| !holds(graph.state(*it))).map(|node| Run {
                    actions: graph.path_to(view, node),
                    loops_from: None,
                })
            } else {
                let mut endings = endings.iter();
                endings.find_map(|it| it.run_through(view, graph, |state| !holds(state)))
            };
        }
        self.endings.extend(endings);
    }

    /// The nodes in which a fair run can stay for ever.
    pub(super) fn lasting(&self) -> impl Iterator<Item = Node> {
        self.endings.iter().flat_map(Ending::nodes).copied()
    }

    pub(super) fn lasting_states(&self) -> impl Iterator<Item = &State> {
        self.lasting().map(|node| self.graph.state(node))
    }

    /// The shortest fair run without faults that ends in states which are all good.
    pub(super) fn run_that_keeps(&self, is_good: impl Fn(&State) -> bool) -> Option<Run<V::Fault>> {
        let graph = &self.graph;
        let endings = self.endings.iter();
        let mut endings = endings.take_while(|it| graph.fault_free().contains(&it.nodes()[0]));
        let ending =
            endings.find(|it| it.nodes().iter().all(|node| is_good(graph.state(*node))))?;
        ending.run_through(self.view, graph, |_| true)
    }
}
