//! What the first pass makes: tasks and goals for each tenant, with no variable left in them.

use indexmap::IndexSet;
use rbacproof_rbac::{Request, User};
use rbacproof_source::Span;

use super::flow::Jumps;
use super::situation::Situation;
use crate::api::pattern::{Mark, Marks, Pattern};
use crate::machine::program::{Invariant, Purpose};
use crate::{Address, Call};

pub(super) struct Bound {
    pub actors: Vec<Actor>,
    pub tenants: Vec<String>,
    pub tasks: Vec<Task>,
    /// For each goal, its leaves for all tenants.
    pub goals: Vec<Vec<Leaf>>,
    pub invariants: Vec<Invariant>,
    /// The finalizers and owners that the manifests give to objects that can be deleted.
    pub declared: Vec<(Address, Vec<Mark>)>,
    /// The owners whose dependents the garbage collector looks after.
    pub removable_owners: IndexSet<Address>,
    pub controlled: Controlled,
}

/// What Kubernetes' own controllers mean for objects, besides the calls that they make.
#[derive(Default)]
pub(super) struct Controlled {
    /// The owners that are never there.
    pub absent_owners: IndexSet<Address>,
    /// The calls that controllers have made before the first step, for objects of the manifests.
    pub made_at_first: Vec<Call>,
    /// The objects that do not come with their namespace, because admission may refuse them.
    pub made_apart: IndexSet<Address>,
    /// The objects that do not go with their namespace, for the same reason.
    pub deleted_apart: IndexSet<Address>,
    pub holds: Vec<Hold>,
}

/// What keeps a deleted object from going, as a finalizer does.
#[derive(Clone)]
pub(super) struct Hold {
    pub object: Address,
    pub during: Situation,
    /// Completes "it stays while ".
    pub reason: String,
    pub span: Span,
}

#[derive(PartialEq)]
pub(super) struct Actor {
    pub name: String,
    pub reliable: bool,
}

pub(super) struct Task {
    pub actor: usize,
    pub tenant: usize,
    pub name: String,
    pub span: Span,
    /// Its position at first.
    pub start: usize,
    /// Where it goes when it has finished and is woken.
    pub wake_up: Jumps,
    pub user: User,
    pub ops: Vec<Op>,
    pub triggers: Vec<Pattern>,
}

pub(super) struct Op {
    /// What must hold for the step to be enabled.
    pub guard: Vec<Leaf>,
    pub call: Option<Sent>,
    pub jumps: Jumps,
    pub span: Span,
}

/// The call of a step, and what it is for.
pub(super) struct Sent {
    pub call: Call,
    pub purpose: Purpose,
    /// What the call sets and clears.
    pub marks: Marks,
    /// For a cached read, whose call is the informer's list: what it looks for in the cache.
    pub sought: Option<Pattern>,
}

impl Sent {
    pub(super) fn new(call: Call, purpose: Purpose) -> Self {
        Self {
            call,
            purpose,
            marks: Marks::new(),
            sought: None,
        }
    }
}

/// The smallest part of a condition.
pub(super) struct Leaf {
    pub claim: Claim,
    pub symptom: Option<String>,
}

pub(super) enum Claim {
    Done {
        task: usize,
        name: String,
    },
    Exists(Pattern),
    Gone(Pattern),
    Can(User, Request, Span),
    /// The object has owners, and all of them are gone.
    Orphaned(Address),
    /// A namespace lacks an object that it comes with.
    Missing(Address),
    /// A controller has something to do. The text says what it has waited for.
    Due(Situation, String),
}

impl Op {
    /// What the step looks for in an informer's cache.
    pub(super) fn cached(&self) -> Option<&Pattern> {
        let sent = self
            .call
            .as_ref()
            .filter(|sent| matches!(sent.purpose, Purpose::Informer))?;
        sent.sought
            .as_ref()
            .or_else(|| self.guard.last()?.claim.pattern())
    }
}

impl Bound {
    /// All that cached reads, waits, goals and `rerunOn` look for.
    pub(super) fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        let sought = self.calls().filter_map(|(_, sent, _)| sent.sought.as_ref());
        let guards = self
            .tasks
            .iter()
            .flat_map(|task| &task.ops)
            .flat_map(|op| &op.guard);
        let claimed = guards
            .chain(self.goals.iter().flatten())
            .filter_map(|leaf| leaf.claim.pattern());
        sought
            .chain(claimed)
            .chain(self.tasks.iter().flat_map(|task| &task.triggers))
    }

    /// Each object whose presence gives a controller work or holds another, and the step behind that.
    pub(super) fn watched_by_controllers(&self) -> impl Iterator<Item = (&Address, &Span)> {
        let ops = self.tasks.iter().flat_map(|task| &task.ops);
        let due = ops.filter_map(|op| match &op.guard.first()?.claim {
            Claim::Due(situation, _) => Some((situation, &op.span)),
            _ => None,
        });
        let holds = (self.controlled.holds.iter()).map(|hold| (&hold.during, &hold.span));
        due.chain(holds).flat_map(|(situation, span)| {
            (situation.objects().into_iter()).map(move |object| (object, span))
        })
    }

    /// Every call, with the number of its task and its place in the protocol.
    pub(super) fn calls(&self) -> impl Iterator<Item = (usize, &Sent, &Span)> {
        self.tasks.iter().enumerate().flat_map(|(index, task)| {
            let ops = task.ops.iter();
            ops.filter_map(move |op| Some((index, op.call.as_ref()?, &op.span)))
        })
    }
}

impl Claim {
    pub(super) fn pattern(&self) -> Option<&Pattern> {
        match self {
            Self::Exists(pattern) | Self::Gone(pattern) => Some(pattern),
            Self::Done { .. }
            | Self::Can(..)
            | Self::Orphaned(_)
            | Self::Missing(_)
            | Self::Due(..) => None,
        }
    }
}
