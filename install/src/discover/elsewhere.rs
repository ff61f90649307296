//! Whether a repository's chart lives in another one.

use std::path::Path;

use rbacproof_source::{Source, Span, tree};
use regex::Regex;

/// Where the README of `root` installs a chart that is published elsewhere, or links to its source.
pub fn chart_elsewhere(root: &Path) -> Option<Span> {
    let file = tree::tidy(&root.join("README.md"));
    tree::resolve(root, &file)?;
    let readme = Source::read(file).ok()?;
    let patterns = [
        r"https://github\.com/[\w.-]+/[\w.-]*(?:charts|helm-chart)\b",
        r"helm repo add +\S+ +https?://[\w./-]+",
        r"helm (?:install|upgrade) .*oci://[\w./-]+",
    ];
    patterns.iter().find_map(|pattern| {
        Some(readme.span(Regex::new(pattern).ok()?.find(readme.text())?.range()))
    })
}
