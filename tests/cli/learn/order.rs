//! Races, several runs, clean-ups and guesses.

use super::*;

fn rules(verbs: &[&str], resources: &[&str]) -> Value {
    json!([{"apiGroups": ["*"], "resources": resources, "verbs": verbs}])
}

/// A binding and its role, which the operator may bind only once the role is there.
fn writes(tenant: &str, code: u16) -> [Value; 2] {
    let mut granted = binding("worker", "worker");
    granted["subjects"][0]["namespace"] = json!(tenant);
    [
        sending(
            &format!("{code} create {tenant} {BINDINGS}/worker"),
            granted,
        ),
        sending(&format!("201 create {tenant} {ROLES}/worker"), role("pods")),
    ]
}

fn assert_proved_without_bind(protocol: &str) {
    let held = rules(
        &["get", "create"],
        &["pods", "roles", "rolebindings", "secrets"],
    );
    assert_eq!(check(protocol, held)["verdict"], "proved", "{protocol}");
}

#[test]
fn a_call_between_the_retries_of_another_is_in_another_task() {
    let ([refused, role], [bound, _]) = (writes("shop", 404), writes("shop", 201));
    let secret = |name| event(&format!("201 create shop secrets/{name}"));
    let protocol = learned(&[secret("first"), refused, role, bound, secret("last")]);
    assert_proved_without_bind(&protocol);
    let expected = [
        "- until: {exists: secrets/first, in: $tenant}",
        "- create: roles.rbac.authorization.k8s.io/worker",
        "  in: $tenant",
        r#"  object: {rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}"#,
        "- after: operator.reconcile",
        "- {create: secrets/last, in: $tenant}",
    ];
    let second = task(&protocol, "reconcile-2");
    assert_eq!(second[..expected.len()], expected, "{protocol}");
}

#[test]
fn calls_that_overlap_are_in_different_tasks() {
    let [binding, role] = writes("shop", 201);
    let slow = with(binding, "stageTimestamp", json!("2025-01-31T12:00:01Z"));
    assert_proved_without_bind(&learned(&[slow, role]));
}

#[test]
fn of_several_runs_only_the_shared_order_is_kept() {
    let ([binding, role], [second_binding, second_role]) =
        (writes("shop", 201), writes("bakery", 201));
    let args = ["--tenant", "bakery"];
    let raced = [
        binding.clone(),
        role.clone(),
        second_role.clone(),
        second_binding.clone(),
    ];
    let protocol = learn(&raced, &args).stdout;
    assert_proved_without_bind(&protocol);
    assert!(!protocol.contains("bakery"), "{protocol}");

    let protocol = learn(&[role, binding, second_role, second_binding], &args).stdout;
    assert!(
        protocol.contains("ready: {done: operator.reconcile}"),
        "{protocol}"
    );
}

#[test]
fn what_differs_between_runs_is_some_name_or_some_namespace() {
    let run = |tenant: &str, parent: &str, order: &str| {
        events(&[
            &format!("200 update {parent} anchors.example.com/{tenant}"),
            &format!("201 create {parent} configmaps/children"),
            &format!("200 get {tenant} secrets/{order}"),
            "200 get infra secrets/registry",
        ])
    };
    let both = [run("shop", "mall", "red"), run("bakery", "street", "blue")].concat();
    let protocol = learn(&both, &["--tenant", "bakery"]).stdout;
    for step in [
        "{update: anchors.example.com/$tenant, in: $someNamespace}",
        "{create: configmaps/children, in: $someNamespace}",
        "{get: secrets/$someName, in: $tenant}",
        "{get: secrets/registry, in: infra}",
    ] {
        assert!(protocol.contains(step), "{step}\n{protocol}");
    }
    assert_eq!(
        check(&protocol, everything())["verdict"],
        "proved",
        "{protocol}"
    );

    let third = log(&run("dairy", "farm", "green"));
    let folder = Folder::with(&[("audit.log", &third), ("protocol.yaml", &protocol)]);
    let output = folder.run(&[
        "learn",
        "audit.log",
        "--user",
        OPERATOR,
        "--tenant",
        "dairy",
        "--against",
        "protocol.yaml",
    ]);
    assert_eq!(output.code, 0, "{output:#?}");
}

#[test]
fn a_call_that_every_namespace_gets_is_in_some_namespace_unless_a_binding_there_allowed_it() {
    let calls = ["a", "b", "c", "shop"].map(|name| event(&format!("200 get {name} secrets/pull")));
    let protocol = learned(&calls);
    assert!(
        protocol.contains("{get: secrets/pull, in: $someNamespace}") && !protocol.contains("in: a"),
        "{protocol}"
    );

    let reason = json!({"authorization.k8s.io/reason": "RBAC: allowed by RoleBinding \"r/a\" of Role \"r\""});
    let protocol = learned(&calls.map(|call| with(call, "annotations", reason.clone())));
    assert!(
        protocol.contains("in: a}") && !protocol.contains("$some"),
        "{protocol}"
    );
}

