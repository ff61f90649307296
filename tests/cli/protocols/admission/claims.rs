//! The permissions for the parts of a ResourceClaim's status.

use super::assert_has;
use crate::protocols::{BASE, Scenario};

const DEVICES: &str = "{status: {devices: [{driver: gpu.example.com}]}}";
const ALLOCATION: &str = "{status: {allocation: {}}}";

fn write<T>(object: &str, grant: &str, version: &str, then: fn(Scenario<'_>) -> T) -> T {
    let claim = "resourceclaims.resource.k8s.io/c";
    let rule = grant.split_once(' ').map(|(verb, part)| {
        let names = if part == "driver" { "gpu.example.com" } else { "" };
        format!(", {{verbs: ['{verb}'], apiGroups: [resource.k8s.io], resources: [resourceclaims/{part}], resourceNames: [{names}]}}")
    });
    then(Scenario {
        admin: &format!("[{{create: {claim}, in: default}}]"),
        task: &format!("[{{after: admin.run}}, {{update: {claim}, in: default, subresource: status, object: {object}}}]"),
        manifests: &format!(
            "{{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {{name: dra}},
  rules: [{{verbs: [update], apiGroups: [resource.k8s.io], resources: [resourceclaims/status]}}{}]}}
---
{{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {{name: dra}},
  roleRef: {{kind: ClusterRole, name: dra}}, subjects: [{{kind: ServiceAccount, name: operator, namespace: ops}}]}}",
            rule.unwrap_or_default()
        ),
        args: &format!("--kubernetes {version}"),
        ..BASE
    })
}

#[test]
fn from_1_36_each_part_of_the_status_takes_its_own_permission() {
    let binding = "violated: blocks update resourceclaims/binding.resource.k8s.io";
    let driver = "violated: blocks arbitrary-node:update resourceclaims/driver.resource.k8s.io";
    let own_driver = format!("{driver} named gpu.example.com in default");
    for (object, grant, version, expected) in [
        (ALLOCATION, "", "1.35", "proved"),
        (ALLOCATION, "", "1.36", binding),
        (ALLOCATION, "arbitrary-node:update driver", "1.36", binding),
        (ALLOCATION, "update binding", "1.36", "proved"),
        (DEVICES, "update binding", "1.36", &own_driver),
        (DEVICES, "arbitrary-node:patch driver", "1.36", &own_driver),
        (DEVICES, "arbitrary-node:update driver", "1.36", "proved"),
        ("{}", "", "1.36", &format!("{driver} in default")),
        ("{}", "update binding", "1.36", "proved"),
        ("{}", "associated-node:update driver", "1.36", "proved"),
    ] {
        let said = write(object, grant, version, |it| it.says());
        assert_eq!(said, expected, "{object} with `{grant}`");
    }
}

#[test]
fn a_driver_is_assumed_to_run_on_the_node_of_its_claim() {
    let assumed = write(DEVICES, "associated-node:update driver", "1.36", |it| {
        it.assumed()
    });
    assert_has(&assumed, "allocated to the node that the caller runs on");
    let refusal = write(ALLOCATION, "", "1.36", |it| it.refusal());
    assert_has(&refusal, "is invalid: status.allocation: Forbidden");
}
