//! The roles and bindings that a program writes, and the permissions that it needs to write them.

use rbacproof_code::Action;
use rbacproof_rbac::{GROUP, Kind, Request, RoleRef, Rule};

use crate::account::{Account, Cluster, requests_of};
use crate::calls::Merged;
use crate::protocol::Placed;

/// The role of a binding that the program writes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Bound {
    Installed(RoleRef),
    Written(Kind, Vec<Rule>),
    /// An empty role stands in for it, which anybody may bind.
    Unknown,
}

/// The permissions in the rules of a role that is written.
pub(crate) fn granted_by(action: &Action) -> Option<Vec<Request>> {
    match action {
        Action::Grant(_, _, rules) if !rules.is_empty() => {
            Some(rules.iter().flat_map(requests_of).collect())
        }
        _ => None,
    }
}

/// Makes one call of the rules that one place writes under one condition.
pub(crate) fn join_rules(calls: Vec<Merged>) -> Vec<Merged> {
    let mut all = Vec::<Merged>::new();
    for call in calls {
        let Action::Grant(verb, name, rules) = &call.action else {
            all.push(call);
            continue;
        };
        let is_same = |known: &&mut Merged| {
            matches!(&known.action, Action::Grant(own_verb, own_name, _) if (own_verb, own_name) == (verb, name))
                && (&known.resource, known.spans.first(), &known.when)
                    == (&call.resource, call.spans.first(), &call.when)
                && (&known.account, known.is_tolerated, &known.set_aside)
                    == (&call.account, call.is_tolerated, &call.set_aside)
        };
        match all.iter_mut().find(is_same) {
            Some(Merged {
                action: Action::Grant(_, _, known),
                spans,
                ..
            }) => {
                rules.iter().for_each(|rule| add_rule(known, rule));
                spans.extend(call.spans);
            }
            _ => all.push(call),
        }
    }
    all
}

fn add_rule(rules: &mut Vec<Rule>, rule: &Rule) {
    let without_verbs = |rule: &Rule| Rule {
        verbs: Vec::new(),
        ..rule.clone()
    };
    match rules
        .iter_mut()
        .find(|known| without_verbs(known) == without_verbs(rule))
    {
        Some(known) => {
            known.verbs.extend(rule.verbs.iter().cloned());
            known.verbs.sort();
            known.verbs.dedup();
        }
        None => rules.push(rule.clone()),
    }
}

/// The role that a binding refers to: one of the manifests, or one that the program writes.
pub(crate) fn bound_role(cluster: Cluster, binding: &Merged, all: &[Merged]) -> Option<Bound> {
    let Action::Bind(_, kind, name) = &binding.action else {
        return None;
    };
    let Some(kind) = kind.as_deref().and_then(Kind::from_name) else {
        return Some(Bound::Unknown);
    };
    if let (Kind::ClusterRole, Some(name)) = (kind, name)
        && cluster.policy.get(kind, "", name).is_some()
    {
        return Some(Bound::Installed(RoleRef::new(kind, name)));
    }
    let roles = all
        .iter()
        .filter(|call| call.resource.plural == kind.resource());
    let roles = roles.filter(|call| call.when.is_none() || call.when == binding.when);
    let mut written = Vec::from_iter(roles.filter_map(|call| match &call.action {
        Action::Grant(_, written, rules) if written == name && !rules.is_empty() => Some(rules),
        _ => None,
    }));
    written.sort();
    written.dedup();
    Some(match written[..] {
        [rules] => Bound::Written(kind, binding.account.naming(cluster.policy, rules)),
        _ => Bound::Unknown,
    })
}

/// What the authorizer and the escalation check ask for a call, and whether each is granted.
pub(crate) fn permissions(
    cluster: Cluster,
    account: &Account,
    placed: &Placed,
) -> Vec<(Request, bool)> {
    let Placed {
        asked, spot, bound, ..
    } = placed;
    let namespace = spot.namespace.as_deref().unwrap_or_default();
    let holds = |request: &Request, name: &str| {
        cluster.policy.allows(
            &account.user,
            &request.clone().in_namespace(namespace).named(name),
        )
    };
    let name = spot.name.as_deref().unwrap_or_default();
    let own = asked.requests().into_iter().map(|request| {
        let is_granted = holds(
            &request,
            if asked.may_be_named(&request) {
                name
            } else {
                ""
            },
        );
        (request, is_granted)
    });
    let mut all = Vec::from_iter(own);

    let (rules, bypass, role) = match (asked.action, bound) {
        (Action::Grant(_, _, rules), _) => (
            &rules[..],
            Request::resource("escalate", GROUP, &asked.resource.plural),
            "",
        ),
        (_, Some(Bound::Written(kind, rules))) => (
            &rules[..],
            Request::resource("bind", GROUP, kind.resource()),
            "",
        ),
        (_, Some(Bound::Installed(role))) => {
            let installed = cluster.policy.get(Kind::ClusterRole, "", &role.name);
            let rules = installed.map(|it| &it.rules[..]).unwrap_or_default();
            (
                rules,
                Request::resource("bind", GROUP, Kind::ClusterRole.resource()),
                &*role.name,
            )
        }
        _ => return all,
    };
    let held = rules.iter().flat_map(|rule| {
        requests_of(rule).map(|request| {
            let is_held = holds(&request, "")
                || !rule.resource_names.is_empty()
                    && rule.resource_names.iter().all(|name| holds(&request, name));
            (request, is_held)
        })
    });
    let held = Vec::from_iter(held);
    if !holds(&bypass, role) {
        all.extend(held);
    } else if held.iter().any(|(_, is_held)| !is_held) {
        all.push((bypass, true));
    }
    all
}
