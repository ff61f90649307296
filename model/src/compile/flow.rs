//! Control flow: from nested steps to a table of jumps.

use crate::Continuation;
use crate::Verb;
use crate::api::reply::Outcome;
use crate::machine::program::Jump;
use crate::protocol::{Action, Branch, End, OnError, Step, Task};

pub(super) type Jumps = [Jump; Outcome::ALL.len()];

/// Every step of a task with its jumps, in the order of their positions. The informers of
/// `rerunOn` come last, and lead to the first step.
pub(super) fn steps(task: &Task) -> Vec<(&Step, Jumps)> {
    let done = first_trigger(task) + task.rerun_on.len();
    let mut flow = Flow {
        table: Vec::new(),
        done,
    };
    flow.block(&task.steps, proceed(done));
    flow.block(&task.rerun_on, proceed(0));
    flow.table
}

/// For the one step of a task that never ends.
pub(super) fn endless() -> Jumps {
    Outcome::ALL.map(|outcome| Jump {
        to: 0,
        continuation: if outcome == Outcome::Failure {
            Continuation::Retries
        } else {
            Continuation::Reruns
        },
    })
}

/// Where a finished task goes when it is woken.
pub(super) fn wake_up(task: &Task) -> Jumps {
    Outcome::ALL.map(|_| Jump {
        to: first_trigger(task),
        continuation: Continuation::Reruns,
    })
}

/// Where a task stands at first: a controller reconciles nothing until its informers have synced.
pub(super) fn start(task: &Task) -> usize {
    if task.rerun_on.is_empty() {
        0
    } else {
        first_trigger(task)
    }
}

fn first_trigger(task: &Task) -> usize {
    Step::flatten(&task.steps).len()
}

fn proceed(to: usize) -> Jump {
    Jump {
        to,
        continuation: Continuation::Proceeds,
    }
}

struct Flow<'a> {
    table: Vec<(&'a Step, Jumps)>,
    /// The position of "done". That of "aborted" follows it.
    done: usize,
}

impl<'a> Flow<'a> {
    /// Appends `steps`, the last of which leads to `exit`.
    fn block(&mut self, steps: &'a [Step], exit: Jump) {
        for (index, step) in steps.iter().enumerate() {
            let here = self.table.len();
            let size = Step::flatten(std::slice::from_ref(step)).len();
            let next = if index + 1 == steps.len() {
                exit
            } else {
                proceed(here + size)
            };
            self.table.push((step, self.jumps(step, here, next)));
            for (outcome, branch) in &step.branches {
                self.block(branch.steps(), self.after(step, *outcome, next));
            }
        }
    }

    /// What follows the branch for an outcome.
    fn after(&self, step: &Step, outcome: Outcome, next: Jump) -> Jump {
        match step.ends.iter().find(|(own, _)| *own == outcome) {
            Some((_, End::Return)) => proceed(self.done),
            Some((_, End::Requeue)) => Jump {
                to: 0,
                continuation: Continuation::Reruns,
            },
            None => next,
        }
    }

    fn jumps(&self, step: &Step, here: usize, next: Jump) -> Jumps {
        let retry = Jump {
            to: here,
            continuation: Continuation::Retries,
        };
        let failure = match step.on_error {
            OnError::Retry => retry,
            OnError::Requeue => Jump {
                to: 0,
                continuation: Continuation::Requeues,
            },
            OnError::Abort => Jump {
                to: self.done + 1,
                continuation: Continuation::Aborts,
            },
            OnError::Ignore if next.ends_pass() => Jump {
                continuation: Continuation::Requeues,
                ..next
            },
            OnError::Ignore => Jump {
                to: next.to,
                continuation: Continuation::Ignores,
            },
        };
        let deletes = matches!(
            step.action,
            Action::Call {
                verb: Verb::Delete,
                ..
            }
        );
        let mut jumps = Outcome::ALL.map(|outcome| match outcome {
            Outcome::Success | Outcome::Exists | Outcome::Denied => next,
            Outcome::NotFound if deletes => next,
            Outcome::NotFound | Outcome::Failure => failure,
        });
        let mut start = here + 1;
        for (outcome, branch) in &step.branches {
            jumps[*outcome as usize] = match branch {
                Branch::Error => failure,
                Branch::Steps(steps) if steps.is_empty() => self.after(step, *outcome, next),
                Branch::Steps(_) => proceed(start),
            };
            start += Step::flatten(branch.steps()).len();
        }
        if matches!(
            step.action,
            Action::Call {
                cached: Some(_),
                ..
            }
        ) {
            // The informer lists until it succeeds, and its reader only waits.
            jumps[Outcome::Failure as usize] = retry;
        }
        if matches!(step.action, Action::Review { .. }) && step.on_error == OnError::Ignore {
            // A review that failed has not said yes.
            let denied = jumps[Outcome::Denied as usize];
            let continuation = if denied.continuation == Continuation::Reruns {
                Continuation::Requeues
            } else {
                Continuation::Ignores
            };
            jumps[Outcome::Failure as usize] = Jump {
                continuation,
                ..denied
            };
        }
        jumps
    }
}
