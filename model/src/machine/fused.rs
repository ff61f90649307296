//! The fast driver: a call and its answer are one transition.

use crate::machine::state::State;
use crate::machine::system::InjectedFaults;
use crate::{Action, Fault, Model, Move, System};

impl Model {
    #[inline]
    pub(crate) fn is_enabled(&self, state: &State, task: usize) -> bool {
        self.program.tasks[task].op(state).guard.holds(state)
    }

    /// Takes the step of `task`, which must be enabled or have this `injected`.
    #[inline]
    pub(crate) fn advance(&self, state: &mut State, task: usize, injected: InjectedFaults) -> Move {
        let mover = &self.program.tasks[task];
        let position = state.get(mover.position);
        let op = &mover.ops[position];
        let answer = self.answer(state, op, injected);
        let outcome = self.perform(state, task, position, answer, injected);
        state.set(mover.position, op.jump(outcome).to);
        let refused = answer.is_some_and(|answer| !answer.reply.lacks.is_empty());
        Move { task, refused }
    }

    /// Visits each way in which the next call of `task` can go wrong.
    #[inline]
    pub(crate) fn fault_choices(
        &self,
        state: &State,
        task: usize,
        visit: impl FnMut(InjectedFaults),
    ) {
        self.call_faults(state, task, self.program.tasks[task].op(state), visit);
    }

    /// `start`, and the state after each of `actions`, up to one that cannot happen.
    pub fn states_along(&self, start: State, actions: &[Action]) -> impl Iterator<Item = State> {
        let mut actions = actions.iter();
        std::iter::successors(Some(start), move |state| {
            self.after(state, *actions.next()?)
        })
    }

    /// The state after `action`, if it can happen in `state`.
    pub fn after(&self, state: &State, action: Action) -> Option<State> {
        match action {
            Action::Step(task) if task < self.task_count() && self.is_enabled(state, task) => {
                let mut next = state.clone();
                self.advance(&mut next, task, InjectedFaults::default());
                Some(next)
            }
            Action::Step(_) => None,
            Action::Fault(wanted) => {
                let mut found = None;
                self.every_fault(state, |fault, next| {
                    if fault == wanted {
                        found = Some(next.clone());
                    }
                });
                found
            }
        }
    }

    fn every_fault(&self, state: &State, mut visit: impl FnMut(Fault, &State)) {
        let mut next = state.clone();
        for task in 0..self.task_count() {
            self.fault_choices(state, task, |injected| {
                next.clone_from(state);
                self.advance(&mut next, task, injected);
                visit(Fault::Call { task, injected }, &next);
            });
        }
        for actor in self.restartable() {
            next.clone_from(state);
            self.restart(&mut next, actor);
            visit(Fault::Restart { actor }, &next);
        }
    }
}

impl System for Model {
    type State = State;
    type Fault = Fault;

    fn initial(&self) -> State {
        self.program.initial.clone()
    }

    fn task_count(&self) -> usize {
        self.program.tasks.len()
    }

    #[inline]
    fn steps(&self, state: &State, mut visit: impl FnMut(Move, &State)) {
        let tasks =
            (self.eager.task(self, state)).map_or(0..self.task_count(), |task| task..task + 1);
        let mut next = state.clone();
        for task in tasks.filter(|task| self.is_enabled(state, *task)) {
            next.clone_from(state);
            let step = self.advance(&mut next, task, InjectedFaults::default());
            visit(step, &next);
        }
    }

    fn faults(&self, state: &State, visit: impl FnMut(Fault, &State)) {
        if self.eager.task(self, state).is_none() {
            self.every_fault(state, visit);
        }
    }
}

/// For stateright's safety checkers. The goals are left out: its `eventually` knows no fairness,
/// and passes a retry loop that never ends.
impl stateright::Model for Model {
    type State = State;
    type Action = Action;

    fn init_states(&self) -> Vec<State> {
        vec![self.initial()]
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        let enabled = |task: &usize| self.is_enabled(state, *task);
        actions.extend((0..self.task_count()).filter(enabled).map(Action::Step));
        self.every_fault(state, |fault, _| actions.push(Action::Fault(fault)));
    }

    fn next_state(&self, state: &State, action: Action) -> Option<State> {
        self.after(state, action)
    }

    fn properties(&self) -> Vec<stateright::Property<Self>> {
        let unbroken = |model: &Self, state: &State| model.snapshots.of(state).broken.is_clear();
        vec![stateright::Property::always("invariants", unbroken)]
    }
}
