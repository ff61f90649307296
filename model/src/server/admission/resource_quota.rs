//! ResourceQuota: a new object must fit into what its namespace's quotas leave.

mod usage;

use std::collections::BTreeMap;

use serde_json::Value;

use super::cluster::{Attributes, Body, Operation, Pod, Refusal, Resources, View, text};
use super::{Verdict, limit_ranger, line};
use crate::{Address, SEEDS, names};

/// A quota on one of these makes every container state it.
const DEMANDED: [&str; 6] = [
    "cpu",
    "limits.cpu",
    "limits.memory",
    "memory",
    "requests.cpu",
    "requests.memory",
];

struct Quota<'a> {
    name: &'a str,
    body: &'a Body,
    /// Its bounds on what objects of the call's resource use.
    hard: Resources,
}

pub(super) fn admit(request: &Attributes, view: &mut View<'_>) -> Verdict {
    let Attributes { address, body, .. } = request;
    let is_update = request.operation == Operation::Update;
    let may_grow = address.is("", "services") || address.is("", "persistentvolumeclaims");
    if !request.sends_object()
        || address.resource == "events"
        || (is_update && (!may_grow || body.json["spec"].is_null()))
    {
        return Ok(());
    }
    let quotas = quotas(address, view);
    if quotas.is_empty() {
        return Ok(());
    }
    let object = as_stored(address, &body.json, view);
    let is_described = !is_update && usage::is_described(address, &object);
    let mut applying = Vec::new();
    for quota in quotas {
        let counts_only = (quota.hard.iter()).all(|(name, _)| usage::is_count(address, name));
        let is_scoped = usage::is_scoped(&quota.body.json["spec"]);
        if !is_described && (is_scoped || !counts_only) {
            view.assume(format!("the object fits into ResourceQuota {}", quota.name));
        }
        if !is_update && (is_described || !is_scoped) && quota.covers(address, &object) {
            if is_described {
                quota.check_stated(request, &object)?;
            }
            applying.push(quota);
        }
    }
    (applying.iter()).try_for_each(|quota| quota.check_room(request, &object, view))
}

/// The quotas that bound something that the object at `address` can use.
fn quotas<'a>(address: &Address, view: &mut View<'a>) -> Vec<Quota<'a>> {
    let all = view.objects.all("", "resourcequotas", &address.namespace);
    let quotas = all.into_iter().filter_map(|quota| {
        let body = view.body(quota)?;
        if body.json["spec"].is_null() && quota != address {
            view.assume(format!("the object fits into ResourceQuota {}", quota.name));
        }
        let mut hard = Resources::from_json(&body.json["spec"]["hard"]);
        hard.0.retain(|name, _| usage::is_tracked(address, name));
        let name = &quota.name;
        (!hard.0.is_empty() && view.exists(quota)).then_some(Quota { name, body, hard })
    });
    quotas.collect()
}

fn as_stored(address: &Address, body: &Value, view: &mut View<'_>) -> Value {
    match address.is("", "pods") {
        true => limit_ranger::with_defaults(body, &address.namespace, view).0,
        false => body.clone(),
    }
}

