//! Server-side apply: what it takes away, and when it conflicts.

use rbacproof_rbac::Status;
use rbacproof_source::Diagnostic;

use super::plan::Phase;
use super::{Planner, Query};
use crate::api::parts::Part;
use crate::api::pattern::Mark;
use crate::api::reply::{Outcome, Reply};

pub(super) fn plan(planner: &mut Planner<'_>) {
    let Planner {
        setup, calls, call, ..
    } = *planner;
    let catalog = setup.manifests.catalog();
    // The loss of any other part changes no reply.
    let bears_on_reply =
        |part: &Part| call.stored_kind().is_some() || matches!(part, Part::Mark(Mark::Owner(_)));
    for part in call
        .left_out(calls.to(&call.address), catalog)
        .into_iter()
        .filter(bears_on_reply)
    {
        let is_kept = planner.fact(Query::Kept(part.clone()));
        planner.plan.left_out.push((part, is_kept));
    }
    if !call.applies() || call.force {
        return;
    }
    planner.assume(
        "an apply with `force: false` conflicts over no field but those that the input shows",
    );
    // Finalizers and owners are sets, in which managers cannot disagree.
    for part in call
        .parts(catalog)
        .into_iter()
        .filter(|part| !matches!(part, Part::Mark(_)))
    {
        let path = part.path();
        let message =
            format!("Apply failed with 1 conflict: conflict with another manager: {path}");
        let cause = Diagnostic::error(format!("another manager has given `{path}` another value"))
            .at(planner.span)
            .help("have the program force its apply or leave that field out, and then change the step to match");
        let conflict = Reply {
            outcome: Outcome::Failure,
            ..Status::new(409, message).into()
        };
        let conflict = conflict.because(cause);
        let is_free = planner.fact(Query::Uncontested(part));
        planner.require(Phase::Mutating, is_free, conflict);
    }
}
