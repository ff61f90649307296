//! An object to install, and the calls that can be made on it.

use std::collections::BTreeMap;

use rbacproof_model::build::{On, OnError, Step, literal};
use rbacproof_model::{Address, Call, Verb};
use rbacproof_rbac::{Manifest, Manifests};
use rbacproof_source::Span;
use serde_json::{Value, json};

use super::{Installation, Revision, must, redact};

pub(super) const DEFINITION: &str = "CustomResourceDefinition";

#[derive(Clone)]
pub(super) struct Item<'a> {
    pub kind: &'a str,
    pub address: Address,
    pub span: &'a Span,
    pub body: Value,
    /// The version of its API, such as `v1`.
    pub version: &'a str,
    /// Its name as it is written, or else its `generateName`.
    pub name: &'a str,
    /// Whether it has a `generateName` in place of a name, so that it can only be created.
    pub is_generated: bool,
    labels: &'a BTreeMap<String, String>,
    annotations: &'a BTreeMap<String, String>,
}

impl<'a> Item<'a> {
    /// In the order in which they are written.
    pub(super) fn all(manifests: &'a Manifests, installation: &Installation) -> Vec<Self> {
        let items = manifests.in_order().into_iter().filter_map(|manifest| {
            let mut item = match manifest {
                Manifest::Rbac(object) => Self {
                    kind: object.kind.name(),
                    address: Address::of_rbac(object),
                    span: object.origin.object.as_ref()?,
                    body: object.to_json(),
                    version: "v1",
                    name: object.origin.generate_name.as_ref().unwrap_or(&object.name),
                    is_generated: object.origin.generate_name.is_some(),
                    labels: &object.labels,
                    annotations: &object.annotations,
                },
                Manifest::Other(other) => {
                    let (group, kind) = (&other.api_group, &other.kind);
                    let known = [manifests.catalog(), installation.existing.catalog()]
                        .into_iter()
                        .find_map(|it| it.by_kind(group, kind));
                    let resource = known.map_or(&other.resource, |it| &it.plural);
                    // Most custom resources have a namespace.
                    let is_namespaced =
                        known.map_or(!kind.starts_with("Cluster"), |it| it.namespaced);
                    let namespace = match other.namespace.as_str() {
                        _ if !is_namespaced => "",
                        "" => &installation.namespace,
                        written => written,
                    };
                    let api_version = other.body()?.get("apiVersion").and_then(|it| it.as_str());
                    Self {
                        kind: &other.kind,
                        version: api_version
                            .and_then(|it| it.rsplit('/').next())
                            .unwrap_or_default(),
                        name: other.generate_name.as_ref().unwrap_or(&other.name),
                        is_generated: other.generate_name.is_some(),
                        address: Address::new(group, resource, namespace, &other.name),
                        span: &other.span,
                        body: other.body()?.to_json(),
                        labels: &other.labels,
                        annotations: &other.annotations,
                    }
                }
            };
            item.address.name = literal(item.name) + if item.is_generated { "$random" } else { "" };
            item.address.namespace = literal(&item.address.namespace);
            if installation.redacts {
                item.body = redact::body(&item.address, &item.body);
            }
            item.trim();
            Some(item)
        });
        items.collect()
    }

    /// Drops the fields that the step already gives, the data of Secrets, and large fields that affect no
    /// verdict.
    fn trim(&mut self) {
        let unwanted = [
            "apiVersion",
            "kind",
            "metadata",
            "status",
            "data",
            "stringData",
            "binaryData",
        ];
        if let Some(body) = self.body.as_object_mut() {
            body.retain(|key, _| !unwanted.contains(&key.as_str()));
        }
        if self.kind == DEFINITION
            && let Some(Value::Array(versions)) = self.body.pointer_mut("/spec/versions")
        {
            for version in versions.iter_mut().filter_map(Value::as_object_mut) {
                version.shift_remove("schema");
                version.shift_remove("additionalPrinterColumns");
            }
        }
        self.body = rbacproof_model::map_text(&self.body, &literal);
    }

    /// The entries of an annotation that is a list with commas.
    pub(super) fn annotation(&self, key: &str) -> impl Iterator<Item = String> {
        let entries = self.annotations.get(key).into_iter();
        entries.flat_map(|list| list.split(',').map(|entry| entry.trim().to_lowercase()))
    }

    pub(super) fn is_annotated(&self, key: &str, entry: &str) -> bool {
        self.annotation(key).any(|own| own == entry)
    }

    /// A call with no body, whose failure ends the command.
    pub(super) fn call(&self, verb: Verb) -> Step {
        must(verb, &self.address).at(self.span)
    }

    /// A `get` that may find nothing.
    pub(super) fn look_up(&self) -> Step {
        self.call(Verb::Get).on(On::NotFound, Vec::new())
    }

    pub(super) fn write(&self, verb: Verb, Revision(revision): Revision) -> Step {
        let mut call = Call::new(verb, self.address.clone());
        let labels = self.labels.iter();
        call.labels = (labels.map(|(key, value)| (literal(key), Some(literal(value))))).collect();
        let mut body = self.body.clone();
        // The server skips the escalation check for a write that changes nothing.
        if revision > 1 && self.address.rbac_kind().is_some() {
            body["metadata"] = json!({"annotations": {"revision": revision.to_string()}});
        }
        call.body = Some(body);
        Step::call(&call).on_error(OnError::Abort).at(self.span)
    }

    /// Helm 3 and `kubectl apply` choose between `create` and `patch` by a `get`.
    pub(super) fn create_or_patch(&self, revision: Revision) -> Step {
        self.call(Verb::Get)
            .on(On::NotFound, vec![self.write(Verb::Create, revision)])
            .on(On::Found, vec![self.write(Verb::Patch, revision)])
    }
}
