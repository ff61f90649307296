//! Turns the needs of paired programs into distinct calls, each with its condition in this install.

use indexmap::{IndexMap, IndexSet};
use rbacproof_code::{Action, Formula, Guard, Need, Scope, Truth};
use rbacproof_rbac::{Catalog, Request};
use rbacproof_source::Span;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::account::{Account, Asked, Cluster, Spot};
use crate::grants;
use crate::pairing::Paired;
use crate::process::Process;
use crate::protocol::{Call, Placed, When};
use crate::resources::Resolved;
use crate::witness::{Decision, Witness};

/// The identity of a call: needs with equal keys are merged.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key<'r> {
    action: &'r Action,
    resource: Resolved,
    subresource: &'r str,
    only_if: Option<&'static str>,
    is_tolerated: bool,
    set_aside: Option<&'r str>,
    /// For a call that this install turns off, the setting that does.
    off_by: Option<String>,
    /// Roles that are written in different places are different roles.
    role_at: Option<&'r Span>,
}

/// A distinct call, before its condition is decided.
pub(crate) struct Merged {
    pub account: Account,
    pub action: Action,
    pub resource: Resolved,
    pub subresource: String,
    pub spot: Spot,
    pub spans: IndexSet<Span, FxBuildHasher>,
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
        }
    }
}

/// A call with what its condition is made of.
struct Open {
    call: Merged,
    /// Its own permissions: for a rule of a role, those that the rule grants.
    permissions: Vec<Request>,
    formula: Formula,
    guards: Vec<Guard>,
    only_if: Option<&'static str>,
    /// When each controller runs that is for this kind, if the install defines the kind.
    controllers: Vec<Truth>,
}

/// The calls of all of a form's processes, and the places where a binding's role is not known.
pub(crate) fn of(cluster: Cluster, processes: &mut [Paired]) -> (Vec<Call>, Vec<Span>) {
    let (mut calls, mut unknown_roles) = (Vec::new(), Vec::new());
    for index in 0..processes.len() {
        let own = &processes[index].process;
        let siblings = processes
            .iter()
            .map(|it| &it.process)
            .filter(|it| it.program == own.program && it.accounts != own.accounts);
        let of_siblings = siblings
            .flat_map(Process::certain_needs)
            .map(|need| (&need.at, &need.target));
        // What a setting turns off here, and on in another workload, is that workload's job.
        let of_siblings = FxHashSet::from_iter(of_siblings);
        let needs = own
            .needs
            .needs
            .iter()
            .filter(|need| match own.evaluation.truth(need.guard) {
                Truth::Never => false,
                Truth::Where(Formula::TRUE) => true,
                _ => !of_siblings.contains(&(&need.at, &need.target)),
            });
        let needs = Vec::from_iter(needs);
        let Paired {
            process, is_guess, ..
        } = &mut processes[index];
        let open = merge(cluster, process, needs);
        let decided = grants::join_rules(decide(cluster, process, open));
        for call in &decided {
            let bound = grants::bound_role(cluster, call, &decided);
            unknown_roles.extend(
                call.spans
                    .first()
                    .filter(|_| bound == Some(grants::Bound::Unknown))
                    .cloned(),
            );
            let mut call = finish(cluster, call, bound, calls.len());
            call.is_guess = *is_guess;
            calls.push(call);
        }
    }
    (calls, unknown_roles)
}

fn merge(cluster: Cluster, process: &mut Process, needs: Vec<&Need>) -> Vec<Open> {
    let mut resolved = FxHashMap::default();
    let mut distinct = IndexMap::<Key, Vec<&Need>, FxBuildHasher>::default();
    for need in needs {
        let resource = resolved
            .entry(&need.target)
            .or_insert_with(|| cluster.resources.resolve(&need.target));
        let Some(resource) = resource.clone() else {
            continue;
        };
        let key = Key {
            action: &need.action,
            resource,
            subresource: &need.subresource,
            only_if: need.only_if,
            is_tolerated: need.is_tolerated,
            set_aside: need.set_aside.as_deref(),
            off_by: process
                .evaluation
                .why_off(need.guard)
                .map(|(setting, _)| setting),
            role_at: matches!(need.action, Action::Grant(..)).then_some(&need.at),
        };
        distinct.entry(key).or_default().push(need);
    }
    let mut all = Vec::new();
    for (key, needs) in &distinct {
        let mut formula = Formula::FALSE;
        for need in needs {
            if let Truth::Where(own) = process.evaluation.truth(need.guard) {
                formula = process.evaluation.formulas.or(formula, own);
            }
        }
        let asked = Asked {
            action: key.action,
            resource: &key.resource,
            subresource: key.subresource,
        };
        let Some((account, action, spot)) = process.least_refused(cluster, asked) else {
            continue;
        };
        // The places where it is certain come first, since a report shows the first few.
        let mut needs = needs.clone();
        needs.sort_by_key(|need| {
            process.evaluation.truth(need.guard) != Truth::Where(Formula::TRUE)
        });
        let is_own = Catalog::shared()
            .get(&key.resource.group, &key.resource.plural)
            .is_none()
            && cluster
                .manifests
                .catalog()
                .get(&key.resource.group, &key.resource.plural)
                .is_some();
        let call = Merged {
            account: account.clone(),
            action,
            resource: key.resource.clone(),
            subresource: key.subresource.to_owned(),
            spot,
            spans: needs
                .iter()
                .flat_map(|need| [&need.at].into_iter().chain(&need.caller))
                .cloned()
                .collect(),
            when: process
                .evaluation
                .why_off(needs[0].guard)
                .map(|(setting, words)| When {
                    words,
                    off_by: Some(setting),
                }),
            is_tolerated: key.is_tolerated,
            set_aside: key.set_aside.map(String::from),
        };
        let controlled = needs.iter().filter(|need| need.is_controlled && is_own);
        all.push(Open {
            permissions: grants::granted_by(&call.action)
                .unwrap_or_else(|| call.asked().requests()),
            formula,
            guards: needs.iter().map(|need| need.guard).collect(),
            only_if: key.only_if,
            controllers: controlled
                .map(|need| process.evaluation.truth(need.guard))
                .collect(),
            call,
        });
    }
    all
}

