//! From a run to a trace, with the steps that bear on the verdict picked out.

use rbacproof_model::{Event, FaultKind, Need, RequiredPermission, Verb};
use rbacproof_properties::{Findings, PropertyKind, Run};

use super::evidence;
use crate::{Decision, Location, Permission, Step, Trace, Wait};

impl Trace {
    /// Describes a run of the model in `findings`.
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
            |step: &Step| !step.consequence && (step.has_failed() || !step.faults.is_empty());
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
    let mut lacks = Vec::from_iter(&event.lacks);
    lacks.retain(|lack| *lack.need() != Need::Watch);
    let is_missing = |lack: &&RequiredPermission| {
        let mut missing = findings.missing.iter();
        missing.any(|missing| missing.covers(&lack.user(), &lack.permission()))
    };
    let action = match &event.call {
        Some(call) => call.to_string(),
        None if event.faults.contains(&FaultKind::Restart) => "restart".to_owned(),
        None => "wait".to_owned(),
    };
    // A refusal that is simply not listed, as when the diagnosis was cut short, is no consequence.
    let is_consequence =
        |lack: &&RequiredPermission| *lack.need() == Need::Bind || findings.model.provisions(lack);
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
        consequence: event.has_failed()
            && event.faults.is_empty()
            && matches!(event.code, Some(403 | 404))
            && lacks.iter().all(is_consequence)
            && !lacks.iter().any(is_missing),
        faults: event.faults.clone(),
        then: event.continuation,
        relevant,
        location: event.span.as_ref().map(Location::from),
    }
}

/// Marks the failures, the steps that woke a failing task, and the writes that change access.
fn relevance(events: &[Event], loops_from: Option<usize>) -> Vec<bool> {
    let is_trouble = |(index, event): (usize, &Event)| {
        event.has_failed()
            || !event.faults.is_empty()
            || loops_from.is_some_and(|start| index >= start)
    };
    let troubles: Vec<_> = events.iter().enumerate().map(is_trouble).collect();
    let changes_access = |event: &Event| {
        let call = event.call.as_ref().filter(|_| event.writes);
        call.is_some_and(|call| {
            call.address.rbac_kind().is_some()
                || call.address.resource == "namespaces"
                || matches!(call.verb, Verb::Delete | Verb::DeleteCollection)
        })
    };
    if !troubles.contains(&true) && !events.iter().any(changes_access) {
        return vec![true; events.len()];
    }
    let mut relevant: Vec<_> = events
        .iter()
        .zip(&troubles)
        .map(|(event, trouble)| *trouble || changes_access(event))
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
