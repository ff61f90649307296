//! What the reader's results look like from the command line.

use crate::support::{Folder, Output, assert_refused, run_with_input};

const BINDING: &str = "apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: viewer}
roleRef: {kind: ClusterRole, name: view}
subjects: [{kind: User, name: app}]
";

fn can_app_get_pods(input: &str) -> Output {
    let args = [
        "can-i", "get", "pods", "--as", "app", "-n", "default", "-f", "-",
    ];
    run_with_input(&args, input)
}

#[test]
fn reads_standard_input_and_warns_on_standard_error() {
    let output = can_app_get_pods(BINDING);
    assert_eq!(output.code, 0, "{output:#?}");
    assert!(output.stdout.starts_with("yes") && !output.stdout.contains("warning"));
    assert!(
        output.stderr.contains("warning[default-namespace]") && output.stderr.contains("<stdin>:1")
    );
}

#[test]
fn bad_input_is_exit_code_2() {
    for (input, cause) in [
        ("", "no objects in standard input"),
        (&BINDING.replace("subjects", "subject"), "<stdin>:5:1"),
    ] {
        let output = can_app_get_pods(input);
        assert_eq!((output.code, &*output.stdout), (2, ""));
        assert!(output.stderr.contains(cause), "{output:#?}");
    }
}

#[test]
fn an_empty_pipe_is_an_error_beside_a_file_and_as_a_batch() {
    let folder = Folder::with(&[("a.yaml", BINDING)]);
    assert_refused(
        &folder.run(&["audit", "-", "a.yaml"]),
        &["no objects in standard input"],
    );
    assert_refused(&folder.run(&["can-i", "--batch", "-"]), &["no requests"]);
}

#[test]
fn stray_text_is_named_as_the_cause() {
    let logged = format!(
        "WARNING: Kubernetes configuration file is group-readable. Location: x\n---\n{BINDING}"
    );
    assert_refused(&can_app_get_pods(&logged), &["Helm", "2>&1"]);
    assert_refused(
        &can_app_get_pods(&BINDING.replace("User", "“User”")),
        &["curly quotes"],
    );
}

#[test]
fn what_editors_and_macos_leave_in_a_folder_is_skipped() {
    let folder = Folder::with(&[
        ("m/a.yaml", BINDING),
        ("m/._a.yaml", "\0\u{5}"),
        ("m/.vscode/settings.json", "{\"a\": 1}"),
    ]);
    assert_eq!(folder.run(&["who-can", "get", "pods", "-f", "m"]).code, 0);
}

#[test]
fn a_batch_warns_of_keys_and_verbs_that_mean_nothing() {
    let line = r#"{"user": "app", "verb": "GET", "resource": "pods", "ns": "shop"}"#;
    let stderr = run_with_input(&["can-i", "--batch", "-"], line).stderr;
    assert!(
        stderr.contains("`ns` is ignored") && stderr.contains("did you mean `get`?"),
        "{stderr}"
    );
}

#[test]
fn a_name_cannot_start_a_workflow_command_and_utf_16_gets_no_diff() {
    let protocol = "{protocol: p, goals: {ok: {done: a.run}},
        actors: {a: {as: '::error::x', tasks: {run: [{get: pods/a, in: default}]}}}}";
    let folder = Folder::with(&[("a.yaml", BINDING), ("p.yaml", protocol)]);
    let output = folder.run(&["check", "a.yaml", "-p", "p.yaml"]);
    assert_eq!(output.code, 1);
    assert!(
        !output
            .stdout
            .lines()
            .any(|line| line.trim_start().starts_with("::"))
    );
    let utf16 = Vec::from_iter(
        format!("\u{feff}{BINDING}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes),
    );
    std::fs::write(folder.path().join("a.yaml"), utf16).unwrap();
    assert_refused(
        &folder.run(&["fix", "a.yaml", "-p", "p.yaml", "--diff"]),
        &["UTF-16"],
    );
}

#[test]
fn a_curly_quote_in_a_name_gets_a_warning() {
    for (name, curly) in [
        ("app", "“app”"),
        ("viewer", "view’er"),
        ("view}", "‘view’}"),
    ] {
        let output = can_app_get_pods(&BINDING.replacen(name, curly, 1));
        assert!(
            output.stderr.contains("warning[curly-quote]"),
            "{output:#?}"
        );
    }
    assert!(!can_app_get_pods(BINDING).stderr.contains("curly"));
}
