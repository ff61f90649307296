//! Cuts a model into parts that can be searched one at a time. `docs/how-it-works/proofs.md` has the argument.

mod control;
mod cut;
mod footprint;
mod grants;
mod run;
mod slice;
mod tenants;
mod trial;
mod values;

use std::collections::BTreeSet;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Model;
use crate::machine::reduction::Eager;
use cut::{Cut, is_about_waits_of};
use footprint::Footprints;
pub use run::Lasso;
pub use slice::{Detour, Pace, Slice};
pub use trial::Trial;

/// The smallest thing that a search can prove.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Question {
    /// In the end, one leaf of a goal holds for good.
    Goal {
        /// The goal's number.
        number: usize,
        /// The leaf's number among those of all tenants.
        leaf: usize,
    },
    /// An invariant always holds for one tenant, or one pair of tenants.
    Invariant {
        /// The invariant's number.
        number: usize,
        /// The number of the tenant or the pair.
        case: usize,
    },
    /// In the end, the object in this slot is no leftover.
    Leftover(usize),
    /// In the end, this task is done for good. Other parts can then leave out some of its steps.
    Done(usize),
    /// In the end, the object in this slot exists. Other parts can then count on its stand-in.
    Made(usize),
    /// This task does not wait for ever at this position. Other parts can then let it pass.
    Passes(usize, usize),
}

/// Questions that depend on the same tasks, and so share one search.
pub struct Part {
    /// What to find out.
    pub questions: Vec<Question>,
    /// The parts whose proofs make this one smaller, by their numbers.
    pub after: Vec<usize>,
}

/// How closely a slice follows the model. The default gives the smallest one.
#[derive(Clone, Default)]
pub struct Precision {
    /// The tasks that no stand-in may replace.
    tasks: BTreeSet<usize>,
    /// Whether the slice's tasks keep every step and every read, and their caches catch up.
    is_exact: bool,
}

/// A model, with what each of its steps reads and writes.
pub struct Parts<'m> {
    footprints: Footprints<'m>,
    eager: Eager,
}

impl<'m> Parts<'m> {
    /// Takes time in proportion to the size of `model`.
    pub fn new(model: &'m Model) -> Self {
        Self {
            footprints: Footprints::new(model),
            eager: Eager::of_every_task(&model.program),
        }
    }

    /// Every question, grouped by the tasks that it depends on. Each task has a part of its own,
    /// or shares one, even if no property depends on it.
    pub fn list(&self) -> Vec<Part> {
        let footprints = &self.footprints;
        // A wait's part comes before those of the tasks that end the wait, so it cannot count on their proofs.
        let smallest = |questions: &[Question]| {
            let is_wait = matches!(questions, [Question::Passes(..)]);
            Cut::new(
                footprints,
                questions,
                &|it| !(is_wait && matches!(it, Question::Done(_))),
                &Precision::default(),
            )
        };
        let tasks = 0..footprints.program().tasks.len();
        let mut groups: IndexMap<BTreeSet<usize>, Vec<Question>> = IndexMap::new();
        let mut add = |questions: Vec<Question>| {
            let group = groups.entry(smallest(&questions[..1]).tasks);
            let number = group.index();
            group.or_default().extend(questions);
            number
        };
        let part_of: Vec<_> = tasks.map(|task| add(footprints.about(task))).collect();
        for question in footprints.properties() {
            add(vec![question]);
        }
        let mut lists = Vec::from_iter(groups.into_values());
        // A wait has a part only if another counts on it.
        let (mut parts, mut part_of_wait) = (Vec::new(), FxHashMap::default());
        while let Some(questions) = lists.get(parts.len()).cloned() {
            let cut = smallest(&questions);
            let mut after =
                BTreeSet::from_iter(cut.relied_on(footprints).iter().map(|task| part_of[*task]));
            for &(task, position) in cut
                .passed
                .iter()
                .filter(|(task, _)| !is_about_waits_of(&questions, *task))
            {
                after.insert(*part_of_wait.entry((task, position)).or_insert_with(|| {
                    lists.push(vec![Question::Passes(task, position)]);
                    lists.len() - 1
                }));
            }
            after.remove(&parts.len());
            parts.push(Part {
                questions,
                after: after.into_iter().collect(),
            });
        }
        parts
    }

    /// What has to be searched to answer the questions of `part`, given those that are `proved`.
    pub fn slice(
        &self,
        part: &Part,
        proved: &FxHashSet<Question>,
        precision: &Precision,
    ) -> Slice<'_> {
        let cut = Cut::new(
            &self.footprints,
            &part.questions,
            &|it| proved.contains(&it),
            precision,
        );
        Slice::new(self, cut, &part.questions, proved, precision)
    }
}
