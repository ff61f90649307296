//! Reads one step.

use rbacproof_source::yaml::Node;
use rbacproof_source::yaml::strict::{Fields, Kinds, choice, expected, list, scalar};
use rbacproof_source::{Diagnostic, Span};

use super::call;
use super::condition::{Claim, Condition, TaskName};
use super::selector::{Mark, Selector};
use super::step::{Action, Branch, End, OnError, Reach, Step};
use super::text::Variables;
use super::{Verb, shorthand};
use crate::api::reply::Outcome;

const STATUS: &[&str] = &["in", "onNotFound", "onError"];
#[rustfmt::skip]
const CHANGE: &[&str] = &[
    "in", "subresource", "labels", "object", "owner", "addFinalizer", "removeFinalizer", "onNotFound", "onError",
];
#[rustfmt::skip]
pub(super) const STEPS: Kinds = Kinds { what: "a step", kinds: &[
    ("get", &["in", "subresource", "cached", "onFound", "onNotFound", "onDeleting", "onError"]),
    ("list", &["in", "labels", "cached", "onError"]),
    ("watch", &["in", "labels", "onError"]),
    ("create", &["in", "subresource", "labels", "object", "owner", "addFinalizer", "onExists", "onNotFound", "onError"]),
    ("update", CHANGE),
    ("patch", CHANGE),
    ("apply", &["in", "subresource", "labels", "object", "owner", "addFinalizer", "removeFinalizer", "force", "dryRun", "onNotFound", "onError"]),
    ("delete", &["in", "subresource", "propagationPolicy", "onNotFound", "onError"]),
    ("deletecollection", &["in", "labels", "propagationPolicy", "onError"]),
    ("await", &["in", "labels", "scope", "gone", "deleting"]),
    ("after", &[]),
    ("until", &[]),
    ("review", &["in", "groups", "rules", "onAllowed", "onDenied", "onError"]),
    ("updateStatus", STATUS),
    ("patchStatus", STATUS),
    ("event", &["in", "group"]),
]};
pub(super) const TRIGGER: &[&str] = &["changed", "in", "scope"];

const BRANCHES: [(&str, Outcome); 5] = [
    ("onFound", Outcome::Success),
    ("onAllowed", Outcome::Success),
    ("onNotFound", Outcome::NotFound),
    ("onExists", Outcome::Exists),
    ("onDenied", Outcome::Denied),
];

impl Step {
    pub(super) fn new(action: Action, on_error: OnError, span: &Span) -> Self {
        Self {
            action,
            only_when: None,
            on_error,
            retries_by_default: false,
            branches: Vec::new(),
            ends: Vec::new(),
            span: span.clone(),
        }
    }

    pub(super) fn with_branch(mut self, outcome: Outcome, branch: Branch) -> Self {
        self.branches.push((outcome, branch));
        self
    }

    pub(super) fn parse_list(
        node: &Node,
        variables: Variables<'_>,
    ) -> Result<Vec<Self>, Diagnostic> {
        Self::parse_items(list(node)?, variables)
    }

    fn parse_items(items: &[Node], variables: Variables<'_>) -> Result<Vec<Self>, Diagnostic> {
        let mut steps = Vec::new();
        for item in items {
            if end(item).is_some() {
                return Err(
                    Diagnostic::error("`return` and `requeue` can only end a branch")
                        .at(item.span())
                        .help("put it last under a key such as `onFound` or `onExists`"),
                );
            }
            match STEPS.read(item)? {
                ("event", about, fields) => {
                    steps.extend(shorthand::event(about, &fields, variables)?)
                }
                (kind, value, fields) => steps.push(Self::parse(kind, value, &fields, variables)?),
            }
        }
        Ok(steps)
    }

    fn parse(
        kind: &str,
        value: &Node,
        fields: &Fields<'_>,
        variables: Variables<'_>,
    ) -> Result<Self, Diagnostic> {
        let status = |verb| {
            Selector::parse(value, fields, variables).map(|target| shorthand::status(verb, target))
        };
        let verb = Verb::from_name(kind);
        let action = match (verb, kind) {
            (Some(verb), _) => call::parse(verb, value, fields, variables)?,
            (_, "updateStatus") => status(Verb::Update)?,
            (_, "patchStatus") => status(Verb::Patch)?,
            (_, "await") => informer(value, fields, variables)?,
            (_, "review") => review(value, fields, variables)?,
            (_, "after") => Action::Until(Claim::Done(TaskName::parse(value)?).into()),
            _ => Action::Until(Condition::parse(value, variables)?),
        };
        let on_error = fields.read("onError", on_error)?;
        let is_call = matches!(
            action,
            Action::Call { cached: None, .. } | Action::Review { .. }
        );
        let mut step = Self::new(
            action,
            on_error.unwrap_or(OnError::Retry),
            fields.node().span(),
        );
        step.retries_by_default = is_call && on_error.is_none();
        for (key, outcome) in BRANCHES {
            if let Some((branch, end)) = fields.read(key, |node| branch(node, key, variables))? {
                step.branches.push((outcome, branch));
                step.ends.extend(end.map(|end| (outcome, end)));
            }
        }
        match fields.optional("onDeleting")? {
            Some(node) => shorthand::on_deleting(step, branch(node, "onDeleting", variables)?),
            None => Ok(step),
        }
    }

    /// One item of a task's `rerunOn`.
    pub(super) fn parse_trigger(node: &Node, variables: Variables<'_>) -> Result<Self, Diagnostic> {
        let fields = Fields::new(node, "a `rerunOn` item", TRIGGER)?;
        let action = informer(fields.required("changed")?, &fields, variables)?;
        Ok(Self::new(action, OnError::Retry, node.span()))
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

fn informer(
    path: &Node,
    fields: &Fields<'_>,
    variables: Variables<'_>,
) -> Result<Action, Diagnostic> {
    let mut target = Selector::parse(path, fields, variables)?;
    if fields.optional("deleting")?.is_some() {
        target
            .marks
            .push((Mark::Deleting, fields.flag("deleting")?));
    }
    Ok(Action::Await {
        target,
        reach: Reach::read(fields, "scope")?.unwrap_or(Reach::Namespace),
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
    let groups = fields.optional("groups")?;
    if let Some(groups) = groups.filter(|_| user.scalar_text() == Some("self")) {
        return Err(Diagnostic::error("a review of `self` sends no groups")
            .at(groups.span())
            .help("the server knows the caller's"));
    }
    Ok(Action::Review {
        groups: groups
            .map(|_| fields.each("groups", |group| variables.text(group)))
            .transpose()?,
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

fn end(node: &Node) -> Option<End> {
    match node.as_str()? {
        "return" => Some(End::Return),
        "requeue" => Some(End::Requeue),
        _ => None,
    }
}

fn branch(
    node: &Node,
    key: &str,
    variables: Variables<'_>,
) -> Result<(Branch, Option<End>), Diagnostic> {
    if let Some(items) = node.as_seq() {
        let end = items.last().and_then(end);
        let steps = &items[..items.len() - usize::from(end.is_some())];
        Ok((Branch::Steps(Step::parse_items(steps, variables)?), end))
    } else if node.as_str() == Some("error") {
        Ok((Branch::Error, None))
    } else {
        Err(expected("a list of steps, or `error`", node).help(format!(
            "`{key}: []` goes on to the next step, and `{key}: [return]` ends the task"
        )))
    }
}
