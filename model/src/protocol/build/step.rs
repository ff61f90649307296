//! The steps and conditions of a draft.

use indexmap::IndexMap;
use rbacproof_rbac::Rule;
use rbacproof_source::Span;
use serde_json::{Value, json};

use super::{End, OnError, Reach};
use crate::api::call::Labels;
use crate::{Address, Call, Verb};

/// An answer that a step can have a branch for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum On {
    /// A `get` finds its object.
    Found,
    /// The answer is 404.
    NotFound,
    /// A cached `get` finds its object with a deletion timestamp.
    Deleting,
    /// A `create` finds its object there already.
    Exists,
    /// A review says yes.
    Allowed,
    /// A review says no.
    Denied,
}

/// One step of a task. A key that its kind does not take is an error when the draft is parsed.
#[derive(Clone, Debug, Default)]
pub struct Step {
    pub(super) keys: IndexMap<String, Value>,
    /// The steps that stand under some of the keys.
    pub(super) branches: IndexMap<String, Vec<Step>>,
    /// The comment above it.
    pub comment: Option<String>,
    /// Where it came from, such as a line of Go or of a log. Reports point there.
    pub origin: Option<Span>,
    /// Whether it is written as a comment, as a suggestion to the reader.
    pub is_commented_out: bool,
}

impl Step {
    /// A call with no body or labels.
    pub fn new(verb: Verb, address: &Address) -> Self {
        Self::about(verb.name(), address)
    }

    /// Any call. It can add one finalizer and remove one.
    pub fn call(call: &Call) -> Self {
        let owner = call
            .owner
            .iter()
            .map(|owner| owner.in_namespace("").to_string());
        let step = Self::new(call.verb, &call.address)
            .with_any("subresource", call.subresource.clone())
            .labels(&call.labels)
            .with_any("object", call.body.clone())
            .with_any("owner", String::from_iter(owner));
        call.finalizers.iter().fold(step, |step, (name, adds)| {
            step.with(
                if *adds {
                    "addFinalizer"
                } else {
                    "removeFinalizer"
                },
                &**name,
            )
        })
    }

    /// An informer that waits until a matching object exists.
    pub fn awaiting(address: &Address) -> Self {
        Self::about("await", address)
    }

    /// An informer that starts the task again when a matching object changes.
    pub fn rerun_on(address: &Address) -> Self {
        Self::about("changed", address)
    }

    /// A wait until a task is done.
    pub fn after(actor: &str, task: &str) -> Self {
        Self::default().with("after", format!("{actor}.{task}"))
    }

    /// A wait that makes no call.
    pub fn until(condition: Condition) -> Self {
        Self::default().with("until", condition.0.to_json())
    }

    /// An access review of `user`, or else of the caller.
    pub fn review(user: Option<&str>, namespace: &str, rules: &[Rule]) -> Self {
        let step = Self::default().with("review", user.unwrap_or("self"));
        step.with_any("in", namespace).with("rules", json!(rules))
    }

    /// Records an event about an object. `group` is empty or `events.k8s.io`.
    pub fn event(object: &Address, group: &str) -> Self {
        Self::about("event", object).with_any("group", group)
    }

    /// The value for [`Actor::leader_election`](super::Actor::leader_election).
    pub fn leader_election(lease: &str, namespace: &str) -> Self {
        Self::default().with("lease", lease).with("in", namespace)
    }

    /// Sets the labels to write or to match.
    pub fn labels(self, labels: &Labels) -> Self {
        self.with_any("labels", json!(labels))
    }

    /// Makes a `get` or `list` read from a cache.
    pub fn cached(self, reach: Reach) -> Self {
        self.with("cached", json!(reach))
    }

    /// Says where an informer lists.
    pub fn scope(self, reach: Reach) -> Self {
        self.with("scope", json!(reach))
    }

    /// Makes an `apply` a dry run.
    pub fn dry_run(self) -> Self {
        self.with("dryRun", true)
    }

    /// Makes a review send no groups.
    pub fn without_groups(self) -> Self {
        self.with("groups", json!([]))
    }

    /// Makes an `await` wait until nothing matches.
    pub fn gone(self) -> Self {
        self.with("gone", true)
    }

    /// Makes an `await` match only objects with a deletion timestamp, or only those without.
    pub fn deleting(self, has_timestamp: bool) -> Self {
        self.with("deleting", has_timestamp)
    }

    /// Runs `steps` on this answer, and then goes on.
    pub fn on(mut self, answer: On, steps: Vec<Self>) -> Self {
        let key = format!("on{answer:?}");
        let written = steps.iter().filter(|step| !step.is_commented_out);
        self = self.with(&key, Value::from_iter(written.map(Self::to_json)));
        self.branches.insert(key, steps);
        self
    }

    /// Runs `steps` on this answer, and then ends the pass.
    pub fn ends_on(self, answer: On, steps: Vec<Self>, end: End) -> Self {
        let mut step = self.on(answer, steps);
        if let Some(Value::Array(items)) = step.keys.get_mut(&format!("on{answer:?}")) {
            items.push(json!(end));
        }
        step
    }

    /// Treats this answer as an error.
    pub fn fails_on(mut self, answer: On) -> Self {
        let key = format!("on{answer:?}");
        self.branches.shift_remove(&key);
        self.with(&key, "error")
    }

    /// Says what follows an error.
    pub fn on_error(self, then: OnError) -> Self {
        self.with("onError", json!(then))
    }

    /// Whether two steps do the same, whatever their comments and origins.
    pub fn is_like(&self, other: &Self) -> bool {
        self.keys == other.keys
    }

    /// Sets the comment.
    pub fn noting(mut self, comment: impl Into<String>) -> Self {
        self.comment = Some(comment.into());
        self
    }

    /// Sets the origin.
    pub fn at(mut self, origin: &Span) -> Self {
        self.origin = Some(origin.clone());
        self
    }

    pub(super) fn about(key: &str, address: &Address) -> Self {
        let step = Self::default().with(key, address.in_namespace("").to_string());
        step.with_any("in", &*address.namespace)
    }

    pub(super) fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.keys.insert(key.to_owned(), value.into());
        self
    }

    /// As [`Self::with`], unless the value is null, or an empty text or mapping.
    pub(super) fn with_any(self, key: &str, value: impl Into<Value>) -> Self {
        match value.into() {
            value if [json!(null), json!(""), json!({})].contains(&value) => self,
            value => self.with(key, value),
        }
    }

    pub(super) fn to_json(&self) -> Value {
        self.keys.clone().into_iter().collect()
    }
}

/// A goal, or what [`Step::until`] waits for.
#[derive(Clone, Debug)]
pub struct Condition(pub(super) Step);

impl Condition {
    /// The task is done.
    pub fn done(actor: &str, task: &str) -> Self {
        Self(Step::default().with("done", format!("{actor}.{task}")))
    }

    /// An object with these labels exists.
    pub fn exists(address: &Address, labels: &Labels) -> Self {
        Self(Step::about("exists", address).labels(labels))
    }

    /// No object with these labels exists.
    pub fn gone(address: &Address, labels: &Labels) -> Self {
        Self(Step::about("gone", address).labels(labels))
    }

    /// All of these hold.
    pub fn all(parts: &[Self]) -> Self {
        if let [only] = parts {
            return only.clone();
        }
        let parts = parts.iter().map(|part| part.0.to_json());
        Self(Step::default().with("all", Value::from_iter(parts)))
    }

    /// Says what a user sees while it is false.
    pub fn symptom(self, text: &str) -> Self {
        Self(self.0.with("symptom", text))
    }
}
