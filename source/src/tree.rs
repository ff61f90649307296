//! Links that leave a scanned folder.
//!
//! A repository may be a stranger's pull request. A link in it can name any file of the machine,
//! whose text would then be quoted in a report.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Diagnostic;

/// Where `path` leads, named from `root`, if that is in `root` and outside `.git`, which can hold a token.
pub fn resolve(root: &Path, path: &Path) -> Option<PathBuf> {
    let (root, real) = (fs::canonicalize(root).ok()?, fs::canonicalize(path).ok()?);
    let inner = real.strip_prefix(root).ok()?;
    inner
        .iter()
        .all(|part| part != ".git")
        .then(|| inner.into())
}

/// Refuses a path under `root` that a link takes out of it.
pub fn refuse_outside(root: &Path, path: &Path) -> Result<(), Diagnostic> {
    if !path.exists() || resolve(root, path).is_some() {
        return Ok(());
    }
    let message = format!("`{}` is a link out of the scanned folder", path.display());
    Err(Diagnostic::error(message).help("scan a folder that holds its target too"))
}
