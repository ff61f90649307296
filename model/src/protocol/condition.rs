//! Statements about a state: the goals, and what `until` waits for.

use rbacproof_source::yaml::Node;
use rbacproof_source::yaml::strict::{Kinds, list, scalar};
use rbacproof_source::{Diagnostic, Span};

use super::Permission;
use super::selector::Selector;
use super::text::{Text, Variables};

pub(super) const CONDITIONS: Kinds = Kinds {
    what: "a condition",
    kinds: &[
        ("done", &["symptom"]),
        ("exists", &["in", "labels", "symptom"]),
        ("gone", &["in", "labels", "symptom"]),
        ("can", &["as", "groups", "in", "subresource", "symptom"]),
        ("all", &["symptom"]),
    ],
};

#[derive(Debug)]
pub(crate) struct Condition {
    pub claim: Claim,
    /// What a user sees while the claim is false.
    pub symptom: Option<Text>,
}

#[derive(Debug)]
pub(crate) enum Claim {
    Done(TaskName),
    Exists(Selector),
    Gone(Selector),
    Can(Permission),
    All(Vec<Condition>),
}

/// `actor.task`, resolved when the protocol is compiled.
#[derive(Debug)]
pub(crate) struct TaskName {
    pub text: String,
    pub span: Span,
}

impl Condition {
    pub(super) fn parse(node: &Node, variables: Variables<'_>) -> Result<Self, Diagnostic> {
        let (kind, value, fields) = CONDITIONS.read(node)?;
        let claim = match kind {
            "done" => Claim::Done(TaskName::parse(value)?),
            "exists" => Claim::Exists(Selector::parse(value, &fields, variables)?),
            "gone" => Claim::Gone(Selector::parse(value, &fields, variables)?),
            "can" => Claim::Can(Permission::parse("can", value, &fields, variables)?),
            _ => Claim::All(parts(value, variables)?),
        };
        Ok(Self {
            claim,
            symptom: fields.read("symptom", |node| variables.text(node))?,
        })
    }
}

impl From<Claim> for Condition {
    fn from(claim: Claim) -> Self {
        Self {
            claim,
            symptom: None,
        }
    }
}

impl TaskName {
    pub(super) fn parse(node: &Node) -> Result<Self, Diagnostic> {
        Ok(Self {
            text: scalar(node)?.to_owned(),
            span: node.span().clone(),
        })
    }
}

fn parts(node: &Node, variables: Variables<'_>) -> Result<Vec<Condition>, Diagnostic> {
    match list(node)? {
        [] => Err(
            Diagnostic::error("`all` is empty, so it would hold whatever happens").at(node.span()),
        ),
        items => items
            .iter()
            .map(|item| Condition::parse(item, variables))
            .collect(),
    }
}
