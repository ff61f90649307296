//! An install as one protocol, to save. Nothing in it depends on what is granted.

use indexmap::IndexMap;
use rbacproof_code::Action;
use rbacproof_model::build::{Condition, Draft, OnError, Step, literal};
use rbacproof_model::{Address, Verb};

use crate::account::{Cluster, Spot};
use crate::calls::{self, Merged};
use crate::grants;
use crate::order::{Operation, Order, Outline, Plan, Reading, apart_from_others};
use crate::pairing::Paired;
use crate::places::{Name, Namespace, Places, TENANT};
use crate::protocol::Placed;

const HEAD: [&str; 3] = [
    "Read from Go source by `rbacproof scan`. Each reconciler, handler and worker that makes",
    "something is a task, with its calls in order. `other-calls` has the rest, whose order",
    "does not matter or is not known.",
];
const ONE_PATH: &str = "each task takes the path that its steps show, whatever the data";
const NO_WAKE_UP: &str = "no event runs a task again once it has ended";
const OWN_NAMESPACE: &str =
    "a program watches its own namespace, where it is not known which it does";
const NO_ORDER: &str = "each of `other-calls` is tried again until it succeeds";
const NOT_MADE: &str = "the calls that are only comments are not made";
const ALL_READ: &str = "the programs make no call that the scan did not read";

pub(crate) fn draft(cluster: Cluster, order: &Order, processes: &[Paired]) -> Option<Draft> {
    let mut outline = Outline::default();
    order
        .plans
        .iter()
        .for_each(|plan| outline.add_plan(plan, Reading::Whole, true));
    let ordered = Vec::from_iter(order.plans.iter().flat_map(|plan| plan.operations()));
    let (mut others, mut number) = (IndexMap::<&str, Vec<Step>>::new(), 0);
    for Paired { process, .. } in processes {
        let Some(account) = process.accounts.first() else {
            continue;
        };
        let calls = calls::as_written(
            cluster,
            &mut Places::new(process, cluster.resources),
            account,
        );
        let steps = others.entry(account.user.name()).or_default();
        for call in calls.iter().filter(|call| !is_ordered(call, &ordered)) {
            number += 1;
            let (step, setup) = step(cluster, call, &calls, &ordered, number);
            match steps.iter_mut().find(|known| known.is_like(&step)) {
                Some(known) if known.is_commented_out && !step.is_commented_out => *known = step,
                Some(_) => {}
                None => {
                    outline
                        .setup
                        .extend(setup.into_iter().filter(|_| !step.is_commented_out));
                    steps.push(step);
                }
            }
        }
    }
    others.retain(|_, steps| !steps.is_empty());
    let has_comments = others.values().flatten().any(|step| step.is_commented_out);
    let assumes = [
        (true, ALL_READ),
        (!order.plans.is_empty(), ONE_PATH),
        (!order.plans.is_empty(), NO_WAKE_UP),
        (
            order.plans.iter().any(Plan::guesses_namespace),
            OWN_NAMESPACE,
        ),
        (!others.is_empty(), NO_ORDER),
        (has_comments, NOT_MADE),
    ];
    for (user, mut steps) in others {
        steps.insert(0, Step::until(Condition::done("tenant", "onboard")));
        outline.add_task(user, "other-calls", steps, Some(Vec::new()));
    }
    let mut draft = Some(outline.draft()).filter(|draft| !draft.goals.is_empty())?;
    "scan".clone_into(&mut draft.name);
    draft.comments = HEAD.map(String::from).into();
    draft.assumes = assumes
        .iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, what)| (*what).to_owned())
        .collect();
    Some(draft)
}

/// A call that may be made in a new namespace is, so that no proof passes over that.
fn namespace(call: &Merged) -> &Namespace {
    call.place
        .namespaces
        .iter()
        .find(|it| **it == Namespace::New)
        .unwrap_or(call.place.namespace())
}

/// Whether a step of a task needs the same permissions as a call.
fn is_ordered(call: &Merged, ordered: &[&Operation]) -> bool {
    let is_same = |it: &&&Operation| {
        it.call.address.namespace == namespace(call).as_str()
            && it
                .call
                .address
                .is(&call.resource.group, &call.resource.plural)
            && (call.action.verb(), &*call.subresource)
                == (
                    Some(it.call.verb),
                    it.call.subresource.as_deref().unwrap_or_default(),
                )
            && it.role_name() == call.role.as_deref()
            && !matches!(&call.place.name, Name::Given(name) if *name != it.call.address.name)
    };
    let same = Vec::from_iter(ordered.iter().filter(is_same));
    // Two roles of one name may have different rules.
    !same.is_empty()
        && (!matches!(call.action, Action::Grant(..))
            || same.iter().any(|it| call.spans.contains(&it.at)))
}

/// A call by itself, and what an admin does first so that it finds its roles and bindings.
fn step(
    cluster: Cluster,
    call: &Merged,
    all: &[Merged],
    ordered: &[&Operation],
    number: usize,
) -> (Step, Vec<Step>) {
    let writes_rbac = matches!(call.action, Action::Grant(..) | Action::Bind(..));
    let name = match &call.place.name {
        Name::Given(name) if !writes_rbac => Some(name.clone()),
        _ => None,
    };
    let spot = Spot {
        namespace: namespace(call).clone(),
        name,
        refused: 0,
        is_one_of_several: false,
    };
    let placed = Placed {
        asked: call.asked(),
        spot,
        number,
        bound: grants::bound_role(cluster, call, all),
    };
    let mut address = placed.address();
    let verb = call.action.verb();
    let is_ordered = |address: &Address| ordered.iter().any(|it| it.call.address == *address);
    let is_lock = matches!(call.action, Action::Lock(_)) && !address.is_event();
    if is_lock {
        // The program creates its lock itself, before it updates that.
        address.name = placed
            .spot
            .name
            .as_deref()
            .map_or("$unknownName".to_owned(), literal);
    } else if writes_rbac
        || verb == Some(Verb::Update)
            && rbacproof_model::Call::new(Verb::Update, address.clone()).may_create()
    {
        // The admin's step and the program's must be in one namespace.
        if placed.spot.namespace == Namespace::Unknown && call.resource.is_namespaced {
            address.namespace = if writes_rbac {
                TENANT.to_owned()
            } else {
                literal(&call.account.namespace)
            };
        }
    } else if verb == Some(Verb::Create) && call.subresource.is_empty() {
        address.name.clear();
    } else if placed.spot.name.is_none() || verb == Some(Verb::Delete) && is_ordered(&address) {
        "$unknownName".clone_into(&mut address.name);
    }
    let mut setup = Vec::new();
    let mut step = placed.step(&address, &mut setup);
    step = verb.into_iter().fold(step, apart_from_others);
    if call.is_tolerated && call.action != Action::Event {
        step = step.on_error(OnError::Ignore);
    }
    let notes = [
        call.spans.first().map(ToString::to_string),
        call.when
            .as_ref()
            .map(|when| format!("when {}", when.words)),
        call.set_aside
            .as_ref()
            .map(|reason| format!("set aside: {reason}")),
    ];
    step.comment = Some(Vec::from_iter(notes.into_iter().flatten()).join(", "));
    step.origin = call.spans.first().cloned();
    step.is_commented_out = call.when.is_some() || call.set_aside.is_some();
    (step, if is_lock { Vec::new() } else { setup })
}
