//! Answers the questions of one part. A slice is refined until it gives a proof, or a counterexample that the
//! whole model confirms.

use rbacproof_model::Model;
use rbacproof_model::parts::{self, Detour, Parts, Precision, Question, Slice};
use rustc_hash::FxHashSet;

use super::{Evidence, Part, claim_of, is_open, property};
use crate::PropertyKind;
use crate::search::exploration::{Exploration, Requirement};
use crate::search::{Claim, Options, Run, Sightings, Until};

/// A slice of up to this many states is finished even if it has failed: others can use its proofs.
const WORTH_FINISHING: usize = 20_000;

pub(super) struct Solver<'a> {
    pub model: &'a Model,
    pub options: &'a Options,
    pub until: Until,
    pub claims: &'a [Claim],
    pub limit: usize,
}

pub(super) struct Solution {
    pub part: Part,
    pub proved: Vec<Question>,
    pub evidence: Vec<Evidence>,
    pub sightings: Sightings,
}

impl Solver<'_> {
    pub(super) fn solve(
        &self,
        cutter: &Parts<'_>,
        part: &parts::Part,
        proved: &FxHashSet<Question>,
    ) -> Solution {
        let mut precision = Precision::default();
        let mut earlier: Option<Solution> = None;
        loop {
            let slice = cutter.slice(part, proved, &precision);
            let (solution, is_in_doubt) = self.search(&slice, &part.questions, earlier);
            match slice.refined() {
                Some(closer) if is_in_doubt && solution.part.stop.is_none() => precision = closer,
                _ => return solution,
            }
            earlier = Some(solution);
        }
    }

    /// Also says whether the slice has a counterexample that the model does not confirm.
    fn search(
        &self,
        slice: &Slice<'_>,
        questions: &[Question],
        earlier: Option<Solution>,
    ) -> (Solution, bool) {
        let requirements = questions.iter().map(|question| Requirement {
            kind: property(*question).map_or(PropertyKind::Goal, |(kind, _)| kind),
            holds: Box::new(|state| slice.holds(*question, state)),
        });
        let requirements: Vec<_> = requirements.collect();
        let mut seen = Exploration::new(slice, self.model, &requirements);
        seen.run(self.options, self.limit, |seen| {
            seen.graph.len() > WORTH_FINISHING && self.is_enough(questions, &seen.failures)
        });

        let mut sightings = Sightings::of(self.model, &seen, self.options, self.until);
        let (mut proved, mut evidence, states) = earlier.map_or_else(Default::default, |it| {
            (it.proved, it.evidence, it.part.states)
        });
        let mut is_in_doubt = false;
        for (question, failure) in questions.iter().zip(&seen.failures) {
            if let Question::Leftover(slot) = question {
                let states = seen.lasting_states().filter(|_| failure.is_some());
                (sightings.leftovers).extend(states.filter_map(|it| slice.leftover(*slot, it)));
            }
            match failure {
                None => proved.extend(seen.is_complete.then_some(*question)),
                Some(run) => is_in_doubt |= !self.confirm(slice, *question, run, &mut evidence),
            }
        }
        let part = Part {
            tasks: slice.task_names(),
            states: states + seen.graph.len(),
            stop: seen
                .stop
                .or(self.options.should_stop().filter(|_| is_in_doubt)),
            ties: seen.stop.map(|_| slice.ties()).unwrap_or_default(),
        };
        let solution = Solution {
            part,
            proved,
            evidence,
            sightings,
        };
        (solution, is_in_doubt)
    }

    /// Whether a goal has failed, and no question that is asked is left.
    fn is_enough(&self, questions: &[Question], failures: &[Option<Run<Detour>>]) -> bool {
        let failed = (questions.iter().zip(failures)).filter(|(_, failure)| failure.is_some());
        let failed: FxHashSet<_> = failed.filter_map(|(it, _)| property(*it)).collect();
        let mut open = (questions.iter()).filter(|it| is_open(self.claims, **it, self.until));
        let has_failed = |it: &Question| property(*it).is_some_and(|it| failed.contains(&it));
        let is_goal = |it: &&Question| matches!(it, Question::Goal { .. });
        self.until != Until::Complete
            && open.clone().filter(is_goal).any(has_failed)
            && (self.until.is_about_goals() || open.all(has_failed))
    }

    /// Adds a run of the model that violates the property of `question`, unless none is needed.
    /// Returns whether the matter is settled.
    fn confirm(
        &self,
        slice: &Slice<'_>,
        question: Question,
        run: &Run<Detour>,
        evidence: &mut Vec<Evidence>,
    ) -> bool {
        // A task that waits for ever mostly breaks a goal, and then the larger parts that count on it need no search.
        let is_wait = matches!(question, Question::Passes(..));
        let own =
            claim_of(self.claims, question).filter(|_| is_open(self.claims, question, self.until));
        let goals = self
            .claims
            .iter()
            .filter(|it| is_wait && it.kind == PropertyKind::Goal && it.counterexample.is_none());
        let claims = Vec::from_iter(own.into_iter().chain(goals));
        let refutes = |it: &Evidence| {
            claims
                .iter()
                .any(|claim| it.against(self.model, claim).is_some())
        };
        if claims.is_empty() || evidence.iter().any(refutes) {
            return true;
        }
        let permit = &|| self.options.permit(0, self.model.bytes(0)).is_ok();
        let extend = |pace| {
            if claims[0].kind == PropertyKind::Invariant {
                return slice
                    .extend_path(&run.actions, pace, permit)
                    .map(Evidence::Path);
            }
            let (way_in, cycle) = run
                .actions
                .split_at(run.loops_from.unwrap_or(run.actions.len()));
            slice
                .extend_lasso(way_in, cycle, pace, permit)
                .map(Evidence::Fair)
        };
        let confirmed = slice
            .paces()
            .iter()
            .filter_map(|pace| extend(*pace))
            .find(refutes);
        let is_settled = confirmed.is_some() || is_wait;
        evidence.extend(confirmed);
        is_settled
    }
}
