//! Finding the ways in which a repository can be installed.

mod elsewhere;
mod plain;
mod relevance;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rbacproof_rbac::GROUP;
use rbacproof_source::tree::tidy;
use rbacproof_source::{Cause, Diagnostic, Source, ids, tree, unreadable};
use walkdir::{DirEntry, WalkDir};

use crate::helm;
use crate::kustomize::{self, Kustomization};
pub use elsewhere::chart_elsewhere;
use relevance::Words;
pub(crate) use relevance::may_deliver;

/// One way to install.
#[derive(Clone)]
pub(crate) enum Form {
    Chart(PathBuf),
    Kustomization(Box<Kustomization>),
    Bundle { path: PathBuf, files: Vec<PathBuf> },
    Plain { path: PathBuf, files: Vec<PathBuf> },
}

impl Form {
    /// The chart, kustomization or bundle that `path` is, or is the main file of.
    pub(crate) fn at(path: &Path) -> Option<Self> {
        let parent = path.parent().unwrap_or(path);
        let is_main_file = path.ends_with(helm::CHART_FILE)
            || kustomize::file_in(parent).is_some_and(|file| file == path);
        let path = tidy(if is_main_file { parent } else { path });
        if helm::is_chart(&path) {
            Some(Self::Chart(path))
        } else if kustomize::file_in(&path).is_some() {
            Some(Self::Kustomization(Kustomization::read(&path).into()))
        } else if path.join("metadata/annotations.yaml").is_file()
            && path.join("manifests").is_dir()
        {
            let entries = WalkDir::new(path.join("manifests"))
                .sort_by_file_name()
                .into_iter();
            let files = entries
                .flatten()
                .filter(is_manifest)
                .map(|file| tidy(file.path()))
                .collect();
            Some(Self::Bundle { path, files })
        } else {
            None
        }
    }

    pub(crate) fn path(&self) -> &Path {
        match self {
            Self::Chart(path) | Self::Bundle { path, .. } | Self::Plain { path, .. } => path,
            Self::Kustomization(kustomization) => &kustomization.folder,
        }
    }

    /// Refuses a form that a link would take out of `root`.
    pub(crate) fn refuse_outside(&self, root: &Path) -> Result<(), Diagnostic> {
        let files = match self {
            Self::Chart(path) => return refuse_links(root, path),
            // A part that is named with `..` is no link, and is read as kustomize reads it.
            Self::Kustomization(own) => {
                let is_below = |file: &PathBuf| match tidy(root) {
                    root if root == Path::new(".") => file.is_relative() && !file.starts_with(".."),
                    root => file.starts_with(root),
                };
                own.kustomization_files().filter(is_below).collect()
            }
            Self::Bundle { files, .. } | Self::Plain { files, .. } => files.clone(),
        };
        files
            .iter()
            .try_for_each(|file| tree::refuse_outside(root, file))
    }

    /// The manifests that it includes as they are written. A chart has none.
    pub(crate) fn files(&self) -> &[PathBuf] {
        match self {
            Self::Chart(_) => &[],
            Self::Kustomization(own) => &own.files,
            Self::Bundle { files, .. } | Self::Plain { files, .. } => files,
        }
    }

    /// Its own path, and the kustomizations that it includes.
    pub(crate) fn folders(&self) -> impl Iterator<Item = &Path> {
        let parts = match self {
            Self::Kustomization(own) => &own.parts[..],
            _ => &[],
        };
        parts.iter().map(PathBuf::as_path).chain([self.path()])
    }

    /// Whether what it installs may depend on one of some files, which need not be there.
    pub(crate) fn may_read_any(&self, files: &[PathBuf]) -> bool {
        let folder = |file: &Path| tidy(file.parent().unwrap_or(file));
        match self {
            Self::Chart(path) | Self::Bundle { path, .. } => files
                .iter()
                .any(|it| it.starts_with(path) || path == Path::new(".")),
            Self::Kustomization(own) => {
                let read = HashSet::<_>::from_iter(
                    own.kustomization_files()
                        .map(|it| tidy(&it))
                        .chain(own.inputs().iter().cloned()),
                );
                let folders = HashSet::<_>::from_iter(self.folders());
                files
                    .iter()
                    .any(|it| read.contains(it) || folders.contains(&*folder(it)) && !it.exists())
            }
            Self::Plain { files: own, .. } => {
                let folders = HashSet::<_>::from_iter(own.iter().map(|it| folder(it)));
                files.iter().any(|it| folders.contains(&folder(it)))
            }
        }
    }

    pub(crate) fn noun(&self) -> &'static str {
        match self {
            Self::Chart(_) => "Helm chart",
            Self::Kustomization(_) => "kustomization",
            Self::Bundle { .. } => "OLM bundle",
            Self::Plain { .. } => "manifests",
        }
    }
}

