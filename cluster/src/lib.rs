//! All of rbacproof that touches a real cluster: its policy, replays on it, and its audit logs.

#[cfg(feature = "client")]
mod client;
#[cfg(feature = "client")]
mod connection;
#[cfg(feature = "client")]
mod discovery;
#[cfg(feature = "client")]
mod list;
#[cfg(feature = "client")]
mod live;
#[cfg(feature = "client")]
mod request;

#[cfg(feature = "client")]
pub use {connection::Connection, live::read};
