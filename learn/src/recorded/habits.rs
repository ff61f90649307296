//! Reads from the runs under faults how the program deals with each call.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use rbacproof_model::Verb;
use rbacproof_model::build::OnError;

use super::{Fault, Study, Trial};
use crate::fold::{Entry, Habit};
use crate::generated::is_generated;
use crate::observed::{History, Observed};

/// A call that the program sent in a run.
struct Attempt {
    /// Its place among the run's exchanges.
    place: usize,
    /// Its number among the known calls, if it is one of them.
    number: Option<usize>,
    call: Observed,
    code: Option<u16>,
}

impl Attempt {
    /// Whether it is a call that only a fault brings about, and that the program may need.
    fn is_extra(&self) -> bool {
        let address = &self.call.address;
        self.number.is_none()
            && self.code.is_some_and(|code| code < 300)
            && !address.is_event()
            && !address.resource.is_empty()
    }
}

/// A run in which the fault struck.
struct Run<'a> {
    trial: &'a Trial,
    struck: usize,
    attempts: Vec<Attempt>,
}

impl Run<'_> {
    fn of(&self, number: usize) -> impl DoubleEndedIterator<Item = &Attempt> {
        self.attempts
            .iter()
            .filter(move |attempt| attempt.number == Some(number))
    }
}

struct Evidence<'a>(HashMap<(Fault, usize), Run<'a>>);

/// The habit for each of `calls` that a request is sent for.
pub(super) fn of(study: &Study, calls: &[Entry]) -> HashMap<Observed, Habit> {
    let known = &study.calls;
    let run = |trial| {
        let trial: &Trial = trial;
        let attempts = trial
            .exchanges
            .iter()
            .enumerate()
            .filter_map(|(place, exchange)| {
                let call = known.observed(exchange, &trial.tenant)?;
                Some(Attempt {
                    place,
                    number: known.find(&call),
                    call,
                    code: exchange.code(),
                })
            });
        Some((
            trial.fault?,
            Run {
                trial,
                struck: trial.struck?,
                attempts: attempts.collect(),
            },
        ))
    };
    let evidence = Evidence(study.trials.iter().filter_map(run).collect());
    let numbered: Vec<_> = calls
        .iter()
        .filter_map(|entry| Some((known.find(&entry.0)?, entry)))
        .collect();
    // A create answers 409, and a get that was first answered 404 finds something.
    let finds_existing = |attempt: &Attempt| match (attempt.call.verb, attempt.code) {
        (Verb::Create, Some(409)) => true,
        (Verb::Get, Some(200)) => numbered
            .iter()
            .any(|(number, (_, seen))| attempt.number == Some(*number) && seen.missed()),
        _ => false,
    };

    let habit = |&(number, (call, _)): &(usize, &Entry)| {
        let independent = evidence.0.get(&(Fault::Refused, number)).map(|run| {
            let made = numbered
                .iter()
                .filter(|(other, _)| *other != number && run.of(*other).next().is_some());
            made.map(|(_, (call, _))| call.clone())
                .collect::<HashSet<_>>()
        });
        let can_collide =
            call.verb == Verb::Create && call.creates() && !is_generated(&call.address);
        let if_existing = evidence.extras_after(number, finds_existing);
        let habit = Habit {
            is_optional: evidence.is_optional(number) || is_passed_over(study, number),
            independent,
            on_error: evidence.on_error(number),
            accepts_existing: evidence.accepts_existing(number).filter(|_| can_collide),
            looks_first: can_collide && evidence.looks_first(number, call),
            if_existing,
        };
        (call.clone(), habit)
    };
    numbered.iter().map(habit).collect()
}

/// Whether the tenant got ready without making the call, in the run that would have refused it. Such a call
/// is made only after a lost race, like the `get` that follows a conflict.
fn is_passed_over(study: &Study, number: usize) -> bool {
    let own = |trial: &&Trial| trial.fault.is_some_and(|(_, call)| call == number);
    let mut trials = study.trials.iter().filter(own);
    let is_unmade = |it: &Trial| it.fault == Some((Fault::Refused, number)) && it.struck.is_none();
    trials.clone().any(is_unmade) && trials.all(|trial| trial.is_ready)
}

