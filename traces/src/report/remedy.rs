//! The part of the report that says what to change: hints, and the fix.

use rbacproof_properties::Verdict;
use serde::{Deserialize, Serialize};

use crate::{Location, MissingPermission, Report};

/// An edit to a longer line, such as a whole file of JSON, is of no use to a reader.
const MAX_LINE: usize = 400;

/// A line that was evidently meant to grant a missing permission, or that makes it necessary.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hint {
    /// Its kind. Ids are stable, and the manual has an entry for each.
    pub id: String,
    /// What is wrong.
    pub message: String,
    /// Where.
    pub location: Location,
    /// That line. It is left out if its document may hold a Secret.
    pub excerpt: Option<Excerpt>,
    /// What to do about it.
    pub help: String,
    /// That, as edits to be made together. Their lines are numbered as before any of them.
    pub edits: Vec<Edit>,
}

/// A line of input, in three pieces.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Excerpt {
    /// What comes before the text at fault.
    pub before: String,
    /// The text at fault.
    pub marked: String,
    /// What comes after it.
    pub after: String,
}

/// Whole lines that take the place of others. None has its line break.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    /// The file, as it was named.
    pub file: String,
    /// The first line that goes, from one. If none does: the line before which to insert.
    pub line: usize,
    /// The lines that go.
    pub removed: Vec<String>,
    /// The lines that come.
    pub added: Vec<String>,
}

/// The least roles and bindings that grant what is missing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Fix {
    /// The objects, as `rbacproof fix` prints them.
    pub yaml: String,
    /// The verdict of a check with these objects added.
    pub verdict: Verdict,
    /// Each permission in it that gives more than it seems to.
    pub cautions: Vec<String>,
    /// Its limits, and the alternatives to it.
    pub notes: Vec<String>,
}

impl Report {
    /// Each distinct hint, with the missing permissions that it explains.
    pub fn hints(&self) -> Vec<(&Hint, Vec<&MissingPermission>)> {
        hints(&self.missing)
    }
}

pub(crate) fn hints(missing: &[MissingPermission]) -> Vec<(&Hint, Vec<&MissingPermission>)> {
    let mut hints: Vec<(&Hint, Vec<_>)> = Vec::new();
    for missing in missing {
        for hint in &missing.hints {
            match hints.iter_mut().find(|(known, _)| *known == hint) {
                Some((_, explained)) => explained.push(missing),
                None => hints.push((hint, vec![missing])),
            }
        }
    }
    hints
}

impl Excerpt {
    /// `None` if the line may show a Secret's data.
    pub(crate) fn new(span: &rbacproof_source::Span) -> Option<Self> {
        let line = rbacproof_source::Excerpt::of(span).ok()?;
        let (text, marked) = (line.text.trim_end_matches('\n'), line.underline);
        Some(Self {
            before: text.get(..marked.start)?.to_owned(),
            after: text.get(marked.end..)?.to_owned(),
            marked: text.get(marked)?.to_owned(),
        })
    }
}

impl Hint {
    pub(crate) fn new(hint: &rbacproof_rbac::hint::Hint) -> Self {
        Self {
            id: hint.id.to_owned(),
            message: hint.message.clone(),
            location: Location::from(&hint.span),
            excerpt: Excerpt::new(&hint.span),
            help: hint.help.clone(),
            edits: edits(hint).unwrap_or_default(),
        }
    }
}

/// All of a hint's edits, or none: a part of them would not do.
fn edits(hint: &rbacproof_rbac::hint::Hint) -> Option<Vec<Edit>> {
    let mut edits = Vec::new();
    for revision in &hint.revisions {
        edits.extend(revision.hunks()?.into_iter().map(|hunk| Edit {
            file: revision.source().name().to_owned(),
            line: hunk.line,
            removed: hunk.removed,
            added: hunk.added,
        }));
    }
    let mut lines = edits.iter().flat_map(|edit| &edit.removed);
    lines.all(|line| line.len() <= MAX_LINE).then_some(edits)
}

impl Fix {
    /// `None` for a fix that grants nothing.
    pub(crate) fn new(fix: &rbacproof_properties::Fix) -> Option<Self> {
        (!fix.grants.is_empty()).then(|| Self {
            yaml: fix.yaml.clone(),
            verdict: fix.verdict,
            cautions: fix.cautions.clone(),
            notes: fix.all_notes(),
        })
    }
}
