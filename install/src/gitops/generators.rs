//! The Applications that an ApplicationSet makes with `list`, git `directories` and a `matrix` of those.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use globset::GlobBuilder;
use regex::{Captures, Regex};
use serde_json::Value;
use walkdir::WalkDir;

use super::repository::Repository;
use super::{MAX_DELIVERIES, items, text};
use crate::helm::values;

/// `{{name}}`, or in a Go template `{{ .name }}`.
static PARAMETER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\{\{-?\s*\.?([\w.\[\]-]+?)\s*-?\}\}").ok());

type Parameters = BTreeMap<String, String>;

/// Whether a glob matches. With `is_loose`, `*` matches a slash too.
pub(super) fn matches(pattern: &str, text: &str, is_loose: bool) -> bool {
    let glob = GlobBuilder::new(pattern)
        .literal_separator(!is_loose)
        .build();
    pattern == text || glob.is_ok_and(|it| it.compile_matcher().is_match(text))
}

/// The name and `spec` of each, if all can be worked out.
pub(super) fn applications(repository: &Repository, spec: &Value) -> Option<Vec<(String, Value)>> {
    let mut all = Vec::new();
    let generators = Some(items(&spec["generators"]))
        .filter(|it| !it.is_empty() && spec["templatePatch"].is_null())?;
    for parameters in generators
        .iter()
        .map(|it| generate(repository, it))
        .collect::<Option<Vec<_>>>()?
        .concat()
    {
        let mut application = filled(&spec["template"], &parameters);
        let needed = ["source", "sources", "destination", "project"]
            .map(|key| application["spec"][key].to_string().replace("{\"", ""));
        let name = text(&application, "/metadata/name")
            .filter(|name| !name.contains("{{") && !needed.concat().contains("{{"))?;
        all.push((name.to_owned(), application["spec"].take()));
    }
    Some(all)
}

fn generate(repository: &Repository, generator: &Value) -> Option<Vec<Parameters>> {
    let (kind, settings) = generator
        .as_object()
        .filter(|it| it.len() == 1)?
        .iter()
        .next()?;
    settings["template"]
        .as_object()
        .is_none_or(|it| it.is_empty())
        .then_some(())?;
    match (kind.as_str(), items(&settings["generators"])) {
        ("list", _) if settings["elementsYaml"].is_null() => {
            Some(items(&settings["elements"]).iter().map(flattened).collect())
        }
        ("git", _) if settings["files"].is_null() => directories(repository, settings),
        ("matrix", [first, second]) => {
            let mut all = Vec::new();
            for outer in generate(repository, first)? {
                all.extend(
                    generate(repository, &filled(second, &outer))?
                        .into_iter()
                        .map(|inner| inner.into_iter().chain(outer.clone()).collect()),
                );
                (all.len() <= MAX_DELIVERIES).then_some(())?;
            }
            Some(all)
        }
        _ => None,
    }
}

fn flattened(element: &Value) -> Parameters {
    let leaves = values::leaves(element).into_iter();
    leaves
        .map(|key| {
            (
                key.0.join("."),
                key.get(element)
                    .as_str()
                    .map_or_else(|| key.get(element).to_string(), String::from),
            )
        })
        .collect()
}

fn directories(repository: &Repository, git: &Value) -> Option<Vec<Parameters>> {
    let address = (
        text(git, "/repoURL")?,
        text(git, "/revision").unwrap_or_default(),
    );
    let patterns = Vec::from_iter(items(&git["directories"]).iter().map(|it| {
        (
            text(it, "/path")
                .unwrap_or_default()
                .trim_start_matches("./"),
            it["exclude"] == true,
        )
    }));
    let depth = patterns
        .iter()
        .map(|(it, _)| {
            if it.contains("**") {
                usize::MAX
            } else {
                it.split('/').count()
            }
        })
        .max()?;
    let folders = WalkDir::new(&repository.root)
        .min_depth(1)
        .max_depth(depth)
        .sort_by_file_name()
        .into_iter();
    let folders = folders
        .filter_entry(|it| {
            it.file_type().is_dir() && !it.file_name().to_string_lossy().starts_with('.')
        })
        .flatten();
    let paths = folders.filter_map(|it| {
        Some(
            it.path()
                .strip_prefix(&repository.root)
                .ok()?
                .to_str()?
                .to_owned(),
        )
    });
    let has = |path: &str, excludes| {
        patterns
            .iter()
            .any(|it| it.1 == excludes && matches(it.0, path, false))
    };
    let paths = Vec::from_iter(paths.filter(|path| has(path, false) && !has(path, true)));
    repository.folder(Some(address), paths.first()?)?;
    let parameters = |path: &String| {
        let name = rbacproof_source::tree::file_name(path);
        let normalized = name
            .to_lowercase()
            .replace(|it: char| !it.is_ascii_alphanumeric() && it != '.', "-");
        let named = [
            ("path", &**path),
            ("path.path", path),
            ("path.basename", name),
            ("path.basenameNormalized", &normalized),
        ];
        let parts = path
            .split('/')
            .enumerate()
            .map(|(index, part)| (format!("path[{index}]"), part.to_owned()));
        let own = flattened(&git["values"])
            .into_iter()
            .map(|(key, value)| (format!("values.{key}"), value));
        named
            .into_iter()
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
            .chain(parts)
            .chain(own)
            .collect()
    };
    Some(paths.iter().map(parameters).collect())
}

fn filled(template: &Value, parameters: &Parameters) -> Value {
    let value = |found: &Captures| {
        parameters
            .get(&found[1])
            .cloned()
            .unwrap_or_else(|| found[0].to_owned())
    };
    rbacproof_model::map_text(template, &|text| {
        PARAMETER.as_ref().map_or_else(
            || text.to_owned(),
            |it| it.replace_all(text, value).into_owned(),
        )
    })
}
