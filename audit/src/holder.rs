//! All that one identity holds, in every namespace at once.

pub(crate) mod constraint;

use indexmap::IndexSet;
use rbacproof_rbac::{Object, Policy, Release, Request, Rule, User};
use rbacproof_source::Span;
use rustc_hash::FxHashMap;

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
    /// The positions in `held` of each scope's rules.
    by_scope: FxHashMap<Scope<'a>, Vec<usize>>,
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
        let held = Vec::from_iter(held);
        Self {
            user,
            release: policy.release(),
            by_scope: by_scope(&held),
            held,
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
        let held = Vec::from_iter(rules_of(role, scope).chain(self.held.iter().copied()));
        Self {
            by_scope: by_scope(&held),
            held,
            ..self.clone()
        }
    }

    /// The rules that count everywhere in `scope`, in the order of `held`.
    fn within(&self, scope: Scope<'_>) -> impl Iterator<Item = &Held<'a>> {
        let mut scopes = vec![Scope::Cluster, Scope::AnyNamespace, scope];
        scopes.retain(|it| it.contains(scope));
        scopes.dedup();
        let lists = scopes.iter().filter_map(|it| self.by_scope.get(it));
        let mut positions = Vec::from_iter(lists.flatten().copied());
        positions.sort();
        positions.into_iter().map(|it| &self.held[it])
    }

    /// The grant that allows the request everywhere in `scope`.
    pub(crate) fn can(&self, request: Request, scope: Scope<'_>) -> Option<Means> {
        let is_barred = (self.constraint.as_ref()).is_some_and(|it| !it.allows(&request, scope));
        let mut held = self
            .within(scope)
            .filter(|held| !(is_barred && held.is_constrained));
        let held = held.find(|held| held.rule.allows(&request))?;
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
        let rules = self.within(scope).map(|held| held.rule);
        let rules = rules.chain(self.constraint.iter().flat_map(Constraint::rules));
        rules.flat_map(|rule| &rule.resource_names).collect()
    }

    pub(crate) fn has_same(&self, other: &Held<'_>) -> bool {
        self.within(other.scope).any(|held| held.rule == other.rule)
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

fn by_scope<'a>(held: &[Held<'a>]) -> FxHashMap<Scope<'a>, Vec<usize>> {
    let mut positions = FxHashMap::<_, Vec<_>>::default();
    for (position, it) in held.iter().enumerate() {
        positions.entry(it.scope).or_default().push(position);
    }
    positions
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
