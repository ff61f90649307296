//! Small random protocols and policies.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, TestRunner};
use proptest::{collection, option, strategy::ValueTree};
use rbacproof_model::{Faults, Protocol, Setup};
use rbacproof_rbac::Manifests;
use rbacproof_source::Source;
use serde_json::{Value, json};

pub(crate) const RBAC: &str = "rbac.authorization.k8s.io";
pub(crate) const FINALIZER: &str = "example.com/hold";
pub(crate) const USERS: [&str; 2] = ["ann", "bob"];

/// What a user may be granted. The role that protocols create grants the first two to `bob`.
const PERMISSIONS: [(&str, &str, &str); 15] = [
    ("get", "", "configmaps"),
    ("update", "", "configmaps"),
    ("create", "", "configmaps"),
    ("patch", "", "configmaps"),
    ("delete", "", "configmaps"),
    ("deletecollection", "", "configmaps"),
    ("list", "", "configmaps"),
    ("watch", "", "configmaps"),
    ("delete", "", "namespaces"),
    ("create", RBAC, "roles"),
    ("create", RBAC, "rolebindings"),
    ("delete", RBAC, "rolebindings"),
    (
        "create",
        "authorization.k8s.io",
        "localsubjectaccessreviews",
    ),
    ("bind", RBAC, "roles"),
    ("escalate", RBAC, "roles"),
];

/// A config map: two in the tenant's namespace, and one that all tenants share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Map {
    A,
    B,
    Shared,
}

#[derive(Clone, Debug)]
pub(crate) enum Act {
    /// With the value to give the label `stage`.
    Call(&'static str, Map, Option<&'static str>),
    /// With the value that the label `stage` must have, and whether it waits for no match.
    Await(Map, Option<&'static str>, bool),
    After(usize),
    CreateRole,
    CreateBinding,
    DeleteBinding,
    /// Whether `bob` may get config maps.
    Review,
    DeleteNamespace,
}

/// What a framework adds to a step on a config map.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Habit {
    Cached,
    /// It waits for a deletion timestamp.
    Deleting,
    AddFinalizer,
    RemoveFinalizer,
    /// [`Map::A`] is the owner.
    Owner,
}

#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub act: Act,
    pub habit: Option<Habit>,
    pub on_error: &'static str,
    /// After a 404 or a denial: `None` by default, an empty list for `error`, else these steps.
    pub otherwise: Option<Vec<Step>>,
    /// `return` or `requeue`, after those steps.
    pub end: Option<&'static str>,
}

#[derive(Clone, Debug)]
pub(crate) struct Task {
    /// An index into [`USERS`]. Each user is one actor.
    pub user: usize,
    pub steps: Vec<Step>,
    pub rerun_on: Option<Map>,
}

