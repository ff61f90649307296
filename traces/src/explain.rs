//! From findings to a report.

mod advice;
mod audit;
pub(crate) mod diff;
mod evidence;
pub(crate) mod fix;
mod installation;
pub(crate) mod lesson;
pub(crate) mod log;
pub(crate) mod scan;
mod trace;
pub(crate) mod warnings;
mod wiring;

use rbacproof_model::Need;
use rbacproof_properties::{Findings, Judgement, Missing, PropertyKind, Run, Verdict};

use crate::report::SCHEMA;
use crate::{
    Assumption, Coverage, Fix, Hint, Location, MissingPermission, Permission, PropertyReport,
    Reason, Report, Trace, Warning, warnings,
};

impl Report {
    /// Explains what a check found.
    pub fn new(findings: &Findings) -> Self {
        let setup = findings.model.setup();
        let judgements = findings.judgements.iter();
        let warnings = [setup.manifests.warnings(), &warnings(findings)].concat();
        let warnings = warnings.iter().map(Warning::new);
        Self {
            schema: SCHEMA,
            protocol: setup.protocol.name().to_owned(),
            verdict: findings.verdict(),
            states: findings.states,
            properties: judgements.map(|it| property(findings, it)).collect(),
            missing: findings.missing.iter().map(missing).collect(),
            curable: findings.curable && !findings.is_cure_doubted,
            fix: findings.fix.as_ref().and_then(Fix::new),
            warnings: warnings.collect(),
            coverage: coverage(findings),
            is_installation: false,
            needs: evidence::needs(findings),
            example: (findings.example.as_ref())
                .filter(|_| findings.verdict() == Verdict::Proved)
                .map(|run| Trace::new(findings, run)),
        }
    }
}

impl Warning {
    pub(crate) fn new(warning: &rbacproof_source::Diagnostic) -> Self {
        Self {
            id: warning.id().unwrap_or_default().to_owned(),
            message: warning.message().to_owned(),
            help: warning.help_text().map(str::to_owned),
            location: warning.span().map(Location::from),
        }
    }
}

fn property(findings: &Findings, judgement: &Judgement) -> PropertyReport {
    let mut report = PropertyReport {
        name: judgement.name.clone(),
        kind: judgement.kind,
        verdict: judgement.verdict,
        location: judgement.span.as_ref().map(Location::from),
        symptom: None,
        problems: Vec::new(),
        advice: Vec::new(),
        trace: None,
    };
    if let Some(run) = &judgement.counterexample {
        (report.problems, report.symptom) = problems(findings, judgement, run);
        let trace = Trace::of_counterexample(findings, run, judgement.kind);
        report.advice = advice::on_violation(findings, judgement, run, &trace);
        report.trace = Some(trace);
    } else if judgement.verdict == Verdict::Unknown {
        (report.problems, report.advice) = advice::on_unknown(findings, judgement);
    }
    report
}

/// The problems and the symptom, from the first state of the run's end or loop that has any.
pub(crate) fn problems(
    findings: &Findings,
    judgement: &Judgement,
    run: &Run,
) -> (Vec<String>, Option<String>) {
    let model = &findings.model;
    let states = model.replay(&run.actions);
    let lasting = states
        .iter()
        .skip(run.loops_from.unwrap_or(run.actions.len()));
    let mut wrongs = lasting.map(|state| match judgement.kind {
        PropertyKind::Goal => model.unmet(state, judgement.number),
        PropertyKind::Invariant => model
            .breach(state, judgement.number)
            .into_iter()
            .map(|breach| (breach, None))
            .collect(),
        PropertyKind::Leftovers => model
            .leftovers(state)
            .iter()
            .map(|leftover| (format!("left behind: {leftover}"), None))
            .collect(),
    });
    let (problems, symptoms): (Vec<_>, Vec<_>) = wrongs
        .find(|wrong| !wrong.is_empty())
        .unwrap_or_default()
        .into_iter()
        .unzip();
    // A goal lists its parts in the order in which a user runs into them.
    (problems, symptoms.into_iter().flatten().next())
}

fn missing(missing: &Missing) -> MissingPermission {
    MissingPermission {
        permission: Permission::new(&missing.user, &missing.permission),
        effect: missing.effect,
        reason: Reason::from(&missing.need),
        actor: missing.refusal.actor.clone(),
        location: missing.refusal.span.as_ref().map(Location::from),
        hints: missing.hints.iter().map(Hint::new).collect(),
    }
}

impl From<&Need> for Reason {
    fn from(need: &Need) -> Self {
        match need {
            Need::Watch => Self::Watch,
            Need::Escalation { .. } => Self::Escalation,
            Need::Bind => Self::Bind,
            Need::OwnerReference => Self::OwnerReference,
            Need::Review => Self::Review,
            Need::Admission | Need::Policy => Self::Admission,
            Need::Call => Self::Call,
        }
    }
}

pub(crate) fn coverage(findings: &Findings) -> Coverage {
    let model = &findings.model;
    let setup = model.setup();
    let files = setup
        .manifests
        .sources()
        .iter()
        .map(|it| it.name().to_owned());
    Coverage {
        manifests: Vec::from_iter(files.collect::<indexmap::IndexSet<_>>()),
        kubernetes: setup.manifests.release().to_string(),
        cluster: (setup.manifests.cluster()).map(|cluster| cluster.description().to_owned()),
        faults: setup.faults.names().map(str::to_owned).collect(),
        tenants: setup.tenants_needed(),
        any_number_of_tenants: model.is_independent(),
        namespaces: (!setup.is_for_any_namespace()).then(|| model.tenants()),
        admission: Vec::from_iter(setup.admission.iter().map(|it| it.name().to_owned())),
        assumed: model.assumed().iter().map(|it| it.what.clone()).collect(),
        assumptions: Vec::from_iter(model.assumed().iter().map(|it| Assumption {
            what: it.what.clone(),
            steps: it.steps.iter().map(Location::from).collect(),
        })),
        not_modelled: setup.manifests.not_modelled(),
    }
}
