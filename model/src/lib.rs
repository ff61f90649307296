//! The protocol language of rbacproof, and the state machine that a protocol stands for.
//!
//! A [`Protocol`] and a policy make a [`Setup`], which compiles to a [`Model`]. The model knows
//! nothing about search or output: it is a [`System`] of states and steps for a checker to walk.

mod actors;
mod authorization;
mod call;
mod compile;
mod contents;
mod event;
mod fields;
mod fused;
mod independence;
mod intent;
mod interpreter;
mod leftovers;
mod model;
mod names;
mod program;
mod project;
mod promela;
mod protocol;
mod reduction;
mod reliance;
mod reply;
mod schema;
mod server;
mod setup;
mod snapshot;
mod state;
mod store;
mod system;
mod writes;

pub use actors::{Actors, ActorsState};
pub use authorization::{Demand, Warrant};
pub use call::{Address, Call};
pub use contents::Holding;
pub use event::{Event, Mishap, Review, Sequel, Standing};
pub use intent::Intent;
pub use leftovers::Leftover;
pub use model::{Model, Property};
pub use project::{Chart, NamedCheck, Project};
pub use protocol::{Protocol, Verb};
pub use reliance::Reliance;
pub use reply::{Lack, Need};
pub use setup::{Faults, Plugin, Setup};
pub use state::State;
pub use store::Assumption;
pub use system::{Action, Fault, Move, System, Twist};

/// The name of the built-in property that a settled run leaves no duplicate or orphan behind.
pub const LEFTOVERS: &str = "no-leftovers";

/// The objects that every namespace comes with, by core resource and name.
pub const SEEDS: &[(&str, &str)] = &[
    ("serviceaccounts", "default"),
    ("configmaps", "kube-root-ca.crt"),
];
