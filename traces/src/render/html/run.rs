//! A run, laid out as a sequence diagram with a lane for each actor.

use indexmap::IndexSet;
use rbacproof_model::FaultKind;
use rbacproof_properties::Effect;

use super::Tone;
use crate::render::outline::Part;
use crate::{Decision, Hint, MissingPermission, Reason, Report, Step, Trace, Wait};

/// A run of up to this many steps fits the screen, and is not folded.
const SHORT: usize = 10;

pub(super) struct Run<'a> {
    pub trace: &'a Trace,
    /// The properties that it breaks. An example breaks none.
    pub breaks: Option<String>,
    pub ending: Option<&'static str>,
    /// The actors, in order of appearance. The server's lane follows theirs.
    pub lanes: IndexSet<&'a str>,
    pub rows: Vec<Row<'a>>,
    /// The number of the step that is shown first.
    pub opening: usize,
}

pub(super) struct Row<'a> {
    pub step: &'a Step,
    /// Steps count from one.
    pub number: usize,
    pub lane: usize,
    /// If it opens a stretch of folded steps: how many those are.
    pub fold: Option<usize>,
    /// What is nearly right in the manifests, about what it lacks.
    pub hints: Vec<&'a Hint>,
}

/// One version of an object, and the numbers of the steps after which it is there to be seen.
pub(super) struct Lifetime<'a> {
    pub object: &'a str,
    pub metadata: &'a [String],
    pub copies: usize,
    pub steps: std::ops::Range<usize>,
    /// What its first step did to the object.
    pub change: Option<&'static str>,
}

impl<'a> Run<'a> {
    /// The counterexamples, or else the example.
    pub(super) fn all(report: &'a Report) -> Vec<Self> {
        let counterexamples = report.counterexamples().into_iter().map(|found| Self {
            ending: found.ending(),
            opening: turning_point(report, found.trace),
            breaks: Some(found.names),
            ..Self::new(report, found.trace, false)
        });
        let example = report.example.iter().map(|trace| Self {
            ending: Some("every goal is met"),
            ..Self::new(report, trace, true)
        });
        counterexamples.chain(example).collect()
    }

    fn new(report: &'a Report, trace: &'a Trace, all_steps: bool) -> Self {
        let mut lanes = IndexSet::new();
        let mut rows = Vec::from_iter(trace.steps.iter().zip(1..).map(|(step, number)| Row {
            step,
            number,
            lane: lanes.insert_full(step.actor.as_str()).0,
            fold: None,
            hints: hints(report, step),
        }));
        lanes.extend(trace.waiting.iter().map(|wait| wait.actor.as_str()));
        let mut next = 0;
        for part in trace.parts(all_steps || rows.len() <= SHORT) {
            match part {
                Part::Step(index, _) => next = index + 1,
                Part::Folded(count) => rows[next].fold = Some(count),
            }
        }
        Self {
            trace,
            breaks: None,
            ending: None,
            lanes,
            opening: rows.len().min(1),
            rows,
        }
    }

    /// The steps that happen once, and those that repeat for ever.
    pub(super) fn stem_and_loop(&self) -> (&[Row<'a>], &[Row<'a>]) {
        let start = self.trace.loops_from;
        let parts = start.and_then(|start| self.rows.split_at_checked(start));
        parts.unwrap_or((&self.rows, &[]))
    }

    pub(super) fn folds(&self) -> bool {
        self.rows.iter().any(|row| row.fold.is_some())
    }

    pub(super) fn lane_of(&self, actor: &str) -> usize {
        self.lanes.get_index_of(actor).unwrap_or_default()
    }

    /// `name`, with the step's tenant if the run has several.
    pub(super) fn label(&self, name: &str, step: &Step) -> String {
        self.trace.label(name.to_owned(), step.tenant.as_ref())
    }

    pub(super) fn waiter(&self, wait: &Wait) -> String {
        let who = format!("{}.{}", wait.actor, wait.task);
        self.trace.label(who, Some(&wait.tenant))
    }

