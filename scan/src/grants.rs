//! The roles and bindings that a program writes, and the permissions that it needs to write them.

use rbacproof_code::Action;
use rbacproof_rbac::{GROUP, Kind, Policy, Request, RoleRef, Rule};
use rustc_hash::{FxHashMap, FxHashSet};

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

impl Bound {
    pub(crate) fn rules<'r>(&'r self, policy: &'r Policy) -> &'r [Rule] {
        match self {
            Self::Installed(role) => policy
                .get(Kind::ClusterRole, "", &role.name)
                .map_or(&[], |it| &it.rules),
            Self::Written(_, rules) => rules,
            Self::Unknown => &[],
        }
    }
}

/// The permissions in the rules of a role that is written.
pub(crate) fn granted_by(action: &Action) -> Option<Vec<Request>> {
    match action {
        Action::Grant(_, rules) if !rules.is_empty() => {
            Some(rules.iter().flat_map(requests_of).collect())
        }
        _ => None,
    }
}

/// Makes one call of the rules that one line writes in one place under one condition.
pub(crate) fn join_rules(calls: Vec<Merged>) -> Vec<Merged> {
    let (mut all, mut positions) = (Vec::<Merged>::new(), FxHashMap::default());
    for call in calls {
        let Action::Grant(verb, rules) = &call.action else {
            all.push(call);
            continue;
        };
        let role = (
            *verb,
            call.resource.clone(),
            call.role.clone(),
            call.place.clone(),
            call.spans.first().cloned(),
        );
        let terms = (
            call.account.user.name().to_owned(),
            call.when.clone(),
            call.is_tolerated,
            call.set_aside.clone(),
        );
        let position = *positions.entry((role, terms)).or_insert(all.len());
        match all.get_mut(position) {
            Some(Merged {
                action: Action::Grant(_, known),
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

pub(crate) fn add_rule(rules: &mut Vec<Rule>, rule: &Rule) {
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
    let (Action::Bind(_, kind, _), name) = (&binding.action, &binding.role) else {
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
    let written = roles.filter_map(|call| match &call.action {
        Action::Grant(_, rules) if !rules.is_empty() => Some((&call.role, rules)),
        _ => None,
    });
    // Names that are made at run time may be equal, though they are spelled differently.
    let is_open = |name: &Option<String>| name.as_ref().is_none_or(|it| it.contains('$'));
    let has_namesake = name.is_some() && written.clone().any(|(own, _)| own == name);
    let written = written.filter(|(own, _)| {
        if has_namesake {
            *own == name
        } else {
            is_open(own) && is_open(name)
        }
    });
    let mut written = Vec::from_iter(written.map(|(_, rules)| rules));
    written.sort();
    written.dedup();
    Some(match written[..] {
        [rules] => Bound::Written(kind, binding.account.naming(cluster.policy, rules)),
        _ => Bound::Unknown,
    })
}

/// What the authorizer and the escalation check ask for a call, and whether each is granted.
pub(crate) fn permissions(
    policy: &Policy,
    account: &Account,
    placed: &Placed,
) -> Vec<(Request, bool)> {
    let Placed {
        asked, spot, bound, ..
    } = placed;
    let namespace = spot.namespace.as_str();
    let holds = |request: &Request, name: &str| {
        policy.allows(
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
        (Action::Grant(_, rules), _) => (
            &rules[..],
            Request::resource("escalate", GROUP, &asked.resource.plural),
            "",
        ),
        (_, Some(bound @ Bound::Written(kind, _))) => (
            bound.rules(policy),
            Request::resource("bind", GROUP, kind.resource()),
            "",
        ),
        (_, Some(bound @ Bound::Installed(role))) => (
            bound.rules(policy),
            Request::resource("bind", GROUP, Kind::ClusterRole.resource()),
            &*role.name,
        ),
        _ => return all,
    };
    let lacks = FxHashSet::from_iter(
        policy
            .uncovered(&account.user, namespace, rules)
            .into_iter()
            .map(|it| it.named("").in_namespace("")),
    );
    let held = rules.iter().flat_map(requests_of).map(|request| {
        let is_held = !lacks.contains(&request);
        (request, is_held)
    });
    if !holds(&bypass, role) {
        all.extend(held);
    } else if !lacks.is_empty() {
        all.push((bypass, true));
    }
    all
}
