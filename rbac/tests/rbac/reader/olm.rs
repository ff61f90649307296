//! ClusterServiceVersions. The expected grants are from OLM's source, not from a running OLM.

use super::*;

pub(super) const CSV: &str = "apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata: {name: shop.v1.0.0, namespace: placeholder}
spec:
  installModes: [{type: OwnNamespace, supported: true}, {type: AllNamespaces, supported: true}]
  install:
    strategy: deployment
    spec:
      permissions:
      - serviceAccountName: app
        rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]
      clusterPermissions:
      - serviceAccountName: app
        rules: [{apiGroups: [''], resources: [nodes], verbs: [get]}]
";

fn with_group(spec: &str) -> String {
    format!(
        "{CSV}---\napiVersion: operators.coreos.com/v1\nkind: OperatorGroup\nmetadata: {{name: g}}\nspec: {{{spec}}}\n"
    )
}

/// Where, of three namespaces, the operator may get pods.
fn reach(manifests: &Manifests) -> Vec<&'static str> {
    let namespaces = ["shop", "store", "yard"].into_iter();
    namespaces
        .filter(|namespace| app_gets(manifests, "pods", namespace))
        .collect()
}

#[test]
fn without_a_group_grants_in_the_operators_own_namespace() {
    let manifests = read_warning(CSV, &[("olm-target-namespaces", 3)]);
    assert_eq!(reach(&manifests), ["shop"]);
    assert!(app_gets(&manifests, "nodes", ""));
    assert!(!app_gets(&manifests, "namespaces", ""));
    assert_eq!(manifests.rbac()[0].origin.rule(0).unwrap().line(), 11);
    assert!(
        manifests
            .others()
            .iter()
            .any(|other| other.kind == "ServiceAccount" && other.name == "app")
    );
}

#[test]
fn grants_in_the_groups_target_namespaces() {
    assert_eq!(
        reach(&read(&with_group("targetNamespaces: [store]"))),
        ["shop", "store"]
    );
}

#[test]
fn matches_a_groups_selector_against_declared_namespaces() {
    let yard = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: yard, labels: {a: b}}}";
    let text = with_group("selector: {matchLabels: {a: b}}") + yard;
    assert_eq!(
        reach(&read_warning(&text, &[("olm-target-namespaces", 3)])),
        ["shop", "yard"]
    );
}

#[test]
fn lifts_permissions_for_all_namespaces() {
    let only_global = CSV.replace(
        "OwnNamespace, supported: true",
        "OwnNamespace, supported: false",
    );
    let installed = CSV.replace(
        "namespace: placeholder",
        "annotations: {olm.targetNamespaces: ''}",
    );
    for text in [with_group(""), only_global, installed] {
        let manifests = read(&text);
        assert_eq!(reach(&manifests), ["shop", "store", "yard"]);
        assert!(app_gets(&manifests, "namespaces", ""));
    }
}

#[test]
fn does_not_lift_what_is_already_held_everywhere() {
    let manifests = read(&with_group("").replace("[nodes]", "[nodes, pods]"));
    assert!(!app_gets(&manifests, "namespaces", ""));
}

#[test]
fn a_copy_grants_nothing() {
    read_warning(
        &format!("{CSV}status: {{reason: Copied}}"),
        &[("no-rbac", 0)],
    );
}

#[test]
fn checks_permissions_as_roles() {
    rejects(
        &CSV.replace("Name: app", "Name: App"),
        10,
        &["not a valid ServiceAccount name"],
    );
    rejects(
        &CSV.replace("resources: [pods]", "resource: [pods]"),
        11,
        &["did you mean `resources`?"],
    );
    rejects(
        &CSV.replace("resources: [nodes], ", ""),
        14,
        &["at least one resource"],
    );
    rejects(
        &CSV.replace("Name: app", "Name: ''"),
        10,
        &["no `serviceAccountName`"],
    );
}
