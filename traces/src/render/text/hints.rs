//! The lines at fault, laid out as rustc lays out its errors.

use super::page::{ADDED, BOLD, DIM, PLAIN, Page, REMOVED, WARN};
use crate::report::remedy;
use crate::{Hint, MissingPermission};

/// The most permissions that are named under one hint.
const MAX_EXPLAINED: usize = 4;

pub(super) fn hints(page: &mut Page, missing: &[MissingPermission]) {
    for (index, (hint, explained)) in remedy::hints(missing).into_iter().enumerate() {
        if index == 0 {
            page.heading("Likely causes", "");
        } else {
            page.line(0, &[]);
        }
        one(page, 2, hint, Some(requests(&explained)));
    }
}

/// `explained` names the permissions that it is about.
pub(super) fn one(page: &mut Page, indent: usize, hint: &Hint, explained: Option<String>) {
    let title = format!("hint[{}]", hint.id);
    page.line(
        indent,
        &[(WARN, &title), (BOLD, ": "), (BOLD, &hint.message)],
    );
    source(page, indent, hint, explained);
}

/// All of a hint but its message: the line, the help and the edits.
pub(super) fn source(page: &mut Page, indent: usize, hint: &Hint, explained: Option<String>) {
    let location = &hint.location;
    let last_lines = (hint.edits.iter()).map(|edit| {
        edit.line
            .saturating_add(edit.removed.len().max(edit.added.len()))
    });
    let width = last_lines.fold(location.line, usize::max).to_string().len();
    let gutter = |number: &str, mark: &str| format!("{number:>width$} {mark} ");

    let place = format!("{location}:{}", location.column);
    page.line(indent + width, &[(DIM, "--> "), (PLAIN, &place)]);
    if let Some(excerpt) = &hint.excerpt {
        let (before, marked) = (&excerpt.before, &excerpt.marked);
        let number = gutter(&location.line.to_string(), "|");
        let line = format!("{before}{marked}{}", excerpt.after);
        page.line(indent, &[(DIM, &number), (PLAIN, &line)]);
        let space = " ".repeat(before.chars().count());
        let carets = "^".repeat(marked.chars().count().max(1));
        page.line(
            indent,
            &[(DIM, &gutter("", "|")), (PLAIN, &space), (WARN, &carets)],
        );
    }
    let note = |page: &mut Page, label, text: &str| {
        page.line(
            indent,
            &[(DIM, &gutter("", "=")), (BOLD, label), (PLAIN, text)],
        );
    };
    if let Some(text) = &explained {
        note(page, "explains: ", text);
    }
    note(page, "help: ", &hint.help);

    let mut current = &location.file;
    for edit in &hint.edits {
        let (file, removed, added) = (&edit.file, &edit.removed, &edit.added);
        if std::mem::replace(&mut current, file) != file {
            page.line(indent + width, &[(DIM, "--> "), (PLAIN, file)]);
        }
        for (style, mark, lines) in [(REMOVED, "-", removed), (ADDED, "+", added)] {
            for (offset, text) in lines.iter().enumerate() {
                let number = edit.line.saturating_add(offset).to_string();
                page.line(indent, &[(style, &gutter(&number, mark)), (style, text)]);
            }
        }
    }
}

fn requests(explained: &[&MissingPermission]) -> String {
    let named = explained.iter().take(MAX_EXPLAINED);
    let mut texts: Vec<_> = named
        .map(|missing| missing.permission.request().to_string())
        .collect();
    if explained.len() > MAX_EXPLAINED {
        texts.push(format!("{} more", explained.len() - MAX_EXPLAINED));
    }
    crate::report::wording::list(texts)
}
