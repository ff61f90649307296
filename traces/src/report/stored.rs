//! A suite as JSON, and back. A suite made from a bare report is stored as that report.

use rbacproof_properties::Verdict;
use rbacproof_source::{Diagnostic, Source, json};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::report::SCHEMA;
use crate::{Check, Report, Suite};

/// The fields that say how to read the rest.
#[derive(Deserialize)]
#[serde(expecting = "a report")]
pub(super) struct Envelope {
    schema: u32,
    checks: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct StoredSuite {
    checks: Vec<StoredCheck>,
}

#[derive(Deserialize)]
struct StoredCheck {
    name: String,
    expect: Option<Verdict>,
    report: Report,
}

impl Suite {
    /// Opens what the JSON format wrote, in this version or an earlier one.
    ///
    /// # Errors
    ///
    /// If it is not such a report, or has a schema that this version does not know.
    pub fn from_json(source: &Source) -> Result<Self, Diagnostic> {
        if check_schema(source)?.checks.is_none() {
            return parse::<Report>(source).map(Self::from);
        }
        let checks = parse::<StoredSuite>(source)?.checks.into_iter();
        Ok(checks
            .map(|check| Check::new(check.name, check.expect, check.report))
            .collect())
    }

    pub(crate) fn to_json(&self) -> String {
        json::pretty(&match (self.lone(), self.lone_answer()) {
            (Some(check), _) => with_changes(json!(check.report), check.changes.as_ref()),
            (_, Some(named)) => with_changes(named.answer.json.clone(), named.news.as_ref()),
            _ => self.all_to_json(),
        })
    }

    fn all_to_json(&self) -> Value {
        let checks = self.checks.iter().map(|check| {
            let entry = json!({
                "name": check.name,
                "expect": check.expect,
                "outcome": check.outcome(),
                "report": check.report,
            });
            with_changes(entry, check.changes.as_ref())
        });
        let answers = self.answers.iter().map(|named| {
            let entry = json!({
                "name": named.name,
                "command": named.answer.command,
                "expect": named.expects_failure.then_some(Verdict::Violated),
                "outcome": named.outcome(),
                "report": named.answer.json,
            });
            with_changes(entry, named.news.as_ref())
        });
        let checks = Value::from_iter(checks);
        let mut suite = json!({"schema": SCHEMA, "outcome": self.outcome(), "checks": checks});
        if !self.answers.is_empty() {
            suite["answers"] = answers.collect();
        }
        if !self.dropped.is_empty() {
            suite["dropped"] = json!(self.dropped);
        }
        suite
    }
}

fn with_changes(mut object: Value, changes: Option<&impl Serialize>) -> Value {
    if let Some(changes) = changes {
        object["changes"] = json!(changes);
    }
    object
}

/// Whether `json` is the report of some command: it has the schema's number, and a list of results.
pub(crate) fn is_report(json: &Value) -> bool {
    let lists = ["checks", "missing", "findings", "gained"];
    json["schema"].is_u64() && lists.iter().any(|key| json[key].is_array())
}

pub(super) fn check_schema(source: &Source) -> Result<Envelope, Diagnostic> {
    let envelope: Envelope = parse(source)?;
    if envelope.schema != SCHEMA {
        let (name, schema) = (source.name(), envelope.schema);
        let message = format!("`{name}` has schema {schema}, and this version reads {SCHEMA}");
        return Err(Diagnostic::error(message).help("upgrade rbacproof"));
    }
    Ok(envelope)
}

pub(super) fn parse<T: DeserializeOwned>(source: &Source) -> Result<T, Diagnostic> {
    serde_json::from_str(source.text()).map_err(|cause| {
        let name = source.name();
        Diagnostic::error(format!(
            "`{name}` is not a JSON report of rbacproof: {cause}"
        ))
        .help("make one with `rbacproof check ... --output REPORT.json`")
    })
}
