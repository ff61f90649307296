//! `learn --against`.

use serde_json::Value;

use super::*;

const PROTOCOL: &str = r#"
protocol: by-hand
params: {namespace: platform}
actors:
  operator:
    as: system:serviceaccount:$namespace:operator
    leaderElection: {lease: lock, in: $namespace}
    tasks:
      run:
        - {await: widgets.example.com/blue, in: $tenant, scope: cluster}
        - {get: secrets/db, in: $tenant, cached: namespace}
        - {create: pods/web, in: $tenant}
        - {create: jobs.batch/backup-$random, in: $tenant}
        - {patch: configmaps/$tenant-settings, in: $tenant}
        - {updateStatus: widgets.example.com/blue, in: $tenant}
        - {event: widgets.example.com/blue, in: $tenant}
        - create: roles.rbac.authorization.k8s.io/worker
          in: $tenant
          object: {rules: [{apiGroups: [""], resources: [pods, services], verbs: [get]}]}
        - {update: roles.rbac.authorization.k8s.io/worker, in: $tenant}
        - create: rolebindings.rbac.authorization.k8s.io/worker
          in: $tenant
          object: {roleRef: {kind: Role, name: worker}, subjects: [{kind: ServiceAccount, name: worker}]}
goals: {ready: {done: operator.run}}
"#;

fn against(events: &[Value], args: &[&str]) -> Output {
    let folder = Folder::with(&[("audit.log", &log(events)), ("protocol.yaml", PROTOCOL)]);
    folder.run(
        &[
            &["learn", "audit.log", "--against", "protocol.yaml"],
            &FOCUS[..],
            args,
        ]
        .concat(),
    )
}

#[test]
fn steps_and_shorthands_account_for_their_calls() {
    let mut events = events(&[
        "404 get platform leases.coordination.k8s.io/lock",
        "200 list - widgets.example.com",
        "200 watch - widgets.example.com",
        "200 watch shop secrets",
        "201 create shop pods/web-x7k2p",
        "201 create shop jobs.batch/backup-29012345",
        "200 patch shop configmaps/shop-settings",
        "200 update shop widgets.example.com/blue/status",
        "200 patch shop events/blue.18f471a500dd2d27",
    ]);
    events.push(sending(
        &format!("201 create shop {ROLES}/worker"),
        role("pods"),
    ));
    events.push(sending(
        &format!("200 update shop {ROLES}/worker"),
        role("services"),
    ));
    events.push(sending(
        &format!("201 create shop {BINDINGS}/worker"),
        binding("worker", "worker"),
    ));
    let output = against(&events, &[]);
    assert_eq!(
        (output.code, &*output.stdout),
        (0, "PASSED    the protocol accounts for every call\n")
    );
}

#[test]
fn any_difference_that_the_server_would_see_is_listed() {
    let mut events = events(&[
        "200 get shop secrets/db",
        "200 list - secrets",
        "200 update shop widgets.example.com/blue",
        "200 update shop widgets.example.com/red/status",
        "201 create infra pods/web",
        "201 patch shop configmaps/shop-settings",
        "201 create shop jobs.batch/restore-x7k2p",
    ]);
    events.push(sending(
        &format!("200 update shop {ROLES}/worker"),
        role("secrets"),
    ));
    events.push(sending(
        &format!("201 create shop {BINDINGS}/worker"),
        binding("admin", "ci"),
    ));
    let expected = "\
FAILED    the protocol does not account for 9 calls

system:serviceaccount:platform:operator
  get secrets/db in shop
  list secrets
  update widgets.example.com/blue in shop
  update status of widgets.example.com/red in shop
  create pods/web in infra
  apply configmaps/shop-settings in shop
  create jobs.batch/restore-* in shop
  update roles.rbac.authorization.k8s.io/worker in shop: also grants get secrets
  create rolebindings.rbac.authorization.k8s.io/worker in shop: also grants Role admin, to system:serviceaccount:shop:ci
";
    let output = against(&events, &[]);
    assert_eq!((output.code, &*output.stdout), (1, expected));
}

#[test]
fn only_the_steps_of_the_same_user_count() {
    let events = events(&["201 create shop pods/web"]);
    let output = against(&events, &["--set", "namespace=ops"]);
    assert!(
        output.code == 1
            && output
                .stdout
                .contains("(no actor makes calls as this user)"),
        "{output:#?}"
    );
    assert_eq!(
        against(
            &events,
            &[
                "--set",
                "namespace=ops",
                "--as",
                "system:serviceaccount:ops:operator"
            ]
        )
        .code,
        0
    );
}

#[test]
fn a_log_that_is_cut_or_lacks_a_body_gives_no_pass() {
    let whole = log(&events(&[
        "201 create shop pods/web",
        "200 get shop secrets/db",
    ]));
    let cut = &whole[..whole.len() - 40];
    let folder = Folder::with(&[("audit.log", cut), ("protocol.yaml", PROTOCOL)]);
    let learn = |args: &[&str]| folder.run(&[&["learn", "audit.log"], &FOCUS[..], args].concat());
    let printed = learn(&[]);
    assert!(printed.code == 3 && printed.stdout.contains("create: pods/web"));

    let bodiless = events(&[&format!("201 create shop {ROLES}/worker")]);
    for (output, gap) in [
        (
            learn(&["--against", "protocol.yaml"]),
            "audit.log:2: the log is cut",
        ),
        (against(&bodiless, &[]), "the log lacks the bodies"),
    ] {
        assert_eq!(output.code, 3, "{output:#?}");
        assert!(
            output.stdout.contains(&format!("not compared: {gap}")),
            "{output:#?}"
        );
    }
}

#[test]
fn an_empty_pipe_or_a_cut_column_beside_good_events_is_bad_input() {
    let good = log(&events(&["201 create shop pods/web"]));
    let row =
        r#"{"RequestUri": "/api/v1/secrets", "Verb": "list", "User": "{\"username\": \"sys"}"#;
    let folder = Folder::with(&[("good.log", &good), ("row.log", row), ("empty.log", "")]);
    let learn = |other| folder.run(&[&["learn", "good.log", other], &FOCUS[..]].concat());
    crate::support::assert_refused(&learn("-"), &["`<stdin>` holds no audit event"]);
    crate::support::assert_refused(&learn("row.log"), &["row.log:1: a field"]);
    assert_eq!(learn("empty.log").code, 0);
}
