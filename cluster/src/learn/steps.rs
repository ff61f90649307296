//! Turns a timeline into the steps of each actor.

mod permission;
mod waits;

use std::collections::{HashMap, HashSet};

use rbacproof_model::Verb;
use serde_json::json;

use super::call::{Body, Call, History, Labels, Target, Time};
use super::naming::Naming;
use super::origins::{Maker, Origin, Origins};
use super::recording::Recording;
use super::timeline::Timeline;
use crate::draft::Step;
use permission::has_step;

pub(super) struct Planner<'a> {
    recording: &'a Recording,
    timeline: &'a Timeline,
    naming: &'a Naming<'a>,
    pub origins: Origins<'a>,
    /// What the user whose steps are being written has already waited for.
    awaited: HashSet<Target>,
    /// The labels of each generated object, which a protocol cannot change.
    first_labels: HashMap<Target, Labels>,
}

impl<'a> Planner<'a> {
    pub(super) fn new(
        recording: &'a Recording,
        timeline: &'a Timeline,
        naming: &'a Naming<'a>,
    ) -> Self {
        let calls = timeline.calls.iter();
        let calls: Vec<_> = calls
            .filter(|(call, _)| has_step(call, &recording.catalog))
            .collect();
        Self {
            recording,
            timeline,
            naming,
            origins: Origins::new(recording, &calls),
            awaited: HashSet::new(),
            first_labels: HashMap::new(),
        }
    }

    pub(super) fn user_steps(&mut self, user: usize) -> Vec<Step> {
        let calls: Vec<_> = self
            .timeline
            .calls
            .iter()
            .filter(|(call, _)| call.user == user)
            .collect();
        self.awaited.clear();
        let mut steps: Vec<(Time, Step)> = Vec::new();
        // The calls that an earlier step has taken in.
        let mut absorbed = HashSet::new();
        for (index, (call, history)) in calls.iter().copied().enumerate() {
            if absorbed.contains(&index) {
                continue;
            }
            let time = history.first;
            if !self.can_write(call) {
                steps.push((time, self.permission(call)));
                continue;
            }
            let watch = call.with_verb("watch");
            let later = calls
                .iter()
                .skip(index)
                .position(|(other, _)| *other == watch);
            if let Some(offset) =
                later.filter(|_| call.verb == "list" && history.succeeded.is_some())
            {
                absorbed.insert(index + offset);
                steps.extend(self.informer(call, time));
                continue;
            }
            steps.extend(self.wait_before(call, time).map(|step| (time, step)));
            if call.verb == "update"
                && call.stores()
                && history.created
                && call.target.rbac_kind().is_none()
            {
                let create = self.plain(&call.with_verb("create"));
                steps.push((
                    time,
                    create.noting("The update below made this object, which takes `create` too."),
                ));
            }
            let mut step = self.answered(call, history);
            if let Some(offset) = self.fallback(&calls[index..]) {
                absorbed.insert(index + offset);
                let (next, seen) = calls[index + offset];
                let create = self.answered(next, seen);
                step.comment = create.comment.clone().or(step.comment);
                step = step.with("onNotFound", vec![create]);
            }
            steps.push((time, step));
        }
        steps.sort_by_key(|(time, _)| *time);
        steps.into_iter().map(|(_, step)| step).collect()
    }

    /// To be asked last, once it is known what the others wait for.
    pub(super) fn tenant_steps(&self) -> Vec<Step> {
        let tenant = self.naming.tenant;
        let objects = self.origins.objects.iter();
        let mut objects: Vec<_> = objects
            .filter(|(_, origin)| origin.maker == Maker::Tenant && origin.is_needed)
            .collect();
        objects.sort_by_key(|(object, origin)| {
            (
                !object.is_namespace(),
                object.namespace == tenant,
                origin.time,
            )
        });
        let step = |(object, origin): (&Target, &Origin)| {
            let creation = self.recording.creations.get(object);
            let mut call = creation.map_or_else(
                || Call::new(0, "create", object.clone()),
                |made| made.call.clone(),
            );
            if object.rbac_kind().is_none() {
                call.labels.clone_from(&origin.labels);
            } else if creation.is_none() {
                call.body = Body::Unknown;
            }
            let step = self.write(&call, self.naming.path(object));
            match creation {
                None if !object.is_namespace() => {
                    step.noting("The log does not show who made this.")
                }
                _ => step,
            }
        };
        objects.into_iter().map(step).collect()
    }

