//! Where one document ends and the next begins.
//!
//! kubectl cuts a file at its `---` lines before any parser sees it, and reads one document from
//! each piece. That is not quite YAML, so it is done here and not left to the parser.

use std::ops::Range;

use rbacproof_source::{Diagnostic, Source, Span, ids};
use serde::de::IgnoredAny;

use super::warnings::Warnings;

/// The documents of one source.
pub(super) struct Documents<'a> {
    /// The bytes of each.
    pub(super) ranges: Vec<Range<usize>>,
    /// The namespace in the header of `helm install --dry-run`.
    pub(super) release_namespace: Option<&'a str>,
}

pub(super) fn split<'a>(
    source: &'a Source,
    warnings: &mut Warnings,
) -> Result<Documents<'a>, Diagnostic> {
    let text = source.text();
    let header = helm_header(text);
    let mut ranges = Vec::new();
    let mut start = match header {
        Some(header) => header.len(),
        None => json_values(text, &mut ranges),
    };
    let mut end = text.len();
    // Where a `...` ended the document, and whether something after it has been reported.
    let (mut stop, mut reported) = (None, false);
    for (line, place) in lines(text, start) {
        let helm_says = |heading| header.is_some() && line == heading;
        if helm_says("NOTES:") {
            end = place.start;
            break;
        } else if line.starts_with("---") || helm_says("HOOKS:") || helm_says("MANIFEST:") {
            if line.strip_prefix("---").is_some_and(has_content) {
                return Err(Diagnostic::error("invalid document separator")
                    .at(&source.span(place))
                    .help("kubectl allows only a comment after `---`: start the document on the next line"));
            }
            ranges.push(start..stop.take().unwrap_or(place.start));
            (start, reported) = (place.end, false);
        } else {
            let after_marker = line
                .strip_prefix("...")
                .filter(|rest| rest.is_empty() || rest.starts_with([' ', '\t']));
            if after_marker.is_some() {
                stop.get_or_insert(place.start);
            }
            if stop.is_some() && !reported && has_content(after_marker.unwrap_or(line)) {
                reported = true;
                warnings.push(ignored(&source.span(place)));
            }
        }
    }
    ranges.push(start..stop.unwrap_or(end));
    let mut header_lines = header.unwrap_or_default().lines();
    Ok(Documents {
        ranges,
        release_namespace: header_lines
            .find_map(|line| line.trim_end().strip_prefix("NAMESPACE: ")),
    })
}

/// The warning for a second document in one piece.
pub(super) fn ignored(span: &Span) -> Diagnostic {
    let before = &span.source().text()[..span.range().start];
    let last_break = before.rfind(['\r', '\n']).map(|at| &before[at..]);
    let help = if last_break.is_some_and(|it| it.starts_with('\r')) {
        "lines end in CR alone here, so kubectl sees no line `---`: save the file with LF or CRLF"
    } else {
        "separate documents with a line `---`; `...` alone is not enough"
    };
    Diagnostic::warning(
        ids::IGNORED_DOCUMENT,
        "kubectl ignores everything from here to the next `---` line",
    )
    .at(span)
    .help(help)
}

/// Each line from `start` without its trailing space, and its bytes with its line break.
fn lines(text: &str, mut start: usize) -> impl Iterator<Item = (&str, Range<usize>)> {
    text[start..].split_inclusive('\n').map(move |line| {
        let place = start..start + line.len();
        start = place.end;
        (line.trim_end(), place)
    })
}

fn has_content(line: &str) -> bool {
    let line = line.trim_start();
    !line.is_empty() && !line.starts_with('#')
}

/// What `helm install --dry-run` or `helm get all` prints before the first manifest.
fn helm_header(text: &str) -> Option<&str> {
    let mut lines = lines(text, 0).take_while(|(line, _)| !line.starts_with("---"));
    lines.find(|(line, _)| line.starts_with("NAME: "))?;
    let (_, heading) = lines.find(|(line, _)| matches!(*line, "HOOKS:" | "MANIFEST:"))?;
    Some(&text[..heading.start])
}

/// Adds the JSON values with which `text` begins, which need no separator, and gives their end.
fn json_values(text: &str, ranges: &mut Vec<Range<usize>>) -> usize {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let mut end = 0;
    loop {
        let rest = text[end..].trim_start_matches([' ', '\t', '\r', '\n']);
        if !rest.starts_with(['{', '[']) || !matches!(values.next(), Some(Ok(_))) {
            return end;
        }
        end = values.byte_offset();
        ranges.push(text.len() - rest.len()..end);
    }
}
