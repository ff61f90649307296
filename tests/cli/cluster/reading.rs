//! What `--cluster` makes of a server's answers, and how it finds the server.

use serde_json::json;

use super::assert_error;
use super::mock::{Mock, QUESTION, Reply, TOKEN, binding, kubeconfig, page, reader_role, status};

const PROTOCOL: &str = "
    protocol: p
    actors: {alice: {as: alice, tasks: {read: [{get: pods/web, in: shop}]}}}
    goals: {read: {done: alice.read}}";

fn with_file<'a>(question: &[&'a str]) -> Vec<&'a str> {
    [question, &["-f", "m.json"]].concat()
}

#[test]
fn the_cluster_takes_the_place_of_the_defaults_and_is_only_read() {
    let mock = Mock::healthy();
    let answer = mock.run(&QUESTION);
    assert_eq!(answer.code, 0, "{answer:#?}");
    assert!(answer.stdout.contains("(in the cluster)"), "{answer:#?}");
    let by_default = ["can-i", "list", "pods", "--as=system:kube-scheduler"];
    assert_eq!(mock.run(&by_default).code, 0);
    assert_eq!(
        mock.run(&[&by_default[..], &["--cluster"]].concat()).code,
        1
    );

    let credential = format!("Bearer {TOKEN}");
    for seen in mock.seen() {
        assert_eq!(
            (seen.method.as_str(), &seen.authorization),
            ("GET", &credential)
        );
    }
}

#[test]
fn a_verdict_names_the_cluster_whose_webhooks_are_modelled() {
    let mock = Mock::start(|seen| {
        let hook = json!({"metadata": {"name": "gate"}});
        let shop = json!({"metadata": {"name": "shop"}});
        (seen
            .is_for("validatingwebhookconfigurations")
            .then(|| page(&[hook], "")))
        .or(seen.is_for("namespaces").then(|| page(&[shop], "")))
    });
    mock.write("p.yaml", PROTOCOL);
    let report = mock
        .run(&["check", "--cluster", "-p", "p.yaml", "--format=json"])
        .json();
    assert_eq!(report["verdict"], "proved");
    let cluster = format!(
        "{} (Kubernetes v1.33.1)",
        mock.url.trim_start_matches("http://")
    );
    assert_eq!(report["coverage"]["cluster"], cluster);
    assert_eq!(report["coverage"]["notModelled"], json!([]));
}

