//! Objects, tenants and goals, sentence by sentence. Scripts outside the project rely on it.

use super::{BASE, ROLES, Scenario, finishes, role_in, verdict};

const BINDINGS: &str = "rolebindings.rbac.authorization.k8s.io";

#[test]
fn what_a_step_makes_is_absent_at_first_unless_the_manifests_hold_it() {
    let manifests =
        "{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: shop, labels: {a: b}}}";
    for (wait, write) in [("", "create"), ("", "apply"), ("labels: {a: b}", "patch")] {
        let task = &format!(
            "[{{await: secrets/s, in: shop, {wait}}}, {{{write}: secrets/s, in: shop, labels: {{a: b}}}}]"
        );
        let scenario = Scenario {
            task,
            grants: "* secrets",
            ..BASE
        };
        assert_eq!(scenario.says(), "violated", "{write}");
        assert_eq!(
            Scenario {
                manifests,
                ..scenario
            }
            .says(),
            "proved",
            "{write}"
        );
    }
}

#[test]
fn rbac_objects_are_never_assumed_and_take_effect_when_written() {
    assert!(!finishes(&format!("{{get: {ROLES}/r, in: shop}}")));
    assert!(!finishes(&format!("{{await: {BINDINGS}, in: shop}}")));
    assert!(finishes(
        "{get: clusterroles.rbac.authorization.k8s.io/view}"
    ));

    let bind = format!(
        "{{create: {BINDINGS}/b, in: shop, object: {{roleRef: {{kind: ClusterRole, name: view}},
          subjects: [{{kind: ServiceAccount, name: operator, namespace: ops}}]}}}}"
    );
    let task = "[{after: admin.run}, {list: pods, in: shop}]";
    assert_eq!(
        Scenario {
            admin: &format!("[{bind}]"),
            task,
            ..BASE
        }
        .says(),
        "proved"
    );
    let admin = &format!("[{bind}, {{delete: {BINDINGS}/b, in: shop}}]");
    assert_eq!(
        Scenario {
            admin,
            task,
            ..BASE
        }
        .report()["verdict"],
        "violated"
    );
}

#[test]
fn a_new_namespace_holds_two_objects_and_a_deleted_one_none() {
    assert!(finishes(
        "{get: serviceaccounts/default, in: $tenant}, {get: configmaps/kube-root-ca.crt, in: $tenant}"
    ));
    assert!(!finishes("{get: serviceaccounts/builder, in: $tenant}"));
    for (resource, body) in [("pods", "{}"), (ROLES, "{rules: []}")] {
        let steps = format!(
            "{{create: {resource}/a, in: $tenant, object: {body}}}, {{delete: namespaces/$tenant}}, {{create: namespaces/$tenant}}"
        );
        assert!(finishes(&steps));
        assert_eq!(
            verdict(&steps, &format!("{{exists: {resource}/a, in: $tenant}}")),
            "violated"
        );
    }
    assert!(!finishes(
        "{delete: namespaces/shop}, {get: pods/assumed, in: shop}"
    ));
}

#[test]
fn anything_else_is_assumed_and_relying_on_that_alone_gets_a_warning() {
    let get = Scenario {
        task: "[{get: pods/a, in: shop}]",
        grants: "* *.*",
        ..BASE
    };
    assert_eq!((get.says().as_str(), get.warnings().len()), ("proved", 0));
    assert!(get.output().stdout.contains("pods/a in shop"));
    for scenario in [
        Scenario {
            task: "[{await: pods/a, in: shop}]",
            ..get
        },
        Scenario {
            task: "[{await: namespaces/$tenant, labels: {mistyped: b}}]",
            ..get
        },
        Scenario {
            goal: "{exists: namespaces/shop}",
            ..get
        },
    ] {
        assert_eq!(scenario.says(), "proved");
        assert_eq!(scenario.warnings(), ["met-by-assumption"]);
    }
}

#[test]
fn a_tenant_that_the_protocol_creates_stands_for_any_namespace() {
    let manifests = &role_in(
        "tenant",
        "{apiGroups: [''], resources: [pods], verbs: [list]}",
    );
    let any = Scenario {
        task: "[{list: pods, in: $tenant}]",
        manifests,
        ..BASE
    };
    assert_eq!(any.says(), "violated: blocks list pods");
    assert_eq!(
        Scenario {
            args: "--tenant tenant",
            ..any
        }
        .says(),
        "proved"
    );
    assert_eq!(
        Scenario {
            args: "--tenant shop",
            ..any
        }
        .says(),
        "violated: blocks list pods in shop"
    );

    let existing = Scenario {
        admin: "[{list: pods}]",
        ..any
    };
    assert_eq!(existing.says(), "proved");
    assert_ne!(existing.report()["coverage"], any.report()["coverage"]);

    let manifests = &role_in(
        "ops",
        "{apiGroups: [''], resources: [secrets], verbs: [get], resourceNames: [key-tenant]}",
    );
    let named = Scenario {
        task: "[{get: secrets/key-$tenant, in: ops}]",
        manifests,
        ..BASE
    };
    assert_eq!(named.says(), "violated: blocks get secrets in ops");
}

#[test]
fn each_tenant_has_its_own_copy_of_every_task_and_goals_hold_for_all() {
    let own = Scenario {
        task: "[{after: admin.run}, {get: namespaces/$tenant, onError: abort}]",
        grants: "get namespaces; create secrets",
        ..BASE
    };
    let shared = Scenario {
        task: "[{create: secrets/one, in: ops, onExists: error}]",
        ..own
    };
    assert_eq!(shared.says(), "proved");
    for args in ["--tenants 3", "--tenants 3 --no-reduction"] {
        assert_eq!(Scenario { args, ..own }.says(), "proved");
        assert_eq!(Scenario { args, ..shared }.says(), "violated");
    }
}

#[test]
fn a_goal_must_come_true_in_all_its_parts_and_stay_true() {
    let (create, exists) = (
        "{create: pods/a, in: $tenant}",
        "{exists: pods/a, in: $tenant}",
    );
    assert_eq!(verdict(create, exists), "proved");
    assert_eq!(
        verdict(
            &format!("{create}, {{delete: pods/a, in: $tenant}}"),
            exists
        ),
        "violated"
    );
    let nested = format!("{{all: [{exists}, {{all: [{{exists: pods/b, in: $tenant}}]}}]}}");
    assert_eq!(verdict(create, &nested), "violated");
}

#[test]
fn a_generated_name_is_new_in_each_pass_and_no_grant_names_it() {
    let task = "[{create: secrets/s-$random, in: ops}, {get: secrets/s-$random, in: ops}]";
    let manifests = &role_in(
        "ops",
        "{apiGroups: [''], resources: [secrets], verbs: [get], resourceNames: [s-abc123]}",
    );
    let scenario = Scenario {
        task,
        manifests,
        grants: "create secrets",
        ..BASE
    };
    assert_eq!(scenario.says(), "violated: blocks get secrets in ops");
    let twice = Scenario {
        grants: "* secrets",
        args: "--faults restarts --strict",
        ..scenario
    };
    assert!(
        twice
            .output()
            .stdout
            .contains("more than one copy of secrets/s-* in ops")
    );
}
