//! Moves that obtain another identity.

use indexmap::IndexMap;
use rbacproof_properties::danger::{
    Access, CREATE_TOKEN, EDIT, ENTER_NODE, ENTER_POD, READ_SECRETS, RUN_WORKLOAD,
};
use rbacproof_rbac::{Other, Request};

use super::{Choice, Gain, Move};
use crate::holder::{Holder, Scope};
use crate::inventory::Inventory;
use crate::{Means, Target, Technique};

const CERTIFICATES: &str = "certificates.k8s.io";

pub(super) fn moves<'a>(holder: &Holder<'a>, inventory: &Inventory<'a>) -> Vec<Move<'a>> {
    let mut moves = impersonate_outsiders(holder);
    moves.extend(edit_workloads(holder, inventory));
    moves.extend(read_tokens(holder, inventory));
    moves.extend(certificate(holder).into_iter().flatten());
    for scope in holder.namespaces() {
        let tokens = CREATE_TOKEN.requests().map(|it| (Technique::Token, it));
        let masks = [(Technique::Impersonate, impersonate("serviceaccounts"))];
        // Both requests show the ServiceAccount's name to the authorizer, so `resourceNames` can limit them.
        for (technique, request) in tokens.chain(masks) {
            for means in holder.can_for_names(&request, scope) {
                let choice = Choice::of_account(scope, &means.request.name);
                moves.push(Move::new(technique, vec![means], Gain::Any(choice)));
            }
        }
        moves.extend(workload(holder, scope));
        moves.extend(token_secret(holder, scope));
        moves.extend(through_flux(holder, inventory, scope));
        moves.extend(exec(holder, scope).into_iter().flatten());
    }
    moves
}

fn impersonate(resource: &str) -> Request {
    Request::resource("impersonate", "", resource)
}

/// Users and groups. A user name that is a ServiceAccount's is authorized as `serviceaccounts`.
fn impersonate_outsiders<'a>(holder: &Holder<'a>) -> Vec<Move<'a>> {
    let users = holder.can_for_names(&impersonate("users"), Scope::Cluster);
    let accounts = |scope| holder.can_for_names(&impersonate("serviceaccounts"), scope);
    // The server refuses to impersonate a group without a user.
    let mut anybody = (users.iter().cloned())
        .chain(holder.namespaces().into_iter().flat_map(accounts))
        .take(1);

    let mut moves = Vec::new();
    if let Some(anybody) = anybody.next() {
        for means in holder.can_for_names(&impersonate("groups"), Scope::Cluster) {
            let gain = match means.request.name.as_str() {
                "" => Gain::Any(Choice::Group),
                name => Gain::Target(Target::Group(name.to_owned())),
            };
            let means = vec![means, anybody.clone()];
            moves.push(Move::new(Technique::Impersonate, means, gain));
        }
    }
    for means in &users {
        let gain = match means.request.name.as_str() {
            "" => Gain::Any(Choice::Person),
            name if name.starts_with("system:serviceaccount:") => continue,
            name => Gain::Target(Target::User(name.to_owned())),
        };
        moves.push(Move::new(Technique::Impersonate, vec![means.clone()], gain));
    }
    moves
}

/// A certificate can carry any user name. Admission refuses only the group `system:masters`.
fn certificate<'a>(holder: &Holder<'a>) -> Option<[Move<'a>; 2]> {
    let on = |verbs, resources| [Access::new(verbs, CERTIFICATES, resources)];
    let requests = &["certificatesigningrequests"];
    let approve = |signer| {
        let request = Request::resource("approve", CERTIFICATES, "signers").named(signer);
        holder.can(request, Scope::Cluster)
    };
    let first = |accesses: [Access; 1]| first(holder, &accesses, Scope::Cluster);
    let means = vec![
        first(on(&["create"], requests))?,
        first(on(EDIT, &["certificatesigningrequests/approval"]))?,
        approve("kubernetes.io/kube-apiserver-client").or_else(|| approve("kubernetes.io/*"))?,
    ];
    let choices = [Choice::Person, Choice::Account(Scope::AnyNamespace)];
    Some(choices.map(|choice| Move::new(Technique::Certificate, means.clone(), Gain::Any(choice))))
}

fn workload<'a>(holder: &Holder<'a>, scope: Scope<'a>) -> Option<Move<'a>> {
    let creations = requests(&RUN_WORKLOAD).filter(|request| request.verb == "create");
    let mut edits = requests(&RUN_WORKLOAD).filter(|request| request.verb != "create");
    let mut creations = creations.flat_map(|request| holder.can_for_names(&request, scope));
    let (means, assumes) =
        match creations.find_map(|create| by_create_or_apply(holder, create, scope)) {
            Some(means) => (means, None),
            None => (
                vec![edits.find_map(|request| holder.can_for_names(&request, scope).pop())?],
                Some("such a workload exists"),
            ),
        };
    let gain = Gain::Any(Choice::Account(scope));
    Some(Move {
        assumes,
        ..Move::new(Technique::Workload, means, gain)
    })
}

