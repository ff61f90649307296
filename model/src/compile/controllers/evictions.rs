//! The disruption controller: it decides whether a PodDisruptionBudget lets a pod be evicted.
//!
//! That goes by how many pods are ready, which no state holds.

use super::{known, unfollowed};
use crate::compile::bound::{Bound, Sent};
use crate::notes::Notes;
use crate::server::is_selected;
use crate::{Address, Setup};

pub(super) fn judge(setup: &Setup, bound: &Bound, notes: &mut Notes) {
    for (_, Sent { call, .. }, step) in bound.calls() {
        let pod = &call.address;
        if !call.removes() || call.subresource.is_none() || !pod.is("", "pods") {
            continue;
        }
        let is_budget =
            |it: &Address| it.is("policy", "poddisruptionbudgets") && it.namespace == pod.namespace;
        let described = known::objects(setup, bound, |it| it == pod);
        let mut budgets = known::objects(setup, bound, is_budget).into_iter();
        let covering = budgets.find(|budget| {
            let selector = &budget.body["spec"]["selector"];
            let mut pods = described.iter();
            !selector.is_null()
                && pods.any(|pod| is_selected(selector, |key| pod.labels.get(key).cloned()))
        });
        match covering {
            Some(budget) => {
                let message = format!(
                    "{} covers {pod}, and refuses its eviction unless enough pods are ready",
                    budget.address
                );
                let help = "check without that budget, or have the step delete the pod";
                notes.doubt(step, unfollowed(message, help));
            }
            None => notes.assume(step, "no PodDisruptionBudget refuses an eviction"),
        }
    }
}
