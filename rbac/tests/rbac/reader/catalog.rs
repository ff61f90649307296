//! The names that resources go by.

use rbacproof_rbac::Catalog;

#[test]
fn resolves_names_as_kubectl_does() {
    let catalog = Catalog::builtin();
    let resolve = |word| {
        catalog
            .resolve(word)
            .map(|found| (&*found.group, &*found.plural))
    };
    for word in [
        "deploy",
        "deployment",
        "Deployment",
        "DEPLOYMENTS",
        "deploy.apps",
        "deployments.v1.apps",
    ] {
        assert_eq!(resolve(word), Some(("apps", "deployments")), "{word}");
    }
    assert_eq!(resolve("pods.v1."), Some(("", "pods")));
    assert_eq!(resolve("events"), Some(("", "events")));
    assert_eq!(
        resolve("events.events.k8s.io"),
        Some(("events.k8s.io", "events"))
    );
    assert_eq!(
        resolve("roles.rbac"),
        Some(("rbac.authorization.k8s.io", "roles"))
    );
    for word in ["", ".", "widgets", "pods.apps", "pods/log"] {
        assert_eq!(resolve(word), None, "{word}");
    }
}

#[test]
fn knows_scopes_and_subresources() {
    let catalog = Catalog::builtin();
    assert_eq!(catalog.iter().count(), 65);
    assert!(!catalog.get("", "nodes").unwrap().namespaced);
    let pods = catalog.by_kind("", "Pod").unwrap();
    assert!(pods.namespaced && pods.subresources.contains(&"log".into()));
}
