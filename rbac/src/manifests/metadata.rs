//! The part of `metadata` that every object has: namespace, labels and annotations.

use std::collections::BTreeMap;

use super::fields::{self, Fields};
use super::lints::looks_unrendered;
use super::warnings::Warnings;
use crate::policy::validation::syntax;
use rbacproof_source::yaml::Node;
use rbacproof_source::{Diagnostic, ids};

const MAX_NAMESPACE: usize = 63;

/// A second copy of the object, which kubectl writes anew on every apply.
pub(super) const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The server cuts a `generateName` to this length, and adds five characters.
const MAX_PREFIX: usize = 58;

/// Stand-ins for the names that the server generates. No two are the same.
#[derive(Default)]
pub(super) struct GeneratedNames(BTreeMap<String, usize>);

impl GeneratedNames {
    /// The object's `generateName` and a name made from it, if it has no name of its own.
    pub(super) fn next(
        &mut self,
        metadata: Fields,
    ) -> Result<Option<(String, String)>, Diagnostic> {
        let prefix = metadata.text("generateName")?;
        if prefix.is_empty() || !metadata.text("name")?.is_empty() {
            return Ok(None);
        }
        let prefix = format!("{prefix:.MAX_PREFIX$}");
        let count = self.0.entry(prefix.clone()).or_default();
        *count += 1;
        let name = format!("{prefix}{count:x>5}");
        Ok(Some((prefix, name)))
    }
}

/// `metadata.namespace`, or `None` if it is absent or empty.
pub(super) fn namespace(metadata: Fields<'_>) -> Result<Option<&str>, Diagnostic> {
    let name = metadata.text("namespace")?;
    let Some(node) = metadata.get("namespace").filter(|_| !name.is_empty()) else {
        return Ok(None);
    };
    check_namespace(name).map_err(|error| error.at(node.span()))?;
    Ok(Some(name))
}

pub(super) fn check_namespace(name: &str) -> Result<(), Diagnostic> {
    if name.len() <= MAX_NAMESPACE && !name.contains('.') && syntax::is_subdomain(name) {
        return Ok(());
    }
    let rule =
        "a namespace is at most 63 lower-case letters, digits and `-`, with no `-` at either end";
    Err(invalid(name, "namespace", rule))
}

/// The labels under `key`, which is `labels` or `matchLabels`.
pub(super) fn labels(
    parent: Fields,
    key: &str,
    warnings: &mut Warnings,
) -> Result<BTreeMap<String, String>, Diagnostic> {
    let mut labels = BTreeMap::new();
    for (key, value) in parent.mapping(key)?.entries() {
        let name = stored_key(key, warnings);
        if value.is_null() {
            let message = format!("label `{name}` has no value, so `kubectl apply` drops it");
            let warning = Diagnostic::warning(ids::EMPTY_LABEL, message).at(key.span());
            warnings.push(warning.help("write \"\" for an empty value"));
            labels.remove(&name);
            continue;
        }
        let text = fields::text(value, || format!("the value of label `{name}`"))?;
        // Validation would find these too, but could not point at the one label.
        if let Some(rule) = syntax::qualified_name(&name).first() {
            return Err(invalid(&name, "label key", rule).at(key.span()));
        }
        if let Some(rule) = syntax::label_value(text).first() {
            return Err(invalid(text, "label value", rule).at(value.span()));
        }
        labels.insert(name, text.to_owned());
    }
    Ok(labels)
}

pub(super) fn annotations(
    metadata: Fields,
    warnings: &mut Warnings,
) -> Result<BTreeMap<String, String>, Diagnostic> {
    let mut annotations = BTreeMap::new();
    for (key, value) in metadata.mapping("annotations")?.entries() {
        let name = stored_key(key, warnings);
        if value.is_null() || name == LAST_APPLIED {
            annotations.remove(&name);
        } else {
            let text = fields::text(value, || format!("the value of annotation `{name}`"))?;
            annotations.insert(name, text.to_owned());
        }
    }
    Ok(annotations)
}

/// The annotations that are text. Those of an object that grants nothing need not all be valid.
pub(super) fn text_annotations(metadata: Fields) -> BTreeMap<String, String> {
    let entries = metadata.get("annotations").and_then(Node::as_map);
    (entries.unwrap_or_default().iter())
        .filter(|(key, _)| key.as_str() != Some(LAST_APPLIED))
        .filter_map(|(key, value)| Some((key.json_key().into(), value.as_str()?.into())))
        .collect()
}

/// The key as the server stores it, which for `on` is `true`.
fn stored_key(key: &Node, warnings: &mut Warnings) -> String {
    let stored = key.json_key().into_owned();
    if key.as_str().is_none() {
        let (written, found) = (key.span().text(), key.describe());
        let message = format!("key `{written}` is {found} in YAML, and is stored as \"{stored}\"");
        let warning = Diagnostic::warning(ids::NON_STRING_KEY, message).at(key.span());
        warnings.push(warning.help(format!("put it in quotes: \"{written}\"")));
    }
    stored
}

pub(super) fn invalid(text: &str, what: &str, rule: &str) -> Diagnostic {
    let help = if looks_unrendered(text) {
        super::lints::RENDER_FIRST
    } else {
        rule
    };
    Diagnostic::error(format!("`{text}` is not a valid {what}")).help(help)
}
