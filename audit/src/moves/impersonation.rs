//! Moves that take on another identity for some requests only.

use rbacproof_rbac::{Impersonation, MASTERS, Request, User};

use super::{Choice, Gain, Move};
use crate::holder::constraint::Constraint;
use crate::holder::{Holder, Scope};
use crate::{Means, Target, Technique};

const NODE: &str = "system:node:";
const NODES: &str = "system:nodes";

/// The grants that name some identities, and those identities.
type Reach<'a> = (Vec<Means>, Gain<'a>);

pub(super) fn moves<'a>(holder: &Holder<'a>) -> Vec<Move<'a>> {
    let mut moves = Vec::new();
    if !holder.release.has_constrained_impersonation() {
        return moves;
    }
    for mode in Impersonation::ALL {
        let Some(constraint) = Constraint::of(holder, mode) else {
            continue;
        };
        let reaches = match mode {
            Impersonation::ServiceAccount => accounts(holder),
            Impersonation::UserInfo => users_and_groups(holder),
            Impersonation::ArbitraryNode | Impersonation::AssociatedNode => nodes(holder, mode),
        };
        for (mut means, gain) in reaches {
            let examples = constraint.examples();
            means.extend(examples.filter_map(|(request, scope)| holder.can(request, scope)));
            let gain = Gain::Constrained(constraint.clone(), Box::new(gain));
            moves.push(Move::new(Technique::Impersonate, means, gain));
        }
    }
    moves
}

/// Whether the server lets anybody take on the identity in this mode.
pub(crate) fn is_of_mode(mode: Impersonation, identity: &Target) -> bool {
    let is_account = |name: &str| User::named(name).service_account().is_some();
    match (mode, identity) {
        (Impersonation::ServiceAccount, Target::User(name)) => is_account(name),
        (Impersonation::UserInfo, Target::User(name)) => {
            !is_account(name) && !name.starts_with(NODE)
        }
        (Impersonation::UserInfo, Target::Group(name)) => name != MASTERS,
        (_, Target::User(name)) => name.starts_with(NODE),
        (_, Target::Group(name)) => name == NODES,
        _ => false,
    }
}

fn accounts<'a>(holder: &Holder<'a>) -> Vec<Reach<'a>> {
    let identity = Impersonation::ServiceAccount.of("serviceaccounts");
    let plain = Request::resource("impersonate", "", "serviceaccounts");
    let mut reaches = Vec::new();
    for scope in holder.namespaces() {
        for means in holder.can_for_names(&identity, scope) {
            let name = &means.request.name;
            // Plain impersonation gives all that this does.
            if holder.can(plain.clone().named(name), scope).is_none() {
                let choice = Choice::of_account(scope, name);
                reaches.push((vec![means], Gain::Any(choice)));
            }
        }
    }
    reaches
}

fn users_and_groups<'a>(holder: &Holder<'a>) -> Vec<Reach<'a>> {
    let grants =
        |resource| holder.can_for_names(&Impersonation::UserInfo.of(resource), Scope::Cluster);
    let gain = |means: &Means, any, one: fn(String) -> Target| match means.request.name.clone() {
        name if name.is_empty() => Gain::Any(any),
        name => Gain::Target(one(name)),
    };
    let users = grants("users");
    let mut reaches = Vec::new();
    for means in &users {
        reaches.push((
            vec![means.clone()],
            gain(means, Choice::Person, Target::User),
        ));
    }
    // The server refuses to impersonate a group without a user.
    if let Some(anybody) = users.first() {
        for means in grants("groups") {
            let gain = gain(&means, Choice::Group, Target::Group);
            reaches.push((vec![means, anybody.clone()], gain));
        }
    }
    reaches
}

/// What RBAC grants to a node's own name, and to all nodes.
fn nodes<'a>(holder: &Holder<'a>, mode: Impersonation) -> Vec<Reach<'a>> {
    let grants = match mode {
        Impersonation::AssociatedNode if holder.user.service_account().is_none() => Vec::new(),
        // The server asks for the name `*`, whichever node it is.
        Impersonation::AssociatedNode => {
            Vec::from_iter(holder.can(mode.of("nodes").named("*"), Scope::Cluster))
        }
        _ => holder.can_for_names(&mode.of("nodes"), Scope::Cluster),
    };
    let reaches = grants.into_iter().flat_map(|means| {
        let own = match means.request.name.as_str() {
            "" | "*" => Gain::Any(Choice::Person),
            name => Gain::Target(Target::User(format!("{NODE}{name}"))),
        };
        [own, Gain::Target(Target::Group(NODES.to_owned()))].map(|gain| (vec![means.clone()], gain))
    });
    reaches.collect()
}
