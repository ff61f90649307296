//! What an audit found, as findings.

use std::sync::Arc;

use rbacproof_audit::{
    self as audit, Audit, Hop, Means, Replacement, Severity, Substance, Target, Technique, Unused,
};
use rbacproof_properties::Exploration;
use rbacproof_rbac::hint::Miswiring;
use rbacproof_source::{Cause, Diagnostic, Span, ids};
use serde_json::{Value, json};

use super::wiring;
use crate::report::merged;
use crate::report::wording::{self, count};
use crate::{
    Acceptance, Answer, Confidence, Finding, Location, Objects, Permission, Place, Row, Status,
    rules,
};

/// The most lines of unused permissions in one finding. A built-in role would fill pages.
const MAX_LINES: usize = 16;

impl Answer {
    /// Explains an audit, and the check of the wiring beside it. Findings below `fail_on` pass.
    pub fn of_audit(
        audit: &Audit,
        miswired: &[Miswiring],
        fail_on: Severity,
        reviewed: &[Acceptance],
    ) -> Self {
        let replacement = audit.replacement.as_ref().map(objects);
        let mut findings = Vec::from_iter(audit.findings.iter().map(|found| {
            let mut finding = finding(found, "findings");
            finding.status = Status::failing_if(finding.severity >= fail_on);
            if finding.rule == rules::GRANT_UNUSED {
                finding.fix.objects.clone_from(&replacement);
            }
            finding
        }));
        // A broken reference counts as a finding of medium severity.
        let fails = |found: &Miswiring| found.is_certain && fail_on <= Severity::Medium;
        findings.extend(
            miswired
                .iter()
                .map(|it| wiring::finding(it, &[], fails(it))),
        );
        let (limit, stop) = limit(audit.exploration);
        let causes = audit.causes.iter().chain(&stop);
        findings.extend(causes.map(|it| Finding::of_cause(it, "unknown")));

        // One file serves an audit with a protocol and one without.
        let mut reviewed = reviewed.to_vec();
        reviewed.retain(|it| audit.exploration.is_some() || !it.id.starts_with("unused/"));
        let mut answer = Self::new("audit", findings, &reviewed);
        answer.summary = summary(&answer);
        answer.notes.extend(advice(&answer));
        let json = view(&answer, audit);
        answer.with_json(json).assuming(limit)
    }
}

fn view(answer: &Answer, audit: &Audit) -> Value {
    let accepted = |list| {
        let listed = answer.findings.iter().filter(|it| it.list() == list);
        Value::from_iter(listed.filter_map(|finding| {
            let mut entry = finding.entry();
            entry["reason"] = json!(finding.reason()?);
            Some(entry)
        }))
    };
    let stale = (answer.stale.iter())
        .map(|(id, warning)| json!({"id": id, "location": location(warning.span())}));
    let mut view = json!({
        "findings": answer.list("findings"),
        "accepted": accepted("findings"),
        "stale": Value::from_iter(stale),
        "limits": [],
    });
    for (key, list) in [
        ("wiring", answer.list("wiring")),
        ("acceptedWiring", accepted("wiring")),
        ("unknown", answer.list("unknown")),
        ("acceptedUnknown", accepted("unknown")),
    ] {
        if list != json!([]) {
            view[key] = list;
        }
    }
    if let Some(it) = &audit.replacement {
        view["replacement"] = json!({"bindings": it.bindings, "yaml": it.yaml});
    }
    view
}

/// As in `3 findings: 1 high and 2 low`.
fn summary(answer: &Answer) -> String {
    let found = answer.open_in("findings");
    let counts = [Severity::High, Severity::Medium, Severity::Low].map(|severity| {
        let alike = found.clone().filter(|it| it.severity == severity).count();
        (alike > 0).then(|| format!("{alike} {}", severity.name()))
    });
    let counts = wording::list(counts.into_iter().flatten());
    let [broken, doubtful] = wiring::tally(answer);
    match (found.count(), broken, wording::unknown(answer), doubtful) {
        (0, Some(broken), ..) => format!("{broken} in the wiring"),
        (0, _, Some(unknown), _) => format!("no findings, but {unknown}"),
        (0, _, _, Some(doubtful)) => format!("{doubtful} in the wiring, and no other finding"),
        (0, ..) => "no findings".to_owned(),
        (open, ..) => format!("{}: {counts}", count(open, "finding")),
    }
}

fn advice(answer: &Answer) -> Option<String> {
    answer.open_in("findings").next()?;
    let mut advice = "`--accept FILE` sets aside the findings that were reviewed.".to_owned();
    if answer.open().any(|it| it.rule == rules::GRANT_UNUSED) {
        advice += " The program may do more than its protocol says: check before you remove.";
    }
    Some(advice)
}

