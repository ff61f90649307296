//! A repository's Go packages, with their declarations by name.

mod files;
mod head;
mod libraries;
mod load;
mod module;

use indexmap::IndexMap;
use rbacproof_source::{Cause, Source, Span};
use rustc_hash::{FxBuildHasher, FxHashSet};
use ustr::{UstrMap, UstrSet};

pub use libraries::Libraries;

use super::manifests::Carried;
use super::syntax::{self, FileId, Function, Global, Name, TypeDeclaration};

/// A package's position in [`Code::packages`].
pub(crate) type PackageId = usize;

/// A declaration: its file, and its position among that file's of its sort.
type Position = (FileId, usize);

#[derive(Debug, Default)]
pub(crate) struct Code {
    /// Those that some program imports.
    pub files: Vec<File>,
    pub packages: Vec<Package>,
    pub programs: Vec<MainPackage>,
    /// The last part of each module's path.
    pub module_names: Vec<String>,
    /// Each `GROUP_PLURAL` after which a file of YAML is named.
    pub definitions: std::collections::BTreeSet<String>,
    pub manifests: Carried,
    /// Whether a file imports a client, or a program's module requires one.
    pub has_client: bool,
    /// The files of programs that could not be read, or only in part.
    pub unread: Vec<Cause>,
    written_fields: UstrSet,
    /// The types that have a method of each name.
    types_by_method: UstrMap<Vec<Position>>,
}

#[derive(Debug)]
pub(crate) struct File {
    pub source: Source,
    pub syntax: syntax::File,
    pub package: PackageId,
    /// By the name that the file knows them by.
    pub imports: UstrMap<Imported>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Imported {
    pub path: Name,
    /// The package, if it is in the repository or has other source.
    pub own: Option<PackageId>,
}

#[derive(Debug, Default)]
pub(crate) struct Package {
    pub files: Vec<FileId>,
    pub imports: Vec<PackageId>,
    /// Absent for one of the repository.
    pub library: Option<Library>,
    members: UstrMap<(Sort, Position)>,
    /// By the name of their type.
    methods: UstrMap<IndexMap<Name, Position, FxBuildHasher>>,
}

/// A package that is not the repository's, and has source all the same.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Library {
    pub path: Name,
    /// A model need not declare all that the package does.
    pub is_model: bool,
}

#[derive(Clone, Copy, Debug)]
enum Sort {
    Function,
    Type,
    Global,
}

