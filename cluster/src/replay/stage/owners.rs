//! Owner references, and the garbage collector.
//!
//! A real collector acts at once, and a run may have it act late. So each dependent also gets a
//! reference to a kind that does not exist, which the collector can neither follow nor pass over.
//! Taking that away is the collector's step. What it then does with the object is up to it.

use std::time::Duration;

use http::Method;
use rbacproof_model::{Address, Call, Verb};
use rbacproof_source::Diagnostic;
use serde_json::{Value, json};

use super::Stage;
use crate::client::request::Request;
use crate::replay::objects::{MARK, finalizers, is_terminating, owner_references};

/// The finalizers with which a deletion waits for the collector.
pub(super) const PROPAGATIONS: [&str; 2] = ["orphan", "foregroundDeletion"];
const BRAKE_KIND: &str = "ReplayBrake";
/// The collector looks for new resources every 30 s.
const PATIENCE: Duration = Duration::from_secs(45);

impl Stage<'_> {
    /// The owner references that `call` sends, if it says anything of them.
    pub(super) fn owners(
        &self,
        call: &Call,
        stored: Option<&Value>,
    ) -> Result<Option<Vec<Value>>, Diagnostic> {
        let listed = call
            .body
            .as_ref()
            .and_then(|body| body.pointer("/metadata/ownerReferences"));
        if listed.is_none() && call.owner.is_none() {
            return Ok(None);
        }
        let read = stored
            .filter(|_| call.verb != Verb::Create)
            .map_or(&[][..], owner_references);
        let is_edit = listed.is_none() && call.verb != Verb::Apply;
        let mut references = if is_edit { read.to_vec() } else { Vec::new() };
        let mut is_dangling = false;
        for (mut reference, owner) in self.resources.owners(call) {
            let is_same = |it: &Value| ["kind", "name"].iter().all(|key| it[key] == reference[key]);
            let place = references.iter().position(is_same);
            let earlier = read
                .iter()
                .find(|it| is_same(it))
                .map(|it| it["uid"].clone());
            let found = owner.map(|owner| self.resources.stored(self.client, &owner));
            let uid = found
                .transpose()?
                .flatten()
                .map(|it| it["metadata"]["uid"].clone());
            is_dangling |= uid.is_none();
            let [kind, name] =
                ["kind", "name"].map(|key| reference[key].as_str().unwrap_or_default());
            let uid = (uid.or(earlier)).unwrap_or_else(|| format!("absent-{kind}-{name}").into());
            let Value::Object(fields) = &mut reference else {
                continue;
            };
            fields.insert("uid".into(), uid);
            match place {
                Some(place) => references[place] = reference,
                None => references.push(reference),
            }
        }
        let can_be_collected = !references.is_empty() && (is_dangling || self.plan.removes);
        if self.plan.controllers.garbage && can_be_collected && !references.iter().any(is_brake) {
            references.push(self.brake(&call.address));
        }
        Ok(Some(references))
    }

    fn brake(&self, dependent: &Address) -> Value {
        let uid = format!("{}-{}", self.id, dependent.namespace);
        json!({"apiVersion": "rbacproof.invalid/v1", "kind": BRAKE_KIND, "name": MARK, "uid": uid})
    }

    /// The owners of `stored` that can be looked up, each with whether that very object is there.
    pub(super) fn known_owners(
        &self,
        address: &Address,
        stored: &Value,
    ) -> Result<Vec<(Address, bool)>, Diagnostic> {
        let mut owners = Vec::new();
        for reference in owner_references(stored) {
            if let Some(owner) = self.resources.owner(reference, &address.namespace) {
                let found = self.resources.stored(self.client, &owner)?;
                let is_there = found.is_some_and(|it| it["metadata"]["uid"] == reference["uid"]);
                owners.push((owner, is_there));
            }
        }
        Ok(owners)
    }

    /// Lets the garbage collector act on the object at `address`, and says whether it deleted the object.
    pub(super) fn collect(&mut self, address: &Address) -> Result<bool, Diagnostic> {
        let Some(stored) = self.own(address)?.filter(|stored| !is_terminating(stored)) else {
            return Ok(false);
        };
        let owners = self.known_owners(address, &stored)?;
        let named = owner_references(&stored).iter().filter(|it| !is_brake(it));
        // It does nothing about an object with an owner that it cannot look up.
        if owners.iter().all(|(_, is_there)| *is_there) || owners.len() < named.clone().count() {
            return Ok(false);
        }
        self.note_account_tokens()?;
        let is_deleted = if self.plan.controllers.garbage {
            self.release(address, named.cloned().collect())?
        } else {
            self.stands_in_for.insert("garbage collector");
            let kept = named.zip(&owners).filter(|(_, (_, is_there))| *is_there);
            let kept: Vec<_> = kept.map(|(reference, _)| reference.clone()).collect();
            if kept.is_empty() {
                self.delete(&self.resources.path(address, ""), &stored, |_| false)?;
            } else {
                self.set_owners(address, &kept)?;
            }
            kept.is_empty()
        };
        if is_deleted {
            self.follow_deletion(address)?;
            self.settle(address)?;
        }
        Ok(is_deleted)
    }

    /// Lets the collector take the references to deleted owners off the objects that it keeps.
    /// A run has no step for that, since it deletes nothing.
    pub(super) fn prune_owners(&mut self) -> Result<(), Diagnostic> {
        for address in self.dependents.clone() {
            let stored = self.own(&address)?.unwrap_or_default();
            let owners = self.known_owners(&address, &stored)?;
            if owners.iter().any(|(_, is_there)| *is_there) {
                self.collect(&address)?;
            }
        }
        Ok(())
    }

    /// Replaces the reference that blocks the collector with one to an absent owner. The collector then
    /// either deletes the object or removes that reference, and either shows that it has decided.
    fn release(
        &mut self,
        address: &Address,
        mut references: Vec<Value>,
    ) -> Result<bool, Diagnostic> {
        self.probes += 1;
        let uid = format!("{}-probe-{}", self.id, self.probes);
        let probe = json!({"apiVersion": "v1", "kind": "Namespace", "name": uid, "uid": uid});
        references.push(probe.clone());
        self.set_owners(address, &references)?;
        let living = || Ok::<_, Diagnostic>(self.own(address)?.filter(|it| !is_terminating(it)));
        self.wait_up_to(
            PATIENCE,
            &format!("the garbage collector to see to {address}"),
            || Ok(living()?.is_none_or(|it| !owner_references(&it).contains(&probe))),
        )?;
        let Some(kept) = living()? else {
            return Ok(true);
        };
        self.set_owners(
            address,
            &[owner_references(&kept), &[self.brake(address)]].concat(),
        )?;
        Ok(false)
    }

    /// If the deletion of `stored` is waiting for the collector to handle its dependents, lets the collector
    /// do so.
    pub(super) fn propagate(
        &mut self,
        address: &Address,
        stored: &Value,
    ) -> Result<(), Diagnostic> {
        let waits = |object: &Value| finalizers(object).any(|name| PROPAGATIONS.contains(&name));
        if !waits(stored) {
            return Ok(());
        }
        let (runs, orphans) = (
            self.plan.controllers.garbage,
            finalizers(stored).any(|name| name == "orphan"),
        );
        let is_to_it = |reference: &Value| reference["uid"] == stored["metadata"]["uid"];
        for dependent in &self.dependents {
            let found = self.own(dependent)?.unwrap_or_default();
            let mut references = owner_references(&found).to_vec();
            if !references.iter().any(is_to_it) {
                continue;
            }
            match (runs, orphans) {
                (true, false) => references.retain(|it| !is_brake(it)),
                (false, true) => references.retain(|it| !is_to_it(it)),
                _ => continue,
            }
            self.set_owners(dependent, &references)?;
        }
        if runs {
            let what = format!("the garbage collector to see to the dependents of {address}");
            return self.wait_up_to(PATIENCE, &what, || {
                Ok(!self.own(address)?.as_ref().is_some_and(waits))
            });
        }
        self.stands_in_for.insert("garbage collector");
        self.delete(&self.resources.path(address, ""), stored, |name| {
            PROPAGATIONS.contains(&name)
        })
    }

    fn set_owners(&self, address: &Address, references: &[Value]) -> Result<(), Diagnostic> {
        let patch = json!({"metadata": {"ownerReferences": references}});
        let request = Request::get(self.resources.path(address, "")).sending(Method::PATCH, patch);
        let response = self.client.read(&request)?;
        (response.into_body(&format!("set the owners of {address}"))).map(drop)
    }
}

fn is_brake(reference: &Value) -> bool {
    reference["kind"] == BRAKE_KIND
}
