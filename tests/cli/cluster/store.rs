//! What the server refuses to store. Each line of `store-answers.jsonl` has some steps, and the
//! answer of kube-apiserver 1.34 to the last.

use serde_json::{Value, json};

use super::regressions::answers;
use crate::control_plane::ControlPlane;

fn rows() -> impl Iterator<Item = Value> {
    let lines = include_str!("../../data/store-answers.jsonl").lines();
    lines.map(|line| serde_json::from_str(line).unwrap())
}

fn steps(row: &Value) -> &[Value] {
    row["steps"].as_array().unwrap()
}

/// The model's answer to the last step has this code, and but for each `…`, this message.
#[track_caller]
fn assert_model_says(steps: &[Value], code: &Value, message: &Value) {
    let written = Vec::from_iter(steps.iter().map(Value::to_string)).join(", ");
    let answers = answers(&written);
    let answer = answers
        .get(steps.len() - 1)
        .unwrap_or_else(|| panic!("{written}: {answers:#?}"));
    // Several reasons come in brackets.
    let pattern = regex::escape(answer).replace("is invalid: ", r"is invalid: (\[.*)?");
    let pattern = format!("(?s)^{}(,.*\\]|\\])?$", pattern.replace('…', ".*"));
    let real = format!("{code} {}", message.as_str().unwrap_or_default());
    assert!(
        regex::Regex::new(&pattern).unwrap().is_match(&real),
        "{written}\nmodel:  {answer}\nserver: {real}"
    );
}

#[test]
fn the_model_gives_the_recorded_answers() {
    for row in rows() {
        assert_model_says(steps(&row), &row["code"], &row["message"]);
    }
}

/// The server's code and message.
fn send(plane: &ControlPlane, step: &Value) -> (Value, Value) {
    let (verb, target) = step.as_object().unwrap().iter().next().unwrap();
    let target = target.as_str().unwrap();
    let (patch, mut object) = (step["object"].to_string(), step["object"].clone());
    object["metadata"]["name"] = json!(target.split_once('/').unwrap().1);
    let args: &[&str] = match verb.as_str() {
        "create" => &["create", "--validate=false", "-f-"],
        "apply" => &[
            "apply",
            "--server-side",
            "--force-conflicts",
            "--validate=false",
            "-f-",
        ],
        "patch" => &["patch", target, "--type=merge", "-p", &patch],
        _ => &["delete", target],
    };
    // At this level, kubectl logs each response in full.
    let output = plane.try_kubectl(&[args, &["-v=10"]].concat(), &object.to_string());
    if output.code != 0 {
        let mut lines = output.stderr.lines().map(str::trim);
        let status = lines.rfind(|line| line.starts_with(r#"{"kind":"Status""#));
        let status: Value = serde_json::from_str(status.unwrap()).unwrap();
        return (status["code"].clone(), status["message"].clone());
    }
    if target.starts_with("customresourcedefinitions") {
        plane.kubectl(&["wait", "--for=condition=Established", target], "");
    }
    let (_, status) = output.stderr.rsplit_once("status=\"").unwrap();
    (status[..3].parse().unwrap(), Value::Null)
}

#[test]
#[ignore = "needs etcd, kube-apiserver and kubectl"]
fn a_real_server_gives_them_too() {
    let plane = ControlPlane::start_with(&[("CONTROLLERS", "")]);
    plane.kubectl(&["create", "serviceaccount", "default"], "");
    for row in rows() {
        let answers = Vec::from_iter(steps(&row).iter().map(|step| send(&plane, step)));
        let (code, message) = answers.last().unwrap();
        assert_eq!(*code, row["code"], "{row}: {answers:#?}");
        assert_model_says(steps(&row), code, message);
    }
}
