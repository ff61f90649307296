//! The words of the Kubernetes API: addresses, calls and replies.

pub(crate) mod address;
pub(crate) mod call;
pub(crate) mod contents;
pub(crate) mod names;
pub(crate) mod parts;
pub(crate) mod pattern;
pub(crate) mod reply;
pub(crate) mod verb;
