//! `rbacproof init`.

use crate::support::{Folder, Output, run, run_with_input, stage};

fn check(manifests: &[&str], protocol: &str) -> Output {
    let folder = Folder::with(&[("protocol.yaml", protocol)]);
    let path = folder.path().join("protocol.yaml").display().to_string();
    run(&[&["check", "-p", &path, "--format", "json"], manifests].concat())
}

fn with_goal(starter: &str) -> String {
    let (actors, goals) = starter.split_once("# goals:").unwrap();
    format!("{actors}goals:{}", goals.replace("\n# ", "\n"))
}

#[test]
fn the_starter_is_refused_as_it_is_and_can_be_checked_once_filled_in() {
    let starter = run(&[&["init"], &stage(3)[..]].concat()).stdout;
    for name in ["fission-executor", "fission-router"] {
        assert!(
            starter.contains(&format!("as: system:serviceaccount:$namespace:{name}\n")),
            "{starter}"
        );
    }
    crate::support::assert_refused(&check(&stage(3), &starter), &["no goal"]);
    let starter = with_goal(&starter);
    let idle = check(&stage(3), &starter);
    assert_eq!(idle.code, 0);
    assert_eq!(idle.json()["warnings"][0]["id"], "proves-nothing");

    let filled = starter
        .replace("        # - ", "        - ")
        .replace("NAME", "example");
    assert!(
        filled.contains("- {create: deployments.apps/example, in: $tenant}"),
        "{filled}"
    );
    let output = check(&stage(3), &filled);
    assert_ne!(output.code, 2, "{output:#?}");
    assert!(!output.stderr.contains("proves-nothing"), "{output:#?}");
}

#[test]
fn accounts_are_found_in_bindings_too_and_get_names_of_their_own() {
    let manifests = r#"
apiVersion: v1
kind: ServiceAccount
metadata: {name: tenant}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: readers}
roleRef: {kind: ClusterRole, name: view}
subjects:
  - {kind: ServiceAccount, name: tenant, namespace: ci}
  - {kind: User, name: "system:serviceaccount:$a:\e[2J\n# b"}
  - {kind: User, name: ann}
"#;
    let starter = run_with_input(&["init", "-", "-n", "ops"], manifests).stdout;
    let expected = [
        "params: {namespace: ops}\n",
        "  tenant-2:\n    as: system:serviceaccount:$namespace:tenant\n",
        "as: system:serviceaccount:ci:tenant\n",
        r#"as: "system:serviceaccount:$$a:\u001b[2J\u000a# b""#,
    ];
    assert!(
        expected.iter().all(|text| starter.contains(text)) && !starter.contains("ann"),
        "{starter}"
    );
    assert_eq!(check(&stage(0), &with_goal(&starter)).code, 0);
}

#[test]
fn manifests_without_an_account_are_an_error() {
    let output = run_with_input(
        &["init", "-"],
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}",
    );
    assert_eq!((output.code, &*output.stdout), (2, ""));
    assert!(
        output
            .stderr
            .contains("neither declare nor bind a ServiceAccount")
    );
}