/// The authorizer sees no name in a `create`, so a grant that is limited by name can be used only through an
/// apply.
fn by_create_or_apply(holder: &Holder<'_>, create: Means, scope: Scope<'_>) -> Option<Vec<Means>> {
    if create.request.name.is_empty() {
        return Some(vec![create]);
    }
    let mut patch = create.request.clone();
    patch.verb = "patch".to_owned();
    Some(vec![create, holder.can(patch, scope)?])
}

/// The workloads that are known to exist. One in each namespace is enough.
fn edit_workloads<'a>(holder: &Holder<'a>, inventory: &Inventory<'a>) -> Vec<Move<'a>> {
    let edits = requests(&RUN_WORKLOAD).filter(|request| request.verb != "create");
    let is_held = |edit: &Request| {
        let mut scopes = holder.namespaces().into_iter();
        scopes.any(|scope| !holder.can_for_names(edit, scope).is_empty())
    };
    let mut moves = IndexMap::new();
    for edit in edits.filter(is_held) {
        let is_edited =
            |it: &&&Other| it.api_group == edit.api_group && it.resource == edit.resource;
        for workload in inventory.workloads.iter().filter(is_edited) {
            let scope = Scope::Namespace(&workload.namespace);
            if let Some(means) = holder.can(edit.clone().named(&workload.name), scope) {
                let gain = Gain::Any(Choice::Account(scope));
                moves
                    .entry(scope)
                    .or_insert(Move::new(Technique::Workload, vec![means], gain));
            }
        }
    }
    moves.into_values().collect()
}

/// Whoever writes a Kustomization or a HelmRelease names the account that applies it.
fn through_flux<'a>(
    holder: &Holder<'a>,
    inventory: &Inventory<'a>,
    scope: Scope<'a>,
) -> Vec<Move<'a>> {
    let mut moves = Vec::new();
    for applier in &inventory.appliers {
        let mut writes = ["create", "patch", "update"]
            .into_iter()
            .map(|verb| Request::resource(verb, applier.group, applier.resource));
        let Some(means) = writes.find_map(|it| {
            holder
                .can_for_names(&it, scope)
                .into_iter()
                .find(|it| it.request.verb != "create" || it.request.name.is_empty())
        }) else {
            continue;
        };
        let assumes = (means.request.verb != "create").then_some("such an object exists");
        let own = applier
            .fallback
            .map(|(namespace, name)| Choice::of_account(Scope::Namespace(namespace), name));
        let choices = own.into_iter().chain([Choice::Account(scope)]);
        moves.extend(choices.map(|it| Move {
            assumes,
            ..Move::new(Technique::GitOps, vec![means.clone()], Gain::Any(it))
        }));
    }
    moves
}

/// The token controller fills in a Secret of the right type for any ServiceAccount.
fn token_secret<'a>(holder: &Holder<'a>, scope: Scope<'a>) -> Option<Move<'a>> {
    let creations = holder.can_for_names(&Request::resource("create", "", "secrets"), scope);
    let means = creations.into_iter().find_map(|create| {
        let name = create.request.name.clone();
        let mut reads = READ_SECRETS
            .requests()
            .flat_map(|read| holder.can_for_names(&read, scope));
        let read = reads.find(|it| name.is_empty() || ["", &name].contains(&&*it.request.name))?;
        Some([by_create_or_apply(holder, create, scope)?, vec![read]].concat())
    })?;
    Some(Move::new(
        Technique::TokenSecret,
        means,
        Gain::Any(Choice::Account(scope)),
    ))
}

/// Since Kubernetes 1.24 a token is in a Secret only if somebody asks for that.
fn read_tokens<'a>(holder: &Holder<'a>, inventory: &Inventory<'a>) -> Vec<Move<'a>> {
    let moves = inventory.tokens.iter().filter_map(|(secret, account)| {
        let scope = Scope::Namespace(&secret.namespace);
        let mut reads = READ_SECRETS.requests();
        let means = reads.find_map(|read| holder.can(read.named(&secret.name), scope))?;
        let gain = Gain::Any(Choice::NamedAccount(scope, (*account).to_owned()));
        Some(Move::new(Technique::TokenSecret, vec![means], gain))
    });
    moves.collect()
}

/// Moves that run a command in a pod: one of the manifests, or one that something else may start.
fn exec<'a>(holder: &Holder<'a>, scope: Scope<'a>) -> [Option<Move<'a>>; 2] {
    let any =
        first(holder, &ENTER_POD, scope).or_else(|| first(holder, &[ENTER_NODE], Scope::Cluster));
    let named = || requests(&ENTER_POD).find_map(|it| holder.can_for_names(&it, scope).pop());
    let into = |choice, means| Move::new(Technique::Exec, vec![means], Gain::Any(choice));
    let maybe = any.clone().or_else(named).map(|means| Move {
        assumes: Some("a pod in reach runs as it"),
        ..into(Choice::PodAccount(scope), means)
    });
    [any.map(|means| into(Choice::Mounted(scope), means)), maybe]
}

fn first(holder: &Holder<'_>, accesses: &[Access], scope: Scope<'_>) -> Option<Means> {
    requests(accesses).find_map(|request| holder.can(request, scope))
}

fn requests(accesses: &[Access]) -> impl Iterator<Item = Request> {
    accesses.iter().flat_map(Access::requests)
}