impl Evidence<'_> {
    /// The runs under a transient fault, in a fixed order.
    fn passing(&self) -> Vec<&Run<'_>> {
        let runs = self
            .0
            .iter()
            .filter(|((fault, _), _)| *fault != Fault::Refused);
        let mut runs: Vec<_> = runs.map(|(_, run)| run).collect();
        runs.sort_by_key(|run| &run.trial.tenant);
        runs
    }

    /// Whether the tenant gets ready without the call. If the program falls back on another call, this one
    /// still counts as needed: the protocol lacks the fallback, and must not be proved with both refused.
    fn is_optional(&self, number: usize) -> bool {
        let mut runs = Fault::ALL
            .iter()
            .filter_map(|fault| self.0.get(&(*fault, number)));
        let refused = self.0.get(&(Fault::Refused, number));
        refused.is_some_and(|run| !run.attempts.iter().any(Attempt::is_extra))
            && runs.all(|run| run.trial.is_ready)
    }

    /// Whether call `later` is made only once call `earlier` has succeeded.
    fn depends(&self, later: usize, earlier: usize) -> bool {
        let refused = self.0.get(&(Fault::Refused, earlier));
        earlier < later && refused.is_none_or(|run| run.of(later).next().is_none())
    }

    fn on_error(&self, number: usize) -> Option<OnError> {
        let run = self.0.get(&(Fault::Failed, number))?;
        let Some(again) = run.of(number).find(|attempt| attempt.place > run.struck) else {
            // If the tenant got ready, the run ended before a retry could be seen.
            return (!run.trial.is_ready).then_some(OnError::Abort);
        };
        let between = run.struck + 1..=again.place;
        let starts_over = run.attempts.iter().any(|attempt| {
            let is_earlier = attempt
                .number
                .is_some_and(|earlier| self.depends(number, earlier));
            between.contains(&attempt.place) && is_earlier && attempt.call.verb != Verb::Watch
        });
        let restarts = run
            .trial
            .restarts
            .iter()
            .any(|place| between.contains(place));
        Some(if starts_over || restarts {
            OnError::Requeue
        } else {
            OnError::Retry
        })
    }

    /// Whether a create is sent again when it had no effect, and not when it had.
    fn looks_first(&self, number: usize, create: &Observed) -> bool {
        let object = &create.address;
        let mut afterwards = [Fault::Lost, Fault::Killed]
            .into_iter()
            .filter_map(|fault| self.0.get(&(fault, number)))
            .flat_map(|run| run.attempts.iter().filter(|it| it.place > run.struck));
        // A run can end before the create is repeated, so the program must be seen to go on.
        let goes_on = |attempt: &Attempt| {
            let looks = attempt.call.verb.http_method() == "GET"
                && attempt.call.address.is(&object.api_group, &object.resource);
            looks || (attempt.number).is_some_and(|next| self.depends(next, number))
        };
        matches!(
            self.on_error(number),
            Some(OnError::Retry | OnError::Requeue)
        ) && afterwards.clone().any(goes_on)
            && afterwards.all(|attempt| attempt.number != Some(number))
    }

    fn accepts_existing(&self, number: usize) -> Option<bool> {
        let mut accepts = None;
        for run in self.passing() {
            let Some(last) = run
                .of(number)
                .next_back()
                .filter(|last| last.code == Some(409))
            else {
                continue;
            };
            let mut later = run
                .attempts
                .iter()
                .filter(|attempt| attempt.place > last.place);
            let goes_on = later.any(|attempt| {
                attempt
                    .number
                    .is_some_and(|next| self.depends(next, number))
            });
            // A ready tenant alone proves nothing, since the objects from before the 409 may be all that it
            // needs.
            let was_done = run.trial.is_ready
                && self
                    .0
                    .keys()
                    .all(|(_, next)| !self.depends(*next, number) || self.is_optional(*next));
            if goes_on || was_done {
                return Some(true);
            }
            if !run.trial.is_ready {
                accepts = Some(false);
            }
        }
        accepts
    }

    /// The extra calls that follow when call `number` finds its object there already.
    fn extras_after(&self, number: usize, finds_existing: impl Fn(&Attempt) -> bool) -> Vec<Entry> {
        let mut extras: Vec<Entry> = Vec::new();
        for run in self.passing() {
            let mut follows = false;
            for attempt in &run.attempts {
                if finds_existing(attempt) {
                    follows = attempt.number == Some(number);
                } else if follows
                    && attempt.is_extra()
                    && extras.iter().all(|(call, _)| *call != attempt.call)
                {
                    let seen = History::once((Timestamp::MAX, 0), attempt.code);
                    extras.push((attempt.call.clone(), seen));
                }
            }
        }
        extras
    }
}
