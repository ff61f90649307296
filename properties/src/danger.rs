//! Permissions that give more than they seem to. Both a fix and an audit warn of them.
//!
//! The facts are those of "Role Based Access Control Good Practices" in the Kubernetes manual.

use std::fmt;

use rbacproof_rbac::{GROUP, Impersonation, Request};

/// Some verbs on some resources of one API group.
pub struct Access {
    verbs: &'static [&'static str],
    group: &'static str,
    resources: &'static [&'static str],
}

impl Access {
    /// Each of `verbs` on each of `resources`.
    pub const fn new(
        verbs: &'static [&'static str],
        group: &'static str,
        resources: &'static [&'static str],
    ) -> Self {
        Self {
            verbs,
            group,
            resources,
        }
    }

    /// Each verb on each resource, without a name and at the cluster scope.
    pub fn requests(&self) -> impl Iterator<Item = Request> {
        self.verbs.iter().flat_map(|verb| {
            let resources = self.resources.iter();
            resources.map(|resource| Request::resource(*verb, self.group, *resource))
        })
    }
}

/// The verbs that change an object.
pub const EDIT: &[&str] = &["patch", "update"];
const WRITE: &[&str] = &["create", "patch", "update"];
const APPS: &[&str] = &["deployments", "daemonsets", "statefulsets", "replicasets"];
const ROLES: &[&str] = &["clusterroles", "roles"];

/// Any of these shows a Secret's data.
pub const READ_SECRETS: Access = Access::new(&["get", "list", "watch"], "", &["secrets"]);
/// What gives a token for a ServiceAccount.
pub const CREATE_TOKEN: Access = Access::new(&["create"], "", &["serviceaccounts/token"]);

/// What starts a pod under a ServiceAccount of the caller's choice. A pod or a Job that exists
/// cannot be given another one.
pub const RUN_WORKLOAD: [Access; 5] = [
    Access::new(&["create"], "", &["pods"]),
    Access::new(&["create"], "batch", &["jobs"]),
    Access::new(WRITE, "apps", APPS),
    Access::new(WRITE, "batch", &["cronjobs"]),
    Access::new(WRITE, "", &["replicationcontrollers"]),
];

/// What runs the caller's code in a pod that exists. A WebSocket is opened with `get`.
pub const ENTER_POD: [Access; 2] = [
    Access::new(&["create", "get"], "", &["pods/exec"]),
    Access::new(EDIT, "", &["pods/ephemeralcontainers", "pods"]),
];
/// What reaches a kubelet, and so every pod of its node.
pub const ENTER_NODE: Access = Access::new(&["create", "get"], "", &["nodes/proxy"]);
/// What lets the caller see or change other requests.
pub const WRITE_WEBHOOKS: Access = Access::new(
    WRITE,
    "admissionregistration.k8s.io",
    &[
        "mutatingwebhookconfigurations",
        "validatingwebhookconfigurations",
    ],
);
/// What lets the caller change the objects that others write.
pub const WRITE_MUTATIONS: Access = Access::new(
    WRITE,
    "admissionregistration.k8s.io",
    &["mutatingadmissionpolicies"],
);

/// Why a permission gives more than it seems to. It displays as a clause that can follow the
/// permission: "lets its holder read …".
///
/// ```
/// use rbacproof_properties::Danger;
/// use rbacproof_rbac::Request;
///
/// let secrets = Request::resource("list", "", "secrets");
/// assert_eq!(Danger::of(&secrets), Some(Danger::Secrets));
/// assert_eq!(Danger::of(&secrets.named("licence")), None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Danger {
    /// It has `*` for its verb, API group or resource.
    Wildcard,
    /// It skips the escalation check for roles.
    Escalate,
    /// It skips the escalation check for bindings to `cluster-admin`, or to any role.
    Bind,
    /// It acts as somebody else.
    Impersonate,
    /// It issues a ServiceAccount's token.
    Token,
    /// It approves client certificates.
    Certificate,
    /// It reads Secrets of any name.
    Secrets,
    /// It starts a pod under any ServiceAccount.
    Workload,
    /// It runs code in a pod that exists.
    Exec,
    /// It intercepts other users' writes.
    Webhook,
}

impl Danger {
    /// The gravest danger of holding `permission`, in which an empty name stands for any. How far
    /// it reaches depends on the permission's namespace.
    pub fn of(permission: &Request) -> Option<Self> {
        let Request {
            verb,
            api_group,
            resource,
            name,
            ..
        } = permission;
        if [verb, api_group, resource].iter().any(|word| *word == "*") {
            return Some(Self::Wildcard);
        }
        let rule = permission.to_rule();
        let gives = |accesses: &[Access]| {
            let mut requests = accesses.iter().flat_map(Access::requests);
            requests.any(|request| rule.allows(&request.named(name)))
        };
        let on = |verbs, group, resources| gives(&[Access::new(verbs, group, resources)]);
        let identities = &["users", "groups", "serviceaccounts"];
        let is_of = |mode: Impersonation| {
            let mut resources = mode.resources().iter();
            resources.any(|resource| rule.allows(&mode.of(resource).named(name)))
        };
        let any_role = name.is_empty() || name == "cluster-admin";
        [
            (Self::Escalate, on(&["escalate"], GROUP, ROLES)),
            (Self::Bind, any_role && on(&["bind"], GROUP, ROLES)),
            (
                Self::Impersonate,
                on(&["impersonate"], "", identities) || Impersonation::ALL.into_iter().any(is_of),
            ),
            (Self::Token, gives(&[CREATE_TOKEN])),
            (
                Self::Certificate,
                on(&["approve"], "certificates.k8s.io", &["signers"]),
            ),
            (Self::Secrets, name.is_empty() && gives(&[READ_SECRETS])),
            (Self::Workload, gives(&RUN_WORKLOAD)),
            (Self::Exec, gives(&ENTER_POD) || gives(&[ENTER_NODE])),
            (Self::Webhook, gives(&[WRITE_WEBHOOKS, WRITE_MUTATIONS])),
        ]
        .into_iter()
        .find_map(|(danger, applies)| applies.then_some(danger))
    }
}

impl fmt::Display for Danger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Wildcard => "covers whatever matches the wildcard, now or later",
            Self::Escalate => "lets its holder put any rule in a role",
            Self::Bind => "lets its holder hand out roles that it does not hold",
            Self::Impersonate => "lets its holder act as somebody else",
            Self::Token => "lets its holder act as a ServiceAccount",
            Self::Certificate => "lets its holder approve a certificate for somebody else",
            Self::Secrets => "lets its holder read every Secret in reach, tokens included",
            Self::Workload => "lets its holder run a pod as any ServiceAccount in reach",
            Self::Exec => "lets its holder run code in others' pods, and take their tokens",
            Self::Webhook => "lets its holder intercept what others write",
        })
    }
}
