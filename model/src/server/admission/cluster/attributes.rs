//! A request as admission sees it.

use std::collections::BTreeMap;
use std::sync::Arc;

use rbacproof_rbac::{Catalog, Request, Status, User};
use rbacproof_source::Span;

use super::{Body, View, text};
use crate::api::call::Labels;
use crate::{Address, Call, Need, RequiredPermission, Verb};

/// The subresources that open a connection, whatever the verb.
const CONNECTIONS: [&str; 4] = ["attach", "exec", "portforward", "proxy"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operation {
    Create,
    Update,
    Delete,
    Connect,
}

impl Operation {
    /// What a call can be. An apply is a create or an update, by whether its object is there.
    pub(crate) fn of(call: &Call) -> &'static [Self] {
        let subresource = call.subresource.as_deref().unwrap_or_default();
        match call.verb {
            _ if call.is_review() => &[],
            _ if CONNECTIONS.contains(&subresource) => &[Self::Connect],
            Verb::Get | Verb::List | Verb::Watch => &[],
            Verb::Create => &[Self::Create],
            Verb::Delete | Verb::DeleteCollection => &[Self::Delete],
            _ if call.may_create() => &[Self::Create, Self::Update],
            Verb::Update | Verb::Patch | Verb::Apply => &[Self::Update],
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Create => "CREATE",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
            Self::Connect => "CONNECT",
        }
    }
}

#[derive(Clone)]
pub(crate) struct Attributes {
    pub user: User,
    pub operation: Operation,
    pub verb: Verb,
    pub address: Address,
    /// Empty for the object itself.
    pub subresource: String,
    /// Those that the call writes, or that select what it deletes.
    pub labels: Labels,
    pub body: Arc<Body>,
    /// The workload, if this is its pod.
    pub workload: Option<Address>,
}

impl Attributes {
    pub(crate) fn new(user: &User, call: &Call, operation: Operation, span: &Span) -> Self {
        Self {
            user: user.clone(),
            operation,
            verb: call.verb,
            address: call.address.clone(),
            subresource: call.subresource.clone().unwrap_or_default(),
            labels: call.labels.clone(),
            body: Arc::new(sent(user, call, span)),
            workload: None,
        }
    }

    /// Whether it makes an object of this core resource.
    pub(crate) fn creates(&self, resource: &str) -> bool {
        self.operation == Operation::Create
            && self.subresource.is_empty()
            && self.address.is("", resource)
    }

    /// Whether it sends the object at its address, and not a token request, an eviction or the like.
    pub(crate) fn sends_object(&self) -> bool {
        match self.operation {
            Operation::Create => self.subresource.is_empty(),
            Operation::Update => self.subresource != "scale",
            Operation::Delete | Operation::Connect => false,
        }
    }

    /// A `deletecollection` is admitted for each object, but has no name.
    pub(crate) fn name(&self) -> &str {
        match self.verb {
            Verb::DeleteCollection => "",
            _ => &self.address.name,
        }
    }

    /// To admission, a Namespace is inside itself.
    pub(crate) fn namespace(&self) -> &str {
        self.address.home()
    }

    /// The version of the API that the call is sent to, if anything says.
    pub(crate) fn version<'a>(&'a self, catalog: &'a Catalog) -> Option<&'a str> {
        let stated = text(&self.body.json["apiVersion"]).rsplit('/').next();
        let preferred = catalog.get(&self.address.api_group, &self.address.resource);
        (stated.filter(|version| !version.is_empty() && self.sends_object()))
            .or(preferred.map(|resource| resource.version.as_str()))
    }

    /// A label of the object as it would be after the call.
    pub(crate) fn label(&self, key: &str, view: &mut View<'_>) -> Option<String> {
        match self.labels.get(key) {
            Some(value) => value.clone(),
            None if self.keeps_labels() => view.label(&self.address, key),
            None => View::automatic_label(&self.address, key),
        }
    }

    /// All of them.
    pub(crate) fn all_labels(&self, view: &mut View<'_>) -> BTreeMap<String, String> {
        let keys = view.objects.label_keys(&self.address).into_iter();
        let keys = keys.chain(self.labels.keys().cloned());
        keys.filter_map(|key| Some((key.clone(), self.label(&key, view)?)))
            .collect()
    }

    fn keeps_labels(&self) -> bool {
        let replaces = self.verb == Verb::Update
            && self.address.rbac_kind().is_some()
            && super::entries(&self.body.json).next().is_some();
        self.operation == Operation::Update && !replaces
    }

    /// A permission that admission asks of the caller.
    pub(crate) fn permission(&self, request: Request, need: Need) -> RequiredPermission {
        RequiredPermission {
            user: self.user.clone(),
            request,
            need,
            target: self.address.clone(),
        }
    }

    pub(crate) fn forbidden(&self, reason: &str) -> Status {
        let Address {
            api_group,
            resource,
            name,
            ..
        } = &self.address;
        let name = match self.verb {
            Verb::DeleteCollection => "Unknown",
            _ => name,
        };
        Status::forbidden(api_group, resource, name, reason)
    }
}

/// The body of a call. That of a controller which fills a new namespace is known in full.
fn sent(user: &User, call: &Call, span: &Span) -> Body {
    let is_maker = |maker| user.service_account() == Some(("kube-system", maker));
    if call.creates() && call.address.seed_maker().is_some_and(is_maker) {
        return Body::of_seed(&call.address, span);
    }
    Body::part(call.body.as_ref(), span)
}
