//! SARIF 2.1.0, for code scanning. Section numbers are those of the OASIS standard.

mod answer;
mod fixes;
mod objects;
mod results;

use indexmap::IndexMap;
use rbacproof_source::json;
use serde_json::{Value, json};

use crate::Suite;
use crate::report::rules::{self, Level, Rule};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// GitHub refuses a file with more.
const MAX_RESULTS: usize = 25_000;

/// One run for the whole suite: GitHub refuses a file with several runs of one tool.
pub(crate) fn render(suite: &Suite) -> String {
    let label = |name| (!suite.is_lone()).then_some(name);
    let of_checks = suite
        .checks()
        .iter()
        .map(|it| (results::of(it), it.name.as_str(), None));
    let of_answers = suite
        .answers
        .iter()
        .map(|it| (answer::of(it), it.name.as_str(), Some(&it.answer.roots)));
    let all = of_checks
        .chain(of_answers)
        .flat_map(|(alerts, name, roots)| alerts.into_iter().map(move |it| (it, name, roots)));
    let mut all = Vec::from_iter(all);
    let left_out = all.len().saturating_sub(MAX_RESULTS);
    if left_out > 0 {
        all.sort_by_key(|(alert, ..)| alert.level != Level::Error);
        all.truncate(MAX_RESULTS);
    }
    let mut rules = IndexMap::new();
    let results = Vec::from_iter(all.into_iter().map(|(alert, name, roots)| {
        let (index, _) = rules.insert_full(alert.rule.id, alert.rule);
        let mut result = alert.into_result(index, label(name));
        if let Some(roots) = roots {
            objects::name_from_root(&mut result, roots);
        }
        result
    }));
    let checks = suite.checks().iter().map(|check| {
        json!({
            "name": check.name,
            "verdict": check.report.verdict,
            "outcome": check.outcome(),
            "coverage": check.report.coverage,
        })
    });
    let answers = suite
        .answers
        .iter()
        .map(|it| json!({"name": it.name, "outcome": it.outcome()}));
    let mut properties = json!({"checks": checks.chain(answers).collect::<Value>()});
    if left_out > 0 {
        properties["resultsLeftOut"] = left_out.into();
    }
    json::pretty(&json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {
                "driver": {
                    "name": "rbacproof",
                    "semanticVersion": env!("CARGO_PKG_VERSION"),
                    "rules": rules.values().map(descriptor).collect::<Value>(),
                },
            },
            "columnKind": "unicodeCodePoints",
            "results": results,
            "properties": properties,
        }],
    }))
}

/// A `reportingDescriptor` (section 3.49).
fn descriptor(rule: &Rule) -> Value {
    // A score makes GitHub list the rule under security: from 7 it is high, and under 4 low.
    let scores = [(rules::CAN_ESCALATE, "7.0"), (rules::GRANT_UNUSED, "3.0")];
    let properties = match scores.iter().find(|(it, _)| it == rule) {
        Some((_, score)) => {
            json!({"tags": ["kubernetes", "rbac", "security"], "security-severity": score})
        }
        None => json!({"tags": ["kubernetes", "rbac"]}),
    };
    json!({
        "id": rule.id,
        "shortDescription": {"text": rule.title},
        "fullDescription": {"text": rule.help},
        "help": {"text": rule.help},
        "defaultConfiguration": {"level": rule.level},
        "properties": properties,
    })
}
