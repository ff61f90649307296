//! Merges a program's needs into distinct calls, and parts each call by its places.

use indexmap::IndexMap;
use rbacproof_code::{Action, Alternatives, Guard, Need};
use rbacproof_rbac::Request;
use rbacproof_source::Span;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Merged;
use crate::account::{Account, Asked, Cluster};
use crate::grants;
use crate::order::role_name;
use crate::places::{Name, Namespace, Place, Places};
use crate::process::Process;
use crate::protocol::When;
use crate::resources::Resolved;

/// The identity of a call: needs with equal keys are merged.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key<'r> {
    action: &'r Action,
    resource: Resolved,
    subresource: &'r str,
    only_if: Option<&'static str>,
    is_tolerated: bool,
    set_aside: Option<&'r str>,
    /// For a call that this install turns off, the setting that does.
    off_by: Option<String>,
    /// Roles that are written in different places, or under different names, are different roles.
    role: Option<(&'r Span, &'r Alternatives)>,
}

/// A call with what its condition is made of.
pub(super) struct Open {
    /// Its own permissions: for a rule of a role, those that the rule grants.
    pub permissions: Vec<Request>,
    pub only_if: Option<&'static str>,
    /// When each controller runs that is for this kind, if the install defines the kind.
    pub controllers: Vec<Guard>,
    /// The call in each of its places, with the guards of its needs there.
    pub parts: Vec<(Merged, Vec<Guard>)>,
}

type Distinct<'r, K> = IndexMap<K, Vec<&'r Need>, FxBuildHasher>;

pub(super) fn merge(cluster: Cluster, process: &Process, needs: Vec<&Need>) -> Vec<Open> {
    let mut places = None;
    let mut all = Vec::new();
    for (key, needs) in distinct(cluster, process, needs) {
        let asked = key.asked();
        let is_granted_everywhere = |account: &Account| {
            let mut actions = process.actions(key.action).into_iter();
            actions.any(|action| {
                account
                    .spot(
                        cluster.policy,
                        Asked {
                            action: &action,
                            ..asked
                        },
                        Namespace::All,
                        &Name::None,
                    )
                    .refused
                    == 0
            })
        };
        let writes_rbac = matches!(key.action, Action::Grant(..) | Action::Bind(..));
        let (by_place, role) = if !writes_rbac && process.accounts.iter().any(is_granted_everywhere)
        {
            let everywhere = Place {
                namespaces: vec![Namespace::Unknown],
                name: Name::None,
            };
            (Distinct::from_iter([(everywhere, needs.clone())]), None)
        } else {
            let places = places.get_or_insert_with(|| Places::new(process, cluster.resources));
            (by_place(places, &key, &needs), role_name(places, needs[0]))
        };
        let parts = Vec::from_iter(by_place.into_iter().filter_map(|(place, needs)| {
            let (account, action, _) = process.least_refused(cluster, asked, &place)?;
            let call = Merged {
                role: role.clone(),
                ..key.call(process, account, action, place, &needs)
            };
            Some((call, Vec::from_iter(needs.iter().map(|need| need.guard))))
        }));
        let Some((first, _)) = parts.first() else {
            continue;
        };
        let is_own = cluster.resources.is_custom(&key.resource);
        all.push(Open {
            permissions: grants::granted_by(&first.action)
                .unwrap_or_else(|| first.asked().requests()),
            only_if: key.only_if,
            controllers: needs
                .iter()
                .filter(|need| need.is_controlled && is_own)
                .map(|need| need.guard)
                .collect(),
            parts,
        });
    }
    all
}

/// The calls that an install does not turn off, as the source has them, whatever is granted.
pub(crate) fn as_written(cluster: Cluster, places: &mut Places, account: &Account) -> Vec<Merged> {
    let process = places.process;
    let needs = process
        .needs
        .needs
        .iter()
        .filter(|need| process.may_hold(need.guard));
    let mut all = Vec::new();
    for (key, needs) in distinct(cluster, process, needs.collect()) {
        for (place, needs) in by_place(places, &key, &needs) {
            let mut call = key.call(
                process,
                account,
                process.actions(key.action).remove(0),
                place,
                &needs,
            );
            let guards = Vec::from_iter(needs.iter().map(|need| need.guard));
            let unknown = process
                .evaluation
                .first_unknown(&guards)
                .map(|it| process.evaluation.why_unknown(&guards, it));
            call.when = unknown.or(key.only_if.map(String::from)).map(When::new);
            call.role = role_name(places, needs[0]);
            all.push(call);
        }
    }
    grants::join_rules(all)
}

fn distinct<'r>(
    cluster: Cluster,
    process: &Process,
    needs: Vec<&'r Need>,
) -> Distinct<'r, Key<'r>> {
    let (mut resolved, mut distinct) = (FxHashMap::default(), Distinct::default());
    for need in needs {
        let resource = resolved
            .entry(&need.target)
            .or_insert_with(|| cluster.resources.resolve(&need.target));
        let Some(resource) = resource.clone().filter(|_| !cluster.resources.skips(need)) else {
            continue;
        };
        let key = Key {
            action: &need.action,
            resource,
            subresource: &need.subresource,
            only_if: need.only_if,
            is_tolerated: need.is_tolerated,
            set_aside: need.set_aside.as_deref(),
            off_by: process
                .evaluation
                .why_off(need.guard)
                .map(|(setting, _)| setting),
            role: matches!(need.action, Action::Grant(..))
                .then_some((need.manifest.as_ref().unwrap_or(&need.at), &need.name)),
        };
        distinct.entry(key).or_default().push(need);
    }
    distinct
}

fn by_place<'r>(places: &mut Places, key: &Key, needs: &[&'r Need]) -> Distinct<'r, Place> {
    let may_be_named = key
        .asked()
        .requests()
        .iter()
        .any(|request| key.asked().may_be_named(request));
    let mut all = Distinct::default();
    for need in needs {
        for mut place in places.of(need, &key.resource) {
            // A lock has one name in all its calls.
            if !may_be_named && !matches!(key.action, Action::Lock(_)) {
                place.name = Name::Unknown;
            }
            all.entry(place).or_default().push(*need);
        }
    }
    all
}

impl Key<'_> {
    fn asked(&self) -> Asked<'_> {
        Asked {
            binds: &[],
            action: self.action,
            resource: &self.resource,
            subresource: self.subresource,
        }
    }

    fn call(
        &self,
        process: &Process,
        account: &Account,
        action: Action,
        mut place: Place,
        needs: &[&Need],
    ) -> Merged {
        // An informer that a read starts is for every object, whichever is read.
        if action == Action::Informer && *self.action != action {
            place.name = Name::Unknown;
        }
        // The lines where it is certain come first, since a report shows the first few.
        let mut needs = needs.to_vec();
        needs.sort_by_key(|need| !process.holds(need.guard));
        let off = process.evaluation.why_off(needs[0].guard);
        Merged {
            account: account.clone(),
            action,
            resource: self.resource.clone(),
            subresource: self.subresource.to_owned(),
            place,
            role: None,
            spans: needs
                .iter()
                .flat_map(|need| {
                    [&need.at]
                        .into_iter()
                        .chain(&need.caller)
                        .chain(&need.manifest)
                })
                .cloned()
                .collect(),
            libraries: needs.iter().filter_map(|need| need.library).collect(),
            when: off.map(|(setting, words)| When {
                words,
                off_by: Some(setting),
            }),
            is_tolerated: self.is_tolerated,
            set_aside: self.set_aside.map(String::from),
        }
    }
}
