//! What an object says it is.

use rbacproof_source::yaml::Node;
use rbacproof_source::{Diagnostic, closest, ids};

use super::fields::Fields;
use super::warnings::Warnings;
use crate::release::catalog::split_api_version;
use crate::{Catalog, GROUP, Kind};

/// A DNS name, a slash and a DNS label. Each item of a typed list gets a copy of its type.
const MAX_TYPE_NAME: usize = 253 + 1 + 63;

/// An object's `apiVersion` and `kind`.
#[derive(Clone, Copy)]
pub(super) struct Type<'a> {
    pub(super) api_version: &'a str,
    pub(super) kind: &'a str,
}

impl<'a> Type<'a> {
    /// The items of a `RoleList`, as the API returns it, take their type from the list.
    pub(super) fn of(
        node: &Node,
        root: Fields<'a>,
        list: Option<Self>,
    ) -> Result<Self, Diagnostic> {
        let (api_version, kind) = (root.text("apiVersion")?, root.text("kind")?);
        if api_version.len().max(kind.len()) > MAX_TYPE_NAME {
            let message =
                format!("`apiVersion` or `kind` is longer than the limit of {MAX_TYPE_NAME} bytes");
            return Err(Diagnostic::error(message).at(node.span()));
        }
        let missing = match (api_version, kind, list) {
            ("", "", Some(list)) if list.kind != "List" && !node.is_null() => {
                let kind = list.kind.strip_suffix("List").unwrap_or(list.kind);
                return Ok(Self { kind, ..list });
            }
            (_, "", _) => "kind",
            ("", _, _) => "apiVersion",
            _ => return Ok(Self { api_version, kind }),
        };
        let error = Diagnostic::error(format!("this object has no `{missing}`")).at(node.span());
        let mut keys = root.entries().iter().filter_map(|(key, _)| key.as_str());
        Err(
            match keys.find(|key| *key != missing && closest(key, [missing]).is_some()) {
                Some(key) => error.help(format!("is `{key}` meant to be `{missing}`?")),
                None if api_version.is_empty() && kind.is_empty() && list.is_none() => {
                    error.help("if this is not a Kubernetes manifest, leave the file out")
                }
                None => error,
            },
        )
    }

    /// The kind of RBAC object, `None` for any other object, or an error for a near miss.
    pub(super) fn rbac_kind(
        self,
        node: &Node,
        catalog: &Catalog,
        warnings: &mut Warnings,
    ) -> Result<Option<Kind>, Diagnostic> {
        let Type { api_version, kind } = self;
        let (group, version) = split_api_version(api_version);
        let kinds = Kind::ALL.map(Kind::name);
        let at = |key| node.get(key).unwrap_or(node).span();
        let no_match = || {
            Diagnostic::error(format!(
                "no matches for kind `{kind}` in version `{api_version}`"
            ))
        };
        if group == GROUP && version == "v1" {
            return Kind::from_name(kind)
                .map(Some)
                .ok_or_else(|| no_match().at(at("kind")).suggest(kind, kinds));
        }
        if group != GROUP && !kinds.iter().any(|known| known.eq_ignore_ascii_case(kind)) {
            return Ok(None);
        }
        let help = format!("RBAC objects have `apiVersion: {GROUP}/v1`");
        let is_builtin = !group.contains('.') || group.ends_with(".k8s.io");
        if (is_builtin || closest(group, [GROUP]).is_some())
            && (group == GROUP || catalog.by_kind(group, kind).is_none())
        {
            return Err(no_match().at(at("apiVersion")).help(help));
        }
        if node.get("rules").or(node.get("roleRef")).is_some() {
            let message =
                format!("a {kind} of `{group}` is not Kubernetes RBAC, so it grants nothing here");
            warnings.push(
                Diagnostic::warning(ids::NOT_RBAC, message)
                    .at(at("apiVersion"))
                    .help(help),
            );
        }
        Ok(None)
    }
}
