//! Priority and RuntimeClass: the classes that a new pod names must exist.

use super::Verdict;
use super::cluster::{Attributes, Refusal, View, text};
use crate::{Address, Call};

const PRIORITY: &str = "priorityClassName";
const RUNTIME: &str = "runtimeClassName";

/// Whether the call makes a pod that names a class.
pub(super) fn are_named(call: &Call) -> bool {
    let names = |field| (call.body.as_ref()).is_some_and(|it| !it["spec"][field].is_null());
    call.address.is("", "pods") && (names(PRIORITY) || names(RUNTIME))
}

pub(super) fn priority(request: &Attributes, view: &mut View<'_>) -> Verdict {
    let name = text(&request.body.json["spec"][PRIORITY]);
    let class = Address::new("scheduling.k8s.io", "priorityclasses", "", name);
    // Nobody can create a class with this prefix.
    let is_there = || class.is_built_in() || (!name.starts_with("system-") && view.has(&class));
    let reason = format!("no PriorityClass with name {name} was found");
    require(request, PRIORITY, &class, is_there, &reason)
}

pub(super) fn runtime(request: &Attributes, view: &mut View<'_>) -> Verdict {
    let name = text(&request.body.json["spec"][RUNTIME]);
    let class = Address::new("node.k8s.io", "runtimeclasses", "", name);
    let reason = format!("pod rejected: RuntimeClass \"{name}\" not found");
    require(request, RUNTIME, &class, || view.has(&class), &reason)
}

fn require(
    request: &Attributes,
    field: &str,
    class: &Address,
    is_there: impl FnOnce() -> bool,
    reason: &str,
) -> Verdict {
    if !request.creates("pods") || class.name.is_empty() || is_there() {
        return Ok(());
    }
    Err(Refusal::new(
        request.forbidden(reason),
        request.body.place(&format!("/spec/{field}")),
        format!("the pod needs {class}, which is not there"),
        "create it before the pod and keep it, or correct its name",
    ))
}
