//! The ends of a branch, and what a protocol says that it does not know.

use super::{BASE, OPERATOR, Scenario, finishes, text, verdict};
use crate::support::assert_refused;

const CREATE: &str = "{create: configmaps/a, in: $tenant}";

#[test]
fn a_return_ends_the_task_as_done() {
    let steps = format!(
        "{CREATE}, {{get: configmaps/a, in: $tenant, onFound: [return]}}, {{create: secrets/b, in: $tenant}}"
    );
    assert!(finishes(&steps));
    assert_eq!(
        verdict(&steps, "{exists: secrets/b, in: $tenant}"),
        "violated"
    );
}

#[test]
fn a_requeue_starts_the_task_again() {
    let get =
        |key| format!("{{get: configmaps/a, in: $tenant, onNotFound: [{CREATE}, requeue], {key}}}");
    assert!(finishes(&get("onFound: []")));
    assert!(!finishes(&get("onFound: [requeue]")));
}

#[test]
fn only_a_branch_has_an_end() {
    let task = "[{get: configmaps/a, in: default, onFound: [return, {after: admin.run}]}]";
    assert_refused(
        &Scenario { task, ..BASE }.output(),
        &["p.yaml:4", "can only end a branch"],
    );
}

#[test]
fn a_grant_anywhere_is_assumed_to_be_for_an_unknown_namespace() {
    let manifests = &format!(
        "{{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {{name: b, namespace: shop}},
          roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}}, subjects: [{{kind: User, name: '{OPERATOR}'}}]}}"
    );
    let with = |task| Scenario {
        task,
        manifests,
        ..BASE
    };
    let unknown = with("[{list: pods, in: $unknownNamespace}]");
    assert_eq!(unknown.says(), "proved");
    assert!(text(&unknown.report()["coverage"]["assumed"][0]).contains("$unknownNamespace"));
    assert_eq!(
        with("[{list: pods, in: $someNamespace}]").says(),
        "violated: blocks list pods"
    );
    assert_eq!(
        with("[{list: secrets, in: $unknownNamespace}]").says(),
        "violated: blocks list secrets"
    );
}
