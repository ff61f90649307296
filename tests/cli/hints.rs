//! Each kind of slip is pointed at, and the suggested edit cures it.

use std::fs;

use serde_json::Value;

use crate::fix::{ACCOUNT, protocol};
use crate::support::Folder;

const V1: &str = "---\napiVersion: rbac.authorization.k8s.io/v1\n";
const OPERATOR: &str = "kind: ServiceAccount\n  name: operator\n  namespace: ops";
const LIST_PODS: &str = "{list: pods, in: shop}";

/// `place` is a Role's namespace, or empty for a ClusterRole. `more` follows the name in the metadata.
fn role(place: &str, name: &str, more: &str, rule: &str) -> String {
    let (kind, namespace) = kind(place, "Role");
    let rule = rule.replace("; ", "\n  ");
    format!("{V1}kind: {kind}\nmetadata:\n{namespace}  name: {name}\n{more}rules:\n- {rule}\n")
}

fn binding(place: &str, role_kind: &str, role: &str, subject: &str) -> String {
    let (kind, namespace) = kind(place, "RoleBinding");
    format!(
        "{V1}kind: {kind}\nmetadata:\n  name: binding\n{namespace}roleRef:
  apiGroup: rbac.authorization.k8s.io\n  kind: {role_kind}\n  name: {role}\nsubjects:\n- {subject}\n"
    )
}

/// The kind and the namespace line of an object in `namespace`, which is empty for the cluster.
fn kind(namespace: &str, kind: &str) -> (String, String) {
    match namespace {
        "" => (format!("Cluster{kind}"), String::new()),
        _ => (kind.to_owned(), format!("  namespace: {namespace}\n")),
    }
}

fn rule(groups: &str, resources: &str, verbs: &str) -> String {
    format!("apiGroups: [{groups}]; resources: [{resources}]; verbs: [{verbs}]")
}

fn pods(place: &str, name: &str) -> String {
    role(place, name, "", &rule("''", "pods", "list"))
}

fn granting(rule: &str) -> String {
    role("", "main", "", rule) + &binding("", "ClusterRole", "main", OPERATOR)
}

fn hints(folder: &Folder) -> Vec<Value> {
    let output = folder.run(&["check", "m.yaml", "-p", "p.yaml", "--format=json"]);
    assert_eq!(output.code, 1, "{output:#?}");
    output.json()["missing"][0]["hints"]
        .as_array()
        .unwrap()
        .clone()
}

fn folder(manifests: &str, step: &str) -> Folder {
    Folder::with(&[
        ("m.yaml", &format!("{ACCOUNT}{manifests}")),
        ("p.yaml", &protocol(step, "")),
    ])
}

fn summary(hints: &[Value]) -> String {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let each = hints
        .iter()
        .map(|hint| format!("{} {}", text(&hint["id"]), text(&hint["excerpt"]["marked"])));
    Vec::from_iter(each).join(", ")
}

/// `expected` is each hint's id and the text that it underlines.
#[track_caller]
fn assert_cured(manifests: &str, step: &str, expected: &str) {
    let folder = folder(manifests, step);
    let hints = hints(&folder);
    assert_eq!(summary(&hints), expected);

    let path = folder.path().join("m.yaml");
    let text = fs::read_to_string(&path).unwrap();
    let mut lines: Vec<_> = text.lines().map(Value::from).collect();
    let mut edits: Vec<_> = hints
        .iter()
        .flat_map(|hint| hint["edits"].as_array().unwrap())
        .collect();
    edits.sort_by_key(|edit| edit["line"].as_u64());
    for edit in edits.into_iter().rev() {
        let [removed, added] =
            ["removed", "added"].map(|key| edit[key].as_array().unwrap().clone());
        let start = edit["line"].as_u64().unwrap() as usize - 1;
        assert_eq!(
            Vec::from_iter(lines.splice(start..start + removed.len(), added)),
            removed
        );
    }
    let text = Vec::from_iter(lines.iter().filter_map(Value::as_str)).join("\n");
    fs::write(&path, &text).unwrap();
    let output = folder.run(&["check", "m.yaml", "-p", "p.yaml"]);
    assert_eq!((output.code, output.stderr.as_str()), (0, ""), "{text}");

    for hint in &hints {
        let heading = format!("\n### {}\n", hint["id"].as_str().unwrap());
        assert!(
            include_str!("../../docs/reference/findings.md").contains(&heading),
            "{heading}"
        );
    }
}

#[track_caller]
fn assert_hint(manifests: &str, step: &str, expected: &str) {
    assert_eq!(summary(&hints(&folder(manifests, step))), expected);
}

