//! A controller that is far too large to search whole.

mod controller;

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Folder, Output, command, finish};
use controller::{Shape, manifests, permissions, protocol};

const CHECK: [&str; 5] = [
    "check",
    "m.json",
    "-p=p.json",
    "--faults=all",
    "--format=json",
];

fn folder(protocol: &Value, permissions: &[String]) -> Folder {
    let manifests = manifests(permissions).to_string();
    Folder::with(&[("p.json", &protocol.to_string()), ("m.json", &manifests)])
}

fn check(protocol: &Value, args: &[&str]) -> Output {
    folder(protocol, &permissions()).run(&[&CHECK[..], args].concat())
}

fn chain() -> Value {
    protocol(30, Shape::Chain, 2)
}

fn steps(protocol: &mut Value, task: usize) -> &mut Vec<Value> {
    let task = &mut protocol["actors"]["operator"]["tasks"][format!("r{task}")];
    task["steps"].as_array_mut().unwrap()
}

/// What is missing with this effect, or with any, as `VERB RESOURCE[.GROUP]`.
fn missing(report: &Value, effect: Option<&str>) -> BTreeSet<String> {
    let all = report["missing"].as_array().unwrap().iter();
    let chosen = all.filter(|it| effect.is_none_or(|effect| it["effect"] == effect));
    let words =
        chosen.map(|it| ["verb", "resource", "apiGroup"].map(|key| it[key].as_str().unwrap()));
    let names = words.map(|[verb, resource, group]| format!("{verb} {resource}.{group}"));
    names
        .map(|it| it.trim_end_matches('.').to_owned())
        .collect()
}

#[test]
fn each_shape_is_proved_in_small_searches() {
    for shape in [Shape::Apart, Shape::Hub, Shape::Chain] {
        let output = check(&protocol(30, shape, 8), &["--max-states=10000"]);
        assert_eq!(output.code, 0, "{shape:?}: {}", output.stderr);
    }
}

#[test]
fn the_states_grow_in_proportion_to_the_tasks() {
    let states = |tasks| {
        let mut protocol = protocol(tasks, Shape::Chain, 1);
        // No stand-in can replace a tenant that does this.
        let label = json!({"patch": "namespaces/$tenant", "labels": {"managed": "true"}});
        let onboard = &mut protocol["actors"]["tenant"]["tasks"]["onboard"];
        onboard.as_array_mut().unwrap().push(label);
        for task in 0..tasks {
            let wait =
                json!({"until": {"exists": "namespaces/$tenant", "labels": {"managed": "true"}}});
            steps(&mut protocol, task).insert(1, wait);
        }
        let report = check(&protocol, &[]).json();
        assert_eq!(report["verdict"], "proved");
        report["states"].as_u64().unwrap()
    };
    assert!(states(60) < states(30) * 21 / 10);
}

#[test]
fn a_task_may_read_the_work_of_all_the_others() {
    let mut protocol = protocol(30, Shape::Apart, 1);
    for maker in 0..29 {
        let target = format!("configmaps/output-{maker}");
        let read =
            json!({"get": target, "in": "$tenant", "cached": "cluster", "onError": "requeue"});
        steps(&mut protocol, 29).insert(1, read);
    }
    assert_eq!(check(&protocol, &["--max-states=20000"]).code, 0);
}

#[test]
fn the_output_does_not_depend_on_the_number_of_cores() {
    let folder = folder(&protocol(30, Shape::Hub, 1), &permissions()[1..]);
    let [one, four] = ["1", "4"].map(|threads| {
        let mut check = command();
        check
            .current_dir(folder.path())
            .env("RAYON_NUM_THREADS", threads);
        finish(check.args(CHECK), "").stdout
    });
    assert!(one.contains("violated") && one == four);
}

#[test]
fn exactly_the_missing_permissions_are_named_and_fixed() {
    let five = [
        "list secrets",
        "create services",
        "create jobs.batch",
        "list configmaps",
        "create secrets",
    ];
    let all = BTreeSet::from_iter(permissions());
    for lost in [BTreeSet::from(five.map(str::to_owned)), all.clone()] {
        let held = Vec::from_iter(all.difference(&lost).cloned());
        let report = folder(&chain(), &held).run(&CHECK).json();
        assert_eq!(missing(&report, None), lost);
        let degrades = |it: &&String| it.starts_with("watch") || *it == "create events";
        let blocks = lost.iter().filter(|it| !degrades(it)).cloned().collect();
        assert_eq!(missing(&report, Some("blocks")), blocks);
        assert_eq!(report["fix"]["verdict"], "proved");
    }
}

/// The trace of the property that is violated, which must be the only one.
fn violation(protocol: &Value, property: usize) -> Value {
    let mut report = check(protocol, &[]).json();
    assert_eq!(report["properties"][1 - property]["verdict"], "proved");
    assert_eq!(report["properties"][property]["verdict"], "violated");
    assert_eq!(report["missing"], json!([]));
    report["properties"][property].take()
}

