//! Many tenants, and invariants across them.

use serde_json::json;

use crate::support::{check_protocol, run, stage};

/// Gives each tenant's worker the `edit` role, with a binding of this kind and name.
fn granting(binding: &str) -> String {
    format!(
        "protocol: workers
actors:
  admin:
    as: admin
    groups: ['system:masters']
    tasks:
      onboard:
        - create: namespaces/$tenant
        - {binding}
          object:
            roleRef: {{kind: ClusterRole, name: edit}}
            subjects: [{{kind: ServiceAccount, name: default, namespace: $tenant}}]
  worker:
    as: system:serviceaccount:$tenant:default
    tasks:
      work: [{{after: admin.onboard}}, {{list: secrets, in: $tenant}}]
goals: {{works: {{done: worker.work}}}}
"
    )
}

const LOCAL: &str = "apply: rolebindings.rbac.authorization.k8s.io/worker\n          in: $tenant";
const SHARED: &str = "apply: clusterrolebindings.rbac.authorization.k8s.io/worker";
const OWN: &str = "apply: clusterrolebindings.rbac.authorization.k8s.io/worker-$tenant";
const ISOLATED: &str = "invariants:
  isolated: {as: 'system:serviceaccount:$tenant:default', cannot: get secrets, in: $otherTenant}";

#[test]
fn tenants_that_share_a_binding_collide() {
    let one = check_protocol(&granting(SHARED), &[]);
    assert_eq!(one.code, 0);
    assert_eq!(one.json()["coverage"]["anyNumberOfTenants"], false);
    assert_eq!(check_protocol(&granting(SHARED), &["--tenants=2"]).code, 1);
    assert_eq!(check_protocol(&granting(OWN), &["--tenants=2"]).code, 0);
}

#[test]
fn one_independent_tenant_stands_for_a_thousand() {
    let check = |tenants| {
        let args = [
            "check",
            "-p=fission-hardened",
            "--faults=all",
            "--format=json",
        ];
        run(&[&args[..], &stage(3), &[tenants]].concat()).json()
    };
    let (one, many) = (check("--tenants=1"), check("--tenants=1000"));
    assert_eq!(many["verdict"], "proved");
    assert_eq!(many["coverage"]["anyNumberOfTenants"], true);
    assert_eq!(many["states"], one["states"]);
}

#[test]
fn a_named_tenant_stands_for_no_other() {
    let report = check_protocol(&granting(LOCAL), &["--tenant=shop"]).json();
    assert_eq!(report["coverage"]["anyNumberOfTenants"], false);
    assert_eq!(report["coverage"]["namespaces"], json!(["shop"]));
}

#[test]
fn an_invariant_across_tenants_is_checked_with_two() {
    let kept = check_protocol(&(granting(LOCAL) + ISOLATED), &[]);
    assert_eq!(kept.code, 0);
    assert_eq!(kept.json()["coverage"]["tenants"], 2);

    let broken = check_protocol(&(granting(OWN) + ISOLATED), &[]);
    let properties = &broken.json()["properties"];
    assert_eq!(broken.code, 1);
    assert_eq!(properties[0]["verdict"], "proved");
    assert_eq!(properties[1]["verdict"], "violated");
    // The shortest way there: one tenant's namespace, and its binding.
    assert_eq!(properties[1]["trace"]["steps"].as_array().unwrap().len(), 2);
}

#[test]
fn an_invariant_is_broken_even_for_a_moment() {
    let revoked = granting(OWN).replace(
        "{list: secrets, in: $tenant}",
        "{list: secrets, in: $tenant, onError: ignore}",
    );
    let revoked = revoked.replace(
        "  worker:\n",
        "        - delete: clusterrolebindings.rbac.authorization.k8s.io/worker-$tenant\n  worker:\n",
    );
    let report = check_protocol(&(revoked + ISOLATED), &[]).json();
    let verdicts = [0, 1].map(|index| report["properties"][index]["verdict"].clone());
    assert_eq!(verdicts, ["proved", "violated"]);
}

#[test]
fn an_invariant_can_forbid_binding_a_cluster_role_in_a_namespace() {
    let invariant = "invariants:
  humble: {as: 'system:serviceaccount:$tenant:default', cannot: bind clusterroles.rbac.authorization.k8s.io, in: $tenant}";
    let code =
        |role| check_protocol(&(granting(LOCAL).replace("edit", role) + invariant), &[]).code;
    assert_eq!([code("edit"), code("cluster-admin")], [0, 1]);
}
