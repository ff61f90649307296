//! An API call with every variable filled in.

use std::collections::BTreeMap;
use std::fmt;

use rbacproof_rbac::{Catalog, Kind, Request};
use rbacproof_source::Diagnostic;
use serde_json::Value;

use super::address::qualified;
use crate::{Address, Verb};

/// Labels to write or to match. One without a value is removed, or must be absent.
pub(crate) type Labels = BTreeMap<String, Option<String>>;

/// ` with a=b, no c`, or nothing.
pub(crate) fn with_labels(labels: &Labels) -> String {
    let words: Vec<_> = labels
        .iter()
        .map(|(key, value)| {
            value
                .as_ref()
                .map_or_else(|| format!("no {key}"), |value| format!("{key}={value}"))
        })
        .collect();
    if words.is_empty() {
        String::new()
    } else {
        format!(" with {}", words.join(", "))
    }
}

/// One request to the API server.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    /// What it does.
    pub verb: Verb,
    /// The object or collection that it is sent to.
    pub address: Address,
    /// The subresource, if it is sent to one.
    pub subresource: Option<String>,
    /// The labels that it writes (without a value: removes), or those that select a collection.
    pub labels: BTreeMap<String, Option<String>>,
    /// The body, as far as the protocol gives it.
    pub body: Option<Value>,
    /// The finalizers that it adds (true) or removes.
    pub finalizers: BTreeMap<String, bool>,
    /// The controller that it gives the object, apart from any reference in the body.
    pub owner: Option<Address>,
    /// For an apply: the name under which the server remembers who sent each field.
    pub field_manager: Option<String>,
    /// For an apply: whether it takes over a field that another manager has set to another value.
    pub force: bool,
    /// For an apply: whether the server goes through all of it but the storing.
    pub is_dry_run: bool,
    /// For a delete: its `propagationPolicy`, if it gives one.
    pub propagation: Option<Propagation>,
}

/// What the garbage collector does with the dependents of a deleted object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub enum Propagation {
    /// It deletes them once the owner is gone.
    Background,
    /// It deletes them before the owner goes.
    Foreground,
    /// It keeps them, and takes their references to the owner away.
    Orphan,
}

impl Call {
    /// A call with no subresource, labels or body.
    pub fn new(verb: Verb, address: Address) -> Self {
        Self {
            verb,
            address,
            subresource: None,
            labels: Labels::new(),
            body: None,
            finalizers: BTreeMap::new(),
            owner: None,
            field_manager: None,
            force: true,
            is_dry_run: false,
            propagation: None,
        }
    }

    /// What the authorizer is asked when an informer follows this list with a watch.
    pub fn watch_request(&self) -> Request {
        let mut watch = self.request();
        Verb::Watch.name().clone_into(&mut watch.verb);
        watch
    }

    /// What the authorizer is asked.
    pub fn request(&self) -> Request {
        let Address {
            api_group,
            resource,
            namespace,
            name,
        } = &self.address;
        let resource = match &self.subresource {
            Some(subresource) => format!("{resource}/{subresource}"),
            None => resource.clone(),
        };
        let request = Request::resource(self.verb.authorized_as(), api_group, resource)
            .in_namespace(namespace);
        match self.verb {
            // The name is in the body, which the authorizer does not read.
            Verb::Create if self.subresource.is_none() => request,
            Verb::DeleteCollection => request,
            Verb::List | Verb::Watch => request.named(name),
            _ if self.address.is_namespace() => request.named(name).in_namespace(name),
            _ => request.named(name),
        }
    }

    /// Whether the call is meant to bring its object into being.
    pub fn creates(&self) -> bool {
        matches!(self.verb, Verb::Create | Verb::Apply)
            && self.subresource.is_none()
            && !self.is_review()
    }

    /// Whether the call makes its object if that is absent.
    pub fn may_create(&self) -> bool {
        const CREATED_ON_UPDATE: [(&str, &str); 7] = [
            ("", "endpoints"),
            ("", "events"),
            ("", "limitranges"),
            ("", "services"),
            ("coordination.k8s.io", "leases"),
            ("events.k8s.io", "events"),
            ("node.k8s.io", "runtimeclasses"),
        ];
        let on_update = || match self.address.rbac_kind() {
            // Without a body, an update sends back what it has read, so the object must be there.
            Some(_) => self.body.is_some(),
            None => CREATED_ON_UPDATE
                .iter()
                .any(|(group, resource)| self.address.is(group, resource)),
        };
        self.creates() || (self.verb == Verb::Update && self.subresource.is_none() && on_update())
    }

    /// The server takes this for a create if the Service is absent, and that never succeeds.
    pub(crate) fn updates_service_status(&self) -> bool {
        self.verb == Verb::Update
            && self.subresource.as_deref() == Some("status")
            && self.address.is("", "services")
    }

