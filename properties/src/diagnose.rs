//! Finds missing permissions by search: grant what a counterexample was refused, and check again.
//!
//! That uncovers the refusals that an earlier one hides. Once the goals are proved, every grant that the
//! proof can do without is dropped; the rest *block*. Refusals that remain then only *degrade*.

mod bulk;
pub(crate) mod hints;
mod refusals;
mod trials;

use std::sync::Arc;

use indexmap::IndexMap;
use rbacproof_model::{Event, Faults, Need, RequiredPermission, Setup};
use rbacproof_rbac::hint::Hint;
use rbacproof_rbac::{Kind, Object, Policy, Request, Subject, User};
use rbacproof_source::Diagnostic;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::covering::Covering;
use crate::search::{Search, Until};
use crate::{Options, Preferences, Stop};
use refusals::Refusal;
pub(crate) use refusals::Refusals;
use trials::FEW;
pub(crate) use trials::trials;

/// If a call lacks at most this many permissions, each is tested alone to see if it is needed. Only
/// the escalation check asks for more, and it needs all of them.
pub(crate) const TRIED_ONE_BY_ONE: usize = 16;

/// No valid object has a `/` in its name, so the roles that grant what is missing replace none.
const ROLE_PREFIX: &str = "missing/";

/// A permission that the manifests should grant and do not.
#[derive(Clone, Debug)]
pub struct Missing {
    /// Who needs it.
    pub user: String,
    /// The narrowest permission that will do. An empty name or namespace means any.
    pub permission: Request,
    /// What comes of its absence.
    pub effect: Effect,
    /// Why it is needed.
    pub need: Need,
    /// A step that is refused for want of it, perhaps only once other permissions are granted.
    pub refusal: Arc<Event>,
    /// The lines that were evidently meant to grant it, or that make it necessary.
    pub hints: Vec<Hint>,
    /// What that step lacked. It differs from `permission` where that is a way around it.
    pub(crate) lack: RequiredPermission,
}

/// What comes of a missing permission.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    /// A goal fails without it.
    Blocks,
    /// The goals hold without it, but a call is refused.
    Degrades,
}

impl Missing {
    /// Whether granting this also lets `user` do `other`.
    pub fn covers(&self, user: &str, other: &Request) -> bool {
        let Request {
            namespace,
            verb,
            resource,
            name,
            ..
        } = &self.permission;
        // This is asked of every pair, so the cheap tests come first.
        (name.is_empty() || *name == other.name)
            && (*resource == other.resource || resource.starts_with('*'))
            && (*verb == other.verb || verb == "*")
            && self.user == user
            && (namespace.is_empty() || *namespace == other.namespace)
            && self.permission.to_rule().allows(other)
    }

    pub(crate) fn key(&self) -> (&str, &Request) {
        (&self.user, &self.permission)
    }

    /// The user with its groups.
    pub(crate) fn identity(&self) -> User {
        User::new(&self.user, self.lack.groups())
    }

    /// If it is needed in order to grant something: the `bind` or `escalate` that would do.
    pub fn bypass(&self) -> Option<&Request> {
        match &self.need {
            Need::Escalation { bypass, .. } => Some(bypass),
            _ => None,
        }
    }
}

#[derive(Default)]
pub(crate) struct Diagnosis {
    pub missing: Vec<Missing>,
    /// Whether the goals hold once the blocking permissions are granted.
    pub curable: bool,
    /// Whether the verdict is unknown even then, since the model cannot follow some call.
    pub is_cure_doubted: bool,
    /// Why `missing` may be incomplete.
    pub stop: Option<Stop>,
}

enum Halt {
    Stopped(Stop),
    Failed(Diagnostic),
}

/// `first` is the search of the setup as it is.
pub(crate) fn diagnose(
    first: &Search,
    options: &Options,
    preferences: Preferences,
) -> Result<Diagnosis, Diagnostic> {
    let mut diagnoser = Diagnoser {
        setup: first.model.setup(),
        options,
        preferences,
        granted: Vec::new(),
        curable: false,
        is_cure_doubted: is_doubted(first),
    };
    let stop = match diagnoser.run(first) {
        Ok(()) => None,
        Err(Halt::Stopped(stop)) => Some(stop),
        Err(Halt::Failed(error)) => return Err(error),
    };
    let mut missing: Vec<Missing> = Vec::new();
    for found in diagnoser.granted.into_iter().flatten() {
        let supersedes = |wide: &Missing, narrow: &Missing| {
            wide.effect <= narrow.effect && wide.covers(&narrow.user, &narrow.permission)
        };
        if !missing.iter().any(|known| supersedes(known, &found)) {
            missing.retain(|known| !supersedes(&found, known));
            missing.push(found);
        }
    }
    missing.sort_by_key(|missing| missing.effect);
    Ok(Diagnosis {
        missing,
        curable: diagnoser.curable,
        is_cure_doubted: diagnoser.is_cure_doubted,
        stop,
    })
}

