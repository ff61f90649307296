//! One step of a task.

use rbacproof_rbac::{Diagnostic, Span, yaml::Node};
use serde_json::Value;

use super::condition::{Claim, Condition, TaskName};
use super::fields::{Fields, choice, discriminant, entries, expected, list, scalar};
use super::selector::{Selector, labels};
use super::text::{Text, Variables};
use crate::reply::Outcome;

/// What an API call does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Verb {
    /// Reads one object.
    Get,
    /// Reads a collection.
    List,
    /// Follows changes to a collection.
    Watch,
    /// Makes an object.
    Create,
    /// Replaces an object.
    Update,
    /// Changes part of an object.
    Patch,
    /// Server-side apply: makes an object or changes it.
    Apply,
    /// Removes one object.
    Delete,
    /// Removes every matching object.
    DeleteCollection,
}

impl Verb {
    const ALL: [Self; 9] = [
        Self::Get,
        Self::List,
        Self::Watch,
        Self::Create,
        Self::Update,
        Self::Patch,
        Self::Apply,
        Self::Delete,
        Self::DeleteCollection,
    ];

    /// The verb as a protocol writes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Get => "get",
            Self::List => "list",
            Self::Watch => "watch",
            Self::Create => "create",
            Self::Update => "update",
            Self::Patch => "patch",
            Self::Apply => "apply",
            Self::Delete => "delete",
            Self::DeleteCollection => "deletecollection",
        }
    }

    /// The verb as the authorizer sees it.
    pub fn authorized_as(self) -> &'static str {
        if self == Self::Apply {
            "patch"
        } else {
            self.name()
        }
    }

    /// Whether the call sends an object.
    pub fn has_body(self) -> bool {
        matches!(
            self,
            Self::Create | Self::Update | Self::Patch | Self::Apply
        )
    }

    fn keys(self) -> &'static [&'static str] {
        match self {
            Self::Get => &["subresource", "onNotFound", "onFound"],
            Self::List | Self::Watch | Self::DeleteCollection => &["labels"],
            Self::Create => &["subresource", "labels", "object", "onNotFound", "onExists"],
            Self::Update | Self::Patch | Self::Apply => {
                &["subresource", "labels", "object", "onNotFound"]
            }
            Self::Delete => &["subresource", "onNotFound"],
        }
    }
}

