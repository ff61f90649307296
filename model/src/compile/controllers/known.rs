//! What the controllers go by: the objects that the input describes, and what the protocol looks at.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rbacproof_source::Span;
use rbacproof_source::yaml::Node;
use serde_json::Value;

use crate::api::pattern::Pattern;
use crate::compile::bound::{Bound, Claim, Sent};
use crate::{Address, Setup};

/// An object as the manifests have it, or else as the first step that makes it does.
#[derive(Clone)]
pub(super) struct Known {
    pub address: Address,
    /// Null if the input has none.
    pub body: Value,
    pub labels: BTreeMap<String, String>,
    pub is_declared: bool,
    pub tenant: usize,
    pub span: Span,
}

/// The objects, other than roles and bindings, whose addresses `is_wanted` picks.
pub(super) fn objects(
    setup: &Setup,
    bound: &Bound,
    is_wanted: impl Fn(&Address) -> bool,
) -> Vec<Known> {
    let mut all = IndexMap::new();
    for other in setup.manifests.others() {
        let address = Address::of_other(other);
        if is_wanted(&address) {
            let known = Known {
                address: address.clone(),
                body: other.body().map(Node::to_json).unwrap_or_default(),
                labels: other.labels.clone(),
                is_declared: true,
                tenant: 0,
                span: other.span.clone(),
            };
            all.insert(address, known);
        }
    }
    for (task, Sent { call, .. }, span) in bound.calls() {
        if call.may_create() && is_wanted(&call.address) {
            let labels = call.labels.iter();
            let labels = labels.filter_map(|(key, value)| Some((key.clone(), value.clone()?)));
            let known = all.entry(call.address.clone()).or_insert_with(|| Known {
                address: call.address.clone(),
                body: Value::Null,
                labels: labels.collect(),
                is_declared: false,
                tenant: bound.tasks[task].tenant,
                span: span.clone(),
            });
            if known.body.is_null() {
                known.body = call.body.clone().unwrap_or_default();
            }
        }
    }
    all.into_values().collect()
}

/// A step or a goal whose result depends on whether some object is there.
pub(super) struct Look {
    pub pattern: Pattern,
    pub purpose: Looking,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Looking {
    /// A call on the object, or a wait for it.
    Once,
    /// A goal that it is there, and stays.
    ForGood,
    /// A goal or a wait that it is gone.
    Gone,
}

/// Each look at a collection or an object that `is_wanted` picks.
pub(super) fn looks(bound: &Bound, is_wanted: impl Fn(&Address) -> bool) -> Vec<Look> {
    let mut looks = Vec::new();
    let ops = bound.tasks.iter().flat_map(|task| &task.ops);
    let waits = ops.flat_map(|op| &op.guard).map(|it| (it, Looking::Once));
    let goals = bound
        .goals
        .iter()
        .flatten()
        .map(|it| (it, Looking::ForGood));
    for (leaf, purpose) in waits.chain(goals) {
        let (pattern, purpose) = match &leaf.claim {
            Claim::Exists(pattern) => (pattern, purpose),
            Claim::Gone(pattern) => (pattern, Looking::Gone),
            _ => continue,
        };
        if is_wanted(&pattern.address) {
            let pattern = pattern.clone();
            looks.push(Look { pattern, purpose });
        }
    }
    for (_, Sent { call, sought, .. }, span) in bound.calls() {
        if is_wanted(&call.address) {
            let own = (call.is_on_object()).then(|| Pattern::new(call.address.clone(), span));
            looks.extend(sought.clone().or(own).map(|pattern| Look {
                pattern,
                purpose: Looking::Once,
            }));
        }
    }
    looks
}

/// The entries of a mapping of strings, such as labels.
pub(super) fn strings(mapping: &Value) -> BTreeMap<String, String> {
    let entries = mapping.as_object().into_iter().flatten();
    let entries = entries.filter_map(|(key, it)| Some((key.clone(), it.as_str()?.to_owned())));
    entries.collect()
}

/// Whether a selector that is a plain mapping, as a Service's is, picks an object with `labels`.
pub(super) fn picks(selector: &Value, labels: &BTreeMap<String, String>) -> bool {
    let wanted = strings(selector);
    !wanted.is_empty() && wanted.iter().all(|(key, it)| labels.get(key) == Some(it))
}
