//! `--baseline`, and the opening of stored reports.

use std::fs;

use serde_json::{Value, json};

use super::{PROTOCOL, assert_snapshot, check, quota};
use crate::support::{Output, on_stage};

fn compare(before: &str, after: &str) -> Output {
    let folder = quota();
    check(&folder, &format!("{before} --output baseline.json"));
    check(&folder, &format!("{after} --baseline baseline.json"))
}

fn changes(before: &str, after: &str) -> Value {
    compare(before, &format!("{after} --format json")).json()["changes"].take()
}

fn verbs(missing: &Value) -> Vec<&str> {
    let missing = missing.as_array().unwrap().iter();
    missing
        .map(|missing| missing["verb"].as_str().unwrap())
        .collect()
}

#[test]
fn a_change_that_breaks_a_goal() {
    let changes = changes("degraded.yaml", "violated.yaml");
    let flip = json!([{"name": "ready", "before": "proved", "after": "violated"}]);
    assert_eq!(changes["flipped"], flip);
    assert_eq!(verbs(&changes["newlyMissing"]), ["get"]);
    assert_eq!(changes["noLongerMissing"], json!([]));

    let sarif = compare("degraded.yaml", "violated.yaml --format sarif").json();
    let states = [0, 1, 2].map(|index| &sarif["runs"][0]["results"][index]["baselineState"]);
    assert_eq!(states, ["new", "new", "unchanged"]);
}

#[test]
fn a_change_that_repairs_one() {
    for format in ["text", "markdown"] {
        let output = compare(
            "violated.yaml",
            &format!("proved.yaml --strict --format {format}"),
        );
        assert_snapshot(&format!("baseline-{format}"), &output.stdout);
    }
}

#[test]
fn a_step_that_goes_leaves_its_permissions_unneeded() {
    let folder = quota();
    check(&folder, "proved.yaml --output baseline.json");
    let shorter = PROTOCOL.replace(r#"{apiGroups: [""], resources: [pods], verbs: [get]}"#, "");
    fs::write(folder.path().join("protocol.yaml"), shorter).unwrap();
    let text = check(&folder, "proved.yaml --baseline baseline.json").stdout;
    let line = "no longer needed   get pods: for system:serviceaccount:platform:operator";
    assert!(
        text.ends_with(&format!("Since the baseline\n  {line}\n")),
        "{text}"
    );
}

#[test]
fn an_old_failure_still_fails() {
    let output = compare("violated.yaml", "violated.yaml");
    assert_eq!(output.code, 1);
    assert!(
        output
            .stdout
            .ends_with("Since the baseline\n  nothing changed\n")
    );
}

#[test]
fn a_search_that_is_cut_short_clears_nothing() {
    let changes = changes("violated.yaml", "violated.yaml --max-states 1");
    assert_eq!(changes["flipped"][0]["after"], "unknown");
    assert_eq!(changes["noLongerMissing"], json!([]));
}

#[test]
fn another_question_is_called_so() {
    let changes = changes("proved.yaml", "proved.yaml --faults lag --tenant acme");
    assert_eq!(changes["coverage"], json!(["faults", "tenants"]));
}

#[test]
fn the_baseline_can_be_replaced_by_the_report() {
    let output = compare("violated.yaml", "proved.yaml --output baseline.json");
    assert!(output.stdout.contains("was violated"), "{output:#?}");
}

/// Never regenerate this file: it stands for the reports that users have stored.
#[test]
fn a_report_of_schema_1_still_opens() {
    let args = [
        "--baseline",
        "tests/data/reports/schema-1.json",
        "--format",
        "json",
    ];
    let changes = on_stage("check", 3, &args).json()["changes"].take();
    let flip = json!([{"name": "invocable", "before": "violated", "after": "proved"}]);
    assert_eq!(changes["flipped"], flip);
    assert_eq!(
        verbs(&changes["noLongerMissing"]),
        ["create", "list", "watch", "create"]
    );
}

#[test]
fn a_baseline_opens_however_it_was_saved() {
    let folder = quota();
    let json = check(&folder, "proved.yaml --format json").stdout;
    let saved = format!("\u{feff}{}", json.replace('\n', "\r\n"));
    let utf16: Vec<_> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [saved.as_bytes(), &utf16] {
        fs::write(folder.path().join("b.json"), bytes).unwrap();
        let output = check(&folder, "proved.yaml --baseline b.json");
        assert!(output.stdout.contains("nothing changed"), "{output:#?}");
    }
}

#[test]
fn what_is_no_report_is_refused_with_the_cause() {
    let folder = quota();
    for (content, cause) in [
        ("", "EOF while parsing a value at line 1"),
        ("PROVED", "expected value at line 1"),
        (r#"{"runs": []}"#, "missing field `schema`"),
        (r#"{"schema": 1}"#, "missing field `protocol`"),
        (r#"{"schema": 2}"#, "has schema 2"),
    ] {
        fs::write(folder.path().join("b.json"), content).unwrap();
        let output = check(&folder, "proved.yaml --baseline b.json");
        assert_eq!((output.code, output.stdout.as_str()), (2, ""));
        assert!(
            output.stderr.contains("`b.json`") && output.stderr.contains(cause),
            "{output:#?}"
        );
    }
}
