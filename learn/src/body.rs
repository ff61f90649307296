//! What is kept of the body of an RBAC write: what it grants, and its labels. Nothing else of any
//! body is kept.

use rbacproof_model::Verb;
use rbacproof_rbac::{GROUP, Kind, Object};
use serde_json::{Map, Value};

use crate::observed::Labels;

const ANNOTATIONS: &str = "/metadata/annotations";
const GRANTING_KEYS: [&str; 4] = ["rules", "aggregationRule", "roleRef", "subjects"];

/// What a write grants, if anything, and its labels.
type Written = (Option<Value>, Labels);

/// `None` if the event does not tell what was written.
pub(crate) fn read(kind: Kind, verb: Verb, sent: &Value, answer: &Value) -> Option<Written> {
    if verb != Verb::Patch {
        return granted(kind, sent, true);
    }
    match sent.as_array() {
        None => granted(kind, sent, false),
        Some(operations) if operations.iter().all(grants_nothing) => Some((None, Labels::new())),
        // A JSON patch means nothing without the stored object, but the response shows its result.
        Some(_) if answer["kind"] == kind.name() => granted(kind, answer, true),
        Some(_) => None,
    }
}

/// Whether a body or a JSON patch has to do with annotations.
pub(crate) fn annotates(sent: &Value) -> bool {
    let operations = sent.as_array().into_iter().flatten();
    let mut paths = operations.filter_map(|operation| operation["path"].as_str());
    sent["metadata"].get("annotations").is_some() || paths.any(|path| path.starts_with(ANNOTATIONS))
}

fn grants_nothing(operation: &Value) -> bool {
    let harmless = [
        ANNOTATIONS,
        "/metadata/finalizers",
        "/metadata/ownerReferences",
    ];
    let path = operation["path"].as_str().unwrap_or_default();
    operation["op"] == "test"
        || (operation["op"] != "move" && harmless.iter().any(|start| path.starts_with(start)))
}

/// Of a body that is not `whole`, only the keys that it has.
fn granted(kind: Kind, manifest: &Value, whole: bool) -> Option<Written> {
    let keys = manifest.as_object()?;
    // A directive of a strategic merge patch, such as `$patch: replace`.
    if keys.keys().any(|key| key.starts_with('$')) {
        return None;
    }
    let granting = keys
        .iter()
        .filter(|(key, _)| GRANTING_KEYS.contains(&key.as_str()));
    let granting: Value = granting.map(|(key, value)| (key, value.clone())).collect();
    let decoded = Object::from_json(kind, &granting).ok()?.to_json();
    let mut kept = Map::new();
    for key in GRANTING_KEYS {
        match decoded.get(key) {
            Some(value) if whole || keys.contains_key(key) => {
                kept.insert(key.to_owned(), without_defaults(value))
            }
            None if !whole && keys.contains_key(key) => kept.insert(key.to_owned(), Value::Null),
            _ => None,
        };
    }
    let labels = manifest["metadata"]["labels"].as_object().into_iter();
    let labels = labels
        .flatten()
        .filter_map(|(key, value)| label(key, value.as_str()));
    Some(((!kept.is_empty()).then(|| kept.into()), labels.collect()))
}

/// Leaves out each `apiGroup` that the server would fill in.
fn without_defaults(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_defaults).collect(),
        Value::Object(entries) if value["kind"] != "ServiceAccount" => entries
            .iter()
            .filter(|(key, value)| !(*key == "apiGroup" && *value == GROUP))
            .map(|(key, value)| (key, value.clone()))
            .collect(),
        other => other.clone(),
    }
}

/// A label, unless no server would accept it.
pub(crate) fn label(key: &str, value: Option<&str>) -> Option<(String, Option<String>)> {
    // A prefix of 253 characters, a slash, and a name of 63.
    const LONGEST: usize = 317;
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_./".contains(c);
    let is_plain = |text: &str| text.len() <= LONGEST && text.chars().all(is_allowed);
    (!key.is_empty() && is_plain(key) && value.is_none_or(is_plain))
        .then(|| (key.to_owned(), value.map(str::to_owned)))
}
