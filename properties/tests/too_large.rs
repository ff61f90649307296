//! A role that is too large for the escalation check must not get a verdict.

#![cfg(test)]

use rbacproof_model::{Protocol, Setup};
use rbacproof_properties::{Findings, Options, Verdict, check};
use rbacproof_rbac::Manifests;
use rbacproof_source::Source;

/// Alice holds all of the Role that she creates. Both of their rules list `size` verbs.
fn create_role(size: usize, goal: &str) -> Findings {
    let verbs = Vec::from_iter((0..size).map(|verb| format!("v{verb}"))).join(",");
    let manifests = format!(
        "
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{name: alice}}
rules:
  - {{apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: [create]}}
  - {{apiGroups: [''], resources: [pods], verbs: ['*', {verbs}]}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{name: alice}}
roleRef: {{kind: ClusterRole, name: alice}}
subjects: [{{kind: User, name: alice}}]"
    );
    let protocol = format!(
        "
protocol: large
actors:
  alice:
    as: alice
    tasks:
      grant:
        - create: roles.rbac.authorization.k8s.io/large
          in: shop
          object: {{rules: [{{apiGroups: [''], resources: [pods], verbs: [{verbs}]}}]}}
goals:
  goal: {{{goal}: roles.rbac.authorization.k8s.io/large, in: shop}}"
    );
    let setup = Setup::new(
        Protocol::parse(&Source::new("protocol.yaml", protocol), &[]).unwrap(),
        Manifests::from_sources([Source::new("rbac.yaml", manifests)], None).unwrap(),
    );
    check(&setup, &Options::default()).unwrap()
}

#[test]
fn a_small_role_is_created() {
    assert_eq!(create_role(3, "exists").verdict(), Verdict::Proved);
    assert_eq!(create_role(3, "gone").verdict(), Verdict::Violated);
}

/// The model gives up on the write. Taken for a refusal, that would prove the role `gone`.
#[test]
fn a_role_too_large_to_compare_is_unknown() {
    for goal in ["exists", "gone"] {
        let findings = create_role(21_000, goal);
        assert_eq!(findings.verdict(), Verdict::Unknown);
        assert_eq!(findings.model.undecided().unwrap().id(), Some("too-large"));
        assert!(findings.missing.is_empty());
    }
}
