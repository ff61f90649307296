//! An answer's findings as results.

use std::collections::HashSet;
use std::sync::Arc;

use super::fixes;
use super::objects::code_flow;
use super::results::Alert;
use crate::render::listing::Entry;
use crate::report::answer::NamedAnswer;
use crate::report::rules::{self, Level};
use crate::{Finding, Location, Outcome, Status};

/// A call can be made from hundreds of places.
const MAX_RELATED: usize = 20;

pub(super) fn of(named: &NamedAnswer) -> Vec<Alert<'_>> {
    if named.expects_failure {
        let text = format!("Its result is: {}.", named.summary());
        let alert = Alert::new(rules::VERDICT_UNEXPECTED, text, String::new(), place(None));
        return Vec::from_iter((named.outcome() != Outcome::Passed).then_some(alert));
    }
    let new = (named.news.as_ref()).map(|news| HashSet::<_>::from_iter(&news.new));
    let (mut alerts, mut shown) = (Vec::new(), HashSet::new());
    for finding in (named.answer.open()).filter(|it| it.status != Status::Resolved) {
        let mut alert = alert(finding);
        alert.is_new = new.as_ref().map(|new| new.contains(&alert.fingerprint));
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
    let warnings = named.answer.warnings.iter();
    alerts.extend(warnings.map(|it| Alert::of_warning(it, place(it.location.as_ref()))));
    alerts
}

fn alert(finding: &Finding) -> Alert<'static> {
    let mut alert = Alert::new(
        finding.rule,
        text(finding),
        finding.fingerprint(),
        place(finding.location()),
    );
    alert.level = if finding.counts() {
        Level::Error
    } else {
        Level::Warning
    };
    alert.flows.extend(
        finding
            .run
            .iter()
            .flat_map(|run| code_flow(run, &place(finding.location()))),
    );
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

/// Code scanning needs a location for every result.
fn place(location: Option<&Location>) -> Location {
    location
        .cloned()
        .unwrap_or_else(|| Location::of_line(".", 1))
}
