//! What a replay has to set up, and the check that it changes nothing else. Nothing here writes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use http::Method;
use rbacproof_model::{Address, Call, Verb};
use rbacproof_rbac::{Kind, Object, Policy, Release};
use rbacproof_source::Diagnostic;
use rbacproof_source::yaml::Node;
use serde_json::{Value, json};

use super::bodies::Body;
use super::controllers::Controllers;
use super::objects::{MARK, account_of, is_terminating, listing, mark_of, selector};
use super::resources::{Resources, definition_of};
use super::script::{Script, has_path, is_admission};
use crate::client::list::{METADATA, decode};
use crate::client::request::Request;
use crate::client::{Client, poll};

/// How long the aggregation controller may take to show that it runs.
const AGGREGATION_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Plan {
    /// Namespaces that are needed and are being deleted, and whether a replay made each.
    pub terminating: BTreeMap<String, bool>,
    /// What to create before the first step, in order.
    pub creations: Vec<Creation>,
    /// What to create once the run has made a namespace, by its name.
    pub deferred: BTreeMap<String, Vec<Creation>>,
    /// What is needed, and is there already.
    pub reused: Vec<Address>,
    /// Whether the aggregation controller runs, and so is to be waited for.
    pub aggregates: bool,
    pub controllers: Controllers,
    pub release: Release,
    /// Whether some step removes an object.
    pub removes: bool,
    /// The ServiceAccounts of actors that the run may delete.
    pub doomed_accounts: BTreeSet<Address>,
    /// The objects that a call names, or that are used as they are.
    pub in_play: BTreeSet<Address>,
}

pub(super) struct Creation {
    pub address: Address,
    pub body: Body,
}

struct Planner<'a> {
    client: &'a Client,
    script: &'a Script,
    resources: &'a Resources,
    plan: Plan,
    /// The objects that are in the way, each with the reason.
    conflicts: BTreeMap<Address, &'static str>,
}

const LEFT_OVER: &str = "belongs to another replay";

impl Plan {
    pub(super) fn new(
        client: &Client,
        script: &Script,
        resources: &Resources,
    ) -> Result<Self, Diagnostic> {
        let mut planner = Planner {
            client,
            script,
            resources,
            plan: Self {
                controllers: Controllers::of(client)?,
                release: script.model.setup().manifests.release(),
                removes: script.writes().any(Call::removes),
                doomed_accounts: doomed_accounts(script),
                ..Self::default()
            },
            conflicts: BTreeMap::new(),
        };
        planner.set_up()?;
        script
            .writes()
            .try_for_each(|call| planner.check_write(call))?;
        planner.refuse_conflicts()?;
        planner.plan.aggregates = aggregates(client, script)?;
        let named = script
            .addresses()
            .filter(|it| resources.can_hold(it) && !it.name.is_empty());
        planner.plan.in_play = named.chain(&planner.plan.reused).cloned().collect();
        Ok(planner.plan)
    }
}

