//! What the stand-in for a cluster holds, and its answer at each URL.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use rbacproof_model::Address;
use rbacproof_rbac::{Manifests, Release, Resource};
use serde_json::{Value, json};

const UID: &str = "00000000-0000-4000-8000-000000000000";

#[derive(Clone)]
pub(crate) struct StandIn {
    release: Release,
    /// Where the objects go that name no namespace.
    namespace: String,
    /// By group, version and kind.
    served: BTreeMap<(String, String), BTreeMap<String, Served>>,
    objects: BTreeMap<Address, Value>,
}

#[derive(Clone)]
struct Served {
    resource: Resource,
    /// Whether it is there only because a chart has an object of it.
    is_pretended: bool,
}

impl StandIn {
    pub(crate) fn new(existing: &Manifests, namespace: &str) -> Self {
        let mut cluster = Self {
            release: existing.release(),
            namespace: namespace.to_owned(),
            served: BTreeMap::new(),
            objects: BTreeMap::new(),
        };
        cluster.add(existing);
        cluster
    }

    /// Serves the manifests' definitions, and holds their objects.
    pub(crate) fn add(&mut self, manifests: &Manifests) {
        for resource in manifests.catalog().iter() {
            for version in &resource.versions {
                let kinds = self
                    .served
                    .entry((resource.group.clone(), version.clone()))
                    .or_default();
                let served = Served {
                    resource: resource.clone(),
                    is_pretended: false,
                };
                kinds.insert(resource.kind.clone(), served);
            }
        }
        for name in manifests.namespaces() {
            for address in Address::seeds(name)
                .into_iter()
                .chain([Address::of_namespace(name)])
            {
                self.objects.entry(address).or_insert_with(|| json!({}));
            }
        }
        let policy = manifests.policy();
        self.objects.extend(
            policy
                .objects()
                .map(|it| (Address::of_rbac(it), it.to_json())),
        );
        for other in manifests.others() {
            let mut groups = self
                .served
                .iter()
                .filter(|((group, _), _)| *group == other.api_group);
            let Some(Served { resource, .. }) =
                groups.find_map(|(_, kinds)| kinds.get(&other.kind))
            else {
                continue;
            };
            let namespace = match other.namespace.as_str() {
                _ if !resource.namespaced => "",
                "" => &self.namespace,
                written => written,
            };
            let metadata =
                || json!({"metadata": {"labels": other.labels, "annotations": other.annotations}});
            let body = other.body().map_or_else(metadata, |body| body.to_json());
            let address = Address::new(&resource.group, &resource.plural, namespace, &other.name);
            self.objects.insert(address, body);
        }
    }

    /// Serves each `apiVersion` and kind, and says whether any of them is new.
    pub(super) fn pretend_to_serve(&mut self, kinds: Vec<(String, String)>) -> bool {
        let mut is_any_new = false;
        for (api_version, kind) in kinds {
            let (group, version) = api_version.split_once('/').unwrap_or(("", &api_version));
            let resource =
                Resource::new(group, version, &format!("{}s", kind.to_lowercase()), &kind);
            let kinds = self
                .served
                .entry((group.to_owned(), version.to_owned()))
                .or_default();
            is_any_new |= !kinds.contains_key(&kind);
            kinds.entry(kind).or_insert(Served {
                resource,
                is_pretended: true,
            });
        }
        is_any_new
    }

