//! Reads the API calls of a repository's Go programs, with no toolchain and no modules.

mod code;
mod comments;
mod library;
mod resources;
mod run;
mod syntax;

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};
use rbacproof_rbac::Request;
use rbacproof_source::{Cause, Diagnostic};
use rustc_hash::FxHashMap;

use crate::{Launch, Needs, Program};
use code::Code;

/// Reading follows the nesting of calls and expressions. Only the part that is used takes memory.
const STACK_BYTES: usize = 512 << 20;

/// The Go source of a repository.
#[derive(Debug)]
pub struct Repository {
    code: Code,
    programs: Vec<Program>,
    uses_markers: bool,
    threads: ThreadPool,
    /// By program. Most install forms start a program in the same way.
    runs: Mutex<FxHashMap<(usize, Launch), Arc<Needs>>>,
}

impl Repository {
    /// Parses each `main` under `root` and what it imports. Files are named from `root`.
    ///
    /// # Errors
    ///
    /// If `root` cannot be read. A file that cannot be read or parsed is in [`Self::unread`].
    pub fn read(root: &Path) -> Result<Self, Diagnostic> {
        let threads = ThreadPoolBuilder::new().stack_size(STACK_BYTES).build();
        let threads = threads
            .map_err(|error| Diagnostic::error(format!("cannot start a thread: {error}")))?;
        let mut code = threads.install(|| Code::read(root))?;
        let warnings = code
            .files
            .iter()
            .flat_map(|file| comments::without_reason(&file.source));
        code.warnings.extend(warnings);
        let programs = code.programs.iter().map(|main| Program {
            folder: main.folder.clone(),
            name: main.name.clone(),
        });
        Ok(Self {
            programs: programs.collect(),
            uses_markers: code
                .files
                .iter()
                .any(|file| comments::has_marker(&file.source)),
            code,
            threads,
            runs: Mutex::default(),
        })
    }

    /// The programs' files that could not be read, or only in part.
    pub fn unread(&self) -> &[Cause] {
        &self.code.unread
    }

    /// What was read, but probably not as its author meant it.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.code.warnings
    }

    /// Whether the source imports client-go or controller-runtime.
    pub fn has_client(&self) -> bool {
        self.code.has_client
    }

    /// The comment that would grant a permission, if the source generates its roles from comments.
    pub fn marker(&self, permission: &Request) -> Option<String> {
        self.uses_markers.then(|| comments::marker(permission))
    }

    /// Its programs. A program's number is its position here.
    pub fn programs(&self) -> &[Program] {
        &self.programs
    }

    /// The name of each project in it, which its images are often named after.
    pub fn module_names(&self) -> &[String] {
        &self.code.module_names
    }

    /// What the program with this number asks of the API server when it is started in this way.
    pub fn needs(&self, program: usize, launch: &Launch) -> Arc<Needs> {
        let mut runs = self.runs.lock().unwrap_or_else(PoisonError::into_inner);
        let read = || run::needs(&self.code, &self.code.programs[program], launch);
        let known = runs.entry((program, launch.clone()));
        Arc::clone(known.or_insert_with(|| self.threads.install(read).into()))
    }
}
