//! Tiny constructors for tests.

use rbacproof_rbac::{Aggregation, Kind, Object, RoleRef, Rule, Selector, Subject, User};

pub(crate) fn alice() -> User {
    User::named("alice")
}

/// Each list is separated by commas.
pub(crate) fn rule(verbs: &str, groups: &str, resources: &str) -> Rule {
    let list = |items: &str| items.split(',').map(String::from).collect();
    Rule {
        verbs: list(verbs),
        api_groups: list(groups),
        resources: list(resources),
        ..Rule::default()
    }
}

/// A ClusterRole if the namespace is empty.
pub(crate) fn role(namespace: &str, name: &str, rules: impl Into<Vec<Rule>>) -> Object {
    let kind = if namespace.is_empty() {
        Kind::ClusterRole
    } else {
        Kind::Role
    };
    let mut role = Object::new(kind, namespace, name);
    role.rules = rules.into();
    role
}

/// Binds a ClusterRole to alice: cluster-wide if the namespace is empty.
pub(crate) fn binding(namespace: &str, role: &str) -> Object {
    let kind = if namespace.is_empty() {
        Kind::ClusterRoleBinding
    } else {
        Kind::RoleBinding
    };
    let mut binding = Object::new(kind, namespace, role);
    binding.role_ref = RoleRef::new(Kind::ClusterRole, role);
    binding.subjects.push(Subject::of(&alice()));
    binding
}

pub(crate) fn labelled(mut role: Object, label: &str) -> Object {
    role.labels.insert(label.into(), "true".into());
    role
}

pub(crate) fn selecting(mut role: Object, label: &str) -> Object {
    let selector = Selector {
        match_labels: [(label.into(), "true".into())].into(),
        ..Selector::default()
    };
    role.aggregation
        .get_or_insert_with(Aggregation::default)
        .selectors
        .push(selector);
    role
}
