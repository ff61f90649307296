//! `resource[.group][/name]`, with the `in` and `labels` keys beside it.

use rbacproof_source::yaml::Node;
use rbacproof_source::yaml::strict::{Fields, entries, scalar};
use rbacproof_source::{Diagnostic, Span};

use super::text::{Text, Variables};

/// The objects that a step or a condition is about. Empty text means "none given".
#[derive(Clone, Debug)]
pub(crate) struct Selector {
    pub group: String,
    pub resource: String,
    pub name: Text,
    pub namespace: Text,
    /// A label without a value is removed by a write, and must be absent in a match.
    pub labels: Vec<(Text, Option<Text>)>,
    /// Like labels: set or cleared by a write, and present or absent in a match.
    pub marks: Vec<(Mark, bool)>,
    /// An owner has the namespace of its dependent, which counts only if its resource is namespaced.
    pub is_owner: bool,
    pub span: Span,
}

/// A part of an object's metadata that bears on when the object goes away.
#[derive(Clone, Debug)]
pub(crate) enum Mark {
    Finalizer(Text),
    /// A deletion timestamp.
    Deleting,
    Owner(Box<Selector>),
}

impl Selector {
    pub(super) fn new(
        group: &str,
        resource: &str,
        name: Text,
        namespace: Text,
        span: &Span,
    ) -> Self {
        Self {
            group: group.to_owned(),
            resource: resource.to_owned(),
            name,
            namespace,
            labels: Vec::new(),
            marks: Vec::new(),
            is_owner: false,
            span: span.clone(),
        }
    }

    pub(super) fn parse(
        target: &Node,
        fields: &Fields<'_>,
        variables: Variables<'_>,
    ) -> Result<Self, Diagnostic> {
        Self::from_path(scalar(target)?, target.span(), fields, variables)
    }

    pub(super) fn from_path(
        written: &str,
        span: &Span,
        fields: &Fields<'_>,
        variables: Variables<'_>,
    ) -> Result<Self, Diagnostic> {
        let malformed = |help: &str| {
            Diagnostic::error(format!("`{written}` is not `resource[.group][/name]`"))
                .at(span)
                .help(help)
        };
        let path = variables.with_random().expand(written, span)?;
        let (kind, name) = match path.expanded().split_once('/') {
            Some((_, "")) => return Err(malformed("put a name after the `/`, or remove it")),
            Some((_, name)) if name.contains('/') => {
                return Err(malformed(
                    "a subresource goes under the key `subresource`, a namespace under `in`",
                ));
            }
            Some(parts) => parts,
            None => (path.expanded(), ""),
        };
        let (resource, group) = kind.split_once('.').unwrap_or((kind, ""));
        let plain = |c: char| c.is_ascii_alphanumeric() || "-.*".contains(c);
        if resource.is_empty() || !kind.chars().all(plain) {
            return Err(malformed(
                "for example `pods`, `secrets/token` or `deployments.apps/web`",
            ));
        }
        let namespace = fields.read("in", |node| variables.text(node))?;
        let labels = fields.read("labels", |node| labels(node, variables))?;
        let name = Text::from_expanded(name);
        Ok(Self {
            labels: labels.unwrap_or_default(),
            ..Self::new(group, resource, name, namespace.unwrap_or_default(), span)
        })
    }

    /// The same objects, told by `marks` and not by labels.
    pub(super) fn with_marks(&self, marks: Vec<(Mark, bool)>) -> Self {
        Self {
            labels: Vec::new(),
            marks,
            ..self.clone()
        }
    }

    pub(crate) fn has_resource_of(&self, other: &Self) -> bool {
        self.group == other.group && self.resource == other.resource
    }

    pub(crate) fn is_namespace(&self) -> bool {
        self.group.is_empty() && self.resource == "namespaces"
    }
}

pub(super) fn labels(
    node: &Node,
    variables: Variables<'_>,
) -> Result<Vec<(Text, Option<Text>)>, Diagnostic> {
    entries(node, "labels")?
        .iter()
        .map(|(key, value)| {
            let value = (!value.is_null())
                .then(|| variables.text(value))
                .transpose()?;
            Ok((variables.text(key)?, value))
        })
        .collect()
}
