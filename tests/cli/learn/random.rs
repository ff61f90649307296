//! What holds for any log.

use std::collections::HashSet;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use rbacproof_learn::{Focus, Log};
use rbacproof_model::Protocol;
use rbacproof_source::Source;

use super::*;

const HELPER: &str = "system:serviceaccount:platform:helper";

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// The log of the operator and, if it made a call, the helper.
fn read(events: &[Value]) -> Log {
    let users = [OPERATOR, HELPER].into_iter();
    let users = users.filter(|user| {
        events
            .iter()
            .any(|event| event["user"]["username"] == *user)
    });
    Log::from_reader(
        "audit.log",
        log(events).as_bytes(),
        Focus::new(users, "shop"),
    )
    .unwrap()
}

fn word(usual: &'static [&'static str]) -> impl Strategy<Value = String> {
    let odd = &[
        "",
        "$x",
        "a/b",
        "#",
        "\n- x",
        "\"",
        "no",
        "1e3",
        "*",
        "é\u{85}\u{ffff}\u{1f642}",
        "a: b",
        "~",
    ][..];
    prop_oneof![12 => select(usual), 1 => select(odd)].prop_map(str::to_owned)
}

/// Any event at all, whether or not a server would write it.
fn any_event() -> impl Strategy<Value = Value> {
    let names = &["", "a", "shop", "shop-a", "default", "a-x7k2p", "a-bcdfg"];
    let kinds = select(
        &[
            "pods",
            "namespaces",
            "events",
            "serviceaccounts",
            "deployments",
            "widgets.example.com",
            ROLES,
            BINDINGS,
        ][..],
    );
    let verbs = word(&[
        "get",
        "list",
        "watch",
        "create",
        "create",
        "update",
        "patch",
        "delete",
        "deletecollection",
        "proxy",
    ]);
    let place = (
        select(&["shop", "shop", "platform", "-"][..]),
        kinds,
        word(names),
        word(&["", "", "", "", "status", "eviction"]),
    );
    let query = select(
        &[
            "",
            "",
            "",
            "dryRun=All",
            "force=true",
            "labelSelector=a%3Db",
            "labelSelector=a%3Dshop",
        ][..],
    );
    let body = (0..5, word(names), word(&["", "", "a-"])).prop_map(|(choice, name, prefix)| {
        let metadata = json!({"generateName": prefix, "labels": {"a": name}});
        match choice {
            0 => Value::Null,
            1 | 2 => with(role(&name), "metadata", metadata),
            _ => with(binding(&name, &name), "metadata", metadata),
        }
    });
    let users = select(&[OPERATOR, OPERATOR, HELPER, "ann"][..]);
    (
        users,
        select(&[200, 200, 201, 201, 403, 404, 409][..]),
        verbs,
        place,
        query,
        body,
    )
        .prop_map(
            |(user, code, verb, (namespace, kind, name, subresource), query, body)| {
                let mut event = by(user, &format!("{code} get {namespace} {kind}?{query}"));
                if !verb.is_empty() {
                    event["verb"] = json!(verb);
                }
                event["objectRef"]["name"] = json!(name);
                event["objectRef"]["subresource"] = json!(subresource);
                with(event, "requestObject", body)
            },
        )
}

/// A run that a server could have answered, in which all is allowed.
fn possible_run() -> impl Strategy<Value = Vec<Value>> {
    let call = (
        select(&[OPERATOR, OPERATOR, HELPER, "ann"][..]),
        select(
            &[
                "get", "create", "create", "update", "apply", "delete", "informer",
            ][..],
        ),
        select(&["shop", "shop", "platform"][..]),
        select(&["secrets", "configmaps"][..]),
        select(&["a", "b", "c-x7k2p"][..]),
    );
    proptest::collection::vec(call, 1..12).prop_map(|calls| {
        let mut present = HashSet::from([("platform", "secrets", "a")]);
        let mut events = vec![event("200 get - namespaces/shop")];
        for (user, verb, namespace, resource, name) in calls {
            let object = (namespace, resource, name);
            let code = match verb {
                "informer" => {
                    events.extend(
                        ["list", "watch"]
                            .map(|verb| by(user, &format!("200 {verb} {namespace} {resource}"))),
                    );
                    continue;
                }
                "create" | "apply" if present.insert(object) => 201,
                "create" => 409,
                "delete" if present.remove(&object) => 200,
                _ if present.contains(&object) => 200,
                _ => 404,
            };
            let (verb, query) = if verb == "apply" {
                ("patch", "force=true")
            } else {
                (verb, "")
            };
            events.push(by(
                user,
                &format!("{code} {verb} {namespace} {resource}/{name}?{query}"),
            ));
        }
        events
    })
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn a_learned_protocol_is_valid_and_accounts_for_its_own_log(mut events in proptest::collection::vec(any_event(), 0..10)) {
        events.push(event("200 get - namespaces/shop"));
        let log = read(&events);
        let text = log.protocol().unwrap();
        let drift = log.drift(Protocol::parse(&Source::new("learned", text.as_str()), &[]).unwrap()).unwrap();
        prop_assert!(drift.unaccounted.is_empty(), "{drift:#?}{text}");
    }
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn a_run_is_proved_with_every_permission_and_each_that_it_used_is_missed(events in possible_run(), index: Index) {
        let protocol = read(&events).protocol().unwrap();
        prop_assert_eq!(&check(&protocol, everything())["verdict"], "proved", "{}", protocol);

        let learned: Vec<_> = events.iter().filter(|event| event["user"]["username"] != "ann").collect();
        let call = index.get(&learned);
        let (verb, resource) = (call["verb"].as_str().unwrap(), call["objectRef"]["resource"].as_str().unwrap());
        let others = |all: &[&'static str], taken| all.iter().copied().filter(|word| *word != taken).collect::<Vec<_>>();
        let verbs = others(&["get", "list", "watch", "create", "update", "patch", "delete"], verb);
        let rules = json!([
            {"apiGroups": [""], "resources": ["*"], "verbs": verbs},
            {"apiGroups": [""], "resources": others(&["namespaces", "secrets", "configmaps"], resource), "verbs": ["*"]},
        ]);
        let found = missing(&check(&protocol, rules));
        prop_assert!(found.iter().any(|entry| entry.starts_with(&format!("{verb} {resource} "))), "{found:?}\n{protocol}");
    }
}
