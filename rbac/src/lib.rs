//! Kubernetes RBAC as the API server decides it, and a reader for its manifests.
