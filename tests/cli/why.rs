//! `rbacproof why`.

mod unread;

use serde_json::{Value, json};

use crate::audit::grant;
use crate::support::{Folder, Output, run_with_input};

const GRANTING: &str = r#"roles.rbac.authorization.k8s.io "worker" is forbidden: user "eve" (groups=["dev" "system:authenticated"]) is attempting to grant RBAC permissions not currently held:
{APIGroups:[""], Resources:["configmaps"], ResourceNames:["a"], Verbs:["get" "list"]}
{APIGroups:["apps"], Resources:["deployments/scale"], Verbs:["patch"]}"#;

fn refusal(name: &str, namespace: &str) -> String {
    format!(
        r#"leases.coordination.k8s.io "{name}" is forbidden: User "eve" cannot get resource "leases" in API group "coordination.k8s.io" in the namespace "{namespace}""#
    )
}

fn why(log: &str, manifests: &str, args: &[&str]) -> Output {
    let folder = Folder::with(&[("pod.log", log), ("m.yaml", manifests)]);
    let files = if manifests.is_empty() {
        &[][..]
    } else {
        &["-f", "m.yaml"]
    };
    folder.run(&[&["why", "pod.log"], files, args].concat())
}

/// What each refusal needs, as `verb resource[/name][@namespace]`.
#[track_caller]
fn needs(log: &str) -> Vec<String> {
    let report = why(log, "", &["--format=json"]).json();
    let part = |mark: &str, value: &Value| {
        value
            .as_str()
            .map_or(String::new(), |it| format!("{mark}{it}"))
    };
    let refusals = report["refusals"].as_array().unwrap().iter();
    let needs = refusals
        .flat_map(|it| it["needs"].as_array().unwrap())
        .map(|it| {
            let parts = [
                ("", "verb"),
                (" ", "resource"),
                ("", "nonResourceURL"),
                ("/", "name"),
                ("@", "namespace"),
            ];
            parts.map(|(mark, key)| part(mark, &it[key])).concat()
        });
    needs.collect()
}

#[test]
fn a_refusal_is_found_however_it_is_wrapped() {
    let quoted = |text: &str| json!({"error": text}).to_string();
    let wrappers: [&dyn Fn(&str) -> String; 19] = [
        &|it| format!("E0105 09:00:02.000000 1 reflector.go:158] failed to sync: {it}\n"),
        &|it| format!("Error: UPGRADE FAILED: could not get: {it} && more"),
        &quoted,
        &|it| quoted(&quoted(&quoted(it))),
        &|it| quoted(it).replace("\\\"", "\\u0022"),
        &|it| it.replace('"', "&quot;"),
        &|it| {
            it.replace(" in ", "\n    in ")
                .replace("User ", "User\n    ")
                .replace(" to ", "\n    to ")
        },
        &|it| {
            it.replace(" cannot ", " cannot\n│ ")
                .replace("held:\n", "held:\r\n")
        },
        &|it| it.replace('"', "\"\""),
        &|it| it.replace('"', "'"),
        &|it| it.replace('"', "\\'"),
        &|it| it.replace('"', "”"),
        &|it| it.replace('"', "\u{1b}[1;32m\"\u{1b}[0m"),
        &|it| it.replace("forbidden", "\u{1b}[31m\u{1b}[Kforbidden\u{1b}[m\u{1b}[K"),
        &|it| quoted(&it.replace('"', "\u{1b}[32m\"\u{1b}[0m")),
        &|it| it.replace(' ', "\n│ "),
        &|it| it.replace(' ', "   │\r\n│ "),
        &|it| it.replace(' ', "\n2025-03-01T10:00:00.1234567Z \u{1b}[31m│\u{1b}[0m "),
        &|it| quoted(&it.replace(' ', "\n> ")),
    ];
    for wrap in wrappers {
        let log = wrap(&refusal("lock", "shop"));
        assert_eq!(needs(&log), ["get leases/lock@shop"], "{log}");
        let granted = grant("r", "eve", "", &["* * *"]);
        assert_eq!(why(&log, &granted, &[]).code, 0, "{log}");
        let log = wrap(GRANTING);
        assert_eq!(why(&log, &granted, &[]).code, 0, "{log}");
        assert_eq!(
            needs(&log),
            [
                "get configmaps/a",
                "list configmaps/a",
                "patch deployments/scale"
            ],
            "{log}"
        );
    }
}

#[test]
fn every_shape_of_request_is_read() {
    let log = r#"nodes is forbidden: User "eve" cannot list resource "nodes" in API group "" at the cluster scope: RBAC: clusterrole.rbac.authorization.k8s.io "x" not found
        forbidden: User "system:anonymous" cannot get path "/metrics"
        pods "web" is forbidden: User "$bob" cannot create resource "pods/exec" in API group "" in the namespace "shop""#;
    assert_eq!(
        needs(log),
        ["list nodes", "get /metrics", "create pods/exec/web@shop"]
    );
    let report = why(log, "", &["--format=json"]).json();
    assert_eq!(report["missing"].as_array().unwrap().len(), 3, "{report:#}");
}

