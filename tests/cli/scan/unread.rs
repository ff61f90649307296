//! A scan does not pass on what it has not read, unless the user accepts that.

use std::fs;
#[cfg(unix)]
use std::os::unix::fs::symlink;

use super::{CONTROLLER, GO_FILE, MANIFESTS, repository, rows, scan};
use crate::support::{Folder, Output, assert_refused, command, finish};

const CHART: &str = "{apiVersion: v2, name: porter, version: 1.0.0}";
const MAIN: &str = include_str!("../../../examples/scan/cmd/main.go");

/// The example's manifests, with all that its program needs.
fn sound() -> String {
    let all_verbs = MANIFESTS.replace("verbs: [get]", "verbs: ['*']");
    all_verbs.replace("[configmaps]", "[configmaps, events]")
}

/// The example with sound manifests, and these files.
fn beside_sound(files: &[(&str, &str)]) -> Folder {
    repository(&[&[("deploy/all.yaml", &*sound())], files].concat())
}

fn scan_with_no_tools(folder: &Folder) -> Output {
    let mut command = command();
    let command = command
        .current_dir(folder.path())
        .env("PATH", "/nonexistent");
    finish(command.args(["scan", "--format", "json"]), "")
}

#[track_caller]
fn assert_causes(output: &Output, ids: &[&str]) {
    assert_eq!(rows(&output.json()["causes"], &["id"]), ids, "{output:#?}");
    assert_eq!(
        output.code,
        if ids.is_empty() { 0 } else { 3 },
        "{output:#?}"
    );
}

#[test]
fn a_chart_that_helm_is_not_there_to_render() {
    assert_causes(&scan_with_no_tools(&beside_sound(&[])), &[]);
    let folder = beside_sound(&[
        ("chart/Chart.yaml", CHART),
        ("chart/templates/all.yaml", MANIFESTS),
    ]);
    assert_causes(&scan_with_no_tools(&folder), &["unread-manifests/chart"]);
}

#[test]
#[ignore = "needs helm"]
fn a_chart_with_a_template_error_or_only_absent_dependencies() {
    let broken = sound() + "{{ .Values.a.b }}";
    let folder = beside_sound(&[
        ("chart/Chart.yaml", CHART),
        ("chart/templates/all.yaml", &broken),
    ]);
    assert_causes(&scan(&folder), &["unread-manifests/chart"]);

    let umbrella = CHART.replace('}', ", dependencies: [{name: db, version: 1.0.0}]}");
    let folder = beside_sound(&[("chart/Chart.yaml", &umbrella)]);
    assert_causes(&scan(&folder), &["unread-manifests/chart"]);
    // A subchart cannot change what a workload may do whose roles are all here.
    let folder = beside_sound(&[
        ("chart/Chart.yaml", &umbrella),
        ("chart/templates/all.yaml", &sound()),
    ]);
    assert_causes(&scan(&folder), &[]);
}

#[test]
fn without_kustomize_only_a_kustomization_that_joins_files_is_read() {
    let with = |text| scan_with_no_tools(&beside_sound(&[("deploy/kustomization.yaml", text)]));
    assert_causes(&with("resources: [all.yaml]"), &[]);
    for text in [
        "{resources: [all.yaml], patches: [{path: narrow.yaml}]}",
        "{resources: [all.yaml], namespace: shop}",
        "{resources: [all.yaml, gone.yaml]}",
        "{resources: [all.yaml], components: ['https://example.invalid/component']}",
        "resources: [all.yaml",
    ] {
        assert_causes(&with(text), &["unread-manifests/deploy"]);
    }
}

#[test]
#[ignore = "needs kubectl"]
fn a_kustomization_is_built_without_its_remote_resources() {
    let folder = beside_sound(&[
        (
            "deploy/kustomization.yaml",
            "resources: [all.yaml, 'https://example.invalid/crds.yaml']",
        ),
        (
            "overlay/kustomization.yaml",
            "{namespace: shop, resources: [../deploy], patches: [{path: narrow.yaml, target: {kind: ClusterRole}}]}",
        ),
        (
            "overlay/narrow.yaml",
            "- {op: replace, path: /rules, value: []}",
        ),
    ]);
    let output = scan(&folder);
    let missing = rows(
        &output.json()["missing"],
        &["user", "verb", "resource", "when"],
    );
    assert!(
        missing.contains(&"system:serviceaccount:shop:porter list configmaps null".into()),
        "{output:#?}"
    );
    assert_eq!(output.code, 1);
}

