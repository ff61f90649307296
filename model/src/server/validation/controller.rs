//! An object has at most one controller among its owners.

use indexmap::IndexSet;
use rbacproof_rbac::Catalog;
use rbacproof_source::Diagnostic;

use super::{ELIDED, invalid_object};
use crate::api::pattern::Mark;
use crate::api::reply::Reply;
use crate::server::admission::text;
use crate::server::plan::Phase;
use crate::server::{Planner, Query};
use crate::{Address, Call, Verb};

pub(super) fn plan(planner: &mut Planner<'_>) {
    let Planner {
        setup, calls, call, ..
    } = *planner;
    let catalog = setup.manifests.catalog();
    let named = |owner: &Address| format!("{}/{}", setup.resource(owner).kind, owner.name);
    let references = call.owner_references().iter();
    let mut sent = Vec::from_iter(
        (references.filter(|it| it["controller"] == true))
            .map(|it| format!("{}/{}", text(&it["kind"]), text(&it["name"]))),
    );
    let added = call.owner.as_ref().map(named);
    sent.extend(added.filter(|owner| !sent.contains(owner)));
    let own = match sent.as_slice() {
        [] => return,
        [own] => own,
        [first, second, ..] => {
            let refusal = refusal(planner, first, second);
            return planner.check(Phase::Metadata, move |_| Err(refusal.clone()));
        }
    };
    if !call.modifies() {
        return;
    }
    let declared = Call {
        body: setup.declared_body(&call.address),
        ..Call::new(Verb::Create, call.address.clone())
    };
    // An apply replaces what only its own manager has applied.
    let writes = calls.to(&call.address).iter().copied().chain([&declared]);
    let is_rival = |write: &Call, owner: &Address| {
        named(owner) != *own || (call.applies() && write.field_manager != call.field_manager)
    };
    let mut rivals = IndexSet::new();
    for write in writes.filter(|write| write.stores()) {
        rivals.extend(controllers(write, catalog).filter(|owner| is_rival(write, owner)));
    }
    rivals.retain(|rival| !call.replaces_list_of(&Mark::Owner(rival.clone())));
    for rival in rivals {
        let refusal = refusal(planner, &named(&rival), own);
        let is_free = planner.fact(Query::NoOtherReference(rival));
        planner.require(Phase::Metadata, is_free, refusal);
    }
}

fn controllers<'a>(call: &'a Call, catalog: &'a Catalog) -> impl Iterator<Item = Address> + 'a {
    let references = call.owner_references().iter();
    let in_body = references.filter(|it| it["controller"] == true);
    (in_body.filter_map(|it| call.referent(it, catalog).ok())).chain(call.owner.clone())
}

fn refusal(planner: &Planner<'_>, first: &str, second: &str) -> Reply {
    let why = format!(
        "metadata.ownerReferences: Invalid value: {ELIDED}: Only one reference can have Controller set to true. Found \"true\" in references for {first} and {second}"
    );
    let address = &planner.call.address;
    let cause = Diagnostic::error(format!("{address} would have two controllers, {first} and {second}"))
        .at(planner.span)
        .help("have the program make one of them a plain owner, and list that in the body's `ownerReferences`");
    Reply::from(invalid_object(planner, &why)).because(cause)
}
