//! Errors and warnings about a log, and about what it cannot show.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rbacproof_model::build::UNKNOWN_BODY;
use rbacproof_source::{Diagnostic, closest, ids, printable, some_of};

use crate::fold::{LISTED, Run, belongs_to};

pub(super) const HEADER: [&str; 7] = [
    "Learned from an audit log. One good run cannot tell everything, so check these against the code:",
    "- What follows an error. Steps are taken to be retried, and failed events and watches to be ignored.",
    "  Add `onError: requeue`, `abort` or `ignore` where that is not so. `rbacproof record` finds out.",
    "- The paths that this run did not take, such as an update of what was found, or a teardown.",
    "- The bodies of writes, except to roles and bindings. Admission may look at owner references,",
    "  and at a pod's `serviceAccountName`.",
    "Repeated calls stand once. Discovery calls, which every user may make, are left out.",
];

const AUDIT_POLICY: &str = "record the run again with this audit policy:

apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: RequestResponse
    verbs: [create, update, patch]
    resources: [{group: rbac.authorization.k8s.io}]
  - level: Metadata";

/// An error whose help has a title, and then one name a line.
fn listing(message: String, title: &str, names: impl IntoIterator<Item = String>) -> Diagnostic {
    let names = names.into_iter().map(|name| printable(&name).into_owned());
    Diagnostic::error(message).help(format!("{title}\n  {}", some_of(names, LISTED, "\n  ")))
}

pub(super) fn no_event() -> Diagnostic {
    Diagnostic::error("the log holds no audit event")
}

/// Refuses a log that has nothing to say about one of the users, or about the tenant.
pub(super) fn require_matches(
    run: &Run,
    census: &BTreeMap<String, u64>,
    other_agents: &BTreeSet<String>,
) -> Result<(), Diagnostic> {
    let (focus, calls) = (&run.recording.focus, &run.timeline.calls);
    if census.is_empty() {
        return Err(no_event());
    }
    for user in &focus.users {
        if !census.contains_key(user) {
            let mut users: Vec<_> = census.iter().collect();
            // List the names that resemble the user's first, and then those with the most events.
            let closest = closest(user, census.keys());
            users.sort_by_key(|(name, count)| {
                let unlike = (!name.contains(user), closest != Some(name));
                (unlike, name.contains(":kube-system:"), Reverse(**count))
            });
            let users = users.iter().map(|(name, n)| format!("{name} ({n})"));
            let message = format!("the log has no event of the user `{user}`");
            return Err(listing(message, "these users have events:", users));
        }
        let number = run.recording.users.get_index_of(user);
        if calls.iter().any(|(call, _)| Some(call.user) == number) {
            continue;
        }
        if let Some(agent) = focus
            .user_agent
            .as_ref()
            .filter(|_| !other_agents.is_empty())
        {
            let message = format!("`{user}` made no call with `{agent}` in its user agent");
            let agents = other_agents.clone();
            return Err(listing(message, "these user agents have events:", agents));
        }
        let message = format!("`{user}` made only discovery calls, which every user may make");
        return Err(Diagnostic::error(message));
    }
    let homes = calls.iter().map(|(call, _)| call.address.home().to_owned());
    let homes: BTreeSet<_> = homes.filter(|home| !home.is_empty()).collect();
    if !homes.is_empty() && !touches_tenant(run) && run.recording.creations.is_empty() {
        let message = format!("the log shows no call in the namespace `{}`", focus.tenant);
        return Err(listing(message, "these namespaces have calls:", homes));
    }
    Ok(())
}

fn touches_tenant(run: &Run) -> bool {
    let mut calls = run.timeline.calls.iter();
    calls.any(|(call, _)| belongs_to(&run.recording.focus.tenant, &call.address))
}

pub(super) fn unlogged_bodies(run: &Run) -> Option<Diagnostic> {
    let calls = run.timeline.calls.iter();
    let mut bodies = calls.filter_map(|(call, _)| call.body.as_ref());
    bodies.any(|body| body == UNKNOWN_BODY).then(|| {
        let message =
            "the log lacks the bodies of some roles or bindings, so what they grant is unknown";
        Diagnostic::warning(ids::UNLOGGED_BODY, message).help(AUDIT_POLICY)
    })
}

pub(super) fn warnings(run: &Run) -> Vec<Diagnostic> {
    let (mut warnings, calls) = (Vec::from_iter(unlogged_bodies(run)), &run.timeline.calls);
    if !touches_tenant(run) {
        let tenant = &run.recording.focus.tenant;
        let message = format!("no call of these users concerns the namespace `{tenant}`");
        let help = "check `--tenant`, and that the log covers the whole run";
        warnings.push(Diagnostic::warning(ids::IDLE_TENANT, message).help(help));
    }
    let mut failed = calls.iter().filter(|(_, seen)| seen.succeeded.is_none());
    if let Some((call, _)) = failed.find(|(_, seen)| seen.code == Some(403)) {
        let first = call.request();
        let message = format!("some calls were refused for good, the first being `{first}`");
        let help = "the log cannot show the calls that would have followed: record a run that has every permission";
        warnings.push(Diagnostic::warning(ids::REFUSED_CALL, message).help(help));
    }
    warnings
}
