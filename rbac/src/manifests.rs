//! Manifests as people have them, read as `kubectl apply` would read them.
//!
//! What kubectl accepts is read the same way, what it silently gets wrong is a warning, and what
//! it rejects is an error.

mod body;
mod cluster;
mod decode;
mod documents;
mod fields;
mod files;
mod lints;
mod metadata;
mod olm;
mod other;
mod reader;
mod types;
mod warnings;
mod workload;

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use crate::edit::Revision;
use crate::{Catalog, Object, Policy, Release};
pub use cluster::{Cluster, ClusterContents};
pub use lints::{curly_quote, misspelt_verb};
pub use other::Other;
use rbacproof_source::{Diagnostic, Source, ids};
use reader::Reader;
pub use workload::{Container, Workload};

/// The namespaces that every cluster has.
pub const BUILTIN_NAMESPACES: [&str; 4] =
    ["default", "kube-node-lease", "kube-public", "kube-system"];

/// The objects of some files, folders or pipes.
///
/// ```
/// use rbacproof_rbac::{Manifests, Source};
///
/// let text = "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}}";
/// let manifests = Manifests::from_sources([Source::new("role.yaml", text)], Some("shop"))?;
/// assert_eq!(manifests.rbac()[0].to_string(), "Role shop/reader");
/// # Ok::<(), rbacproof_rbac::Diagnostic>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Manifests {
    rbac: Vec<Object>,
    others: Vec<Other>,
    catalog: Catalog,
    warnings: Vec<Diagnostic>,
    cluster: Option<Cluster>,
    reading: Reading,
}

