//! A source with edits, and the ways to show them.

use std::ops::Range;

use rbacproof_source::{Diagnostic, Excerpt, Source, printable};
use similar::TextDiff;

use super::Edit;

/// The lines of context in a diff.
const CONTEXT: usize = 3;

/// All the edits to one source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Revision {
    source: Source,
    /// In order, and none overlaps another.
    edits: Vec<Edit>,
}

/// Whole lines that take the place of others. None has its line break.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    /// The number of the first removed line, or else of the line before which to insert.
    pub line: usize,
    /// The lines that go.
    pub removed: Vec<String>,
    /// The lines that come.
    pub added: Vec<String>,
}

impl Revision {
    /// Sorts edits by source. One that overlaps an earlier one is left out.
    pub fn of(edits: impl IntoIterator<Item = Edit>) -> Vec<Self> {
        let mut revisions: Vec<Self> = Vec::new();
        for edit in edits {
            let source = edit.span.source();
            match revisions.iter_mut().find(|known| known.source == *source) {
                Some(known) => known.edits.push(edit),
                None => revisions.push(Self {
                    source: source.clone(),
                    edits: vec![edit],
                }),
            }
        }
        for Self { edits, .. } in &mut revisions {
            edits.sort_by_key(|edit| (edit.span.range().start, edit.span.range().end));
            edits.dedup_by(|later, kept| later.span.range().start < kept.span.range().end);
        }
        revisions
    }

    /// A new text for the whole source.
    pub fn replacing(source: &Source, text: &str) -> Self {
        let edit = Edit {
            span: source.span(0..source.text().len()),
            text: text.to_owned(),
        };
        Self {
            source: source.clone(),
            edits: vec![edit],
        }
    }

    /// The source as it was read.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// The whole text after the edits.
    pub fn text(&self) -> String {
        self.apply(0..self.source.text().len(), &self.edits)
    }

    fn apply(&self, range: Range<usize>, edits: &[Edit]) -> String {
        let old = self.source.text();
        let (mut new, mut done) = (String::new(), range.start);
        for Edit { span, text } in edits {
            new.extend([&old[done..span.range().start], text]);
            done = span.range().end;
        }
        new + &old[done..range.end]
    }

    /// The edits line by line, unless a line that they touch may hold a Secret's data.
    pub fn hunks(&self) -> Option<Vec<Hunk>> {
        let line_at = |offset| self.source.line_at(offset);
        let share_a_line = |a: &Edit, b: &Edit| line_at(a.span.range().end).0 == b.span.line();
        let hunk = |edits: &[Edit]| {
            let (line, first) = line_at(edits.first()?.span.range().start);
            let range = first.start..line_at(edits.last()?.span.range().end).1.end;
            let hunk = Hunk::between(
                line,
                &self.source.text()[range.clone()],
                &self.apply(range, edits),
            );
            (hunk.removed.is_empty() || may_show(&self.source, first.start)).then_some(hunk)
        };
        self.edits.chunk_by(share_a_line).map(hunk).collect()
    }

    /// The edits as a unified diff, for `git apply` or `patch -p1`.
    ///
    /// It has no context if that may show a Secret's data, and is an error if a changed line may.
    pub fn diff(&self) -> Result<String, Diagnostic> {
        let (old, new) = (self.source.text(), self.text());
        let changes = TextDiff::from_lines(old, &new);
        let starts = old.split_inclusive('\n').scan(0, |next, line| {
            Some(std::mem::replace(next, *next + line.len()))
        });
        let starts: Vec<_> = starts.collect();
        let is_safe = |context: &usize| {
            let operations = changes.grouped_ops(*context).into_iter().flatten();
            let mut lines = operations.flat_map(|operation| operation.old_range());
            lines.all(|line| {
                starts
                    .get(line)
                    .is_none_or(|at| may_show(&self.source, *at))
            })
        };
        let name = self.source.name();
        let context = [CONTEXT, 0].into_iter().find(is_safe).ok_or_else(|| {
            Diagnostic::error(format!("a diff of `{name}` could show a Secret's data"))
                .help("use `--write`, or move the Secret to another file")
        })?;
        let name = printable(name.strip_prefix("./").unwrap_or(name));
        let side = |prefix| {
            let prefix = if name.starts_with('/') { "" } else { prefix };
            // `patch` takes a space for the end of the name, unless a tab follows.
            let end = if name.contains(' ') { "\t" } else { "" };
            format!("{prefix}{name}{end}")
        };
        let mut unified = changes.unified_diff();
        unified.context_radius(context);
        Ok(unified.header(&side("a/"), &side("b/")).to_string())
    }
}

impl Hunk {
    /// Without the lines that `old` and `new` begin or end with alike.
    fn between(line: usize, old: &str, new: &str) -> Self {
        let lines = |text: &str| -> Vec<String> {
            let lines = text.split('\n');
            lines
                .map(|line| line.trim_end_matches('\r').to_owned())
                .collect()
        };
        let (mut removed, mut added) = (lines(old), lines(new));
        let same = removed
            .iter()
            .zip(&added)
            .take_while(|(a, b)| a == b)
            .count();
        let (mut removed, mut added) = (removed.split_off(same), added.split_off(same));
        while !removed.is_empty() && removed.last() == added.last() {
            removed.pop();
            added.pop();
        }
        Self {
            line: line + same,
            removed,
            added,
        }
    }
}

/// Whether the line at `offset` cannot hold a Secret's data.
fn may_show(source: &Source, offset: usize) -> bool {
    Excerpt::of(&source.span(offset..offset)).is_ok()
}
