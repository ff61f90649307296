//! What a scan writes into a repository: its fix, or the file that accepts its findings.

use std::path::Path;

use rbacproof_rbac::edit::Revision;
use rbacproof_scan::Scanned;
use rbacproof_source::{Diagnostic, Source, tree};
use rbacproof_traces::Acceptance;

use crate::commands::fix::diff;
use crate::{console, file};

/// `old` is the file, if it is there.
pub(super) fn write_accept(
    path: &Path,
    old: Option<&Source>,
    ids: &[String],
) -> Result<(), Diagnostic> {
    match old {
        Some(old) => file::revise(&[Revision::replacing(old, &Acceptance::added_to(old, ids)?)])?,
        None => file::write(path, &Acceptance::added_to(&Source::new("", ""), ids)?)?,
    }
    let name = path.display();
    console::note(&match ids.len() {
        0 => format!("there is nothing to add to `{name}`"),
        count => {
            format!("`{name}` has {count} more: give each a reason, and pass `--accept {name}`")
        }
    });
    Ok(())
}

/// Prints the edits of a scan of `root`, and with `writes` makes them. Says whether a file has changed.
pub(super) fn fix(root: &Path, scanned: &Scanned, writes: bool) -> Result<bool, Diagnostic> {
    let mut revisions = Vec::new();
    for (path, text) in &scanned.edits {
        revisions.push(Revision::replacing(
            &Source::read(tree::tidy(&root.join(path)))?,
            text,
        ));
    }
    let diffs = revisions.iter().map(diff);
    if writes {
        file::revise(&revisions)?;
        // A file that no diff can show is changed all the same.
        console::print(&String::from_iter(diffs.flatten()))?;
        revisions
            .iter()
            .for_each(|it| console::note(&format!("changed `{}`", it.source().name())));
    } else {
        console::print(&diffs.collect::<Result<String, _>>()?)?;
    }
    for permission in &scanned.unplaced {
        console::note(&format!("no place was found for {permission}"));
    }
    if scanned.unplaced.is_empty() {
        console::note(if revisions.is_empty() {
            "no permission is certainly missing, so there is no edit"
        } else {
            "a scan with these edits finds no permission certainly missing"
        });
    }
    Ok(writes && !revisions.is_empty())
}
