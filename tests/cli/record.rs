//! `rbacproof record`, on programs that it did not come with.

mod care;
mod looks;

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::control_plane::ControlPlane;
use crate::support::{Folder, Output, command, finish};

const OPERATOR: &str = "system:serviceaccount:platform:operator";
const MANIFESTS: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/examples/record/manifests.yaml"
);

/// A program, what it is asked for, and a role with just the permissions that it uses.
struct Subject {
    /// For `sh`.
    program: &'static str,
    trigger: &'static str,
    ready: &'static str,
    /// Undoes the trigger, so that the next program has no earlier tenant to work on.
    undo: &'static str,
    patience: &'static str,
    /// As `VERB RESOURCE`, of any API group.
    permissions: &'static [&'static str],
}

const KOPF: Subject = Subject {
    program: concat!(
        "exec kopf run --standalone -A ",
        env!("CARGO_MANIFEST_DIR"),
        "/examples/record/tenants.py"
    ),
    trigger: r#"echo '{"metadata": {"name": "'$TENANT'", "labels": {"managed": "true"}}}' | kubectl create --raw /api/v1/namespaces -f - "#,
    ready: "kubectl get --raw /apis/rbac.authorization.k8s.io/v1/namespaces/$TENANT/roles/worker",
    undo: "kubectl label namespace $TENANT managed-",
    patience: "3s",
    permissions: &[
        "list namespaces",
        "watch namespaces",
        "patch namespaces",
        "get configmaps",
        "create configmaps",
        "create roles",
        "get pods",
    ],
};

const REPLICA_SETS: Subject = Subject {
    program: "exec kube-controller-manager --kubeconfig=$KUBECONFIG --controllers=replicaset --leader-elect=false --secure-port=0",
    trigger: r#"kubectl create namespace $TENANT && { kubectl -n $TENANT create serviceaccount default || true; } &&
        echo '{"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": {"name": "web"}, "spec": {"selector": {"matchLabels": {"a": "b"}},
        "template": {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "web", "image": "web"}]}}}}' |
        kubectl -n $TENANT create --validate=false -f -"#,
    ready: r#"kubectl get --raw /apis/apps/v1/namespaces/$TENANT/replicasets/web | grep -q '"fullyLabeledReplicas"'"#,
    undo: "kubectl -n $TENANT delete replicaset web",
    patience: "7s",
    permissions: &[
        "list replicasets",
        "watch replicasets",
        "list pods",
        "watch pods",
        "create pods",
        "create events",
        "update replicasets/status",
    ],
};

impl Subject {
    fn record(&self, prefix: &str, args: &[&str]) -> Output {
        let mut record = command();
        record.args([
            "record",
            MANIFESTS,
            "--as",
            OPERATOR,
            "--patience",
            self.patience,
        ]);
        record
            .args(["--trigger", self.trigger, "--ready", self.ready])
            .args(args);
        finish(
            record.args(["--", "sh", "-c", &format!("{prefix}{}", self.program)]),
            "",
        )
    }

