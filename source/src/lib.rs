//! What rbacproof's crates share that is not about Kubernetes.
//!
//! - [`Source`] turns bytes into text, and a [`Span`] is a place in it.
//! - A [`Diagnostic`] is an error or a warning at such a place. [`ids`] has every warning's id.
//! - [`yaml`] parses, reads and writes YAML, and [`json`] writes JSON.

mod cause;
mod diagnostic;
mod digest;
pub mod ids;
pub mod json;
mod source;
pub mod tree;
mod wording;
pub mod yaml;

pub use cause::Cause;
pub use diagnostic::{Diagnostic, Excerpt, closest, printable, printable_json, shell_word};
pub use digest::digest;
pub use source::{Source, Span, unreadable};
pub use wording::some_of;