/// One object of the manifests.
#[derive(Clone, Copy, Debug)]
pub enum Manifest<'a> {
    /// A role or a binding.
    Rbac(&'a Object),
    /// Any other object.
    Other(&'a Other),
}

/// What manifests were read from, so that they can be read again.
#[derive(Clone, Debug, Default)]
struct Reading {
    base: Option<Arc<Manifests>>,
    sources: Vec<Source>,
    /// The namespace that the caller asked for.
    namespace: Option<String>,
}

impl Manifests {
    /// No manifests, over a new cluster of this version.
    pub fn of_release(release: Release) -> Self {
        let catalog = Catalog::builtin_of(release);
        Self {
            catalog,
            ..Self::default()
        }
    }

    /// Reads files, folders (recursively, in name order) and, for `-`, standard input.
    ///
    /// Objects that name no namespace go to `default_namespace`, or else to `default`. It is an
    /// error if there are paths but no objects.
    pub fn read(paths: &[PathBuf], default_namespace: Option<&str>) -> Result<Self, Diagnostic> {
        Self::from_sources(files::sources(paths)?, default_namespace)
    }

    /// The texts that [`read`](Self::read) would find at `paths`, to be joined with others.
    pub fn find(paths: &[PathBuf]) -> Result<Vec<Source>, Diagnostic> {
        files::sources(paths)
    }

    /// As [`read`](Self::read), from texts.
    pub fn from_sources(
        sources: impl IntoIterator<Item = Source>,
        default_namespace: Option<&str>,
    ) -> Result<Self, Diagnostic> {
        Self::from_sources_over(&Self::default(), sources, default_namespace)
    }

    /// As [`from_sources`](Self::from_sources), laid over a live cluster or [`of_release`](Self::of_release).
    pub fn from_sources_over(
        cluster: &Self,
        sources: impl IntoIterator<Item = Source>,
        default_namespace: Option<&str>,
    ) -> Result<Self, Diagnostic> {
        Reader::new(cluster, default_namespace)?.read_all(sources)
    }

    /// The manifests as they would be read after some edits.
    pub fn revised(&self, revisions: &[Revision]) -> Result<Self, Diagnostic> {
        let Reading {
            base,
            sources,
            namespace,
        } = &self.reading;
        let sources = sources.iter().map(|source| {
            let revision = revisions.iter().find(|own| own.source() == source);
            revision.map_or_else(
                || source.clone(),
                |own| Source::new(source.name(), own.text()),
            )
        });
        Reader::new(&base.clone().unwrap_or_default(), namespace.as_deref())?.read_all(sources)
    }

    /// What turns these manifests into `later`, which came of [`revised`](Self::revised) once or
    /// more.
    pub fn revisions_to(&self, later: &Self) -> Vec<Revision> {
        let pairs = self.sources().iter().zip(later.sources());
        let changed = pairs.filter(|(old, new)| old.text() != new.text());
        changed
            .map(|(old, new)| Revision::replacing(old, new.text()))
            .collect()
    }

    /// The objects of `parts` that `keep` chooses, laid over these manifests. Of two with one name, the later counts.
    #[must_use]
    pub fn joined<'p>(
        &self,
        parts: impl IntoIterator<Item = &'p Self>,
        keep: impl Fn(Manifest) -> bool,
    ) -> Self {
        let (mut all, mut rbac) = (self.clone(), indexmap::IndexMap::new());
        for part in parts {
            rbac.extend(
                part.rbac
                    .iter()
                    .filter(|it| keep(Manifest::Rbac(it)))
                    .map(|it| (it.key(), it)),
            );
            all.others.extend(
                part.others
                    .iter()
                    .filter(|it| keep(Manifest::Other(it)))
                    .cloned(),
            );
            if part
                .others
                .iter()
                .any(|it| it.kind == "CustomResourceDefinition")
            {
                let defined = part
                    .catalog
                    .iter()
                    .filter(|it| self.catalog.get(&it.group, &it.plural).is_none());
                defined.for_each(|it| all.catalog.define(it.clone()));
            }
            all.warnings.extend_from_slice(&part.warnings);
            all.reading.sources.extend_from_slice(part.sources());
        }
        all.rbac.extend(rbac.into_values().cloned());
        all.others = other::without_repeats(all.others.into_iter());
        all
    }

    /// The manifests with further roles and bindings, whose names are new.
    #[must_use]
    pub fn including(&self, objects: impl IntoIterator<Item = Object>) -> Self {
        let mut all = self.clone();
        all.rbac.extend(objects);
        all
    }

    /// The namespace that was given for the objects that name none.
    pub fn default_namespace(&self) -> Option<&str> {
        self.reading.namespace.as_deref()
    }

    /// The texts that were read, in order.
    pub fn sources(&self) -> &[Source] {
        &self.reading.sources
    }

    /// The roles and bindings in the order of applying, valid and with their defaults filled in.
    /// One that is written twice stands once, as last written. Those of a cluster are not among them.
    pub fn rbac(&self) -> &[Object] {
        &self.rbac
    }

    /// The version of Kubernetes that the manifests are applied to.
    pub fn release(&self) -> Release {
        self.catalog.release()
    }

    /// The named objects of the texts, in the order in which they are written.
    pub fn in_order(&self) -> Vec<Manifest<'_>> {
        let rbac = self
            .rbac
            .iter()
            .filter_map(|own| Some((own.origin.object.as_ref()?, Manifest::Rbac(own))));
        let others = self
            .others
            .iter()
            .map(|own| (&own.span, Manifest::Other(own)));
        let mut placed: Vec<_> = (rbac.chain(others))
            .filter_map(|(span, object)| {
                let source = self.sources().iter().position(|own| own == span.source())?;
                Some(((source, span.range().start), object))
            })
            .collect();
        placed.sort_by_key(|(place, _)| *place);
        placed.into_iter().map(|(_, object)| object).collect()
    }

    /// The live cluster that the manifests are laid over, if it is not a new one.
    pub fn cluster(&self) -> Option<&Cluster> {
        self.cluster.as_ref()
    }

    /// The policy before the manifests are applied: a live cluster's, or else the default one.
    pub(crate) fn base_policy(&self) -> Policy {
        (self.cluster.as_ref())
            .map_or_else(|| self.release().policy(), |cluster| cluster.policy.clone())
    }

    /// Whether some ServiceAccount or role is in `default` only because no namespace was given.
    pub(crate) fn needs_namespace(&self) -> bool {
        let is_unplaced = |other: &Other| {
            let written = || other.body()?.get("metadata")?.get("namespace");
            other.namespace == "default"
                && (other.span.source().is_rendered() || written().is_none())
        };
        let is_warned = |warning: &Diagnostic| warning.id() == Some(ids::DEFAULT_NAMESPACE);
        self.reading.namespace.is_none()
            && (self.warnings.iter().any(is_warned) || self.others.iter().any(is_unplaced))
    }

    /// The policy once the manifests are applied.
    pub fn policy(&self) -> Policy {
        self.base_policy().with(self.rbac.iter().cloned())
    }

    /// Every named object that is not a role or a binding.
    pub fn others(&self) -> &[Other] {
        &self.others
    }

    /// The namespaces that are built in, are declared, or hold an object.
    pub fn namespaces(&self) -> BTreeSet<&str> {
        let declared = self.others.iter().filter(|other| other.is_namespace());
        let live = self
            .cluster
            .iter()
            .flat_map(|cluster| cluster.policy.objects());
        (declared.map(|other| other.name.as_str()))
            .chain(self.others.iter().map(|other| other.namespace.as_str()))
            .chain(
                self.rbac
                    .iter()
                    .chain(live)
                    .map(|object| object.namespace.as_str()),
            )
            .chain(BUILTIN_NAMESPACES)
            .filter(|name| !name.is_empty())
            .collect()
    }

    /// The namespaces that are being deleted.
    pub fn terminating_namespaces(&self) -> impl Iterator<Item = &str> {
        let others = self.others.iter();
        others
            .filter(|other| other.is_namespace() && other.terminating)
            .map(|other| other.name.as_str())
    }

    /// The built-in resources, a cluster's, and those of the manifests' CustomResourceDefinitions.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// What was read as kubectl reads it, but probably not as its author meant it.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// The objects that can refuse a call which RBAC allows and are not modelled, each as `Kind/name`.
    pub fn not_modelled(&self) -> Vec<String> {
        let others = self.others.iter();
        let others = others.filter(|other| other.can_refuse_calls(self.release()));
        let names = others.map(|other| format!("{}/{}", other.kind, other.name));
        names.collect::<BTreeSet<_>>().into_iter().collect()
    }
}

/// The bytes of each document of a source.
pub(crate) fn document_ranges(source: &Source) -> Result<Vec<Range<usize>>, Diagnostic> {
    Ok(documents::split(source, &mut warnings::Warnings::default())?.ranges)
}