/// What the audit did not look at, and the cause if its search was cut short.
fn limit(exploration: Option<Exploration>) -> (Option<String>, Option<Cause>) {
    let since = |why: &str| Some(format!("Every step counts as reached, since {why}."));
    match exploration {
        None => (
            Some("Unused grants were not looked for: that takes `--protocol`.".into()),
            None,
        ),
        Some(Exploration::Stopped(stop)) => {
            let error = Diagnostic::error("more grants may be unused: the search was cut short");
            let cause = Cause::new(ids::INCOMPLETE_DIAGNOSIS, "unused", &error);
            (since(&stop.to_string()), Some(cause))
        }
        Some(Exploration::Unproved) => (
            since("the goals are not proved (see `rbacproof check`)"),
            None,
        ),
        Some(_) => (None, None),
    }
}

fn objects(Replacement { bindings, yaml, .. }: &Replacement) -> Arc<Objects> {
    let how = if yaml.is_empty() {
        "without any other role"
    } else {
        "with these objects"
    };
    let bindings = wording::list(bindings);
    Arc::new(Objects {
        title: format!("In place of {bindings}, the protocol is proved {how}"),
        yaml: yaml.clone(),
        cautions: Vec::new(),
    })
}

fn location(span: Option<&Span>) -> Option<Location> {
    span.map(Location::from)
}

/// `list` names the list that holds it in its command's JSON.
pub(super) fn finding(found: &audit::Finding, list: &'static str) -> Finding {
    let (mut finding, evidence) = match &found.substance {
        Substance::Escalation(hops) => escalation(found, hops),
        Substance::Unused {
            binding,
            role,
            shared,
            grants,
            ..
        } => unused(found, [binding, role], *shared, grants),
    };
    finding.severity = found.severity();
    finding.listing.label = finding.severity.name().to_uppercase();
    let entry = json!({
        "id": found.id,
        "user": found.user,
        "severity": finding.severity,
        "message": finding.message,
    });
    finding.view = Some((list, merged(entry, evidence)));
    finding
}

fn escalation(found: &audit::Finding, hops: &[Hop]) -> (Finding, Value) {
    let technique = hops.first().map_or(Technique::Holds, |hop| hop.technique);
    let target = hops.last().map_or(&Target::ClusterAdmin, |hop| &hop.target);
    let (user, conditions) = (&found.user, hops.iter().filter_map(|hop| hop.assumes));
    let condition = Some(wording::list(conditions)).filter(|it| !it.is_empty());
    let message = match condition {
        _ if technique == Technique::Holds => format!("{user} is cluster-admin"),
        Some(_) => format!("{user} may be able to {target}"),
        None => format!("{user} can {target}"),
    };
    let mut finding = Finding::new(rules::CAN_ESCALATE, found.id.clone(), "", message);
    if condition.is_some() {
        (finding.confidence, finding.condition) = (Confidence::Conditional, condition);
    }
    finding.listing.aside = format!("[{}]", technique.name());

    let (mut caller, mut path) = (user.clone(), Vec::new());
    for (hop, number) in hops.iter().zip(1..) {
        let spans = hop.means.iter().filter_map(|it| location(it.span.as_ref()));
        finding.places.extend(spans.map(Place::from));
        finding.trace.push(step(number, hop));
        let grants = hop.means.iter().map(|means| {
            Permission::new(&caller, &means.request)
                .entry(json!({"role": means.role, "location": location(means.span.as_ref())}))
        });
        path.push(json!({
            "technique": hop.technique.name(),
            "action": action(hop),
            "to": hop.target.id(),
            "assumes": hop.assumes,
            "grants": Value::from_iter(grants),
        }));
        if matches!(hop.target, Target::User(_) | Target::Group(_)) {
            caller = hop.target.id();
        }
    }
    let entry = json!({"kind": technique.name(), "target": target.id(), "path": path});
    (finding, entry)
}

/// What a hop does, with the grants that it takes below it.
fn step(number: usize, hop: &Hop) -> Row {
    let origin = |means: &Means| match location(means.span.as_ref()) {
        Some(location) => format!("from {} ({location})", means.role),
        None => format!("from {} (built in)", means.role),
    };
    let mut notes = Vec::new();
    for alike in hop.means.chunk_by(|a, b| origin(a) == origin(b)) {
        notes.extend(alike.iter().map(|it| format!("with {}", it.request)));
        notes.push(origin(&alike[0]));
    }
    let condition = String::from_iter(hop.assumes.map(|it| format!(", if {it}")));
    Row::new([number.to_string(), action(hop) + &condition], notes)
}

