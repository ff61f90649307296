//! The cause of a refusal.

use rbacproof_rbac::{Kind, Request, Rule, User};

/// The identity of a refusal: those with equal causes are merged.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Cause {
    Unauthorized(User, Request),
    Escalation(Escalation),
    OnKind(OnKind),
    Other {
        resource: String,
        note: &'static str,
    },
}

/// A write of a role or binding that grants more than its writer holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Escalation {
    pub user: User,
    /// If absent: the start of the message is not in the log.
    pub kind: Option<Kind>,
    pub name: String,
    /// Only an audit event tells.
    pub namespace: Option<String>,
    pub rules: Vec<Rule>,
}

/// Permissions that a message gives by kind, and not by resource.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct OnKind {
    /// If absent: the controller that wrote the log.
    pub user: Option<User>,
    pub verbs: Vec<String>,
    pub group: String,
    pub kind: String,
    pub subresource: String,
    pub namespace: String,
}

impl Cause {
    /// Drops names and namespaces, so that the number of distinct causes stays bounded.
    pub(super) fn widen(&mut self) {
        match self {
            Self::Unauthorized(_, request) => *request = request.clone().named("").in_namespace(""),
            Self::Escalation(it) => (it.name, it.namespace) = (String::new(), None),
            Self::OnKind(it) => it.namespace.clear(),
            Self::Other { resource, .. } => resource.clear(),
        }
    }
}
