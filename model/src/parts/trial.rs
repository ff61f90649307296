//! Finds out what comes of withholding each of many permissions, without a model for each.

use std::cell::RefCell;

use rbacproof_rbac::Grant;
use rustc_hash::{FxHashMap, FxHashSet};

use super::run::Runner;
use crate::api::reply::Outcome;
use crate::machine::program::Purpose;
use crate::machine::snapshot::Answer;
use crate::machine::system::CallError;
use crate::{Action, Event, InjectedFaults, Model, Need, RequiredPermission, State, System, names};

/// The run in turns, with one permission withheld.
#[derive(Clone)]
pub struct Trial {
    /// The first step that asks for the permission as it goes without it, if that is a plain call or a review.
    pub refusal: Option<Event>,
    /// Whether the run then misses a goal. If not, some other run still may.
    pub misses_a_goal: bool,
}

/// The permissions that a step asks for and that can be withheld, with their numbers.
type Asked = Vec<(usize, RequiredPermission)>;

/// Where the run in turns first asks for a permission. Up to there, a run without it is the same.
struct FirstAsked {
    state: State,
    fails: bool,
    refusal: Option<Event>,
}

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

        let mut firsts = Vec::from_iter((0..count).map(|_| None));
        let mut note = |state: &State, task| {
            with_asked(state, task, &mut |asked| {
                for (number, lack) in asked {
                    firsts[*number].get_or_insert_with(|| {
                        let fails = self.fails_without(state, task, lack);
                        let is_plain = fails && matches!(lack.need, Need::Call | Need::Review);
                        FirstAsked {
                            state: state.clone(),
                            fails,
                            refusal: is_plain.then(|| self.tell_refusal(state, task, lack)),
                        }
                    });
                }
            });
            InjectedFaults::default()
        };
        Runner::new(self, permit, &mut note).close(&tasks, &[]);

        let trial = |withheld: usize, from: State| {
            let mut is_exact = true;
            let mut refuse = |state: &State, task| {
                let mut injected = InjectedFaults::default();
                with_asked(state, task, &mut |asked| {
                    for (_, lack) in asked.iter().filter(|(number, _)| *number == withheld) {
                        // To the task, a plain 403 is like any error that has no effect.
                        injected.error = Some(CallError::BeforeEffect);
                        is_exact &= self.fails_without(state, task, lack);
                    }
                });
                injected
            };
            let mut runner = Runner::new(self, permit, &mut refuse);
            runner.state = from;
            let lasso = runner.close(&tasks, &[]);
            let mut goals = 0..self.program.goals.len();
            is_exact && lasso.is_some_and(|it| goals.any(|goal| !self.meets(&it.entry, goal)))
        };
        let trials = firsts.into_iter().enumerate().map(|(number, first)| {
            first.map(|first: FirstAsked| Trial {
                misses_a_goal: first.fails && permit() && trial(number, first.state),
                refusal: first.refusal,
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

    /// Whether, without the permission, the next step of `task` goes on as after an error.
    fn fails_without(&self, state: &State, task: usize, lack: &RequiredPermission) -> bool {
        let op = self.program.tasks[task].op(state);
        let insists = op
            .exchange
            .iter()
            .any(|it| matches!(it.purpose, Purpose::Review { insists: true, .. }));
        lack.refuses_the_call()
            || lack.need == Need::Review
                && insists
                && op.jump(Outcome::Denied) == op.jump(Outcome::Failure)
    }

    fn tell_refusal(&self, state: &State, task: usize, lack: &RequiredPermission) -> Event {
        let mut event = Event {
            lacks: vec![lack.clone()],
            writes: false,
            continuation: self.program.tasks[task]
                .op(state)
                .jump(Outcome::Failure)
                .continuation,
            ..self.tell(state, Action::Step(task))
        };
        if lack.need == Need::Review {
            event.answer_review(false);
        } else {
            let status = self.policy(state).refusal(&lack.user, &lack.request);
            (event.code, event.message) = (Some(status.code), names::shown(&status.message));
        }
        event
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
