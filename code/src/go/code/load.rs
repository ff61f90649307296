//! Parses each program and what it imports, and nothing else.

use std::path::Path;

use indexmap::IndexSet;
use rayon::prelude::*;
use rbacproof_source::{Cause, Diagnostic, Source, ids, tree};
use ustr::UstrMap;

use super::files::{Files, is_within};
use super::head::Head;
use super::module::CLIENTS;
use super::{Code, File, Imported, MainPackage, Package};
use crate::go::resources::is_version;
use crate::go::syntax::{self, Name};

fn imports_client(source: &Source) -> bool {
    (CLIENTS.iter()).any(|client| source.text().contains(&format!("\"{client}")))
}

fn is_installed(folder: &str) -> bool {
    !tree::is_left_out(Path::new(folder))
}

fn is_main(source: &Source) -> bool {
    Head::read(source.text()).package == Some("main")
}

/// The last part of a path, other than a major version.
fn last_part(path: &str) -> &str {
    path.rsplit('/')
        .find(|part| !is_version(part))
        .unwrap_or(path)
}

impl Code {
    pub(crate) fn read(root: &Path) -> Result<Self, Diagnostic> {
        let found = Files::find(root)?;
        let installed = || {
            found
                .sources
                .iter()
                .filter(|(folder, _)| is_installed(folder))
        };
        let with_client = installed().filter(|(_, sources)| sources.iter().any(imports_client));
        let module_path = |folder| found.module_of(folder).map(|module| module.path.as_str());
        let modules_with_client =
            IndexSet::<_>::from_iter(with_client.map(|(folder, _)| module_path(folder)));
        let mut code = Self {
            definitions: found.definitions.clone(),
            has_client: !modules_with_client.is_empty(),
            module_names: found
                .modules
                .iter()
                .map(|module| last_part(&module.path).into())
                .collect(),
            ..Self::default()
        };
        let mut folders = IndexSet::new();
        for (folder, _) in installed().filter(|(_, sources)| sources.iter().any(is_main)) {
            let module = found.module_of(folder);
            let is_root = module.is_some_and(|module| module.folder == *folder);
            let name = match (last_part(folder), module) {
                (name, Some(module)) if is_root || name == "cmd" => last_part(&module.path),
                (name, _) => name,
            };
            let may_call = modules_with_client.contains(&module_path(folder))
                || module.is_some_and(|module| module.requires_client);
            code.has_client |= may_call;
            code.programs.push(MainPackage {
                folder: folder.clone(),
                name: name.to_owned(),
                package: may_call.then(|| folders.insert_full(folder.as_str()).0),
                runtime_version: module.and_then(|module| module.runtime_version),
            });
        }
        while code.packages.len() < folders.len() {
            code.parse_new(&found, &mut folders);
        }
        code.name_imports(&found, &folders);
        code.index();
        // What lies apart from every program matters only if it could be a program itself.
        let may_be_main = |folder: &str| {
            is_installed(folder) && found.sources.get(folder).into_iter().flatten().all(is_main)
        };
        let holds_package = |folder: &str| folders.iter().any(|own| is_within(own, folder));
        let unread = found
            .unread
            .iter()
            .filter(|(folder, _)| holds_package(folder) || may_be_main(folder));
        code.unread.extend(unread.map(|(_, cause)| cause.clone()));
        Ok(code)
    }

    /// Parses the folders that are no package yet, and adds those that they import.
    fn parse_new<'f>(&mut self, found: &'f Files, folders: &mut IndexSet<&'f str>) {
        let mut sources = Vec::new();
        for (package, folder) in folders.iter().enumerate().skip(self.packages.len()) {
            let own = found.sources.get(*folder).into_iter().flatten();
            sources.extend(own.map(|source| (package, source)));
            self.packages.push(Package::default());
        }
        let first = self.files.len();
        let parse = |(index, (package, source)): (usize, (usize, &Source))| File {
            source: source.clone(),
            syntax: syntax::parse(source.text(), first + index),
            package,
            imports: UstrMap::default(),
        };
        self.files
            .par_extend(sources.into_par_iter().enumerate().map(parse));
        for (id, file) in self.files.iter().enumerate().skip(first) {
            let package = &mut self.packages[file.package];
            package.files.push(id);
            for import in &file.syntax.imports {
                match found.folder_of(&import.path) {
                    Some(folder) => package.imports.push(folders.insert_full(folder).0),
                    None => self.unread.extend(found.out_of_reach(&import.path)),
                }
            }
            self.unread.extend(file.syntax.unread.clone().map(|range| {
                let name = file.source.name();
                let error = Diagnostic::error(format!("`{name}` does not parse as Go"))
                    .at(&file.source.span(range))
                    .help("correct the syntax: calls from here on may be missed");
                Cause::new(ids::UNREAD_GO, name, &error)
            }));
        }
    }

    fn name_imports(&mut self, found: &Files, folders: &IndexSet<&str>) {
        for id in 0..self.files.len() {
            let mut imports = UstrMap::default();
            for import in &self.files[id].syntax.imports {
                let own = found
                    .folder_of(&import.path)
                    .and_then(|folder| folders.get_index_of(folder));
                let declared = own.and_then(|own| self.files_of(own).next());
                let path = import.path;
                let imported = Imported { path, own };
                match import
                    .alias
                    .as_ref()
                    .or(declared.map(|file| &file.syntax.package))
                {
                    Some(name) => drop(imports.insert(*name, imported)),
                    None => {
                        for name in likely_names(&import.path) {
                            imports.entry(name).or_insert(imported);
                        }
                    }
                }
            }
            self.files[id].imports = imports;
        }
    }
}

/// What a package whose source is not here may call itself: `v1` in `core/v1`, `cli` in `cli/v2`.
fn likely_names(path: &str) -> [Name; 2] {
    [path.rsplit('/').next().unwrap_or(path), last_part(path)].map(|part| {
        let part = part
            .trim_start_matches("go-")
            .split('.')
            .next()
            .unwrap_or(part);
        part.replace('-', "").into()
    })
}
