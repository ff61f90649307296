//! What the roles and bindings that an install's programs make will grant.

use rbacproof_rbac::{Policy, Request};
use rbacproof_source::Span;
use rustc_hash::FxHashSet;

use super::{Operation, Order, Plan};
use crate::account::Spot;
use crate::calls::Merged;
use crate::grants;
use crate::places::Namespace;
use crate::protocol::Placed;

/// The policy once the programs have done their work for a new namespace.
#[derive(Clone, Debug, Default)]
pub(crate) struct Made {
    /// With the grants that are steps of a task, and under no condition. Absent if there are none.
    pub sure: Option<Policy>,
    /// With all that are known.
    possible: Option<Policy>,
    /// The calls that may come before their grant, and whose order is not checked.
    early: FxHashSet<Span>,
}

impl Made {
    pub(crate) fn new(policy: &Policy, order: &Order) -> Self {
        let steps = order
            .plans
            .iter()
            .filter(|plan| plan.is_paired && plan.is_whole)
            .flat_map(Plan::all_steps);
        let sure = Vec::from_iter(
            steps
                .filter(|it| it.only_if.is_none() && it.operation.is_sure)
                .map(|it| &it.operation),
        );
        let with = |operations: &[&Operation]| {
            let objects = Vec::from_iter(
                operations
                    .iter()
                    .enumerate()
                    .filter_map(|(number, it)| it.object(number)),
            );
            objects
                .iter()
                .any(|it| it.kind.is_binding())
                .then(|| policy.with(objects))
        };
        Self {
            possible: with(&Vec::from_iter(
                order.grants.iter().chain(sure.iter().copied()),
            )),
            sure: with(&sure),
            early: order
                .plans
                .iter()
                .flat_map(|plan| &plan.early)
                .cloned()
                .collect(),
        }
    }

    /// The permissions of a call whose place is known, each with whether it is granted in the end.
    pub(crate) fn surely_grants(
        &self,
        call: &Merged,
        placed: &Placed,
    ) -> Option<Vec<(Request, bool)>> {
        let is_ordered = call.place.namespaces != [Namespace::Unknown]
            && !call.spans.iter().any(|span| self.early.contains(span));
        Some(grants::permissions(
            self.sure.as_ref().filter(|_| is_ordered)?,
            &call.account,
            placed,
        ))
    }

    /// Whether some binding that a program may make would allow a call.
    pub(crate) fn may_grant(&self, call: &Merged, placed: &Placed) -> bool {
        let Some(policy) = &self.possible else {
            return false;
        };
        let new = call
            .place
            .namespaces
            .contains(&Namespace::Unknown)
            .then_some(Namespace::New);
        new.into_iter()
            .chain([placed.spot.namespace.clone()])
            .any(|namespace| {
                let there = Placed {
                    spot: Spot {
                        namespace,
                        ..placed.spot.clone()
                    },
                    bound: placed.bound.clone(),
                    ..*placed
                };
                grants::permissions(policy, &call.account, &there)
                    .iter()
                    .all(|(_, is_granted)| *is_granted)
            })
    }
}
