//! The manifests that a program carries: in files of the repository, or in its strings.
//!
//! Most are templates, whose data is not known. So each is read twice: with all its blocks, and
//! without those under a condition.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rbacproof_rbac::Rule;
use rbacproof_source::{Source, Span, tree, yaml};
use serde_json::Value as Json;

/// Stands for what a template or a format fills in. It also starts a variable of a shell.
pub(super) const FILLED_IN: char = '$';

/// Stands for a line that a template writes whole.
const WHOLE_LINE: &str = "#$";

const EXTENSIONS: [&str; 8] = [
    "yaml", "yml", "json", "tmpl", "tpl", "gotmpl", "template", "in",
];

/// The actions of `text/template` that open a block.
const BLOCKS: [&str; 5] = ["if", "range", "with", "define", "block"];

/// One object.
#[derive(Debug)]
pub(crate) struct Manifest {
    /// Absent if it is in a string.
    pub at: Option<Span>,
    /// Its `apiVersion`, `kind` and `metadata`, and what a binding has.
    pub fields: Json,
    /// Whether it lies under no condition.
    pub is_sure: bool,
    /// Each with whether it lies under no condition.
    pub rules: Vec<(Rule, bool)>,
    /// Whether the template writes rules that were not read.
    pub has_other_rules: bool,
}

/// The files of a repository that may hold manifests. Each is read when a program first names it.
#[derive(Debug, Default)]
pub(crate) struct Carried {
    root: PathBuf,
    files: Vec<(String, OnceLock<Vec<Manifest>>)>,
}

/// How far a path that names a folder reaches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    Children,
    Descendants,
}

pub(super) fn may_hold(file: &str) -> bool {
    file.rsplit_once('.')
        .is_some_and(|(_, extension)| EXTENSIONS.contains(&extension))
}

impl Carried {
    pub(super) fn new(root: &Path, names: &[String]) -> Self {
        Self {
            root: root.to_owned(),
            files: names
                .iter()
                .map(|name| (name.clone(), OnceLock::new()))
                .collect(),
        }
    }

    pub(crate) fn objects(&self, file: usize) -> &[Manifest] {
        let (name, objects) = &self.files[file];
        objects.get_or_init(|| {
            let path = self.root.join(name);
            let is_file = path.is_file() && tree::resolve(&self.root, &path).is_some();
            let source = is_file.then(|| Source::read_as(&path, name).ok()).flatten();
            source
                .map(|it| read(it.text(), Some(&it)))
                .unwrap_or_default()
        })
    }

    /// The files that some program has named, and that hold a manifest.
    pub(super) fn read(&self) -> impl Iterator<Item = &str> {
        let read = self
            .files
            .iter()
            .filter(|(_, objects)| objects.get().is_some_and(|it| !it.is_empty()));
        read.map(|(name, _)| name.as_str())
    }

    /// The files at a pattern that starts at the repository's root.
    pub(crate) fn at(&self, pattern: &str) -> impl Iterator<Item = usize> {
        let pattern = parts(pattern);
        (0..self.files.len())
            .filter(move |file| covers(&pattern, &parts(&self.files[*file].0), Depth::Descendants))
    }

    /// The files that a pattern names, of `among` or else of all. An image may have them in another
    /// folder, so the pattern may start anywhere in their path, as long as that is one place.
    pub(crate) fn named(&self, pattern: &str, depth: Depth, among: Option<&[usize]>) -> Vec<usize> {
        let (pattern, all) = (parts(pattern), Vec::from_iter(0..self.files.len()));
        let mut found = Vec::from_iter(among.unwrap_or(&all).iter().filter_map(|file| {
            let path = parts(&self.files[*file].0);
            let start = (0..path.len()).find(|start| covers(&pattern, &path[*start..], depth))?;
            Some((path[..start].to_vec(), *file))
        }));
        let nearest = found.iter().map(|(folder, _)| folder.len()).min();
        found.retain(|(folder, _)| Some(folder.len()) == nearest);
        let is_one_place = found.iter().all(|(folder, _)| *folder == found[0].0);
        let is_named = among.is_some() || pattern.iter().any(|part| !part.contains('*'));
        Vec::from_iter(
            found
                .iter()
                .map(|(_, file)| *file)
                .filter(|_| is_one_place && is_named),
        )
    }
}

fn parts(path: &str) -> Vec<&str> {
    path.split('/')
        .filter(|part| !matches!(*part, "" | "." | ".."))
        .collect()
}

/// Whether a pattern names a path, or a folder that it lies in.
fn covers(pattern: &[&str], path: &[&str], depth: Depth) -> bool {
    let fits =
        |(pattern, part): (&&str, &&str)| match (pattern.split_once('*'), pattern.rsplit_once('*'))
        {
            (Some((start, _)), Some((_, end))) => part.starts_with(start) && part.ends_with(end),
            _ => pattern == part,
        };
    let below = path.len().checked_sub(pattern.len());
    below.is_some_and(|below| below < 2 || depth == Depth::Descendants)
        && pattern.iter().zip(path).all(fits)
}

