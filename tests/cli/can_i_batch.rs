//! `can-i --batch`, against the recorded answers of a real API server.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};

use flate2::read::GzDecoder;
use serde_json::{Value, json};

use crate::support::{AS_REAL_SERVER, run_with_input};

const HEALTH: &str = r#"{"user": "alice", "verb": "get", "nonResourceURL": "/healthz"}"#;

/// Compares every answer in the file, and counts them.
fn replay(file: &str) -> usize {
    let corpus = File::open(format!(
        "{}/tests/data/rbac-corpus/{file}",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap();
    let folder = tempfile::tempdir().unwrap();
    let manifests = folder.path().join("world.json");
    let mut count = 0;
    for line in BufReader::new(GzDecoder::new(corpus)).lines() {
        let world: Value = serde_json::from_str(&line.unwrap()).unwrap();
        let mut items = world["objects"].as_array().unwrap().clone();
        items.extend(["team-a", "team-b", "ops"].map(
            |name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}),
        ));
        fs::write(
            &manifests,
            json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string(),
        )
        .unwrap();

        let requests = world["requests"].as_array().unwrap();
        let mut input = String::new();
        for mut request in requests.iter().cloned() {
            request.as_object_mut().unwrap().remove("expect");
            input += &format!("{request}\n");
        }
        let output = run_with_input(
            &[
                "can-i",
                "--batch",
                "-",
                AS_REAL_SERVER,
                "-f",
                manifests.to_str().unwrap(),
            ],
            &input,
        );
        assert_eq!(output.code, 0, "{}: {}", world["name"], output.stderr);
        assert_eq!(output.stdout.lines().count(), requests.len());
        for (answer, request) in output.stdout.lines().zip(requests) {
            let answer: Value = serde_json::from_str(answer).unwrap();
            assert_eq!(answer, request["expect"], "{}: {request}", world["name"]);
        }
        count += requests.len();
    }
    count
}

#[test]
fn named_pitfalls_get_the_recorded_answers() {
    assert_eq!(replay("pitfalls.jsonl.gz"), 371);
}

#[test]
fn random_worlds_get_the_recorded_answers() {
    assert_eq!(replay("random.jsonl.gz"), 10_000);
}

#[test]
fn reads_lines_as_people_save_them() {
    let nulls = r#"{"user":"a","groups":null,"verb":"get","resource":null,"nonResourceURL":"/api","note":1}"#;
    let input = format!("\u{feff}{HEALTH}\r\n\r\n  \n\u{feff}{nulls}");
    let output = run_with_input(&["can-i", "--batch", "-"], &input);
    assert_eq!(
        (output.code, output.stdout.as_str()),
        (0, "{\"code\":200}\n{\"code\":200}\n")
    );
}

#[test]
fn a_bad_line_is_named_and_nothing_is_answered() {
    let write = |rest: &str| {
        format!(
            r#"{{"user":"a","verb":"update","apiGroup":"rbac.authorization.k8s.io","resource":"roles",{rest}}}"#
        )
    };
    for (line, cause) in [
        (r#"{"user": "é"#.to_owned(), "not one JSON object"),
        ("[]".to_owned(), "must be a JSON object"),
        (
            r#"{"verb":"get","resource":"pods"}"#.to_owned(),
            "needs a `user`",
        ),
        (
            r#"{"user":"a","verb":"get"}"#.to_owned(),
            "needs a `resource` or",
        ),
        (
            r#"{"user":"a","groups":"b"}"#.to_owned(),
            "must be a list of strings",
        ),
        (
            r#"{"user":"a","namepsace":"b"}"#.to_owned(),
            "did you mean `namespace`?",
        ),
        (
            write(r#""object":{"rules":[{"verbs":"get"}]}"#),
            "`rules[0].verbs` must be a list",
        ),
        (
            write(r#""object":{"rules":[{"resourceName":[]}]}"#),
            "unknown field `rules[0].resourceName`",
        ),
        (
            write(r#""object":{"kind":"ClusterRole"}"#),
            "must be a Role",
        ),
        (
            write(r#""name":"a","object":{"metadata":{"name":"b"}}"#),
            "the request's is `a`",
        ),
        (write(r#""name":"a","object":{}"#), "needs a `namespace`"),
    ] {
        let output = run_with_input(&["can-i", "--batch", "-"], &format!("{HEALTH}\n\n{line}\n"));
        assert_eq!((output.code, output.stdout.as_str()), (2, ""), "{line}");
        assert!(
            output.stderr.contains(cause) && output.stderr.contains("<stdin>:3:"),
            "{}",
            output.stderr
        );
    }
}

#[test]
fn a_batch_without_a_request_is_bad_input() {
    for input in ["", "\n \n"] {
        let output = run_with_input(&["can-i", "--batch", "-"], input);
        crate::support::assert_refused(&output, &["no requests"]);
    }
}
