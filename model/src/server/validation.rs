//! Whether an object is valid. What the input does not show to be wrong is assumed to be right.

mod allocation;
mod built_in;
mod controller;
mod immutable;
mod immutable_fields;
mod schema;

use rbacproof_rbac::{Resource, Status};
use rbacproof_source::{Diagnostic, Span};

use super::plan::Phase;
use super::{Planner, Query, new_object};
use crate::api::address::qualified;
use crate::api::pattern::{Mark, Pattern};
use crate::api::reply::Reply;
use crate::{Call, Verb, names};

/// In a message: a part that only a real server can fill in.
const ELIDED: &str = "…";

/// The core resources whose objects need nothing but a name.
const NEED_NO_BODY: [&str; 8] = [
    "configmaps",
    "endpoints",
    "limitranges",
    "namespaces",
    "nodes",
    "resourcequotas",
    "secrets",
    "serviceaccounts",
];

pub(super) fn plan(planner: &mut Planner<'_>) {
    let Planner {
        setup, call, span, ..
    } = *planner;
    if has_unchecked_body(call) {
        planner.assume("each body that is sent is valid");
    }
    if call.tries_to_create()
        && let Some(status) = new_object::refusal(call)
    {
        let refusal = invalid(status, span);
        planner.check(Phase::Metadata, move |request| match request.creates() {
            true => Err(refusal.clone()),
            false => Ok(()),
        });
    }
    if !call.stores() {
        return;
    }
    assume_owners(planner);
    if call.verb == Verb::Create && !call.address.name.is_empty() && planner.removes(&call.address)
    {
        let mut leaving = Pattern::new(call.address.clone(), span);
        leaving.marks.push((Mark::Deleting, true));
        planner.plan.is_clear = Some(planner.fact(Query::Absent(leaving)));
    }
    let resource = setup.resource(&call.address);
    let validate = |spell: fn(&str) -> String| {
        let name = Some(&call.address.name)
            .filter(|name| !name.is_empty())
            .map(|name| spell(name));
        let labels = call
            .labels
            .iter()
            .filter_map(|(key, value)| Some((spell(key), spell(value.as_ref()?))));
        let finalizers = call.finalizers.iter().filter(|(_, is_set)| **is_set);
        let finalizers = Vec::from_iter(finalizers.map(|(name, _)| spell(name)));
        let annotations = call.metadata("annotations").as_object().into_iter();
        let keys = Vec::from_iter(annotations.flatten().map(|(key, _)| spell(key)));
        resource.validate_metadata(name.as_deref(), &labels.collect(), &keys, &finalizers)
    };
    match validate(names::sample) {
        Err(status) => {
            let refusal = invalid(status, span);
            planner.check(Phase::Metadata, move |_| Err(refusal.clone()));
        }
        Ok(()) if validate(names::extreme).is_err() => {
            planner.assume(
                "the tenant's name is one with which each name and label made from it is valid",
            );
        }
        Ok(()) => {}
    }
    controller::plan(planner);
    allocation::plan(planner);
    let by_schema = || schema::objection(&*schema::of(planner)?, call.contents()?);
    if let Some(why) = built_in::objection(call).or_else(by_schema) {
        let refusal = invalid(invalid_object(planner, &why), span);
        planner.check(Phase::Metadata, move |_| Err(refusal.clone()));
    }
    immutable::plan(planner);
    let added = call
        .finalizers
        .iter()
        .filter(|(_, is_set)| **is_set && call.verb != Verb::Create);
    for (name, _) in added {
        let why = format!(
            "metadata.finalizers: Forbidden: no new finalizers can be added if the object is being deleted, found new finalizers []string{{\"{name}\"}}"
        );
        let status = invalid_object(planner, &why);
        let cause = Diagnostic::error(format!(
            "this adds the finalizer `{name}` to an object that is being deleted"
        ))
        .at(span)
        .help(
            "have the program look for a deletion timestamp first, and show that with `onDeleting`",
        );
        let mut too_late = Pattern::new(call.address.clone(), span);
        too_late.marks = vec![
            (Mark::Deleting, true),
            (Mark::Finalizer(name.clone()), false),
        ];
        let is_in_time = planner.fact(Query::Absent(too_late));
        planner.require(
            Phase::Metadata,
            is_in_time,
            Reply::from(status).because(cause),
        );
    }
}

/// 422 for the call's object.
fn invalid_object(planner: &Planner<'_>, why: &str) -> Status {
    let address = &planner.call.address;
    let mut makers = planner.calls.to(&address.definition()).iter();
    let made = makers.find_map(|maker| Resource::from_definition(maker.body.as_ref()?));
    let resource = made.unwrap_or_else(|| planner.setup.resource(address));
    // The server stores the events of both groups as those of the core group.
    let group = if address.is_event() {
        ""
    } else {
        &address.api_group
    };
    let kind = qualified(&resource.kind, group);
    Status::new(
        422,
        format!("{kind} \"{}\" is invalid: {why}", address.name),
    )
}

fn invalid(status: Status, step: &Span) -> Reply {
    let cause = Diagnostic::error("the server finds the object invalid").at(step);
    Reply::from(status).because(cause.help("correct the object that is sent"))
}

/// A reference needs its owner's UID. The model follows that only for an owner that can be deleted.
fn assume_owners(planner: &mut Planner<'_>) {
    let Planner {
        setup, calls, call, ..
    } = *planner;
    for (mark, _) in call.marks(setup.manifests.catalog()) {
        let Some(owner) = mark.owner() else { continue };
        let is_made = calls.to(owner).iter().any(|other| other.creates());
        if is_made && setup.declared_labels(owner).is_none() && !planner.removes(owner) {
            planner.assume("an owner has been created by the time that a step refers to it");
        }
    }
}

fn has_unchecked_body(call: &Call) -> bool {
    let address = &call.address;
    let needs_none = address.is_event()
        || address.is("coordination.k8s.io", "leases")
        || NEED_NO_BODY.iter().any(|resource| address.is("", resource));
    call.stores()
        && address.rbac_kind().is_none()
        && (call.contents().is_some() || (call.creates() && !needs_none))
}
