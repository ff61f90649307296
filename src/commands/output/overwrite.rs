//! Which files a report may replace.
//!
//! Helm and kustomize read files that are never seen here, so no list of what was read would be
//! whole. Instead, a file that is there must look like an earlier report.

use std::fs;
use std::path::{Path, PathBuf};

use rbacproof_source::{Diagnostic, Source};
use rbacproof_traces::Format;

use crate::input::is_dash;

/// A text report has no mark of its own, so it is known by such an extension, or by having none.
const TEXT_EXTENSIONS: [&str; 4] = ["", "txt", "log", "out"];

/// How the names start of the build files that could pass for a text report.
const BUILD_FILES: [&str; 5] = [
    "dockerfile",
    "containerfile",
    "makefile",
    "gnumakefile",
    "requirements",
];

/// Fails if there is a file at `path` that is one of `inputs`, or is not an earlier report.
pub(super) fn check(path: &Path, inputs: &[PathBuf]) -> Result<(), Diagnostic> {
    let real = fs::canonicalize(path).unwrap_or_default();
    if crate::file::is_descriptor(path) || !real.is_file() {
        return Ok(());
    }
    let is_same = |input: &PathBuf| {
        let input = if is_dash(input) {
            Path::new("/dev/stdin")
        } else {
            input
        };
        fs::canonicalize(input).is_ok_and(|input| input == real)
    };
    let (cause, help) = if inputs.iter().any(is_same) {
        ("is an input", "name a file for the report alone")
    } else if !may_be_report(&real) {
        (
            "is not an earlier report",
            "name a file for the report alone, or remove this one first",
        )
    } else {
        return Ok(());
    };
    let message = format!(
        "`--output` would overwrite `{}`, which {cause}",
        path.display()
    );
    Err(Diagnostic::error(message).help(help))
}

fn may_be_report(path: &Path) -> bool {
    let extension = path
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let Ok(source) = Source::read(path) else {
        return false;
    };
    let text = source.text();
    if text.is_empty() || Format::of_report(text).is_some() {
        // No format is YAML, and an empty file of values is an input too.
        return !["yaml", "yml"].contains(&&*extension);
    }
    TEXT_EXTENSIONS.contains(&&*extension) && !is_source(path) && !starts_as_data(text)
}

/// Whether it is a build file, or a template of a chart.
fn is_source(path: &Path) -> bool {
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    BUILD_FILES.iter().any(|start| name.starts_with(start))
        || (path.ancestors()).any(|folder| {
            folder.ends_with("templates") && folder.with_file_name("Chart.yaml").is_file()
        })
}

/// Whether its first word is that of YAML or JSON.
fn starts_as_data(text: &str) -> bool {
    let word = text.split_whitespace().next().unwrap_or_default();
    word.starts_with(['{', '[', '#', '-']) || word.ends_with(':')
}
