//! A draft as YAML, and as a protocol whose steps point to their origins.

use std::collections::HashMap;
use std::sync::Arc;

use rbacproof_source::yaml::{self, Node, write::Page};
use rbacproof_source::{Diagnostic, Source, Span};
use serde_json::{Value, json};

use super::{Actor, Draft, Step};
use crate::protocol::{self, Action, Branch, Protocol, parse};

impl Draft {
    /// The protocol as a file for a person to edit.
    pub fn to_yaml(&self) -> String {
        let mut page = Page::default();
        self.comments.iter().for_each(|line| page.comment(0, line));
        let head = Step::default()
            .with("protocol", &*self.name)
            .with_any("description", &*self.description)
            .with_any("params", Value::from_iter(self.params.clone()))
            .with_any(
                "assumes",
                (!self.assumes.is_empty()).then(|| json!(self.assumes)),
            );
        page.entries(0, "", &head.to_json());
        page.line(0, "\nactors:");
        for (name, actor) in &self.actors {
            page.line(2, &heading(name));
            write_actor(&mut page, actor);
        }
        page.line(0, "goals:");
        for (name, goal) in &self.goals {
            page.entry(2, "", name, &goal.0.to_json());
        }
        if !self.invariants.is_empty() {
            page.line(0, "invariants:");
            page.entries(2, "", &Value::from_iter(self.invariants.clone()));
        }
        page.finish()
    }

    /// Parses [`Self::to_yaml`]. A step with no origin is reported at its line there, in `file`.
    ///
    /// # Errors
    ///
    /// If the draft is not a valid protocol.
    pub fn protocol(&self, file: &str) -> Result<Protocol, Diagnostic> {
        let source = Source::new(file, self.to_yaml());
        let mut definition = parse::definition(&source, &[])?;
        let (documents, mut origins) = (yaml::parse(&source)?, Origins::new());
        for (name, actor) in &self.actors {
            let key = |key| documents.first()?.get("actors")?.get(name)?.get(key);
            find_origins(&actor.leader_election, key("leaderElection"), &mut origins);
            for (name, steps) in &actor.tasks {
                let task = key("tasks").and_then(|tasks| tasks.get(name));
                for (key, steps) in sections(steps) {
                    let list = task.and_then(|task| task.get(key)).or(task);
                    find_origins(steps, items(list), &mut origins);
                }
            }
        }
        let actors = definition.actors.iter_mut();
        for task in actors.flat_map(|actor| &mut actor.tasks) {
            relocate(&mut task.rerun_on, &origins);
            relocate(&mut task.steps, &origins);
        }
        Ok(Protocol(Arc::new(definition)))
    }
}

fn heading(name: &str) -> String {
    Page::flow(&name.into()) + ":"
}

fn sections(steps: &[Step]) -> [(&str, Vec<&Step>); 2] {
    let is_trigger = |step: &&Step| step.keys.contains_key("changed");
    let (triggers, steps) = steps.iter().partition(is_trigger);
    [("rerunOn", triggers), ("steps", steps)]
}

fn write_actor(page: &mut Page, actor: &Actor) {
    actor.comments.iter().for_each(|line| page.comment(4, line));
    let unexplained: Vec<_> = actor.unexplained.names().collect();
    let election = actor.leader_election.as_ref();
    let keys = Step::default()
        .with("as", &*actor.user)
        .with_any(
            "groups",
            (!actor.groups.is_empty()).then(|| json!(actor.groups)),
        )
        .with_any("reliable", actor.reliable.then_some(true))
        .with_any(
            "guessed",
            (!actor.guessed.is_empty()).then(|| json!(actor.guessed)),
        )
        .with_any(
            "unexplained",
            (!unexplained.is_empty()).then(|| json!(unexplained)),
        )
        .with_any("leaderElection", election.map(Step::to_json));
    page.entries(4, "", &keys.to_json());
    page.line(4, "tasks:");
    for (name, steps) in &actor.tasks {
        page.line(6, &heading(name));
        let sections = sections(steps);
        if sections[0].1.is_empty() {
            steps.iter().for_each(|step| write_step(page, 8, step));
            continue;
        }
        for (key, steps) in sections {
            page.line(8, &heading(key));
            steps.iter().for_each(|step| write_step(page, 10, step));
        }
    }
    page.line(0, "");
}

fn write_step(page: &mut Page, indent: usize, step: &Step) {
    step.comment
        .iter()
        .for_each(|line| page.comment(indent, line));
    if step.is_commented_out {
        return page.comment(indent, &format!("- {}", Page::flow(&step.to_json())));
    }
    if step.keys.len() > 1 && !step.keys.values().any(has_items) {
        return page.item(indent, &step.to_json());
    }
    for (index, (key, value)) in step.keys.iter().enumerate() {
        let branch = step.branches.get(key);
        match branch.filter(|steps| has_items(value) && has_comments(steps)) {
            Some(steps) => {
                page.line(indent + 2, &heading(key));
                steps
                    .iter()
                    .for_each(|step| write_step(page, indent + 4, step));
                let end = value
                    .as_array()
                    .and_then(|all| all.last())
                    .filter(|last| last.is_string());
                end.into_iter().for_each(|end| page.item(indent + 4, end));
            }
            None => page.entry(indent, if index == 0 { "- " } else { "  " }, key, value),
        }
    }
}

/// Whether the value holds a list with something in it: steps, rules or subjects.
fn has_items(value: &Value) -> bool {
    let mut inner = value.as_object().into_iter().flatten();
    value.get(0).is_some() || inner.any(|(_, value)| has_items(value))
}

fn has_comments(steps: &[Step]) -> bool {
    steps.iter().any(|step| {
        let mut branches = step.branches.values();
        step.comment.is_some() || step.is_commented_out || branches.any(|steps| has_comments(steps))
    })
}

/// The origin of each step that has one, by the offset at which the step is written.
type Origins = HashMap<usize, Span>;

fn items(list: Option<&Node>) -> &[Node] {
    list.and_then(Node::as_seq).unwrap_or_default()
}

fn find_origins<'a>(
    steps: impl IntoIterator<Item = &'a Step>,
    nodes: impl IntoIterator<Item = &'a Node>,
    origins: &mut Origins,
) {
    let written = steps.into_iter().filter(|step| !step.is_commented_out);
    for (step, node) in written.zip(nodes) {
        origins.extend(
            step.origin
                .clone()
                .map(|origin| (node.span().range().start, origin)),
        );
        for (key, branch) in &step.branches {
            find_origins(branch, items(node.get(key)), origins);
        }
    }
}

fn relocate(steps: &mut [protocol::Step], origins: &Origins) {
    for step in steps {
        if let Some(origin) = origins.get(&step.span.range().start) {
            step.span = origin.clone();
            if let Action::Call { target, .. } | Action::Await { target, .. } = &mut step.action {
                target.span = origin.clone();
            }
        }
        for (_, branch) in &mut step.branches {
            if let Branch::Steps(steps) = branch {
                relocate(steps, origins);
            }
        }
    }
}
