//! `rbacproof schema`, judged by a validator that we did not write.

use std::path::Path;

use boon::{Compiler, SchemaIndex, Schemas};
use rbacproof_model::Protocol;
use rbacproof_project::Project;
use rbacproof_source::{Source, yaml};
use serde_json::{Value, json};

use crate::support::run;

pub(super) struct Validator(Schemas, SchemaIndex);

impl Validator {
    /// Compiling also checks the schema against its draft.
    pub(super) fn of(kind: &str) -> Self {
        let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
        compiler
            .add_resource("urn:schema", run(&["schema", kind]).json())
            .unwrap();
        let index = compiler.compile("urn:schema", &mut schemas).unwrap();
        Self(schemas, index)
    }

    pub(super) fn check(&self, source: &Source) -> Result<(), String> {
        let document = yaml::parse(source).unwrap()[0].to_json();
        let result = self.0.validate(&document, self.1);
        result.map_err(|error| format!("{}: {error:#}", source.name()))
    }
}

/// Each YAML file in the repository with a line that starts with `key`.
pub(super) fn files_with(key: &str) -> Vec<Source> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut pending = Vec::from(["docs", "examples", "model", "tests"].map(|name| root.join(name)));
    let mut found = Vec::new();
    while let Some(path) = pending.pop() {
        if path.is_dir() && !path.ends_with("node_modules") {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|end| end == "yaml") {
            found.push(Source::read(path).unwrap());
        }
    }
    found.retain(|source| source.text().lines().any(|line| line.starts_with(key)));
    found.sort_by(|one, other| one.name().cmp(other.name()));
    found
}

/// The first YAML block of a page of the manual.
fn example(page: &str) -> Source {
    let (_, rest) = page.split_once("```yaml\n").unwrap();
    Source::new("the manual", rest.split_once("```").unwrap().0)
}

#[test]
fn every_protocol_in_the_repository_is_valid() {
    let (validator, mut protocols) = (Validator::of("protocol"), files_with("actors:"));
    assert!(protocols.len() > 20);
    protocols.push(example(include_str!(
        "../../../docs/reference/protocols.md"
    )));
    for protocol in protocols {
        Protocol::parse(&protocol, &[]).unwrap();
        validator.check(&protocol).unwrap();
    }
}

#[test]
fn every_project_in_the_repository_is_valid() {
    let (validator, mut projects) = (Validator::of("project"), files_with("checks:"));
    assert!(!projects.is_empty());
    projects.push(example(include_str!("../../../docs/reference/project.md")));
    for project in projects {
        Project::parse(&project).unwrap();
        validator.check(&project).unwrap();
    }
    assert!(
        validator
            .check(&Source::new("a", "{version: 1, checks: {a: {fault: []}}}"))
            .is_err()
    );
}

#[test]
fn the_schema_and_the_parser_take_the_same_keys_and_words_in_each_step() {
    let schema = run(&["schema"]).json();
    let (validator, definitions) = (Validator::of("protocol"), &schema["definitions"]);
    let values = |key: &str| match key {
        "until" => vec![json!({"done": "a.t"})],
        "labels" | "object" => vec![json!({}), json!("unknown"), json!("other")],
        "gone" | "deleting" => vec![json!(true), json!("maybe")],
        "onError" | "scope" | "cached" | "group" => {
            let words = ["onError", "reach", "eventGroup"].iter();
            words
                .flat_map(|name| definitions[name]["enum"].as_array().unwrap().clone())
                .collect()
        }
        "rules" => vec![json!([])],
        _ if key.starts_with("on") => vec![json!([]), json!("error"), json!("ignore")],
        _ => vec![json!("pods/a")],
    };
    let names = |part: &str| definitions["step"][part].as_object().unwrap().keys();
    let mut taken = 0;
    for kind in names("dependencies") {
        for key in names("properties").map(String::as_str).chain(["unheardOf"]) {
            for value in values(key) {
                let mut step = json!({kind: values(kind)[0]});
                match (kind.as_str(), key) {
                    ("review", _) => step["rules"] = json!([]),
                    ("get", "onDeleting") => step["cached"] = json!("cluster"),
                    _ => {}
                }
                step[key] = value;
                let actors = json!({"a": {"as": "u", "tasks": {"t": [step]}}});
                let text =
                    json!({"protocol": "p", "actors": actors, "goals": {"g": {"done": "a.t"}}});
                let source = Source::new("p", text.to_string());
                let parses = Protocol::parse(&source, &[]).is_ok();
                assert_eq!(validator.check(&source).is_ok(), parses, "{step}");
                taken += usize::from(parses);
            }
        }
    }
    assert!(taken > 100, "{taken}");
}

#[test]
fn every_key_is_described_and_in_the_manual() {
    let pages = [
        (
            "protocol",
            include_str!("../../../docs/reference/protocols.md"),
        ),
        (
            "project",
            include_str!("../../../docs/reference/project.md"),
        ),
    ];
    for (kind, page) in pages {
        let schema = run(&["schema", kind]).json();
        let mappings = schema["definitions"]
            .as_object()
            .unwrap()
            .values()
            .chain([&schema]);
        for (key, property) in mappings
            .filter_map(|it| it["properties"].as_object())
            .flatten()
        {
            assert!(matches!(&property["description"], Value::String(text) if text.ends_with('.')));
            assert!(
                page.contains(&format!("`{key}`")) || page.contains(&format!("{key}:")),
                "{key}"
            );
        }
    }
}
