//! Puts the distinct calls in order, and folds those that add nothing.

use std::collections::{BTreeSet, HashMap, HashSet};

use indexmap::IndexMap;
use rbacproof_model::Verb;
use rbacproof_rbac::User;
use rbacproof_source::Diagnostic;

use super::{Recording, naming};
use crate::generated::{self, is_generated};
use crate::observed::{Form, History, Observed};

/// The most steps in a protocol. A longer one would be unreadable, and the later passes take more than linear
/// time.
const MAX_STEPS: usize = 2000;

type Calls = IndexMap<Observed, History>;

pub(crate) struct Timeline {
    /// In the order in which they were first made. A call is listed twice if its repeat can matter.
    pub calls: Vec<(Observed, History)>,
    /// Namespaces whose calls are left out, because they are the same as the tenant's.
    pub other_tenants: BTreeSet<String>,
}

impl Timeline {
    pub(super) fn new(recording: &Recording) -> Result<Self, Diagnostic> {
        let calls = with_prefixes(recording, with_unanswered(recording));
        let mut calls = with_generated_names(recording, calls);
        drop_weaker_twins(&mut calls);
        let other_tenants = drop_other_tenants(recording, &mut calls);
        if calls.len() > MAX_STEPS {
            let count = calls.len();
            let message = format!("the log holds {count} different calls, too many for a protocol");
            return Err(Diagnostic::error(message).help("use the log of one run, or fewer users"));
        }
        calls.sort_by_key(|_, history| history.first);

        let again = calls
            .iter()
            .filter(|(call, history)| counts_again(call, history, &calls));
        let again = again.map(|(call, history)| {
            let once = History::once(history.last, Some(200));
            (
                call.clone(),
                History {
                    is_repeat: true,
                    ..once
                },
            )
        });
        let again: Vec<_> = again.collect();
        let mut calls: Vec<_> = calls.into_iter().chain(again).collect();
        calls.sort_by_key(|(_, history)| history.first);
        Ok(Self {
            calls,
            other_tenants,
        })
    }
}

/// Adds the calls that never got an answer, unless an answered one asked for the same.
fn with_unanswered(recording: &Recording) -> Calls {
    let mut calls = recording.calls.clone();
    let mut answered: HashMap<_, Vec<_>> = HashMap::new();
    for (call, history) in &recording.calls {
        answered
            .entry((call.user, call.request()))
            .or_default()
            .push(history.first.0);
    }
    for (call, time) in &recording.unanswered {
        // An RBAC write may grant something new, so it is dropped only if its own answer was logged.
        let twins = answered.get(&(call.user, call.request()));
        if !twins.is_some_and(|times| call.body.is_none() || times.contains(&time.0)) {
            calls
                .entry(call.clone())
                .or_insert(History::once(*time, None));
        }
    }
    calls
}

/// If its body was not logged, a create does not show its `generateName`. Later calls may show the generated
/// name.
fn with_prefixes(recording: &Recording, calls: Calls) -> Calls {
    let creates = calls
        .keys()
        .filter(|call| call.creates())
        .map(|call| &call.address);
    let explained: HashSet<_> = creates.chain(recording.creations.keys()).collect();
    let mut prefixes: HashMap<_, HashSet<_>> = HashMap::new();
    for target in calls.keys().map(|call| &call.address) {
        let name = if is_generated(target) {
            Some(target.name.clone())
        } else {
            generated::if_suffixed(&target.name)
        };
        if let Some(name) = name
            .filter(|name| !explained.contains(target) && !explained.contains(&target.named(name)))
        {
            prefixes
                .entry(target.named(&generated::from_prefix("")))
                .or_default()
                .insert(name);
        }
    }
    let named = calls.into_iter().map(|(mut call, history)| {
        if let Some(names) = prefixes
            .get(&call.address)
            .filter(|names| call.creates() && names.len() == 1)
        {
            call.address.name = names.iter().cloned().collect();
        }
        (call, history)
    });
    named.collect()
}

