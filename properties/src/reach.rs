//! Which steps of a protocol some run reaches.

use rbacproof_model::Model;
use rbacproof_source::Diagnostic;
use rustc_hash::FxHashSet;

use crate::search::{Search, Until};
use crate::{Options, Stop};

/// How far the runs of a protocol were explored. Unless they were [`Exploration::Complete`], every
/// step of the protocol is taken to be reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exploration {
    /// The goals hold, and every run was seen.
    Complete,
    /// The goals are not proved, so a refusal may hide the steps behind it.
    Unproved,
    /// The search ended early.
    Stopped(Stop),
}

/// Where the steps that some run reaches are written, if the goals are proved.
///
/// # Errors
///
/// If the model's protocol does not compile for the search.
pub fn reached_steps(
    model: &Model,
    options: &Options,
) -> Result<(Option<FxHashSet<usize>>, Exploration), Diagnostic> {
    let search = Search::run(model.setup(), options, Until::SomeGoalFailsNotingSteps)?;
    let Search { model, outcome } = &search;
    if search.failed_goal().is_some() || model.undecided().is_some() || !model.doubts().is_empty() {
        return Ok((None, Exploration::Unproved));
    }
    if let Some(stop) = outcome.stop {
        return Ok((None, Exploration::Stopped(stop)));
    }
    let reached = outcome.sightings.steps.iter().copied().collect();
    Ok((Some(reached), Exploration::Complete))
}
