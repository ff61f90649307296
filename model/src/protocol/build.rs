//! Builds a protocol in code, to save as YAML or to check at once.
//!
//! Names, namespaces and users are given as a protocol writes them, so they may hold `$tenant`.
//! Pass any text that is not yours through [`literal`].
//!
//! ```
//! use rbacproof_model::build::{Actor, Condition, Draft, On, Step};
//! use rbacproof_model::{Address, Verb};
//!
//! let token = Address::new("", "secrets", "$tenant", "token");
//! let get = Step::new(Verb::Get, &token).on(On::NotFound, vec![Step::new(Verb::Create, &token)]);
//! let mut draft = Draft::new("example");
//! draft.add_actor("ops", Actor::new("ops").with_task("run", vec![get]));
//! draft.goals.push(("ready".into(), Condition::done("ops", "run")));
//! assert!(draft.to_yaml().contains("onNotFound: [{create: secrets/token, in: $tenant}]"));
//! assert_eq!(draft.protocol("<example>")?.name(), "example");
//! # Ok::<(), rbacproof_rbac::Diagnostic>(())
//! ```

pub mod onboarding;
mod step;
mod write;

use rbacproof_rbac::Request;
use serde_json::{Value, json};

pub use super::{guess::Guess, step::End, step::OnError, step::Reach};
use crate::{Address, Faults};
pub use step::{Condition, On, Step};

/// The `body` of a call that writes a role or binding whose contents are not known.
pub const UNKNOWN_BODY: &str = "unknown";

/// Escapes text so that a protocol finds no variable in it.
pub fn literal(text: &str) -> String {
    let escape = |character: char| match character {
        '$' => "$$".to_owned(),
        // The parser keeps some private-use characters for itself.
        '\u{f8f0}'..='\u{f8ff}' => character.escape_unicode().to_string(),
        _ => character.to_string(),
    };
    text.chars().map(escape).collect()
}

/// A name for an actor: the words of `text`, with a number if that `is_taken`.
pub fn actor_name(text: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric());
    let words = Vec::from_iter(words.filter(|word| !word.is_empty())).join("-");
    let base = format!("{:.63}", if words.is_empty() { "user" } else { &words });
    let base = base.trim_end_matches('-');
    let (mut name, mut number) = (base.to_owned(), 1);
    while is_taken(&name) {
        number += 1;
        name = format!("{base}-{number}");
    }
    name
}

/// A protocol that is being built.
#[derive(Clone, Debug, Default)]
pub struct Draft {
    /// The comment at the top, line by line.
    pub comments: Vec<String>,
    /// The name that reports show.
    pub name: String,
    /// What it is about, or nothing.
    pub description: String,
    /// The parameters, with their defaults.
    pub params: Vec<(String, String)>,
    /// What it takes to be so, each a clause that the verdict lists.
    pub assumes: Vec<String>,
    /// The goals, by name. A protocol needs at least one.
    pub goals: Vec<(String, Condition)>,
    actors: Vec<(String, Actor)>,
    invariants: Vec<(String, Value)>,
}

impl Draft {
    /// An empty protocol.
    pub fn new(name: &str) -> Self {
        let name = name.to_owned();
        Self {
            name,
            ..Self::default()
        }
    }

    /// Adds an actor, and returns its name: the [`actor_name`] for `name`.
    pub fn add_actor(&mut self, name: &str, actor: Actor) -> String {
        let name = actor_name(name, |name| {
            self.actors.iter().any(|(taken, _)| taken == name)
        });
        self.actors.push((name.clone(), actor));
        name
    }

    /// Adds the invariant that `user` is never allowed `request`.
    pub fn forbid(&mut self, name: &str, user: &str, groups: &[String], request: &Request) {
        let (resource, subresource) = request
            .resource
            .split_once('/')
            .unwrap_or((&request.resource, ""));
        let path = Address::new(&request.api_group, resource, "", &request.name);
        let keys = Step::about("cannot", &path.in_namespace(&request.namespace))
            .with("cannot", format!("{} {path}", request.verb))
            .with_any("subresource", subresource);
        let keys = keys.with("as", user).with("groups", json!(groups));
        self.invariants.push((name.to_owned(), keys.to_json()));
    }
}

/// Someone who makes calls.
#[derive(Clone, Debug, Default)]
pub struct Actor {
    /// The comment above its keys, line by line.
    pub comments: Vec<String>,
    /// The user name that the authorizer sees.
    pub user: String,
    /// The groups that do not come with that name.
    pub groups: Vec<String>,
    /// Whether it suffers no faults.
    pub reliable: bool,
    /// What nobody has seen the program do, and the protocol only guesses.
    pub guessed: Vec<Guess>,
    /// The faults under which the program stuck for a reason that its steps do not show.
    pub unexplained: Faults,
    /// The Lease that its tasks wait for, made by [`Step::leader_election`].
    pub leader_election: Option<Step>,
    /// The tasks, by name. Among a task's steps, each [`Step::rerun_on`] goes under `rerunOn`.
    pub tasks: Vec<(String, Vec<Step>)>,
}

impl Actor {
    /// An actor with no task.
    pub fn new(user: &str) -> Self {
        let user = user.to_owned();
        Self {
            user,
            ..Self::default()
        }
    }

    /// Adds a task.
    pub fn with_task(mut self, name: &str, steps: Vec<Step>) -> Self {
        self.tasks.push((name.to_owned(), steps));
        self
    }
}
