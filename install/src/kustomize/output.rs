//! Takes apart what kustomize prints, whose layout is always the same.

use memchr::memmem;
use rbacproof_source::{Source, yaml};

/// The annotation in which kustomize says which file an object came from.
const ORIGIN: &str = "config.kubernetes.io/origin: |";

/// The documents that kustomize has written, each with its last line break.
pub(super) fn documents(text: &str) -> impl Iterator<Item = &str> {
    const MARKER: &str = "\n---\n";
    let ends = memmem::find_iter(text.as_bytes(), MARKER).map(|at| (at + 1, at + MARKER.len()));
    let mut start = 0;
    ends.chain([(text.len(), text.len())])
        .map(move |(end, next)| &text[std::mem::replace(&mut start, next)..end])
}

/// An object's text without [`ORIGIN`], and the path in that.
pub(super) fn take_origin(object: &str) -> (String, Option<String>) {
    let heading = format!("\n    {ORIGIN}\n");
    let Some(start) = memmem::find(object.as_bytes(), heading.as_bytes()) else {
        return (object.to_owned(), None);
    };
    let (before, rest) = (&object[..=start], &object[start + heading.len()..]);
    let lines = rest
        .split_inclusive('\n')
        .take_while(|line| line.starts_with("      "));
    let (value, after) = rest.split_at(lines.map(str::len).sum());
    let origin = yaml::parse(&Source::new("", value)).ok();
    let path = origin.and_then(|it| Some(it.first()?.get("path")?.as_str()?.to_owned()));
    ([before, after].concat(), path)
}

/// A CRD with its schemas emptied. Nothing, for another kind.
pub(crate) fn without_schemas(object: &str) -> Option<String> {
    const KEY: &str = "openAPIV3Schema:";
    memmem::find(object.as_bytes(), b"\nkind: CustomResourceDefinition\n")?;
    let (mut kept, mut within) = (String::new(), None);
    for line in object.split_inclusive('\n') {
        let content = line.trim_ascii_start();
        let indent = line.len() - content.len();
        if within.is_some_and(|outer| indent > outer || content.is_empty()) {
            continue;
        }
        within = (content.trim_ascii_end() == KEY).then_some(indent);
        kept += line;
    }
    Some(kept)
}
