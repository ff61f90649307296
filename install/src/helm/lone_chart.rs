//! A copy of a chart that renders without the dependencies and values that only its user has.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use rbacproof_source::Source;
use rbacproof_source::guard::Folder;
use regex::Regex;
use walkdir::WalkDir;

use super::{CHART_FILE, about};

/// A copy that declares no dependencies. The subcharts that are there still count.
pub(crate) struct LoneChart {
    folder: Folder,
    name: String,
    dependencies: Vec<String>,
    /// Whether every file could be copied. One behind a broken link cannot.
    pub is_whole: bool,
}

impl LoneChart {
    pub(crate) fn copy(chart: &Path) -> Option<Self> {
        let mut about = about(chart)?;
        let declared = about.as_object_mut()?.remove("dependencies");
        let folder = Folder::new().ok()?;
        let entries = Vec::from_iter(WalkDir::new(chart).follow_links(true));
        for entry in entries.iter().flatten() {
            let target = folder.path().join(entry.path().strip_prefix(chart).ok()?);
            if entry.path().is_file() && entry.file_name() != "requirements.yaml" {
                fs::create_dir_all(target.parent()?).ok()?;
                fs::write(target, fs::read(entry.path()).ok()?).ok()?;
            }
        }
        fs::write(folder.path().join(CHART_FILE), about.to_string()).ok()?;
        let name = |of: &serde_json::Value| Some(of["name"].as_str()?.to_owned());
        let declared = declared.iter().filter_map(|list| list.as_array()).flatten();
        Some(Self {
            folder,
            name: name(&about)?,
            dependencies: declared.filter_map(name).collect(),
            is_whole: entries.iter().all(Result::is_ok),
        })
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Makes up what the chart needs and lacks: the values that it requires, and its dependencies' templates.
    pub(crate) fn add_stand_ins(&self) -> Option<()> {
        let templates = self.path().join("templates");
        let files = WalkDir::new(&templates).into_iter().flatten();
        let required = Regex::new(r#"\brequired\s+("([^"\\]|\\.)*"|`[^`]*`)"#).ok()?;
        let fail = Regex::new(r"(\{\{-?|\|)\s*fail\b").ok()?;
        let mut all = String::new();
        for file in files.filter(|file| file.file_type().is_file()) {
            let source = Source::read(file.path()).ok()?;
            let text = required.replace_all(source.text(), r#"default "unset""#);
            fs::write(file.path(), &*fail.replace_all(&text, r#"$1 and """#)).ok()?;
            all += source.text();
        }
        fs::write(
            templates.join("_stand-ins.tpl"),
            self.borrowed_templates(&all),
        )
        .ok()
    }

    /// Defines the templates that `text` includes from a dependency. A template for a name renders the
    /// chart's name, and any other renders nothing.
    fn borrowed_templates(&self, text: &str) -> String {
        let named_by = |action: &'static str| {
            let rests = text.split(action).skip(1);
            rests.filter_map(|rest| rest.split('"').next())
        };
        let defined = BTreeSet::from_iter(named_by("define \""));
        let used = BTreeSet::from_iter(named_by("include \"").chain(named_by("template \"")));
        let is_borrowed = |template: &&&str| {
            let owner = template.split('.').next().unwrap_or_default();
            self.dependencies.iter().any(|name| name == owner)
        };
        let define = |template: &&str| {
            let is_name = template.to_lowercase().ends_with("name");
            let text = if is_name { &*self.name } else { "" };
            format!("{{{{define {template:?}}}}}{text}{{{{end}}}}")
        };
        used.difference(&defined)
            .filter(is_borrowed)
            .map(define)
            .collect()
    }
}
