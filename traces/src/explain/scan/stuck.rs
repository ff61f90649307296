//! A run in which a program never finishes its work, and what to change in the program.

use rbacproof_model::{Continuation, FaultKind};
use rbacproof_properties::{Findings, PropertyKind};
use rbacproof_source::Span;
use serde::Serialize;
use serde_json::json;

use crate::explain::advice;
use crate::report::{Location, Step, Trace, rules};
use crate::{Confidence, Finding, Place, Row, Status, Title};

/// What is wrong with a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Flaw {
    BindingBeforeRole,
    GrantTooLate,
    MeetsOwnObject,
    GivesUp,
    ReturnsEarly,
}

/// A task that is stuck in some run. It serializes as that finding's entry in the JSON.
#[derive(Clone, Debug, Serialize)]
pub struct Stuck {
    user: String,
    task: String,
    flaw: Flaw,
    /// The step that is at fault.
    #[serde(skip)]
    culprit: Step,
    location: Option<Location>,
    when: Option<String>,
    /// What is not so at the end of the run.
    problems: Vec<String>,
    trace: Trace,
}

impl Stuck {
    /// The first counterexample in `findings`. `doubts` has the steps that were not read exactly,
    /// each with what must be so for it to fail.
    ///
    /// # Errors
    ///
    /// With the reason, if the run fails for something other than the order of calls or the fate of an error.
    pub fn new(
        findings: &Findings,
        user: &str,
        task: &str,
        doubts: &[(Span, String)],
    ) -> Result<Self, String> {
        let mut runs = findings
            .judgements
            .iter()
            .filter_map(|it| Some((it, it.counterexample.as_ref()?)));
        let (judgement, run) = runs.next().ok_or("no run was found")?;
        let trace = Trace::of_counterexample(findings, run, PropertyKind::Goal);
        let other_cause = advice::causes(findings, run).into_iter().next();
        let (culprit, flaw) = match (other_cause, culprit(&trace)) {
            (None, Some(found)) => found,
            (cause, _) => {
                return Err(cause.unwrap_or_else(|| {
                    "it is stuck for a reason that the source does not show".to_owned()
                }));
            }
        };
        let doubt = doubts
            .iter()
            .find(|(at, _)| culprit.location == Some(Location::from(at)));
        Ok(Self {
            user: user.to_owned(),
            task: task.to_owned(),
            flaw,
            location: culprit.location.clone(),
            culprit: culprit.clone(),
            when: doubt.map(|(_, words)| words.clone()),
            problems: crate::explain::problems(findings, judgement, run).0,
            trace,
        })
    }

    /// Whether each step that matters was read exactly.
    pub fn is_certain(&self) -> bool {
        self.when.is_none()
    }

