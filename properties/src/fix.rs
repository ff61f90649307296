//! The least roles and bindings that make a check pass.
//!
//! A fix does not take the diagnosis on trust. Its text is read back as any manifest is, and
//! checked; then each permission is left out in turn, and stays out unless something is refused.

mod corrections;
mod drafts;
mod placement;
mod remarks;

use std::collections::BTreeSet;
use std::sync::Arc;

use rbacproof_model::{Faults, Setup};
use rbacproof_rbac::edit::Draft;
use rbacproof_rbac::{Manifests, Object, Request};
use rbacproof_source::{Diagnostic, Source};

use crate::Preferences;
use crate::diagnose::{Diagnosis, Refusals, TRIED_ONE_BY_ONE, diagnose, granting, trials};
use crate::judgement::{judgements, until};
use crate::preferences::is_named_bind;
use crate::search::{Search, Until};
use crate::{Effect, Missing, Options, PropertyKind, Stop, Verdict};
pub use corrections::{Corrections, correct};
use remarks::cautions;

/// In a longer fix, a permission that only degrades gets no search of its own.
const MAX_SEARCHED: usize = 40;

/// Roles and bindings that grant what is missing.
#[derive(Clone, Debug)]
pub struct Fix {
    /// The permissions that it grants.
    pub grants: Vec<Missing>,
    /// The objects as YAML, with a comment on each rule. Empty if it grants nothing.
    pub yaml: String,
    /// The verdict of a check with these objects added.
    pub verdict: Verdict,
    /// Why that verdict is not "proved".
    pub problems: Vec<String>,
    /// Each permission in it that gives more than it seems to.
    pub cautions: Vec<String>,
    /// Its limits.
    pub notes: Vec<String>,
    /// Each role that `--bind` would let it leave out.
    pub bind_notes: Vec<String>,
    /// Each role, with its binding.
    drafts: Vec<(Draft, Object)>,
}

impl Fix {
    /// Its limits, and the alternatives to it.
    pub fn all_notes(&self) -> Vec<String> {
        [self.notes.as_slice(), &self.bind_notes].concat()
    }
}

/// `first` is the search of the setup as it is, and `diagnosis` was made with these `preferences`.
pub(crate) fn find(
    first: &Search,
    diagnosis: &Diagnosis,
    options: &Options,
    preferences: Preferences,
) -> Result<Option<Fix>, Diagnostic> {
    if diagnosis.missing.is_empty() || diagnosis.stop.is_some() {
        return Ok(None);
    }
    let attempt = |missing: &[Missing], required_only| {
        let fixer = Fixer {
            first,
            options,
            required_only,
            may_escalate: preferences.escalate || preferences.aggregation,
        };
        fixer.fix(missing)
    };
    let preferred = attempt(&diagnosis.missing, preferences.required_only)?;
    if preferred.verdict != Verdict::Violated || !diagnosis.curable {
        return Ok(Some(preferred));
    }
    // A grant can itself break a property, and one that grants less may not.
    let mut lists = vec![(diagnosis.missing.clone(), None)];
    if !preferences.bind
        && diagnosis
            .missing
            .iter()
            .any(|own| own.bind_option().is_some())
    {
        let mut with_bind = preferences;
        with_bind.bind = true;
        let other = diagnose(first, options, with_bind)?;
        lists.extend(
            other
                .stop
                .is_none()
                .then_some((other.missing, Some(remarks::ONLY_BIND))),
        );
    }
    for required_only in [false, true] {
        for (missing, note) in &lists {
            let is_new = note.is_some() || required_only != preferences.required_only;
            if !is_new || (preferences.required_only && !required_only) {
                continue;
            }
            let mut fix = attempt(missing, required_only)?;
            if fix.verdict == Verdict::Proved {
                let is_cut = required_only && !preferences.required_only;
                let notes = note.iter().chain(is_cut.then_some(&remarks::ONLY_REQUIRED));
                fix.notes.extend(notes.map(ToString::to_string));
                return Ok(Some(fix));
            }
        }
    }
    Ok(Some(preferred))
}

