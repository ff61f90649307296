//! A copy of a kustomization without its remote resources, which builds with no network.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use rbacproof_source::tree::tidy;
use rbacproof_source::yaml::Node;
use serde_json::Value;

/// All that kustomize reads for a build, by the paths that it reads them from.
#[derive(Clone, Default)]
pub(super) struct Inputs {
    pub files: Vec<PathBuf>,
    /// Each kustomization file, as it is without its remote resources.
    pub kustomizations: Vec<(PathBuf, Value)>,
}

impl Inputs {
    /// Adds each file that a value of `document` names. A generator's `files` has `KEY=PATH`.
    pub(super) fn add_named(&mut self, document: &Node, folder: &Path) {
        document.walk(&mut |node| {
            let names = node
                .as_str()
                .into_iter()
                .flat_map(|text| [Some(text), text.split_once('=').map(|it| it.1)]);
            let paths = names.flatten().map(|name| tidy(&folder.join(name)));
            // kustomize refuses a file outside the kustomization's folder.
            let is_inside =
                |path: &PathBuf| rbacproof_source::tree::resolve(folder, path).is_some();
            self.files
                .extend(paths.filter(|path| path.is_file() && is_inside(path)));
        });
    }

    /// Writes them under `root`, each at its [`place`].
    pub(super) fn copy_to(&self, root: &Path) -> io::Result<()> {
        let write = |path: &Path, bytes: &[u8]| {
            let target = place(root, path)?;
            fs::create_dir_all(target.parent().unwrap_or(root))?;
            fs::write(target, bytes)
        };
        for file in &self.files {
            write(file, &fs::read(file)?)?;
        }
        // These come last, so that no original with a remote entry takes the place of one.
        (self.kustomizations.iter())
            .try_for_each(|(file, json)| write(file, json.to_string().as_bytes()))
    }
}

/// Where `path` is in a copy under `root`. The copy keeps the whole path, so `../base` still works.
pub(super) fn place(root: &Path, path: &Path) -> io::Result<PathBuf> {
    let whole = tidy(&std::path::absolute(path)?);
    if whole.components().any(|part| part == Component::ParentDir) {
        return Err(io::Error::other("a path climbs out through a link"));
    }
    let names = whole
        .components()
        .filter(|part| matches!(part, Component::Normal(_)));
    Ok(root.join(PathBuf::from_iter(names)))
}
