//! Which loose manifests are installed together.
//!
//! A file with a workload, a role and a binding is a whole installation. The other files of a folder
//! go together, except that two files which define the same role or binding are alternatives.
//! A folder with workloads and no binding is an installation too, unless one nearby binds for it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rbacproof_rbac::Manifests;
use rbacproof_source::tree::tidy;
use rbacproof_source::{Diagnostic, Source};

use super::Form;
use super::relevance::{self, Words};

/// What one file holds.
struct File {
    path: PathBuf,
    /// Its roles and bindings, by name.
    rbac: BTreeSet<String>,
    has_workload: bool,
    has_binding: bool,
    /// Whether it has an object that Flux, Argo CD or Kyverno acts on.
    has_applier: bool,
    /// Whether it can be installed alone.
    is_whole: bool,
}

impl File {
    /// `None` for a file that is not a manifest. A file that cannot be read is an error only if it is
    /// relevant to a scan.
    fn read(path: &Path) -> Result<Option<Self>, Diagnostic> {
        let read = Source::read(path).and_then(|source| {
            let parse = || Manifests::from_sources([super::as_v1(&source)], None);
            let text = source.text();
            let is_worth_it = relevance::names_a_version(text)
                || text.contains("apiVersion") && relevance::matters(path);
            is_worth_it.then(parse).transpose()
        });
        let manifests = match read {
            Ok(Some(manifests)) => manifests,
            Err(error) if relevance::matters(path) => return Err(error),
            _ => return Ok(None),
        };
        let has = |is_binding| {
            manifests
                .rbac()
                .iter()
                .any(|own| own.kind.is_binding() == is_binding)
        };
        let has_workload = !manifests.workloads().is_empty();
        Ok(Some(Self {
            path: path.to_owned(),
            rbac: manifests.rbac().iter().map(ToString::to_string).collect(),
            has_workload,
            has_binding: has(true),
            has_applier: manifests
                .others()
                .iter()
                .any(rbacproof_rbac::Other::is_applied_by_controller),
            is_whole: has_workload && has(true) && has(false),
        }))
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }
}

/// The forms among `paths`, and why some files that matter could not be read. In the
/// `kustomized` folders a loose file is most likely a patch, so only a whole installation counts.
pub(super) fn forms(
    paths: &[PathBuf],
    kustomized: &[PathBuf],
) -> (Vec<Form>, Vec<(PathBuf, Diagnostic)>) {
    let (mut folders, mut unread) = (BTreeMap::<PathBuf, Vec<File>>::new(), Vec::new());
    for path in paths {
        let is_patch = kustomized.iter().any(|folder| {
            tidy(path.parent().unwrap_or(path)) == *folder || path.starts_with(folder)
        });
        match File::read(path) {
            Ok(Some(file)) if file.is_whole || !is_patch => {
                folders
                    .entry(file.folder().to_owned())
                    .or_default()
                    .push(file);
            }
            Err(error) if !is_patch || looks_whole(path) => unread.push((path.clone(), error)),
            _ => {}
        }
    }
    let mut forms = Vec::new();
    for (folder, files) in &folders {
        let (wholes, mut rest): (Vec<_>, Vec<_>) = files.iter().partition(|file| file.is_whole);
        let stands_alone = |files: &[&File]| {
            files.iter().any(|file| file.has_workload) && files.iter().any(|file| file.has_binding)
        };
        // If a folder has just one complete installation, its other files are added to that, unless they form
        // an installation themselves.
        let is_joined = wholes.len() == 1 && !stands_alone(&rest);
        for whole in &wholes {
            let adds = |file: &&&File| {
                is_joined && !file.has_workload && file.rbac.is_disjoint(&whole.rbac)
            };
            forms.push(form(
                &whole.path,
                [whole].into_iter().chain(rest.iter().filter(adds)).copied(),
            ));
        }
        if is_joined || !rest.iter().any(|file| file.has_binding) {
            continue;
        }
        // `deploy/rbac` goes with `deploy` and `deploy/manifests`.
        let mut name = folder.as_path();
        if let Some(parent) = folder.parent().filter(|_| !stands_alone(&rest)) {
            let is_near = |other: &Path| {
                other == parent || (other.parent() == Some(parent) && parent != Path::new(""))
            };
            let near = folders.iter().filter(|(other, files)| {
                is_near(other) && !files.iter().any(|file| file.has_binding)
            });
            let near: Vec<_> = near.flat_map(|(_, files)| files).collect();
            if near.iter().any(|file| file.has_workload) {
                rest.extend(near);
                name = parent;
            }
        }
        forms.extend(with_alternatives(name, rest));
    }
    let used = BTreeSet::from_iter(forms.iter().flat_map(|form| match form {
        Form::Plain { files, .. } => files.clone(),
        _ => Vec::new(),
    }));
    for (folder, files) in &folders {
        let left = Vec::from_iter(files.iter().filter(|file| !used.contains(&file.path)));
        let has_form = left.len() < files.len();
        if left
            .iter()
            .any(|file| file.has_applier || (file.has_workload && !has_form))
        {
            forms.push(form(
                if has_form { &left[0].path } else { folder },
                left.iter().copied(),
            ));
        }
    }
    (forms, unread)
}

fn looks_whole(path: &Path) -> bool {
    Words::of_file(path).is_none_or(|words| words.has_rbac() && words.has_workload())
}

/// The form that `files` make, and one more for each file that is an alternative to others.
fn with_alternatives(name: &Path, mut files: Vec<&File>) -> Vec<Form> {
    // `rbac.yaml` is the usual one, and `rbac-openshift.yaml` the alternative.
    files.sort_by_key(|file| file.path.as_os_str().len());
    let (mut usual, mut alternatives) = (Vec::<&File>::new(), Vec::new());
    for file in files {
        if usual.iter().all(|own| own.rbac.is_disjoint(&file.rbac)) {
            usual.push(file);
        } else {
            alternatives.push(file);
        }
    }
    usual.sort_by_key(|file| &file.path);
    // Applied last, an alternative takes the place of the objects that it defines again.
    let others = alternatives
        .into_iter()
        .map(|file| form(&file.path, usual.iter().copied().chain([file])));
    [form(name, usual.iter().copied())]
        .into_iter()
        .chain(others)
        .collect()
}

fn form<'a>(path: &Path, files: impl Iterator<Item = &'a File>) -> Form {
    Form::Plain {
        path: tidy(path),
        files: files.map(|file| file.path.clone()).collect(),
    }
}
