//! From a run to a trace, with the steps that bear on the verdict picked out.

use rbacproof_model::{Event, Mishap, Need, Sequel, Verb};
use rbacproof_properties::{Findings, PropertyKind, Run};

use crate::{Decision, Location, Permission, Step, Trace, Wait, evidence};

impl Trace {
    /// Tells any run of the model in `findings`.
    pub fn new(findings: &Findings, run: &Run) -> Self {
        let events = findings.model.narrate(&run.actions);
        let relevant = relevance(&events, run.loops_from);
        let states = findings.model.replay(&run.actions);
        let decisions = (states.iter().zip(&run.actions))
            .map(|(state, action)| evidence::decisions(&findings.model, state, *action));
        let steps = (events.iter().zip(relevant).zip(decisions))
            .map(|((event, relevant), decisions)| step(findings, event, relevant, decisions));
        let mut steps: Vec<_> = steps.collect();
        let is_cause =
            |step: &Step| !step.consequence && (step.is_setback() || !step.faults.is_empty());
        if !steps.iter().any(is_cause) {
            steps.iter_mut().for_each(|step| step.consequence = false);
        }
        Self {
            steps,
            loops_from: run.loops_from,
            waiting: Vec::new(),
            objects: evidence::histories(&findings.model, &states),
        }
    }

    pub(crate) fn of_counterexample(findings: &Findings, run: &Run, kind: PropertyKind) -> Self {
        let mut trace = Self::new(findings, run);
        if kind != PropertyKind::Goal {
            return trace;
        }
        let looping = &trace.steps[run.loops_from.unwrap_or(trace.steps.len())..];
        let last = findings.model.replay(&run.actions).pop();
        let waiting = last.iter().flat_map(|state| findings.model.waiting(state));
        let waiting = waiting.map(|wait| Wait {
            actor: wait.actor,
            task: wait.task,
            tenant: wait.tenant,
            awaits: wait.awaits,
        });
        let moves = |wait: &Wait, step: &Step| {
            step.actor == wait.actor
                && step.task.as_ref() == Some(&wait.task)
                && step.tenant.as_ref() == Some(&wait.tenant)
        };
        trace.waiting = waiting
            .filter(|wait| !looping.iter().any(|step| moves(wait, step)))
            .collect();
        trace
    }
}

fn step(findings: &Findings, event: &Event, relevant: bool, decisions: Vec<Decision>) -> Step {
    let lacks: Vec<_> = event
        .lacks
        .iter()
        .filter(|lack| *lack.need() != Need::Watch)
        .collect();
    let is_missing = |lack: &&rbacproof_model::Lack| {
        findings
            .missing
            .iter()
            .any(|missing| missing.covers(&lack.user(), &lack.permission()))
    };
    let action = match &event.call {
        Some(call) => call.to_string(),
        None if event.mishaps.contains(&Mishap::Restart) => "restart".to_owned(),
        None => "wait".to_owned(),
    };
    // A refusal that is simply not listed, as when the diagnosis was cut short, is no consequence.
    let is_knock_on = |lack: &&rbacproof_model::Lack| {
        *lack.need() == Need::Bind || findings.model.provisions(lack)
    };
    Step {
        actor: event.actor.clone(),
        task: event.task.clone(),
        tenant: event.tenant.clone(),
        action,
        detail: event.detail.clone(),
        code: event.code,
        message: event.message.clone(),
        lacks: lacks
            .iter()
            .map(|lack| Permission::new(&lack.user(), &lack.permission()))
            .collect(),
        decisions,
        consequence: is_setback(event)
            && event.mishaps.is_empty()
            && matches!(event.code, Some(403 | 404))
            && lacks.iter().all(is_knock_on)
            && !lacks.iter().any(is_missing),
        faults: event.mishaps.clone(),
        then: event.sequel,
        relevant,
        location: event.span.as_ref().map(Location::from),
    }
}

/// Whether a call failed in a way that its task has no plan for.
fn is_setback(event: &Event) -> bool {
    !matches!(event.sequel, Sequel::Proceeds | Sequel::Reruns)
}

/// What went wrong, what set the tasks going in which it did, and what changed who may do what.
fn relevance(events: &[Event], loops_from: Option<usize>) -> Vec<bool> {
    let is_trouble = |(index, event): (usize, &Event)| {
        is_setback(event)
            || !event.mishaps.is_empty()
            || loops_from.is_some_and(|start| index >= start)
    };
    let troubles: Vec<_> = events.iter().enumerate().map(is_trouble).collect();
    let is_landmark = |event: &Event| {
        let call = event.call.as_ref().filter(|_| event.writes);
        call.is_some_and(|call| {
            call.address.rbac_kind().is_some()
                || call.address.resource == "namespaces"
                || matches!(call.verb, Verb::Delete | Verb::DeleteCollection)
        })
    };
    if !troubles.contains(&true) && !events.iter().any(is_landmark) {
        return vec![true; events.len()];
    }
    let mut relevant: Vec<_> = events
        .iter()
        .zip(&troubles)
        .map(|(event, trouble)| *trouble || is_landmark(event))
        .collect();
    let same_task =
        |a: &Event, b: &Event| (&a.actor, &a.task, &a.tenant) == (&b.actor, &b.task, &b.tenant);
    for (index, event) in events.iter().enumerate() {
        let leads_to_trouble =
            (index..events.len()).any(|later| troubles[later] && same_task(event, &events[later]));
        if let Some(cause) = event.enabled_by.filter(|_| leads_to_trouble) {
            relevant[cause] = true;
        }
    }
    relevant
}