#[test]
fn a_manifest_that_does_not_parse_if_it_could_matter() {
    let workload = MANIFESTS.split("---\n").nth(1).unwrap();
    for text in [
        format!("{MANIFESTS}\n  - [unclosed"),
        format!("{workload}\n  - [unclosed"),
        MANIFESTS.replace("verbs: [get]", "verbs: {{ .Verbs }}"),
        r#"{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role","#.to_owned(),
    ] {
        let output = scan(&beside_sound(&[("other/install.yaml", &text)]));
        assert_causes(&output, &["unread-manifests/other/install.yaml"]);
    }
    let folder = beside_sound(&[(
        "other/settings.yaml",
        "apiVersion: v1\nkind: ConfigMap\ndata: [",
    )]);
    assert_causes(&scan(&folder), &[]);
    let mention = "watches:\n  - apiVersion: rbac.authorization.k8s.io/v1\n    kind: Role";
    assert_causes(&scan(&beside_sound(&[("other/tool.yaml", mention)])), &[]);
    fs::write(
        folder.path().join("other/latin1.yaml"),
        [b"# F\xfcr\n", MANIFESTS.as_bytes()].concat(),
    )
    .unwrap();
    assert_causes(&scan(&folder), &["unread-manifests/other/latin1.yaml"]);
}

#[test]
fn a_values_file_that_is_broken_or_that_no_chart_takes_is_bad_input() {
    let chart = [
        ("chart/Chart.yaml", CHART),
        ("chart/templates/all.yaml", MANIFESTS),
    ];
    for (values, complaint) in [("a: [1", "prod.yaml:"), ("- a", "must be a mapping")] {
        let folder = beside_sound(&[chart[0], chart[1], ("prod.yaml", values)]);
        assert_refused(
            &folder.run(&["scan", "--values", "prod.yaml"]),
            &[complaint],
        );
    }
    let folder = beside_sound(&[("prod.yaml", "a: 1")]);
    assert_refused(
        &folder.run(&["scan", "--values", "prod.yaml"]),
        &["is for a chart"],
    );
}

#[test]
fn go_that_cannot_be_read_if_a_program_has_it() {
    for text in ["package controller\nfunc f() { if true {", "func f() {}"] {
        let output = scan(&beside_sound(&[("internal/controller/more.go", text)]));
        assert_causes(&output, &["unread-go/internal/controller/more.go"]);
    }
    let apart = [
        ("unused/a.go", "package unused"),
        ("unused/b.go", "func {"),
        ("hack/b.go", "{{"),
    ];
    assert_causes(&scan(&beside_sound(&apart)), &[]);
    let output = scan(&beside_sound(&[("go.mod", "go 1.24")]));
    assert_causes(&output, &["unread-go/go.mod"]);
}

#[test]
fn valid_go_is_read_however_it_is_laid_out() {
    let module = include_str!("../../../examples/scan/go.mod")
        .lines()
        .next()
        .unwrap();
    let path = module.strip_prefix("module ").unwrap();
    let padded = format!("{CONTROLLER}{}", "// padding\n".repeat(200_000));
    for (file, text) in [
        (
            "cmd/main.go",
            format!("/*\npackage porter does things.\n*/\n{MAIN}"),
        ),
        (
            "cmd/main.go",
            format!(
                "\u{feff}/*\n//go:build ignore\n*/ {}",
                MAIN.replace("package main", "package\t/* the */ main")
            ),
        ),
        (
            "go.mod",
            format!("// modules\nmodule ( // here\n\t\"{path}\"\n)\n"),
        ),
        ("go.mod", format!("\u{feff}  module {path} // here\r\n")),
        (GO_FILE, padded),
    ] {
        let output = scan(&repository(&[("all.yaml", MANIFESTS), (file, &text)]));
        let missing = rows(&output.json()["missing"], &["verb", "resource"]);
        assert!(
            missing.contains(&"list configmaps".into()),
            "{file}: {output:#?}"
        );
    }
}

