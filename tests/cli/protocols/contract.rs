//! The core of the language, sentence by sentence. Scripts outside the project rely on it.

use super::{BASE, Scenario, role_in};
use crate::support::run;

const ROLES: &str = "roles.rbac.authorization.k8s.io";
const BINDINGS: &str = "rolebindings.rbac.authorization.k8s.io";

/// The verdict on `steps`, taken with every permission once the tenant exists.
fn verdict(steps: &str, goal: &str) -> String {
    let task = &format!("[{{after: admin.run}}, {steps}]");
    Scenario {
        task,
        goal,
        grants: "* *.*",
        ..BASE
    }
    .says()
}

fn finishes(steps: &str) -> bool {
    verdict(steps, BASE.goal) == "proved"
}

#[test]
fn parameters_have_defaults_and_can_be_set() {
    let check = [
        "check",
        "examples/quota/rbac.yaml",
        "-p",
        "examples/quota/protocol.yaml",
    ];
    assert_eq!(run(&check).code, 0);
    let moved = run(&[&check[..], &["--set", "namespace=ops"]].concat());
    assert_eq!(moved.code, 1);
    assert!(moved.stdout.contains("system:serviceaccount:ops:operator"));
}

#[test]
fn groups_count_and_only_a_reliable_actor_is_spared_faults() {
    let task = "[{list: secrets, onError: abort}]";
    let says = |keys| {
        Scenario {
            task,
            keys,
            args: "--faults errors",
            ..BASE
        }
        .says()
    };
    assert_eq!(says("groups: ['system:masters']"), "violated");
    assert_eq!(says("groups: ['system:masters'], reliable: true"), "proved");
    assert_eq!(says("reliable: true"), "violated: blocks list secrets");
}

#[test]
fn tasks_interleave_unless_one_comes_after_another() {
    let racing = Scenario {
        task: "[{get: namespaces/$tenant, onError: abort}]",
        grants: "get namespaces",
        ..BASE
    };
    assert_eq!(racing.says(), "violated");
    assert!(finishes("{get: namespaces/$tenant, onError: abort}"));
}

#[test]
fn the_authorizer_sees_what_the_real_one_would() {
    for (step, needs) in [
        ("get: pods/a, in: shop", "get pods named a in shop"),
        (
            "get: pods/a, in: shop, subresource: log",
            "get pods/log named a in shop",
        ),
        ("list: pods, in: shop", "list pods in shop"),
        ("list: pods", "list pods"),
        ("watch: jobs.batch, in: shop", "watch jobs.batch in shop"),
        ("create: pods/a, in: shop", "create pods in shop"),
        (
            "create: serviceaccounts/a, in: shop, subresource: token",
            "create serviceaccounts/token named a in shop",
        ),
        ("update: nodes/a", "update nodes named a"),
        ("patch: pods/a, in: shop", "patch pods named a in shop"),
        ("delete: pods/a, in: shop", "delete pods named a in shop"),
        (
            "deletecollection: pods, in: shop",
            "deletecollection pods in shop",
        ),
        (
            "apply: pods/a, in: shop",
            "create pods named a in shop; blocks patch pods named a in shop",
        ),
    ] {
        let task = &format!("[{{{step}}}]");
        assert_eq!(
            Scenario { task, ..BASE }.says(),
            format!("violated: blocks {needs}")
        );
    }
}

#[test]
fn a_body_faces_the_escalation_check_with_or_without_its_head() {
    let head = "apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: r, namespace: shop},";
    for head in ["", head] {
        let rules = "rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]";
        let task = &format!("[{{create: {ROLES}/r, in: shop, object: {{{head} {rules}}}}}]");
        let says = Scenario {
            task,
            grants: &format!("create {ROLES}"),
            ..BASE
        }
        .says();
        assert_eq!(says, "violated: blocks get pods in shop");
    }
}

#[test]
fn await_needs_list_and_is_only_degraded_without_watch() {
    let task = "[{await: namespaces/$tenant}]";
    let refused = Scenario {
        task,
        grants: "get,watch namespaces",
        ..BASE
    };
    assert_eq!(refused.says(), "violated: blocks list namespaces");
    assert_eq!(refused.calls(), ["list namespaces 403"]);
    assert!(refused.report()["properties"][0]["trace"]["loopsFrom"].is_number());
    let says = Scenario {
        grants: "list namespaces",
        ..refused
    }
    .says();
    assert_eq!(says, "proved: degrades watch namespaces");
}

