//! From Go's names for an API group to the group itself.

use rbacproof_rbac::Catalog;

/// Whether a word is an API's or a module's version: `v1`, `v2beta1`.
pub(super) fn is_version(word: &str) -> bool {
    matches!(word.as_bytes(), [b'v', b'0'..=b'9', ..])
}

/// The built-in group that Go calls `core`, `Apps` or `rbac`.
pub(super) fn built_in_group(word: &str) -> Option<&'static str> {
    if word.eq_ignore_ascii_case("core") {
        return Some("");
    }
    let mut groups = Catalog::shared()
        .iter()
        .map(|resource| resource.group.as_str());
    groups.find(|group| starts_with_label(group, word))
}

/// Whether a group's first label is this word of Go: `cert-manager.io` and `Certmanager`.
pub(super) fn starts_with_label(group: &str, word: &str) -> bool {
    let label = group
        .bytes()
        .take_while(|byte| *byte != b'.')
        .filter(|byte| *byte != b'-');
    !word.is_empty() && label.eq(word.bytes().map(|byte| byte.to_ascii_lowercase()))
}

/// The API group of a library's package of types.
pub(super) fn group_of_package(path: &str) -> Option<&'static str> {
    let rows = include_str!("groups.txt")
        .lines()
        .filter_map(|row| row.split_once(' '));
    let mut listed = rows.filter(|(prefix, _)| {
        path.strip_prefix(prefix)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    });
    listed.next().map(|(_, group)| group.trim()).or_else(|| {
        let is_built_in = path.starts_with("k8s.io/api/") || path.starts_with("k8s.io/client-go/");
        built_in_group(path.rsplit('/').nth(1).filter(|_| is_built_in)?)
    })
}
