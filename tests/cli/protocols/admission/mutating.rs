//! MutatingAdmissionPolicy.

use serde_json::json;

use super::{ALLOWED, assert_has, deployment, in_ops, ops};
use crate::protocols::Scenario;

const CREATE: &str =
    "[{create: configmaps/c, in: default, labels: {app: a}, object: {data: {a: b}}}]";
const ADD_LABEL: &str = "Object{metadata: Object.metadata{labels: {'team': 'a'}}}";

/// A policy of this kind for creates of a core resource, and its binding.
fn bound(kind: &str, resource: &str, spec: &str, binding: &str) -> String {
    let head = "apiVersion: admissionregistration.k8s.io/v1, metadata: {name: p}";
    format!(
        "{{{head}, kind: {kind}AdmissionPolicy, spec: {{{spec}, matchConstraints: {{resourceRules:
  [{{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [{resource}]}}]}}}}}}\n---
{{{head}, kind: {kind}AdmissionPolicyBinding, spec: {{policyName: p, {binding}}}}}\n---\n"
    )
}

fn mutation(resource: &str, expression: &str) -> String {
    let mutation = match expression.starts_with('[') {
        true => json!({"patchType": "JSONPatch", "jsonPatch": {"expression": expression}}),
        false => {
            json!({"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": expression}})
        }
    };
    bound(
        "Mutating",
        resource,
        &format!("mutations: [{mutation}]"),
        "",
    )
}

fn under(manifests: &str) -> Scenario<'_> {
    Scenario {
        task: CREATE,
        manifests,
        args: "--kubernetes 1.36",
        ..ALLOWED
    }
}

#[test]
fn a_validation_sees_the_object_as_a_mutation_leaves_it() {
    let spec = "validations: [{expression: \"'team' in object.metadata.labels\"}]";
    let guard = bound(
        "Validating",
        "configmaps",
        spec,
        "validationActions: [Deny]",
    );
    assert_eq!(under(&guard).says(), "violated");
    let patch = "[JSONPatch{op: 'add', path: '/metadata/labels/' + jsonpatch.escapeKey('team'), value: 'a'}]";
    for expression in [ADD_LABEL, patch] {
        let manifests = guard.clone() + &mutation("configmaps", expression);
        assert_has(
            &under(&manifests).assumed(),
            "MutatingAdmissionPolicy p changes",
        );
        assert_eq!(
            under(&manifests).report()["coverage"]["notModelled"],
            json!([])
        );
    }
}

#[test]
fn a_mutation_can_keep_a_pod_from_starting() {
    let install = ops("pod-security.kubernetes.io/enforce: baseline")
        + &in_ops("ServiceAccount", "operator", "")
        + &deployment("");
    assert_eq!(under(&install).says(), "proved");
    let sidecar =
        "Object{spec: Object.spec{containers: [Object.spec.containers{name: 'side', image: 'i',
        securityContext: Object.spec.containers.securityContext{privileged: true}}]}}";
    let refusal = under(&(install + &mutation("pods", sidecar))).refusal();
    assert_has(
        &refusal,
        r#"container "side" must not set securityContext.privileged=true"#,
    );
}

#[test]
fn a_mutation_that_fails_refuses_the_call() {
    let failing = mutation("configmaps", "Object{data: {'c': object.data.absent}}");
    assert_has(
        &under(&failing).refusal(),
        "policy 'p' with binding 'p' denied request",
    );
    let ignored = failing.replacen("spec: {", "spec: {failurePolicy: Ignore, ", 1);
    assert_eq!(under(&ignored).says(), "proved");
}

#[test]
fn a_change_to_what_the_state_holds_is_unknown() {
    let finalizer = "Object{metadata: Object.metadata{finalizers: ['example.com/keep']}}";
    let matched = ADD_LABEL.replace("'team': 'a'", "'app': 'b'");
    let same = ADD_LABEL.replace("'team'", "'app'");
    for (expression, verdict) in [
        (finalizer, "unknown"),
        (&matched, "unknown"),
        (&same, "proved"),
    ] {
        assert_eq!(under(&mutation("configmaps", expression)).says(), verdict);
        assert_eq!(under(&mutation("secrets", expression)).says(), "proved");
    }
}

#[test]
fn before_1_36_it_is_listed_as_not_modelled() {
    let manifests = &mutation("configmaps", ADD_LABEL);
    let report = Scenario {
        args: "",
        ..under(manifests)
    }
    .report();
    assert_eq!(
        report["coverage"]["notModelled"],
        json!(["MutatingAdmissionPolicy/p"])
    );
}