impl Missing {
    /// The `bind` on one name that could be granted in place of this.
    fn bind_option(&self) -> Option<&Request> {
        self.bypass()
            .filter(|bypass| is_named_bind(bypass) && **bypass != self.permission)
    }

    /// Whether this is the `escalate` that it takes to write an `aggregationRule`.
    fn is_for_aggregation(&self) -> bool {
        let body = self
            .refusal
            .call
            .as_ref()
            .and_then(|call| call.body.as_ref());
        self.bypass().is_some()
            && (body.is_some_and(|body| !body["aggregationRule"].is_null())
                || self.refusal.message.ends_with("to use the aggregationRule"))
    }
}

struct Fixer<'a> {
    first: &'a Search,
    options: &'a Options,
    required_only: bool,
    may_escalate: bool,
}

impl Fixer<'_> {
    fn fix(&self, missing: &[Missing]) -> Result<Fix, Diagnostic> {
        let mut grants = missing.to_vec();
        grants.retain(|grant| !self.required_only || grant.effect == Effect::Blocks);
        if let Some(grant) = grants
            .iter()
            .find(|grant| grant.is_for_aggregation() && !self.may_escalate)
        {
            let (mut fix, _) = self.checked(Vec::new())?;
            fix.notes.push(remarks::needs_escalate(grant));
            return Ok(fix);
        }
        // `kubectl apply` refuses a Role in a namespace that is not there yet.
        let (model, tenants) = (&self.first.model, self.first.model.tenants());
        let mut made = BTreeSet::from_iter(grants.iter().map(|it| it.permission.namespace.clone()));
        made.retain(|it| model.creates_namespace(it) && !tenants.contains(it));
        for Missing { permission, .. } in &mut grants {
            if made.contains(&permission.namespace) {
                permission.namespace.clear();
            }
        }
        let (fix, goals_hold) = self.checked(grants.clone())?;
        if !goals_hold {
            return Ok(fix);
        }
        let stop = self.prune(&mut grants)?;
        let effects = |grants: &[Missing]| Vec::from_iter(grants.iter().map(|grant| grant.effect));
        let mut fix = if effects(&grants) == effects(&fix.grants) {
            fix
        } else {
            self.checked(grants)?.0
        };
        if let Some(stop) = stop {
            fix.verdict = fix.verdict.max(Verdict::Unknown);
            fix.problems.push(format!("it may grant too much: {stop}"));
            fix.yaml = remarks::header(&self.first.model, &fix) + &drafts::to_yaml(&fix.drafts);
        }
        Ok(fix)
    }

    /// The fix that grants `grants`, and whether every goal holds with it.
    fn checked(&self, grants: Vec<Missing>) -> Result<(Fix, bool), Diagnostic> {
        let model = &self.first.model;
        let drafts = drafts::of(model, &grants);
        let body = drafts::to_yaml(&drafts);
        let source = (!drafts.is_empty()).then(|| Source::new("<fix>", &body));
        let read = match Manifests::from_sources(source, None) {
            Ok(read) => read,
            // A protocol can name a user or a namespace that no manifest may.
            Err(error) => {
                let (mut fix, _) = self.checked(Vec::new())?;
                fix.verdict = fix.verdict.max(Verdict::Unknown);
                let problem = format!("no manifest can grant what is missing: {}", error.message());
                fix.problems.push(problem);
                return Ok((fix, false));
            }
        };
        let manifests = model
            .setup()
            .manifests
            .including(read.rbac().iter().cloned());
        let outcome = Outcome::of(model.setup(), manifests, read.rbac(), self.options)?;
        let mut fix = Fix {
            yaml: String::new(),
            verdict: outcome.verdict,
            problems: outcome.problems,
            cautions: cautions(grants.iter().map(|own| (&*own.user, &own.permission))),
            notes: remarks::notes(model, &grants),
            bind_notes: remarks::bind_notes(&grants),
            grants,
            drafts,
        };
        if !body.is_empty() {
            fix.yaml = remarks::header(model, &fix) + &body;
        }
        Ok((fix, outcome.goals_hold))
    }

    /// Drops what is not needed, until all that is left is. Gives the reason if it had to give up.
    fn prune(&self, grants: &mut Vec<Missing>) -> Result<Option<Stop>, Diagnostic> {
        let try_all = |grants: &[Missing]| {
            let granted = Vec::from_iter(grants.iter().map(Missing::key));
            trials(self.first.model.setup(), self.options, &granted)
        };
        // One run cannot show that a refusal lasts, if the protocol may yet grant what it lacks.
        let written = self.first.model.rbac_writes();
        let needs_search =
            grants.len() <= MAX_SEARCHED && written.iter().any(|it| it.kind.is_binding());
        let (mut start, mut tried) = (0, try_all(grants)?);
        while let Some(first) = grants.get(start) {
            let same_call = |grant: &&Missing| Arc::ptr_eq(&grant.refusal, &first.refusal);
            let batch = grants[start..].iter().take_while(same_call).count();
            let end = start + if batch > TRIED_ONE_BY_ONE { batch } else { 1 };
            let rest = grants[..start].iter().chain(&grants[end..]);
            let mut shown = tried[start..end].iter().flatten();
            let effect = if shown.clone().any(|trial| trial.misses_a_goal) {
                Ok(Some(Effect::Blocks))
            } else if first.effect == Effect::Degrades && !needs_search && shown.next().is_some() {
                Ok(Some(Effect::Degrades))
            } else {
                self.effect_of_granting_only(rest)?
            };
            match effect {
                Err(stop) => return Ok(Some(stop)),
                Ok(Some(effect)) => {
                    for grant in &mut grants[start..end] {
                        grant.effect = grant.effect.min(effect);
                    }
                    start = end;
                }
                // An earlier grant may have been needed only for the sake of this one.
                Ok(None) => {
                    grants.drain(start..end);
                    (start, tried) = (0, try_all(grants)?);
                }
            }
        }
        Ok(None)
    }

    /// What goes wrong with only these grants. Runs without faults are few, so they come first.
    fn effect_of_granting_only<'m>(
        &self,
        grants: impl Iterator<Item = &'m Missing>,
    ) -> Result<Result<Option<Effect>, Stop>, Diagnostic> {
        let mut setup = self.first.model.setup().clone();
        setup.policy = granting(&setup.policy, grants.map(Missing::key));
        let mut levels = vec![Faults::NONE, setup.faults];
        levels.dedup();
        for faults in levels {
            setup.faults = faults;
            let search = Search::run(&setup, self.options, Until::SomeGoalFails)?;
            if search.failed_goal().is_some() {
                return Ok(Ok(Some(Effect::Blocks)));
            } else if let Some(stop) = search.outcome.stop {
                return Ok(Err(stop));
            } else if !self.required_only && !Refusals::new(&search).lasting(|_| true).is_empty() {
                return Ok(Ok(Some(Effect::Degrades)));
            }
        }
        Ok(Ok(None))
    }
}

