//! A program that looks before it creates, in made-up runs.

use rbacproof_learn::recorded::{Exchange, Fault, Sender, Study, Trial};
use rbacproof_model::Faults;
use serde_json::{Value, json};

use super::OPERATOR;
use crate::support::Folder;

/// A run of calls such as `POST a 201`, on the tenant's ConfigMaps or, for a patch, a Secret.
/// A fault strikes the one with `!`.
fn run(number: usize, calls: &str) -> Trial {
    let mut trial = Trial::default();
    (trial.tenant, trial.is_ready) = (format!("tenant{number:03}"), true);
    let exchange = |sender, method, uri: &str, name: &str, code| {
        let body = json!({"metadata": {"name": name}});
        let sent = if method == "POST" {
            &body
        } else {
            &Value::Null
        };
        let mut exchange = Exchange::new(sender, method, uri, sent, Value::Null);
        exchange.answer(code, &body);
        exchange
    };
    let tenant = trial.tenant.clone();
    (trial.exchanges).push(exchange(
        Sender::Trigger,
        "POST",
        "/api/v1/namespaces",
        &tenant,
        201,
    ));
    for call in calls.split(", ") {
        if call.ends_with('!') {
            trial.struck = Some(trial.exchanges.len());
        }
        let words = Vec::from_iter(call.trim_end_matches('!').split(' '));
        let own = format!("/api/v1/namespaces/{tenant}/configmaps");
        let (method, uri) = match words[0] {
            "LIST" => ("GET", "/api/v1/configmaps".to_owned()),
            "WATCH" => ("GET", "/api/v1/configmaps?watch=true".to_owned()),
            "GET" => ("GET", format!("{own}/{}", words[1])),
            "PATCH" => (
                "PATCH",
                format!("/api/v1/namespaces/default/secrets/{}", words[1]),
            ),
            _ => ("POST", own),
        };
        let code = words[2].parse().unwrap();
        (trial.exchanges).push(exchange(Sender::Program, method, &uri, words[1], code));
    }
    trial
}

/// The verdict under errors, with a quota that has room for just one of its objects. The faults strike the last call.
fn verdict(faultless: &str, faults: &[(Fault, &str)]) -> Value {
    let mut study = Study::new(OPERATOR, &[run(1, faultless), run(2, faultless)]).unwrap();
    let last = study.calls().iter().count() - 1;
    for (index, (fault, calls)) in faults.iter().enumerate() {
        let mut trial = run(index + 3, calls);
        trial.fault = Some((*fault, last));
        study.trials.push(trial);
    }
    let protocol = study.draft(Faults::NONE).unwrap().to_yaml();
    // Every namespace also has `kube-root-ca.crt`.
    let manifests = format!(
        "{{apiVersion: v1, kind: ResourceQuota, metadata: {{name: q, namespace: shop}}, spec: {{hard: {{configmaps: 2}}}}}}
---
{{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {{name: b}},
  roleRef: {{kind: ClusterRole, name: admin}}, subjects: [{{kind: User, name: '{OPERATOR}'}}]}}"
    );
    let folder = Folder::with(&[("m.yaml", &manifests), ("p.yaml", &protocol)]);
    let args = [
        "check",
        "m.yaml",
        "-p",
        "p.yaml",
        "--tenant=shop",
        "--faults=errors",
        "--format=json",
    ];
    folder.run(&args).json()["verdict"].take()
}

#[test]
fn a_create_that_a_cache_decides_on_gets_over_a_full_quota() {
    let start = "LIST - 200, WATCH - 200";
    let failed = format!("{start}, POST a 500!, POST a 201");
    for (after, expected) in [("", "proved"), (", POST a 409", "violated")] {
        let killed = format!("{start}, POST a 201!, {start}{after}");
        let faults = [(Fault::Failed, &*failed), (Fault::Killed, &*killed)];
        assert_eq!(verdict(&format!("{start}, POST a 201"), &faults), expected);
    }
}

#[test]
fn so_does_one_whose_get_came_before_another_write() {
    let start = "GET b 404, PATCH a 200";
    let failed = format!("{start}, POST b 500!, {start}, POST b 201");
    let lost = format!("{start}, POST b 500!, GET b 200, PATCH a 200");
    let faults = [(Fault::Failed, &*failed), (Fault::Lost, &*lost)];
    assert_eq!(verdict(&format!("{start}, POST b 201"), &faults), "proved");
}
