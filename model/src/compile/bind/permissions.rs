//! The requests that an invariant forbids, or that a `can` asks for.

use rbacproof_rbac::{Impersonation, Object, Request, Route, Rule, User, service_account_user};
use rbacproof_source::{Diagnostic, Span, closest, ids};

use super::{address, user};
use crate::api::address::qualified;
use crate::compile::bound::Bound;
use crate::compile::resources::{self, Extent};
use crate::machine::program::Invariant;
use crate::notes::Notes;
use crate::protocol::{self, Permission, Scope, Text};
use crate::server::is_part_of_claim_status;
use crate::{Call, Setup, Verb};

/// The subresources that open a stream to a pod. A WebSocket does so with `get`, and SPDY with `create`.
const STREAMS: [&str; 3] = ["pods/exec", "pods/attach", "pods/portforward"];

/// What Kubernetes asks the authorizer about though no URL serves it: verbs, group and resources.
#[rustfmt::skip]
const ONLY_AUTHORIZED: [(&[&str], &str, &[&str]); 4] = [
    (&["bind", "escalate"], rbacproof_rbac::GROUP, &["roles", "clusterroles"]),
    (&["impersonate"], "", &["users", "groups", "serviceaccounts"]),
    (&["impersonate"], "authentication.k8s.io", &["userextras", "uids"]),
    (&["approve", "sign", "attest"], "certificates.k8s.io", &["signers"]),
];

pub(super) fn request(permission: &Permission, scope: Scope<'_>) -> (User, Request) {
    let mut call = Call::new(Verb::Get, address(&permission.target, scope));
    call.subresource.clone_from(&permission.subresource);
    let mut request = call.request();
    request.verb.clone_from(&permission.verb);
    (user(&permission.user, &permission.groups, scope), request)
}

pub(super) fn forbidden(
    setup: &Setup,
    invariant: &protocol::Invariant,
    tenants: &[String],
) -> Invariant {
    let mut forbidden = Vec::new();
    for tenant in tenants {
        let others = tenants
            .iter()
            .filter(|other| (*other != tenant) == invariant.spans_tenants());
        for other_tenant in others {
            let scope = Scope {
                tenant,
                other_tenant,
                random: "",
            };
            let (user, request) = request(&invariant.permission, scope);
            forbidden.extend(
                ways(setup, &request)
                    .into_iter()
                    .map(|way| (user.clone(), way)),
            );
        }
    }
    Invariant { forbidden }
}

/// `request`, and each other request that does as much.
fn ways(setup: &Setup, request: &Request) -> Vec<Request> {
    let others: &[&str] = match (request.verb.as_str(), request.resource.as_str()) {
        ("get" | "create", stream) if STREAMS.contains(&stream) && request.api_group.is_empty() => {
            &["get", "create"]
        }
        ("update" | "patch", _) => &["update", "patch"],
        (_, resource) if resource.contains('/') || resource == "namespaces" => &[],
        ("get" | "list", _) => &["list", "watch"],
        ("delete", _) => &["deletecollection"],
        _ => &[],
    };
    let others = others
        .iter()
        .filter(|verb| **verb != request.verb)
        .map(|verb| {
            let mut other = request.clone();
            (*verb).clone_into(&mut other.verb);
            other
        });
    let suffices = |other: &Request| setup.manifests.release().also_needs(other).is_none();
    [request.clone()]
        .into_iter()
        .chain(others.filter(suffices))
        .chain(constrained(setup, request))
        .collect()
}

/// For `impersonate`: the permission to take on the same identity for some requests.
fn constrained(setup: &Setup, request: &Request) -> Option<Request> {
    let mut modes = Impersonation::ALL.into_iter();
    let mode = modes.find(|mode| mode.resources().contains(&request.base_resource()))?;
    let is_refused = request.resource == "groups" && request.name == rbacproof_rbac::MASTERS;
    let has_modes = setup.manifests.release().has_constrained_impersonation();
    (request.verb == "impersonate" && has_modes && !is_refused).then(|| {
        let identity = mode.of(&request.resource).named(&request.name);
        identity.in_namespace(&request.namespace)
    })
}

/// Whether the server asks about this for constrained impersonation, or for a claim's status.
fn is_asked_from_1_36(setup: &Setup, request: &Request) -> bool {
    let release = setup.manifests.release();
    let is_of_mode = |mode: Impersonation| {
        let is_identity = request.verb == mode.verb()
            && request.api_group == Impersonation::GROUP
            && mode.resources().contains(&request.base_resource());
        is_identity || Rule::call_verbs().any(|verb| mode.on(verb) == request.verb)
    };
    (release.has_constrained_impersonation() && Impersonation::ALL.into_iter().any(is_of_mode))
        || (release.guards_claim_status() && is_part_of_claim_status(request))
}

/// Rejects a resource or scope that no server has.
pub(super) fn check(
    setup: &Setup,
    permission: &Permission,
    notes: &mut Notes,
) -> Result<(), Diagnostic> {
    let (target, catalog) = (&permission.target, setup.manifests.catalog());
    let mut scoped = target.clone();
    // A RoleBinding asks for `bind` on its ClusterRole in its own namespace.
    if permission.verb == "bind" {
        scoped.namespace = Text::default();
    }
    resources::check(&scoped, Extent::Collection, catalog, notes)?;
    let subresource = permission.subresource.as_deref();
    let path = format!("{}/{}", target.resource, subresource.unwrap_or_default());
    if !is_part_of_claim_status(&Request::resource(&permission.verb, &target.group, path)) {
        resources::check_subresource(target, subresource, catalog, notes);
    }
    Ok(())
}

