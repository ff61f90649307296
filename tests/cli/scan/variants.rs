//! A chart under each of its switches, and one that does not render with its own values.

use serde_json::{Value, json};

use super::{rows, scan};
use crate::support::Folder;

pub(super) const MAIN: &str = r#"package main
import ("flag"; corev1 "k8s.io/api/core/v1"; ctrl "sigs.k8s.io/controller-runtime"; "sigs.k8s.io/controller-runtime/pkg/client")
func main() {
    prunes := flag.Bool("prune", false, "")
    flag.Parse()
    c, _ := client.New(ctrl.GetConfigOrDie(), client.Options{})
    c.List(ctx, &corev1.NodeList{})
    c.Update(ctx, &corev1.Node{})
    if *prunes { c.Delete(ctx, &corev1.Node{}) }
}"#;

/// A chart for [`MAIN`]. `around` opens a block around its role and binding.
pub(super) fn chart(
    values: &str,
    around: &str,
    rules: &str,
    args: &str,
    more: &[(&str, &str)],
) -> Folder {
    let rbac = format!(
        "{{{{- {around} }}}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{name: tally}}
rules:
{rules}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{name: tally}}
roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tally}}
subjects: [{{kind: ServiceAccount, name: tally, namespace: default}}]
{{{{- end }}}}\n"
    );
    let workload = format!(
        "apiVersion: v1\nkind: ServiceAccount\nmetadata: {{name: tally}}\n---\napiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: tally}}
spec: {{template: {{spec: {{serviceAccountName: tally, containers: [{{name: tally, image: tally, args: [{args}]}}]}}}}}}\n"
    );
    let files = [
        ("go.mod", "module example.com/tally\n"),
        ("main.go", MAIN),
        (
            "chart/Chart.yaml",
            "{apiVersion: v2, name: tally, version: 1.0.0}",
        ),
        ("chart/values.yaml", values),
        ("chart/templates/rbac.yaml", &rbac),
        ("chart/templates/workload.yaml", &workload),
    ];
    Folder::with(&[&files, more].concat())
}

const ALL: &str = "- {apiGroups: [''], resources: [nodes], verbs: [list, update, delete]}";
const PRUNE: &str = "'--prune={{ .Values.prune }}'";

fn missing(folder: &Folder) -> Vec<String> {
    let all = rows(&scan(folder).json()["missing"], &["verb", "when"]);
    all.iter()
        .map(|it| it.replace("the chart is installed with ", ""))
        .collect()
}

#[test]
#[ignore = "needs helm"]
fn each_kind_of_value_that_a_role_tests_is_tried() {
    let schema = [(
        "chart/values.schema.json",
        r##"{"properties": {"a": {"$ref": "#/$defs/a"}}, "$defs": {"a": {"enum": ["x", "y"]}}}"##,
    )];
    let helper = [(
        "chart/templates/_a.tpl",
        r#"{{ define "narrow" }}{{ if .Values.a }}yes{{ end }}{{ end }}"#,
    )];
    let test_file = [("chart/ci/small-values.yaml", "a: {size: small}")];
    for (values, test, more, option) in [
        (
            "a: {b: false}",
            "if not .Values.a.b",
            &[][..],
            "--set a.b=true",
        ),
        (
            "a: {b: false}",
            "$a := .Values.a }}{{- if not $a.b",
            &[],
            "--set a.b=true",
        ),
        (
            "a-b: true",
            r#"if index .Values "a-b""#,
            &[],
            "--set a-b=false",
        ),
        ("a: ''", "if not .Values.a", &[], "--set a=stand-in"),
        ("a: []", "if not .Values.a", &[], "--set a='{stand-in}'"),
        ("{}", "if not .Values.a", &[], "--set a=stand-in"),
        ("a: 1", "if lt (int .Values.a) 3", &[], "--set a=4"),
        (
            "a: wide",
            r#"if ne .Values.a "narrow""#,
            &[],
            "--set a=narrow",
        ),
        (
            "a: wide",
            r#"if eq .Values.a "wide""#,
            &[],
            "--set a=stand-in",
        ),
        (
            "a: x",
            r#"if hasPrefix "x" .Values.a"#,
            &schema,
            "--set a=y",
        ),
        (
            "a: ''",
            r#"if not (include "narrow" .)"#,
            &helper,
            "--set a=stand-in",
        ),
        (
            "a: {size: large}",
            r#"if hasPrefix "l" .Values.a.size"#,
            &test_file,
            "--values chart/ci/small-values.yaml",
        ),
    ] {
        let rules = format!(
            "- {{apiGroups: [''], resources: [nodes], verbs: [list, delete]}}\n{{{{- {test} }}}}\n{ALL}\n{{{{- end }}}}"
        );
        assert_eq!(
            missing(&chart(values, "if true", &rules, "", more)),
            [format!("update `{option}`")],
            "{test}"
        );
    }
}

