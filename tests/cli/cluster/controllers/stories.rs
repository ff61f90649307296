//! The objects that give Kubernetes' own controllers work. `HOME` is the sequence's namespace.

use serde_json::{Value, json};

/// One keeps a Secret with the label `keep`. The other refuses, in a namespace with the label
/// `strict`, what a controller puts there.
pub(super) const POLICIES: &str = r#"
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: keep}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [secrets]}
    - {apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [configmaps], resourceNames: [named]}
  validations: [{expression: "!has(oldObject.metadata.labels) || !('keep' in oldObject.metadata.labels)"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: keep}
spec: {policyName: keep, validationActions: [Deny]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: strict}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {strict: x}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [serviceaccounts, configmaps]}]
  validations: [{expression: "has(object.metadata.labels) && 'team' in object.metadata.labels"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: strict}
spec: {policyName: strict, validationActions: [Deny]}"#;

pub(super) enum Action {
    Create(&'static str, Value),
    Delete(&'static str),
}

use Action::{Create, Delete};

/// A sequence takes some of the actions, in this order.
pub(super) struct Story {
    pub name: &'static str,
    /// Those of the namespace.
    pub labels: Value,
    /// What is first done in another namespace.
    pub elsewhere: Vec<Action>,
    pub actions: Vec<Action>,
    /// The objects and collections to look for at the end.
    pub probes: &'static [&'static str],
}

fn story(name: &'static str, actions: Vec<Action>, probes: &'static [&'static str]) -> Story {
    Story {
        name,
        labels: json!({"plain": "x"}),
        elsewhere: Vec::new(),
        actions,
        probes,
    }
}

fn object(version: &str, kind: &str, mut rest: Value) -> Value {
    (rest["apiVersion"], rest["kind"]) = (version.into(), kind.into());
    rest
}

fn core(kind: &str, rest: Value) -> Value {
    object("v1", kind, rest)
}

fn pod(mut spec: Value) -> Value {
    spec["containers"] = json!([{"name": "c", "image": "rbacproof.invalid/none"}]);
    json!({"metadata": {"labels": {"app": "web"}}, "spec": spec})
}

fn workload(kind: &str, mut spec: Value, pod_spec: Value) -> Value {
    spec["selector"] = json!({"matchLabels": {"app": "web"}});
    spec["template"] = pod(pod_spec);
    object("apps/v1", kind, json!({"spec": spec}))
}

fn claim() -> Value {
    json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}})
}

fn service(mut spec: Value) -> Value {
    spec["ports"] = json!([{"port": 443}]);
    core("Service", json!({"spec": spec}))
}

pub(super) fn stories() -> Vec<Story> {
    let (none, keep) = (|| json!({}), json!({"metadata": {"labels": {"keep": "x"}}}));
    let account = || Create("serviceaccounts/ci", core("ServiceAccount", none()));
    let reference =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": "OWNER"});
    let dependent = core(
        "Secret",
        json!({"metadata": {"ownerReferences": [reference]}}),
    );
    let token = json!({
        "type": "kubernetes.io/service-account-token",
        "metadata": {"annotations": {"kubernetes.io/service-account.name": "ci"}},
    });
    let mount = json!({"nodeName": "first", "volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]});
    let claims = json!({"replicas": 1, "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim()}]});
    let job = json!({"spec": {"template": pod(json!({"restartPolicy": "Never"}))}});
    let scratch = json!({"volumes": [{"name": "tmp", "ephemeral": {"volumeClaimTemplate": {"spec": claim()}}}]});
    vec![
        Story {
            elsewhere: vec![Create("configmaps/owner", core("ConfigMap", none()))],
            ..story(
                "owner",
                vec![
                    Create("configmaps/owner", core("ConfigMap", none())),
                    Create("secrets/s", dependent),
                    Delete("configmaps/owner"),
                ],
                &["secrets/s"],
            )
        },
        story(
            "emptying",
            vec![
                Create("secrets/s", core("Secret", keep.clone())),
                Create("configmaps/named", core("ConfigMap", keep)),
                Delete("namespaces/HOME"),
            ],
            &["namespaces/HOME", "secrets/s", "configmaps/named"],
        ),
        Story {
            labels: json!({"strict": "x"}),
            ..story(
                "seeds",
                vec![
                    Create(
                        "serviceaccounts/default",
                        core(
                            "ServiceAccount",
                            json!({"metadata": {"labels": {"team": "a"}}}),
                        ),
                    ),
                    Create("pods/p", core("Pod", pod(none()))),
                    Delete("serviceaccounts/default"),
                ],
                &[
                    "serviceaccounts/default",
                    "configmaps/kube-root-ca.crt",
                    "pods/p",
                ],
            )
        },
        story(
            "token",
            vec![
                account(),
                Create("secrets/t", core("Secret", token)),
                Delete("serviceaccounts/ci"),
            ],
            &["secrets/t"],
        ),
        story(
            "claim",
            vec![
                Create(
                    "persistentvolumeclaims/data",
                    core("PersistentVolumeClaim", json!({"spec": claim()})),
                ),
                Create("pods/db", core("Pod", pod(mount))),
                Delete("persistentvolumeclaims/data"),
                Delete("pods/db"),
            ],
            &["persistentvolumeclaims/data", "pods/db"],
        ),
        story(
            "deployment",
            vec![
                account(),
                Create(
                    "deployments.apps/web",
                    workload("Deployment", none(), json!({"serviceAccountName": "ci"})),
                ),
                Delete("deployments.apps/web"),
            ],
            &["pods", "replicasets.apps"],
        ),
        story(
            "stateful",
            vec![
                Create(
                    "statefulsets.apps/web",
                    workload("StatefulSet", claims, none()),
                ),
                Delete("pods/web-0"),
                Delete("statefulsets.apps/web"),
            ],
            &[
                "pods/web-0",
                "pods/web-1",
                "persistentvolumeclaims/data-web-0",
                "controllerrevisions.apps",
            ],
        ),
        story(
            "job",
            vec![
                Create("jobs.batch/web", object("batch/v1", "Job", job)),
                Delete("jobs.batch/web"),
            ],
            &["pods"],
        ),
        story(
            "ephemeral",
            vec![
                Create("pods/p", core("Pod", pod(scratch))),
                Delete("pods/p"),
            ],
            &["persistentvolumeclaims/p-tmp"],
        ),
        story(
            "service",
            vec![
                Create("services/web", service(json!({"selector": {"app": "web"}}))),
                Create("services/manual", service(none())),
                Delete("endpoints/web"),
                Delete("services/web"),
            ],
            &[
                "endpoints/web",
                "endpoints/manual",
                "endpointslices.discovery.k8s.io",
            ],
        ),
    ]
}

/// Without its last action, the APIService is left behind. Its Service is never made, so
/// the server calls nothing.
pub(super) fn api_service() -> Story {
    const API: &str = "apiservices.apiregistration.k8s.io/v1.HOME.example.com";
    let spec = json!({
        "group": "HOME.example.com", "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 10,
        "insecureSkipTLSVerify": true, "service": {"name": "api", "namespace": "HOME"},
    });
    let api = object(
        "apiregistration.k8s.io/v1",
        "APIService",
        json!({"spec": spec}),
    );
    story(
        "api",
        vec![Create(API, api), Delete("namespaces/HOME"), Delete(API)],
        &["namespaces/HOME"],
    )
}
