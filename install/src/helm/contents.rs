//! The files of a chart and its subcharts, packed or not.

use std::fs;
use std::io::{self, Read};
use std::path::Path;

use flate2::read::GzDecoder;
use rbacproof_source::{Diagnostic, Source, Span, unreadable};
use regex::Regex;
use serde_json::Value;
use walkdir::WalkDir;

use crate::Chart;

const SCHEMA_FILE: &str = "values.schema.json";

/// Helm loads no archive that unpacks to more.
const MAX_UNPACKED: u64 = 100 << 20;
const MAX_NESTING: usize = 16;

/// The drafts of JSON Schema that Helm has built in.
const DRAFTS: [&str; 6] = [
    "schema",
    "draft-04/schema",
    "draft-06/schema",
    "draft-07/schema",
    "draft/2019-09/schema",
    "draft/2020-12/schema",
];

/// All that can decide what a chart renders to.
#[derive(Default)]
pub(crate) struct Contents {
    /// The templates and values, and the files that `tpl` can make templates of.
    texts: Vec<Source>,
    schemas: Vec<Source>,
}

impl Contents {
    pub(crate) fn of(chart: &Chart) -> Result<Self, Diagnostic> {
        let mut contents = Self::default();
        let files = WalkDir::new(&chart.path)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter();
        let files = files
            .filter_entry(|it| it.file_name() != ".git")
            .flatten()
            .map(walkdir::DirEntry::into_path);
        for path in files
            .chain(chart.values_files.clone())
            .filter(|it| it.is_file())
        {
            let name = path.display().to_string();
            let is_archive = (path == chart.path) || is_packed_subchart(&path);
            let added = fs::read(&path).and_then(|bytes| match is_archive {
                true => contents.unpack(&path, &bytes, 0),
                false => {
                    contents.add(&path, &name, &bytes);
                    Ok(())
                }
            });
            added.map_err(|error| unreadable(&name, &error))?;
        }
        let inline = chart
            .values
            .iter()
            .map(|it| Source::new("<values>", it.to_string()));
        contents.texts.extend(inline);
        Ok(contents)
    }

    fn unpack(&mut self, archive: &Path, bytes: &[u8], depth: usize) -> io::Result<()> {
        if depth > MAX_NESTING {
            return Err(io::Error::other("its archives are nested too deeply"));
        }
        for entry in tar::Archive::new(GzDecoder::new(bytes).take(MAX_UNPACKED)).entries()? {
            let (mut entry, mut bytes) = (entry?, Vec::new());
            entry.read_to_end(&mut bytes)?;
            let path = archive.join(entry.path()?);
            if is_packed_subchart(&path) {
                self.unpack(&path, &bytes, depth + 1)?;
            } else {
                self.add(&path, &format!("<{}>", path.display()), &bytes);
            }
        }
        Ok(())
    }

    fn add(&mut self, path: &Path, name: &str, bytes: &[u8]) {
        let source = Source::new(name, String::from_utf8_lossy(bytes));
        if path.ends_with(SCHEMA_FILE) {
            self.schemas.push(source);
        } else if path.extension().is_none_or(|it| it != "md") {
            self.texts.push(source);
        }
    }

    /// The first place at which `pattern` matches inside a template's `{{ }}`.
    pub(crate) fn find_in_actions(&self, pattern: &str) -> Option<Span> {
        let regex = Regex::new(&format!(r"\{{\{{(?:[^}}]|\}}[^}}])*?({pattern})")).ok()?;
        let mut texts = self.texts.iter();
        texts.find_map(|source| Some(source.span(regex.captures(source.text())?.get(1)?.range())))
    }

    /// A schema of values that Helm would have to fetch a part of.
    pub(crate) fn schema_with_outside_part(&self) -> Option<Span> {
        // Helm's parser may make sense of a text that ours does not.
        let may_refer = |source: &&Source| {
            serde_json::from_str(source.text())
                .map_or(source.text().contains('$'), |it| refers_outside(&it))
        };
        self.schemas
            .iter()
            .find(may_refer)
            .map(|source| source.span(0..0))
    }
}

fn is_packed_subchart(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "tgz")
        && path.parent().is_some_and(|it| it.ends_with("charts"))
}

fn refers_outside(schema: &Value) -> bool {
    match schema {
        Value::Array(items) => items.iter().any(refers_outside),
        Value::Object(entries) => {
            entries
                .iter()
                .any(|(key, value)| match (key.as_str(), value.as_str()) {
                    ("$ref" | "$dynamicRef" | "$recursiveRef", Some(target)) => {
                        !target.starts_with('#')
                    }
                    ("$schema", Some(url)) => !is_draft(url),
                    _ => refers_outside(value),
                })
        }
        _ => false,
    }
}

fn is_draft(url: &str) -> bool {
    let hosts = ["http://json-schema.org/", "https://json-schema.org/"];
    let path = hosts.iter().find_map(|host| url.strip_prefix(host));
    path.is_some_and(|path| DRAFTS.contains(&path.trim_end_matches('#')))
}