    /// Every version of every object: those that exist, then those that do not.
    pub(super) fn lifetimes(&self) -> Vec<Lifetime<'a>> {
        let mut lifetimes = Vec::new();
        for history in &self.trace.objects {
            let versions = &history.versions;
            for (index, version) in versions.iter().enumerate() {
                let before = versions.get(index.wrapping_sub(1));
                let end = versions.get(index + 1).map(|next| next.after);
                lifetimes.push(Lifetime {
                    object: &history.object,
                    metadata: &version.metadata,
                    copies: version.copies,
                    steps: version.after..end.unwrap_or(self.rows.len() + 1),
                    change: before.map(|before| match version.copies.cmp(&before.copies) {
                        std::cmp::Ordering::Greater => "created",
                        std::cmp::Ordering::Equal => "changed",
                        std::cmp::Ordering::Less => "deleted",
                    }),
                });
            }
        }
        lifetimes.sort_by_key(|lifetime| lifetime.copies == 0);
        lifetimes
    }
}

/// The number of the step at which a counterexample goes wrong.
fn turning_point(report: &Report, trace: &Trace) -> usize {
    let lacks = |step: &Step, effect| {
        let mut missing = report.missing.iter();
        missing.any(|it| it.effect == effect && step.lacks.contains(&it.permission))
    };
    let refusals = trace.refusals();
    let first = |is_wanted: &dyn Fn(&Step) -> bool| {
        refusals
            .iter()
            .find(|(_, step)| is_wanted(step))
            .map(|(index, _)| *index)
    };
    let index = first(&|step| !step.consequence && lacks(step, Effect::Blocks))
        .or_else(|| first(&|step| !step.consequence && !lacks(step, Effect::Degrades)))
        .or_else(|| trace.steps.iter().position(|step| !step.faults.is_empty()))
        .or_else(|| first(&|step| !lacks(step, Effect::Degrades)));
    index.map_or(trace.steps.len(), |index| index + 1)
}

fn hints<'a>(report: &'a Report, step: &Step) -> Vec<&'a Hint> {
    let is_lacked = |missing: &&MissingPermission| step.lacks.contains(&missing.permission);
    let hints = report.hints().into_iter();
    let hints = hints.filter(|(_, explained)| explained.iter().any(is_lacked));
    hints.map(|(hint, _)| hint).collect()
}

impl Row<'_> {
    /// How it is drawn: the name of its class.
    pub(super) fn shape(&self) -> &'static str {
        let step = self.step;
        match (step.code, step.faults.is_empty()) {
            (None, true) => "wait",
            (None, false) => "restart",
            (Some(_), false) => "fault",
            _ if step.has_failed() => "refused",
            _ => "call",
        }
    }

    /// The decisions to show, and those to fold: a role can grant hundreds of permissions that
    /// its writer holds.
    pub(super) fn decisions(&self) -> (Vec<&Decision>, Vec<&Decision>) {
        let decisions = self.step.decisions.iter();
        let is_held = |decision: &&Decision| {
            decision.reason == Reason::Escalation && decision.grant.is_some()
        };
        let is_long = decisions.clone().filter(is_held).count() > 1;
        decisions.partition(|decision| !(is_long && is_held(decision)))
    }

    pub(super) fn lags(&self) -> bool {
        self.step.faults.contains(&FaultKind::Lag)
    }

    pub(super) fn tone(&self) -> Tone {
        match self.step {
            step if !step.faults.is_empty() => Tone::Warn,
            step if step.has_failed() => Tone::Bad,
            _ => Tone::Plain,
        }
    }
}

/// Each decision, and whether it rests on the same rule as the one before it.
pub(super) fn with_repeats<'a>(decisions: &[&'a Decision]) -> Vec<(&'a Decision, bool)> {
    let before =
        std::iter::once(None).chain(decisions.iter().map(|decision| Some(&decision.grant)));
    let pairs = decisions.iter().zip(before);
    Vec::from_iter(pairs.map(|(decision, before)| (*decision, before == Some(&decision.grant))))
}

impl Decision {
    /// A denied review or watch does not make the call fail.
    pub(super) fn tone(&self) -> Tone {
        match (&self.grant, self.reason) {
            (Some(_), _) => Tone::Good,
            (None, Reason::Review | Reason::Watch) => Tone::Warn,
            (None, _) => Tone::Bad,
        }
    }
}
