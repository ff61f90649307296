//! From what a search saw to a verdict on each property.

use rbacproof_model::{LEFTOVERS, Model};
use rbacproof_source::Span;

use crate::search::{Claim, Search, Until};
use crate::{Options, PropertyKind, Run, Verdict};

/// The verdict on one property.
#[derive(Clone, Debug)]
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
