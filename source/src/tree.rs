//! Which parts of a repository are read.
//!
//! A repository may be a stranger's pull request. A link in it can name any file of the machine,
//! whose text would then be quoted in a report, so links out of it are refused.

use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::Diagnostic;

/// The folders that hold nothing which is installed.
#[rustfmt::skip]
const LEFT_OUT: [&str; 26] = [
    "testdata", "testing", "fixtures", "scorecard", "sample", "example", "demo", "demos", "playground",
    "hack", "scripts", "tools", "doc", "docs", "website", "third_party", "benchmark", "benchmarks",
    "snapshots", "recipes", "site-packages", "design", "designs", "proposals", "enhancements", "rfcs",
];

/// The words that leave a folder out also as a part of its name, as in `e2e-suite`.
const LEFT_OUT_WORDS: [&str; 5] = ["test", "tests", "e2e", "examples", "samples"];

/// Whether a folder holds other projects' code.
pub fn is_vendored(name: &str) -> bool {
    ["vendor", "node_modules"].contains(&name)
}

/// Whether a path, from the repository's root, lies among tests, samples, docs, designs, scripts or vendored code.
pub fn is_left_out(folder: &Path) -> bool {
    let names = Vec::from_iter(
        folder
            .iter()
            .map(|name| name.to_string_lossy().to_lowercase()),
    );
    names.iter().enumerate().any(|(depth, name)| {
        // A folder in `cmd` is named after its program, which may be a `test-runner`.
        let is_program = depth > 0 && names[depth - 1] == "cmd";
        let mut words = name.split(['-', '_']);
        !is_program
            && (is_vendored(name)
                || LEFT_OUT.contains(&name.as_str())
                || words.any(|word| LEFT_OUT_WORDS.contains(&word)))
    })
}

/// `path` without `.`, and without a `..` that only undoes the name before it.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components().filter(|part| *part != Component::CurDir) {
        if part == Component::ParentDir && tidy.file_name().is_some() && !tidy.is_symlink() {
            tidy.pop();
        } else {
            tidy.push(part);
        }
    }
    if tidy.as_os_str().is_empty() {
        ".".into()
    } else {
        tidy
    }
}

/// The last part of a path that has `/` between its parts.
pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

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
