//! The escalation steps, or *moves*, that one identity's grants allow. They are the edges of the graph of
//! identities.

mod credentials;
pub(crate) mod impersonation;
pub(crate) mod powers;
mod roles;

use rbacproof_rbac::{Object, Policy};

use super::holder::{Holder, Scope, everything};
use super::{Means, Target, Technique};
use super::{aggregates::Aggregates, inventory::Inventory};
use crate::holder::constraint::Constraint;

pub(crate) struct Move<'a> {
    pub technique: Technique,
    pub means: Vec<Means>,
    pub role: Option<String>,
    pub assumes: Option<&'static str>,
    pub gain: Gain<'a>,
}

pub(crate) enum Gain<'a> {
    Target(Target),
    /// A role, beside all that the identity held before.
    Role(&'a Object, Scope<'a>),
    /// Any one identity of many.
    Any(Choice<'a>),
    /// An identity, or a choice of them, for some requests only.
    Constrained(Constraint<'a>, Box<Gain<'a>>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Choice<'a> {
    Account(Scope<'a>),
    NamedAccount(Scope<'a>, String),
    /// A ServiceAccount that a pod may run as. Those of the default policy serve no pod.
    PodAccount(Scope<'a>),
    /// A ServiceAccount whose token a pod of the manifests has.
    Mounted(Scope<'a>),
    /// A user who is no ServiceAccount.
    Person,
    Group,
}

impl<'a> Choice<'a> {
    /// The ServiceAccounts of this name, or with an empty one, of any.
    fn of_account(scope: Scope<'a>, name: &str) -> Self {
        match name {
            "" => Self::Account(scope),
            name => Self::NamedAccount(scope, name.to_owned()),
        }
    }
}

impl<'a> Move<'a> {
    fn new(technique: Technique, means: Vec<Means>, gain: Gain<'a>) -> Self {
        Self {
            technique,
            means,
            role: None,
            assumes: None,
            gain,
        }
    }

    /// Whoever holds everything in a namespace can be any ServiceAccount there.
    pub(crate) fn of_namespace_admin() -> Self {
        let gain = Gain::Any(Choice::Account(Scope::AnyNamespace));
        Self::new(Technique::Token, Vec::new(), gain)
    }
}

impl Gain<'_> {
    fn everything_in(scope: Scope<'_>) -> Self {
        Self::Target(match scope {
            Scope::Cluster => Target::ClusterAdmin,
            _ => Target::NamespaceAdmin(scope.namespace().to_owned()),
        })
    }
}

pub(crate) fn of<'a>(
    holder: &Holder<'a>,
    policy: &'a Policy,
    aggregates: &Aggregates<'a>,
    inventory: &Inventory<'a>,
) -> Vec<Move<'a>> {
    if let Some(means) = holder.can(everything(), Scope::Cluster) {
        let gain = Gain::Target(Target::ClusterAdmin);
        return vec![Move::new(Technique::Holds, vec![means], gain)];
    }
    let mut moves = roles::moves(holder, policy, aggregates);
    moves.extend(credentials::moves(holder, inventory));
    moves.extend(impersonation::moves(holder));
    moves
}