impl Quota<'_> {
    fn covers(&self, address: &Address, object: &Value) -> bool {
        usage::is_in_scope(&self.body.json["spec"], address, object)
    }

    /// What an object takes from this quota.
    fn charge(&self, address: &Address, object: &Value) -> Resources {
        let mut usage = usage::of(address, object);
        let is_covered = self.covers(address, object);
        (usage.0).retain(|name, it| is_covered && it.milli > 0 && self.hard.get(name).is_some());
        usage
    }

    /// The resources of `requested` for which `used` leaves too little.
    fn exceeded<'r>(&self, used: &Resources, requested: &'r Resources) -> Vec<&'r str> {
        let milli = |list: &Resources, name| list.get(name).unwrap_or_default().milli;
        let all = requested.iter();
        all.filter(|(name, amount)| milli(used, name) + amount.milli > milli(&self.hard, name))
            .map(|(name, _)| name)
            .collect()
    }

    /// By resource: the pointers and names of the containers that do not state it.
    fn unstated(&self, pod: &Value) -> BTreeMap<&'static str, Vec<(String, String)>> {
        let mut unstated = BTreeMap::<_, Vec<_>>::new();
        for (pointer, container) in Pod(pod.clone()).containers() {
            let stated = usage::of_container(container);
            let is_unstated = |it: &&str| self.hard.get(it).is_some() && stated.get(it).is_none();
            for resource in DEMANDED.into_iter().filter(is_unstated) {
                let name = text(&container["name"]).to_owned();
                (unstated.entry(resource).or_default()).push((pointer.clone(), name));
            }
        }
        unstated
    }

    fn check_stated(&self, request: &Attributes, object: &Value) -> Verdict {
        let unstated = self.unstated(object);
        let Some((pointer, _)) = unstated.values().flatten().next() else {
            return Ok(());
        };
        let parts = unstated.iter().map(|(resource, containers)| {
            let mut names = Vec::from_iter(containers.iter().map(|(_, name)| name.as_str()));
            names.sort_unstable();
            format!("{resource} for: {}", names.join(","))
        });
        let (name, parts) = (self.name, Vec::from_iter(parts).join("; "));
        let quota = line(self.body.place("/spec/hard"));
        Err(Refusal::new(
            request.forbidden(&format!("failed quota: {name}: must specify {parts}")),
            request.body.place(&format!("{pointer}/resources")),
            format!("a container does not state the resources that ResourceQuota {name} bounds"),
            format!(
                "state all that the quota lists ({quota}), in init containers too, or add a LimitRange with defaults"
            ),
        ))
    }

    fn check_room(&self, request: &Attributes, object: &Value, view: &mut View<'_>) -> Verdict {
        let Attributes { address, .. } = request;
        let requested = self.charge(address, object);
        if requested.0.is_empty() {
            return Ok(());
        }
        let (mut used, passing) = self.usage(request, view);
        // Which of those exist matters only if they do not all fit.
        let mut most = used.clone();
        passing.iter().for_each(|(_, charge)| most.add(charge));
        let mut late = Vec::new();
        if !self.exceeded(&most, &requested).is_empty() {
            let all = passing.iter().map(|(other, _)| *other);
            late.extend(all.filter(|other| view.is_still_counted(other)));
            let counted = (passing.iter()).filter(|(it, _)| view.exists(it) || late.contains(it));
            counted.for_each(|(_, charge)| used.add(charge));
        }
        let exceeded = self.exceeded(&used, &requested);
        let Some(first) = exceeded.first() else {
            return Ok(());
        };
        let [requested, used, limited] = [&requested, &used, &self.hard].map(|list| {
            let amounts = exceeded.iter().map(|name| (name, list.get(name)));
            Resources::from_iter(amounts.map(|(name, it)| ((*name).into(), it.unwrap_or_default())))
        });
        let name = self.name;
        let reason = format!(
            "exceeded quota: {name}, requested: {requested}, used: {used}, limited: {limited}"
        );
        let is_repeat = passing.iter().any(|(it, _)| *it == address) && view.exists(address);
        let (cause, help) = if is_repeat {
            let cause = format!(
                "ResourceQuota {name} is full, and is checked before the server sees that the object exists"
            );
            (
                cause,
                "`get` the object before creating it, or leave room for one more",
            )
        } else if let Some(deleted) = late.first() {
            (
                format!("ResourceQuota {name} still counts {deleted}, which has been deleted"),
                "retry the call: the room comes back some time after the delete",
            )
        } else {
            (
                format!("ResourceQuota {name} has no room left"),
                "raise it, or ask for less",
            )
        };
        let pointer = format!("/spec/hard/{}", first.replace('/', "~1"));
        Err(Refusal::new(
            request.forbidden(&reason),
            self.body.place(&pointer),
            cause,
            help,
        ))
    }

    /// What is used in every state, and what each object that comes or goes adds to that.
    fn usage<'v>(
        &self,
        request: &Attributes,
        view: &mut View<'v>,
    ) -> (Resources, Vec<(&'v Address, Resources)>) {
        let Attributes { address, .. } = request;
        let Address {
            api_group,
            resource,
            namespace,
            ..
        } = address;
        let (objects, status) = (view.objects, &self.body.json["status"]["used"]);
        let is_counted = status.is_object();
        let mut used = Resources::from_json(status);
        let mut passing = Vec::new();
        let mut is_certain = view.is_new(namespace) && !address.is("", "pods");
        for other in objects.all(api_group, resource, namespace) {
            let is_generated = names::is_generated(&other.name);
            let is_own = request.workload.as_ref() == Some(other);
            let Some(body) = view.body(other).filter(|_| !is_own) else {
                continue;
            };
            is_certain &= !is_generated && usage::is_described(other, &body.json);
            let charge = self.charge(other, &as_stored(other, &body.json, view));
            match view.always_exists(other) {
                Some(true) if !is_counted => used.add(&charge),
                Some(_) => {}
                None => {
                    if is_counted && objects.declared(other).is_some() {
                        used.subtract(&charge);
                    }
                    passing.push((other, charge));
                }
            }
        }
        if !is_counted {
            let seeds = SEEDS.iter().filter(|(seed, _)| address.is("", seed));
            for seed in seeds.map(|(resource, name)| Address::core(resource, namespace, name)) {
                if !objects.knows(&seed) {
                    used.add(&self.charge(&seed, &Value::Null));
                }
            }
            self.add_replicas(&mut used, request, view);
        }
        if !is_certain {
            let name = self.name;
            view.assume(format!(
                "what the input does not show leaves room in ResourceQuota {name}"
            ));
        }
        (used, passing)
    }

    /// The pods of the manifests' other lasting workloads may come first, as far as they fit.
    fn add_replicas(&self, used: &mut Resources, request: &Attributes, view: &mut View<'_>) {
        const MOST: u64 = 10_000;
        let (address, objects) = (&request.address, view.objects);
        for workload in objects.workloads.iter().filter(|_| address.is("", "pods")) {
            if workload.address.namespace != address.namespace
                || request.workload.as_ref() == Some(&workload.address)
                || view.always_exists(&workload.object) != Some(true)
            {
                continue;
            }
            let pod = as_stored(address, &workload.template.json, view);
            let charge = self.charge(address, &pod);
            for _ in 0..workload.lasting_replicas().min(MOST) {
                if !self.exceeded(used, &charge).is_empty() || !self.unstated(&pod).is_empty() {
                    break;
                }
                used.add(&charge);
            }
        }
    }
}