    /// The place of the call that creates the object which the first of `calls` failed to find.
    fn fallback(&self, calls: &[&(Call, History)]) -> Option<usize> {
        let (call, history) = calls.first()?;
        let target = &call.target;
        // In a protocol a seed is always found, so a branch for its absence would never be checked.
        if !history.missed()
            || !matches!(&*call.verb, "get" | "update" | "patch")
            || target.is_seed()
        {
            return None;
        }
        // The create moves up past reads, unless it could be what allows them, or be too early.
        let namespace = self
            .origins
            .objects
            .get(&Target::of_namespace(&target.namespace));
        let may_move = target.rbac_kind().is_none()
            && namespace.is_none_or(|origin| {
                !matches!(origin.maker, Maker::User(_)) || origin.time < history.first
            });
        let is_passed = |other: &Call| {
            may_move && (!(other.stores() || other.removes()) || other.target.is_event())
        };
        let offset = 1 + calls[1..].iter().position(|(other, _)| !is_passed(other))?;
        let (next, _) = calls[offset];
        let is_own = self.origins.maker(target) == Some(Maker::User(call.user));
        (is_own && next.creates() && next.target == *target && self.can_write(next))
            .then_some(offset)
    }

    /// The step for a call, with what its answers show.
    fn answered(&mut self, call: &Call, history: &History) -> Step {
        let mut step = self.plain(call);
        let target = &call.target;
        let is_awaited = history.succeeded.is_some() && self.origins.is_supplied(target);
        let may_be_absent = (history.missed() && !is_awaited)
            // Without its object, the body of an RBAC write would not be checked.
            || (call.body == Body::None && !self.origins.comes_to_stay(target));
        if target.is_event() && call.stores() {
            step = step.with("onError", "ignore");
        } else if may_be_absent
            && !call.is_on_collection()
            && !call.creates()
            && call.verb != "delete"
        {
            step = step.with("onNotFound", json!([]));
        }
        match history.code.filter(|_| history.succeeded.is_none()) {
            None if history.code.is_none() => step.noting("The log has no answer to this call."),
            Some(409) | None => step,
            Some(404) if !call.is_on_collection() && !call.creates() => step,
            Some(code) => step.noting(format!(
                "This failed in the log ({code}). Add `onError: ignore` if the program does without it."
            )),
        }
    }

    fn plain(&mut self, call: &Call) -> Step {
        let mut call = call.clone();
        if call.target.is_generated() && call.stores() {
            let first = self
                .first_labels
                .entry(call.target.clone())
                .or_insert(call.labels.clone());
            call.labels.clone_from(first);
        }
        let is_named = self.knows_name(&call) && call.verb != "deletecollection";
        let path = if is_named {
            self.naming.path(&call.target)
        } else {
            call.target.qualified_resource()
        };
        self.write(&call, path)
    }

    fn write(&self, call: &Call, path: String) -> Step {
        let verb = Verb::from_name(&call.verb).map_or("", Verb::name);
        let step = Step::new(verb, path)
            .with_any("in", self.naming.namespace(&call.target.namespace))
            .with_any("subresource", call.subresource.as_str())
            .with_any("labels", self.naming.labels(&call.labels));
        let mut object = match &call.body {
            Body::None => json!({}),
            Body::Unknown => return step.with("object", "unknown"),
            Body::Known(body) => self.naming.body(body, &call.target.namespace),
        };
        // A write that changes nothing skips the escalation check, and one that annotates does not.
        let is_own = self.origins.maker(&call.target) == Some(Maker::User(call.user));
        if call.annotates && call.verb != "create" && !is_own {
            object["metadata"] = json!({"annotations": {"changed": "not copied"}});
        }
        step.with_any("object", object)
    }
}
