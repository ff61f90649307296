//! Tenants whose names make a name of the protocol equal to another.

use serde_json::Value;

use crate::support::Folder;

const RBAC: &str = "rbac.authorization.k8s.io";
const SHOP_CI: &str = "{apiVersion: v1, kind: Namespace, metadata: {name: shop-ci}}";

/// The report on an admin's `steps` in a new namespace. `rest` has the invariants.
fn report(manifests: &str, steps: &str, rest: &str, args: &[&str]) -> Value {
    let protocol = format!(
        "protocol: p
actors: {{a: {{as: a, groups: ['system:masters'], tasks: {{t: [{{create: namespaces/$tenant}}, {steps}]}}}}}}
goals: {{ready: {{done: a.t}}}}
{rest}"
    );
    let folder = Folder::with(&[("p.yaml", &protocol), ("m.yaml", manifests)]);
    folder
        .run(&[&["check", "m.yaml", "-p=p.yaml", "--format=json"], args].concat())
        .json()
}

/// The advice on a tenant's account that gets `role` in `namespace`, and may not read the Secrets in `other`.
fn breach(manifests: &str, before: &str, (role, namespace): (&str, &str), other: &str) -> String {
    let steps = format!(
        "{before} {{create: namespaces/{namespace}}}, {{create: rolebindings.{RBAC}/own-$tenant, in: {namespace}, object: {{
           roleRef: {{kind: ClusterRole, name: {role}}}, subjects: [{{kind: ServiceAccount, name: default, namespace: $tenant}}]}}}}"
    );
    let invariant = format!(
        "invariants: {{safe: {{as: 'system:serviceaccount:$tenant:default', cannot: get secrets, in: {other}}}}}"
    );
    let property = &report(manifests, &steps, &invariant, &[])["properties"][1];
    format!("{} {}", property["verdict"], property["advice"])
}

#[track_caller]
fn assert_broken_by(advice: &str, who: &str) {
    assert!(
        advice.starts_with("\"violated\"") && advice.contains(who),
        "{advice}"
    );
}

#[test]
fn a_namespace_that_is_made_from_the_tenant_can_be_anothers() {
    let edit = |namespace, other| breach(SHOP_CI, "", ("edit", namespace), other);
    assert_broken_by(&edit("$tenant-ci", "shop-ci"), "a tenant called `shop`:");
    assert_broken_by(
        &edit("$tenant-ci", "billing-ci"),
        "a tenant called `billing`:",
    );
    assert_broken_by(
        &edit("$tenant-ci", "$otherTenant"),
        "`tenant` beside `tenant-ci`",
    );
    assert_broken_by(
        &edit("$tenant-ci", "ci-$otherTenant"),
        "`ci-tenant` beside `tenant-ci`",
    );
    assert_eq!(edit("$tenant-ci", "$otherTenant-ci"), "\"proved\" []");
    // A namespace that the protocol names is no new one.
    assert_eq!(edit("$tenant", "billing"), "\"proved\" []");
}

#[test]
fn a_label_that_is_made_from_the_tenant_can_be_selected() {
    let role = |labels: &str| {
        let create = format!(
            "{{create: clusterroles.{RBAC}/own-$tenant, labels: {{{labels}}},
               object: {{rules: [{{apiGroups: [''], resources: [secrets], verbs: [get]}}]}}}},"
        );
        let gathering = format!(
            "{{apiVersion: {RBAC}/v1, kind: ClusterRole, metadata: {{name: gathering}}, aggregationRule:
               {{clusterRoleSelectors: [{{matchExpressions: [{{key: team, operator: In, values: [blue]}}]}}]}}}}"
        );
        breach(&gathering, &create, ("gathering", "$tenant"), "$tenant")
    };
    assert_broken_by(&role("team: $tenant"), "a tenant called `blue`:");
    assert_broken_by(&role("$tenant: blue"), "a tenant called `team`:");
    assert_eq!(role("other: $tenant"), "\"proved\" []");
}

#[test]
fn a_goal_lists_the_names_for_which_it_fails() {
    let manifests = "{apiVersion: v1, kind: Secret, metadata: {name: root-key, namespace: vault}}";
    let assumed = |steps: &str| {
        let report = report(manifests, steps, "", &[]);
        assert_eq!(report["verdict"], "proved", "{report:#}");
        report["coverage"]["assumed"].to_string()
    };
    let strict = "{create: secrets/$tenant-key, in: vault, onExists: error}";
    assert!(assumed(strict).contains("no tenant has the name `root`,"));
    assert_eq!(assumed("{create: secrets/$tenant-key, in: vault}"), "[]");
    let shared = assumed("{create: namespaces/$tenant-ci, onExists: error}");
    assert!(
        shared.contains("names like `tenant` and `tenant-ci`"),
        "{shared}"
    );

    let refused = report(manifests, strict, "", &["--no-assumptions"]);
    assert_eq!(refused["verdict"], "unknown");
    assert!(
        refused["properties"][0]["problems"]
            .to_string()
            .contains("`root`")
    );
}

#[test]
fn a_goal_lists_a_name_that_admission_selects() {
    let policy = "
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: frozen}
spec:
  validations: [{expression: 'false'}]
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], resources: [secrets], operations: [CREATE]}]
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: archive}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: frozen}
spec: {policyName: frozen, validationActions: [Deny]}";
    let report = report(policy, "{create: secrets/s, in: $tenant}", "", &[]);
    let assumed = report["coverage"]["assumed"].to_string();
    assert!(
        report["verdict"] == "proved" && assumed.contains("`archive`"),
        "{report:#}"
    );
}
