//! A real API server's admission of generated requests.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};

use flate2::read::GzDecoder;
use rbacproof_model::{Action, Model, Protocol, Setup, start_failures};
use rbacproof_rbac::Manifests;
use rbacproof_source::Source;
use serde_json::{Value, json};

const CORPUS: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../tests/data/admission-corpus/corpus.jsonl.gz"
);

/// How the model's answer compares with the server's.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Comparison {
    SameYes,
    SameRefusal,
    /// The model lets the request through, and lists an assumption that is false here.
    Assumed,
    Different(String),
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn manifests<'a>(objects: impl IntoIterator<Item = &'a Value>) -> Manifests {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": Vec::from_iter(objects)});
    let recorded = Manifests::of_release("1.34".parse().unwrap());
    Manifests::from_sources_over(
        &recorded,
        [Source::new("world.json", list.to_string())],
        None,
    )
    .unwrap()
}

/// The server goes through the bounds of a LimitRange in random order.
fn sorted(message: &str) -> Vec<&str> {
    if !message.contains(" usage per ") && !message.contains(" ratio per ") {
        return vec![message];
    }
    let mut words = Vec::from_iter(message.split(['[', ']', ',', ' ']));
    words.sort_unstable();
    words
}

/// The model of a protocol whose one step is the request.
fn model(world: &Manifests, request: &Value) -> Model {
    let (object, verb) = (&request["object"], text(&request["verb"]));
    let group = text(&object["apiVersion"]).rsplit_once('/');
    let group = group.map_or("", |(group, _)| group);
    let resource = world.catalog().by_kind(group, text(&object["kind"]));
    let resource = format!("{}.{group}", resource.unwrap().plural);
    let name = text(&object["metadata"]["name"]);
    let mut step = json!({
        verb: format!("{}/{name}", resource.trim_end_matches('.')),
        "in": object["metadata"]["namespace"],
        "subresource": request["subresource"],
        "object": (verb != "delete").then_some(object),
    });
    let fields = step.as_object_mut().unwrap();
    fields.retain(|_, value| !value.is_null());
    let protocol = json!({
        "protocol": "corpus",
        "actors": {"caller": {"as": request["user"], "tasks": {"call": [step]}}},
        "goals": {"done": {"done": "caller.call"}},
    });
    let protocol = Protocol::parse(&Source::new("p.json", protocol.to_string()), &[]).unwrap();
    Model::new(&Setup::new(protocol, world.clone())).unwrap()
}

fn compare_call(world: &Manifests, request: &Value) -> Comparison {
    let (model, expected) = (model(world, request), &request["expect"]);
    let event = model.narrate(&[Action::Step(0)]).remove(0);
    let is_assumed = model
        .assumed()
        .iter()
        .any(|it| it.what.contains("leaves out"));
    let is_same = expected["code"] == event.code.unwrap()
        && sorted(text(&expected["message"])) == sorted(&event.message);
    match (model.undecided(), is_same, event.message.is_empty()) {
        (Some(doubt), ..) => Comparison::Different(doubt.message().to_owned()),
        (_, true, true) => Comparison::SameYes,
        (_, true, false) => Comparison::SameRefusal,
        (_, false, true) if is_assumed => Comparison::Assumed,
        _ => Comparison::Different(format!("{:?} {}", event.code, event.message)),
    }
}

/// A pod of the manifests is known in full, so nothing about it may be assumed.
fn compare_start(objects: &[Value], request: &Value) -> Comparison {
    let world = manifests(objects.iter().chain([&request["object"]]));
    let failures = start_failures(&world, &[]);
    let reason = failures
        .first()
        .and_then(|it| it.message().split_once("cannot start: "));
    match (reason, request["expect"]["message"].as_str()) {
        (None, None) => Comparison::SameYes,
        (Some((_, reason)), Some(expected)) if reason == expected => Comparison::SameRefusal,
        _ => Comparison::Different(format!("{reason:?}")),
    }
}

#[test]
fn every_code_and_message_is_the_servers() {
    let fresh = std::env::var("RBACPROOF_ADMISSION_CORPUS").ok();
    let path = fresh.as_deref().unwrap_or(CORPUS);
    let lines = BufReader::new(GzDecoder::new(File::open(path).unwrap())).lines();
    let (mut counts, mut differences) = (BTreeMap::<_, usize>::new(), Vec::new());
    for line in lines {
        let world: Value = serde_json::from_str(&line.unwrap()).unwrap();
        let objects = world["objects"].as_array().unwrap();
        let read = manifests(objects);
        for (index, request) in world["requests"].as_array().unwrap().iter().enumerate() {
            let comparison = match request["inManifests"].as_bool() {
                Some(true) => compare_start(objects, request),
                _ => compare_call(&read, request),
            };
            if let Comparison::Different(ours) = comparison {
                let (name, theirs) = (&world["name"], &request["expect"]);
                differences.push(format!(
                    "{name} {index}\n  model:  {ours}\n  server: {theirs}"
                ));
            } else {
                *counts.entry(comparison).or_default() += 1;
            }
        }
    }
    assert!(
        differences.is_empty(),
        "{counts:?}\n{}",
        differences.join("\n")
    );
    let expected = [
        (Comparison::SameYes, 1621),
        (Comparison::SameRefusal, 1378),
        (Comparison::Assumed, 4),
    ];
    assert!(fresh.is_some() || counts == expected.into(), "{counts:?}");
}