#[test]
fn await_is_not_enabled_until_an_object_matches() {
    let wait = "{await: namespaces/$tenant, labels: {a: b}}";
    assert!(finishes(&format!(
        "{{patch: namespaces/$tenant, labels: {{a: b}}}}, {wait}"
    )));
    assert!(!finishes(&format!(
        "{{patch: namespaces/$tenant, labels: {{a: c}}}}, {wait}"
    )));
    assert!(!finishes("{await: pods, in: $tenant}"));
}

#[test]
fn await_lists_where_it_is_told_and_never_shows_the_name() {
    let rule = "apiGroups: [''], resources: [pods], verbs: [list, watch]";
    let says = |rule: &str, keys| {
        let task = &format!("[{{await: pods/a, in: shop, {keys}}}]");
        Scenario {
            task,
            manifests: &role_in("shop", rule),
            ..BASE
        }
        .says()
    };
    assert_eq!(says(&format!("{{{rule}}}"), ""), "proved");
    assert_eq!(
        says(&format!("{{{rule}}}"), "scope: cluster"),
        "violated: blocks list pods; degrades watch pods"
    );
    assert_eq!(
        says(&format!("{{{rule}, resourceNames: [a]}}"), ""),
        "violated: blocks list pods in shop; degrades watch pods in shop"
    );
}

#[test]
fn after_makes_no_call_and_an_aborted_task_is_not_done() {
    assert_eq!(BASE.says(), "proved");
    let admin = "[{create: namespaces/$tenant}, {get: pods/a, in: $tenant, onError: abort}]";
    assert_eq!(Scenario { admin, ..BASE }.says(), "violated");
}

#[test]
fn an_absent_object_or_namespace_gives_404() {
    for verb in ["get", "update", "patch"] {
        let task = &format!("[{{after: admin.run}}, {{{verb}: pods/a, in: $tenant}}]");
        let calls = Scenario {
            task,
            grants: "* pods",
            ..BASE
        }
        .calls();
        assert_eq!(calls, [format!("{verb} pods/a in tenant 404")]);
    }
    let early = Scenario {
        task: "[{create: pods/a, in: $tenant, onError: abort}]",
        grants: "* pods",
        ..BASE
    };
    assert_eq!(early.calls(), ["create pods/a in tenant 404"]);
    let update = format!("{{update: {ROLES}/r, in: $tenant, object: {{rules: []}}}}");
    assert_eq!(
        verdict(&update, &format!("{{exists: {ROLES}/r, in: $tenant}}")),
        "proved"
    );
}

#[test]
fn on_not_found_runs_only_on_404_and_then_the_task_goes_on() {
    let get = |name| {
        format!(
            "{{get: configmaps/{name}, in: $tenant, onNotFound: [{{create: pods/a, in: $tenant}}]}}"
        )
    };
    let goal = "{all: [{done: operator.run}, {exists: pods/a, in: $tenant}]}";
    assert_eq!(verdict(&get("absent"), goal), "proved");
    assert_eq!(verdict(&get("kube-root-ca.crt"), goal), "violated");
    let task = &format!("[{{after: admin.run}}, {}]", get("absent"));
    let says = Scenario {
        task,
        grants: "create pods",
        ..BASE
    }
    .says();
    assert_eq!(says, "violated: blocks get configmaps named absent");
}

#[test]
fn a_needless_create_or_delete_succeeds_unless_the_step_says_otherwise() {
    assert!(finishes("{create: namespaces/$tenant}"));
    assert!(!finishes("{create: namespaces/$tenant, onExists: error}"));
    assert!(finishes(
        "{create: namespaces/$tenant, onExists: error, onError: ignore}"
    ));
    assert!(finishes("{delete: pods/a, in: $tenant}"));
    assert!(!finishes(
        "{delete: pods/a, in: $tenant, onNotFound: error}"
    ));
    let relabel = "{create: namespaces/$tenant, labels: {a: b}}";
    assert_eq!(
        verdict(relabel, "{exists: namespaces/$tenant, labels: {a: b}}"),
        "violated"
    );
}

#[test]
fn on_error_retries_requeues_aborts_or_ignores() {
    // The pod is there only on a second pass.
    let passes = |on_error: &str| {
        finishes(&format!(
            "{{get: secrets/s, in: $tenant, onFound: [{{create: pods/a, in: $tenant}}], onNotFound: [{{create: secrets/s, in: $tenant}}]}},
             {{get: pods/a, in: $tenant, {on_error}}}"
        ))
    };
    let choices = [
        "",
        "onError: retry",
        "onError: requeue",
        "onError: abort",
        "onError: ignore",
    ];
    assert_eq!(choices.map(passes), [false, false, true, false, true]);
    let patient = Scenario {
        task: "[{get: namespaces/$tenant}]",
        grants: "get namespaces",
        ..BASE
    };
    assert_eq!(patient.says(), "proved");
}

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
