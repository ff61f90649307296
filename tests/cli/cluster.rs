//! `--cluster` and `replay`. Each test talks only to a control plane or a mock that it started.

#[cfg(feature = "cluster")]
mod controllers;
#[cfg(feature = "cluster")]
mod differential;
#[cfg(feature = "cluster")]
mod live;
#[cfg(feature = "cluster")]
mod mock;
#[cfg(feature = "cluster")]
mod reading;
mod regressions;
#[cfg(feature = "cluster")]
mod replay;
#[cfg(feature = "cluster")]
mod replay_care;
#[cfg(feature = "cluster")]
mod sequences;
mod store;
#[cfg(feature = "cluster")]
mod trouble;
#[cfg(feature = "cluster")]
mod witness;

use crate::support::{Folder, Output};

#[track_caller]
fn assert_error(output: &Output, part: &str) {
    assert_eq!(
        (output.code, output.stdout.as_str()),
        (2, ""),
        "{output:#?}"
    );
    assert!(output.stderr.contains(part), "no `{part}` in {output:#?}");
}

#[test]
fn a_kubeconfig_without_cluster_is_not_passed_over() {
    let output = Folder::with(&[]).run(&["who-can", "get", "pods", "--kubeconfig=config"]);
    assert_error(&output, "--cluster");
}

#[test]
fn a_namespace_in_a_dump_can_be_terminating() {
    let role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: r, namespace: shop}}";
    let protocol = "
        protocol: p
        actors: {a: {as: a, groups: ['system:masters'], tasks: {t: [{create: secrets/s, in: shop}]}}}
        goals: {g: {done: a.t}}";
    for (rest, is_terminating) in [
        (
            "metadata: {name: shop, deletionTimestamp: null}, status: {phase: Active}",
            false,
        ),
        (
            "metadata: {name: shop, deletionTimestamp: '2025-01-01T00:00:00Z'}",
            true,
        ),
        ("metadata: {name: shop}, status: {phase: Terminating}", true),
    ] {
        let dump = format!("{{apiVersion: v1, kind: Namespace, {rest}}}");
        let folder = Folder::with(&[
            ("dump.yaml", &dump),
            ("role.yaml", role),
            ("p.yaml", protocol),
        ]);
        let write = folder.run(&[
            "can-i",
            "create",
            "--object=role.yaml",
            "--as=a",
            "--as-group=system:masters",
            "-f=dump.yaml",
        ]);
        assert_eq!(
            write.stdout.contains("being terminated"),
            is_terminating,
            "{write:#?}"
        );
        let check = folder.run(&["check", "dump.yaml", "-p", "p.yaml"]);
        assert_eq!(check.code, if is_terminating { 3 } else { 0 }, "{check:#?}");
    }
}
