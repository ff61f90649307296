//! A replay changes nothing but its own objects, and leaves none of them behind.

use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::Value;

use super::assert_error;
use super::replay::{BARE, fission};
use crate::control_plane::ControlPlane;

const MANIFESTS: &str = "examples/quota/rbac.yaml";

/// A protocol in which an admin takes these steps.
fn protocol(plane: &ControlPlane, steps: &str) -> String {
    let actor = format!("{{as: root, groups: ['system:masters'], tasks: {{all: [{steps}]}}}}");
    plane.file(
        "p.yaml",
        &format!("{{protocol: p, actors: {{a: {actor}}}, goals: {{g: {{done: a.all}}}}}}"),
    )
}

/// The requests of the binary that could have changed something.
fn writes(plane: &ControlPlane) -> Vec<String> {
    let log = std::fs::read_to_string(plane.path().join("audit.log")).unwrap();
    let events = log
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok());
    events
        .filter(|event| {
            event["userAgent"]
                .as_str()
                .is_some_and(|agent| agent.starts_with("rbacproof/"))
        })
        .filter(|event| !["get", "list"].iter().any(|verb| event["verb"] == *verb))
        .filter(|event| event["objectRef"]["resource"] != "selfsubjectaccessreviews")
        .map(|event| format!("{} {}", event["verb"], event["requestURI"]))
        .collect()
}

fn marked(plane: &ControlPlane) -> String {
    let kinds = "crd,namespaces,clusterroles,clusterrolebindings,roles,rolebindings,configmaps";
    plane.kubectl(&["get", kinds, "-A", "-lrbacproof-replay", "-oname"], "")
}

#[test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and kubectl"]
fn nothing_is_written_in_a_dry_run_or_if_anything_is_in_the_way() {
    let plane = ControlPlane::start_with(&[("CONTROLLERS", ""), ("AUDIT", "1")]);
    let dry = plane.replay(&[&fission(3)[..], &["--dry-run"]].concat());
    assert_eq!(dry.code, 0, "{dry:#?}");
    for part in [
        "k8s.io/functions.fission.io",
        "k8s.io/fission-router-base",
        "router: list namespaces",
    ] {
        assert!(dry.stdout.contains(part), "{}", dry.stdout);
    }

    plane.kubectl(&["create", "configmap", "theirs"], "");
    for (step, object) in [
        (
            "{patch: namespaces/default, labels: {a: b}}",
            "namespaces/default",
        ),
        (
            "{create: configmaps/theirs, in: default}",
            "configmaps/theirs in default",
        ),
        (
            "{deletecollection: configmaps, in: default}",
            "configmaps/theirs in default",
        ),
        (
            "{delete: clusterroles.rbac.authorization.k8s.io/view}",
            "/view",
        ),
    ] {
        let output = plane.replay(&[MANIFESTS, "-p", &protocol(&plane, step)]);
        assert_error(&output, &format!("{object} is there already"));
    }
    let binds_view = "{create: rolebindings.rbac.authorization.k8s.io/b, in: shop, object: {roleRef: {kind: ClusterRole, name: view}}}";
    assert_error(
        &plane.replay(&[MANIFESTS, "-p", &protocol(&plane, binds_view)]),
        "needs aggregated roles",
    );

    plane.kubectl(
        &[
            "create",
            "clusterrole",
            "fission-router-base",
            "--verb=get",
            "--resource=pods",
        ],
        "",
    );
    assert_error(
        &plane.replay(&fission(3)),
        "fission-router-base differs from the manifests",
    );
    plane.kubectl(
        &[
            "label",
            "clusterrole",
            "fission-router-base",
            "rbacproof-replay=1",
        ],
        "",
    );
    assert_error(
        &plane.replay(&fission(3)),
        "fission-router-base belongs to another replay",
    );

    plane.kubectl(&["create", "serviceaccount", "nobody"], "");
    let token = plane.kubectl(&["create", "token", "nobody"], "");
    plane.kubectl(
        &[
            "config",
            "set-credentials",
            "admin",
            "--token",
            token.trim(),
        ],
        "",
    );
    assert_error(&plane.replay(&fission(3)), "needs a cluster admin");
    assert_eq!(writes(&plane), [""; 0]);
}

