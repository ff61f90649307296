//! What is installed: finding it in a repository, rendering it, and the calls that its installer makes.
//!
//! - A [`Loader`] turns the paths that a user names into manifests, with Helm or kustomize where it takes them.
//! - A [`FormReader`] finds each way to install in a repository, and reads as much of it as can be read.
//! - A [`Rollout`] is what a chart renders to on an install and on an upgrade.
//! - An [`Installation`] writes the calls of Helm or kubectl as a protocol.
//! - [`GitOps`] follows what Flux and Argo CD apply, and writes their calls and Kyverno's as protocols.
//! - [`builds()`] says which Go program each executable and image of a repository is built from.

mod builds;
mod chart;
mod discover;
mod forms;
mod gitops;
mod helm;
mod installer;
mod kustomize;
mod load;
mod rollout;
mod tool;

pub use builds::{Build, builds};
pub use chart::Chart;
pub use discover::{chart_elsewhere, files};
pub use forms::{Change, Edits, FormReader, Install, Installs, Selection, Variant, Variants};
pub use gitops::{
    Check, Checks, Content, Deliverer, Delivery, GitOps, implied_rbac, is_assumed, with_defaults_of,
};
pub use helm::is_chart;
pub use installer::{Installation, Installer, Rendering};
pub use kustomize::Builds;
pub use load::Loader;
pub use rollout::{Rollout, Target};
pub use tool::pin_search_path;
