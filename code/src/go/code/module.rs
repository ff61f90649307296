//! What a `go.mod` says.

use rbacproof_source::{Diagnostic, Source};

use super::files::below;

const RUNTIME: &str = "sigs.k8s.io/controller-runtime";

/// The modules through which Go programs call Kubernetes.
pub(super) const CLIENTS: [&str; 2] = ["k8s.io/client-go", RUNTIME];

#[derive(Debug)]
pub(super) struct Module {
    pub folder: String,
    pub path: String,
    /// The minor version of controller-runtime.
    pub runtime_version: Option<u32>,
    /// Whether it requires a client, also indirectly, as through a framework.
    pub requires_client: bool,
    /// Each module that it replaces or requires, with the path and the version that it gets.
    versions: Vec<[String; 3]>,
}

impl Module {
    pub(super) fn read(folder: &str, source: &Source) -> Result<Self, Diagnostic> {
        let all = directives(source.text());
        let path = all.iter().find_map(|words| match words.as_slice() {
            ["module", path] => Some(*path),
            _ => None,
        });
        let path = path.ok_or_else(|| {
            Diagnostic::error(format!("`{}` names no module", source.name()))
                .help("without it, the repository's own packages look like libraries")
        })?;
        let minor = |wanted: &str| {
            all.iter().find_map(|words| match words.as_slice() {
                [verb, .., RUNTIME, version] if *verb == wanted => {
                    version.strip_prefix("v0.")?.split('.').next()?.parse().ok()
                }
                _ => None,
            })
        };
        let is_client = |words: &Vec<&str>| matches!(words.as_slice(), ["require", path, ..] if CLIENTS.contains(path));
        Ok(Self {
            folder: folder.to_owned(),
            path: path.to_owned(),
            runtime_version: minor("replace").or(minor("require")),
            requires_client: all.iter().any(is_client),
            versions: versions(&all),
        })
    }

    /// The folder of an imported package in the module cache.
    pub(super) fn in_cache(&self, import: &str) -> Option<String> {
        let around = self
            .versions
            .iter()
            .filter_map(|row| Some((row, below(import, &row[0])?)));
        let ([_, path, version], rest) = around.min_by_key(|(_, rest)| rest.len())?;
        // The cache spells a capital as `!` and its lower case.
        let spell = |letter: char| {
            letter
                .is_ascii_uppercase()
                .then_some('!')
                .into_iter()
                .chain([letter.to_ascii_lowercase()])
        };
        Some(String::from_iter(format!("{path}@{version}/").chars().flat_map(spell)) + rest)
    }
}

fn versions(directives: &[Vec<&str>]) -> Vec<[String; 3]> {
    let replaced = directives.iter().filter_map(|words| match words[..] {
        ["replace", module, .., "=>", path, version] => Some([module, path, version]),
        _ => None,
    });
    let required = directives.iter().filter_map(|words| match words[..] {
        ["require", module, version] => Some([module, module, version]),
        _ => None,
    });
    replaced
        .chain(required)
        .map(|row| row.map(String::from))
        .collect()
}

/// Each directive as its verb and arguments. A line in a block has the verb of the block.
fn directives(text: &str) -> Vec<Vec<&str>> {
    let (mut all, mut block) = (Vec::new(), None);
    for line in text.lines() {
        let line = line.split("//").next().unwrap_or_default();
        let words = line.split(|c: char| c.is_whitespace() || "()\"`".contains(c));
        let words = Vec::from_iter(block.into_iter().chain(words.filter(|it| !it.is_empty())));
        if line.contains(')') {
            block = None;
        } else if line.contains('(') {
            block = words.first().copied();
        }
        all.push(words);
    }
    all
}
