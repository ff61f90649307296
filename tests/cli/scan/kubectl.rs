//! What `scan` says that kubectl needs, against the audit log of the real kubectl.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};

use super::languages::install;
use crate::control_plane::ControlPlane;
use crate::support::{AS_REAL_SERVER, Folder};

const SETTINGS: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {k: VALUE}}";

/// Runs that together make every call of a subcommand, in an order in which each finds its objects.
#[rustfmt::skip]
const RUNS: [&[&str]; 24] = [
    &["get pods"], &["get deploy web"], &["get pods,svc -A"],
    &["apply -f one.yaml", "apply -f two.yaml"], &["replace -f one.yaml"], &["patch cm a -p {}"], &["label cm a k=v"], &["annotate cm --all k=v"],
    &["create secret generic s"], &["create token default"], &["delete secret s --wait=false"], &["delete cm -l k=v --wait=false"],
    &["delete pod held --timeout=2s"], &["apply --server-side -f one.yaml"], &["wait pod/one --for=condition=Ready --timeout=1s"],
    &["rollout status deploy/web --timeout=1s"], &["rollout restart deploy web"], &["scale deploy web --replicas=2"],
    &["exec one -- true"], &["logs one"], &["cordon n"], &["uncordon n"],
    &["drain n --force --ignore-daemonsets --timeout=2s"], &["drain m --force --ignore-daemonsets --disable-eviction --timeout=2s"],
];

fn objects() -> String {
    let pod = |name: &str, node: &str| json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "finalizers": ["example.com/held"]}, "spec": {"nodeName": node, "containers": [{"name": "a", "image": "a"}]}});
    let owned = |name, node| {
        let mut pod = pod(name, node);
        pod["metadata"]["ownerReferences"] = json!([{"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "agent", "uid": "1", "controller": true}]);
        pod
    };
    let all = [
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}}),
        json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n"}}),
        json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "m"}}),
        // No node has an address, so the server dials none for `exec` and `logs`.
        pod("one", ""),
        pod("held", ""),
        pod("on-n", "n"),
        pod("on-m", "m"),
        owned("agent-n", "n"),
        owned("agent-m", "m"),
    ];
    all.map(|it| format!("---\n{it}\n")).concat()
}

/// What the authorizer was asked for a user.
fn asked(plane: &ControlPlane, user: &str) -> BTreeSet<String> {
    let log = std::fs::read_to_string(plane.path().join("audit.log")).unwrap();
    let events = log
        .lines()
        .filter_map(|it| serde_json::from_str::<Value>(it).ok());
    let own = events.filter(|it| it["user"]["username"] == user && it["objectRef"].is_object());
    let calls = own.map(|it| {
        format!(
            "{} {}/{}",
            it["verb"],
            it["objectRef"]["resource"],
            it["objectRef"]["subresource"].as_str().unwrap_or_default()
        )
    });
    calls
        .map(|it| it.replace('"', "").trim_end_matches('/').to_owned())
        .collect()
}

#[test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and kubectl"]
fn each_subcommand_needs_what_the_real_kubectl_sends() {
    let plane = ControlPlane::start_with(&[("AUDIT", "1"), ("CONTROLLERS", "namespace")]);
    plane.kubectl(&["apply", "-f", "-"], &objects());
    plane.kubectl(&["create", "deployment", "web", "--image=a"], "");
    let (one, two) = (
        SETTINGS.replace("VALUE", "one"),
        SETTINGS.replace("VALUE", "two"),
    );
    let mut wrong = Vec::new();
    for (number, lines) in RUNS.iter().enumerate() {
        let script = String::from_iter(lines.iter().map(|it| format!("kubectl {it}\n")));
        let folder = Folder::with(&[
            ("all.yaml", &install(&["sh", "-c", &script])),
            ("one.yaml", &one),
            ("two.yaml", &two),
        ]);
        let report = folder
            .run(&["scan", AS_REAL_SERVER, "--format", "json"])
            .json();
        let mut needs = BTreeSet::from_iter(super::rows(&report["needs"], &["verb", "resource"]));
        // The server also asks for `create` when an apply makes its object, which its log does not show.
        needs.retain(|it| !(script.contains("--server-side") && it.starts_with("create")));

        let name = format!("user-{number}");
        plane.kubectl(&["create", "serviceaccount", &name], "");
        plane.kubectl(
            &[
                "create",
                "clusterrolebinding",
                &name,
                "--clusterrole=cluster-admin",
                &format!("--serviceaccount=default:{name}"),
            ],
            "",
        );
        let token = format!(
            "--token={}",
            plane.kubectl(&["create", "token", &name], "").trim()
        );
        for line in *lines {
            let line = line.replace("-f ", &format!("-f {}/", folder.path().display()));
            plane.try_kubectl(
                &[&[&*token][..], &Vec::from_iter(line.split(' '))].concat(),
                "",
            );
        }
        std::thread::sleep(Duration::from_millis(300));
        let mut sent = asked(&plane, &format!("system:serviceaccount:default:{name}"));
        // kubectl tries a WebSocket first, and does without.
        sent.remove("get pods/exec");
        wrong.extend(
            (sent != needs).then(|| format!("{lines:?}\n  sends {sent:?}\n  needs {needs:?}")),
        );
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
