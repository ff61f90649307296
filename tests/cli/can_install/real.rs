//! The printed role, in the hands of the real installers on a real server.
//!
//! With folders of charts in `RBACPROOF_CHARTS`, separated as in `PATH`, the first test runs those.

use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use super::CHART;
use crate::control_plane::ControlPlane;
use crate::support::{AS_REAL_SERVER, Output, finish, run};

/// The value of `--with`, and the program.
const HELMS: [(&str, &str); 2] = [("helm4", "helm"), ("helm3", "helm3")];

/// One user, with a namespace and a release of the same name.
struct Trial<'a> {
    plane: &'a ControlPlane,
    name: String,
    chart: &'a str,
    helm: (&'a str, &'a str),
    options: &'a [&'a str],
}

impl Trial<'_> {
    fn can_install(&self, args: &[&str]) -> Output {
        let name = self.name.as_str();
        let common = [
            "can-install",
            AS_REAL_SERVER,
            self.chart,
            "--as",
            name,
            "-n",
            name,
            "--release",
            name,
            "--with",
            self.helm.0,
        ];
        run(&[&common[..], self.options, args].concat())
    }

    fn grant(&self, objects: &str) {
        let namespace =
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.name}});
        self.plane.kubectl(
            &["apply", "-f", "-"],
            &format!("---\n{namespace}\n---\n{objects}"),
        );
    }

    /// Installs, upgrades twice and uninstalls. Gives the first failure.
    fn failure(&self) -> Option<String> {
        ["install", "upgrade", "upgrade", "uninstall"]
            .into_iter()
            .find_map(|verb| {
                let mut helm = Command::new(self.helm.1);
                helm.args([verb, &self.name])
                    .args((verb != "uninstall").then_some(self.chart));
                helm.args([
                    "-n",
                    &self.name,
                    "--kube-as-user",
                    &self.name,
                    "--timeout",
                    &self.patience(),
                ]);
                helm.args(
                    self.options
                        .iter()
                        .filter(|it| verb == "install" || **it == "--wait"),
                );
                helm.env("KUBECONFIG", self.plane.kubeconfig())
                    .env("HOME", self.plane.path());
                let output = finish(helm.current_dir(env!("CARGO_MANIFEST_DIR")), "");
                (output.code != 0).then(|| format!("{verb}: {}", output.stderr))
            })
    }

    fn patience(&self) -> String {
        if self.chart == CHART { "10s" } else { "2m" }.to_owned()
    }
}

/// There is no kubelet, so this ends every Job while `work` runs.
fn with_jobs_done(plane: &ControlPlane, work: impl FnOnce() + Send) {
    const TIME: &str = "2030-01-01T00:00:00Z";
    let conditions =
        ["SuccessCriteriaMet", "Complete"].map(|it| json!({"type": it, "status": "True"}));
    let status = json!({"status": {"startTime": TIME, "completionTime": TIME, "succeeded": 1, "conditions": conditions}});
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                let jobs = plane.kubectl(
                    &[
                        "get",
                        "--raw",
                        "/apis/batch/v1/jobs?fieldSelector=status.successful=0",
                    ],
                    "",
                );
                let jobs: Value = serde_json::from_str(&jobs).unwrap();
                for job in jobs["items"].as_array().unwrap() {
                    let [name, namespace] =
                        ["name", "namespace"].map(|key| job["metadata"][key].as_str().unwrap());
                    let patch = format!("--patch={status}");
                    plane.try_kubectl(
                        &[
                            "patch",
                            "job",
                            name,
                            "-n",
                            namespace,
                            "--subresource=status",
                            "--type=merge",
                            &patch,
                        ],
                        "",
                    );
                }
                std::thread::sleep(Duration::from_millis(300));
            }
        });
        let outcome = scope.spawn(work).join();
        is_over.store(true, Ordering::Relaxed);
        outcome.unwrap();
    });
}

fn forget_definitions(plane: &ControlPlane) {
    plane.kubectl(&["delete", "customresourcedefinitions", "--all"], "");
}