#[derive(Clone, Debug)]
pub(crate) enum Claim {
    Done(usize),
    Exists(Map, Option<&'static str>),
    Gone(Map),
}

#[derive(Clone, Debug)]
pub(crate) struct Case {
    /// Whether a reliable admin creates the namespace, while the tasks already run.
    pub creates_namespace: bool,
    /// Whether the role and its binding have generated names.
    pub generated: bool,
    pub tasks: Vec<Task>,
    pub goal: Vec<Claim>,
    /// By user and permission.
    pub granted: [Vec<bool>; 2],
    pub faults: Faults,
}

pub(crate) fn config(cases: u32, seed: u64) -> ProptestConfig {
    // `PROPTEST_CASES` asks for a longer run.
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// The same endless series of cases for the same seed.
pub(crate) fn series(seed: u64) -> impl Iterator<Item = Case> {
    series_of(cases(), seed)
}

pub(crate) fn series_of<S: Strategy>(cases: S, seed: u64) -> impl Iterator<Item = S::Value> {
    let mut runner = TestRunner::new(config(1, seed));
    std::iter::repeat_with(move || cases.new_tree(&mut runner).unwrap().current())
}

fn maps() -> impl Strategy<Value = Map> {
    select(&[Map::A, Map::A, Map::A, Map::B, Map::Shared][..])
}

fn labels() -> impl Strategy<Value = Option<&'static str>> {
    option::weighted(0.3, select(&["one", "two"][..]))
}

fn acts() -> impl Strategy<Value = Act> {
    const VERBS: [&str; 11] = [
        "get",
        "get",
        "create",
        "create",
        "create",
        "update",
        "patch",
        "apply",
        "delete",
        "list",
        "deletecollection",
    ];
    let call = (select(&VERBS[..]), maps(), labels()).prop_map(|(verb, map, label)| {
        Act::Call(
            verb,
            map,
            label.filter(|_| ["create", "update", "patch", "apply"].contains(&verb)),
        )
    });
    prop_oneof![
        20 => call,
        4 => (maps(), labels(), prop::bool::weighted(0.2)).prop_map(|(map, label, gone)| Act::Await(map, label, gone)),
        2 => (0..3_usize).prop_map(Act::After),
        4 => Just(Act::CreateRole),
        4 => Just(Act::CreateBinding),
        1 => Just(Act::DeleteBinding),
        2 => Just(Act::Review),
        1 => Just(Act::DeleteNamespace),
    ]
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let on_error = || select(&["retry", "retry", "retry", "requeue", "abort", "ignore"][..]);
    let plain = |(act, on_error)| Step {
        act,
        habit: None,
        on_error,
        otherwise: None,
        end: None,
    };
    let otherwise = option::weighted(
        0.3,
        collection::vec((acts(), on_error()).prop_map(plain), 0..2),
    );
    let end = option::weighted(0.4, select(&["return", "requeue"][..]));
    let step = (acts(), on_error(), otherwise, end).prop_map(|(act, on_error, otherwise, end)| {
        let otherwise = otherwise.filter(|_| act.branch_key().is_some());
        vec![Step {
            act,
            habit: None,
            on_error,
            otherwise,
            end,
        }]
    });
    // By chance alone, few protocols would grant anything.
    let grant = (on_error(), on_error()).prop_map(move |(first, second)| {
        [(Act::CreateRole, first), (Act::CreateBinding, second)]
            .map(plain)
            .to_vec()
    });
    collection::vec(prop_oneof![6 => step, 1 => grant], 1..4).prop_map(|steps| steps.concat())
}

pub(crate) fn cases() -> impl Strategy<Value = Case> {
    let task = (0..USERS.len(), steps(), option::weighted(0.12, maps())).prop_map(
        |(user, steps, rerun_on)| Task {
            user,
            steps,
            rerun_on,
        },
    );
    let claim = prop_oneof![
        5 => (0..3_usize).prop_map(Claim::Done),
        2 => (maps(), labels()).prop_map(|(map, label)| Claim::Exists(map, label)),
        1 => maps().prop_map(Claim::Gone),
    ];
    let granted = |often| collection::vec(prop::bool::weighted(often), PERMISSIONS.len());
    let faults = select(&["none", "none", "errors", "restarts", "lag", "stale", "all"][..]);
    let flags = (prop::bool::weighted(0.6), prop::bool::weighted(0.25));
    (
        flags,
        collection::vec(task, 2..4),
        collection::vec(claim, 1..3),
        [granted(0.92), granted(0.75)],
        faults,
    )
        .prop_map(
            |((creates_namespace, generated), tasks, goal, granted, faults)| Case {
                creates_namespace,
                generated,
                tasks,
                goal,
                granted,
                faults: faults.parse().unwrap(),
            },
        )
}

impl Act {
    fn branch_key(&self) -> Option<&'static str> {
        match self {
            Self::Call("list" | "deletecollection", ..) | Self::Await(..) | Self::After(_) => None,
            Self::Review => Some("onDenied"),
            _ => Some("onNotFound"),
        }
    }
}

impl Habit {
    fn entry(self) -> (&'static str, Value) {
        match self {
            Self::Cached => ("cached", json!("namespace")),
            Self::Deleting => ("deleting", json!(true)),
            Self::AddFinalizer => ("addFinalizer", json!(FINALIZER)),
            Self::RemoveFinalizer => ("removeFinalizer", json!(FINALIZER)),
            Self::Owner => ("owner", json!("configmaps/a")),
        }
    }
}

impl Map {
    pub(crate) fn name(self) -> &'static str {
        ["a", "b", "shared"][self as usize]
    }

    pub(crate) fn namespace(self, tenant: &str) -> &str {
        if self == Self::Shared {
            "platform"
        } else {
            tenant
        }
    }

    fn selected(self, key: &str, label: Option<&str>) -> Value {
        let mut fields =
            json!({key: format!("configmaps/{}", self.name()), "in": self.namespace("$tenant")});
        if let Some(label) = label {
            fields["labels"] = json!({"stage": label});
        }
        fields
    }
}

pub(crate) fn role() -> Value {
    json!({"rules": [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "update"]}]})
}

pub(crate) fn binding(role: &str) -> Value {
    json!({"roleRef": {"kind": "Role", "name": role}, "subjects": [{"kind": "User", "name": "bob"}]})
}

