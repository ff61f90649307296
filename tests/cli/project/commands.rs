//! The other commands in a project, in every format and against a baseline; and `fix` on a project.

use serde_json::{Value, json};

use crate::support::{Folder, assert_refused, run};

const RBAC: &str = r#"apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: ann}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: ann}
roleRef: {kind: ClusterRole, name: ann}
subjects: [{kind: User, name: ann}]
"#;

const ALL: &str = "version: 1
defaults: {manifests: [new.yaml], namespace: shop}
checks:
  wiring: {command: scan}
  danger: {command: audit, failOn: medium}
  change: {command: diff, from: old.yaml}
  install: {command: can-install, as: ann, expect: violated}
";

fn with_secrets() -> Folder {
    let new = RBAC.replace(
        "[pods], verbs: [get]",
        "[pods, secrets], verbs: [get, list]",
    );
    Folder::with(&[
        ("rbacproof.yaml", ALL),
        ("old.yaml", RBAC),
        ("new.yaml", &new),
    ])
}

fn protocol(resource: &str, rest: &str) -> String {
    format!(
        "protocol: p\nactors: {{a: {{as: ann, tasks: {{t: [{{list: {resource}}}]}}}}}}\ngoals: {{g: {{done: a.t}}}}\n{rest}"
    )
}

#[test]
fn each_command_gives_the_report_that_its_command_line_would() {
    let folder = with_secrets();
    let output = folder.run(&["check", "--format=json"]);
    let suite = output.json();
    assert_eq!((output.code, &suite["outcome"]), (1, &json!("failed")));
    for (entry, line, outcome) in [
        (&suite["answers"][0], "scan . -f new.yaml", "passed"),
        (
            &suite["answers"][1],
            "audit new.yaml --fail-on medium",
            "failed",
        ),
        (&suite["answers"][2], "diff old.yaml new.yaml", "failed"),
        (
            &suite["checks"][0],
            "can-install new.yaml --as ann",
            "passed",
        ),
    ] {
        let line = format!("{line} -n shop --format json");
        let alone = folder.run(&Vec::from_iter(line.split(' '))).json();
        assert_eq!(
            (&entry["report"], &entry["outcome"]),
            (&alone, &json!(outcome)),
            "{line}"
        );
    }
}

#[test]
fn every_format_has_every_command() {
    let folder = with_secrets();
    for format in ["text", "markdown", "junit", "html", "mermaid"] {
        let text = folder.run(&["check", "--format", format]).stdout;
        for part in [
            "wiring",
            "danger",
            "change",
            "install",
            "3 permissions gained",
        ] {
            assert!(text.contains(part), "no `{part}` in {text}");
        }
    }
    let sarif = folder.run(&["check", "--format=sarif"]).json();
    let results = sarif["runs"][0]["results"].as_array().unwrap().iter();
    let mut found = Vec::from_iter(results.map(|it| {
        let place = &it["locations"][0]["physicalLocation"];
        format!(
            "{} {} {}:{}",
            it["level"],
            it["ruleId"],
            place["artifactLocation"]["uri"],
            place["region"]["startLine"]
        )
        .replace('"', "")
    }));
    found.dedup();
    assert_eq!(
        found,
        [
            "error can-escalate new.yaml:5",
            "error permission-changed new.yaml:5"
        ]
    );
}

#[test]
fn a_baseline_tells_new_findings_from_old_ones() {
    let folder = with_secrets();
    folder.run(&["check", "-o", "before.json"]);
    let same = folder
        .run(&["check", "--baseline=before.json", "--format=json"])
        .json();
    assert_eq!(
        same["answers"][1]["changes"],
        json!({"new": [], "gone": []})
    );

    let other = RBAC.replace("[pods], verbs: [get]", "[pods], verbs: [get, list, watch]");
    std::fs::write(folder.path().join("new.yaml"), other).unwrap();
    let args = [
        "check",
        "--baseline=before.json",
        "--only=change",
        "--format",
    ];
    let suite = folder.run(&[&args[..], &["json"]].concat()).json();
    assert_eq!(
        suite["answers"][0]["changes"],
        json!({"new": ["ann gains `watch pods`"], "gone": [
            "ann gains `get secrets`", "ann gains `list secrets`", same_finding(&same),
        ]})
    );
    assert_eq!(suite["dropped"], json!(["install", "wiring", "danger"]));
    let sarif = folder.run(&[&args[..], &["sarif"]].concat()).json();
    let states = sarif["runs"][0]["results"].as_array().unwrap().iter();
    assert_eq!(
        Value::from_iter(states.map(|it| it["baselineState"].clone())),
        json!(["unchanged", "new"])
    );
}

