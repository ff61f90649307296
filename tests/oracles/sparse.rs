//! Random protocols whose tasks share little, built to tempt a wrong cut.

use fastrand::Rng;
use rbacproof_model::{Model, Protocol, Setup};
use rbacproof_rbac::Manifests;
use rbacproof_source::Source;
use serde_json::{Value, json};

use crate::random::{FINALIZER, RBAC};

pub(crate) struct Sparse {
    pub protocol: String,
    pub setup: Setup,
}

struct Writer {
    rng: Rng,
    /// The actor of each task.
    actors: Vec<&'static str>,
    /// Whether this protocol has deletes, finalizers and owners.
    removes: bool,
    /// Whether it has roles and bindings.
    grants: bool,
}

/// The same protocol for the same seed, unless the compiler refuses it.
pub(crate) fn sparse(seed: u64) -> Option<Sparse> {
    let mut rng = Rng::with_seed(seed);
    let count = rng.usize(3..=4);
    let actors = (0..count).map(|_| ["ann", "ann", "bob"][rng.usize(..3)]);
    let mut writer = Writer {
        actors: actors.collect(),
        removes: rng.u8(..3) == 0,
        grants: rng.u8(..3) == 0,
        rng,
    };
    let protocol = serde_json::to_string_pretty(&writer.protocol()).unwrap();
    let manifests = Source::new("manifests.json", writer.manifests().to_string());
    let mut setup = Setup::new(
        Protocol::parse(&Source::new("protocol.json", &protocol), &[]).ok()?,
        Manifests::from_sources([manifests], None).unwrap(),
    );
    let faults = [
        "none", "none", "none", "errors", "restarts", "lag", "stale", "all",
    ];
    setup.faults = writer.pick(&faults).parse().unwrap();
    Model::new(&setup).ok()?;
    Some(Sparse { protocol, setup })
}

fn rule(verbs: &[&str]) -> Value {
    json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": verbs}])
}

fn binding(kind: &str, role: &str, user: &str) -> Value {
    json!({"roleRef": {"apiGroup": RBAC, "kind": kind, "name": role}, "subjects": [{"kind": "User", "name": user}]})
}

impl Writer {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn one_in(&mut self, odds: u8) -> bool {
        self.rng.u8(..odds) == 0
    }

    fn task_name(&self, task: usize) -> String {
        format!("{}.t{task}", self.actors[task])
    }

    /// Mostly an object of an earlier task, so that there are chains, and now and then a circle.
    fn other_object(&mut self, task: usize) -> String {
        let makers = if task == 0 || self.one_in(5) {
            self.actors.len()
        } else {
            task
        };
        match self.rng.u8(..8) {
            0 => "configmaps/shared".to_owned(),
            1 => "configmaps/input".to_owned(),
            2 => format!("configmaps/t{}-part", self.rng.usize(..makers)),
            _ => format!("configmaps/t{}-out", self.rng.usize(..makers)),
        }
    }

    /// Ann may do anything. Bob needs the protocol's grants for some of his calls, if it has any.
    fn manifests(&mut self) -> Value {
        let mut verbs = vec!["list", "watch", "patch", "delete", "deletecollection"];
        verbs.extend(
            ["get", "create"]
                .into_iter()
                .filter(|_| !self.grants || self.one_in(2)),
        );
        let object = |kind: &str, name: &str, mut body: Value| {
            body["apiVersion"] = json!(format!("{RBAC}/v1"));
            (body["kind"], body["metadata"]) = (json!(kind), json!({"name": name}));
            body
        };
        let selectors = json!({"clusterRoleSelectors": [{"matchLabels": {"for": "bob"}}]});
        let bind = |role, user| {
            object(
                "ClusterRoleBinding",
                role,
                binding("ClusterRole", role, user),
            )
        };
        let items = [
            object("ClusterRole", "bob", json!({"rules": rule(&verbs)})),
            object("ClusterRole", "more", json!({"aggregationRule": selectors})),
            object(
                "ClusterRoleBinding",
                "ann",
                binding("ClusterRole", "cluster-admin", "ann"),
            ),
            bind("bob", "bob"),
            bind("more", "bob"),
        ];
        json!({"apiVersion": "v1", "kind": "List", "items": items})
    }

    fn protocol(&mut self) -> Value {
        let mut onboard = vec![json!({"create": "namespaces/$tenant"})];
        for name in ["input", "unread", "shared"] {
            let create = json!({"create": format!("configmaps/{name}"), "in": "$tenant"});
            onboard.extend((name == "input" || self.one_in(2)).then_some(create));
        }
        if self.one_in(3) {
            onboard.push(
                json!({"patch": "configmaps/input", "in": "$tenant", "labels": {"stage": "one"}}),
            );
        }
        if self.removes && self.one_in(6) {
            onboard.push(json!({"delete": "namespaces/$tenant"}));
        }
        let tasks = json!({"onboard": onboard});
        let admin =
            json!({"as": "admin", "groups": ["system:masters"], "reliable": true, "tasks": tasks});
        let (mut actors, mut goals) = (json!({"admin": admin}), json!({}));
        for task in 0..self.actors.len() {
            let actor = self.actors[task];
            actors[actor]["as"] = json!(actor);
            actors[actor]["tasks"][format!("t{task}")] = self.task(task);
            goals[format!("t{task}")] = json!({"done": self.task_name(task)});
        }
        if let (Some(ann), true) = (actors.get_mut("ann"), self.one_in(6)) {
            ann["leaderElection"] = json!({"lease": "ann", "in": "default"});
        }
        let claim = self.pick(&["exists", "exists", "gone"]);
        let object = self.other_object(0);
        let object = if self.one_in(4) {
            "configmaps"
        } else {
            &object
        };
        goals["object"] = json!({claim: object, "in": "$tenant"});
        if self.one_in(3) {
            goals["object"]["labels"] = json!({"stage": "one"});
        }
        if self.grants {
            goals["may"] = json!({"as": "bob", "can": "get configmaps", "in": "$tenant"});
        }
        let mut protocol = json!({"protocol": "sparse", "actors": actors, "goals": goals});
        if self.grants && self.one_in(2) {
            let humble = json!({"as": "bob", "cannot": "update configmaps", "in": "$tenant"});
            protocol["invariants"] = json!({"humble": humble});
        }
        protocol
    }

