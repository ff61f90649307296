//! The sixteen field cases, against what a real API server did with them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{AS_REAL_SERVER, Folder, Output};

struct Case {
    name: String,
    recorded: Value,
    args: String,
    /// A copy of its files.
    folder: Folder,
}

fn cases() -> Vec<Case> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/field-cases");
    let entries = fs::read_dir(root).unwrap();
    let folders: BTreeSet<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    let cases = folders.iter().filter(|path| path.is_dir()).map(|path| {
        let read = |name| fs::read_to_string(path.join(name)).unwrap();
        let files = ["protocol.yaml", "broken.yaml", "fixed.yaml"].map(|name| (name, read(name)));
        Case {
            name: path.file_name().unwrap().to_string_lossy().into_owned(),
            recorded: serde_json::from_str(&read("case.json")).unwrap(),
            args: read("args"),
            folder: Folder::with(&files.each_ref().map(|(name, text)| (*name, text.as_str()))),
        }
    });
    let cases: Vec<_> = cases.collect();
    assert_eq!(cases.len(), 16);
    cases
}

impl Case {
    fn run(&self, args: &[&str]) -> Output {
        let own = self
            .args
            .lines()
            .chain(["--protocol=protocol.yaml", AS_REAL_SERVER]);
        self.folder
            .run(&Vec::from_iter(args.iter().copied().chain(own)))
    }

    fn report(&self, manifests: &str) -> Value {
        self.run(&["check", manifests, "--format=json"]).json()
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.folder.path().join(name), text).unwrap();
    }

    fn calls(&self) -> &[Value] {
        self.recorded["calls"].as_array().unwrap()
    }

    /// The server's messages under the broken manifests, in order.
    fn messages(&self) -> Vec<&str> {
        let calls = self.calls().iter();
        calls
            .filter_map(|call| call["broken"]["message"].as_str())
            .collect()
    }

    /// Puts the recorded calls, one after the other, in the place of the case's protocol.
    fn transcribe(&self, on_error: &str) {
        let steps = self.calls().iter().map(|call| {
            let field = |key: &str| call[key].as_str().unwrap_or_default();
            let (resource, subresource) = field("resource")
                .split_once('/')
                .unwrap_or((field("resource"), ""));
            let mut address = resource.to_owned();
            for (separator, part) in [(".", field("apiGroup")), ("/", field("name"))] {
                address.extend([separator, part].into_iter().filter(|_| !part.is_empty()));
            }
            let is_apply = field("verb") == "patch" && call["object"].is_object();
            let verb = if is_apply { "apply" } else { field("verb") };
            let mut step = json!({verb: address, "onError": on_error});
            if resource != "namespaces" && !field("namespace").is_empty() {
                step["in"] = call["namespace"].clone();
            }
            if !subresource.is_empty() {
                step["subresource"] = json!(subresource);
            }
            if call["object"].is_object() {
                step["object"] = call["object"].clone();
            }
            if verb == "get" {
                step["onNotFound"] = json!([]);
            }
            step
        });
        let actor = json!({"as": self.recorded["user"], "tasks": {"run": Vec::from_iter(steps)}});
        let goals = json!({"ready": {"done": "controller.run"}});
        let protocol =
            json!({"protocol": "calls", "actors": {"controller": actor}, "goals": goals});
        self.write("protocol.yaml", &protocol.to_string());
    }

    fn assert_missing_is_as_recorded(&self) {
        let report = self.report("broken.yaml");
        assert_eq!(
            permissions(&report["missing"]),
            permissions(&self.recorded["missing"]),
            "{}",
            self.name
        );
    }

    fn assert_fix_is_proved(&self) {
        let fix = self.run(&["fix", "broken.yaml"]);
        assert_eq!(fix.code, 0, "{}: {fix:#?}", self.name);
        self.write("fix.yaml", &fix.stdout);
        let check = self.run(&["check", "broken.yaml", "fix.yaml", "--strict"]);
        assert_eq!(check.code, 0, "{}: {check:#?}", self.name);
    }
}

fn permissions(list: &Value) -> BTreeSet<[&str; 5]> {
    let keys = ["verb", "apiGroup", "resource", "name", "namespace"];
    let items = list.as_array().unwrap().iter();
    items
        .map(|item| keys.map(|key| item[key].as_str().unwrap_or_default()))
        .collect()
}

#[test]
fn each_broken_case_is_violated_with_the_servers_message() {
    for case in cases() {
        let report = case.report("broken.yaml");
        assert_eq!(report["verdict"], "violated", "{}", case.name);
        let steps = report["properties"][0]["trace"]["steps"]
            .as_array()
            .unwrap();
        let refused = steps.iter().filter(|step| step["lacks"] != json!([]));
        let messages: Vec<_> = refused
            .map(|step| step["message"].as_str().unwrap())
            .collect();
        assert_eq!(messages.first(), case.messages().first(), "{}", case.name);
        assert!(
            messages
                .iter()
                .all(|message| case.messages().contains(message)),
            "{messages:?}"
        );
    }
}

#[test]
fn what_is_missing_is_what_was_recorded() {
    cases().iter().for_each(Case::assert_missing_is_as_recorded);
}

