//! What commands are given: manifests, charts, a cluster, a protocol, a project file.

pub(crate) mod charts;
pub(crate) mod cluster;
pub(crate) mod problem;
pub(crate) mod project;
pub(crate) mod protocol;
pub(crate) mod question;
pub(crate) mod revision;
pub(crate) mod situations;

use std::path::{Path, PathBuf};
use std::time::Duration;

use rbacproof_rbac::Manifests;
use rbacproof_source::Diagnostic;

/// Reads manifests and shows their warnings. `namespace` places the objects that name none.
pub(crate) fn manifests(
    charts: &charts::Charts,
    paths: &[PathBuf],
    namespace: Option<&str>,
) -> Result<Manifests, Diagnostic> {
    charts
        .loader()
        .load(&Manifests::default(), paths, namespace)
        .inspect(warn)
}

fn warn(manifests: &Manifests) {
    crate::console::warn(manifests.warnings());
}

/// Whether `path` stands for standard input or output.
pub(crate) fn is_dash(path: &Path) -> bool {
    path == Path::new("-")
}

/// Refuses a command line on which more than one of `paths` is standard input.
pub(crate) fn one_stdin<'a>(
    paths: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<(), Diagnostic> {
    match paths.into_iter().filter(|path| is_dash(path)).count() {
        0 | 1 => Ok(()),
        _ => Err(Diagnostic::error(
            "`-` is given twice, but standard input can be read only once",
        )),
    }
}

pub(crate) fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

pub(crate) fn positive(text: &str) -> Result<usize, &'static str> {
    text.parse()
        .ok()
        .filter(|number| *number > 0)
        .ok_or("expected a whole number above zero")
}

/// A bare number is seconds.
pub(crate) fn duration(text: &str) -> Result<Duration, String> {
    match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).map_err(|error| error.to_string()),
        Err(_) => humantime::parse_duration(text).map_err(|error| error.to_string()),
    }
}