impl Case {
    pub(crate) fn setup(&self) -> Setup {
        let protocol =
            Protocol::parse(&Source::new("protocol.json", self.protocol()), &[]).unwrap();
        let manifests =
            Manifests::from_sources([Source::new("manifests.json", self.manifests())], None)
                .unwrap();
        let mut setup = Setup::new(protocol, manifests);
        setup.faults = self.faults;
        setup
    }

    pub(crate) fn manifests(&self) -> String {
        let objects = USERS.iter().zip(&self.granted).flat_map(|(user, granted)| {
            let held = PERMISSIONS.iter().zip(granted).filter(|(_, granted)| **granted);
            let rules: Vec<_> = held.map(|((verb, group, resource), _)| json!({"verbs": [verb], "apiGroups": [group], "resources": [resource]})).collect();
            let (version, metadata) = (format!("{RBAC}/v1"), json!({"name": user}));
            [
                json!({"apiVersion": version, "kind": "ClusterRole", "metadata": metadata, "rules": rules}),
                json!({"apiVersion": version, "kind": "ClusterRoleBinding", "metadata": metadata,
                    "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": user},
                    "subjects": [{"apiGroup": RBAC, "kind": "User", "name": user}]}),
            ]
        });
        json!({"apiVersion": "v1", "kind": "List", "items": objects.collect::<Vec<_>>()})
            .to_string()
    }

    pub(crate) fn protocol(&self) -> String {
        let mut actors = json!({});
        if self.creates_namespace {
            let tasks = json!({"onboard": [{"create": "namespaces/$tenant"}]});
            actors["admin"] = json!({"as": "admin", "groups": ["system:masters"], "reliable": true, "tasks": tasks});
        }
        for (index, task) in self.tasks.iter().enumerate() {
            let steps = self.steps(&task.steps);
            let actor = &mut actors[USERS[task.user]];
            actor["as"] = json!(USERS[task.user]);
            actor["tasks"][format!("t{index}")] = match task.rerun_on {
                Some(map) => json!({"steps": steps, "rerunOn": [map.selected("changed", None)]}),
                None => steps,
            };
        }
        let goal = self.goal.iter().map(|claim| match claim {
            Claim::Done(task) => json!({"done": self.task_name(*task)}),
            Claim::Exists(map, label) => map.selected("exists", *label),
            Claim::Gone(map) => map.selected("gone", None),
        });
        let goals = json!({"goal": {"all": goal.collect::<Vec<_>>()}});
        serde_json::to_string_pretty(
            &json!({"protocol": "random", "actors": actors, "goals": goals}),
        )
        .unwrap()
    }

    fn task_name(&self, task: usize) -> String {
        let task = task % self.tasks.len();
        format!("{}.t{task}", USERS[self.tasks[task].user])
    }

    fn steps(&self, steps: &[Step]) -> Value {
        let steps = steps.iter().map(|step| {
            let mut fields = self.step(step);
            if let Some((key, value)) = step.habit.map(Habit::entry) {
                fields[key] = value;
            }
            fields
        });
        steps.collect()
    }

    fn step(&self, step: &Step) -> Value {
        let name = if self.generated {
            "local-$random"
        } else {
            "local"
        };
        let mut fields = match &step.act {
            Act::Await(map, label, gone) => {
                let mut fields = map.selected("await", *label);
                fields["gone"] = json!(gone);
                return fields;
            }
            Act::After(task) => return json!({"after": self.task_name(*task)}),
            Act::Call(verb @ ("list" | "deletecollection"), map, _) => {
                json!({*verb: "configmaps", "in": map.namespace("$tenant")})
            }
            Act::Call(verb, map, label) => map.selected(verb, *label),
            Act::CreateRole => {
                json!({"create": format!("roles.{RBAC}/{name}"), "in": "$tenant", "object": role()})
            }
            Act::CreateBinding => {
                json!({"create": format!("rolebindings.{RBAC}/{name}"), "in": "$tenant", "object": binding(name)})
            }
            Act::DeleteBinding => {
                json!({"delete": format!("rolebindings.{RBAC}/local"), "in": "$tenant"})
            }
            Act::Review => json!({"review": "bob", "in": "$tenant", "rules": role()["rules"]}),
            Act::DeleteNamespace => json!({"delete": "namespaces/$tenant"}),
        };
        fields["onError"] = json!(step.on_error);
        if let (Some(key), Some(otherwise)) = (step.act.branch_key(), &step.otherwise) {
            fields[key] = if otherwise.is_empty() {
                json!("error")
            } else {
                let mut steps = self.steps(otherwise);
                steps
                    .as_array_mut()
                    .unwrap()
                    .extend(step.end.map(Value::from));
                steps
            };
        }
        fields
    }
}