#[test]
#[ignore = "needs helm, helm3, etcd, kube-apiserver, kube-controller-manager and kubectl"]
fn the_role_carries_helm_through_an_install_two_upgrades_and_an_uninstall() {
    let given = std::env::var_os("RBACPROOF_CHARTS");
    let charts = given.iter().flat_map(std::env::split_paths);
    let mut cases = Vec::from_iter(charts.map(|chart| (chart.display().to_string(), &[][..])));
    if cases.is_empty() {
        let options: [&[&str]; 2] = [&[], &["--wait", "--create-namespace"]];
        cases.extend(options.map(|options| (CHART.to_owned(), options)));
    }
    let plane = ControlPlane::start();
    with_jobs_done(&plane, || {
        let mut failures = Vec::new();
        for (index, (chart, options)) in cases.iter().enumerate() {
            for helm in HELMS {
                let name = format!("{}-{index}", helm.0);
                let trial = Trial {
                    plane: &plane,
                    name,
                    chart,
                    helm,
                    options,
                };
                let role = trial.can_install(&["--fix"]);
                assert_eq!(role.code, 0, "{chart}: {}", role.stderr);
                trial.grant(&role.stdout);
                let file = plane.path().join("role.yaml");
                std::fs::write(&file, &role.stdout).unwrap();
                assert_eq!(
                    trial.can_install(&["-f", file.to_str().unwrap()]).code,
                    0,
                    "{chart}"
                );
                let chart = Path::new(chart).display();
                failures.extend(
                    trial
                        .failure()
                        .map(|it| format!("{chart} with {}: {it}", helm.0)),
                );
                forget_definitions(&plane);
            }
        }
        assert!(failures.is_empty(), "{}", failures.join("\n"));
    });
}

/// A role and a binding for each permission, in the scope that the report gives it.
fn granting(user: &str, permissions: &[&Value]) -> String {
    let objects = permissions.iter().enumerate().flat_map(|(index, it)| {
        let (kind, name) = (if it["namespace"].is_null() { "ClusterRole" } else { "Role" }, format!("{user}-{index}"));
        let metadata = json!({"name": name, "namespace": it["namespace"].as_str().map(|_| user)});
        let rule = json!({"verbs": [it["verb"]], "apiGroups": [it["apiGroup"]], "resources": [it["resource"]],
            "resourceNames": Vec::from_iter(it["name"].as_str())});
        let version = "rbac.authorization.k8s.io/v1";
        [
            json!({"apiVersion": version, "kind": kind, "metadata": metadata, "rules": [rule]}),
            json!({"apiVersion": version, "kind": format!("{kind}Binding"), "metadata": metadata,
                "roleRef": {"kind": kind, "name": name}, "subjects": [{"kind": "User", "name": user}]}),
        ]
    });
    objects.map(|object| format!("---\n{object}\n")).collect()
}

#[test]
#[ignore = "needs helm, helm3, etcd, kube-apiserver, kube-controller-manager and kubectl"]
fn helm_fails_without_any_one_permission_that_blocks() {
    let plane = ControlPlane::start();
    with_jobs_done(&plane, || {
        let mut wrong = Vec::new();
        for helm in HELMS {
            let trial = |name| Trial {
                plane: &plane,
                name,
                chart: CHART,
                helm,
                options: &[],
            };
            let report = trial("nobody".to_owned())
                .can_install(&["--format=json"])
                .json();
            let missing = Vec::from_iter(report["missing"].as_array().unwrap());
            assert!(missing.len() > 15, "{report:#}");
            for (index, taken) in missing.iter().enumerate() {
                let trial = trial(format!("{}-{index}", helm.0));
                let mut rest = missing.clone();
                rest.remove(index);
                if taken["resource"] == "customresourcedefinitions" {
                    forget_definitions(&plane);
                }
                trial.grant(&granting(&trial.name, &rest));
                let failure = trial.failure();
                if failure.is_some() != (taken["effect"] == "blocks") {
                    wrong.push(format!(
                        "{} without {} {}: {failure:?}",
                        helm.0, taken["verb"], taken["resource"]
                    ));
                }
            }
        }
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    });
}

#[test]
#[ignore = "needs helm, etcd, kube-apiserver, kube-controller-manager and kubectl"]
fn the_role_carries_kubectl_through_two_applies_and_a_delete() {
    let plane = ControlPlane::start();
    let mut helm = Command::new("helm");
    let text = finish(
        helm.args(["template", CHART, "--no-hooks"])
            .current_dir(env!("CARGO_MANIFEST_DIR")),
        "",
    )
    .stdout;
    for (with, apply) in [
        ("kubectl", "--server-side=false"),
        ("kubectl-server-side", "--server-side"),
    ] {
        let args = [
            "can-install",
            AS_REAL_SERVER,
            "-",
            "--as",
            with,
            "-n",
            "default",
            "--with",
            with,
            "--fix",
        ];
        let role = crate::support::run_with_input(&args, &text);
        assert_eq!(role.code, 0, "{role:#?}");
        plane.kubectl(&["apply", "-f", "-"], &role.stdout);
        let changed = text.replace("revision: \"1\"", "revision: \"2\"");
        plane.kubectl(&["apply", apply, "--as", with, "-f", "-"], &text);
        plane.kubectl(&["apply", apply, "--as", with, "-f", "-"], &changed);
        plane.kubectl(&["delete", "--as", with, "-f", "-"], &changed);
    }
}
