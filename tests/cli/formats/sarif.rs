//! Where SARIF results point.

use serde_json::Value;

use super::{check, quota};
use crate::support::{command, finish, on_stage};

/// Each result as `rule file:line`.
fn places(sarif: &Value) -> Vec<String> {
    let results = sarif["runs"][0]["results"].as_array().unwrap().iter();
    let place = |result: &Value| {
        let place = &result["locations"][0]["physicalLocation"];
        let (uri, line) = (
            &place["artifactLocation"]["uri"],
            &place["region"]["startLine"],
        );
        format!("{} {uri}:{line}", result["ruleId"]).replace('"', "")
    };
    results.map(place).collect()
}

#[test]
fn piped_manifests_have_no_line_to_show_so_the_step_is_shown() {
    let folder = quota();
    let manifests = std::fs::read_to_string(folder.path().join("violated.yaml")).unwrap();
    let args = ["check", "-", "-p", "protocol.yaml", "--format", "sarif"];
    let output = finish(command().current_dir(folder.path()).args(args), &manifests);
    assert_eq!(
        places(&output.json()),
        [
            "goal-violated protocol.yaml:21",
            "permission-blocks protocol.yaml:21",
            "permission-degrades protocol.yaml:17"
        ]
    );
}

#[test]
fn a_fault_in_the_protocol_points_at_its_step() {
    let sarif = check(&quota(), "proved.yaml --faults errors --format sarif").json();
    assert_eq!(places(&sarif), ["goal-violated protocol.yaml:21"]);
}

#[test]
fn the_code_flow_has_every_step_of_the_run() {
    let json = on_stage("check", 1, &["--format", "json"]).json();
    let sarif = on_stage("check", 1, &["--format", "sarif"]).json();
    let flow = &sarif["runs"][0]["results"][0]["codeFlows"][0]["threadFlows"][0]["locations"];
    let steps = &json["properties"][0]["trace"]["steps"];
    assert_eq!(
        flow.as_array().unwrap().len(),
        steps.as_array().unwrap().len()
    );
}
