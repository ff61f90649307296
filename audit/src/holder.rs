//! All that one identity holds, in every namespace at once.

pub(crate) mod constraint;

use indexmap::IndexSet;
use rbacproof_rbac::{Object, Policy, Release, Request, Rule, User};
use rbacproof_source::Span;

use super::Means;
use constraint::Constraint;

const ACCOUNTS: &str = "system:serviceaccounts";

/// Where a rule counts, or where a move is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Scope<'a> {
    Cluster,
    /// Any namespace of the holder's choice, but not the cluster scope.
    AnyNamespace,
    Namespace(&'a str),
}

impl<'a> Scope<'a> {
    pub(crate) fn of(object: &'a Object) -> Self {
        match object.namespace.as_str() {
            "" => Self::Cluster,
            namespace => Self::Namespace(namespace),
        }
    }

    /// Empty unless it is one namespace.
    pub(crate) fn namespace(self) -> &'a str {
        match self {
            Self::Namespace(namespace) => namespace,
            Self::Cluster | Self::AnyNamespace => "",
        }
    }

    pub(crate) fn contains(self, other: Scope<'_>) -> bool {
        match self {
            Self::Cluster => true,
            Self::AnyNamespace => other != Scope::Cluster,
            Self::Namespace(namespace) => other == Scope::Namespace(namespace),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Held<'a> {
    pub scope: Scope<'a>,
    pub role: &'a Object,
    pub rule: &'a Rule,
    span: Option<&'a Span>,
    /// Whether the holder's constraint applies to it.
    is_constrained: bool,
}

#[derive(Clone)]
pub(crate) struct Holder<'a> {
    pub user: User,
    pub release: Release,
    pub held: Vec<Held<'a>>,
    /// The bindings that name the user, those that grant nothing included.
    pub bindings: Vec<&'a Object>,
    /// Set if the identity is only taken on for some requests.
    pub constraint: Option<Constraint<'a>>,
}

impl<'a> Holder<'a> {
    pub(crate) fn new(policy: &'a Policy, user: User, bindings: Vec<&'a Object>) -> Self {
        let held = bindings.iter().flat_map(|binding| {
            let rules = role_of(policy, binding).into_iter();
            let rules = rules.flat_map(|role| rules_of(role, Scope::of(binding)));
            rules.map(|held| Held {
                span: held.span.or(binding.origin.object.as_ref()),
                ..held
            })
        });
        Self {
            user,
            release: policy.release(),
            held: held.collect(),
            bindings,
            constraint: None,
        }
    }

    /// The same identity, limited to the requests that `constraint` allows its impersonator.
    pub(crate) fn under(&self, constraint: Constraint<'a>) -> Self {
        let mut holder = self.clone();
        holder.constraint = Some(constraint);
        (holder.held.iter_mut()).for_each(|held| held.is_constrained = true);
        holder
    }

    /// The same identity once it has bound itself to one more role, whose rules it tries first.
    pub(crate) fn with(&self, role: &'a Object, scope: Scope<'a>) -> Self {
        Self {
            held: (rules_of(role, scope).chain(self.held.iter().copied())).collect(),
            ..self.clone()
        }
    }

    /// The grant that allows the request everywhere in `scope`.
    pub(crate) fn can(&self, request: Request, scope: Scope<'_>) -> Option<Means> {
        let is_barred = (self.constraint.as_ref()).is_some_and(|it| !it.allows(&request, scope));
        let mut held = (self.held.iter()).filter(|held| !(is_barred && held.is_constrained));
        let held = held.find(|held| held.scope.contains(scope) && held.rule.allows(&request))?;
        Some(Means {
            request: request.in_namespace(scope.namespace()),
            role: held.role.to_string(),
            span: held.span.cloned(),
        })
    }

    /// The grants that allow the request for some name: one without a name if there is one, or else
    /// one for each name.
    pub(crate) fn can_for_names(&self, request: &Request, scope: Scope<'_>) -> Vec<Means> {
        if let Some(means) = self.can(request.clone(), scope) {
            return vec![means];
        }
        let names = self.names(scope).into_iter();
        names
            .filter_map(|name| self.can(request.clone().named(name), scope))
            .collect()
    }

    /// The names that its rules are limited to.
    pub(crate) fn names(&self, scope: Scope<'_>) -> IndexSet<&'a String> {
        let held = self.held.iter().filter(|held| held.scope.contains(scope));
        let rules = held.map(|held| held.rule);
        let rules = rules.chain(self.constraint.iter().flat_map(Constraint::rules));
        rules.flat_map(|rule| &rule.resource_names).collect()
    }

    pub(crate) fn has_same(&self, other: &Held<'_>) -> bool {
        let mut held = self.held.iter();
        held.any(|held| held.scope.contains(other.scope) && held.rule == other.rule)
    }

    /// Any namespace, and then each one in which it holds something of its own.
    pub(crate) fn namespaces(&self) -> IndexSet<Scope<'a>> {
        let own = self.held.iter().map(|held| held.scope);
        let own = own.chain(self.constraint.iter().flat_map(Constraint::scopes));
        [Scope::AnyNamespace]
            .into_iter()
            .chain(own.filter(|scope| *scope != Scope::Cluster))
            .collect()
    }
}

/// Anybody in the group, with the groups that must come with it.
pub(crate) fn member_of(group: &str) -> User {
    let implied = account_namespace(group).map(|_| ACCOUNTS);
    User::new("", implied.into_iter().chain([group]))
}

/// The namespace whose ServiceAccounts make up this group.
pub(crate) fn account_namespace(group: &str) -> Option<&str> {
    group.strip_prefix(ACCOUNTS)?.strip_prefix(':')
}

pub(crate) fn everything() -> Request {
    Request::resource("*", "*", "*")
}

/// Whether the default policy has this binding, and names the user in it.
pub(crate) fn is_default(release: Release, binding: &Object, user: &User) -> bool {
    let bootstrap = release.policy();
    let default = bootstrap.get(binding.kind, &binding.namespace, &binding.name);
    default.is_some_and(|default| default.names(user))
}

pub(crate) fn role_of<'a>(policy: &'a Policy, binding: &Object) -> Option<&'a Object> {
    let role = &binding.role_ref;
    policy.get(role.role_kind()?, &binding.namespace, &role.name)
}

fn rules_of<'a>(role: &'a Object, scope: Scope<'a>) -> impl Iterator<Item = Held<'a>> {
    let rules = role.rules.iter().enumerate();
    rules.map(move |(index, rule)| Held {
        scope,
        role,
        rule,
        span: role.origin.rule(index),
        is_constrained: false,
    })
}
