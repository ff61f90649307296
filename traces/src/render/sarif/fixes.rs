//! Hints and the fix, each as a `fix` (section 3.55).

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::objects::{artifact, message};
use crate::{Edit, Fix, Hint, Location};

/// The fix is new objects, which belong in no file that exists.
const NEW_FILE: &str = "rbacproof-fix.yaml";

pub(super) fn of_hint(hint: &Hint) -> Option<Value> {
    let mut files: IndexMap<&str, Vec<Value>> = IndexMap::new();
    for edit in &hint.edits {
        files.entry(&edit.file).or_default().push(replacement(edit));
    }
    let can_be_made = !files.is_empty() && files.keys().all(|file| Location::is_file(file));
    can_be_made.then(|| fix(&hint.help, files))
}

pub(super) fn of_report(fix: &Fix) -> Value {
    of_objects(fix.outcome().to_owned(), &fix.yaml, &fix.cautions)
}

pub(super) fn of_objects(mut description: String, yaml: &str, cautions: &[String]) -> Value {
    description.extend(cautions.iter().map(|it| format!(" Caution: {it}")));
    let insertion = json!({
        "deletedRegion": {"charOffset": 0, "charLength": 0},
        "insertedContent": {"text": yaml},
    });
    fix(&description, [(NEW_FILE, vec![insertion])])
}

fn fix<'a>(description: &str, files: impl IntoIterator<Item = (&'a str, Vec<Value>)>) -> Value {
    let changes = files.into_iter().map(|(file, replacements)| {
        json!({"artifactLocation": artifact(file), "replacements": replacements})
    });
    json!({"description": message(description), "artifactChanges": changes.collect::<Value>()})
}

fn replacement(edit: &Edit) -> Value {
    let (start, end) = (edit.line, edit.line + edit.removed.len());
    let (region, text) = match edit.removed.last() {
        // The last line break stays, or stays absent at the end of a file.
        Some(last) if !edit.added.is_empty() => {
            ((end - 1, last.chars().count() + 1), edit.added.join("\n"))
        }
        _ => (
            (end, 1),
            edit.added.iter().map(|line| format!("{line}\n")).collect(),
        ),
    };
    let (line, column) = region;
    json!({
        "deletedRegion": {"startLine": start, "startColumn": 1, "endLine": line, "endColumn": column},
        "insertedContent": {"text": text},
    })
}
