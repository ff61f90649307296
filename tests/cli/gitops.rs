//! Repositories that Flux, Argo CD and Kyverno act on, and `diff` on their revisions.

mod real;

use std::process::Command;

use serde_json::json;

use crate::support::{Folder, Output, assert_refused};

const SYNC: &str = "apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: web, namespace: shop}
spec:
  path: ./apps/web
  serviceAccountName: applier
  sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: applier, namespace: shop}}
";

fn binding(name: &str, role: &str, account: &str) -> String {
    let object = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding", "metadata": {"name": name, "namespace": "shop"},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": "shop"}]});
    format!("---\n{object}\n")
}

/// The tenant `shop` applies `web` as an account with this role.
fn cluster(role: &str, web: &str) -> Folder {
    let root = SYNC.to_owned() + &binding("applier", role, "applier");
    Folder::with(&[("cluster/shop.yaml", &root), ("apps/web/all.yaml", web)])
}

fn missing(output: &Output) -> Vec<String> {
    let report = output.json();
    let certain = report["missing"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["when"].is_null());
    certain
        .map(|it| format!("{} {}", it["verb"], it["resource"]).replace('"', ""))
        .collect()
}

fn git(folder: &Folder, args: &[&str]) {
    let mut git = Command::new("git");
    git.current_dir(folder.path())
        .args(["-c", "user.name=a", "-c", "user.email=a@example.com"]);
    assert!(
        git.args(args).output().unwrap().status.success(),
        "git {args:?}"
    );
}

fn committed(folder: Folder) -> Folder {
    for args in [&["init"][..], &["add", "."], &["commit", "-m", "first"]] {
        git(&folder, args);
    }
    folder
}

#[test]
fn a_binding_that_cannot_be_made_is_one_finding() {
    let folder = cluster("admin", &binding("owner", "cluster-admin", "owner"));
    let output = folder.run(&["scan", "--format", "json"]);
    assert_eq!(
        (output.code, missing(&output)),
        (1, vec!["bind clusterroles".to_owned()])
    );
    assert_eq!(
        output.json()["forms"][0]["deliveries"][0]["user"],
        "system:serviceaccount:shop:applier"
    );
    assert_eq!(
        cluster("admin", &binding("owner", "edit", "owner"))
            .run(&["scan"])
            .code,
        0
    );
}

#[test]
fn questions_see_what_a_cluster_delivers() {
    let folder = cluster("admin", &binding("owner", "edit", "owner"));
    let ask = |verb| {
        folder
            .run(&[
                "can-i",
                verb,
                "roles",
                "-n",
                "shop",
                "--as",
                "system:serviceaccount:shop:owner",
                "-f",
                ".",
            ])
            .code
    };
    let reads = folder.run(&[
        "can-i",
        "get",
        "secrets",
        "-n",
        "shop",
        "--as",
        "system:serviceaccount:shop:owner",
        "-f",
        ".",
    ]);
    assert_eq!((reads.code, ask("create")), (0, 1), "{reads:#?}");
    let audit = folder.run(&["audit", "."]);
    assert!(audit.stdout.contains("[gitops]"), "{audit:#?}");
}

#[test]
fn no_invariant_is_proved_beside_an_object_that_binds() {
    let definition = "apiVersion: rbacmanager.reactiveops.io/v1beta1
kind: RBACDefinition
metadata: {name: all}
rbacBindings: [{name: a, subjects: [{kind: User, name: eve}], clusterRoleBindings: [{clusterRole: edit}]}]
";
    let protocol = "protocol: p
actors:
  admin: {as: admin, groups: [system:masters], tasks: {work: [{create: namespaces/$tenant}]}}
goals:
  done: {done: admin.work}
invariants:
  private: {as: eve, cannot: get secrets}
";
    let check = |manifests| {
        Folder::with(&[("m.yaml", manifests), ("p.yaml", protocol)])
            .run(&["check", "m.yaml", "-p", "p.yaml"])
    };
    let (plain, bound) = (
        check("{apiVersion: v1, kind: Namespace, metadata: {name: a}}"),
        check(definition),
    );
    assert_eq!((plain.code, bound.code), (0, 3), "{plain:#?}{bound:#?}");
}

#[test]
#[ignore = "needs git"]
fn since_sees_a_change_through_the_cluster_that_delivers_it() {
    let folder = committed(cluster("admin", &binding("owner", "view", "owner")));
    assert_eq!(folder.run(&["diff", "--since", "HEAD"]).code, 0);
    let edit = |role| {
        std::fs::write(
            folder.path().join("apps/web/all.yaml"),
            binding("owner", role, "owner"),
        )
        .unwrap()
    };
    edit("edit");
    let output = folder.run(&["diff", "--since", "HEAD", "--format", "json"]);
    let report = output.json();
    let mut gained = report["gained"].as_array().unwrap().iter();
    assert!(
        output.code == 1 && gained.all(|it| it["user"] == "system:serviceaccount:shop:owner"),
        "{output:#?}"
    );
    assert_eq!(
        folder
            .run(&["diff", "HEAD:apps/web", "apps/web", "--fail-on", "danger"])
            .code,
        1
    );
    assert_eq!(
        folder
            .run(&["diff", "apps/web", "HEAD:apps/web", "--fail-on", "gain"])
            .code,
        0
    );
    assert_refused(
        &folder.run(&["diff", "--since", "nowhere"]),
        &["no revision `nowhere`"],
    );
}

#[test]
#[ignore = "needs git"]
fn a_first_delivery_does_not_gain_the_controllers_own_roles() {
    let folder = committed(Folder::with(&[(
        "apps/web/all.yaml",
        &binding("owner", "view", "owner"),
    )]));
    std::fs::write(folder.path().join("sync.yaml"), SYNC).unwrap();
    let output = folder.run(&["diff", "--since", "HEAD"]);
    assert!(
        output.code != 2 && !output.stdout.contains("kustomize-controller"),
        "{output:#?}"
    );
}
