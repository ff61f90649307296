//! A protocol compiled for a number of tenants: tasks as tables of operations.

use std::sync::Arc;

use rbacproof_rbac::{Request, User};
use rbacproof_source::{Diagnostic, Span};

use crate::api::pattern::Pattern;
use crate::api::reply::Outcome;
use crate::machine::change::{Change, Changes};
use crate::machine::state::{Field, State, Test};
use crate::machine::store::{Assumption, Slot};
use crate::server::{Plan, Start};
use crate::{Assumed, Call, Continuation, Faults, InjectedFaults, RequiredPermission};

pub(crate) struct Program {
    pub actors: Vec<Actor>,
    pub tasks: Vec<Task>,
    pub slots: Vec<Slot>,
    pub initial: State,
    /// Every field of a state but the number of its policy.
    pub fields: Vec<Field>,
    pub goals: Vec<Goal>,
    /// All that cached reads, waits, goals and `rerunOn` look for.
    pub patterns: Vec<Pattern>,
    pub invariants: Vec<Invariant>,
    /// For each `can` of a condition: a field that is set while the policy in force allows it.
    pub permissions: Vec<(Field, User, Request)>,
    /// The fields that only count how stale a read can be. A lower count allows fewer faults.
    pub history: Vec<Field>,
    /// The namespaces that have tasks.
    pub tenants: Vec<String>,
    pub assumptions: Vec<Assumption>,
    /// Those objects, and all else that is assumed.
    pub assumed: Vec<Assumed>,
    pub warnings: Vec<Diagnostic>,
    /// Reasons why a search that finds nothing wrong is still no proof.
    pub doubts: Vec<Diagnostic>,
    /// Why not even a counterexample can be trusted.
    pub undecided: Option<Diagnostic>,
}

impl Program {
    /// The position of `task` at first, and after a restart.
    pub(crate) fn start(&self, task: &Task) -> usize {
        self.initial.get(task.position)
    }

    /// Every exchange with the server, and the task that makes it.
    pub(crate) fn exchanges(&self) -> impl Iterator<Item = (&Task, &Exchange)> {
        self.tasks.iter().flat_map(|task| {
            task.ops
                .iter()
                .filter_map(move |op| Some((task, op.exchange.as_ref()?)))
        })
    }
}

pub(crate) struct Actor {
    pub name: String,
    /// Its tasks for all tenants.
    pub tasks: Vec<usize>,
}

/// One tenant's copy of a task.
pub(crate) struct Task {
    pub actor: usize,
    pub tenant: usize,
    pub name: String,
    pub user: User,
    pub faults: Faults,
    /// The index in `ops` at which the task stands.
    pub position: Field,
    /// The steps; then the informers of `rerunOn`, which run before each pass; then "done" and "aborted".
    pub ops: Vec<Op>,
    /// Set when an object under `rerunOn` has changed since this pass began.
    pub woken: Option<Field>,
    /// The slots of the objects that it creates under generated names.
    pub generated: Vec<usize>,
    /// What happens to those objects when it starts over, and so forgets their names.
    pub end_pass: Vec<Change>,
}

impl Task {
    pub(crate) fn done(&self) -> usize {
        self.ops.len() - 2
    }

    #[inline]
    pub(crate) fn op(&self, state: &State) -> &Op {
        &self.ops[state.get(self.position)]
    }
}

/// What a task does at one position.
pub(crate) struct Op {
    /// The task is enabled while this holds.
    pub guard: Test,
    /// The guard in words.
    pub awaits: Option<String>,
    pub exchange: Option<Exchange>,
    /// What a true answer does to the fields of [`Program::history`], before the call's own changes.
    pub observes: Vec<Change>,
    /// The stale answers that it can get.
    pub stale: Vec<Stale>,
    /// Where each [`Outcome`] leads.
    pub jumps: [Jump; Outcome::ALL.len()],
    pub span: Span,
}

