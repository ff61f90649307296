//! `rbacproof audit`: its output, its exit codes, and the file of accepted findings.

mod constrained;
mod paths;
mod unused;

use serde_json::{Value, json};

use crate::support::{Folder, Output, on_stage, run, run_with_input, stage};

const EXECUTOR: &str = "system:serviceaccount:fission:fission-executor";

/// A role with these rules and a binding of it to `subject`, cluster-wide if `namespace` is empty.
/// Each rule is `VERBS GROUP RESOURCES [NAMES]`, with commas in lists and `-` for the core group.
pub(crate) fn grant(name: &str, subject: &str, namespace: &str, rules: &[&str]) -> String {
    let rules = rules.iter().map(|rule| {
        let lists: Vec<Vec<_>> = (rule.split(' '))
            .map(|list| list.split(',').collect())
            .collect();
        let group = match lists[1][0] {
            "-" => "",
            "rbac" => "rbac.authorization.k8s.io",
            group => group,
        };
        let names = lists.get(3).cloned().unwrap_or_default();
        json!({"verbs": lists[0], "apiGroups": [group], "resources": lists[2], "resourceNames": names})
    });
    let kind = if namespace.is_empty() {
        "ClusterRole"
    } else {
        "Role"
    };
    let role = object(
        kind,
        namespace,
        name,
        json!({"rules": Vec::from_iter(rules)}),
    );
    role + &binding(subject, namespace, kind, name)
}

/// `subject` is a user, `NAMESPACE:NAME` for a ServiceAccount, or `@NAME` for a group.
pub(crate) fn binding(subject: &str, namespace: &str, role_kind: &str, role: &str) -> String {
    let name = format!("{role}-{}", subject.replace([':', '@'], "-"));
    let subject = match (subject.strip_prefix('@'), subject.split_once(':')) {
        (Some(group), _) => json!({"kind": "Group", "name": group}),
        (_, Some((own, name))) => json!({"kind": "ServiceAccount", "namespace": own, "name": name}),
        _ => json!({"kind": "User", "name": subject}),
    };
    let kind = if namespace.is_empty() {
        "ClusterRoleBinding"
    } else {
        "RoleBinding"
    };
    let fields = json!({"roleRef": {"kind": role_kind, "name": role}, "subjects": [subject]});
    object(kind, namespace, &name, fields)
}

pub(crate) fn object(kind: &str, namespace: &str, name: &str, mut fields: Value) -> String {
    fields["apiVersion"] = "rbac.authorization.k8s.io/v1".into();
    fields["kind"] = kind.into();
    fields["metadata"]["name"] = name.into();
    if !namespace.is_empty() {
        fields["metadata"]["namespace"] = namespace.into();
    }
    format!("---\n{fields}\n")
}

fn ids(findings: &Value) -> Vec<&str> {
    let findings = findings.as_array().unwrap().iter();
    findings.map(|it| it["id"].as_str().unwrap()).collect()
}

/// Audits manifests in which `eve` can become cluster-admin in one way.
fn accepting(file: &str, args: &[&str]) -> Output {
    let manifests = grant("r", "eve", "", &["create - serviceaccounts/token"]);
    let folder = Folder::with(&[("m.yaml", &manifests), ("ok.yaml", file)]);
    folder.run(&[&["audit", "m.yaml", "--accept", "ok.yaml"], args].concat())
}

#[test]
fn the_executor_reaches_cluster_admin_in_two_moves() {
    let output = on_stage("audit", 3, &["--format", "json"]);
    assert_eq!(output.code, 1);
    let report = output.json();
    let first = &report["findings"][0];
    assert_eq!(first["id"], format!("workload/{EXECUTOR}/cluster-admin"));
    assert_eq!(first["severity"], "high");
    assert_eq!(first["path"].as_array().unwrap().len(), 2);
    let start = &first["path"][0]["grants"][0];
    assert_eq!(start["resource"], "deployments");
    assert_eq!(start["namespace"], "kube-system");
    assert_eq!(start["location"]["file"], "examples/fission/base.yaml");
    // The controllers of the default policy are steps, and the router has nothing to spare.
    let mut findings = report["findings"].as_array().unwrap().iter();
    assert!(findings.all(|finding| finding["user"] == EXECUTOR));
}

#[test]
fn without_a_protocol_no_grant_is_called_unused() {
    let output = run(&[&["audit"], &stage(3)[..]].concat());
    assert!(output.stdout.contains("can become cluster-admin"));
    assert!(!output.stdout.contains("unused by this protocol"));
    assert!(output.stdout.contains("that takes `--protocol`"));
    let faults = run(&[&["audit"], &stage(3)[..], &["--faults", "all"]].concat());
    assert_eq!(faults.code, 2);
}

#[test]
fn the_exit_code_follows_the_gravest_finding() {
    let code = |args: &[&str]| {
        let manifests = grant("r", "eve", "", &["create rbac clusterroles"]);
        run_with_input(&[&["audit", "-"], args].concat(), &manifests).code
    };
    assert_eq!([code(&[]), code(&["--fail-on", "medium"])], [1, 0]);
    assert_eq!(on_stage("audit", 3, &["--fail-on", "high"]).code, 1);

    let quota = [
        "examples/quota/rbac.yaml",
        "-p",
        "examples/quota/protocol.yaml",
    ];
    let clean = run(&[&["audit"], &quota[..]].concat());
    assert_eq!(
        (clean.code, clean.stdout.as_str()),
        (0, "PASSED    no findings\n")
    );
    let cut_short = run(&[&["audit", "--max-states", "2"], &quota[..]].concat());
    assert_eq!(cut_short.code, 3);
    assert!(cut_short.stdout.contains("limit of 2 states"));
}

