//! The Fission incident, stage by stage.

use rbacproof_rbac::{Manifests, User};
use rbacproof_source::Source;
use serde_json::{Value, json};

use crate::support::{Output, on_stage, run, run_with_input, stage};

const EXECUTOR: &str = "system:serviceaccount:fission:fission-executor";
const ROUTER: &str = "system:serviceaccount:fission:fission-router";
const RBAC: &str = "rbac.authorization.k8s.io";

/// A user, a verb, an API group and a resource.
type Grant = [&'static str; 4];

/// What the executor and the router need for their own calls.
const USED: [Grant; 13] = [
    [EXECUTOR, "list", "", "namespaces"],
    [EXECUTOR, "get", "", "serviceaccounts"],
    [EXECUTOR, "create", "", "serviceaccounts"],
    [EXECUTOR, "create", RBAC, "roles"],
    [EXECUTOR, "create", RBAC, "rolebindings"],
    [EXECUTOR, "list", "fission.io", "environments"],
    [EXECUTOR, "get", "apps", "deployments"],
    [EXECUTOR, "create", "apps", "deployments"],
    [EXECUTOR, "list", "", "pods"],
    [EXECUTOR, "patch", "", "pods"],
    [ROUTER, "list", "", "namespaces"],
    [ROUTER, "list", "fission.io", "httptriggers"],
    [ROUTER, "list", "fission.io", "functions"],
];

/// What the executor needs only to grant it to the fetcher.
const PASSED_ON: [Grant; 5] = [
    [EXECUTOR, "get", "", "pods"],
    [EXECUTOR, "get", "", "configmaps"],
    [EXECUTOR, "get", "", "secrets"],
    [EXECUTOR, "get", "fission.io", "packages"],
    [EXECUTOR, "create", "", "events"],
];

fn messages(report: &Value) -> Vec<&str> {
    let steps = report["properties"][0]["trace"]["steps"].as_array();
    let steps = steps.unwrap().iter();
    steps.filter_map(|step| step["message"].as_str()).collect()
}

fn blocking(report: &Value) -> Vec<[&str; 4]> {
    let missing = report["missing"].as_array().unwrap().iter();
    let missing = missing.filter(|it| it["effect"] == "blocks");
    let fields = ["user", "verb", "apiGroup", "resource"];
    missing
        .map(|it| fields.map(|field| it[field].as_str().unwrap()))
        .collect()
}

fn check(objects: &[Value]) -> Output {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
    let args = ["check", "-", "--protocol=fission", "--format=json"];
    run_with_input(&args, &list.to_string())
}

fn role(name: &str, grants: &[Grant]) -> Value {
    let rule = |[_, verb, group, resource]: &Grant| json!({"verbs": [verb], "apiGroups": [group], "resources": [resource]});
    json!({"apiVersion": format!("{RBAC}/v1"), "kind": "ClusterRole", "metadata": {"name": name},
        "rules": grants.iter().map(rule).collect::<Vec<_>>()})
}

fn binding(role: &str, kind: &str, subject: &str) -> Value {
    json!({"apiVersion": format!("{RBAC}/v1"), "kind": "ClusterRoleBinding", "metadata": {"name": role},
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": role},
        "subjects": [{"kind": kind, "name": subject}]})
}

/// A role and a binding for each grant.
fn granting(grants: &[Grant]) -> Vec<Value> {
    let pair = |(number, grant): (usize, &Grant)| {
        let name = format!("grant-{number}");
        [role(&name, &[*grant]), binding(&name, "User", grant[0])]
    };
    grants.iter().enumerate().flat_map(pair).collect()
}

/// Stage 3 as it is written, with each rule split up so that one permission can be left out.
fn stage_three_without([user, verb, group, resource]: Grant) -> Vec<Value> {
    let files = stage(3);
    let manifests = Manifests::from_sources(files.map(|file| Source::read(file).unwrap()), None);
    let policy = manifests.unwrap().policy();
    let mut objects = Vec::new();
    for holder in [EXECUTOR, ROUTER] {
        let identity = User::named(holder);
        let mut rules = Vec::new();
        for rule in policy.held(&identity, "").filter_map(|grant| grant.rule()) {
            for (held_group, held) in pairs(&rule.api_groups, &rule.resources) {
                let is_cut = (holder, held_group, held) == (user, group, resource);
                let verbs = rule.verbs.iter().filter(|it| !is_cut || *it != verb);
                let verbs: Vec<_> = verbs.collect();
                if !verbs.is_empty() {
                    rules.push(
                        json!({"apiGroups": [held_group], "resources": [held], "verbs": verbs}),
                    );
                }
            }
        }
        let mut role = role(holder, &[]);
        role["rules"] = rules.into();
        objects.extend([role, binding(holder, "User", holder)]);
    }
    objects
}

fn pairs<'a>(left: &'a [String], right: &'a [String]) -> impl Iterator<Item = (&'a str, &'a str)> {
    let with = move |a: &'a String| right.iter().map(move |b| (a.as_str(), b.as_str()));
    left.iter().flat_map(with)
}

#[test]
fn only_the_last_stage_is_proved() {
    let codes = [0, 1, 2, 3].map(|stage| on_stage("check", stage, &[]).code);
    assert_eq!(codes, [1, 1, 1, 0]);
}

