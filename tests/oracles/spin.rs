//! Spin, with weak fairness, gives the same verdicts on the exported model.

use rbacproof_model::{Faults, Model, Protocol, Setup};
use rbacproof_properties::{Export, Options, Verdict, promela};
use rbacproof_rbac::Manifests;
use rbacproof_source::Source;
use stateright::{Checker, Model as _};

use crate::agreement::findings;
use crate::frameworks::framed_cases;
use crate::random::{series, series_of};
use crate::verifier::{Verifier, claims};

/// A small hash table, since clearing the default one takes longer than these searches.
const ROOM: [&str; 2] = ["-w20", "-m400000"];
const MAX_STATES: usize = 250_000;

fn export(setup: &Setup) -> Option<String> {
    let options = Options {
        max_states: Some(MAX_STATES),
        ..Options::default()
    };
    match promela(setup, &options).unwrap() {
        Export::Whole(text) => Some(text),
        Export::Unknown(_) => None,
    }
}

/// Holds Spin to our verdict on each property, and returns those verdicts.
fn agreed_verdicts(setup: &Setup, promela: &str) -> Vec<Verdict> {
    let verifier = Verifier::build(promela, &[], &[]);
    let theirs = claims(promela).into_iter().map(|claim| {
        if verifier.check(claim, &ROOM).holds {
            Verdict::Proved
        } else {
            Verdict::Violated
        }
    });
    let ours = findings(setup, true, MAX_STATES).judgements;
    let ours: Vec<_> = ours.iter().map(|judgement| judgement.verdict).collect();
    assert_eq!(ours, theirs.collect::<Vec<_>>(), "{promela}");
    ours
}

fn incident(protocol: &str, stage: usize, faults: &str) -> Setup {
    let files = ["base".to_owned(), format!("stage-{stage}")]
        .map(|name| Source::read(format!("examples/fission/{name}.yaml")).unwrap());
    let protocol = Protocol::parse(&Protocol::builtin_source(protocol).unwrap(), &[]).unwrap();
    let mut setup = Setup::new(protocol, Manifests::from_sources(files, None).unwrap());
    setup.faults = faults.parse().unwrap();
    setup
}

/// Finalizers and garbage collection, which no random protocol has.
fn teardown() -> Setup {
    let read = |name| Source::read(format!("examples/teardown/{name}.yaml")).unwrap();
    let protocol = Protocol::parse(&read("protocol"), &[]).unwrap();
    let mut setup = Setup::new(
        protocol,
        Manifests::from_sources([read("rbac")], None).unwrap(),
    );
    setup.faults = Faults::ALL;
    setup
}

#[test]
#[ignore = "needs spin and a C compiler"]
fn spin_agrees_on_every_stage_with_and_without_faults() {
    let faults = ["none", "errors", "restarts", "lag", "all"];
    let stages = (0..4).flat_map(|stage| faults.map(|faults| ("fission", stage, faults)));
    let mut proved = Vec::new();
    for case @ (protocol, stage, faults) in stages.chain([("fission-hardened", 3, "all")]) {
        let setup = incident(protocol, stage, faults);
        if agreed_verdicts(&setup, &export(&setup).unwrap()) == [Verdict::Proved] {
            proved.push(case);
        }
    }
    assert_eq!(
        proved,
        [
            ("fission", 3, "none"),
            ("fission", 3, "restarts"),
            ("fission", 3, "lag"),
            ("fission-hardened", 3, "all")
        ]
    );
}

#[test]
#[ignore = "needs spin and a C compiler"]
fn spin_agrees_on_a_hundred_random_protocols() {
    let setups = series(4).map(|case| case.setup());
    let verdicts: Vec<_> = setups
        .filter_map(|setup| Some(agreed_verdicts(&setup, &export(&setup)?)[0]))
        .take(100)
        .collect();
    let proved = verdicts.iter().filter(|it| **it == Verdict::Proved).count();
    assert!((25..=75).contains(&proved), "{proved} of 100 are proved");
}

#[test]
#[ignore = "needs spin and a C compiler"]
fn spin_agrees_where_admission_depends_on_the_state() {
    let manifests = "{apiVersion: v1, kind: Namespace, metadata: {name: ops}}\n---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: q, namespace: ops}, spec: {hard: {secrets: 1}}}\n---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: o, namespace: ops},
 spec: {template: {spec: {serviceAccountName: o, containers: [{name: c}]}}}}";
    // The pod waits for its account, and a repeated create finds the quota full.
    let protocol = "protocol: p
actors:
  admin: {as: admin, groups: ['system:masters'], tasks: {run: [{create: serviceaccounts/o, in: ops}]}}
  o: {as: 'system:serviceaccount:ops:o', groups: ['system:masters'], tasks: {run: [{create: secrets/s, in: ops}]}}
goals: {ready: {done: o.run}}";
    for (faults, verdict) in [("none", Verdict::Proved), ("errors", Verdict::Violated)] {
        let mut setup = Setup::new(
            Protocol::parse(&Source::new("p.yaml", protocol), &[]).unwrap(),
            Manifests::from_sources([Source::new("m.yaml", manifests)], None).unwrap(),
        );
        setup.faults = faults.parse().unwrap();
        assert_eq!(agreed_verdicts(&setup, &export(&setup).unwrap()), [verdict]);
    }
}

/// Equal verdicts alone would let a wrong effect slip through.
#[test]
#[ignore = "needs spin and a C compiler"]
fn the_export_has_exactly_our_states() {
    let eventful = series(5)
        .filter(|case| case.generated || case.tasks.iter().any(|task| task.rerun_on.is_some()));
    let random = eventful.map(|case| case.setup()).take(25);
    let framed = series_of(framed_cases(), 6).filter_map(|case| case.setup());
    let random = random.chain(framed.take(25));
    for setup in random.chain([incident("fission", 3, "restarts"), teardown()]) {
        let text = export(&setup).unwrap();
        // `-o2` keeps the variables that are never read.
        let verifier = Verifier::build(&text, &["-o2"], &["-DNOCLAIM", "-DNOREDUCE"]);
        let ours = Model::new(&setup).unwrap().checker().spawn_bfs().join();
        // With faults, each state comes before and after the last one.
        let copies = if setup.faults == Faults::NONE { 1 } else { 2 };
        let theirs = verifier.search(&ROOM).states;
        assert_eq!(theirs, copies * ours.unique_state_count(), "{text}");
    }
}

#[test]
#[ignore = "needs spin and a C compiler"]
fn spin_agrees_on_invariants_whatever_the_names_hold() {
    let protocol = r##"
protocol: p
actors:
  "a */ }\n#error /*":
    as: admin
    groups: ["system:masters"]
    tasks:
      "??/":
        - create: "clusterrolebindings.rbac.authorization.k8s.io/x *\\\n#error"
          object: {roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: User, name: bob}]}
        - {patch: "configmaps/a", in: shop, labels: {"k": "*/ oops"}}
goals:
  "é */": {exists: configmaps/a, in: shop}
invariants:
  no-pods: {as: bob, cannot: get pods, in: shop}
  no-secrets: {as: bob, cannot: get secrets, in: shop}
"##;
    let protocol = Protocol::parse(&Source::new("p.yaml", protocol), &[]).unwrap();
    let mut setup = Setup::new(protocol, Manifests::default());
    setup.faults = Faults::ALL;
    assert_eq!(
        agreed_verdicts(&setup, &export(&setup).unwrap()),
        [Verdict::Proved, Verdict::Violated, Verdict::Proved]
    );
}
