//! Turns the needs of paired programs into distinct calls.

use indexmap::IndexMap;
use rbacproof_code::{Action, Gap, Need, Needs, When};
use rbacproof_model::Verb;
use rbacproof_rbac::{Kind, RoleRef, Rule};
use rbacproof_source::Span;
use rustc_hash::FxHashSet;

use crate::account::{Asked, Cluster};
use crate::pairing::Process;
use crate::protocol::{Bound, Call, Placed};
use crate::resources::Resolved;

/// The identity of a call: needs with equal keys are merged.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key<'n> {
    accounts: Vec<&'n str>,
    action: &'n Action,
    resource: Resolved,
    subresource: &'n str,
    when: Option<String>,
    set_aside: Option<String>,
}

pub(crate) fn of(
    cluster: Cluster,
    all: &[Process],
    sites: &mut IndexMap<Span, Option<Gap>>,
) -> Vec<Call> {
    let mut distinct = IndexMap::<Key, (&Process, Vec<Span>)>::new();
    for paired in all {
        for need in own_needs(paired, all) {
            let Some(resource) = cluster.resources.resolve(&need.target) else {
                continue;
            };
            if bound_role(cluster, &paired.needs, &need.action) == Some(Bound::Unknown) {
                sites.insert(need.at.clone(), Some(Gap::Role));
            }
            let key = Key {
                accounts: paired
                    .accounts
                    .iter()
                    .map(|account| account.user.name())
                    .collect(),
                action: &need.action,
                subresource: &need.subresource,
                when: condition(cluster, &paired.needs, need, &resource),
                set_aside: need.set_aside.clone(),
                resource,
            };
            let (_, known) = distinct.entry(key).or_insert((paired, Vec::new()));
            for place in [&need.at].into_iter().chain(&need.caller) {
                if !known.contains(place) {
                    known.push(place.clone());
                }
            }
        }
    }
    let is_also_certain = |key: &Key| {
        key.when.is_some()
            && distinct.contains_key(&Key {
                when: None,
                ..key.clone()
            })
    };
    let kept = distinct.iter().filter(|(key, _)| !is_also_certain(key));
    let calls = kept.enumerate().filter_map(|(number, (key, (paired, places)))| {
        let asked = Asked {
            action: key.action,
            resource: &key.resource,
            subresource: key.subresource,
        };
        let (account, action, mut spot) = paired.least_refused(cluster, asked)?;
        let action = match action {
            Action::Grant(verb, name, rules) => Action::Grant(verb, name, account.naming(cluster.policy, &rules)),
            other => other,
        };
        let bound = bound_role(cluster, &paired.needs, &action).map(|bound| match bound {
            Bound::Written(kind, rules) => Bound::Written(kind, account.naming(cluster.policy, &rules)),
            other => other,
        });
        let asked = Asked { action: &action, ..asked };
        let mut when = key.when.clone();
        if account.borrows_from_election(cluster.policy, asked, &spot) {
            let namespace = spot.namespace.take().unwrap_or_default();
            when.get_or_insert(format!("the object is outside `{namespace}`, where the role for leader election allows the call"));
        }
        let placed = Placed {
            asked,
            spot,
            number,
            bound,
        };
        Some(Call::new(account.user.name(), &placed, places.clone(), when, key.set_aside.clone()))
    });
    calls.collect()
}

/// The needs of `paired`, without those that are guarded by an option which another workload of the same
/// program turns on.
fn own_needs<'p>(paired: &'p Process, all: &[Process]) -> Vec<&'p Need> {
    let siblings = all
        .iter()
        .filter(|other| other.program == paired.program && other.accounts != paired.accounts);
    let is_optional = |need: &Need| matches!(need.when, Some(When::Option(_)));
    let certain = siblings
        .flat_map(|sibling| &sibling.needs.needs)
        .filter(|need| !is_optional(need));
    let certain = FxHashSet::from_iter(certain.map(|need| (&need.at, &need.target)));
    let is_own = |need: &&Need| !is_optional(need) || !certain.contains(&(&need.at, &need.target));
    paired.needs.needs.iter().filter(is_own).collect()
}

fn condition(
    cluster: Cluster,
    program: &Needs,
    need: &Need,
    resource: &Resolved,
) -> Option<String> {
    // An integration with another project, which this install leaves out altogether.
    let is_foreign = || cluster.resources.is_foreign(&resource.group);
    // A change to an object inherits the condition under which the program creates that object.
    let of_creation = || {
        let is_change = matches!(
            need.action,
            Action::Call(Verb::Update | Verb::Patch | Verb::Delete)
        );
        let creates = program.needs.iter().filter(|other| {
            other.target == need.target && other.action == Action::Call(Verb::Create)
        });
        (is_change && is_foreign()).then(|| {
            creates
                .map(|create| create.when.as_ref())
                .min_by_key(Option::is_some)
        })??
    };
    match need.when.as_ref().or_else(of_creation)? {
        When::Option(text) => Some(text.clone()),
        When::Cluster(text) => Some((*text).to_owned()),
        When::Spec(text) => is_foreign().then(|| text.clone()),
    }
}

/// The role that a binding refers to: one of the manifests, or one that the program writes.
fn bound_role(cluster: Cluster, program: &Needs, action: &Action) -> Option<Bound> {
    let Action::Bind(_, kind, name) = action else {
        return None;
    };
    let role_kind = kind.as_deref().and_then(Kind::from_name);
    if let (Some(Kind::ClusterRole), Some(name)) = (role_kind, name)
        && cluster.policy.get(Kind::ClusterRole, "", name).is_some()
    {
        return Some(Bound::Installed(RoleRef::new(Kind::ClusterRole, name)));
    }
    let is_of_kind = |need: &&Need| {
        let written = cluster.resources.resolve(&need.target);
        written
            .is_some_and(|written| role_kind.is_some_and(|kind| kind.resource() == written.plural))
    };
    let written = program.needs.iter().filter_map(|need| match &need.action {
        Action::Grant(_, written, rules)
            if written == name && !rules.is_empty() && is_of_kind(&need) =>
        {
            Some(rules)
        }
        _ => None,
    });
    let mut written: Vec<&Vec<Rule>> = written.collect();
    written.sort();
    written.dedup();
    Some(match (written.as_slice(), role_kind) {
        ([rules], Some(kind)) => Bound::Written(kind, (*rules).clone()),
        _ => Bound::Unknown,
    })
}
