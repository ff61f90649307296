//! `--cluster` on a real control plane.

use serde_json::{Value, json};

use super::assert_error;
use crate::control_plane::ControlPlane;
use crate::support::{AS_REAL_SERVER, Output, on_stage, stage};

/// A report, but for the places where grants are written.
fn essence(output: &Output) -> Value {
    let report = output.json();
    let steps = report["properties"][0]["trace"]["steps"]
        .as_array()
        .into_iter()
        .flatten();
    let steps = Vec::from_iter(
        steps.map(|step| ["actor", "action", "code", "message"].map(|key| &step[key])),
    );
    json!([
        report["verdict"],
        report["states"],
        report["missing"],
        steps
    ])
}

#[test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and kubectl"]
fn a_cluster_gives_the_verdicts_of_the_files_it_was_loaded_from() {
    let plane = ControlPlane::start_with(&[("AUDIT", "1")]);
    // They sort before the roles that matter, and so push those onto the second page.
    let role = |number| json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": format!("a{number}")}});
    let padding =
        json!({"apiVersion": "v1", "kind": "List", "items": Vec::from_iter((0..520).map(role))});
    plane.kubectl(&["create", "--validate=false", "-f-"], &padding.to_string());

    plane.define_fission();

    let check = ["check", "--cluster", "--protocol=fission", "--format=json"];
    for number in 0..4 {
        let [base, file] = stage(number);
        let of_files = on_stage("check", number, &["--format=json", AS_REAL_SERVER]);
        let before_upgrade = plane.run(&[&check[..], &[base, file]].concat());
        plane.kubectl(&["apply", "-f", base, "-f", file], "");
        for live in [before_upgrade, plane.run(&check)] {
            assert_eq!(live.code, of_files.code, "{live:#?}");
            assert_eq!(essence(&live), essence(&of_files), "stage {number}");
        }
        plane.kubectl(&["delete", "-f", file], "");
    }

    let log = std::fs::read_to_string(plane.path().join("audit.log")).unwrap();
    let ours: Vec<_> = log
        .lines()
        .filter(|line| line.contains(r#""userAgent":"rbacproof/"#))
        .collect();
    assert!(
        ours.iter()
            .any(|line| line.contains("clusterroles?limit=500") && line.contains("continue="))
    );
    assert!(
        ours.iter()
            .all(|line| line.contains(r#""verb":"list""#) || line.contains(r#""verb":"get""#))
    );
}

#[test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and kubectl"]
fn a_real_server_that_is_not_trusted_or_does_not_trust_gives_an_error() {
    let plane = ControlPlane::start();
    let good = std::fs::read_to_string(plane.kubeconfig()).unwrap();
    let question = ["who-can", "get", "secrets", "--cluster"];
    let answer = plane.run(&question);
    assert_eq!((answer.code, answer.stderr.as_str()), (0, ""));
    assert_eq!(answer.stdout, plane.run(&question[..3]).stdout);

    for (old, new, error) in [
        (
            "certificate-authority:",
            "tls-server-name: other, certificate-authority:",
            "invalid peer certificate",
        ),
        (
            ", certificate-authority: certs/apiserver.crt",
            "",
            "certificate-authority",
        ),
        ("token: \"", "token: \"0", "did not accept the credential"),
        (
            "token:",
            "as: nobody, token:",
            "cannot list clusterroles: the server answered 403",
        ),
    ] {
        std::fs::write(plane.kubeconfig(), good.replace(old, new)).unwrap();
        assert_error(&plane.run(&question), error);
    }
}