#[test]
fn repeats_fold_and_many_names_or_namespaces_become_any() {
    let log = |count: usize, line: &dyn Fn(String) -> String| {
        String::from_iter((0..count).map(|it| line(format!("n{it}")) + "\n"))
    };
    assert_eq!(
        needs(&log(2, &|it| refusal(&it, "shop"))),
        ["get leases/n0@shop", "get leases/n1@shop"]
    );
    assert_eq!(
        needs(&log(9, &|it| refusal(&it, "shop"))),
        ["get leases@shop"]
    );
    assert_eq!(
        needs(&log(9, &|it| refusal("lock", &it))),
        ["get leases/lock"]
    );
    let text = why(
        &("start\n".to_owned() + &log(5, &|_| refusal("lock", "shop"))),
        "",
        &[],
    )
    .stdout;
    assert!(
        text.contains("pod.log:2  the first of 5 times") && text.contains("may hide others"),
        "{text}"
    );
}

#[test]
fn no_refusal_is_lost_between_the_pieces_of_a_long_stream() {
    for gap in ["\n", " "] {
        let log = (refusal("lock", "shop") + &"x".repeat(2_903) + gap).repeat(3_000);
        let report = run_with_input(&["why", "-", "--format=json"], &(log + GRANTING)).json();
        assert_eq!(report["refusals"][0]["count"], 3_000);
        assert_eq!(report["refusals"][0]["needs"].as_array().unwrap().len(), 1);
        assert_eq!(
            report["refusals"][1]["location"]["line"],
            if gap == "\n" { 3_001 } else { 1 }
        );
    }
}

#[test]
fn the_fix_makes_every_refusal_pass() {
    let (log, manifests) = (
        format!("{}\n{GRANTING}", refusal("lock", "shop")),
        grant("r", "eve", "ops", &["get coordination.k8s.io leases"]),
    );
    let text = why(&log, &manifests, &[]).stdout;
    assert!(
        text.contains("counts only in `ops`") && text.contains("m.yaml:"),
        "{text}"
    );
    let report = why(&log, &manifests, &["--format=json"]).json();
    let mended = why(
        &log,
        &(manifests + report["fix"]["yaml"].as_str().unwrap()),
        &[],
    );
    assert!(
        mended.code == 0 && mended.stdout.contains("2 now allowed"),
        "{mended:#?}"
    );
}

#[test]
fn a_refused_role_is_judged_where_its_writer_can_write() {
    let held = [
        "create rbac roles",
        "get,list - configmaps",
        "patch apps deployments/scale",
    ];
    assert_eq!(
        why(GRANTING, &grant("r", "eve", "shop", &held), &[]).code,
        0
    );
    assert_eq!(why(GRANTING, &grant("r", "@dev", "", &held), &[]).code, 0);
    assert_eq!(
        why(
            GRANTING,
            &grant("r", "eve", "shop", &["create,escalate rbac roles"]),
            &[]
        )
        .code,
        0
    );
    let elsewhere = grant("a", "eve", "", &held[..1]) + &grant("b", "eve", "shop", &held);
    assert_eq!(why(GRANTING, &elsewhere, &[]).code, 1);
}

#[test]
fn an_audit_event_gives_groups_and_needs_no_message() {
    let mut event = json!({"requestURI": "/apis/coordination.k8s.io/v1/namespaces/shop/leases/lock", "verb": "get",
        "user": {"username": "eve", "groups": ["dev", "system:authenticated"]},
        "objectRef": {"apiGroup": "coordination.k8s.io", "resource": "leases", "namespace": "shop", "name": "lock"},
        "responseStatus": {"code": 403}, "annotations": {"authorization.k8s.io/decision": "forbid"}});
    let bare = event.to_string();
    event["responseStatus"]["message"] = refusal("lock", "shop").into();
    let log = format!("{bare}\n{event}\n");
    assert_eq!(
        why(&log, "", &["--format=json"]).json()["refusals"][0]["count"],
        2
    );
    assert_eq!(
        why(
            &log,
            &grant("r", "@dev", "", &["get coordination.k8s.io leases"]),
            &[]
        )
        .code,
        0
    );
}

#[test]
fn other_refusals_stand_and_get_no_rule() {
    for (log, note) in [
        (
            r#"pods "web" is forbidden: exceeded quota: budget"#,
            "ResourceQuota",
        ),
        (
            r#"pods "web" is forbidden: violates PodSecurity "restricted:latest": x"#,
            "Pod Security",
        ),
        (
            r#"configmaps "a" is forbidden: cannot set blockOwnerDeletion if an ownerReference refers to"#,
            "finalizers",
        ),
        (
            r#"admission webhook "a.example" denied the request: no"#,
            "webhook refused",
        ),
        (
            r#"pods "web" is forbidden: no PriorityClass with name high was found"#,
            "not from RBAC",
        ),
    ] {
        let output = why(log, "", &[]);
        assert!(
            output.code == 1 && output.stdout.contains(note) && !output.stdout.contains("kind:"),
            "{output:#?}"
        );
    }
}

