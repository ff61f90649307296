//! Finds and adds the programs that are not Go.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rbacproof_source::tree::{self, file_name};
use rbacproof_source::{Cause, Source, ids};
use rustc_hash::FxHashSet;
use walkdir::WalkDir;

use super::{Command, CommandKey, Repository};
use crate::flow::{Analysis, Code};
use crate::python::{Entry, Python};
use crate::rust::Rust;
use crate::{ForeignClient, Program, comments};

/// A command, what a shell does when it runs it, and the name of its first script.
type Started<'a> = (CommandKey, &'a Command, (Analysis, Option<String>));

/// The files under `root`, from there, but for Go and for what is left out. An image often holds what lies in `scripts`.
pub(super) fn files(root: &Path) -> Vec<PathBuf> {
    let inner = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_owned();
    let is_kept = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_built = name == "target" && entry.path().join("CACHEDIR.TAG").exists();
        let folder = PathBuf::from_iter(inner(entry.path()).iter().filter(|it| *it != "scripts"));
        entry.depth() == 0
            || !name.starts_with('.')
                && !name.ends_with(".go")
                && !(entry.file_type().is_dir() && (is_built || tree::is_left_out(&folder)))
    };
    let entries = WalkDir::new(root)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_kept)
        .flatten();
    entries
        .filter(|it| it.file_type().is_file())
        .map(|it| inner(it.path()))
        .collect()
}

impl Repository {
    fn sources(&mut self, is_meant: impl Fn(&str) -> bool + Sync) -> Vec<Source> {
        let named = self
            .files
            .par_iter()
            .map(|it| (it, it.to_string_lossy()))
            .filter(|(_, name)| is_meant(file_name(name)));
        let read: Vec<_> = named
            .map(|(path, name)| {
                Source::read_as(&self.root.join(path), &*name)
                    .map_err(|error| Cause::new(ids::UNREAD_SOURCE, &name, &error))
            })
            .collect();
        read.into_iter()
            .filter_map(|it| it.map_err(|cause| self.unread.push(cause)).ok())
            .collect()
    }

    fn has_client_in(&self, language: &str, is_meant: impl Fn(&str) -> bool) -> bool {
        let mut files = self
            .files
            .iter()
            .filter(|it| is_meant(&it.to_string_lossy()));
        files.any(|it| {
            ForeignClient::in_file(&self.root.join(it)).is_some_and(|it| it.language == language)
        })
    }

    pub(super) fn add_rust(&mut self) {
        if !self.has_client_in("Rust", |it| it.ends_with("Cargo.toml")) {
            return;
        }
        let mut rust = Rust::read(
            &self.sources(|it| it.ends_with(".rs")),
            &self.sources(|it| ["Cargo.toml", "Cargo.lock"].contains(&it)),
        );
        let programs = std::mem::take(&mut rust.programs);
        self.module_names.append(&mut rust.packages);
        self.add_all(
            "Rust",
            &rust.code,
            programs
                .into_par_iter()
                .map(|(program, main)| (program, rust.analyse(main)))
                .collect(),
        );
    }

    pub(super) fn add_started(&mut self, scripts: Vec<Started>) {
        let mut lines = Vec::new();
        for (key, command, (mut analysis, script)) in scripts {
            lines.extend(
                std::mem::take(&mut analysis.commands)
                    .into_iter()
                    .map(|words| (key.clone(), words)),
            );
            if !analysis.needs.sites.is_empty() || !analysis.unread.is_empty() {
                let title = script.unwrap_or_else(|| {
                    format!(
                        "kubectl in {}",
                        command.workload.as_deref().unwrap_or(command.at.file())
                    )
                });
                let program = Program {
                    is_of_workload: command.workload.is_some(),
                    ..Program::new(&title, file_name(&title).trim_end_matches(".sh"))
                };
                self.started
                    .entry(key)
                    .or_default()
                    .push(self.programs.len());
                self.add(program, analysis);
            }
        }
        let has_calls = self
            .programs
            .iter()
            .zip(&self.needs)
            .any(|(program, needs)| !program.is_of_workload && !needs.sites.is_empty());
        if has_calls && !lines.iter().any(|(_, words)| Python::may_start(words))
            || !self.has_client_in("Python", |it| it.ends_with(".py"))
        {
            return;
        }
        let is_project = |name: &str| {
            name == "pyproject.toml" || name.contains("requirements") && name.ends_with(".txt")
        };
        let python = Python::read(
            &self.sources(|it| it.ends_with(".py")),
            &self.sources(is_project),
        );
        let mut entries = Vec::<Entry>::new();
        for (key, entry) in lines
            .into_iter()
            .filter_map(|(key, words)| Some((key, python.entry_of(&words)?)))
        {
            let index = entries
                .iter()
                .position(|it| *it == entry)
                .unwrap_or(entries.len());
            entries.extend((index == entries.len()).then_some(entry));
            self.started
                .entry(key)
                .or_default()
                .push(self.programs.len() + index);
        }
        let analysed = |entries: Vec<Entry>| -> Vec<_> {
            let programs = entries.par_iter().map(|entry| {
                let file = python.code.name_of(entry.files[0]);
                let name = file
                    .trim_end_matches(".py")
                    .rsplit('/')
                    .find(|it| !["__main__", "__init__", "main"].contains(it));
                (
                    Program::new(file, name.unwrap_or("main")),
                    python.analyse(entry),
                )
            });
            programs.collect()
        };
        let mut all = analysed(entries);
        if !has_calls && all.iter().all(|(_, it)| it.needs.sites.is_empty()) {
            all.extend(
                analysed(python.likely_entries())
                    .into_iter()
                    .filter(|(_, it)| !it.needs.sites.is_empty()),
            );
        }
        self.add_all("Python", &python.code, all);
    }

    fn add_all(&mut self, language: &'static str, code: &Code, programs: Vec<(Program, Analysis)>) {
        let files = FxHashSet::from_iter(programs.iter().flat_map(|(_, it)| &it.files).copied());
        let sites = programs.iter().flat_map(|(_, it)| &it.needs.sites);
        let reached = FxHashSet::from_iter(sites.map(|it| (it.at.file(), it.at.range().start)));
        self.languages
            .extend((!reached.is_empty()).then_some(language));
        for (_, file) in (0..)
            .zip(&code.files)
            .filter(|(number, _)| files.contains(number))
        {
            let unreached = file
                .likely_calls
                .iter()
                .filter(|at| !reached.contains(&(file.source.name(), at.start as usize)));
            self.unreached.extend(unreached.map(|at| code.span(*at)));
            self.warnings.extend(comments::without_reason(&file.source));
        }
        programs
            .into_iter()
            .for_each(|(program, analysis)| self.add(program, analysis));
    }

    fn add(&mut self, program: Program, mut analysis: Analysis) {
        self.programs.push(program);
        self.needs.push(analysis.needs);
        self.unread.append(&mut analysis.unread);
        self.clients.append(&mut analysis.clients);
    }
}