    /// Whether two tasks are stuck for one reason, as when one waits for the other's binding.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        (self.flaw, &self.location) == (other.flaw, &other.location)
    }

    /// What happens, and what to change.
    fn words(&self) -> (String, &'static str) {
        let (task, action) = (&self.task, &self.culprit.action);
        match self.flaw {
            Flaw::BindingBeforeRole => (
                format!("`{task}` makes a binding before its role, so `{action}` gets 404"),
                "create the role first. Only an account that holds `bind` may bind a role that is not there",
            ),
            Flaw::GrantTooLate => (
                format!("`{task}` is refused `{action}` before the binding that grants it is made"),
                "make the binding first, and try the call again if it is refused. Or grant it in the manifests",
            ),
            Flaw::MeetsOwnObject => (
                format!("`{task}` never gets past `{action}` once that object is there"),
                "go on after AlreadyExists, as `client.IgnoreAlreadyExists` or `CreateOrUpdate` does",
            ),
            Flaw::GivesUp => (
                format!("`{task}` does not try again after one error of `{action}`"),
                "return the error from `Reconcile`, or put the item on a work queue with `AddRateLimited`",
            ),
            Flaw::ReturnsEarly => (
                format!("`{task}` takes the answer to `{action}` as the sign that all is done"),
                "go on to the other objects when this one is there: an earlier try may have stopped after it",
            ),
        }
    }

    pub(super) fn finding(&self, form: &str, is_strict: bool) -> Finding {
        let (what, help) = self.words();
        let id = format!(
            "stuck/{}/{}/{}@{form}",
            self.user,
            self.task,
            json!(self.flaw).as_str().unwrap_or_default()
        );
        let (rule, label) = if self.is_certain() {
            (rules::TASK_STUCK, "stuck")
        } else {
            (rules::TASK_MAY_BE_STUCK, "may stick")
        };
        let mut finding = Finding::new(rule, id, label, format!("In {form}, {what}"));
        finding.status = Status::failing_if(is_strict || self.is_certain());
        if let Some(when) = &self.when {
            (finding.confidence, finding.condition) = (Confidence::Conditional, Some(when.clone()));
            finding.facts.push(("when", when.clone()));
        }
        finding.facts.extend(
            self.problems
                .iter()
                .map(|problem| ("result", problem.clone())),
        );
        finding
            .places
            .extend(self.location.clone().map(Place::from));
        finding.trace = rows(&self.trace);
        finding.run = Some(self.trace.clone());
        finding.fix.help = Some(help.to_owned());
        finding.listing.who.clone_from(&self.user);
        finding.listing.title = Title::Phrase(what);
        let more =
            json!({"id": finding.id, "form": form, "message": finding.message, "help": help});
        finding.view = Some(("stuck", crate::report::merged(more, json!(self))));
        finding
    }
}

/// The step that a run is stuck for.
fn culprit(trace: &Trace) -> Option<(&Step, Flaw)> {
    let (before, looping) = trace
        .steps
        .split_at(trace.loops_from.unwrap_or(trace.steps.len()));
    let is_final = |step: &&Step| matches!(step.then, Continuation::Aborts | Continuation::Ignores);
    // A restart gives each task a new chance.
    let since_restart = before
        .rsplit(|step| step.faults.contains(&FaultKind::Restart))
        .next()
        .unwrap_or(before);
    let repeats = |step: &&Step| step.has_failed() || step.code == Some(409);
    let failed = (since_restart.iter().find(is_final)).or(looping.iter().find(repeats));
    let Some(step) = failed else {
        let reads = |step: &&Step| {
            step.code == Some(409)
                || step.action.starts_with("get ")
                || step.action.starts_with("list ")
        };
        return since_restart
            .iter()
            .rfind(reads)
            .map(|step| (step, Flaw::ReturnsEarly));
    };
    let flaw = match step.code {
        _ if !step.faults.is_empty() => Flaw::GivesUp,
        Some(409) => Flaw::MeetsOwnObject,
        Some(404) if !step.lacks.is_empty() => Flaw::BindingBeforeRole,
        Some(403) if !step.lacks.is_empty() => Flaw::GrantTooLate,
        _ => return None,
    };
    Some((step, flaw))
}

/// The steps of a run, each with its line.
fn rows(trace: &Trace) -> Vec<Row> {
    let mut rows = Vec::from_iter(trace.steps.iter().enumerate().map(|(index, step)| {
        let is_looping = trace.loops_from.is_some_and(|start| index >= start);
        let result = String::from_iter(step.result().map(|it| format!(" -> {it}")));
        let line = step
            .location
            .iter()
            .filter(|it| it.is_in_a_file())
            .map(Location::to_string);
        let number = format!("{}{}", if is_looping { "| " } else { "" }, index + 1);
        let fault = step.fault().map(|it| format!("FAULT: {it}"));
        let answer = step
            .message
            .lines()
            .next()
            .filter(|_| step.has_failed() && fault.is_none());
        Row::new(
            [
                number,
                step.who(),
                step.description() + &result,
                line.collect(),
            ],
            fault.or(answer.map(String::from)).into_iter().collect(),
        )
    }));
    let (last, words) = match trace.loops_from {
        Some(start) => (start.checked_sub(1), "and then for ever:"),
        None => (rows.len().checked_sub(1), "and then nothing more happens"),
    };
    last.into_iter()
        .for_each(|last| rows[last].notes.push(words.to_owned()));
    rows
}