/// Gives each call its condition, and leaves out those that add nothing to a certain one.
fn decide(cluster: Cluster, process: &mut Process, all: Vec<Open>) -> Vec<Merged> {
    let Process {
        evaluation,
        accounts,
        ..
    } = process;
    let allows = |request: &Request| {
        accounts
            .iter()
            .any(|account| account.may_somewhere(cluster.policy, request))
    };
    let mut needed = IndexMap::<Request, Formula, FxBuildHasher>::default();
    for open in all.iter().filter(|open| open.only_if.is_none()) {
        for permission in &open.permissions {
            let formula = needed.entry(permission.clone()).or_insert(Formula::FALSE);
            *formula = evaluation.formulas.or(*formula, open.formula);
        }
    }
    let mut witness = Witness::default();
    for (permission, formula) in needed
        .iter()
        .filter(|(_, formula)| **formula != Formula::TRUE)
    {
        witness.add_permission(evaluation, permission, allows(permission), *formula);
    }
    for truth in all.iter().flat_map(|open| &open.controllers) {
        if let Truth::Where(runs) = truth {
            witness.add_controller(evaluation, *runs);
        }
    }
    let mut decided = Vec::new();
    for Open {
        mut call,
        permissions,
        formula,
        guards,
        only_if,
        ..
    } in all
    {
        if call.when.is_none() {
            match witness.decide(evaluation, formula, &permissions, allows) {
                Decision::Certain => {}
                Decision::AsksFirst => call.is_tolerated = true,
                Decision::Open(unknown) => {
                    call.when = Some(When::new(evaluation.why_unknown(&guards, unknown)))
                }
            }
        }
        call.when = match (call.when, only_if) {
            (Some(when), Some(also)) => Some(When {
                words: format!("{}, and {also}", when.words),
                ..when
            }),
            (when, also) => when.or(also.map(When::new)),
        };
        decided.push(call);
    }
    // A program that expects to be refused a resource may well not go on to its other calls there.
    let is_denied = |call: &Merged| {
        call.is_tolerated
            && call.resource.plural != "events"
            && !call.account.holds_any(cluster.policy, &call.resource)
    };
    let denied = FxHashSet::from_iter(
        decided
            .iter()
            .filter(|it| is_denied(it))
            .map(|it| it.resource.clone()),
    );
    for call in decided
        .iter_mut()
        .filter(|it| !it.is_tolerated && denied.contains(&it.resource))
    {
        call.when.get_or_insert(When::new(
            "the program gets here, though it expects a refusal of another call for this resource",
        ));
    }
    let identity = |call: &Merged| {
        (
            call.action.clone(),
            call.resource.clone(),
            call.subresource.clone(),
            call.set_aside.clone(),
        )
    };
    let certain = decided
        .iter()
        .filter(|call| call.when.is_none() && !call.is_tolerated);
    let certain = FxHashSet::from_iter(certain.map(identity));
    decided.retain(|call| {
        call.when.is_none() && !call.is_tolerated || !certain.contains(&identity(call))
    });
    decided
}

fn finish(cluster: Cluster, call: &Merged, bound: Option<grants::Bound>, number: usize) -> Call {
    let account = &call.account;
    let action = match &call.action {
        Action::Grant(verb, name, rules) => {
            Action::Grant(*verb, name.clone(), account.naming(cluster.policy, rules))
        }
        other => other.clone(),
    };
    let asked = Asked {
        action: &action,
        ..call.asked()
    };
    let mut spot = if action == call.action && !matches!(action, Action::Grant(..)) {
        call.spot.clone()
    } else {
        account.best_spot(cluster.policy, asked)
    };
    let mut when = call.when.clone();
    if account.borrows_from_election(cluster.policy, asked, &spot) {
        let namespace = spot.namespace.take().unwrap_or_default();
        let allowed = "the role for leader election allows the call";
        when.get_or_insert(When::new(format!(
            "the object is outside `{namespace}`, where {allowed}"
        )));
    }
    let placed = Placed {
        asked,
        spot,
        number,
        bound,
    };
    let permissions = grants::permissions(cluster, account, &placed);
    let mut refused = permissions
        .iter()
        .filter(|(_, is_granted)| !is_granted)
        .peekable();
    let is_in_one_namespace =
        call.resource.is_namespaced && action != Action::Informer(Scope::Cluster);
    if is_in_one_namespace
        && refused.peek().is_some()
        && refused.all(|(it, _)| cluster.companions.grant(account, it))
    {
        when.get_or_insert(When::new(
            "the object is in a namespace without the RoleBinding that another form adds",
        ));
    }
    Call::new(call, &placed, when, permissions)
}
