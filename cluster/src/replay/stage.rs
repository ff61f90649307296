//! The objects that a replay creates, and the waits that let the cluster catch up with them.

use std::collections::BTreeSet;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use http::Method;
use rbacproof_model::{Address, Call};
use rbacproof_rbac::{Diagnostic, Kind};
use serde_json::Value;

use super::MARK;
use super::bodies::Body;
use super::plan::{Creation, Plan, unaggregated};
use super::report::Answer;
use super::resources::Resources;
use crate::client::Client;
use crate::request::{Request, path};

/// The authorizer trails an RBAC write by up to 25 ms. An answer from before it could agree by chance.
const SETTLING: Duration = Duration::from_millis(100);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

pub(super) struct Stage<'a> {
    pub client: &'a Client,
    pub resources: &'a Resources,
    plan: &'a Plan,
    /// Shows progress, and fails once the replay is to stop.
    pub proceed: &'a dyn Fn(&str) -> Result<(), Diagnostic>,
    /// The value of [`MARK`].
    pub id: String,
    /// All that may have been created. Each is noted before it is sent, as its answer can be lost.
    pub created: Vec<Address>,
    /// The finalizers that steps write.
    pub finalizers: BTreeSet<String>,
    pub last_write: Instant,
}

impl<'a> Stage<'a> {
    pub(super) fn new(
        client: &'a Client,
        resources: &'a Resources,
        plan: &'a Plan,
        proceed: &'a dyn Fn(&str) -> Result<(), Diagnostic>,
    ) -> Self {
        let now = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default();
        Self {
            client,
            resources,
            plan,
            proceed,
            id: format!("{:x}-{:x}", now.as_micros(), std::process::id()),
            created: Vec::new(),
            finalizers: BTreeSet::new(),
            last_write: Instant::now(),
        }
    }

    pub(super) fn set_up(&mut self) -> Result<(), Diagnostic> {
        for (name, is_of_a_replay) in &self.plan.terminating {
            self.await_deletion(name, *is_of_a_replay)?;
        }
        self.create_all(&self.plan.creations)
    }

    fn create_all(&mut self, creations: &[Creation]) -> Result<(), Diagnostic> {
        // Definitions take a second to be served, which they can do side by side.
        for batch in creations.chunk_by(|a, b| a.address.resource == b.address.resource) {
            for Creation { address, body } in batch {
                (self.proceed)(&format!("creating {address}"))?;
                self.create(address, Body::of(body))?;
            }
            batch
                .iter()
                .try_for_each(|creation| self.complete(&creation.address))?;
        }
        self.settle(true)
    }

    fn create(&mut self, address: &Address, body: Body) -> Result<(), Diagnostic> {
        let mut collection = address.clone();
        collection.name.clear();
        let request = Request::get(self.resources.path(&collection, ""));
        self.note(address);
        let response = self
            .client
            .send(&request.sending(Method::POST, body.marked(&self.id).finish()))?;
        // A controller, if there is one, makes these too.
        if response.code == 409 && Address::seeds(&address.namespace).contains(address) {
            return Ok(());
        }
        response.into_body(&format!("create {address}")).map(drop)
    }

    pub(super) fn note(&mut self, address: &Address) {
        if !self.created.contains(address) {
            self.created.push(address.clone());
        }
    }

    /// Makes so what the model takes to come with a new object at once.
    fn complete(&mut self, address: &Address) -> Result<(), Diagnostic> {
        if address.is_namespace() {
            for seed in Address::seeds(&address.name) {
                self.create(&seed, Body::stand_in(self.resources, &seed))?;
            }
        }
        if let Some(resource) = self.resources.defined_by(address) {
            let list = Request::get(path(&resource, "", &[]));
            self.wait_for(&format!("{address} to be served"), || {
                Ok(self.client.read(&list)?.is_success())
            })?;
        }
        Ok(())
    }

    /// Lets the cluster catch up with a step that has created, changed or removed an object.
    pub(super) fn follow_write(&mut self, call: &Call, answer: &Answer) -> Result<(), Diagnostic> {
        let address = &call.address;
        if call.may_create() && answer.code == Some(201) {
            self.complete(address)?;
            if let Some(inside) = self
                .plan
                .deferred
                .get(&address.name)
                .filter(|_| address.is_namespace())
            {
                self.create_all(inside)?;
            }
        } else if call.removes() || call.stores() {
            self.follow_deletion(address)?;
        }
        if let Some(kind) = address.rbac_kind() {
            self.settle(kind == Kind::ClusterRole)?;
        }
        self.last_write = Instant::now();
        Ok(())
    }

    pub(super) fn settle(&mut self, aggregation: bool) -> Result<(), Diagnostic> {
        if aggregation && self.plan.aggregates {
            self.wait_for("ClusterRoles to be aggregated", || {
                Ok(unaggregated(self.client)?.is_empty())
            })?;
        }
        std::thread::sleep(SETTLING);
        self.last_write = Instant::now();
        Ok(())
    }

    pub(super) fn wait_for(
        &self,
        what: &str,
        is_so: impl Fn() -> Result<bool, Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let (doing, timeout) = (format!("waiting for {what}"), self.client.timeout);
        if poll(timeout, || (self.proceed)(&doing).and_then(|()| is_so()))? {
            return Ok(());
        }
        Err(
            Diagnostic::error(format!("gave up {doing} after {timeout:?}"))
                .help("allow more time with `--request-timeout`"),
        )
    }

    pub(super) fn is_own(&self, object: &Value) -> bool {
        mark_of(object) == Some(&self.id)
    }

    pub(super) fn is_own_namespace(&self, name: &str) -> Result<bool, Diagnostic> {
        Ok(!name.is_empty()
            && self
                .client
                .namespace(name)?
                .is_some_and(|stored| self.is_own(&stored)))
    }
}

/// The value of [`MARK`], if some replay made the object.
pub(super) fn mark_of(object: &Value) -> Option<&str> {
    object["metadata"]["labels"][MARK].as_str()
}

/// Whether `is_so` comes true within `limit`. It is asked at least once.
pub(super) fn poll(
    limit: Duration,
    mut is_so: impl FnMut() -> Result<bool, Diagnostic>,
) -> Result<bool, Diagnostic> {
    let started = Instant::now();
    while !is_so()? {
        if started.elapsed() >= limit {
            return Ok(false);
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    Ok(true)
}
