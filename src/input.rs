//! Reading the files that commands are given.

use std::path::PathBuf;

use rbacproof_rbac::{Diagnostic, Manifests};

use crate::console;

/// Reads manifests and shows their warnings. `namespace` places the objects that name none.
pub(crate) fn manifests(
    paths: &[PathBuf],
    namespace: Option<&str>,
) -> Result<Manifests, Diagnostic> {
    let manifests = Manifests::read(paths, namespace)?;
    manifests.warnings().iter().for_each(console::report);
    Ok(manifests)
}
