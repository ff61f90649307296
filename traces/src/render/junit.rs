//! JUnit XML: a test suite for each check, and a test case for each property or finding.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};
use rbacproof_properties::Verdict;
use rbacproof_source::printable;

use super::text;
use crate::report::answer::NamedAnswer;
use crate::report::wording;
use crate::{Check, Finding, Location, Outcome, PropertyReport, Suite, TextOptions, Warning};

const AS_EXPECTED: &str = "the verdict is as expected";

/// A `testsuite`.
struct Group<'a> {
    name: &'a str,
    cases: Vec<Case<'a>>,
    out: String,
    err: String,
}

struct Case<'a> {
    name: &'a str,
    location: Option<&'a Location>,
    status: Status,
    message: String,
    /// The evidence, as the terminal would show it.
    details: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Passed,
    Failure,
    /// Unknown. As `skipped`, it would look like a pass.
    Error,
    /// A finding that is tolerated or accepted; or a failure that is expected, which a separate
    /// case judges.
    Skipped,
}

impl From<Outcome> for Status {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Passed => Self::Passed,
            Outcome::Undecided => Self::Error,
            Outcome::Failed => Self::Failure,
        }
    }
}

type Xml = Writer<Vec<u8>>;

pub(crate) fn render(suite: &Suite, all_steps: bool) -> String {
    let options = TextOptions {
        colour: false,
        all_steps,
    };
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    // A write to memory cannot fail.
    let _ = document(&mut xml, suite, options);
    String::from_utf8_lossy(&xml.into_inner()).into_owned() + "\n"
}

fn document(xml: &mut Xml, suite: &Suite, options: TextOptions) -> io::Result<()> {
    let checks = suite.checks().iter().map(|it| of_check(it, options));
    let groups =
        Vec::from_iter(checks.chain(suite.answers.iter().map(|it| of_answer(it, options))));
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let all = groups.iter().flat_map(|group| &group.cases);
    element(xml, "testsuites", &totals("rbacproof", all), |xml| {
        groups.iter().try_for_each(|group| test_suite(xml, group))
    })
}

fn test_suite(xml: &mut Xml, group: &Group<'_>) -> io::Result<()> {
    element(
        xml,
        "testsuite",
        &totals(group.name, group.cases.iter()),
        |xml| {
            (group.cases.iter()).try_for_each(|case| test_case(xml, group.name, case))?;
            leaf(xml, "system-out", &[], &group.out)?;
            leaf(xml, "system-err", &[], &group.err)
        },
    )
}

fn of_check(check: &Check, options: TextOptions) -> Group<'_> {
    Group {
        name: &check.name,
        cases: cases(check, options),
        out: text::suite::body(check, options),
        err: warnings(&check.report.warnings),
    }
}

fn warnings(all: &[Warning]) -> String {
    let line = |it: &Warning| format!("warning[{}]: {}\n", it.id, printable(&it.message));
    all.iter().map(line).collect()
}

fn of_answer(named: &NamedAnswer, options: TextOptions) -> Group<'_> {
    let (answer, out) = (&named.answer, text::suite::answer(named, options));
    let findings = answer.findings.iter();
    let mut cases = Vec::from_iter(findings.map(|it| finding_case(named, it, options)));
    // Some CI servers fail a report that has no case.
    if named.expects_failure || cases.is_empty() {
        cases.push(Case {
            name: if named.expects_failure {
                AS_EXPECTED
            } else {
                "no findings"
            },
            location: None,
            status: if answer.is_dry_run {
                Status::Skipped
            } else {
                named.outcome().into()
            },
            message: named.summary(),
            details: out.clone(),
        });
    }
    Group {
        name: &named.name,
        cases,
        out,
        err: warnings(&answer.warnings),
    }
}

fn finding_case<'a>(named: &NamedAnswer, finding: &'a Finding, options: TextOptions) -> Case<'a> {
    let accepted = finding
        .reason()
        .map(|reason| format!(" (accepted: {reason})"));
    Case {
        name: &finding.id,
        location: finding.location().filter(|place| place.is_in_a_file()),
        status: match finding.status {
            crate::Status::Resolved => Status::Passed,
            _ if named.expects_failure => Status::Skipped,
            crate::Status::Fails => Status::Failure,
            crate::Status::Undecided => Status::Error,
            crate::Status::Tolerated | crate::Status::Accepted(_) => Status::Skipped,
        },
        message: finding.message.clone() + &accepted.unwrap_or_default(),
        details: text::answer::finding(finding, options),
    }
}