#[test]
fn a_client_in_another_language() {
    let alone = |file, text| scan(&Folder::with(&[("all.yaml", MANIFESTS), (file, text)]));
    for (file, text, language) in [
        ("requirements.txt", "requests\nkubernetes==33.1.0", "python"),
        (
            "pyproject.toml",
            "[project]\ndependencies = [\"kopf>=1\"]",
            "python",
        ),
        (
            "app/main.py",
            "from kubernetes.client import CoreV1Api",
            "python",
        ),
        ("Cargo.toml", "[dependencies.kube]\nversion = \"1\"", "rust"),
        (
            "op/Cargo.toml",
            "[dependencies]\nkube.workspace = true",
            "rust",
        ),
        ("pom.xml", "<groupId>io.javaoperatorsdk</groupId>", "java"),
        (
            "build.gradle",
            "implementation 'io.fabric8:kubernetes-client:7.0.0'",
            "java",
        ),
        (
            "package.json",
            r#"{"name": "a", "dependencies": {"@kubernetes/client-node": "1"}}"#,
            "javascript",
        ),
        (
            "Op.csproj",
            r#"<PackageReference Include="KubeOps.Operator" />"#,
            "net",
        ),
        (
            "Dockerfile",
            "FROM registry.example/framework/ansible-operator:v1",
            "ansible",
        ),
    ] {
        assert_causes(
            &alone(file, text),
            &[&format!("unread-language/{language}")],
        );
    }
    for (file, text) in [
        ("Cargo.toml", "keywords = [\"kube\"]\n# kube = \"1\""),
        ("requirements.txt", "kubernetes-stubs"),
        ("tests/requirements.txt", "kubernetes"),
    ] {
        assert_causes(&alone(file, text), &[]);
    }
    // Names account for the only workload, so the Python is not what it runs.
    assert_causes(
        &scan(&beside_sound(&[("sdk/requirements.txt", "kubernetes")])),
        &[],
    );
}

#[test]
fn a_program_that_nothing_runs_beside_a_workload_that_nothing_names() {
    let second = "package main\nimport \"k8s.io/client-go/kubernetes\"\n\
        func main() { c := kubernetes.NewForConfigOrDie(nil)\n c.CoreV1().Nodes().Delete(nil, \"\", nil) }";
    let stranger = "{apiVersion: v1, kind: Pod, metadata: {name: night, namespace: ops},
  spec: {serviceAccountName: porter, containers: [{name: night, image: night}]}}";
    let both = format!("{}---\n{stranger}", sound());
    let with = |programs: &[&str], manifests: &str| {
        let programs = programs.iter().map(|file| (*file, second));
        scan(&repository(&Vec::from_iter(
            programs.chain([("all.yaml", manifests)]),
        )))
    };
    let two = ["cmd/mop/main.go", "cmd/sweeper/main.go"];
    assert_causes(
        &with(&two, &both),
        &["unpaired-program/cmd/mop", "unpaired-program/cmd/sweeper"],
    );
    assert_causes(&with(&two, &sound()), &[]);
    assert_causes(&with(&["cmd/porterctl/main.go"], &both), &[]);
    // The only program that is left is tried with that account, and raises no certain alarm.
    assert_causes(&with(&two[..1], &both), &["guessed-pair/cmd/mop@all.yaml"]);
}

