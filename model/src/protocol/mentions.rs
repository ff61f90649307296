//! What a protocol's text mentions, wherever in it that is.

use std::collections::BTreeSet;

use rbacproof_rbac::curly_quote;
use rbacproof_source::Diagnostic;
use rbacproof_source::yaml::Node;

use super::text::Variables;

/// The keys under which any text can stand. All other text is a name, or a word of the language.
const FREE_TEXT: [&str; 3] = ["description", "symptom", "params"];

/// The parts of an `object` that hold names.
const NAMING: [&str; 3] = ["roleRef", "subjects", "rules"];

/// A warning for each name that holds a curly quote.
pub(super) fn curly_quotes(node: &Node, variables: Variables<'_>) -> Vec<Diagnostic> {
    if node.as_str().is_some() {
        let text = variables.with_random().with_other_tenant().text(node);
        return Vec::from_iter(
            text.ok()
                .and_then(|it| curly_quote(&it.written(), node.span())),
        );
    }
    let mut parts = Vec::from_iter(node.as_seq().unwrap_or_default());
    for (key, value) in node.as_map().unwrap_or_default() {
        match key.as_str().unwrap_or_default() {
            "object" => {
                parts.extend(NAMING.iter().filter_map(|key| value.get(key)));
                parts.extend(value.get("metadata").and_then(|it| it.get("name")));
            }
            key if FREE_TEXT.contains(&key) => {}
            _ => parts.push(value),
        }
    }
    let warnings = parts.into_iter().flat_map(|it| curly_quotes(it, variables));
    warnings.collect()
}

/// The key of each label that is written or matched.
pub(super) fn label_keys(root: &Node, variables: Variables<'_>) -> BTreeSet<String> {
    let mut keys = BTreeSet::new();
    root.walk(&mut |node| {
        let labels = node
            .get("labels")
            .and_then(Node::as_map)
            .unwrap_or_default();
        let texts = labels
            .iter()
            .filter_map(|(key, _)| variables.text(key).ok());
        keys.extend(texts.map(|key| key.written()));
    });
    keys
}