/// A way in which a step can go by what is no longer, or not yet, so.
#[derive(Clone)]
pub(crate) struct Stale {
    /// When that can happen. It takes the place of the step's guard.
    pub when: Test,
    /// The fact of the call that comes out the other way. With none, a wait ends too soon.
    pub fact: Option<usize>,
    /// What it does in place of [`Op::observes`].
    pub changes: Vec<Change>,
}

impl Op {
    /// What must hold for the step to be taken in this way.
    #[inline]
    pub(crate) fn guard_for(&self, injected: InjectedFaults) -> &Test {
        injected
            .stale
            .map_or(&self.guard, |index| &self.stale[index].when)
    }

    /// Each list that [`Self::reading`] can give.
    pub(crate) fn readings(&self) -> impl Iterator<Item = &[Change]> {
        [self.observes.as_slice()]
            .into_iter()
            .chain(self.stale.iter().map(|it| it.changes.as_slice()))
    }

    /// One for each of its stale answers.
    pub(crate) fn stale_faults(&self) -> impl Iterator<Item = InjectedFaults> {
        (0..self.stale.len()).map(|index| InjectedFaults {
            stale: Some(index),
            ..InjectedFaults::default()
        })
    }

    /// The fact that `injected` turns round.
    #[inline]
    pub(crate) fn stale_fact(&self, injected: InjectedFaults) -> Option<usize> {
        self.stale[injected.stale?].fact
    }

    /// What the step does besides the changes of its call, when it ends in `outcome`.
    #[inline]
    pub(crate) fn reading(&self, injected: InjectedFaults, outcome: Outcome) -> &[Change] {
        match injected.stale {
            Some(index) => &self.stale[index].changes,
            None if outcome == Outcome::Failure => &[],
            None => &self.observes,
        }
    }

    #[inline]
    pub(crate) fn jump(&self, outcome: Outcome) -> Jump {
        self.jumps[outcome as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Jump {
    pub to: usize,
    pub continuation: Continuation,
}

/// A call, with all that the server needs to answer it.
pub(crate) struct Exchange {
    /// Numbers the program's exchanges from zero.
    pub index: usize,
    /// The task that makes it.
    pub task: usize,
    pub call: Call,
    pub purpose: Purpose,
    pub plan: Plan,
    /// The test for each fact that the reply depends on. The first is whether the object is there.
    pub facts: Vec<Test>,
    /// The one object that it is about, if it names one.
    pub slot: Option<usize>,
    pub changes: Changes,
}

impl Exchange {
    /// Whether each of its facts holds in `state`, but the other way for the one that is `stale`.
    pub(crate) fn facts_in(&self, state: &State, stale: Option<usize>) -> Vec<bool> {
        let facts = self.facts.iter().enumerate();
        facts
            .map(|(index, fact)| fact.holds(state) != (stale == Some(index)))
            .collect()
    }
}

#[derive(Clone)]
pub(crate) enum Purpose {
    Plain,
    /// A list, to be followed by a watch. A cached read then looks among what was listed.
    Informer,
    /// Asks whether `user` may make all of `requests`. If `insists`, a no counts as an error.
    Review {
        user: User,
        requests: Vec<Request>,
        insists: bool,
    },
    /// No call of the actor's, but what must go right before its pod runs.
    Start(Arc<Start>),
}

impl Purpose {
    pub(crate) fn start(&self) -> Option<&Start> {
        match self {
            Self::Start(start) => Some(start),
            _ => None,
        }
    }
}

pub(crate) struct Goal {
    pub parts: Vec<GoalPart>,
}

/// One leaf of a goal, for one tenant.
pub(crate) struct GoalPart {
    pub test: Test,
    /// What is wrong while the test fails.
    pub unmet: String,
    pub symptom: Option<String>,
    /// What it asks for, if it is a `can`.
    pub permission: Option<RequiredPermission>,
}

/// The permissions that an invariant forbids: one for each tenant, or pair of tenants.
pub(crate) struct Invariant {
    pub forbidden: Vec<(User, Request)>,
}
