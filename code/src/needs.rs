//! What a program asks of the API server. These types know no language and no manifest.

use rbacproof_model::Verb;
use rbacproof_rbac::{Catalog, Rule};
use rbacproof_source::Span;

use crate::table::Id;
use crate::{Alternatives, Conditions, Guard, NameExpression, SubjectId, Task};

/// Stands for a name in `resourceNames` that is not known.
pub const SOME_NAME: &str = "";

pub(crate) const OWNERS_ARE_CHECKED: &str =
    "the cluster enables OwnerReferencesPermissionEnforcement, as OpenShift does";

/// An executable that a repository builds.
#[derive(Debug)]
pub struct Program {
    /// Its folder in Go, and else its first file, from the repository's root, which is `.`.
    pub folder: String,
    /// The name that its build would give it.
    pub name: String,
    /// Whether it is one workload's script, which no other can be running.
    pub is_of_workload: bool,
}

impl Program {
    pub(crate) fn new(folder: &str, name: &str) -> Self {
        Self {
            folder: folder.to_owned(),
            name: name.to_owned(),
            is_of_workload: false,
        }
    }
}

/// All that a program asks of the API server, however it is started.
#[derive(Debug, Default)]
pub struct Needs {
    /// The distinct calls.
    pub needs: Vec<Need>,
    /// Where calls are made. A place is here once more for each thing that is not known there.
    pub sites: Vec<Site>,
    /// Whether it starts a manager, whose clients read through a cache.
    pub has_manager: bool,
    /// What the guards of its needs and sites mean.
    pub conditions: Conditions,
    /// Its reconcilers, handlers and workers, each with the order of its calls.
    pub tasks: Vec<Task>,
    /// By [`SubjectId`].
    pub subjects: Vec<Subject>,
}

impl Needs {
    /// What a name that comes from an event is the name of.
    pub fn subject(&self, id: SubjectId) -> &Subject {
        &self.subjects[id.index()]
    }

    pub(crate) fn guards(&mut self) -> impl Iterator<Item = &mut Guard> {
        let filters = self.subjects.iter_mut().flat_map(|it| &mut it.filters);
        (self.needs.iter_mut().flat_map(Need::guards))
            .chain(self.sites.iter_mut().map(|site| &mut site.guard))
            .chain(self.tasks.iter_mut().flat_map(Task::guards))
            .chain(filters)
    }
}

/// A place in the source that calls the API.
#[derive(Clone, Debug)]
pub struct Site {
    /// Where it is.
    pub at: Span,
    /// What could not be known there.
    pub gap: Option<Gap>,
    /// When it is reached in this way.
    pub guard: Guard,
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
    /// Where it is made, or which namespaces an informer covers. An empty text stands for all.
    pub namespace: Alternatives,
    /// The name of its object. An empty text stands for a whole collection.
    pub name: Alternatives,
    /// The subjects of the binding that it writes.
    pub grantees: Vec<Grantee>,
    /// When it is made.
    pub guard: Guard,
    /// What must also be so of the cluster or the object, in words.
    pub only_if: Option<&'static str>,
    /// Whether the program goes on if it is refused.
    pub is_tolerated: bool,
    /// Whether it watches the kind that a controller is for.
    pub is_controlled: bool,
    /// Where it is made.
    pub at: Span,
    /// The call that handed the object down to a helper.
    pub caller: Option<Span>,
    /// The import path of the library that makes it, when called at `at`.
    pub library: Option<&'static str>,
    /// The manifest that its object is decoded from.
    pub manifest: Option<Span>,
    /// The reason that a comment gives for not reporting it.
    pub set_aside: Option<String>,
}

impl Need {
    /// A call of the program's own, whose namespace and name are not known.
    pub(crate) fn new(action: Action, target: Target, at: Span, guard: Guard) -> Self {
        Self {
            action,
            target,
            subresource: String::new(),
            namespace: Vec::new(),
            name: Vec::new(),
            grantees: Vec::new(),
            guard,
            only_if: None,
            is_tolerated: false,
            is_controlled: false,
            at,
            caller: None,
            library: None,
            manifest: None,
            set_aside: None,
        }
    }

