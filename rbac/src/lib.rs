//! Kubernetes RBAC as the API server decides it, and a reader for its manifests.

mod authorizer;
mod catalog;
mod coverage;
mod diagnostic;
mod escalation;
mod json;
mod manifests;
mod object;
mod policy;
mod request;
mod rule;
mod selector;
mod source;
mod status;
mod subject;
mod user;
mod validation;
mod wording;
mod write;
pub mod yaml;

pub use authorizer::{Allowed, Grant};
pub use catalog::{Catalog, Resource};
pub use diagnostic::{Diagnostic, closest, printable};
pub use json::DecodeError;
pub use manifests::{Manifests, Other};
pub use object::{GROUP, Kind, Object, Origin};
pub use policy::{KUBERNETES_VERSION, Policy};
pub use request::Request;
pub use rule::Rule;
pub use selector::{Aggregation, Requirement, Selector};
pub use source::{Source, Span};
pub use status::Status;
pub use subject::{RoleRef, Subject};
pub use user::{MASTERS, User, service_account_user};
pub use validation::FieldError;
pub use write::{Cause, NamespaceState, Refusal, Write, WriteVerb};
