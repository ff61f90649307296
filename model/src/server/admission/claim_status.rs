//! From 1.36, a write to a ResourceClaim's status takes a permission for each part that it changes.
//! The server checks this as it validates the object.

use indexmap::IndexSet;
use rbacproof_rbac::{Request, Status, go_format};

use super::Verdict;
use super::cluster::{Attributes, Operation, Refusal, View, items, text};
use crate::{Need, RequiredPermission};

pub(super) const GROUP: &str = "resource.k8s.io";
const BINDING: &str = "resourceclaims/binding";
const DRIVER: &str = "resourceclaims/driver";

/// What stands before the verb, for a driver anywhere and for one on the claim's own node.
const ANY_NODE: &str = "arbitrary-node:";
const OWN_NODE: &str = "associated-node:";

/// Whether this is one of the permissions that are asked for here.
pub(crate) fn is_part_of_claim_status(request: &Request) -> bool {
    let verb = request.verb.as_str();
    let verb = match request.resource.as_str() {
        BINDING => Some(verb),
        DRIVER => verb.strip_prefix(ANY_NODE).or(verb.strip_prefix(OWN_NODE)),
        _ => None,
    };
    request.api_group == GROUP && matches!(verb, Some("update" | "patch"))
}

pub(super) fn validate(request: &Attributes, view: &mut View<'_>) -> Verdict {
    if !request.address.is(GROUP, "resourceclaims")
        || request.subresource != "status"
        || request.operation != Operation::Update
        || !view.objects.manifests.release().guards_claim_status()
    {
        return Ok(());
    }
    let status = &request.body.json["status"];
    let binds = ["allocation", "reservedFor"]
        .iter()
        .any(|field| status.get(field).is_some());
    if binds && !view.allows(&binding(request)) {
        return Err(refusal(request, binding(request), view));
    }
    // When the allocation is taken away, the devices go with it unasked.
    if status.get("allocation").is_some_and(|it| it.is_null()) {
        return Ok(());
    }
    let drivers = items(&status["devices"])
        .iter()
        .map(|it| text(&it["driver"]));
    let drivers: IndexSet<_> = drivers.filter(|name| !name.is_empty()).collect();
    for name in &drivers {
        if !may_drive(request, &[name], view) {
            return Err(refusal(request, driver(request, ANY_NODE, name), view));
        }
    }
    if !drivers.is_empty() || (binds && status.get("devices").is_none()) {
        return Ok(());
    }
    validate_unstated(request, status.get("devices").is_none(), view)
}

/// The status has no other parts than these, so a write that does not say what it changes needs one of them.
fn validate_unstated(request: &Attributes, may_bind: bool, view: &mut View<'_>) -> Verdict {
    let objects = view.objects;
    let held = objects
        .policy
        .held(&request.user, &request.address.namespace);
    let rules = held.filter_map(|grant| grant.rule());
    let rules = rules.filter(|rule| rule.resources.iter().any(|it| it == DRIVER));
    let names = rules
        .flat_map(|rule| &rule.resource_names)
        .map(String::as_str);
    let names = Vec::from_iter([""].into_iter().chain(names));
    let is_binder = objects
        .policy
        .allows(&request.user, &binding(request).request);
    // Whichever the manifests grant is asked first, so that a report names no other as needed.
    let is_allowed = if may_bind && is_binder {
        view.allows(&binding(request)) || may_drive(request, &names, view)
    } else {
        may_drive(request, &names, view) || (may_bind && view.allows(&binding(request)))
    };
    if is_allowed {
        view.assume(
            "a write to a ResourceClaim's status changes only the parts that the caller may"
                .to_owned(),
        );
        return Ok(());
    }
    let mut refusal = refusal(request, driver(request, ANY_NODE, ""), view);
    let help = format!(
        "for `status.devices`, grant `{}`; for `status.allocation` or `status.reservedFor`, `{}`. The step's `object` can say which it changes",
        refusal.lacks[0].request,
        binding(request).request
    );
    refusal.cause = refusal.cause.clone().help(help);
    Err(refusal)
}

/// Whether the caller may write the devices of one of these drivers.
fn may_drive(request: &Attributes, names: &[&str], view: &mut View<'_>) -> bool {
    // Only a pod's token names a node.
    let has_node = request.user.service_account().is_some();
    let ways = |prefix| Vec::from_iter(names.iter().map(|name| driver(request, prefix, name)));
    let (anywhere, on_own_node) = (
        ways(ANY_NODE),
        if has_node { ways(OWN_NODE) } else { Vec::new() },
    );
    let policy = &view.objects.policy;
    let is_granted =
        |ways: &[RequiredPermission]| ways.iter().any(|it| policy.allows(&it.user, &it.request));
    if is_granted(&on_own_node) && !is_granted(&anywhere) {
        view.assume(
            "the ResourceClaim is allocated to the node that the caller runs on".to_owned(),
        );
    }
    view.allows_any(&[anywhere, on_own_node].concat())
}

/// It is asked for the whole cluster, and for every name.
fn binding(request: &Attributes) -> RequiredPermission {
    let verb = request.verb.authorized_as();
    request.permission(Request::resource(verb, GROUP, BINDING), Need::Admission)
}

fn driver(request: &Attributes, prefix: &str, name: &str) -> RequiredPermission {
    let verb = format!("{prefix}{}", request.verb.authorized_as());
    let on = Request::resource(verb, GROUP, DRIVER).named(name);
    request.permission(on.in_namespace(&request.address.namespace), Need::Admission)
}

fn refusal(request: &Attributes, lack: RequiredPermission, view: &View<'_>) -> Box<Refusal> {
    let Request { verb, resource, .. } = &lack.request;
    let (field, parts, verbs) = match resource.as_str() {
        BINDING => (
            "allocation",
            "status.allocation or status.reservedFor",
            verb.clone(),
        ),
        _ => ("devices", "status.devices", format!("[{verb}]")),
    };
    let message = format!(
        "ResourceClaim.{GROUP} {} is invalid: status.{field}: Forbidden: changing {parts} requires resource=\"{resource}\", verb=\"{verbs}\" permission: {}",
        go_format::quote(&request.address.name),
        view.objects
            .policy
            .refusal(&lack.user, &lack.request)
            .message
    );
    let cause = "the caller may not change this part of the claim's status";
    let help = format!("grant `{}`", lack.request);
    let mut refusal = Refusal::new(
        Status::new(422, message),
        request.body.place(""),
        cause,
        help,
    );
    refusal.lacks.push(lack);
    refusal
}
