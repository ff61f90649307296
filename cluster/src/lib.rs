//! All of rbacproof that touches a real cluster: its policy, replays on it, and its audit logs.

#[cfg(feature = "client")]
mod client;
#[cfg(feature = "client")]
mod connection;
#[cfg(feature = "client")]
mod discovery;
mod draft;
pub mod learn;
#[cfg(feature = "client")]
mod list;
#[cfg(feature = "client")]
mod live;
#[cfg(feature = "client")]
pub mod replay;
#[cfg(feature = "client")]
mod request;
mod starter;
mod wording;

pub use starter::starter;
#[cfg(feature = "client")]
pub use {connection::Connection, live::read};
