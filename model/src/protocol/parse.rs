//! The top level of a protocol file.

use indexmap::IndexMap;
use rbacproof_source::yaml::strict::{Fields, choice, scalar};
use rbacproof_source::yaml::{self, Node};
use rbacproof_source::{Diagnostic, Source, Span};

use super::client::{self, CLIENTS, Client};
use super::guess::Caveats;
use super::permission::user;
use super::text::{RESERVED, Variables, is_name_character, reject_placeholders};
use super::{
    Action, Actor, Condition, Definition, Goal, Invariant, Permission, Step, Task, shorthand,
};
use crate::LEFTOVERS;

pub(super) const PROTOCOL: &[&str] = &[
    "protocol",
    "description",
    "params",
    "assumes",
    "actors",
    "goals",
    "invariants",
];
pub(super) const ACTOR: &[&str] = &[
    "as",
    "groups",
    "reliable",
    "client",
    "leaderElection",
    "guessed",
    "unexplained",
    "tasks",
];
pub(super) const TASK: &[&str] = &["steps", "rerunOn"];
pub(super) const INVARIANT: &[&str] = &["as", "groups", "cannot", "subresource", "in"];

pub(super) fn definition(
    source: &Source,
    overrides: &[(String, String)],
) -> Result<Definition, Diagnostic> {
    let documents = yaml::parse(source)?;
    let is_manifest =
        |node: &&Node| node.get("apiVersion").is_some() && node.get("protocol").is_none();
    if let Some(manifest) = documents.first().filter(is_manifest) {
        return Err(
            Diagnostic::error("this is a Kubernetes manifest, not a protocol")
                .at(manifest.span())
                .help("manifests go before `--protocol`"),
        );
    }
    let fields = Fields::of_file(source, &documents, "a protocol", PROTOCOL)?;
    let name = fields.required("protocol")?;
    fields.read("description", scalar)?;
    let params = params(&fields, name.span(), overrides)?;
    let variables = Variables::new(&params);

    fields.required("actors")?;
    let mut definition = Definition {
        name: scalar(name)?.to_owned(),
        actors: fields.named("actors", |name, _, node| actor(name, node, variables))?,
        goals: fields.named("goals", |name, span, node| {
            Ok(Goal {
                name,
                condition: Condition::parse(node, variables)?,
                span,
            })
        })?,
        invariants: fields.named("invariants", |name, span, node| {
            invariant(name, span, node, variables.with_other_tenant())
        })?,
        assumes: fields.each("assumes", |node| {
            Ok((scalar(node)?.to_owned(), node.span().clone()))
        })?,
        curly_quotes: (documents.iter())
            .flat_map(|root| super::mentions::curly_quotes(root, variables))
            .collect(),
        label_keys: (documents.iter())
            .flat_map(|root| super::mentions::label_keys(root, variables))
            .collect(),
    };
    if definition.goals.is_empty() {
        return Err(
            Diagnostic::error("the protocol has no goal, so there is nothing to prove")
                .at(name.span())
                .help("add one, such as `goals: {ready: {done: ACTOR.TASK}}`"),
        );
    }
    reject_shared_names(&definition)?;
    let written = definition
        .steps()
        .into_iter()
        .filter_map(|step| match &step.action {
            Action::Call { verb, target, .. } if verb.http_method() != "GET" => {
                Some(target.clone())
            }
            _ => None,
        });
    let written = Vec::from_iter(written);
    for actor in &mut definition.actors {
        client::require_watches(actor, &written);
    }
    Ok(definition)
}

