//! The other ways in which a chart can be installed, each one change away from its own values.

use std::path::{Path, PathBuf};

use rbacproof_source::shell_word;
use serde_json::{Value, json};
use walkdir::WalkDir;

use super::templates::{Output, Templates, Use};
use super::values::{self, Key, STAND_IN};
use crate::Chart;

/// One change to a chart's values.
#[derive(Clone, Debug)]
pub(crate) enum Choice {
    Set(Key, Value),
    File(PathBuf),
}

impl Choice {
    /// As Helm's command line has it.
    pub(crate) fn option(&self) -> String {
        match self {
            Self::Set(key, value) => key.option(value),
            Self::File(path) => format!("--values {}", shell_word(&path.to_string_lossy())),
        }
    }

    pub(crate) fn applied_to(&self, chart: &Chart) -> Chart {
        let mut chart = chart.clone();
        match self {
            Self::Set(key, value) => values::merge(
                chart.values.get_or_insert_default(),
                key.holding(value.clone()),
            ),
            Self::File(path) => chart.values_files.push(path.clone()),
        }
        chart
    }

    /// The values that it changes.
    pub(crate) fn keys(&self) -> Vec<Key> {
        match self {
            Self::Set(key, _) => vec![key.clone()],
            Self::File(path) => values::leaves(&values::read(path)),
        }
    }
}

/// The files of values with which the chart's own tests install it.
pub(crate) fn test_files(chart: &Path) -> Vec<Choice> {
    let files = WalkDir::new(chart.join("ci"))
        .sort_by_file_name()
        .into_iter()
        .flatten();
    let files = files.filter(|it| {
        it.path()
            .extension()
            .is_some_and(|end| end == "yaml" || end == "yml")
    });
    files
        .map(|it| Choice::File(rbacproof_source::tree::tidy(it.path())))
        .collect()
}

/// Each choice that may change what is needed or granted. Those that roles depend on come first.
pub(crate) fn all(chart: &Path) -> Vec<Choice> {
    let (templates, schema) = (
        Templates::read(chart),
        values::read(&chart.join("values.schema.json")),
    );
    let (mut for_rbac, mut others) = (Vec::new(), Vec::new());
    for (key, usage) in templates.uses() {
        let own = key.get(&templates.values);
        let mut values = to_try(own, &usage, declared(&schema, &key));
        let is_metadata = key.0.last().is_some_and(|name| {
            ["labels", "annotations"]
                .iter()
                .any(|it| name.to_lowercase().ends_with(it))
        });
        values.retain(|value| value != own && !is_metadata);
        let list = if usage.output == Output::Rbac {
            &mut for_rbac
        } else {
            &mut others
        };
        list.extend(
            values
                .into_iter()
                .map(|value| Choice::Set(key.clone(), value)),
        );
    }
    [for_rbac, test_files(chart), others].concat()
}

/// What a schema says of a value. It follows references within the file.
fn declared<'s>(schema: &'s Value, key: &Key) -> &'s Value {
    let followed = |part: &'s Value| {
        let target = part["$ref"]
            .as_str()
            .and_then(|it| schema.pointer(it.strip_prefix('#')?));
        target.unwrap_or(part)
    };
    key.0.iter().fold(followed(schema), |part, name| {
        followed(&part["properties"][name])
    })
}

fn to_try(own: &Value, usage: &Use, declared: &Value) -> Vec<Value> {
    let is_tested = usage.is_tested_by_rbac;
    let mut texts = Vec::from_iter(usage.compared.iter().filter(|it| it.is_string()).cloned());
    match own {
        _ if let Some(choices) = declared["enum"].as_array() => choices.clone(),
        Value::Bool(is_on) => vec![json!(!is_on)],
        Value::Number(number) => {
            let limits = usage.compared.iter().filter_map(Value::as_i64);
            let side = |value: i64| {
                limits
                    .clone()
                    .map(|limit| value.cmp(&limit))
                    .collect::<Vec<_>>()
            };
            let near = limits
                .clone()
                .flat_map(|limit| [limit.saturating_add(1), limit, limit - 1]);
            near.filter(|it| *it >= 0 && number.as_i64().is_none_or(|own| side(own) != side(*it)))
                .map(Value::from)
                .collect()
        }
        Value::String(text) if let Ok(is_on) = text.parse::<bool>() => {
            vec![json!((!is_on).to_string())]
        }
        Value::String(text) => {
            // With only its own value to be compared with, any other takes the other branch.
            let needs_other = is_tested && (text.is_empty() || texts == [own.clone()]);
            texts.extend(needs_other.then(|| json!(STAND_IN)));
            texts
        }
        Value::Array(items) if is_tested && items.is_empty() => vec![json!([STAND_IN])],
        Value::Null if is_tested && !texts.is_empty() => texts,
        Value::Null if is_tested => match declared["type"].as_str() {
            Some("boolean") => vec![json!(true)],
            Some("array") => vec![json!([STAND_IN])],
            _ => vec![json!(STAND_IN)],
        },
        _ => Vec::new(),
    }
}
