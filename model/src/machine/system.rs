//! What a checker needs to know about a model.

use std::fmt::Debug;
use std::hash::Hash;

use serde::{Deserialize, Serialize};

use crate::api::reply::Effect;

/// A transition system made of tasks, with faults.
///
/// A task has at most one step in a state, and is *enabled* where it has one. Fairness is about
/// these steps. Faults are all the other transitions, and a run has finitely many of them.
pub trait System {
    /// A whole state. Checkers compare states, never their hashes alone.
    type State: Clone + Eq + Hash;
    /// Tells a state's faults apart.
    type Fault: Clone + Debug;

    /// The state that every run starts in.
    fn initial(&self) -> Self::State;

    /// The number of tasks, which are numbered from zero.
    fn task_count(&self) -> usize;

    /// Visits the step of each enabled task, and the state that it leads to.
    fn steps(&self, state: &Self::State, visit: impl FnMut(Move, &Self::State));

    /// Visits each fault that can strike, and the state that it leads to.
    fn faults(&self, state: &Self::State, visit: impl FnMut(Self::Fault, &Self::State));
}

/// A fault-free step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    /// The task that takes it.
    pub task: usize,
    /// Whether a permission was lacking.
    pub refused: bool,
}

impl Move {
    /// A step of `task` that lacks nothing.
    pub fn of(task: usize) -> Self {
        Self {
            task,
            refused: false,
        }
    }
}

/// One transition of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action<F = Fault> {
    /// The step of the task with this number.
    Step(usize),
    /// A fault.
    Fault(F),
}

/// A fault of a protocol's actor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fault {
    /// A task's call goes wrong.
    Call {
        /// The task that makes the call.
        task: usize,
        /// How it goes wrong.
        injected: InjectedFaults,
    },
    /// An actor starts afresh.
    Restart {
        /// The actor's place in the protocol.
        actor: usize,
    },
}

/// How a call differs from the plain one, which is the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct InjectedFaults {
    /// Which reply the server gives: 0 is the true one, and the others come from lag.
    pub(crate) reply: usize,
    pub(crate) error: Option<CallError>,
    /// Which of the step's stale answers it gets.
    pub(crate) stale: Option<usize>,
}

impl InjectedFaults {
    /// What a reply with `effect` really does. A write to an object that only seems to be there is lost.
    #[inline]
    pub(crate) fn effect(self, effect: Effect) -> Effect {
        if self.stale.is_some() && effect == Effect::Modify {
            Effect::None
        } else {
            effect
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum CallError {
    BeforeEffect,
    AfterEffect,
}

/// What a task does after a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Continuation {
    /// It takes the answer as it is.
    Proceeds,
    /// It goes on in spite of an error.
    Ignores,
    /// It makes the same call again.
    Retries,
    /// It starts over because of an error.
    Requeues,
    /// It stops, and is not done.
    Aborts,
    /// It starts over because something changed.
    Reruns,
}
