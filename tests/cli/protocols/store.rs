//! Writes that the stored objects rule out: by their order, their tenant, or the manifests.

use rbacproof_model::{Protocol, Setup};
use rbacproof_properties::{Options, Verdict, check};
use rbacproof_rbac::Manifests;
use rbacproof_source::Source;

use super::{BASE, Scenario, finishes};

const DOOR: &str = "object: {spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}}";

fn says(manifests: &str, task: &str) -> String {
    Scenario {
        task,
        manifests,
        grants: "* *.*",
        ..BASE
    }
    .says()
}

#[test]
fn each_collision_ends_as_on_a_real_server() {
    super::cases::assert_hold("tests/data/collision-cases", 6);
}

#[test]
fn the_manifests_give_the_first_value_of_an_immutable_field() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: ops}, immutable: true, data: {a: MQ==}}";
    for (write, verdict) in [
        ("patch: secrets/s, object: {stringData: {a: '1'}}", "proved"),
        ("update: secrets/s, labels: {a: b}", "proved"),
        (
            "apply: secrets/s, object: {stringData: {a: '2'}}",
            "violated",
        ),
        ("update: secrets/s, object: {data: {}}", "violated"),
        (
            "update: secrets/s, object: {type: example.com/key}",
            "violated",
        ),
    ] {
        assert_eq!(
            says(secret, &format!("[{{{write}, in: ops}}]")),
            verdict,
            "{write}"
        );
    }
}

#[test]
fn a_patch_of_a_list_may_leave_items_and_fields_out() {
    let with = |container: &str| {
        finishes(&format!(
            "{{create: pods/p, in: $tenant, object: {{spec: {{containers: [{{name: a, image: i, args: [x]}}, {{name: b, image: i}}]}}}}}},
             {{patch: pods/p, in: $tenant, object: {{spec: {{containers: [{{name: b, image: j}}]}}}}}},
             {{patch: pods/p, in: $tenant, object: {{spec: {{containers: [{container}]}}}}}}"
        ))
    };
    assert!(with("{name: a, image: j}"));
    assert!(!with("{name: a, args: [z]}"));
}

#[test]
fn a_service_of_the_manifests_holds_its_node_port() {
    let service = "{apiVersion: v1, kind: Service, metadata: {name: old, namespace: ops}, spec: {type: NodePort, ports: [{port: 1, nodePort: 30080}]}}";
    let create = format!("{{create: services/door, in: ops, {DOOR}}}");
    assert_eq!(says(service, &format!("[{create}]")), "violated");
    let after_delete = format!("[{{delete: services/old, in: ops}}, {create}]");
    assert_eq!(says(service, &after_delete), "proved");
}

#[test]
fn an_object_takes_no_second_controller() {
    let with = |first: &str, second: &str| {
        finishes(&format!(
            "{{{first}: secrets/s, in: $tenant, owner: configmaps/kube-root-ca.crt}}, {{{second}, in: $tenant}}"
        ))
    };
    assert!(with(
        "create",
        "update: secrets/s, owner: configmaps/kube-root-ca.crt"
    ));
    assert!(with(
        "create",
        "apply: secrets/s, owner: configmaps/kube-root-ca.crt"
    ));
    assert!(!with(
        "create",
        "update: secrets/s, owner: namespaces/$tenant"
    ));
    assert!(!with(
        "create",
        "apply: secrets/s, owner: namespaces/$tenant"
    ));
    assert!(with("apply", "apply: secrets/s, owner: namespaces/$tenant"));

    let owned = "{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: ops,
      ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: a, uid: u, controller: IS}]}}";
    let adopt = "[{patch: secrets/s, in: ops, owner: configmaps/b}]";
    assert_eq!(says(&owned.replace("IS", "true"), adopt), "violated");
    assert_eq!(says(&owned.replace("IS", "false"), adopt), "proved");
}

#[test]
fn a_priority_class_that_nothing_makes_is_assumed_until_it_is_deleted() {
    let pod = "{create: pods/p, in: ops, object: {spec: {priorityClassName: high}}}";
    let task = &format!("[{pod}]");
    let report = Scenario {
        task,
        grants: "* *.*",
        ..BASE
    }
    .report();
    let assumed = report["coverage"]["assumed"].to_string();
    assert!(
        assumed.contains("priorityclasses.scheduling.k8s.io/high"),
        "{assumed}"
    );
    for verb in ["create", "delete"] {
        let class = format!("{{{verb}: priorityclasses.scheduling.k8s.io/high}}");
        let verdicts = [format!("[{class}, {pod}]"), format!("[{pod}, {class}]")];
        let is_proved = verdicts.map(|task| says("", &task) == "proved");
        assert_eq!(is_proved, [verb == "create", verb == "delete"]);
    }
}

/// In each, only the goal's own task is asked about, so a wrong cut would leave the other out.
#[test]
fn a_proof_in_parts_sees_what_other_tasks_store() {
    let sealed = |value| {
        format!(
            "{{apply: configmaps/c, in: default, object: {{immutable: true, data: {{a: {value}}}}}}}"
        )
    };
    let door = |name| format!("{{create: services/{name}, in: default, {DOOR}}}");
    let owned = |owner| format!("{{create: secrets/s, in: default, owner: namespaces/{owner}}}");
    let adopt = "{create: secrets/s, in: default}, {update: secrets/s, in: default, owner: namespaces/default}";
    for (own, other, verdict) in [
        (sealed("x"), sealed("x"), Verdict::Proved),
        (sealed("x"), sealed("z"), Verdict::Violated),
        (
            sealed("x"),
            sealed("z").replace("apply", "create"),
            Verdict::Violated,
        ),
        (
            door("a"),
            door("b").replace("30080", "30081"),
            Verdict::Proved,
        ),
        (door("a"), door("b"), Verdict::Violated),
        (adopt.to_owned(), owned("default"), Verdict::Proved),
        (adopt.to_owned(), owned("kube-system"), Verdict::Violated),
    ] {
        let text = format!(
            "protocol: p
actors: {{a: {{as: a, groups: ['system:masters'], tasks: {{own: [{own}], other: [{other}]}}}}}}
goals: {{g: {{done: a.own}}}}"
        );
        let protocol = Protocol::parse(&Source::new("p.yaml", &text), &[]).unwrap();
        let setup = Setup::new(protocol, Manifests::default());
        for whole_states in [0, 1000] {
            let options = Options {
                whole_states,
                ..Options::default()
            };
            assert_eq!(
                check(&setup, &options).unwrap().verdict(),
                verdict,
                "{text}"
            );
        }
    }
}
