//! What a check has to report, and at which line.

use rbacproof_properties::{Effect, PropertyKind, Verdict};
use rbacproof_source::digest;
use serde_json::{Value, json};

use super::fixes;
use super::objects::{annotated, code_flow, location, message};
use crate::report::rules::{self, Level, Rule};
use crate::report::wording;
use crate::{Check, Location, MissingPermission, Outcome, PropertyReport, Report, Warning};

/// A `result` (section 3.27).
pub(super) struct Alert<'a> {
    pub rule: Rule<'a>,
    pub level: Level,
    text: String,
    /// What it is about, in a form that outlives edits to the files.
    pub fingerprint: String,
    place: Location,
    /// Whether the baseline lacks it, if there is a baseline that can tell.
    pub is_new: Option<bool>,
    related: Vec<Value>,
    pub flows: Vec<Value>,
    pub fixes: Vec<Value>,
}

pub(super) fn of(check: &Check) -> Vec<Alert<'_>> {
    let report = &check.report;
    let mut alerts = Vec::new();
    if check.expects_proof() {
        let properties = report.properties.iter();
        let open = properties.filter(|property| property.verdict != Verdict::Proved);
        alerts.extend(open.map(|open| property(check, open)));
        alerts.extend(report.missing.iter().map(|lack| missing(check, lack)));
        // Once only, since it is for all of them and can be long.
        let cured = [
            rules::GOAL_VIOLATED,
            rules::PERMISSION_BLOCKS,
            rules::PERMISSION_DEGRADES,
        ];
        if let Some(first) = alerts.iter_mut().find(|found| cured.contains(&found.rule)) {
            first.fixes.extend(report.fix.iter().map(fixes::of_report));
        }
    } else if check.outcome() != Outcome::Passed {
        let text = format!("The check is {}.", check.summary());
        let (rule, place) = (rules::VERDICT_UNEXPECTED, place(report, []));
        alerts.push(Alert::new(rule, text, String::new(), place));
    }
    alerts.extend(report.warnings.iter().map(|found| warning(report, found)));
    alerts
}

fn property<'a>(check: &Check, property: &PropertyReport) -> Alert<'a> {
    let report = &check.report;
    let rule = match property.kind {
        _ if property.verdict == Verdict::Unknown => rules::VERDICT_UNKNOWN,
        PropertyKind::Invariant => rules::INVARIANT_VIOLATED,
        PropertyKind::Leftovers => rules::LEFTOVERS_VIOLATED,
        PropertyKind::Goal => rules::GOAL_VIOLATED,
    };
    let verdict = wording::verdict(property.verdict);
    let mut text = format!(
        "`{}` is {verdict}: {}.",
        property.name,
        report.meaning(property)
    );
    text.extend(property.symptom.iter().map(|it| format!(" Symptom: {it}.")));
    if !property.problems.is_empty() {
        text += &format!(" Because: {}.", property.problems.join("; "));
    }
    text.extend(property.advice.iter().map(|advice| format!(" {advice}")));

    let steps = property.trace.iter().flat_map(|trace| &trace.steps);
    let failures: Vec<_> = steps
        .filter(|step| step.has_failed() && !step.consequence)
        .collect();
    let causes = report.missing.iter().filter(|missing| {
        let is_lacked = |step: &&crate::Step| step.actor == missing.actor;
        missing.effect == Effect::Blocks && failures.iter().any(is_lacked)
    });
    let candidates = causes.flat_map(places);
    let candidates = candidates.chain(failures.iter().flat_map(|step| &step.location));
    let place = place(report, candidates.chain(&property.location));

    let mut alert = Alert::new(rule, text, property.name.clone(), place);
    alert.flows = Vec::from_iter(
        property
            .trace
            .iter()
            .flat_map(|it| code_flow(it, &alert.place)),
    );
    alert.relate(property.location.as_ref(), "the property");
    let flips = check.changes.as_ref().map(|changes| &changes.flipped);
    alert.is_new = flips.map(|flips| flips.iter().any(|flip| flip.name == property.name));
    alert
}

