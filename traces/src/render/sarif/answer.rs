//! An answer's findings as results.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;
use rbacproof_source::some_of;

use super::fixes;
use super::objects::code_flow;
use super::results::Alert;
use crate::render::listing::Entry;
use crate::report::answer::NamedAnswer;
use crate::report::rules::{self, Level};
use crate::{Finding, Location, Outcome, Status};

/// A call can be made from hundreds of places.
const MAX_RELATED: usize = 20;

/// The most changes of one line that are each a result.
const MAX_APART: usize = 5;

/// The most permissions that the message of one result names.
const MAX_NAMED: usize = 20;

pub(super) fn of(named: &NamedAnswer) -> Vec<Alert<'_>> {
    let answer = &named.answer;
    let mut located = answer
        .findings
        .iter()
        .filter_map(Finding::location)
        .filter(|it| it.is_in_a_file());
    let fallback = answer
        .roots
        .main_file
        .as_ref()
        .map(|it| Location::of_line(it, 1))
        .or_else(|| located.next().cloned());
    // Code scanning needs a file for every result.
    let place = |own: Option<&Location>| {
        let found = own
            .filter(|it| it.is_in_a_file())
            .or(fallback.as_ref())
            .or(own);
        found.cloned().unwrap_or_else(|| Location::of_line(".", 1))
    };
    if named.expects_failure {
        let text = format!("Its result is: {}.", named.summary());
        let alert = Alert::new(rules::VERDICT_UNEXPECTED, text, String::new(), place(None));
        return Vec::from_iter((named.outcome() != Outcome::Passed).then_some(alert));
    }
    let new = (named.news.as_ref()).map(|news| HashSet::<_>::from_iter(&news.new));
    let (mut alerts, mut shown) = (Vec::new(), HashSet::new());
    for group in grouped(answer.open().filter(|it| it.status != Status::Resolved)) {
        let finding = group[0];
        let mut alert = alert(
            finding,
            text(finding) + &others(&group[1..]),
            place(finding.location()),
        );
        alert.is_new = new
            .as_ref()
            .map(|new| group.iter().any(|it| new.contains(&it.fingerprint())));
        // Once only, since they are for several findings and can be long.
        if let Some(it) = &finding.fix.objects
            && !it.yaml.is_empty()
            && shown.insert(Arc::as_ptr(it))
        {
            let title = format!("{}.", it.title);
            alert
                .fixes
                .push(fixes::of_objects(title, &it.yaml, &it.cautions));
        }
        alerts.push(alert);
    }
    let warnings = answer.warnings.iter();
    alerts.extend(warnings.map(|it| Alert::of_warning(it, place(it.location.as_ref()))));
    alerts
}

/// One binding can change hundreds of permissions. If one line gives many to one holder, or takes them, they are one result.
fn grouped<'a>(findings: impl Iterator<Item = &'a Finding>) -> Vec<Vec<&'a Finding>> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for (number, finding) in findings.enumerate() {
        let apart = (finding.rule != rules::PERMISSION_CHANGED).then_some(number);
        let key = (
            apart,
            finding.location(),
            &finding.listing.who,
            finding.list(),
            finding.severity,
            finding.counts(),
        );
        groups.entry(key).or_default().push(finding);
    }
    let results = |group: Vec<_>| {
        if group.len() > MAX_APART {
            vec![group]
        } else {
            group.into_iter().map(|it| vec![it]).collect()
        }
    };
    groups.into_values().flat_map(results).collect()
}

fn others(findings: &[&Finding]) -> String {
    if findings.is_empty() {
        return String::new();
    }
    let ids = findings.iter().map(|it| format!("`{}`", it.id));
    format!(
        ". So too: {}",
        some_of(Vec::from_iter(ids), MAX_NAMED, ", ")
    )
}

fn alert(finding: &Finding, text: String, place: Location) -> Alert<'static> {
    let flow = finding.run.as_ref().and_then(|run| code_flow(run, &place));
    let mut alert = Alert::new(finding.rule, text, finding.fingerprint(), place);
    alert.flows.extend(flow);
    alert.level = if finding.counts() {
        Level::Error
    } else {
        Level::Warning
    };
    for hint in &finding.fix.hints {
        alert.relate(Some(&hint.location), &hint.message);
        alert.fixes.extend(fixes::of_hint(hint));
    }
    for place in finding.places.iter().take(MAX_RELATED) {
        alert.relate(Some(&place.location), "it also rests on this line");
    }
    alert
}

/// All that is said of a finding, but for its places, as one paragraph.
fn text(finding: &Finding) -> String {
    let entry = Entry::new(vec![finding]);
    let mut sentences = vec![finding.message.clone()];
    // A run is shown as a code flow.
    let rows = entry.rows().iter().filter(|_| finding.run.is_none());
    sentences.extend(rows.map(|row| row.cells.join(" ")));
    let condition = finding
        .condition
        .iter()
        .filter(|_| finding.trace.is_empty());
    sentences.extend(condition.map(|it| format!("That matters when {it}")));
    sentences.extend((finding.facts.iter()).map(|(label, it)| format!("{label}: {}", it.trim())));
    sentences.extend(
        finding
            .fix
            .marker
            .iter()
            .map(|it| format!("Marker: `{it}`")),
    );
    let hinted = entry.hints().into_iter().map(|hint| &hint.help);
    let help = finding.fix.help.iter().chain(hinted);
    sentences.extend(help.map(|it| format!("Help: {}", it.trim_end_matches('.'))));
    sentences.push(format!("Severity: {}", finding.severity.name()));
    format!("{}. Id: `{}`", sentences.join(". "), finding.id)
}
