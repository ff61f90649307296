//! The one way from paths to manifests: files, folders, charts, kustomizations and OLM bundles.

use std::path::{Path, PathBuf};

use rbacproof_rbac::Manifests;
use rbacproof_source::{Diagnostic, Source, yaml};

use crate::discover::{self, Form};
use crate::helm;
use crate::{Chart, FormReader, GitOps, Install};

/// Reads manifests, and renders those that need it.
#[derive(Clone)]
pub struct Loader {
    /// How to render any chart that it meets. Its own path, if it has one, is a chart whatever it holds.
    pub chart: Chart,
    /// Is told which form was chosen in a folder.
    pub note: fn(&str),
    /// Is told what is being read.
    pub progress: fn(&str),
    /// The kustomizations that it has built.
    pub builds: crate::Builds,
}

impl Default for Loader {
    fn default() -> Self {
        Self {
            chart: Chart::new(""),
            note: |_| {},
            progress: |_| {},
            builds: crate::Builds::default(),
        }
    }
}

/// What a path stands for.
pub(crate) enum Part {
    Texts(Vec<Source>),
    /// There is more than one way to render it.
    Chart(Chart),
}

impl Part {
    pub(crate) fn texts(&self) -> &[Source] {
        match self {
            Self::Texts(texts) => texts,
            Self::Chart(_) => &[],
        }
    }
}

impl Loader {
    /// Reads `paths` over `base`: a cluster, or the defaults of a Kubernetes version.
    pub fn load(
        &self,
        base: &Manifests,
        paths: &[PathBuf],
        namespace: Option<&str>,
    ) -> Result<Manifests, Diagnostic> {
        Manifests::from_sources_over(base, self.sources(base, paths, namespace)?, namespace)
    }

    /// The texts at `paths`, rendered where they need it. A path that is given twice is read once.
    pub fn sources(
        &self,
        base: &Manifests,
        paths: &[PathBuf],
        namespace: Option<&str>,
    ) -> Result<Vec<Source>, Diagnostic> {
        let mut sources = Vec::new();
        for part in self.parts(base, paths)? {
            sources.extend(match part {
                Part::Texts(texts) => texts,
                Part::Chart(chart) => helm::render(&chart, namespace, base.release())?,
            });
        }
        Ok(sources)
    }

    /// What each of `paths` stands for.
    pub(crate) fn parts(
        &self,
        base: &Manifests,
        paths: &[PathBuf],
    ) -> Result<Vec<Part>, Diagnostic> {
        let mut parts = Vec::new();
        for (index, path) in paths.iter().enumerate() {
            if paths[..index].contains(path) {
                continue;
            }
            if let Some(sources) = self.cluster_at(base, path)? {
                parts.push(Part::Texts(sources));
                continue;
            }
            let named_chart = (*path == self.chart.path).then(|| Form::Chart(path.clone()));
            parts.push(
                match named_chart.map_or_else(|| form_at(path, self.note), |it| Ok(Some(it)))? {
                    Some(form) => self.part(&form)?,
                    None => Part::Texts(Manifests::find(std::slice::from_ref(path))?),
                },
            );
        }
        let has_chart = parts.iter().any(|part| matches!(part, Part::Chart(_)));
        self.check_values(has_chart)?;
        Ok(parts)
    }

    /// Reads forms with these settings, and with no variants.
    pub fn reader<'a>(&'a self, base: &'a Manifests, namespace: Option<&'a str>) -> FormReader<'a> {
        FormReader {
            loader: self,
            base,
            namespace,
            has_variants: false,
        }
    }

    /// All that is applied to the cluster in a folder, if that has one.
    fn cluster_at(
        &self,
        base: &Manifests,
        folder: &Path,
    ) -> Result<Option<Vec<Source>>, Diagnostic> {
        let mut clusters = self.reader(base, None).clusters_in(folder)?;
        clusters.retain(Install::is_cluster);
        let [cluster] = &clusters[..] else {
            let names = Vec::from_iter(clusters.iter().map(|it| format!("`{}`", it.name)));
            let error = Diagnostic::error(format!(
                "`{}` holds several clusters: {}",
                folder.display(),
                names.join(", ")
            ));
            return if names.is_empty() {
                Ok(None)
            } else {
                Err(error.help("name one of them"))
            };
        };
        if let Some(cause) = cluster.unread().first().map(|it| &it.diagnostic) {
            return Err(Diagnostic::error(cause.message())
                .at_some(cause.span())
                .help(
                    cause
                        .help_text()
                        .unwrap_or("`rbacproof scan` checks what can be read"),
                ));
        }
        (self.note)(&format!("reading the cluster in `{}`", cluster.name));
        cluster
            .gitops
            .iter()
            .flat_map(GitOps::limits)
            .for_each(|it| (self.note)(&it));
        Ok(cluster.manifests.as_ref().map(|it| it.sources().to_vec()))
    }

    /// Refuses files of values that no chart takes, or that Helm could not read.
    pub(crate) fn check_values(&self, has_chart: bool) -> Result<(), Diagnostic> {
        if !has_chart && !self.chart.values_files.is_empty() {
            return Err(Diagnostic::error(
                "`--values` is for a chart, and none of the manifests is one",
            )
            .help("name the chart's folder, and not what it renders to"));
        }
        // A pipe can be read only once, and that is left to Helm.
        for file in self.chart.values_files.iter().filter(|file| file.is_file()) {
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

    fn part(&self, form: &Form) -> Result<Part, Diagnostic> {
        Ok(match form {
            Form::Chart(path) => Part::Chart(self.chart_at(path)),
            Form::Kustomization(kustomization) => Part::Texts(kustomization.render()?),
            Form::Bundle { files, .. } | Form::Plain { files, .. } => {
                Part::Texts(files.iter().map(Source::read).collect::<Result<_, _>>()?)
            }
        })
    }

    pub(crate) fn chart_at(&self, path: &Path) -> Chart {
        Chart {
            path: path.to_owned(),
            ..self.chart.clone()
        }
    }
}

/// The install form that `path` stands for, or `None` if it is to be read as it is.
fn form_at(path: &Path, note: fn(&str)) -> Result<Option<Form>, Diagnostic> {
    if let Some(form) = Form::at(path) {
        return Ok(Some(form));
    } else if !path.is_dir() {
        return Ok(None);
    }
    let Some(mut forms) = discover::to_render_in(path) else {
        return Ok(None);
    };
    // In kubebuilder's `config`, all else is a part or a variant of `default`.
    if forms
        .iter()
        .any(|form| form.path() == rbacproof_source::tree::tidy(&path.join("default")))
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
            note(&format!(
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
