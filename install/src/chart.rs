//! A chart, and how to render it.

use std::path::PathBuf;

use serde_json::Value;

/// A Helm chart on disk, and the values to render it with.
#[derive(Clone, Debug)]
pub struct Chart {
    /// Its folder or archive.
    pub path: PathBuf,
    /// The name of the release, if Helm's default will not do.
    pub release: Option<String>,
    /// Files of values. A later one wins.
    pub values_files: Vec<PathBuf>,
    /// Values that win over those files.
    pub values: Option<Value>,
    /// Whether the objects of its hooks count.
    pub hooks: bool,
}

impl Chart {
    /// A chart with its own values, and its hooks.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            release: None,
            values_files: Vec::new(),
            values: None,
            hooks: true,
        }
    }
}
