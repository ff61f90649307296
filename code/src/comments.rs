//! The comment that sets a finding aside.

use rbacproof_source::{Diagnostic, Source, Span, ids};

const IGNORE: &str = "rbacproof:ignore";

/// What starts a comment, in any language that is read.
const MARKS: [&str; 2] = ["//", "#"];

/// The reason that a line's comment gives for setting a finding aside. It may be empty.
fn reason(line: &str) -> Option<&str> {
    let (before, after) = line.split_once(IGNORE)?;
    let is_comment = MARKS.iter().any(|it| before.trim_end().ends_with(it));
    let is_whole_word = after.is_empty() || after.starts_with([' ', '\t', ':']);
    (is_comment && is_whole_word).then(|| after.trim_start_matches([' ', ':', '-']).trim())
}

/// The reason in a comment on a call's line, or among the comment lines just above it.
pub(crate) fn set_aside(call: &Span) -> Option<String> {
    let text = call.source().text();
    let (_, line) = call.source().line_at(call.range().start);
    let above = text[..line.start].lines().rev();
    let above = above.take_while(|line| MARKS.iter().any(|it| line.trim_start().starts_with(it)));
    let mut reasons = [&text[line]].into_iter().chain(above).filter_map(reason);
    reasons.find(|reason| !reason.is_empty()).map(String::from)
}

pub(crate) fn without_reason(source: &Source) -> impl Iterator<Item = Diagnostic> {
    let found = source.text().match_indices(IGNORE).map(|(at, _)| at);
    let is_bare = |at: &usize| reason(&source.text()[source.line_at(*at).1]) == Some("");
    found.filter(is_bare).map(|at| {
        Diagnostic::warning(
            ids::NO_REASON,
            "this comment gives no reason, so it sets nothing aside",
        )
        .at(&source.span(at..at + IGNORE.len()))
        .help(format!(
            "say why the permission is not needed: `// {IGNORE} only runs outside the cluster`"
        ))
    })
}