/// Rules out a proof about a permission that no real request asks for: it would say nothing.
pub(super) fn doubt_idle(
    setup: &Setup,
    bound: &Bound,
    (user, request): &(User, Request),
    span: &Span,
    notes: &mut Notes,
) {
    let calls = || bound.calls().map(|(_, sent, _)| &sent.call);
    let written = Vec::from_iter(calls().filter_map(|call| call.object_in(&setup.policy)));
    let objects = || setup.policy.objects().chain(&written);
    let Request {
        verb,
        api_group: group,
        ..
    } = request;
    let (resource, subresource) = request
        .resource
        .split_once('/')
        .map_or((request.resource.as_str(), None), |(resource, part)| {
            (resource, Some(part))
        });
    let name = qualified(resource, group);

    let rules = || objects().flat_map(|object| &object.rules);
    let is_in_a_rule = || {
        rules().any(|rule| {
            rule.api_groups.contains(group)
                && rule
                    .resources
                    .iter()
                    .any(|it| it.split('/').next() == Some(resource))
        })
    };
    let is_called = || calls().any(|call| call.address.is(group, resource));
    let is_asked = ONLY_AUTHORIZED.iter().any(|(verbs, own, resources)| {
        verbs.contains(&verb.as_str()) && own == group && resources.contains(&resource)
    });
    // The kubelet has subresources of its own, and admission asks about `finalizers`.
    let is_unserved_part = subresource.is_some_and(|part| part == "finalizers" || name == "nodes");
    let problem = match setup
        .manifests
        .catalog()
        .route(group, resource, subresource, verb)
    {
        _ if is_asked || is_asked_from_1_36(setup, request) => None,
        _ if Verb::from_name(verb).is_none() => {
            let is_granted = rules().any(|rule| rule.verbs.contains(verb) && rule.allows(request));
            (!is_granted && !is_known_verb(verb, objects()))
                .then(|| format!("no request has the verb `{verb}`"))
        }
        Route::Served => None,
        Route::NoResource => Some(format!("the server does not serve `{name}`")),
        Route::NoSubresource | Route::NoVerb if is_unserved_part => None,
        Route::NoSubresource | Route::NoVerb => Some(format!(
            "the server has no `{verb}` on `{}`",
            request.resource
        )),
        Route::Unknown if is_in_a_rule() || is_called() => {
            notes.assume(span, &format!("the CRD {name} is installed"));
            None
        }
        Route::Unknown => Some(format!("no CRD, rule or step names the resource `{name}`")),
    };
    if let Some(problem) = problem.or_else(|| misspelt_account(setup, bound, user, objects())) {
        let doubt = Diagnostic::warning(
            ids::NEVER_MATCHES,
            format!("{problem}, so this says nothing about any real call"),
        );
        notes.doubt(
            span,
            doubt.help("correct it, or add the CRD or the ServiceAccount to the manifests"),
        );
    }
}

/// Other programs can ask the authorizer about verbs of their own, such as `use`.
fn is_known_verb<'a>(verb: &String, objects: impl Iterator<Item = &'a Object>) -> bool {
    let is_built_in = ONLY_AUTHORIZED
        .iter()
        .any(|(verbs, ..)| verbs.contains(&verb.as_str()));
    !is_built_in
        && objects
            .flat_map(|object| &object.rules)
            .any(|rule| rule.verbs.contains(verb))
}

/// A ServiceAccount that nothing else names, beside one of nearly its name.
fn misspelt_account<'a>(
    setup: &Setup,
    bound: &Bound,
    user: &User,
    objects: impl Iterator<Item = &'a Object>,
) -> Option<String> {
    let (namespace, name) = user.service_account()?;
    let created = bound
        .calls()
        .map(|(_, sent, _)| &sent.call.address)
        .filter(|it| it.is("", "serviceaccounts"));
    let declared = setup
        .manifests
        .others()
        .iter()
        .filter(|other| other.resource == "serviceaccounts");
    let subjects = objects.flat_map(|binding| {
        binding
            .subjects
            .iter()
            .filter_map(|subject| subject.user_name(&binding.namespace))
    });
    let known = (bound.tasks.iter().map(|task| task.user.name().to_owned()))
        .chain(created.map(|it| service_account_user(&it.namespace, &it.name)))
        .chain(declared.map(|it| service_account_user(&it.namespace, &it.name)))
        .chain(subjects)
        .chain([service_account_user(namespace, "default")]);
    let prefix = service_account_user(namespace, "");
    let known = Vec::from_iter(known.filter_map(|it| Some(it.strip_prefix(&prefix)?.to_owned())));
    let meant = closest(name, known.iter().map(String::as_str))
        .filter(|_| !known.iter().any(|it| it == name))?;
    Some(format!(
        "nothing else names the ServiceAccount `{name}`, though there is `{meant}`"
    ))
}
