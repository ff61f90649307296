//! All of rbacproof that talks to an API server: reading its policy, replays, and recordings.

#[cfg(feature = "client")]
mod client;
pub mod guard;
#[cfg(all(feature = "client", unix))]
pub mod record;
#[cfg(feature = "client")]
pub mod replay;

#[cfg(feature = "client")]
pub use client::{
    connection::Connection,
    live::{read, read_as, release},
};
pub use rbacproof_learn::starter;

/// Learning from audit logs, which lives in [`rbacproof_learn`].
pub mod learn {
    pub use rbacproof_learn::{Drift, Focus, Log, Unaccounted};
}