#[test]
fn no_grant_for_one_name_or_namespace_satisfies_some() {
    let manifests = r#"
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: one, namespace: some-namespace}
rules: [{apiGroups: [""], resources: [secrets], verbs: [get], resourceNames: [some-name, "*"]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: one, namespace: some-namespace}
roleRef: {kind: Role, name: one}
subjects: [{kind: User, name: ann}]
"#;
    for (params, name, namespace, code) in [
        ("", "some-name", "some-namespace", 0),
        (
            "params: {someName: some-name}",
            "$someName",
            "some-namespace",
            0,
        ),
        ("", "$someName", "some-namespace", 1),
        ("", "some-name", "$someNamespace", 1),
        ("", "*", "some-namespace", 1),
    ] {
        let protocol = format!(
            "protocol: p\n{params}\ngoals: {{ready: {{done: a.t}}}}\n\
             actors: {{a: {{as: ann, tasks: {{t: [{{get: 'secrets/{name}', in: {namespace}}}]}}}}}}"
        );
        let folder = Folder::with(&[("rbac.yaml", manifests), ("p.yaml", &protocol)]);
        let output = folder.run(&["check", "rbac.yaml", "-p", "p.yaml"]);
        assert_eq!(output.code, code, "{protocol}\n{output:#?}");
        assert_eq!(
            format!("{output:?}").contains("star-as-name"),
            name == "*",
            "{output:#?}"
        );
        if namespace == "$someNamespace" {
            let fix = folder.run(&["fix", "rbac.yaml", "-p", "p.yaml"]).stdout;
            assert!(fix.contains("kind: ClusterRoleBinding"), "{fix}");
        }
    }
}

#[test]
fn a_clean_up_is_offboarding_and_not_part_of_being_ready() {
    let onboarding = [
        by("ann", "201 create shop widgets.example.com/blue"),
        event("201 create shop secrets/db"),
    ];
    for removal in [
        by("ann", "200 delete - namespaces/shop"),
        by("ann", "200 delete shop widgets.example.com/blue"),
        event("200 delete - namespaces/shop"),
    ] {
        let events = [
            &onboarding[..],
            &[removal, event("200 delete shop secrets/db")],
        ]
        .concat();
        let protocol = learned(&events);
        let held = rules(&["create"], &["secrets"]);
        assert_eq!(
            check(&protocol, held.clone())["verdict"],
            "proved",
            "{protocol}"
        );
        let both = format!("{protocol}  left: {{done: operator.offboard}}\n");
        assert!(
            missing(&check(&both, held)).contains(&"delete secrets blocks".to_owned()),
            "{both}"
        );
    }

    // Here the deletion is followed by more onboarding.
    let more = [
        by("ann", "200 delete shop widgets.example.com/blue"),
        event("201 create shop configmaps/a"),
    ];
    assert!(!learned(&[onboarding, more].concat()).contains("offboard"));
}

#[test]
fn a_verdict_under_faults_lists_the_guesses_that_it_rests_on() {
    let guessed = learned(&events(&["201 create shop secrets/db"]));
    let stated = guessed.replace(
        "db, in: $tenant}",
        "db, in: $tenant, onError: retry, onExists: []}",
    );
    let run = |protocol: &str, faults| {
        let protocol = protocol.replace(
            "as: system:serviceaccount:$namespace:operator",
            "as: ops\n    groups: ['system:masters']",
        );
        let output = crate::support::check_protocol(&protocol, &["--faults", faults]);
        (
            output.code,
            ["retries a call", "is there already", "after a restart"]
                .map(|guess| output.stdout.contains(guess)),
        )
    };
    assert_eq!(run(&guessed, "none"), (0, [false; 3]));
    assert_eq!(run(&guessed, "errors"), (0, [true, true, false]));
    assert_eq!(run(&guessed, "restarts"), (0, [false, true, true]));
    assert_eq!(run(&stated, "errors"), (0, [false; 3]));

    let doubted = stated.replace("    guessed:", "    unexplained: [restarts]\n    guessed:");
    assert_eq!(
        (run(&doubted, "errors").0, run(&doubted, "restarts").0),
        (0, 3)
    );
}

#[test]
fn an_impersonation_needs_its_uid_and_extras_and_a_refused_one_is_only_that() {
    let assumed = json!({"username": "viewer", "uid": "7", "extra": {"scopes": ["read"]}});
    let protocol = learned(&[with(
        event("200 list shop pods"),
        "impersonatedUser",
        assumed,
    )]);
    let mut found = missing(&check(&protocol, rules(&["impersonate"], &["users"])));
    found.sort();
    let expected = [
        "impersonate uids blocks",
        "impersonate userextras/scopes blocks",
        "list pods blocks",
    ];
    assert_eq!(found, expected);

    let message = format!(
        r#"serviceaccounts "ci" is forbidden: User "{OPERATOR}" cannot impersonate resource "serviceaccounts" in API group "" in the namespace "shop""#
    );
    let status = json!({"code": 403, "message": message});
    let protocol = learned(&[with(event("403 list shop pods"), "responseStatus", status)]);
    let report = check(&protocol, json!([]));
    assert_eq!(missing(&report), ["impersonate serviceaccounts blocks"]);
    assert_eq!(report["missing"][0]["name"], "ci");
}

#[test]
fn a_constrained_impersonation_needs_the_identity_and_the_request() {
    let assumed = json!({"username": "system:serviceaccount:tools:ci"});
    let call = with(event("200 list shop pods"), "impersonatedUser", assumed);
    let constraint = json!({"impersonationConstraint": "impersonate:serviceaccount"});
    let protocol = learned(&[with(call, "authenticationMetadata", constraint)]);
    let mut found = missing(&check(&protocol, json!([])));
    found.sort();
    let expected = [
        "impersonate-on:serviceaccount:list pods blocks",
        "impersonate:serviceaccount serviceaccounts blocks",
        "list pods blocks",
    ];
    assert_eq!(found, expected);
}

#[test]
fn a_dry_run_may_be_in_the_body() {
    let options = json!({"dryRun": ["All"]});
    let protocol = learned(&[
        sending("200 delete shop secrets/db", options.clone()),
        sending(
            "201 create shop pods/web/eviction",
            json!({"deleteOptions": options}),
        ),
    ]);
    assert_eq!(protocol.matches("a dry run of").count(), 2, "{protocol}");
}
