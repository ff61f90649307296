//! What a search found besides verdicts, such as refusals and leftovers. It is copied out of the graph, so
//! that the graph can be freed.

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;
use indexmap::IndexMap;
use rbacproof_model::{Leftover, Model, Need, RequiredPermission, State};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::exploration::{Exploration, View};
use super::{Node, Options, Until};

#[derive(Default)]
pub(crate) struct Sightings {
    /// Each distinct refusal that the protocol's own grants do not resolve.
    pub refusals: Vec<Sighting>,
    /// By number: a state for each policy that a run without faults can reach.
    pub policies: BTreeMap<usize, State>,
    /// What some fair run leaves behind for good.
    pub leftovers: BTreeSet<Leftover>,
    /// Where the steps that some run reaches start in the protocol, if that was asked for.
    pub steps: BTreeSet<usize>,
}

/// A step that is refused.
pub(crate) struct Sighting {
    pub state: State,
    pub task: usize,
    /// The permissions without which a fair run can then go on for ever.
    pub lacks: Vec<RequiredPermission>,
    /// Whether it takes a fault to get there.
    pub after_fault: bool,
}

impl Sightings {
    pub(super) fn of<V: View>(
        model: &Model,
        exploration: &Exploration<'_, V>,
        options: &Options,
        until: Until,
    ) -> Self {
        let Exploration { view, graph, .. } = exploration;
        let mut sightings = Self::default();
        if until == Until::SomeGoalFailsNotingSteps {
            for node in 0..graph.len() as Node {
                view.unpacked(graph.state(node), |state| {
                    let tasks = (0..view.task_count()).filter_map(|task| view.own_task(task));
                    let steps = tasks.filter_map(|task| model.next_step(state, task));
                    sightings.steps.extend(steps.map(|step| step.range().start));
                });
            }
        } else if options.diagnosis {
            for node in graph.fault_free() {
                view.unpacked(graph.state(node), |state| {
                    sightings.add_policy(model, state)
                });
            }
            sightings.refusals = refusals(model, exploration, options);
        }
        sightings
    }

    pub(super) fn add_policy(&mut self, model: &Model, state: &State) {
        let known = self.policies.entry(model.policy_number(state));
        known.or_insert_with(|| state.clone());
    }

    pub(super) fn extend(&mut self, more: Self) {
        self.refusals.extend(more.refusals);
        self.policies.extend(more.policies);
        self.leftovers.extend(more.leftovers);
        self.steps.extend(more.steps);
    }
}

fn refusals<V: View>(model: &Model, seen: &Exploration<'_, V>, options: &Options) -> Vec<Sighting> {
    let Exploration { view, graph, .. } = seen;
    let mut lasting = FixedBitSet::with_capacity(graph.len());
    lasting.extend(seen.lasting().map(|node| node as usize));
    let mut sightings = Vec::new();
    for (lacks, mut sources) in refused_steps(model, seen) {
        sources.sort_unstable();
        let (node, task) = sources[0];
        let lasts = |lack: &&RequiredPermission| {
            let sources = sources.iter().map(|(node, _)| *node);
            // After a fault, a binding's role is often absent for a moment.
            let counts = |it: &Node| *lack.need() != Need::Bind || graph.fault_free().contains(it);
            // A search that was cut short cannot show that a refusal is only temporary.
            seen.stop.is_some()
                || options.should_stop().is_some()
                || can_last(model, seen, lack, sources.filter(counts), &lasting)
        };
        let lacks: Vec<_> = lacks.iter().filter(lasts).cloned().collect();
        sightings.extend((!lacks.is_empty()).then(|| Sighting {
            state: view.unpacked(graph.state(node), State::clone),
            task,
            lacks,
            after_fault: !graph.fault_free().contains(&node)
                && model.setup().faults != rbacproof_model::Faults::NONE,
        }));
    }
    sightings
}

/// Each distinct refusal, with the nodes and tasks that meet it.
fn refused_steps<'m, V: View>(
    model: &'m Model,
    Exploration { view, graph, .. }: &Exploration<'_, V>,
) -> IndexMap<&'m [RequiredPermission], Vec<(Node, usize)>, FxBuildHasher> {
    // Replies are shared among states, so group by address before comparing any text.
    let mut by_reply: IndexMap<_, (_, Vec<_>), FxBuildHasher> = IndexMap::default();
    for node in 0..graph.len() as Node {
        let edges = graph.edges(node).iter().filter(|edge| edge.is_refused());
        for task in edges.filter_map(|edge| view.own_task(edge.task())) {
            let lacks = view.unpacked(graph.state(node), |state| model.lacks(state, task));
            let (_, sources) = by_reply
                .entry(lacks.as_ptr())
                .or_insert((lacks, Vec::new()));
            sources.push((node, task));
        }
    }
    let mut by_lacks: IndexMap<_, Vec<_>, FxBuildHasher> = IndexMap::default();
    for (lacks, sources) in by_reply.into_values() {
        by_lacks.entry(lacks).or_default().extend(sources);
    }
    by_lacks
}

/// Whether a run can get from one of `sources` to a `lasting` node with `lack` all the way.
fn can_last<V: View>(
    model: &Model,
    Exploration { view, graph, .. }: &Exploration<'_, V>,
    lack: &RequiredPermission,
    sources: impl Iterator<Item = Node>,
    lasting: &FixedBitSet,
) -> bool {
    let mut lacking_by_policy = FxHashMap::default();
    let mut seen = FixedBitSet::with_capacity(graph.len());
    let mut pending: Vec<_> = sources.collect();
    while let Some(node) = pending.pop() {
        let is_lacking = |state: &State| {
            let known = lacking_by_policy.entry(model.policy_number(state));
            *known.or_insert_with(|| model.still_lacks(state, lack))
        };
        if seen.put(node as usize) || !view.unpacked(graph.state(node), is_lacking) {
            continue;
        }
        if lasting[node as usize] {
            return true;
        }
        pending.extend(graph.edges(node).iter().map(|edge| edge.target));
    }
    false
}
