//! Kubernetes RBAC as the API server decides it, and a reader for its manifests.

mod api;
pub mod edit;
pub mod hint;
mod manifests;
mod policy;
pub mod query;
mod release;

pub use api::go_format;
pub use api::impersonation::Impersonation;
pub use api::json::DecodeError;
pub use api::kind::{GROUP, Kind};
pub use api::object::{Object, Origin};
pub use api::path::ResourcePath;
pub use api::request::Request;
pub use api::rule::Rule;
pub use api::selector::{Aggregation, Requirement, Selector};
pub use api::status::Status;
pub use api::subject::{RoleRef, Subject};
pub use api::user::{MASTERS, User, service_account_user};
pub use manifests::{
    BUILTIN_NAMESPACES, Cluster, ClusterContents, Container, Manifest, Manifests, Other, Workload,
    curly_quote, misspelt_verb,
};
pub use policy::Policy;
pub use policy::authorizer::{Allowed, Grant};
pub use policy::write::{Cause, NamespaceState, Refusal, Write, WriteVerb};
// The types that reading manifests takes and gives, so that a test needs no other crate.
pub use rbacproof_source::{Diagnostic, Source};
pub use release::catalog::Catalog;
pub use release::plural::plurals;
pub use release::resource::{Resource, Route};
pub use release::{KUBERNETES_VERSION, Release};
