//! Builds fair runs of the whole model without a search, by giving the tasks turns.

use std::collections::hash_map::Entry;

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Action, InjectedFaults, Model, State, System};

/// Tasks that keep undoing one another's work may take very long to repeat a state.
const MAX_ROUNDS: usize = 10_000;

/// A fair run of the whole model.
pub struct Lasso {
    /// The way in, and then one pass of the loop.
    pub actions: Vec<Action>,
    /// Where the loop starts. It is empty if no task is enabled there.
    pub loops_from: usize,
    /// The state in which it starts.
    pub entry: State,
}

/// Whether to go on. It is asked between turns.
pub(super) type Permit<'a> = &'a dyn Fn() -> bool;

/// What becomes of a turn that ends in the state in which it began.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Idle {
    Forget,
    Keep,
}

pub(super) struct Runner<'a> {
    model: &'a Model,
    permit: Permit<'a>,
    /// How the next step of a task goes.
    injected: &'a mut dyn FnMut(&State, usize) -> InjectedFaults,
    pub state: State,
    pub actions: Vec<Action>,
}

impl Model {
    /// The run without faults in which the tasks take turns. `None` if `permit` said no, or the
    /// run does not repeat soon.
    pub fn run_in_turns(&self, permit: &dyn Fn() -> bool) -> Option<Lasso> {
        let tasks = Vec::from_iter(0..self.task_count());
        Runner::new(self, permit, &mut |_, _| InjectedFaults::default()).close(&tasks, &[])
    }
}

impl<'a> Runner<'a> {
    pub(super) fn new(
        model: &'a Model,
        permit: Permit<'a>,
        injected: &'a mut dyn FnMut(&State, usize) -> InjectedFaults,
    ) -> Self {
        Self {
            model,
            permit,
            injected,
            state: model.initial(),
            actions: Vec::new(),
        }
    }

    /// `None` if the action cannot happen now.
    pub(super) fn act(&mut self, action: Action) -> Option<()> {
        match action {
            Action::Step(task) => {
                self.model.is_enabled(&self.state, task).then_some(())?;
                let injected = (self.injected)(&self.state, task);
                self.model.advance(&mut self.state, task, injected);
            }
            Action::Fault(_) => self.state = self.model.after(&self.state, action)?,
        }
        self.actions.push(action);
        Some(())
    }

    /// Runs `task` until it has to wait, comes back to a step, or the state `is_wanted`.
    fn turn(&mut self, task: usize, idle: Idle, is_wanted: &dyn Fn(&State) -> bool) -> Option<()> {
        if is_wanted(&self.state) || !self.model.is_enabled(&self.state, task) {
            return Some(());
        }
        let (start, length) = (self.state.clone(), self.actions.len());
        let mover = &self.model.program.tasks[task];
        let mut visited = FixedBitSet::with_capacity(mover.ops.len());
        while !is_wanted(&self.state)
            && !visited.put(self.state.get(mover.position))
            && self.act(Action::Step(task)).is_some()
        {}
        if idle == Idle::Forget && self.state == start {
            self.actions.truncate(length);
        }
        (self.permit)().then_some(())
    }

    /// Gives turns until the state `is_wanted`. Each of `groups` gets them only while those before
    /// it are stuck.
    pub(super) fn bring_about(
        &mut self,
        groups: &[&[usize]],
        is_wanted: &dyn Fn(&State) -> bool,
    ) -> Option<()> {
        let mut seen = FxHashSet::default();
        while !is_wanted(&self.state) {
            (seen.len() < MAX_ROUNDS && seen.insert(self.state.clone())).then_some(())?;
            let length = self.actions.len();
            for group in groups {
                if self.actions.len() == length {
                    (group.iter()).try_for_each(|it| self.turn(*it, Idle::Forget, is_wanted))?;
                }
            }
        }
        Some(())
    }

    /// Ends the run with rounds, until a state repeats. In a round each of `tasks` has a turn, and
    /// then the tasks of `cycle` take one step each. `None` if that is not a fair run.
    pub(super) fn close(mut self, tasks: &[usize], cycle: &[usize]) -> Option<Lasso> {
        let mut seen = FxHashMap::default();
        let (period, loops_from) = loop {
            let round = seen.len();
            match seen.entry(self.state.clone()) {
                Entry::Occupied(first) => {
                    let (first_round, length) = *first.get();
                    break (round - first_round, length);
                }
                Entry::Vacant(_) if round == MAX_ROUNDS => return None,
                Entry::Vacant(new) => new.insert((round, self.actions.len())),
            };
            self.round(tasks, cycle, Idle::Forget)?;
        };
        // Fairness needs the idle turns of the loop, so it is run once more.
        self.actions.truncate(loops_from);
        (0..period).try_for_each(|_| self.round(tasks, cycle, Idle::Keep))?;
        self.is_fair(loops_from).then_some(Lasso {
            actions: self.actions,
            loops_from,
            entry: self.state,
        })
    }

    fn round(&mut self, tasks: &[usize], cycle: &[usize], idle: Idle) -> Option<()> {
        (tasks.iter()).try_for_each(|task| self.turn(*task, idle, &|_| false))?;
        (cycle.iter()).try_for_each(|task| self.act(Action::Step(*task)))
    }

    /// Whether each task moves in the loop or is somewhere in it not enabled.
    fn is_fair(&mut self, loops_from: usize) -> bool {
        let model = self.model;
        let mut state = self.state.clone();
        let tasks = 0..model.task_count();
        let mut starved = Vec::from_iter(tasks.filter(|task| model.is_enabled(&state, *task)));
        for action in &self.actions[loops_from..] {
            let Action::Step(mover) = *action else {
                return false;
            };
            let injected = (self.injected)(&state, mover);
            model.advance(&mut state, mover, injected);
            starved.retain(|task| *task != mover && model.is_enabled(&state, *task));
        }
        starved.is_empty() && state == self.state
    }
}

impl Lasso {
    /// The states in which the run stays for ever.
    pub fn lasting<'a>(&'a self, model: &'a Model) -> impl Iterator<Item = State> + 'a {
        model.states_along(self.entry.clone(), &self.actions[self.loops_from..])
    }
}
