//! Steps that wait. Each waits for something that came earlier in the log, or that the tenant makes
//! unaided, so that no two actors can wait for each other.

use super::Planner;
use crate::draft::Step;
use crate::learn::call::{Call, Target, Time};
use crate::learn::origins::Maker;

impl Planner<'_> {
    pub(super) fn informer(&mut self, list: &Call, time: Time) -> Vec<(Time, Step)> {
        // An `await` hides the name from the authorizer.
        if list.target.name.is_empty() {
            self.origins.supply_for(list, time);
            if let Some((object, time)) = self.awaited(list, time) {
                let labels = self.origins.select(&object, &list.labels);
                let spans_namespaces = list.target.namespace != object.namespace;
                let step = self
                    .about("await", &object)
                    .with_any("labels", self.naming.labels(&labels))
                    .with_any("scope", if spans_namespaces { "cluster" } else { "" });
                self.awaited
                    .extend([Target::of_namespace(object.home()), object]);
                return vec![(time, step)];
            }
            let (everywhere, step) = (list.target.namespace.is_empty(), self.plain(list));
            return vec![(
                time,
                step.with("cached", if everywhere { "cluster" } else { "namespace" }),
            )];
        }
        let watch = self
            .plain(&list.with_verb("watch"))
            .with("onError", "ignore");
        vec![(time, self.plain(list)), (time, watch)]
    }

    /// What an informer that starts at `start` waits for, and where in the order that step goes.
    fn awaited(&self, list: &Call, start: Time) -> Option<(Target, Time)> {
        let object = self.origins.awaited_by(list)?;
        if self.origins.is_supplied(object) {
            return Some((object.clone(), start));
        }
        // The list moves with the wait, and must not move past a write that could allow it.
        let time = self.origins.objects.get(object)?.time.max(start);
        let mut calls = self.timeline.calls.iter();
        let is_passed =
            calls.any(|(call, seen)| call.changes_policy() && (start..=time).contains(&seen.first));
        (!is_passed).then(|| (object.clone(), time))
    }

    /// A wait for what the call is about, if it is another's to make. A retry would do as well, but
    /// the wait stays right when the reader changes `onError`.
    pub(super) fn wait_before(&mut self, call: &Call, now: Time) -> Option<Step> {
        let namespace = Target::of_namespace(call.target.home());
        let is_due = |object: &&Target| {
            let Some(origin) = self.origins.objects.get(*object) else {
                return false;
            };
            let is_anothers = match origin.maker {
                Maker::User(user) => {
                    let is_own_copy =
                        call.verb == "create" && call.creates() && **object == call.target;
                    user != call.user && origin.time < now && !is_own_copy && !object.is_event()
                }
                Maker::Tenant => {
                    (object.is_namespace() || call.verb == "apply")
                        && (origin.time <= now || self.origins.is_supplied(object))
                }
                Maker::Nobody => false,
            };
            is_anothers && self.origins.can_wait(call.user, object)
        };
        let object = [&call.target, &namespace]
            .into_iter()
            .filter(is_due)
            .find(|object| !self.awaited.contains(*object))?
            .clone();
        let step = Step::new("until", self.about("exists", &object));
        self.awaited.extend([namespace, object]);
        Some(step)
    }

    fn about(&self, key: &'static str, object: &Target) -> Step {
        Step::new(key, self.naming.path(object))
            .with_any("in", self.naming.namespace(&object.namespace))
    }
}
