//! Values as YAML or JSON text. No result ends in a line break or is indented on its first line.

use serde_json::Value;

use crate::yaml::is_string_when_plain;
use crate::{printable, printable_json};

/// The key under which a list's item carries the comments above it. No manifest can have it.
pub(super) const COMMENTS: &str = "#";

/// Comments are wrapped at about this many characters.
const WIDTH: usize = 96;

/// `text` as YAML comment lines, each with its line break. Nothing in it can end the comment.
///
/// ```
/// assert_eq!(rbacproof_rbac::edit::comment("a\nkind: Role"), "# a\\nkind: Role\n");
/// ```
pub fn comment(text: &str) -> String {
    let mut lines = String::from("#");
    let mut width = 0;
    for word in printable(text).split(' ') {
        let length = word.chars().count() + 1;
        if width > 0 && width + length > WIDTH {
            lines += "\n#";
            width = 0;
        }
        lines.extend([" ", word]);
        width += length;
    }
    lines + "\n"
}

/// A line break, and the start of a line at `column`.
pub(super) fn new_line(column: usize) -> String {
    format!("\n{:column$}", "")
}

/// A string, in quotes only if it needs them. `like` is the text whose quotes to keep.
pub(super) fn string(text: &str, like: &str) -> String {
    let is_simple = |c: char| c.is_ascii_alphanumeric() || "-./_".contains(c);
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        && text.chars().all(is_simple)
        && is_string_when_plain(text);
    if like.starts_with('\'') && !text.contains('\'') && printable(text) == text {
        format!("'{text}'")
    } else if is_plain && !like.starts_with('"') {
        text.to_owned()
    } else {
        printable_json(&Value::from(text).to_string())
    }
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let entries = value.as_object().into_iter().flatten();
    entries.filter(|(key, _)| *key != COMMENTS)
}

/// On one line. `like` is as for [`string`], and with double quotes the result is JSON.
pub(super) fn flow(value: &Value, like: &str) -> String {
    match value {
        Value::String(text) => string(text, like),
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(|item| flow(item, like)).collect();
            format!("[{}]", items.join(", "))
        }
        Value::Object(_) => {
            let entries: Vec<_> = entries(value)
                .map(|(key, value)| format!("{}: {}", string(key, like), flow(value, like)))
                .collect();
            format!("{{{}}}", entries.join(", "))
        }
        other => other.to_string(),
    }
}

/// JSON over several lines, the later ones indented to `column`.
pub(super) fn json(value: &Value, column: usize) -> String {
    let text = format!("{:#}", without_comments(value));
    printable_json(&text).replace('\n', &new_line(column))
}

fn without_comments(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_comments).collect(),
        Value::Object(_) => entries(value)
            .map(|(key, value)| (key.clone(), without_comments(value)))
            .collect(),
        other => other.clone(),
    }
}

/// A mapping with one key a line, each at `column`. Anything else is written on one line.
pub(super) fn block(value: &Value, column: usize) -> String {
    let lines: Vec<_> = entries(value)
        .map(|(key, value)| entry(key, value, column))
        .collect();
    if lines.is_empty() {
        flow(value, "")
    } else {
        lines.join(&new_line(column))
    }
}

/// `key: value` in a mapping whose keys stand at `column`.
pub(super) fn entry(key: &str, value: &Value, column: usize) -> String {
    let below = new_line(column + 2);
    let value = match value {
        Value::Object(entries) if !entries.is_empty() => below + &block(value, column + 2),
        Value::Array(items) if items.iter().any(Value::is_object) => {
            let item = |item| {
                let comments = comments_above(item, column + 2);
                format!("{below}{comments}- {}", block(item, column + 4))
            };
            items.iter().map(item).collect()
        }
        _ => format!(" {}", flow(value, "")),
    };
    format!("{}:{value}", string(key, ""))
}

/// An item's comments, up to where its dash goes at `column`.
pub(super) fn comments_above(item: &Value, column: usize) -> String {
    let comments = item[COMMENTS].as_array().into_iter().flatten();
    let lines: String = comments.filter_map(Value::as_str).map(comment).collect();
    lines.replace('\n', &new_line(column))
}
