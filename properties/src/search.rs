//! Judges every property of one model: in one search if it is small, and else in parts.

mod components;
mod exploration;
mod graph;
mod liveness;
mod options;
mod parts;
mod sightings;
mod states;

use indexmap::IndexSet;
use rbacproof_model::{Model, Setup, State, System};
use rbacproof_source::Diagnostic;

use crate::PropertyKind;
use exploration::{Exploration, Requirement};
pub use liveness::{Run, counterexample};
pub use options::{DEFAULT_MAX_STATES, Options, Stop};
pub use parts::Part;
pub(crate) use sightings::{Sighting, Sightings};
use states::Node;

/// The bounds on states for the whole model and for each part, after [`Options::whole_states`].
/// Stand-ins add runs, so a part can be larger than the whole, and the two are tried in turn.
const WHOLE_AGAIN: usize = 2_000_000;
const SMALL_PART: usize = 500_000;

/// A bound for the whole model counts states of this size, so that it bounds time and memory too.
const STATE_BYTES: usize = 64;

pub(crate) struct Search {
    pub model: Model,
    pub outcome: Outcome,
}

#[derive(Default)]
pub(crate) struct Outcome {
    /// The goals, then the invariants, then under [`Options::strict`] the leftovers.
    pub claims: Vec<Claim>,
    pub sightings: Sightings,
    /// A fair run without faults that meets every goal, if one was found.
    pub example: Option<Run>,
    pub states: usize,
    /// Empty if the model was searched whole.
    pub parts: Vec<Part>,
    /// Why some states were not seen. That leaves `sightings` incomplete, and perhaps a claim open.
    pub stop: Option<Stop>,
}

/// A property, and what the search has found out about it.
pub(crate) struct Claim {
    pub kind: PropertyKind,
    pub number: usize,
    pub counterexample: Option<Run>,
    /// Whether all the states that bear on it were seen, and none violates it.
    pub is_proved: bool,
}

/// When a search has seen enough.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Until {
    SomeGoalFails,
    /// As `SomeGoalFails`, and the search also records which steps are reached.
    SomeGoalFailsNotingSteps,
    EverythingFails,
    Complete,
}

/// A way to search, and its bound on states.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Stage {
    Whole(usize),
    Parts(usize),
}

impl Search {
    pub(crate) fn run(setup: &Setup, options: &Options, until: Until) -> Result<Self, Diagnostic> {
        let model = Self::model(setup, options)?;
        let mut outcome = Outcome::new(&model, options);
        let limit = options.state_limit();
        if !options.reduction {
            outcome.search_whole(&model, options, until, limit);
            return Ok(Self { model, outcome });
        }
        let stages = [
            Stage::Whole(options.whole_states.min(limit)),
            Stage::Parts(SMALL_PART.min(limit)),
            Stage::Whole(WHOLE_AGAIN.min(limit)),
            Stage::Parts(limit),
            Stage::Whole(limit),
        ];
        for stage in IndexSet::from(stages) {
            match stage {
                Stage::Whole(0) => continue,
                Stage::Whole(bound) => outcome.try_whole(&model, options, until, bound),
                Stage::Parts(bound) => outcome.search_in_parts(&model, options, until, bound),
            }
            let is_too_large = matches!(outcome.stop, Some(Stop::States(_) | Stop::Memory));
            // With every claim proved, only the search for refusals is left, in a part that no claim depends
            // on.
            let is_decided = outcome.claims.iter().all(|claim| claim.is_proved);
            if !is_too_large || (is_decided && stage == Stage::Parts(limit)) {
                break;
            }
        }
        Ok(Self { model, outcome })
    }

    pub(crate) fn model(setup: &Setup, options: &Options) -> Result<Model, Diagnostic> {
        if options.reduction {
            Model::reduced(setup)
        } else {
            Model::new(setup)
        }
    }

    pub(crate) fn failed_goal(&self) -> Option<&Run> {
        self.outcome.failed_goal()
    }