#[test]
#[ignore = "needs helm"]
fn an_option_that_is_off_is_judged_by_what_the_chart_grants_when_it_is_on() {
    let usual = "- {apiGroups: [''], resources: [nodes], verbs: [list, update]}";
    let granting = format!("{usual}\n{{{{- if .Values.prune }}}}\n{ALL}\n{{{{- end }}}}");
    assert_eq!(
        missing(&chart("prune: false", "if true", &granting, PRUNE, &[])),
        [""; 0]
    );

    let folder = chart("prune: false", "if true", usual, PRUNE, &[]);
    assert_eq!(missing(&folder), ["delete `--set prune=true`"]);
    assert_eq!(
        [&[][..], &["--strict"]].map(|more| folder.run(&[&["scan"], more].concat()).code),
        [0, 1]
    );
    let plain = folder
        .run(&["scan", "--no-variants", "--format=json"])
        .json();
    assert_eq!(plain["forms"][0]["variants"]["checked"], 0);
}

#[test]
#[ignore = "needs helm"]
fn a_switch_with_which_the_user_brings_the_rbac_gives_no_finding() {
    for (values, around) in [
        ("rbac: {create: true}", "if .Values.rbac.create"),
        ("mine: false", "if not .Values.mine"),
    ] {
        let report = scan(&chart(values, around, ALL, "", &[])).json();
        assert_eq!(
            (
                &report["missing"],
                &report["forms"][0]["variants"]["checked"]
            ),
            (&json!([]), &json!(1))
        );
    }
}

#[test]
#[ignore = "needs helm"]
fn the_variants_are_bounded_and_the_rest_are_named() {
    let values = String::from_iter((0..70).map(|it| format!("a{it}: false\n")));
    let args = String::from_iter((0..70).map(|it| format!("'{{{{ .Values.a{it} }}}}', ")));
    let report = scan(&chart(&values, "if true", ALL, &args, &[])).json();
    let variants = &report["forms"][0]["variants"];
    assert_eq!(
        (&variants["checked"], &variants["leftOut"][5]),
        (&json!(64), &json!("--set a69=true"))
    );
}

#[test]
#[ignore = "needs helm"]
fn a_finding_in_a_chart_that_needs_values_is_certain_unless_its_role_depends_on_them() {
    let lacking = "- {apiGroups: [''], resources: [nodes], verbs: [list, delete]}";
    let failing = [(
        "chart/templates/check.yaml",
        r#"{{ fail "give a licence" }}"#,
    )];
    let test_file = [("chart/ci/a-values.yaml", "a: {size: 3}")];
    let required = r#"'{{ required "give a token" .Values.a }}'"#;
    for (around, args, more, assumed, is_certain) in [
        ("if true", required, &[][..], "`--set a=stand-in`", true),
        (
            "if true",
            "'{{ .Values.a.b }}'",
            &[],
            "`--set-json a='{}'`",
            true,
        ),
        ("if true", "", &failing, "no `templates/check.yaml`", true),
        (
            "if true",
            "'{{ div 6 (dig \"a\" \"size\" 0 (toJson .Values | fromJson)) }}'",
            &test_file,
            "`--values chart/ci/a-values.yaml`",
            true,
        ),
        ("if .Values.a", required, &[], "`--set a=stand-in`", false),
    ] {
        let output = scan(&chart("{}", around, lacking, args, more));
        let report = output.json();
        assert_eq!(report["forms"][0]["assumed"], json!([assumed]), "{args}");
        assert_eq!(
            (report["missing"][0]["when"] == Value::Null, output.code),
            (is_certain, if is_certain { 1 } else { 3 }),
            "{args}"
        );
    }
}

#[test]
#[ignore = "needs helm"]
fn a_chart_that_renders_only_with_stand_ins_does_not_pass() {
    let folder = chart(
        "{}",
        "if true",
        ALL,
        r#"'{{ required "give a token" .Values.a }}'"#,
        &[],
    );
    assert_eq!(scan(&folder).code, 3);
}
