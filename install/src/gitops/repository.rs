//! The repository that deliveries read: which addresses are its own, and how its folders are rendered.

use std::fs;
use std::path::{Path, PathBuf};

use rbacproof_rbac::Manifests;
use rbacproof_source::tree::{self, tidy};
use rbacproof_source::{Diagnostic, Source};
use serde_json::Value;

use super::{Content, defaults};
use crate::helm::lone_chart::LoneChart;
use crate::kustomize::Kustomization;
use crate::{Chart, Loader, helm};

/// The branches that a checkout is taken to stand for, where nothing says which it is.
const MAIN_BRANCHES: [&str; 4] = ["", "HEAD", "main", "master"];

/// The file that `flux bootstrap` writes. Until then, a repository has an empty one.
const COMPONENTS: &str = "gotk-components.yaml";

pub(crate) struct Repository<'a> {
    pub root: PathBuf,
    pub base: &'a Manifests,
    pub loader: &'a Loader,
    /// The names under which its remotes have it.
    names: Vec<String>,
}

/// The last part of a repository's address. A fork has the same.
pub(super) fn name_in(url: &str) -> String {
    let path = url.trim().trim_end_matches('/').trim_end_matches(".git");
    path.rsplit(['/', ':'])
        .next()
        .unwrap_or(path)
        .to_lowercase()
}

impl<'a> Repository<'a> {
    /// `root` is where the paths of deliveries start.
    pub(crate) fn new(root: &Path, base: &'a Manifests, loader: &'a Loader) -> Self {
        let config = fs::read_to_string(root.join(".git/config")).unwrap_or_default();
        let urls = config
            .lines()
            .filter_map(|line| line.trim().strip_prefix("url = "));
        Self {
            root: tidy(root),
            base,
            loader,
            names: urls.filter(|it| it.contains(':')).map(name_in).collect(),
        }
    }

    /// The folder that a delivery names, if it is in this repository. With no `url`, its source is known to be this one.
    pub(super) fn folder(&self, url: Option<(&str, &str)>, path: &str) -> Option<PathBuf> {
        let inner = tidy(Path::new(path.trim_start_matches('/')));
        let is_own = url.is_none_or(|(url, branch)| {
            // Every repository has a root, so with no remote to compare, that path is no evidence.
            let is_likely = if self.names.is_empty() {
                inner != Path::new(".")
            } else {
                self.names.contains(&name_in(url))
            };
            is_likely && MAIN_BRANCHES.contains(&branch)
        });
        let folder = tidy(&self.root.join(inner));
        (is_own && folder.is_dir() && tree::resolve(&self.root, &folder).is_some())
            .then_some(folder)
    }

    /// How a controller builds a folder.
    pub(crate) fn kustomization(
        &self,
        folder: &Path,
        keys: &Value,
        max_depth: usize,
    ) -> Kustomization {
        let mut kustomization = Kustomization::for_controller(folder, &self.root, keys, max_depth);
        kustomization.builds = self.loader.builds.clone();
        let is_empty = |file: &&PathBuf| {
            file.ends_with(COMPONENTS)
                && Source::read(file).is_ok_and(|it| !it.text().contains("apiVersion"))
        };
        let empty = kustomization.files.iter().filter(is_empty);
        kustomization.stand_ins = empty
            .map(|file| (file.clone(), defaults::flux(None)))
            .collect();
        kustomization
    }

    /// Builds a folder, and notes in `content` what could not be built.
    pub(super) fn build(
        &self,
        content: &mut Content,
        folder: &Path,
        keys: &Value,
        max_depth: usize,
    ) -> Vec<Source> {
        let kustomization = self.kustomization(folder, keys, max_depth);
        content.paths.push(folder.to_owned());
        let files = kustomization
            .files
            .iter()
            .flat_map(|file| file.ancestors().take(2));
        content.inputs.extend(
            files
                .map(tidy)
                .chain(kustomization.parts.iter().cloned())
                .chain([folder.to_owned()]),
        );
        match kustomization
            .plain_files()
            .map_or_else(|| kustomization.render_in_part(), |it| Ok((it, None)))
        {
            Ok((sources, None)) => sources,
            Ok((sources, Some((_, false)))) => {
                (content.remote, content.origin) = (
                    Some("a remote base".to_owned()),
                    kustomization.remote.concat(),
                );
                sources
            }
            Ok((sources, Some((error, true)))) => {
                content.problem = Some(error);
                sources
            }
            Err(error) => {
                content.problem = Some(error);
                Vec::new()
            }
        }
    }

    /// Renders a chart, without its dependencies if they are absent.
    pub(super) fn render(
        &self,
        content: &mut Content,
        chart: &Chart,
        namespace: &str,
    ) -> Vec<Source> {
        content.paths.push(chart.path.clone());
        content.inputs.push(chart.path.clone());
        let render =
            |path: &Path| helm::render_at(path, chart, Some(namespace), self.base.release());
        let mut files = chart.values_files.iter().chain([&chart.path]);
        let rendered = files
            .try_for_each(|it| crate::discover::refuse_outside(&self.root, it))
            .and_then(|()| {
                render(&chart.path).or_else(|error: Diagnostic| {
                    let copy = LoneChart::copy(&chart.path)
                        .filter(LoneChart::has_dependencies)
                        .ok_or_else(|| error.clone())?;
                    content.remote = Some("the dependencies of its chart".to_owned());
                    render(copy.path()).map_err(|_| error)
                })
            });
        rendered
            .map_err(|error| content.problem = Some(error))
            .unwrap_or_default()
    }
}