impl Planner<'_> {
    fn set_up(&mut self) -> Result<(), Diagnostic> {
        let setup = self.script.model.setup();
        let at_first: BTreeMap<_, _> = self.script.model.objects_at_first().collect();
        let mut objects = self.stand_ins(&at_first);
        let rbac = setup.manifests.rbac();

        let homes = (rbac.iter().map(|object| &object.namespace))
            .chain(objects.iter().map(|address| &address.namespace));
        let mut namespaces: BTreeSet<_> = homes
            .filter(|name| !name.is_empty())
            .map(|name| Address::of_namespace(name))
            .collect();
        namespaces.extend(objects.extract_if(.., Address::is_namespace));
        let written = self.script.writes().map(|call| &call.address);
        let written = written.filter(|address| address.is_namespace());
        for Address { name, .. } in namespaces.iter().chain(written) {
            if let Some(stored) = self.client.namespace(name)?.filter(is_terminating) {
                let is_of_a_replay = mark_of(&stored).is_some();
                self.plan.terminating.insert(name.clone(), is_of_a_replay);
            }
        }

        let definitions = self.resources.stand_ins.iter().map(definition_of);
        let mut first: Vec<_> = definitions
            .filter(|address| at_first.get(address) != Some(&false))
            .collect();
        objects.retain(|address| !first.contains(address));
        let (later, now): (Vec<_>, Vec<_>) = namespaces
            .into_iter()
            .partition(|address| at_first.get(address) == Some(&false));
        first.extend(now);

        first
            .iter()
            .try_for_each(|address| self.add_stand_in(address))?;
        rbac.iter()
            .try_for_each(|object| self.add_rbac(object, &setup.policy))?;
        // Pods come after their ServiceAccounts. Admission objects come last, so that they do not refuse the
        // objects that are there at first.
        let mut objects = Vec::from_iter(objects);
        objects.sort_by_key(|address| (is_admission(address), address.is("", "pods")));
        (objects.iter()).try_for_each(|address| self.add_stand_in(address))?;

        for Address { name, .. } in later {
            let inside = self
                .plan
                .creations
                .extract_if(.., |creation| creation.address.namespace == name);
            let inside = inside.collect();
            self.plan.deferred.insert(name, inside);
        }
        Ok(())
    }

    /// The objects other than roles and bindings that bear on the run, and are declared or assumed.
    fn stand_ins(&self, at_first: &BTreeMap<Address, bool>) -> BTreeSet<Address> {
        let declared: BTreeSet<_> = self.script.declared().map(|(address, _)| address).collect();
        let is_there = |it: &Address| declared.contains(it) || at_first.get(it) == Some(&true);
        let is_never_made = |address: &Address| at_first.get(address) != Some(&false);
        // A stand-in beside the dependent would hide that the reference cannot reach its owner.
        let is_elsewhere = |owner: &Address| {
            let mut all = self.script.calls().map(|it| &it.address).chain(&declared);
            all.any(|it| it != owner && owner.in_namespace("").collects(it))
        };
        let mut needed = self.script.admission_objects();
        needed.extend(
            self.plan
                .doomed_accounts
                .iter()
                .filter(|it| is_there(it))
                .cloned(),
        );
        for call in self.script.calls() {
            let (address, home) = (
                &call.address,
                Address::of_namespace(&call.address.namespace),
            );
            let touched = [address.clone(), home.clone()].into_iter();
            needed.extend(touched.chain(call.pod_account()).filter(is_there));
            if call.removes() {
                // The objects that this deletion removes too, or whose finalizers delay it.
                let goes = |it: &&Address| {
                    address.collects(it) || Address::of_namespace(&it.namespace) == *address
                };
                let holds = |it: &&Address| at_first.contains_key(it) || self.finalizes(it);
                needed.extend(declared.iter().filter(goes).filter(holds).cloned());
            }
            let owners = self.resources.owners(call).into_iter();
            let owners = owners.filter_map(|(_, owner)| owner);
            needed.extend(
                owners.filter(|it| is_there(it) || (is_never_made(it) && !is_elsewhere(it))),
            );
            if address.is("", "pods") && (needed.contains(address) || needed.contains(&home)) {
                // Admission looks it up, and a bare control plane has no controller that makes it.
                needed.insert(Address::new("", "serviceaccounts", &home.name, "default"));
            }
        }
        let pods = needed.iter().filter(|address| address.is("", "pods"));
        let accounts = pods.filter_map(|pod| {
            let name = self
                .written(pod)?
                .get("spec")?
                .get("serviceAccountName")?
                .as_str()?;
            Some(Address::new("", "serviceaccounts", &pod.namespace, name))
        });
        needed.extend(accounts.collect::<Vec<_>>());
        needed.retain(|it| it.rbac_kind().is_none() && self.resources.can_hold(it));
        needed
    }

    /// The object at `address`, as the manifests have it.
    fn written(&self, address: &Address) -> Option<&Node> {
        let (_, other) = self.script.declared().find(|(own, _)| own == address)?;
        other.body()
    }

    fn finalizes(&self, address: &Address) -> bool {
        (self.written(address)).is_some_and(|it| {
            it.get("metadata")
                .and_then(|it| it.get("finalizers"))
                .is_some()
        })
    }

    /// The object that will be at `address` when the replay begins.
    fn existing(&mut self, address: &Address) -> Result<Option<Value>, Diagnostic> {
        if self.plan.terminating.contains_key(address.home()) {
            return Ok(None);
        }
        let stored = self.resources.stored(self.client, address)?;
        if stored.as_ref().and_then(mark_of).is_some() {
            self.conflicts.insert(address.clone(), LEFT_OVER);
        }
        Ok(stored)
    }

    fn add_stand_in(&mut self, address: &Address) -> Result<(), Diagnostic> {
        if self.existing(address)?.is_some() {
            self.plan.reused.push(address.clone());
        } else {
            let written = self.written(address).map(Node::to_json);
            let body = Body::stand_in(self.resources, address, written.as_ref());
            self.add(
                address.clone(),
                body.labelled(self.script.assumed_labels(address)),
            );
        }
        Ok(())
    }

    fn add_rbac(&mut self, written: &Object, policy: &Policy) -> Result<(), Diagnostic> {
        let address = Address::of_rbac(written);
        let Some(stored) = self.existing(&address)? else {
            let mut object = written.clone();
            // Its owners are not there, so the garbage collector would take it away.
            object.owner_references.clear();
            self.add(address, Body::of(object.to_json()));
            return Ok(());
        };
        let wanted = policy.get(written.kind, &written.namespace, &written.name);
        if grants_the_same(wanted.unwrap_or(written), &decode(written.kind, &stored)?) {
            self.plan.reused.push(address);
        } else {
            self.conflicts
                .entry(address)
                .or_insert("differs from the manifests");
        }
        Ok(())
    }

    fn add(&mut self, address: Address, body: Body) {
        self.plan.creations.push(Creation { address, body });
    }

    fn check_write(&mut self, call: &Call) -> Result<(), Diagnostic> {
        const WRITTEN: &str = "is there already, and the run writes it";
        let address = &call.address;
        if !has_path(call) || self.plan.terminating.contains_key(&address.namespace) {
            return Ok(());
        }
        if call.verb != Verb::DeleteCollection {
            if self.existing(address)?.is_some() {
                self.conflicts.entry(address.clone()).or_insert(WRITTEN);
            }
            return Ok(());
        }
        let request = Request::get(self.resources.path(address, "")).accepting(METADATA);
        let items = match self
            .client
            .list(&request.param("labelSelector", &selector(call)))?
        {
            Err(refusal) if !matches!(refusal.code, 404 | 405) => {
                return Err(refusal.failure(&format!("list {address}")));
            }
            items => items.unwrap_or_default(),
        };
        for item in items {
            let found = address.named(item["metadata"]["name"].as_str().unwrap_or_default());
            self.conflicts.entry(found).or_insert(WRITTEN);
        }
        Ok(())
    }

    fn refuse_conflicts(&self) -> Result<(), Diagnostic> {
        if self.conflicts.is_empty() {
            return Ok(());
        }
        let conflicts = self
            .conflicts
            .iter()
            .map(|(address, why)| format!("{address} {why}"));
        let help = if self.conflicts.values().any(|why| *why == LEFT_OVER) {
            format!(
                "wait for the other replay to end; if it was killed, delete what has the label `{MARK}`"
            )
        } else {
            "use an empty cluster, such as `tools/control-plane` starts, or other names".to_owned()
        };
        let message = format!(
            "nothing was written, because the replay would change what it did not create: {}",
            listing(conflicts)
        );
        Err(Diagnostic::error(message).help(help))
    }
}