    /// The response to a `GET` of `path`, and the object or list that the caller needs permission to read.
    pub(super) fn get(&self, path: &str) -> (Option<Value>, Option<Address>) {
        let parts = path
            .split('/')
            .skip(1)
            .map(|part| percent_decode_str(part).decode_utf8_lossy());
        let parts = Vec::from_iter(parts);
        let parts = Vec::from_iter(parts.iter().map(|part| &**part));
        let (group, version, rest) = match parts[..] {
            ["version"] => return (Some(self.version()), None),
            ["api"] => {
                return (
                    Some(json!({"kind": "APIVersions", "versions": ["v1"]})),
                    None,
                );
            }
            ["apis"] => return (Some(self.groups()), None),
            ["api", version, ref rest @ ..] => ("", version, rest),
            ["apis", group, version, ref rest @ ..] => (group, version, rest),
            _ => return (None, None),
        };
        let Some(kinds) = self.served.get(&(group.to_owned(), version.to_owned())) else {
            return (None, None);
        };
        let api_version = api_version(group, version);
        let (namespace, plural, name) = match *rest {
            [] => return (Some(resource_list(&api_version, kinds)), None),
            [plural] => ("", plural, ""),
            [plural, name] => ("", plural, name),
            ["namespaces", namespace, plural] => (namespace, plural, ""),
            ["namespaces", namespace, plural, name] => (namespace, plural, name),
            _ => return (None, None),
        };
        let Some((kind, _)) = kinds
            .iter()
            .find(|(_, it)| it.resource.plural == plural && !it.is_pretended)
        else {
            return (None, None);
        };
        let wanted = Address::new(group, plural, namespace, name);
        let stored = |(address, body)| stored(address, body, &api_version, kind);
        let body = if name.is_empty() {
            let is_listed = |it: &Address| {
                it.is(group, plural) && (namespace.is_empty() || it.namespace == namespace)
            };
            let items = Vec::from_iter(
                self.objects
                    .iter()
                    .filter(|(it, _)| is_listed(it))
                    .map(stored),
            );
            Some(
                json!({"apiVersion": api_version, "kind": format!("{kind}List"), "metadata": {}, "items": items}),
            )
        } else {
            self.objects.get_key_value(&wanted).map(stored)
        };
        (body, Some(wanted))
    }

    fn version(&self) -> Value {
        let release = self.release;
        json!({"major": "1", "minor": release.minor().to_string(), "gitVersion": release.with_patch()})
    }

    fn groups(&self) -> Value {
        let names = BTreeSet::from_iter(self.served.keys().map(|(group, _)| group));
        let groups = names.into_iter().filter(|name| !name.is_empty()).map(|name| {
            let own = self.served.keys().filter(|(group, _)| group == name);
            let versions = Vec::from_iter(own.map(|(_, version)| json!({"groupVersion": api_version(name, version), "version": version})));
            json!({"name": name, "preferredVersion": versions.first(), "versions": versions})
        });
        json!({"apiVersion": "v1", "kind": "APIGroupList", "groups": Vec::from_iter(groups)})
    }
}

fn api_version(group: &str, version: &str) -> String {
    format!("{group}/{version}")
        .trim_start_matches('/')
        .to_owned()
}

fn resource_list(api_version: &str, kinds: &BTreeMap<String, Served>) -> Value {
    let resources = kinds.values().map(|Served { resource, .. }| {
        json!({
            "name": resource.plural, "singularName": resource.singular, "kind": resource.kind,
            "namespaced": resource.namespaced, "verbs": ["get", "list"],
        })
    });
    json!({"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": api_version, "resources": Vec::from_iter(resources)})
}

/// An object as the server gives it back.
fn stored(address: &Address, written: &Value, api_version: &str, kind: &str) -> Value {
    let mut body = written.clone();
    (body["apiVersion"], body["kind"]) = (api_version.into(), kind.into());
    body["metadata"]["name"] = address.name.clone().into();
    if !address.namespace.is_empty() {
        body["metadata"]["namespace"] = address.namespace.clone().into();
    }
    if body["metadata"]["uid"].is_null() {
        body["metadata"]["uid"] = UID.into();
    }
    if let Some(texts) = written["stringData"]
        .as_object()
        .filter(|_| address.is("", "secrets"))
    {
        let mut data = written["data"].as_object().cloned().unwrap_or_default();
        for (key, text) in texts {
            data.insert(
                key.clone(),
                BASE64_STANDARD
                    .encode(text.as_str().unwrap_or_default())
                    .into(),
            );
        }
        (body["data"], body["stringData"]) = (data.into(), Value::Null);
    }
    body
}

pub(super) fn not_found() -> Value {
    json!({
        "apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "NotFound", "code": 404,
        "message": "the server could not find the requested resource",
    })
}
