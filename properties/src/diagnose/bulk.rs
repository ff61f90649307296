//! Grants all that one run cannot do without, where each call would take a round of its own.

use indexmap::IndexSet;
use rbacproof_model::{Continuation, Need, RequiredPermission, System};
use rbacproof_rbac::{Request, User};
use rustc_hash::FxHashSet;

use super::refusals::Refusal;
use super::{Diagnoser, Halt, granting, trials};
use crate::search::Search;

/// Each takes a trial, so with more than this the diagnosis goes round by round.
const MAX_IN_BULK: usize = 20_000;

impl Diagnoser<'_> {
    pub(super) fn grant_in_bulk(&mut self) -> Result<(), Halt> {
        let model = Search::model(&self.with_grants(), self.options).map_err(Halt::Failed)?;
        let initial = model.initial();
        let mut lacks = Vec::from_iter(
            model
                .step_permissions()
                .into_iter()
                .map(|step_permission| step_permission.lack),
        );
        lacks.retain(|it| model.still_lacks(&initial, it) && !model.provisions(it));
        if keys(&lacks).len() > MAX_IN_BULK {
            return Ok(());
        }
        self.grant_escalations(&lacks)?;
        self.grant_calls(&lacks)
    }

    /// Grants what the writes of roles and bindings lack, in one run in which `lacks` are granted.
    fn grant_escalations(&mut self, lacks: &[RequiredPermission]) -> Result<(), Halt> {
        // A wildcard that includes `escalate` would hide the very check that asks for it.
        let hides = |it: &RequiredPermission| {
            bypass(it).is_some_and(|by| it.permission().to_rule().allows(by))
        };
        let (wanted, given) = (keys(lacks), keys(lacks.iter().filter(|it| !hides(it))));
        let mut setup = self.with_grants();
        setup.policy = granting(&setup.policy, given.iter().map(|(user, it)| (&**user, it)));
        let model = Search::model(&setup, self.options).map_err(Halt::Failed)?;
        let is_wanted = |it: &RequiredPermission| wanted.contains(&key(it));
        let events = model.escalations(&is_wanted, &|| self.options.should_stop().is_none());
        let (mut held, mut refusals) = (FxHashSet::default(), Vec::new());
        for event in events
            .into_iter()
            .filter(|it| it.continuation != Continuation::Ignores)
        {
            // An `aggregationRule` takes `escalate`, whatever the rules are.
            let body = event.call.as_ref().and_then(|call| call.body.as_ref());
            if body.is_some_and(|body| !body["aggregationRule"].is_null()) {
                continue;
            }
            let mut lacks = event.lacks.clone();
            lacks.retain(|it| !held.contains(&key(it)));
            let to_hold = lacks
                .iter()
                .filter(|it| self.preferences.remedy(it) == it.permission());
            held.extend(to_hold.map(key));
            if !lacks.is_empty() {
                refusals.push(Refusal {
                    lacks,
                    event,
                    stops: true,
                });
            }
        }
        self.grant(refusals, true);
        Ok(())
    }

    /// Grants each of `lacks` without which a call is refused and a goal is missed.
    fn grant_calls(&mut self, lacks: &[RequiredPermission]) -> Result<(), Halt> {
        // A trial can withhold a permission only if no other grant gives it too.
        let setup = self.with_grants();
        let is_held = |it: &RequiredPermission| {
            let user = User::new(it.user(), it.groups());
            setup.policy.allows(&user, &it.permission())
        };
        let wanted = keys(
            lacks
                .iter()
                .filter(|it| bypass(it).is_none() && !is_held(it)),
        );
        let wanted = Vec::from_iter(wanted.iter().map(|(user, it)| (&**user, it)));
        let trials = trials(&setup, self.options, &wanted).map_err(Halt::Failed)?;
        let needed = trials.into_iter().flatten().filter(|it| it.misses_a_goal);
        let events = needed.filter_map(|trial| trial.refusal);
        let refusals = events
            .filter(|it| it.continuation != Continuation::Ignores)
            .map(|event| Refusal {
                lacks: event.lacks.clone(),
                event,
                stops: true,
            });
        self.grant(refusals.collect(), true);
        Ok(())
    }
}

/// For a permission that is needed only in order to grant it: what would do in its place.
fn bypass(lack: &RequiredPermission) -> Option<&Request> {
    match lack.need() {
        Need::Escalation { bypass, .. } if bypass.verb != lack.permission().verb => Some(bypass),
        _ => None,
    }
}

fn key(lack: &RequiredPermission) -> (String, Request) {
    (lack.user(), lack.permission())
}

fn keys<'a>(
    lacks: impl IntoIterator<Item = &'a RequiredPermission>,
) -> IndexSet<(String, Request)> {
    lacks.into_iter().map(key).collect()
}