fn params(
    fields: &Fields<'_>,
    fallback: &Span,
    overrides: &[(String, String)],
) -> Result<IndexMap<String, String>, Diagnostic> {
    let declared = fields.named("params", |name, span, value| {
        if name.is_empty() || !name.chars().all(is_name_character) {
            return Err(
                Diagnostic::error(format!("`{name}` cannot be the name of a parameter"))
                    .at(&span)
                    .help("use letters, digits and `_`"),
            );
        }
        if RESERVED.iter().any(|(reserved, _)| *reserved == name) {
            return Err(Diagnostic::error(format!(
                "`${name}` is built in, and cannot be a parameter"
            ))
            .at(&span));
        }
        reject_placeholders(scalar(value)?).map_err(|error| error.at(value.span()))?;
        Ok((name, scalar(value)?.to_owned()))
    })?;
    let mut params: IndexMap<_, _> = declared.into_iter().collect();
    for (name, value) in overrides {
        reject_placeholders(value)?;
        if let Some(slot) = params.get_mut(name) {
            slot.clone_from(value);
            continue;
        }
        let declaration = fields
            .node()
            .entry("params")
            .map_or(fallback, |(key, _)| key.span());
        let error =
            Diagnostic::error(format!("the protocol has no parameter `{name}`")).at(declaration);
        return Err(match name.as_str() {
            "tenant" => error.help("name the tenant with `--tenant`"),
            _ if params.is_empty() => error.help("declare it under `params`"),
            _ => error.suggest(name, params.keys()),
        });
    }
    Ok(params)
}

fn actor(name: String, node: &Node, variables: Variables<'_>) -> Result<Actor, Diagnostic> {
    let fields = Fields::new(node, "an actor", ACTOR)?;
    fields.required("tasks")?;
    let mut actor = Actor {
        name,
        user: user(fields.required("as")?, variables)?,
        groups: fields.each("groups", |group| variables.text(group))?,
        reliable: fields.flag("reliable")?,
        client: fields
            .read("client", |node| choice(node, "client", &CLIENTS))?
            .unwrap_or(Client::Go),
        tasks: fields.named("tasks", |name, span, node| {
            task(name, span, node, variables)
        })?,
    };
    let caveats = Caveats::parse(&fields)?;
    for task in &mut actor.tasks {
        task.caveats = caveats.clone();
    }
    if let Some(node) = fields.optional("leaderElection")? {
        shorthand::elect_leader(&actor.name, &mut actor.tasks, node, variables)?;
    }
    Ok(actor)
}

fn task(
    name: String,
    span: Span,
    node: &Node,
    variables: Variables<'_>,
) -> Result<Task, Diagnostic> {
    let (steps, rerun_on) = if node.get("steps").is_some() || node.get("rerunOn").is_some() {
        let fields = Fields::new(node, "a task", TASK)?;
        let triggers = fields.each("rerunOn", |item| Step::parse_trigger(item, variables))?;
        (
            Step::parse_list(fields.required("steps")?, variables)?,
            triggers,
        )
    } else {
        (Step::parse_list(node, variables)?, Vec::new())
    };
    if steps.is_empty() {
        return Err(Diagnostic::error(format!("the task `{name}` has no steps")).at(&span));
    }
    Ok(Task {
        rerun_on,
        ..Task::new(name, steps, &span)
    })
}

fn invariant(
    name: String,
    span: Span,
    node: &Node,
    variables: Variables<'_>,
) -> Result<Invariant, Diagnostic> {
    let fields = Fields::new(node, "an invariant", INVARIANT)?;
    let permission = Permission::parse("cannot", fields.required("cannot")?, &fields, variables)?;
    Ok(Invariant {
        name,
        permission,
        span,
    })
}

/// Reports know a property by its name alone.
fn reject_shared_names(definition: &Definition) -> Result<(), Diagnostic> {
    let goals = definition.goals.iter().map(|goal| (&goal.name, &goal.span));
    let invariants = definition
        .invariants
        .iter()
        .map(|invariant| (&invariant.name, &invariant.span));
    let mut taken = vec![LEFTOVERS];
    for (name, span) in goals.chain(invariants) {
        if taken.contains(&name.as_str()) {
            return Err(
                Diagnostic::error(format!("there is already a property named `{name}`")).at(span),
            );
        }
        taken.push(name);
    }
    Ok(())
}
