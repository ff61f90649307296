//! Where protocols come from. Nothing here talks to a cluster.
//!
//! - [`Log`] learns a protocol from an audit log, or finds the [`Drift`] between the two.
//! - [`go`] reads the calls that a repository's Go programs make. [`ForeignClient`] finds those in other languages.
//! - [`recorded`] learns one from runs of a program under faults.
//! - An [`Installation`] writes the calls of Helm or kubectl.
//! - [`Refusals`] finds the server's refusals in any log.
//! - [`starter`] writes a first protocol from manifests alone.

mod audit_log;
mod body;
mod clients;
mod drift;
mod fold;
mod generated;
pub mod go;
mod installer;
mod observed;
mod onboarding;
pub mod recorded;
mod refusals;
mod starter;
mod text;

pub use audit_log::Log;
pub use clients::ForeignClient;
pub use drift::{Drift, Unaccounted};
pub use fold::Focus;
pub use installer::{Installation, Installer, Rendering, is_in_crds};
pub use refusals::{Refusal, Refusals, Sightings, UnreadLines};
pub use starter::starter;
