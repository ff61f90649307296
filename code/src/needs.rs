//! What a program asks of the API server. These types know no language and no manifest.

use std::collections::BTreeMap;

use rbacproof_model::Verb;
use rbacproof_rbac::Rule;
use rbacproof_source::Span;

/// Stands for a name in `resourceNames` that is not known.
pub const SOME_NAME: &str = "";

/// An executable that a repository builds.
#[derive(Debug)]
pub struct Program {
    /// From the repository's root, which is `.`.
    pub folder: String,
    /// The name that its build would give it.
    pub name: String,
}

/// How a program is started.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Launch {
    /// The executable's path, if the container starts the program by name.
    pub path: Option<String>,
    /// Without the program's name. Absent if no workload says: flags then have their defaults.
    pub arguments: Option<Vec<String>>,
    /// A variable that is filled in at run time has no value.
    pub environment: BTreeMap<String, Option<String>>,
}

/// All that a program asks of the API server, when it is started in one way.
#[derive(Debug, Default)]
pub struct Needs {
    /// The distinct calls.
    pub needs: Vec<Need>,
    /// Each call site, with what could not be known there.
    pub sites: Vec<(Span, Option<Gap>)>,
    /// The arguments that chose what the program does.
    pub chosen_by: Vec<String>,
    /// Whether it starts a manager, whose clients read through a cache.
    pub has_manager: bool,
    /// Whether values were still growing when the analysis stopped.
    pub is_unsettled: bool,
}

/// One call.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Need {
    /// What it does.
    pub action: Action,
    /// The resource that it does it to.
    pub target: Target,
    /// Empty for the resource itself.
    pub subresource: String,
    /// The condition under which it is made.
    pub when: Option<When>,
    /// Where it is made.
    pub at: Span,
    /// The call that handed the object down to a helper.
    pub caller: Option<Span>,
    /// The reason that a comment gives for not reporting it.
    pub set_aside: Option<String>,
}

/// What a call does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// An apply stands for one that creates its object. The authorizer then sees the name.
    Call(Verb),
    /// `list` and `watch`.
    Informer(Scope),
    /// Through a client that may or may not have a cache.
    Read(Verb),
    /// An event is recorded, and a refusal only logged.
    Event,
    /// A call for leader election.
    Lock(Verb),
    /// A write of a role, with the role's name if it is constant.
    Grant(Verb, Option<String>, Vec<Rule>),
    /// A write of a binding, with the kind and name of its role where they are constant.
    Bind(Verb, Option<String>, Option<String>),
}

/// The namespaces that an informer covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    /// Nothing in the program can confine it to namespaces.
    Cluster,
    /// An option may confine it.
    Unknown,
}

/// A resource, as far as the source names it. It has a kind or a plural.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Target {
    /// The API group.
    pub group: Option<String>,
    /// `ConfigMap`
    pub kind: Option<String>,
    /// `configmaps`
    pub plural: Option<String>,
    /// Whether a marker says that it has no namespace.
    pub is_cluster_scoped: bool,
}

impl Target {
    pub(crate) fn resource(group: Option<&str>, plural: &str) -> Self {
        Self {
            group: group.map(String::from),
            plural: Some(plural.to_owned()),
            ..Self::default()
        }
    }

    pub(crate) fn kind(group: Option<&str>, kind: &str) -> Self {
        Self {
            group: group.map(String::from),
            kind: Some(kind.to_owned()),
            ..Self::default()
        }
    }
}

/// The condition of a need, in words.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum When {
    /// An option of the program.
    Option(String),
    /// A choice in an object's `spec`. Users may make it at any time, so it seldom excuses a need.
    Spec(String),
    /// Something about the cluster or the object.
    Cluster(&'static str),
}

/// Why a call site is not resolved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    /// The object's kind is data.
    Kind,
    /// The resource's API group is not known.
    Group,
    /// A role's rules are data.
    Rules,
    /// A binding's role is not known.
    Role,
    /// A library is handed a client.
    Library,
    /// The client is not the program's own.
    OtherIdentity,
}

impl Gap {
    /// The same, in words.
    pub fn reason(self) -> &'static str {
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
