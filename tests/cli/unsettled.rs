//! No proof rests on what the manifests leave open, and no error shows a credential.

use crate::support::{Folder, Output, assert_refused, run_with_input};

const GOAL: &str = "protocol: p
actors: {a: {as: a, groups: [system:masters], tasks: {run: [{list: pods, in: shop}]}}}
goals: {ok: {done: a.run}}
";
const INVARIANT: &str = "invariants: {blind: {as: app, cannot: get secrets, in: shop}}\n";

fn binding(kind: &str, role: &str, user: &str) -> String {
    format!(
        "{{apiVersion: rbac.authorization.k8s.io/v1, kind: {kind}, metadata: {{name: b}},
          roleRef: {{kind: ClusterRole, name: '{role}'}}, subjects: [{{kind: User, name: '{user}'}}]}}"
    )
}

fn check(manifests: &str, protocol: &str, args: &[&str]) -> Output {
    let folder = Folder::with(&[("m.yaml", manifests), ("p.yaml", protocol)]);
    folder.run(&[&["check", "m.yaml", "-p=p.yaml"], args].concat())
}

#[test]
fn a_grant_that_is_left_open_rules_out_an_invariant_but_no_goal() {
    let admin = binding("ClusterRoleBinding", "admin", "app");
    for (manifests, cause) in [
        (
            binding("ClusterRoleBinding", "admin", "${USER}"),
            "placeholder",
        ),
        (
            binding("ClusterRoleBinding", "vault", "app"),
            "ClusterRole `vault`",
        ),
        (
            binding("RoleBinding", "admin", "app"),
            "no namespace is set",
        ),
        (
            admin.replace("rbac.authorization.k8s.io", "authorization.openshift.io"),
            "not Kubernetes RBAC",
        ),
    ] {
        let output = check(&manifests, &[GOAL, INVARIANT].concat(), &[]);
        assert_eq!(output.code, 3, "{output:#?}");
        assert!(output.stderr.contains("[unknown-grant]"), "{output:#?}");
        assert!(output.stderr.contains(cause), "{output:#?}");
        assert_eq!(check(&manifests, GOAL, &[]).code, 0);
    }
}

#[test]
fn an_invariant_is_decided_once_the_grant_is_settled_or_is_another_users() {
    let protocol = [GOAL, INVARIANT].concat();
    let local = binding("RoleBinding", "admin", "app");
    assert_eq!(check(&local, &protocol, &["-n=shop"]).code, 1);
    assert_eq!(check(&local, &protocol, &["-n=default"]).code, 0);
    let others = binding("ClusterRoleBinding", "vault", "ann");
    assert_eq!(check(&others, &protocol, &[]).code, 0);
}

#[test]
fn a_binding_cannot_hide_in_the_items_of_another_kind() {
    let admin = binding("ClusterRoleBinding", "admin", "app");
    let hidden =
        format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, items: [{admin}]}}");
    assert_refused(&check(&hidden, GOAL, &[]), &["m.yaml:1", "has `items`"]);
}

#[test]
fn an_error_does_not_show_a_credential() {
    let object = |rest: &str| format!("apiVersion: v1\nkind: Pod\nmetadata: {{name: a}}\n{rest}\n");
    for text in [
        "CANARY".to_owned(),
        "dsn: CANARY".to_owned(),
        object("env:\n- name: A\n  value: CANARY: x"),
        object("adminPassword: @CANARY"),
        object("args: [--api-key=CANARY, @]"),
        object("url: postgres://app:CANARY@db: x"),
        r#"{"apiVersion":"v1","token":"CANARY"}"#.to_owned(),
    ] {
        let output = run_with_input(&["who-can", "get", "pods", "-f", "-"], &text);
        assert_refused(&output, &["<stdin>:", "the line is not shown"]);
        assert!(!output.stderr.contains("CANARY"), "{}", output.stderr);
    }
    let harmless = object("secretName: shown: x");
    let output = run_with_input(&["who-can", "get", "pods", "-f", "-"], &harmless);
    assert_refused(&output, &["secretName: shown"]);
}
