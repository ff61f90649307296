//! Finds a repository's Go files and modules.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use rbacproof_source::{Cause, Diagnostic, Source, ids, tree, unreadable};
use walkdir::{DirEntry, WalkDir};

use super::head::Head;
use super::module::Module;
use crate::go::manifests;

/// A syntax tree takes about 25 times the size of its file.
const MAX_BYTES: usize = 16 << 20;

#[derive(Debug, Default)]
pub(super) struct Files {
    pub root: PathBuf,
    /// By folder. A folder whose files could not be read is here too.
    pub sources: BTreeMap<String, Vec<Source>>,
    pub modules: Vec<Module>,
    /// The files that are named as controller-gen names a CRD: `GROUP_PLURAL`, without `.yaml`.
    pub definitions: BTreeSet<String>,
    /// The files that may hold manifests.
    pub manifests: Vec<String>,
    /// What could not be read, each with its folder.
    pub unread: Vec<(String, Cause)>,
}

impl Files {
    pub(super) fn find(root: &Path) -> Result<Self, Diagnostic> {
        fs::read_dir(root).map_err(|error| unreadable(&root.display().to_string(), &error))?;
        let is_wanted = |entry: &DirEntry| {
            entry.depth() == 0 || !is_skipped(&entry.file_name().to_string_lossy())
        };
        let mut files = Self {
            root: root.to_owned(),
            ..Self::default()
        };
        let entries = WalkDir::new(root).sort_by_file_name().into_iter();
        for entry in entries.filter_entry(is_wanted) {
            match entry {
                Ok(entry) => files.add(entry.path()),
                Err(error) => {
                    let folder = files.name_of(error.path().unwrap_or(root));
                    files.fail(&folder, &folder, &unreadable(&folder, &error.into()));
                }
            }
        }
        Ok(files)
    }

    fn name_of(&self, path: &Path) -> String {
        let name = path.strip_prefix(&self.root).unwrap_or(path);
        name.to_string_lossy().replace('\\', "/")
    }

    fn fail(&mut self, folder: &str, name: &str, error: &Diagnostic) {
        self.sources.entry(folder.to_owned()).or_default();
        let cause = Cause::new(ids::UNREAD_GO, name, error);
        self.unread.push((folder.to_owned(), cause));
    }

    fn add(&mut self, path: &Path) {
        let name = self.name_of(path);
        let (folder, file) = name.rsplit_once('/').unwrap_or((".", &name));
        let stem = file.strip_suffix(".yaml").filter(|stem| stem.contains('_'));
        self.definitions.extend(stem.map(String::from));
        self.manifests
            .extend(manifests::may_hold(file).then(|| name.clone()));
        let is_go = is_for_pod(file);
        // A named pipe would never end, and a link that leads nowhere is an error.
        if !(is_go || file == "go.mod") || (path.exists() && !path.is_file()) {
            return;
        }
        let added = self.read(path, &name).and_then(|source| {
            if is_go {
                return self.add_source(folder, source);
            }
            // An empty `go.mod` is the usual way to keep a folder out of the module around it.
            let is_empty = |line: &str| line.trim().is_empty() || line.trim().starts_with("//");
            if !source.text().lines().all(is_empty) {
                self.modules.push(Module::read(folder, &source)?);
            }
            Ok(())
        });
        if let Err(error) = added {
            self.fail(folder, &name, &error);
        }
    }

    fn read(&self, path: &Path, name: &str) -> Result<Source, Diagnostic> {
        if path.is_symlink() {
            tree::refuse_outside(&self.root, path)?;
        }
        Source::read_as(path, name)
    }

    fn add_source(&mut self, folder: &str, source: Source) -> Result<(), Diagnostic> {
        let (name, head) = (source.name(), Head::read(source.text()));
        if !head.is_read(name) {
            return Ok(());
        } else if source.text().len() > MAX_BYTES {
            let limit = MAX_BYTES >> 20;
            let message = format!("`{name}` is larger than the limit of {limit} MiB for Go");
            return Err(Diagnostic::error(message).help("split it into several files"));
        } else if head.package.is_none() {
            let message = format!("`{name}` does not start with a package clause");
            return Err(Diagnostic::error(message));
        }
        let sources = self.sources.entry(folder.to_owned()).or_default();
        sources.push(source);
        Ok(())
    }

    /// The innermost module around a folder.
    pub(super) fn module_of(&self, folder: &str) -> Option<&Module> {
        self.modules
            .iter()
            .filter(|module| is_within(folder, &module.folder))
            .max_by_key(|module| module.folder.trim_matches('.').len())
    }

    /// The folder that an import names, if it is in the repository.
    pub(super) fn folder_of(&self, import: &str) -> Option<&str> {
        let known = |folder: &str| Some(self.sources.get_key_value(folder)?.0.as_str());
        if self.modules.is_empty() {
            // With no `go.mod`, the repository's own path is not known: try each ending.
            let is_library =
                import.starts_with("k8s.io/") || import.contains("/controller-runtime");
            let mut endings = import.match_indices('/').map(|(at, _)| &import[at + 1..]);
            return endings.find_map(known).filter(|_| !is_library);
        }
        let behind_link =
            |folder: &str| known(tree::resolve(&self.root, &self.root.join(folder))?.to_str()?);
        self.places_of(import)
            .find_map(|folder| known(&folder).or_else(|| behind_link(&folder)))
    }

    /// Why a package of the repository was not read, though its folder is there.
    pub(super) fn out_of_reach(&self, import: &str) -> Option<Cause> {
        let mut places = self.places_of(import);
        let folder = places.find(|folder| self.root.join(folder).is_dir())?;
        let skipped = folder
            .split('/')
            .find(|part| *part != "." && is_skipped(part));
        let error = match skipped {
            Some(part) => Diagnostic::error(format!(
                "the package `{folder}` is imported, and folders named `{part}` are not read"
            )),
            None => tree::refuse_outside(&self.root, &self.root.join(&folder)).err()?,
        };
        Some(Cause::new(ids::UNREAD_GO, &folder, &error))
    }

    /// The folders in which the repository's modules would keep an imported package.
    fn places_of(&self, import: &str) -> impl Iterator<Item = String> {
        self.modules.iter().filter_map(move |module| {
            Some(match (&*module.folder, below(import, &module.path)?) {
                (folder, "") | (".", folder) => folder.to_owned(),
                (folder, rest) => format!("{folder}/{rest}"),
            })
        })
    }
}

/// Whether a file's name is that of Go which is built for a pod.
pub(super) fn is_for_pod(file: &str) -> bool {
    let is_left_out = |stem: &str| {
        ["_test", "_windows", "_darwin"]
            .iter()
            .any(|end| stem.ends_with(end))
    };
    file.strip_suffix(".go")
        .is_some_and(|stem| !is_left_out(stem))
}

/// Whether Go's own tools pass a folder over.
fn is_skipped(name: &str) -> bool {
    name.starts_with(['.', '_']) || name == "testdata" || tree::is_vendored(name)
}

pub(super) fn is_within(folder: &str, parent: &str) -> bool {
    parent == "." || below(folder, parent).is_some()
}

/// The rest of `path`, if it is `parent` or lies in it.
pub(super) fn below<'p>(path: &'p str, parent: &str) -> Option<&'p str> {
    let rest = path.strip_prefix(parent)?;
    rest.strip_prefix('/').or(rest.is_empty().then_some(rest))
}
