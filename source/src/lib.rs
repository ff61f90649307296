//! What rbacproof's crates share that is not about Kubernetes.
//!
//! - [`Source`] turns bytes into text, and a [`Span`] is a place in it.
//! - A [`Diagnostic`] is an error or a warning at such a place. [`ids`] has every warning's id.
//! - [`yaml`] parses, reads and writes YAML, and [`json`] writes JSON. [`schema`] describes a file for editors.
//! - [`tree`] says which parts of a repository are read, and [`guard`] cleans up after child processes.

mod cause;
mod diagnostic;
mod digest;
pub mod guard;
pub mod ids;
pub mod json;
mod read;
pub mod schema;
mod source;
pub mod text;
pub mod tree;
mod wording;
pub mod yaml;

pub use cause::Cause;
pub use diagnostic::{Diagnostic, Excerpt, closest, printable, printable_json, shell_word};
pub use digest::digest;
pub use read::unreadable;
pub use source::{Source, Span};
pub use wording::some_of;