#[test]
fn other_text_is_no_refusal() {
    for log in [
        "User \"eve\" logged in\nforbidden_total 0",
        "\u{7}\u{1b}[2J started",
        r#"StatefulSet.apps "db" is invalid: spec: Forbidden: updates to other fields are forbidden"#,
    ] {
        let output = why(log, "", &[]);
        assert!(
            output.code == 0 && output.stdout.starts_with("PASSED    0 refusals"),
            "{output:#?}"
        );
    }
}

#[test]
fn the_fields_after_a_denial_are_left_out() {
    let denial = r#"admission webhook "a.example" denied the request: the label "team" isn't set"#;
    let quota = r#"pods "a" is forbidden: exceeded quota: q, requested: cpu=1,memory=1Gi"#;
    for message in [
        denial,
        quota,
        r#"pods "a" is forbidden: no PriorityClass named "x""#,
    ] {
        for log in [
            format!("level=error err={message:?} token=hunter2"),
            format!("E0105 {message} token=hunter2"),
            format!("ERROR\t{message}\t{{\"token\": \"hunter2\"}}"),
            format!("{{\"error\": {message:?}, \"token\": \"hunter2\"}}"),
            format!("{{'error': '{message}', 'token': 'hunter2'}}"),
            format!("1,\"{}\",hunter2", message.replace('"', "\"\"")),
            format!("| {message} | hunter2 |"),
        ] {
            let output = why(&log, "", &["--format=json"]);
            assert!(!output.stdout.contains("hunter2"), "{log}\n{output:#?}");
            let said = output.json()["refusals"][0]["message"].to_string();
            assert_eq!(
                said.replace(['\\', '"'], ""),
                message.replace('"', ""),
                "{log}"
            );
        }
    }
}

#[test]
fn kyverno_names_what_its_controller_lacks() {
    let denial = |words: &str| {
        format!(
            r#"admission webhook "validate-policy.kyverno.svc" denied the request: path: spec.rules[0].generate..: system:serviceaccount:k:back {words}"#
        )
    };
    for (words, lacks) in [
        (
            "requires permissions get,update for resource v1/ConfigMap in namespace shop",
            &["get configmaps@shop", "update configmaps@shop"][..],
        ),
        (
            "requires permissions create for resource a.example/v1/Proxy/status in namespace {{x}}",
            &["create proxies/status"],
        ),
        (
            "does not have permissions to 'get' resource Deployment//shop. Grant them",
            &["get deployments@shop"],
        ),
    ] {
        let log = denial(words);
        assert_eq!(needs(&log), lacks);
        let report = why(&log, "", &["--format=json"]).json();
        assert_eq!(
            why(&log, report["fix"]["yaml"].as_str().unwrap(), &[]).code,
            0
        );
    }
    let text = why(&denial("needs additional privileges"), "", &[]).stdout;
    assert!(text.contains("speaks of permissions"), "{text}");
    let nested = why(&denial(&refusal("lock", "shop")), "", &[]).stdout;
    assert!(
        nested.starts_with("FAILED    1 distinct refusal\n"),
        "{nested}"
    );
}

#[test]
fn a_refused_owner_is_of_the_kind_that_its_line_gives() {
    let error = r#"services "a" is forbidden: cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on: , <nil>"#;
    let crd = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: mice.a.example},
        spec: {group: a.example, scope: Namespaced, names: {kind: Mouse, plural: mice}, versions: [{name: v1}]}}";
    for log in [
        json!({"controllerGroup": "a.example", "controllerKind": "Mouse", "error": error})
            .to_string(),
        format!(
            r#"E0105 "Reconciler error" err={error:?} controllerGroup="a.example" controllerKind="Mouse""#
        ),
    ] {
        assert_eq!(needs(&log), ["update mouses/finalizers"]);
        assert!(why(&log, "", &[]).stdout.contains("is a guess"));
        let text = why(&log, crd, &[]).stdout;
        assert!(
            text.contains("[mice/finalizers]") && !text.contains("is a guess"),
            "{text}"
        );
    }
    let elsewhere = format!("controllerGroup=a.example controllerKind=Mouse\n{error}");
    assert!(needs(&elsewhere).is_empty());
}

#[test]
fn each_of_many_distinct_refusals_is_granted() {
    let line = |it| refusal("lock", "shop").replace("leases", &format!("things{it}")) + "\n";
    let output = why(&String::from_iter((0..30).map(line)), "", &[]);
    for number in 0..30 {
        let resource = format!("things{number}");
        let (_, fix) = output.stdout.split_once("kind: Role").unwrap();
        assert!(
            fix.split(|it: char| !it.is_alphanumeric())
                .any(|it| it == resource),
            "{fix}"
        );
    }
}
