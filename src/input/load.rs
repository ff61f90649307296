//! The one way from paths to manifests: files, folders, charts, kustomizations and OLM bundles.

use std::path::{Path, PathBuf};

use rbacproof_model::{Chart, NamedCheck};
use rbacproof_rbac::{Diagnostic, Manifests, Source};

use rbacproof_source::yaml;

use super::forms::{self, Form};
use super::helm;
use crate::console;

/// The arguments that say how a chart is rendered.
#[derive(clap::Args, Clone, Default)]
#[group(skip)]
pub(crate) struct Loader {
    /// The name of a chart's release [default: Helm's]
    #[arg(long, value_name = "NAME", help_heading = "Charts")]
    pub release: Option<String>,

    /// A file of values for a chart. Can be given more than once, and a later one wins
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath, help_heading = "Charts")]
    pub values: Vec<PathBuf>,

    /// A project's chart, which has more settings than the command line.
    #[arg(skip)]
    of_project: Option<Chart>,
}

/// What a path stands for.
pub(super) enum Part {
    Texts(Vec<Source>),
    /// There is more than one way to render it.
    Chart(Chart),
}

impl Part {
    pub(super) fn texts(&self) -> &[Source] {
        match self {
            Self::Texts(texts) => texts,
            Self::Chart(_) => &[],
        }
    }
}

impl Loader {
    /// The paths that a check of a project names, its chart first, and their loader.
    pub(crate) fn of_check(check: &NamedCheck) -> (Vec<PathBuf>, Self) {
        Self::of_project(check.chart.as_ref(), &check.manifests)
    }

    pub(super) fn of_project(chart: Option<&Chart>, manifests: &[PathBuf]) -> (Vec<PathBuf>, Self) {
        let paths = chart.map(|it| &it.path).into_iter().chain(manifests);
        let loader = Self {
            release: chart.and_then(|it| it.release.clone()),
            values: chart.map(|it| it.values_files.clone()).unwrap_or_default(),
            of_project: chart.cloned(),
        };
        (paths.cloned().collect(), loader)
    }

    /// Reads `paths` over `base`: a cluster, or the defaults of a Kubernetes version.
    pub(crate) fn load(
        &self,
        base: &Manifests,
        paths: &[PathBuf],
        namespace: Option<&str>,
    ) -> Result<Manifests, Diagnostic> {
        Manifests::from_sources_over(base, self.sources(base, paths, namespace)?, namespace)
    }

    /// The texts at `paths`, rendered where they need it. A path that is given twice is read once.
    pub(crate) fn sources(
        &self,
        base: &Manifests,
        paths: &[PathBuf],
        namespace: Option<&str>,
    ) -> Result<Vec<Source>, Diagnostic> {
        let mut sources = Vec::new();
        for part in self.parts(paths)? {
            sources.extend(match part {
                Part::Texts(texts) => texts,
                Part::Chart(chart) => helm::render(&chart, namespace, base.release())?,
            });
        }
        Ok(sources)
    }

    /// What each of `paths` stands for.
    pub(super) fn parts(&self, paths: &[PathBuf]) -> Result<Vec<Part>, Diagnostic> {
        let mut parts = Vec::new();
        for (index, path) in paths.iter().enumerate() {
            if paths[..index].contains(path) {
                continue;
            }
            parts.push(match form_at(path)? {
                Some(form) => self.part(&form)?,
                None => Part::Texts(Manifests::find(std::slice::from_ref(path))?),
            });
        }
        let has_chart = parts.iter().any(|part| matches!(part, Part::Chart(_)));
        self.check_values(has_chart)?;
        Ok(parts)
    }

    /// Refuses files of values that no chart takes, or that Helm could not read.
    pub(super) fn check_values(&self, has_chart: bool) -> Result<(), Diagnostic> {
        if !has_chart && !self.values.is_empty() {
            return Err(Diagnostic::error(
                "`--values` is for a chart, and none of the manifests is one",
            )
            .help("name the chart's folder, and not what it renders to"));
        }
        // A pipe can be read only once, and that is left to Helm.
        for file in self.values.iter().filter(|file| file.is_file()) {
            let documents = yaml::parse(&Source::read(file)?)?;
            if let Some(other) = documents
                .iter()
                .find(|own| !own.is_null() && own.as_map().is_none())
            {
                let message = format!("values must be a mapping, and this is {}", other.describe());
                return Err(Diagnostic::error(message).at(other.span()));
            }
        }
        Ok(())
    }

    pub(super) fn render(
        &self,
        form: &Form,
        base: &Manifests,
        namespace: Option<&str>,
    ) -> Result<Vec<Source>, Diagnostic> {
        match self.part(form)? {
            Part::Texts(texts) => Ok(texts),
            Part::Chart(chart) => helm::render(&chart, namespace, base.release()),
        }
    }

    fn part(&self, form: &Form) -> Result<Part, Diagnostic> {
        Ok(match form {
            Form::Chart(path) => Part::Chart(self.chart(path)),
            Form::Kustomization(kustomization) => Part::Texts(kustomization.render()?),
            Form::Bundle { files, .. } | Form::Plain { files, .. } => {
                Part::Texts(files.iter().map(Source::read).collect::<Result<_, _>>()?)
            }
        })
    }

    pub(super) fn chart(&self, path: &Path) -> Chart {
        let mut chart = self.of_project.clone().unwrap_or_else(|| Chart::new(path));
        chart.path = path.to_owned();
        chart.release.clone_from(&self.release);
        chart.values_files.clone_from(&self.values);
        chart
    }
}

/// The install form that `path` stands for, or `None` if it is to be read as it is.
fn form_at(path: &Path) -> Result<Option<Form>, Diagnostic> {
    if let Some(form) = Form::at(path) {
        return Ok(Some(form));
    } else if !path.is_dir() {
        return Ok(None);
    }
    let Some(mut forms) = forms::to_render_in(path) else {
        return Ok(None);
    };
    // In kubebuilder's `config`, all else is a part or a variant of `default`.
    if forms
        .iter()
        .any(|form| form.path() == super::tidy(&path.join("default")))
    {
        forms.retain(|form| form.path().ends_with("default"));
    }
    let names = Vec::from_iter(
        forms
            .iter()
            .map(|form| format!("`{}`", form.path().display())),
    );
    match forms.pop() {
        Some(form) if forms.is_empty() => {
            console::note(&format!(
                "reading {}, the {} in `{}`",
                names[0],
                form.noun(),
                path.display()
            ));
            Ok(Some(form))
        }
        Some(_) => Err(Diagnostic::error(format!(
            "`{}` holds several ways to install: {}",
            path.display(),
            names.join(", ")
        ))
        .help("name those that are installed together, or check each with `rbacproof scan`")),
        None => Ok(None),
    }
}