#[test]
fn subjects() {
    let naming =
        |subject: &str| pods("", "main") + &binding("shop", "ClusterRole", "main", subject);
    for (subject, expected) in [
        (
            OPERATOR.replace("ops", "default"),
            "subject-namespace default",
        ),
        (
            "{kind: ServiceAccount, name: operator}".into(),
            "subject-namespace {kind: ServiceAccount, name: operator}",
        ),
        (
            OPERATOR.replace("operator", "opertaor"),
            "subject-mismatch opertaor",
        ),
        (
            "kind: User\n  name: operator".into(),
            "subject-mismatch User",
        ),
        (
            "apiGroup: rbac.authorization.k8s.io\n  kind: Group\n  name: operator".into(),
            "subject-mismatch Group",
        ),
        (
            "{apiGroup: rbac.authorization.k8s.io, kind: User, name: 'ops:operator'}".into(),
            "subject-mismatch User",
        ),
    ] {
        assert_cured(&naming(&subject), LIST_PODS, expected);
    }
}

#[test]
fn another_real_account_is_not_a_slip() {
    let other = format!("---\n{}", ACCOUNT.replace("operator", "operator2"));
    let theirs = binding(
        "",
        "ClusterRole",
        "main",
        &OPERATOR.replace("operator", "operator2"),
    );
    assert_hint(&(other + &pods("", "main") + &theirs), LIST_PODS, "");
}

#[test]
fn role_references() {
    for (role, (place, kind, name), expected) in [
        (
            pods("", "main"),
            ("shop", "Role", "main"),
            "role-ref-kind Role",
        ),
        (
            pods("shop", "main"),
            ("shop", "ClusterRole", "main"),
            "role-ref-kind ClusterRole",
        ),
        (
            pods("ops", "main"),
            ("", "ClusterRole", "main"),
            "role-ref-kind ClusterRole",
        ),
        (
            String::new(),
            ("shop", "Role", "view"),
            "role-ref-kind Role",
        ),
        (
            pods("ops", "main"),
            ("shop", "Role", "main"),
            "role-ref-missing main",
        ),
        (
            pods("", "main"),
            ("", "ClusterRole", "mian"),
            "role-ref-missing mian",
        ),
        (
            pods("", "prod-main"),
            ("", "ClusterRole", "main"),
            "role-ref-missing main",
        ),
    ] {
        assert_cured(
            &(role + &binding(place, kind, name, OPERATOR)),
            LIST_PODS,
            expected,
        );
    }
    assert_hint(
        &binding("", "ClusterRole", "lost", OPERATOR),
        LIST_PODS,
        "role-ref-missing lost",
    );
    assert_cured(
        &pods("", "operator-role"),
        LIST_PODS,
        "unbound-role operator-role",
    );
    assert_hint(&pods("", "pod-viewer"), LIST_PODS, "");
}

#[test]
fn where_a_binding_counts() {
    let cluster_role = pods("", "main") + &binding("ops", "ClusterRole", "main", OPERATOR);
    let role = pods("ops", "main")
        + &binding(
            "ops",
            "Role",
            "main",
            "{kind: ServiceAccount, name: operator}",
        );
    for manifests in [cluster_role, role] {
        assert_cured(&manifests, "{list: pods}", "binding-scope RoleBinding");
        assert_cured(
            &manifests,
            "{list: pods, in: $tenant}",
            "binding-scope RoleBinding",
        );
        assert_cured(&manifests, LIST_PODS, "binding-namespace ops");
    }
}

#[test]
fn api_groups() {
    let deployments = "{list: deployments.apps}";
    for (groups, resources, step, marked) in [
        ("''", "deployments", deployments, "''"),
        (
            "extensions",
            "deployments, replicasets",
            deployments,
            "extensions",
        ),
        (
            "batch, apps/v1",
            "deployments, jobs",
            deployments,
            "apps/v1",
        ),
        ("app", "'*'", deployments, "app"),
        ("''", "pods, deployments", deployments, "['']"),
        ("core", "pods", LIST_PODS, "core"),
        ("v1", "pods", LIST_PODS, "v1"),
        (
            "networking",
            "ingresses",
            "{list: ingresses.networking.k8s.io}",
            "networking",
        ),
        (
            "exmaple.com",
            "gauges, meters",
            "{list: gauges.example.com}",
            "exmaple.com",
        ),
    ] {
        let expected = format!("wrong-api-group {marked}");
        assert_cured(&granting(&rule(groups, resources, "list")), step, &expected);
    }
    assert_hint(&granting(&rule("batch", "'*'", "list")), deployments, "");
}

