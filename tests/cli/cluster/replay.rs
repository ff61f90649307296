//! The model's runs on a real control plane.

use std::path::Path;

use serde_json::{Value, json};

use crate::control_plane::ControlPlane;
use crate::support::{Output, stage};

/// With no namespace controller to wait for, replays follow one another fastest.
pub(super) const BARE: (&str, &str) = ("CONTROLLERS", "clusterrole-aggregation");

impl ControlPlane {
    pub(super) fn replay(&self, args: &[&str]) -> Output {
        self.run(&[&["replay", "--kubeconfig", &self.kubeconfig()], args].concat())
    }

    /// Replays, and gives the steps, all of which must agree. It must leave the policy as it was.
    #[track_caller]
    pub(crate) fn agreeing_steps(&self, args: &[&str]) -> Vec<Value> {
        let before = self.policy();
        let output = self.replay(&[args, &["--format=json"]].concat());
        assert_ne!(output.code, 2, "{args:?}: {}", output.stderr);
        let steps = output.json()["steps"].as_array().unwrap().clone();
        for step in &steps {
            assert!(step["agrees"] == true, "{args:?}: {step:#}");
            assert_eq!(step["expected"]["code"], step["observed"]["code"]);
        }
        assert_eq!(output.code, 0);
        assert!(self.policy() == before, "{args:?} changed the policy");
        steps
    }

    /// Every role and binding, but for what counts the writes to it.
    pub(super) fn policy(&self) -> Value {
        let kinds = "clusterroles,clusterrolebindings,roles,rolebindings";
        let mut list: Value =
            serde_json::from_str(&self.kubectl(&["get", kinds, "-A", "-ojson"], "")).unwrap();
        for item in list["items"].as_array_mut().unwrap() {
            item["metadata"]["resourceVersion"].take();
        }
        list
    }

    /// The example's manifests have no CRDs, and with `--cluster` none is assumed.
    pub(super) fn define_fission(&self) {
        for plural in ["environments", "functions", "httptriggers", "packages"] {
            let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
            let definition = json!({
                "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
                "metadata": {"name": format!("{plural}.fission.io")},
                "spec": {
                    "group": "fission.io", "scope": "Namespaced", "names": {"plural": plural, "kind": format!("Of{plural}")},
                    "versions": [{"name": "v1", "served": true, "storage": true, "subresources": {"status": {}}, "schema": schema}],
                },
            });
            self.kubectl(
                &["create", "--validate=false", "-f-"],
                &definition.to_string(),
            );
        }
        self.kubectl(&["wait", "--for=condition=Established", "crd", "--all"], "");
    }

    /// Writes a file of the test's own, and gives its path.
    pub(super) fn file(&self, name: &str, content: &str) -> String {
        std::fs::write(self.path().join(name), content).unwrap();
        self.path().join(name).display().to_string()
    }
}

pub(super) fn fission(number: usize) -> Vec<&'static str> {
    [&stage(number)[..], &["--protocol=fission"]].concat()
}

