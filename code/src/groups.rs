//! From the word that a client library has for an API group to the group itself.

use rbacproof_rbac::Catalog;

/// Whether a word is an API's or a module's version: `v1`, `v2beta1`.
pub(crate) fn is_version(word: &str) -> bool {
    matches!(word.as_bytes(), [b'v', b'0'..=b'9', ..])
}

/// The built-in group that a library calls `core`, `Apps` or `rbac`.
pub(crate) fn built_in_group(word: &str) -> Option<&'static str> {
    if word.eq_ignore_ascii_case("core") {
        return Some("");
    }
    let mut groups = Catalog::shared()
        .iter()
        .map(|resource| resource.group.as_str());
    groups.find(|group| starts_with_label(group, word))
}

/// Whether a group's first label is this word: `cert-manager.io` and `Certmanager`.
pub(crate) fn starts_with_label(group: &str, word: &str) -> bool {
    let label = group
        .bytes()
        .take_while(|byte| *byte != b'.')
        .filter(|byte| *byte != b'-');
    !word.is_empty() && label.eq(word.bytes().map(|byte| byte.to_ascii_lowercase()))
}
