//! Searches the parts of a model, each after those whose proofs make it smaller.
//!
//! A proof in a slice holds for the model. A counterexample counts only once it has been run on
//! the whole model.

mod solver;

use rayon::prelude::*;
use rbacproof_model::parts::{self, Lasso, Parts, Question};
use rbacproof_model::{Action, Model, System};
use rustc_hash::FxHashSet;

use super::{Claim, Options, Outcome, Run, SMALL_PART, Sightings, Stop, Until};
use crate::PropertyKind;
use solver::{Solution, Solver};

/// How many parts are searched side by side at most. A fixed number keeps the result the same on
/// any number of cores.
const WAVE: usize = 32;

/// Some tasks that were searched together, apart from the others.
#[derive(Clone, Debug)]
pub struct Part {
    /// Each as `actor.task`.
    pub tasks: Vec<String>,
    /// How many states were explored.
    pub states: usize,
    /// Why the search of this part stopped early, if it did.
    pub stop: Option<Stop>,
    /// If it stopped early: the shared objects that keep its tasks from being searched separately.
    pub ties: Vec<String>,
}

/// A run of the whole model that may violate any property.
enum Evidence {
    Fair(Lasso),
    Path(Vec<Action>),
}

impl Outcome {
    /// Keeps the counterexamples that are known already, and replaces all else. Parts of more than
    /// [`SMALL_PART`] states go one at a time, so that more cores do not take more memory.
    pub(super) fn search_in_parts(
        &mut self,
        model: &Model,
        options: &Options,
        until: Until,
        mut limit: usize,
    ) {
        self.parts.clear();
        (self.sightings, self.states, self.stop) = (Sightings::default(), 0, None);
        if options.first_run {
            self.try_in_turns(model, options);
        }
        if let Some(stop) = options.should_stop() {
            self.stop = Some(stop);
            return;
        }
        if until.is_about_goals() && self.failed_goal().is_some() {
            return;
        }
        let cutter = Parts::new(model);
        let parts = cutter.list();
        let mut is_searched = vec![false; parts.len()];
        let mut proved = FxHashSet::default();
        // A bound that the user gave is for all the parts together.
        let budget = options.max_states.unwrap_or(usize::MAX);
        let is_last_try = limit == options.state_limit();
        while is_last_try || self.stop.is_none() {
            let wave = next_wave(&parts, &is_searched, |it| self.needs(it, options, until));
            if wave.is_empty() || options.should_stop().is_some() {
                self.stop = self
                    .stop
                    .or(options.should_stop().filter(|_| !wave.is_empty()));
                break;
            }
            let solve = |outcome: &Self, proved: &_, part: usize, limit| {
                let solver = Solver {
                    model,
                    options,
                    until,
                    claims: &outcome.claims,
                    limit,
                };
                solver.solve(&cutter, &parts[part], proved)
            };
            let small = limit.min(SMALL_PART);
            let solutions = wave.par_iter().map(|it| solve(self, &proved, *it, small));
            for (part, mut solution) in wave.iter().zip(solutions.collect::<Vec<_>>()) {
                let is_large = solution.part.stop == Some(Stop::States(small)) && small < limit;
                if is_large && self.needs(&parts[*part], options, until) {
                    solution = solve(self, &proved, *part, limit);
                } else if is_large {
                    continue;
                }
                // After one part has hit the bound, the others get only a small one. That part shows the
                // cause, and each further large one would take as long.
                if solution.part.stop.is_some() {
                    limit = small;
                }
                is_searched[*part] = true;
                let found = std::mem::take(&mut solution.proved);
                self.add(model, solution);
                if self.states <= budget {
                    proved.extend(found);
                }
            }
            if self.states > budget {
                self.stop = self.stop.or(Some(Stop::States(budget)));
                break;
            }
        }
        let questions = parts.iter().flat_map(|part| &part.questions);
        let open: FxHashSet<_> = (questions.filter(|it| !proved.contains(*it)))
            .filter_map(|question| property(*question))
            .collect();
        for claim in &mut self.claims {
            claim.is_proved |= !open.contains(&(claim.kind, claim.number));
        }
    }

    /// One fair run without faults finds most missing permissions at once.
    fn try_in_turns(&mut self, model: &Model, options: &Options) {
        let lasso = model.run_in_turns(&|| options.permit(0, model.bytes(0)).is_ok());
        let Some(lasso) = lasso.filter(|it| it.actions.len() < options.state_limit()) else {
            return;
        };
        for state in model.states_along(model.initial(), &lasso.actions) {
            self.sightings.add_policy(model, &state);
        }
        let run = Run::from(&lasso);
        self.refute(model, &Evidence::Fair(lasso));
        self.example = self.failed_goal().is_none().then_some(run);
    }

