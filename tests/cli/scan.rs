//! `scan`, from a repository to its report.

mod adopt;
mod cases;
mod forms;
mod kubectl;
mod languages;
mod needs;
mod stuck;
mod unread;
mod variants;
mod wiring;

use serde_json::{Value, json};

use crate::support::{Folder, Output, assert_refused, run};

const MANIFESTS: &str = include_str!("../../examples/scan/deploy/all.yaml");
const CONTROLLER: &str = include_str!("../../examples/scan/internal/controller/namespace.go");
const GO_FILE: &str = "internal/controller/namespace.go";

/// The example's source, with other files beside it or in the place of its own.
fn repository(files: &[(&str, &str)]) -> Folder {
    let source = [
        ("go.mod", include_str!("../../examples/scan/go.mod")),
        (
            "cmd/main.go",
            include_str!("../../examples/scan/cmd/main.go"),
        ),
        (GO_FILE, CONTROLLER),
    ];
    Folder::with(&[&source, files].concat())
}

fn scan(folder: &Folder) -> Output {
    folder.run(&["scan", "--format", "json"])
}

/// Some fields of each item of a list, joined by spaces.
fn rows(list: &Value, keys: &[&str]) -> Vec<String> {
    let row = |item: &Value| {
        Vec::from_iter(
            keys.iter()
                .map(|key| item[key].to_string().replace('"', "")),
        )
        .join(" ")
    };
    list.as_array().unwrap().iter().map(row).collect()
}

#[test]
fn the_json_has_what_scripts_rely_on() {
    let output = run(&["scan", "examples/scan", "--format", "json"]);
    let report = output.json();
    assert_eq!((output.code, &report["schema"]), (1, &json!(1)));
    assert_eq!(report["sites"]["seen"], report["sites"]["resolved"]);
    let missing = report["missing"].as_array().unwrap();
    let list = missing.iter().find(|own| own["verb"] == "list").unwrap();
    let keys = ["user", "apiGroup", "resource", "effect", "when", "form"];
    assert_eq!(
        rows(&json!([list]), &keys),
        ["system:serviceaccount:ops:porter  configmaps blocks null deploy/all.yaml"]
    );
    assert_eq!(
        rows(&list["calls"], &["file", "line"]),
        [format!("{GO_FILE} 21")]
    );
    assert!(
        rows(&report["missing"], &["verb", "resource", "reason"])
            .contains(&"create events escalation".into())
    );
}

#[test]
fn the_fix_leaves_nothing_missing() {
    let report = run(&["scan", "examples/scan", "--format", "json"]).json();
    let fixed = MANIFESTS.to_owned() + report["forms"][0]["fix"]["yaml"].as_str().unwrap();
    let output = repository(&[("all.yaml", &fixed)]).run(&["scan", "--strict"]);
    assert_eq!(output.code, 0, "{output:#?}");
    assert!(!output.stdout.to_lowercase().contains("proved"));
}

#[test]
fn sarif_points_at_the_go_line_and_markdown_has_the_marker() {
    let marked =
        format!("{CONTROLLER}\n// +kubebuilder:rbac:groups=\"\",resources=configmaps,verbs=get\n");
    let folder = repository(&[("all.yaml", MANIFESTS), (GO_FILE, &marked)]);
    let sarif = folder.run(&["scan", "--format", "sarif"]).json();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!(result["ruleId"], "call-refused");
    assert_eq!(
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        GO_FILE
    );
    let markdown = folder.run(&["scan", "--format", "markdown"]).stdout;
    assert!(
        markdown.contains("resources=configmaps,verbs=list"),
        "{markdown}"
    );
}

#[test]
fn a_name_that_the_source_does_not_give_is_in_no_finding_and_no_fix() {
    let deletes = CONTROLLER.replace("r.Create(ctx, object)", "r.Delete(ctx, object)");
    let report = scan(&repository(&[("all.yaml", MANIFESTS), (GO_FILE, &deletes)])).json();
    let missing = rows(&report["missing"], &["verb", "resource", "name"]);
    assert!(
        missing.contains(&"delete serviceaccounts null".into()),
        "{missing:?}"
    );
    let fix = report["forms"][0]["fix"]["yaml"].as_str().unwrap();
    assert!(
        fix.contains("delete") && !fix.contains("resourceNames"),
        "{fix}"
    );
}

#[test]
fn rbac_of_a_version_that_is_gone_is_reported_and_still_checked() {
    let old = MANIFESTS.replace(
        "rbac.authorization.k8s.io/v1",
        "rbac.authorization.k8s.io/v1beta1",
    );
    let report = scan(&repository(&[("all.yaml", &old)])).json();
    assert!(
        report["forms"][0]["problem"]["message"]
            .as_str()
            .unwrap()
            .contains("v1beta1")
    );
    assert_eq!(
        rows(&report["missing"], &["verb", "resource", "when"])[0],
        "list configmaps null"
    );
}

#[test]
fn the_saved_protocol_can_be_checked_and_is_never_overwritten() {
    let folder = repository(&[("all.yaml", MANIFESTS)]);
    let save = ["scan", "--save-protocol", "calls.yaml"];
    assert_eq!(folder.run(&save).code, 1);
    let checked = folder.run(&["check", "all.yaml", "-p", "calls.yaml"]);
    assert!(
        checked.code == 1 && checked.stdout.contains("list configmaps"),
        "{checked:#?}"
    );
    assert_refused(&folder.run(&save), &["would overwrite"]);
}

#[test]
fn the_project_file_overrules_a_pair() {
    let project = "{version: 1, scan: {pairs: [{program: cmd, account: ops/other}]}}";
    let folder = repository(&[("all.yaml", MANIFESTS), ("rbacproof.yaml", project)]);
    let report = scan(&folder).json();
    assert_eq!(
        rows(&report["forms"][0]["pairs"], &["user"]),
        ["system:serviceaccount:ops:other"]
    );
    assert_refused(&folder.run(&["check"]), &["has no check", "rbacproof scan"]);
}

#[test]
fn what_was_not_checked_is_unknown() {
    let output = scan(&repository(&[]));
    assert_eq!(
        (output.code, &output.json()["outcome"]),
        (3, &json!("undecided"))
    );
    let idle = "package main\n\nimport _ \"k8s.io/client-go/kubernetes\"\n\nfunc main() {}\n";
    let output = scan(&repository(&[
        ("all.yaml", MANIFESTS),
        ("cmd/main.go", idle),
    ]));
    assert_eq!(output.code, 3, "{output:#?}");
}

#[test]
fn check_without_a_protocol_points_to_scan() {
    assert_refused(
        &run(&["check", "examples/scan/deploy"]),
        &["--protocol", "rbacproof scan"],
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_scan_starts_in_two_gigabytes_of_address_space_on_any_number_of_cores() {
    let output = std::process::Command::new("sh")
        .args(["-c", r#"ulimit -v 2000000 && exec "$0" scan examples/scan"#])
        .arg(env!("CARGO_BIN_EXE_rbacproof"))
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .env("RAYON_NUM_THREADS", "256")
        .output()
        .unwrap();
    assert!(output.stdout.starts_with(b"FAILED"), "{output:?}");
}
