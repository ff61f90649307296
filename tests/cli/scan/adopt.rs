//! What a maintainer does to turn a scan on: accept today's findings, fix them, and name the forms.

use std::fs;

use serde_json::json;

use super::variants::{MAIN, chart};
use super::{MANIFESTS, repository, rows, scan};
use crate::support::{Folder, assert_refused, command, finish};

const ROLE: &str = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: tally\nrules:\n";
const REST: &str = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: tally},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tally}, subjects: [{kind: ServiceAccount, name: tally, namespace: ops}]}
---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: tally, namespace: ops}}
---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: tally, namespace: ops},
  spec: {template: {spec: {serviceAccountName: tally, containers: [{name: tally, image: tally}]}}}}\n";

fn tally(role: &str, more: &[(&str, &str)]) -> Folder {
    let files = [
        ("go.mod", "module example.com/tally\n"),
        ("main.go", MAIN),
        ("deploy/role.yaml", role),
        ("deploy/rest.yaml", REST),
    ];
    Folder::with(&[&files, more].concat())
}

fn text(folder: &Folder, name: &str) -> String {
    fs::read_to_string(folder.path().join(name)).unwrap()
}

const LISTS: &str = "- {apiGroups: [''], resources: [nodes], verbs: [list]}\n";

#[test]
fn a_fix_is_written_in_the_style_of_its_neighbours_and_keeps_every_other_byte() {
    let block = |resource, verbs: &str| {
        format!("- apiGroups:\n  - \"\"\n  resources:\n  - {resource}\n  verbs:\n{verbs}")
    };
    let pods = block("pods", "  - get\n");
    for (before, after) in [
        (LISTS.to_owned(), LISTS.replace("list", "list, update")),
        (
            block("nodes", "  - list # all\n  - watch\n"),
            block("nodes", "  - list # all\n  - update\n  - watch\n"),
        ),
        (
            format!("# Pods\n{pods}"),
            format!("{}# Pods\n{pods}", block("nodes", "  - list\n  - update\n")),
        ),
        (
            "  - apiGroups: [\"\"]\n    resources: [\"events\"]\n    verbs: [\"get\"]\n".to_owned(),
            "  - apiGroups: [\"\"]\n    resources: [\"events\"]\n    verbs: [\"get\"]
  - apiGroups: [\"\"]\n    resources: [\"nodes\"]\n    verbs: [\"list\", \"update\"]\n"
                .to_owned(),
        ),
    ] {
        for line_break in ["\n", "\r\n"] {
            let [before, after] =
                [&before, &after].map(|rules| format!("{ROLE}{rules}").replace('\n', line_break));
            let folder = tally(&before, &[]);
            let shown = folder.run(&["scan", "--fix"]);
            assert!(
                shown.stdout.starts_with("--- a/deploy/role.yaml")
                    && shown.stderr.contains("finds no permission"),
                "{shown:#?}"
            );
            assert_eq!((shown.code, text(&folder, "deploy/role.yaml")), (1, before));
            assert_eq!(
                (
                    folder.run(&["scan", "--fix", "--write"]).code,
                    text(&folder, "deploy/role.yaml")
                ),
                (0, after)
            );
        }
    }
}

#[test]
fn a_generated_role_gets_its_marker_too() {
    let pods = "- {apiGroups: [''], resources: [pods], verbs: [get]}\n";
    for (rules, marker, added) in [
        (
            LISTS,
            "//+kubebuilder:rbac:groups=core,resources=nodes,verbs=list",
            ";update",
        ),
        (
            pods,
            "//+kubebuilder:rbac:groups=\"\",resources=pods,verbs=get",
            "\n//+kubebuilder:rbac:groups=\"\",resources=nodes,verbs=list;update",
        ),
        // The markers are for another role.
        (
            LISTS,
            "// +kubebuilder:rbac:groups=apps,resources=deployments,verbs=get",
            "",
        ),
    ] {
        let folder = tally(
            &format!("{ROLE}{rules}"),
            &[("main.go", &format!("{MAIN}\n{marker}\n"))],
        );
        assert_eq!(folder.run(&["scan", "--fix", "--write"]).code, 0);
        assert_eq!(
            text(&folder, "main.go"),
            format!("{MAIN}\n{marker}{added}\n")
        );
    }
}

#[test]
#[ignore = "needs helm"]
fn a_rule_goes_into_the_template_that_holds_the_rules_and_under_no_switch() {
    let helper = "{{- define \"rules\" }}\n{{- if .Values.a }}\n- {apiGroups: [''], resources: [nodes], verbs: [get]}\n{{- end }}
- {apiGroups: [''], resources: [events], verbs: [get]}\n{{- end }}\n";
    let folder = chart(
        "a: true",
        "if true",
        "{{- include \"rules\" . }}",
        "",
        &[("chart/templates/_rules.tpl", helper)],
    );
    assert_eq!(folder.run(&["scan", "--fix", "--write"]).code, 0);
    let added =
        "[events], verbs: [get]}\n- {apiGroups: [\"\"], resources: [nodes], verbs: [list, update]}";
    assert_eq!(
        text(&folder, "chart/templates/_rules.tpl"),
        helper.replace("[events], verbs: [get]}", added)
    );
}

#[test]
#[ignore = "needs kubectl"]
fn a_role_that_two_overlays_share_is_edited_once() {
    let overlay = |prefix| format!("{{namePrefix: {prefix}-, resources: [../deploy]}}");
    let files = [
        (
            "deploy/kustomization.yaml",
            "resources: [role.yaml, rest.yaml]",
        ),
        ("a/kustomization.yaml", &overlay("a")),
        ("b/kustomization.yaml", &overlay("b")),
    ];
    let folder = tally(&format!("{ROLE}{LISTS}"), &files);
    let report = folder.run(&["scan"]).stdout;
    assert!(
        report.contains("Missing permissions in a (kustomization) and b (kustomization)"),
        "{report}"
    );
    assert_eq!(
        report.matches("blocks    update nodes").count(),
        1,
        "{report}"
    );
    assert_eq!(folder.run(&["scan", "--fix", "--write"]).code, 0);
    assert_eq!(
        text(&folder, "deploy/role.yaml"),
        format!("{ROLE}{}", LISTS.replace("list", "list, update"))
    );
}

#[test]
fn what_has_no_role_to_go_into_is_named() {
    let folder = tally(
        "",
        &[(
            "deploy/rest.yaml",
            &REST.replace(
                "kind: ClusterRole, name: tally",
                "kind: ClusterRole, name: view",
            ),
        )],
    );
    let output = folder.run(&["scan", "--fix", "--write"]);
    assert_eq!((output.code, &*output.stdout), (1, ""));
    assert!(
        output
            .stderr
            .contains("no place was found for `list nodes`, `update nodes`"),
        "{output:#?}"
    );
}

#[test]
fn with_the_written_accept_file_only_new_findings_fail_and_its_reasons_stay() {
    let folder = tally(&format!("{ROLE}{LISTS}"), &[]);
    assert_eq!(folder.run(&["scan", "--write-accept", "ok.yaml"]).code, 0);
    let reviewed = format!(
        "# Ours\n{}",
        text(&folder, "ok.yaml").replace("Not reviewed yet", "Only on OpenShift")
    );
    fs::write(folder.path().join("ok.yaml"), &reviewed).unwrap();
    fs::write(
        folder.path().join("rbacproof.yaml"),
        "{version: 1, scan: {accept: ok.yaml}}",
    )
    .unwrap();
    assert_eq!(
        [&["scan"][..], &["scan", "--accept", "ok.yaml"]].map(|args| folder.run(args).code),
        [0, 0]
    );

    fs::write(
        folder.path().join("main.go"),
        MAIN.replace("NodeList", "PodList"),
    )
    .unwrap();
    assert_eq!(scan(&folder).code, 1);
    assert_eq!(folder.run(&["scan", "--write-accept", "ok.yaml"]).code, 0);
    let added = text(&folder, "ok.yaml")
        .strip_prefix(&reviewed)
        .unwrap()
        .to_owned();
    assert!(
        added.contains("/list/pods@deploy") && added.lines().count() == 2,
        "{added}"
    );
    assert_eq!(scan(&folder).code, 0);
}

#[test]
fn a_file_that_accepts_nothing_is_not_overwritten() {
    let folder = tally(ROLE, &[]);
    assert_refused(
        &folder.run(&["scan", "--write-accept", "deploy/role.yaml"]),
        &["deploy/role.yaml:1"],
    );
    assert_eq!(text(&folder, "deploy/role.yaml"), ROLE);
}

#[test]
fn with_the_admission_plugin_an_owner_s_finalizers_are_certain() {
    let main = MAIN.replace(
        "c.Update(ctx, &corev1.Node{})",
        "ctrl.SetControllerReference(&corev1.Node{}, pod, scheme)",
    );
    let folder = tally(&format!("{ROLE}{LISTS}"), &[("main.go", &main)]);
    let output = folder.run(&[
        "scan",
        "--admission",
        "OwnerReferencesPermissionEnforcement",
    ]);
    assert!(
        output.stdout.contains("blocks    update nodes/finalizers"),
        "{output:#?}"
    );
    assert_eq!((scan(&folder).code, output.code), (0, 1));
    assert_refused(&folder.run(&["scan", "--admission", "Other"]), &["Other"]);
}

#[test]
fn the_project_file_names_joins_and_leaves_out_forms() {
    let all = "- {apiGroups: [''], resources: [nodes], verbs: ['*']}\n";
    let project = "{version: 1, scan: {forms: {production: [deploy/rest.yaml, roles/wide.yaml]}, leaveOut: [deploy, old]}}";
    let more = [
        ("roles/wide.yaml", &*format!("{ROLE}{all}")),
        ("old/all.yaml", &format!("{ROLE}---\n{REST}")),
        ("rbacproof.yaml", project),
    ];
    let folder = tally(ROLE, &more);
    let output = scan(&folder);
    assert_eq!(
        (output.code, rows(&output.json()["forms"], &["name"])),
        (0, vec!["production".to_owned()])
    );
    for (path, cause) in [
        ("absent", "which is not there"),
        ("..", "out of the scanned folder"),
    ] {
        fs::write(
            folder.path().join("rbacproof.yaml"),
            format!("{{version: 1, scan: {{forms: {{a: [{path}]}}}}}}"),
        )
        .unwrap();
        assert_refused(&scan(&folder), &[cause]);
    }
}

#[test]
fn a_chart_in_another_repository_is_named_with_the_command() {
    let folder = repository(&[(
        "README.md",
        "# Porter\n\n    helm repo add porter https://example.com/charts\n",
    )]);
    let cause = &scan(&folder).json()["causes"][0];
    assert_eq!(
        (&cause["location"]["line"], &cause["help"]),
        (
            &json!(3),
            &json!("get that chart, and run `rbacproof scan -f CHART`")
        )
    );
}

#[test]
fn sarif_names_files_from_the_root_of_the_repository_wherever_the_scan_starts() {
    let folder = Folder::with(&[
        (".git/HEAD", ""),
        ("a b/go.mod", "module example.com/tally\n"),
        ("a b/main.go", MAIN),
        ("all.yaml", &format!("{ROLE}{LISTS}---\n{REST}")),
    ]);
    for (start, args) in [
        ("", ["a b", "-f", "all.yaml"]),
        ("a b", [".", "-f", "../all.yaml"]),
    ] {
        let sarif = finish(
            command()
                .current_dir(folder.path().join(start))
                .args(["scan", "--format=sarif"])
                .args(args),
            "",
        )
        .stdout;
        let uris = sarif
            .lines()
            .filter_map(|line| line.trim().strip_prefix("\"uri\": "));
        assert_eq!(
            std::collections::BTreeSet::from_iter(uris),
            [
                "\"a%20b/main.go\"",
                "\"a%20b/rbacproof-fix.yaml\"",
                "\"all.yaml\""
            ]
            .into()
        );
    }
}

#[test]
fn a_long_pass_folds_to_thirty_lines_and_an_option_unfolds_it() {
    let calls = (0..20).map(|it| format!("if os.Getenv(\"A{it}\") != \"\" {{ d.Resource(schema.GroupVersionResource{{Group: \"a.example.com\", Resource: \"a{it}s\"}}).List(ctx, o) }}\n"));
    let calls = format!(
        "d, _ := dynamic.NewForConfig(ctrl.GetConfigOrDie())\n{}",
        String::from_iter(calls)
    );
    let imports =
        r#"import ("os"; "k8s.io/client-go/dynamic"; "k8s.io/apimachinery/pkg/runtime/schema"; "#;
    let main = MAIN
        .replace("import (", imports)
        .replace("c.Update(ctx, &corev1.Node{})", &calls);
    let folder = tally(&format!("{ROLE}{LISTS}"), &[("main.go", &main)]);
    let (short, long) = (folder.run(&["scan"]), folder.run(&["scan", "--all"]));
    assert!(
        short.code == 0
            && short.stdout.lines().count() <= 30
            && short.stdout.contains("and 11 more"),
        "{short:#?}"
    );
    assert!(
        long.stdout.contains("list a19s.a.example.com") && !long.stdout.contains("`--all`"),
        "{long:#?}"
    );
}

#[test]
#[ignore = "needs kubectl"]
fn what_kustomize_builds_from_disk_is_read_whatever_it_is_called() {
    let (head, rest) = MANIFESTS.split_once("\n---\n").unwrap();
    let labeller = "{apiVersion: builtin, kind: LabelTransformer, metadata: {name: a}, labels: {a: b}, fieldSpecs: [{path: metadata/labels, create: true}]}";
    for (keys, files) in [
        (
            "resources: [rest.yaml, 'system:a.yaml']",
            &[("system:a.yaml", head)][..],
        ),
        (
            "resources: [rest.yaml, github.com/a/b/c.yaml]",
            &[("github.com/a/b/c.yaml", head)],
        ),
        (
            "resources: [rest.yaml, app@v2/base]",
            &[
                ("app@v2/base/a.yaml", head),
                ("app@v2/base/kustomization.yaml", "resources: [a.yaml]"),
            ],
        ),
        (
            "resources: [rest.yaml]\ncommonAnnotations: {path: 'https://example.com'}",
            &[],
        ),
        (
            "resources: [rest.yaml]\ntransformers: [t]",
            &[
                ("t/t.yaml", labeller),
                ("t/kustomization.yaml", "resources: [t.yaml]"),
            ],
        ),
        (
            "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [rest.yaml]",
            &[],
        ),
    ] {
        let folder =
            Folder::with(&[&[("kustomization.yaml", keys), ("rest.yaml", rest)], files].concat());
        let output = folder.run(&["who-can", "get", "configmaps", "-f", "."]);
        assert!(output.stdout.contains("porter"), "{keys}: {output:#?}");
    }
}
