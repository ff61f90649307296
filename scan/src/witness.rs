//! Decides a condition that an install's settings leave open, with its RBAC as the witness.
//!
//! Nobody grants the permissions of a feature that they mean to be off. So an unknown is taken to
//! be on if the install grants most of what is needed only under it, or if it guards the controller
//! for one of the install's own CRDs.

use std::collections::{BTreeMap, BTreeSet};

use rbacproof_code::{Evaluation, Formula, Unknown};
use rbacproof_rbac::Request;

/// An unknown with one of its outcomes.
type Outcome = (Unknown, bool);

/// What a condition comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Decision {
    Certain,
    /// The program asks first whether it may, and does without if not.
    AsksFirst,
    /// It depends on this unknown.
    Open(Unknown),
}

#[derive(Default)]
pub(crate) struct Witness<'p> {
    /// The permissions that are needed only under an outcome, and whether each is granted.
    only_under: BTreeMap<Outcome, Vec<(&'p Request, bool)>>,
    /// The same for an outcome that is one of several ways to need them, such as `*` in a list of names.
    also_under: BTreeMap<Outcome, Vec<(&'p Request, bool)>>,
    /// The outcomes that a controller for one of the install's own CRDs needs.
    of_controllers: BTreeSet<Outcome>,
}

impl<'p> Witness<'p> {
    /// Adds a permission, with the whole condition under which it is needed.
    pub(crate) fn add_permission(
        &mut self,
        evaluation: &mut Evaluation,
        permission: &'p Request,
        is_granted: bool,
        mut needed: Formula,
    ) {
        for outcome in evaluation.formulas.requirements(needed) {
            self.only_under
                .entry(outcome)
                .or_default()
                .push((permission, is_granted));
            needed = evaluation.formulas.given(needed, outcome.0, outcome.1);
        }
        for unknown in evaluation.formulas.unknowns(needed) {
            for outcome in [false, true] {
                if evaluation.formulas.given(needed, unknown, outcome) == Formula::TRUE {
                    self.also_under
                        .entry((unknown, outcome))
                        .or_default()
                        .push((permission, is_granted));
                }
            }
        }
    }

    pub(crate) fn add_controller(&mut self, evaluation: &mut Evaluation, runs: Formula) {
        self.of_controllers
            .extend(evaluation.formulas.requirements(runs));
    }

    /// A call's `own` permissions are no witness for it. They count as refused, since a decision
    /// matters only if they are.
    pub(crate) fn decide(
        &self,
        evaluation: &mut Evaluation,
        mut formula: Formula,
        own: &[Request],
        allows: impl Fn(&Request) -> bool,
    ) -> Decision {
        let mut as_answered = formula;
        for unknown in evaluation.formulas.unknowns(formula) {
            let review = evaluation.review(unknown);
            let formulas = &mut evaluation.formulas;
            for outcome in [false, true] {
                let is_vital = self.of_controllers.contains(&(unknown, outcome));
                let (may_be, is_so) = match &review {
                    Some(asked) => (
                        true,
                        is_vital || outcome == (allows(asked) && !own.contains(asked)),
                    ),
                    None => [is_vital || self.is_mostly_granted((unknown, outcome), own); 2].into(),
                };
                for (formula, holds) in [(&mut formula, may_be), (&mut as_answered, is_so)] {
                    let given = if holds {
                        formulas.given(*formula, unknown, outcome)
                    } else {
                        *formula
                    };
                    *formula = formulas.or(*formula, given);
                }
            }
        }
        // The unknown that was met last is the innermost.
        let required = evaluation
            .formulas
            .requirements(formula)
            .pop()
            .map(|(unknown, _)| unknown);
        match required.or_else(|| evaluation.formulas.unknowns(formula).pop_last()) {
            Some(unknown) => Decision::Open(unknown),
            None if as_answered == Formula::TRUE => Decision::Certain,
            None => Decision::AsksFirst,
        }
    }

    fn is_mostly_granted(&self, outcome: Outcome, own: &[Request]) -> bool {
        let others = self
            .only_under
            .get(&outcome)
            .or(self.also_under.get(&outcome))
            .into_iter()
            .flatten();
        let others = others.filter(|(permission, _)| !own.contains(permission));
        others.clone().filter(|(_, is_granted)| *is_granted).count() * 2 > others.count()
    }
}
