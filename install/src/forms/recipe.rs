//! How a form is rendered, as it is or with edits to its files.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use rbacproof_rbac::Manifests;
use rbacproof_source::tree::tidy;
use rbacproof_source::{Diagnostic, Source};
use walkdir::WalkDir;

use super::Install;
use crate::discover::Form;
use crate::helm::lone_chart::{LoneChart, copy_of};
use crate::kustomize::Kustomization;
use crate::load::Loader;
use crate::{Chart, helm, kustomize};

/// The new text of each file that is edited.
pub type Edits = BTreeMap<PathBuf, String>;

pub(super) enum Recipe {
    /// With the copy that renders in its place, if it does not itself.
    Chart(Box<Chart>, Option<LoneChart>),
    Kustomization(Box<Kustomization>),
    Files(Vec<PathBuf>),
    Texts(Vec<Source>),
}

impl Recipe {
    pub(super) fn of(form: &Form, loader: &Loader) -> Self {
        match form {
            Form::Chart(path) => Self::Chart(loader.chart_at(path).into(), None),
            Form::Kustomization(own) => Self::Kustomization(own.clone()),
            Form::Bundle { files, .. } | Form::Plain { files, .. } => Self::Files(files.clone()),
        }
    }

    pub(super) fn render(
        &self,
        base: &Manifests,
        namespace: &str,
    ) -> Result<Vec<Source>, Diagnostic> {
        self.render_with(base, namespace, &Edits::new())
    }

    /// The folder that Helm reads, for a chart.
    pub(super) fn folder<'r>(chart: &'r Chart, copy: Option<&'r LoneChart>) -> &'r Path {
        copy.map_or(&chart.path, LoneChart::path)
    }

    fn render_with(
        &self,
        base: &Manifests,
        namespace: &str,
        edits: &Edits,
    ) -> Result<Vec<Source>, Diagnostic> {
        let edited = |source: Source| match source.path().and_then(|path| edits.get(&tidy(path))) {
            Some(text) => Source::new(source.name(), text),
            None => source,
        };
        match self {
            Self::Chart(chart, copy) => {
                let folder = Self::folder(chart, copy.as_ref());
                let render = |folder| {
                    Ok(without_schemas(helm::render_at(
                        folder,
                        chart,
                        Some(namespace),
                        base.release(),
                    )?))
                };
                if edits.is_empty() {
                    return render(folder);
                }
                let failed =
                    || Diagnostic::error(format!("cannot copy `{}`", chart.path.display()));
                let (copy, _) = copy_of(folder).ok_or_else(failed)?;
                for (path, text) in edits {
                    if let Some(inner) = within(path, &chart.path) {
                        fs::write(copy.path().join(inner), text).map_err(|_| failed())?;
                    }
                }
                render(copy.path())
            }
            Self::Kustomization(own) => own.render_with(edits),
            Self::Files(files) => files
                .iter()
                .map(|file| Source::read(file).map(edited))
                .collect(),
            Self::Texts(texts) => Ok(texts.iter().cloned().map(edited).collect()),
        }
    }
}

/// The schemas of CRDs are most of the text of many charts, and bear on no permission.
pub(super) fn without_schemas(sources: Vec<Source>) -> Vec<Source> {
    let short = |source: Source| match kustomize::without_schemas(source.text()) {
        Some(text) if source.is_rendered() => source.with_text(text),
        Some(text) => Source::new(source.name(), text),
        None => source,
    };
    sources.into_iter().map(short).collect()
}

fn within<'p>(path: &'p Path, folder: &Path) -> Option<&'p Path> {
    match tidy(folder) {
        folder if folder == Path::new(".") => {
            Some(path).filter(|it| it.is_relative() && !it.starts_with(".."))
        }
        folder => path.strip_prefix(folder).ok(),
    }
}

impl Install {
    /// The files that it is rendered from.
    pub fn files(&self) -> Vec<PathBuf> {
        let files = match &self.recipe {
            Recipe::Chart(chart, _) => {
                let entries = WalkDir::new(&chart.path)
                    .sort_by_file_name()
                    .into_iter()
                    .flatten();
                entries
                    .map(walkdir::DirEntry::into_path)
                    .filter(|it| it.is_file())
                    .collect()
            }
            Recipe::Kustomization(own) => own.inputs().to_vec(),
            Recipe::Files(files) => files.clone(),
            Recipe::Texts(texts) => texts
                .iter()
                .filter_map(|it| Some(it.path()?.to_owned()))
                .collect(),
        };
        files.iter().map(|it| tidy(it)).collect()
    }

    /// What it would install if its files were edited. No file is changed.
    ///
    /// # Errors
    ///
    /// If it does not render then.
    pub fn with_edits(&self, base: &Manifests, edits: &Edits) -> Result<Manifests, Diagnostic> {
        let namespace = self
            .manifests
            .as_ref()
            .and_then(Manifests::default_namespace)
            .unwrap_or("default");
        let sources = self.recipe.render_with(base, namespace, edits)?;
        let sources = sources
            .iter()
            .filter(|it| it.text().contains("apiVersion"))
            .map(crate::discover::as_v1);
        Manifests::from_sources_over(base, sources, Some(namespace))
    }
}
