//! What an audit can find.

use std::fmt;
use std::str::FromStr;

use rbacproof_properties::Danger;
use rbacproof_rbac::{Impersonation, Request, Rule};
use rbacproof_source::Span;
use serde::{Deserialize, Serialize};

/// One excess of access that one identity has.
#[derive(Clone, Debug)]
pub struct Finding {
    /// A unique id. It changes when the finding's content does, but not when lines move.
    pub id: String,
    /// The user's name, or `group:NAME`.
    pub user: String,
    /// What was found.
    pub substance: Substance,
}

/// What a finding is about.
#[derive(Clone, Debug)]
pub enum Substance {
    /// A shortest way to permissions that the identity does not hold. It has at least one hop.
    Escalation(Vec<Hop>),
    /// What one binding grants and the protocol has no use for.
    Unused {
        /// The binding, as in `RoleBinding shop/worker`.
        binding: String,
        /// Its role.
        role: String,
        /// Whether the role also serves others, who may need more of it.
        shared: bool,
        /// Each permission.
        grants: Vec<Unused>,
    },
}

impl Finding {
    /// How grave it is.
    pub fn severity(&self) -> Severity {
        match &self.substance {
            Substance::Escalation(hops) => match hops.last().map(|hop| &hop.target) {
                Some(Target::ClusterAdmin) if hops.iter().all(|hop| hop.assumes.is_none()) => {
                    Severity::High
                }
                Some(Target::HoldersOf(_)) => Severity::Low,
                _ => Severity::Medium,
            },
            Substance::Unused { grants, .. } if grants.iter().any(|it| it.danger().is_some()) => {
                Severity::Medium
            }
            Substance::Unused { .. } => Severity::Low,
        }
    }
}

/// How severe a finding is. A more severe one compares greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// A harmless grant is unused, or an identity can only pass on what it holds.
    Low,
    /// An identity can get more than it holds, holds a grave permission, or leaves a dangerous
    /// one unused.
    Medium,
    /// An identity is cluster-admin, or its grants alone can make it so.
    High,
}

impl Severity {
    /// `low`, `medium` or `high`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
        }
    }
}

impl FromStr for Severity {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let mut all = [Self::Low, Self::Medium, Self::High].into_iter();
        all.find(|severity| severity.name() == name)
            .ok_or("expected `low`, `medium` or `high`")
    }
}

/// One move on the way to more permissions.
#[derive(Clone, Debug)]
pub struct Hop {
    /// The kind of move.
    pub technique: Technique,
    /// The grants that it takes.
    pub means: Vec<Means>,
    /// The role that it binds or writes.
    pub role: Option<String>,
    /// A condition that must also hold, and that RBAC objects do not show.
    pub assumes: Option<&'static str>,
    /// Where it leads.
    pub target: Target,
}

impl Hop {
    /// Whether it takes on an identity for some requests only.
    pub fn is_constrained(&self) -> bool {
        let mut verbs = self.means.iter().map(|means| &means.request.verb);
        verbs.any(|verb| Impersonation::from_verb(verb).is_some())
    }
}

/// A kind of move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Technique {
    /// No move at all: the identity holds every permission.
    Holds,
    /// Writes rules that it does not hold into a role.
    Escalate,
    /// Binds itself to a role that it does not hold.
    Bind,
    /// Writes a ClusterRole that is aggregated into another.
    Aggregation,
    /// Sends its requests as somebody else.
    Impersonate,
    /// Asks for a ServiceAccount's token.
    Token,
    /// Starts a pod under a ServiceAccount.
    Workload,
    /// Has Flux apply objects under another identity.
    GitOps,
    /// Reads a ServiceAccount's token from a Secret.
    TokenSecret,
    /// Runs code in a pod that has a ServiceAccount's token.
    Exec,
    /// Approves its own request for somebody else's client certificate.
    Certificate,
    /// Reads Secrets of any name in any namespace.
    Secrets,
    /// Writes the configuration of an admission webhook, or a MutatingAdmissionPolicy.
    Webhook,
    /// Calls the kubelet's API through `nodes/proxy`.
    Kubelet,
}

impl Technique {
    /// The first part of a finding's id. The manual has an entry for each.
    pub fn name(self) -> &'static str {
        match self {
            Self::Holds => "holds",
            Self::Escalate => "escalate",
            Self::Bind => "bind",
            Self::Aggregation => "aggregation",
            Self::Impersonate => "impersonate",
            Self::Token => "token",
            Self::Workload => "workload",
            Self::GitOps => "gitops",
            Self::TokenSecret => "token-secret",
            Self::Exec => "exec",
            Self::Certificate => "certificate",
            Self::Secrets => "secrets",
            Self::Webhook => "webhook",
            Self::Kubelet => "kubelet",
        }
    }
}

