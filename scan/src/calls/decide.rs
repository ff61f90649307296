//! Gives each call its condition in one install.

use indexmap::IndexMap;
use rbacproof_code::{Evaluation, Formula, Guard, Truth};
use rbacproof_rbac::Request;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::Merged;
use super::merge::Open;
use crate::account::Cluster;
use crate::process::Process;
use crate::protocol::When;
use crate::witness::{Decision, Witness};

const EXPECTS_REFUSAL: &str =
    "the program gets here, though it expects a refusal of another call for this resource";

/// Leaves out the calls that add nothing to a certain one.
pub(super) fn decide(cluster: Cluster, process: &mut Process, all: Vec<Open>) -> Vec<Merged> {
    let Process {
        evaluation,
        accounts,
        ..
    } = process;
    let allows = |request: &Request| {
        accounts
            .iter()
            .any(|account| account.may_somewhere(cluster.policy, request))
    };
    let mut needed = IndexMap::<Request, Formula, FxBuildHasher>::default();
    for open in all.iter().filter(|open| open.only_if.is_none()) {
        let whole = open.formula(evaluation);
        for permission in &open.permissions {
            let formula = needed.entry(permission.clone()).or_insert(Formula::FALSE);
            *formula = evaluation.formulas.or(*formula, whole);
        }
    }
    let mut witness = Witness::default();
    for (permission, formula) in needed
        .iter()
        .filter(|(_, formula)| **formula != Formula::TRUE)
    {
        witness.add_permission(evaluation, permission, allows(permission), *formula);
    }
    for guard in all.iter().flat_map(|open| &open.controllers) {
        if let Truth::Where(runs) = evaluation.truth(*guard) {
            witness.add_controller(evaluation, runs);
        }
    }
    let mut decided = Vec::new();
    for open in all {
        let mut formulas = Vec::from_iter(
            open.parts
                .iter()
                .map(|(_, guards)| evaluation.any_of(guards)),
        );
        formulas.push(open.formula(evaluation));
        let mut decisions = Vec::from_iter(
            formulas
                .into_iter()
                .map(|it| witness.decide(evaluation, it, &open.permissions, allows)),
        );
        // A call that is certain to be made in one of its places needs a grant for each.
        if decisions.pop() == Some(Decision::Certain) && !decisions.contains(&Decision::Certain) {
            decisions.fill(Decision::Certain);
        }
        for ((mut call, guards), decision) in open.parts.into_iter().zip(decisions) {
            match decision {
                _ if call.when.is_some() => {}
                Decision::Certain => {}
                Decision::AsksFirst => call.is_tolerated = true,
                Decision::Open(unknown) => {
                    call.when = Some(When::new(evaluation.why_unknown(&guards, unknown)))
                }
            }
            call.when = match (call.when, open.only_if) {
                (Some(when), Some(also)) => Some(When {
                    words: format!("{}, and {also}", when.words),
                    ..when
                }),
                (when, also) => when.or(also.map(When::new)),
            };
            decided.push(call);
        }
    }
    doubt_after_refusals(cluster, &mut decided);
    let is_certain = |call: &Merged| call.when.is_none() && !call.is_tolerated;
    let identity = |call: &Merged| {
        (
            call.action.clone(),
            call.resource.clone(),
            call.subresource.clone(),
            call.place.clone(),
            call.role.clone(),
            call.set_aside.clone(),
        )
    };
    let certain =
        FxHashSet::from_iter(decided.iter().filter(|call| is_certain(call)).map(identity));
    decided.retain(|call| is_certain(call) || !certain.contains(&identity(call)));
    decided
}

/// A program that expects to be refused a resource may well not go on to its other calls there.
fn doubt_after_refusals(cluster: Cluster, calls: &mut [Merged]) {
    let is_denied = |call: &&Merged| {
        call.is_tolerated
            && call.resource.plural != "events"
            && !call.account.holds_any(cluster.policy, &call.resource)
    };
    let denied = FxHashSet::from_iter(calls.iter().filter(is_denied).map(|it| it.resource.clone()));
    for call in calls
        .iter_mut()
        .filter(|it| !it.is_tolerated && denied.contains(&it.resource))
    {
        call.when.get_or_insert(When::new(EXPECTS_REFUSAL));
    }
}

impl Open {
    /// When the call is made, in any place.
    fn formula(&self, evaluation: &mut Evaluation) -> Formula {
        evaluation.any_of(&Vec::<Guard>::from_iter(
            self.parts.iter().flat_map(|(_, guards)| guards).copied(),
        ))
    }
}
