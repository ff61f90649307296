//! Turns a timeline into the steps of each actor.

mod guard;
mod permission;
mod waits;

use std::collections::{HashMap, HashSet};

use rbacproof_model::build::onboarding::task_name;
use rbacproof_model::build::{On, OnError, Step, UNKNOWN_BODY};
use rbacproof_model::{Address, Call, Verb};
use serde_json::json;

use super::origins::{Maker, Origin, Origins};
use super::tasks::{self, Item, Unit};
use super::{Entry, Habit, Naming, Onboarding};
use crate::generated::{SOME, is_generated};
use crate::observed::{History, Labels, Observed};
use permission::has_step;

pub(super) struct Planner<'a> {
    onboarding: &'a Onboarding<'a>,
    naming: &'a Naming<'a>,
    pub origins: Origins<'a>,
    /// What the task whose steps are being written has already waited for.
    awaited: HashSet<Address>,
    /// The labels of each generated object, which a protocol cannot change.
    first_labels: HashMap<Address, Labels>,
}

impl<'a> Planner<'a> {
    pub(super) fn new(onboarding: &'a Onboarding, naming: &'a Naming<'a>) -> Self {
        let calls = onboarding.calls.iter();
        let calls: Vec<_> = calls.filter(|(call, _)| has_step(call)).collect();
        Self {
            onboarding,
            naming,
            origins: Origins::new(&onboarding.run.recording, &calls),
            awaited: HashSet::new(),
            first_labels: HashMap::new(),
        }
    }

    /// The tasks of a user, whose actor is called `actor`.
    pub(super) fn tasks(&mut self, user: usize, actor: &str) -> Vec<(String, Vec<Step>)> {
        let units = self.units(user);
        let mut written = Vec::new();
        for (number, items) in tasks::deal(self.onboarding, &units).into_iter().enumerate() {
            self.awaited.clear();
            let mut steps = Vec::new();
            for item in items {
                match item {
                    Item::After(task) => steps.push(Step::after(actor, &task_name(task))),
                    Item::Exists(object) => steps.extend(self.wait_for(object)),
                    Item::Unit(unit) => {
                        let unit = &units[unit];
                        let (call, _) = unit.calls[0];
                        if !unit.is_informer && self.can_write(call) {
                            steps.extend(self.wait_before(call, unit.time));
                        } else if let Some(object) = &unit.object {
                            self.note_wait(object.clone());
                        }
                        steps.extend(unit.steps.iter().cloned());
                    }
                }
            }
            written.push((task_name(number), steps));
        }
        written.retain(|(_, steps)| !steps.is_empty());
        written
    }

