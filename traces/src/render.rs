//! The forms in which a result can be written, with a module for each.

pub(crate) mod html;
mod junit;
mod listing;
mod markdown;
mod mermaid;
mod outline;
mod sarif;
pub(crate) mod text;
mod tone;

use std::path::Path;

use serde_json::Value;

use crate::report::stored;
use crate::{Suite, TextOptions};

/// A form in which a result can be written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// For a terminal.
    #[default]
    Text,
    /// For scripts.
    Json,
    /// SARIF 2.1.0, for code scanning.
    Sarif,
    /// JUnit XML, with a test case for each property or finding.
    Junit,
    /// For a pull-request comment or a job summary.
    Markdown,
    /// The counterexamples as one sequence diagram.
    Mermaid,
    /// One page for a browser, with runs that can be stepped through.
    Html,
}

impl Format {
    /// Every format.
    pub const ALL: &[Self] = &[
        Self::Text,
        Self::Json,
        Self::Sarif,
        Self::Junit,
        Self::Markdown,
        Self::Mermaid,
        Self::Html,
    ];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Json => "json",
            Self::Sarif => "sarif",
            Self::Junit => "junit",
            Self::Markdown => "markdown",
            Self::Mermaid => "mermaid",
            Self::Html => "html",
        }
    }

    /// The format that a file's name calls for.
    pub fn of_file(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let endings = [
            (".txt", Self::Text),
            (".sarif", Self::Sarif),
            (".sarif.json", Self::Sarif),
            (".json", Self::Json),
            (".xml", Self::Junit),
            (".md", Self::Markdown),
            (".mmd", Self::Mermaid),
            (".html", Self::Html),
            (".htm", Self::Html),
        ];
        let (_, format) = endings.iter().find(|(ending, _)| name.ends_with(ending))?;
        Some(*format)
    }

    /// The format of `text`, if it starts as a report of ours does. A text report has no such mark.
    pub fn of_report(text: &str) -> Option<Self> {
        let first_line = text.lines().next()?;
        let json = || serde_json::from_str::<Value>(text).unwrap_or_default();
        match first_line {
            "{" if stored::is_report(&json()) => Some(Self::Json),
            "{" if json()["runs"][0]["tool"]["driver"]["name"] == "rbacproof" => Some(Self::Sarif),
            "sequenceDiagram" => Some(Self::Mermaid),
            "<!doctype html>" if text.contains(" · rbacproof</title>") => Some(Self::Html),
            line if line.starts_with("<?xml")
                && text.contains("<testsuites name=\"rbacproof\"") =>
            {
                Some(Self::Junit)
            }
            line if markdown::is_title(line) => Some(Self::Markdown),
            _ => None,
        }
    }
}

impl Suite {
    /// The suite in a format. Only text is ever in colour.
    pub fn render(&self, format: Format, options: TextOptions) -> String {
        match format {
            Format::Text => text::suite::render(self, options),
            Format::Json => self.to_json(),
            Format::Html => html::render(self, options.all_steps),
            Format::Sarif => sarif::render(self),
            Format::Junit => junit::render(self, options.all_steps),
            Format::Markdown => markdown::render(self, options.all_steps),
            Format::Mermaid => mermaid::render(self, options.all_steps),
        }
    }
}
