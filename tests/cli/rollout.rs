//! What `diff`, `audit` and `can-install` see of a chart.

use std::process::Command;

use crate::support::{Folder, Output, assert_refused};

const ABOUT: &str = "{apiVersion: v2, name: app, version: 0.1.0}";
const SETTINGS: &str = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}\n";
const ADMIN: &str = "---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: all},
 roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: eve}]}
";
const DEFINITION: &str = "---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: scrapes.example.com},
 spec: {group: example.com, scope: Namespaced, names: {plural: scrapes, kind: Scrape}, versions: [{name: v1}]}}
";
const ANY_RIGHT: &str = "--as-group=system:masters";

/// The chart `old`, and the chart `new` with one more template.
fn charts(template: &str, more: &[(&str, &str)]) -> Folder {
    let files = [
        ("old/Chart.yaml", ABOUT),
        ("old/templates/settings.yaml", SETTINGS),
        ("new/Chart.yaml", ABOUT),
        ("new/templates/settings.yaml", SETTINGS),
        ("new/templates/more.yaml", template),
    ];
    Folder::with(&[&files, more].concat())
}

fn admin_if(condition: &str) -> String {
    format!("{{{{ if {condition} }}}}\n{ADMIN}{{{{ end }}}}")
}

fn can_install(folder: &Folder, args: &[&str]) -> Output {
    folder.run(&[&["can-install", "new", "--as=ci", "-n=shop"], args].concat())
}

#[track_caller]
fn assert_says(output: &Output, code: i32, text: &str) {
    assert!(
        output.code == code && output.stdout.contains(text),
        "{output:#?}"
    );
}