#[test]
fn an_accepted_finding_keeps_its_reason_and_does_not_fail() {
    let file = "accept: [{id: token/eve/cluster-admin, reason: She issues the tokens.}]";
    let output = accepting(file, &["--format", "json"]);
    assert_eq!((output.code, output.stderr.as_str()), (0, ""));
    let report = output.json();
    assert_eq!(report["findings"], json!([]));
    assert_eq!(report["accepted"][0]["reason"], "She issues the tokens.");
}

#[test]
fn accepting_less_does_not_accept_more() {
    let file = "accept:\n  - {id: token/eve/bob, reason: She stands in for him.}";
    let output = accepting(file, &["--format", "json"]);
    assert_eq!(output.code, 1);
    assert_eq!(ids(&output.json()["stale"]), ["token/eve/bob"]);
    for part in [
        "stale-acceptance",
        "ok.yaml:2",
        "again as `token/eve/cluster-admin`",
    ] {
        assert!(output.stderr.contains(part), "{}", output.stderr);
    }
}

#[test]
fn what_was_not_looked_for_is_not_stale() {
    let output = accepting("accept: [{id: unused/eve/x/0, reason: Clean-up.}]", &[]);
    assert_eq!(output.stderr, "");
}

#[test]
fn a_malformed_accept_file_is_bad_input() {
    for (file, message) in [
        ("accept: [{id: a}]", "has no `reason`"),
        ("accept: [{id: a, reason: ' '}]", "has no `reason`"),
        ("accept: [{reason: b}]", "has no `id`"),
        ("accept: [{id: a, reasn: b}]", "did you mean `reason`?"),
        ("accept: [{id: a, reason: [b]}]", "expected text"),
        ("accept: [a]", "expected a mapping"),
        ("accept: {a: b}", "expected a list"),
        ("accept: []\naccept: []", "written twice"),
        (
            "accept: [{id: a, reason: b}, {id: a, reason: c}]",
            "accepted twice",
        ),
    ] {
        let output = accepting(file, &[]);
        assert_eq!((output.code, output.stdout.as_str()), (2, ""), "{file}");
        assert!(output.stderr.contains(message), "{}", output.stderr);
        assert!(output.stderr.contains("ok.yaml:"), "{}", output.stderr);
    }
    assert_eq!(accepting("", &[]).code, 1);
}

#[test]
fn a_wildcard_gets_a_replacement_with_which_the_protocol_is_proved() {
    let wide = grant("wide", "platform:operator", "", &["* * *"]);
    let protocol = include_str!("../../examples/tutorial/protocol.yaml");
    let folder = Folder::with(&[("m.yaml", &wide), ("p.yaml", protocol)]);
    let report = folder
        .run(&["audit", "m.yaml", "-p=p.yaml", "--format=json"])
        .json();
    let yaml = report["replacement"]["yaml"].as_str().unwrap();
    assert!(!yaml.contains('*') && !yaml.contains("escalate"), "{yaml}");
    assert!(
        folder
            .run(&["audit", "m.yaml", "-p=p.yaml"])
            .stdout
            .contains(yaml)
    );
    let narrow = Folder::with(&[("m.yaml", yaml), ("p.yaml", protocol)]);
    assert_eq!(narrow.run(&["check", "m.yaml", "-p=p.yaml"]).code, 0);
    assert!(
        on_stage("audit", 3, &["--format=json"])
            .json()
            .get("replacement")
            .is_none()
    );
}

#[test]
fn names_cannot_act_on_the_terminal() {
    let manifests = binding("eve\u{1b}[2J\nHIGH", "", "ClusterRole", "cluster-admin");
    let output = run_with_input(&["audit", "-"], &manifests);
    assert!(output.stdout.contains("is cluster-admin"), "{output:?}");
    assert!(!output.stdout.contains('\u{1b}'));
    // The one finding starts the only such line.
    assert_eq!(output.stdout.matches("\nHIGH").count(), 1);
}

#[test]
fn a_role_from_elsewhere_is_unknown_until_it_is_accepted() {
    let accept =
        "accept: [{id: 'unknown-role/eve/ClusterRole:platform/shop', reason: It only reads.}]";
    let manifests = binding("eve", "shop", "ClusterRole", "platform");
    let folder = Folder::with(&[("m.yaml", &manifests), ("accept.yaml", accept)]);
    let open = folder.run(&["audit", "m.yaml", "--fail-on=high"]);
    assert!(
        open.code == 3
            && open
                .stdout
                .contains("eve holds ClusterRole platform in shop"),
        "{open:#?}"
    );
    let accepted = folder.run(&["audit", "m.yaml", "--accept=accept.yaml"]);
    assert!(
        accepted.code == 0 && accepted.stdout.contains("It only reads."),
        "{accepted:#?}"
    );
}

#[test]
fn a_broken_binding_is_found_behind_many_doubtful_ones() {
    let doubtful = String::from_iter((0..150).map(|it| {
        binding(
            "eve",
            &format!("team-{it}"),
            "ClusterRole",
            "from-elsewhere",
        )
    }));
    let broken = binding("eve", "shop", "Role", "view");
    let output = run_with_input(&["audit", "-"], &(doubtful + &broken));
    assert!(
        output.code == 1 && output.stdout.contains("role-ref-kind"),
        "{output:#?}"
    );
}
