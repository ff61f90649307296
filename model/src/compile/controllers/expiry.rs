//! The controllers that delete an object for a reason that no state holds, such as its age.

use std::cell::LazyCell;

use indexmap::IndexSet;
use rbacproof_source::Span;

use super::known::{self, Known, Look, Looking, picks};
use super::protection::{self, CLAIMS, VOLUMES};
use super::{Removal, unfollowed};
use crate::compile::bound::Bound;
use crate::notes::Notes;
use crate::server::is_selected;
use crate::{Address, Setup};

/// The workloads that adopt a pod by their selector alone.
const ADOPTERS: [(&str, &str); 3] = [
    ("", "replicationcontrollers"),
    ("apps", "daemonsets"),
    ("apps", "replicasets"),
];

fn can_expire(address: &Address) -> bool {
    address.is("batch", "jobs")
        || address.is("certificates.k8s.io", "certificatesigningrequests")
        || address.is("", VOLUMES)
        || address.is("", "pods")
}

pub(super) fn judge(setup: &Setup, bound: &Bound, removals: &[Removal], notes: &mut Notes) {
    let references = bound.calls().flat_map(|(_, sent, step)| {
        let owners = sent.marks.iter().filter_map(|(mark, _)| mark.owner());
        owners.map(move |owner| (owner, &sent.call.address, step))
    });
    let references = Vec::from_iter(references);
    let owned_by = |owner: &Address| references.iter().find(|(it, ..)| *it == owner);
    let has_dependents = references.iter().any(|(owner, ..)| can_expire(owner));
    let looks = known::looks(bound, |it| has_dependents || can_expire(it));
    if looks.is_empty() {
        return;
    }
    let is_removed = |object: &Address| removals.iter().any(|(it, ..)| it.takes(object));
    let is_other =
        |it: &Address| it.is("", CLAIMS) || ADOPTERS.iter().any(|own| it.is(own.0, own.1));
    let others = LazyCell::new(|| known::objects(setup, bound, is_other));
    let matters = |it: &Address| {
        owned_by(it).is_some() || looks.iter().any(|look| look.pattern.address.collects(it))
    };
    for object in known::objects(setup, bound, |it| can_expire(it) && matters(it)) {
        let Some(fate) = fate(&object, &others, bound, is_removed) else {
            continue;
        };
        let address = &object.address;
        let message = || format!("Kubernetes may delete {address} {fate}, which is not modelled");
        let lasts = format!("Kubernetes does not delete {address} while steps need it");
        if let Some((.., step)) = owned_by(address) {
            notes.assume(step, &lasts);
        }
        let doomed = with_dependents(address, &references);
        for Look { pattern, purpose } in &looks {
            let Some(seen) = doomed.iter().find(|it| pattern.address.collects(it)) else {
                continue;
            };
            let step = &pattern.span;
            match purpose {
                Looking::ForGood => {
                    let help = "state the goal about something that stays, such as a task's end";
                    notes.doubt(step, unfollowed(message(), help));
                }
                Looking::Gone if !is_removed(seen) => {
                    notes.give_up(step, unfollowed(message(), "add a step that deletes it"));
                }
                Looking::Gone => {}
                Looking::Once => notes.assume(step, &lasts),
            }
        }
    }
}

/// The object, its dependents, and theirs. Each reference is an owner, a dependent and a step.
fn with_dependents<'a>(
    object: &'a Address,
    references: &[(&'a Address, &'a Address, &Span)],
) -> IndexSet<&'a Address> {
    let mut all = IndexSet::from([object]);
    let mut next = 0;
    while let Some(owner) = all.get_index(next).copied() {
        let own = references.iter().filter(|(it, ..)| *it == owner);
        all.extend(own.map(|(_, dependent, _)| *dependent));
        next += 1;
    }
    all
}

/// When a controller deletes the object, if one does.
fn fate(
    object: &Known,
    others: &[Known],
    bound: &Bound,
    is_removed: impl Fn(&Address) -> bool,
) -> Option<String> {
    let (address, spec) = (&object.address, &object.body["spec"]);
    match address.resource.as_str() {
        "jobs" => {
            (!spec["ttlSecondsAfterFinished"].is_null()).then(|| "once it has finished".into())
        }
        "certificatesigningrequests" => Some("after an hour or a day".into()),
        VOLUMES if spec["persistentVolumeReclaimPolicy"] == "Delete" => {
            let claims = others.iter().filter(|it| it.address.is("", CLAIMS));
            let mut uses = claims.chain([object]).flat_map(protection::uses);
            let (claim, _) = uses.find(|(claim, it)| it == address && is_removed(claim))?;
            Some(format!("once {claim} is gone"))
        }
        "pods" => {
            let node = (spec["nodeName"].as_str()).map(|name| Address::core("nodes", "", name));
            if let Some(node) = node.filter(is_removed) {
                return Some(format!("once {node} is gone"));
            }
            let adopter = others.iter().find(|it| would_adopt(it, object))?;
            let mut calls = bound.calls().map(|(_, sent, _)| &sent.call);
            let is_owned = !object.body["metadata"]["ownerReferences"].is_null()
                || calls.any(|it| it.address == *address && it.owner.is_some());
            (!is_owned).then(|| format!("as one pod too many for {}", adopter.address))
        }
        _ => None,
    }
}

fn would_adopt(workload: &Known, pod: &Known) -> bool {
    let selector = &workload.body["spec"]["selector"];
    workload.address.namespace == pod.address.namespace
        && match workload.address.resource.as_str() {
            CLAIMS => false,
            "replicationcontrollers" => picks(selector, &pod.labels),
            _ => !selector.is_null() && is_selected(selector, |key| pod.labels.get(key).cloned()),
        }
}
