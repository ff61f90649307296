//! Tasks, calls and errors, sentence by sentence. Scripts outside the project rely on it.

use super::{BASE, ROLES, Scenario, finishes, role_in, verdict};
use crate::support::run;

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