#[test]
fn resources() {
    for (group, written, target) in [
        ("''", "pod", "pods"),
        ("''", "Pods", "pods"),
        ("''", "cm", "configmaps"),
        ("''", "confgimaps", "configmaps"),
        ("''", "'pods, services'", "services"),
        ("apps", "deployments.apps", "deployments.apps"),
        (
            "networking.k8s.io",
            "ingress",
            "ingresses.networking.k8s.io",
        ),
        ("example.com", "Policy", "policies.example.com"),
    ] {
        let (manifests, step) = (
            granting(&rule(group, written, "list")),
            format!("{{list: {target}}}"),
        );
        assert_cured(&manifests, &step, &format!("misspelt-resource {written}"));
    }
    let log = "{get: pods/web, subresource: log, in: shop}";
    for (written, id) in [
        ("pods/logs", "misspelt-resource"),
        ("pod/log", "misspelt-resource"),
        ("pods", "missing-subresource"),
        ("pods/*", "missing-subresource"),
    ] {
        assert_cured(
            &granting(&rule("''", written, "get")),
            log,
            &format!("{id} {written}"),
        );
    }
    assert_hint(
        &granting(&rule("''", "nodes, pods/log", "list")),
        LIST_PODS,
        "",
    );
}

#[test]
fn verbs() {
    for (written, verb, expected) in [
        ("GET", "get", "misspelt-verb GET"),
        ("'get,patch'", "patch", "misspelt-verb 'get,patch'"),
        ("udpate", "update", "misspelt-verb udpate"),
        ("get, update", "patch", "update-or-patch [get, update]"),
        ("patch", "update", "update-or-patch [patch]"),
        ("patch", "apply", "apply-needs-create [patch]"),
        ("get", "await", "informer-verbs [get]"),
    ] {
        let manifests = granting(&rule("''", "configmaps, pods", written))
            + "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop}}\n";
        let name = if verb == "apply" { "new" } else { "a" };
        assert_cured(
            &manifests,
            &format!("{{{verb}: configmaps/{name}, in: shop}}"),
            expected,
        );
    }
    for verb in ["patch", "delete"] {
        assert_hint(
            &granting(&rule("''", "pods", "get, watch")),
            &format!("{{{verb}: pods/a, in: shop}}"),
            "",
        );
    }
}

#[test]
fn resource_names() {
    let naming = |names: &str, verbs| {
        granting(&format!(
            "{}; resourceNames: [{names}]",
            rule("''", "configmaps", verbs)
        ))
    };
    let [create, get] =
        ["create", "get"].map(|verb| format!("{{{verb}: configmaps/app-lock, in: shop}}"));
    assert_cured(
        &naming("app-lock", "get, create"),
        &create,
        "resource-names [app-lock]",
    );
    assert_cured(
        &naming("app-lock", "create"),
        &create,
        "resource-names [app-lock]",
    );
    assert_cured(
        &naming("app-lock", "list"),
        "{list: configmaps}",
        "resource-names [app-lock]",
    );
    for name in ["'*'", "app-*", "app-lokc", "lock"] {
        assert_cured(
            &naming(name, "get"),
            &get,
            &format!("wrong-resource-name {name}"),
        );
    }
    assert_hint(&naming("settings", "get"), &get, "");
}

#[test]
fn a_bind_rule_that_misses_its_role() {
    const RBAC: &str = "rbac.authorization.k8s.io";
    let step = format!(
        "{{create: rolebindings.{RBAC}/reader, in: $tenant, object: {{roleRef: {{kind: ClusterRole, name: pod-reader}}}}}}"
    );
    let binding = |resource: &str, name: &str| {
        let (create, bind) = (
            rule(RBAC, "rolebindings", "create"),
            rule(RBAC, resource, "bind"),
        );
        let [create, bind] = [create, bind].map(|rule| rule.replace("; ", ", "));
        let rules = format!("{{{create}}}\n- {{{bind}, resourceNames: [{name}]}}");
        granting(&rules) + &pods("", "pod-reader")
    };
    let slips = [
        (
            "clusterroles",
            "pod-raeder",
            "wrong-resource-name pod-raeder",
        ),
        ("clusterrole", "pod-reader", "misspelt-resource clusterrole"),
        ("clusterroles", "view", "wrong-resource-name [view]"),
    ];
    for (resource, name, expected) in slips {
        let manifests = binding(resource, name);
        assert_hint(&manifests, &step, expected);
    }
    assert_hint(&binding("secrets", "pod-reader"), &step, "");
}

