//! Rendering a kustomization.
//!
//! kustomize has no switch that keeps it off the network. So all that a kustomization refers to is
//! followed here first, and it is run only if that is all on disk. Its plugins stay off.

mod builds;
mod controller;
mod local;
mod output;
mod run;
mod wrapper;

use std::fs;
use std::path::{Path, PathBuf};

use rbacproof_source::guard::Folder;
use rbacproof_source::tree::tidy;
use rbacproof_source::yaml::{self, Node};
use rbacproof_source::{Diagnostic, Source, shell_word, tree};

use crate::Edits;
pub use builds::Builds;
use local::Inputs;
pub(crate) use output::without_schemas;
use wrapper::Wrapper;

const FILES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// The keys whose entries are files or other kustomizations, and only add objects.
const RESOURCES: [&str; 2] = ["resources", "bases"];

/// The keys whose entries configure plugins, which can name files in turn.
const PLUGINS: [&str; 3] = ["generators", "transformers", "validators"];

/// The other keys whose values kustomize loads, from a file or from a URL.
#[rustfmt::skip]
const LOADED: [&str; 10] = [
    "path", "paths", "files", "env", "envs", "crds", "configurations", "patches",
    "patchesstrategicmerge", "targetfilepath",
];

/// The keys of a kustomization that only concatenates files. Any other key may change their objects.
const JOINING: [&str; 5] = ["apiversion", "kind", "metadata", "resources", "bases"];

/// The file that makes `folder` a kustomization.
pub(crate) fn file_in(folder: &Path) -> Option<PathBuf> {
    FILES
        .iter()
        .map(|name| folder.join(name))
        .find(|file| file.is_file())
}

/// A kustomization, and all that it refers to.
#[derive(Clone, Default)]
pub(crate) struct Kustomization {
    pub folder: PathBuf,
    /// Whether it is a `Component`, which is meant to be a part of another.
    pub is_component: bool,
    /// Whether it, or a part, does more than join files: it patches, renames or moves objects.
    pub transforms: bool,
    /// The manifests that it includes, at any depth.
    pub files: Vec<PathBuf>,
    /// The other kustomizations that it includes, at any depth.
    pub parts: Vec<PathBuf>,
    /// Whether a part does not parse or is remote, so that it could hold any object.
    pub is_opaque: bool,
    /// The first entry of `resources` that would come from the network.
    pub remote_resource: Option<Diagnostic>,
    /// All such entries, and the charts that it would inflate, as they are written.
    pub remote: Vec<String>,
    /// The first reason not to run kustomize on it, even without those entries.
    pub obstacle: Option<Diagnostic>,
    /// Whether its CRDs are rendered without their schemas. Those are most of the text of many
    /// installs, and bear on no permission.
    pub drops_schemas: bool,
    /// Whether kustomize must read a copy, whose entries it cannot take for addresses.
    needs_copy: bool,
    /// Whether its objects configure the plugins of another.
    is_of_plugins: bool,
    inputs: Inputs,
    /// What is built.
    wrapper: Wrapper,
    /// The folder within which it may read any file. If absent, each kustomization reads only its own.
    boundary: Option<PathBuf>,
    /// The texts that take the place of some files.
    pub stand_ins: Edits,
    pub builds: Builds,
}

/// What keeps a part of a kustomization from being built, and whether the objects that were built may differ too.
type Shortfall = (Diagnostic, bool);

impl Kustomization {
    pub(crate) fn read(folder: &Path) -> Self {
        let folder = tidy(folder);
        let mut whole = Self {
            folder: folder.clone(),
            ..Self::default()
        };
        whole.follow(&folder, &mut Vec::new());
        let list = if whole.is_component {
            &mut whole.wrapper.components
        } else {
            &mut whole.wrapper.resources
        };
        list.push(folder);
        whole
    }

