//! Random protocols whose tasks wake each other, or tear a parent's children down. They are built to tempt a wrong cut.

use fastrand::Rng;
use rbacproof_model::{Model, Protocol, Setup};
use rbacproof_rbac::Manifests;
use rbacproof_source::Source;
use serde_json::{Map, Value, json};

use crate::random::FINALIZER;

const PARENT: &str = "configmaps/parent";

struct Writer(Rng);

fn step(verb: &str, object: &str) -> Value {
    json!({verb: object, "in": "$tenant"})
}

fn with(mut step: Value, key: &str, value: impl Into<Value>) -> Value {
    step[key] = value.into();
    step
}

fn child(number: usize) -> String {
    format!("secrets/child-{number}")
}

fn rerun(object: &str, steps: Vec<Value>) -> Value {
    json!({"rerunOn": [with(step("changed", object), "scope", "cluster")], "steps": steps})
}

/// The same protocol for the same seed, unless the compiler refuses it.
pub(crate) fn waking(seed: u64) -> Option<(String, Setup)> {
    let mut writer = Writer(Rng::with_seed(seed));
    let mut first = vec![
        json!({"create": "namespaces/$tenant"}),
        step("create", PARENT),
    ];
    let count = writer.0.usize(2..=3);
    let tasks = if seed.is_multiple_of(2) {
        writer.reconcilers(count)
    } else {
        writer.teardown(count)
    };
    first.extend((!seed.is_multiple_of(2) || writer.one_in(6)).then(|| step("delete", PARENT)));
    let done = tasks.keys().map(|name| {
        (
            format!("done-{name}"),
            json!({"done": format!("op.{name}")}),
        )
    });
    let objects = (0..count).flat_map(|it| {
        ["exists", "gone"].map(|claim| (format!("{claim}-{it}"), step(claim, &child(it))))
    });
    let actor = |tasks: Value, reliable| json!({"as": "admin", "groups": ["system:masters"], "reliable": reliable, "tasks": tasks});
    // With one goal, a counterexample to another cannot make up for a false proof.
    let mut goals = Vec::from_iter(done);
    if writer.one_in(2) {
        goals = objects.collect();
    }
    let count = if writer.one_in(4) { goals.len() } else { 1 };
    let goals = Map::from_iter(writer.0.choose_multiple(goals, count));
    let protocol = json!({"protocol": "waking", "actors": {"user": actor(json!({"go": first}), true), "op": actor(tasks.into(), false)}, "goals": goals});
    let protocol = serde_json::to_string_pretty(&protocol).unwrap();
    let mut setup = Setup::new(
        Protocol::parse(&Source::new("protocol.json", &protocol), &[]).ok()?,
        Manifests::from_sources([], None).ok()?,
    );
    setup.faults = writer
        .pick(&["none", "none", "errors", "restarts", "stale", "all"])
        .parse()
        .unwrap();
    Model::new(&setup).ok()?;
    Some((protocol, setup))
}

impl Writer {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())]
    }

    fn one_in(&mut self, odds: u8) -> bool {
        self.0.u8(..odds) == 0
    }

    fn call(&mut self, verb: &str, object: &str) -> Value {
        with(
            step(verb, object),
            "onError",
            self.pick(&["requeue", "requeue", "requeue", "retry", "ignore", "abort"]),
        )
    }

    fn read(&mut self, object: &str) -> Value {
        let read = with(step("get", object), "onNotFound", json!([]));
        if self.one_in(2) {
            with(read, "cached", "cluster")
        } else {
            read
        }
    }

    fn reconcilers(&mut self, count: usize) -> Map<String, Value> {
        let task = |number: usize| {
            let (own, other) = (child(number), child((number + 1) % count));
            let make = self.call("create", &own);
            let mut steps = vec![match self.0.u8(..5) {
                // It has work only if it is woken after its neighbour has had its turn.
                0 | 1 => with(self.read(&other), "onFound", json!([make])),
                // Each wake-up undoes the pass before it.
                2 | 3 => with(
                    with(self.read(&own), "onNotFound", json!([make])),
                    "onFound",
                    json!([self.call("delete", &own)]),
                ),
                _ => make,
            }];
            steps.extend(self.one_in(4).then(|| self.call("create", &own)));
            steps.push(match self.0.u8(..5) {
                // Writes that undo each other wake for ever.
                0 | 1 => with(
                    self.call("patch", PARENT),
                    "object",
                    json!({"data": {"turn": number.to_string()}}),
                ),
                2 => self.call("patch", PARENT),
                _ => self.call("updateStatus", PARENT),
            });
            // After the user is done, only its neighbours can wake it.
            let mut pass = Vec::from_iter(self.one_in(2).then(|| json!({"after": "user.go"})));
            pass.push(with(self.read(PARENT), "onFound", steps));
            (format!("r{number}"), rerun(PARENT, pass))
        };
        (0..count).map(task).collect()
    }

    fn teardown(&mut self, count: usize) -> Map<String, Value> {
        let mut making = vec![with(self.call("update", PARENT), "addFinalizer", FINALIZER)];
        let (mut leaving, mut waits, mut tasks) = (Vec::new(), Vec::new(), Map::new());
        for (number, own) in (0..count).map(|it| (it, child(it))) {
            let make = with(self.call("create", &own), "addFinalizer", FINALIZER);
            making.push(if self.one_in(2) {
                with(make, "owner", PARENT)
            } else {
                make
            });
            leaving.extend(match self.0.u8(..8) {
                0 => None,
                // Where this leads depends on the child.
                1 => Some(with(
                    self.read(&own),
                    "onFound",
                    json!([self.call("delete", &child((number + 1) % count))]),
                )),
                _ => Some(self.call("delete", &own)),
            });
            waits.push(with(step("await", &own), "gone", true));
            let release = with(self.call("update", &own), "removeFinalizer", FINALIZER);
            if !self.one_in(6) {
                tasks.insert(
                    format!("c{number}"),
                    rerun(
                        &own,
                        vec![with(self.read(&own), "onDeleting", json!([release]))],
                    ),
                );
            }
        }
        leaving.append(&mut waits);
        if self.one_in(2) {
            self.0.shuffle(&mut leaving);
        }
        leaving.push(with(
            self.call("update", PARENT),
            "removeFinalizer",
            FINALIZER,
        ));
        let read = with(
            with(self.read(PARENT), "onFound", making),
            "onDeleting",
            leaving,
        );
        tasks.insert("parent".to_owned(), rerun(PARENT, vec![read]));
        tasks
    }
}
