//! Objects that are not RBAC: their names, and the resource that a CustomResourceDefinition adds.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rbacproof_source::yaml::Node;
use rbacproof_source::{Diagnostic, Source, Span};
use serde_json::json;

use super::body::Document;
use super::fields::Fields;
use crate::{Catalog, Release, Resource};

/// An object that is not a role or a binding.
#[derive(Clone, Debug)]
pub struct Other {
    /// The API group; empty for the core group.
    pub api_group: String,
    /// `ServiceAccount`.
    pub kind: String,
    /// The plural: `serviceaccounts`. For a kind that the catalog lacks it is a guess.
    pub resource: String,
    /// Empty at cluster scope. For a kind that the catalog lacks it is as written.
    pub namespace: String,
    /// `metadata.name`, or else a name that stands in for the one that the server generates.
    pub name: String,
    /// `metadata.generateName`, if the object has no name of its own.
    pub generate_name: Option<String>,
    /// `metadata.labels`.
    pub labels: BTreeMap<String, String>,
    /// `metadata.annotations`, less kubectl's copy of the whole object.
    pub annotations: BTreeMap<String, String>,
    /// Whether it is being deleted, as a dump or a cluster can show.
    pub terminating: bool,
    /// Where its name is written.
    pub span: Span,
    /// Its document, and the offset at which it starts.
    pub(super) written: Option<(Document, usize)>,
}

impl Other {
    /// The kinds that have a controller apply further objects under some account, by API group.
    pub const APPLIERS: [(&'static str, &'static str); 5] = [
        ("kustomize.toolkit.fluxcd.io", "Kustomization"),
        ("helm.toolkit.fluxcd.io", "HelmRelease"),
        ("argoproj.io", "Application"),
        ("argoproj.io", "ApplicationSet"),
        ("policies.kyverno.io", "GeneratingPolicy"),
    ];

    /// An object that has only a name, and no text of its own.
    pub(super) fn new(resource: &Resource, namespace: &str, name: &str, span: Span) -> Self {
        Self {
            api_group: resource.group.clone(),
            kind: resource.kind.clone(),
            resource: resource.plural.clone(),
            namespace: namespace.into(),
            name: name.into(),
            generate_name: None,
            labels: BTreeMap::new(),
            annotations: BTreeMap::new(),
            terminating: false,
            span,
            written: None,
        }
    }

    /// The whole object as it is written. One that OLM makes has no text, nor have most that a cluster holds.
    pub fn body(&self) -> Option<&Node> {
        let (document, offset) = self.written.as_ref()?;
        document.object_at(*offset)
    }

    /// Whether Flux, Argo CD or Kyverno will make calls because of it.
    pub fn is_applied_by_controller(&self) -> bool {
        let generates = || {
            let rules = self.body()?.get("spec")?.get("rules")?.as_seq()?;
            let mut generators = rules.iter().filter_map(|rule| rule.get("generate"));
            generators.find(|rule| !rule.is_null())
        };
        Self::APPLIERS.contains(&(&self.api_group, &self.kind))
            || (self.api_group == "kyverno.io" && generates().is_some())
    }

    /// Whether a controller may write roles or bindings because of it.
    pub fn may_lead_to_grants(&self) -> bool {
        let is_binder = matches!(
            (&*self.api_group, &*self.kind),
            ("rbacmanager.reactiveops.io", "RBACDefinition")
                | ("capsule.clastix.io", "Tenant")
                | (
                    "kubernetes.crossplane.io" | "kubernetes.m.crossplane.io",
                    "Object"
                )
        );
        is_binder || self.is_applied_by_controller()
    }

    pub(crate) fn is_namespace(&self) -> bool {
        self.api_group.is_empty() && self.kind == "Namespace"
    }

    /// The admission control that is not modelled: mutating policies behind a feature gate, and the
    /// common policy engines.
    pub(super) fn can_refuse_calls(&self, release: Release) -> bool {
        match self.api_group.as_str() {
            "admissionregistration.k8s.io" => {
                self.kind == "MutatingAdmissionPolicy" && !release.has_mutating_policies()
            }
            "constraints.gatekeeper.sh" => true,
            "kyverno.io" | "policies.kyverno.io" | "policies.kubewarden.io" => {
                self.kind.ends_with("Policy")
            }
            "security.openshift.io" => self.kind == "SecurityContextConstraints",
            _ => false,
        }
    }

    /// Fills in the resource and namespace, once every definition has been read.
    pub(super) fn settle(&mut self, catalog: &Catalog, default_namespace: &str) {
        let Some(resource) = catalog.by_kind(&self.api_group, &self.kind) else {
            [self.resource, ..] = crate::plurals(&self.kind);
            return;
        };
        self.resource.clone_from(&resource.plural);
        if !resource.namespaced {
            self.namespace.clear();
        } else if self.namespace.is_empty() {
            self.namespace = default_namespace.into();
        }
    }
}

/// The resource that a CustomResourceDefinition adds.
pub(super) fn defined_resource(definition: Fields) -> Result<Resource, Diagnostic> {
    let spec = definition.mapping("spec")?;
    let names = spec.mapping("names")?;
    // A schema can be a megabyte, so only what is needed becomes JSON.
    let part = |fields: Fields, key| fields.get(key).map(Node::to_json);
    let version = |version: Fields| {
        Ok(json!({
            "name": version.text("name")?, "served": part(version, "served"),
            "storage": part(version, "storage"), "subresources": part(version, "subresources"),
        }))
    };
    let versions = spec.mappings("versions")?.into_iter().map(version);
    let outline = json!({"spec": {
        "group": spec.text("group")?, "scope": spec.text("scope")?, "version": spec.text("version")?,
        "subresources": part(spec, "subresources"),
        "versions": versions.collect::<Result<Vec<_>, Diagnostic>>()?,
        "names": {
            "kind": names.text("kind")?, "plural": names.text("plural")?,
            "singular": names.text("singular")?, "shortNames": names.strings("shortNames")?,
        },
    }});
    Resource::from_definition(&outline).ok_or_else(|| {
        let is_empty = |key: &&str| outline["spec"]["names"][key] == "";
        let key = ["kind", "plural"].into_iter().find(is_empty);
        let path = key.map_or("group".to_owned(), |key| format!("names.{key}"));
        definition.point_at(Diagnostic::error(format!(
            "this CustomResourceDefinition has no `spec.{path}`"
        )))
    })
}

/// Keeps the last of each name, in the place of the first. Applying an object does not stop its
/// deletion, and leaves the other labels of one that is in a cluster.
pub(super) fn without_repeats(others: impl Iterator<Item = Other>) -> Vec<Other> {
    let key = |other: &Other| {
        [&other.api_group, &other.kind, &other.namespace, &other.name].map(String::clone)
    };
    let mut by_name = IndexMap::<_, Other>::new();
    for mut other in others {
        if let Some(earlier) = by_name.get(&key(&other)) {
            other.terminating |= earlier.terminating;
            if earlier.span.file() == Source::CLUSTER {
                other.labels = earlier
                    .labels
                    .clone()
                    .into_iter()
                    .chain(other.labels)
                    .collect();
            }
        }
        by_name.insert(key(&other), other);
    }
    by_name.into_values().collect()
}
