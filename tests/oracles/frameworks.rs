//! Random protocols with what frameworks add: caches, finalizers, owners and leader election.

use proptest::collection;
use proptest::prelude::*;
use rbacproof_model::{Model, Protocol, Setup};
use rbacproof_source::Source;
use serde_json::{Value, json};

use crate::random::{Act, Case, FINALIZER, Habit, Map, Step, cases};

#[derive(Clone, Debug)]
pub(crate) struct Framed {
    case: Case,
    /// One for each decision, in turn.
    dice: Vec<u8>,
}

pub(crate) fn framed_cases() -> impl Strategy<Value = Framed> {
    (cases(), collection::vec(0..6_u8, 24))
        .prop_map(|(case, dice)| Framed { case, dice })
        .prop_filter("the compiler refuses it", |framed| framed.setup().is_some())
}

/// Cases with caches, finalizers and owners, as far as the naive checker knows them.
pub(crate) fn cases_with_habits() -> impl Strategy<Value = Case> {
    (cases(), collection::vec(0..6_u8, 24)).prop_map(|(mut case, dice)| {
        let mut dice = dice.into_iter().cycle();
        let steps = case.tasks.iter_mut().flat_map(|task| &mut task.steps);
        steps.for_each(|step| add_habit(step, &mut dice));
        case
    })
}

fn add_habit(step: &mut Step, dice: &mut impl Iterator<Item = u8>) {
    (step.otherwise.iter_mut().flatten()).for_each(|inner| add_habit(inner, dice));
    // It does not know who manages a finalizer.
    if let Act::Call(verb @ "apply", map, _) = &mut step.act {
        (*verb, *map) = ("create", Map::B);
    }
    step.habit = match (&step.act, dice.next()) {
        (Act::Call("get", ..), Some(0..=3)) => Some(Habit::Cached),
        (Act::Await(_, _, false), Some(0)) => Some(Habit::Deleting),
        (Act::Call("create", Map::B, _), Some(2..)) => Some(Habit::Owner),
        (Act::Call("create" | "update" | "patch", ..), Some(0 | 1)) => Some(Habit::AddFinalizer),
        (Act::Call("update" | "patch", ..), Some(2..=4)) => Some(Habit::RemoveFinalizer),
        _ => None,
    };
}

impl Framed {
    pub(crate) fn setup(&self) -> Option<Setup> {
        let mut setup = self.case.setup();
        setup.protocol = Protocol::parse(&Source::new("p.json", self.protocol()), &[]).ok()?;
        Model::new(&setup).ok().map(|_| setup)
    }

    pub(crate) fn protocol(&self) -> String {
        let mut protocol: Value = serde_json::from_str(&self.case.protocol()).unwrap();
        let mut dice = self.dice.iter().copied().cycle();
        if let (Some(0), Some(ann)) = (dice.next(), protocol["actors"].get_mut("ann")) {
            ann["groups"] = json!(["system:masters"]);
            ann["leaderElection"] = json!({"lease": "ann", "in": "platform"});
        }
        decorate(&mut protocol["actors"], &mut dice);
        serde_json::to_string_pretty(&protocol).unwrap()
    }
}

fn decorate(value: &mut Value, dice: &mut impl Iterator<Item = u8>) {
    let fields = match value {
        Value::Array(items) => return items.iter_mut().for_each(|item| decorate(item, dice)),
        Value::Object(fields) => fields,
        _ => return,
    };
    fields.values_mut().for_each(|field| decorate(field, dice));
    let is_on_a_map = |(_, target): &(&String, &Value)| {
        target
            .as_str()
            .is_some_and(|it| it.starts_with("configmaps/"))
    };
    let Some((verb, target)) = fields.iter().find(is_on_a_map) else {
        return;
    };
    let (key, extra) = match (verb.as_str(), dice.next()) {
        ("get", Some(0 | 1)) => ("cached", json!("namespace")),
        ("apply", Some(5)) => ("force", json!(false)),
        ("delete", Some(0)) => ("propagationPolicy", json!("Orphan")),
        ("await", Some(0)) => ("deleting", json!(true)),
        ("create" | "update" | "patch" | "apply", Some(0..=2)) => {
            ("addFinalizer", json!(FINALIZER))
        }
        ("update" | "patch", Some(3 | 4)) => ("removeFinalizer", json!(FINALIZER)),
        ("create" | "apply", Some(3..)) if target == "configmaps/b" => {
            ("owner", json!("configmaps/a"))
        }
        _ => return,
    };
    fields.insert(key.to_owned(), extra);
}