/// Refuses a file, a folder or a form that is outside `root`, or that a link would take out of it.
pub(crate) fn refuse_outside(root: &Path, path: &Path) -> Result<(), Diagnostic> {
    tree::refuse_outside(root, path)?;
    Form::at(path).map_or_else(
        || refuse_links(root, path),
        |form| form.refuse_outside(root),
    )
}

/// Helm follows links, so the search for links out of `root` must follow them too.
fn refuse_links(root: &Path, folder: &Path) -> Result<(), Diagnostic> {
    let entries = WalkDir::new(folder)
        .follow_links(true)
        .into_iter()
        .flatten();
    let mut links = entries.filter(DirEntry::path_is_symlink);
    links.try_for_each(|link| tree::refuse_outside(root, link.path()))
}

/// What a repository holds to install.
pub(crate) struct Found {
    pub forms: Vec<Form>,
    /// The forms that belong to earlier releases.
    pub left_out: Vec<Form>,
    /// The files and folders that could hold a form, and cannot be read.
    pub unread: Vec<Cause>,
}

pub(crate) fn find(root: &Path) -> Found {
    let mut tree = Tree::walk(root, tree::is_left_out);
    tree.leave_outside(root);
    let (plain, unread) = plain::forms(&tree.loose(), &tree.kustomized());
    let mut forms = Vec::from_iter(tree.roots(relevance::matters).into_iter().chain(plain));
    forms.retain(|form| !matches!(form, Form::Chart(path) if !relevance::chart_matters(path)));
    forms.sort_by(|a, b| a.path().cmp(b.path()));
    // A snapshot of an earlier release is not meant for today's code.
    let has_current = forms.iter().any(|form| !has_version(form.path(), root));
    let is_current = |path: &Path| !has_current || !has_version(path, root);
    let (forms, left_out) = forms.into_iter().partition(|form| is_current(form.path()));
    let unread = tree
        .unread
        .into_iter()
        .chain(unread)
        .filter(|(path, _)| is_current(path));
    let cause = |(path, error): (PathBuf, _)| {
        Cause::new(ids::UNREAD_MANIFESTS, &path.display().to_string(), &error)
    };
    Found {
        forms,
        left_out,
        unread: unread.map(cause).collect(),
    }
}

/// Every file under `root`, outside the folders that hold nothing to install. Links are left out.
pub fn files(root: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(root).sort_by_file_name().into_iter();
    let entries = entries
        .filter_entry(move |entry| !is_skipped(entry, root, tree::is_left_out))
        .flatten();
    entries
        .filter(|entry| entry.file_type().is_file())
        .map(|entry| tidy(entry.path()))
}

fn is_skipped(entry: &DirEntry, root: &Path, leave_out: fn(&Path) -> bool) -> bool {
    let name = entry.file_name().to_string_lossy();
    entry.depth() > 0
        && (entry.file_type().is_dir() || (entry.path_is_symlink() && entry.path().is_dir()))
        && (name.starts_with('.')
            || leave_out(entry.path().strip_prefix(root).unwrap_or(entry.path())))
}

/// The forms in a folder that holds something to render, with any other RBAC in it as one more.
pub(crate) fn to_render_in(folder: &Path) -> Option<Vec<Form>> {
    let tree = Tree::walk(folder, |_| false);
    let (mut forms, parts) = (tree.roots(mentions_rbac), tree.kustomized());
    if let [only] = tree.forms.as_slice() {
        forms = vec![only.clone()];
    }
    let is_apart =
        |file: &PathBuf| !parts.iter().any(|part| file.starts_with(part)) && mentions_rbac(file);
    let loose = tree.loose().into_iter().filter(is_apart);
    forms.extend(loose.map(|path| Form::Plain {
        files: vec![path.clone()],
        path,
    }));
    if tree.forms.is_empty() {
        return None;
    }
    let is_in_a_form = |link: &PathBuf| {
        tree.forms
            .iter()
            .any(|form| form.path() == Path::new(".") || link.starts_with(form.path()))
    };
    let real = folder.canonicalize().unwrap_or_default();
    let is_apart = |it: PathBuf| !it.starts_with(&real) && !real.starts_with(&it);
    let links = tree
        .links
        .iter()
        .filter(|link| !is_in_a_form(link) && link.canonicalize().is_ok_and(is_apart))
        .cloned();
    forms.extend(links.filter_map(|path| {
        let entries = WalkDir::new(&path)
            .into_iter()
            .flatten()
            .filter(is_manifest);
        let files = Vec::from_iter(entries.map(DirEntry::into_path));
        files
            .iter()
            .any(|file| mentions_rbac(file))
            .then_some(Form::Plain { path, files })
    }));
    Some(forms)
}

/// The charts, kustomizations and bundles under a folder, and the manifests outside them.
#[derive(Default)]
struct Tree {
    forms: Vec<Form>,
    files: Vec<PathBuf>,
    /// The links to folders. They are not followed.
    links: Vec<PathBuf>,
    unread: Vec<(PathBuf, Diagnostic)>,
}

