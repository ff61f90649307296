//! Reads small Go programs, written for these tests.

#![cfg(test)]

mod calls;
mod conditions;
mod errors;
mod laws;
mod libraries;
mod limits;
mod models;
mod objects;
mod order;
mod pairs;
mod places;
mod roles;
mod settings;
mod witness;

use std::collections::BTreeSet;
use std::fs;

use rbacproof_code::{Gap, Libraries, Repository};
use rbacproof_rbac::Manifests;
use rbacproof_scan::{Call, Pairing, Programs, Scan, Scanned, Scanner};
use rbacproof_source::{Diagnostic, Source};

const GO_MOD: &str = "module example.com/shop\n\nrequire sigs.k8s.io/controller-runtime v0.22.0\n";

const IMPORTS: &str = r#"package main
import (
    "errors"; "flag"; "fmt"; "log"; "os"; "path/filepath"; "reflect"; "slices"; "strconv"; "strings"
    "github.com/alecthomas/kingpin/v2"
    "github.com/alecthomas/kong"
    "github.com/spf13/cobra"
    "github.com/spf13/pflag"
    "github.com/spf13/viper"
    "github.com/urfave/cli/v2"
    authorizationv1 "k8s.io/api/authorization/v1"
    apierrors "k8s.io/apimachinery/pkg/api/errors"
    "k8s.io/component-base/featuregate"
    "sigs.k8s.io/yaml"
    appsv1 "k8s.io/api/apps/v1"
    batchv1 "k8s.io/api/batch/v1"
    corev1 "k8s.io/api/core/v1"
    policyv1 "k8s.io/api/policy/v1"
    rbacv1 "k8s.io/api/rbac/v1"
    metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
    "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
"k8s.io/apimachinery/pkg/runtime/schema"
    "k8s.io/apimachinery/pkg/fields"
    "k8s.io/apimachinery/pkg/types"
    "k8s.io/client-go/util/retry"
    "k8s.io/client-go/util/workqueue"
    "sigs.k8s.io/controller-runtime/pkg/builder"
    crcache "sigs.k8s.io/controller-runtime/pkg/cache"
    "sigs.k8s.io/controller-runtime/pkg/controller"
    "sigs.k8s.io/controller-runtime/pkg/predicate"
    "k8s.io/client-go/dynamic"
    "k8s.io/client-go/informers"
    coreinformers "k8s.io/client-go/informers/core/v1"
    "k8s.io/client-go/kubernetes"
    typedcore "k8s.io/client-go/kubernetes/typed/core/v1"
    listers "k8s.io/client-go/listers/core/v1"
    "k8s.io/client-go/rest"
    "k8s.io/client-go/tools/cache"
    "k8s.io/client-go/tools/clientcmd"
    "k8s.io/client-go/tools/leaderelection"
    "k8s.io/client-go/tools/leaderelection/resourcelock"
    metrics "k8s.io/metrics/pkg/client/clientset/versioned"
    ctrl "sigs.k8s.io/controller-runtime"
    "sigs.k8s.io/controller-runtime/pkg/client"
    "sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
    "sigs.k8s.io/controller-runtime/pkg/metrics/filters"
    "sigs.k8s.io/controller-runtime/pkg/metrics/server"
    "sigs.k8s.io/controller-runtime/pkg/source"
    "example.com/rotator"
    shopv1 "example.com/shop/api/v1"
    "example.com/shop/generated/clientset/versioned"
)
"#;

const API: &str = r#"// +groupName=stale.example.com
package v1
import (
    metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
    "k8s.io/apimachinery/pkg/runtime/schema"
)
var GroupVersion = schema.GroupVersion{Group: "shop.example.com", Version: "v1"}
type Cart struct { metav1.TypeMeta; metav1.ObjectMeta; Spec CartSpec `json:"spec"` }
type CartSpec struct { Kind string `json:"kind"`; Enabled bool `json:"enabled"`; TargetNamespace string `json:"targetNamespace"` }
type CartList struct { metav1.TypeMeta; Items []Cart }

// +kubebuilder:resource:path=mice,scope=Cluster

type Mouse struct { metav1.TypeMeta; metav1.ObjectMeta }
"#;

/// A repository with these files, beside a `go.mod` and the package `api/v1`.
fn repository(files: &[(&str, &str)]) -> Repository {
    Repository::read_with(folder(files).path(), &Libraries::default(), true).unwrap()
}

fn folder(files: &[(&str, &str)]) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in [("go.mod", GO_MOD), ("api/v1/types.go", API)]
        .iter()
        .chain(files)
    {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    root
}

/// A `main` that has a manager `mgr`, its client `c` and a clientset `cs`, and then runs `body`.
fn program(body: &str, declarations: &str) -> String {
    format!(
        "{IMPORTS}func main() {{
            cfg := ctrl.GetConfigOrDie()
            mgr, _ := ctrl.NewManager(cfg, ctrl.Options{{}})
            c, cs := mgr.GetClient(), kubernetes.NewForConfigOrDie(cfg)
            {body}
        }}
        {declarations}"
    )
}

/// A Deployment in `ops` that runs as the account of its own name. `container` is in flow style.
fn workload(name: &str, container: &str) -> String {
    format!(
        "---\n{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: {name}, namespace: ops}},
  spec: {{template: {{spec: {{serviceAccountName: {name}, containers: [{{name: main, {container}}}]}}}}}}}}\n"
    )
}

