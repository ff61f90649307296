//! The objects that a replay creates, and the waits that let the cluster catch up with them.

mod accounts;
mod calls;
mod compare;
mod ending;
mod namespaces;
mod owners;
mod removal;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use http::Method;
use rbacproof_model::{Address, Call};
use rbacproof_rbac::Kind;
use rbacproof_source::Diagnostic;
use serde_json::{Value, json};

use super::answer::Answer;
use super::bodies::Body;
use super::objects::{finalizers, is_terminating, mark_of};
use super::plan::{Creation, Plan, unaggregated};
use super::resources::Resources;
use super::script::{is_admission, is_policy};
use crate::client::request::{Request, path};
use crate::client::{Client, poll};

/// The authorizer trails an RBAC write by up to 25 ms. An answer from before it could agree by chance.
const SETTLING: Duration = Duration::from_millis(100);
/// The server compiles admission policies once a second.
const POLICY_SETTLING: Duration = Duration::from_millis(1500);
/// For this long after a write, an answer that differs may only come from a cache that trails.
const LAG: Duration = Duration::from_secs(3);

pub(super) struct Stage<'a> {
    client: &'a Client,
    resources: &'a Resources,
    plan: &'a Plan,
    /// Shows progress, and fails once the replay is to stop.
    proceed: &'a dyn Fn(&str) -> Result<(), Diagnostic>,
    /// The value of [`MARK`](super::objects::MARK).
    id: &'a str,
    /// All that may have been created. Each is noted before it is sent, as its answer can be lost.
    created: Vec<Address>,
    /// The finalizers that steps and manifests write.
    finalizers: BTreeSet<String>,
    /// The objects that a step has given an owner.
    dependents: BTreeSet<Address>,
    /// How many times the garbage collector was allowed to act on one of `dependents`.
    probes: usize,
    tokens: BTreeMap<Address, String>,
    /// The controllers whose work the replay has done, because the cluster does not run them.
    pub stands_in_for: BTreeSet<&'static str>,
    last_write: Instant,
}

