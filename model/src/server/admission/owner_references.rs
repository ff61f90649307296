//! OwnerReferencesPermissionEnforcement: setting an owner takes permissions of its own.

use rbacproof_rbac::Request;
use rbacproof_source::Diagnostic;

use super::{Phase, Planner};
use crate::api::parts::Part;
use crate::api::pattern::Mark;
use crate::api::reply::Reply;
use crate::server::{Fact, Handling, Query};
use crate::{Address, Call, Need, Plugin, Verb};

const NO_DELETE: &str = "cannot set an ownerRef on a resource you can't delete";
const NO_FINALIZERS: &str = "cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on";

pub(super) fn plan(planner: &mut Planner<'_>) -> Result<(), Diagnostic> {
    let Planner { setup, call, .. } = *planner;
    let is_on = (setup.admission).contains(&Plugin::OwnerReferencesPermissionEnforcement);
    if !is_on || !call.stores() {
        return Ok(());
    }
    let catalog = setup.manifests.catalog();
    let delete = Call::new(Verb::Delete, call.address.clone()).request();
    let dropped = planner
        .plan
        .left_out
        .iter()
        .filter(|(part, _)| matches!(part, Part::Mark(Mark::Owner(_))));
    let mut kept = Vec::from_iter(dropped.map(|(_, is_kept)| *is_kept));
    if call.replaces_list_of(&Mark::Owner(Address::default())) {
        kept.push(planner.fact(Query::KeepsOwners));
    }
    for is_kept in kept {
        require(planner, delete.clone(), NO_DELETE, move |request| {
            !request.creates() && !request.holds(is_kept)
        });
    }
    let can_adopt = call.verb != Verb::Create && !always_has_these_owners(planner);
    if (call.owner.is_none() && call.owner_references().is_empty())
        || !(can_adopt || call.may_create())
    {
        return Ok(());
    }
    // The plugin looks only at what changes. A reference of unknown kind is taken to be new.
    let lacks = |planner: &mut Planner<'_>, owner: Option<Address>| {
        Some(planner.fact(Query::NewOwner(owner.filter(|_| can_adopt)?)))
    };
    let adopts = move |request: &Handling<'_>, lacks: Option<Fact>| {
        can_adopt && lacks.is_none_or(|fact| request.holds(fact))
    };
    // controller-runtime's `SetControllerReference` always sets `blockOwnerDeletion`.
    let references = call.owner_references().iter();
    let owners = references
        .map(|reference| {
            (
                call.referent(reference, catalog),
                reference["blockOwnerDeletion"] == true,
            )
        })
        .chain(call.owner.clone().map(|owner| (Ok(owner), true)));
    let owners = Vec::from_iter(
        owners.map(|(owner, blocks)| (lacks(planner, owner.clone().ok()), owner, blocks)),
    );
    if can_adopt {
        let facts = Vec::from_iter(owners.iter().map(|(lacks, ..)| *lacks));
        require(planner, delete, NO_DELETE, move |request| {
            !request.creates() && facts.iter().any(|lacks| adopts(request, *lacks))
        });
    }
    for (lacks, owner, _) in owners.into_iter().filter(|(.., blocks)| *blocks) {
        let owner = owner?;
        let finalizers = format!("{}/finalizers", owner.resource);
        let update = Request::resource("update", &owner.api_group, finalizers);
        let update = update.named(&owner.name).in_namespace(&owner.namespace);
        require(planner, update, NO_FINALIZERS, move |request| {
            request.creates() || adopts(request, lacks)
        });
    }
    Ok(())
}

/// Whether the object has the call's owners from its creation, and no step takes one away.
fn always_has_these_owners(planner: &Planner<'_>) -> bool {
    let Planner {
        setup, calls, call, ..
    } = *planner;
    let writes = || calls.to(&call.address).iter();
    let is_remade = |owner: &Address| {
        planner.removes(owner) && calls.to(owner).iter().any(|other| other.creates())
    };
    writes().any(|other| other.creates())
        && setup.declared_labels(&call.address).is_none()
        && !call.owner.as_ref().is_some_and(is_remade)
        && writes().filter(|other| other.may_create()).all(|maker| {
            maker.owner_references() == call.owner_references() && maker.owner == call.owner
        })
}

fn require(
    planner: &mut Planner<'_>,
    request: Request,
    objection: &'static str,
    applies: impl Fn(&Handling<'_>) -> bool + Send + Sync + 'static,
) {
    let permission = planner.permission(request, Need::OwnerReference);
    planner.check(Phase::Validating, move |request| {
        if !applies(request) || (request.authorizer)(&permission) {
            return Ok(());
        }
        // The plugin prints the authorizer's reason and error, both empty for a plain no.
        let status = request.forbidden(&format!("{objection}: , <nil>"));
        Err(Reply::refusal(status, vec![permission.clone()]))
    });
}
