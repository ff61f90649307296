//! The protocol language: who makes which calls, and what should come true.

pub mod build;
mod builtin;
mod call;
mod client;
mod condition;
mod guess;
mod mentions;
mod parse;
mod parse_step;
mod permission;
mod schema;
mod selector;
mod shorthand;
mod step;
mod text;

use std::collections::BTreeSet;
use std::sync::Arc;

use rbacproof_source::{Diagnostic, Source, Span};

pub(crate) use condition::{Claim, Condition, TaskName};
pub(crate) use permission::Permission;
pub(crate) use selector::{Mark, Selector};
pub(crate) use step::{Action, Branch, End, OnError, Reach, Step};
pub(crate) use text::{Scope, Text};

use crate::Verb;

/// A parsed protocol, with its parameters filled in. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Protocol(pub(crate) Arc<Definition>);

impl Protocol {
    /// Reads a protocol. `overrides` replace the defaults under its `params` key.
    ///
    /// # Errors
    ///
    /// If the text is not a protocol, or an override names no parameter of it.
    pub fn parse(source: &Source, overrides: &[(String, String)]) -> Result<Self, Diagnostic> {
        parse::definition(source, overrides).map(|definition| Self(Arc::new(definition)))
    }

    /// The name under the `protocol` key.
    pub fn name(&self) -> &str {
        &self.0.name
    }
}

#[derive(Debug)]
pub(crate) struct Definition {
    pub name: String,
    pub actors: Vec<Actor>,
    pub goals: Vec<Goal>,
    pub invariants: Vec<Invariant>,
    /// What its author takes to be so.
    pub assumes: Vec<(String, Span)>,
    /// A warning for each name that holds a curly quote.
    pub curly_quotes: Vec<Diagnostic>,
    /// The key of each label that a step or a condition has.
    pub label_keys: BTreeSet<String>,
}

impl Definition {
    /// Every step of every task.
    pub(crate) fn steps(&self) -> Vec<&Step> {
        let tasks = self.actors.iter().flat_map(|actor| &actor.tasks);
        tasks.flat_map(|task| Step::flatten(&task.steps)).collect()
    }

    /// The first task of a protocol whose programs do no more than wait for the namespace.
    pub(crate) fn idle_task(&self) -> Option<&Task> {
        let programs = self.actors.iter().filter(|actor| !actor.reliable);
        let mut tasks = programs.flat_map(|actor| &actor.tasks);
        let is_idle = |task: &Task| match task.steps.as_slice() {
            [
                Step {
                    action:
                        Action::Await {
                            target,
                            gone: false,
                            ..
                        },
                    ..
                },
            ] => target.is_namespace() && target.labels.is_empty() && target.marks.is_empty(),
            [
                Step {
                    action: Action::Until(_),
                    ..
                },
            ] => true,
            _ => false,
        };
        let is_starter =
            self.invariants.is_empty() && self.steps().len() == tasks.clone().count() + 1;
        let first = tasks.clone().next();
        first.filter(|_| is_starter && self.creates_tenant() && tasks.all(is_idle))
    }

    pub(crate) fn creates_tenant(&self) -> bool {
        self.steps().iter().any(|step| match &step.action {
            Action::Call {
                verb: Verb::Create | Verb::Apply,
                target,
                subresource: None,
                ..
            } => target.is_namespace() && target.name.is_tenant(),
            _ => false,
        })
    }
}

#[derive(Debug)]
pub(crate) struct Actor {
    pub name: String,
    pub user: Text,
    pub groups: Vec<Text>,
    pub reliable: bool,
    pub client: client::Client,
    pub tasks: Vec<Task>,
}

#[derive(Debug)]
pub(crate) struct Task {
    pub name: String,
    pub steps: Vec<Step>,
    /// Informers whose objects start the task again when they change.
    pub rerun_on: Vec<Step>,
    caveats: guess::Caveats,
    pub span: Span,
}

impl Task {
    fn new(name: String, steps: Vec<Step>, span: &Span) -> Self {
        Self {
            name,
            steps,
            rerun_on: Vec::new(),
            caveats: guess::Caveats::default(),
            span: span.clone(),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Goal {
    pub name: String,
    pub condition: Condition,
    pub span: Span,
}

/// A permission that an identity must never hold.
#[derive(Debug)]
pub(crate) struct Invariant {
    pub name: String,
    pub permission: Permission,
    pub span: Span,
}

impl Invariant {
    pub(crate) fn spans_tenants(&self) -> bool {
        let Permission {
            user,
            groups,
            target,
            ..
        } = &self.permission;
        [user, &target.name, &target.namespace]
            .into_iter()
            .chain(groups)
            .any(Text::has_other_tenant)
    }
}
