//! A condition that the install leaves open, and what its RBAC shows of it.

use crate::*;

/// Hides the environment, so that no variable's value is known.
const HIDDEN: &str = "envFrom: [{secretRef: {name: absent}}]";

const FEATURE: &str = r#"if os.Getenv("FEATURE") != "" {
    c.Create(ctx, &corev1.Pod{}); c.Create(ctx, &corev1.Service{}); c.Create(ctx, &corev1.Secret{})
}"#;

fn is_secret_certain(granted: &str) -> bool {
    let rules = format!("{{apiGroups: [''], resources: [{granted}], verbs: [create]}}");
    let scan = scan_started(
        FEATURE,
        "",
        HIDDEN,
        &grant("ClusterRole", "r", "shop", &rules),
    );
    scan.calls
        .iter()
        .any(|call| describe(call) == "create secrets")
}

#[test]
fn a_feature_is_on_if_most_of_what_it_needs_is_granted() {
    assert!(is_secret_certain("pods, services"));
    assert!(!is_secret_certain("pods"));
    assert!(!is_secret_certain("nodes"));
}

#[test]
fn a_controller_is_on_if_the_install_defines_its_kind() {
    let body =
        r#"if os.Getenv("CARTS") != "" { ctrl.NewControllerManagedBy(mgr).For(&shopv1.Cart{}) }"#;
    let crd = "---\n{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: carts.shop.example.com},
  spec: {group: shop.example.com, scope: Namespaced, names: {kind: Cart, plural: carts}, versions: [{name: v1, served: true, storage: true}]}}";
    assert_calls(
        &scan_started(body, "", HIDDEN, crd),
        "list+watch carts.shop.example.com",
    );
    assert_calls(
        &scan_started(body, "", HIDDEN, ""),
        "list+watch carts.shop.example.com?",
    );
}