fn same_finding(suite: &Value) -> String {
    let finding = &suite["answers"][1]["report"]["findings"][0];
    format!("{} (`{}`)", finding["message"], finding["id"]).replace('"', "")
}

#[test]
fn a_lone_command_takes_a_baseline_of_its_own_kind_only() {
    let folder = Folder::with(&[]);
    let stored = folder.path().join("scan.json").display().to_string();
    assert_eq!(run(&["scan", "examples/scan", "-o", &stored]).code, 1);
    let again = run(&["scan", "examples/scan", "--baseline", &stored]);
    assert!(
        again
            .stdout
            .ends_with("Since the baseline\n  nothing changed\n"),
        "{again:#?}"
    );
    assert_eq!(again.code, 1);
    assert_refused(
        &run(&["audit", "examples/quota/rbac.yaml", "--baseline", &stored]),
        &["the baseline is a report of `scan`, but this is one of `audit`"],
    );
}

#[test]
fn a_key_that_a_command_does_not_take_or_lacks_is_an_error() {
    for (check, complaint) in [
        (
            "{command: scan, tenants: 2}",
            "`tenants` has no effect on the command `scan`",
        ),
        (
            "{from: old.yaml}",
            "`from` has no effect on the command `check`",
        ),
        ("{command: diff}", "needs the key `from`"),
        ("{command: can-install}", "needs the key `as`"),
        ("{command: audit, failOn: hihg}", "did you mean `high`?"),
        ("{command: sacn}", "did you mean `scan`?"),
    ] {
        let folder = with_secrets();
        std::fs::write(
            folder.path().join("rbacproof.yaml"),
            format!("{ALL}  more: {check}\n"),
        )
        .unwrap();
        assert_refused(&folder.run(&["check"]), &[complaint, "rbacproof.yaml:8"]);
    }
}

fn two_protocols(rest_of_first: &str) -> Folder {
    let project = "version: 1\ndefaults: {manifests: [m.yaml]}\nchecks:
  one: {protocol: one.yaml}
  two: {protocol: two.yaml}
  broken: {protocol: three.yaml, manifests: [other.yaml], expect: violated}\n";
    Folder::with(&[
        ("rbacproof.yaml", project),
        ("m.yaml", RBAC),
        ("other.yaml", RBAC),
        ("one.yaml", &protocol("nodes", rest_of_first)),
        ("two.yaml", &protocol("namespaces", "")),
        ("three.yaml", &protocol("secrets", "")),
    ])
}

#[test]
fn fix_mends_all_the_proofs_of_a_project_at_once() {
    let folder = two_protocols("");
    let printed = folder.run(&["fix"]);
    assert_eq!(printed.code, 0, "{printed:#?}");
    assert!(!printed.stdout.contains("secrets"));
    std::fs::write(
        folder.path().join("m.yaml"),
        format!("{RBAC}{}", printed.stdout),
    )
    .unwrap();
    assert_eq!(folder.run(&["check"]).code, 0, "{printed:#?}");

    let folder = two_protocols("");
    let diff = folder
        .run(&["fix", "--project", "rbacproof.yaml", "--diff"])
        .stdout;
    assert_eq!(diff.matches("+++ b/m.yaml").count(), 1, "{diff}");
    assert!(
        diff.contains("nodes") && diff.contains("namespaces"),
        "{diff}"
    );
    assert_eq!(folder.run(&["fix", "--write"]).code, 0);
    assert_eq!(folder.run(&["check"]).code, 0);
}

#[test]
fn a_fix_that_breaks_an_earlier_check_is_not_written() {
    let folder = two_protocols("invariants: {i: {as: ann, cannot: list namespaces}}");
    let output = folder.run(&["fix", "--write"]);
    assert_eq!(output.code, 1);
    assert!(output.stderr.contains("`one` is not proved"), "{output:#?}");
    assert_eq!(
        std::fs::read_to_string(folder.path().join("m.yaml")).unwrap(),
        RBAC
    );
}
