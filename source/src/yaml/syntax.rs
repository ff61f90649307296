//! Syntax errors, reworded to name the author's most likely mistake.

use std::iter::successors;
use std::ops::Range;

use granit_parser::ErrorKind;

use crate::{Diagnostic, Span};

/// The parser's complaint about the text at `span`.
pub(super) fn explain(kind: &ErrorKind, span: &Span) -> Diagnostic {
    let invalid = |cause: &str| Diagnostic::error(format!("invalid YAML: {cause}")).at(span);
    let text = span.source().text();
    let line = &text[span.source().line_at(span.range().start).1];
    if line.contains("{{") && !line.trim_start().starts_with('#') {
        return unrendered_template(span);
    }
    if line.starts_with("<<<<<<< ") || line.starts_with(">>>>>>> ") || line == "=======" {
        return invalid("found a merge conflict marker").help("resolve the conflict");
    }
    if line.starts_with("```") {
        return invalid("found a Markdown code fence").help("remove this line");
    }
    if let Some(error) = pasted_in(span) {
        return error;
    }
    match kind {
        ErrorKind::UnknownAnchor | ErrorKind::MissingAnchorOrAliasName
            if span.text().starts_with('*') =>
        {
            invalid("`*` starts an alias, but this document has no such anchor")
                .help("put a wildcard in quotes: \"*\"")
        }
        ErrorKind::TabNotAllowed
        | ErrorKind::TabInBlockIndentation
        | ErrorKind::TabInIndentation
        | ErrorKind::TabInPlainScalar => tab(span),
        ErrorKind::MappingValueNotAllowed => invalid("a key cannot start here").help(
            "check the indentation and the line above, and put a value that holds `: ` in quotes",
        ),
        ErrorKind::ExpectedBlockMappingKey | ErrorKind::ExpectedBlockSequenceEntry => {
            invalid("this does not line up with the entries before it")
                .help("check the indentation")
        }
        ErrorKind::SimpleKeyExpected | ErrorKind::InvalidSimpleKey => {
            invalid("expected `key: value`").help("check for a missing `:` here or just above")
        }
        // The parser's own message quotes the character, which may be a Secret's.
        ErrorKind::UnexpectedCharacter { .. } => invalid("unexpected character"),
        _ => invalid(&kind.to_string()),
    }
}

/// Slips that turn their line into the start of a string, so that the parser stumbles further on.
fn pasted_in(span: &Span) -> Option<Diagnostic> {
    const LINES_SEARCHED: usize = 4;
    let source = span.source();
    let line_at = |offset| source.line_at(offset).1;
    let above = |line: &Range<usize>| line.start.checked_sub(1).map(line_at);
    let mut lines = successors(Some(line_at(span.range().start)), above).take(LINES_SEARCHED);
    lines.find_map(|place| {
        let code = source.text()[place.clone()].split('#').next()?;
        let (mark, found, help) = if code.trim_start().starts_with("//") {
            (
                "//",
                "a `//` comment",
                "remove it: JSON has no comments, and YAML's start with `#`",
            )
        } else {
            (
                "\u{a0}",
                "a no-break space",
                "replace it with a plain space",
            )
        };
        let start = place.start + code.find(mark)?;
        let error = Diagnostic::error(format!("invalid YAML: found {found}"));
        Some(error.at(&source.span(start..start + mark.len())).help(help))
    })
}

/// YAML allows a tab after some indentation, but kubectl does not, and the depth is then unclear.
pub(super) fn refuse_tab_before(scalar: &Span) -> Result<(), Diagnostic> {
    let before = &scalar.source().text().as_bytes()[..scalar.range().start];
    let width = before
        .iter()
        .rev()
        .take_while(|byte| matches!(byte, b' ' | b'\t' | b'-'))
        .count();
    let (rest, indentation) = before.split_at(before.len() - width);
    if indentation.contains(&b'\t') && matches!(rest.last(), None | Some(b'\n' | b'\r')) {
        return Err(tab(scalar));
    }
    Ok(())
}

fn tab(span: &Span) -> Diagnostic {
    Diagnostic::error("invalid YAML: a tab is used as indentation")
        .at(span)
        .help("indent with spaces")
}

/// `{{` outside quotes: Go template syntax, which YAML takes for a mapping used as a key.
pub(super) fn unrendered_template(span: &Span) -> Diagnostic {
    Diagnostic::error("this is a template, not YAML")
        .at(span)
        .help(
            "render it first, and pass `-` for the manifests: helm template CHART | rbacproof ...",
        )
}
