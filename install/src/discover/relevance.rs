//! Which files are relevant to a scan. They are judged by keywords, so that files which do not parse can be
//! judged too.

use std::fs;
use std::path::Path;

use rbacproof_rbac::{GROUP, Other};
use walkdir::WalkDir;

use crate::helm;

const KYVERNO: &str = "kyverno.io";

/// The words of a file, whatever its encoding.
pub(super) struct Words(String);

impl Words {
    /// `None` if the file cannot be opened.
    pub(super) fn of_file(path: &Path) -> Option<Self> {
        let bytes = fs::read(path).ok()?;
        // Every word that is looked for is ASCII, which UTF-16 only pads with zeros.
        let ascii = bytes.into_iter().filter(|byte| matches!(byte, 1..=0x7f));
        Some(Self(ascii.map(char::from).collect()))
    }

    /// Whether a key has a value that starts with `start`, in YAML or JSON.
    fn has(&self, key: &str, start: &str) -> bool {
        let mut rests = self.0.split(key).skip(1);
        rests.any(|rest| {
            let value = rest.trim_start_matches(['"', '\'', ' ']).strip_prefix(':');
            value.is_some_and(|it| it.trim_start_matches(['"', '\'', ' ']).starts_with(start))
        })
    }

    /// Whether it holds objects, and is not some other tool's file that mentions one deep inside.
    fn is_manifest(&self) -> bool {
        let starts = ["apiVersion", "\"apiVersion", "kind", "{", "["];
        (self.0.lines()).any(|line| starts.iter().any(|start| line.starts_with(start)))
    }

    pub(super) fn has_rbac(&self) -> bool {
        self.has("apiVersion", GROUP)
    }

    pub(super) fn has_workload(&self) -> bool {
        let kinds = [
            "Deployment",
            "StatefulSet",
            "DaemonSet",
            "ReplicaSet",
            "Job",
            "CronJob",
            "Pod",
            "ClusterServiceVersion",
        ];
        self.has("apiVersion", "")
            && self.has("image", "")
            && kinds.iter().any(|kind| self.has("kind", kind))
    }

    fn has_applier(&self) -> bool {
        let is_here =
            |(group, kind): &(&str, &str)| self.has("apiVersion", group) && self.has("kind", kind);
        Other::APPLIERS.iter().any(is_here)
            || (self.has("apiVersion", KYVERNO) && self.has("generate", ""))
    }

    pub(super) fn matter(&self) -> bool {
        self.has_rbac() || self.has_workload() || self.has_applier()
    }
}

/// Whether a file has RBAC, a workload or an object that a controller applies. A file that cannot be opened
/// counts as relevant.
pub(super) fn matters(file: &Path) -> bool {
    Words::of_file(file).is_none_or(|words| words.is_manifest() && words.matter())
}

/// Whether a text names an API version, as each object does. A large file of data is not worth parsing.
pub(super) fn names_a_version(text: &str) -> bool {
    memchr::memmem::find_iter(text.as_bytes(), "apiVersion").any(|at| {
        let value = text[at + "apiVersion".len()..]
            .trim_start_matches(|it: char| "\"':".contains(it) || it.is_whitespace());
        let value = value
            .split(|it: char| "\"',}".contains(it) || it.is_whitespace())
            .next()
            .unwrap_or_default();
        // An anchor, an alias, a tag or a comment hides the value.
        value.starts_with(['v', '&', '*', '!', '#', '|', '>']) || value.contains("/v")
    })
}

/// Whether a file may have an object that Flux, Argo CD or Kyverno acts on.
pub(crate) fn may_deliver(file: &Path) -> bool {
    let has_group = |bytes: Vec<u8>| {
        ["fluxcd.io", "argoproj.io", KYVERNO]
            .iter()
            .any(|it| memchr::memmem::find(&bytes, it.as_bytes()).is_some())
    };
    fs::read(file).is_ok_and(has_group) && Words::of_file(file).is_some_and(|it| it.has_applier())
}

/// Whether a chart could render something that matters. One of custom resources or their
/// definitions is not worth running Helm for.
pub(super) fn chart_matters(chart: &Path) -> bool {
    let has_dependencies = helm::about(chart).is_none_or(|about| !about["dependencies"].is_null());
    let may_render = |file: &Path| {
        // These bring in text from elsewhere.
        let actions = [
            "include ",
            "template \"",
            "tpl ",
            ".Files",
            "RoleBinding",
            "ClusterRole",
            "containers:",
        ];
        Words::of_file(file)
            .is_none_or(|words| words.matter() || actions.iter().any(|it| words.0.contains(it)))
    };
    has_dependencies
        || WalkDir::new(chart).into_iter().any(|entry| {
            let Ok(entry) = entry else { return true };
            let path = entry.path();
            let is_template =
                entry.file_type().is_file() && path.iter().any(|part| part == "templates");
            entry.path_is_symlink()
                || path.ends_with("requirements.yaml")
                || (path.is_file() && helm::is_chart(path))
                || (is_template && may_render(path))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_named_by_a_value_and_not_by_the_word() {
        for text in [
            "apiVersion: v1",
            "apiVersion :\r\n  'apps/v1'",
            r#"{"apiVersion":"v1"}"#,
            "apiVersion: *same",
        ] {
            assert!(names_a_version(text), "{text}");
        }
        for text in [
            "apiVersion",
            r#"{"apiVersion": 7}"#,
            "apiVersion: 2024-01-01",
        ] {
            assert!(!names_a_version(text), "{text}");
        }
    }
}