#[test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and kubectl"]
fn what_is_there_already_stays_and_no_workload_is_applied() {
    let plane = ControlPlane::start_with(&[BARE, ("AUDIT", "1")]);
    plane.kubectl(&["create", "namespace", "platform"], "");
    plane.kubectl(&["apply", "-f", MANIFESTS], "");
    plane.kubectl(&["create", "configmap", "theirs"], "");
    // The server lets through what the model takes to be refused.
    plane.kubectl(
        &[
            "create",
            "rolebinding",
            "extra",
            "--clusterrole=edit",
            "--user=eve",
        ],
        "",
    );
    let before = plane.policy();
    let workload = plane.file(
        "w.yaml",
        "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}",
    );
    let protocol = plane.file(
        "p.yaml",
        "
        protocol: p
        actors:
          eve:
            as: eve
            tasks:
              all:
                - {delete: configmaps/theirs, in: default, onError: ignore}
                - {deletecollection: configmaps, in: default, onError: ignore}
                - {patch: configmaps/theirs, in: default, labels: {a: b}}
        goals: {g: {done: eve.all}}",
    );
    let output = plane.replay(&[MANIFESTS, &workload, "-p", &protocol]);
    assert!(
        output.code == 1 && output.stdout.contains("FAILED    0 of 3 steps"),
        "{output:#?}"
    );
    assert_eq!(
        plane.kubectl(&["get", "configmaps", "-l!a", "-oname"], ""),
        "configmap/theirs\n"
    );
    assert!(plane.policy() == before);
    let writes = writes(&plane);
    assert!(
        writes.iter().all(|write| write.contains("dryRun=All")),
        "{writes:#?}"
    );
}

#[cfg(unix)]
#[test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and kubectl"]
fn all_is_removed_after_a_signal_or_a_failure() {
    let plane = ControlPlane::start_with(&[BARE]);
    let before = plane.policy();
    let step = "{apply: roles.rbac.authorization.k8s.io/r, in: shop, object: {rules: []}},";
    let send = |signal: &str, id: u32| {
        Command::new("kill")
            .args([signal, &id.to_string()])
            .status()
            .unwrap();
    };
    let interrupt = |signals: [&str; 2], pause, first: &dyn Fn()| {
        let steps = format!("{{create: moons.example.com/io}}, {}", step.repeat(100));
        let slow = protocol(&plane, &steps);
        let mut command = plane.command();
        command.args([
            "replay",
            MANIFESTS,
            "-p",
            &slow,
            "--kubeconfig",
            &plane.kubeconfig(),
        ]);
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        while plane.try_kubectl(&["get", "role", "r", "-nshop"], "").code != 0 {
            assert_eq!(child.try_wait().unwrap(), None);
            std::thread::sleep(Duration::from_millis(100));
        }
        first();
        send(signals[0], child.id());
        std::thread::sleep(pause);
        send(signals[1], child.id());
        let output = child.wait_with_output().unwrap();
        assert_eq!(
            (output.status.code(), output.stdout.len()),
            (Some(3), 0),
            "{output:?}"
        );
        String::from_utf8(output.stderr).unwrap()
    };
    // Signal 0 is none. `timeout` signals twice in a row.
    for signals in [["-INT", "-0"], ["-TERM", "-TERM"]] {
        interrupt(signals, Duration::ZERO, &|| ());
        assert_eq!(marked(&plane), "");
    }

    // The server refuses the stand-in for this object, when the roles have been created.
    let failing = protocol(
        &plane,
        "{get: csistoragecapacities.storage.k8s.io/c, in: shop}",
    );
    assert_error(
        &plane.replay(&[MANIFESTS, "-p", &failing]),
        "cannot create csistoragecapacities.storage.k8s.io/c in shop",
    );
    assert_eq!(marked(&plane), "");
    assert!(plane.policy() == before);

    // With the server stopped, the clean-up cannot finish before the second signal.
    let server = std::fs::read_to_string(plane.path().join("apiserver.pid")).unwrap();
    let signal_server = |signal| send(signal, server.trim().parse().unwrap());
    let complaint = interrupt(["-INT", "-INT"], Duration::from_secs(1), &|| {
        signal_server("-STOP")
    });
    signal_server("-CONT");
    assert_ne!(marked(&plane), "");
    let (_, command) = complaint.split_once("run: kubectl ").expect(&complaint);
    let command = command.replace('\'', "") + " --wait=false";
    plane.kubectl(&Vec::from_iter(command.split_whitespace()), "");
    assert!(plane.policy() == before);
}

#[test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and kubectl"]
fn it_runs_again_while_a_namespace_is_terminating() {
    let plane = ControlPlane::start();
    let any = [MANIFESTS, "-p", "examples/quota/protocol.yaml"];
    plane.kubectl(&["create", "namespace", "tenant"], "");
    plane.kubectl(
        &[
            "patch",
            "namespace",
            "tenant",
            "-p",
            r#"{"metadata": {"finalizers": ["example.com/stuck"]}}"#,
        ],
        "",
    );
    plane.kubectl(&["delete", "namespace", "tenant", "--wait=false"], "");
    assert_eq!(
        plane.agreeing_steps(&any)[0]["action"],
        "create namespaces/tenant2"
    );
    let stuck = plane.replay(&[&any[..], &["--tenant=tenant", "--request-timeout=3s"]].concat());
    assert_error(&stuck, "waiting for the namespace `tenant` to be deleted");

    let named = [&any[..], &["--tenant=shop", "--tenants=2"]].concat();
    assert_eq!(plane.agreeing_steps(&named), plane.agreeing_steps(&named));
}