/// A permission that a move takes, and where it comes from.
#[derive(Clone, Debug)]
pub struct Means {
    /// The permission.
    pub request: Request,
    /// The role that gives it, as in `ClusterRole edit`.
    pub role: String,
    /// Where the rule is written, or else the binding if the rule is built in. `None` if both are built in.
    pub span: Option<Span>,
}

/// What a move gains. An empty namespace stands for every namespace.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// Every permission, everywhere.
    ClusterAdmin,
    /// Every permission in a namespace.
    NamespaceAdmin(String),
    /// All that a user holds.
    User(String),
    /// All that each of many ServiceAccounts in this namespace holds.
    Accounts(String),
    /// All that a group holds.
    Group(String),
    /// The rules of a role.
    Role {
        /// The role, as in `ClusterRole edit`.
        role: String,
        /// Where it is bound; `None` for the whole cluster.
        namespace: Option<String>,
    },
    /// Any rule in a role that others hold, and the identity does not.
    AnyRuleIn(String),
    /// The identity's own permissions, for whoever holds an aggregated ClusterRole.
    HoldersOf(String),
    /// The contents of every Secret.
    Secrets,
    /// The power to see, change or refuse everybody else's writes, through a webhook.
    Webhooks,
    /// The pods of a node, past admission and the audit log.
    Kubelets,
    /// Changes to what everybody else writes, by a MutatingAdmissionPolicy.
    Mutations,
}

impl Target {
    /// Where it counts: `cluster-wide`, `in any namespace` or `in shop`.
    pub fn place(&self) -> String {
        let namespace = match self {
            Self::NamespaceAdmin(namespace) => Some(namespace.as_str()),
            Self::Role { namespace, .. } => namespace.as_deref(),
            _ => None,
        };
        match namespace {
            None => "cluster-wide".to_owned(),
            Some("") => "in any namespace".to_owned(),
            Some(namespace) => format!("in {namespace}"),
        }
    }

    /// The last part of a finding's id.
    pub fn id(&self) -> String {
        match self {
            Self::ClusterAdmin => "cluster-admin".to_owned(),
            Self::NamespaceAdmin(namespace) if namespace.is_empty() => "admin-in-any".to_owned(),
            Self::NamespaceAdmin(namespace) => format!("admin-in:{namespace}"),
            Self::User(name) => name.clone(),
            Self::Accounts(namespace) => format!("accounts-in:{namespace}"),
            Self::Group(name) => format!("group:{name}"),
            Self::Role { role, namespace } => match namespace.as_deref() {
                None => slug(role),
                Some("") => format!("{}@any-namespace", slug(role)),
                Some(namespace) => format!("{}@namespace:{namespace}", slug(role)),
            },
            Self::AnyRuleIn(role) => format!("rules-of:{}", slug(role)),
            Self::HoldersOf(role) => format!("holders-of:{}", slug(role)),
            Self::Secrets => "every-secret".to_owned(),
            Self::Webhooks => "webhooks".to_owned(),
            Self::Kubelets => "kubelets".to_owned(),
            Self::Mutations => "mutating-policies".to_owned(),
        }
    }
}

/// What the identity can do, as in "become cluster-admin".
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ClusterAdmin => f.write_str("become cluster-admin"),
            Self::NamespaceAdmin(_) => write!(f, "get every permission {}", self.place()),
            Self::User(name) => write!(f, "act as {name}"),
            Self::Accounts(namespace) => write!(f, "act as many ServiceAccounts in {namespace}"),
            Self::Group(name) => write!(f, "act as a member of {name}"),
            Self::Role { role, .. } => write!(f, "get {role} {}", self.place()),
            Self::AnyRuleIn(role) => write!(f, "give any permission to the holders of {role}"),
            Self::HoldersOf(role) => write!(f, "pass its permissions to the holders of {role}"),
            Self::Secrets => f.write_str("read every Secret"),
            Self::Webhooks => f.write_str("rewrite admission webhooks"),
            Self::Kubelets => f.write_str("reach the kubelet"),
            Self::Mutations => f.write_str("rewrite mutating admission policies"),
        }
    }
}

/// `Role shop/worker` as it stands in an id: `Role:shop:worker`.
pub(crate) fn slug(object: &str) -> String {
    object.replace([' ', '/'], ":")
}

/// A permission that is granted and not needed, or not all of it.
#[derive(Clone, Debug)]
pub struct Unused {
    /// The permission. An empty name or namespace means any.
    pub permission: Request,
    /// The rule that grants it; or, if that is built in, the binding.
    pub span: Option<Span>,
    /// For a wildcard: the part of it that is needed.
    pub needed: Vec<Rule>,
    /// A step that would need it, though no explored run gets there.
    pub unreached: Option<Span>,
}

impl Unused {
    /// Why it matters more than most.
    pub fn danger(&self) -> Option<Danger> {
        Danger::of(&self.permission)
    }
}
