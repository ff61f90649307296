//! A whole check, and what comes out of it.

use rbacproof_model::{LEFTOVERS, Leftover, Model, Setup};
use rbacproof_rbac::{Diagnostic, Span};
use serde::{Deserialize, Serialize};

use crate::diagnose::{Diagnosis, diagnose, hints};
use crate::search::{Claim, Search, Until};
use crate::{Fix, Missing, Options, Part, Preferences, Run, Stop, fix, namesakes};

/// The answer for one property, or for several. A worse answer compares greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// It holds in every fair run.
    Proved,
    /// No counterexample was found, and yet there may be one.
    Unknown,
    /// There is a counterexample.
    Violated,
}

/// What a property claims.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum PropertyKind {
    /// Something eventually becomes true and stays true.
    Goal,
    /// An identity never holds a permission.
    Invariant,
    /// A settled run has no duplicate or orphan.
    Leftovers,
}

/// The verdict on one property.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Judgement {
    /// The property's name.
    pub name: String,
    /// What it claims.
    pub kind: PropertyKind,
    /// Its number among the model's properties of that kind.
    pub number: usize,
    /// Where the protocol states it.
    pub span: Option<Span>,
    /// Whether it holds.
    pub verdict: Verdict,
    /// The run in which it does not.
    pub counterexample: Option<Run>,
    /// For a property that holds for most names of a tenant: names for which it is not proved.
    pub namesakes: Vec<String>,
}

/// All that a check found.
#[non_exhaustive]
pub struct Findings {
    /// The model that was explored. It can narrate the runs below.
    pub model: Model,
    /// How many of its states were explored.
    pub states: usize,
    /// The parts in which it was searched. Empty if it was searched whole.
    pub parts: Vec<Part>,
    /// The goals, then the invariants, then under [`Options::strict`] the leftovers.
    pub judgements: Vec<Judgement>,
    /// A fair run without faults that meets every goal, if one was found.
    pub example: Option<Run>,
    /// What the manifests should grant, blocking permissions first.
    pub missing: Vec<Missing>,
    /// Whether the goals hold once the blocking permissions are granted.
    pub curable: bool,
    /// Whether the verdict is unknown even then, since the model cannot follow some call.
    pub is_cure_doubted: bool,
    /// The objects that grant what is missing, if anything is and the list is complete.
    pub fix: Option<Fix>,
    /// What some fair run leaves behind for good.
    pub leftovers: Vec<Leftover>,
    /// Why the search did not see every state.
    pub stop: Option<Stop>,
    /// Why `missing` may be incomplete.
    pub diagnosis_stop: Option<Stop>,
}

impl Findings {
    /// The worst verdict on any property.
    pub fn verdict(&self) -> Verdict {
        self.judgements
            .iter()
            .map(|judgement| judgement.verdict)
            .max()
            .unwrap_or(Verdict::Unknown)
    }
}

/// Checks every property of a protocol, and looks for missing permissions.
///
/// # Errors
///
/// If `setup` does not compile to a model.
pub fn check(setup: &Setup, options: &Options) -> Result<Findings, Diagnostic> {
    repair(setup, options, Preferences::default())
}

/// [`check`], with a choice of what the fix may grant.
///
/// # Errors
///
/// If `setup` does not compile to a model.
pub fn repair(
    setup: &Setup,
    options: &Options,
    preferences: Preferences,
) -> Result<Findings, Diagnostic> {
    let mut search = Search::run(setup, options, until(options))?;
    let mut judgements = judgements(&search);
    let violating = namesakes::retry(&mut search, &mut judgements, options);
    let model = &search.model;
    // Findings are about one model, so those for that name take the place of a proof for the rest.
    if let Some(special) =
        violating.filter(|_| judgements.iter().all(|it| it.verdict != Verdict::Violated))
    {
        let mut findings = repair(&special, options, preferences)?;
        let broken = findings
            .judgements
            .iter_mut()
            .filter(|it| it.kind == PropertyKind::Invariant && it.verdict == Verdict::Violated);
        broken.for_each(|it| it.namesakes = special.namesakes());
        return Ok(findings);
    }
    let mut diagnosis = if options.diagnosis && model.undecided().is_none() {
        diagnose(&search, options, preferences)?
    } else {
        Diagnosis::default()
    };
    hints::attach(model, &mut diagnosis.missing);
    let fix = fix::find(&search, &diagnosis, options, preferences)?;
    let Search { model, outcome } = search;
    // A part that no property depends on may have been cut short. The diagnosis says so.
    let is_proved = outcome.claims.iter().all(|claim| claim.is_proved);
    Ok(Findings {
        model,
        states: outcome.states,
        parts: outcome.parts,
        judgements,
        example: outcome.example,
        missing: diagnosis.missing,
        curable: diagnosis.curable,
        is_cure_doubted: diagnosis.is_cure_doubted,
        fix,
        leftovers: outcome.sightings.leftovers.into_iter().collect(),
        stop: outcome.stop.filter(|_| !is_proved),
        diagnosis_stop: diagnosis.stop,
    })
}

/// How far a search has to go to judge every property.
pub(crate) fn until(options: &Options) -> Until {
    if options.strict {
        Until::Complete
    } else {
        Until::EverythingFails
    }
}

pub(crate) fn judgements(Search { model, outcome }: &Search) -> Vec<Judgement> {
    let stated = model.goals().chain(model.invariants());
    let names = stated.map(|property| (property.name, Some(property.span)));
    let claims = outcome.claims.iter().zip(names.chain([(LEFTOVERS, None)]));
    claims
        .map(|(claim, (name, span))| judge(model, claim, name, span))
        .collect()
}

fn judge(model: &Model, claim: &Claim, name: &str, span: Option<&Span>) -> Judgement {
    let is_decided = model.undecided().is_none();
    let counterexample = claim.counterexample.clone().filter(|_| is_decided);
    let verdict = if counterexample.is_some() {
        Verdict::Violated
    } else if is_decided && claim.is_proved && model.doubts().is_empty() {
        Verdict::Proved
    } else {
        Verdict::Unknown
    };
    Judgement {
        name: name.to_owned(),
        kind: claim.kind,
        number: claim.number,
        span: span.cloned(),
        verdict,
        counterexample,
        namesakes: Vec::new(),
    }
}
