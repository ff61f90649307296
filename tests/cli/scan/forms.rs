//! Finding and rendering the ways to install.

use super::{MANIFESTS, repository, rows, scan};
use crate::support::{Folder, assert_refused};

const CHART: &str = "{apiVersion: v2, name: porter, version: 1.0.0}";

fn document(index: usize) -> &'static str {
    MANIFESTS.split("---\n").nth(index).unwrap()
}

#[test]
fn each_form_is_checked_by_itself_and_samples_are_left_out() {
    let complete = MANIFESTS
        .replace("verbs: [get]", "verbs: ['*']")
        .replace("[configmaps]", "[configmaps, events]");
    let rbac = [document(0), document(2), document(3)].join("---\n");
    let folder = repository(&[
        ("install.yaml", &complete),
        ("deploy/operator.yaml", document(1)),
        ("deploy/rbac/rbac.yaml", &rbac),
        ("releases/v0.9.0/install.yaml", MANIFESTS),
        ("test/e2e/install.yaml", MANIFESTS),
        ("vendor/other/install.yaml", MANIFESTS),
    ]);
    let report = scan(&folder).json();
    assert_eq!(
        rows(&report["forms"], &["name"]),
        ["deploy", "install.yaml"]
    );
    let mut lacking = rows(&report["missing"], &["form"]);
    lacking.dedup();
    assert_eq!(lacking, ["deploy"]);
}

#[test]
fn nothing_remote_is_fetched_and_the_rest_is_still_read() {
    // A remote resource cannot change what the local role grants. A remote patch can.
    for (remote, code) in [
        (
            "resources: [all.yaml, 'https://example.invalid/base.yaml']",
            1,
        ),
        ("resources: [all.yaml]\nBases: [github.com/example/base]", 1),
        (
            "resources: [all.yaml]\npatches: [{path: 'https://example.invalid/patch.yaml'}]",
            3,
        ),
    ] {
        let folder = repository(&[
            ("deploy/kustomization.yaml", remote),
            ("deploy/all.yaml", MANIFESTS),
        ]);
        let output = scan(&folder);
        let report = output.json();
        assert_eq!(
            (output.code, rows(&report["forms"], &["name", "read"])),
            (code, vec!["deploy true".into()])
        );
        assert_ne!(report["missing"], serde_json::json!([]));
        assert_refused(
            &folder.run(&["audit", "deploy"]),
            &["does not use the network", "kubectl kustomize deploy"],
        );
    }
}

#[test]
#[ignore = "needs helm"]
fn a_place_in_a_chart_is_in_its_template() {
    let template = format!(
        "{{{{- /* three\nlines of\ncomment */ -}}}}\n{}",
        MANIFESTS.replace("verbs: [get]", "verbs: [{{ .Values.verb }}]")
    );
    let line = template
        .lines()
        .position(|line| line.contains(".Values.verb"))
        .unwrap()
        + 1;
    let folder = repository(&[
        ("chart/Chart.yaml", CHART),
        ("chart/values.yaml", "verb: get"),
        ("chart/templates/all.yaml", &template),
        ("more.yaml", "verb: list"),
    ]);
    let ask = |more: &[&str]| {
        folder.run(
            &[
                &[
                    "can-i",
                    "list",
                    "configmaps",
                    "--as",
                    "system:serviceaccount:ops:porter",
                    "-f",
                    "chart",
                ],
                more,
            ]
            .concat(),
        )
    };
    assert_eq!(ask(&[]).code, 1);
    let output = ask(&["--values", "more.yaml"]);
    assert!(
        output.code == 0
            && output
                .stdout
                .contains(&format!("chart/templates/all.yaml:{line})")),
        "{output:#?}"
    );
}

#[test]
#[ignore = "needs helm"]
fn a_chart_without_its_dependencies_is_read_in_part() {
    let chart = CHART.replace(
        '}',
        ", dependencies: [{name: db, version: 1.0.0, repository: 'https://charts.invalid'}]}",
    );
    let output = scan(&repository(&[
        ("chart/Chart.yaml", &chart),
        ("chart/templates/all.yaml", MANIFESTS),
    ]));
    let help = output.json()["forms"][0]["problem"]["help"].to_string();
    assert!(
        output.code == 1 && help.contains("helm dependency build chart"),
        "{output:#?}"
    );
}

#[test]
#[ignore = "needs helm"]
fn a_chart_that_takes_stand_ins_neither_fails_nor_passes() {
    let chart = CHART.replace('}', ", dependencies: [{name: common, version: 1.0.0}]}");
    let named = MANIFESTS.replace("porter", r#"{{ include "common.names.fullname" . }}"#);
    for action in [
        r#"{{ include "common.extras" . }}"#,
        r#"# {{ required "set \"zone\": it has no default" .Values.zone }}"#,
        r#"{{ if not .Values.zone }}{{ fail (printf "no %s" "zone") }}{{ end }}"#,
    ] {
        let output = scan(&repository(&[
            ("chart/Chart.yaml", &chart),
            ("chart/templates/all.yaml", &format!("{named}{action}")),
        ]));
        let missing = &output.json()["missing"];
        assert_eq!(output.code, 3, "{output:#?}");
        let lacks = "system:serviceaccount:ops:porter list".to_owned();
        assert!(
            rows(missing, &["user", "verb"]).contains(&lacks),
            "{action}"
        );
        assert!(rows(missing, &["when"]).iter().all(|when| when != "null"));
    }
}

#[test]
#[ignore = "needs kubectl"]
fn a_kustomization_is_rendered_from_its_root_and_points_at_its_files() {
    let folder = Folder::with(&[
        (
            "config/default/kustomization.yaml",
            "{namePrefix: my-, namespace: shop, resources: [../rbac]}",
        ),
        ("config/rbac/kustomization.yaml", "resources: [all.yaml]"),
        ("config/rbac/all.yaml", MANIFESTS),
    ]);
    assert_eq!(
        rows(&scan(&folder).json()["forms"], &["name", "problem"]),
        ["config/default null"]
    );
    let output = folder.run(&[
        "can-i",
        "get",
        "configmaps",
        "--as",
        "system:serviceaccount:shop:my-porter",
        "-f",
        "config",
    ]);
    let line = MANIFESTS
        .lines()
        .position(|line| line.contains("[configmaps]"))
        .unwrap()
        + 1;
    assert!(
        output.code == 0
            && output
                .stdout
                .contains(&format!("config/rbac/all.yaml:{line})")),
        "{output:#?}"
    );
}