#[test]
fn aggregation() {
    let whole = |selector: &str| {
        format!(
            "{V1}kind: ClusterRole\nmetadata: {{name: main}}\naggregationRule: {{clusterRoleSelectors: [{selector}]}}\n"
        )
    };
    let bound = |role| binding("", "ClusterRole", role, OPERATOR);
    let part = |metadata: &str| role("", "part", metadata, &rule("example.com", "gauges", "list"));
    let step = "{list: gauges.example.com}";
    let by_label = "{matchLabels: {example.com/to-main: 'true'}}";
    let by_expression =
        "{matchExpressions: [{key: example.com/to-main, operator: In, values: ['true']}]}";
    for selector in [by_label, by_expression] {
        for (metadata, marked) in [
            ("  labels: {example.com/to-main: 'True'}\n", "'True'"),
            ("  labels:\n    example.com/to-mian: 'true'\n", "'true'"),
            ("  annotations: {example.com/to-main: 'true'}\n", "metadata"),
        ] {
            let manifests = whole(selector) + &bound("main") + &part(metadata);
            assert_cured(&manifests, step, &format!("aggregation-label {marked}"));
        }
    }
    let into_view = part("  labels: {rbac.k8s.io/aggregate-to-view: 'true'}\n");
    assert_cured(
        &(bound("admin") + &into_view),
        step,
        "aggregation-label 'true'",
    );
    assert_hint(&(whole(by_label) + &bound("main") + &part("")), step, "");

    let own_rules = "rules:\n- {apiGroups: [''], resources: [pods], verbs: [list]}\n";
    let selected = part("  labels: {example.com/to-main: 'true'}\n");
    let manifests = whole(by_label) + own_rules + &bound("main") + &selected;
    assert_cured(&manifests, LIST_PODS, "aggregation-overwrites rules");
}

#[test]
fn two_slips_that_add_up_are_both_shown() {
    let manifests = role("", "main", "", &rule("''", "pod", "list"))
        + &binding(
            "",
            "ClusterRole",
            "main",
            &OPERATOR.replace("ops", "system"),
        );
    assert_cured(
        &manifests,
        LIST_PODS,
        "subject-namespace system, misspelt-resource pod",
    );
}

#[test]
fn a_step_that_binds_an_absent_role_is_pointed_at() {
    let manifests = granting(&rule("rbac.authorization.k8s.io", "rolebindings", "create"));
    for (role, id) in [("view", "role-ref-kind"), ("lost", "role-ref-missing")] {
        let step = format!(
            "{{create: rolebindings.rbac.authorization.k8s.io/a, in: shop, object: {{roleRef: {{kind: Role, name: {role}}}}}}}"
        );
        let hint = &hints(&folder(&manifests, &step))[0];
        assert_eq!([&hint["id"], &hint["location"]["file"]], [id, "p.yaml"]);
    }
}

#[test]
fn a_line_that_holds_a_secret_is_not_shown() {
    let version = "apiVersion: rbac.authorization.k8s.io/v1";
    let list = format!(
        "---\n{{apiVersion: v1, kind: List, items: [{{apiVersion: v1, kind: Secret, metadata: {{name: a}}, stringData: {{a: hunter2}}}}, \
        {{{version}, kind: ClusterRole, metadata: {{name: main}}, rules: [{{apiGroups: [core], resources: [pods], verbs: [list]}}]}}]}}\n"
    );
    let folder = folder(
        &(list + &binding("", "ClusterRole", "main", OPERATOR)),
        LIST_PODS,
    );
    for format in ["--format=text", "--format=json"] {
        let output = folder.run(&["check", "m.yaml", "-p", "p.yaml", format]);
        assert!(output.stdout.contains("wrong-api-group"), "{output:#?}");
        assert!(!format!("{output:?}").contains("hunter2"), "{output:#?}");
    }
}

#[test]
fn a_role_that_the_protocol_hands_out_is_named_when_it_falls_short() {
    let protocol = "protocol: agents
actors:
  admin:
    as: admin
    groups: [system:masters]
    tasks:
      onboard:
        - create: namespaces/$tenant
        - create: rolebindings.rbac.authorization.k8s.io/agent
          in: $tenant
          object:
            roleRef: {kind: ClusterRole, name: agent}
            subjects: [{kind: ServiceAccount, name: default, namespace: $tenant}]
  agent:
    as: system:serviceaccount:$tenant:default
    tasks: {run: [{after: admin.onboard}, {list: secrets, in: $tenant}]}
goals: {ready: {done: agent.run}}";
    let folder = Folder::with(&[("m.yaml", &pods("", "agent")), ("p.yaml", protocol)]);
    let text = folder.run(&["check", "m.yaml", "-p", "p.yaml"]).stdout;
    let rule = r#"{apiGroups: [""], resources: ["secrets"], verbs: ["list"]}"#;
    assert!(
        text.contains("ClusterRole agent (m.yaml:2)") && text.contains(rule),
        "{text}"
    );
    assert!(
        !text.contains("consequence") && !text.contains("fault is in"),
        "{text}"
    );
}
