//! What a scan has to report. A missing permission is placed at the line of Go that needs it.

use super::fixes;
use super::results::Finding;
use super::rules::{self, Level, Rule};
use crate::report::baseline::subject;
use crate::report::scan::{Lacking, Wiring};
use crate::{Location, ScanReport, Warning};

pub(super) fn of(report: &ScanReport) -> Vec<Finding<'_>> {
    let mut findings = Vec::new();
    for form in &report.forms {
        let own = report.missing.iter().filter(|own| own.form == form.name);
        let mut own = Vec::from_iter(own.filter_map(missing));
        if let Some(first) = own.first_mut() {
            first.fixes.extend(
                form.fix
                    .iter()
                    .map(|fix| fixes::of_objects(fix, fix.outcome_of_scan())),
            );
        }
        findings.extend(own);
    }
    findings.extend(report.wiring.iter().map(wiring));
    if report.is_strict {
        findings
            .iter_mut()
            .for_each(|finding| finding.level = Level::Error);
    }
    let problems = report
        .forms
        .iter()
        .filter_map(|form| Some(warning(form.problem.as_ref()?, &form.name)));
    findings.extend(problems.chain(report.warnings.iter().map(|own| warning(own, "."))));
    findings.extend(report.causes.iter().map(|cause| {
        let help = cause.help.iter().map(|help| format!(" (help: {help})"));
        Finding::new(
            rules::SCAN_UNKNOWN,
            format!(
                "The scan cannot tell: {}{}",
                cause.message,
                String::from_iter(help)
            ),
            cause.id.clone(),
            cause.location.clone().unwrap_or_else(|| start_of(".")),
        )
    }));
    findings
}

fn missing(lacking: &Lacking) -> Option<Finding<'static>> {
    let rule = if lacking.is_certain() {
        rules::CALL_REFUSED
    } else {
        rules::CALL_MAY_BE_REFUSED
    };
    let identity = subject::lack(&lacking.form, &lacking.permission);
    let mut text = identity.clone();
    text.extend(lacking.reason.explanation().map(|why| format!(": {why}")));
    text.push('.');
    text.extend(
        lacking
            .when
            .iter()
            .map(|when| format!(" That matters when {when}.")),
    );
    text.extend(
        lacking
            .marker
            .iter()
            .map(|marker| format!(" Marker: `{marker}`")),
    );
    let mut finding = Finding::new(
        rule,
        text,
        identity,
        lacking.calls.first()?.location.clone(),
    );
    for hint in &lacking.hints {
        finding.relate(Some(&hint.location), &hint.message);
        finding.fixes.extend(fixes::of_hint(hint));
    }
    for call in lacking.calls.iter().take(MAX_RELATED) {
        finding.relate(Some(&call.location), "a call that needs it, or its caller");
    }
    Some(finding)
}

const MAX_RELATED: usize = 20;

pub(super) fn wiring(wiring: &Wiring) -> Finding<'_> {
    let hint = &wiring.hint;
    let text = format!("{} (help: {})", hint.message, hint.help);
    let mut finding = Finding::new(
        Rule::of_warning(&hint.id),
        text,
        hint.message.clone(),
        hint.location.clone(),
    );
    if wiring.certain {
        finding.level = Level::Error;
    }
    finding.fixes.extend(fixes::of_hint(hint));
    finding
}

fn warning<'a>(warning: &'a Warning, about: &str) -> Finding<'a> {
    Finding::of_warning(
        warning,
        warning.location.clone().unwrap_or_else(|| start_of(about)),
    )
}

pub(super) fn start_of(file: &str) -> Location {
    Location {
        file: file.to_owned(),
        line: 1,
        column: 1,
    }
}
