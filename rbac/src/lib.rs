//! Kubernetes RBAC as the API server decides it, and a reader for its manifests.

mod diagnostic;
mod source;

pub use diagnostic::{Diagnostic, closest, printable};
pub use source::{Source, Span};
