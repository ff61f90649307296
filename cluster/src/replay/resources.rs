//! The resources that a run uses: those that the server has, and stand-ins for the rest.

use rbacproof_model::{Address, Call};
use rbacproof_rbac::{Catalog, Resource, Route};
use rbacproof_source::Diagnostic;
use serde_json::{Value, json};

use super::script::Script;
use crate::client::Client;
use crate::client::discovery::Discovery;
use crate::client::request::{Request, api_version, path};

const DEFINITIONS: (&str, &str) = ("apiextensions.k8s.io", "customresourcedefinitions");

pub(super) struct Resources {
    served: Discovery,
    /// Custom resources that the server lacks.
    pub stand_ins: Vec<Resource>,
}

impl Resources {
    pub(super) fn new(client: &Client, script: &Script) -> Result<Self, Diagnostic> {
        let served = client.discover()?;
        if served.resources.is_empty() {
            let message = format!(
                "the API server at {} does not list its resources",
                client.server
            );
            return Err(Diagnostic::error(message).help("a replay needs Kubernetes 1.27 or later"));
        }
        let mut resources = Self {
            served,
            stand_ins: Vec::new(),
        };
        let catalog = script.model.setup().manifests.catalog();
        let bodies = script.calls().filter(|call| is_definition(&call.address));
        for defined in bodies.filter_map(|call| Resource::from_definition(call.body.as_ref()?)) {
            resources.add(defined);
        }
        let parameters = script.admission_objects();
        for address in script.addresses().chain(&parameters) {
            let defined = address
                .name
                .split_once('.')
                .filter(|_| is_definition(address));
            let (plural, group) = defined.unwrap_or((&address.resource, &address.api_group));
            if let Some(declared) = catalog.get(group, plural) {
                resources.add(declared.clone());
            } else if defined.is_some()
                || catalog.route(group, plural, None, "get") == Route::Unknown
            {
                resources.add(assumed(script, group, plural));
            }
        }
        // Admission looks up the kind of an owner.
        for (group, kind) in script.calls().flat_map(Call::owner_references).map(type_of) {
            if let Some(owner) = catalog.by_kind(group, kind) {
                resources.add(owner.clone());
            }
        }
        Ok(resources)
    }

    fn add(&mut self, mut resource: Resource) {
        let can_be_defined = resource.group.contains('.') && is_custom(&resource);
        if can_be_defined && self.named(&resource.group, &resource.plural).is_none() {
            if resource.version.is_empty() {
                "v1".clone_into(&mut resource.version);
            }
            self.stand_ins.push(resource);
        }
    }

    fn all(&self) -> impl Iterator<Item = &Resource> {
        self.served.resources.iter().chain(&self.stand_ins)
    }

    fn named(&self, group: &str, plural: &str) -> Option<&Resource> {
        self.all()
            .find(|resource| resource.group == group && resource.plural == plural)
    }

    pub(super) fn at(&self, address: &Address) -> Option<&Resource> {
        self.named(&address.api_group, &address.resource)
    }

    /// The owner references that `call` sets, each with where its owner would be.
    pub(super) fn owners(&self, call: &Call) -> Vec<(Value, Option<Address>)> {
        let controller = call.owner.as_ref().and_then(|owner| {
            let resource = self.at(owner)?;
            Some(json!({
                "apiVersion": api_version(resource), "kind": resource.kind, "name": owner.name,
                "controller": true, "blockOwnerDeletion": true,
            }))
        });
        let references = call.owner_references().iter().cloned().chain(controller);
        let locate = |reference| {
            let owner = self.owner(&reference, &call.address.namespace);
            (reference, owner)
        };
        references.map(locate).collect()
    }

    /// Where the owner of an object in `namespace` would be, if it can be looked up.
    pub(super) fn owner(&self, reference: &Value, namespace: &str) -> Option<Address> {
        let (group, kind) = type_of(reference);
        let resource = self
            .all()
            .find(|resource| resource.group == group && resource.kind == kind)?;
        let namespace = match namespace {
            _ if !resource.namespaced => "",
            "" => return None,
            own => own,
        };
        Some(Address::new(
            group,
            &resource.plural,
            namespace,
            reference["name"].as_str()?,
        ))
    }

    /// The resource that the CustomResourceDefinition at `address` is to stand in for.
    pub(super) fn defined_by(&self, address: &Address) -> Option<Resource> {
        let (plural, group) = address
            .name
            .split_once('.')
            .filter(|_| is_definition(address))?;
        let known = self.named(group, plural).cloned();
        Some(known.unwrap_or_else(|| guessed(group, plural)))
    }

    /// Whether the server can hold an object at `address`.
    pub(super) fn can_hold(&self, address: &Address) -> bool {
        self.at(address).is_some_and(|resource| {
            resource.namespaced != address.namespace.is_empty()
                && ["create", "get"]
                    .iter()
                    .all(|verb| resource.serves(None, verb) == Route::Served)
        })
    }

    /// Whether the call would go on to a node or a pod, of which a replay has none that works.
    pub(super) fn reaches_out(&self, call: &Call) -> bool {
        let subresource = call.subresource.as_deref();
        let is_served = |resource: &Resource| {
            resource.serves(subresource, call.verb.authorized_as()) == Route::Served
        };
        matches!(
            subresource,
            Some("attach" | "binding" | "exec" | "log" | "portforward" | "proxy")
        ) && self.at(&call.address).is_some_and(is_served)
    }

    /// The path of an object, or without a name, of a collection.
    pub(super) fn path(&self, address: &Address, subresource: &str) -> String {
        let unserved = guessed(&address.api_group, &address.resource);
        path(
            self.at(address).unwrap_or(&unserved),
            &address.namespace,
            &[&address.name, subresource],
        )
    }

    /// The object at `address`, if there is one.
    pub(super) fn stored(
        &self,
        client: &Client,
        address: &Address,
    ) -> Result<Option<Value>, Diagnostic> {
        client.object(&Request::get(self.path(address, "")), &address.to_string())
    }
}

fn is_definition(address: &Address) -> bool {
    address.is(DEFINITIONS.0, DEFINITIONS.1)
}

/// Where the CustomResourceDefinition of `resource` is.
pub(super) fn definition_of(resource: &Resource) -> Address {
    let name = format!("{}.{}", resource.plural, resource.group);
    Address::new(DEFINITIONS.0, DEFINITIONS.1, "", &name)
}

pub(super) fn is_custom(resource: &Resource) -> bool {
    !Catalog::shared()
        .iter()
        .any(|known| known.group == resource.group)
}

/// The group and kind of an owner reference.
fn type_of(reference: &Value) -> (&str, &str) {
    let api_version = reference["apiVersion"].as_str().unwrap_or_default();
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    (group, reference["kind"].as_str().unwrap_or_default())
}

/// A resource that nothing defines, as a verdict assumes it: with the scope and subresources that the run uses.
fn assumed(script: &Script, group: &str, plural: &str) -> Resource {
    let mut resource = guessed(group, plural);
    resource.subresources = vec!["scale".to_owned(), "status".to_owned()];
    let mut addresses = script.addresses();
    resource.namespaced =
        addresses.any(|address| address.is(group, plural) && !address.namespace.is_empty());
    resource
}

fn guessed(group: &str, plural: &str) -> Resource {
    Resource::new(group, "v1", plural, &format!("StandIn{plural}"))
}
