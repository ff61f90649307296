//! What `fix` grants, and what it says.

use std::fs;

use rbacproof_rbac::Manifests;
use rbacproof_source::Source;
use serde_json::json;

use crate::support::{Folder, Output, on_stage, run_with_input, stage};

pub(crate) const ACCOUNT: &str =
    "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: operator, namespace: ops}\n";

/// An operator that takes `steps` for each new namespace. `rest` follows the goals.
pub(crate) fn protocol(steps: &str, rest: &str) -> String {
    format!(
        "protocol: setup
actors:
  admin:
    as: admin
    groups: [system:masters]
    reliable: true
    tasks: {{onboard: [{{create: namespaces/$tenant}}]}}
  operator:
    as: system:serviceaccount:ops:operator
    tasks:
      run: [{{after: admin.onboard}}, {steps}]
goals:
  ready: {{done: operator.run}}
{rest}"
    )
}

fn fix(manifests: &str, protocol: &str, options: &[&str]) -> Output {
    let folder = Folder::with(&[("m.yaml", manifests), ("p.yaml", protocol)]);
    let output = folder.run(&[&["fix", "m.yaml", "-p", "p.yaml"], options].concat());
    if output.code == 0 {
        fs::write(folder.path().join("fix.yaml"), &output.stdout).unwrap();
        let check = folder.run(&["check", "m.yaml", "fix.yaml", "-p", "p.yaml"]);
        assert_eq!(check.code, 0, "{output:#?}\n{check:#?}");
    }
    output
}

/// Each rule of the printed roles, as `namespace: verbs resources names`.
fn rules(output: &Output) -> Vec<String> {
    let manifests = Manifests::from_sources([Source::new("fix", &output.stdout)], None);
    let manifests = manifests.unwrap_or_else(|error| panic!("{error}: {output:#?}"));
    let rules = manifests.rbac().iter().flat_map(|role| {
        role.rules.iter().map(|rule| {
            let lists =
                [&rule.verbs, &rule.resources, &rule.resource_names].map(|list| list.join(","));
            format!("{}: {}", role.namespace, lists.join(" ").trim())
        })
    });
    rules.collect()
}

const SECRET_READER: &str = "---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: reader}
rules: [{apiGroups: [''], resources: [secrets, configmaps], verbs: [get, list]}]
";
const BIND_READER: &str = "{create: rolebindings.rbac.authorization.k8s.io/reader, in: $tenant,
  object: {roleRef: {kind: ClusterRole, name: reader}, subjects: [{kind: User, name: ann}]}}";
const CREATE_READER: &str = "{create: clusterroles.rbac.authorization.k8s.io/reader,
  object: {rules: [{apiGroups: [''], resources: [secrets], verbs: [get]}]}}";

fn one_line(steps: &[&str]) -> String {
    steps.join(", ").replace('\n', "")
}

#[test]
fn one_fix_ends_the_incident_at_any_stage() {
    for number in 0..3 {
        let fix = on_stage("fix", number, &[]);
        assert_eq!(fix.code, 0, "{fix:#?}");
        let args = [
            &["check", "-", "-p", "fission", "--strict"],
            &stage(number)[..],
        ]
        .concat();
        assert_eq!(run_with_input(&args, &fix.stdout).code, 0);
        let report = on_stage("check", number, &["--format=json"]).json();
        assert_eq!(report["fix"]["yaml"], fix.stdout);
    }
}

#[test]
fn the_incident_gets_the_narrowest_rules() {
    let required = [
        ": get serviceaccounts fission-fetcher",
        ": create serviceaccounts",
        ": create roles",
        ": create events",
        ": create rolebindings",
    ];
    assert_eq!(
        rules(&on_stage("fix", 0, &["--required-only"])),
        [&required[..], &[": list namespaces"]].concat()
    );
    let optional = [
        ": create localsubjectaccessreviews",
        ": list,watch namespaces",
    ];
    assert_eq!(
        rules(&on_stage("fix", 0, &[])),
        [&required[..], &optional].concat()
    );
}

#[test]
fn nothing_is_printed_when_nothing_is_missing() {
    let output = on_stage("fix", 3, &[]);
    assert_eq!((output.code, output.stdout.as_str()), (0, ""));
    assert!(output.stderr.contains("nothing to fix"), "{output:#?}");
}

#[test]
fn a_fault_in_the_protocol_has_no_fix() {
    let output = on_stage("fix", 3, &["--faults=errors"]);
    assert_eq!((output.code, output.stdout.as_str()), (1, ""));
    assert!(
        output.stderr.contains("no permission is missing"),
        "{output:#?}"
    );
}

#[test]
fn objects_that_are_not_enough_say_so() {
    let output = on_stage("fix", 2, &["--faults=errors"]);
    assert_eq!(output.code, 1);
    assert!(
        output.stdout.starts_with("# These objects are NOT"),
        "{output:#?}"
    );
}

#[test]
fn a_search_that_is_cut_short_gives_no_fix() {
    let output = on_stage("fix", 0, &["--max-states=20"]);
    assert_eq!(
        (output.code, output.stdout.as_str()),
        (3, ""),
        "{output:#?}"
    );
}

#[test]
fn joining_rules_grants_nothing_new() {
    let steps = "{get: configmaps/a, in: ops}, {update: configmaps/a, in: ops}, \
        {get: configmaps/b, in: ops}, {list: pods, in: $tenant}";
    assert_eq!(
        rules(&fix(ACCOUNT, &protocol(steps, ""), &[])),
        [
            ": list pods",
            "ops: get,update configmaps a",
            "ops: get configmaps b"
        ]
    );
}

