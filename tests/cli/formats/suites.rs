//! Several checks in one report.

use rbacproof_properties::Verdict::{Proved, Unknown, Violated};
use rbacproof_source::Source;
use rbacproof_traces::{Baseline, Check, Format, Outcome, Suite, TextOptions};

use super::{assert_snapshot, report};

/// One check that passes, one that fails as expected, and one that should have failed.
pub(super) fn suite() -> Suite {
    let checks = [
        Check::new("today", None, report("proved.yaml")),
        Check::new("regression", Some(Violated), report("violated.yaml")),
        Check::new("stale", Some(Violated), report("degraded.yaml")),
    ];
    checks.into_iter().collect()
}

#[test]
fn a_suite_in_each_format() {
    let suite = suite();
    for format in [
        Format::Text,
        Format::Sarif,
        Format::Junit,
        Format::Markdown,
        Format::Mermaid,
    ] {
        let text = suite.render(format, TextOptions::default());
        assert_snapshot(&format!("suite-{}", format.name()), &text);
    }
}

#[test]
fn a_suite_as_json_opens_as_it_was() {
    let suite = suite();
    let json = suite.render(Format::Json, TextOptions::default());
    assert_eq!(
        Suite::from_json(&Source::new("suite.json", &json)).unwrap(),
        suite
    );
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    let outcomes = [0, 1, 2].map(|index| &json["checks"][index]["outcome"]);
    assert_eq!(outcomes, ["passed", "passed", "failed"]);
    assert_eq!(json["outcome"], "failed");
}

#[test]
fn unknown_passes_only_where_it_is_expected() {
    use Outcome::{Failed, Passed, Undecided};

    for (args, outcomes) in [
        ("proved.yaml", [Passed, Passed, Failed, Failed]),
        ("violated.yaml", [Failed, Failed, Passed, Failed]),
        ("degraded.yaml --strict", [Failed, Failed, Passed, Failed]),
        (
            "proved.yaml --max-states 1",
            [Undecided, Undecided, Undecided, Passed],
        ),
    ] {
        let report = report(args);
        let outcome = |expect| Check::new("check", expect, report.clone()).outcome();
        let expectations = [None, Some(Proved), Some(Violated), Some(Unknown)];
        assert_eq!(expectations.map(outcome), outcomes, "{args}");
    }
}

#[test]
fn checks_are_compared_with_the_baseline_by_name() {
    let checks = [
        Check::new("added", None, report("proved.yaml")),
        Check::new("today", None, report("proved.yaml")),
    ];
    let mut now: Suite = checks.into_iter().collect();
    Baseline::from(suite()).compare(&mut now).unwrap();
    let unchanged = now
        .checks()
        .iter()
        .map(|check| check.changes.as_ref().unwrap().is_empty());
    assert_eq!(unchanged.collect::<Vec<_>>(), [false, true]);
    let text = now.render(Format::Text, TextOptions::default());
    assert!(text.contains("DROPPED    regression"), "{text}");

    let single = Baseline::from(Suite::from(report("proved.yaml")));
    let error = single.compare(&mut now).unwrap_err();
    assert!(error.message().contains("a report of a single check"));
}
