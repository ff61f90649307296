//! A permission that someone must come to hold, or must never hold.

use rbacproof_rbac::misspelt_verb;
use rbacproof_source::Diagnostic;
use rbacproof_source::yaml::Node;
use rbacproof_source::yaml::strict::{Fields, scalar};

use super::text::Variables;
use super::{Selector, Text};

#[derive(Debug)]
pub(crate) struct Permission {
    pub user: Text,
    pub groups: Vec<Text>,
    pub verb: String,
    pub target: Selector,
    pub subresource: Option<String>,
}

impl Permission {
    /// `key` is `can` or `cannot`, and `node` is its value.
    pub(super) fn parse(
        key: &str,
        node: &Node,
        fields: &Fields<'_>,
        variables: Variables<'_>,
    ) -> Result<Self, Diagnostic> {
        let words: Vec<_> = scalar(node)?.split_whitespace().collect();
        let [verb, path] = words[..] else {
            return Err(
                Diagnostic::error(format!("`{key}` takes a verb and a resource"))
                    .at(node.span())
                    .help(format!("for example `{key}: get secrets`")),
            );
        };
        let (what, result) = match key {
            "can" => ("condition", "this says nothing about any real call"),
            _ => ("invariant", "this could never be broken"),
        };
        let wildcard = (verb == "*" || path.contains('*'))
            .then(|| format!("write one {what} for each verb and resource"));
        if let Some(help) = wildcard.or_else(|| misspelt_verb(verb)) {
            let message = format!("no request is `{verb} {path}`, so {result}");
            return Err(Diagnostic::error(message).at(node.span()).help(help));
        }
        Ok(Self {
            user: user(fields.required("as")?, variables)?,
            groups: fields.each("groups", |group| variables.text(group))?,
            verb: verb.to_owned(),
            target: Selector::from_path(path, node.span(), fields, variables)?,
            subresource: fields.read("subresource", |node| Ok(scalar(node)?.to_owned()))?,
        })
    }
}

pub(super) fn user(node: &Node, variables: Variables<'_>) -> Result<Text, Diagnostic> {
    let user = variables.text(node)?;
    let account = user.expanded().strip_prefix("system:serviceaccount:");
    let malformed = |rest: &str| rest.split(':').count() != 2 || rest.split(':').any(str::is_empty);
    if user.is_empty() || account.is_some_and(malformed) {
        return Err(
            Diagnostic::error(format!("`{}` is not a user name", user.written()))
                .at(node.span())
                .help("a ServiceAccount is `system:serviceaccount:NAMESPACE:NAME`"),
        );
    }
    Ok(user)
}