/// What a package declares.
#[derive(Clone, Copy)]
pub(crate) enum Member<'a> {
    Function(&'a Function),
    Type(&'a TypeDeclaration),
    Global(&'a Global),
}

/// A `main` package.
#[derive(Debug)]
pub(crate) struct MainPackage {
    /// From the repository's root, which is `.`.
    pub folder: String,
    /// What `go build` would call it.
    pub name: String,
    /// Absent if it has no way to call Kubernetes.
    pub package: Option<PackageId>,
    /// The minor version of controller-runtime that its module asks for.
    pub runtime_version: Option<u32>,
}

/// A stretch of a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Place {
    pub file: FileId,
    pub start: usize,
    pub end: usize,
}

impl Code {
    pub(crate) fn span(&self, place: Place) -> Span {
        self.files[place.file].source.span(place.start..place.end)
    }

    /// The library that a file belongs to.
    pub(crate) fn library_of(&self, file: FileId) -> Option<Library> {
        self.packages[self.files[file].package].library
    }

    pub(crate) fn is_model(&self, file: FileId) -> bool {
        self.library_of(file).is_some_and(|it| it.is_model)
    }

    /// The files of the repository.
    pub(crate) fn own_files(&self) -> impl Iterator<Item = (FileId, &File)> + Clone {
        self.files
            .iter()
            .enumerate()
            .filter(|(id, _)| self.library_of(*id).is_none())
    }

    /// The calls that are named as a client's are, in files that import what a client takes.
    pub(crate) fn likely_calls(&self) -> impl Iterator<Item = Place> {
        let is_client = |path: &str| {
            path.ends_with("controller-runtime/pkg/client") || path.ends_with("/apis/meta/v1")
        };
        let files = self.own_files();
        let files =
            files.filter(move |(_, file)| file.syntax.imports.iter().any(|it| is_client(&it.path)));
        files.flat_map(|(file, parsed)| {
            let calls = parsed.syntax.verb_calls.iter();
            calls.map(move |range| Place {
                file,
                start: range.start,
                end: range.end,
            })
        })
    }

    pub(crate) fn member(&self, package: PackageId, name: Name) -> Option<Member<'_>> {
        let (sort, (file, index)) = *self.packages[package].members.get(&name)?;
        let file = &self.files[file].syntax;
        Some(match sort {
            Sort::Function => Member::Function(&file.functions[index]),
            Sort::Type => Member::Type(&file.types[index]),
            Sort::Global => Member::Global(&file.globals[index]),
        })
    }

    /// The methods that a type declares itself.
    pub(crate) fn methods(
        &self,
        of: &TypeDeclaration,
    ) -> impl Iterator<Item = &Function> + use<'_> {
        let package = &self.packages[self.files[of.file].package];
        let positions = package
            .methods
            .get(&of.name)
            .into_iter()
            .flat_map(IndexMap::values);
        positions.map(|(file, index)| &self.files[*file].syntax.functions[*index])
    }

    pub(crate) fn method(&self, of: &TypeDeclaration, name: Name) -> Option<&Function> {
        let positions = self.packages[self.files[of.file].package]
            .methods
            .get(&of.name)?;
        let (file, index) = positions.get(&name)?;
        Some(&self.files[*file].syntax.functions[*index])
    }

    pub(crate) fn types_with_method(
        &self,
        name: Name,
    ) -> impl Iterator<Item = &TypeDeclaration> + use<'_> {
        let positions = self.types_by_method.get(&name).into_iter().flatten();
        positions.map(|(file, index)| &self.files[*file].syntax.types[*index])
    }

    /// Whether any statement writes a field of this name, of whatever type.
    pub(crate) fn writes_field(&self, name: Name) -> bool {
        self.written_fields.contains(&name)
    }

    pub(crate) fn files_of(&self, package: PackageId) -> impl Iterator<Item = &File> + Clone {
        self.packages[package]
            .files
            .iter()
            .map(|file| &self.files[*file])
    }

    /// A package and all that it imports, each after its own imports.
    pub(crate) fn with_imports(&self, root: PackageId) -> Vec<PackageId> {
        let (mut order, mut seen) = (Vec::new(), FxHashSet::from_iter([root]));
        let mut path = vec![(root, self.packages[root].imports.iter())];
        while let Some((package, imports)) = path.last_mut() {
            match imports.find(|import| seen.insert(**import)) {
                Some(&import) => path.push((import, self.packages[import].imports.iter())),
                None => {
                    order.push(*package);
                    path.pop();
                }
            }
        }
        order
    }

    fn index(&mut self) {
        for (id, file) in self.files.iter_mut().enumerate() {
            let (package, syntax) = (&mut self.packages[file.package], &mut file.syntax);
            self.written_fields.extend(syntax.written_fields.drain(..));
            let mut add = |name: Name, sort, index| {
                package.members.entry(name).or_insert((sort, (id, index)));
            };
            for (index, declared) in syntax.types.iter().enumerate() {
                add(declared.name, Sort::Type, index);
            }
            for (index, global) in syntax.globals.iter().enumerate() {
                add(global.name, Sort::Global, index);
            }
            for (index, function) in syntax.functions.iter().enumerate() {
                match &function.receiver {
                    Some(of) => {
                        let methods = package.methods.entry(*of).or_default();
                        methods.entry(function.name).or_insert((id, index));
                    }
                    None => add(function.name, Sort::Function, index),
                }
            }
        }
        let mut types_by_method = UstrMap::<Vec<Position>>::default();
        for (id, file) in self.files.iter().enumerate() {
            for (index, declared) in file.syntax.types.iter().enumerate() {
                for method in self.methods(declared) {
                    types_by_method
                        .entry(method.name)
                        .or_default()
                        .push((id, index));
                }
            }
        }
        self.types_by_method = types_by_method;
    }
}
