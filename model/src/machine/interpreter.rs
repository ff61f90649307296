//! One step of one task. Both drivers, the fused model and the actors, are built on this.

use crate::api::reply::{Effect, Outcome};
use crate::machine::program::{Jump, Op};
use crate::machine::snapshot::Answer;
use crate::machine::state::{SNAPSHOT, State};
use crate::machine::system::{CallError, InjectedFaults};
use crate::{Continuation, Model};

impl Model {
    /// The server's replies to `op`. There are none if it makes no call.
    #[inline]
    pub(crate) fn answers(&self, state: &State, op: &Op) -> &[Answer] {
        self.answers_given(state, op, None)
    }

    /// The reply that `op` gets with `injected`.
    #[inline]
    pub(crate) fn answer(
        &self,
        state: &State,
        op: &Op,
        injected: InjectedFaults,
    ) -> Option<&Answer> {
        self.answers_given(state, op, op.stale_fact(injected))
            .get(injected.reply)
    }

    #[inline]
    fn answers_given(&self, state: &State, op: &Op, stale: Option<usize>) -> &[Answer] {
        match &op.exchange {
            Some(exchange) => self
                .snapshots
                .answers(&self.program, state, exchange, stale),
            None => &[],
        }
    }

    /// Does all that the step at `position` does, except move the task: that is the driver's job.
    /// Returns the outcome that the task sees.
    #[inline]
    pub(crate) fn perform(
        &self,
        state: &mut State,
        task: usize,
        position: usize,
        answer: Option<&Answer>,
        injected: InjectedFaults,
    ) -> Outcome {
        let performer = &self.program.tasks[task];
        let op = &performer.ops[position];
        if let (0, Some(woken)) = (position, performer.woken) {
            // This pass will see every change made so far.
            state.set(woken, 0);
        }
        let outcome = match injected.error {
            Some(_) => Outcome::Failure,
            None => answer.map_or(Outcome::Success, |answer| answer.reply.outcome),
        };
        state.change(op.reading(injected, outcome));
        if let (Some(exchange), Some(answer)) = (&op.exchange, answer)
            && injected.error != Some(CallError::BeforeEffect)
        {
            state.change(exchange.changes.of(injected.effect(answer.reply.effect)));
            state.set(SNAPSHOT, answer.snapshot);
            if !self.program.permissions.is_empty() {
                state.change(self.snapshots.granted(answer.snapshot));
            }
        }
        if op.jump(outcome).ends_pass() {
            self.end_pass(state, task);
        }
        outcome
    }

    /// Makes `task` forget the names that it generated.
    pub(crate) fn end_pass(&self, state: &mut State, task: usize) {
        let changes = &self.program.tasks[task].end_pass;
        if !changes.is_empty() {
            state.change(changes);
            state.set(
                SNAPSHOT,
                self.snapshots.after_pass(&self.program, state, task),
            );
        }
    }

    /// Sends every task of `actor` back to its first step.
    pub(crate) fn restart(&self, state: &mut State, actor: usize) {
        for &task in &self.program.actors[actor].tasks {
            self.restart_task(state, task);
        }
    }

    pub(crate) fn restart_task(&self, state: &mut State, task: usize) {
        self.end_pass(state, task);
        let task = &self.program.tasks[task];
        state.set(task.position, self.program.start(task));
        if let Some(woken) = task.woken {
            state.set(woken, 0);
        }
    }

    /// The actors that can restart.
    pub(crate) fn restartable(&self) -> impl Iterator<Item = usize> {
        let restarts = |task: &usize| self.program.tasks[*task].faults.restarts;
        let actors = self.program.actors.iter().enumerate();
        actors
            .filter(move |(_, actor)| actor.tasks.first().is_some_and(restarts))
            .map(|(index, _)| index)
    }

    /// Visits each way in which the step `op` can go wrong. A stale answer can end a wait too soon.
    #[inline]
    pub(crate) fn call_faults(
        &self,
        state: &State,
        task: usize,
        op: &Op,
        mut visit: impl FnMut(InjectedFaults),
    ) {
        let faults = self.program.tasks[task].faults;
        if (faults.errors || faults.lag) && op.guard.holds(state) {
            self.faults_given(self.answers(state, op), task, op, &mut visit);
        }
        op.stale_faults()
            .filter(|injected| op.guard_for(*injected).holds(state))
            .for_each(visit);
    }

    /// The errors and the lag that a call can suffer, given the replies that it can get.
    pub(crate) fn faults_given(
        &self,
        answers: &[Answer],
        task: usize,
        op: &Op,
        mut visit: impl FnMut(InjectedFaults),
    ) {
        // An informer hides errors from its user, and is only delayed.
        let errors = self.program.tasks[task].faults.errors && op.awaits.is_none();
        for (reply, answer) in answers.iter().enumerate() {
            if reply > 0 {
                visit(InjectedFaults {
                    reply,
                    ..InjectedFaults::default()
                });
            } else if errors {
                visit(InjectedFaults {
                    reply,
                    error: Some(CallError::BeforeEffect),
                    stale: None,
                });
            }
            if errors && answer.reply.effect != Effect::None {
                visit(InjectedFaults {
                    reply,
                    error: Some(CallError::AfterEffect),
                    stale: None,
                });
            }
        }
    }
}

impl Jump {
    #[inline]
    pub(crate) fn ends_pass(self) -> bool {
        matches!(
            self.continuation,
            Continuation::Requeues | Continuation::Reruns
        )
    }
}
