//! What a program asks of the API server, before any manifest is known.

use std::collections::BTreeMap;

use rbacproof_model::Verb;
use rbacproof_rbac::Rule;

use super::code::Place;

/// Stands for a name in `resourceNames` that is not known.
pub(super) const SOME_NAME: &str = "";

#[derive(Debug, Default)]
pub(super) struct Needs {
    pub needs: Vec<Need>,
    /// Each call site, with what could not be known there.
    pub sites: BTreeMap<Place, Option<Gap>>,
    /// The arguments that chose what the program does.
    pub chosen_by: Vec<String>,
    pub has_manager: bool,
    /// Whether values were still growing when the analysis stopped.
    pub is_unsettled: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Need {
    pub action: Action,
    pub target: Target,
    pub subresource: String,
    pub when: Option<When>,
    pub at: Place,
    /// The call that handed the object down to a helper.
    pub caller: Option<Place>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Action {
    /// An apply stands for one that creates its object. The authorizer then sees the name.
    Call(Verb),
    /// `list` and `watch`.
    Informer(Scope),
    /// Through a client that may or may not have a cache.
    Read(Verb),
    Event,
    /// A call for leader election.
    Lock(Verb),
    /// A write of a role, with the role's name if it is constant.
    Grant(Verb, Option<String>, Vec<Rule>),
    /// A write of a binding, with the kind and name of its role where they are constant.
    Bind(Verb, Option<String>, Option<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Scope {
    /// Nothing in the program can confine it to namespaces.
    Cluster,
    Unknown,
}

/// A resource, as far as the source names it. It has a kind or a plural.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Target {
    pub group: Option<String>,
    pub kind: Option<String>,
    pub plural: Option<String>,
    /// Whether a marker says that it has no namespace.
    pub is_cluster_scoped: bool,
}

impl Target {
    pub(super) fn resource(group: Option<&str>, plural: &str) -> Self {
        Self {
            group: group.map(String::from),
            plural: Some(plural.to_owned()),
            ..Self::default()
        }
    }

    pub(super) fn kind(group: Option<&str>, kind: &str) -> Self {
        Self {
            group: group.map(String::from),
            kind: Some(kind.to_owned()),
            ..Self::default()
        }
    }
}

/// The condition of a need, in words.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum When {
    /// An option of the program.
    Option(String),
    /// A choice in an object's `spec`. Users may make it at any time, so it seldom excuses a need.
    Spec(String),
    /// Something about the cluster or the object.
    Cluster(&'static str),
}

/// Why a call site is not resolved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Gap {
    Kind,
    Group,
    Rules,
    Role,
    Library,
    OtherIdentity,
}

impl Gap {
    pub(super) fn reason(self) -> &'static str {
        match self {
            Self::Kind => "the kind of the object is not known before the program runs",
            Self::Group => "the resource's API group is in neither the source nor the manifests",
            Self::Rules => "some rules of the role are not known before the program runs",
            Self::Role => "the role that it binds is not known, or is not in the manifests",
            Self::Library => "a library is handed a client, and its source is not here",
            Self::OtherIdentity => "the client acts as another user, or on another cluster",
        }
    }
}