    /// Whether the server sets out to make the object if that is absent.
    pub(crate) fn tries_to_create(&self) -> bool {
        self.may_create() || self.updates_service_status()
    }

    /// Whether admission can look at the call's namespace, as it does for anything that is created.
    pub(crate) fn needs_namespace(&self) -> bool {
        let posts = self.verb == Verb::Create
            && matches!(
                self.subresource.as_deref(),
                Some("binding" | "eviction" | "token")
            );
        (posts || self.tries_to_create()) && !self.address.namespace.is_empty()
    }

    /// Whether the call sends a new or changed object to be stored.
    pub fn stores(&self) -> bool {
        self.verb.has_body() && self.subresource.is_none() && !self.is_review()
    }

    /// The kind of role or binding that the call stores, if it stores one.
    pub(crate) fn stored_kind(&self) -> Option<Kind> {
        self.address.rbac_kind().filter(|_| self.stores())
    }

    /// Whether the call changes an object that is there, or a subresource of it.
    pub(crate) fn modifies(&self) -> bool {
        matches!(self.verb, Verb::Update | Verb::Patch | Verb::Apply) && !self.is_review()
    }

    /// Whether the call is sent to one stored object, by its name.
    pub(crate) fn is_on_object(&self) -> bool {
        !self.is_review() && !self.verb.is_on_collection() && !self.address.name.is_empty()
    }

    /// Whether a delete leaves the dependents in place. Two old resources do so by default.
    pub(crate) fn orphans(&self) -> bool {
        let by_default =
            self.address.is("batch", "jobs") || self.address.is("", "replicationcontrollers");
        self.propagation
            .map_or(by_default, |policy| policy == Propagation::Orphan)
    }

    /// Whether the call takes objects away.
    pub fn removes(&self) -> bool {
        self.verb.removes(self.subresource.as_deref())
    }

    /// Reviews are answered, and not stored.
    pub fn is_review(&self) -> bool {
        matches!(
            self.address.api_group.as_str(),
            "authorization.k8s.io" | "authentication.k8s.io"
        )
    }

    /// The ServiceAccount that admission looks up for a new pod.
    pub fn pod_account(&self) -> Option<Address> {
        let name = self
            .body
            .as_ref()?
            .pointer("/spec/serviceAccountName")?
            .as_str()?;
        (self.creates() && self.address.is("", "pods") && !name.is_empty())
            .then(|| Address::core("serviceaccounts", &self.address.namespace, name))
    }

    /// The ServiceAccount that a new pod gets if it names none.
    pub(crate) fn default_pod_account(&self) -> Option<Address> {
        (self.creates() && self.address.is("", "pods") && self.pod_account().is_none())
            .then(|| Address::core("serviceaccounts", &self.address.namespace, "default"))
    }

    /// A field of the body's `metadata`, or null.
    pub(crate) fn metadata(&self, field: &str) -> &Value {
        &self.body.as_ref().unwrap_or(&Value::Null)["metadata"][field]
    }

    /// The `ownerReferences` of the body.
    pub fn owner_references(&self) -> &[Value] {
        let references = self.metadata("ownerReferences").as_array();
        references.map_or(&[], Vec::as_slice)
    }

    /// The owner that one of [`Self::owner_references`] refers to.
    pub(crate) fn referent(
        &self,
        reference: &Value,
        catalog: &Catalog,
    ) -> Result<Address, Diagnostic> {
        let text = |key: &str| reference[key].as_str().unwrap_or_default();
        let (group, kind) = (group_of(reference), text("kind"));
        let resource = catalog.by_kind(group, kind).ok_or_else(|| {
            let kind = qualified(kind, group);
            Diagnostic::error(format!("the owner's kind `{kind}` is not known"))
                .help("add its CustomResourceDefinition to the manifests")
        })?;
        let namespace = if resource.namespaced {
            self.address.namespace.as_str()
        } else {
            ""
        };
        Ok(Address::new(
            group,
            &resource.plural,
            namespace,
            text("name"),
        ))
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ", self.verb.name())?;
        if let Some(subresource) = &self.subresource {
            write!(f, "{subresource} of ")?;
        }
        let mode = if self.is_dry_run {
            ", as a dry run"
        } else {
            ""
        };
        write!(f, "{}{}{mode}", self.address, with_labels(&self.labels))
    }
}

/// A body with every key and string changed.
pub fn map_text(value: &Value, change: &impl Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => Value::String(change(text)),
        Value::Array(items) => items.iter().map(|item| map_text(item, change)).collect(),
        Value::Object(entries) => entries
            .iter()
            .map(|(key, item)| (change(key), map_text(item, change)))
            .collect(),
        other => other.clone(),
    }
}

/// The API group of a body or an owner reference.
pub(crate) fn group_of(object: &Value) -> &str {
    let version = object["apiVersion"].as_str().unwrap_or_default();
    version.split_once('/').map_or("", |(group, _)| group)
}
