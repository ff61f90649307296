//! The protocol language of rbacproof, and the state machine that a protocol stands for.
//!
//! A [`Protocol`] and a policy make a [`Setup`], which compiles to a [`Model`]. The model knows
//! nothing about search: it is a [`System`] of states and steps for a checker to walk.

mod api;
mod compile;
mod export;

mod inspect;
mod machine;
mod notes;
pub mod parts;
mod protocol;
mod server;
mod setup;

pub use api::address::Address;
pub use api::call::{Call, Propagation};
use api::names;
pub use api::reply::{Need, RequiredPermission};
pub use api::verb::Verb;
pub use export::actors::{Actors, ActorsState, ReadableAction};
pub use inspect::authorization::{GrantingRule, StepPermission};
pub use inspect::contents::Holding;
pub use inspect::event::{Event, FaultKind, Review, WaitingTask};
pub use inspect::intent::Intent;
pub use inspect::leftovers::Leftover;
pub use inspect::required_rule::RequiredRule;
pub use machine::state::State;
pub use machine::store::Assumption;
pub use machine::system::{Action, Continuation, Fault, InjectedFaults, Move, System};
pub use machine::{Model, Property};
pub use notes::Assumed;
pub use protocol::{Protocol, build};
pub use server::start_failures;
pub use setup::{Faults, Plugin, Setup};

/// The name of the built-in property that a settled run leaves no duplicate or orphan behind.
pub const LEFTOVERS: &str = "no-leftovers";

/// The objects that every namespace comes with, by core resource and name.
pub const SEEDS: &[(&str, &str)] = &[
    ("serviceaccounts", "default"),
    ("configmaps", "kube-root-ca.crt"),
];
pub use api::call::map_text;
