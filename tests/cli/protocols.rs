//! The protocol language, mostly through small scenarios: an administrator, an operator, one goal.

mod admission;
mod apply;
mod branches;
mod cases;
mod contract;
mod controllers;
mod deletion;
mod informers;
mod lifecycle;
mod mistakes;
mod mutations;
mod objects;
mod permissions;
mod schema;
pub(crate) mod served;
mod shorthands;
mod store;
mod upstream;
mod wording;

use serde_json::{Value, json};

use crate::support::{Folder, Output};

const ROLES: &str = "roles.rbac.authorization.k8s.io";
const OPERATOR: &str = "system:serviceaccount:ops:operator";

/// Each field is YAML in flow style, apart from `grants` and `args`.
#[derive(Clone, Copy)]
struct Scenario<'a> {
    /// The steps of `admin.run`, which may do anything and suffers no faults.
    admin: &'a str,
    /// The task `operator.run`.
    task: &'a str,
    /// More tasks of the operator.
    tasks: &'a str,
    /// More keys of the operator.
    keys: &'a str,
    goal: &'a str,
    /// What the operator may do everywhere, as in `get,list pods; create deployments.apps`.
    grants: &'a str,
    /// More documents for the manifests.
    manifests: &'a str,
    args: &'a str,
}

const BASE: Scenario<'_> = Scenario {
    admin: "[{create: namespaces/$tenant}]",
    task: "[{after: admin.run}]",
    tasks: "",
    keys: "",
    goal: "{done: operator.run}",
    grants: "",
    manifests: "",
    args: "",
};

impl Scenario<'_> {
    fn output(self) -> Output {
        let Self {
            admin,
            task,
            tasks,
            keys,
            goal,
            ..
        } = self;
        let protocol = format!(
            "protocol: test
actors: {{
  admin: {{as: admin, groups: [\"system:masters\"], reliable: true, tasks: {{run: {admin}}}}},
  operator: {{as: \"{OPERATOR}\", tasks: {{run: {task}, {tasks}}}, {keys}}} }}
goals: {{goal: {goal}}}"
        );
        let manifests = format!("{}\n---\n{}", role(self.grants), self.manifests);
        let folder = Folder::with(&[("p.yaml", &protocol), ("m.yaml", &manifests)]);
        let fixed = ["check", "m.yaml", "-p", "p.yaml", "--format", "json"];
        let args: Vec<_> = fixed
            .into_iter()
            .chain(self.args.split_whitespace())
            .collect();
        folder.run(&args)
    }

    fn report(self) -> Value {
        self.output().json()
    }

    /// The verdict and each missing permission, as in `violated: blocks get pods/log named a in b`.
    fn says(self) -> String {
        summary(&self.report())
    }

    /// The counterexample's calls by the operator, each with its status code.
    fn calls(self) -> Vec<String> {
        let report = self.report();
        let steps = report["properties"][0]["trace"]["steps"]
            .as_array()
            .unwrap();
        let calls = steps
            .iter()
            .filter(|step| step["actor"] == "operator" && !step["code"].is_null());
        calls
            .map(|step| format!("{} {}", text(&step["action"]), step["code"]))
            .collect()
    }

    fn warnings(self) -> Vec<String> {
        let report = self.report();
        let warnings = report["warnings"].as_array().unwrap();
        warnings
            .iter()
            .map(|warning| text(&warning["id"]).to_owned())
            .collect()
    }
}

/// The verdict on `steps`, taken with every permission once the tenant exists.
fn verdict(steps: &str, goal: &str) -> String {
    let task = &format!("[{{after: admin.run}}, {steps}]");
    Scenario {
        task,
        goal,
        grants: "* *.*",
        ..BASE
    }
    .says()
}

fn finishes(steps: &str) -> bool {
    verdict(steps, BASE.goal) == "proved"
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn summary(report: &Value) -> String {
    let mut missing: Vec<_> = (report["missing"].as_array().unwrap().iter())
        .map(|missing| {
            let parts = [
                ("", "effect"),
                (" ", "verb"),
                (" ", "resource"),
                (".", "apiGroup"),
                (" named ", "name"),
                (" in ", "namespace"),
            ];
            let parts = parts.map(|(before, key)| match text(&missing[key]) {
                "" => String::new(),
                part => format!("{before}{part}"),
            });
            parts.concat()
        })
        .collect();
    missing.sort();
    let colon = if missing.is_empty() { "" } else { ": " };
    format!("{}{colon}{}", text(&report["verdict"]), missing.join("; "))
}

/// A ClusterRole with `grants`, bound to the operator.
fn role(grants: &str) -> String {
    let rules = grants.split_terminator(';').map(|grant| {
        let (verbs, target) = grant.trim().split_once(' ').unwrap();
        let (resource, group) = target.split_once('.').unwrap_or((target, ""));
        json!({"apiGroups": [group], "resources": [resource], "verbs": Vec::from_iter(verbs.split(','))})
    });
    let head = "apiVersion: rbac.authorization.k8s.io/v1\nmetadata: {name: operator}";
    format!(
        "{head}\nkind: ClusterRole\nrules: {}\n---\n{head}\nkind: ClusterRoleBinding
roleRef: {{kind: ClusterRole, name: operator}}\nsubjects: [{{kind: User, name: \"{OPERATOR}\"}}]",
        Value::from_iter(rules)
    )
}

/// A Role with one rule in `namespace`, bound to the operator.
fn role_in(namespace: &str, rule: &str) -> String {
    let head = format!(
        "apiVersion: rbac.authorization.k8s.io/v1\nmetadata: {{name: local, namespace: {namespace}}}"
    );
    format!(
        "{head}\nkind: Role\nrules: [{rule}]\n---\n{head}\nkind: RoleBinding
roleRef: {{kind: Role, name: local}}\nsubjects: [{{kind: User, name: \"{OPERATOR}\"}}]"
    )
}
