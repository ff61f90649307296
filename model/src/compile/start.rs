//! Puts the start of an actor's pod before its first step, wherever that start can fail.

use std::sync::Arc;

use rbacproof_source::{Diagnostic, ids};
use rustc_hash::FxHashMap;

use super::bound::{Bound, Claim, Leaf, Op, Sent, Task};
use crate::api::pattern::Pattern;
use crate::api::reply::Outcome;
use crate::machine::program::{Jump, Purpose};
use crate::notes::Notes;
use crate::server::{Admission, Start};
use crate::{Address, Call, Continuation, Setup, Verb};

/// Returns what admission needs to plan the calls, if the input has anything for it.
pub(super) fn add(setup: &Setup, bound: &mut Bound, notes: &mut Notes) -> Option<Admission> {
    let calls = bound.calls();
    let calls = calls.map(|(task, sent, span)| (&bound.tasks[task].user, &sent.call, span));
    let admission = Admission::new(setup, &Vec::from_iter(calls))?;
    let mut by_user = FxHashMap::default();
    for task in &mut bound.tasks {
        doubt_absent(&admission, task, notes);
        if setup.actors_run {
            continue;
        }
        let starts = by_user.entry(task.user.clone()).or_insert_with(|| {
            let tenant = &bound.tenants[task.tenant];
            let is_tenants = (task.user.service_account()).is_some_and(|(home, _)| home == tenant);
            if let Some((message, help)) = admission.no_workload(&task.user).filter(|_| !is_tenants)
            {
                notes.warn(ids::NO_WORKLOAD, &task.span, &message, &help);
            }
            let mut starts = admission.starts(&task.user);
            for Start { span, survey, .. } in &starts {
                (survey.assumed.iter()).for_each(|what| notes.assume(span, what));
            }
            starts.retain(|start| start.survey.may_refuse);
            Vec::from_iter(starts.into_iter().map(Arc::new))
        });
        task.begin_with(starts);
    }
    Some(admission)
}

/// The state has every object of the manifests, so a wait cannot tell that Helm has not made one.
fn doubt_absent(admission: &Admission, task: &Task, notes: &mut Notes) {
    let Some(absent) = admission.absent(&task.user) else {
        return;
    };
    for op in &task.ops {
        let awaited = op.guard.iter().filter_map(|leaf| leaf.claim.pattern());
        let cached = op.call.iter().flat_map(|sent| &sent.sought);
        for Pattern { address, .. } in awaited.chain(cached).filter(|it| absent.has(&it.address)) {
            let message = format!(
                "the step looks for {address}, which Helm has not installed while this actor runs"
            );
            let doubt = Diagnostic::warning(ids::HELM_HOOK, message);
            notes.doubt(
                &op.span,
                doubt.help("make that object an earlier hook, or take the step out"),
            );
        }
    }
}

impl Task {
    /// The new operations go last, so "done" and "aborted" move back.
    fn begin_with(&mut self, starts: &[Arc<Start>]) {
        let (first, count) = (self.start, self.ops.len());
        if !starts.is_empty() {
            self.start = count;
        }
        let moved = |to| if to >= count { to + starts.len() } else { to };
        for jump in self.ops.iter_mut().flat_map(|op| &mut op.jumps) {
            jump.to = moved(jump.to);
        }
        for (index, start) in starts.iter().enumerate() {
            let here = count + index;
            let next = if index + 1 == starts.len() {
                moved(first)
            } else {
                here + 1
            };
            let jumps = Outcome::ALL.map(|outcome| match outcome {
                Outcome::Success => (next, Continuation::Proceeds),
                _ => (here, Continuation::Retries),
            });
            let guard = start.awaited.iter().map(|workload| Leaf {
                claim: Claim::Exists(Pattern::new(workload.clone(), &start.span)),
                symptom: None,
            });
            // The pod is no object of the protocol's, so to the other passes this is a mere read.
            let read = Call::new(Verb::List, Address::core("pods", "", ""));
            self.ops.push(Op {
                guard: guard.collect(),
                call: Some(Sent::new(read, Purpose::Start(Arc::clone(start)))),
                jumps: jumps.map(|(to, continuation)| Jump { to, continuation }),
                span: start.span.clone(),
            });
        }
    }
}
