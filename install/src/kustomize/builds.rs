//! What kustomize has printed, so that the same inputs are built once: for each cluster, and for each side of a diff.

use std::collections::HashMap;
use std::fs;
use std::sync::{Arc, Mutex};

use rbacproof_source::{Diagnostic, Source};

use super::Kustomization;
use crate::Edits;

type Built = Result<Vec<Source>, Diagnostic>;

/// Its clones share what they remember.
#[derive(Clone, Default)]
pub struct Builds(Arc<Mutex<HashMap<Vec<Vec<u8>>, Built>>>);

impl Kustomization {
    /// What `build` gave for the same inputs, or else what it gives now.
    pub(super) fn remembered(&self, edits: &Edits, build: impl FnOnce() -> Built) -> Built {
        let Self {
            folder,
            wrapper,
            boundary,
            drops_schemas,
            inputs,
            ..
        } = self;
        let how = (
            folder,
            wrapper,
            boundary,
            drops_schemas,
            &inputs.files,
            &inputs.kustomizations,
            edits,
        );
        let texts = inputs
            .files
            .iter()
            .map(|file| fs::read(file).unwrap_or_default());
        let key = Vec::from_iter(texts.chain([format!("{how:?}").into_bytes()]));
        let known = self
            .builds
            .0
            .lock()
            .ok()
            .and_then(|all| all.get(&key).cloned());
        known.unwrap_or_else(|| {
            let built = build();
            if let Ok(mut all) = self.builds.0.lock() {
                all.insert(key, built.clone());
            }
            built
        })
    }
}
