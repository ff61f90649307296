//! The programs of a repository, in all the languages that are read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use rbacproof_rbac::Request;
use rbacproof_source::{Cause, Diagnostic, Span};

use crate::needs::OWNERS_ARE_CHECKED;
use crate::{ForeignClient, Libraries, Needs, Program, go, markers};

mod others;

/// Enough for the deepest nesting that is read, in a build that is not optimised.
const STACK_BYTES: usize = 32 << 20;

/// Each thread reserves address space, of which a CI job may have little. More would gain nothing.
const MAX_THREADS: usize = 8;

/// What a container or an image starts.
#[derive(Clone, Debug)]
pub struct Command {
    /// The executable and its arguments. There is at least one word.
    pub words: Vec<String>,
    /// Where they are written.
    pub at: Span,
    /// The texts that ConfigMaps give it, by the name of their file, each with where it is written.
    pub files: BTreeMap<String, (String, Span)>,
    /// The workload that runs it, as in `Job cleanup`. That of an image has none.
    pub workload: Option<String>,
}

/// All that decides what a command does.
pub(crate) type CommandKey = (Vec<String>, Vec<String>, Option<String>);

impl Command {
    fn key(&self) -> CommandKey {
        (
            self.words.clone(),
            self.files.values().map(|it| it.0.clone()).collect(),
            self.workload.clone(),
        )
    }
}

/// The source of a repository.
#[derive(Debug, Default)]
pub struct Repository {
    pub(crate) programs: Vec<Program>,
    /// In the order of `programs`.
    pub(crate) needs: Vec<Needs>,
    pub(crate) module_names: Vec<String>,
    pub(crate) unread: Vec<Cause>,
    pub(crate) unreached: Vec<Span>,
    pub(crate) carried: Vec<String>,
    pub(crate) warnings: Vec<Diagnostic>,
    pub(crate) has_client: bool,
    pub(crate) files_with_markers: Vec<String>,
    pub(crate) root: PathBuf,
    /// Its files that are not Go, and may bear on a program.
    pub(crate) files: Vec<PathBuf>,
    pub(crate) started: BTreeMap<CommandKey, Vec<usize>>,
    pub(crate) clients: Vec<ForeignClient>,
    /// The languages, other than Go, in which a call was read.
    pub(crate) languages: Vec<&'static str>,
}

fn threads() -> Result<ThreadPool, Diagnostic> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let threads = ThreadPoolBuilder::new().num_threads(cores.min(MAX_THREADS));
    (threads.stack_size(STACK_BYTES).build())
        .map_err(|error| Diagnostic::error(format!("cannot start a thread: {error}")))
}

impl Repository {
    /// Analyses each `main` of Go and Rust under `root`, with what it uses. Files are named from `root`.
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
        threads()?.install(|| {
            let mut repository = Self {
                root: root.to_owned(),
                files: others::files(root),
                ..go::read(root, libraries, all_tasks)?
            };
            repository.add_rust();
            Ok(repository)
        })
    }

    /// Adds the Python programs and the scripts that some commands start. Only a command says which those are.
    ///
    /// # Errors
    ///
    /// If no thread can be started.
    pub fn follow(&mut self, commands: &[Command]) -> Result<(), Diagnostic> {
        let distinct = BTreeMap::from_iter(commands.iter().rev().map(|it| (it.key(), it)));
        threads()?.install(|| {
            let files = crate::kubectl::Files {
                root: &self.root,
                paths: &self.files,
            };
            let scripts = distinct
                .into_par_iter()
                .map(|(key, it)| (key, it, crate::kubectl::analyse(it, &files)));
            self.add_started(scripts.collect());
        });
        Ok(())
    }

    /// The numbers of the programs that a command starts, of those that were [followed](Self::follow).
    pub fn started_by(&self, command: &Command) -> &[usize] {
        self.started.get(&command.key()).map_or(&[], Vec::as_slice)
    }

    /// The clients that a program uses, and whose calls are not read.
    pub fn unread_clients(&self) -> &[ForeignClient] {
        &self.clients
    }

    /// Whether a call was read in a language, such as `Python`.
    pub fn has_calls_in(&self, language: &str) -> bool {
        self.languages.contains(&language)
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
            need.only_if = need.only_if.filter(|it| *it != OWNERS_ARE_CHECKED);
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
