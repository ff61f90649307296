//! The values of the RBAC API: objects and their parts, users, requests and answers.

pub mod go_format;
pub(crate) mod impersonation;
pub(crate) mod json;
pub(crate) mod kind;
pub(crate) mod object;
pub(crate) mod path;
pub(crate) mod request;
pub(crate) mod rule;
pub(crate) mod selector;
pub(crate) mod status;
pub(crate) mod subject;
pub(crate) mod user;
