//! The controllers of workloads and Services. Each makes only the children that the protocol looks at.

use std::collections::BTreeSet;

use rbacproof_source::Span;
use serde_json::Value;

use super::children::{self, Child, is_described};
use super::known::{self, Known, Look, Looking};
use super::protection::{CLAIMS, used_by_pod};
use super::{Job, account, unfollowed};
use crate::api::call::Labels;
use crate::compile::bound::{Bound, Claim, Sent};
use crate::compile::situation::Situation;
use crate::notes::Notes;
use crate::{Address, Call, Setup, Verb, names};

/// A controller sets these labels to values that no protocol can know.
const HASHES: [&str; 4] = [
    "batch.kubernetes.io/controller-uid",
    "controller-revision-hash",
    "controller-uid",
    "pod-template-hash",
];

pub(super) fn add(setup: &Setup, bound: &mut Bound, notes: &mut Notes) {
    let interest = Interest::new(bound);
    if interest.looks.is_empty() && interest.claims.is_empty() {
        return;
    }
    // Until something goes, what the manifests' objects make is among the objects that are assumed.
    // In a namespace that a step creates, none is.
    let calls = || bound.calls().map(|(_, sent, _)| &sent.call);
    let can_go = calls().any(Call::removes) || interest.awaits_removal();
    let is_made = |home: Address| calls().any(|it| it.creates() && it.address == home);
    let mut parents = known::objects(setup, bound, |it| {
        children::can_be_parent(it)
            && interest.reaches(&it.namespace)
            && (can_go
                || setup.declared(it).is_none()
                || is_made(Address::of_namespace(&it.namespace)))
    });
    parents.retain(|it| !it.is_declared || is_described(it));
    let families = parents.iter().map(|it| interest.family(it, bound, notes));
    let families = Vec::from_iter(families);
    let mut some_name = interest.some_name(bound);
    for (parent, family) in parents.iter().zip(families) {
        for mut child in family {
            // A step that takes any pod means one that the protocol has looked for.
            let is_like = |it: &mut Address| it.named("").collects(&child.address);
            if parent.address.resource != "statefulsets" && child.body["spec"]["volumes"].is_null()
            {
                child.address = some_name.take_if(is_like).unwrap_or(child.address.clone());
            }
            give(
                setup,
                bound,
                parent,
                &child,
                interest.labels(parent, &child),
            );
        }
    }
}

/// Has the controller create `child` whenever it is missing.
fn give(setup: &Setup, bound: &mut Bound, root: &Known, child: &Child, labels: Labels) {
    let call = Call {
        labels,
        body: Some(child.body.clone()).filter(Value::is_object),
        owner: child.is_owned.then(|| child.parent.clone()),
        ..Call::new(Verb::Create, child.address.clone())
    };
    if root.is_declared && setup.declared_labels(&child.address).is_none() {
        bound.controlled.made_at_first.push(call.clone());
    }
    let is_missing = vec![
        Situation::Active(child.parent.clone()),
        Situation::Absent(child.address.clone()),
    ];
    let job = Job {
        name: "make",
        tenant: root.tenant,
        when: Claim::Due(Situation::All(is_missing), child.parent.to_string()),
        call,
        span: &root.span,
    };
    let controller = format!("{}-controller", child.controller);
    job.give_to(bound, &controller, account(&controller));
}

/// All in a protocol that can depend on a child.
struct Interest {
    looks: Vec<Look>,
    /// The claims that are to go, and that a pod would hold.
    claims: Vec<(Address, Span)>,
    /// The numbers with which the names that are looked at end.
    ordinals: BTreeSet<u64>,
}

impl Interest {
    fn new(bound: &Bound) -> Self {
        let looks = known::looks(bound, children::can_be_child);
        let removed = bound.calls().filter(|(_, sent, _)| sent.call.removes());
        let removed = removed.map(|(_, sent, span)| (&sent.call.address, span));
        let awaited = looks.iter().filter(|it| it.purpose == Looking::Gone);
        let awaited = awaited.map(|it| (&it.pattern.address, &it.pattern.span));
        let claims = (removed.chain(awaited))
            .filter(|(it, _)| it.is("", CLAIMS) || it.is("resource.k8s.io", "resourceclaims"));
        let ordinal = |it: &Look| it.pattern.address.name.rsplit_once('-')?.1.parse().ok();
        Self {
            claims: Vec::from_iter(claims.map(|(it, span)| (it.clone(), span.clone()))),
            ordinals: looks.iter().filter_map(ordinal).collect(),
            looks,
        }
    }

    fn reaches(&self, namespace: &str) -> bool {
        let looks = self.looks.iter().map(|it| &it.pattern.address);
        let mut all = looks.chain(self.claims.iter().map(|(claim, _)| claim));
        all.any(|it| it.namespace.is_empty() || it.namespace == namespace)
    }

    fn awaits_removal(&self) -> bool {
        !self.claims.is_empty() || self.looks.iter().any(|it| it.purpose == Looking::Gone)
    }

    /// The pod `$someName`, if steps use it and none makes it.
    fn some_name(&self, bound: &Bound) -> Option<Address> {
        let name = names::some("someName")?;
        let mut addresses = self.looks.iter().map(|it| &it.pattern.address);
        let pod = addresses.find(|it| it.is("", "pods") && it.name == name)?;
        let mut calls = bound.calls().map(|(_, sent, _)| &sent.call);
        (!calls.any(|it| it.may_create() && it.address == *pod)).then(|| pod.clone())
    }