#[test]
fn one_step_that_gives_up_is_found() {
    let mut protocol = chain();
    steps(&mut protocol, 17)[3]["onNotFound"][0]["onError"] = json!("abort");
    let property = violation(&protocol, 0);
    let trace = property["trace"]["steps"].as_array().unwrap();
    let aborts = trace.iter().filter(|step| step["then"] == "aborts");
    assert_eq!(Vec::from_iter(aborts.map(|step| &step["task"])), ["r17"]);
    // The real makers ran, and the tasks behind it are stuck.
    assert!(trace.iter().any(|step| step["task"] == "r3"));
    assert_eq!(property["problems"].as_array().unwrap().len(), 13);
}

#[test]
fn an_object_that_someone_deletes_is_found() {
    let mut protocol = chain();
    let delete = json!({"delete": "configmaps/output-17", "in": "$tenant"});
    protocol["actors"]["tenant"]["tasks"]["tidy"] = json!([delete]);
    assert_eq!(
        violation(&protocol, 0)["problems"][0],
        "operator.r18 is not done"
    );
}

#[test]
fn two_tasks_that_wait_for_each_other_are_found() {
    let mut protocol = chain();
    steps(&mut protocol, 28).insert(1, json!({"await": "configmaps/output-29", "in": "$tenant"}));
    let problems = json!(["operator.r28 is not done", "operator.r29 is not done"]);
    assert_eq!(violation(&protocol, 0)["problems"], problems);
}

#[test]
fn an_invariant_that_only_a_fault_breaks_is_found() {
    let mut protocol = chain();
    let subjects = json!([{"kind": "ServiceAccount", "name": "worker", "namespace": "$tenant"}]);
    let grant = json!({
        "create": "clusterrolebindings.rbac.authorization.k8s.io/worker-$tenant",
        "object": {"roleRef": {"kind": "ClusterRole", "name": "cluster-admin"}, "subjects": subjects},
    });
    let once = json!({"create": "secrets/once", "in": "$tenant", "onExists": [grant]});
    let wait = json!({"await": "configmaps/output-17", "in": "$tenant"});
    let tasks = json!({"seed": [wait, once]});
    protocol["actors"]["helper"] =
        json!({"as": "admin", "groups": ["system:masters"], "tasks": tasks});
    let trace = violation(&protocol, 1)["trace"]["steps"].take();
    let last = trace.as_array().unwrap().last().unwrap();
    assert!(
        last["action"]
            .as_str()
            .unwrap()
            .starts_with("create clusterrolebindings")
    );
}

#[test]
fn an_unknown_verdict_names_the_tangle_and_the_refusals() {
    let mut protocol = protocol(30, Shape::Apart, 2);
    for task in 4..9 {
        let labels = json!({"turn": format!("r{task}")});
        let mark = json!({"patch": "configmaps/board", "in": "platform", "labels": labels});
        let look = json!({"await": "configmaps/board", "in": "platform", "labels": {"turn": "r4"}});
        let is_first = task == 4;
        steps(&mut protocol, task).insert(1, if is_first { mark } else { look });
        steps(&mut protocol, task).insert(1, json!({"delete": "secrets/lock", "in": "platform"}));
        steps(&mut protocol, task).insert(
            1,
            json!({"create": "secrets/lock", "in": "platform", "onExists": "error"}),
        );
    }
    let mut held = permissions();
    held.retain(|it| it != "watch services");
    held.extend(["patch configmaps", "delete secrets"].map(str::to_owned));
    let output = folder(&protocol, &held).run(&[&CHECK[..], &["--max-states=5000"]].concat());
    let report = output.json();
    assert_eq!(output.code, 3);
    assert_eq!(missing(&report, None), ["watch services".to_owned()].into());
    let problems = report["properties"][0]["problems"].to_string();
    for part in [
        "operator.r4",
        "operator.r8",
        "secrets/lock in platform",
        "configmaps/board",
    ] {
        assert!(problems.contains(part), "{problems}");
    }
    assert!(!problems.contains("operator.r9"), "{problems}");
}

#[test]
fn a_role_too_wide_to_hold_takes_escalate() {
    let words = |letter: char| Vec::from_iter((0..300).map(|number| format!("{letter}{number}")));
    let rule = json!({"verbs": words('v'), "apiGroups": words('g'), "resources": words('r'), "resourceNames": words('n')});
    let create = json!({"create": "roles.rbac.authorization.k8s.io/wide", "in": "platform", "object": {"rules": [rule]}});
    let actor =
        json!({"as": "system:serviceaccount:platform:operator", "tasks": {"grant": [create]}});
    let protocol = json!({"protocol": "wide", "actors": {"operator": actor}, "goals": {"made": {"done": "operator.grant"}}});
    let report = check(&protocol, &[]).json();
    let escalate = "escalate roles.rbac.authorization.k8s.io".to_owned();
    assert_eq!(missing(&report, None), [escalate].into());
}