#[test]
fn fix_and_audit_go_by_the_cluster() {
    let mock = Mock::start(|seen| {
        let all = json!({"metadata": {"name": "reader"}, "rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["escalate", "update"]}]});
        seen.is_for("clusterroles").then(|| page(&[all], ""))
    });
    mock.write("p.yaml", PROTOCOL);
    let audit = mock.run(&["audit", "--cluster", "--format=json"]);
    assert_eq!(audit.json()["findings"][0]["user"], "alice", "{audit:#?}");

    let fix = mock.run(&["fix", "--cluster", "-p", "p.yaml"]);
    mock.write("fix.yaml", &fix.stdout);
    let check = ["check", "--cluster", "-p", "p.yaml", "fix.yaml"];
    assert_eq!(
        (mock.run(&check[..4]).code, mock.run(&check).code),
        (1, 0),
        "{fix:#?}"
    );
}

#[test]
fn a_role_ref_is_checked_against_the_cluster_and_not_the_defaults() {
    let mock = Mock::healthy();
    mock.write("m.json", &binding("readers", "other").to_string());
    assert_error(
        &mock.run(&with_file(&QUESTION)),
        "`readers` is in the cluster, and its `roleRef` cannot change",
    );

    mock.write("m.json", &binding("cluster-admin", "reader").to_string());
    assert_eq!(mock.run(&with_file(&QUESTION)).code, 0);
    assert_error(
        &mock.run(&with_file(&QUESTION[..4])),
        "`cluster-admin` is built in",
    );
}

#[test]
fn an_upgrade_that_takes_away_the_last_source_of_an_aggregated_role_is_seen() {
    let mock = Mock::start(|seen| {
        let whole = json!({
            "metadata": {"name": "whole"},
            "aggregationRule": {"clusterRoleSelectors": [{"matchLabels": {"part": "yes"}}]},
            "rules": reader_role()["rules"],
        });
        let roles = seen
            .is_for("clusterroles")
            .then(|| page(&[reader_role(), whole], ""));
        roles.or(seen
            .is_for("clusterrolebindings")
            .then(|| page(&[binding("b", "whole")], "")))
    });
    assert_eq!(mock.run(&QUESTION).code, 0);
    mock.write(
        "m.json",
        r#"{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole",
        "metadata": {"name": "reader", "labels": {"part": "no"}}}"#,
    );
    assert_eq!(mock.run(&with_file(&QUESTION)).code, 1);
}

#[test]
fn resources_come_from_discovery() {
    let mock = Mock::start(|seen| {
        let widgets = json!({"resource": "widgets", "responseKind": {"kind": "Widget"}, "scope": "Namespaced", "shortNames": ["wg"]});
        let group = json!({"metadata": {"name": "example.com"}, "versions": [{"version": "v1", "resources": [widgets]}]});
        (seen.path == "/apis").then(|| Reply::Json(200, json!({"items": [group]})))
    });
    let answer = mock.run(&["can-i", "get", "wg", "--as=alice", "--cluster"]);
    assert!(answer.stdout.contains("widgets.example.com"), "{answer:#?}");
}

#[test]
fn objects_beyond_the_policy_may_be_refused() {
    let mock = Mock::start(|seen| seen.is_for("serviceaccounts").then(|| status(403, "no")));
    let answer = mock.run(&QUESTION);
    assert_eq!(answer.code, 0);
    assert!(
        answer.stderr.contains("refused to list serviceaccounts"),
        "{answer:#?}"
    );
}

#[test]
fn the_kubeconfig_is_found_as_kubectl_finds_it() {
    let (mock, other) = (Mock::healthy(), Mock::start(|_| Some(page(&[], ""))));
    let user = json!({"token": TOKEN});
    mock.write(
        "other",
        &kubeconfig(&other.url, &user).replace("mock", "other"),
    );
    mock.write("blank", "current-context: ''");
    mock.write(".kube/config", &kubeconfig(&other.url, &user));
    for (variable, flag, code) in [
        ("absent:blank:config:other", None, 0),
        ("other:config", None, 1),
        ("other:config", Some("--context=mock"), 0),
        ("other", Some("--kubeconfig=config"), 0),
        ("", None, 1),
    ] {
        let args = Vec::from_iter(QUESTION.into_iter().chain(flag));
        assert_eq!(
            mock.run_with(variable, &args).code,
            code,
            "{variable} {flag:?}"
        );
    }
    let with = |flag| mock.run(&[&QUESTION[..], &[flag]].concat());
    assert_error(&with("--context=mocks"), "did you mean `mock`?");
    assert_error(
        &with("--kubeconfig=absent"),
        "cannot read the kubeconfig `absent`",
    );
    assert_error(
        &mock.run_with("absent", &QUESTION),
        "no kubeconfig was found",
    );
    assert_error(&mock.run_with("blank", &QUESTION), "no current context");
}

#[test]
fn a_broken_kubeconfig_is_not_quoted() {
    let mock = Mock::healthy();
    mock.write("config", &format!("users:\n- name: me\n  user: {TOKEN}\n"));
    assert_error(
        &mock.run(&QUESTION),
        "`config` is not a valid kubeconfig: see line 3",
    );
}

#[test]
fn a_replay_never_falls_back_on_the_default_kubeconfig() {
    let mock = Mock::healthy();
    mock.write("p.yaml", PROTOCOL);
    assert_error(
        &mock.run(&["replay", "--cluster", "-p", "p.yaml"]),
        "--kubeconfig <FILE>",
    );
    assert!(mock.seen().is_empty());
}

#[cfg(unix)]
#[test]
fn a_credential_plugin_is_run_and_its_output_is_never_shown() {
    let mock = Mock::healthy();
    let with_plugin = |script: &str, timeout| {
        let plugin = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": ["-c", script]});
        mock.write("config", &kubeconfig(&mock.url, &json!({"exec": plugin})));
        mock.run(&[&QUESTION[..], &["--request-timeout", timeout]].concat())
    };
    let credential = json!({"kind": "ExecCredential", "status": {"token": TOKEN}});
    assert_eq!(with_plugin(&format!("echo '{credential}'"), "30s").code, 0);
    assert_eq!(mock.seen()[0].authorization, format!("Bearer {TOKEN}"));

    let failing = with_plugin(
        &format!("echo {TOKEN}; echo 'please log in' >&2; exit 1"),
        "30s",
    );
    assert_error(&failing, "`sh` failed (exit status: 1): please log in");
    assert_error(
        &with_plugin(&format!("echo {TOKEN}"), "30s"),
        "printed no valid ExecCredential",
    );

    let files = crate::support::Folder::with(&[]);
    let pid = files.path().join("pid");
    let hanging = format!("sleep 60 & echo $! > '{}'; wait", pid.display());
    assert_error(
        &with_plugin(&hanging, "1s"),
        "the credential plugin did not answer within 1s",
    );
    if cfg!(target_os = "linux") {
        let stat = format!(
            "/proc/{}/stat",
            std::fs::read_to_string(pid).unwrap().trim()
        );
        let is_asleep = || std::fs::read_to_string(&stat).is_ok_and(|it| it.contains("(sleep) S"));
        assert!(!is_asleep(), "the plugin's child is still there");
    }
}

#[test]
fn a_credential_that_has_expired_is_renewed_once() {
    let mock =
        Mock::start(|seen| (seen.authorization == "Bearer old").then(|| status(401, "expired")));
    let files = crate::support::Folder::with(&[]);
    let script = format!(
        "cd '{}'; if mkdir used; then t=old; else t={TOKEN}; fi; echo \"status: {{token: $t}}\"",
        files.path().display()
    );
    mock.write(
        "config",
        &kubeconfig(
            &mock.url,
            &json!({"exec": {"command": "sh", "args": ["-c", script]}}),
        ),
    );
    assert_eq!(mock.run(&QUESTION).code, 0);
    assert_eq!(
        mock.seen()
            .iter()
            .filter(|it| it.authorization == "Bearer old")
            .count(),
        1
    );
}

#[test]
fn the_version_is_the_servers_unless_one_is_given() {
    for (server, option, version, warns) in [
        ("v1.31.2-gke.1", None, "1.31", false),
        ("v1.31.2", Some("--kubernetes=1.35"), "1.35", false),
        ("v1.27.0", None, "1.30", true),
        ("v1.41.0", None, "1.41", false),
    ] {
        let mock = Mock::start(move |seen| {
            (seen.path == "/version").then(|| Reply::Json(200, json!({"gitVersion": server})))
        });
        mock.write("p.yaml", PROTOCOL);
        let args = ["check", "--cluster", "-p", "p.yaml", "--format=json"];
        let output = mock.run(&Vec::from_iter(args.into_iter().chain(option)));
        assert_eq!(output.json()["coverage"]["kubernetes"], version);
        assert_eq!(output.stderr.contains("cluster-version"), warns);
    }
}

#[test]
fn what_was_listed_and_not_found_is_absent() {
    for (target, refused, code) in [
        ("serviceaccounts/found, in: shop", "", 0),
        ("serviceaccounts/other, in: shop", "", 1),
        ("serviceaccounts/other, in: shop", "serviceaccounts", 0),
        ("secrets/unread, in: shop", "", 0),
        ("secrets/unread, in: elsewhere", "", 1),
        ("secrets/unread, in: elsewhere", "namespaces", 0),
        ("namespaces/elsewhere", "", 1),
    ] {
        let mock = Mock::start(move |seen| {
            let account = json!({"metadata": {"name": "found", "namespace": "shop"}});
            let found = seen.is_for("serviceaccounts").then(|| page(&[account], ""));
            let shop = json!({"metadata": {"name": "shop"}});
            let found = found.or(seen.is_for("namespaces").then(|| page(&[shop], "")));
            seen.is_for(refused).then(|| status(403, "no")).or(found)
        });
        let actor =
            format!("{{as: a, groups: ['system:masters'], tasks: {{t: [{{get: {target}}}]}}}}");
        mock.write(
            "p.yaml",
            &format!("{{protocol: p, actors: {{a: {actor}}}, goals: {{g: {{done: a.t}}}}}}"),
        );
        let output = mock.run(&["check", "--cluster", "-p", "p.yaml"]);
        assert_eq!(output.code, code, "{target} {refused}: {output:#?}");
    }
}

#[test]
fn a_kubeconfig_that_kubectl_takes_is_taken() {
    let mock = Mock::healthy();
    mock.write("token", &format!("{TOKEN}\n"));
    let without_scheme = mock.url.trim_start_matches("http://");
    mock.write(
        "config",
        &kubeconfig(without_scheme, &json!({"tokenFile": "token"})),
    );
    assert_eq!(mock.run(&QUESTION).code, 0);
    assert_eq!(mock.seen()[0].authorization, format!("Bearer {TOKEN}"));

    mock.write(
        "config",
        &kubeconfig(&mock.url, &json!({"token": format!("{TOKEN}\n")})),
    );
    assert_error(&mock.run(&QUESTION), "its token has a line break");
    mock.write("config", &kubeconfig("", &json!({})));
    assert_error(&mock.run(&QUESTION), "`server` is not a URL");
}

#[test]
fn a_proof_lists_the_objects_that_the_cluster_did_not_show() {
    let mock = Mock::start(|seen| seen.is_for("resourcequotas").then(|| status(403, "no")));
    let protocol = "{protocol: p, goals: {ok: {done: a.run}},
        actors: {a: {as: a, groups: [system:masters], tasks: {run: [{create: configmaps/a, in: default}]}}}}";
    let folder = crate::support::Folder::with(&[("p.yaml", protocol)]);
    let path = folder.path().join("p.yaml").display().to_string();
    let check = |args: &[&str]| mock.run(&[&["check", "--cluster", "-p", &path], args].concat());
    let proof = check(&[]);
    assert!(
        proof.code == 0 && proof.stdout.contains("no unread object refuses"),
        "{proof:#?}"
    );
    assert_eq!(check(&["--no-assumptions"]).code, 3);
}
