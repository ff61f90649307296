//! Reads the API calls of a repository's Go programs, with no toolchain and no modules.

mod code;
mod comments;
mod engine;
mod library;
mod manifests;
pub mod markers;
mod resources;
mod syntax;

use std::path::Path;

use rayon::ThreadPoolBuilder;
use rayon::prelude::*;
use rbacproof_rbac::Request;
use rbacproof_source::{Cause, Diagnostic, Span};

use crate::{Needs, Program};
pub use code::Libraries;
use code::{Code, Place};

/// Enough for the deepest nesting that is read, in a build that is not optimised.
const STACK_BYTES: usize = 16 << 20;

/// Each thread reserves address space, of which a CI job may have little. More would gain nothing.
const MAX_THREADS: usize = 8;

/// The Go source of a repository.
#[derive(Debug)]
pub struct Repository {
    programs: Vec<Program>,
    /// In the order of `programs`.
    needs: Vec<Needs>,
    module_names: Vec<String>,
    unread: Vec<Cause>,
    unreached: Vec<Span>,
    carried: Vec<String>,
    warnings: Vec<Diagnostic>,
    has_client: bool,
    files_with_markers: Vec<String>,
}

impl Repository {
    /// Analyses each `main` under `root` with what it imports. Files are named from `root`.
    ///
    /// # Errors
    ///
    /// If `root` cannot be read. A file that cannot be read or parsed is in [`Self::unread`].
    pub fn read(root: &Path) -> Result<Self, Diagnostic> {
        Self::read_with(root, &Libraries::default(), false)
    }

    /// As [`Self::read`], which finds the [tasks](Needs::tasks) only where a program may write a binding.
    /// With `all_tasks`, it finds them in any case.
    ///
    /// # Errors
    ///
    /// If `root` cannot be read.
    pub fn read_with(
        root: &Path,
        libraries: &Libraries,
        all_tasks: bool,
    ) -> Result<Self, Diagnostic> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = ThreadPoolBuilder::new().num_threads(cores.min(MAX_THREADS));
        let threads = (threads.stack_size(STACK_BYTES).build())
            .map_err(|error| Diagnostic::error(format!("cannot start a thread: {error}")))?;
        threads.install(|| Ok(Self::analyse(Code::read(root, libraries)?, all_tasks)))
    }

    fn analyse(code: Code, all_tasks: bool) -> Self {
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
        let programs = code.programs.iter().map(|main| Program {
            folder: main.folder.clone(),
            name: main.name.clone(),
        });
        Self {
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
        }
    }

    /// The lines that look like API calls, and that no program was seen to reach.
    pub fn unreached(&self) -> &[Span] {
        &self.unreached
    }

    /// The files of manifests that a program reads itself, in order.
    pub fn carried(&self) -> &[String] {
        &self.carried
    }

    /// The programs' files that could not be read, or only in part.
    pub fn unread(&self) -> &[Cause] {
        &self.unread
    }

    /// What was read, but probably not as its author meant it.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// Whether the source imports client-go or controller-runtime.
    pub fn has_client(&self) -> bool {
        self.has_client
    }

    /// The comment that would grant a permission, if the source generates its roles from comments.
    pub fn marker(&self, permission: &Request) -> Option<String> {
        let rule = permission.clone().named("").to_rule();
        (!self.files_with_markers.is_empty()).then(|| markers::of_rule(&rule))
    }

    /// The files that have `+kubebuilder:rbac` markers.
    pub fn files_with_markers(&self) -> &[String] {
        &self.files_with_markers
    }

    /// Takes it that the cluster enables OwnerReferencesPermissionEnforcement, so that what it asks for has no condition.
    pub fn enforce_owner_references(&mut self) {
        for need in self.needs.iter_mut().flat_map(|it| &mut it.needs) {
            need.only_if = need.only_if.filter(|it| *it != library::OWNERS_ARE_CHECKED);
        }
    }

    /// Its programs. A program's number is its position here.
    pub fn programs(&self) -> &[Program] {
        &self.programs
    }

    /// The name of each project in it, which its images are often named after.
    pub fn module_names(&self) -> &[String] {
        &self.module_names
    }

    /// What the program with this number asks of the API server.
    pub fn needs(&self, program: usize) -> &Needs {
        &self.needs[program]
    }
}