fn missing<'a>(check: &Check, missing: &MissingPermission) -> Alert<'a> {
    let rule = match missing.effect {
        Effect::Blocks => rules::PERMISSION_BLOCKS,
        Effect::Degrades => rules::PERMISSION_DEGRADES,
    };
    let permission = &missing.permission;
    let fingerprint = format!("{} lacks `{}`", permission.user, permission.request());
    let why = missing.reason.explanation().map(|why| format!(": {why}"));
    let mut text = format!("{fingerprint}{}.", why.unwrap_or_default());
    for hint in &missing.hints {
        text += &format!(" Likely cause: {}. Help: {}.", hint.message, hint.help);
    }

    let mut alert = Alert::new(
        rule,
        text,
        fingerprint,
        place(&check.report, places(missing)),
    );
    if check.fails_on_degradation() {
        alert.level = Level::Error;
    }
    for hint in &missing.hints {
        alert.relate(Some(&hint.location), &hint.message);
        alert.fixes.extend(fixes::of_hint(hint));
    }
    alert.relate(missing.location.as_ref(), "the step that needs it");
    let changes = check.changes.as_ref();
    alert.is_new = changes.map(|changes| changes.newly_missing.contains(missing));
    alert
}

fn warning<'a>(report: &Report, warning: &'a Warning) -> Alert<'a> {
    Alert::of_warning(warning, place(report, &warning.location))
}

/// The manifest line that should grant it, and then the step that needs it.
fn places(missing: &MissingPermission) -> impl Iterator<Item = &Location> {
    let hinted = missing.hints.iter().map(|hint| &hint.location);
    hinted.chain(&missing.location)
}

/// Code scanning needs a file for every result: that of a candidate, else of a property, else of the manifests.
fn place<'a>(report: &'a Report, candidates: impl IntoIterator<Item = &'a Location>) -> Location {
    let stated = report.properties.iter().flat_map(|it| &it.location);
    let manifests = report
        .coverage
        .manifests
        .iter()
        .map(|it| Location::of_line(it, 1));
    let all = Vec::from_iter(
        candidates
            .into_iter()
            .chain(stated)
            .cloned()
            .chain(manifests),
    );
    let found = all.iter().find(|it| it.is_in_a_file()).or(all.first());
    found
        .cloned()
        .unwrap_or_else(|| Location::of_line(&format!("<{}>", report.protocol), 1))
}

impl<'a> Alert<'a> {
    pub(super) fn new(rule: Rule<'a>, text: String, fingerprint: String, place: Location) -> Self {
        Self {
            rule,
            level: rule.level,
            text,
            fingerprint,
            place,
            is_new: None,
            related: Vec::new(),
            flows: Vec::new(),
            fixes: Vec::new(),
        }
    }

    pub(super) fn of_warning(warning: &'a Warning, place: Location) -> Self {
        let mut text = warning.message.clone();
        text.extend(warning.help.iter().map(|help| format!(" (help: {help})")));
        Self::new(
            Rule::of_warning(&warning.id),
            text,
            warning.message.clone(),
            place,
        )
    }

    pub(super) fn relate(&mut self, place: Option<&Location>, text: &str) {
        let place = place.filter(|place| place.is_in_a_file() && **place != self.place);
        let related = place.map(|place| annotated(place, text));
        // The schema allows no duplicate.
        self.related
            .extend(related.filter(|related| !self.related.contains(related)));
    }

    /// `check` is the name of the check, if it is one of several.
    pub(super) fn into_result(self, rule_index: usize, check: Option<&str>) -> Value {
        let prefix = check.map(|name| format!("{name}: ")).unwrap_or_default();
        let subject = format!("{prefix}{}", self.fingerprint);
        let mut result = json!({
            "ruleId": self.rule.id,
            "ruleIndex": rule_index,
            "level": self.level,
            "message": message(&format!("{prefix}{}", self.text)),
            "locations": [location(&self.place)],
            // GitHub reads only the second. Its own hash of the line would make one alert of two findings there.
            "partialFingerprints": {"subject/v1": subject, "primaryLocationLineHash": digest([&subject])},
        });
        if let Some(is_new) = self.is_new {
            result["baselineState"] = json!(if is_new { "new" } else { "unchanged" });
        }
        let lists = [
            ("relatedLocations", self.related),
            ("codeFlows", self.flows),
            ("fixes", self.fixes),
        ];
        for (key, items) in lists.into_iter().filter(|(_, items)| !items.is_empty()) {
            result[key] = items.into();
        }
        result
    }
}