    fn follow(&mut self, folder: &Path, seen: &mut Vec<PathBuf>) {
        let real = fs::canonicalize(folder).unwrap_or_default();
        let Some(file) = file_in(folder).filter(|_| !seen.contains(&real)) else {
            return;
        };
        let is_root = seen.is_empty();
        seen.push(real);
        self.parts.extend((!is_root).then(|| folder.to_owned()));
        for document in self.parse(Source::read(&file)) {
            let text = |key| document.get(key).and_then(Node::as_str);
            self.is_component |= is_root && text("kind") == Some("Component");
            let mut keys = document.as_map().unwrap_or_default().iter();
            self.transforms |= keys.any(|(key, _)| !JOINING.contains(&&*folded(key)));
            self.add_named(&document, folder);
            let mut absent = Vec::new();
            for (entry, path) in entries(&document, &RESOURCES, folder) {
                match entry.as_str().filter(|name| is_remote(name, &path)) {
                    Some(name) if !path.exists() => {
                        self.leave_out(remote(entry), name);
                        absent.push(name);
                    }
                    _ => self.follow_part(entry, path, folder, seen),
                }
            }
            for (entry, path) in entries(&document, &["components"], folder) {
                self.follow_part(entry, path, folder, seen);
            }
            if let Some(charts) = document.get(local::CHARTS) {
                self.leave_out(inflates(charts), charts.span().text());
            }
            for (entry, path) in entries(&document, &PLUGINS, folder) {
                let file = tree::resolve(folder, &path).and_then(|_| Source::read(&path).ok());
                match file.filter(|it| it.text().contains("kind: HelmChartInflationGenerator")) {
                    Some(generator) => {
                        self.leave_out(inflates(entry), generator.text());
                        absent.extend(entry.as_str());
                    }
                    None => self.follow_plugin(entry, &path, folder),
                }
            }
            let parts = entries(
                &document,
                &[&RESOURCES[..], &PLUGINS, &["components"]].concat(),
                folder,
            );
            let local = parts.iter().filter_map(|(entry, path)| {
                entry
                    .as_str()
                    .filter(|name| path.exists() && looks_remote(name))
            });
            let local = Vec::from_iter(local);
            self.needs_copy |= !local.is_empty();
            (self.inputs.kustomizations)
                .push((file.clone(), local::for_copy(&document, &absent, &local)));
        }
    }

    fn leave_out(&mut self, why: Diagnostic, written: &str) {
        self.remote_resource.get_or_insert(why);
        self.remote.push(written.to_owned());
        self.is_opaque = true;
    }

    fn follow_part(&mut self, entry: &Node, path: PathBuf, folder: &Path, seen: &mut Vec<PathBuf>) {
        let name = entry.as_str().unwrap_or_default();
        if is_remote(name, &path) {
            self.is_opaque = true;
            self.refuse(remote(entry));
        } else if file_in(&path).is_some() {
            self.follow(&path, seen);
        } else if path.is_file()
            && tree::resolve(self.boundary.as_deref().unwrap_or(folder), &path).is_some()
        {
            self.files.push(path);
        } else {
            // What is there could hold any object, though kustomize refuses to read it.
            self.is_opaque |= path.exists();
            let message = if path.exists() {
                format!("`{name}` is neither a kustomization nor a file in this one's folder")
            } else {
                format!("there is no `{}`", path.display())
            };
            self.refuse(Diagnostic::error(message).at(entry.span()));
        }
    }

    fn follow_plugin(&mut self, entry: &Node, path: &Path, folder: &Path) {
        let text = entry.as_str().unwrap_or_default();
        let source = if text.contains('\n') || text.starts_with('{') {
            Ok(Source::new(entry.span().file(), text))
        } else if is_remote(text, path) {
            Err(remote(entry))
        } else if file_in(path).is_some() {
            return self.follow_plugins_in(entry, path, folder);
        } else if path.is_file() {
            Source::read(path)
        } else {
            Err(Diagnostic::error(format!(
                "`{text}` is not a file, so what it would load cannot be checked"
            ))
            .at(entry.span()))
        };
        self.add_plugin(source, folder);
    }

    /// A kustomization whose objects configure plugins. One that changes them could make them load anything.
    fn follow_plugins_in(&mut self, entry: &Node, path: &Path, folder: &Path) {
        if self.is_of_plugins {
            return;
        }
        let mut inner = Self {
            is_of_plugins: true,
            boundary: self.boundary.clone(),
            ..Self::default()
        };
        inner.follow(path, &mut Vec::new());
        let unchecked = || {
            Diagnostic::error(format!(
                "`{}` changes its plugins, so what they would load cannot be checked",
                path.display()
            ))
            .at(entry.span())
        };
        if let Some(obstacle) = inner
            .obstacle
            .or(inner.remote_resource)
            .or(inner.transforms.then(unchecked))
        {
            return self.refuse(obstacle);
        }
        self.needs_copy |= inner.needs_copy;
        self.inputs.files.extend(inner.inputs.files);
        self.inputs
            .kustomizations
            .extend(inner.inputs.kustomizations);
        for file in &inner.files {
            self.add_plugin(Source::read(file), folder);
        }
    }

