//! Works backwards from some questions to all that can change their answers.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::footprint::{Cause, Cell, Footprints, Step};
use super::{Precision, Question};
use crate::Continuation;
use crate::api::reply::Outcome;
use crate::machine::program::Task;
use crate::machine::state::Field;

/// The tasks, steps and cells that some questions depend on.
#[derive(Default)]
pub(super) struct Cut {
    pub tasks: BTreeSet<usize>,
    /// The steps of those tasks that are not left out.
    pub steps: FxHashSet<Step>,
    /// Those of them of which only the [control](super::control) is read.
    pub blind: FxHashSet<Step>,
    /// Those of the blind ones that would wait, and here do not.
    pub passed: BTreeSet<Step>,
    pub cells: FxHashSet<Cell>,
    /// Those of them that decide whether another is written: by the creation of the object in one
    /// slot alone, or with `None`, by anything else.
    pub conditions: FxHashMap<Cell, Option<usize>>,
    /// By slot: the steps, of any task, that create a lasting object and so write one of `cells`.
    pub creations: BTreeMap<usize, BTreeSet<Step>>,
    /// By task outside the cut: its writes that only wake a task of the cut, and only once.
    pub wake_ups: BTreeMap<usize, Vec<WakeUp>>,
}

pub(super) struct WakeUp {
    /// The field that it sets.
    pub woken: Field,
    position: usize,
    conditions: Vec<Field>,
}

struct Cutter<'a> {
    footprints: &'a Footprints<'a>,
    may_shorten: &'a dyn Fn(usize) -> bool,
    /// Whether a wait may be let pass. With an exact precision, it is absent and no step is blind.
    may_pass: Option<&'a dyn Fn(Step) -> bool>,
    cut: Cut,
    /// The cells whose writers have not been looked at yet.
    pending: Vec<Cell>,
}

/// Whether all that is asked is whether a task waits for ever somewhere. A run in which it does has passed its other waits.
pub(super) fn is_about_waits_of(questions: &[Question], task: usize) -> bool {
    questions
        .iter()
        .all(|it| matches!(it, Question::Passes(own, _) if *own == task))
}

impl Cut {
    pub(super) fn new(
        footprints: &Footprints<'_>,
        questions: &[Question],
        is_proved: &dyn Fn(Question) -> bool,
        precision: &Precision,
    ) -> Self {
        let mut read = Vec::new();
        // The task that a question is about runs in full: no proof may rest on itself.
        let mut subjects = BTreeSet::new();
        for question in questions {
            let cells = footprints.read_by(*question);
            if !matches!(question, Question::Made(_)) {
                let mut writes = cells.iter().flat_map(|cell| footprints.writes(*cell));
                subjects.extend(writes.next().map(|write| write.task));
            }
            read.extend(cells);
        }
        let may_pass = |(task, position)| {
            is_about_waits_of(questions, task) || is_proved(Question::Passes(task, position))
        };
        let mut cutter = Cutter {
            footprints,
            may_shorten: &|task| {
                !precision.is_exact && !subjects.contains(&task) && is_proved(Question::Done(task))
            },
            may_pass: (!precision.is_exact).then_some(&may_pass),
            cut: Self::default(),
            pending: Vec::new(),
        };
        read.into_iter().for_each(|cell| cutter.read(cell));
        (subjects.iter().chain(&precision.tasks)).for_each(|task| cutter.add_task(*task));
        for question in questions {
            if let Question::Passes(task, position) = *question {
                cutter.add_step((task, position));
            }
        }
        while !cutter.pending.is_empty() {
            while let Some(cell) = cutter.pending.pop() {
                cutter.add_writers(cell);
            }
            cutter.keep_seen_waits();
        }
        cutter.cut
    }

    /// The steps outside the cut that create the object in `slot`. A stand-in replaces them.
    pub(super) fn outside(&self, slot: usize) -> impl Iterator<Item = Step> {
        let steps = self.creations.get(&slot).into_iter().flatten().copied();
        steps.filter(|(task, _)| !self.tasks.contains(task))
    }

    /// Whether only tasks outside the cut create the object in `slot`.
    pub(super) fn is_made_outside(&self, slot: usize) -> bool {
        self.outside(slot).count() == self.creations.get(&slot).map_or(0, BTreeSet::len)
    }

    pub(super) fn is_shortened(&self, task: usize, length: usize) -> bool {
        (0..length).any(|position| !self.steps.contains(&(task, position)))
    }

    /// The tasks whose own parts prove what this cut counts on.
    pub(super) fn relied_on(&self, footprints: &Footprints<'_>) -> Vec<usize> {
        let length = |task: usize| footprints.program().tasks[task].ops.len();
        let shortened = (self.tasks.iter()).filter(|it| self.is_shortened(**it, length(**it)));
        let slots = (self.creations.keys()).filter(|slot| self.is_made_outside(**slot));
        let makers = slots.flat_map(|slot| self.outside(*slot).map(|(task, _)| task));
        shortened.copied().chain(makers).collect()
    }
}

