//! Deleting what a replay has created: in a step, and at the end.

use std::collections::BTreeSet;

use http::Method;
use rbacproof_model::Address;
use rbacproof_rbac::Kind;
use rbacproof_source::Diagnostic;
use serde_json::{Value, json};

use super::Stage;
use super::owners::PROPAGATIONS;
use crate::client::request::Request;
use crate::replay::objects::{finalizers, is_terminating, listing};
use crate::replay::resources::definition_of;
use crate::replay::script::is_policy;

/// Admission puts these on, and a bare control plane has no controller to take them off.
const PROTECTIONS: [&str; 2] = [
    "kubernetes.io/pv-protection",
    "kubernetes.io/pvc-protection",
];

impl Stage<'_> {
    /// Removes all that was created: first the policies, which could refuse that, and then the newest.
    pub(crate) fn clean_up(mut self, removal_help: &str) -> Result<(), Diagnostic> {
        self.proceed = &|_| Ok(());
        let is_cluster_role = |address: &Address| address.rbac_kind() == Some(Kind::ClusterRole);
        let made_cluster_roles = self.created.iter().any(is_cluster_role);
        let (mut left, mut cause) = (Vec::new(), None);
        self.created.sort_by_key(is_policy);
        while let Some(address) = self.created.pop() {
            let removal = self.remove(&address);
            if is_policy(&address) && !self.created.last().is_some_and(is_policy) {
                self.pause([&address]);
            }
            if let Err(error) = removal {
                cause.get_or_insert(error);
                left.push(address);
                // Each of the others would wait for the timeout too.
                if self.client.send(&Request::get("/version")).is_err() {
                    left.append(&mut self.created);
                }
            }
        }
        let Some(cause) = cause else {
            return if made_cluster_roles {
                self.await_aggregation()
            } else {
                Ok(())
            };
        };
        let left = listing(left.iter().map(Address::to_string));
        let cause = cause.message();
        let message = format!("the replay may have left objects behind ({cause}): {left}");
        Err(Diagnostic::error(message).help(removal_help))
    }

    pub(super) fn own(&self, address: &Address) -> Result<Option<Value>, Diagnostic> {
        let stored = self.resources.stored(self.client, address)?;
        Ok(stored.filter(|stored| self.is_own(stored)))
    }

    fn remove(&self, address: &Address) -> Result<(), Diagnostic> {
        let Some(stored) = self.own(address)? else {
            return Ok(());
        };
        self.delete(&self.resources.path(address, ""), &stored, |name| {
            self.finalizers.contains(name) || PROPAGATIONS.contains(&name)
        })?;
        if address.is_namespace() {
            return self.leave_namespace(&address.name);
        }
        self.await_removal(address)
    }

    fn await_removal(&self, address: &Address) -> Result<(), Diagnostic> {
        self.wait_for(&format!("{address} to be deleted"), || {
            Ok(self.own(address)?.is_none())
        })?;
        let Some(resource) = self.resources.defined_by(address) else {
            return Ok(());
        };
        // Wait until discovery drops the resource, or the next replay would take it for one that the server
        // has.
        let is_unlisted = || {
            let served = self.client.discover()?;
            Ok(served.get(&resource.group, &resource.plural).is_none())
        };
        self.wait_for(&format!("{address} to leave discovery"), is_unlisted)
    }

    /// Whether a finalizer that a step or a manifest has written holds the object.
    pub(super) fn is_held(&self, object: &Value) -> bool {
        finalizers(object).any(|name| self.finalizers.contains(name))
    }

    /// Lets the deletions finish that no finalizer of the run holds up, after a step has deleted or
    /// changed what is at `address`.
    pub(super) fn follow_deletion(&mut self, address: &Address) -> Result<(), Diagnostic> {
        if address.is_namespace() {
            return self.follow_namespace(&address.name);
        }
        // The last object of a resource may be all that its definition waits for.
        let definition = self.resources.at(address).map(definition_of);
        let may_be_freed = |it: &Address| {
            address.is("", "pods") && is_claim(it) && it.namespace == address.namespace
        };
        let affected = |it: &&Address| {
            address.collects(it) || definition.as_ref() == Some(it) || may_be_freed(it)
        };
        let mut affected = Vec::from_iter(self.created.iter().filter(affected).cloned());
        affected.sort_by_key(|it| definition.as_ref() == Some(it));
        for address in &affected {
            self.finish_deletion(address)?;
        }
        let homes = BTreeSet::from_iter(affected.iter().map(|it| &it.namespace));
        (homes.iter().filter(|name| !name.is_empty()))
            .try_for_each(|name| self.follow_namespace(name))
    }

    fn finish_deletion(&mut self, address: &Address) -> Result<(), Diagnostic> {
        let Some(stored) = self.own(address)?.filter(is_terminating) else {
            return match self.resources.defined_by(address) {
                Some(_) if self.own(address)?.is_none() => self.await_removal(address),
                _ => Ok(()),
            };
        };
        self.propagate(address, &stored)?;
        if self.is_held(&stored) || self.holds_held_objects(address)? || self.is_mounted(address)? {
            return Ok(());
        }
        if let Some(stored) = self.own(address)? {
            self.delete(&self.resources.path(address, ""), &stored, |_| false)?;
        }
        self.await_removal(address)
    }

    /// Whether `address` is that of a claim which a pod of this replay mounts.
    fn is_mounted(&self, address: &Address) -> Result<bool, Diagnostic> {
        let pods = Address::new("", "pods", &address.namespace, "");
        for pod in (self.created.iter()).filter(|it| is_claim(address) && pods.collects(it)) {
            let stored = self.own(pod)?.unwrap_or_default();
            let mut volumes = stored["spec"]["volumes"].as_array().into_iter().flatten();
            if volumes.any(|it| it["persistentVolumeClaim"]["claimName"] == *address.name) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether `address` is that of a CustomResourceDefinition, and a finalizer holds one of its objects.
    fn holds_held_objects(&self, address: &Address) -> Result<bool, Diagnostic> {
        let Some(resource) = self.resources.defined_by(address) else {
            return Ok(false);
        };
        for object in self
            .created
            .iter()
            .filter(|it| it.is(&resource.group, &resource.plural))
        {
            if self
                .own(object)?
                .is_some_and(|stored| self.is_held(&stored))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Deletes this very object, and no later one of its name. It takes off the finalizers that
    /// `lifts` picks.
    pub(super) fn delete(
        &self,
        path: &str,
        stored: &Value,
        lifts: impl Fn(&str) -> bool,
    ) -> Result<(), Diagnostic> {
        let uid = &stored["metadata"]["uid"];
        let kept: Vec<_> = finalizers(stored)
            .filter(|name| !lifts(name) && !PROTECTIONS.contains(name))
            .collect();
        let patch = json!({"metadata": {"uid": uid, "finalizers": kept}});
        let lifting = (kept.len() < finalizers(stored).count()).then_some((Method::PATCH, patch));
        let options = json!({"propagationPolicy": "Background", "preconditions": {"uid": uid}});
        let deleting = (!is_terminating(stored)).then_some((Method::DELETE, options));
        for (method, body) in lifting.into_iter().chain(deleting) {
            let response = self
                .client
                .read(&Request::get(path).sending(method, body))?;
            if !matches!(response.code, 404 | 409) {
                response.into_body(&format!("delete `{path}`"))?;
            }
        }
        Ok(())
    }
}

fn is_claim(address: &Address) -> bool {
    address.is("", "persistentvolumeclaims")
}
