//! A repository as a cluster: what Flux and Argo CD apply from it, and the calls that they and Kyverno make.
//!
//! A *delivery* is an object that has a controller apply others: a Kustomization, a HelmRelease or an Application.

mod argocd;
mod checks;
mod defaults;
mod flux;
mod generators;
mod implied;
mod kyverno;
mod repository;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rbacproof_rbac::{Manifests, Other};
use rbacproof_source::{Diagnostic, Source, Span};
use serde_json::Value;

use crate::discover::as_v1;
pub use checks::{Check, Checks};
pub use defaults::{is_assumed, with_defaults_of};
pub use implied::implied_rbac;
pub(crate) use repository::Repository;

/// A repository can ask for any number, through generators and names that grow at each level.
const MAX_DELIVERIES: usize = 10_000;

/// What kind of object a delivery is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Deliverer {
    /// Flux's kustomize-controller applies a folder.
    Kustomization,
    /// Flux's helm-controller installs a chart.
    HelmRelease,
    /// Argo CD syncs a folder or a chart.
    Application,
    /// Argo CD makes Applications. It is a delivery only if they cannot be worked out.
    ApplicationSet,
}

impl Deliverer {
    const ALL: [Self; 4] = [
        Self::Kustomization,
        Self::HelmRelease,
        Self::Application,
        Self::ApplicationSet,
    ];

    /// The kind, and its API group.
    pub fn kind(self) -> (&'static str, &'static str) {
        match self {
            Self::Kustomization => ("Kustomization", "kustomize.toolkit.fluxcd.io"),
            Self::HelmRelease => ("HelmRelease", "helm.toolkit.fluxcd.io"),
            Self::Application => ("Application", "argoproj.io"),
            Self::ApplicationSet => ("ApplicationSet", "argoproj.io"),
        }
    }

    pub(crate) fn of(object: &Other) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|it| it.kind() == (&object.kind, &object.api_group))
    }
}

/// An object that has a controller apply others.
pub struct Delivery {
    /// Its kind.
    pub deliverer: Deliverer,
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// Where it is written.
    pub span: Span,
    /// Its `spec`.
    pub spec: Value,
    /// The delivery that applies it.
    parent: Option<usize>,
    /// What it applies.
    pub content: Content,
}

/// What a delivery applies.
#[derive(Default)]
pub struct Content {
    /// The folders of the repository that it is made from.
    pub paths: Vec<PathBuf>,
    /// As much of it as could be read.
    pub manifests: Manifests,
    /// What is not in the repository, in words.
    pub remote: Option<String>,
    /// All that says which objects those are: its own `spec`, and that of its source.
    pub origin: String,
    /// Why a part that is in the repository could not be read.
    pub problem: Option<Diagnostic>,
    /// Every file and folder that it is made from.
    inputs: Vec<PathBuf>,
}

impl Content {
    fn remote(what: impl Into<String>) -> Self {
        Self {
            remote: Some(what.into()),
            ..Self::default()
        }
    }

    /// Reads the valid ones of `sources`, whose objects go to `namespace` if they name none.
    fn read(&mut self, base: &Manifests, sources: Vec<Source>, namespace: &str) {
        let objects = sources.iter().filter(|it| it.text().contains("apiVersion"));
        let mut all = self.manifests.sources().to_vec();
        all.extend(objects.map(|it| as_v1(it).in_namespace(namespace)));
        self.manifests =
            Manifests::from_sources_over(base, all.clone(), None).unwrap_or_else(|error| {
                self.problem.get_or_insert(error);
                all.retain(|it| Manifests::from_sources([it.clone()], None).is_ok());
                Manifests::from_sources_over(base, all, None).unwrap_or_default()
            });
    }
}

impl Delivery {
    /// `Kustomization shop/web`
    pub fn title(&self) -> String {
        format!(
            "{} {}/{}",
            self.deliverer.kind().0,
            self.namespace,
            self.name
        )
    }

    fn text(&self, pointer: &str) -> Option<&str> {
        text(&self.spec, pointer)
    }

    fn is_on(&self, pointer: &str) -> Option<bool> {
        self.spec.pointer(pointer)?.as_bool()
    }
}

/// The text at a JSON pointer, unless it is empty.
fn text<'v>(value: &'v Value, pointer: &str) -> Option<&'v str> {
    value.pointer(pointer)?.as_str().filter(|it| !it.is_empty())
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn body(object: &Other) -> Value {
    object
        .body()
        .map(rbacproof_source::yaml::Node::to_json)
        .unwrap_or_default()
}

/// A cluster: what is applied by hand, and all that its controllers then apply.
pub struct GitOps {
    /// Those of one level come before those that they apply.
    pub deliveries: Vec<Delivery>,
    /// The controllers whose default install is assumed.
    pub assumed: Vec<&'static str>,
    /// What they are laid over.
    base: Manifests,
    /// What is applied by hand, and the default installs.
    root: Vec<Manifests>,
}

