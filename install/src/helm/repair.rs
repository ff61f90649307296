//! Gets a chart to render that fails with its own values, with as little made up as it takes.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rbacproof_source::{Diagnostic, Source};
use regex::Regex;
use serde_json::{Value, json};

use super::choices::{self, Choice};
use super::lone_chart::LoneChart;
use super::templates::{Action, Output, Templates};
use super::values::{self, Key, STAND_IN};
use crate::Chart;

/// Helm reports one error at a time.
const MAX_ERRORS: usize = 24;

/// A place in Helm's error, after the chart's name.
static PLACE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"[^\s/(]+/((?:charts/[^\s/]+/)*templates/[^\s:)]+)(?::(\d+))?").ok()
});

/// A chart that renders, and what it took.
pub(crate) struct Repaired {
    pub chart: Chart,
    /// What was given or left out, in words.
    pub assumed: Vec<String>,
    /// Whether its roles, bindings or accounts may differ with real values.
    pub affects_rbac: bool,
}

type Render<'r> = &'r dyn Fn(&Chart) -> Result<Vec<Source>, Diagnostic>;

/// `render` renders `copy`, which this may change.
pub(crate) fn repair(copy: &LoneChart, chart: &Chart, render: Render) -> Option<Repaired> {
    let templates = Templates::read(copy.path());
    let uses = templates.uses();
    let affects_rbac = |choice: &Choice| {
        let is_tested = |key: &Key| {
            uses.iter()
                .any(|(used, it)| it.is_tested_by_rbac && (used.is_in(key) || key.is_in(used)))
        };
        !matches!(choice, Choice::Set(_, Value::Object(_))) && choice.keys().iter().any(is_tested)
    };
    let mut repaired = Repaired {
        chart: chart.clone(),
        assumed: Vec::new(),
        affects_rbac: false,
    };
    let (mut left_out, mut has_borrowed) = (Vec::new(), false);
    for _ in 0..MAX_ERRORS {
        let Err(error) = render(&repaired.chart) else {
            return Some(repaired);
        };
        let complaint = error.help_text().unwrap_or_default();
        let places = places(complaint);
        let file = places
            .first()
            .map(|(file, _)| file)
            .filter(|file| !left_out.contains(*file));
        let choice = stand_in(&templates, &repaired.chart, complaint, &places);
        let dispensable = if choice.is_some() {
            Output::Other
        } else {
            Output::ConfigMap
        };
        if complaint.contains("no template") && !has_borrowed {
            copy.borrow_templates(&templates)?;
            (has_borrowed, repaired.affects_rbac) = (true, true);
            repaired
                .assumed
                .push("stand-ins for the templates of its dependencies".to_owned());
        } else if let Some(file) = file.filter(|file| {
            templates.output_of(file) >= dispensable && !templates.has_definitions(file)
        }) {
            // It is emptied, since another template may include it for a checksum.
            let path = copy.path().join(rbacproof_source::tree::resolve(
                copy.path(),
                &copy.path().join(file),
            )?);
            fs::write(path, "").ok()?;
            repaired.assumed.push(format!("no `{}`", file.display()));
            left_out.push(file.clone());
        } else if let Some(choice) = choice {
            repaired.add(&choice, affects_rbac(&choice));
        } else {
            break;
        }
    }
    let file = choices::test_files(&chart.path)
        .into_iter()
        .find(|it| render(&it.applied_to(chart)).is_ok())?;
    repaired.assumed.retain(|it| !it.starts_with('`'));
    repaired.chart = chart.clone();
    repaired.add(&file, affects_rbac(&file));
    Some(repaired)
}

impl Repaired {
    fn add(&mut self, choice: &Choice, affects_rbac: bool) {
        self.chart = choice.applied_to(&self.chart);
        self.assumed.push(format!("`{}`", choice.option()));
        self.affects_rbac |= affects_rbac;
    }
}

/// The files and lines in an error, from the rendered file to the innermost template.
fn places(complaint: &str) -> Vec<(PathBuf, usize)> {
    let found = PLACE.iter().flat_map(|it| it.captures_iter(complaint));
    found
        .map(|it| {
            (
                Path::new(&it[1]).to_owned(),
                it.get(2)
                    .and_then(|line| line.as_str().parse().ok())
                    .unwrap_or(0),
            )
        })
        .collect()
}

/// A stand-in for the first absent or empty value that the failing action reads, or a condition around it, or that the error names.
fn stand_in(
    templates: &Templates,
    chart: &Chart,
    complaint: &str,
    places: &[(PathBuf, usize)],
) -> Option<Choice> {
    let mut given = templates.values.clone();
    let files = chart.values_files.iter().map(|file| values::read(file));
    files
        .chain(chart.values.clone())
        .for_each(|over| values::merge(&mut given, over));

    // For `required` and `fail`, Helm gives the message and not the innermost place.
    let has_message = |action: &&Action| {
        let message = action
            .text
            .split(['"', '`'])
            .nth(1)
            .and_then(|it| it.split(['%', '\\']).next());
        ["required", "fail"]
            .iter()
            .any(|it| action.text.contains(it))
            && message.is_some_and(|it| it.len() > 3 && complaint.contains(it))
    };
    let (file, line) = places.iter().rfind(|(_, line)| *line > 0)?;
    let failing = Vec::from_iter(
        templates
            .actions
            .iter()
            .filter(has_message)
            .chain(templates.at(file, *line)),
    );
    let around = failing
        .iter()
        .flat_map(|it| it.around.iter().rev())
        .map(|it| &templates.actions[*it]);
    let named = templates
        .actions
        .iter()
        .flat_map(|it| &it.keys)
        .filter(|key| key.0.len() > 1 && complaint.contains(&key.to_string()));
    let keys = Vec::from_iter(
        failing
            .iter()
            .copied()
            .chain(around)
            .flat_map(|it| &it.keys)
            .chain(named),
    );
    if complaint.contains("nil pointer") {
        let parent = keys
            .iter()
            .filter_map(|key| key.parent())
            .find(|it| it.get(&given).is_null())?;
        return Some(Choice::Set(parent, json!({})));
    }
    let has_parts = |key: &Key| keys.iter().any(|other| other.is_in(key) && *other != key);
    keys.iter().filter(|key| !has_parts(key)).find_map(|&key| {
        let value = match key.get(&given) {
            Value::Null => json!(STAND_IN),
            Value::String(text) if text.is_empty() => json!(STAND_IN),
            Value::Array(items) if items.is_empty() => json!([STAND_IN]),
            _ => return None,
        };
        Some(Choice::Set(key.clone(), value))
    })
}
