//! The controllers that fill a new namespace, and the one that empties a deleted one.
//!
//! Their calls pass admission like any other. One that nothing can refuse is part of the create or
//! the delete of the namespace. Any other is a step of the controller.

use indexmap::IndexSet;
use rbacproof_rbac::User;
use rbacproof_source::Span;

use super::known::{self, picks, strings};
use super::{Job, Removal, account, unfollowed};
use crate::compile::bound::{Bound, Claim, Hold};
use crate::compile::situation::Situation;
use crate::notes::Notes;
use crate::server::{Admission, pod_source};
use crate::{Address, Call, Propagation, Setup, Verb, names};

const CONTROLLER: &str = "namespace-controller";

pub(super) fn add(setup: &Setup, bound: &mut Bound, removals: &[Removal], notes: &mut Notes) {
    let seeds = seeds(bound);
    let mut doomed = Vec::from_iter(removals.iter().filter(|(it, ..)| it.is_namespace()));
    let mut seen = IndexSet::new();
    doomed.retain(|(namespace, ..)| seen.insert(namespace.name.clone()));
    if seeds.is_empty() && doomed.is_empty() {
        return;
    }
    let calls = bound.calls();
    let calls = calls.map(|(task, sent, span)| (&bound.tasks[task].user, &sent.call, span));
    let admission = Admission::with_rules(setup, &Vec::from_iter(calls));
    for seed in seeds {
        fill(bound, seed, admission.as_ref(), removals, notes);
    }
    if let Some(admission) = &admission {
        for removal in &doomed {
            empty(setup, bound, removal, admission, notes);
        }
    }
    if !doomed.is_empty() {
        await_discovery(setup, bound, &doomed, notes);
    }
}

/// Whether admission may refuse the call. If not, this lists what its yes assumes.
fn may_refuse(
    admission: &Admission,
    user: &User,
    call: &Call,
    step: &Span,
    notes: &mut Notes,
) -> bool {
    let survey = admission.foresee(user, call, step);
    if !survey.may_refuse {
        (survey.assumed.iter()).for_each(|what| notes.assume(step, what));
    }
    survey.may_refuse
}

/// Each `default` and `kube-root-ca.crt` that matters to the protocol.
fn seeds(bound: &Bound) -> IndexSet<Address> {
    let calls = || bound.calls().map(|(_, sent, _)| &sent.call);
    let accounts = bound
        .tasks
        .iter()
        .filter_map(|task| task.user.service_account());
    let named = (calls().map(|call| call.address.clone()))
        .chain(calls().filter_map(Call::pod_account))
        .chain(calls().filter_map(Call::default_pod_account))
        .chain(bound.patterns().map(|pattern| pattern.address.clone()))
        .chain(bound.watched_by_controllers().map(|(it, _)| it.clone()))
        .chain(accounts.map(|(namespace, name)| Address::core("serviceaccounts", namespace, name)));
    named.filter(Address::is_seed).collect()
}

/// A controller makes `seed` where admission may refuse it, and again after it is deleted.
fn fill(
    bound: &mut Bound,
    seed: Address,
    admission: Option<&Admission>,
    removals: &[Removal],
    notes: &mut Notes,
) {
    let controller = seed.seed_maker().unwrap_or_default();
    let (user, call) = (account(controller), Call::new(Verb::Create, seed.clone()));
    let namespace = Address::of_namespace(&seed.namespace);
    let refusable = admission.and_then(|admission| {
        let (task, _, step) = (bound.calls())
            .find(|(_, sent, _)| sent.call.creates() && sent.call.address == namespace)?;
        may_refuse(admission, &user, &call, step, notes)
            .then(|| (bound.tasks[task].tenant, step.clone()))
    });
    if refusable.is_some() {
        bound.controlled.made_apart.insert(seed.clone());
    }
    let removal = removals.iter().find(|(it, ..)| it.collects(&seed));
    let removal = removal.map(|(_, tenant, step)| (*tenant, step.clone()));
    if let Some((tenant, step)) = refusable.or(removal) {
        let job = Job {
            name: "restore",
            tenant,
            when: Claim::Missing(seed),
            call,
            span: &step,
        };
        job.give_to(bound, controller, user);
    }
}