/// The objects in a text. `file` is the file that it is the whole of.
pub(crate) fn read(text: &str, file: Option<&Source>) -> Vec<Manifest> {
    let (all, sure) = (expand(text, true), expand(text, false));
    let (all, sure) = (
        Vec::from_iter(all.split('\n')),
        Vec::from_iter(sure.split('\n')),
    );
    let (mut manifests, mut start) = (Vec::new(), 0);
    for lines in all.split(|line| line.starts_with("---")) {
        let range = start..start + lines.len();
        let kind_line = start
            + lines
                .iter()
                .position(|line| line.starts_with("kind:"))
                .unwrap_or_default();
        let at = file.and_then(|source| line(source, kind_line));
        let has_other_rules = lines
            .iter()
            .skip_while(|it| !it.starts_with("rules:"))
            .any(|it| it.contains(WHOLE_LINE));
        let sure = objects(sure.get(range.clone()).unwrap_or_default());
        for mut fields in objects(lines) {
            let same = sure.iter().find(|it| {
                it["kind"] == fields["kind"] && it["metadata"]["name"] == fields["metadata"]["name"]
            });
            let (own, sure_rules) = (
                rules(&fields),
                Vec::from_iter(same.into_iter().flat_map(rules).flatten()),
            );
            let is_aggregated = !fields["aggregationRule"].is_null();
            let has_other_rules =
                has_other_rules || own.contains(&None) || own.is_empty() && !is_aggregated;
            if let Some(fields) = fields.as_object_mut() {
                fields.retain(|key, _| {
                    ["apiVersion", "kind", "metadata", "roleRef", "subjects"]
                        .contains(&key.as_str())
                });
            }
            let rules = own
                .into_iter()
                .flatten()
                .map(|rule| (sure_rules.contains(&rule), rule));
            manifests.push(Manifest {
                at: at.clone(),
                fields,
                is_sure: same.is_some(),
                rules: rules.map(|(is_sure, rule)| (rule, is_sure)).collect(),
                has_other_rules,
            });
        }
        start = range.end + 1;
    }
    manifests
}

/// The line of a file at this position, from 0.
fn line(source: &Source, number: usize) -> Option<Span> {
    let start: usize = source
        .text()
        .split_inclusive('\n')
        .take(number)
        .map(str::len)
        .sum();
    (start < source.text().len()).then(|| source.span(source.line_at(start).1))
}

/// The objects of one document. Of one that is no YAML without its data, only the kind is read.
fn objects(lines: &[&str]) -> Vec<Json> {
    let parse = |text: String| yaml::parse(&Source::new("", text)).ok();
    let head = || {
        lines
            .iter()
            .copied()
            .filter(|it| it.starts_with("apiVersion:") || it.starts_with("kind:"))
    };
    let documents = parse(lines.join("\n")).or_else(|| parse(Vec::from_iter(head()).join("\n")));
    let all = documents.into_iter().flatten().flat_map(|node| {
        match node.get("items").and_then(|it| it.as_seq()) {
            Some(items) => items.iter().map(yaml::Node::to_json).collect(),
            None => vec![node.to_json()],
        }
    });
    // A configuration file has no metadata.
    let has_metadata = lines.iter().any(|line| line.contains("metadata"));
    Vec::from_iter(
        all.filter(|it| has_metadata && it["apiVersion"].is_string() && it["kind"].is_string()),
    )
}

/// Each rule of a role, unless a part of it other than its names is filled in.
fn rules(role: &Json) -> Vec<Option<Rule>> {
    let read = |written: &Json| {
        let mut rule: Rule = serde_json::from_value(written.clone()).ok()?;
        if rule
            .resource_names
            .iter()
            .any(|name| name.contains(FILLED_IN))
        {
            rule.resource_names = vec![crate::SOME_NAME.to_owned()];
        }
        let lists = [
            &rule.api_groups,
            &rule.resources,
            &rule.non_resource_urls,
            &rule.verbs,
        ];
        let has_resources = !rule.api_groups.is_empty() && !rule.resources.is_empty();
        let is_whole = !rule.verbs.is_empty() && has_resources == rule.non_resource_urls.is_empty();
        let is_filled_in = lists
            .into_iter()
            .flatten()
            .any(|word| word.contains(FILLED_IN));
        (is_whole && !is_filled_in).then_some(rule)
    };
    role["rules"]
        .as_array()
        .into_iter()
        .flatten()
        .map(read)
        .collect()
}

/// A template with each value as [`FILLED_IN`], and with its lines where they were.
fn expand(template: &str, keeps_blocks: bool) -> String {
    let mut pieces = template.split("{{");
    let (mut text, mut depth) = (pieces.next().unwrap_or_default().to_owned(), 0_usize);
    for piece in pieces {
        let (action, rest) = piece.split_once("}}").unwrap_or(("", piece));
        let words = Vec::from_iter(action.trim_matches('-').split_whitespace().take(2));
        let is_alone = text
            .rsplit('\n')
            .next()
            .is_some_and(|line| line.trim().is_empty())
            && rest
                .split_once('\n')
                .is_some_and(|(line, _)| line.trim().is_empty());
        match words[..] {
            [word, ..] if BLOCKS.contains(&word) => depth += 1,
            ["end"] => depth = depth.saturating_sub(1),
            ["else", ..] | [_, ":=" | "="] => {}
            [word, ..] if word.starts_with("/*") => {}
            _ if depth > 0 && !keeps_blocks => {}
            _ if is_alone => text.push_str(WHOLE_LINE),
            _ => text.push(FILLED_IN),
        }
        text.extend(action.matches('\n'));
        if depth == 0 || keeps_blocks {
            text.push_str(rest)
        } else {
            text.extend(rest.matches('\n'))
        }
    }
    ["%s", "%v", "%d", "%q", "%["]
        .iter()
        .fold(text, |text, verb| {
            text.replace(verb, &FILLED_IN.to_string())
        })
}