impl<'a> Stage<'a> {
    pub(super) fn new(
        client: &'a Client,
        resources: &'a Resources,
        plan: &'a Plan,
        proceed: &'a dyn Fn(&str) -> Result<(), Diagnostic>,
        id: &'a str,
    ) -> Self {
        Self {
            client,
            resources,
            plan,
            proceed,
            id,
            created: Vec::new(),
            finalizers: BTreeSet::new(),
            dependents: BTreeSet::new(),
            probes: 0,
            tokens: BTreeMap::new(),
            stands_in_for: BTreeSet::new(),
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
                self.create(address, body.clone())?;
            }
            batch
                .iter()
                .try_for_each(|creation| self.complete(&creation.address))?;
        }
        self.await_aggregation()?;
        self.pause(creations.iter().map(|creation| &creation.address));
        Ok(())
    }

    fn create(&mut self, address: &Address, body: Body) -> Result<(), Diagnostic> {
        let request = Request::get(self.resources.path(&address.named(""), ""));
        self.note(address);
        let body = body.marked(self.id).finish();
        self.finalizers.extend(finalizers(&body).map(String::from));
        let response = self.client.send(&request.sending(Method::POST, body))?;
        // A controller, if there is one, makes these too. Admission may keep both from it.
        if matches!(response.code, 403 | 409 | 422) && address.is_seed() {
            return Ok(());
        }
        response.into_body(&format!("create {address}")).map(drop)
    }

    fn note(&mut self, address: &Address) {
        if !self.created.contains(address) {
            self.created.push(address.clone());
        }
    }

    /// Sees that what follows from a new object has happened: a namespace has its defaults, a CRD
    /// is served, and a quota is in force.
    fn complete(&mut self, address: &Address) -> Result<(), Diagnostic> {
        if address.is_namespace() {
            // One that the manifests declare is made as they have it.
            let planned = self
                .plan
                .creations
                .iter()
                .chain(self.plan.deferred.values().flatten());
            let is_left = |seed: &Address| !planned.clone().any(|it| it.address == *seed);
            for seed in Address::seeds(&address.name).into_iter().filter(is_left) {
                self.create(&seed, Body::stand_in(self.resources, &seed, None))?;
            }
        } else if address.is("", "resourcequotas") {
            self.await_quota(address)?;
        }
        let defined = self.resources.defined_by(address);
        if let Some(resource) = defined.filter(|resource| !resource.versions.is_empty()) {
            let list = Request::get(path(&resource, "", &[]));
            self.wait_for(&format!("{address} to be served"), || {
                Ok(self.client.read(&list)?.is_success())
            })?;
        }
        Ok(())
    }

    /// Brings back the default objects of a namespace, as its controllers do.
    fn restore_seeds(&mut self, namespace: &str) -> Result<(), Diagnostic> {
        let stored = self.client.namespace(namespace)?;
        if stored.is_some_and(|stored| self.is_own(&stored) && !is_terminating(&stored)) {
            for seed in &Address::seeds(namespace) {
                self.create(seed, Body::stand_in(self.resources, seed, None))?;
            }
        }
        Ok(())
    }

    /// Admission goes by a quota's status, which its controller writes.
    fn await_quota(&mut self, address: &Address) -> Result<(), Diagnostic> {
        let stored = self
            .resources
            .stored(self.client, address)?
            .unwrap_or_default();
        let Some(hard) = stored["spec"]["hard"].as_object() else {
            return Ok(());
        };
        if self.plan.controllers.quotas {
            return self.wait_for(&format!("{address} to be in force"), || {
                let stored = self.resources.stored(self.client, address)?;
                Ok(stored.is_none_or(|it| !it["status"]["used"].is_null()))
            });
        }
        self.stands_in_for.insert("quota controller");
        let used = Value::from_iter(hard.keys().map(|name| (name, "0")));
        let status = json!({"status": {"hard": hard, "used": used}});
        let request = Request::get(self.resources.path(address, "status"));
        let response = self.client.read(&request.sending(Method::PATCH, status))?;
        (response.into_body(&format!("write the status of {address}"))).map(drop)
    }

    /// Lets the cluster catch up with a step that has created, changed or removed an object.
    fn follow_write(&mut self, call: &Call, answer: &Answer) -> Result<(), Diagnostic> {
        let address = &call.address;
        if call.may_create() && !call.is_dry_run && answer.code == Some(201) {
            self.complete(address)?;
            let deferred = self.plan.deferred.get(&address.name);
            if let Some(inside) = deferred.filter(|_| address.is_namespace()) {
                self.create_all(inside)?;
            } else if address.is_namespace() {
                // The namespace existed at first and was recreated. Its planned objects were deleted with it.
                self.restore_seeds(&address.name)?;
            }
        } else if call.removes() || (call.stores() && self.plan.removes) {
            self.follow_deletion(address)?;
            self.prune_owners()?;
        }
        self.settle(address)
    }

    /// Waits for the caches that a write to `address` must reach before it counts.
    fn settle(&mut self, address: &Address) -> Result<(), Diagnostic> {
        if address.rbac_kind() == Some(Kind::ClusterRole) {
            self.await_aggregation()?;
        }
        self.pause([address]);
        Ok(())
    }

    fn pause<'b>(&mut self, written: impl IntoIterator<Item = &'b Address>) {
        let pauses = written.into_iter().map(|it| match it.resource.as_str() {
            _ if is_policy(it) => POLICY_SETTLING,
            "namespaces" | "serviceaccounts" => SETTLING,
            // The garbage collector must have seen a dependent to orphan it.
            _ if it.rbac_kind().is_some() || is_admission(it) || self.dependents.contains(it) => {
                SETTLING
            }
            _ => Duration::ZERO,
        });
        std::thread::sleep(pauses.max().unwrap_or_default());
        self.last_write = Instant::now();
    }

    fn await_aggregation(&self) -> Result<(), Diagnostic> {
        self.wait_for("ClusterRoles to be aggregated", || {
            Ok(!self.plan.aggregates || unaggregated(self.client)?.is_empty())
        })
    }

    fn lag_left(&self) -> Duration {
        LAG.saturating_sub(self.last_write.elapsed())
    }

    fn wait_for(
        &self,
        what: &str,
        is_so: impl Fn() -> Result<bool, Diagnostic>,
    ) -> Result<(), Diagnostic> {
        self.wait_up_to(Duration::ZERO, what, is_so)
    }

    /// Waits for `patience`, or for the timeout of a request if that is longer.
    fn wait_up_to(
        &self,
        patience: Duration,
        what: &str,
        is_so: impl Fn() -> Result<bool, Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let (doing, timeout) = (
            format!("waiting for {what}"),
            patience.max(self.client.timeout),
        );
        if poll(timeout, || (self.proceed)(&doing).and_then(|()| is_so()))? {
            return Ok(());
        }
        Err(
            Diagnostic::error(format!("gave up {doing} after {timeout:?}"))
                .help("allow more time with `--request-timeout`"),
        )
    }

    fn is_own(&self, object: &Value) -> bool {
        mark_of(object) == Some(self.id)
    }

    fn is_own_namespace(&self, name: &str) -> Result<bool, Diagnostic> {
        Ok(!name.is_empty()
            && self
                .client
                .namespace(name)?
                .is_some_and(|stored| self.is_own(&stored)))
    }
}
