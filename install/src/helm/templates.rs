//! Which values a chart's templates use, and for what kind of object. The templates are not run.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use indexmap::{IndexMap, IndexSet};
use rbacproof_source::Source;
use regex::Regex;
use serde_json::Value;
use walkdir::WalkDir;

use super::values::{self, Key};

/// An action, or the line that starts a document.
static PIECE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?ms)\{\{-?\s*/\*.*?\*/\s*-?\}\}|\{\{-?(.*?)-?\}\}|^---").ok());
/// A string, a chain of fields, a number or a word. A chain may have parentheses in it, as in `(.a).b`.
static TOKEN: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|`[^`]*`|[$.](?:[\w.]|\)\.)*|:=|\w+"#).ok());

const COMPARISONS: [&str; 7] = ["eq", "ne", "lt", "le", "gt", "ge", "has"];

/// What a template makes. The first matters most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Output {
    /// A role, a binding or an account.
    Rbac,
    Workload,
    ConfigMap,
    #[default]
    Other,
}

impl Output {
    fn of_text(text: &str) -> Self {
        let kind = |name: &str| {
            text.lines().any(|line| {
                line.strip_prefix("kind:")
                    .is_some_and(|it| it.trim_matches([' ', '"', '\'', '\r']) == name)
            })
        };
        if text.contains(rbacproof_rbac::GROUP) || text.contains("verbs:") || kind("ServiceAccount")
        {
            Self::Rbac
        } else if text.contains("containers:") {
            Self::Workload
        } else if kind("ConfigMap") {
            Self::ConfigMap
        } else {
            Self::Other
        }
    }
}

/// What stands between `{{` and `}}`.
#[derive(Default)]
pub(crate) struct Action {
    pub lines: (usize, usize),
    pub text: String,
    /// The values that it reads.
    pub keys: Vec<Key>,
    /// The constants that it compares them with.
    pub compared: Vec<Value>,
    /// Whether it may decide what is rendered, and does not only print.
    pub tests: bool,
    /// The conditions that it is under, the innermost last.
    pub around: Vec<usize>,
    includes: Vec<String>,
    unit: usize,
}

/// A document of a file, or a named template.
#[derive(Default)]
struct Unit {
    /// From the chart's folder.
    file: PathBuf,
    name: Option<String>,
    output: Output,
    /// Its actions, and the conditions around its text.
    actions: IndexSet<usize>,
}

/// How a value is used.
#[derive(Default)]
pub(crate) struct Use {
    /// The most important thing that depends on it.
    pub output: Output,
    pub is_tested_by_rbac: bool,
    pub compared: Vec<Value>,
}

/// The templates of a chart, and of its unpacked subcharts.
#[derive(Default)]
pub(crate) struct Templates {
    /// The chart's own values.
    pub values: Value,
    pub actions: Vec<Action>,
    units: Vec<Unit>,
    named: IndexMap<String, usize>,
}

/// An open `if`, `with`, `range` or `define`.
struct Block {
    actions: Vec<usize>,
    /// The value that `.` is in it, if that is one.
    dot: Option<Key>,
    /// For a `define`: the unit that goes on after it.
    outer: Option<usize>,
}

impl Templates {
    pub(crate) fn read(chart: &Path) -> Self {
        let mut templates = Self::default();
        templates.add_chart(chart, chart, &Key::default());
        templates
    }

    fn add_chart(&mut self, root: &Path, chart: &Path, prefix: &Key) {
        let subcharts = WalkDir::new(chart.join("charts"))
            .min_depth(1)
            .max_depth(1)
            .sort_by_file_name();
        for subchart in subcharts
            .into_iter()
            .flatten()
            .filter(|it| it.file_type().is_dir())
        {
            if let Some(name) = super::about(subchart.path())
                .as_ref()
                .and_then(|it| it["name"].as_str())
            {
                self.add_chart(root, subchart.path(), &prefix.join([name]));
            }
        }
        values::merge(
            &mut self.values,
            prefix.holding(values::read(&chart.join("values.yaml"))),
        );
        let files = WalkDir::new(chart.join("templates"))
            .sort_by_file_name()
            .into_iter()
            .flatten();
        for file in files.filter(|it| it.path().is_file()) {
            if let (Ok(source), Ok(name)) =
                (Source::read(file.path()), file.path().strip_prefix(root))
            {
                self.add_file(name, &source, prefix);
            }
        }
    }

    fn start_unit(&mut self, file: &Path, name: Option<String>) -> usize {
        self.named
            .extend(name.clone().map(|name| (name, self.units.len())));
        self.units.push(Unit {
            file: file.to_owned(),
            name,
            ..Unit::default()
        });
        self.units.len() - 1
    }

    fn add_file(&mut self, file: &Path, source: &Source, prefix: &Key) {
        let (text, mut done) = (source.text(), 0);
        let (mut blocks, mut variables) = (Vec::<Block>::new(), IndexMap::new());
        let mut unit = self.start_unit(file, None);
        for piece in PIECE.iter().flat_map(|it| it.captures_iter(text)) {
            let whole = piece.get_match();
            let around = Vec::from_iter(blocks.iter().flat_map(|it| it.actions.clone()));
            self.add_text(unit, &text[done..whole.start()], &around);
            done = whole.end();
            let Some(inner) = piece.get(1) else {
                if whole.as_str() == "---" && self.units[unit].name.is_none() {
                    unit = self.start_unit(file, None);
                }
                continue;
            };
            let tokens = Vec::from_iter(
                TOKEN
                    .iter()
                    .flat_map(|it| it.find_iter(inner.as_str()))
                    .map(|it| it.as_str()),
            );
            let dot = blocks.last().and_then(|it| it.dot.clone());
            let mut action = Action::new(&tokens, |chain| {
                resolve(chain, dot.as_ref(), &variables, prefix)
            });
            action.lines = (
                source.line_at(whole.start()).0,
                source.line_at(whole.end()).0,
            );
            (action.text, action.around, action.unit) = (inner.as_str().to_owned(), around, unit);
            let (number, first) = (self.actions.len(), action.keys.first().cloned());
            if let (Some(at @ 1..), Some(key), false) = (
                tokens.iter().position(|it| *it == ":="),
                &first,
                tokens[..].starts_with(&["range"]),
            ) {
                variables.insert(tokens[at - 1], key.clone());
            }
            match tokens.first().copied() {
                Some("end") => unit = blocks.pop().and_then(|it| it.outer).unwrap_or(unit),
                Some("else") => blocks
                    .last_mut()
                    .into_iter()
                    .for_each(|it| it.actions.push(number)),
                Some("define" | "block") => {
                    blocks.push(Block {
                        actions: Vec::new(),
                        dot: None,
                        outer: Some(unit),
                    });
                    unit = self.start_unit(
                        file,
                        tokens.get(1).map(|it| it.trim_matches('"').to_owned()),
                    );
                }
                Some(word @ ("if" | "with" | "range")) => {
                    let dot = match word {
                        "if" => dot,
                        "with" => first,
                        _ => None,
                    };
                    blocks.push(Block {
                        actions: vec![number],
                        dot,
                        outer: None,
                    });
                }
                _ => {}
            }
            self.units[unit].actions.insert(number);
            self.actions.push(action);
        }
        self.add_text(unit, &text[done..], &[]);
    }

    fn add_text(&mut self, unit: usize, text: &str, around: &[usize]) {
        let unit = &mut self.units[unit];
        unit.output = unit.output.min(Output::of_text(text));
        unit.actions
            .extend(around.iter().filter(|_| !text.trim().is_empty()));
    }

    /// A unit and those that it includes, each with whether its output is tested.
    fn reached(&self, unit: usize) -> IndexSet<(usize, bool)> {
        let (mut all, mut next) = (IndexSet::from([(unit, false)]), 0);
        while let Some(&(unit, is_tested)) = all.get_index(next) {
            for action in self.units[unit].actions.iter().map(|it| &self.actions[*it]) {
                let included = action
                    .includes
                    .iter()
                    .filter_map(|name| self.named.get(name));
                all.extend(included.map(|unit| (*unit, is_tested || action.tests)));
            }
            next += 1;
        }
        all
    }

    fn output(&self, unit: usize) -> Output {
        self.reached(unit)
            .iter()
            .map(|(it, _)| self.units[*it].output)
            .min()
            .unwrap_or_default()
    }

    /// The most important thing that a file makes.
    pub(crate) fn output_of(&self, file: &Path) -> Output {
        let own = (0..self.units.len()).filter(|it| self.units[*it].file == file);
        own.map(|it| self.output(it)).min().unwrap_or_default()
    }

    pub(crate) fn has_definitions(&self, file: &Path) -> bool {
        self.named.values().any(|it| self.units[*it].file == file)
    }

    /// The named templates that are included and not defined.
    pub(crate) fn undefined(&self) -> impl Iterator<Item = &str> {
        let included = self.actions.iter().flat_map(|it| &it.includes);
        included
            .filter(|name| !self.named.contains_key(*name))
            .map(String::as_str)
    }

    /// The actions on a line of a file.
    pub(crate) fn at<'t>(
        &'t self,
        file: &'t Path,
        line: usize,
    ) -> impl Iterator<Item = &'t Action> {
        self.actions
            .iter()
            .filter(move |it| self.units[it.unit].file == file && it.range().contains(&line))
    }

    /// The values that roles, bindings, accounts, workloads and ConfigMaps depend on, in that order.
    pub(crate) fn uses(&self) -> IndexMap<Key, Use> {
        let mut uses = IndexMap::<Key, Use>::new();
        for document in (0..self.units.len()).filter(|it| self.units[*it].name.is_none()) {
            let output = self.output(document);
            for (unit, is_tested) in self
                .reached(document)
                .into_iter()
                .filter(|_| output != Output::Other)
            {
                for action in self.units[unit].actions.iter().map(|it| &self.actions[*it]) {
                    for key in &action.keys {
                        let known = uses.entry(key.clone()).or_default();
                        known.output = known.output.min(output);
                        known.is_tested_by_rbac |= output == Output::Rbac
                            && (is_tested
                                || action.tests && unit == document
                                || self.units[unit].output == Output::Rbac && action.tests);
                        let new = Vec::from_iter(
                            action
                                .compared
                                .iter()
                                .filter(|it| !known.compared.contains(it))
                                .cloned(),
                        );
                        known.compared.extend(new);
                    }
                }
            }
        }
        uses.sort_by_key(|_, it| (it.output, !it.is_tested_by_rbac));
        uses
    }
}

impl Action {
    fn new(tokens: &[&str], resolve: impl Fn(&str) -> Option<Key>) -> Self {
        let has = |words: &[&str]| tokens.iter().any(|it| words.contains(it));
        let mut action = Self {
            tests: has(&["if", "with", "range", "ternary", ":="]),
            ..Self::default()
        };
        for (index, token) in tokens.iter().enumerate() {
            let before = index.checked_sub(1).map(|it| tokens[it]);
            if let Some(mut key) = resolve(token).filter(|_| tokens.get(index + 1) != Some(&":=")) {
                let names = tokens[index + 1..]
                    .iter()
                    .map_while(|it| it.strip_prefix('"')?.strip_suffix('"'));
                if matches!(before, Some("index" | "get")) {
                    key = key.join(names);
                }
                action.keys.extend((!key.0.is_empty()).then_some(key));
            } else if matches!(before, Some("include" | "template")) {
                action.includes.push(token.trim_matches('"').to_owned());
            } else if has(&COMPARISONS) {
                action.compared.extend(
                    token
                        .parse::<Value>()
                        .ok()
                        .filter(|it| it.is_string() || it.is_number()),
                );
            }
        }
        action
    }

    fn range(&self) -> RangeInclusive<usize> {
        self.lines.0..=self.lines.1
    }
}

/// The value that a chain such as `.Values.a.b`, `.b` or `$a.b` reads.
fn resolve(
    chain: &str,
    dot: Option<&Key>,
    variables: &IndexMap<&str, Key>,
    prefix: &Key,
) -> Option<Key> {
    let parts = Vec::from_iter(chain.split('.').map(|it| it.trim_end_matches(')')));
    let (start, rest) = match parts.iter().position(|it| *it == "Values") {
        _ if !chain.starts_with(['.', '$']) => return None,
        Some(at) if parts.get(at + 1) == Some(&"global") => (&Key::default(), &parts[at + 1..]),
        Some(at) => (prefix, &parts[at + 1..]),
        None if chain.starts_with('.') => (dot?, &parts[1..]),
        None => (variables.get(parts[0])?, &parts[1..]),
    };
    Some(start.join(rest.iter().copied().filter(|it| !it.is_empty())))
}