    /// The operator's role, without the permission `taken`.
    fn role(&self, taken: &str) -> String {
        let rule = |permission: &&str| {
            let (verb, resource) = permission.split_once(' ').unwrap();
            json!({"apiGroups": ["*"], "resources": [resource], "verbs": [verb]})
        };
        let rules: Value = self
            .permissions
            .iter()
            .filter(|it| **it != taken)
            .map(rule)
            .collect();
        json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "operator"}, "rules": rules}).to_string()
    }

    fn is_proved(&self, protocol: &str, taken: &str, faults: &str) -> bool {
        let binding = json!({
            "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "metadata": {"name": "operator"},
            "roleRef": {"kind": "ClusterRole", "name": "operator"}, "subjects": [{"kind": "User", "name": OPERATOR}],
        });
        let manifests = format!("{}\n---\n{binding}\n", self.role(taken));
        let folder = Folder::with(&[("rbac.yaml", &manifests), ("protocol.yaml", protocol)]);
        let output = folder.run(&[
            "check",
            "rbac.yaml",
            "-p",
            "protocol.yaml",
            "--faults",
            faults,
        ]);
        assert!(output.code < 2, "{protocol}\n{output:#?}");
        output.code == 0
    }

    /// Takes each permission away on a server that enforces RBAC. There the real program must get
    /// ready exactly if the protocol is proved.
    fn assert_agrees_on_each_permission(&self, prefix: &str, protocol: &str) {
        let plane = ControlPlane::start_with(&[("CONTROLLERS", "")]);
        plane.kubectl(&["apply", "-f", MANIFESTS], "");
        let token = plane.kubectl(&["-n", "platform", "create", "token", "operator"], "");
        let mut config: Value = plane
            .kubectl(&["config", "view", "--raw", "-o=json"], "")
            .parse()
            .unwrap();
        config["users"][0]["user"]["token"] = token.trim().into();
        config["clusters"][0]["cluster"]["certificate-authority"] =
            json!(plane.path().join("certs/apiserver.crt"));
        let own = plane.path().join("operator");
        std::fs::write(&own, config.to_string()).unwrap();

        // The run with every permission shows how long to wait for one that is to be stuck.
        let mut usual = Duration::ZERO;
        for (number, taken) in std::iter::once(&"").chain(self.permissions).enumerate() {
            let shell = |script: &str| {
                let mut shell = Command::new("sh");
                shell
                    .args(["-c", script])
                    .env("TENANT", format!("real{number}"));
                shell
                    .env("KUBECONFIG", plane.kubeconfig())
                    .env("HOME", plane.path());
                shell.stdout(Stdio::null()).stderr(Stdio::null());
                shell
            };
            let succeeds = |script| shell(script).status().unwrap().success();
            plane.kubectl(
                &["replace", "--validate=false", "-f", "-"],
                &self.role(taken),
            );
            let is_proved = self.is_proved(protocol, taken, "none");
            let start = || {
                Running(
                    shell(&format!("{prefix}{}", self.program))
                        .env("KUBECONFIG", &own)
                        .spawn()
                        .unwrap(),
                )
            };
            let (started, mut program) = (Instant::now(), start());
            assert!(succeeds(self.trigger));
            let limit = if is_proved {
                Duration::from_secs(90)
            } else {
                usual * 2 + Duration::from_secs(1)
            };
            let mut is_ready = false;
            while !is_ready && started.elapsed() < limit {
                std::thread::sleep(Duration::from_millis(400));
                if program.0.try_wait().unwrap().is_some() {
                    program = start();
                }
                is_ready = succeeds(self.ready);
            }
            assert_eq!(is_proved, is_ready, "without `{taken}`\n{protocol}");
            if taken.is_empty() {
                usual = started.elapsed();
            }
            drop(program);
            assert!(succeeds(self.undo));
        }
    }
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn stuck(output: &Output) -> Vec<&str> {
    output
        .stderr
        .lines()
        .filter_map(|line| line.strip_prefix("STUCK     after "))
        .collect()
}

#[test]
#[ignore = "needs etcd, kube-apiserver, kubectl and kopf"]
fn a_sound_kopf_operator_is_proved_just_where_it_gets_ready() {
    let output = KOPF.record("", &[]);
    assert_eq!(output.code, 0, "{}", output.stderr);
    assert!(
        output
            .stderr
            .contains("The recorded protocol agrees with the runs."),
        "{}",
        output.stderr
    );
    assert!(
        KOPF.is_proved(&output.stdout, "", "errors,restarts"),
        "{}",
        output.stdout
    );
    KOPF.assert_agrees_on_each_permission("", &output.stdout);
}

#[test]
#[ignore = "needs etcd, kube-apiserver, kubectl and kopf"]
fn the_bugs_of_a_kopf_operator_are_found_and_its_protocol_has_them() {
    let output = KOPF.record("export BUGS=1; ", &[]);
    let (protocol, report) = (&output.stdout, &output.stderr);
    assert_eq!(output.code, 1, "{report}");
    let expected = [
        "the answer to `create configmaps/settings in $tenant` was lost",
        "the program was killed just after `create configmaps/settings in $tenant`",
        "`create roles.rbac.authorization.k8s.io/worker in $tenant` failed once",
    ];
    assert_eq!(stuck(&output), expected, "{report}");
    assert!(
        report.contains("it kept repeating create configmaps/settings in $tenant (409)"),
        "{report}"
    );
    assert!(
        protocol.contains("onExists: error") && protocol.contains("onError: abort"),
        "{protocol}"
    );
    for faults in ["errors", "restarts"] {
        assert!(
            !KOPF.is_proved(protocol, "", faults),
            "{faults}\n{protocol}"
        );
    }
    KOPF.assert_agrees_on_each_permission("export BUGS=1; ", protocol);
}

#[test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and kubectl"]
fn a_controller_of_kubernetes_is_proved_just_where_it_gets_ready() {
    let output = REPLICA_SETS.record("", &[]);
    let (protocol, report) = (&output.stdout, &output.stderr);
    assert_eq!(output.code, 0, "{report}");
    // It sends protobuf.
    assert!(protocol.contains("create: pods/web-$random"), "{protocol}");
    assert!(
        REPLICA_SETS.is_proved(protocol, "", "errors,restarts"),
        "{protocol}"
    );
    REPLICA_SETS.assert_agrees_on_each_permission("", protocol);
}