    /// Whether every goal holds, or why that is not known.
    pub(crate) fn goals_hold(&self) -> Result<bool, Stop> {
        let is_proved = self.outcome.goals().all(|goal| goal.is_proved);
        match self.outcome.stop {
            Some(stop) if !is_proved && self.failed_goal().is_none() => Err(stop),
            _ => Ok(is_proved),
        }
    }
}

impl Outcome {
    fn new(model: &Model, options: &Options) -> Self {
        let counts = [
            (PropertyKind::Goal, model.goals().count()),
            (PropertyKind::Invariant, model.invariants().count()),
            (PropertyKind::Leftovers, usize::from(options.strict)),
        ];
        let claims = counts.into_iter().flat_map(|(kind, count)| {
            (0..count).map(move |number| Claim {
                kind,
                number,
                counterexample: None,
                is_proved: false,
            })
        });
        Self {
            claims: claims.collect(),
            ..Self::default()
        }
    }

    fn goals(&self) -> impl Iterator<Item = &Claim> {
        (self.claims.iter()).filter(|claim| claim.kind == PropertyKind::Goal)
    }

    fn failed_goal(&self) -> Option<&Run> {
        self.goals().find_map(|goal| goal.counterexample.as_ref())
    }

    /// If the whole model is too large, only its counterexamples are kept.
    fn try_whole(&mut self, model: &Model, options: &Options, until: Until, bound: usize) {
        let width = model.initial().bytes().div_ceil(STATE_BYTES);
        let mut whole = Self::new(model, options);
        whole.search_whole(model, options, until, bound.div_ceil(width));
        if whole.stop.is_none() {
            *self = whole;
            return;
        }
        for (claim, found) in self.claims.iter_mut().zip(whole.claims) {
            claim.counterexample = claim.counterexample.take().or(found.counterexample);
        }
        self.stop = options.should_stop().or(self.stop).or(whole.stop);
        if self.parts.is_empty() {
            (self.states, self.sightings) = (whole.states, whole.sightings);
        }
    }

    fn search_whole(&mut self, model: &Model, options: &Options, until: Until, limit: usize) {
        let claims = &self.claims;
        let requirements = claims.iter().map(|claim| Requirement {
            kind: claim.kind,
            holds: Box::new(|state| claim.holds(model, state)),
        });
        let requirements: Vec<_> = requirements.collect();
        let mut exploration = Exploration::new(model, model, &requirements);
        exploration.run(options, limit, |it| until.is_reached(claims, &it.failures));

        self.sightings = Sightings::of(model, &exploration, options, until);
        let endings = exploration.lasting_states();
        (self.sightings.leftovers).extend(endings.flat_map(|state| model.leftovers(state)));
        let goals = || 0..model.goals().count();
        self.example = exploration.run_that_keeps(|it| goals().all(|goal| model.meets(it, goal)));
        (self.states, self.stop) = (exploration.graph.len(), exploration.stop);
        let (failures, is_complete) = (exploration.failures, exploration.is_complete);
        drop(requirements);
        for (claim, failure) in self.claims.iter_mut().zip(failures) {
            claim.is_proved = is_complete && failure.is_none();
            claim.counterexample = failure;
        }
    }
}

impl Claim {
    fn holds(&self, model: &Model, state: &State) -> bool {
        match self.kind {
            PropertyKind::Goal => model.meets(state, self.number),
            PropertyKind::Invariant => model.keeps(state, self.number),
            PropertyKind::Leftovers => model.leftovers(state).is_empty(),
        }
    }
}

impl Until {
    fn is_about_goals(self) -> bool {
        matches!(self, Self::SomeGoalFails | Self::SomeGoalFailsNotingSteps)
    }

    /// `failures` has a place for each of `claims`.
    fn is_reached<T>(self, claims: &[Claim], failures: &[Option<T>]) -> bool {
        let mut failed =
            (claims.iter().zip(failures)).map(|(claim, run)| (claim.kind, run.is_some()));
        match self {
            Self::Complete => false,
            Self::EverythingFails => failed.all(|(_, has_failed)| has_failed),
            Self::SomeGoalFails | Self::SomeGoalFailsNotingSteps => {
                failed.any(|it| it == (PropertyKind::Goal, true))
            }
        }
    }
}
