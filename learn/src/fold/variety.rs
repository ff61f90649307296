//! Finds the namespaces and names that will differ in the next run, and puts [`SOME`] in their place.
//!
//! To take a fixed one for such is the safe mistake: no grant for that one alone will count.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use rbacproof_model::{Address, Verb};

use super::naming::{self, concerns};
use super::{Entry, Run};
use crate::generated::{self, SOME};
use crate::observed::{History, Observed};

/// A call on the same name in this many namespaces is taken to be made in every namespace.
const SAME_NAME: usize = 3;
/// A call in this many namespaces is taken to be made in every namespace, whatever its objects' names.
const ANY_NAME: usize = 5;

/// What a call does, to objects of which resource.
type Kind = (usize, Verb, Address, Option<String>);

/// The kind of a call, with `name` as its object's name.
fn kind(call: &Observed, name: &str) -> Kind {
    let address = call.address.named(name).in_namespace("");
    (call.user, call.verb, address, call.subresource.clone())
}

/// Rewrites the calls of each of several runs, in which the tenant has the name that it has in `run`.
pub(super) fn generalize(run: &Run, runs: &mut [Vec<Entry>]) {
    let tenant = &run.recording.focus.tenant;
    let mut passing = differing(runs, |call| {
        let object = call.address.in_namespace("");
        let is_elsewhere = concerns(tenant, &object) && !call.address.namespace.is_empty();
        is_elsewhere.then(|| (object, call.address.namespace.clone()))
    });
    let names = differing(runs, |call| {
        let object = &call.address;
        let is_plain = object.rbac_kind().is_none() && !generated::is_generated(object);
        (is_plain && object.namespace == *tenant && !object.name.is_empty())
            .then(|| (object.named(""), object.name.clone()))
    });
    passing.retain(|(_, namespace)| !run.is_fixed(namespace));
    let passing: HashSet<_> = passing.into_iter().map(|(_, name)| name).collect();

    let is_passing = |name: &str| passing.contains(name) || is_passing(run, name);

    for calls in runs {
        let sweeps = Sweeps::new(run, calls);
        for (call, history) in calls.iter_mut() {
            let home = call.address.home().to_owned();
            if names.contains(&(call.address.named(""), call.address.name.clone())) {
                SOME.clone_into(&mut call.address.name);
            } else if !run.is_fixed(&home) && !history.is_granted_locally {
                let spread = sweeps.spread(call);
                if spread == Spread::AnyName && !concerns(tenant, &call.address) {
                    SOME.clone_into(&mut call.address.name);
                }
                if spread != Spread::Here || is_passing(&home) {
                    naming::move_to_some_namespace(call, &home);
                }
            }
            if call.stores() {
                let stays = |value: &String| run.is_fixed(value) || !is_passing(value);
                let count = call.labels.len();
                call.labels
                    .retain(|_, value| value.as_ref().is_none_or(stays));
                // A patch of labels faces the escalation check, as one of annotations does.
                let is_rbac_patch = call.verb == Verb::Patch && call.address.rbac_kind().is_some();
                let lost_labels = call.labels.len() < count;
                call.annotates |= is_rbac_patch && lost_labels;
            }
        }
        absorb(tenant, calls);
    }
}

/// Merges the calls that have become equal, and drops those that a call on any name in any namespace covers.
fn absorb(tenant: &str, calls: &mut Vec<Entry>) {
    let is_open = |call: &&Observed| {
        let object = &call.address;
        object.home() == SOME && (object.name == SOME || concerns(tenant, object))
    };
    let open = calls.iter().map(|(call, _)| call).filter(is_open);
    let open: HashSet<_> = open.map(|call| kind(call, "")).collect();
    let mut merged = IndexMap::<_, History>::new();
    for (mut call, history) in calls.drain(..) {
        let home = call.address.home().to_owned();
        let is_plain = call.body.is_none() && !call.creates() && !call.removes();
        if is_plain
            && !home.is_empty()
            && !concerns(tenant, &call.address)
            && open.contains(&kind(&call, ""))
        {
            SOME.clone_into(&mut call.address.name);
            naming::move_to_some_namespace(&mut call, &home);
        }
        let key = (call, history.is_repeat);
        merged.entry(key).or_insert(history).merge(history);
    }
    calls.extend(merged.into_iter().map(|((call, _), seen)| (call, seen)));
}

/// The values that only one run has, under the keys for which every run has such a value.
fn differing(
    runs: &[Vec<Entry>],
    pair: impl Fn(&Observed) -> Option<(Address, String)>,
) -> HashSet<(Address, String)> {
    let mut holders: HashMap<_, HashSet<_>> = HashMap::new();
    for (number, calls) in runs.iter().enumerate() {
        for pair in calls.iter().filter_map(|(call, _)| pair(call)) {
            holders.entry(pair).or_default().insert(number);
        }
    }
    holders.retain(|_, holders| holders.len() == 1 && runs.len() > 1);
    let mut by_key: HashMap<_, HashSet<usize>> = HashMap::new();
    for ((key, _), holders) in &holders {
        by_key.entry(key.clone()).or_default().extend(holders);
    }
    let pairs = holders.into_keys();
    pairs
        .filter(|(key, _)| by_key[key].len() == runs.len())
        .collect()
}

/// Whether a namespace is temporary: it was created while the program ran, or its name looks generated.
fn is_passing(run: &Run, namespace: &str) -> bool {
    let recording = &run.recording;
    let started = run.timeline.calls.first().map(|(_, seen)| seen.first);
    let made = recording.new_namespaces.get(namespace);
    made.is_some_and(|made| started.is_some_and(|started| started < *made))
        || generated::by_looks("", namespace).is_some()
        || recording
            .focus
            .tenants()
            .any(|tenant| namespace.contains(tenant))
}

#[derive(PartialEq, Eq)]
enum Spread {
    Here,
    SameName,
    AnyName,
}

/// The namespaces in which each kind of call is made.
struct Sweeps(HashMap<Kind, HashSet<String>>);

impl Sweeps {
    fn new(run: &Run, calls: &[Entry]) -> Self {
        let mut homes: HashMap<_, HashSet<_>> = HashMap::new();
        for (call, _) in calls {
            let home = call.address.home();
            if !run.is_fixed(home) || home == run.recording.focus.tenant {
                for name in [Self::name(call), SOME] {
                    homes
                        .entry(kind(call, name))
                        .or_default()
                        .insert(home.to_owned());
                }
            }
        }
        Self(homes)
    }

    fn name(call: &Observed) -> &str {
        if call.address.is_namespace() {
            ""
        } else {
            &call.address.name
        }
    }

    fn spread(&self, call: &Observed) -> Spread {
        let count = |name| self.0.get(&kind(call, name)).map_or(0, HashSet::len);
        if count(Self::name(call)) >= SAME_NAME {
            Spread::SameName
        } else if count(SOME) < ANY_NAME {
            Spread::Here
        } else if Self::name(call).is_empty() || generated::is_generated(&call.address) {
            Spread::SameName
        } else {
            Spread::AnyName
        }
    }
}
