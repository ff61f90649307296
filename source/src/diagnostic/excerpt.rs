//! The source line under a diagnostic.
//!
//! Whether a line may be shown is decided from the raw text, not from parsed objects, because the
//! text that most needs an excerpt is the text that does not parse.

use std::ops::Range;

use super::{credential, printable};
use crate::Span;

/// Bytes shown on either side of the span's start, so that a one-line dump stays readable.
const REACH: usize = 100;

/// How far a document is searched, each way. One that goes on further is not shown.
const MAX_SEARCH: usize = 1 << 20;

/// The first line of a span, safe to print.
pub struct Excerpt {
    /// The line, cut short if it is long.
    pub text: String,
    /// The bytes of `text` that the span covers.
    pub underline: Range<usize>,
    /// Whether the underline starts in the same column as in the file.
    pub keeps_column: bool,
}

impl Excerpt {
    /// The error says why the line could show a Secret's data or a credential.
    pub fn of(span: &Span) -> Result<Self, &'static str> {
        let span = &span.written();
        let text = span.source().text();
        let (_, line) = span.source().line_at(span.range().start);
        let document =
            surroundings(text, line.start).ok_or("is too large to search for Secrets")?;
        if may_hold_secret(document) {
            return Err("may hold a Secret");
        }
        if credential::may_be_in(&text[line.clone()], document) {
            return Err("may hold a credential there");
        }
        let start = span.range().start.min(line.end);
        let from = text.floor_char_boundary(start.saturating_sub(REACH).max(line.start));
        let to = text.floor_char_boundary((start + REACH).min(line.end));
        let end = span.range().end.clamp(start, to);
        let shown = |range: Range<usize>| printable(&text[range].replace('\t', " ")).into_owned();
        let cut = |is_cut| if is_cut { "..." } else { "" };

        let before = format!("{}{}", cut(from > line.start), shown(from..start));
        let (marked, after) = (shown(start..end), shown(end..to));
        Ok(Self {
            // The line break lets an underline stand just past the last character.
            text: format!("{before}{marked}{after}{}\n", cut(to < line.end)),
            underline: before.len()..before.len() + marked.len(),
            keeps_column: from == line.start && before.len() == start - from,
        })
    }
}

/// The document that holds `offset`. A stray `---` can cut a Secret in two, so a piece that names
/// no kind is taken together with the pieces before it.
fn surroundings(text: &str, offset: usize) -> Option<&str> {
    let from = text.floor_char_boundary(offset.saturating_sub(MAX_SEARCH));
    let to = text.floor_char_boundary(offset + MAX_SEARCH);
    let is_separator = |at: &usize| {
        text[..*at].ends_with(['\n', '\r'])
            && !text[at + 3..].starts_with(|c: char| !c.is_whitespace())
    };
    let after = text[offset..to].match_indices("---");
    let mut ends = after.map(|(at, _)| offset + at).filter(|at| *at > offset);
    let end = ends
        .find(is_separator)
        .or((to == text.len()).then_some(to))?;

    let mut piece_end = end;
    let before = text[from..offset].rmatch_indices("---");
    for start in before.map(|(at, _)| from + at).filter(is_separator) {
        if text[start..piece_end].contains("kind") {
            return Some(&text[start..end]);
        }
        piece_end = start;
    }
    (from == 0).then(|| &text[..end])
}

/// Errs towards yes: `kind: Secret` in any spelling, or a `data` key that is not a ConfigMap's.
fn may_hold_secret(document: &str) -> bool {
    let (mut data, mut config_map, mut secret) = (false, false, false);
    let mut previous = "";
    let separates = |c: char| !c.is_ascii_alphanumeric() && c != ':';
    for token in document.split(separates).filter(|token| !token.is_empty()) {
        if token.starts_with(':') || token.ends_with(':') {
            let key = token.split(':').next().filter(|key| !key.is_empty());
            let key = key.unwrap_or(previous);
            data |= key.eq_ignore_ascii_case("data") || key.eq_ignore_ascii_case("stringData");
        }
        for word in token.split(':').filter(|word| !word.is_empty()) {
            let is = |name: &str| word.eq_ignore_ascii_case(name);
            if (is("Secret") || is("SecretList")) && previous.eq_ignore_ascii_case("kind") {
                return true;
            }
            secret |= word == "Secret";
            config_map |= is("ConfigMap") || is("configmaps");
            previous = word;
        }
    }
    data && (secret || !config_map)
}
