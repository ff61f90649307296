//! Which rule allowed a call, what existed at the time, and who needs which permission.

use rbacproof_properties::Effect;
use serde::{Deserialize, Serialize};

use crate::{Location, Permission, Reason};

/// A permission that the server looked for, and what it found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Decision {
    /// What was asked, such as `get pods named web in shop`. One rule can answer several questions.
    pub requests: Vec<String>,
    /// Why it was asked.
    pub reason: Reason,
    /// What allows it. If absent: nothing does.
    pub grant: Option<Grant>,
}

/// What gives a user a permission.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "by", rename_all = "camelCase")]
pub enum Grant {
    /// The user is in `system:masters`.
    Masters,
    /// A rule that the user holds through a binding.
    Rule {
        /// The binding's kind and name.
        binding: String,
        /// The kind and name of the role in which the rule was written.
        role: String,
        /// The role that the binding refers to, if that is another one, which aggregates the rule.
        #[serde(
            rename = "aggregatedInto",
            default,
            skip_serializing_if = "Option::is_none"
        )]
        aggregated_into: Option<String>,
        /// The rule, as one line of YAML.
        rule: String,
        /// Where the manifests state the rule, if they do.
        location: Option<Location>,
        /// Whether the protocol itself makes the binding.
        provisioned: bool,
    },
}

/// An object that the protocol touches, through a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ObjectHistory {
    /// As a protocol writes it. A `*` stands for the generated part of a name.
    pub object: String,
    /// How it is at first, and after each step that changes that.
    pub versions: Vec<ObjectVersion>,
}

/// How an object is from some step on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ObjectVersion {
    /// How many steps have been taken.
    pub after: usize,
    /// How many copies exist: none, one, or under a generated name two, for two or more.
    pub copies: usize,
    /// The labels, finalizers, owners and deletion timestamp that the protocol has given it, in words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub metadata: Vec<String>,
}

/// A permission that some step of the protocol takes, whether or not a run gets that far.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NeededPermission {
    /// The narrowest grant that will do.
    #[serde(flatten)]
    pub permission: Permission,
    /// The steps that take it.
    pub uses: Vec<Use>,
    /// What gives it: at the start, or else in the course of a run. If absent: nothing does.
    pub grant: Option<Grant>,
    /// What comes of its absence, if it is missing. It can be, in spite of a grant that comes too
    /// late or does not last.
    pub effect: Option<Effect>,
}

/// A step that takes a permission.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Use {
    /// Whose step it is, as `actor.task`.
    pub task: String,
    /// Why it takes the permission.
    pub reason: Reason,
    /// The step in the protocol.
    pub location: Option<Location>,
}
