//! Libraries with no built-in model, and the manifests that a program carries.

use std::fs;

use rbacproof_code::{Gap, Libraries, Repository};
use rbacproof_scan::Scan;

use super::{assert_calls, check, folder, program, repository, scan, scan_with, unknown, workload};

const ROTATOR: &str = r#"package rotator
import (corev1 "k8s.io/api/core/v1"; "sigs.k8s.io/controller-runtime/pkg/client")
func Rotate(c client.Client) error { return c.Update(nil, &corev1.Secret{}) }
func unused(c client.Client) error { return c.Delete(nil, &corev1.Secret{}) }
"#;

fn scan_of(repository: &Repository) -> Scan {
    scan_with(repository, &workload("shop", "image: shop"))
}

fn rotating(more: &[(&str, &str)], libraries: &Libraries) -> Scan {
    let root = folder(&[&[("main.go", &*program("rotator.Rotate(c)", ""))], more].concat());
    scan_of(&Repository::read_with(root.path(), libraries, false).unwrap())
}

#[test]
fn a_library_is_read_from_vendor() {
    let scan = rotating(
        &[("vendor/example.com/rotator/a.go", ROTATOR)],
        &Libraries::default(),
    );
    assert_calls(&scan, "update secrets");
    assert_eq!(unknown(&scan), [""; 0]);
}

#[test]
fn a_library_is_read_from_the_module_cache_at_the_version_that_is_required() {
    let cache = folder(&[("example.com/rotator@v1.2.0/a.go", ROTATOR)]);
    let mut libraries = Libraries::default();
    libraries.module_cache = Some(cache.path().to_owned());
    let requiring = |version| format!("{}require example.com/rotator {version}\n", super::GO_MOD);
    assert_calls(
        &rotating(&[("go.mod", &requiring("v1.2.0"))], &libraries),
        "update secrets",
    );
    let other = rotating(&[("go.mod", &requiring("v1.3.0"))], &libraries);
    assert_calls(&other, "");
    assert_eq!(unknown(&other), [Gap::Library.reason()]);
}

