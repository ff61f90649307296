//! Random protocols that give Kubernetes' own controllers work.

use fastrand::Rng;
use rbacproof_model::{Protocol, Setup};
use rbacproof_rbac::Manifests;
use rbacproof_source::Source;

/// It keeps what has the label `keep`, and refuses accounts in a namespace with the label `strict`.
const POLICY: &str = r#"
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: p}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [secrets]}
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [serviceaccounts]}
  validations:
  - expression: "oldObject == null || !has(oldObject.metadata.labels) || !('keep' in oldObject.metadata.labels)"
  - expression: "object == null || !has(namespaceObject.metadata.labels) || !('strict' in namespaceObject.metadata.labels)"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: p}
spec: {policyName: p, validationActions: [Deny]}"#;

/// The steps that bear on one another, and the objects for goals to be about. `IN` is the namespace.
const THEMES: [(&[&str], &[&str]); 5] = [
    (
        &[
            "create: persistentvolumeclaims/c, IN",
            "delete: persistentvolumeclaims/c, IN",
            "create: deployments.apps/d, IN, object: {spec: {template: {spec: {volumes: [{persistentVolumeClaim: {claimName: c}}]}}}}",
            "delete: deployments.apps/d, IN",
            "deletecollection: pods, IN",
        ],
        &["persistentvolumeclaims/c, IN", "pods, IN"],
    ),
    (
        &[
            "create: secrets/s, IN, labels: {keep: x}",
            "patch: secrets/s, IN, labels: {keep: null}",
            "create: services/api, IN",
            "create: apiservices.apiregistration.k8s.io/v1.a.io, object: {spec: {service: {name: api, namespace: $tenant}}}",
            "delete: apiservices.apiregistration.k8s.io/v1.a.io",
            "delete: namespaces/$tenant",
            "delete: namespaces/$tenant",
        ],
        &["namespaces/$tenant", "secrets/s, IN"],
    ),
    (
        &[
            "create: serviceaccounts/a, IN",
            "delete: serviceaccounts/a, IN",
            "create: secrets/t, IN, object: {type: kubernetes.io/service-account-token, metadata: {annotations: {kubernetes.io/service-account.name: a}}}",
            "create: configmaps/m, IN, owner: secrets/t",
        ],
        &["secrets/t, IN", "configmaps/m, IN"],
    ),
    (
        &[
            "create: resourcequotas/q, IN, object: {spec: {hard: {count/secrets: '1'}}}",
            "create: secrets/old, IN",
            "delete: secrets/old, IN",
            "apply: secrets/new, IN",
        ],
        &["secrets/new, IN", "secrets/old, IN"],
    ),
    (
        &[
            "patch: namespaces/$tenant, labels: {strict: x}",
            "patch: namespaces/$tenant, labels: {strict: null}",
            "create: pods/p, IN",
            "create: services/e, IN, object: {spec: {selector: {a: b}}}",
            "delete: services/e, IN",
        ],
        &["pods/p, IN", "endpoints/e, IN"],
    ),
];

/// The same protocol for the same seed, and its text.
pub(crate) fn with_controllers(seed: u64) -> (String, Setup) {
    let mut rng = Rng::with_seed(seed);
    let (calls, objects) = rng.choice(THEMES).unwrap();
    let mut step = || {
        if rng.u8(..6) == 0 {
            let object = rng.choice(objects).unwrap();
            return format!("{{await: {object}, gone: {}}}", rng.bool());
        }
        let handling = rng.choice(["retry", "retry", "abort", "ignore"]).unwrap();
        format!("{{{}, onError: {handling}}}", rng.choice(calls).unwrap())
    };
    let mut task = |count| Vec::from_iter((0..count).map(|_| step())).join(", ");
    let (first, second) = (task(4), task(2));
    let goals = objects.iter().enumerate().map(|(number, object)| {
        format!("stays{number}: {{exists: {object}}}, goes{number}: {{gone: {object}}}")
    });
    let protocol = format!(
        "protocol: p
actors:
  admin: {{as: admin, groups: ['system:masters'], reliable: true, tasks: {{run: [{{create: namespaces/$tenant}}]}}}}
  a: {{as: a, groups: ['system:masters'], tasks: {{one: [{{after: admin.run}}, {first}], two: [{second}]}}}}
goals: {{done: {{done: a.one}}, {}}}",
        Vec::from_iter(goals).join(", ")
    )
    .replace("IN", "in: $tenant");
    let mut setup = Setup::new(
        Protocol::parse(&Source::new("protocol.yaml", &protocol), &[]).unwrap(),
        Manifests::from_sources([Source::new("policy.yaml", POLICY)], None).unwrap(),
    );
    let faults = rng.choice(["none", "errors", "restarts", "stale", "stale"]);
    setup.faults = faults.unwrap().parse().unwrap();
    (protocol, setup)
}
