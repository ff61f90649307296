//! Where the source of a library comes from: a model, `vendor/`, or the module cache.

use std::fs;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use rbacproof_source::{Diagnostic, Source, tree, unreadable};
use walkdir::WalkDir;

use super::files::{Files, is_for_pod};
use super::head::Head;
use super::module::Module;
use crate::go::syntax;
use crate::groups::is_version;

static BUILT_IN: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/go/models");

/// The comment that names the import path of a model.
const DIRECTIVE: &str = "rbacproof:model ";

/// A library's own source is read only if its package is at most this large.
const MAX_PACKAGE_BYTES: u64 = 400 << 10;

/// A package that imports none of these cannot use a client.
const CLIENT_PACKAGES: [&str; 7] = [
    "\"k8s.io/client-go/kubernetes\"",
    "\"k8s.io/client-go/kubernetes/typed/",
    "\"k8s.io/client-go/dynamic\"",
    "\"k8s.io/client-go/rest\"",
    "\"sigs.k8s.io/controller-runtime\"",
    "\"sigs.k8s.io/controller-runtime/pkg/client\"",
    "\"sigs.k8s.io/controller-runtime/pkg/manager\"",
];

/// What is known of the libraries that a repository imports.
#[derive(Clone, Debug)]
pub struct Libraries {
    /// Go's module cache. Nothing is downloaded to it.
    pub module_cache: Option<PathBuf>,
    /// Each with the patterns of its import paths. Of two that declare a name, the first counts.
    models: Vec<(Vec<String>, Source)>,
}

impl Default for Libraries {
    /// The built-in models.
    fn default() -> Self {
        let sources = BUILT_IN.files().map(|file| {
            Source::new(
                format!("<model {}>", file.path().display()),
                file.contents_utf8().unwrap_or_default(),
            )
        });
        Self {
            module_cache: None,
            models: sources.map(|it| (patterns(&it), it)).collect(),
        }
    }
}

impl Libraries {
    /// Adds the models in a folder, ahead of those that are there.
    ///
    /// # Errors
    ///
    /// If it has no Go file, or one that cannot be read, does not parse or names no package.
    pub fn add_models(&mut self, folder: &Path) -> Result<(), Diagnostic> {
        let (name, mut added) = (folder.display().to_string(), Vec::new());
        for entry in WalkDir::new(folder).sort_by_file_name() {
            let path = entry
                .map_err(|error| unreadable(&name, &error.into()))?
                .into_path();
            if path.is_file() && is_for_pod(&path.to_string_lossy()) {
                tree::refuse_outside(folder, &path)?;
                added.push(checked(Source::read(&path)?)?);
            }
        }
        if added.is_empty() {
            return Err(Diagnostic::error(format!("`{name}` has no model"))
                .help("a model is a file that ends in `.go`"));
        }
        self.models.splice(..0, added);
        Ok(())
    }

    /// The files of the model for an import path.
    pub(super) fn model(&self, import: &str) -> Vec<Source> {
        let whole = Vec::from_iter(import.split('/'));
        let mut unversioned = whole.clone();
        if let Some(major) = whole
            .iter()
            .position(|part| is_version(part) && *part != "v1")
        {
            unversioned.remove(major);
        }
        let is_meant = |pattern: &String| {
            let pattern = Vec::from_iter(pattern.split('/'));
            matches(&pattern, &whole) || matches(&pattern, &unversioned)
        };
        let meant = self
            .models
            .iter()
            .filter(|(patterns, _)| patterns.iter().any(is_meant));
        meant.map(|(_, source)| source.clone()).collect()
    }

    /// The files of a package itself, if they are at hand, few enough, and may use a client.
    pub(super) fn source(&self, found: &Files, module: &Module, import: &str) -> Vec<Source> {
        let vendored = Some(found.root.join(&module.folder).join("vendor").join(import))
            .filter(|it| it.is_dir());
        let (folder, boundary) = match (vendored, &self.module_cache, module.in_cache(import)) {
            (Some(folder), ..) => (folder, &found.root),
            (None, Some(cache), Some(folder)) => (cache.join(folder), cache),
            _ => return Vec::new(),
        };
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let mut paths = Vec::from_iter(
            entries
                .map(|it| it.path())
                .filter(|it| is_for_pod(&it.to_string_lossy())),
        );
        if paths
            .iter()
            .flat_map(fs::metadata)
            .map(|it| it.len())
            .sum::<u64>()
            > MAX_PACKAGE_BYTES
        {
            return Vec::new();
        }
        paths.retain(|path| path.is_file() && tree::resolve(boundary, path).is_some());
        paths.sort();
        let read = |path: &PathBuf| {
            Source::read_as(path, format!("{import}/{}", path.file_name()?.to_str()?)).ok()
        };
        let mut sources = Vec::from_iter(paths.iter().filter_map(read));
        sources.retain(|source| Head::read(source.text()).is_read(source.name()));
        let has_client = sources.iter().any(|it| {
            CLIENT_PACKAGES
                .iter()
                .any(|client| it.text().contains(client))
        });
        if has_client { sources } else { Vec::new() }
    }
}

fn patterns(model: &Source) -> Vec<String> {
    let comments = Head::read(model.text()).comments;
    Vec::from_iter(
        comments
            .iter()
            .filter_map(|it| Some(it.strip_prefix(DIRECTIVE)?.trim().to_owned())),
    )
}

/// A user's model, with its patterns.
fn checked(model: Source) -> Result<(Vec<String>, Source), Diagnostic> {
    let (name, patterns) = (model.name(), patterns(&model));
    if let Some(range) = syntax::parse(model.text(), 0).unread {
        return Err(
            Diagnostic::error(format!("`{name}` does not parse as Go")).at(&model.span(range))
        );
    } else if patterns.is_empty() {
        return Err(Diagnostic::error(format!(
            "`{name}` does not say which package it is a model of"
        ))
        .at(&model.span(0..0))
        .help(format!(
            "put `//{DIRECTIVE}IMPORT-PATH` above its package clause"
        )));
    }
    Ok((patterns, model))
}

/// In a pattern, `*` stands for one part of a path, and `...` for any number.
fn matches(pattern: &[&str], path: &[&str]) -> bool {
    match (pattern, path) {
        (["...", rest @ ..], _) => (0..=path.len()).any(|skipped| matches(rest, &path[skipped..])),
        ([first, rest @ ..], [part, others @ ..]) => {
            (first == part || *first == "*") && matches(rest, others)
        }
        _ => pattern.is_empty() && path.is_empty(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_built_in_model_parses_and_names_its_package() {
        for (_, model) in Libraries::default().models {
            checked(model).unwrap();
        }
    }

    #[test]
    fn a_model_is_for_every_major_version() {
        let has_model = |import| !Libraries::default().model(import).is_empty();
        assert!(has_model("helm.sh/helm/v3/pkg/action") && has_model("helm.sh/helm/v4/pkg/action"));
        assert!(
            !has_model("helm.sh/helm/v3/pkg/actions")
                && !has_model("helm.sh/helm/v3/pkg/action/more")
        );
    }
}
