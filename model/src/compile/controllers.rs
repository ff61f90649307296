//! Kubernetes' own controllers, which join a protocol that gives them something to do.
//!
//! `docs/how-it-works/api-server.md` lists them all, each with what is modelled, assumed or unknown.

mod children;
mod collector;
mod evictions;
mod expiry;
mod known;
mod namespaces;
mod protection;
mod tokens;
mod workloads;

use rbacproof_rbac::{User, service_account_user};
use rbacproof_source::{Diagnostic, Span, ids};

use super::bound::{Actor, Bound, Claim, Leaf, Op, Sent, Task};
use super::{Notes, declared, flow};
use crate::api::pattern::Mark;
use crate::machine::program::Purpose;
use crate::{Address, Call, Setup};

/// A call that takes objects away: its address, its tenant and its step.
type Removal = (Address, usize, Span);

/// Each controller comes after those whose calls can give it work.
pub(super) fn add(setup: &Setup, bound: &mut Bound, notes: &mut Notes) -> Result<(), Diagnostic> {
    workloads::add(setup, bound, notes);
    tokens::add(setup, bound, notes);
    let mut removals = removals(bound);
    removals.extend(collector::absent_owners(setup, bound, notes));
    if !removals.is_empty() {
        let declared = declared::marked(setup);
        collector::collect(bound, &declared, &mut removals, notes)?;
        collector::doubt_unknown_owners(setup, bound, &removals, notes);
        keep_marks(bound, declared, &removals, notes);
        protection::add(setup, bound, &removals, notes);
        evictions::judge(setup, bound, notes);
    }
    expiry::judge(setup, bound, &removals, notes);
    namespaces::add(setup, bound, &removals, notes);
    Ok(())
}

fn removals(bound: &Bound) -> Vec<Removal> {
    let calls = bound.calls().filter(|(_, sent, _)| sent.call.removes());
    let removals = calls.map(|(task, sent, span)| {
        let tenant = bound.tasks[task].tenant;
        (sent.call.address.clone(), tenant, span.clone())
    });
    removals.collect()
}

/// Has the state follow the finalizers and owners of the declared objects that can be deleted.
fn keep_marks(
    bound: &mut Bound,
    declared: Vec<(Address, Vec<Mark>)>,
    removals: &[Removal],
    notes: &mut Notes,
) {
    for (address, mut marks) in declared {
        let Some((.., step)) = removals
            .iter()
            .find(|(removed, ..)| removed.takes(&address))
        else {
            continue;
        };
        if address.rbac_kind().is_some()
            && marks.iter().any(|mark| matches!(mark, Mark::Finalizer(_)))
        {
            let message = format!(
                "this deletes {address}, and a finalizer on a role or binding is not modelled"
            );
            let doubt = Diagnostic::warning(ids::UNCOLLECTED, message);
            notes.doubt(step, doubt.help("take the finalizer out of the manifests"));
            marks.retain(|mark| matches!(mark, Mark::Owner(_)));
        }
        bound.declared.push((address, marks));
    }
}

/// The user of a controller that has a ServiceAccount of its own.
fn account(name: &str) -> User {
    User::named(service_account_user("kube-system", name))
}

/// Says what a controller does that the model cannot follow. `help` completes "To get a verdict, ".
fn unfollowed(message: String, help: &str) -> Diagnostic {
    Diagnostic::warning(ids::BUILT_IN_CONTROLLER, message).help(help)
}

/// A call that a controller makes whenever a claim holds.
struct Job<'a> {
    name: &'a str,
    tenant: usize,
    when: Claim,
    call: Call,
    span: &'a Span,
}

impl Job<'_> {
    fn give_to(self, bound: &mut Bound, controller: &str, user: User) {
        let wanted = Actor {
            name: controller.to_owned(),
            reliable: true,
        };
        let actor = bound
            .actors
            .iter()
            .rposition(|actor| *actor == wanted)
            .unwrap_or_else(|| {
                bound.actors.push(wanted);
                bound.actors.len() - 1
            });
        let number = bound
            .tasks
            .iter()
            .filter(|task| task.actor == actor)
            .count()
            + 1;
        let owner = self.call.owner.clone().map(|it| (Mark::Owner(it), true));
        let op = Op {
            guard: vec![Leaf {
                claim: self.when,
                symptom: None,
            }],
            call: Some(Sent {
                marks: Vec::from_iter(owner),
                ..Sent::new(self.call, Purpose::Plain)
            }),
            jumps: flow::endless(),
            span: self.span.clone(),
        };
        bound.tasks.push(Task {
            actor,
            tenant: self.tenant,
            name: format!("{}-{number}", self.name),
            span: self.span.clone(),
            start: 0,
            wake_up: flow::endless(),
            user,
            ops: vec![op],
            triggers: Vec::new(),
        });
    }
}
