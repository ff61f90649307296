//! Roles and bindings.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};

use rbacproof_source::Span;

use crate::api::subject::{USER, USER_GROUP};
use crate::{Aggregation, GROUP, Kind, RoleRef, Rule, Subject, User};

/// A role or a binding. A role leaves the binding's fields empty, and a binding the role's.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Object {
    /// Which of the four kinds it is.
    pub kind: Kind,
    /// `metadata.namespace`; empty for none.
    pub namespace: String,
    /// `metadata.name`.
    pub name: String,
    /// `metadata.labels`.
    pub labels: BTreeMap<String, String>,
    /// `metadata.annotations`.
    pub annotations: BTreeMap<String, String>,
    /// `metadata.finalizers`.
    pub finalizers: Vec<String>,
    /// `metadata.ownerReferences`, as written.
    pub owner_references: Vec<serde_json::Value>,
    /// A role's rules.
    pub rules: Vec<Rule>,
    /// A ClusterRole's `aggregationRule`.
    pub aggregation: Option<Aggregation>,
    /// A binding's role.
    pub role_ref: RoleRef,
    /// A binding's subjects.
    pub subjects: Vec<Subject>,
    /// Where and how it was written. Equality and hashing ignore this.
    pub origin: Origin,
}

/// What identifies an object: kind, namespace and name.
pub(crate) type Key<'a> = (Kind, &'a str, &'a str);

impl Object {
    /// An empty object. The namespace is dropped if the kind has none.
    pub fn new(kind: Kind, namespace: impl Into<String>, name: impl Into<String>) -> Self {
        Self {
            kind,
            namespace: if kind.is_namespaced() {
                namespace.into()
            } else {
                String::new()
            },
            name: name.into(),
            labels: BTreeMap::new(),
            annotations: BTreeMap::new(),
            finalizers: Vec::new(),
            owner_references: Vec::new(),
            rules: Vec::new(),
            aggregation: None,
            role_ref: RoleRef::default(),
            subjects: Vec::new(),
            origin: Origin::default(),
        }
    }

    /// A binding of the role's own name that grants it in a namespace, or cluster-wide if that is
    /// empty.
    pub fn binding(role: &Self, namespace: &str, subject: Subject) -> Self {
        let kind = if namespace.is_empty() {
            Kind::ClusterRoleBinding
        } else {
            Kind::RoleBinding
        };
        Self {
            role_ref: RoleRef::new(role.kind, &role.name),
            subjects: vec![subject],
            ..Self::new(kind, namespace, &role.name)
        }
    }

    /// Fills in the API groups that the server fills in.
    pub(crate) fn apply_defaults(&mut self) {
        if self.kind.is_binding() && self.role_ref.api_group.is_empty() {
            self.role_ref.api_group = GROUP.into();
        }
        for subject in &mut self.subjects {
            if subject.api_group.is_empty() && matches!(&*subject.kind, USER | USER_GROUP) {
                subject.api_group = GROUP.into();
            }
        }
    }

    /// Whether this is a binding with a subject that names the user.
    pub fn names(&self, user: &User) -> bool {
        self.subjects
            .iter()
            .any(|subject| subject.names(user, &self.namespace))
    }

    /// Whether this is a binding that counts in the namespace, or cluster-wide if that is empty.
    pub fn counts_in(&self, namespace: &str) -> bool {
        match self.kind {
            Kind::ClusterRoleBinding => true,
            Kind::RoleBinding => !namespace.is_empty() && self.namespace == namespace,
            Kind::ClusterRole | Kind::Role => false,
        }
    }

    pub(crate) fn key(&self) -> Key<'_> {
        (self.kind, &self.namespace, &self.name)
    }

    /// The role that a binding refers to.
    pub(crate) fn role_key(&self) -> Option<Key<'_>> {
        let kind = self.role_ref.role_kind()?;
        Some((kind, kind.scope(&self.namespace), &self.role_ref.name))
    }

    pub(crate) fn selectors(&self) -> &[crate::Selector] {
        self.aggregation
            .as_ref()
            .map_or(&[], |aggregation| &aggregation.selectors)
    }
}

/// `Role team-a/reader` or `ClusterRole view`.
impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.namespace.is_empty() {
            write!(f, "{} {}", self.kind, self.name)
        } else {
            write!(f, "{} {}/{}", self.kind, self.namespace, self.name)
        }
    }
}

/// Where an object was written. All origins are equal, so that they never tell objects apart.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// The object as a whole.
    pub object: Option<Span>,
    /// Each rule, by index. May be shorter than the rules.
    pub rules: Vec<Option<Span>>,
    /// Each subject, by index. May be shorter than the subjects.
    pub subjects: Vec<Option<Span>>,
    /// The `roleRef`.
    pub role_ref: Option<Span>,
    /// The labels.
    pub labels: Option<Span>,
    /// The manifest has no `rules` or `subjects` key, so applying it keeps the stored list.
    pub omits_list: bool,
    /// `metadata.generateName`, if the name only stands in for the one that the server generates.
    pub generate_name: Option<String>,
}

impl Origin {
    /// Where the rule at `index` was written.
    pub fn rule(&self, index: usize) -> Option<&Span> {
        self.rules.get(index)?.as_ref()
    }

    /// Where the subject at `index` was written.
    pub fn subject(&self, index: usize) -> Option<&Span> {
        self.subjects.get(index)?.as_ref()
    }
}

impl PartialEq for Origin {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Origin {}

impl Hash for Origin {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}
