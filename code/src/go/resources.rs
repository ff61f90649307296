//! The API groups of Go's packages.

use crate::groups::built_in_group;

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