    fn add_plugin(&mut self, source: Result<Source, Diagnostic>, folder: &Path) {
        for configuration in self.parse(source) {
            self.add_named(&configuration, folder);
        }
    }

    fn parse(&mut self, source: Result<Source, Diagnostic>) -> Vec<Node> {
        let parsed = source.and_then(|source| yaml::parse(&source));
        parsed
            .map_err(|error| {
                self.is_opaque = true;
                self.refuse(error);
            })
            .unwrap_or_default()
    }

    /// Notes the files that a document names, and refuses what kustomize would load from elsewhere.
    fn add_named(&mut self, document: &Node, folder: &Path) {
        self.inputs
            .add_named(document, folder, self.boundary.as_deref().unwrap_or(folder));
        let mut free_text = Vec::new();
        document.walk(&mut |node| {
            let fields = node.as_map().unwrap_or_default().iter();
            free_text.extend(
                fields
                    .filter(|(key, _)| folded(key).ends_with("annotations"))
                    .map(|(_, it)| std::ptr::from_ref(it)),
            );
            if free_text.contains(&std::ptr::from_ref(node)) {
                return;
            }
            for (entry, _) in entries(node, &LOADED, Path::new("")) {
                // An inline patch has several lines or brackets, and `files` has `KEY=PATH`.
                let is_path =
                    |text: &&str| !text.trim().contains('\n') && !text.starts_with(['{', '[']);
                if entry
                    .as_str()
                    .filter(is_path)
                    .is_some_and(|path| path.contains("://"))
                {
                    self.refuse(remote(entry));
                }
                let name = entry.as_str().unwrap_or_default();
                let paths =
                    [name, name.split_once('=').map_or(name, |it| it.1)].map(|it| folder.join(it));
                // In a patch, `path` is a JSON pointer.
                let outside = self
                    .boundary
                    .iter()
                    .filter(|_| node.get("op").is_none())
                    .flat_map(|root| paths.iter().map(|it| tree::refuse_outside(root, it)));
                if let Some(error) = outside.filter_map(Result::err).next() {
                    self.refuse(error.at(entry.span()));
                }
            }
        });
    }

    fn refuse(&mut self, obstacle: Diagnostic) {
        self.obstacle.get_or_insert(obstacle);
    }

    /// Its own file, and those of the kustomizations that it includes.
    pub(crate) fn kustomization_files(&self) -> impl Iterator<Item = PathBuf> {
        self.parts
            .iter()
            .chain([&self.folder])
            .filter_map(|folder| file_in(folder))
    }

    /// The files that kustomize reads for it, other than kustomizations.
    pub(crate) fn inputs(&self) -> &[PathBuf] {
        &self.inputs.files
    }

    /// The same, but for the entries of `resources` that would come from the network.
    fn without_remote_resources(&self) -> Self {
        Self {
            remote_resource: None,
            needs_copy: true,
            ..self.clone()
        }
    }

    /// The same, but for all that does not place or name its objects.
    fn without_patches(&self) -> Self {
        let mut plain = self.without_remote_resources();
        let is_kept = |key: &str| {
            JOINING.contains(&key)
                || ["components", "namespace", "nameprefix", "namesuffix"].contains(&key)
        };
        for fields in plain
            .inputs
            .kustomizations
            .iter_mut()
            .filter_map(|(_, json)| json.as_object_mut())
        {
            fields.retain(|key, _| is_kept(&key.to_lowercase()));
        }
        plain
    }

    /// As much of it as can be built.
    pub(crate) fn render_in_part(&self) -> Result<(Vec<Source>, Option<Shortfall>), Diagnostic> {
        let error = match self.render() {
            Ok(sources) => return Ok((sources, None)),
            Err(error) => error,
        };
        let (_, sources, differs) = self.buildable_part().ok_or_else(|| error.clone())?;
        Ok((sources, Some((error, differs))))
    }