    pub(crate) fn guards(&mut self) -> impl Iterator<Item = &mut Guard> {
        let of_grantees = self.grantees.iter_mut().flat_map(|it| {
            let names = it.namespace.iter_mut().chain(&mut it.name);
            names.map(|(_, guard)| guard).chain([&mut it.guard])
        });
        let names = self.namespace.iter_mut().chain(&mut self.name);
        names
            .map(|(_, guard)| guard)
            .chain(of_grantees)
            .chain([&mut self.guard])
    }
}

/// What a call does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// An apply stands for one that creates its object. The authorizer then sees the name.
    Call(Verb),
    /// `list` and `watch`.
    Informer,
    /// A `get` from an informer's cache. It sends no request, so only a [`Task`] has it.
    CachedGet,
    /// Through a client that may or may not have a cache.
    Read(Verb),
    /// An event is recorded, and a refusal only logged.
    Event,
    /// A call for leader election.
    Lock(Verb),
    /// A write of a role, with some of its rules.
    Grant(Verb, Vec<Rule>),
    /// A write of a binding, with the kind and name of its role where they are known.
    Bind(Verb, Option<String>, Option<NameExpression>),
}

impl Action {
    /// The verb of a call that is sent for one object or collection, or answered from a cache.
    pub fn verb(&self) -> Option<Verb> {
        match self {
            Self::Informer | Self::Event => None,
            Self::CachedGet => Some(Verb::Get),
            Self::Call(verb)
            | Self::Read(verb)
            | Self::Lock(verb)
            | Self::Grant(verb, _)
            | Self::Bind(verb, ..) => Some(*verb),
        }
    }
}

/// A subject of a binding that the program writes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Grantee {
    /// `ServiceAccount`, `User` or `Group`.
    pub kind: &'static str,
    /// The namespace of a ServiceAccount.
    pub namespace: Alternatives,
    /// Its name.
    pub name: Alternatives,
    /// When it is in the binding.
    pub guard: Guard,
}

/// A kind of object whose namespace or name the program uses.
#[derive(Clone, Debug, Default)]
pub struct Subject {
    /// Its resource, if that is known.
    pub target: Option<Target>,
    /// Whether the program handles its events.
    pub is_watched: bool,
    /// When each predicate lets one of those events through.
    pub filters: Vec<Guard>,
}

/// A resource, as far as the source names it. It has a kind, a plural or a word.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Target {
    /// The API group.
    pub group: Option<String>,
    /// What a generated client calls the group, in lower case, if the group itself is not known.
    pub group_word: Option<String>,
    /// `ConfigMap`
    pub kind: Option<String>,
    /// `configmaps`
    pub plural: Option<String>,
    /// Whether a marker says that it has no namespace.
    pub is_cluster_scoped: bool,
    /// What kubectl would take for it: a plural, a singular or a short name, perhaps with its group.
    pub word: Option<String>,
    /// Whether it is none of Kubernetes' own.
    pub is_custom: bool,
    /// Whether the call is made only where the cluster serves the resource and the subresource.
    pub is_optional: bool,
}

impl Target {
    pub(crate) fn named(word: &str) -> Self {
        match Catalog::shared().resolve(word) {
            Some(known) => Self::resource(Some(&known.group), &known.plural),
            None => Self {
                word: Some(word.to_lowercase()),
                ..Self::default()
            },
        }
    }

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

/// Why a call site is not resolved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Gap {
    /// The object's kind is data.
    Kind,
    /// The resource's API group is not known.
    Group,
    /// A role's rules are data.
    Rules,
    /// A binding's role is not known.
    Role,
    /// A library that is not modelled is handed a client, or may make one.
    Library,
    /// The client is not the program's own.
    OtherIdentity,
    /// The function that is called was widened.
    Function,
    /// It looks like an API call, and no program was seen to reach it.
    Unreached,
}

impl Gap {
    /// The same, in words.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Kind => "the kind of the object is not known before the program runs",
            Self::Group => "the resource's API group is in neither the source nor the manifests",
            Self::Rules => "some rules of the role are not known before the program runs",
            Self::Role => "the role that it binds is not known, or is not in the manifests",
            Self::Library => "a library that is not modelled is handed a client, or may make one",
            Self::OtherIdentity => "the client acts as another user, or on another cluster",
            Self::Function => "the function that is called here was not followed",
            Self::Unreached => "it looks like an API call, but no path from `main` was found",
        }
    }
}
