//! A folder as Flux or Argo CD builds it: with a kustomization made for it if it has none, and with their own keys laid over that.

use std::fs;
use std::path::{Path, PathBuf};

use rbacproof_source::Source;
use rbacproof_source::tree::{self, tidy};
use serde_json::{Value, json};
use walkdir::WalkDir;

use super::{Kustomization, file_in};
use crate::discover::is_manifest;
use crate::helm;

impl Kustomization {
    /// `root` is the repository, in which it may read any file. `keys` may have `namespace`, `namePrefix`, `nameSuffix`,
    /// `patches` and `components`.
    pub(crate) fn for_controller(
        folder: &Path,
        root: &Path,
        keys: &Value,
        max_depth: usize,
    ) -> Self {
        let mut whole = Self {
            folder: tidy(folder),
            boundary: Some(root.to_owned()),
            drops_schemas: true,
            ..Self::default()
        };
        let named = keys["components"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str);
        whole.wrapper.components = named
            .map(|name| tidy(&folder.join(name)))
            .filter(|it| it.exists())
            .collect();
        whole.wrapper.resources = parts(folder, max_depth);
        let mut seen = Vec::new();
        for part in [&whole.wrapper.resources[..], &whole.wrapper.components].concat() {
            if part.is_dir() {
                whole.follow(&part, &mut seen);
                whole.parts.push(part);
            } else {
                whole.files.push(part.clone());
                whole.inputs.files.push(part);
            }
        }
        let outside = whole
            .parts
            .iter()
            .chain(&whole.files)
            .find_map(|it| tree::refuse_outside(root, it).err());
        whole.obstacle = outside.or(whole.obstacle);

        let texts = ["namespace", "namePrefix", "nameSuffix"]
            .into_iter()
            .filter(|key| keys[key].is_string());
        whole
            .wrapper
            .keys
            .extend(texts.map(|key| (key.to_owned(), keys[key].clone())));
        let patches = keys["patches"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|it| it["patch"].is_string());
        let patches =
            Vec::from_iter(patches.map(|it| json!({"patch": it["patch"], "target": it["target"]})));
        whole
            .wrapper
            .keys
            .extend((!patches.is_empty()).then(|| ("patches".to_owned(), patches.into())));
        whole.transforms |= !whole.wrapper.keys.is_empty() || !whole.wrapper.components.is_empty();
        whole
    }

    /// Its files as they are, if building it would only join them.
    pub(crate) fn plain_files(&self) -> Option<Vec<Source>> {
        let is_plain = !self.transforms
            && !self.is_opaque
            && self.obstacle.is_none()
            && self.stand_ins.is_empty();
        (is_plain || self.wrapper.resources.is_empty())
            .then(|| self.files.iter().map(|it| Source::read(it).ok()).collect())?
    }
}

/// The folder itself if it is a kustomization, and else its manifests and the kustomizations below it.
fn parts(folder: &Path, max_depth: usize) -> Vec<PathBuf> {
    let (mut entries, mut all) = (
        WalkDir::new(folder)
            .max_depth(max_depth)
            .sort_by_file_name()
            .into_iter(),
        Vec::new(),
    );
    while let Some(Ok(entry)) = entries.next() {
        let (path, is_hidden) = (
            entry.path(),
            entry.depth() > 0 && entry.file_name().to_string_lossy().starts_with('.'),
        );
        if entry.file_type().is_dir() {
            let is_kustomization = !is_hidden && file_in(path).is_some();
            all.extend(is_kustomization.then(|| tidy(path)));
            if is_hidden || is_kustomization || helm::is_chart(path) {
                entries.skip_current_dir();
            }
        } else if is_manifest(&entry)
            && fs::read(path).is_ok_and(|it| {
                it.contains(&0) || memchr::memmem::find(&it, b"apiVersion").is_some()
            })
        {
            all.push(tidy(path));
        }
    }
    all
}
