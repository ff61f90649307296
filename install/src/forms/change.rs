//! The forms that a change to some files can reach, found without building any.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rbacproof_source::{Cause, Diagnostic};

use super::clusters::{bootstrapped, paths_named};
use super::{FormReader, Installs};
use crate::discover::{self, Form, Found};

/// One side of a change to the current folder.
pub struct Change {
    forms: Vec<Form>,
    unread: Vec<Cause>,
    /// The paths of the forms to read. Give both sides the same, or what only one of them reads looks new.
    pub reached: BTreeSet<PathBuf>,
}

impl Change {
    /// Finds the forms that read one of `files`, and the roots of the clusters that deliver one of those.
    ///
    /// # Errors
    ///
    /// If no thread can be started.
    pub fn of(files: &[PathBuf]) -> Result<Self, Diagnostic> {
        let root = Path::new(".");
        let Found {
            forms, mut unread, ..
        } = discover::find(root);
        unread.retain(|cause| {
            cause
                .id
                .split_once('/')
                .is_none_or(|(_, path)| files.iter().any(|it| it.starts_with(path)))
        });
        let (named, mut is_reached): (_, Vec<_>) = super::threads()?.install(|| {
            (
                paths_named(&forms, root),
                forms
                    .par_iter()
                    .map(|form| form.may_read_any(files))
                    .collect(),
            )
        });
        loop {
            let reached = forms
                .iter()
                .zip(&is_reached)
                .filter(|(_, is)| **is)
                .map(|(form, _)| form);
            let paths = files
                .iter()
                .map(PathBuf::as_path)
                .chain(reached.clone().flat_map(Form::folders));
            let above = BTreeSet::from_iter(paths.flat_map(Path::ancestors));
            // A folder with no kustomization is delivered with all the forms in it.
            let delivers = |index: usize| {
                named[index]
                    .iter()
                    .flatten()
                    .any(|it| above.contains(&**it) || it == root)
            };
            let is_bootstrap = |index: usize| {
                bootstrapped(forms[index].path()).is_some_and(|it| above.contains(&*it))
            };
            let more = Vec::from_iter(
                (0..forms.len())
                    .filter(|it| !is_reached[*it] && (delivers(*it) || is_bootstrap(*it))),
            );
            if more.is_empty() {
                let reached = reached.map(|form| form.path().to_owned()).collect();
                return Ok(Self {
                    forms,
                    unread,
                    reached,
                });
            }
            more.into_iter().for_each(|index| is_reached[index] = true);
        }
    }
}

impl FormReader<'_> {
    /// Reads the forms that a change reaches.
    ///
    /// # Errors
    ///
    /// If no thread can be started.
    pub fn reached_by(
        &self,
        Change {
            mut forms,
            unread,
            reached,
        }: Change,
    ) -> Result<Installs, Diagnostic> {
        forms.retain(|form| reached.contains(form.path()));
        Ok(Installs {
            all: self.read_found(forms, Path::new("."))?,
            left_out: Vec::new(),
            unread,
        })
    }
}
