//! All of rbacproof that talks to an API server: reading its policy, replays, and recordings.

#[cfg(feature = "client")]
mod client;
#[cfg(all(feature = "client", unix))]
pub mod record;
#[cfg(feature = "client")]
pub mod replay;

#[cfg(feature = "client")]
pub use client::{
    connection::Connection,
    live::{read_as, release},
};