/// An object that admission may not let go holds its namespace until the controller has deleted it.
fn empty(
    setup: &Setup,
    bound: &mut Bound,
    (namespace, tenant, step): &Removal,
    admission: &Admission,
    notes: &mut Notes,
) {
    let user = account(CONTROLLER);
    for object in contents(setup, bound, namespace) {
        let call = Call {
            propagation: Some(Propagation::Background),
            ..Call::new(Verb::DeleteCollection, object.clone())
        };
        if !may_refuse(admission, &user, &call, step, notes) {
            continue;
        }
        if object.rbac_kind().is_some() || names::is_generated(&object.name) {
            let message = format!("admission may keep {object}, and then its namespace never goes");
            let help = format!("have the policy or the webhook exempt {}", user.name());
            notes.doubt(step, unfollowed(message, &help));
            continue;
        }
        bound.controlled.deleted_apart.insert(object.clone());
        bound.controlled.holds.push(Hold {
            object: namespace.clone(),
            during: Situation::Exists(object.clone()),
            reason: "admission refuses to delete something in it".to_owned(),
            span: step.clone(),
        });
        let is_left = vec![
            Situation::Deleting(namespace.clone()),
            Situation::Active(object),
        ];
        let job = Job {
            name: "empty",
            tenant: *tenant,
            when: Claim::Due(
                Situation::All(is_left),
                format!("the deletion of {namespace}"),
            ),
            call,
            span: step,
        };
        job.give_to(bound, CONTROLLER, user.clone());
    }
}

/// All that the input shows to be in the namespace at some time.
fn contents(setup: &Setup, bound: &Bound, namespace: &Address) -> IndexSet<Address> {
    let calls = bound.calls().map(|(_, sent, _)| &sent.call);
    let written = calls.filter(|call| call.stores() && call.is_on_object());
    let all = (written.map(|call| call.address.clone()))
        .chain(setup.manifests.others().iter().map(Address::of_other))
        .chain(setup.policy.objects().map(Address::of_rbac))
        .chain(Address::seeds(&namespace.name));
    all.filter(|it| namespace.contains(it) && !it.name.is_empty())
        .collect()
}

/// The controller lists every resource first. While an APIService does not answer, no namespace goes.
fn await_discovery(setup: &Setup, bound: &mut Bound, doomed: &[&Removal], notes: &mut Notes) {
    let is_api = |it: &Address| it.is("apiregistration.k8s.io", "apiservices");
    for api in known::objects(setup, bound, is_api) {
        let (address, spec) = (&api.address, &api.body["spec"]);
        let [home, name] = ["namespace", "name"].map(|key| spec["service"][key].as_str());
        let Some(service) = (home.zip(name)).map(|(home, it)| Address::core("services", home, it))
        else {
            // One without a Service is served by the API server itself.
            if spec.is_null() {
                notes.assume(&api.span, &format!("{address} is available"));
            }
            continue;
        };
        let what = format!("{address} is available while {service} and its workloads are there");
        notes.assume(&api.span, &what);
        let backends = backends(setup, bound, &service);
        let mut failures = vec![Situation::Absent(service.clone())];
        if !backends.is_empty() {
            failures.push(Situation::All(
                backends.into_iter().map(Situation::Absent).collect(),
            ));
        }
        let is_down = vec![Situation::Exists(address.clone()), Situation::Any(failures)];
        bound
            .controlled
            .holds
            .extend(doomed.iter().map(|(namespace, _, step)| Hold {
                object: namespace.clone(),
                during: Situation::All(is_down.clone()),
                reason: format!("{address} is there and nothing serves it"),
                span: step.clone(),
            }));
    }
}

/// The workloads whose pods `service` selects.
fn backends(setup: &Setup, bound: &Bound, service: &Address) -> Vec<Address> {
    let Some(service) = known::objects(setup, bound, |it| it == service).pop() else {
        return Vec::new();
    };
    let is_near = |it: &Address| it.namespace == service.address.namespace;
    let workloads = known::objects(setup, bound, |it| is_near(it) && pod_source(it).is_some());
    let selected = workloads.into_iter().filter_map(|workload| {
        let labels = match pod_source(&workload.address)? {
            ("", _) => workload.labels,
            (template, _) => strings(&workload.body.pointer(template)?["metadata"]["labels"]),
        };
        picks(&service.body["spec"]["selector"], &labels).then_some(workload.address)
    });
    selected.collect()
}