    fn task(&mut self, task: usize) -> Value {
        let mut steps = Vec::new();
        if self.one_in(2) {
            steps.push(json!({"await": "configmaps/input", "in": "$tenant"}));
        }
        for _ in 0..self.rng.usize(..3) {
            steps.extend(self.steps(task));
        }
        let verb = self.pick(&["create", "create", "create", "apply"]);
        steps.push(self.call(verb, &format!("configmaps/t{task}-out")));
        if self.one_in(4) {
            steps.extend(self.steps(task));
        }
        if self.one_in(4) {
            let trigger = json!({"changed": self.other_object(task), "in": "$tenant"});
            return json!({"rerunOn": [trigger], "steps": steps});
        }
        json!(steps)
    }

    fn call(&mut self, verb: &str, target: &str) -> Value {
        let on_error = [
            "retry", "retry", "retry", "requeue", "requeue", "abort", "ignore",
        ];
        json!({verb: target, "in": "$tenant", "onError": self.pick(&on_error)})
    }

    fn steps(&mut self, task: usize) -> Vec<Value> {
        let (own, other) = (format!("configmaps/t{task}-part"), self.other_object(task));
        let stage = json!({"stage": self.pick(&["one", "two"])});
        let with = |mut step: Value, key: &str, value: Value| {
            step[key] = value;
            step
        };
        let wait = json!({"await": other, "in": "$tenant"});
        if self.grants && self.actors[task] == "ann" && self.one_in(2) {
            return self.grant();
        }
        vec![match self.rng.u8(..if self.removes { 18 } else { 12 }) {
            0 => wait,
            1 => self.call("get", &other),
            2 => with(self.call("get", &other), "cached", json!("namespace")),
            3 | 4 => {
                let target = if self.one_in(3) {
                    "configmaps/shared"
                } else {
                    &own
                };
                let get = with(self.call("get", target), "cached", json!("namespace"));
                let mut absent = vec![self.call("create", target)];
                absent.extend(
                    self.one_in(4)
                        .then(|| json!(self.pick(&["return", "requeue"]))),
                );
                with(get, "onNotFound", json!(absent))
            }
            5 => with(self.call("create", &own), "labels", stage),
            6 => with(self.call("patch", &other), "labels", stage),
            7 => with(wait, "labels", stage),
            8 => {
                let earlier = self.rng.usize(..task.max(1));
                json!({"after": self.task_name(earlier)})
            }
            9 => with(self.call("create", &other), "onExists", json!("error")),
            10 => self.call("create", "configmaps/copy-$random"),
            11 => with(wait, "gone", json!(true)),
            12 | 13 => self.call("delete", &other),
            14 => with(self.call("deletecollection", "configmaps"), "labels", stage),
            15 => with(self.call("create", &own), "owner", json!(other)),
            16 => with(self.call("patch", &other), "addFinalizer", json!(FINALIZER)),
            _ => with(
                self.call("patch", &other),
                "removeFinalizer",
                json!(FINALIZER),
            ),
        }]
    }

    /// One task's role may be bound by another, and taken away by a third.
    fn grant(&mut self) -> Vec<Value> {
        let verbs: &[_] = self.pick(&[
            &["get", "create"][..],
            &["get", "create", "update"],
            &["get"],
        ]);
        let rules = json!({"rules": rule(verbs)});
        let (verb, name) = (
            self.pick(&["create", "apply"]),
            self.pick(&["a", "a", "b", "c-$random"]),
        );
        let mut role = self.call(verb, &format!("roles.{RBAC}/{name}"));
        let mut bind = self.call("create", &format!("rolebindings.{RBAC}/{name}"));
        role["object"] = rules.clone();
        bind["object"] = binding("Role", name, self.pick(&["bob", "bob", "eve"]));
        let labels = json!({"for": self.pick(&["bob", "bob", "eve"])});
        match self.rng.u8(..8) {
            0 => vec![role],
            1 => vec![bind],
            2 => vec![
                json!({"apply": format!("clusterroles.{RBAC}/extra"), "labels": labels, "object": rules}),
            ],
            3 => vec![self.call("delete", &format!("rolebindings.{RBAC}/a"))],
            4 => vec![
                json!({"review": "bob", "in": "$tenant", "rules": rule(verbs), "onDenied": "error"}),
            ],
            _ => vec![role, bind],
        }
    }
}