#[test]
#[ignore = "needs helm"]
fn a_binding_counts_whenever_the_chart_can_make_it() {
    let has_scrapes = admin_if(r#".Capabilities.APIVersions.Has "example.com/v1/Scrape""#);
    let hook = |metadata: &str| ADMIN.replace("name: all", metadata);
    for folder in [
        charts(&admin_if(".Release.IsUpgrade"), &[]),
        charts(&admin_if(".Release.IsInstall"), &[]),
        charts(
            &admin_if(r#"lookup "v1" "ConfigMap" "shop" "settings""#),
            &[],
        ),
        charts(&has_scrapes, &[("new/crds/scrapes.yaml", DEFINITION)]),
        charts(&has_scrapes, &[("new/templates/scrapes.yaml", DEFINITION)]),
        charts(
            &hook("name: all, annotations: {helm.sh/hook: 'test,pre-install'}"),
            &[],
        ),
        charts(
            &hook("generateName: all-, annotations: {helm.sh/hook: pre-install}"),
            &[],
        ),
    ] {
        assert_says(&folder.run(&["diff", "old", "new", "-n=shop"]), 1, "eve");
        assert_says(
            &folder.run(&["diff", "new", "new", "-n=shop"]),
            0,
            "PASSED    nobody's",
        );
        assert_says(
            &folder.run(&["audit", "new", "-n=shop"]),
            1,
            "holds/eve/cluster-admin",
        );
        assert_says(
            &can_install(&folder, &[]),
            1,
            "cannot grant what it does not hold",
        );
    }
}

#[test]
#[ignore = "needs helm"]
fn capabilities_are_those_of_the_input() {
    let folder = charts(
        &admin_if(r#".Capabilities.APIVersions.Has "example.com/v1""#),
        &[("crd.yaml", DEFINITION)],
    );
    assert_says(&folder.run(&["audit", "new"]), 0, "only what the input has");
    assert_says(&folder.run(&["audit", "new", "crd.yaml"]), 1, "eve");
    assert_says(
        &folder.run(&["diff", "old", "new", "-f=crd.yaml"]),
        1,
        "eve",
    );
    assert_says(
        &can_install(&folder, &["-f=crd.yaml"]),
        1,
        "cannot grant what it does not hold",
    );

    let objects = r#"---
apiVersion: {{ .Capabilities.APIVersions.Has "policy/v1beta1" | ternary "policy/v1beta1" "policy/v1" }}
kind: PodDisruptionBudget
metadata: {name: web}
---
{apiVersion: example.org/v1, kind: Undefined, metadata: {name: web}}"#;
    assert_says(
        &can_install(&charts(objects, &[]), &[ANY_RIGHT]),
        0,
        "PROVED",
    );
}

#[test]
#[ignore = "needs helm"]
fn each_lookup_that_is_reached_needs_its_permission_also_in_a_packed_subchart() {
    let lookups = r#"{{ range list "a" "b" }}{{ $_ := lookup "v1" "Service" "mesh" . }}{{ end }}
{{ $_ := lookup "v1" "Node" "" "" }}{{ if false }}{{ lookup "v1" "Pod" "" "" }}{{ end }}"#;
    let folder = charts(
        "",
        &[
            ("sub/Chart.yaml", &ABOUT.replace("app,", "sub,")),
            ("sub/templates/a.yaml", lookups),
        ],
    );
    let mut helm = Command::new("helm");
    helm.args(["package", "sub", "--destination=new/charts"]);
    assert!(
        helm.current_dir(folder.path())
            .output()
            .unwrap()
            .status
            .success()
    );
    let report = can_install(&folder, &[]);
    assert_says(&report, 1, "get services named a, b in mesh");
    assert!(
        report.stdout.contains("list nodes") && !report.stdout.contains("pods"),
        "{report:#?}"
    );

    std::fs::write(
        folder.path().join("ci.yaml"),
        can_install(&folder, &["--fix"]).stdout,
    )
    .unwrap();
    assert_says(&can_install(&folder, &["-f=ci.yaml"]), 0, "PROVED");
}

#[test]
#[ignore = "needs helm"]
fn an_upgrade_finds_the_secret_that_the_install_made() {
    let secret = r#"{{ if .Release.IsUpgrade }}
{{ if ne ((lookup "v1" "Secret" "shop" "key").data.key | b64dec) "one" }}{{ fail "no key" }}{{ end }}{{ end }}
{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {key: one}}"#;
    assert_says(
        &can_install(&charts(secret, &[]), &[ANY_RIGHT]),
        0,
        "PROVED",
    );
}

#[test]
#[ignore = "needs helm"]
fn what_cannot_be_rendered_is_unknown() {
    for (template, cause) in [
        (
            r#"{{ if .Release.IsUpgrade }}{{ fail "give a key" }}{{ end }}"#.to_owned(),
            "give a key",
        ),
        (
            admin_if(r#"lookup "example.com/v1" "Scrape" "" """#),
            "example.com/v1",
        ),
        (admin_if("gt .Release.Revision 1"), ".Release.Revision"),
    ] {
        let folder = charts(&template, &[]);
        assert_says(&folder.run(&["diff", "old", "new"]), 3, cause);
        assert_says(&folder.run(&["audit", "new"]), 3, cause);
        assert_says(&can_install(&folder, &[ANY_RIGHT]), 3, cause);
    }
}

#[test]
#[ignore = "needs helm"]
fn values_must_fit_a_schema_that_needs_no_fetching() {
    let with_schema = |schema| {
        charts(
            "",
            &[("new/values.schema.json", schema), ("v.yaml", "size: 1")],
        )
    };
    let folder = with_schema(
        r#"{"$schema": "http://json-schema.org/draft-07/schema#", "required": ["size"]}"#,
    );
    assert_refused(&can_install(&folder, &[ANY_RIGHT]), &["size"]);
    assert_says(
        &can_install(&folder, &[ANY_RIGHT, "--values=v.yaml"]),
        0,
        "PROVED",
    );

    let folder = with_schema(r#"{"$ref": "other.json"}"#);
    assert_says(&can_install(&folder, &[ANY_RIGHT]), 3, "refers to another");
    assert_says(
        &can_install(&folder, &[ANY_RIGHT, "--skip-schema-validation"]),
        0,
        "PROVED",
    );
}

#[cfg(unix)]
#[test]
fn a_linked_folder_beside_a_chart_is_not_passed_over() {
    let folder = Folder::with(&[("deploy/app/Chart.yaml", ABOUT), ("common/all.yaml", ADMIN)]);
    std::os::unix::fs::symlink("../common", folder.path().join("deploy/common")).unwrap();
    assert_refused(
        &folder.run(&["audit", "deploy"]),
        &["several ways", "deploy/common"],
    );
}
