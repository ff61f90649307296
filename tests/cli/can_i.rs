//! `can-i` and `who-can`, as a person uses them.

use serde_json::json;

use crate::support::{Output, assert_refused, run_with_input};

const OPERATOR: &str = "--as system:serviceaccount:ops:operator";
const WORKER: &str = "--object examples/can-i/worker.yaml";

fn ask_with_input(line: &str, input: &str) -> Output {
    let line = format!("{line} -f examples/can-i/rbac.yaml");
    let mut output = run_with_input(&Vec::from_iter(line.split(' ')), input);
    output.stdout = output.stdout.replace("examples/can-i/", "");
    output
}

fn ask(line: &str) -> Output {
    ask_with_input(line, "")
}

fn operator(question: &str) -> Output {
    ask(&format!("can-i {question} {OPERATOR}"))
}

#[track_caller]
fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}

#[test]
fn takes_its_arguments_as_kubectl_does() {
    for (question, allowed) in [
        ("get deployments -n shop", true),
        ("get deploy/web -n shop", true),
        ("get Deployment -n shop", true),
        ("get deployment.apps -n shop", true),
        ("get deployments.v1.apps -n shop", true),
        ("get deployments.example.com -n shop", false),
        ("get deploy --subresource scale -n shop", false),
        ("get deploy", false),
        ("get deploy -A", false),
        ("get secret/tls -n shop", true),
        ("get secrets -n shop", false),
        ("get * -n shop", false),
        ("get /healthz", true),
        ("post /healthz", false),
        ("list nodes -n shop", false),
    ] {
        let output = operator(question);
        let expected = if allowed {
            (0, Some("yes"))
        } else {
            (1, Some("no"))
        };
        assert_eq!(
            (output.code, output.stdout.lines().next()),
            expected,
            "{question}"
        );
    }
    let quiet = operator("get deploy -q");
    assert_eq!((quiet.code, quiet.stdout.as_str()), (1, ""));
}

#[test]
fn needs_no_manifests() {
    let output = run_with_input(
        &[
            "can-i",
            "*",
            "*",
            "--as",
            "root",
            "--as-group",
            "system:masters",
        ],
        "",
    );
    assert_says(
        &output.stdout,
        "yes\n  members of `system:masters` may do anything\n",
    );
}

#[test]
fn a_yes_follows_an_aggregated_rule_to_its_line() {
    let output = ask("can-i get widgets.example.com -n shop --as alice --as-group developers");
    assert_eq!(
        output.stdout,
        r#"yes
  RoleBinding shop/developers (rbac.yaml:24)
    binds ClusterRole edit (built in)
    which aggregates ClusterRole widgets (rbac.yaml:16)
    rule 1 (rbac.yaml:22): {apiGroups: ["example.com"], resources: ["widgets"], verbs: ["get"]}
"#
    );
}

#[test]
fn a_no_names_the_nearest_miss() {
    for (question, miss) in [
        (
            "watch deploy -n shop",
            "but the rule lacks the verb `watch`",
        ),
        (
            "get deploy -n ops",
            "but the binding counts only in `shop`, not in `ops`",
        ),
        ("list pods -A", "this request needs a ClusterRoleBinding"),
        (
            "get pods --subresource log -n shop",
            "but the rule lacks the resource `pods/log`",
        ),
        (
            "get secrets/other -n shop",
            "but the rule lacks the name `other`",
        ),
        ("get secrets -n shop", "but the rule is limited to names"),
        (
            "get pods.metrics.k8s.io -n shop",
            "but the rule lacks the API group `metrics.k8s.io`",
        ),
        (
            "create jobs -n batch",
            "refers to Role job, which does not exist",
        ),
        (
            "create jobs -n batch",
            "Role batch/jobs (rbac.yaml:30) would allow it",
        ),
        ("delete configmaps -n shop", "no rule bound to"),
    ] {
        assert_says(&operator(question).stdout, miss);
    }
    assert_says(
        &ask("can-i get pods -n shop --as system:serviceaccount:shop:operator").stdout,
        "but the binding names ServiceAccount ops/operator, not ServiceAccount shop/operator",
    );
    assert_says(
        &ask("can-i get pods -n shop --as ops/operator").stdout,
        "not User ops/operator",
    );
}

#[test]
fn warns_of_slips_in_the_question() {
    for (question, id, help) in [
        ("frobnicate pods", "unknown-verb", "never asks"),
        (
            "get widgets.example.org",
            "unknown-resource",
            "`widgets.example.com`",
        ),
        ("get nodes -n shop", "cluster-scoped", "`-n` is ignored"),
        ("get pods/log", "name-is-subresource", "--subresource log"),
        ("create pods/web", "named-create", "`create pods`"),
    ] {
        let stderr = operator(question).stderr;
        assert_says(&stderr, &format!("warning[{id}]"));
        assert_says(&stderr, help);
    }
    for question in [
        "get widgets.example.com",
        "impersonate users",
        "bind clusterroles/view -n shop",
    ] {
        let stderr = operator(question).stderr;
        assert!(
            !stderr.contains("[unknown-") && !stderr.contains("[cluster-scoped]"),
            "{stderr}"
        );
    }
}

#[test]
fn an_object_faces_the_escalation_check() {
    assert_eq!(operator("create roles -n shop").code, 0);
    let output = operator(&format!("create {WORKER} -n shop"));
    assert_eq!(output.code, 1);
    assert_says(
        &output.stdout,
        r#"{APIGroups:[""], Resources:["pods"], Verbs:["watch"]}"#,
    );
    assert_says(
        &output.stdout,
        "escalate roles.rbac.authorization.k8s.io in shop",
    );
}