    /// The first step or goal that depends on `child`.
    fn step_for(&self, root: &Known, child: &Child) -> Option<&Span> {
        let has = |key: &String, value: &Option<String>| match child.labels.get(key) {
            None => value.is_none() || !is_described(root) || HASHES.contains(&key.as_str()),
            own => own == value.as_ref(),
        };
        let look = self.looks.iter().map(|it| &it.pattern).find(|it| {
            it.address.collects(&child.address) && it.labels.iter().all(|(key, it)| has(key, it))
        });
        let used = used_by_pod(&child.address.namespace, &child.body["spec"]);
        let mut claims = self.claims.iter();
        let claim = claims.find(|(claim, _)| used.iter().any(|it| claim.collects(it)));
        look.map(|it| &it.span).or(claim.map(|(_, step)| step))
    }

    /// The child's labels, and as absent each other that is looked for, which would else be assumed.
    fn labels(&self, root: &Known, child: &Child) -> Labels {
        let looks = self.looks.iter().map(|it| &it.pattern);
        let looks = looks.filter(|it| is_described(root) && it.address.collects(&child.address));
        let keys = looks.flat_map(|it| it.labels.keys());
        let absent = keys.filter(|key| !HASHES.contains(&key.as_str()));
        let own = child.labels.clone().into_iter();
        (absent.map(|key| (key.clone(), None)))
            .chain(own.map(|(key, value)| (key, Some(value))))
            .collect()
    }

    /// The children of `root` that matter, each with the step that it matters to.
    fn wanted(&self, root: &Known, bound: &Bound) -> Vec<(Child, &Span)> {
        let mut wanted = Vec::<(Child, &Span)>::new();
        for child in children::of(root, &self.ordinals).into_iter().rev() {
            let own_child = wanted.iter().find(|(it, _)| it.parent == child.address);
            let step = (self.step_for(root, &child)).or(own_child.map(|(_, step)| *step));
            if let Some(step) = step.filter(|_| !is_written_out(root, &child, bound)) {
                wanted.insert(0, (child, step));
            }
        }
        wanted
    }

    /// The children to make for `root`. Where they come and go, there is no verdict.
    fn family(&self, root: &Known, bound: &Bound, notes: &mut Notes) -> Vec<Child> {
        let (address, wanted) = (&root.address, self.wanted(root, bound));
        let calls = || bound.calls().map(|(_, sent, span)| (&sent.call, span));
        let help = "add an actor that calls as that controller, with the steps that it takes";
        let gist = |children: &[(Child, &Span)]| {
            let due = children.iter().map(|(it, _)| it).filter(|it| it.is_due);
            Vec::from_iter(due.map(|it| it.address.clone()))
        };
        for (call, step) in calls().filter(|(it, _)| it.address == *address) {
            let is_scaled = call.modifies()
                && match call.subresource.as_deref() {
                    None => {
                        call.is_blank() && self.awaits_removal() && address.resource != "services"
                    }
                    part => part == Some("scale"),
                };
            let changed = call.body.as_ref().filter(|_| call.stores()).map(|patch| {
                let mut changed = root.clone();
                json_patch::merge(&mut changed.body, patch);
                self.wanted(&changed, bound)
            });
            if (is_scaled && !wanted.is_empty())
                || changed.is_some_and(|it| gist(&it) != gist(&wanted))
            {
                let message = format!(
                    "this may change what a controller makes for {address}, which is not modelled"
                );
                notes.give_up(step, unfollowed(message, help));
            }
        }
        let mut family = Vec::new();
        for (child, step) in wanted {
            let has_parent = child.parent == *address
                || calls().any(|(it, _)| it.may_create() && it.address == child.parent)
                || family.iter().any(|it: &Child| it.address == child.parent);
            // A Job replaces a pod only if that has not finished.
            let may_end = address.resource == "jobs"
                && calls().any(|(it, _)| it.removes() && it.address.collects(&child.address));
            if !child.is_due || !has_parent {
                continue;
            }
            if !child.is_steady || may_end || names::is_generated(&address.name) {
                let message = format!(
                    "this depends on the {} that the {}-controller makes for {address}, which is not modelled",
                    child.address.resource, child.controller
                );
                notes.give_up(step, unfollowed(message, help));
                continue;
            }
            if let Some(what) = assumption(root, &child) {
                notes.assume(step, &what);
            }
            family.push(child);
        }
        family
    }
}

/// Whether the protocol has steps of its own for what the controller does. Where the parent has no
/// body, any step that makes such an object is taken for one.
fn is_written_out(root: &Known, child: &Child, bound: &Bound) -> bool {
    let (collection, user) = (
        child.address.named(""),
        format!("{}-controller", child.controller),
    );
    bound.calls().any(|(task, Sent { call, .. }, _)| {
        let is_controller =
            bound.tasks[task].user.service_account() == Some(("kube-system", &user));
        call.may_create()
            && collection.collects(&call.address)
            && (is_controller || !is_described(root))
    })
}

/// What has to be so for the controller to make `child`, beyond what the input says.
fn assumption(root: &Known, child: &Child) -> Option<String> {
    let address = &root.address;
    match address.resource.as_str() {
        "services" => (!is_described(root)).then(|| format!("{address} has a selector")),
        _ if root.is_declared => Some(format!(
            "{address} has its {} at first",
            child.address.resource
        )),
        _ if !is_described(root) => Some(format!("{address} asks for a pod")),
        "daemonsets" => Some(format!("some node runs {address}")),
        "statefulsets" if root.body["spec"]["replicas"].as_u64() > Some(1) => Some(format!(
            "the pods of {address} get ready, so that it makes the next"
        )),
        _ => None,
    }
}