fn cases(check: &Check, options: TextOptions) -> Vec<Case<'_>> {
    let expects_proof = check.expects_proof();
    let properties = check.report.properties.iter();
    let mut cases: Vec<_> = properties
        .map(|property| property_case(check, property, options))
        .collect();
    if !expects_proof || check.fails_on_degradation() {
        cases.push(Case {
            name: if expects_proof {
                "nothing is degraded"
            } else {
                AS_EXPECTED
            },
            location: None,
            status: check.outcome().into(),
            message: check.summary(),
            details: check.report.to_text(options),
        });
    }
    cases
}

fn property_case<'a>(
    check: &Check,
    property: &'a PropertyReport,
    options: TextOptions,
) -> Case<'a> {
    let mut alone = check.report.clone();
    alone.properties = vec![property.clone()];
    let meaning = property
        .symptom
        .clone()
        .unwrap_or_else(|| check.report.meaning(property));
    Case {
        name: &property.name,
        location: property
            .location
            .as_ref()
            .filter(|place| place.is_in_a_file()),
        status: match property.verdict {
            Verdict::Proved => Status::Passed,
            _ if !check.expects_proof() => Status::Skipped,
            Verdict::Violated => Status::Failure,
            Verdict::Unknown => Status::Error,
        },
        message: format!("{}: {meaning}", wording::verdict(property.verdict)),
        details: alone.to_text(options),
    }
}

fn test_case(xml: &mut Xml, group: &str, case: &Case<'_>) -> io::Result<()> {
    let mut attributes = vec![
        ("name", case.name.to_owned()),
        ("classname", group.to_owned()),
    ];
    if let Some(place) = case.location {
        attributes.extend([
            ("file", place.file.clone()),
            ("line", place.line.to_string()),
        ]);
    }
    let (tag, details) = match case.status {
        Status::Passed => return leaf(xml, "testcase", &attributes, ""),
        Status::Failure => ("failure", case.details.as_str()),
        Status::Error => ("error", case.details.as_str()),
        Status::Skipped => ("skipped", ""),
    };
    element(xml, "testcase", &attributes, |xml| {
        leaf(xml, tag, &[("message", case.message.clone())], details)
    })
}

fn totals<'a>(
    name: &str,
    cases: impl Iterator<Item = &'a Case<'a>> + Clone,
) -> [(&'static str, String); 5] {
    let count = |status| cases.clone().filter(|it| it.status == status).count();
    [
        ("name", name.to_owned()),
        ("tests", cases.clone().count().to_string()),
        ("failures", count(Status::Failure).to_string()),
        ("errors", count(Status::Error).to_string()),
        ("skipped", count(Status::Skipped).to_string()),
    ]
}

fn element(
    xml: &mut Xml,
    tag: &str,
    attributes: &[(&str, String)],
    content: impl FnOnce(&mut Xml) -> io::Result<()>,
) -> io::Result<()> {
    start(xml, tag, attributes)
        .write_inner_content(content)
        .map(drop)
}

/// `text` must be printable already, but for its line breaks.
fn leaf(xml: &mut Xml, tag: &str, attributes: &[(&str, String)], text: &str) -> io::Result<()> {
    let start = start(xml, tag, attributes);
    if text.is_empty() {
        return start.write_empty().map(drop);
    }
    let text = quick_xml::escape::partial_escape(legal(text));
    start
        .write_text_content(BytesText::from_escaped(text))
        .map(drop)
}

fn start<'a>(
    xml: &'a mut Xml,
    tag: &'a str,
    attributes: &[(&str, String)],
) -> quick_xml::writer::ElementWriter<'a, Vec<u8>> {
    attributes
        .iter()
        .fold(xml.create_element(tag), |start, (name, value)| {
            start.with_attribute((*name, legal(&printable(value)).as_str()))
        })
}

/// XML has no way at all to write these two.
fn legal(text: &str) -> String {
    text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
