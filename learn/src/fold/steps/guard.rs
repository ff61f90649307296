//! Creates that a program makes only after it has looked for the object.
//!
//! The server charges a quota before it sees that an object exists. So a create that is written
//! without its look would be refused on a second pass, where the program makes none.

use rbacproof_model::Verb;
use rbacproof_model::build::{On, OnError, Reach, Step};

use super::Planner;
use crate::observed::{Form, Observed, Time};

impl Planner<'_> {
    /// Puts `step`, a create that was first made at `time`, in a branch of the read that checks for its
    /// object.
    pub(super) fn guarded(&mut self, step: Step, create: &Observed, time: Time) -> Step {
        if !self.looks_first(create) || create.address.is_seed() {
            return step;
        }
        match self
            .earlier_get(create, time)
            .or_else(|| self.cached_get(create))
        {
            Some(look) => look.on(On::NotFound, vec![self.looking_again(step, create)]),
            None => step,
        }
    }

    /// The create in a branch. If it was not repeated once it had taken effect, an error leads back to the read.
    pub(super) fn looking_again(&self, step: Step, create: &Observed) -> Step {
        if self.looks_first(create) {
            step.on_error(OnError::Requeue)
        } else {
            step
        }
    }

    /// The earlier `get` that did not find the object. Repeating it needs no new permission.
    fn earlier_get(&mut self, create: &Observed, time: Time) -> Option<Step> {
        let (get, _) = self.onboarding.calls.iter().find(|(call, seen)| {
            (call.user, call.verb, &call.address) == (create.user, Verb::Get, &create.address)
                && call.form == Form::Plain
                && call.subresource.is_none()
                && seen.missed()
                && seen.first < time
        })?;
        let note = "The program made this create because the `get` above found nothing.";
        (!self.is_optional(get)).then(|| self.plain(get).noting(note))
    }

    /// A read from the cache of an informer that has the object.
    fn cached_get(&self, create: &Observed) -> Option<Step> {
        let (calls, object) = (&self.onboarding.calls, &create.address);
        let (list, _) = calls.iter().find(|(list, seen)| {
            let listed = &list.address;
            (list.user, list.verb) == (create.user, Verb::List)
                && listed.is(&object.api_group, &object.resource)
                && listed.name.is_empty()
                && (listed.namespace.is_empty() || listed.namespace == object.namespace)
                && seen.succeeded.is_some()
                && !self.is_optional(list)
                && calls
                    .iter()
                    .any(|(it, _)| *it == list.with_verb(Verb::Watch))
        })?;
        let reach = match list.address.namespace.as_str() {
            "" => Reach::Cluster,
            _ => Reach::Namespace,
        };
        let note = "Once the object was there, the program did not create it again.";
        let get = Step::new(Verb::Get, &self.naming.address(object));
        Some(get.cached(reach).noting(note))
    }

    fn looks_first(&self, create: &Observed) -> bool {
        let habit = self.onboarding.habits.get(create);
        habit.is_some_and(|habit| habit.looks_first)
    }
}
