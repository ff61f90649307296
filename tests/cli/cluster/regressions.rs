//! Answers of a real server that the model once got wrong. These tests need no server.

use serde_json::Value;

use crate::support::Folder;

/// The report on an admin's `steps`, with a goal that they never meet.
fn report(steps: &str) -> Value {
    let protocol = format!(
        "protocol: p
actors: {{a: {{as: a, groups: ['system:masters'], tasks: {{t: [{steps}]}}}}}}
goals: {{never: {{gone: namespaces/default}}}}"
    );
    let namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}";
    let folder = Folder::with(&[("p.yaml", &protocol), ("m.yaml", namespace)]);
    folder
        .run(&["check", "m.yaml", "-p", "p.yaml", "--format=json"])
        .json()
}

/// The model's code and message for each of an admin's `steps`, until one fails.
pub(super) fn answers(steps: &str) -> Vec<String> {
    let report = report(steps);
    let steps = report["properties"][0]["trace"]["steps"]
        .as_array()
        .unwrap();
    let answers = steps
        .iter()
        .map(|step| format!("{} {}", step["code"], step["message"].as_str().unwrap()));
    answers.collect()
}

#[test]
fn a_create_in_a_terminating_namespace_is_refused() {
    let doom =
        "{create: configmaps/held, in: shop, addFinalizer: a.io/key}, {delete: namespaces/shop}";
    for resource in ["secrets", "roles.rbac.authorization.k8s.io"] {
        assert_eq!(
            answers(&format!(
                "{doom}, {{create: {resource}/x, in: shop, object: {{}}}}"
            ))[2],
            format!(
                "403 {resource} \"x\" is forbidden: unable to create new content in namespace shop because it is being terminated"
            )
        );
    }
}

#[test]
fn endpoints_that_are_held_outlast_their_service() {
    let steps =
        "{create: services/a, in: shop}, {create: endpoints/a, in: shop, addFinalizer: a.io/key},
        {delete: services/a, in: shop}, {create: endpoints/a, in: shop}";
    assert_eq!(
        answers(steps)[3],
        "409 object is being deleted: endpoints \"a\" already exists"
    );
}

#[test]
fn a_token_in_an_absent_namespace_is_refused_for_the_namespace() {
    let steps =
        "{delete: namespaces/shop}, {create: serviceaccounts/a, subresource: token, in: shop}";
    assert_eq!(answers(steps)[1], "404 namespaces \"shop\" not found");
}

#[test]
fn a_binding_whose_body_is_unknown_can_be_sent_back() {
    let binding = "rolebindings.rbac.authorization.k8s.io/b, in: shop";
    assert_eq!(
        answers(&format!("{{create: {binding}}}, {{update: {binding}}}")),
        ["201 ", "200 "]
    );
}

#[test]
fn an_apply_drops_the_label_that_it_leaves_out() {
    for (labels, code) in [("{}", 0), ("{k: null}", 0), ("{k: v}", 1)] {
        let protocol = format!(
            "protocol: p
actors: {{a: {{as: a, groups: ['system:masters'], tasks: {{t: [
  {{apply: secrets/x, in: shop, labels: {{k: v}}}}, {{apply: secrets/x, in: shop, labels: {labels}}}]}}}}}}
goals: {{g: {{exists: secrets/x, in: shop, labels: {{k: null}}}}}}"
        );
        let namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}";
        let folder = Folder::with(&[("p.yaml", &protocol), ("m.yaml", namespace)]);
        let output = folder.run(&["check", "m.yaml", "-p", "p.yaml"]);
        assert_eq!(output.code, code, "{output:#?}");
    }
}

#[test]
fn a_service_takes_its_endpoints_with_it() {
    let steps = "{create: services/x, in: shop}, {create: endpoints/x, in: shop},
  {delete: services/x, in: shop}, {get: endpoints/x, in: shop}";
    assert_eq!(answers(steps)[3], "404 endpoints \"x\" not found");
}

#[test]
fn a_pod_that_names_no_account_needs_the_default_one() {
    let protocol = "protocol: p
actors: {a: {as: a, groups: ['system:masters'], tasks: {t: [
  {delete: serviceaccounts/default, in: shop}, {create: pods/p, in: shop, onError: HANDLING}]}}}
goals: {g: {done: a.t}}";
    let namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}";
    for (handling, code) in [("abort", 1), ("retry", 0)] {
        let protocol = protocol.replace("HANDLING", handling);
        let folder = Folder::with(&[("p.yaml", &protocol), ("m.yaml", namespace)]);
        let output = folder.run(&["check", "m.yaml", "-p", "p.yaml"]);
        assert_eq!(output.code, code, "{output:#?}");
    }
}

#[test]
fn a_create_of_what_waits_for_a_finalizer_says_so() {
    let steps = "{create: secrets/x, in: shop, addFinalizer: a.io/key},
  {create: secrets/x, in: shop}, {delete: secrets/x, in: shop}, {create: secrets/x, in: shop}";
    let answers = answers(steps);
    assert_eq!(answers[1], "409 secrets \"x\" already exists");
    assert_eq!(
        answers[3],
        "409 object is being deleted: secrets \"x\" already exists"
    );
}

#[test]
fn a_deletecollection_lists_the_labels_that_it_assumes() {
    let steps = "{get: secrets/x, in: shop}, {deletecollection: secrets, in: shop, labels: {k: v}}";
    let assumed = report(steps)["coverage"]["assumed"].to_string();
    assert!(
        assumed.contains("secrets/x") && assumed.contains("k=v"),
        "{assumed}"
    );
}

#[test]
fn two_tasks_never_generate_the_same_name() {
    let create = "{create: secrets/x-$random, in: shop}";
    let report = report(&format!("{create}], u: [{create}"));
    let steps = report["properties"][0]["trace"]["steps"]
        .as_array()
        .unwrap();
    assert_eq!(steps.len(), 2, "{report:#}");
    assert_ne!(steps[0]["action"], steps[1]["action"]);
}
