//! Files that were written for the release, or by it, still open.

use std::path::Path;

use rbacproof_model::{Model, Protocol, Setup};
use rbacproof_project::Project;
use rbacproof_rbac::{Manifests, Source};
use rbacproof_traces::{Format, Suite, TextOptions};
use serde_json::Value;

use crate::run;

fn stored(name: &str) -> Source {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/released");
    Source::read(folder.join(name)).unwrap()
}

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

/// Each path to a value, such as `.missing[].verb`, with the JSON type of that value.
fn fields(path: &str, value: &Value) -> Vec<String> {
    match value {
        Value::Object(map) => (map.iter())
            .flat_map(|(key, value)| fields(&format!("{path}.{key}"), value))
            .collect(),
        Value::Array(items) => (items.iter())
            .flat_map(|item| fields(&format!("{path}[]"), item))
            .collect(),
        Value::String(_) => vec![format!("{path}: string")],
        Value::Number(_) => vec![format!("{path}: number")],
        Value::Bool(_) => vec![format!("{path}: boolean")],
        Value::Null => Vec::new(),
    }
}

#[track_caller]
fn assert_keeps_fields(name: &str, now: &str) {
    let now = fields("", &json(now));
    for field in fields("", &json(stored(name).text())) {
        assert!(now.contains(&field), "{name} had {field}");
    }
}

#[test]
fn reports_open_lose_no_field_and_show_in_every_format() {
    for name in ["proved", "violated", "unknown", "project"] {
        let name = format!("reports/{name}.json");
        let suite = Suite::from_json(&stored(&name)).unwrap();
        let render = |format| suite.render(format, TextOptions::default());
        assert_keeps_fields(&name, &render(Format::Json));
        assert!(Format::ALL.iter().all(|format| !render(*format).is_empty()));
    }
}

#[test]
fn commands_still_print_each_field_of_their_json() {
    let incident = "manifests/base.yaml manifests/stage-1.yaml -p fission";
    for (name, line) in [
        ("violated", &format!("check {incident}")[..]),
        ("violated", &format!("fix {incident}")),
        ("project", "check"),
        ("commands-project", "check --project commands-project.yaml"),
        ("scan", "scan repository"),
        ("diff", "diff manifests/stage-1.yaml manifests/stage-3.yaml"),
        ("why", "why operator.log -f manifests/quota.yaml"),
        (
            "audit",
            "audit manifests/base.yaml manifests/stage-3.yaml -p fission --accept accept.yaml",
        ),
        (
            "who-can",
            "who-can list namespaces -f manifests/base.yaml -f manifests/stage-3.yaml",
        ),
    ] {
        let output = run(&Vec::from_iter(line.split(' ').chain(["--format=json"])));
        let now = String::from_utf8(output.stdout).unwrap();
        assert_keeps_fields(&format!("reports/{name}.json"), &now);
    }
}

#[test]
fn against_its_stored_report_no_finding_is_new_or_gone() {
    for (name, line) in [
        ("scan", "scan repository"),
        ("diff", "diff manifests/stage-1.yaml manifests/stage-3.yaml"),
        ("why", "why operator.log -f manifests/quota.yaml"),
    ] {
        let line = format!("{line} --kubernetes=1.34 --format=json --baseline=reports/{name}.json");
        let output = run(&Vec::from_iter(line.split(' ')));
        let report = json(&String::from_utf8(output.stdout).unwrap());
        assert_eq!(
            report["changes"],
            json(r#"{"new": [], "gone": []}"#),
            "{name}"
        );
    }
}

#[test]
fn protocols_compile() {
    let names = "fission fission-hardened fission-upstream learned owner quota recorded scanned starter teardown tutorial";
    for name in names.split(' ') {
        let protocol = Protocol::parse(&stored(&format!("protocols/{name}.yaml")), &[]).unwrap();
        let model = Model::new(&Setup::new(protocol, Manifests::default())).unwrap();
        assert_ne!(model.goals().count(), 0, "{name}");
    }
}

/// `commands.txt` runs the project that needs no Helm.
#[test]
fn a_project_with_a_chart_opens() {
    let project = Project::parse(&stored("chart-project.yaml")).unwrap();
    let chart = project.checks[0].chart.as_ref().unwrap();
    assert_eq!(
        (chart.release.as_deref(), chart.hooks),
        (Some("operator"), false)
    );
}

#[test]
fn an_accepted_finding_stays_accepted() {
    let manifests = ["manifests/base.yaml", "manifests/stage-3.yaml"];
    let output = run(&[
        &["audit", "--accept=accept.yaml", "--format=json"],
        &manifests[..],
    ]
    .concat());
    let report = json(&String::from_utf8(output.stdout).unwrap());
    assert_eq!(report["accepted"].as_array().unwrap().len(), 1, "{report}");
}
