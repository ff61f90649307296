//! The garbage collector: it deletes an object once all its owners are gone.

use indexmap::{IndexMap, IndexSet};
use rbacproof_source::{Diagnostic, ids};
use rustc_hash::FxHashSet;
use serde_json::Value;

use super::{Job, Removal, account};
use crate::api::call::group_of;
use crate::api::pattern::Mark;
use crate::compile::bound::{Bound, Claim, Sent};
use crate::notes::Notes;
use crate::{Address, Call, Propagation, Setup, Verb, names};

/// The owners that are never where the collector looks for them: in the namespace of their
/// dependent. To it, such an owner has been removed.
pub(super) fn absent_owners(setup: &Setup, bound: &mut Bound, notes: &mut Notes) -> Vec<Removal> {
    let mut references = IndexMap::<_, Vec<_>>::new();
    for (task, sent, span) in bound.calls() {
        let owners = sent.marks.iter().filter_map(|(mark, _)| mark.owner());
        for owner in owners.filter(|it| !it.namespace.is_empty() && !it.is_seed()) {
            let reference = (&sent.call.address, bound.tasks[task].tenant, span);
            references.entry(owner).or_default().push(reference);
        }
    }
    if references.is_empty() {
        return Vec::new();
    }
    let calls = || bound.calls().map(|(_, sent, _)| &sent.call);
    let made = FxHashSet::from_iter(calls().filter(|it| it.may_create()).map(|it| &it.address));
    let looked_at = bound.patterns().map(|pattern| &pattern.address);
    let named: IndexSet<_> = calls().map(|it| &it.address).chain(looked_at).collect();
    let is_there = |it: &Address| made.contains(it) || setup.declared_labels(it).is_some();
    let mut absent = Vec::new();
    for (owner, references) in references.into_iter().filter(|(it, _)| !is_there(it)) {
        let home = Address::of_namespace(&owner.namespace);
        let is_new = made.contains(&home) && setup.declared_labels(&home).is_none();
        if !is_new && named.contains(owner) {
            continue;
        }
        let declared = setup.manifests.others().iter().map(Address::of_other);
        let mut all = named.iter().copied().cloned().chain(declared);
        let elsewhere = all.find(|it| {
            it != owner
                && owner.in_namespace("").collects(it)
                && is_definite(it)
                && is_definite(owner)
        });
        // A workload's controller makes these under names that no step need show.
        let may_come = owner.is("", "pods") || owner.is("apps", "replicasets");
        let is_followed = (references.iter())
            .all(|(it, ..)| !it.name.is_empty() && !names::is_generated(&it.name));
        let (dependent, tenant, span) = references[0];
        let help = match &elsewhere {
            Some(other) => format!(
                "use a label and a finalizer in place of the reference, which cannot reach {other}"
            ),
            None if is_new && is_followed && !may_come => {
                "create the owner first, or correct its name".into()
            }
            None => {
                notes.assume(span, &format!("{owner} exists"));
                continue;
            }
        };
        let message = format!("there is no {owner}, so the garbage collector deletes {dependent}");
        if is_followed {
            notes.warn(ids::ABSENT_OWNER, span, &message, &names::shown(&help));
            absent.push((owner.clone(), tenant, span.clone()));
        } else {
            let doubt = Diagnostic::warning(ids::ABSENT_OWNER, message);
            notes.doubt(span, doubt.help(help));
        }
    }
    let owners = absent.iter().map(|(owner, ..)| owner.clone());
    bound.controlled.absent_owners.extend(owners);
    absent
}

/// Whether the address has no `$someName` or `$someNamespace`, which can stand for any other.
fn is_definite(address: &Address) -> bool {
    address.renamed(|name| names::any_value(name, "")) == *address
}

/// The garbage collector gets a task for each object that can lose an owner.
pub(super) fn collect(
    bound: &mut Bound,
    declared: &[(Address, Vec<Mark>)],
    removals: &mut Vec<Removal>,
    notes: &mut Notes,
) -> Result<(), Diagnostic> {
    // For each dependent and owner, the step that makes it so, unless the manifests do.
    let mut owned = IndexMap::new();
    for (_, sent, span) in bound.calls() {
        for owner in sent.marks.iter().filter_map(|(mark, _)| mark.owner()) {
            let is_in_body = sent.call.owner.as_ref() != Some(owner);
            owned.insert(
                (sent.call.address.clone(), owner.clone()),
                Some((span.clone(), is_in_body)),
            );
        }
    }
    for (address, marks) in declared {
        for owner in marks.iter().filter_map(Mark::owner) {
            owned
                .entry((address.clone(), owner.clone()))
                .or_insert(None);
        }
    }
    let mut collected = IndexSet::new();
    // A collected object may be an owner in its turn, so the list grows.
    let mut next = 0;
    while let Some((removed, tenant, removal)) = removals.get(next).cloned() {
        next += 1;
        for ((dependent, owner), step) in &owned {
            // What goes with the owner's namespace needs no collector.
            if !removed.takes(owner) || (removed.is_namespace() && removed.contains(dependent)) {
                continue;
            }
            bound.removable_owners.insert(owner.clone());
            if let Some((span, is_in_body)) = step
                .as_ref()
                .filter(|_| names::is_generated(&dependent.name) || dependent.name.is_empty())
            {
                let message =
                    "garbage collection of an object with a generated name is not modelled";
                let help = "give the dependent a fixed name";
                if !is_in_body {
                    return Err(Diagnostic::error(message)
                        .at(span)
                        .label("some step deletes its owner")
                        .help(help));
                }
                notes.doubt(
                    span,
                    Diagnostic::warning(ids::UNCOLLECTED, message).help(help),
                );
            } else if collected.insert(dependent.clone()) {
                let span = step.as_ref().map_or(&removal, |(span, _)| span);
                let delete = Call {
                    propagation: Some(Propagation::Background),
                    ..Call::new(Verb::Delete, dependent.clone())
                };
                let job = Job {
                    name: "collect",
                    tenant,
                    when: Claim::Orphaned(dependent.clone()),
                    call: delete,
                    span,
                };
                job.give_to(
                    bound,
                    "garbage-collector",
                    account("generic-garbage-collector"),
                );
                removals.push((dependent.clone(), tenant, span.clone()));
            }
        }
    }
    for (_, Sent { call, .. }, span) in bound.calls() {
        if call.propagation == Some(Propagation::Foreground)
            && owned.keys().any(|(_, owner)| call.address.collects(owner))
        {
            let doubt = Diagnostic::warning(
                ids::UNCOLLECTED,
                "a foreground deletion of an owner is not modelled",
            );
            notes.doubt(
                span,
                doubt.help("delete the dependents in steps of their own, and then the owner"),
            );
        }
    }
    Ok(())
}

/// The collector cannot follow a reference to a kind that no known resource has.
pub(super) fn doubt_unknown_owners(
    setup: &Setup,
    bound: &Bound,
    removals: &[Removal],
    notes: &mut Notes,
) {
    for (_, Sent { call, .. }, span) in bound.calls() {
        let may_go = |reference: &Value| {
            call.referent(reference, setup.manifests.catalog()).is_err()
                && removals.iter().any(|(address, ..)| {
                    address.api_group == group_of(reference)
                        && (address.name.is_empty() || reference["name"] == *address.name)
                })
        };
        if call.owner_references().iter().any(may_go) {
            let message =
                "some step may delete an owner of this object, but the owner's kind is not known";
            let doubt = Diagnostic::warning(ids::UNCOLLECTED, message);
            notes.doubt(
                span,
                doubt.help("add its CRD to the manifests, or name it under the key `owner`"),
            );
        }
    }
}