fn doomed_accounts(script: &Script) -> BTreeSet<Address> {
    let is_doomed = |account: &Address| {
        let home = Address::of_namespace(&account.namespace);
        let mut removals = script.writes().filter(|call| call.removes());
        removals.any(|call| call.address.collects(account) || call.address == home)
    };
    let accounts = (script.steps.iter()).filter_map(|step| account_of(&step.event.caller()));
    accounts.filter(is_doomed).collect()
}

fn grants_the_same(wanted: &Object, stored: &Object) -> bool {
    (wanted.aggregation.is_some() || wanted.rules == stored.rules)
        && (&wanted.aggregation, &wanted.role_ref, &wanted.subjects)
            == (&stored.aggregation, &stored.role_ref, &stored.subjects)
        && wanted
            .labels
            .iter()
            .all(|(key, value)| stored.labels.get(key) == Some(value))
}

/// The names of the ClusterRoles that the aggregation controller has yet to bring up to date.
pub(super) fn unaggregated(client: &Client) -> Result<Vec<String>, Diagnostic> {
    let roles = client.rbac(Kind::ClusterRole)?;
    Ok(Policy::unaggregated(&roles)
        .iter()
        .map(|role| role.name.clone())
        .collect())
}

/// Whether the aggregation controller runs. If it does not, that is an error only for a run that needs it.
fn aggregates(client: &Client, script: &Script) -> Result<bool, Diagnostic> {
    let manifests = script.model.setup().manifests.rbac();
    let manifests = manifests.iter().map(Object::to_json);
    let objects: Vec<_> = manifests
        .chain(script.calls().filter_map(|call| call.body.clone()))
        .collect();
    let is_own = |name: &Value| {
        let is_declared =
            |it: &Value| it["kind"] == "ClusterRole" && it["metadata"]["name"] == *name;
        let is_made = |it: &Call| {
            it.address.rbac_kind() == Some(Kind::ClusterRole) && it.address.name == *name
        };
        objects.iter().any(is_declared) || script.calls().any(is_made)
    };
    let can_matter = objects.iter().any(|object| {
        let role = &object["roleRef"];
        !object["aggregationRule"].is_null()
            || (role["kind"] == "ClusterRole" && !is_own(&role["name"]))
    });
    if !can_matter {
        return Ok(false);
    }
    let stale = unaggregated(client)?;
    let is_needed = objects.iter().any(|object| {
        !object["aggregationRule"].is_null()
            || stale.iter().any(|name| object["roleRef"]["name"] == *name)
    });
    if stale.is_empty() || !is_needed {
        return Ok(stale.is_empty());
    }
    if poll(
        AGGREGATION_PATIENCE,
        || Ok(unaggregated(client)?.is_empty()),
    )? {
        return Ok(true);
    }
    let message = format!(
        "the run needs aggregated roles, and the cluster has not aggregated `{}`",
        stale.join("`, `")
    );
    Err(Diagnostic::error(message)
        .help("run kube-controller-manager with the controller `clusterrole-aggregation`"))
}

/// Only an admin can create any role, and act as any user.
pub(super) fn require_admin(client: &Client) -> Result<(), Diagnostic> {
    if client.impersonates {
        return Err(Diagnostic::error(
            "the kubeconfig impersonates a user, and a replay must do that itself",
        )
        .help("use a context without `as`"));
    }
    let everything = json!({"verb": "*", "group": "*", "resource": "*"});
    let review = Request::get("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews").sending(
        Method::POST,
        json!({"spec": {"resourceAttributes": everything}}),
    );
    let answer = client
        .read(&review)?
        .into_body("review the kubeconfig's access")?;
    if answer["status"]["allowed"] == true {
        return Ok(());
    }
    Err(Diagnostic::error(format!("a replay needs a cluster admin, and at {} the kubeconfig's user is none", client.server))
        .help("it creates roles and impersonates users: try it on a cluster that `tools/control-plane` starts"))
}