/// The result of checking changed manifests.
struct Outcome {
    verdict: Verdict,
    goals_hold: bool,
    problems: Vec<String>,
}

impl Outcome {
    /// `changed` are the objects in which `manifests` differ from those of `setup`.
    fn of(
        setup: &Setup,
        manifests: Manifests,
        changed: &[Object],
        options: &Options,
    ) -> Result<Self, Diagnostic> {
        let mut setup = setup.clone();
        setup.manifests = Arc::new(manifests);
        setup.policy = (changed.iter().cloned()).fold(setup.policy, |policy, new| policy.put(new));
        let mut search = Search::run(&setup, options, until(options))?;
        let mut judgements = judgements(&search);
        crate::namesakes::retry(&mut search, &mut judgements, options);
        let unproved = || {
            judgements
                .iter()
                .filter(|own| own.verdict != Verdict::Proved)
        };
        let problems = unproved().map(|own| match (own.verdict, search.outcome.stop) {
            (Verdict::Violated, _) => format!("`{}` is violated", own.name),
            (_, Some(stop)) => format!("`{}` is not proved: {stop}", own.name),
            (_, None) => format!("`{}` is not proved", own.name),
        });
        Ok(Self {
            verdict: unproved()
                .map(|own| own.verdict)
                .max()
                .unwrap_or(Verdict::Proved),
            goals_hold: unproved().all(|own| own.kind != PropertyKind::Goal),
            problems: problems.collect(),
        })
    }
}
