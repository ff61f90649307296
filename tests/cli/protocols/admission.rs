//! Admission as the state changes. What each plugin says to one request is held to a real server by
//! `model/tests/admission_corpus.rs`.

mod cases;
mod claims;
mod mutating;
mod permissions;
mod policies;
mod quotas;
mod start;

use super::{BASE, Scenario, text};

/// An operator that may do anything, once the tenant exists.
const ALLOWED: Scenario<'_> = Scenario {
    grants: "* *.*",
    ..BASE
};

impl Scenario<'_> {
    /// The server's message for the last call of the counterexample that fails.
    #[track_caller]
    fn refusal(self) -> String {
        let report = self.report();
        assert_eq!(report["verdict"], "violated", "{report:#}");
        let steps = report["properties"][0]["trace"]["steps"]
            .as_array()
            .unwrap();
        let mut messages = steps.iter().map(|step| text(&step["message"]));
        messages.rfind(|it| !it.is_empty()).unwrap().to_owned()
    }

    /// The problems and the advice, whatever the verdict.
    fn advice(self) -> String {
        let property = &self.report()["properties"][0];
        format!("{} {}", property["problems"], property["advice"])
    }

    /// What a proof assumes.
    #[track_caller]
    fn assumed(self) -> String {
        let report = self.report();
        assert_eq!(report["verdict"], "proved", "{report:#}");
        report["coverage"]["assumed"].to_string()
    }
}

#[track_caller]
fn assert_has(whole: &str, part: &str) {
    assert!(whole.contains(part), "no `{part}` in:\n{whole}");
}

/// An object of the core group, in namespace `ops`.
fn in_ops(kind: &str, name: &str, rest: &str) -> String {
    format!(
        "{{apiVersion: v1, kind: {kind}, metadata: {{name: {name}, namespace: ops}}, {rest}}}\n---\n"
    )
}

/// The Namespace `ops`.
fn ops(labels: &str) -> String {
    format!(
        "{{apiVersion: v1, kind: Namespace, metadata: {{name: ops, labels: {{{labels}}}}}}}\n---\n"
    )
}

/// A Deployment that runs as the operator, with more fields in its pod's spec.
fn deployment(spec: &str) -> String {
    format!(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: operator, namespace: ops}}
spec: {{template: {{metadata: {{labels: {{app: operator}}}},
  spec: {{serviceAccountName: operator, containers: [{{name: main, image: i}}], {spec}}}}}}}\n---\n"
    )
}