impl Cutter<'_> {
    fn read(&mut self, cell: Cell) {
        if self.cut.cells.insert(cell) {
            self.pending.push(cell);
        }
    }

    fn add_writers(&mut self, cell: Cell) {
        let footprints = self.footprints;
        for write in footprints.writes(cell) {
            if let (Cause::WakeUp(position), Cell::Field(woken), false) =
                (write.cause, cell, self.cut.tasks.contains(&write.task))
            {
                self.cut
                    .wake_ups
                    .entry(write.task)
                    .or_default()
                    .push(WakeUp {
                        woken,
                        position,
                        conditions: write.conditions.clone(),
                    });
                continue;
            }
            self.read_conditions(&write.conditions, write.cause.created());
            match write.cause {
                Cause::Progress => self.add_task(write.task),
                Cause::Call(position) | Cause::WakeUp(position) => {
                    self.add_task(write.task);
                    self.add_step((write.task, position));
                }
                Cause::Creation { position, slot } => {
                    let step = (write.task, position);
                    self.read(Cell::Field(footprints.program().slots[slot].present));
                    self.cut.creations.entry(slot).or_default().insert(step);
                    if self.cut.tasks.contains(&write.task) {
                        self.add_step(step);
                    }
                }
            }
        }
    }

    /// `slot` is that of the object whose creation makes the write.
    fn read_conditions(&mut self, conditions: &[Field], slot: Option<usize>) {
        for condition in conditions.iter().copied().map(Cell::Field) {
            let known = self.cut.conditions.entry(condition).or_insert(slot);
            *known = known.filter(|_| *known == slot);
            self.read(condition);
        }
    }

    fn add_task(&mut self, number: usize) {
        if !self.cut.tasks.insert(number) {
            return;
        }
        let task = &self.footprints.program().tasks[number];
        self.read(Cell::Field(task.position));
        for wake_up in self.cut.wake_ups.remove(&number).unwrap_or_default() {
            self.read_conditions(&wake_up.conditions, None);
            self.add_step((number, wake_up.position));
        }
        let may_shorten = (self.may_shorten)(number);
        for (position, op) in task.ops.iter().enumerate() {
            let slot = op.exchange.as_ref().and_then(|exchange| exchange.slot);
            let creations = slot.and_then(|slot| self.cut.creations.get(&slot));
            let step = (number, position);
            if creations.is_some_and(|steps| steps.contains(&step)) {
                self.add_step(step);
            } else if !(may_shorten && task.only_passes(position)) {
                self.add_blind_step(step);
            }
        }
    }

    /// Keeps a step for where it leads, and not for what it writes.
    fn add_blind_step(&mut self, step: Step) {
        let control = self.footprints.control(step);
        let Some(control) = control.filter(|it| {
            self.may_pass
                .is_some_and(|may_pass| it.awaited.is_empty() || may_pass(step))
        }) else {
            return self.add_step(step);
        };
        if self.cut.steps.insert(step) {
            self.cut.blind.insert(step);
            self.cut
                .passed
                .extend((!control.awaited.is_empty()).then_some(step));
            control.reads.iter().for_each(|cell| self.read(*cell));
        }
    }

    /// To let a wait pass saves nothing if the cut has what it waits for.
    fn keep_seen_waits(&mut self) {
        let is_seen = |step: &&Step| {
            self.footprints
                .control(**step)
                .is_some_and(|it| it.awaited.iter().all(|cell| self.cut.cells.contains(cell)))
        };
        for step in Vec::from_iter(self.cut.passed.iter().filter(is_seen).copied()) {
            self.add_step(step);
        }
    }

    fn add_step(&mut self, step: Step) {
        self.cut.passed.remove(&step);
        if self.cut.steps.insert(step) | self.cut.blind.remove(&step) {
            let footprints = self.footprints;
            (footprints.reads(step).iter()).for_each(|cell| self.read(*cell));
        }
    }
}

impl Task {
    /// Where the step at `position` leads when it succeeds.
    pub(super) fn after(&self, position: usize) -> usize {
        self.ops[position].jump(Outcome::Success).to
    }

    /// Whether the step at `position` can only be tried again, or lead to one next step.
    fn only_passes(&self, position: usize) -> bool {
        let clears_woken = position == 0 && self.woken.is_some();
        !clears_woken
            && self.ops[position]
                .jumps
                .iter()
                .all(|jump| match jump.continuation {
                    Continuation::Retries => jump.to == position,
                    Continuation::Proceeds | Continuation::Ignores => {
                        jump.to == self.after(position)
                    }
                    Continuation::Requeues | Continuation::Aborts | Continuation::Reruns => false,
                })
    }
}
