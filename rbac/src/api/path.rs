//! The path of a URL, as the API server takes it apart.

use serde::Serialize;

/// The parts of the path of a resource, under the names that an audit event's `objectRef` has.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ResourcePath<'a> {
    /// Empty for the core group.
    pub api_group: &'a str,
    /// Empty at cluster scope.
    pub namespace: &'a str,
    /// The plural.
    pub resource: &'a str,
    /// Empty for a collection.
    pub name: &'a str,
    /// Empty for the resource itself.
    pub subresource: &'a str,
}

impl<'a> ResourcePath<'a> {
    /// Follows the server's `RequestInfoFactory`. `None` for a URL that is not of a resource.
    pub fn parse(path: &'a str) -> Option<Self> {
        let parts: Vec<_> = path.trim_matches('/').split('/').collect();
        let (api_group, rest) = match parts[..] {
            ["api", _, ref rest @ ..] => ("", rest),
            ["apis", group, _, ref rest @ ..] => (group, rest),
            _ => return None,
        };
        let (namespace, rest) = match rest {
            ["namespaces", namespace, inner @ ..]
                if !matches!(inner, [] | ["status" | "finalize"]) =>
            {
                (*namespace, inner)
            }
            _ => ("", rest),
        };
        let part = |index| rest.get(index).copied().unwrap_or_default();
        Some(Self {
            api_group,
            namespace,
            resource: rest.first()?,
            name: part(1),
            subresource: part(2),
        })
    }
}
