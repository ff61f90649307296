//! End-to-end tests: the real binary, run as a user would run it.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a panic is how a test fails"
)]

mod action;
mod audit;
mod bounds;
mod can_i;
mod can_i_batch;
mod can_install;
mod cluster;
mod control_plane;
mod diff;
mod docs;
mod evidence;
mod faults;
mod field_cases;
mod fix;
mod fix_write;
mod formats;
mod gitops;
mod hints;
mod incident;
mod init;
mod kubernetes;
mod learn;
mod lesson;
mod manifests;
mod manners;
mod namesakes;
mod output;
mod parts;
mod project;
mod protocols;
#[cfg(feature = "cluster")]
mod record;
mod rollout;
mod scan;
mod support;
mod tenants;
#[cfg(unix)]
mod tools;
mod unsettled;
mod warnings;
mod why;
