//! Invariants, goals that someone can do something, and the advice when they fail.

use super::{BASE, OPERATOR, Scenario, role, text};
use crate::support::{Folder, Output};

const RBAC: &str = "rbac.authorization.k8s.io";

/// Checks one invariant, while an admin takes `steps` in a new namespace.
fn check(grants: &str, steps: &str, invariant: &str) -> Output {
    check_on(rbacproof_rbac::KUBERNETES_VERSION, grants, steps, invariant)
}

fn check_on(version: &str, grants: &str, steps: &str, invariant: &str) -> Output {
    let protocol = format!(
        "protocol: test
actors: {{admin: {{as: admin, groups: [\"system:masters\"], tasks: {{run: [{{create: namespaces/$tenant}}, {steps}]}}}}}}
goals: {{ready: {{done: admin.run}}}}
invariants: {{safe: {{{invariant}}}}}"
    );
    Folder::with(&[("p.yaml", &protocol), ("m.yaml", &role(grants))]).run(&[
        "check",
        "m.yaml",
        "-p=p.yaml",
        "--kubernetes",
        version,
    ])
}

fn code(grants: &str, cannot: &str) -> i32 {
    check(
        grants,
        "",
        &format!("as: \"{OPERATOR}\", in: $tenant, cannot: {cannot}"),
    )
    .code
}

#[test]
fn an_invariant_that_no_real_call_could_break_is_not_proved() {
    for cannot in [
        "delete deployments.extensions",
        "delete deploymets.apps",
        "remove deployments.apps",
        "escalate secrets",
        "create pods, subresource: exce",
        "get widgets.exmaple.com",
    ] {
        assert_eq!(code("list widgets.example.com", cannot), 3, "{cannot}");
    }
    for cannot in [
        "delete deployments.apps",
        "delete widgets.example.com",
        "impersonate serviceaccounts",
        "update pods, subresource: finalizers",
    ] {
        assert_eq!(code("list widgets.example.com", cannot), 0, "{cannot}");
    }
    assert_eq!(
        check(
            "get secrets",
            "",
            "as: 'system:serviceaccount:ops:opertor', cannot: get secrets"
        )
        .code,
        3
    );
}

#[test]
fn every_way_to_do_what_is_forbidden_counts() {
    for (grant, cannot) in [
        ("create pods/exec", "get pods, subresource: exec"),
        ("list secrets", "get secrets/token"),
        ("watch secrets", "list secrets"),
        ("patch secrets", "update secrets"),
        ("deletecollection secrets", "delete secrets"),
    ] {
        assert_eq!(code(grant, cannot), 1, "{cannot}");
    }
    assert_eq!(code("get secrets", "list secrets"), 0);
    // From 1.35, `get` alone opens no stream.
    let exec = format!("as: \"{OPERATOR}\", in: $tenant, cannot: create pods, subresource: exec");
    for (version, code) in [("1.34", 1), ("1.35", 0)] {
        assert_eq!(check_on(version, "get pods/exec", "", &exec).code, code);
    }
}

#[test]
fn an_invariant_holds_for_every_name_of_a_new_namespace() {
    let with_role = |name: &str| {
        let steps = format!(
            "{{create: clusterroles.{RBAC}/{name}, object: {{rules: []}}}},
             {{create: clusterrolebindings.{RBAC}/own-$tenant, object: {{
                roleRef: {{kind: ClusterRole, name: {name}}}, subjects: [{{kind: User, name: u-$tenant}}]}}}}"
        );
        check(
            "get pods",
            &steps,
            "as: u-$tenant, cannot: get secrets, in: kube-system",
        )
    };
    let output = with_role("$tenant");
    assert!(
        output.code == 1 && output.stdout.contains("a tenant called `"),
        "{output:#?}"
    );
    assert_eq!(with_role("tenant-$tenant").code, 0);
    assert_eq!(
        check(
            "get secrets",
            "",
            "as: 'system:serviceaccount:$tenant:operator', cannot: get secrets"
        )
        .code,
        1
    );
}

fn binding(role: &str, subject: &str) -> String {
    format!(
        "[{{create: namespaces/$tenant}}, {{create: rolebindings.{RBAC}/b, in: $tenant,
            object: {{roleRef: {role}, subjects: [{subject}]}}}}]"
    )
}

fn advice(scenario: Scenario<'_>) -> String {
    scenario.report()["properties"][0]["advice"].to_string()
}

#[test]
fn a_goal_can_be_that_someone_holds_a_permission() {
    let admin = &binding(
        "{kind: ClusterRole, name: edit}",
        "{kind: Group, name: devs}",
    );
    let usable = Scenario {
        admin,
        goal: "{as: dev, groups: [devs], can: create deployments.apps, in: $tenant}",
        ..BASE
    };
    for args in ["", "--tenants 2 --faults all", "--no-reduction"] {
        assert_eq!(Scenario { args, ..usable }.says(), "proved");
    }
    let task = &format!(
        "[{{until: {}}}, {{delete: rolebindings.{RBAC}/b, in: $tenant}}]",
        usable.goal
    );
    assert_eq!(
        Scenario {
            task,
            grants: "* *.*",
            ..usable
        }
        .says(),
        "violated"
    );
    let stranger = Scenario {
        goal: "{as: dev, can: get pods, in: $tenant}",
        ..usable
    };
    assert!(advice(stranger).contains("No binding gives dev `get pods in tenant`"));
}

#[test]
fn a_wrong_role_ref_is_named_and_earns_its_subject_nothing() {
    let subject = "{kind: ServiceAccount, name: operator, namespace: ops}";
    for role in [
        "{kind: ClusterRole, name: editt}",
        "{kind: Role, name: edit}",
    ] {
        let task = "[{after: admin.run}, {create: configmaps/a, in: $tenant}]";
        let scenario = Scenario {
            admin: &binding(role, subject),
            task,
            ..BASE
        };
        assert_eq!(scenario.says(), "violated");
        assert!(
            advice(scenario).contains("does not exist. Did you mean ClusterRole `edit`?"),
            "{role}"
        );
    }
}

#[test]
fn a_review_sends_the_groups_that_it_says() {
    let admin = &binding(
        "{kind: ClusterRole, name: view}",
        "{kind: Group, name: 'system:serviceaccounts'}",
    );
    let report = |groups: &str| {
        let task = &format!(
            "[{{after: admin.run}}, {{review: 'system:serviceaccount:a:b', in: $tenant, onDenied: error,
               rules: [{{apiGroups: [''], resources: [pods], verbs: [get]}}], {groups}}}]"
        );
        Scenario {
            admin,
            task,
            grants: "* *.*",
            ..BASE
        }
        .report()
    };
    assert!(text(&report("")["coverage"]["assumed"][0]).ends_with("sends that user's groups"));
    assert_eq!(
        report("groups: ['system:serviceaccounts']")["verdict"],
        "proved"
    );
    assert_eq!(report("groups: []")["verdict"], "violated");
}

#[test]
fn the_writer_of_an_aggregation_rule_is_told_of_escalate() {
    let task = &format!(
        "[{{create: clusterroles.{RBAC}/all, object: {{aggregationRule: {{clusterRoleSelectors: [{{matchLabels: {{a: b}}}}]}}}}}}]"
    );
    let grants = &format!("create clusterroles.{RBAC}");
    assert_eq!(
        Scenario {
            task,
            grants,
            ..BASE
        }
        .says(),
        format!("violated: blocks escalate clusterroles.{RBAC}")
    );
}
