//! The kustomization that kustomize is run on. It includes the real one, and asks where each object came from.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Output};

use rbacproof_source::guard::Folder;
use serde_json::{Map, Value, json};

use crate::tool;

#[derive(Clone, Debug, Default)]
pub(super) struct Wrapper {
    pub resources: Vec<PathBuf>,
    pub components: Vec<PathBuf>,
    /// Further keys. None of them names a file.
    pub keys: Map<String, Value>,
}

impl Wrapper {
    /// The same, with the real path at which kustomize is to read each part.
    pub(super) fn located(
        &self,
        locate: impl Fn(&Path) -> io::Result<PathBuf>,
    ) -> io::Result<Self> {
        let all = |paths: &[PathBuf]| paths.iter().map(|it| locate(it)).collect::<io::Result<_>>();
        Ok(Self {
            resources: all(&self.resources)?,
            components: all(&self.components)?,
            keys: self.keys.clone(),
        })
    }

    /// Runs kustomize. Also gives what stands before each real path, since kustomize takes no absolute one.
    pub(super) fn build(
        &self,
        is_restricted: bool,
        tracks_origins: bool,
    ) -> io::Result<(Output, String)> {
        let folder = Folder::new()?;
        let is_name = |part: &Component| matches!(part, Component::Normal(_));
        let depth = fs::canonicalize(folder.path())?
            .components()
            .filter(is_name)
            .count();
        let climb = PathBuf::from_iter(std::iter::repeat_n(Component::ParentDir, depth));
        let entries = |paths: &[PathBuf]| {
            Value::from_iter(paths.iter().map(|it| {
                climb
                    .join(PathBuf::from_iter(it.components().filter(is_name)))
                    .display()
                    .to_string()
            }))
        };
        let mut text = json!({"resources": entries(&self.resources), "components": entries(&self.components), "buildMetadata": Vec::from_iter(tracks_origins.then_some("originAnnotations"))});
        self.keys
            .iter()
            .for_each(|(key, value)| text[key] = value.clone());
        fs::write(folder.path().join(super::FILES[0]), text.to_string())?;
        let option = (!is_restricted).then_some("--load-restrictor=LoadRestrictionsNone");
        let run = |program, verb| {
            tool::run(
                Command::new(program)
                    .arg(verb)
                    .arg(folder.path())
                    .args(option),
                "",
            )
        };
        let output = match run("kustomize", "build") {
            Err(error) if error.kind() == ErrorKind::NotFound => run("kubectl", "kustomize"),
            outcome => outcome,
        };
        Ok((output?, climb.display().to_string()))
    }
}
