//! Parses each program and what it imports, and nothing else.

use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;
use rbacproof_source::{Cause, Diagnostic, Source, ids, tree};
use ustr::UstrMap;

use super::files::{Files, is_within};
use super::head::Head;
use super::module::{CLIENTS, Module};
use super::{Code, File, Imported, Libraries, Library, MainPackage, Package, PackageId};
use crate::go::library::is_known_by_path;
use crate::go::manifests::Carried;
use crate::go::syntax::{self, Name};
use crate::groups::is_version;

/// The source of a library is read only if at most this many imports lead to it from the repository.
const MAX_DEPTH: usize = 2;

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

/// A package that some program imports.
struct Found<'f> {
    sources: Vec<Source>,
    library: Option<Library>,
    /// The module whose imports have led to it.
    module: Option<&'f Module>,
    /// How many packages of real libraries lie on the way to it, with itself.
    depth: usize,
}

/// Finds the source of each package that is imported.
struct Loader<'f> {
    found: &'f Files,
    libraries: &'f Libraries,
    /// By [`PackageId`].
    packages: Vec<Found<'f>>,
    by_folder: IndexMap<&'f str, PackageId>,
    by_import: UstrMap<Option<PackageId>>,
}

impl<'f> Loader<'f> {
    fn own(&mut self, folder: &'f str) -> PackageId {
        *self.by_folder.entry(folder).or_insert_with(|| {
            let sources = self.found.sources.get(folder).cloned().unwrap_or_default();
            self.packages.push(Found {
                sources,
                library: None,
                module: self.found.module_of(folder),
                depth: 0,
            });
            self.packages.len() - 1
        })
    }

    /// The package at an import path, if it has source. `unread` gains one of the repository that is out of reach.
    fn import(
        &mut self,
        path: Name,
        importer: PackageId,
        unread: &mut Vec<Cause>,
    ) -> Option<PackageId> {
        if let Some(known) = self.by_import.get(&path) {
            return *known;
        }
        let package = match self.found.folder_of(&path) {
            Some(folder) => Some(self.own(folder)),
            None => {
                unread.extend(self.found.out_of_reach(&path));
                self.library(path, importer)
            }
        };
        self.by_import.insert(path, package);
        package
    }

    fn library(&mut self, path: Name, importer: PackageId) -> Option<PackageId> {
        let Found {
            module,
            depth,
            library,
            ..
        } = self.packages[importer];
        let mut sources = self.libraries.model(&path);
        let is_model = !sources.is_empty();
        if !is_model
            && depth < MAX_DEPTH
            && library.is_none_or(|it| !it.is_model)
            && !is_known_by_path(&path)
        {
            sources = self.libraries.source(self.found, module?, &path);
        }
        (!sources.is_empty()).then(|| {
            self.packages.push(Found {
                sources,
                library: Some(Library { path, is_model }),
                module,
                depth: depth + 1,
            });
            self.packages.len() - 1
        })
    }
}

impl Code {
    pub(crate) fn read(root: &Path, libraries: &Libraries) -> Result<Self, Diagnostic> {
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
            manifests: Carried::new(root, &found.manifests),
            has_client: !modules_with_client.is_empty(),
            module_names: found
                .modules
                .iter()
                .map(|module| last_part(&module.path).into())
                .collect(),
            ..Self::default()
        };
        let mut loader = Loader {
            found: &found,
            libraries,
            packages: Vec::new(),
            by_folder: IndexMap::new(),
            by_import: UstrMap::default(),
        };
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
                package: may_call.then(|| loader.own(folder)),
                runtime_version: module.and_then(|module| module.runtime_version),
            });
        }
        while code.packages.len() < loader.packages.len() {
            code.parse_new(&mut loader);
        }
        code.name_imports(&loader);
        code.index();
        // What lies apart from every program matters only if it could be a program itself.
        let may_be_main = |folder: &str| {
            is_installed(folder) && found.sources.get(folder).into_iter().flatten().all(is_main)
        };
        let holds_package =
            |folder: &str| loader.by_folder.keys().any(|own| is_within(own, folder));
        let unread = found
            .unread
            .iter()
            .filter(|(folder, _)| holds_package(folder) || may_be_main(folder));
        code.unread.extend(unread.map(|(_, cause)| cause.clone()));
        Ok(code)
    }

    /// Parses the packages that have been found, and finds those that they import.
    fn parse_new(&mut self, loader: &mut Loader) {
        let mut sources = Vec::new();
        for (package, found) in loader
            .packages
            .iter_mut()
            .enumerate()
            .skip(self.packages.len())
        {
            sources.extend(found.sources.drain(..).map(|source| (package, source)));
            self.packages.push(Package {
                library: found.library,
                ..Package::default()
            });
        }
        let first = self.files.len();
        let parse = |(index, (package, source)): (usize, (usize, Source))| File {
            syntax: syntax::parse(source.text(), first + index),
            source,
            package,
            imports: UstrMap::default(),
        };
        self.files
            .par_extend(sources.into_par_iter().enumerate().map(parse));
        for (id, file) in self.files.iter().enumerate().skip(first) {
            let package = &mut self.packages[file.package];
            package.files.push(id);
            for import in &file.syntax.imports {
                package
                    .imports
                    .extend(loader.import(import.path, file.package, &mut self.unread));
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

    fn name_imports(&mut self, loader: &Loader) {
        for id in 0..self.files.len() {
            let mut imports = UstrMap::default();
            for import in &self.files[id].syntax.imports {
                let own = loader.by_import.get(&import.path).copied().flatten();
                // One model may stand for packages of several names.
                let named =
                    own.filter(|own| self.packages[*own].library.is_none_or(|it| !it.is_model));
                let declared = named.and_then(|own| self.files_of(own).next());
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
