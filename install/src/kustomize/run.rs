//! Runs kustomize, and finds the file that each object came from.

use std::collections::HashMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use rbacproof_source::yaml::{self, Node};
use rbacproof_source::{Diagnostic, Source, unreadable};

use super::{Kustomization, output};
use crate::tool;

/// When kustomize tracks origins, each patch takes it about seven times as long. With more than this, names are tried first.
const MAX_TRACKED_PATCHES: usize = 8;

/// The kinds that kustomize generates, which come from no manifest.
const GENERATED: [&str; 2] = ["ConfigMap", "Secret"];

fn identity(object: &Node) -> Option<(String, String)> {
    Some((
        object.get("kind")?.as_str()?.to_owned(),
        object.get("metadata")?.get("name")?.as_str()?.to_owned(),
    ))
}

impl Kustomization {
    /// `locate` gives the real path at which kustomize is to read a file or folder.
    pub(super) fn build(
        &self,
        locate: impl Fn(&Path) -> io::Result<PathBuf>,
    ) -> Result<Vec<Source>, Diagnostic> {
        let patches = self
            .inputs
            .kustomizations
            .iter()
            .filter_map(|(_, it)| it["patches"].as_array());
        if patches.map(Vec::len).sum::<usize>() > MAX_TRACKED_PATCHES
            && let Some(originals) = self.files_by_object()
            && let Some(objects) = self.placed_by_name(&self.run(&locate, false)?, &originals)
        {
            return Ok(objects);
        }
        let whole = self.run(&locate, true)?;
        let originals = HashMap::<_, _>::from_iter(
            self.files
                .iter()
                .filter_map(|file| locate(file).ok().zip(Source::read(file).ok())),
        );
        let objects = self.objects(&whole).map(|(text, origin)| {
            // The path starts at the wrapper, and so climbs to the root first.
            let origin = origin.and_then(|path| fs::canonicalize(Path::new("/").join(path)).ok());
            match origin.and_then(|path| originals.get(&path)) {
                Some(original) => Source::rendered(original, text),
                None => Source::new(whole.name(), text),
            }
        });
        Ok(objects.collect())
    }

    /// The text of each object that kustomize printed, and its origin if that was tracked.
    fn objects(&self, whole: &Source) -> impl Iterator<Item = (String, Option<String>)> {
        output::documents(whole.text()).map(|object| {
            let short = self
                .drops_schemas
                .then(|| output::without_schemas(object))
                .flatten();
            output::take_origin(short.as_deref().unwrap_or(object))
        })
    }

    /// The file of each kind and name, unless names are changed or two files have the same.
    fn files_by_object(&self) -> Option<HashMap<(String, String), Source>> {
        let mut keys = self
            .inputs
            .kustomizations
            .iter()
            .filter_map(|(_, it)| it.as_object())
            .chain([&self.wrapper.keys]);
        keys.all(|it| !it.contains_key("namePrefix") && !it.contains_key("nameSuffix"))
            .then_some(())?;
        let mut all = HashMap::new();
        for file in &self.files {
            let source = Source::read(file).ok()?;
            for object in yaml::parse(&source).ok()?.iter().filter_map(identity) {
                all.insert(object, source.clone())
                    .is_none_or(|other| other.name() == source.name())
                    .then_some(())?;
            }
        }
        Some(all)
    }

    /// Nothing, if a patch has renamed an object.
    fn placed_by_name(
        &self,
        whole: &Source,
        originals: &HashMap<(String, String), Source>,
    ) -> Option<Vec<Source>> {
        let objects = self.objects(whole).map(|(text, _)| {
            let unplaced = Source::new(whole.name(), &text);
            let object = identity(yaml::parse(&unplaced).ok()?.first()?)?;
            let placed = originals
                .get(&object)
                .map(|original| Source::rendered(original, text));
            placed.or(GENERATED.contains(&&*object.0).then_some(unplaced))
        });
        objects.collect()
    }

    fn run(
        &self,
        locate: impl Fn(&Path) -> io::Result<PathBuf>,
        tracks_origins: bool,
    ) -> Result<Source, Diagnostic> {
        let (name, by_hand) = (self.folder.display().to_string(), self.by_hand());
        let unplaced = |error| unreadable(&name, &error);
        let wrapper = self.wrapper.located(&locate).map_err(unplaced)?;
        let real = locate(&self.folder).map_err(unplaced)?;
        let (output, climb) = wrapper
            .build(self.boundary.is_none(), tracks_origins)
            .map_err(|error| {
                match error.kind() {
            ErrorKind::NotFound => Diagnostic::error(format!(
                "`{name}` needs the program `kustomize` or `kubectl`, and neither is on the PATH"
            ))
            .help("install one of them"),
            _ => Diagnostic::error(format!("cannot run kustomize on `{name}`: {error}")),
        }
            })?;
        if !output.status.success() {
            // kustomize wraps the cause in a sentence for each kustomization on the way to it.
            let complaint = tool::complaint(&output);
            let cause = complaint
                .rsplit("accumulating resources")
                .next()
                .unwrap_or_default();
            let cause = cause
                .trim_start_matches([':', ' '])
                .replace(&format!("{climb}{}", real.display()), &name);
            return Err(Diagnostic::error(format!("kustomize failed on `{name}`"))
                .help(format!("{cause}\n{by_hand}")));
        }
        Source::from_bytes(format!("<{name}>"), output.stdout)
    }
}
