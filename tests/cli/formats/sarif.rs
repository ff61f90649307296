//! Where SARIF results point.

use serde_json::Value;

use super::{PROTOCOL, PROVED, check, quota};
use crate::support::{Folder, command, finish, on_stage};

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

/// Makes the changes of a fix, as an editor would.
fn apply(folder: &Folder, fix: &Value) {
    for change in fix["artifactChanges"].as_array().unwrap() {
        let path = folder
            .path()
            .join(change["artifactLocation"]["uri"].as_str().unwrap());
        let mut text = std::fs::read_to_string(&path).unwrap_or_default();
        for replacement in change["replacements"].as_array().unwrap().iter().rev() {
            let number =
                |key: String| replacement["deletedRegion"][key].as_u64().unwrap_or(1) as usize;
            let [start, end] = ["start", "end"].map(|edge| {
                let lines = text
                    .split_inclusive('\n')
                    .take(number(format!("{edge}Line")) - 1);
                lines.map(str::len).sum::<usize>() + number(format!("{edge}Column")) - 1
            });
            text.replace_range(
                start..end,
                replacement["insertedContent"]["text"].as_str().unwrap(),
            );
        }
        std::fs::write(path, text).unwrap();
    }
}

#[test]
fn a_result_points_at_the_manifest_line_and_its_fix_repairs_it() {
    for (right, wrong, line) in [
        ("verbs: [get, create]", "verbs: [get, craete]", 11),
        ("namespace: platform\n", "namespace: default", 31),
    ] {
        let manifests = PROVED.replace(right, wrong);
        let folder = Folder::with(&[("protocol.yaml", PROTOCOL), ("m.yaml", &manifests)]);
        let sarif = check(&folder, "m.yaml --format sarif").json();
        assert_eq!(places(&sarif)[0], format!("goal-violated m.yaml:{line}"));
        apply(&folder, &sarif["runs"][0]["results"][1]["fixes"][0]);
        assert_eq!(check(&folder, "m.yaml --strict").code, 0, "{wrong}");
    }
}

#[test]
fn the_fix_on_the_goal_repairs_everything() {
    let folder = quota();
    let sarif = check(&folder, "violated.yaml --format sarif").json();
    apply(&folder, &sarif["runs"][0]["results"][0]["fixes"][0]);
    assert_eq!(
        check(&folder, "violated.yaml rbacproof-fix.yaml --strict").code,
        0
    );
}
