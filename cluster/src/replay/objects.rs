//! Reads the objects on a server, and their metadata.

use rbacproof_model::{Address, Call};
use rbacproof_rbac::{Resource, User};
use rbacproof_source::Diagnostic;
use serde_json::Value;

use crate::client::Client;
use crate::client::request::{Request, path};

/// The label on all that a replay creates. Its value tells one replay from another.
pub(super) const MARK: &str = "rbacproof-replay";

impl Client {
    pub(super) fn object(
        &self,
        request: &Request,
        what: &str,
    ) -> Result<Option<Value>, Diagnostic> {
        let response = self.read(request)?;
        // No object can have that name, or the resource stores none.
        if matches!(response.code, 400 | 404 | 405) {
            return Ok(None);
        }
        response.into_body(&format!("read {what}")).map(Some)
    }

    pub(super) fn namespace(&self, name: &str) -> Result<Option<Value>, Diagnostic> {
        self.object(
            &Request::get(namespace_path(name, "")),
            &format!("the namespace `{name}`"),
        )
    }
}

pub(super) fn namespace_path(name: &str, subresource: &str) -> String {
    let namespaces = Resource::new("", "v1", "namespaces", "");
    path(&namespaces, "", &[name, subresource])
}

/// The value of [`MARK`], if some replay made the object.
pub(super) fn mark_of(object: &Value) -> Option<&str> {
    object["metadata"]["labels"][MARK].as_str()
}

pub(super) fn is_terminating(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

pub(super) fn finalizers(object: &Value) -> impl Iterator<Item = &str> {
    let names = object["metadata"]["finalizers"]
        .as_array()
        .into_iter()
        .flatten();
    names.filter_map(Value::as_str)
}

pub(super) fn owner_references(object: &Value) -> &[Value] {
    (object["metadata"]["ownerReferences"].as_array()).map_or(&[], Vec::as_slice)
}

/// The ServiceAccount that `user` is, if it is one.
pub(super) fn account_of(user: &User) -> Option<Address> {
    let (namespace, name) = user.service_account()?;
    Some(Address::new("", "serviceaccounts", namespace, name))
}

/// The label selector of a call on a collection.
pub(super) fn selector(call: &Call) -> String {
    let terms = call.labels.iter().map(|(key, value)| match value {
        Some(value) => format!("{key}={value}"),
        None => format!("!{key}"),
    });
    terms.collect::<Vec<_>>().join(",")
}

/// The first few objects, for an error.
pub(super) fn listing(items: impl Iterator<Item = String>) -> String {
    rbacproof_source::some_of(items, 10, "; ")
}
