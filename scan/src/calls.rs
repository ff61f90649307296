//! Turns the needs of paired programs into distinct calls, each with its place and its condition in this install.

mod decide;
mod merge;

use std::collections::BTreeSet;

use indexmap::IndexSet;
use rbacproof_code::{Action, Formula, Need, Truth};
use rbacproof_source::Span;
use rustc_hash::{FxBuildHasher, FxHashSet};

pub(crate) use merge::as_written;

use crate::account::{Account, Asked, Cluster, Spot};
use crate::grants::{self, Bound};
use crate::order::Made;
use crate::pairing::Paired;
use crate::places::{Namespace, Place};
use crate::process::Process;
use crate::protocol::{Call, Placed, When};
use crate::resources::Resolved;

/// A distinct call, before it is checked.
#[derive(Clone)]
pub(crate) struct Merged {
    pub account: Account,
    pub action: Action,
    pub resource: Resolved,
    pub subresource: String,
    pub place: Place,
    /// The name of the role that it writes or binds, as a protocol spells it.
    pub role: Option<String>,
    pub spans: IndexSet<Span, FxBuildHasher>,
    pub libraries: BTreeSet<&'static str>,
    pub when: Option<When>,
    pub is_tolerated: bool,
    pub set_aside: Option<String>,
}

impl Merged {
    pub(crate) fn asked(&self) -> Asked<'_> {
        Asked {
            action: &self.action,
            resource: &self.resource,
            subresource: &self.subresource,
            binds: &[],
        }
    }
}

/// The calls of all of a form's processes, and the places where a binding's role is not known.
pub(crate) fn of(
    cluster: Cluster,
    made: &Made,
    processes: &mut [Paired],
) -> (Vec<Call>, Vec<Span>) {
    let (mut calls, mut unknown_roles) = (Vec::new(), Vec::new());
    for index in 0..processes.len() {
        let needs = own_needs(processes, index);
        let Paired {
            process, is_guess, ..
        } = &mut processes[index];
        let open = merge::merge(cluster, process, needs);
        let decided = grants::join_rules(decide::decide(cluster, process, open));
        for call in &decided {
            let bound = grants::bound_role(cluster, call, &decided);
            unknown_roles.extend(
                call.spans
                    .first()
                    .filter(|_| bound == Some(Bound::Unknown))
                    .cloned(),
            );
            let mut call = finish(cluster, made, call, bound, calls.len());
            call.is_guess = *is_guess;
            calls.push(call);
        }
    }
    (calls, unknown_roles)
}

/// The needs of a process. What a setting turns off in it, and on in another workload, is that workload's job.
fn own_needs<'r>(processes: &[Paired<'r>], index: usize) -> Vec<&'r Need> {
    let own = &processes[index].process;
    let siblings = processes
        .iter()
        .map(|it| &it.process)
        .filter(|it| it.program == own.program && it.accounts != own.accounts);
    let of_siblings = FxHashSet::from_iter(
        siblings
            .flat_map(Process::certain_needs)
            .map(|need| (&need.at, &need.target)),
    );
    let needs = own
        .needs
        .needs
        .iter()
        .filter(|need| match own.evaluation.truth(need.guard) {
            Truth::Never => false,
            Truth::Where(Formula::TRUE) => true,
            _ => !of_siblings.contains(&(&need.at, &need.target)),
        });
    needs.collect()
}

fn finish(
    cluster: Cluster,
    made: &Made,
    call: &Merged,
    bound: Option<Bound>,
    number: usize,
) -> Call {
    let account = &call.account;
    let action = match &call.action {
        Action::Grant(verb, rules) => Action::Grant(*verb, account.naming(cluster.policy, rules)),
        other => other.clone(),
    };
    let binds = bound
        .as_ref()
        .map(|it| it.rules(cluster.policy).to_vec())
        .unwrap_or_default();
    let asked = Asked {
        action: &action,
        binds: &binds,
        ..call.asked()
    };
    let mut spot = account.locate(cluster.policy, asked, &call.place);
    let mut doubt = spot.is_one_of_several.then(|| where_refused(&spot));
    if *call.place.namespace() == Namespace::Unknown
        && account.borrows_from_election(cluster.policy, asked, &spot)
    {
        doubt = Some(format!(
            "the object is outside `{}`, where the role for leader election allows the call",
            spot.namespace.as_str()
        ));
        spot.namespace = Namespace::New;
    }
    let placed = Placed {
        asked,
        spot,
        number,
        bound,
    };
    let mut permissions = grants::permissions(cluster.policy, account, &placed);
    let mut is_granted_by_program = false;
    if permissions.iter().any(|(_, is_granted)| !is_granted) {
        if let Some(granted) = made
            .surely_grants(call, &placed)
            .filter(|it| *it != permissions)
        {
            (permissions, is_granted_by_program) = (granted, true);
        }
        let mut refused = permissions
            .iter()
            .filter(|(_, is_granted)| !is_granted)
            .peekable();
        if refused.peek().is_none() {
            doubt = None;
        } else if made.may_grant(call, &placed) {
            doubt = Some("a program has not made its binding for this call there first".to_owned());
        } else if placed.spot.namespace != Namespace::All
            && refused.all(|(it, _)| cluster.companions.grant(account, it))
        {
            doubt = Some(
                "the object is in a namespace without the RoleBinding that another form adds"
                    .to_owned(),
            );
        }
    }
    let when = call.when.clone().or(doubt.map(When::new));
    let mut call = Call::new(call, &placed, when, permissions);
    call.is_granted_by_program = is_granted_by_program;
    call
}

/// The condition of a call that is refused in only some of the namespaces that it may be made in.
fn where_refused(spot: &Spot) -> String {
    match &spot.namespace {
        Namespace::Named(name) => format!("the call is made in `{name}`"),
        Namespace::All => "the call is made for all namespaces".to_owned(),
        Namespace::New | Namespace::Unknown => {
            "the call is made outside the namespaces where it is granted".to_owned()
        }
    }
}