#[test]
fn objects_are_written_in_order() {
    let role = r#"{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "r"}}"#;
    let binding = r#"{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding",
        "metadata": {"name": "b"}, "roleRef": {"kind": "Role", "name": "r"}}"#;
    let create = |input: &str| {
        ask_with_input(
            &format!("can-i create --object - -n shop {OPERATOR}"),
            input,
        )
    };
    assert_eq!(create(&format!("{role}\n{binding}")).code, 0);
    assert_says(
        &create(&format!("{binding}\n{role}")).stdout,
        "it is Role `r` that is absent",
    );
}

#[test]
fn a_write_needs_a_living_namespace() {
    let apply = |rest: &str| {
        ask(&format!(
            "can-i apply {WORKER} --as root --as-group system:masters {rest}"
        ))
    };
    assert_eq!(apply("-n shop").code, 0);
    assert_says(
        &apply("-n elsewhere").stdout,
        r#"namespaces "elsewhere" not found"#,
    );
    assert_says(
        &apply("-n shop --terminating shop").stdout,
        "because it is being terminated",
    );
}

#[test]
fn lists_what_a_user_may_do() {
    let stdout = operator("--list -n shop").stdout;
    let rows = Vec::from_iter(
        stdout
            .lines()
            .map(|row| Vec::from_iter(row.split_whitespace()).join(" ")),
    );
    assert_eq!(
        rows[0],
        "Resources Non-Resource URLs Resource Names Verbs From"
    );
    assert_eq!(
        rows[1],
        "deployments.apps [] [] [get list] RoleBinding shop/operator (rbac.yaml:5)"
    );
    assert_says(
        &rows.join("\n"),
        "secrets [] [tls] [get] RoleBinding shop/operator (rbac.yaml:7)",
    );
    assert!(!operator("--list").stdout.contains("deployments"));
}

#[test]
fn who_can_gives_each_subject_its_binding() {
    let text = ask("who-can get secrets/tls -n shop").stdout;
    assert_says(&text, "Group developers");
    assert_says(&text, "RoleBinding shop/operator (rbac.yaml:10)");
    assert!(
        !ask("who-can get secrets/other -n shop")
            .stdout
            .contains("ops/operator")
    );

    let json = ask("who-can get secrets/tls -n shop --format json").json();
    let operator = json["subjects"]
        .as_array()
        .unwrap()
        .iter()
        .find(|subject| subject["name"] == "operator")
        .unwrap();
    assert_eq!(operator["binding"]["namespace"], "shop");
    assert_eq!(operator["rule"], json!({"file": "rbac.yaml", "line": 7}));
}

#[test]
fn a_users_text_cannot_steer_the_terminal() {
    let output = ask("can-i \x1b[2J pods/\x1b[2J --as \x1b[2J");
    assert_eq!(output.code, 1);
    assert!(!output.stdout.contains('\x1b') && !output.stderr.contains('\x1b'));
}

#[test]
fn bad_usage_is_exit_2() {
    for (line, cause) in [
        ("can-i get pods".to_owned(), "--as"),
        ("can-i get --as a".to_owned(), "TYPE[/NAME]"),
        (
            "can-i get /healthz --subresource log --as a".to_owned(),
            "has no `--subresource`",
        ),
        (
            "can-i get pods --list --as a".to_owned(),
            "cannot be used with",
        ),
        ("can-i --batch - -f -".to_owned(), "only once"),
        (
            format!("can-i delete {WORKER} --as a"),
            "does not go with the verb `delete`",
        ),
        (
            format!("can-i create rolebindings {WORKER} --as a"),
            "holds no role or binding that is",
        ),
    ] {
        let output = ask(&line);
        assert_eq!((output.code, output.stdout.as_str()), (2, ""), "{line}");
        assert_says(&output.stderr, cause);
    }
}

#[test]
fn a_question_that_no_request_is_like_gets_no_answer() {
    for (question, help) in [
        ("lsit pods", "`list`"),
        ("get secerts", "`secrets`"),
        ("get widgets", "`widgets.example.com`"),
        ("get deploymnets.apps", "`deployments`"),
    ] {
        assert_refused(&operator(question), &[help]);
        assert_refused(&ask(&format!("who-can {question}")), &[help]);
    }
}

#[test]
fn a_grant_on_pods_gives_no_yes_for_their_logs() {
    assert_refused(&operator("get pods/log -n shop"), &["--subresource log"]);
    assert_refused(&ask("who-can create pods/exec"), &["--subresource exec"]);
    assert_eq!(operator("get pods/log --subresource= -n shop").code, 0);
}

const CREATOR: &str = "
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: creator}, rules: [
  {apiGroups: [''], resources: [configmaps], resourceNames: [settings], verbs: [create, patch]},
  {apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: [create, patch]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: creator},
  roleRef: {kind: ClusterRole, name: creator}, subjects: [{kind: User, name: ci}]}";

#[test]
fn a_grant_by_name_gives_no_yes_for_a_create() {
    let output = ask_with_input("can-i create configmaps/settings --as ci -f -", CREATOR);
    assert_eq!(output.code, 1, "{output:#?}");
}

#[test]
fn every_object_of_a_file_has_to_be_authorized() {
    let objects = "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: a}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}";
    let folder = crate::support::Folder::with(&[("rbac.yaml", CREATOR), ("app.yaml", objects)]);
    let ask = |question: &[&str]| {
        let rest = ["--object=app.yaml", "--as=ci", "-f=rbac.yaml"];
        folder.run(&[&["can-i"], question, &rest].concat())
    };
    let refused = ask(&["create"]);
    assert_eq!(refused.code, 1);
    assert_says(
        &refused.stdout,
        "ConfigMap settings (app.yaml:3): refused (403)",
    );
    assert_eq!(ask(&["create", "roles"]).code, 0);
    assert_eq!(ask(&["apply"]).code, 0);
}
