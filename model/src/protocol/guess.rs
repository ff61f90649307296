//! What an actor's author does not know of the program: the keys `guessed` and `unexplained`.

use rbacproof_source::yaml::strict::{Fields, choice, scalar};
use rbacproof_source::{Diagnostic, Span, ids};

use super::{Action, Step, Task};
use crate::api::reply::Outcome;
use crate::notes::Notes;
use crate::{Faults, Verb};

/// A default of the language that nobody has seen the program follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Guess {
    /// A call with no `onError` is retried.
    OnError,
    /// A `create` with no `onExists` goes on when it finds its object.
    OnExists,
    /// After a restart the program goes through its steps again.
    Restarts,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Caveats {
    guessed: Vec<(Guess, Span)>,
    /// The faults under which the program did what its steps do not show.
    unexplained: Vec<(Faults, Span)>,
}

impl Caveats {
    pub(super) fn parse(actor: &Fields<'_>) -> Result<Self, Diagnostic> {
        let guesses = [
            ("onError", Guess::OnError),
            ("onExists", Guess::OnExists),
            ("restarts", Guess::Restarts),
        ];
        Ok(Self {
            guessed: actor.each("guessed", |node| {
                Ok((choice(node, "guessed", &guesses)?, node.span().clone()))
            })?,
            unexplained: actor.each("unexplained", |node| {
                let faults = scalar(node)?
                    .parse()
                    .map_err(|error: Diagnostic| error.at(node.span()))?;
                Ok((faults, node.span().clone()))
            })?,
        })
    }
}

impl Task {
    /// Notes the guesses that a verdict under `faults` rests on, and the faults that rule out a proof.
    pub(crate) fn note_caveats(&self, actor: &str, faults: Faults, notes: &mut Notes) {
        for (guess, span) in &self.caveats.guessed {
            let steps = Step::flatten(&self.steps).into_iter();
            let (what, spans): (_, Vec<_>) = match guess {
                Guess::OnError if faults.names().any(|name| name != "restarts") => (
                    "retries a call that fails",
                    steps
                        .filter(|step| step.retries_by_default)
                        .map(|step| &step.span)
                        .collect(),
                ),
                Guess::OnExists if faults.errors || faults.restarts || faults.stale => (
                    "goes on when what it creates is there already",
                    steps
                        .filter(|step| accepts_by_default(step))
                        .map(|step| &step.span)
                        .collect(),
                ),
                Guess::Restarts if faults.restarts => {
                    ("takes up its work again after a restart", vec![span])
                }
                _ => continue,
            };
            for span in spans {
                notes.assume(span, &format!("{actor} {what} (a guess)"));
            }
        }
        for (unexplained, span) in &self.caveats.unexplained {
            if let Some(name) = unexplained
                .names()
                .find(|name| faults.names().any(|on| on == *name))
            {
                let message = format!(
                    "under `{name}`, the program behind `{actor}` did what its steps do not show"
                );
                let help = "correct the program and record it again, or add those steps and remove `unexplained`";
                notes.doubt(
                    span,
                    Diagnostic::warning(ids::UNEXPLAINED_RUN, message).help(help),
                );
            }
        }
    }
}

fn accepts_by_default(step: &Step) -> bool {
    let can_collide = matches!(&step.action, Action::Call { verb: Verb::Create, target, subresource: None, .. }
        if !target.name.is_empty() && !target.name.has_random());
    can_collide
        && step
            .branches
            .iter()
            .all(|(outcome, _)| *outcome != Outcome::Exists)
}
