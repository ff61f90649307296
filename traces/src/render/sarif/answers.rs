//! What the commands that prove no protocol have to report.

use super::results::Finding;
use super::rules::{self, Level};
use super::scan::{self, start_of};
use crate::report::answer::NamedAnswer;
use crate::report::audit::{Entry, Evidence};
use crate::report::baseline::subject;
use crate::report::diff::Change;
use crate::report::doubt::Unknown;
use crate::report::log::Unread;
use crate::{Answer, AuditReport, DiffReport, Location, LogReport, Outcome};

pub(super) fn of(named: &NamedAnswer) -> Vec<Finding<'_>> {
    if named.expects_failure {
        let text = format!("Its result is: {}.", named.summary());
        let unexpected = Finding::new(
            rules::VERDICT_UNEXPECTED,
            text,
            String::new(),
            start_of("."),
        );
        return Vec::from_iter((named.outcome() != Outcome::Passed).then_some(unexpected));
    }
    let mut findings = match &named.answer {
        Answer::Scan(report) => scan::of(report),
        Answer::Audit(report) => audit(report),
        Answer::Diff(report) => diff(report),
        Answer::Log(report) => log(report),
    };
    if let Some(news) = &named.news {
        for finding in &mut findings {
            finding.is_new = Some(news.new.contains(&finding.identity));
        }
    }
    findings
}

fn audit(report: &AuditReport) -> Vec<Finding<'_>> {
    let entries = report
        .findings
        .iter()
        .map(|it| (entry(it), it.severity >= report.fail_on));
    let wiring = report
        .wiring
        .iter()
        .map(|it| (scan::wiring(it), report.fails_on(it)));
    let mut findings = Vec::from_iter(entries.chain(wiring).map(|(mut finding, fails)| {
        finding.level = if fails { Level::Error } else { Level::Warning };
        finding
    }));
    findings.extend(report.unknown.iter().map(unknown));
    if report.is_cut_short && report.outcome() == Outcome::Undecided {
        let text = report.limits.join(" ");
        findings.push(Finding::new(
            rules::VERDICT_UNKNOWN,
            text,
            String::new(),
            start_of("."),
        ));
    }
    findings
}

fn unknown<'a>(unknown: &Unknown) -> Finding<'a> {
    let identity = subject::of_audit(&unknown.id, &unknown.message);
    let text = format!("{identity}. {}", unknown.help);
    Finding::new(
        rules::VERDICT_UNKNOWN,
        text,
        identity,
        place(unknown.location.as_ref()),
    )
}

fn entry(entry: &Entry) -> Finding<'static> {
    let rule = match entry.evidence {
        Evidence::Escalation { .. } => rules::CAN_ESCALATE,
        Evidence::Unused { .. } => rules::GRANT_UNUSED,
    };
    let identity = subject::of_audit(&entry.id, &entry.message);
    let text = format!(
        "{identity}. {}. Severity: {}.",
        entry.how(),
        entry.severity.name()
    );
    Finding::new(rule, text, identity, place(entry.location()))
}

fn diff(report: &DiffReport) -> Vec<Finding<'_>> {
    let change = |is_gain, it: &Change| {
        let identity = subject::change(is_gain, &it.permission);
        let danger = String::from_iter(it.danger.iter().map(|it| format!(" Dangerous: {it}.")));
        let text = format!("{identity}, through {}.{danger}", it.role);
        Finding::new(
            rules::PERMISSION_CHANGED,
            text,
            identity,
            place(it.location.as_ref()),
        )
    };
    let gained = report.gained.iter().map(|it| change(true, it));
    let lost = report.lost.iter().map(|it| change(false, it));
    report
        .escalations
        .iter()
        .map(entry)
        .chain(gained)
        .chain(lost)
        .chain(report.unknown.iter().map(unknown))
        .collect()
}

fn log(report: &LogReport) -> Vec<Finding<'_>> {
    let standing = report.refusals.iter().filter(|it| it.stands);
    let refused = standing.map(|it| {
        Finding::new(
            rules::CALL_REFUSED,
            it.headline(),
            it.message.clone(),
            it.location.clone(),
        )
    });
    let unread = report.unread.locations.iter().map(|at| {
        Finding::new(
            rules::VERDICT_UNKNOWN,
            Unread::ADVICE.to_owned(),
            at.to_string(),
            at.clone(),
        )
    });
    refused.chain(unread).collect()
}

fn place(location: Option<&Location>) -> Location {
    location.cloned().unwrap_or_else(|| start_of("<built in>"))
}
