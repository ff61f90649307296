//! Finds all that a plugin can ask, by running it with every combination of answers.
//!
//! Those questions become the facts and permissions of the call's plan. A plugin that lets the call
//! through whatever the answers leaves nothing in the plan, and so costs the search nothing.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rbacproof_rbac::Status;
use rbacproof_source::{Diagnostic, Span, ids};
use rustc_hash::FxHashMap;

use super::cluster::{Objects, Question, Refusal, Standpoint, View};
use super::{Planner, Verdict};
use crate::api::pattern::Pattern;
use crate::api::reply::Reply;
use crate::server::{Fact, Handling, Query};
use crate::{RequiredPermission, names};

/// The first runs find nearly every question, since they say yes to most. If the search then meets
/// one that they missed, its verdict is unknown.
const MAX_RUNS: usize = 128;

pub(super) type Rule = Box<dyn Fn(&mut View<'_>) -> Verdict + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Survey {
    trial: Arc<Trial>,
    questions: IndexSet<Question>,
    pub assumed: IndexSet<String>,
    /// Whether anything but a yes can come of it.
    pub may_refuse: bool,
}

/// A plugin, and the call that it is to judge.
struct Trial {
    objects: Arc<Objects>,
    standpoint: Standpoint,
    rule: Rule,
}

struct Run {
    verdict: Verdict,
    assumed: IndexSet<String>,
    doubt: Option<Diagnostic>,
    /// What it asked, in order, and the answers that were made up for it.
    guesses: IndexMap<Question, bool>,
}

impl Trial {
    /// A run for each way to answer what `known` does not, and whether those are all.
    fn runs(&self, mut known: impl FnMut(&Question) -> Option<bool>) -> (Vec<Run>, bool) {
        let mut runs = Vec::new();
        let mut script: Vec<bool> = Vec::new();
        while runs.len() < MAX_RUNS {
            let mut guesses = IndexMap::new();
            let mut ask = |question| {
                let next = script.get(guesses.len()).copied().unwrap_or(true);
                known(&question).unwrap_or_else(|| *guesses.entry(question).or_insert(next))
            };
            let mut view = View::new(&self.objects, self.standpoint.clone(), &mut ask);
            let verdict = (self.rule)(&mut view);
            let View { assumed, doubt, .. } = view;
            script = guesses.values().copied().collect();
            runs.push(Run {
                verdict,
                assumed,
                doubt,
                guesses,
            });
            // The next run says no where this one last said yes.
            let Some(last) = script.iter().rposition(|answer| *answer) else {
                return (runs, true);
            };
            script.truncate(last);
            script.push(false);
        }
        (runs, false)
    }
}

impl Survey {
    pub(super) fn new(objects: &Arc<Objects>, standpoint: Standpoint, rule: Rule) -> Self {
        let trial = Trial {
            objects: Arc::clone(objects),
            standpoint,
            rule,
        };
        let (runs, is_complete) = trial.runs(|_| None);
        let mut survey = Self {
            trial: Arc::new(trial),
            questions: IndexSet::new(),
            assumed: IndexSet::new(),
            may_refuse: !is_complete,
        };
        for run in runs {
            survey.may_refuse |= run.verdict.is_err() || run.doubt.is_some();
            survey.questions.extend(run.guesses.into_keys());
            if run.verdict.is_ok() {
                survey.assumed.extend(run.assumed);
            }
        }
        survey
    }

    /// Lists what was found in a call's plan, and returns the check that gives the plugin's answer.
    pub(crate) fn plan(
        self,
        planner: &mut Planner<'_>,
    ) -> Option<impl Fn(&mut Handling<'_>) -> Result<(), Reply> + use<>> {
        for assumption in &self.assumed {
            planner.assume(assumption);
        }
        if !self.may_refuse {
            return None;
        }
        let mut facts = FxHashMap::default();
        for question in &self.questions {
            let (address, label) = match question {
                Question::Exists(address) => (address, None),
                Question::Labelled(address, key, value) => (address, Some((key, value))),
                Question::Allowed(permission) => {
                    planner.list(RequiredPermission::clone(permission));
                    continue;
                }
                Question::IsVersion(..) => continue,
                Question::NotDeleted(address) => {
                    let fact = planner.fact(Query::NotDeleted(address.clone()));
                    facts.insert(question.clone(), fact);
                    continue;
                }
                Question::Recounted => {
                    facts.insert(question.clone(), planner.fact(Query::Recounted));
                    continue;
                }
            };
            let mut pattern = Pattern::new(address.clone(), planner.span);
            (pattern.labels).extend(label.map(|(key, value)| (key.clone(), Some(value.clone()))));
            facts.insert(question.clone(), planner.fact(pattern));
        }
        let span = planner.span.clone();
        Some(move |request: &mut Handling<'_>| self.answer(request, &facts, &span))
    }

    fn answer(
        &self,
        request: &mut Handling<'_>,
        facts: &FxHashMap<Question, Fact>,
        span: &Span,
    ) -> Result<(), Reply> {
        let mut is_foreseen = true;
        let mut allowed = FxHashMap::default();
        let (runs, is_complete) = self.trial.runs(|question| match question {
            // The state does not hold contents, so every version has to give the same answer.
            Question::IsVersion(..) => None,
            Question::Allowed(permission) if self.questions.contains(question) => {
                let entry = allowed.entry(permission.clone());
                Some(*entry.or_insert_with(|| (request.authorizer)(permission)))
            }
            _ => {
                is_foreseen &= facts.contains_key(question);
                Some(facts.get(question).is_some_and(|fact| request.holds(*fact)))
            }
        });
        let unknown = |message: String, help: &str| {
            let doubt = Diagnostic::warning(ids::UNKNOWN_ADMISSION, message);
            Err(undecided(&doubt.at(span).help(help)))
        };
        let mut passes = runs.iter().filter(|run| run.verdict.is_ok());
        if !is_foreseen || !is_complete || passes.any(|run| !run.assumed.is_subset(&self.assumed)) {
            let message = "admission of this call depends on too many objects that steps change";
            return unknown(message.to_owned(), "put some of them in the manifests");
        }
        let refusals = Vec::from_iter(runs.iter().filter_map(|run| run.verdict.as_ref().err()));
        let changing = runs
            .iter()
            .flat_map(|run| run.guesses.keys())
            .find_map(|it| match it {
                Question::IsVersion(address, _) => Some(address),
                _ => None,
            });
        match (refusals.first(), changing) {
            (Some(_), Some(address)) if refusals.len() < runs.len() => unknown(
                format!(
                    "steps change the contents of {address}, and only some of them admit this call"
                ),
                "give that object the same contents in every step",
            ),
            (Some(refusal), _) => Err(Box::clone(refusal).into()),
            (None, _) => match runs.into_iter().find_map(|run| run.doubt) {
                Some(doubt) => Err(undecided(&doubt)),
                None => Ok(()),
            },
        }
    }
}

fn undecided(doubt: &Diagnostic) -> Reply {
    Reply {
        unknown: Some(names::shown_diagnostic(doubt)),
        ..Status::new(500, doubt.message()).into()
    }
}

impl From<Box<Refusal>> for Reply {
    fn from(refusal: Box<Refusal>) -> Self {
        let Refusal {
            status,
            cause,
            lacks,
        } = *refusal;
        Self::refusal(status, lacks).because(cause)
    }
}
