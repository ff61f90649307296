//! A copy of a kustomization without its remote resources, which builds with no network.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use rbacproof_source::tree::tidy;
use rbacproof_source::yaml::Node;
use serde_json::Value;

/// The key under which a kustomization inflates charts.
pub(super) const CHARTS: &str = "helmCharts";

/// All that kustomize reads for a build, by the paths that it reads them from.
#[derive(Clone, Default)]
pub(super) struct Inputs {
    pub files: Vec<PathBuf>,
    /// Each kustomization file, as it is without its remote resources.
    pub kustomizations: Vec<(PathBuf, Value)>,
}

impl Inputs {
    /// Adds each file that a value of `document` names. A generator's `files` has `KEY=PATH`.
    pub(super) fn add_named(&mut self, document: &Node, folder: &Path, boundary: &Path) {
        document.walk(&mut |node| {
            let names = node
                .as_str()
                .into_iter()
                .flat_map(|text| [Some(text), text.split_once('=').map(|it| it.1)]);
            let paths = names.flatten().map(|name| tidy(&folder.join(name)));
            // kustomize is not let read a file outside `boundary`.
            let is_inside =
                |path: &PathBuf| rbacproof_source::tree::resolve(boundary, path).is_some();
            self.files
                .extend(paths.filter(|path| path.is_file() && is_inside(path)));
        });
    }

    /// Writes them under `root`, each at its [`place`].
    pub(super) fn copy_to(&self, root: &Path, edits: &crate::Edits) -> io::Result<()> {
        let write = |path: &Path, bytes: &[u8]| {
            let target = place(root, path)?;
            fs::create_dir_all(target.parent().unwrap_or(root))?;
            fs::write(target, bytes)
        };
        for file in &self.files {
            match edits.get(file) {
                Some(text) => write(file, text.as_bytes())?,
                None => write(file, &fs::read(file)?)?,
            }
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

/// A kustomization without the `absent` entries, and with `./` before the `local` ones, which makes them no address.
pub(super) fn for_copy(document: &Node, absent: &[&str], local: &[&str]) -> Value {
    let mut json = document.to_json();
    json.as_object_mut()
        .into_iter()
        .for_each(|it| drop(it.shift_remove(CHARTS)));
    let is_in =
        |entry: &Value, names: &[&str]| entry.as_str().is_some_and(|it| names.contains(&it));
    for value in json
        .as_object_mut()
        .into_iter()
        .flat_map(|map| map.values_mut())
    {
        if is_in(value, absent) || is_in(value, local) {
            *value = Value::Array(vec![value.take()]);
        }
        if let Some(entries) = value.as_array_mut() {
            entries.retain(|entry| !is_in(entry, absent));
            for entry in entries.iter_mut().filter(|entry| is_in(entry, local)) {
                *entry = format!("./{}", entry.as_str().unwrap_or_default()).into();
            }
        }
    }
    json
}
