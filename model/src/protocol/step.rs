//! One step of a task.

use rbacproof_source::Span;
use serde_json::Value;

use super::Verb;
use super::condition::Condition;
use super::selector::Selector;
use super::text::Text;
use crate::Propagation;
use crate::api::reply::Outcome;

#[derive(Debug)]
pub(crate) struct Step {
    pub action: Action,
    /// What must hold at the very moment of the action.
    pub only_when: Option<Condition>,
    pub on_error: OnError,
    /// Whether it is a call that is retried only because it has no `onError`.
    pub retries_by_default: bool,
    pub branches: Vec<(Outcome, Branch)>,
    /// The branches after which the task does not go on to the next step.
    pub ends: Vec<(Outcome, End)>,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum Action {
    Call {
        verb: Verb,
        target: Selector,
        subresource: Option<String>,
        body: Option<Value>,
        /// The read is answered from an informer's cache.
        cached: Option<Reach>,
        options: Options,
    },
    /// An informer. With `gone`, it waits until nothing matches.
    Await {
        target: Selector,
        reach: Reach,
        gone: bool,
    },
    /// A wait that makes no call: `until`, and `after`.
    Until(Condition),
    /// An access review of `user`, or of the caller.
    Review {
        user: Option<Text>,
        /// The groups that it sends, if the step says.
        groups: Option<Vec<Text>>,
        namespace: Text,
        rules: Value,
    },
}

/// What a task does after a call fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum OnError {
    /// The same call again.
    Retry,
    /// Its first step.
    Requeue,
    /// Nothing: it stops, not done.
    Abort,
    /// The next step.
    Ignore,
}

/// What follows one kind of answer.
#[derive(Debug)]
pub(crate) enum Branch {
    /// These steps, and then the next step.
    Steps(Vec<Step>),
    /// Whatever `onError` says.
    Error,
}

/// How a branch ends the task's pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum End {
    /// The task is done.
    Return,
    /// It goes back to its first step.
    Requeue,
}

/// How far an informer's list and watch reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Reach {
    /// The namespace of its object.
    Namespace,
    /// All namespaces.
    Cluster,
}

/// The options of a request that the step gives.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Options {
    pub force: Option<bool>,
    pub is_dry_run: bool,
    pub propagation: Option<Propagation>,
}
