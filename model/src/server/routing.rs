//! Whether the server has anything at the URL of a call. The authorizer is asked first all the same.

use rbacproof_rbac::{Policy, Resource, Route, Status};
use rbacproof_source::Diagnostic;

use super::plan::Phase;
use super::{Planner, Query};
use crate::api::address::qualified;
use crate::api::pattern::{Mark, Pattern};
use crate::api::reply::{Outcome, Reply};
use crate::machine::program::Purpose;
use crate::{Address, Call, Need, Verb};

const NO_URL: (u16, &str) = (404, "the server could not find the requested resource");
const NO_METHOD: (u16, &str) = (
    405,
    "the server does not allow this method on the requested resource",
);

pub(super) fn plan(planner: &mut Planner<'_>, purpose: &Purpose) {
    let Planner {
        setup,
        calls,
        call,
        span,
        ..
    } = *planner;
    let refusal = |(code, message): (u16, &str), why: String, help: &str| {
        let mut reply = Reply::from(Status::new(code, message));
        // An informer lists again, and tells its reader nothing.
        if matches!(purpose, Purpose::Informer) {
            reply.outcome = Outcome::Failure;
        }
        reply.because(Diagnostic::error(why).at(span).help(help))
    };
    let (address, catalog) = (&call.address, setup.manifests.catalog());
    let (verb, subresource) = (call.verb.authorized_as(), call.subresource.as_deref());
    let name = qualified(&address.resource, &address.api_group);
    let definition = address.definition();
    let makers = || calls.to(&definition).iter().filter(|other| other.creates());
    let known = catalog.get(&address.api_group, &address.resource);
    let is_made = makers().next().is_some() && known.is_none();
    let made = makers().find_map(|maker| Resource::from_definition(maker.body.as_ref()?));
    let made = made.filter(|_| is_made);
    let route = match &made {
        Some(resource) => resource.serves(subresource, verb),
        None if is_made => Route::Unknown,
        None => catalog.route(&address.api_group, &address.resource, subresource, verb),
    };

    let is_built_in = setup
        .manifests
        .release()
        .catalog()
        .get(&address.api_group, &address.resource)
        .is_some();
    let is_removed = !is_built_in && planner.removes(&definition);
    if is_made || is_removed {
        let why = format!("the CRD {name} is not there at this point");
        let absent = refusal(NO_URL, why, "make this call only while it is");
        let mut pattern = Pattern::new(definition.clone(), span);
        let exists = planner.fact(pattern.clone());
        if is_removed && matches!(purpose, Purpose::Informer) {
            // An informer that has started sees its objects go with their CRD, and lists no more.
            planner.assume(&format!(
                "an informer of {name} has started by the time that their CRD is deleted"
            ));
            let is_not_deleted = planner.fact(Query::NotDeleted(definition.clone()));
            planner.check(Phase::Authorized, move |request| {
                match !request.holds(exists) && request.holds(is_not_deleted) {
                    true => Err(absent.clone()),
                    false => Ok(()),
                }
            });
        } else {
            planner.require(Phase::Authorized, exists, absent);
        }
        if is_removed && call.may_create() {
            pattern.marks.push((Mark::Deleting, false));
            let is_active = planner.fact(pattern);
            planner.check(Phase::Mutating, move |request| {
                if request.creates() && !request.holds(is_active) {
                    let reason =
                        "create not allowed while custom resource definition is terminating";
                    return Err(request.forbidden(reason).into());
                }
                Ok(())
            });
        }
    }

    let part = subresource.unwrap_or_default();
    let reply = match route {
        Route::NoResource => {
            let why = format!(
                "Kubernetes {} does not serve `{name}`",
                setup.manifests.release()
            );
            refusal(
                NO_URL,
                why,
                "correct the resource or its group, or add a CRD that serves it",
            )
        }
        Route::NoSubresource => {
            let why = format!("`{name}` have no subresource `{part}`");
            let absent = Status::not_found(&address.api_group, &address.resource, &address.name);
            refusal(
                if is_built_in {
                    NO_URL
                } else {
                    (404, absent.message.as_str())
                },
                why,
                "correct it, or for a custom resource, list it under `subresources` in the CRD",
            )
        }
        Route::NoVerb => {
            let path = subresource.map_or_else(|| name.clone(), |part| format!("{name}/{part}"));
            let unsupported = format!("{verb} is not supported on resources of kind \"{name}\"");
            refusal(
                if is_built_in {
                    NO_METHOD
                } else {
                    (405, unsupported.as_str())
                },
                format!("`{path}` has no verb `{verb}`"),
                "use a verb that it has",
            )
        }
        Route::Served if lacks_namespace(call, made.as_ref().or(known)) => {
            let is_on_list = call.verb == Verb::DeleteCollection
                || (call.verb == Verb::Create && subresource.is_none());
            let status = if is_on_list && is_built_in {
                NO_METHOD
            } else {
                NO_URL
            };
            refusal(
                status,
                format!("`{name}` are namespaced, and the step gives no namespace"),
                "add `in`",
            )
        }
        Route::Served if has_needless_namespace(address, made.as_ref()) => refusal(
            NO_URL,
            format!("`{name}` are not namespaced"),
            "remove `in`",
        ),
        Route::Served => return plan_stream(planner),
        Route::Unknown if is_made => {
            return planner.assume(&format!(
                "the CRD {name} serves each call that is made to it"
            ));
        }
        Route::Unknown => return planner.assume(&format!("the CRD {name} is installed")),
    };
    planner.check(Phase::Authorized, move |_| Err(reply.clone()));
}

/// From 1.35, a WebSocket to a pod needs `create` as well as `get`.
fn plan_stream(planner: &mut Planner<'_>) {
    if let Some(create) = planner
        .setup
        .manifests
        .release()
        .also_needs(&planner.plan.call.request)
    {
        let permission = planner.permission(create, Need::Call);
        planner.check(Phase::Authorized, move |request| {
            request.authorize(&permission, Policy::refusal_of_create)
        });
    }
}

fn lacks_namespace(call: &Call, resource: Option<&Resource>) -> bool {
    resource.is_some_and(|resource| resource.namespaced)
        && call.address.namespace.is_empty()
        && !matches!(call.verb, Verb::List | Verb::Watch)
}

fn has_needless_namespace(address: &Address, resource: Option<&Resource>) -> bool {
    resource.is_some_and(|resource| !resource.namespaced) && !address.namespace.is_empty()
}

/// A token is good only as long as its ServiceAccount is there.
pub(super) fn plan_authentication(planner: &mut Planner<'_>) {
    let Some((namespace, name)) = planner.plan.call.user.service_account() else {
        return;
    };
    let account = Address::core("serviceaccounts", namespace, name);
    if planner.removes(&account) {
        let cause = Diagnostic::error(format!(
            "{account} has been deleted, and its tokens with it"
        ))
        .at(planner.span)
        .help("delete the account last, or make this call as one that stays");
        let refusal = Reply::from(Status::new(401, "Unauthorized")).because(cause);
        let is_valid = planner.fact(Query::NotDeleted(account));
        planner.require(Phase::Received, is_valid, refusal);
    }
}
