//! Steps that wait. Each waits for something that came earlier in the log, or that the tenant makes
//! unaided, so that no two actors can wait for each other.

use rbacproof_model::build::{Condition, OnError, Reach, Step};
use rbacproof_model::{Address, Verb};

use super::Planner;
use crate::fold::origins::Maker;
use crate::fold::tasks::Unit;
use crate::observed::{Labels, Observed, Time};

impl Planner<'_> {
    pub(super) fn informer(&mut self, unit: &mut Unit) {
        let (list, _) = unit.calls[0];
        let watch = list.with_verb(Verb::Watch);
        let habit = self.onboarding.habits.get(&watch);
        let needs_watch =
            habit.is_some_and(|habit| habit.independent.is_some() && !habit.is_optional);
        unit.is_informer = true;
        // An `await` hides the name from the authorizer, and never gives up.
        let is_plain = !list.address.name.is_empty() || self.is_optional(list);
        let mut step = self.plain(list);
        if self.is_optional(list) {
            step = step
                .on_error(OnError::Ignore)
                .noting("The tenant got ready without this informer.");
        } else if !is_plain {
            step = self.cache(step, unit);
        }
        unit.steps.push(step);
        if needs_watch {
            let note = "The tenant did not get ready without this watch.";
            unit.steps.push(self.plain(&watch).noting(note));
        } else if is_plain {
            unit.steps
                .push(self.plain(&watch).on_error(OnError::Ignore));
        }
    }

    /// An `await` if the informer has something to wait for, and otherwise its `list` from a cache.
    fn cache(&mut self, plain: Step, unit: &mut Unit) -> Step {
        let (list, _) = unit.calls[0];
        self.origins.supply_for(list, unit.time);
        let Some((object, time)) = self.awaited(list, unit.time) else {
            return plain.cached(match &*list.address.namespace {
                "" => Reach::Cluster,
                _ => Reach::Namespace,
            });
        };
        let labels = self
            .naming
            .labels(&self.origins.select(&object, &list.labels));
        let mut step = Step::awaiting(&self.naming.address(&object)).labels(&labels);
        if list.address.namespace != object.namespace {
            step = step.scope(Reach::Cluster);
        }
        (unit.time, unit.object) = (time, Some(object));
        step
    }

    /// What an informer that starts at `start` waits for, and where in the order that step goes.
    fn awaited(&self, list: &Observed, start: Time) -> Option<(Address, Time)> {
        let object = self.origins.awaited_by(list)?;
        if self.origins.is_supplied(object) {
            return Some((object.clone(), start));
        }
        // The list moves with the wait, and must not move past a write that could allow it.
        let time = self.origins.objects.get(object)?.time.max(start);
        let mut calls = self.onboarding.calls.iter();
        let is_passed =
            calls.any(|(call, seen)| call.changes_policy() && (start..=time).contains(&seen.first));
        (!is_passed).then(|| (object.clone(), time))
    }

    /// A wait for the call's object, if another actor creates it. A retry would work too, but the wait stays
    /// right if the user later edits `onError`.
    pub(super) fn wait_before(&mut self, call: &Observed, now: Time) -> Option<Step> {
        let namespace = Address::of_namespace(call.address.home());
        let may_give_up = self.onboarding.habits.contains_key(call);
        let is_due = |object: &&Address| {
            let Some(origin) = self.origins.objects.get(*object) else {
                return false;
            };
            let is_anothers = match origin.maker {
                Maker::User(user) => {
                    let is_own_copy =
                        call.verb == Verb::Create && call.creates() && **object == call.address;
                    user != call.user && origin.time < now && !is_own_copy && !object.is_event()
                }
                Maker::Tenant => {
                    (object.is_namespace() || call.verb == Verb::Apply || may_give_up)
                        && (origin.time <= now || self.origins.is_supplied(object))
                }
                Maker::Nobody => false,
            };
            is_anothers && self.origins.can_wait(call.user, object)
        };
        let object = [&call.address, &namespace]
            .into_iter()
            .filter(is_due)
            .find(|object| !self.awaited.contains(*object))?
            .clone();
        self.wait_for(object)
    }

    /// A wait until the object exists, unless the task has waited for it already.
    pub(super) fn wait_for(&mut self, object: Address) -> Option<Step> {
        let exists = Condition::exists(&self.naming.address(&object), &Labels::new());
        self.note_wait(object).then(|| Step::until(exists))
    }

    /// Whether this is the task's first wait for the object.
    pub(super) fn note_wait(&mut self, object: Address) -> bool {
        let namespace = Address::of_namespace(object.home());
        let is_first = self.awaited.insert(object);
        self.awaited.insert(namespace);
        is_first
    }
}