    fn units(&mut self, user: usize) -> Vec<Unit<'a>> {
        let calls = self.onboarding.calls.iter();
        let calls: Vec<_> = calls.filter(|(call, _)| call.user == user).collect();
        let mut units = Vec::new();
        // The calls that an earlier unit has taken in.
        let mut absorbed = HashSet::new();
        for (index, entry) in calls.iter().copied().enumerate() {
            if absorbed.contains(&index) {
                continue;
            }
            let (call, history) = entry;
            let mut unit = Unit {
                time: history.first,
                calls: [entry; 2],
                steps: Vec::new(),
                is_informer: false,
                object: None,
            };
            let watch = call.with_verb(Verb::Watch);
            let watch = calls[index..].iter().position(|(other, _)| *other == watch);
            if !self.can_write(call) {
                unit.steps.push(self.permission(call));
            } else if let Some(offset) =
                watch.filter(|_| call.verb == Verb::List && history.succeeded.is_some())
            {
                absorbed.insert(index + offset);
                self.informer(&mut unit);
            } else {
                let fallback = self.fallback(&calls[index..]).map(|offset| index + offset);
                absorbed.extend(fallback);
                unit.calls[1] = fallback.map_or(entry, |create| calls[create]);
                self.fill(&mut unit);
            }
            units.push(unit);
        }
        units.sort_by_key(|unit| unit.time);
        units
    }

    /// Writes the steps of a call, with the create that follows its 404 if there is one.
    fn fill(&mut self, unit: &mut Unit) {
        let [(call, history), (last, seen)] = unit.calls;
        let is_rbac = call.address.rbac_kind().is_some();
        if call.verb == Verb::Update && call.stores() && history.created && !is_rbac {
            let create = self.plain(&call.with_verb(Verb::Create));
            let note = "The update below made this object, which takes `create` too.";
            unit.steps.push(create.noting(note));
        }
        let mut step = self.answered(call, history);
        if last != call {
            let mut create = self.answered(last, seen);
            step.comment = create.comment.take().or(step.comment);
            step = step.on(On::NotFound, vec![self.looking_again(create, last)]);
        } else {
            step = self.guarded(step, call, history.first);
        }
        unit.steps.push(step);
        // If the read may fail, the program still makes the create. The branch would skip it, so ask for its
        // permission separately.
        if self.is_optional(call) && !self.is_optional(last) && last.body.is_none() {
            unit.steps.push(self.permission(last));
        }
        let object = &last.address;
        let is_sure = seen.succeeded.is_some() && !self.is_optional(last) && !is_generated(object);
        if last.creates()
            && is_sure
            && object.namespace != SOME
            && self.origins.can_wait(last.user, object)
        {
            unit.object = Some(object.clone());
        }
    }

    fn is_optional(&self, call: &Observed) -> bool {
        let habit = self.onboarding.habits.get(call);
        habit.is_some_and(|habit| habit.is_optional)
    }

    /// The step, with what the program was seen to do when its call failed.
    fn with_habit(&mut self, mut step: Step, call: &Observed, habit: &Habit) -> Step {
        let branch = habit.if_existing.iter();
        let branch: Vec<_> = branch
            .map(|(call, seen)| {
                if self.can_write(call) {
                    self.answered(call, seen)
                } else {
                    self.permission(call)
                }
            })
            .collect();
        step = match habit.accepts_existing {
            Some(true) => step.on(On::Exists, branch),
            Some(false) => step.fails_on(On::Exists),
            None if call.verb == Verb::Get && !branch.is_empty() => step.on(On::Found, branch),
            None => step,
        };
        if habit.is_optional {
            let step = step.on_error(OnError::Ignore);
            return step.noting("The tenant got ready without this call.");
        }
        habit.on_error.into_iter().fold(step, Step::on_error)
    }

    /// The steps of the actor `tenant`. Call this last, once it is known what the other actors wait for.
    pub(super) fn tenant_steps(&self) -> Vec<Step> {
        let tenant = self.naming.tenant;
        let objects = self.origins.objects.iter();
        let mut objects: Vec<_> = objects
            .filter(|(_, origin)| origin.maker == Maker::Tenant && origin.is_needed)
            .collect();
        objects.sort_by_key(|(object, origin)| {
            let is_inside = object.namespace == tenant;
            (!object.is_namespace(), is_inside, origin.time)
        });
        let step = |(object, origin): (&Address, &Origin)| {
            let creation = self.onboarding.run.recording.creations.get(object);
            let mut call = creation.map_or_else(
                || Observed::new(0, "create", object.clone()),
                |made| made.call.clone(),
            );
            if object.rbac_kind().is_none() {
                call.labels.clone_from(&origin.labels);
            } else if creation.is_none() {
                call.body = Some(UNKNOWN_BODY.into());
            }
            let step = self.write(&call, self.naming.address(object));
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
    fn fallback(&self, calls: &[&Entry]) -> Option<usize> {
        let (call, history) = calls.first()?;
        let target = &call.address;
        // In a protocol the objects that come with a namespace are always found, so the branch would never run.
        if !history.missed()
            || ![Verb::Get, Verb::Update, Verb::Patch].contains(&call.verb)
            || target.is_seed()
        {
            return None;
        }
        // The create is moved up past reads, unless it could be what allows those reads, or would then come
        // too early.
        let namespace = Address::of_namespace(&target.namespace);
        let namespace = self.origins.objects.get(&namespace);
        let may_move = target.rbac_kind().is_none()
            && namespace.is_none_or(|origin| {
                !matches!(origin.maker, Maker::User(_)) || origin.time < history.first
            });
        let is_passed = |other: &Observed| {
            may_move && (!(other.stores() || other.removes()) || other.address.is_event())
        };
        let offset = 1 + calls[1..].iter().position(|(other, _)| !is_passed(other))?;
        let (next, _) = calls[offset];
        let is_own = self.origins.maker(target) == Some(Maker::User(call.user));
        (is_own && next.creates() && next.address == *target && self.can_write(next))
            .then_some(offset)
    }

    /// The step for a call, with what its answers show.
    fn answered(&mut self, call: &Observed, history: &History) -> Step {
        let mut step = self.plain(call);
        let target = &call.address;
        let is_awaited = history.succeeded.is_some() && self.origins.is_supplied(target);
        let may_be_absent = (history.missed() && !is_awaited)
            // Without its object, the body of an RBAC write would not be checked.
            || (call.body.is_none() && !self.origins.comes_to_stay(target));
        let needs_object = !(call.verb.is_on_collection() || call.creates() || call.is_review());
        // Roles and bindings are never assumed to exist, and no manifest can put one in `$someNamespace`.
        let is_unheld = target.rbac_kind().is_some() && target.namespace == SOME;
        let habit = self.onboarding.habits.get(call);
        let is_needed =
            habit.is_some_and(|habit| habit.independent.is_some() && !habit.is_optional);
        if target.is_event() && call.stores() && !is_needed {
            step = step.on_error(OnError::Ignore);
        } else if ((may_be_absent && needs_object) || is_unheld)
            && !call.verb.is_on_collection()
            && call.verb != Verb::Delete
        {
            step = step.on(On::NotFound, Vec::new());
        }
        if let Some(habit) = habit {
            return self.with_habit(step, call, habit);
        }
        match history.code.filter(|_| history.succeeded.is_none()) {
            None if history.code.is_none() => step.noting("The log has no answer to this call."),
            Some(409) | None => step,
            Some(404) if needs_object => step,
            Some(code) => step.noting(format!(
                "This failed in the log ({code}). Add `onError: ignore` if the program does without it."
            )),
        }
    }

    fn plain(&mut self, call: &Observed) -> Step {
        let mut call = call.clone();
        if is_generated(&call.address) && call.stores() {
            let first = self
                .first_labels
                .entry(call.address.clone())
                .or_insert(call.labels.clone());
            call.labels.clone_from(first);
        }
        let mut address = self.naming.address(&call.address);
        if !self.knows_name(&call) || call.verb == Verb::DeleteCollection {
            address.name.clear();
        }
        self.write(&call, address)
    }

    /// The step for a call, given its address as a protocol writes it.
    fn write(&self, call: &Observed, address: Address) -> Step {
        let mut written = Call::new(call.verb, address);
        written.subresource.clone_from(&call.subresource);
        written.labels = self.naming.labels(&call.labels);
        let body = call.body.as_ref();
        let mut body = body.map_or(json!({}), |body| {
            self.naming.body(body, &call.address.namespace)
        });
        // A write that changes nothing skips the escalation check, and one that annotates does not.
        let is_own = self.origins.maker(&call.address) == Some(Maker::User(call.user));
        if call.annotates && call.verb != Verb::Create && !is_own && body.is_object() {
            body["metadata"] = json!({"annotations": {"changed": "not copied"}});
        }
        // A step with no body at all is taken to change more than finalizers and owners.
        let is_bare = call.body.is_none() && call.labels.is_empty() && !call.annotates;
        if is_bare
            && call.verb == Verb::Patch
            && call.stores()
            && call.address.rbac_kind().is_some()
        {
            body["metadata"] = json!({"finalizers": []});
        }
        written.body = Some(body);
        Step::call(&written)
    }
}
