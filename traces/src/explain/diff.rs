//! The difference between two sets of manifests, as findings.

use rbacproof_audit::Severity;
use rbacproof_audit::diff::{Change, Diff};
use rbacproof_properties::Danger;
use rbacproof_source::some_of;
use serde_json::json;

use crate::report::wording::{self, count};
use crate::{Acceptance, Answer, Finding, Location, Permission, Place, Status, Title, rules};

/// The changes that fail a diff.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailOn {
    /// Any.
    Change,
    /// Any but a loss.
    Gain,
    /// A dangerous gain, or a new way to escalate.
    Danger,
}

impl Answer {
    /// Explains a diff.
    pub fn of_diff(diff: &Diff, fail_on: FailOn, reviewed: &[Acceptance]) -> Self {
        let has_changes = !diff.gained.is_empty() || !diff.lost.is_empty();
        let mut findings = Vec::from_iter(diff.escalations.iter().map(|found| {
            let mut finding = super::audit::finding(found, "escalations");
            "New in `rbacproof audit`".clone_into(&mut finding.listing.section);
            finding.status = Status::failing_if(has_changes);
            finding
        }));
        findings.extend(diff.gained.iter().map(|it| change(it, true)));
        findings.extend(diff.lost.iter().map(|it| change(it, false)));
        for finding in &mut findings {
            let passes = match (fail_on, finding.list()) {
                (FailOn::Change, _) => false,
                (_, "lost") => true,
                (_, list) => {
                    fail_on == FailOn::Danger
                        && list == "gained"
                        && finding.severity != Severity::High
                }
            };
            if passes {
                finding.status = Status::Tolerated;
            }
        }
        findings.extend(
            diff.causes
                .iter()
                .map(|it| Finding::of_cause(it, "unknown")),
        );

        let mut answer = Self::new("diff", findings, reviewed);
        answer.summary = summary(&answer, has_changes);
        let json = json!({
            "gained": answer.list("gained"),
            "lost": answer.list("lost"),
            "escalations": answer.list("escalations"),
            "unknown": answer.list("unknown"),
            "limits": [],
        });
        answer.with_json(json)
    }
}

fn change(change: &Change, is_gain: bool) -> Finding {
    let (list, sign, verb, other_side) = if is_gain {
        ("gained", "+", "gains", "already had")
    } else {
        ("lost", "-", "loses", "keeps")
    };
    let (holder, request, role) = (&change.holder, &change.permission, &change.role);
    let permission = Permission::new(holder, request);
    let location = change.span.as_ref().map(Location::from);
    let danger = Danger::of(request)
        .filter(|_| is_gain)
        .map(|it| it.to_string());
    let in_both = wording::folded(change.in_both.iter().cloned());

    let id = format!("{list}/{}", permission.id());
    let entry = permission.entry(
        json!({"id": id, "role": role, "location": location, "danger": danger, "inBoth": in_both}),
    );
    let message = format!("{holder} {verb} `{request}`, through {role}");
    let mut finding = Finding::new(rules::PERMISSION_CHANGED, id, sign, message);
    match danger {
        Some(danger) => finding.facts.push(("danger", danger)),
        None => finding.severity = Severity::Medium,
    }
    if !in_both.is_empty() {
        let parts = some_of(in_both, 3, "; ");
        finding
            .facts
            .push(("note", format!("{other_side} {parts}")));
    }
    if location.is_none() {
        finding.listing.aside = format!("{role} (built in)");
    }
    finding.places.extend(location.map(Place::from));
    finding.listing.who.clone_from(holder);
    finding.listing.title = Title::Permission(request.clone());
    finding.listing.is_brief = true;
    finding.view = Some((list, entry));
    finding
}

/// As in `2 permissions gained (1 dangerous), 3 lost`.
fn summary(answer: &Answer, has_changes: bool) -> String {
    let (gained, lost) = (answer.open_in("gained"), answer.open_in("lost").count());
    let dangerous = match gained
        .clone()
        .filter(|it| it.severity == Severity::High)
        .count()
    {
        0 => String::new(),
        count => format!(" ({count} dangerous)"),
    };
    let gained = count(gained.count(), "permission");
    match (has_changes, wording::unknown(answer)) {
        (false, None) => "nobody's permissions change".to_owned(),
        (false, Some(unknown)) => format!("permissions may change: {unknown}"),
        (true, None) => format!("{gained} gained{dangerous}, {lost} lost"),
        (true, Some(unknown)) => format!("{gained} gained{dangerous}, {lost} lost, and {unknown}"),
    }
}