fn is_doubted(Search { model, .. }: &Search) -> bool {
    model.undecided().is_some() || !model.doubts().is_empty()
}

/// What has been granted so far, for quick questions.
struct Known {
    granted: FxHashSet<(String, Request)>,
    preferences: Preferences,
}

impl Known {
    /// What to grant for something that is lacking in spite of all that has been granted.
    fn remedy(&self, lack: &RequiredPermission) -> Request {
        let key = (lack.user(), self.preferences.remedy(lack));
        // The protocol has deleted the grant, as a rule along with its namespace.
        if self.granted.contains(&key) {
            key.1.in_namespace("")
        } else {
            key.1
        }
    }

    fn is_new(&self, lack: &RequiredPermission) -> bool {
        !self.granted.contains(&(lack.user(), self.remedy(lack)))
    }
}

struct Diagnoser<'a> {
    setup: &'a Setup,
    options: &'a Options,
    preferences: Preferences,
    /// One batch for each refused call.
    granted: Vec<Vec<Missing>>,
    curable: bool,
    is_cure_doubted: bool,
}

impl Diagnoser<'_> {
    fn run(&mut self, first: &Search) -> Result<(), Halt> {
        let faults = self.setup.faults;
        if first.failed_goal().is_none() {
            self.curable = first.goals_hold().is_ok();
            return self.collect_the_rest(Some(first), self.curable);
        }
        // Without faults first, so that what is missing does not depend on how a fault plays out.
        if !self.grant_until_proved(Faults::NONE)? {
            self.granted.clear();
            return self.collect_the_rest(None, false);
        }
        let mut provable = vec![Faults::NONE];
        self.curable = faults == Faults::NONE || self.grant_or_undo(faults)?;
        if self.curable {
            provable = vec![faults];
        } else {
            // No grant helps against all of them, but one may against some.
            for kind in faults.each().filter(|kind| *kind != faults) {
                provable.extend(self.grant_or_undo(kind)?.then_some(kind));
            }
        }
        self.minimise(&provable)?;
        self.collect_the_rest(None, true)
    }

    fn search(&self, faults: Faults, until: Until) -> Result<Search, Halt> {
        let mut setup = self.with_grants();
        setup.faults = faults;
        Search::run(&setup, self.options, until).map_err(Halt::Failed)
    }

    fn with_grants(&self) -> Setup {
        let mut setup = self.setup.clone();
        setup.policy = granting(&setup.policy, self.keys());
        setup
    }

    fn keys(&self) -> impl Iterator<Item = (&str, &Request)> {
        self.granted.iter().flatten().map(Missing::key)
    }

    fn known(&self) -> Known {
        let granted = self.keys().map(|(user, it)| (user.to_owned(), it.clone()));
        Known {
            granted: granted.collect(),
            preferences: self.preferences,
        }
    }

    /// `refusals` are from one search.
    fn grant(&mut self, refusals: Vec<Refusal>, can_block: bool) {
        let before = self.known();
        let mut granted = before.granted.clone();
        for refusal in refusals {
            let effect = if refusal.stops && can_block {
                Effect::Blocks
            } else {
                Effect::Degrades
            };
            let event = Arc::new(refusal.event);
            let batch = refusal.lacks.into_iter().map(|lack| Missing {
                user: lack.user(),
                permission: before.remedy(&lack),
                effect,
                need: lack.need().clone(),
                refusal: Arc::clone(&event),
                hints: Vec::new(),
                lack,
            });
            // One `bind` is the remedy for all that a binding lacks.
            let is_new = |it: &Missing| granted.insert((it.user.clone(), it.permission.clone()));
            self.granted.push(batch.filter(is_new).collect());
        }
    }

    /// Grants until the goals hold. Returns whether they do.
    fn grant_until_proved(&mut self, faults: Faults) -> Result<bool, Halt> {
        let mut rounds = 0;
        loop {
            rounds += 1;
            if rounds % FEW == 0 {
                self.grant_in_bulk()?;
            }
            let search = self.search(faults, Until::SomeGoalFails)?;
            let Some(run) = search.failed_goal() else {
                self.is_cure_doubted = is_doubted(&search);
                return search.goals_hold().map_err(Halt::Stopped);
            };
            let known = self.known();
            let Some(refusal) = Refusals::new(&search).earliest(run, |lack| known.is_new(lack))
            else {
                return Ok(false);
            };
            self.grant(vec![refusal], true);
        }
    }

    /// Drops each grant that a wider one makes idle. It takes no search.
    fn drop_covered(&mut self) {
        let all = Vec::from_iter(self.keys().map(|(user, it)| (user.to_owned(), it.clone())));
        let covering = Covering::new(all.iter().map(|(user, it)| (&**user, it)));
        for batch in &mut self.granted {
            batch.retain(|it| !covering.has_wider(it.key()));
        }
    }

    fn grant_or_undo(&mut self, faults: Faults) -> Result<bool, Halt> {
        let before = self.granted.len();
        let proved = self.grant_until_proved(faults)?;
        if !proved {
            self.granted.truncate(before);
        }
        Ok(proved)
    }

    /// Drops each grant that the goals hold without, under each of `provable`.
    fn minimise(&mut self, provable: &[Faults]) -> Result<(), Halt> {
        if self.granted.len() > FEW {
            self.drop_covered();
        }
        let mut batches: Vec<_> = (0..self.granted.len()).collect();
        // Holding a permission is preferred to `bind`, so that goes first.
        batches.sort_by_key(|batch| {
            !self.granted[*batch]
                .iter()
                .any(|missing| missing.need == Need::Bind)
        });
        let trials = trials(self.setup, self.options, &Vec::from_iter(self.keys()));
        let mut trials = trials.map_err(Halt::Failed)?.into_iter();
        let mut blocks = |_| trials.next().flatten().is_some_and(|it| it.misses_a_goal);
        let blocking: Vec<Vec<_>> = (self.granted.iter())
            .map(|batch| batch.iter().map(&mut blocks).collect())
            .collect();
        for batch in batches {
            let (size, blocks) = (self.granted[batch].len(), &blocking[batch]);
            let is_needed = size == 0
                || blocks.contains(&true)
                || !self.drop_if_needless(batch, 0..size, provable)?;
            if is_needed && (2..=TRIED_ONE_BY_ONE).contains(&size) {
                for index in (0..size).rev().filter(|index| !blocks[*index]) {
                    self.drop_if_needless(batch, index..index + 1, provable)?;
                }
            }
        }
        self.granted
            .iter_mut()
            .flatten()
            .for_each(|missing| missing.effect = Effect::Blocks);
        Ok(())
    }

    fn drop_if_needless(
        &mut self,
        batch: usize,
        range: std::ops::Range<usize>,
        provable: &[Faults],
    ) -> Result<bool, Halt> {
        let dropped: Vec<_> = self.granted[batch].drain(range.clone()).collect();
        let needless = self.goals_hold(provable);
        if !matches!(needless, Ok(true)) {
            self.granted[batch].splice(range.start..range.start, dropped);
        }
        needless
    }

    fn goals_hold(&self, provable: &[Faults]) -> Result<bool, Halt> {
        for faults in provable {
            let search = self.search(*faults, Until::SomeGoalFails)?;
            if !search.goals_hold().map_err(Halt::Stopped)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Grants what is still refused, until nothing is. If the goals have not been `proved`, all
    /// that can be said of a refusal is whether it stops its task.
    fn collect_the_rest(&mut self, mut ready: Option<&Search>, proved: bool) -> Result<(), Halt> {
        loop {
            let fresh;
            let search = match ready.take() {
                Some(search) => search,
                None => {
                    fresh = self.search(self.setup.faults, Until::Complete)?;
                    &fresh
                }
            };
            let known = self.known();
            let mut refusals = Refusals::new(search).lasting(|lack| known.is_new(lack));
            let is_bind =
                |refusal: &Refusal| refusal.lacks.iter().any(|lack| *lack.need() == Need::Bind);
            let is_last = refusals.is_empty() || search.outcome.stop.is_some();
            if !refusals.iter().all(is_bind) {
                // A binding's 404 may go away once its role can be made.
                refusals.retain(|refusal| !is_bind(refusal));
            }
            self.grant(refusals, !proved);
            if is_last {
                return search
                    .outcome
                    .stop
                    .map_or(Ok(()), |stop| Err(Halt::Stopped(stop)));
            }
        }
    }
}

/// `policy` with a role and a binding for each user and namespace in `missing`.
pub(crate) fn granting<'a>(
    policy: &Policy,
    missing: impl Iterator<Item = (&'a str, &'a Request)>,
) -> Policy {
    let mut rules: IndexMap<_, Vec<_>> = IndexMap::new();
    for (user, permission) in missing {
        rules
            .entry((user, &permission.namespace))
            .or_default()
            .push(permission.to_rule());
    }
    // The roles of an earlier call must not be replaced.
    let earlier = (policy.objects()).filter(|it| it.name.starts_with(ROLE_PREFIX));
    (earlier.count()..).zip(rules).fold(
        policy.clone(),
        |policy, (index, ((user, namespace), rules))| {
            let kind = if namespace.is_empty() {
                Kind::ClusterRole
            } else {
                Kind::Role
            };
            let mut role = Object::new(kind, namespace, format!("{ROLE_PREFIX}{index}"));
            role.rules = rules;
            let binding = Object::binding(&role, namespace, Subject::of(&User::named(user)));
            policy.put(role).put(binding)
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_grant_keeps_the_first() {
        let wanted = ["get", "patch"].map(|it| Request::resource(it, "", "pods").in_namespace("x"));
        let grant = |policy, request| granting(&policy, [("ci", request)].into_iter());
        let policy = wanted.iter().fold(Policy::empty(), grant);
        for request in &wanted {
            assert!(policy.allows(&User::named("ci"), request), "{request}");
        }
    }
}
