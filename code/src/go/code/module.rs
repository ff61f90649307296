//! What a `go.mod` says.

use rbacproof_source::{Diagnostic, Source};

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
        })
    }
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
