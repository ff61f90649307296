//! A proof for any new namespace must also cover those whose names collide with others.
//!
//! An invariant has to hold for each such name, since whoever picks it may mean harm. A goal that
//! does not is still proved, and the verdict lists the name as an assumption.

use rbacproof_model::Setup;

use crate::judgement::judgements;
use crate::search::{Search, Until};
use crate::{Judgement, Options, PropertyKind, Verdict};

/// The states that may be searched, for all names together, only to keep them off the list of
/// assumptions. A name that is not tried is listed.
const STATES_FOR_GOALS: usize = 100_000;

/// Building a model takes about as long as searching this many states.
const STATES_PER_MODEL: usize = 2_000;

/// Tries each such name on what is proved. Returns a setup under which an invariant is violated,
/// if there is one.
pub(crate) fn retry(
    search: &mut Search,
    judged: &mut [Judgement],
    options: &Options,
) -> Option<Setup> {
    let Search { model, outcome } = search;
    let is_open =
        |it: &Judgement| it.kind != PropertyKind::Leftovers && it.verdict == Verdict::Proved;
    if !judged.iter().any(is_open) {
        return None;
    }
    let may_assume = !model.setup().no_assumptions;
    let needs_proof = |it: &Judgement| it.kind == PropertyKind::Invariant || !may_assume;
    let mut budget = STATES_FOR_GOALS;
    let (mut violating, mut excluded, mut goals) = (None, Vec::new(), Vec::new());
    for setup in model.namesakes() {
        // A goal that is proved for one tenant at a time says nothing about two.
        let is_beyond_goals =
            setup.namesakes().len() > model.setup().tenants_needed() && !model.is_independent();
        let is_asked =
            |it: &Judgement| is_open(it) && !(is_beyond_goals && it.kind == PropertyKind::Goal);
        let special = if judged.iter().any(|it| is_asked(it) && needs_proof(it)) {
            verdicts(&setup, options).0
        } else if judged.iter().any(is_asked) && outcome.states + STATES_PER_MODEL <= budget {
            let bounded = Options {
                max_states: Some(budget.min(options.state_limit())),
                ..options.clone()
            };
            let (verdicts, states) = verdicts(&setup, &bounded);
            budget = budget.saturating_sub(states + STATES_PER_MODEL);
            verdicts
        } else {
            Vec::new()
        };
        let mut is_excluded = false;
        for (number, general) in judged.iter_mut().enumerate() {
            let verdict = special.get(number).copied().unwrap_or(Verdict::Unknown);
            let is_broken = general.kind == PropertyKind::Invariant && verdict == Verdict::Violated;
            if !is_asked(general) || verdict == Verdict::Proved {
                continue;
            }
            if needs_proof(general) {
                (general.verdict, general.namesakes) = (Verdict::Unknown, setup.namesakes());
                violating = violating.or(is_broken.then(|| setup.clone()));
            } else {
                is_excluded = true;
                goals.extend(general.span.clone().filter(|span| !goals.contains(span)));
            }
        }
        excluded.extend(is_excluded.then_some(setup));
    }
    model.assume_no_namesake(&excluded, &goals);
    violating
}

/// The verdict on each property, and the states that it took. There is none if the protocol makes
/// no sense with that name.
fn verdicts(setup: &Setup, options: &Options) -> (Vec<Verdict>, usize) {
    let Ok(search) = Search::run(setup, options, Until::EverythingFails) else {
        return (Vec::new(), 0);
    };
    let verdicts = judgements(&search).into_iter().map(|it| it.verdict);
    (verdicts.collect(), search.outcome.states)
}
