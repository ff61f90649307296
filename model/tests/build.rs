//! The builder of protocols.

use std::collections::BTreeMap;

use rbacproof_model::build::{Actor, Condition, Draft, On, OnError, Reach, Step, literal};
use rbacproof_model::{Address, Call, Model, Setup, Verb};
use rbacproof_rbac::{Manifests, Request};
use rbacproof_source::Source;

fn draft(actor: Actor) -> Draft {
    let mut draft = Draft::new("test");
    let name = draft.add_actor("my ops", actor);
    draft
        .goals
        .push(("ready".into(), Condition::done(&name, "run")));
    draft
}

#[test]
fn the_whole_language_can_be_written() {
    let widget = Address::new("example.com", "widgets", "$tenant", "w");
    let secret = Address::new("", "secrets", "$tenant", &literal("a$b"));
    let labels = BTreeMap::from([("a".to_owned(), Some("true".to_owned()))]);
    let mut create = Call::new(Verb::Create, secret.clone());
    create.owner = Some(widget.clone());
    create.finalizers.insert("example.com/key".into(), true);
    let create = Step::call(&create).fails_on(On::Exists).noting("Line\none");
    let read = Request::resource("get", "", "pods/log");
    let steps = vec![
        Step::rerun_on(&widget).scope(Reach::Cluster),
        Step::awaiting(&secret)
            .labels(&labels)
            .deleting(false)
            .gone(),
        Step::new(Verb::Get, &widget)
            .cached(Reach::Cluster)
            .on(On::Found, vec![create])
            .on(On::Deleting, Vec::new()),
        Step::review(Some("ann"), "", &[read.to_rule()]).on_error(OnError::Abort),
        Step::event(&widget, "events.k8s.io"),
        Step::until(Condition::gone(&widget, &labels).symptom("it stays")),
    ];
    let mut actor = Actor::new("ops").with_task("run", steps);
    actor.leader_election = Some(Step::leader_election("lock", "$home"));
    let mut draft = draft(actor);
    draft.params.push(("home".into(), "platform".into()));
    draft.forbid("blind", "ann", &[], &read.in_namespace("$tenant"));
    let expected = r#"protocol: test
params: {home: platform}

actors:
  my-ops:
    as: ops
    leaderElection: {lease: lock, in: $home}
    tasks:
      run:
        rerunOn:
          - {changed: widgets.example.com/w, in: $tenant, scope: cluster}
        steps:
          - {await: secrets/a$$b, in: $tenant, labels: {a: "true"}, deleting: false, gone: true}
          - get: widgets.example.com/w
            in: $tenant
            cached: cluster
            onFound:
              # Line\none
              - create: secrets/a$$b
                in: $tenant
                owner: widgets.example.com/w
                addFinalizer: example.com/key
                onExists: error
            onDeleting: []
          - review: ann
            rules: [{apiGroups: [""], resources: [pods/log], verbs: [get]}]
            onError: abort
          - {event: widgets.example.com/w, in: $tenant, group: events.k8s.io}
          - until: {gone: widgets.example.com/w, in: $tenant, labels: {a: "true"}, symptom: "it stays"}

goals:
  ready: {done: my-ops.run}
invariants:
  blind: {cannot: "get pods", in: $tenant, subresource: log, as: ann, groups: []}
"#;
    assert_eq!(draft.to_yaml(), expected);
    draft.protocol("<test>").unwrap();
}

#[test]
fn a_step_is_reported_at_its_origin() {
    let go = Source::new("main.go", "package main\nc.Get()\nc.Delete()\n");
    let nameless = Address::new("", "secrets", "$tenant", "");
    let mut suggestion = Step::new(Verb::List, &nameless);
    suggestion.is_commented_out = true;
    let wrong = Step::new(Verb::Delete, &nameless).at(&go.span(21..31));
    let get = Step::new(Verb::Get, &nameless.named("a")).at(&go.span(13..20));
    for branch in [vec![wrong.clone()], vec![suggestion.clone(), wrong]] {
        let steps = vec![suggestion.clone(), get.clone().on(On::Found, branch)];
        let protocol = draft(Actor::new("ops").with_task("run", steps)).protocol("<test>");
        let error = Model::new(&Setup::new(protocol.unwrap(), Manifests::default())).err();
        assert_eq!(error.unwrap().span().unwrap().to_string(), "main.go:3");
    }
}
