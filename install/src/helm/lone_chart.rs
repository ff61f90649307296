//! A copy of a chart that renders without the dependencies and values that only its user has.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use rbacproof_source::guard::Folder;
use walkdir::WalkDir;

use super::templates::Templates;
use super::{CHART_FILE, about};

/// A copy that declares no dependencies. The subcharts that are there still count.
pub(crate) struct LoneChart {
    folder: Folder,
    name: String,
    dependencies: Vec<String>,
    /// Whether every file could be copied. One behind a broken link cannot.
    pub is_whole: bool,
}

/// A copy of a folder, and whether every file could be copied.
pub(crate) fn copy_of(from: &Path) -> Option<(Folder, bool)> {
    let folder = Folder::new().ok()?;
    let entries = Vec::from_iter(WalkDir::new(from).follow_links(true));
    for entry in entries.iter().flatten().filter(|it| it.path().is_file()) {
        let target = folder.path().join(entry.path().strip_prefix(from).ok()?);
        fs::create_dir_all(target.parent()?).ok()?;
        fs::write(target, fs::read(entry.path()).ok()?).ok()?;
    }
    Some((folder, entries.iter().all(Result::is_ok)))
}

impl LoneChart {
    pub(crate) fn copy(chart: &Path) -> Option<Self> {
        let mut about = about(chart)?;
        let (folder, is_whole) = copy_of(chart)?;
        let requirements = folder.path().join("requirements.yaml");
        let mut declared = about
            .as_object_mut()?
            .remove("dependencies")
            .unwrap_or_default();
        if requirements.exists() {
            declared = super::values::read(&requirements)["dependencies"].clone();
            fs::remove_file(requirements).ok()?;
        }
        fs::write(folder.path().join(CHART_FILE), about.to_string()).ok()?;
        let name = |of: &serde_json::Value| Some(of["name"].as_str()?.to_owned());
        let dependencies = declared
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(name)
            .collect();
        Some(Self {
            folder,
            name: name(&about)?,
            dependencies,
            is_whole,
        })
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn has_dependencies(&self) -> bool {
        !self.dependencies.is_empty()
    }

    /// Defines the templates that the chart includes from a dependency. A template for a name renders the
    /// chart's name, and any other renders nothing.
    pub(crate) fn borrow_templates(&self, templates: &Templates) -> Option<()> {
        let is_borrowed = |template: &&str| {
            let owner = template.split('.').next().unwrap_or_default();
            self.dependencies.iter().any(|name| name == owner)
        };
        let define = |template: &str| {
            let is_name = template.to_lowercase().ends_with("name");
            let text = if is_name { &*self.name } else { "" };
            format!("{{{{define {template:?}}}}}{text}{{{{end}}}}")
        };
        let borrowed = BTreeSet::from_iter(templates.undefined().filter(is_borrowed));
        fs::write(
            self.path().join("templates/_stand-ins.tpl"),
            String::from_iter(borrowed.into_iter().map(define)),
        )
        .ok()
    }
}
