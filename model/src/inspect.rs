//! What reports ask of a model: its runs, objects and permissions, in the names that users know.

pub(crate) mod authorization;
pub(crate) mod contents;
pub(crate) mod event;
pub(crate) mod intent;
pub(crate) mod leftovers;
mod namesakes;
mod provisions;
pub(crate) mod required_rule;
mod writes;