    /// It without its remote resources, or else without its patches too, which the flag says.
    pub(crate) fn buildable_part(&self) -> Option<(Self, Vec<Source>, bool)> {
        let local = self
            .remote_resource
            .as_ref()
            .map(|_| (self.without_remote_resources(), false));
        let mut parts = local.into_iter().chain([(self.without_patches(), true)]);
        parts.find_map(|(part, differs)| part.render().ok().map(|sources| (part, sources, differs)))
    }

    /// What kustomize prints, as one source for each object.
    pub(crate) fn render(&self) -> Result<Vec<Source>, Diagnostic> {
        self.render_with(&Edits::new())
    }

    /// As [`Self::render`], if some files were edited.
    pub(crate) fn render_with(&self, edits: &Edits) -> Result<Vec<Source>, Diagnostic> {
        self.allow(self.obstacle.as_ref().or(self.remote_resource.as_ref()))?;
        let edits = &Edits::from_iter(self.stand_ins.clone().into_iter().chain(edits.clone()));
        self.remembered(edits, || self.build_edited(edits))
    }

    fn build_edited(&self, edits: &Edits) -> Result<Vec<Source>, Diagnostic> {
        if !self.needs_copy && edits.is_empty() {
            return self.build(|path| fs::canonicalize(path));
        }
        let failed =
            |error| Diagnostic::error(format!("cannot copy `{}`: {error}", self.folder.display()));
        let copy = Folder::new().map_err(failed)?;
        self.inputs.copy_to(copy.path(), edits).map_err(failed)?;
        self.build(|path| fs::canonicalize(local::place(copy.path(), path)?))
    }

    fn allow(&self, obstacle: Option<&Diagnostic>) -> Result<(), Diagnostic> {
        match obstacle.cloned() {
            Some(obstacle) if obstacle.help_text().is_some() => Err(obstacle),
            Some(obstacle) => Err(obstacle.help(self.by_hand())),
            None => Ok(()),
        }
    }

    fn by_hand(&self) -> String {
        let folder = self.folder.display().to_string();
        format!(
            "render it yourself, and pass the result: kubectl kustomize {} > rendered.yaml",
            shell_word(&folder)
        )
    }
}

/// The values under any of `keys`, or their items, each with the path that it would be in `folder`.
fn entries<'a>(node: &'a Node, keys: &[&str], folder: &Path) -> Vec<(&'a Node, PathBuf)> {
    let fields = node.as_map().unwrap_or_default().iter();
    let fields = fields.filter(|(key, _)| keys.contains(&&*folded(key)));
    let values =
        fields.flat_map(|(_, value)| value.as_seq().unwrap_or(std::slice::from_ref(value)));
    values
        .filter_map(|value| Some((value, tidy(&folder.join(value.as_str()?)))))
        .collect()
}

/// A key with its case folded, since kustomize ignores case. Upper-casing and then lower-casing also folds
/// the long s and the Kelvin sign, as Go does.
fn folded(key: &Node) -> String {
    key.json_key().to_uppercase().to_lowercase()
}

/// Whether kustomize may take an entry for an address.
fn looks_remote(name: &str) -> bool {
    let first = name.split('/').next().unwrap_or_default().to_lowercase();
    name.contains(':')
        || name.contains('/') && (first.contains('@') || first.starts_with("github.com"))
}

/// kustomize reads a file that is on disk. For a folder it tries Git first, if the name has a host, an owner and a repository.
fn is_remote(name: &str, path: &Path) -> bool {
    let has_host = name
        .split_once('/')
        .is_some_and(|(first, _)| first.trim_matches('.').contains('.'));
    match (path.is_file(), path.is_dir()) {
        _ if name.contains("://") => true,
        (true, _) => false,
        (_, true) => looks_remote(name) && (name.contains(':') || name.matches('/').count() > 1),
        _ => has_host || looks_remote(name),
    }
}

fn remote(entry: &Node) -> Diagnostic {
    let name = entry.as_str().unwrap_or_default();
    Diagnostic::error(format!(
        "`{name}` would be fetched, and rbacproof does not use the network"
    ))
    .at(entry.span())
}

fn inflates(entry: &Node) -> Diagnostic {
    Diagnostic::error("kustomize would run Helm for this, which may fetch a chart").at(entry.span())
}
