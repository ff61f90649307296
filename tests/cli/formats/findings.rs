//! The commands that give findings, in the formats that they share.

use serde_json::{Value, json};

use crate::support::{Folder, Output, run};

const COMMANDS: [&str; 5] = [
    "scan examples/scan",
    "audit examples/fission/base.yaml examples/fission/stage-3.yaml",
    "diff examples/fission/stage-2.yaml examples/fission/stage-3.yaml",
    "why examples/why/operator.log -f examples/quota/rbac.yaml",
    "learn examples/tutorial/audit-next.log --user system:serviceaccount:platform:operator --tenant bakery --against examples/tutorial/protocol.yaml",
];

fn with(line: &str, args: &[&str]) -> Output {
    run(&[&Vec::from_iter(line.split(' ')), args].concat())
}

/// The names of the JUnit cases.
fn cases(line: &str) -> Vec<String> {
    let xml = with(line, &["--format=junit"]).stdout;
    let cases = xml.split("<testcase name=\"").skip(1);
    Vec::from_iter(cases.map(|rest| rest.split('"').next().unwrap().to_owned()))
}

#[test]
fn each_finding_is_a_junit_case_and_a_sarif_result() {
    for line in COMMANDS {
        let sarif = with(line, &["--format=sarif"]).json();
        let results = sarif["runs"][0]["results"].as_array().unwrap();
        let cases = cases(line);
        assert_eq!(results.len(), cases.len(), "{line}");
        for (result, id) in results.iter().zip(cases) {
            let text = result["message"]["text"].as_str().unwrap();
            assert!(text.contains(&id), "{id}: {text}");
        }
        let errors = results.iter().filter(|it| it["level"] == "error").count();
        let xml = with(line, &["--format=junit"]).stdout;
        assert!(errors > 0, "{line}");
        assert_eq!(
            xml.matches("<failure").count() + xml.matches("<error").count(),
            errors
        );
    }
}

#[test]
fn every_finding_is_accepted_by_its_id() {
    for line in COMMANDS {
        let ids = cases(line);
        let entries = ids
            .iter()
            .map(|id| json!({"id": id, "reason": "Reviewed."}));
        let file = json!({"accept": Value::from_iter(entries)}).to_string();
        let folder = Folder::with(&[("ok.yaml", &file)]);
        let path = folder.path().join("ok.yaml").display().to_string();
        let output = with(line, &["--accept", &path]);
        let stdout = &output.stdout;
        assert!(
            output.code == 0 && !output.stderr.contains("stale"),
            "{output:#?}"
        );
        assert_eq!(stdout.matches(": Reviewed.").count(), ids.len(), "{stdout}");
        assert!(!stdout.contains("kind:"), "{stdout}");
        let report = with(line, &["--accept", &path, "--format=json"]).json();
        assert_eq!(report["accepted"][0]["reason"], "Reviewed.", "{line}");
    }
}

#[test]
fn every_command_takes_its_own_report_as_a_baseline() {
    for line in COMMANDS {
        let folder = Folder::with(&[]);
        let path = folder.path().join("before.json");
        let baseline = format!("--baseline={}", path.display());
        let mut report = with(line, &["--format=json"]).json();
        let changes = |report: &Value| {
            std::fs::write(&path, report.to_string()).unwrap();
            with(line, &[&baseline, "--format=json"]).json()["changes"].take()
        };
        assert_eq!(changes(&report), json!({"new": [], "gone": []}), "{line}");
        for list in report
            .as_object_mut()
            .unwrap()
            .values_mut()
            .filter_map(Value::as_array_mut)
        {
            list.clear();
        }
        assert_eq!(
            changes(&report)["new"].as_array().unwrap().len(),
            cases(line).len(),
            "{line}"
        );
    }
}

#[test]
fn a_scans_fix_works_as_it_is_copied_from_the_terminal() {
    let text = run(&["scan", "examples/scan"]).stdout;
    let (_, fix) = text.split_once("The fix for deploy/all.yaml\n").unwrap();
    let (fix, _) = fix.split_once("\n\n").unwrap();
    let folder = Folder::with(&[("fix.yaml", fix)]);
    let path = folder.path().join("fix.yaml").display().to_string();
    let output = with(
        "scan examples/scan --strict -f examples/scan/deploy",
        &[&path],
    );
    assert_eq!(output.code, 0, "{output:#?}");
}

#[test]
fn a_report_with_no_finding_still_has_a_junit_case() {
    assert_eq!(cases("audit examples/quota/rbac.yaml"), ["no findings"]);
}

/// Each `physicalLocation` in a SARIF value.
fn places(value: &Value) -> Vec<&Value> {
    match value {
        Value::Object(fields) => fields
            .get("physicalLocation")
            .into_iter()
            .chain(fields.values().flat_map(places))
            .collect(),
        Value::Array(items) => items.iter().flat_map(places).collect(),
        _ => Vec::new(),
    }
}

#[test]
fn each_location_in_sarif_is_a_region_of_a_file() {
    let others = [
        "check examples/fission/base.yaml examples/fission/stage-1.yaml -p fission",
        "scan examples/why",
    ];
    for line in COMMANDS.into_iter().chain(others) {
        let sarif = with(line, &["--format=sarif"]).json();
        let places = places(&sarif);
        assert!(!places.is_empty(), "{line}");
        for place in places {
            let (uri, region) = (
                place["artifactLocation"]["uri"].as_str().unwrap(),
                &place["region"],
            );
            assert!(std::path::Path::new(uri).is_file(), "{line}: {uri}");
            assert!(
                region["endColumn"].as_u64() > region["startColumn"].as_u64(),
                "{line}: {region}"
            );
        }
    }
}

#[test]
fn sarif_stays_under_the_limits_of_github() {
    let results = |new: &str| {
        let folder = Folder::with(&[("new.yaml", new), ("old.yaml", "")]);
        folder
            .run(&["diff", "old.yaml", "new.yaml", "--format=sarif"])
            .json()["runs"][0]
            .take()
    };
    let one = results(&crate::audit::binding("eve", "shop", "ClusterRole", "view"));
    assert!(
        (1..=5).contains(&one["results"].as_array().unwrap().len()),
        "{one}"
    );

    let resources = Vec::from_iter((0..5).map(|it| format!("things{it}")));
    let rules = Vec::from_iter((0..5001).map(|it| json!({"apiGroups": [format!("g{it}.example.com")], "resources": resources, "verbs": ["get"]})));
    let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "wide"}, "rules": rules});
    let many = results(&format!(
        "{role:#}\n{}",
        crate::audit::binding("eve", "", "ClusterRole", "wide")
    ));
    assert_eq!(many["results"].as_array().unwrap().len(), 25_000);
    assert_eq!(many["properties"]["resultsLeftOut"], 5);
}