fn action(hop: &Hop) -> String {
    let who = match &hop.target {
        Target::Accounts(namespace) => format!("a ServiceAccount in {namespace}"),
        other => other.id(),
    };
    let role = hop.role.as_deref().unwrap_or_default();
    match (hop.technique, &hop.target) {
        (Technique::Holds, _) => "holds every permission".to_owned(),
        (Technique::Escalate, Target::AnyRuleIn(_)) => format!("writes any rule into {role}"),
        (Technique::Escalate, _) => {
            format!("writes `*` into {role}, bound to it {}", hop.target.place())
        }
        (Technique::Bind, _) => format!("binds itself to {role} {}", hop.target.place()),
        (Technique::Aggregation, Target::HoldersOf(_)) => {
            format!("writes what it holds into a ClusterRole that {role} aggregates")
        }
        (Technique::Aggregation, _) => {
            format!("writes `*` into a ClusterRole that {role} aggregates")
        }
        (Technique::Impersonate, _) if hop.is_constrained() => {
            format!("impersonates {who}, for the requests that `impersonate-on` allows")
        }
        (Technique::Impersonate, _) => format!("impersonates {who}"),
        (Technique::Token, _) if hop.means.is_empty() => {
            format!("uses that to get a token of {who}")
        }
        (Technique::Token, _) => format!("asks for a token of {who}"),
        (Technique::Workload, _) => format!("runs a pod as {who}"),
        (Technique::GitOps, _) => format!("has Flux apply its objects as {who}"),
        (Technique::TokenSecret, _) => format!("reads from a Secret the token of {who}"),
        (Technique::Exec, _) => format!("runs code in a pod of {who}"),
        (Technique::Certificate, _) => format!("approves its own certificate for {who}"),
        (Technique::Secrets, _) => {
            "reads the keys and passwords of all namespaces, and any token that is kept in a Secret"
                .to_owned()
        }
        (Technique::Webhook, Target::Mutations) => {
            "has the server alter what others write, roles and bindings included".to_owned()
        }
        (Technique::Webhook, _) => {
            "has the server send it what others write, Secrets included, to refuse or alter"
                .to_owned()
        }
        (Technique::Kubelet, _) => {
            "runs commands in a node's pods, past admission and the audit log".to_owned()
        }
    }
}

fn unused(
    found: &audit::Finding,
    [binding, role]: [&String; 2],
    is_shared: bool,
    grants: &[Unused],
) -> (Finding, Value) {
    let (user, permissions) = (&found.user, count(grants.len(), "permission"));
    let message = format!("{user} has {permissions} unused by this protocol");
    let mut finding = Finding::new(rules::GRANT_UNUSED, found.id.clone(), "", message);
    let others = String::from_iter(is_shared.then_some(", which others hold too"));
    (finding.facts).push(("from", format!("{role}{others}, through {binding}")));
    let first = grants.iter().find_map(|it| location(it.span.as_ref()));
    finding.places.extend(first.map(Place::from));
    finding.parts = unused_rows(grants);

    let unused = grants.iter().map(|it| {
        Permission::new(user, &it.permission).entry(json!({
            "location": location(it.span.as_ref()),
            "danger": it.danger().map(|danger| danger.to_string()),
            "needed": it.needed,
            "unreachedStep": location(it.unreached.as_ref()),
        }))
    });
    let entry = json!({
        "kind": "unused",
        "binding": binding,
        "role": role,
        "shared": is_shared,
        "unused": Value::from_iter(unused),
    });
    (finding, entry)
}

/// One row for each rule and resource, with its verbs.
fn unused_rows(grants: &[Unused]) -> Vec<Row> {
    let row = |unused: &Unused, verbs: String| {
        let mut request = unused.permission.clone();
        request.verb = verbs;
        let place = location(unused.span.as_ref()).map(|it| it.to_string());
        let mut notes = Vec::from_iter(unused.danger().map(|it| it.to_string()));
        notes.extend(unused.needed.iter().map(|it| format!("still needed: {it}")));
        notes.extend(location(unused.unreached.as_ref()).map(|step| {
            format!("the step at {step} needs it, but no explored run gets there (see `--faults`)")
        }));
        Row::new([request.to_string(), place.unwrap_or_default()], notes)
    };
    let groups = grants.chunk_by(|a, b| row(a, String::new()) == row(b, String::new()));
    let mut rows = Vec::from_iter(groups.map(|alike| {
        let verbs = Vec::from_iter(alike.iter().map(|it| it.permission.verb.as_str()));
        row(&alike[0], verbs.join(", "))
    }));
    if rows.len() > MAX_LINES {
        rows.sort_by_key(|row| row.notes.is_empty());
        rows.truncate(MAX_LINES);
        let more = "... and more: `--format json` lists them all";
        rows.push(Row::new([more], Vec::new()));
    }
    rows
}
