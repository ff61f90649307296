//! Is this request allowed, and by what? Kubernetes: `plugin/pkg/auth/authorizer/rbac`.

use rbacproof_source::Span;

use crate::api::go_format::{join, quote};
use crate::policy::Entry;
use crate::{GROUP, Kind, Object, Policy, Request, Rule, Status, Subject, User};

/// Why a user may do something: a rule held through a binding, or membership of `system:masters`.
///
/// For the latter there is no binding, role or rule, and every accessor gives `None`.
#[derive(Clone, Copy, Debug)]
pub struct Grant<'a>(Option<Held<'a>>);

#[derive(Clone, Copy, Debug)]
struct Held<'a> {
    binding: &'a Object,
    role: &'a Entry,
    index: usize,
}

impl<'a> Grant<'a> {
    /// One grant for each rule of the role.
    pub(crate) fn all(binding: &'a Object, role: &'a Entry) -> impl Iterator<Item = Self> {
        (0..role.rule_count()).map(move |index| {
            Self(Some(Held {
                binding,
                role,
                index,
            }))
        })
    }

    /// The binding that names the user.
    pub fn binding(&self) -> Option<&'a Object> {
        Some(self.0?.binding)
    }

    /// The role that the binding refers to.
    pub fn role(&self) -> Option<&'a Object> {
        Some(self.0?.role.object())
    }

    /// The rule's index in [`Grant::role`].
    pub fn index(&self) -> Option<usize> {
        Some(self.0?.index)
    }

    /// The rule.
    pub fn rule(&self) -> Option<&'a Rule> {
        let (source, index) = self.source()?;
        source.rules.get(index)
    }

    /// The role in which the rule was written, and its index there. That is another role than
    /// [`Grant::role`] if aggregation brought the rule.
    pub fn source(&self) -> Option<(&'a Object, usize)> {
        let Held { role, index, .. } = self.0?;
        let (source, index) = role.source(index);
        Some((source, index))
    }

    /// Where the rule was written.
    pub fn span(&self) -> Option<&'a Span> {
        let (source, index) = self.source()?;
        source.origin.rule(index)
    }

    /// Whether the grant's rule matches the request, whatever its namespace.
    pub fn allows(&self, request: &Request) -> bool {
        self.rule().is_none_or(|rule| rule.allows(request))
    }
}

/// A subject that may make some request, and why.
#[derive(Clone, Debug)]
pub struct Allowed<'a> {
    /// The subject, with a ServiceAccount's namespace filled in.
    pub subject: Subject,
    /// The binding that names it, with the first rule that matches.
    pub grant: Grant<'a>,
}

impl Policy {
    /// Whether the authorizer allows the request. Allocates nothing.
    pub fn allows(&self, user: &User, request: &Request) -> bool {
        user.is_master() || self.binds_rule_for(user, request)
    }

    /// The first of [`Policy::grants`].
    pub fn explain<'a>(&'a self, user: &User, request: &Request) -> Option<Grant<'a>> {
        self.grants(user, request).next()
    }

    /// Everything that allows the request: `system:masters` first, then as in [`Policy::held`].
    pub fn grants<'a>(&'a self, user: &User, request: &Request) -> impl Iterator<Item = Grant<'a>> {
        let held = self
            .held(user, request.scope())
            .filter(|grant| grant.allows(request));
        user.is_master()
            .then_some(Grant(None))
            .into_iter()
            .chain(held)
    }

    /// Every rule that the user holds in a namespace, or cluster-wide if that is empty:
    /// ClusterRoleBindings first, then RoleBindings, each by name.
    pub fn held<'a>(
        &'a self,
        user: &User,
        namespace: &str,
    ) -> impl Iterator<Item = Grant<'a>> + use<'a> {
        self.bindings_of(user, namespace)
            .into_iter()
            .filter_map(|(binding, role)| Some(Grant::all(binding, role?)))
            .flatten()
    }

    /// The user's bindings in a namespace whose role is absent, in the order of [`Policy::held`].
    pub fn dangling<'a>(
        &'a self,
        user: &User,
        namespace: &str,
    ) -> impl Iterator<Item = &'a Object> + use<'a> {
        self.bindings_of(user, namespace)
            .into_iter()
            .filter_map(|(binding, role)| role.is_none().then_some(binding))
    }

    /// The 403 with which the server refuses this request. It does not ask whether it would.
    pub fn refusal(&self, user: &User, request: &Request) -> Status {
        let Request {
            verb,
            api_group,
            resource,
            name,
            namespace,
            url,
        } = request;
        let target = if request.is_url() {
            format!("path {}", quote(url))
        } else {
            let scope = if namespace.is_empty() {
                "at the cluster scope".to_owned()
            } else {
                format!("in the namespace {}", quote(namespace))
            };
            format!(
                "resource {} in API group {} {scope}",
                quote(resource),
                quote(api_group)
            )
        };
        let mut text = format!("User {} cannot {verb} {target}", quote(user.name()))
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;");
        if let Some(reason) = self.reason(user, request) {
            text = format!("{text}: {reason}");
        }
        Status::forbidden(api_group, request.base_resource(), name, &text)
    }

    /// The 403 for a `create` that the server asks for after it has authorized the call itself:
    /// behind an update or an apply of an absent object, or from [`Release::also_needs`](crate::Release::also_needs).
    pub fn refusal_of_create(&self, user: &User, create: &Request) -> Status {
        let resource = create.base_resource();
        if self.release().explains_refused_create() && resource == create.resource {
            return self.refusal(user, create);
        }
        let reason = self.reason(user, create).unwrap_or_default();
        Status::forbidden(&create.api_group, resource, &create.name, &reason)
    }

    /// The authorizer's reason for a no: the roles that the user is bound to, and that are absent.
    fn reason(&self, user: &User, request: &Request) -> Option<String> {
        let absent = self.dangling(user, request.scope()).map(|binding| {
            let role = &binding.role_ref;
            Status::not_found(GROUP, &role.kind.to_lowercase(), &role.name).message
        });
        join(absent).map(|absent| format!("RBAC: {absent}"))
    }

    /// Each subject that a binding allows to make the request, once for each such binding, sorted.
    ///
    /// Members of `system:masters` may do so too, whether or not a binding names that group.
    pub fn subjects_allowed(&self, request: &Request) -> Vec<Allowed<'_>> {
        let bindings = (self.entries_in(Kind::ClusterRoleBinding, ""))
            .chain(self.entries_in(Kind::RoleBinding, request.scope()))
            .map(|entry| entry.written())
            .filter(|binding| binding.counts_in(request.scope()));
        let mut allowed = Vec::new();
        for binding in bindings {
            let mut grants = self
                .role_of(binding)
                .into_iter()
                .flat_map(|role| Grant::all(binding, role));
            if let Some(grant) = grants.find(|grant| grant.allows(request)) {
                let subjects = binding.subjects.iter();
                let subjects = subjects.map(|subject| subject.resolved(&binding.namespace));
                allowed.extend(subjects.map(|subject| Allowed { subject, grant }));
            }
        }
        let binding =
            |allowed: &Allowed<'_>| allowed.grant.binding().map(|b| (b.kind, b.name.clone()));
        allowed.sort_by_cached_key(|allowed| (allowed.subject.clone(), binding(allowed)));
        allowed.dedup_by(|a, b| a.subject == b.subject && binding(a) == binding(b));
        allowed
    }
}
