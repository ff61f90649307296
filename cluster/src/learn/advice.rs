//! What a reader must be told about a log, and about what it cannot show.

use rbacproof_rbac::{Diagnostic, MASTERS};

use super::call::Body;
use super::recording::Recording;
use super::timeline::Timeline;
use crate::wording::some_of;

/// The most names in one list.
pub(super) const LISTED: usize = 20;

/// Groups that make their members admins: in any cluster, and in those of kubeadm and kind.
pub(super) const ADMIN_GROUPS: [&str; 2] = [MASTERS, "kubeadm:cluster-admins"];

pub(super) const HEADER: [&str; 7] = [
    "Learned from an audit log. One good run cannot tell everything, so check these against the code:",
    "- What follows an error. Steps are taken to be retried, and failed events and watches to be ignored.",
    "  Add `onError: requeue`, `abort` or `ignore` where that is not so.",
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

/// A list with one name a line, for the help of a diagnostic.
fn lines(title: &str, names: impl IntoIterator<Item = String>) -> String {
    let names = names
        .into_iter()
        .map(|name| rbacproof_rbac::printable(&name).into_owned());
    format!("{title}\n  {}", some_of(names, LISTED, "\n  "))
}

/// Refuses a log that has nothing to say about one of the users, or about the tenant.
pub(super) fn require_matches(
    recording: &Recording,
    timeline: &Timeline,
) -> Result<(), Diagnostic> {
    let (focus, census) = (&recording.focus, &recording.census);
    if census.is_empty() {
        return Err(Diagnostic::error("the log holds no audit event"));
    }
    for (number, user) in recording
        .users
        .keys()
        .enumerate()
        .filter(|(_, user)| focus.users.contains(user))
    {
        if !census.contains_key(user) {
            let mut users: Vec<_> = census.iter().collect();
            // The likely ones first, then the busy ones.
            let closest = rbacproof_rbac::closest(user, census.keys());
            users.sort_by_key(|(name, count)| {
                (
                    !name.contains(user),
                    closest != Some(name),
                    name.contains(":kube-system:"),
                    std::cmp::Reverse(**count),
                )
            });
            let users = users
                .iter()
                .map(|(name, count)| format!("{name} ({count})"));
            return Err(
                Diagnostic::error(format!("the log has no event of the user `{user}`"))
                    .help(lines("these users have events:", users)),
            );
        }
        if !timeline.calls.iter().any(|(call, _)| call.user == number) {
            return Err(match &focus.user_agent {
                Some(agent) if !recording.other_agents.is_empty() => Diagnostic::error(format!(
                    "`{user}` made no call with `{agent}` in its user agent"
                ))
                .help(lines(
                    "these user agents have events:",
                    recording.other_agents.iter().cloned(),
                )),
                _ => Diagnostic::error(format!(
                    "`{user}` made only discovery calls, which every user may make"
                )),
            });
        }
    }
    let homes = timeline.calls.iter().map(|(call, _)| call.target.home());
    let homes: std::collections::BTreeSet<_> = homes.filter(|home| !home.is_empty()).collect();
    if !homes.is_empty() && !touches_tenant(recording, timeline) && recording.creations.is_empty() {
        return Err(Diagnostic::error(format!(
            "the log shows no call in the namespace `{}`",
            focus.tenant
        ))
        .help(lines(
            "these namespaces have calls:",
            homes.into_iter().map(str::to_owned),
        )));
    }
    Ok(())
}

fn touches_tenant(recording: &Recording, timeline: &Timeline) -> bool {
    let mut targets = timeline.calls.iter().map(|(call, _)| &call.target);
    targets.any(|target| super::naming::belongs_to(&recording.focus.tenant, target))
}

pub(super) fn warnings(recording: &Recording, timeline: &Timeline) -> Vec<Diagnostic> {
    let mut warnings = recording.warnings.clone();
    if timeline
        .calls
        .iter()
        .any(|(call, _)| call.body == Body::Unknown)
    {
        let message =
            "the log lacks the bodies of some roles or bindings, so what they grant is unknown";
        warnings.push(Diagnostic::warning("unlogged-body", message).help(AUDIT_POLICY));
    }
    if !touches_tenant(recording, timeline) {
        let message = format!(
            "no call of these users concerns the namespace `{}`",
            recording.focus.tenant
        );
        warnings.push(
            Diagnostic::warning("idle-tenant", message)
                .help("check `--tenant`, and that the log covers the whole run"),
        );
    }
    let is_refused =
        |history: &super::call::History| history.succeeded.is_none() && history.code == Some(403);
    if let Some((call, _)) = timeline
        .calls
        .iter()
        .find(|(_, history)| is_refused(history))
    {
        let message = format!(
            "some calls were refused for good, the first being `{}`",
            call.request()
        );
        let help = "the log cannot show the calls that would have followed: record a run that has every permission";
        warnings.push(Diagnostic::warning("refused-call", message).help(help));
    }
    warnings
}
