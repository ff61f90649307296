//! The calls of a log that a protocol does not account for.

use std::collections::BTreeSet;
use std::fmt;

use indexmap::IndexSet;
use rbacproof_model::{Call, Intent, Verb};
use rbacproof_rbac::{Object, Policy, Request, User};
use rbacproof_source::Diagnostic;
use serde_json::Value;

use crate::fold::Run;
use crate::generated;
use crate::observed::{History, Observed};

/// How far a log and a protocol have come apart.
#[derive(Clone, Debug)]
pub struct Drift {
    /// In the order of the log.
    pub unaccounted: Vec<Unaccounted>,
    /// Those of their users that no actor of the protocol runs as.
    pub strangers: BTreeSet<String>,
    /// What the log lacks, and so could not be compared.
    pub gaps: Vec<Diagnostic>,
}

impl Drift {
    /// `calls` are those of some runs that no step makes.
    pub(crate) fn new(calls: Vec<Unaccounted>, intents: &[Intent], gaps: Vec<Diagnostic>) -> Self {
        let unaccounted = Vec::from_iter(IndexSet::<_>::from_iter(calls));
        let is_actor = |user: &String| intents.iter().any(|intent| intent.user.name() == user);
        let users = unaccounted.iter().map(|call| call.user.clone());
        Self {
            strangers: users.filter(|user| !is_actor(user)).collect(),
            unaccounted,
            gaps,
        }
    }
}

/// A call in the log for which the protocol has no step.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Unaccounted {
    /// Who made it.
    pub user: String,
    /// The call in words, with `*` for the generated part of a name.
    pub call: String,
    /// If a step makes the call, but its role or binding grants less: what the log's grants besides.
    pub grants: Vec<String>,
}

/// One line, without the user.
impl fmt::Display for Unaccounted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.call)?;
        if !self.grants.is_empty() {
            write!(f, ": also grants {}", self.grants.join(", "))?;
        }
        Ok(())
    }
}

/// The calls of a run that none of `intents` accounts for.
pub(crate) fn unaccounted(run: &Run, intents: &[Intent]) -> Vec<Unaccounted> {
    let calls = run.timeline.calls.iter();
    calls
        .filter_map(|(call, seen)| compare(run.identity(call.user), call, seen, intents))
        .collect()
}

/// `None` if one of `intents` accounts for the call of `user`.
fn compare(
    user: &str,
    call: &Observed,
    history: &History,
    intents: &[Intent],
) -> Option<Unaccounted> {
    let own = || intents.iter().filter(|intent| intent.user.name() == user);
    let request = call.request();
    let mut insisted_on = own().flat_map(|intent| &intent.insists_on);
    if insisted_on.any(|asked| covers(asked, &request)) {
        return None;
    }
    let on_target: Vec<_> = own()
        .map(|intent| &intent.call)
        .filter(|step| has_target(step, call))
        .collect();
    // An apply that makes its object needs `create` too, which a `patch` step never asks for.
    let must_apply = call.verb == Verb::Apply && history.created;
    let has_verb = |step: &&Call| {
        step.verb.authorized_as() == request.verb && (!must_apply || step.verb == Verb::Apply)
    };
    let grants = if on_target.iter().any(has_verb) {
        // An `update` without an `object` sends back what another step wrote.
        let writes = on_target.iter().filter(|step| step.verb.has_body());
        let least = writes.map(|step| surplus(call, step)).min_by_key(Vec::len);
        least.filter(|surplus| !surplus.is_empty())?
    } else {
        Vec::new()
    };
    Some(Unaccounted {
        user: user.to_owned(),
        call: describe(call),
        grants,
    })
}

fn covers(held: &Request, request: &Request) -> bool {
    held.to_rule().allows(request)
        && (held.namespace.is_empty() || held.namespace == request.namespace)
}

fn has_target(step: &Call, call: &Observed) -> bool {
    let (address, target) = (&step.address, &call.address);
    let is_everywhere = address.namespace.is_empty() && call.verb.is_on_collection();
    let is_anywhere = address.namespace == Intent::RANDOM && !target.namespace.is_empty();
    let has_namespace = is_anywhere || address.namespace == target.namespace;
    let is_any_name = address.name.is_empty()
        || call.verb == Verb::DeleteCollection
        || (call.verb == Verb::Create
            && call.subresource.is_none()
            && generated::stem(&target.name) == Some(""));
    address.is(&target.api_group, &target.resource)
        && step.subresource == call.subresource
        && (is_everywhere || has_namespace)
        && (is_any_name || has_name(&address.name, &target.name, &target.resource))
}

fn has_name(written: &str, logged: &str, resource: &str) -> bool {
    if let Some((before, after)) = written.split_once(Intent::RANDOM) {
        return !logged.is_empty() && logged.starts_with(before) && logged.ends_with(after);
    }
    // A protocol may say `pods/web` for the pods of `web`, or spell out a hash that never changes.
    let stands_in = |stem: &str| stem.trim_end_matches(['-', '.']) == written;
    written == logged
        || generated::stem(logged).is_some_and(stands_in)
        || generated::by_looks(resource, written).as_deref() == Some(logged)
}

/// What the role or binding of `call` grants, and that of `step` does not.
fn surplus(call: &Observed, step: &Call) -> Vec<String> {
    let Some(kind) = call.address.rbac_kind() else {
        return Vec::new();
    };
    let decode = |body: Option<&Value>| {
        let object = body.and_then(|body| Object::from_json(kind, body).ok());
        object.unwrap_or_else(|| Object::new(kind, "", ""))
    };
    let logged = decode(call.body.as_ref());
    let written = decode(step.body.as_ref());

    let permissions = Policy::empty().uncovered(&User::named("nobody"), "", &logged.rules);
    let mut surplus: Vec<_> = permissions
        .iter()
        .filter(|permission| !written.rules.iter().any(|rule| rule.allows(permission)))
        .map(Request::to_string)
        .collect();
    let (role, known) = (&logged.role_ref, &written.role_ref);
    if !(role.name.is_empty() || (role.kind == known.kind && has_name(&known.name, &role.name, "")))
    {
        surplus.push(format!("{} {}", role.kind, role.name));
    }
    let namespace = &call.address.namespace;
    let identity = |subject: &rbacproof_rbac::Subject| {
        let user = subject.user_name(namespace);
        user.unwrap_or_else(|| format!("{} {}", subject.kind, subject.name))
    };
    let known: Vec<_> = written.subjects.iter().map(identity).collect();
    let subjects = logged.subjects.iter().map(identity);
    let strangers =
        subjects.filter(|subject| !known.iter().any(|known| has_name(known, subject, "")));
    surplus.extend(strangers.map(|subject| format!("to {subject}")));
    if logged.aggregation.is_some() && logged.aggregation != written.aggregation {
        surplus.push("what its `aggregationRule` selects".to_owned());
    }
    let feeding = call.labels.iter().filter(|(key, value)| {
        key.contains("aggregate-to") && step.labels.get(*key) != Some(value)
    });
    surplus.extend(feeding.map(|(key, _)| format!("through the label {key}")));
    surplus
        .iter()
        .map(|text| text.replace(Intent::RANDOM, "*"))
        .collect()
}

pub(crate) fn describe(call: &Observed) -> String {
    if call.address.resource.is_empty() {
        return call.request().to_string();
    }
    let part = call.subresource.as_ref().map(|part| format!("{part} of "));
    let address = call.address.to_string().replace(Intent::RANDOM, "*");
    format!("{} {}{address}", call.verb_name(), part.unwrap_or_default())
}