#[test]
fn the_fix_and_the_recorded_repair_are_both_proved() {
    for case in cases() {
        case.assert_fix_is_proved();
        let report = case.report("fixed.yaml");
        assert_eq!(
            (&report["verdict"], &report["missing"]),
            (&json!("proved"), &json!([])),
            "{}",
            case.name
        );
    }
}

#[test]
fn the_fix_can_be_written_into_each_case() {
    for case in cases() {
        assert_eq!(
            case.run(&["fix", "broken.yaml", "--write"]).code,
            0,
            "{}",
            case.name
        );
        assert_eq!(
            case.run(&["check", "broken.yaml", "--strict"]).code,
            0,
            "{}",
            case.name
        );
    }
}

#[test]
fn correcting_a_slip_gives_the_recorded_repair() {
    for case in cases() {
        let output = case.run(&["fix", "broken.yaml", "--correct", "--write"]);
        assert_eq!(output.code, 0, "{output:#?}");
        assert_eq!(case.run(&["check", "broken.yaml", "--strict"]).code, 0);
        if ["03", "05", "10", "11", "14", "15"].contains(&&case.name[..2]) {
            let read = |name| fs::read_to_string(case.folder.path().join(name)).unwrap();
            assert_eq!(read("broken.yaml"), read("fixed.yaml"));
        }
    }
}

#[test]
fn the_answer_does_not_depend_on_how_errors_are_handled() {
    for case in cases() {
        for on_error in ["abort", "requeue"] {
            case.transcribe(on_error);
            case.assert_missing_is_as_recorded();
            case.assert_fix_is_proved();
        }
    }
}

#[test]
fn only_the_case_that_grants_a_wildcard_gets_one_and_none_gets_escalate() {
    for case in cases() {
        let yaml = case.run(&["fix", "broken.yaml"]).stdout;
        let has = ["*", "[bind]", "escalate"].map(|word| yaml.contains(word));
        assert_eq!(
            has,
            [
                case.name.starts_with("13"),
                case.name.starts_with("06"),
                false
            ],
            "{yaml}"
        );
    }
}

#[test]
fn the_404_of_a_binding_whose_role_was_refused_is_a_consequence() {
    let report = cases()[0].report("broken.yaml");
    let steps = report["properties"][0]["trace"]["steps"]
        .as_array()
        .unwrap();
    let flag = |code: u16| &steps.iter().find(|step| step["code"] == code).unwrap()["consequence"];
    assert_eq!([flag(403), flag(404)], [false, true]);
}

#[test]
fn the_owner_reference_needs_nothing_without_the_admission_plugin() {
    let args = [
        "check",
        "broken.yaml",
        "-p",
        "protocol.yaml",
        "--tenant=tenant-a",
    ];
    assert_eq!(cases()[15].folder.run(&args).code, 0);
}

#[test]
fn each_slip_is_pointed_at() {
    let found = cases().into_iter().map(|case| {
        let report = case.report("broken.yaml");
        let hint = &report["missing"][0]["hints"][0];
        let text = |value: &Value| value.as_str().unwrap_or("-").to_owned();
        format!("{} {}", text(&hint["id"]), text(&hint["excerpt"]["marked"]))
    });
    let expected = [
        "- -",
        "- -",
        "aggregation-growth 'true'",
        "informer-verbs [create, get]",
        "informer-verbs [get, list, create]",
        "binding-before-role create: rolebindings.rbac.authorization.k8s.io/worker",
        "granted-too-late {create: secrets/pull-credentials, in: $tenant}",
        "resource-names [usher-lock]",
        "missing-subresource serviceaccounts/*",
        "subject-namespace default",
        "binding-scope RoleBinding",
        "apply-needs-create [get, patch]",
        "wildcard-verb [get, list, watch, create, update, patch, delete, deletecollection]",
        "aggregation-label seeder",
        "role-ref-kind Role",
        "owner-finalizers rolebindings/finalizers",
    ];
    assert_eq!(Vec::from_iter(found), expected);
}

#[test]
fn a_step_shows_no_rule_for_just_what_it_is_refused() {
    fn items(list: &Value) -> impl Iterator<Item = &Value> {
        list.as_array().into_iter().flatten()
    }
    for case in cases() {
        let (broken, fixed) = (case.report("broken.yaml"), case.report("fixed.yaml"));
        let traces = [
            &broken["properties"][0]["trace"],
            &broken["example"],
            &fixed["example"],
        ];
        let steps = Vec::from_iter(traces.into_iter().flat_map(|trace| items(&trace["steps"])));
        assert!(!steps.is_empty(), "{}", case.name);
        for step in steps {
            let unmet = items(&step["decisions"])
                .filter(|decision| decision["grant"].is_null() && decision["reason"] != "watch");
            let unmet = unmet.flat_map(|decision| items(&decision["requests"]));
            assert_eq!(
                unmet.count(),
                items(&step["lacks"]).count(),
                "{}: {step:#}",
                case.name
            );
        }
        let granted = |need: &Value| need["grant"].is_object() && need["effect"].is_null();
        assert!(items(&fixed["needs"]).all(granted), "{}", case.name);
    }
}