#[test]
fn a_model_of_the_user_counts_before_the_source() {
    let models = tempfile::tempdir().unwrap();
    let model = "//rbacproof:model example.com/rotator\npackage rotator\nimport \"rbacproof\"
        func Rotate(c any) error { return rbacproof.Call(c, \"patch\", \"deployments.apps/scale\", \"ops\", \"a\") }";
    fs::write(models.path().join("rotator.go"), model).unwrap();
    let mut libraries = Libraries::default();
    libraries.add_models(models.path()).unwrap();
    assert_calls(
        &rotating(&[("vendor/example.com/rotator/a.go", ROTATOR)], &libraries),
        "patch deployments/scale.apps",
    );
}

#[test]
fn a_bad_model_is_an_error_that_names_its_file() {
    for (text, cause) in [
        ("package rotator\n", "does not say which package"),
        (
            "//rbacproof:model example.com/rotator\npackage rotator\nfunc (\n",
            "does not parse",
        ),
    ] {
        let models = tempfile::tempdir().unwrap();
        let error = Libraries::default()
            .add_models(models.path())
            .unwrap_err()
            .to_string();
        assert!(error.contains("has no model"), "{error}");
        fs::write(models.path().join("rotator.go"), text).unwrap();
        let error = Libraries::default()
            .add_models(models.path())
            .unwrap_err()
            .to_string();
        assert!(
            error.contains(cause) && error.contains("rotator.go"),
            "{error}"
        );
    }
}

#[test]
fn a_client_that_reaches_a_library_is_listed_however_it_gets_there() {
    for body in [
        "rotator.Run(c)",
        "rotator.Run(cs.CoreV1())",
        "rotator.Run(&rotator.Options{Client: c})",
        "rotator.Run(context.WithValue(ctx, rotator.Key{}, cs))",
        "rotator.Run(cfg)",
    ] {
        let source = program(body, "").replacen("import (", "import (\"context\"\n", 1);
        assert_eq!(
            unknown(&scan_of(&repository(&[("main.go", &source)]))),
            [Gap::Library.reason()],
            "{body}"
        );
    }
}

#[test]
fn the_exported_methods_of_a_value_that_a_library_gets_are_read() {
    let declarations =
        "type H struct{ c client.Client }\nfunc (h *H) Handle() { h.c.Delete(ctx, &corev1.Pod{}) }";
    let scan = scan("rotator.Register(&H{c})", declarations);
    assert!(
        scan.calls
            .iter()
            .any(|call| &*call.requests[0].verb == "delete")
    );
}

#[test]
fn the_options_of_the_cache_decide_what_a_read_needs() {
    let read = r#"u := &unstructured.Unstructured{}; u.SetAPIVersion("v1"); u.SetKind("Pod"); m.GetClient().Get(ctx, key, u)"#;
    let with =
        |options: &str| format!("m, _ := ctrl.NewManager(cfg, ctrl.Options{{{options}}}); {read}");
    check(&with(""), "", "get pods");
    check(
        &with("Client: client.Options{Cache: &client.CacheOptions{Unstructured: true}}"),
        "",
        "list+watch pods",
    );
}

#[test]
fn a_raw_patch_can_be_an_apply() {
    check(
        "c.Patch(ctx, &corev1.Pod{}, client.RawPatch(types.ApplyPatchType, data))",
        "",
        "patch pods, patch+create pods",
    );
    check(
        "c.Patch(ctx, &corev1.Pod{}, client.RawPatch(types.MergePatchType, data))",
        "",
        "patch pods",
    );
}

#[test]
fn a_suffix_is_a_subresource() {
    check(
        r#"cs.CoreV1().RESTClient().Get().Resource("nodes").Name("a").Suffix("proxy", "metrics").Do(ctx)"#,
        "",
        "get nodes/proxy",
    );
}

const CREATE: &str = "func create(c client.Client, text []byte) { u := &unstructured.Unstructured{}; yaml.Unmarshal(text, u); c.Create(ctx, u) }";

fn carrying(body: &str, declarations: &str, file: &str) -> Scan {
    let source = program(body, &format!("{CREATE}\n{declarations}"));
    let source = source.replacen(
        "import (",
        "import (\"bytes\"; \"embed\"; \"text/template\"\n",
        1,
    );
    scan_of(&repository(&[
        ("main.go", &source),
        ("assets/a.yaml", file),
    ]))
}

#[test]
fn a_manifest_is_followed_from_a_constant_a_file_or_a_template() {
    let plain = "apiVersion: v1\nkind: Service\nmetadata:\n  name: a\n";
    let template = "apiVersion: v1\nkind: Service\nmetadata:\n  name: {{ .Name }}\n";
    for (body, declarations, file) in [
        (
            "create(c, []byte(text))",
            &*format!("const text = `{plain}`"),
            "",
        ),
        (
            "create(c, text)",
            "//go:embed assets/a.yaml\nvar text []byte",
            plain,
        ),
        (
            r#"text, _ := files.ReadFile("assets/a.yaml"); create(c, text)"#,
            "//go:embed assets\nvar files embed.FS",
            plain,
        ),
        (
            r#"var out bytes.Buffer; template.Must(template.New("a").Parse(text)).Execute(&out, data); create(c, out.Bytes())"#,
            "//go:embed assets/a.yaml\nvar text string",
            template,
        ),
    ] {
        let scan = carrying(body, declarations, file);
        assert_calls(&scan, "create services");
        assert_eq!(unknown(&scan), [""; 0], "{body}");
    }
}

#[test]
fn a_carried_role_faces_the_escalation_check() {
    let role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: a},
        rules: [{apiGroups: [''], resources: [secrets], verbs: [get]}]}";
    let source = program(
        "create(c, text)",
        &format!("{CREATE}\n//go:embed role.yaml\nvar text []byte"),
    );
    let may_create =
        "{apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [create]}";
    let yaml =
        workload("shop", "image: shop") + &super::grant("ClusterRole", "shop", "shop", may_create);
    let root = folder(&[
        ("main.go", &source),
        ("role.yaml", role),
        ("deploy/all.yaml", &yaml),
    ]);
    let scanned = rbacproof_scan::Scanner::default()
        .repository(root.path(), None, &[])
        .unwrap();
    assert_eq!(Vec::from_iter(super::blocking(&scanned)), ["get secrets"]);
}

#[test]
fn an_unstructured_object_keeps_the_kind_that_it_was_converted_from() {
    let body =
        "fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&appsv1.Deployment{})
        c.Create(ctx, &unstructured.Unstructured{Object: fields})";
    let source = program(body, "").replacen(
        "import (",
        "import (\"k8s.io/apimachinery/pkg/runtime\"\n",
        1,
    );
    assert_calls(
        &scan_of(&repository(&[("main.go", &source)])),
        "create deployments.apps",
    );
}

#[test]
fn a_carried_role_is_checked_in_the_namespace_where_its_named_rules_are_held() {
    let rule = "{apiGroups: [''], resources: [secrets], resourceNames: [a], verbs: [get]}";
    let role = format!(
        "{{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {{name: a}}, rules: [{rule}]}}"
    );
    let source = program(
        "create(c, text)",
        &format!("{CREATE}\n//go:embed role.yaml\nvar text []byte"),
    );
    let may_create =
        "{apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: [create]}";
    let grants = super::grant("ClusterRole", "wide", "shop", may_create)
        + &super::grant("Role", "own", "shop", rule);
    let root = folder(&[
        ("main.go", &source),
        ("role.yaml", &role),
        (
            "deploy/all.yaml",
            &(workload("shop", "image: shop") + &grants),
        ),
    ]);
    let scanned = rbacproof_scan::Scanner::default()
        .repository(root.path(), None, &[])
        .unwrap();
    assert_eq!(Vec::from_iter(super::blocking(&scanned)), [""; 0]);
}