impl GitOps {
    /// Follows the deliveries of `root`, and those that they apply in turn.
    pub(crate) fn follow(repository: &Repository, root: Manifests) -> Self {
        let mut cluster = Self {
            deliveries: Vec::new(),
            assumed: Vec::new(),
            base: repository.base.clone(),
            root: vec![root],
        };
        let mut seen = HashSet::new();
        let mut level = Self::deliveries_in(repository, &cluster.root[0], None);
        loop {
            level.retain(|it| {
                seen.len() < MAX_DELIVERIES
                    && seen.insert((it.deliverer, it.namespace.clone(), it.name.clone()))
            });
            if level.is_empty() {
                break;
            }
            let contents: Vec<_> = level
                .par_iter()
                .map(|it| cluster.content_of(repository, it))
                .collect();
            let start = cluster.deliveries.len();
            cluster.deliveries.extend(
                level
                    .into_iter()
                    .zip(contents)
                    .map(|(it, content)| Delivery { content, ..it }),
            );
            let new = cluster.deliveries.iter().enumerate().skip(start);
            level = new
                .flat_map(|(index, it)| {
                    Self::deliveries_in(repository, &it.content.manifests, Some(index))
                })
                .collect();
        }
        if let Some(last) = cluster
            .deliveries
            .last_mut()
            .filter(|_| seen.len() >= MAX_DELIVERIES)
        {
            last.content.problem = Some(Diagnostic::error(format!(
                "only the first {MAX_DELIVERIES} deliveries of a cluster are followed"
            )));
        }
        defaults::add(&mut cluster);
        cluster
    }

    fn deliveries_in(
        repository: &Repository,
        manifests: &Manifests,
        parent: Option<usize>,
    ) -> Vec<Delivery> {
        let mut all = Vec::new();
        for (object, deliverer) in manifests
            .others()
            .iter()
            .filter_map(|it| Some((it, Deliverer::of(it)?)))
        {
            let spec = body(object)["spec"].take();
            let unplaced = || {
                object
                    .span
                    .source()
                    .namespace()
                    .or(manifests.default_namespace())
                    .unwrap_or("default")
                    .to_owned()
            };
            let namespace = Some(object.namespace.clone())
                .filter(|it| !it.is_empty())
                .unwrap_or_else(unplaced);
            let new = |deliverer, name, spec| Delivery {
                deliverer,
                namespace: namespace.clone(),
                name,
                span: object.span.clone(),
                spec,
                parent,
                content: Content::default(),
            };
            match (deliverer == Deliverer::ApplicationSet)
                .then(|| generators::applications(repository, &spec))
                .flatten()
            {
                Some(made) => all.extend(
                    made.into_iter()
                        .map(|(name, spec)| new(Deliverer::Application, name, spec)),
                ),
                None => all.push(new(deliverer, object.name.clone(), spec)),
            }
        }
        all
    }

    fn content_of(&self, repository: &Repository, delivery: &Delivery) -> Content {
        (repository.loader.progress)(&format!("reading {}", delivery.title()));
        let content = match delivery.deliverer {
            Deliverer::Kustomization => flux::kustomization(self, repository, delivery),
            Deliverer::HelmRelease => flux::release(self, repository, delivery),
            Deliverer::Application => argocd::application(repository, delivery),
            Deliverer::ApplicationSet => Content::remote(
                "Applications that its generators make from what is not in the repository",
            ),
        };
        let source = ["/sourceRef", "/chartRef", "/chart/spec/sourceRef"]
            .iter()
            .find_map(|it| delivery.spec.pointer(it))
            .filter(|_| content.remote.is_some());
        let source = source.and_then(|it| {
            self.find(
                text(it, "/kind")?,
                text(it, "/namespace").unwrap_or(&delivery.namespace),
                text(it, "/name")?,
            )
        });
        Content {
            origin: format!(
                "{}{}{}",
                delivery.spec,
                source.map(|it| body(it)["spec"].take()).unwrap_or_default(),
                content.origin
            ),
            ..content
        }
    }

    fn parts(&self) -> impl Iterator<Item = &Manifests> + Clone {
        self.root
            .iter()
            .chain(self.deliveries.iter().map(|it| &it.content.manifests))
    }

    fn objects<'s>(&'s self, kind: &'s str) -> impl Iterator<Item = &'s Other> {
        self.parts()
            .flat_map(Manifests::others)
            .filter(move |it| it.kind == kind)
    }

    /// The object that a delivery refers to. One of a kind that nothing defines may have no namespace written.
    fn find<'s>(&'s self, kind: &'s str, namespace: &str, name: &str) -> Option<&'s Other> {
        self.objects(kind)
            .find(|it| it.name == name && (it.namespace == namespace || it.namespace.is_empty()))
    }

    /// All that is applied, as one set.
    pub fn manifests(&self) -> Manifests {
        self.base.joined(self.parts(), |_| true)
    }

    /// Whether a delivery applies a part of the repository.
    pub fn has_local_part(&self) -> bool {
        self.deliveries
            .iter()
            .any(|it| !it.content.paths.is_empty())
    }

    /// Whether a file or folder is a part of what is delivered.
    pub(crate) fn reaches(&self, path: &Path) -> bool {
        self.deliveries
            .iter()
            .flat_map(|it| &it.content.inputs)
            .any(|it| it == path)
    }

    /// What an answer about this cluster rests on, each as a sentence.
    pub fn limits(&self) -> Vec<String> {
        let remote = Vec::from_iter(
            self.deliveries
                .iter()
                .filter(|it| it.content.remote.is_some())
                .map(Delivery::title),
        );
        let remote = (!remote.is_empty()).then(|| {
            format!(
                "What is not in the repository is left out: {}.",
                rbacproof_source::some_of(remote, 3, ", ")
            )
        });
        let assumed = self
            .assumed
            .iter()
            .map(|name| format!("The default install of {name} is assumed."));
        assumed.chain(remote).collect()
    }
}