    /// Whether searching `part` can still tell anything that is asked for.
    fn needs(&self, part: &parts::Part, options: &Options, until: Until) -> bool {
        let reports_on_all = options.diagnosis || until == Until::SomeGoalFailsNotingSteps;
        let is_open = |question: &Question| match property(*question) {
            Some((PropertyKind::Leftovers, _)) if !options.strict => self.failed_goal().is_none(),
            Some(_) => is_open(&self.claims, *question, until),
            None => false,
        };
        match self.failed_goal() {
            _ if until == Until::Complete => true,
            Some(_) if until.is_about_goals() => false,
            None if reports_on_all => true,
            _ => part.questions.iter().any(is_open),
        }
    }

    fn add(&mut self, model: &Model, solution: Solution) {
        self.states += solution.part.states;
        self.stop = self.stop.or(solution.part.stop);
        self.parts.push(solution.part);
        self.sightings.extend(solution.sightings);
        (solution.evidence.iter()).for_each(|evidence| self.refute(model, evidence));
    }

    /// One run often violates many properties, whose parts then need no search.
    fn refute(&mut self, model: &Model, evidence: &Evidence) {
        for claim in self.claims.iter_mut() {
            if claim.counterexample.is_none() {
                claim.counterexample = evidence.against(model, claim);
            }
        }
    }
}

impl Evidence {
    fn against(&self, model: &Model, claim: &Claim) -> Option<Run> {
        let fails = |state| !claim.holds(model, &state);
        match (self, claim.kind) {
            (Self::Fair(Lasso { actions, .. }) | Self::Path(actions), PropertyKind::Invariant) => {
                let length = model
                    .states_along(model.initial(), actions)
                    .position(fails)?;
                Some(Run {
                    actions: actions[..length].to_vec(),
                    loops_from: None,
                })
            }
            (Self::Fair(lasso), _) => lasso.lasting(model).any(fails).then(|| lasso.into()),
            (Self::Path(_), _) => None,
        }
    }
}

impl From<&Lasso> for Run {
    fn from(lasso: &Lasso) -> Self {
        Self {
            actions: lasso.actions.clone(),
            loops_from: Some(lasso.loops_from).filter(|start| *start < lasso.actions.len()),
        }
    }
}

/// The kind and number of the property that `question` is a part of.
fn property(question: Question) -> Option<(PropertyKind, usize)> {
    match question {
        Question::Goal { number, .. } => Some((PropertyKind::Goal, number)),
        Question::Invariant { number, .. } => Some((PropertyKind::Invariant, number)),
        Question::Leftover(_) => Some((PropertyKind::Leftovers, 0)),
        Question::Done(_) | Question::Made(_) | Question::Passes(..) => None,
    }
}

fn claim_of(claims: &[Claim], question: Question) -> Option<&Claim> {
    let property = property(question)?;
    claims.iter().find(|it| (it.kind, it.number) == property)
}

/// Whether `question` is part of a property that is asked about, and has no counterexample yet.
fn is_open(claims: &[Claim], question: Question, until: Until) -> bool {
    claim_of(claims, question).is_some_and(|claim| {
        claim.counterexample.is_none()
            && (claim.kind == PropertyKind::Goal || !until.is_about_goals())
    })
}

/// The parts to search next: those that are needed, directly or for another part's proof, and whose own
/// dependencies are done. If the dependencies form a cycle, one part is searched without their proofs.
fn next_wave(
    parts: &[parts::Part],
    is_searched: &[bool],
    is_needed: impl Fn(&parts::Part) -> bool,
) -> Vec<usize> {
    let awaited = |part: usize| parts[part].after.iter().filter(|it| !is_searched[**it]);
    let unsearched = (0..parts.len()).filter(|part| !is_searched[*part]);
    let mut pending: Vec<_> = unsearched.filter(|it| is_needed(&parts[*it])).collect();
    let mut is_wanted = vec![false; parts.len()];
    while let Some(part) = pending.pop() {
        if !std::mem::replace(&mut is_wanted[part], true) {
            pending.extend(awaited(part));
        }
    }
    let mut wanted = (0..parts.len()).filter(|part| is_wanted[*part]);
    let ready = wanted.clone().filter(|it| awaited(*it).next().is_none());
    let mut wave: Vec<_> = ready.take(WAVE).collect();
    if wave.is_empty() {
        // A walk along dependencies is inside a cycle after as many hops as there are parts.
        let mut walk = std::iter::successors(wanted.next(), |it| awaited(*it).next().copied());
        wave.extend(walk.nth(parts.len()));
    }
    wave
}