/// Folds the names that came of a `generateName`, and the references to generated names.
fn with_generated_names(recording: &Recording, calls: Calls) -> Calls {
    let creators = calls
        .keys()
        .filter(|call| call.creates() && is_generated(&call.address));
    let made: HashSet<_> = creators
        .map(|call| (call.user, call.address.clone()))
        .collect();
    let prefixes: HashSet<_> = made
        .iter()
        .map(|(_, target)| target)
        .chain(recording.creations.keys())
        .collect();

    let mut folded = Calls::new();
    for (mut call, history) in calls {
        if let Some(name) = generated::if_suffixed(&call.address.name)
            && !call.address.is_namespace()
            && prefixes.contains(&call.address.named(&name))
        {
            call.address.name = name;
        }
        if let Some(body) = &mut call.call.body {
            for (target, name) in naming::references(body, &call.call.address.namespace) {
                let forms = [
                    generated::if_suffixed(&target.name),
                    generated::by_looks("", &target.name),
                ];
                let is_made = |form: &String| made.contains(&(call.user, target.named(form)));
                if let Some(form) = forms.into_iter().flatten().find(is_made) {
                    *name = form.into();
                }
            }
        }
        folded.entry(call).or_insert(history).merge(history);
    }
    folded
}

/// Drops a dry run of a call that is also really made, and a repeated apply that looks like a patch.
fn drop_weaker_twins(calls: &mut Calls) {
    let stronger = |call: &Observed| match call.form {
        Form::DryRun => Some(Observed {
            form: Form::Plain,
            ..call.clone()
        }),
        _ => (call.verb == Verb::Patch).then(|| call.with_verb(Verb::Apply)),
    };
    let pairs: Vec<_> = calls
        .iter()
        .filter_map(|(call, history)| Some((call.clone(), stronger(call)?, *history)))
        .collect();
    let mut dropped = HashSet::new();
    for (weak, strong, history) in pairs {
        match calls.get_mut(&strong) {
            Some(known) if weak.form == Form::DryRun || known.first < history.first => {
                known.last = known.last.max(history.last);
                dropped.insert(weak);
            }
            _ => {}
        }
    }
    calls.retain(|call, _| !dropped.contains(call));
}

/// Drops a user's calls in each namespace where it made just the calls that it made in the tenant's.
fn drop_other_tenants(recording: &Recording, calls: &mut Calls) -> BTreeSet<String> {
    let tenant = &recording.focus.tenant;
    let mut by_home: HashMap<_, HashSet<_>> = HashMap::new();
    for call in calls.keys() {
        let home = call.address.home();
        by_home
            .entry((call.user, home.to_owned()))
            .or_default()
            .insert(naming::anonymous(call, home));
    }
    let is_twin = |(user, home): &(usize, String), there: &HashSet<Observed>| {
        let name = recording
            .users
            .get_index(*user)
            .map(|(name, _)| User::named(name));
        let own = name
            .as_ref()
            .and_then(|user| Some(user.service_account()?.0));
        ![Some(""), Some(&**tenant), own].contains(&Some(home))
            && there.iter().any(Observed::creates)
            && by_home.get(&(*user, tenant.clone())) == Some(there)
    };
    let twins: HashSet<_> = by_home
        .iter()
        .filter(|(key, there)| is_twin(key, there))
        .map(|(key, _)| key)
        .collect();
    calls.retain(|call, _| !twins.contains(&(call.user, call.address.home().to_owned())));
    twins.into_iter().map(|(_, home)| home.clone()).collect()
}

/// Whether the last repeat of a call may fare differently from the first, or undo what came between.
fn counts_again(call: &Observed, history: &History, calls: &Calls) -> bool {
    if history.first == history.last || history.succeeded.is_none() {
        return false;
    }
    if call.body.is_some() && history.missed() && !call.creates() {
        // The first attempt got 404, so it never reached the escalation check.
        return true;
    }
    let is_between = |time| history.first < time && time < history.last;
    let mut others = calls.iter().filter(|(other, seen)| {
        *other != call
            && seen.succeeded.is_some()
            && (is_between(seen.first) || is_between(seen.last))
    });
    others.any(|(other, seen)| {
        let is_same = other.address == call.address && !is_generated(&call.address);
        let undoes = (call.stores() && other.removes())
            || (call.removes() && other.creates())
            || (call.body.is_some() && other.body.is_some() && call.body != other.body);
        (is_same && undoes) || (is_between(seen.first) && may_revoke(other, seen, calls))
    })
}

fn may_revoke(call: &Observed, history: &History, calls: &Calls) -> bool {
    let is_same_grant = |(earlier, seen): (&Observed, &History)| {
        seen.first < history.first && earlier.address == call.address && earlier.body == call.body
    };
    let rewrites = || call.body.is_some() && call.verb != Verb::Create && !history.created;
    call.changes_policy() && (call.removes() || (rewrites() && !calls.iter().any(is_same_grant)))
}
