//! What a live cluster holds, in the place of a new cluster's defaults.

use std::collections::BTreeSet;

use rbacproof_source::{Diagnostic, Source, Span, ids};
use serde_json::Value;

use super::body::Document;
use super::{Manifests, Other};
use crate::{Catalog, Kind, Object, Policy, Release, Resource};

/// A live cluster, as it was read.
#[derive(Clone, Debug)]
pub struct Cluster {
    description: String,
    pub(super) policy: Policy,
    listed: Vec<Resource>,
}

/// What was read from a live cluster.
#[derive(Clone, Debug, Default)]
pub struct ClusterContents {
    /// Which cluster it is, in words.
    pub description: String,
    /// The release whose rules it is taken to follow.
    pub release: Release,
    /// All of its roles and bindings.
    pub rbac: Vec<Object>,
    /// The resources that it serves.
    pub resources: Vec<Resource>,
    /// Set if `resources` is complete, apart from the groups listed here, whose discovery failed.
    pub undiscovered: Option<Vec<String>>,
    /// Other objects. One with its resource's `kind` is whole, and any other has only `metadata`.
    pub objects: Vec<(Resource, Value)>,
    /// The resources whose objects are all among `objects`.
    pub listed: Vec<Resource>,
    /// What could not be read.
    pub warnings: Vec<Diagnostic>,
}

impl Cluster {
    /// Which cluster it is, in words.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// Whether every object of this resource was read, so that any other is absent.
    pub fn has_listed(&self, group: &str, plural: &str) -> bool {
        (self.listed.iter()).any(|resource| resource.group == group && resource.plural == plural)
    }
}

impl Manifests {
    /// No manifests, over a live cluster.
    ///
    /// An object that differs from the default policy has a span in the file `<cluster>`.
    pub fn of_contents(contents: ClusterContents) -> Self {
        let ClusterContents {
            description,
            release,
            mut rbac,
            resources,
            undiscovered,
            objects,
            listed,
            mut warnings,
        } = contents;
        let defaults = release.policy();
        for object in &mut rbac {
            let default = defaults.get(object.kind, &object.namespace, &object.name);
            // The rules of an aggregating role are not its own.
            let is_default = default.is_some_and(|default| {
                default == object
                    || (default.aggregation.is_some() && default.aggregation == object.aggregation)
            });
            object.origin.object = (!is_default).then(|| span(object.to_string()));
        }
        warnings.extend(regather(&mut rbac));

        let catalog = if let Some(groups) = undiscovered {
            Catalog::discovered(release, resources, groups)
        } else {
            let mut catalog = Catalog::builtin_of(release);
            (resources.into_iter()).for_each(|resource| catalog.define(resource));
            catalog
        };
        Self {
            rbac: Vec::new(),
            reading: super::Reading::default(),
            others: objects
                .iter()
                .map(|(resource, object)| other(resource, object))
                .collect(),
            catalog,
            warnings,
            cluster: Some(Cluster {
                description,
                policy: Policy::from_entries(release, Vec::new()).with(rbac),
                listed,
            }),
        }
    }
}

impl Policy {
    /// Those of a server's ClusterRoles whose rules are not what aggregation makes of them.
    pub fn unaggregated(stored: &[Object]) -> Vec<&Object> {
        let settled = settle(stored.iter().cloned());
        let roles = stored.iter().filter(|role| role.aggregation.is_some());
        roles.filter(|role| !has_rules_of(&settled, role)).collect()
    }
}

/// Clears the rules that aggregation would restore, so that they disappear if their source roles are removed.
fn regather(objects: &mut [Object]) -> Option<Diagnostic> {
    let stale = Policy::unaggregated(objects).first().map(|role| {
        let message =
            format!("the cluster has not aggregated {role}, and the answer is for when it has");
        Diagnostic::warning(ids::STALE_AGGREGATION, message)
            .help("check that kube-controller-manager is running")
    });
    let afresh = settle(objects.iter().map(|object| {
        let mut object = object.clone();
        if object.aggregation.is_some() {
            object.rules.clear();
        }
        object
    }));
    for role in objects {
        if role.aggregation.is_some() && has_rules_of(&afresh, role) {
            role.rules.clear();
        }
    }
    stale
}

fn settle(objects: impl Iterator<Item = Object>) -> Policy {
    Policy::empty().with(objects.filter(|object| object.kind == Kind::ClusterRole))
}

fn has_rules_of(policy: &Policy, role: &Object) -> bool {
    let same = policy.get(role.kind, "", &role.name);
    same.is_some_and(|same| BTreeSet::from_iter(&same.rules) == BTreeSet::from_iter(&role.rules))
}

fn other(resource: &Resource, object: &Value) -> Other {
    let metadata = &object["metadata"];
    let text = |key: &str| metadata[key].as_str().unwrap_or_default();
    let map = |key: &str| serde_json::from_value(metadata[key].clone()).unwrap_or_default();
    let name = text("name");
    let mut other = Other::new(resource, text("namespace"), name, span(name.into()));
    other.labels = map("labels");
    other.annotations = map("annotations");
    other.annotations.remove(super::metadata::LAST_APPLIED);
    other.terminating = !metadata["deletionTimestamp"].is_null();
    if object["kind"] == resource.kind {
        other.written = Some((Document::new(span(format!("{object:#}"))), 0));
    }
    other
}

fn span(name: String) -> Span {
    let all = 0..name.len();
    Source::new(Source::CLUSTER, name).span(all)
}
