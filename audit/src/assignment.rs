//! Who is given which role, for the roles whose rules the input does not tell.

use std::collections::BTreeMap;

use rbacproof_rbac::{Kind, Manifests, Object};
use rbacproof_source::{Cause, Diagnostic, ids};

/// A subject, a role that a binding gives it, and where.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Assignment {
    /// A user's name, or `group:NAME`.
    pub holder: String,
    pub role: (Kind, String),
    /// Empty for the whole cluster.
    pub namespace: String,
}

impl Assignment {
    /// What the manifests' own bindings assign, each with its binding.
    pub(crate) fn all(manifests: &Manifests) -> BTreeMap<Self, &Object> {
        let mut all = BTreeMap::new();
        for binding in manifests.rbac() {
            let Some(kind) = binding.role_ref.role_kind() else {
                continue;
            };
            for subject in &binding.subjects {
                let user = subject.user_name(&binding.namespace);
                let assignment = Self {
                    holder: user.unwrap_or_else(|| format!("group:{}", subject.name)),
                    role: (kind, binding.role_ref.name.clone()),
                    namespace: binding.namespace.clone(),
                };
                all.entry(assignment).or_insert(binding);
            }
        }
        all
    }

    /// Those whose role is not in the input. A live cluster shows that such a role grants nothing.
    pub(crate) fn of_unknown_roles(manifests: &Manifests) -> BTreeMap<Self, &Object> {
        if manifests.cluster().is_some() {
            return BTreeMap::new();
        }
        let (policy, mut all) = (manifests.policy(), Self::all(manifests));
        all.retain(
            |Self {
                 role: (kind, name),
                 namespace,
                 ..
             },
             _| {
                let namespace = if kind.is_namespaced() { namespace } else { "" };
                policy.get(*kind, namespace, name).is_none()
            },
        );
        all
    }

    /// `verb` says what the holder has to do with the role, as in `gains`.
    pub(crate) fn cause(&self, binding: &Object, verb: &str, help: &str) -> Cause {
        let (holder, (kind, role)) = (&self.holder, &self.role);
        let (place, suffix) = match self.namespace.as_str() {
            "" => ("cluster-wide".to_owned(), String::new()),
            namespace => (format!("in {namespace}"), format!("/{namespace}")),
        };
        let message =
            format!("{holder} {verb} {kind} {role} {place}, and that role is not in the input");
        let error = Diagnostic::error(message).at_some(binding.origin.role_ref.as_ref());
        let subject = format!("{holder}/{kind}:{role}{suffix}");
        Cause::new(ids::UNKNOWN_ROLE, &subject, &error.help(help))
    }
}
