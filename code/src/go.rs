//! Reads the API calls of a repository's Go programs, with no toolchain and no modules.

mod code;
mod engine;
mod library;
mod manifests;
pub mod markers;
mod resources;
mod syntax;

use std::path::Path;

use rayon::prelude::*;
use rbacproof_source::Diagnostic;

use crate::{Program, Repository, comments};
pub use code::Libraries;
use code::{Code, Place};

/// Analyses each `main` under `root` with what it imports.
pub(crate) fn read(
    root: &Path,
    libraries: &Libraries,
    all_tasks: bool,
) -> Result<Repository, Diagnostic> {
    let code = Code::read(root, libraries)?;
    let with_tasks = all_tasks
        || code
            .own_files()
            .any(|(_, file)| file.source.text().contains("RoleBinding"));
    let programs = code.programs.par_iter().with_max_len(1);
    let analyses: Vec<_> = programs
        .map(|main| engine::analyse(&code, main, with_tasks))
        .collect();
    let is_reached = |place: &Place| analyses.iter().any(|it| it.reached.contains(place));
    let unreached = code.likely_calls().filter(|place| !is_reached(place));
    let sources = code.own_files().map(|(_, file)| &file.source);
    let programs = code
        .programs
        .iter()
        .map(|main| Program::new(&main.folder, &main.name));
    Ok(Repository {
        programs: programs.collect(),
        carried: code.manifests.read().map(String::from).collect(),
        unreached: unreached.map(|place| code.span(place)).collect(),
        needs: analyses
            .into_iter()
            .map(|analysis| analysis.needs)
            .collect(),
        warnings: sources.clone().flat_map(comments::without_reason).collect(),
        files_with_markers: sources
            .clone()
            .filter(|it| markers::are_in(it.text()))
            .map(|it| it.name().to_owned())
            .collect(),
        module_names: code.module_names.clone(),
        unread: code.unread.clone(),
        has_client: code.has_client,
        ..Repository::default()
    })
}