#[test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and kubectl"]
fn a_broken_invariant_is_confirmed_by_the_server() {
    let plane = ControlPlane::start_with(&[("CONTROLLERS", "")]);
    let protocol = plane.file(
        "p.yaml",
        "
        protocol: p\u{202e}
        actors: {a: {as: a, tasks: {wait: [{until: {gone: namespaces/default}}]}}}
        goals: {g: {done: a.wait}}
        invariants: {blind: {as: 'system:kube-scheduler', cannot: list pods}}",
    );
    let args = [
        "examples/quota/rbac.yaml",
        "-p",
        &protocol,
        "--property=blind",
    ];
    let steps = plane.agreeing_steps(&args);
    assert_eq!(steps[0]["observed"]["allowed"], true);
    let json = plane.replay(&[&args[..], &["--dry-run", "--format=json"]].concat());
    assert!(json.stdout.contains(r#""p\u202e""#), "{json:#?}");
    assert_eq!(
        plane.replay(&args[..3]).code,
        3,
        "a run without a call shows nothing"
    );
    plane.kubectl(
        &["delete", "clusterrolebinding", "system:kube-scheduler"],
        "",
    );
    assert_eq!(plane.replay(&args).code, 1);
}

fn refusals(steps: &[Value]) -> usize {
    steps
        .iter()
        .filter(|step| step["observed"]["code"] == 403)
        .count()
}

#[test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and kubectl"]
fn every_stage_replays_among_all_the_controllers() {
    let plane = ControlPlane::start_with(&[("CONTROLLERS", "*")]);
    for number in 0..4 {
        let steps = plane.agreeing_steps(&fission(number));
        assert_eq!(refusals(&steps) == 0, number == 3);
    }
    assert_eq!(
        plane.kubectl(&["get", "crd,deployments,pods", "-A", "-oname"], ""),
        ""
    );
}

#[test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and kubectl"]
fn finalizers_and_owners_replay_beside_the_garbage_collector() {
    let plane = ControlPlane::start_with(&[("CONTROLLERS", "garbagecollector")]);
    plane.agreeing_steps(&[
        "examples/teardown/rbac.yaml",
        "-p",
        "examples/teardown/protocol.yaml",
    ]);

    let protocol = plane.file(
        "p.yaml",
        "
        protocol: p
        actors:
          a:
            as: root
            groups: ['system:masters']
            tasks:
              all:
                - {create: secrets/boss, in: west, owner: deployments.apps/assumed}
                - {create: configmaps/x, in: west, owner: secrets/boss, addFinalizer: a.io/kept}
                - {delete: secrets/boss, in: west}
                - create: namespaces/east
                - {create: configmaps/x, in: east, addFinalizer: a.io/key}
                - delete: namespaces/east
                - {get: configmaps/x, in: east}
                - {create: configmaps/y, in: east, onError: ignore}
                - {patch: configmaps/x, in: east, removeFinalizer: a.io/key}
                - {get: namespaces/east, onError: ignore}
        goals: {g: {done: a.all}}",
    );
    let steps = plane.agreeing_steps(&["examples/quota/rbac.yaml", "-p", &protocol]);
    assert!(
        steps
            .iter()
            .any(|step| step["actor"] == "garbage-collector")
    );
    assert_eq!(
        plane.kubectl(&["get", "namespaces", "-lrbacproof-replay", "-oname"], ""),
        ""
    );
}

#[test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and kubectl"]
fn every_field_case_replays() {
    let plane =
        ControlPlane::start_with(&[BARE, ("ADMISSION", "OwnerReferencesPermissionEnforcement")]);
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/field-cases");
    let cases = cases.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let cases: Vec<_> = cases.filter(|case| case.is_dir()).collect();
    assert!(cases.len() >= 16);
    for case in cases {
        let path = |name| case.join(name).display().to_string();
        let (protocol, more) = (
            path("protocol.yaml"),
            std::fs::read_to_string(path("args")).unwrap(),
        );
        for (file, is_broken) in [("broken.yaml", true), ("fixed.yaml", false)] {
            let manifests = path(file);
            let args = [manifests.as_str(), "-p", &protocol]
                .into_iter()
                .chain(more.lines());
            let steps = plane.agreeing_steps(&args.collect::<Vec<_>>());
            let fails = |step: &Value| step["observed"]["code"].as_u64() >= Some(400);
            let is_as_named = if is_broken {
                steps.iter().any(fails)
            } else {
                refusals(&steps) == 0
            };
            assert!(is_as_named, "{manifests}");
        }
    }
}

#[test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and kubectl"]
fn one_more_binding_on_the_server_or_a_fault_fails_the_replay() {
    let plane = ControlPlane::start_with(&[("CONTROLLERS", "")]);
    let faulty = plane.replay(&[&fission(3)[..], &["--faults=errors", "--format=json"]].concat());
    assert_eq!(faulty.code, 1, "{faulty:#?}");
    for step in faulty.json()["steps"].as_array().unwrap() {
        let is_plain = step["faults"] == json!([]);
        assert!(
            step["agrees"] == is_plain && step["reproduced"] == is_plain,
            "{step:#}"
        );
    }

    plane.kubectl(
        &[
            "create",
            "clusterrolebinding",
            "extra",
            "--clusterrole=system:aggregate-to-view",
            "--serviceaccount=fission:fission-router",
        ],
        "",
    );
    let before = plane.policy();
    let output = plane.replay(&fission(2));
    assert_eq!(output.code, 1, "{output:#?}");
    let differing: Vec<_> = output
        .stdout
        .lines()
        .filter(|line| line.starts_with("  DIFFERS"))
        .collect();
    assert!(
        matches!(differing[..], [line] if line.ends_with("router: list namespaces")),
        "{}",
        output.stdout
    );
    assert!(plane.policy() == before);
    // The model agrees again once it is told of the binding.
    plane.define_fission();
    plane.agreeing_steps(&[&fission(2)[..], &["--cluster"]].concat());
}

#[test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and kubectl"]
fn the_usual_kinds_have_stand_ins() {
    const NAMESPACED: &str = "configmaps endpoints events limitranges persistentvolumeclaims pods podtemplates
        replicationcontrollers resourcequotas secrets serviceaccounts services controllerrevisions.apps
        daemonsets.apps deployments.apps replicasets.apps statefulsets.apps events.events.k8s.io
        horizontalpodautoscalers.autoscaling cronjobs.batch jobs.batch ingresses.networking.k8s.io
        networkpolicies.networking.k8s.io poddisruptionbudgets.policy leases.coordination.k8s.io
        endpointslices.discovery.k8s.io gateways.gateway.networking.k8s.io rolebindings.rbac.authorization.k8s.io";
    const GLOBAL: &str =
        "nodes persistentvolumes ingressclasses.networking.k8s.io storageclasses.storage.k8s.io
        csidrivers.storage.k8s.io priorityclasses.scheduling.k8s.io runtimeclasses.node.k8s.io
        mutatingwebhookconfigurations.admissionregistration.k8s.io planets.example.com
        validatingadmissionpolicies.admissionregistration.k8s.io
        validatingadmissionpolicybindings.admissionregistration.k8s.io";
    let mut steps = Vec::new();
    for (resources, scope) in [(NAMESPACED, ", in: shop"), (GLOBAL, "")] {
        for resource in resources.split_whitespace() {
            let verbs = ["create", "update", "delete", "create"];
            // The two groups of events share their objects, and a Service takes its Endpoints with it.
            let name = if matches!(resource, "events" | "endpoints") {
                "y"
            } else {
                "x"
            };
            steps.extend(verbs.map(|verb| format!("{{{verb}: {resource}/{name}{scope}}}")));
        }
    }
    steps.extend(
        [
            "{create: events, in: shop}",
            "{create: customresourcedefinitions.apiextensions.k8s.io/moons.example.com}",
            "{create: moons.example.com/io}",
            "{update: moons.example.com/io, subresource: status}",
            "{create: tokenreviews.authentication.k8s.io}",
            "{create: subjectaccessreviews.authorization.k8s.io}",
            "{patch: deployments.apps/assumed, subresource: scale, in: shop}",
            "{create: serviceaccounts/x, subresource: token, in: shop}",
            "{create: pods/x, subresource: exec, in: shop}",
            "{create: pods/x, subresource: eviction, in: shop}",
            "{get: secrets, in: shop}",
        ]
        .map(String::from),
    );

    let plane = ControlPlane::start_with(&[BARE]);
    let actor = format!(
        "{{as: root, groups: ['system:masters'], tasks: {{all: [{}]}}}}",
        steps.join(",\n  ")
    );
    let protocol = plane.file(
        "p.yaml",
        &format!("{{protocol: p, actors: {{a: {actor}}}, goals: {{g: {{done: a.all}}}}}}"),
    );
    let played = plane.agreeing_steps(&["examples/quota/rbac.yaml", "-p", &protocol]);
    assert_eq!(played.len(), steps.len());
    assert_eq!(
        played
            .iter()
            .filter(|step| step["authorizationOnly"] == true)
            .count(),
        2
    );
    assert_eq!(
        plane.kubectl(
            &[
                "get",
                "crd,namespaces,nodes,pv",
                "-lrbacproof-replay",
                "-oname"
            ],
            ""
        ),
        ""
    );
}