#[test]
fn the_traces_hold_the_real_messages() {
    let account = "error looking up service account tenant/fission-fetcher: \
        serviceaccount \"fission-fetcher\" not found";
    let escalation = "roles.rbac.authorization.k8s.io \"fission-fetcher-role-abc123\" is forbidden: \
        user \"system:serviceaccount:fission:fission-executor\" (groups=[\"system:serviceaccounts\" \
        \"system:serviceaccounts:fission\" \"system:authenticated\"]) is attempting to grant RBAC \
        permissions not currently held:\n{APIGroups:[\"\"], Resources:[\"events\"], Verbs:[\"create\"]}";
    let router = "namespaces is forbidden: User \"system:serviceaccount:fission:fission-router\" \
        cannot list resource \"namespaces\" in API group \"\" at the cluster scope";
    let found = [0, 1, 2].map(|stage| {
        let report = on_stage("check", stage, &["--format=json"]).json();
        [account, escalation, router].map(|it| messages(&report).iter().any(|m| m.ends_with(it)))
    });
    let expected = [
        [true, false, true],
        [false, true, true],
        [false, false, true],
    ];
    assert_eq!(found, expected);
}

#[test]
fn the_symptom_is_404_without_a_route_and_500_with_one() {
    let symptom = |output: Output| output.json()["properties"][0]["symptom"].to_string();
    assert!(symptom(on_stage("check", 1, &["--format=json"])).contains("HTTP 404"));
    assert!(symptom(check(&granting(&USED))).contains("HTTP 500"));
}

#[test]
fn stage_three_without_any_needed_permission_names_it() {
    for grant in USED.into_iter().chain(PASSED_ON) {
        let output = check(&stage_three_without(grant));
        assert_eq!((output.code, blocking(&output.json())), (1, vec![grant]));
    }
    let spare = [EXECUTOR, "delete", "", "pods"];
    assert_eq!(check(&stage_three_without(spare)).code, 0);
}

#[test]
fn equivalent_grants_are_proved() {
    let all = [&USED[..], &PASSED_ON].concat();
    let wildcards = [[EXECUTOR, "*", "*", "*"], [ROUTER, "list", "*", "*"]];
    let group = "system:serviceaccounts:fission";
    let bypass = [
        [EXECUTOR, "escalate", RBAC, "roles"],
        [EXECUTOR, "bind", RBAC, "roles"],
    ];
    let (mut part, mut whole) = (role("part", &all), role("whole", &[]));
    part["metadata"]["labels"] = json!({"part-of": "whole"});
    whole["aggregationRule"] =
        json!({"clusterRoleSelectors": [{"matchLabels": {"part-of": "whole"}}]});
    let cases = [
        ("other roles", granting(&all)),
        ("wildcards", granting(&wildcards)),
        (
            "a group",
            vec![role("all", &all), binding("all", "Group", group)],
        ),
        (
            "aggregation",
            vec![part, whole, binding("whole", "Group", group)],
        ),
        (
            "escalate and bind",
            granting(&[&USED[..], &bypass].concat()),
        ),
    ];
    for (name, objects) in cases {
        assert_eq!(check(&objects).code, 0, "{name}");
    }
    for half in bypass {
        assert_eq!(check(&granting(&[&USED[..], &[half]].concat())).code, 1);
    }
}

#[test]
fn the_json_has_the_fields_of_the_contract() {
    let report = on_stage("check", 2, &["--format=json"]).json();
    assert_eq!(report["schema"], 1);
    assert_eq!(report["verdict"], "violated");
    assert!(report["states"].as_u64() > Some(1));
    assert!(report["warnings"].is_array());
    let property = &report["properties"][0];
    assert_eq!(property["name"], "invocable");
    assert_eq!(property["verdict"], "violated");
    let loops_from = property["trace"]["loopsFrom"].as_u64().unwrap();
    let step = &property["trace"]["steps"][loops_from as usize];
    let said = ["actor", "action", "code"].map(|field| step[field].clone());
    assert_eq!(
        said,
        [json!("router"), json!("list namespaces"), json!(403)]
    );
    assert_eq!(blocking(&report), [[ROUTER, "list", "", "namespaces"]]);
    for field in ["name", "namespace"] {
        assert_eq!(report["missing"][0].get(field), Some(&Value::Null));
    }
}

#[test]
fn the_same_input_gives_the_same_output_with_no_colour_in_a_pipe() {
    let [first, second] = [(); 2].map(|()| on_stage("check", 0, &["--faults=all"]).stdout);
    assert_eq!(first, second);
    assert!(first.starts_with("VIOLATED") && !first.contains('\u{1b}'));
}

#[test]
fn all_steps_unfolds_the_run() {
    let folds = |args| {
        on_stage("check", 1, args)
            .stdout
            .matches("went well")
            .count()
    };
    assert!(folds(&[]) > 0);
    assert_eq!(folds(&["--all-steps"]), 0);
}

#[test]
fn the_quota_example_is_proved_only_where_its_operator_runs() {
    let files = [
        "examples/quota/rbac.yaml",
        "-p",
        "examples/quota/protocol.yaml",
    ];
    let code = |set: &str| run(&[&["check", "--set", set], &files[..]].concat()).code;
    assert_eq!([code("namespace=platform"), code("namespace=ops")], [0, 1]);
}