#[test]
fn a_wider_permission_takes_the_place_of_a_narrower_one() {
    let steps = "{list: pods, in: ops}, {list: pods, onError: ignore}";
    let output = fix(ACCOUNT, &protocol(steps, ""), &[]);
    assert_eq!(rules(&output), [": list pods"]);
    assert!(!output.stdout.contains("Optional"), "{output:#?}");
    let output = fix(ACCOUNT, &protocol(steps, ""), &["--required-only"]);
    assert_eq!(rules(&output), ["ops: list pods"]);
}

#[test]
fn a_grant_that_would_go_with_its_namespace_is_made_cluster_wide() {
    let steps = "{delete: namespaces/scratch}, {list: pods, in: scratch}";
    assert_eq!(
        rules(&fix(ACCOUNT, &protocol(steps, ""), &[])),
        [": list pods", "scratch: delete namespaces scratch"]
    );
}

#[test]
fn holding_is_preferred_and_bind_is_offered() {
    let (manifests, protocol) = (
        format!("{ACCOUNT}{SECRET_READER}"),
        protocol(&one_line(&[BIND_READER]), ""),
    );
    let holding = fix(&manifests, &protocol, &[]);
    assert_eq!(
        rules(&holding),
        [
            ": create rolebindings",
            ": get,list secrets",
            ": get,list configmaps"
        ]
    );
    for said in [
        "warning[dangerous-fix]",
        "`list secrets` cluster-wide",
        "with `--bind`",
    ] {
        assert!(holding.stderr.contains(said), "{holding:#?}");
    }
    assert!(holding.stdout.contains("# Caution: "));

    let binding = fix(&manifests, &protocol, &["--bind"]);
    assert_eq!(
        rules(&binding),
        [": create rolebindings", ": bind clusterroles reader"]
    );
    assert_eq!(binding.stderr, "");
}

#[test]
fn bind_is_used_where_holding_would_break_an_invariant() {
    let invariant = "invariants: {blind: {as: 'system:serviceaccount:ops:operator', cannot: get secrets, in: $tenant}}";
    let manifests = format!("{ACCOUNT}{SECRET_READER}");
    let output = fix(
        &manifests,
        &protocol(&one_line(&[BIND_READER]), invariant),
        &[],
    );
    assert_eq!(
        rules(&output),
        [": create rolebindings", ": bind clusterroles reader"]
    );

    let output = fix(
        &manifests,
        &protocol("{get: secrets/key, in: $tenant, onNotFound: []}", invariant),
        &[],
    );
    assert_eq!(output.code, 1);
    assert!(output.stderr.contains("`blind` is violated"), "{output:#?}");
}

#[test]
fn escalate_is_granted_only_when_asked_for() {
    let protocol = protocol(&one_line(&[CREATE_READER, BIND_READER]), "");
    for options in [&[][..], &["--bind"]] {
        assert_eq!(
            rules(&fix(ACCOUNT, &protocol, options)),
            [
                ": create clusterroles",
                ": get secrets",
                ": create rolebindings"
            ]
        );
    }
    let output = fix(ACCOUNT, &protocol, &["--escalate"]);
    assert_eq!(
        rules(&output),
        [
            ": create,escalate clusterroles",
            ": create rolebindings",
            ": bind clusterroles reader"
        ]
    );
    assert!(output.stderr.contains("warning[dangerous-fix]"));
}

#[test]
fn an_aggregation_rule_does_not_get_its_writer_every_permission() {
    let step = "{create: clusterroles.rbac.authorization.k8s.io/all, \
        object: {aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: all}}]}}}";
    let output = fix(ACCOUNT, &protocol(step, ""), &[]);
    assert_eq!((output.code, output.stdout.as_str()), (1, ""));
    assert!(output.stderr.contains("pass `--escalate`"), "{output:#?}");
    let output = fix(ACCOUNT, &protocol(step, ""), &["--escalate"]);
    assert_eq!(rules(&output), [": create,escalate clusterroles"]);
}

#[test]
fn a_large_role_is_granted_in_few_rules() {
    let step = one_line(&[BIND_READER]).replace("name: reader}", "name: admin}");
    let output = fix(ACCOUNT, &protocol(&step, ""), &[]);
    assert!((10..50).contains(&rules(&output).len()), "{output:#?}");
}

#[test]
fn a_second_fix_does_not_replace_the_first() {
    let first = fix(ACCOUNT, &protocol("{list: pods}", ""), &[]);
    let manifests = format!("{ACCOUNT}{}", first.stdout);
    let second = fix(
        &manifests,
        &protocol("{list: pods}, {list: nodes}", ""),
        &[],
    );
    assert!(first.stdout.contains("name: operator-setup\n"));
    assert!(second.stdout.contains("name: operator-setup-2\n"));
}

#[test]
fn odd_names_stay_names() {
    for name in [
        "yes",
        "1.0",
        "null",
        "a: b # c",
        "x\nkind: Secret",
        "\u{2028}\u{1b}[2J\u{ffff}",
        "日本'\"",
    ] {
        let step = json!({"get": format!("configmaps/{name}"), "in": "ops"}).to_string();
        let step = step
            .replace('\u{2028}', "\\u2028")
            .replace('\u{ffff}', "\\uffff");
        let output = fix(ACCOUNT, &protocol(&step, ""), &[]);
        assert_eq!(rules(&output), [format!("ops: get configmaps {name}")]);
        assert!(!output.stdout.contains(['\u{1b}', '\u{2028}']));
    }
}
