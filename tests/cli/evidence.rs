//! What a report holds for a reviewer: the rule behind each call, the objects, and who needs what.

use serde_json::{Value, json};

use crate::support::{Folder, on_stage};

fn report(stage: usize) -> Value {
    on_stage("check", stage, &["--format", "json"]).json()
}

/// The report on a protocol in which an administrator takes these steps.
fn as_admin(steps: &str) -> Value {
    let actor = format!("{{as: admin, groups: ['system:masters'], tasks: {{work: {steps}}}}}");
    let protocol =
        format!("{{protocol: p, actors: {{a: {actor}}}, goals: {{g: {{done: a.work}}}}}}");
    let namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}";
    let folder = Folder::with(&[("p.yaml", &protocol), ("m.yaml", namespace)]);
    (folder.run(&["check", "m.yaml", "-p", "p.yaml", "--format", "json"])).json()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

fn step<'a>(trace: &'a Value, action: &str) -> &'a Value {
    let mut steps = items(&trace["steps"]);
    steps
        .find(|step| step["action"].as_str().unwrap().starts_with(action))
        .unwrap()
}

fn need<'a>(report: &'a Value, user: &str, verb: &str, resource: &str) -> &'a Value {
    let is_wanted = |need: &&Value| {
        need["user"].as_str().unwrap().ends_with(user)
            && need["verb"] == verb
            && need["resource"] == resource
    };
    items(&report["needs"]).find(is_wanted).unwrap()
}

#[test]
fn only_a_proof_comes_with_an_example() {
    assert!(report(2)["example"].is_null());
    let proof = report(3);
    assert!(items(&proof["example"]["steps"]).all(|step| step["code"] != 403));
    assert_eq!(step(&proof["example"], "get packages")["code"], 200);
}

#[test]
fn a_refused_call_has_no_grant_and_an_allowed_one_names_its_rule() {
    let report = report(2);
    let trace = &report["properties"][0]["trace"];
    assert_eq!(
        items(&trace["steps"]).last().unwrap()["decisions"],
        json!([{"requests": ["list namespaces"], "reason": "call", "grant": null}])
    );
    let grant = &step(trace, "get packages")["decisions"][0]["grant"];
    assert_eq!(
        grant["binding"],
        "RoleBinding tenant/fission-fetcher-rolebinding-abc123"
    );
    assert_eq!(grant["provisioned"], true);
}

#[test]
fn writing_a_role_takes_all_that_it_grants() {
    let report = report(3);
    let decisions = items(&step(&report["example"], "create roles")["decisions"]);
    let held = decisions.filter(|decision| decision["reason"] == "escalation");
    let mut held: Vec<_> = held
        .flat_map(|decision| items(&decision["requests"]))
        .map(|request| request.as_str().unwrap())
        .collect();
    held.sort_unstable();
    assert_eq!(
        held,
        [
            "create events in tenant",
            "get configmaps in tenant",
            "get packages.fission.io in tenant",
            "get pods in tenant",
            "get secrets in tenant"
        ]
    );
}

#[test]
fn an_object_has_a_version_for_each_change() {
    let report = report(3);
    let mut objects = items(&report["example"]["objects"]);
    let namespace = objects.find(|history| history["object"] == "namespaces/tenant");
    assert_eq!(
        namespace.unwrap()["versions"],
        json!([
            {"after": 0, "copies": 0},
            {"after": 1, "copies": 1},
            {"after": 2, "copies": 1, "metadata": ["fission.io/managed=true"]},
        ])
    );
}

#[test]
fn an_object_shows_what_holds_up_its_deletion() {
    let report = as_admin(
        "[{create: configmaps/c, in: shop},
          {update: configmaps/c, in: shop, addFinalizer: example.com/key},
          {delete: configmaps/c, in: shop}]",
    );
    let mut objects = items(&report["example"]["objects"]);
    let object = objects.find(|history| history["object"] == "configmaps/c in shop");
    assert_eq!(
        object.unwrap()["versions"][3]["metadata"],
        json!(["finalizer example.com/key", "a deletion timestamp"])
    );
}

#[test]
fn an_update_needs_create_only_if_nothing_else_makes_the_object() {
    let verbs = |steps| -> Vec<_> {
        let report = as_admin(steps);
        items(&report["needs"])
            .map(|need| need["verb"].clone())
            .collect()
    };
    let updated = "[{create: services/web, in: shop}, {update: services/web, in: shop}]";
    assert_eq!(verbs(updated), ["create", "update"]);
    assert_eq!(
        verbs("[{apply: services/web, in: shop}]"),
        ["patch", "create"]
    );
}

#[test]
fn needs_are_the_same_whatever_is_granted_and_however_far_a_run_gets() {
    let permissions = |report: &Value| -> Vec<_> {
        let keys = ["user", "verb", "apiGroup", "resource", "name", "namespace"];
        let needs = items(&report["needs"]);
        needs
            .map(|need| keys.map(|key| need[key].clone()))
            .collect()
    };
    let (broken, fixed) = (report(0), report(3));
    assert_eq!(permissions(&broken), permissions(&fixed));
    assert!(items(&fixed["needs"]).all(|need| need["grant"].is_object()));

    let events = need(&broken, "executor", "create", "events");
    assert_eq!(events["effect"], "blocks");
    assert_eq!(events["uses"][0]["reason"], "escalation");
    let watch = need(&broken, "router", "watch", "namespaces");
    assert_eq!(watch["effect"], "degrades");
    let flagged = items(&broken["needs"]).filter(|need| need["effect"].is_string());
    assert_eq!(flagged.count(), items(&broken["missing"]).count());
}

#[test]
fn bind_stands_in_for_the_rules_of_a_role() {
    let protocol = "
        protocol: p
        actors:
          operator:
            as: alice
            tasks:
              share:
                - create: rolebindings.rbac.authorization.k8s.io/viewers
                  in: shop
                  object:
                    roleRef: {kind: ClusterRole, name: view}
                    subjects: [{kind: User, name: bob}]
        goals: {shared: {done: operator.share}}";
    let manifests = "
        apiVersion: v1
        kind: List
        items:
          - apiVersion: rbac.authorization.k8s.io/v1
            kind: ClusterRole
            metadata: {name: binder}
            rules: [{apiGroups: [rbac.authorization.k8s.io], resources: ['*'], verbs: [create, bind]}]
          - apiVersion: rbac.authorization.k8s.io/v1
            kind: ClusterRoleBinding
            metadata: {name: binder}
            roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: binder}
            subjects: [{kind: User, name: alice}]";
    let folder = Folder::with(&[("p.yaml", protocol), ("m.yaml", manifests)]);
    let report = (folder.run(&["check", "m.yaml", "-p", "p.yaml", "--format", "json"])).json();
    assert_eq!(items(&report["needs"]).count(), 2);
    let bind = need(&report, "alice", "bind", "clusterroles");
    assert_eq!(bind["name"], "view");
    assert_eq!(bind["grant"]["location"]["line"], 8);
}
