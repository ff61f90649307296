//! Finishes the deletion of a namespace, with or without a namespace controller.

use std::collections::BTreeSet;
use std::time::Duration;

use http::Method;
use rbacproof_model::Address;
use rbacproof_rbac::{Resource, User, service_account_user};
use rbacproof_source::Diagnostic;
use serde_json::Value;

use super::Stage;
use crate::client::list::METADATA;
use crate::client::poll;
use crate::client::request::{Request, path};
use crate::replay::objects::{is_terminating, mark_of, namespace_path};
use crate::replay::script::is_policy;

/// The controller starts 5 s after a deletion. Doing its work beside it is not safe: it could go
/// on to empty the next namespace of that name.
const CONTROLLER_PATIENCE: Duration = Duration::from_secs(25);

impl Stage<'_> {
    /// Leaves a namespace of this replay, once deleted, to the controller if there is one.
    pub(super) fn leave_namespace(&self, name: &str) -> Result<(), Diagnostic> {
        if self.plan.controllers.namespaces {
            return Ok(());
        }
        self.await_deletion(name, true)
    }

    /// If a step has deleted the namespace: empties it, and waits until it is gone unless a finalizer holds it.
    pub(super) fn follow_namespace(&mut self, name: &str) -> Result<(), Diagnostic> {
        let stored = self.client.namespace(name)?;
        let Some(stored) = stored.filter(|stored| self.is_own(stored) && is_terminating(stored))
        else {
            return Ok(());
        };
        if self.is_kept_by_policy(name)? {
            return self.settle(&Address::of_namespace(name));
        }
        let contents = self.sweep(name, &self.resources_in(name))?;
        if !self.is_held(&stored) && !contents.iter().any(|object| self.is_held(object)) {
            self.await_deletion(name, true)?;
        }
        self.settle(&Address::of_namespace(name))
    }

    /// Where a policy is in force, deletes a namespace's objects as its controller does, and says
    /// whether that is refused for some.
    fn is_kept_by_policy(&self, name: &str) -> Result<bool, Diagnostic> {
        if !self.created.iter().chain(&self.plan.reused).any(is_policy) {
            return Ok(false);
        }
        let controller = User::named(service_account_user("kube-system", "namespace-controller"));
        let mut is_kept = false;
        for address in self.created.iter().filter(|it| it.namespace == name) {
            let mut request = Request::get(self.resources.path(&address.named(""), ""))
                .param("fieldSelector", &format!("metadata.name={}", address.name))
                .param("propagationPolicy", "Background");
            request.method = Method::DELETE;
            is_kept |= matches!(self.send_as(Some(&controller), request)?.code, 403 | 422);
        }
        Ok(is_kept)
    }

    /// Waits until a namespace that is being deleted is gone. If a replay made it and no
    /// controller sees to it, this does the controller's work.
    pub(super) fn await_deletion(
        &self,
        name: &str,
        is_of_a_replay: bool,
    ) -> Result<(), Diagnostic> {
        let what = format!("the namespace `{name}` to be deleted");
        let is_gone = || Ok(self.client.namespace(name)?.is_none());
        if is_of_a_replay {
            let patience = if self.plan.controllers.namespaces {
                CONTROLLER_PATIENCE
            } else {
                Duration::ZERO
            };
            if !poll(patience, || {
                (self.proceed)(&format!("waiting for {what}")).and_then(|()| is_gone())
            })? {
                self.finalize(name)?;
            }
        }
        self.wait_for(&what, is_gone)
    }

    fn finalize(&self, name: &str) -> Result<(), Diagnostic> {
        let is_doomed = |stored: &Value| is_terminating(stored) && mark_of(stored).is_some();
        let Some(stored) = self.client.namespace(name)?.filter(is_doomed) else {
            return Ok(());
        };
        let resources = if self.is_own(&stored) && !self.plan.controllers.namespaces {
            self.resources_in(name)
        } else {
            self.client.discover()?.resources
        };
        self.wait_for(&format!("the namespace `{name}` to be empty"), || {
            Ok(self.sweep(name, &resources)?.is_empty())
        })?;
        let Some(mut stored) = self.client.namespace(name)?.filter(is_doomed) else {
            return Ok(());
        };
        if let Some(Value::Array(finalizers)) = stored.pointer_mut("/spec/finalizers") {
            finalizers.retain(|finalizer| finalizer != "kubernetes");
        }
        let request = Request::get(namespace_path(name, "finalize")).sending(Method::PUT, stored);
        let response = self.client.send(&request)?;
        // A controller has finalized it meanwhile.
        if matches!(response.code, 404 | 409) {
            return Ok(());
        }
        response
            .into_body(&format!("finalize the namespace `{name}`"))
            .map(drop)
    }

    /// The resources of which a namespace of this replay can hold objects, if no controller makes any.
    fn resources_in(&self, namespace: &str) -> Vec<Resource> {
        let events = Address::new("", "events", namespace, "");
        let inside = self
            .created
            .iter()
            .chain([&events])
            .filter(|it| it.namespace == namespace);
        let kinds = BTreeSet::from_iter(inside.map(|address| address.named("")));
        Vec::from_iter(kinds.iter().filter_map(|it| self.resources.at(it)).cloned())
    }

    /// Deletes what a namespace holds, and returns those objects.
    fn sweep(&self, name: &str, resources: &[Resource]) -> Result<Vec<Value>, Diagnostic> {
        let mut found = Vec::new();
        for resource in resources.iter().filter(|resource| resource.namespaced) {
            let request = Request::get(path(resource, name, &[])).accepting(METADATA);
            let items = match self.client.list(&request)? {
                Err(refusal) if !matches!(refusal.code, 404 | 405) => {
                    return Err(refusal.failure(&format!("list {} in {name}", resource.plural)));
                }
                items => items.unwrap_or_default(),
            };
            for item in &items {
                let item_name = item["metadata"]["name"].as_str().unwrap_or_default();
                if !item_name.is_empty() {
                    self.delete(&path(resource, name, &[item_name]), item, |_| false)?;
                }
            }
            found.extend(items);
        }
        Ok(found)
    }
}