#[derive(Debug)]
pub(crate) struct Step {
    pub action: Action,
    pub on_error: OnError,
    pub branches: Vec<(Outcome, Branch)>,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum Action {
    Call {
        verb: Verb,
        target: Selector,
        subresource: Option<String>,
        body: Option<Value>,
    },
    /// An informer. With `gone`, it waits until nothing matches.
    Await {
        target: Selector,
        cluster_wide: bool,
        gone: bool,
    },
    /// A wait that makes no call: `until`, and `after`.
    Until(Condition),
    /// An access review of `user`, or of the caller.
    Review {
        user: Option<Text>,
        namespace: Text,
        rules: Value,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OnError {
    Retry,
    Requeue,
    Abort,
    Ignore,
}

/// What follows one kind of answer.
#[derive(Debug)]
pub(crate) enum Branch {
    /// These steps, and then the next step.
    Steps(Vec<Step>),
    /// Whatever `onError` says.
    Error,
}

const WAITS: [&str; 4] = ["await", "after", "until", "review"];
const BRANCHES: [(&str, Outcome); 5] = [
    ("onFound", Outcome::Success),
    ("onAllowed", Outcome::Success),
    ("onNotFound", Outcome::NotFound),
    ("onExists", Outcome::Exists),
    ("onDenied", Outcome::Denied),
];
const OPTIONS: [&str; 8] = [
    "in",
    "onError",
    "subresource",
    "labels",
    "object",
    "scope",
    "gone",
    "rules",
];

impl Step {
    pub(super) fn parse_list(
        node: &Node,
        variables: Variables<'_>,
    ) -> Result<Vec<Self>, Diagnostic> {
        list(node)?
            .iter()
            .map(|step| Self::parse(step, variables))
            .collect()
    }

    fn parse(node: &Node, variables: Variables<'_>) -> Result<Self, Diagnostic> {
        let kinds = [Verb::ALL.map(Verb::name).as_slice(), &WAITS].concat();
        let options = [OPTIONS.as_slice(), &BRANCHES.map(|(key, _)| key)].concat();
        let (kind, value) = discriminant(node, "a step", &kinds, &options)?;
        let verb = Verb::ALL.into_iter().find(|verb| verb.name() == kind);
        let keys = match (verb, kind) {
            (Some(verb), _) => [&[kind, "in", "onError"], verb.keys()].concat(),
            (_, "await") => vec![kind, "in", "labels", "scope", "gone"],
            (_, "review") => vec![kind, "in", "rules", "onError", "onAllowed", "onDenied"],
            _ => vec![kind],
        };
        let what = format!("a step with `{kind}`");
        let fields = Fields::new(node, &what, &keys)?;
        let action = match (verb, kind) {
            (Some(verb), _) => call(verb, value, &fields, variables)?,
            (_, "await") => informer(value, &fields, variables)?,
            (_, "review") => review(value, &fields, variables)?,
            (_, "after") => Action::Until(Condition {
                claim: Claim::Done(TaskName::parse(value)?),
                symptom: None,
            }),
            _ => Action::Until(Condition::parse(value, variables)?),
        };
        let mut branches = Vec::new();
        for (key, outcome) in BRANCHES {
            branches.extend(fields.read(key, |node| Ok((outcome, branch(node, key, variables)?)))?);
        }
        let on_error = fields.read("onError", on_error)?.unwrap_or(OnError::Retry);
        Ok(Self {
            action,
            on_error,
            branches,
            span: node.span().clone(),
        })
    }

    /// One item of a task's `rerunOn`.
    pub(super) fn parse_trigger(node: &Node, variables: Variables<'_>) -> Result<Self, Diagnostic> {
        let fields = Fields::new(node, "a `rerunOn` item", &["changed", "in", "scope"])?;
        Ok(Self {
            action: informer(fields.required("changed")?, &fields, variables)?,
            on_error: OnError::Retry,
            branches: Vec::new(),
            span: node.span().clone(),
        })
    }

    /// The steps in written order, each followed by those of its branches.
    pub(crate) fn flatten(steps: &[Self]) -> Vec<&Self> {
        let mut all = Vec::new();
        for step in steps {
            all.push(step);
            for (_, branch) in &step.branches {
                all.extend(Self::flatten(branch.steps()));
            }
        }
        all
    }
}

impl Branch {
    pub(crate) fn steps(&self) -> &[Step] {
        match self {
            Self::Steps(steps) => steps,
            Self::Error => &[],
        }
    }
}

fn call(
    verb: Verb,
    path: &Node,
    fields: &Fields<'_>,
    variables: Variables<'_>,
) -> Result<Action, Diagnostic> {
    let mut target = Selector::parse(path, fields, variables)?;
    let subresource = fields.read("subresource", |node| Ok(scalar(node)?.to_owned()))?;
    let object = fields.optional("object")?;
    if let Some(object) = object {
        entries(object, "an object")?;
    }
    if subresource.is_none() {
        if let Some(metadata) = object.and_then(|object| object.get("metadata")) {
            adopt_metadata(&mut target, metadata, variables)?;
        }
    } else if !target.labels.is_empty() {
        return Err(
            Diagnostic::error("a call to a subresource writes no labels").at(fields.node().span()),
        );
    }
    let body = object
        .map(|object| variables.with_random(true).json(object))
        .transpose()?;
    Ok(Action::Call {
        verb,
        target,
        subresource,
        body,
    })
}

/// Takes the name, namespace and labels of a body into the step, which must not say otherwise.
fn adopt_metadata(
    target: &mut Selector,
    metadata: &Node,
    variables: Variables<'_>,
) -> Result<(), Diagnostic> {
    let written = |key| metadata.get(key).filter(|node| !node.is_null());
    let places = [
        ("name", &mut target.name, true),
        ("namespace", &mut target.namespace, false),
    ];
    for (key, ours, random) in places {
        let Some(node) = written(key) else { continue };
        let theirs = variables.with_random(random).text(node)?;
        if !ours.is_empty() && *ours != theirs {
            return Err(Diagnostic::error(format!(
                "the object's {key} is `{}`, but the step says `{}`",
                theirs.written(),
                ours.written()
            ))
            .at(node.span())
            .help(format!("leave `metadata.{key}` out")));
        }
        *ours = theirs;
    }
    if let Some(prefix) = written("generateName").filter(|_| target.name.is_empty()) {
        target.name = variables.text(prefix)?.with_random();
    }
    if let Some(node) = written("labels") {
        target.labels.splice(0..0, labels(node, variables)?);
    }
    Ok(())
}

fn informer(
    path: &Node,
    fields: &Fields<'_>,
    variables: Variables<'_>,
) -> Result<Action, Diagnostic> {
    let scope = |node| choice(node, "scope", &[("cluster", true), ("namespace", false)]);
    Ok(Action::Await {
        target: Selector::parse(path, fields, variables)?,
        cluster_wide: fields.read("scope", scope)?.unwrap_or(false),
        gone: fields.flag("gone")?,
    })
}

fn review(
    user: &Node,
    fields: &Fields<'_>,
    variables: Variables<'_>,
) -> Result<Action, Diagnostic> {
    let rules = fields.required("rules")?;
    list(rules)?;
    Ok(Action::Review {
        user: (scalar(user)? != "self")
            .then(|| variables.text(user))
            .transpose()?,
        namespace: fields
            .read("in", |node| variables.text(node))?
            .unwrap_or_default(),
        rules: variables.json(rules)?,
    })
}

fn on_error(node: &Node) -> Result<OnError, Diagnostic> {
    let options = [
        ("retry", OnError::Retry),
        ("requeue", OnError::Requeue),
        ("abort", OnError::Abort),
        ("ignore", OnError::Ignore),
    ];
    choice(node, "onError", &options)
}

fn branch(node: &Node, key: &str, variables: Variables<'_>) -> Result<Branch, Diagnostic> {
    if node.as_seq().is_some() {
        Step::parse_list(node, variables).map(Branch::Steps)
    } else if node.as_str() == Some("error") {
        Ok(Branch::Error)
    } else {
        Err(expected("a list of steps, or `error`", node)
            .help(format!("`{key}: []` goes on to the next step")))
    }
}