impl Tree {
    fn walk(root: &Path, leave_out: fn(&Path) -> bool) -> Self {
        let mut tree = Self::default();
        let mut entries = WalkDir::new(root).sort_by_file_name().into_iter();
        while let Some(entry) = entries.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    let path = tidy(error.path().unwrap_or(root));
                    let error = unreadable(&path.display().to_string(), &error.into());
                    tree.unread.push((path, error));
                    continue;
                }
            };
            if is_skipped(&entry, root, leave_out) {
                if entry.file_type().is_dir() {
                    entries.skip_current_dir();
                }
            } else if is_manifest(&entry) {
                tree.files.push(tidy(entry.path()));
            } else if !entry.file_type().is_dir() {
                tree.links
                    .extend(entry.path().is_dir().then(|| tidy(entry.path())));
            } else if let Some(form) = Form::at(entry.path()) {
                // A kustomization's subfolders need not be its parts.
                if !matches!(form, Form::Kustomization(_)) {
                    entries.skip_current_dir();
                }
                tree.forms.push(form);
            }
        }
        tree
    }

    /// Sets aside the links out of `root`, as unread if they lead to something that matters.
    fn leave_outside(&mut self, root: &Path) {
        let mut is_inside = |path: &PathBuf| {
            let Err(error) = tree::refuse_outside(root, path) else {
                return true;
            };
            // A build tool's link can lead to a huge tree, and manifests lie near the top.
            let mut files = WalkDir::new(path)
                .max_depth(3)
                .into_iter()
                .flatten()
                .filter(is_manifest);
            if files.any(|file| relevance::matters(file.path())) {
                self.unread.push((path.clone(), error));
            }
            false
        };
        self.files
            .retain(|file| !file.is_symlink() || is_inside(file));
        self.links.retain(is_inside);
    }

    fn kustomizations(&self) -> impl Iterator<Item = &Kustomization> + Clone {
        self.forms.iter().filter_map(|form| match form {
            Form::Kustomization(kustomization) => Some(&**kustomization),
            _ => None,
        })
    }

    fn kustomized(&self) -> Vec<PathBuf> {
        self.kustomizations()
            .map(|own| own.folder.clone())
            .collect()
    }

    /// The files that no kustomization includes.
    fn loose(&self) -> Vec<PathBuf> {
        let included: HashSet<_> = self.kustomizations().flat_map(|own| &own.files).collect();
        self.files
            .iter()
            .filter(|file| !included.contains(file))
            .cloned()
            .collect()
    }

    /// The top-level forms: those that no other form includes.
    fn roots(&self, matters: fn(&Path) -> bool) -> Vec<Form> {
        // The Operator SDK's `config/manifests` is only the input from which a bundle is made.
        let is_for_bundle = |own: &Kustomization| {
            own.folder.ends_with("config/manifests")
                && own
                    .parts
                    .iter()
                    .any(|part| part.ends_with("config/default"))
        };
        let wholes = self
            .kustomizations()
            .filter(|own| !is_for_bundle(own) && !own.is_component);
        let parts = HashSet::<_>::from_iter(wholes.flat_map(|it| &it.parts));
        let is_root = |form: &&Form| match form {
            Form::Chart(path) => helm::about(path).is_none_or(|about| about["type"] != "library"),
            Form::Kustomization(own) => {
                !is_for_bundle(own)
                    && !own.is_component
                    && (!parts.contains(&own.folder) || own.folder.ends_with("config/default"))
                    && (own.is_opaque || own.files.iter().any(|file| matters(file)))
            }
            Form::Bundle { .. } | Form::Plain { .. } => true,
        };
        self.forms.iter().filter(is_root).cloned().collect()
    }
}

/// `source` with RBAC's older version read as `v1`, which has the same fields. No cluster serves it
/// any more, but what it would grant can still be checked.
pub(crate) fn as_v1(source: &Source) -> Source {
    let old = format!("{GROUP}/v1beta1");
    if source.text().contains(&old) {
        source.with_text(source.text().replace(&old, &format!("{GROUP}/v1")))
    } else {
        source.clone()
    }
}

pub(crate) fn is_manifest(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy().to_lowercase();
    !name.starts_with('.')
        && [".yaml", ".yml", ".json"]
            .iter()
            .any(|end| name.ends_with(end))
        // A link that leads nowhere is kept, to be reported.
        && (entry.path().is_file() || !entry.path().exists())
}

fn mentions_rbac(file: &Path) -> bool {
    Words::of_file(file).is_none_or(|words| words.has_rbac())
}

/// Whether the path has a part such as `1.2.0` or `operator-v1.2.0.yaml` below `root`.
fn has_version(path: &Path, root: &Path) -> bool {
    let path = path.strip_prefix(root).unwrap_or(path).to_string_lossy();
    (path.as_bytes().windows(3)).any(|part| matches!(part, [b'0'..=b'9', b'.', b'0'..=b'9']))
}
