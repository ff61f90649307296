//! The answers of a real API server.

use std::fs::File;
use std::io::{BufRead, BufReader};

use flate2::read::GzDecoder;
use rbacproof_rbac::{Kind, NamespaceState, Object, Release, query};
use rbacproof_source::Source;
use serde_json::{Value, json};

const NAMESPACES: [&str; 7] = [
    "team-a",
    "team-b",
    "ops",
    "default",
    "kube-system",
    "kube-public",
    "kube-node-lease",
];

fn object(manifest: &Value) -> Object {
    Object::from_json(
        Kind::from_name(manifest["kind"].as_str().unwrap()).unwrap(),
        manifest,
    )
    .unwrap()
}

/// The version of the server that gave most of the answers.
fn recorded() -> Release {
    "1.34".parse().unwrap()
}

/// Compares every answer in the file, and counts them.
fn replay(file: &str, release: Release) -> usize {
    let path = format!(
        "{}/../tests/data/rbac-corpus/{file}",
        env!("CARGO_MANIFEST_DIR")
    );
    let namespaces = query::Namespaces::default().with(NamespaceState::Active, NAMESPACES);
    let mut count = 0;
    for line in BufReader::new(GzDecoder::new(File::open(path).unwrap())).lines() {
        let world: Value = serde_json::from_str(&line.unwrap()).unwrap();
        let objects: Vec<_> = world["objects"]
            .as_array()
            .unwrap()
            .iter()
            .map(object)
            .collect();
        let requests = world["requests"].as_array().unwrap();
        let calls = Source::new(
            file,
            requests
                .iter()
                .map(|request| format!("{request}\n"))
                .collect::<String>(),
        );

        // The index and the changes laid over it are two ways to the same answers.
        let indexed = release.policy().with(objects.clone());
        let changed = objects
            .into_iter()
            .fold(release.policy(), |policy, object| {
                policy.put_unaggregated(object)
            });
        for policy in [indexed, changed.aggregated()] {
            let replies = query::batch(&policy, &calls, &namespaces).unwrap();
            assert_eq!(replies.len(), requests.len());
            for (reply, request) in replies.iter().zip(requests) {
                assert_eq!(
                    json!(reply),
                    request["expect"],
                    "{}: {request}",
                    world["name"]
                );
            }
        }
        count += requests.len();
    }
    count
}

#[test]
fn named_pitfalls_get_the_recorded_answers() {
    assert_eq!(replay("pitfalls.jsonl.gz", recorded()), 371);
}

#[test]
fn random_worlds_get_the_recorded_answers() {
    assert_eq!(replay("random.jsonl.gz", recorded()), 10_000);
}

#[test]
fn default_policy_aggregates_to_what_the_server_holds() {
    let list: Value = serde_json::from_str(include_str!(
        "../../../tests/data/rbac-corpus/default-policy.json"
    ))
    .unwrap();
    let policy = recorded().policy();
    assert_eq!(policy.objects().count(), 131);
    for recorded in list["items"].as_array().unwrap().iter().map(object) {
        assert_eq!(
            policy.get(recorded.kind, &recorded.namespace, &recorded.name),
            Some(&recorded)
        );
        assert_eq!(recorded.validate(), Ok(()));
        assert_eq!(object(&recorded.to_json()), recorded);
    }
}

#[test]
fn malformed_labels_and_selectors_get_the_recorded_answers() {
    assert_eq!(replay("syntax.jsonl.gz", recorded()), 28);
}

#[test]
fn older_releases_get_their_own_recorded_answers() {
    for release in Release::all().filter(|release| *release < recorded()) {
        assert_eq!(replay(&format!("{release}.jsonl.gz"), release), 399);
    }
}
