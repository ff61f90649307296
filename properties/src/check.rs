//! A whole check, and what comes out of it.

use rbacproof_model::{Leftover, Model, Setup};
use rbacproof_source::Diagnostic;

use crate::diagnose::{Diagnosis, diagnose, hints};
use crate::judgement::{judgements, until};
use crate::search::Search;
use crate::{Fix, Missing, Options, Part, Preferences, Run, Stop, fix, namesakes};
use crate::{Judgement, PropertyKind, Verdict};

/// All that a check found.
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