#[test]
fn objects_that_a_controller_applies() {
    let object = |version, kind, spec| {
        format!("apiVersion: {version}\nkind: {kind}\nmetadata: {{name: a}}\nspec: {spec}")
    };
    for (version, kind, spec) in [
        ("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "{}"),
        ("helm.toolkit.fluxcd.io/v2", "HelmRelease", "{}"),
        ("argoproj.io/v1alpha1", "ApplicationSet", "{}"),
        (
            "kyverno.io/v1",
            "ClusterPolicy",
            "{rules: [{generate: {kind: Role}}]}",
        ),
    ] {
        let output = scan(&beside_sound(&[(
            "apps/a.yaml",
            &object(version, kind, spec),
        )]));
        let group = version.split('/').next().unwrap();
        assert_causes(&output, &[&format!("not-modelled/{kind}.{group}@apps")]);
    }
    let validates = object(
        "kyverno.io/v1",
        "ClusterPolicy",
        "{rules: [{validate: {}}]}",
    );
    assert_causes(&scan(&beside_sound(&[("apps/a.yaml", &validates)])), &[]);
}

#[test]
fn a_workload_with_no_rbac_is_a_form() {
    let documents = Vec::from_iter(MANIFESTS.split("---\n").take(2)).join("---\n");
    let output = scan(&repository(&[("deploy/app.yaml", &documents)]));
    let missing = rows(&output.json()["missing"], &["verb", "resource", "form"]);
    assert!(
        output.code == 1 && missing.contains(&"list configmaps deploy".into()),
        "{output:#?}"
    );

    let output = Folder::with(&[("app.yaml", &documents)]).run(&["scan"]);
    let first = output.stdout.lines().next().unwrap();
    assert!(
        output.code == 0 && first.contains("only the wiring was checked"),
        "{output:#?}"
    );
}

#[test]
fn causes_and_findings_are_accepted_by_their_ids() {
    let folder = repository(&[
        ("all.yaml", MANIFESTS),
        ("internal/controller/more.go", "package controller\nfunc {"),
    ]);
    let report = scan(&folder).json();
    let (missing, causes) = (
        rows(&report["missing"], &["id"]),
        rows(&report["causes"], &["id"]),
    );
    assert!(
        missing
            .contains(&"missing/system:serviceaccount:ops:porter/list/configmaps@all.yaml".into())
    );
    let accepting = |ids: &[String]| {
        let entries = Vec::from_iter(
            ids.iter()
                .map(|id| serde_json::json!({"id": id, "reason": "reviewed"})),
        );
        fs::write(
            folder.path().join("ok.yaml"),
            serde_json::json!({"accept": entries}).to_string(),
        )
        .unwrap();
        folder.run(&["scan", "--accept", "ok.yaml"])
    };
    assert_eq!(accepting(&causes).code, 1);
    let output = accepting(&missing);
    assert!(
        output.code == 3 && !output.stdout.contains("The fix"),
        "{output:#?}"
    );
    let output = accepting(&[missing, causes, vec!["unread-go/gone.go".into()]].concat());
    assert!(
        output.code == 0 && output.stdout.contains("more.go: reviewed"),
        "{output:#?}"
    );
    assert!(output.stderr.contains("stale-acceptance"), "{output:#?}");

    let project = "{version: 1, checks: {source: {command: scan, accept: ok.yaml}}}";
    fs::write(folder.path().join("rbacproof.yaml"), project).unwrap();
    assert_eq!(folder.run(&["check"]).code, 0);
}

#[test]
#[cfg(unix)]
fn a_link_out_of_the_tree_is_not_quoted() {
    let private = MANIFESTS.replace("porter", "private-name");
    let outside = Folder::with(&[("all.yaml", &private), ("more.go", "package private-name")]);
    for (link, target, files, id) in [
        (
            "other/all.yaml",
            "all.yaml",
            &[][..],
            "unread-manifests/other/all.yaml",
        ),
        ("other/folder", "", &[], "unread-manifests/other/folder"),
        (
            "other/templates/all.yaml",
            "all.yaml",
            &[("other/Chart.yaml", CHART)],
            "unread-manifests/other",
        ),
        (
            "internal/controller/more.go",
            "more.go",
            &[],
            "unread-go/internal/controller/more.go",
        ),
    ] {
        let folder = beside_sound(files);
        let link = folder.path().join(link);
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        symlink(outside.path().join(target), link).unwrap();
        let output = scan(&folder);
        assert_causes(&output, &[id]);
        assert!(
            !format!("{output:?}").contains("private-name"),
            "{output:#?}"
        );
    }
}

#[test]
#[cfg(unix)]
fn a_package_behind_a_link_in_the_tree_is_read() {
    let folder = repository(&[("all.yaml", MANIFESTS)]);
    fs::rename(folder.path().join("internal"), folder.path().join("real")).unwrap();
    symlink("real", folder.path().join("internal")).unwrap();
    assert_eq!(scan(&folder).code, 1);
}
