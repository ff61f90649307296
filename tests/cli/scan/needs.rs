//! What a scan says of every permission, and of those that a setting turns off.

use super::*;

const OPTIONAL: &str = r#"package main

import ("flag"; corev1 "k8s.io/api/core/v1"; "sigs.k8s.io/controller-runtime/pkg/client")

func init() {
    c, _ := client.New(cfg, client.Options{})
    if *flag.Bool("sweep", false, "") {
        c.Delete(ctx, &corev1.Pod{}); c.Delete(ctx, &corev1.Node{})
        c.Delete(ctx, &corev1.Secret{}); c.Delete(ctx, &corev1.Service{})
    }
}
"#;

#[test]
fn the_needs_are_the_missing_permissions_and_the_granted_ones() {
    let report = scan(&repository(&[("deploy/all.yaml", MANIFESTS)])).json();
    let needs = rows(&report["needs"], &["verb", "resource", "effect", "granted"]);
    assert!(
        needs.contains(&"list namespaces blocks true".into()),
        "{needs:?}"
    );
    let mut missing = rows(&report["missing"], &["verb", "resource", "effect"]);
    let mut refused = Vec::from_iter(needs.iter().filter_map(|it| it.strip_suffix(" false")));
    missing.sort();
    refused.sort_unstable();
    assert_eq!(refused, missing);
}

#[test]
fn the_text_lists_the_needs_on_request() {
    let heading = "What system:serviceaccount:ops:porter needs in deploy/all.yaml";
    assert!(
        run(&["scan", "examples/scan", "--needs"])
            .stdout
            .contains(heading)
    );
    assert!(!run(&["scan", "examples/scan"]).stdout.contains(heading));
}

#[test]
fn what_a_setting_turns_off_takes_one_line() {
    let folder = repository(&[("deploy/all.yaml", MANIFESTS), ("cmd/sweep.go", OPTIONAL)]);
    let text = folder.run(&["scan"]).stdout;
    let lines = Vec::from_iter(text.lines().filter(|line| line.contains("--sweep")));
    assert!(
        matches!(lines[..], [line] if line.matches("delete ").count() == 3),
        "{text}"
    );
    let conditions = rows(&scan(&folder).json()["missing"], &["when"]);
    assert_eq!(
        conditions
            .iter()
            .filter(|it| it.contains("--sweep"))
            .count(),
        4
    );
}
