//! The small objects of SARIF: messages, locations and code flows.

use std::path::PathBuf;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rbacproof_source::printable;
use rbacproof_source::tree::tidy;
use serde_json::{Value, json};

use crate::{Location, Roots, Trace};

/// GitHub refuses a file in which a code flow has more.
const MAX_STEPS: usize = 10_000;

const NOT_IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

/// A `message` (section 3.11), in which braces mark placeholders and `[a](b)` is a link.
pub(super) fn message(text: &str) -> Value {
    let mut text = printable(text).replace('{', "{{").replace('}', "}}");
    if text.contains("](") {
        text = text
            .replace('\\', r"\\")
            .replace('[', r"\[")
            .replace(']', r"\]");
    }
    json!({"text": text})
}

/// An `artifactLocation` (section 3.4). A relative path stays so, for a reader to find in its checkout.
pub(super) fn artifact(file: &str) -> Value {
    json!({"uri": uri(&file.replace(std::path::MAIN_SEPARATOR, "/"))})
}

/// Makes each relative `uri` in a result start at the root of the repository, as code scanning needs.
pub(super) fn name_from_root(value: &mut Value, roots: &Roots) {
    if let Some(Value::String(own)) = value.get_mut("uri")
        && !own.starts_with("file:")
    {
        let path = PathBuf::from(&*percent_decode_str(own).decode_utf8_lossy());
        let other = roots
            .others
            .iter()
            .find(|(start, _)| path.starts_with(start));
        let whole = tidy(&other.map_or(&roots.folder, |(_, folder)| folder).join(path));
        *value = artifact(&whole.to_string_lossy());
    } else if let Some(entries) = value.as_object_mut() {
        entries
            .values_mut()
            .for_each(|it| name_from_root(it, roots));
    } else if let Some(items) = value.as_array_mut() {
        items.iter_mut().for_each(|it| name_from_root(it, roots));
    }
}

fn uri(path: &str) -> String {
    let encode = |path| utf8_percent_encode(path, NOT_IN_A_PATH).to_string();
    match path.split_once(":/") {
        _ if path.starts_with('/') => format!("file://{}", encode(path)),
        Some((drive, rest)) if drive.len() == 1 => {
            format!("file:///{}:/{}", encode(drive), encode(rest))
        }
        _ => encode(path.trim_start_matches("./")),
    }
}

/// A `location` (section 3.28).
pub(super) fn location(place: &Location) -> Value {
    json!({
        "physicalLocation": {
            "artifactLocation": artifact(&place.file),
            "region": {
                "startLine": place.line,
                "startColumn": place.column,
                "endLine": place.line,
                "endColumn": place.column + place.width.max(1),
            },
        },
    })
}

pub(super) fn annotated(place: &Location, text: &str) -> Value {
    let mut location = location(place);
    location["message"] = message(text);
    location
}

/// A run as a `codeFlow` (section 3.36). It has one thread, so that readers show the steps in order.
pub(super) fn code_flow(trace: &Trace, fallback: &Location) -> Option<Value> {
    let steps = trace.steps.iter().enumerate().map(|(index, step)| {
        let is_looping = trace.loops_from.is_some_and(|start| index >= start);
        let mut text = format!(
            "{}{}: {}",
            if is_looping { "for ever, " } else { "" },
            trace.label(step.who(), step.tenant.as_ref()),
            step.description()
        );
        text.extend(step.result().map(|result| format!(" -> {result}")));
        text.extend(step.fault().map(|fault| format!(" (fault: {fault})")));
        if step.has_failed() {
            text.extend(step.message.lines().next().map(|it| format!(": {it}")));
        }
        json!({
            "location": annotated(step.location.as_ref().filter(|it| it.is_in_a_file()).unwrap_or(fallback), &text),
            "executionOrder": index + 1,
            "nestingLevel": usize::from(is_looping),
            "importance": match (step.has_failed(), step.relevant) {
                (true, _) => "essential",
                (_, true) => "important",
                _ => "unimportant",
            },
        })
    });
    // The end of a run is where it goes wrong.
    let steps = Vec::from_iter(steps.skip(trace.steps.len().saturating_sub(MAX_STEPS)));
    (!steps.is_empty()).then(|| json!({"threadFlows": [{"locations": steps}]}))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_becomes_a_uri() {
        for (path, expected) in [
            ("./deploy/rbac.yaml", "deploy/rbac.yaml"),
            ("my chart/a#b:é.yaml", "my%20chart/a%23b%3A%C3%A9.yaml"),
            ("/srv/rbac.yaml", "file:///srv/rbac.yaml"),
            ("C:/src/rbac.yaml", "file:///C:/src/rbac.yaml"),
            ("<stdin>", "%3Cstdin%3E"),
        ] {
            assert_eq!(uri(path), expected);
        }
    }

    #[test]
    fn a_message_holds_no_placeholder_and_no_link() {
        assert_eq!(message("{0} [a]")["text"], "{{0}} [a]");
        assert_eq!(message(r"[a\](b)")["text"], r"\[a\\\](b)");
    }
}
