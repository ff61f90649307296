//! Finds out what comes of withholding each of many permissions, without a model for each.

use std::cell::RefCell;

use rbacproof_rbac::Grant;
use rustc_hash::{FxHashMap, FxHashSet};

use super::run::Runner;
use crate::api::reply::Outcome;
use crate::machine::snapshot::Answer;
use crate::machine::system::CallError;
use crate::{Action, Event, InjectedFaults, Model, Need, RequiredPermission, State, System, names};

/// The run in turns, with one permission withheld.
#[derive(Clone)]
pub struct Trial {
    /// The first step that asks for the permission as it goes without it, if that is a plain call.
    pub refusal: Option<Event>,
    /// Whether the run then misses a goal. If not, some other run still may.
    pub misses_a_goal: bool,
}

/// The permissions that a step asks for and that can be withheld, with their numbers.
type Asked = Vec<(usize, RequiredPermission)>;

impl Model {
    /// A trial for each of `count` permissions that the run in turns asks for. `number` says which
    /// of them a grant is, if any.
    pub fn trials(
        &self,
        count: usize,
        number: &dyn Fn(&RequiredPermission, Grant<'_>) -> Option<usize>,
        permit: &dyn Fn() -> bool,
    ) -> Vec<Option<Trial>> {
        let tasks = Vec::from_iter(0..self.task_count());
        // States share their answers, and what a step asks depends on nothing else.
        let known = RefCell::new(FxHashMap::<*const Answer, Asked>::default());
        let with_asked = |state: &State, task: usize, visit: &mut dyn FnMut(&Asked)| {
            let answers = self.answers(state, self.program.tasks[task].op(state));
            let Some(answer) = answers.first() else {
                return;
            };
            visit(known.borrow_mut().entry(answer).or_insert_with(|| {
                let only_grant = |lack: &RequiredPermission| {
                    let mut grants = self.policy(state).grants(&lack.user, &lack.request);
                    number(lack, grants.next().filter(|_| grants.next().is_none())?)
                };
                let asked = self.asked(state, Action::Step(task)).into_iter();
                (asked.filter_map(|lack| Some((only_grant(&lack)?, lack)))).collect()
            }));
        };

        let mut firsts: Vec<Option<(RequiredPermission, Option<Event>)>> = vec![None; count];
        let mut note = |state: &State, task| {
            with_asked(state, task, &mut |asked| {
                for (number, lack) in asked {
                    let refusal = || self.tell_refusal(state, task, lack);
                    let is_plain = lack.need == Need::Call;
                    firsts[*number].get_or_insert_with(|| (lack.clone(), is_plain.then(refusal)));
                }
            });
            InjectedFaults::default()
        };
        Runner::new(self, permit, &mut note).close(&tasks, &[]);

        let trial = |withheld: usize| {
            let mut is_exact = true;
            let mut refuse = |state: &State, task| {
                let mut injected = InjectedFaults::default();
                with_asked(state, task, &mut |asked| {
                    for (_, lack) in asked.iter().filter(|(number, _)| *number == withheld) {
                        // To the task, a plain 403 is like any error that has no effect.
                        injected.error = Some(CallError::BeforeEffect);
                        is_exact &= lack.refuses_the_call();
                    }
                });
                injected
            };
            let lasso = Runner::new(self, permit, &mut refuse).close(&tasks, &[]);
            let mut goals = 0..self.program.goals.len();
            is_exact && lasso.is_some_and(|it| goals.any(|goal| !self.meets(&it.entry, goal)))
        };
        let trials = firsts.into_iter().enumerate().map(|(number, first)| {
            first.map(|(lack, refusal)| Trial {
                misses_a_goal: lack.refuses_the_call() && permit() && trial(number),
                refusal,
            })
        });
        trials.collect()
    }

    /// The writes of the run in turns that the escalation check would refuse, were their callers
    /// without the permissions that are `withheld`.
    pub fn escalations(
        &self,
        withheld: &dyn Fn(&RequiredPermission) -> bool,
        permit: &dyn Fn() -> bool,
    ) -> Vec<Event> {
        let (mut seen, mut events) = (FxHashSet::default(), Vec::new());
        let mut note = |state: &State, task: usize| {
            if seen.insert(std::ptr::from_ref(self.program.tasks[task].op(state))) {
                let mut lacks = self.asked(state, Action::Step(task));
                lacks.retain(|it| it.need != Need::Call && it.refuses_the_call() && withheld(it));
                if let Some(first) = lacks.first() {
                    let message = format!(
                        "user {:?} is attempting to grant RBAC permissions not currently held",
                        first.user()
                    );
                    let event = self.tell_refusal(state, task, first);
                    events.push(Event {
                        message,
                        lacks,
                        ..event
                    });
                }
            }
            InjectedFaults::default()
        };
        Runner::new(self, permit, &mut note).close(&Vec::from_iter(0..self.task_count()), &[]);
        events
    }

    fn tell_refusal(&self, state: &State, task: usize, lack: &RequiredPermission) -> Event {
        let status = self.policy(state).refusal(&lack.user, &lack.request);
        let op = self.program.tasks[task].op(state);
        Event {
            code: Some(status.code),
            message: names::shown(&status.message),
            lacks: vec![lack.clone()],
            writes: false,
            continuation: op.jump(Outcome::Failure).continuation,
            ..self.tell(state, Action::Step(task))
        }
    }
}

impl RequiredPermission {
    /// Whether the call is certain to get 403 without this permission.
    fn refuses_the_call(&self) -> bool {
        match &self.need {
            Need::Call => true,
            // Without `bind` or `escalate` itself, the caller may still hold what it grants.
            Need::Escalation { bypass } => bypass.verb != self.request.verb,
            _ => false,
        }
    }
}