/// A role of this kind, bound to an account of `ops`.
fn grant(kind: &str, role: &str, account: &str, rules: &str) -> String {
    let namespace = if kind == "Role" {
        ", namespace: ops"
    } else {
        ""
    };
    let head =
        format!("apiVersion: rbac.authorization.k8s.io/v1, metadata: {{name: {role}{namespace}}}");
    format!(
        "---\n{{{head}, kind: {kind}, rules: [{rules}]}}\n---\n{{{head}, kind: {kind}Binding,
  roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: {kind}, name: {role}}},
  subjects: [{{kind: ServiceAccount, name: {account}, namespace: ops}}]}}\n"
    )
}

fn manifests(text: &str) -> Manifests {
    Manifests::from_sources([Source::new("all.yaml", text)], None).unwrap()
}

fn scan_forms(
    repository: &Repository,
    forms: &[&str],
    pairings: &[Pairing],
) -> Result<Vec<Scan>, Diagnostic> {
    let forms = Vec::from_iter(forms.iter().map(|yaml| manifests(yaml)));
    let programs = Programs {
        repository,
        builds: &[],
        orders_all: true,
        drafts: true,
    };
    Scan::of_forms(programs, &Vec::from_iter(&forms), pairings)
}

/// Scans, and sees that the calls make a valid protocol.
fn scan_with(repository: &Repository, yaml: &str) -> Scan {
    let scan = scan_forms(repository, &[yaml], &[]).unwrap().remove(0);
    if !scan.calls.is_empty() {
        if let Some(draft) = &scan.protocol {
            assert!(draft.protocol("<scan>").is_ok(), "{}", draft.to_yaml());
        }
        rbacproof_scan::draft(&scan.calls)
            .protocol("<scan>")
            .unwrap();
    }
    scan
}

/// Scans a [`program`] that is started with `container`, under these further manifests.
fn scan_started(body: &str, declarations: &str, container: &str, more: &str) -> Scan {
    let repository = repository(&[("main.go", &program(body, declarations))]);
    assert_eq!(repository.unread(), []);
    assert!(
        repository.warnings().is_empty(),
        "{:?}",
        repository.warnings()
    );
    scan_with(
        &repository,
        &(workload("shop", &format!("image: shop, {container}")) + more),
    )
}

fn scan(body: &str, declarations: &str) -> Scan {
    scan_started(body, declarations, "args: []", "")
}

/// A whole scan of a [`program`] that runs as `shop` in `ops`, under these further manifests.
fn scan_whole(source: &str, more: &str, faults: &str) -> Scanned {
    let own =
        "env: [{name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]";
    let yaml = workload("shop", &format!("image: shop, {own}")) + more;
    let root = folder(&[("main.go", source), ("all.yaml", &yaml)]);
    let scanner = Scanner {
        faults: faults.parse().unwrap(),
        saves_protocol: true,
        ..Scanner::default()
    };
    let scanned = scanner.repository(root.path(), None, &[]).unwrap();
    assert_eq!(
        scanned.answer.list("causes"),
        serde_json::json!([]),
        "{}",
        &source[IMPORTS.len()..]
    );
    scanned
}

/// The permissions that block, such as `get secrets in ops`, each with a `?` if it has a condition.
fn blocking(scanned: &Scanned) -> BTreeSet<String> {
    let missing = scanned.answer.list("missing");
    let blocks = missing
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["effect"] == "blocks");
    BTreeSet::from_iter(blocks.map(|it| {
        let part = |before: &str, key: &str| {
            it[key]
                .as_str()
                .map(|text| format!("{before}{text}"))
                .unwrap_or_default()
        };
        let doubt = if it["when"].is_null() { "" } else { "?" };
        [
            part("", "verb"),
            part(" ", "resource"),
            part("/", "name"),
            part(" in ", "namespace"),
        ]
        .concat()
            + doubt
    }))
}

/// The declarations of a reconciler `R` with this body, which may end without a `return`.
fn reconciler(body: &str) -> String {
    format!(
        "type R struct {{ client.Client; cs kubernetes.Interface }}
        func (r *R) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {{
            {body}
            return ctrl.Result{{}}, nil
        }}\n"
    )
}

/// `list+watch deployments.apps`, and a `?` if it has a condition.
fn describe(call: &Call) -> String {
    let verbs = Vec::from_iter(call.requests.iter().map(|request| &*request.verb)).join("+");
    let (request, doubt) = (
        &call.requests[0],
        if call.when.is_some() { "?" } else { "" },
    );
    let resource = format!("{}.{}", request.resource, request.api_group);
    format!("{verbs} {}{doubt}", resource.trim_end_matches('.'))
}

/// `expected` is a list with commas, in any order.
#[track_caller]
fn assert_calls(scan: &Scan, expected: &str) {
    let expected = expected
        .split(',')
        .map(str::trim)
        .filter(|call| !call.is_empty());
    let expected = BTreeSet::from_iter(expected.map(String::from));
    assert_eq!(
        BTreeSet::from_iter(scan.calls.iter().map(describe)),
        expected
    );
}

/// As [`assert_calls`], for a program in which nothing is unknown.
#[track_caller]
fn check(body: &str, declarations: &str, expected: &str) {
    let scan = scan(body, declarations);
    assert_calls(&scan, expected);
    assert_eq!(unknown(&scan), [""; 0]);
}

fn unknown(scan: &Scan) -> Vec<&str> {
    scan.sites.iter().filter_map(|site| site.unknown).collect()
}

/// As [`check`], for a program with so many calls that `main` does not reach.
#[track_caller]
fn check_with_dead_code(body: &str, declarations: &str, expected: &str, dead: usize) {
    let scan = scan(body, declarations);
    assert_calls(&scan, expected);
    assert_eq!(unknown(&scan), vec![Gap::Unreached.reason(); dead]);
}
