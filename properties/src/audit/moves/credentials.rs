//! Moves that end in being somebody else.

use rbacproof_rbac::Request;

use super::{Choice, Gain, Move};
use crate::audit::holder::{Holder, Scope};
use crate::audit::{Means, Target, Technique};
use crate::danger::{
    Access, CREATE_TOKEN, EDIT, ENTER_NODE, ENTER_POD, READ_SECRETS, RUN_WORKLOAD,
};

const CERTIFICATES: &str = "certificates.k8s.io";

pub(super) fn moves<'a>(holder: &Holder<'a>) -> Vec<Move<'a>> {
    let mut moves = impersonate_outsiders(holder);
    moves.extend(certificate(holder).into_iter().flatten());
    for scope in holder.namespaces() {
        let tokens = CREATE_TOKEN.requests().map(|it| (Technique::Token, it));
        let masks = [(Technique::Impersonate, impersonate("serviceaccounts"))];
        // Both show the ServiceAccount's name to the authorizer.
        for (technique, request) in tokens.chain(masks) {
            for means in holder.can_for_names(&request, scope) {
                let choice = match means.request.name.clone() {
                    name if name.is_empty() => Choice::Account(scope),
                    name => Choice::NamedAccount(scope, name),
                };
                moves.push(Move::new(technique, vec![means], Gain::Any(choice)));
            }
        }
        moves.extend(workload(holder, scope));
        moves.extend(token_secret(holder, scope));
        moves.extend(exec(holder, scope));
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
    // A `create` shows no name, so a rule with names allows none.
    let mut creations = requests(&RUN_WORKLOAD).filter(|request| request.verb == "create");
    let mut edits = requests(&RUN_WORKLOAD).filter(|request| request.verb != "create");
    let (means, assumes) = match creations.find_map(|request| holder.can(request, scope)) {
        Some(means) => (means, None),
        None => (
            edits.find_map(|request| holder.can_for_names(&request, scope).pop())?,
            Some("such a workload exists"),
        ),
    };
    let gain = Gain::Any(Choice::Account(scope));
    Some(Move {
        assumes,
        ..Move::new(Technique::Workload, vec![means], gain)
    })
}

/// The token controller fills in a Secret of the right type for any ServiceAccount. Since
/// Kubernetes 1.24 it makes none unasked.
fn token_secret<'a>(holder: &Holder<'a>, scope: Scope<'a>) -> Option<Move<'a>> {
    let create = holder.can(Request::resource("create", "", "secrets"), scope);
    let assumes = create.is_none().then_some("its token is kept in a Secret");
    let read = first(holder, &[READ_SECRETS], scope)?;
    let means = create.into_iter().chain([read]).collect();
    let gain = Gain::Any(Choice::Account(scope));
    Some(Move {
        assumes,
        ..Move::new(Technique::TokenSecret, means, gain)
    })
}

fn exec<'a>(holder: &Holder<'a>, scope: Scope<'a>) -> Option<Move<'a>> {
    let pod = requests(&ENTER_POD).find_map(|request| holder.can_for_names(&request, scope).pop());
    let means = pod.or_else(|| first(holder, &[ENTER_NODE], Scope::Cluster))?;
    let gain = Gain::Any(Choice::PodAccount(scope));
    Some(Move {
        assumes: Some("a pod in reach runs as it"),
        ..Move::new(Technique::Exec, vec![means], gain)
    })
}

fn first(holder: &Holder<'_>, accesses: &[Access], scope: Scope<'_>) -> Option<Means> {
    requests(accesses).find_map(|request| holder.can(request, scope))
}

fn requests(accesses: &[Access]) -> impl Iterator<Item = Request> {
    accesses.iter().flat_map(Access::requests)
}
