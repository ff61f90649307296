//! Where protocols come from. Nothing here talks to a cluster.
//!
//! - [`Log`] learns a protocol from an audit log, or finds the [`Drift`] between the two.
//! - [`recorded`] learns one from runs of a program under faults.
//! - [`Refusals`] finds the server's refusals in any log.
//! - [`starter`] writes a first protocol from manifests alone.

mod audit_log;
mod body;
mod drift;
mod fold;
mod generated;
mod observed;
pub mod recorded;
mod refusals;
mod starter;
mod text;

pub use audit_log::Log;
pub use drift::{Drift, Unaccounted};
pub use fold::Focus;
pub use refusals::{Refusal, Refusals, Sightings, UnreadLines};
pub use starter::starter;
