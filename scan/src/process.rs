//! A program as one container starts it.

use std::fmt;

use rbacproof_code::{Action, Evaluation, Formula, Guard, Launch, Need, Needs, Truth};
use rustc_hash::FxHashSet;

use crate::account::{Account, Asked, Cluster, Spot};
use crate::places::Place;

/// Two workloads that share at least this percentage of a program's calls may be doing the same job.
const ALIKE: usize = 75;

/// A program with its arguments and environment, and the accounts that may be running it.
pub(crate) struct Process<'r> {
    pub program: usize,
    pub needs: &'r Needs,
    pub launch: Launch,
    pub evaluation: Evaluation<'r>,
    pub accounts: Vec<Account>,
}

/// How many of a program's distinct calls an account allows.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Fit {
    pub allowed: usize,
    pub all: usize,
}

impl Fit {
    /// Whether the account looks meant for the program.
    pub(crate) fn is_close(self) -> bool {
        self.allowed * 2 > self.all
    }

    /// A large program must not win by its size alone.
    pub(crate) fn score(self) -> isize {
        self.allowed.cast_signed() - (self.all - self.allowed).cast_signed()
    }
}

impl fmt::Display for Fit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "allows {} of the program's {} calls",
            self.allowed, self.all
        )
    }
}

impl<'r> Process<'r> {
    pub(crate) fn new(program: usize, needs: &'r Needs, launch: Launch, account: &Account) -> Self {
        Self {
            program,
            needs,
            evaluation: needs.conditions.evaluate(&launch),
            launch,
            accounts: vec![account.clone()],
        }
    }

    /// Whether the install does not rule a guard out.
    pub(crate) fn may_hold(&self, guard: Guard) -> bool {
        matches!(self.evaluation.truth(guard), Truth::Where(_))
    }

    /// Whether a guard depends on no setting that is off or not known.
    pub(crate) fn holds(&self, guard: Guard) -> bool {
        self.evaluation.truth(guard) == Truth::Where(Formula::TRUE)
    }

    /// What a call may be, the likeliest first. A read by an unknown client may be direct or start an informer.
    pub(crate) fn actions(&self, action: &Action) -> Vec<Action> {
        match action {
            Action::Read(verb) if self.needs.has_manager => {
                vec![Action::Informer, Action::Call(*verb)]
            }
            Action::Read(verb) => vec![Action::Call(*verb), Action::Informer],
            _ => vec![action.clone()],
        }
    }

    /// The needs that do not depend on a setting which is off or not known.
    pub(crate) fn certain_needs(&self) -> impl Iterator<Item = &'r Need> {
        let is_certain = |need: &&Need| self.holds(need.guard);
        self.needs.needs.iter().filter(is_certain)
    }

    /// The combination of account, action and place for which the fewest requests are refused.
    pub(crate) fn least_refused(
        &self,
        cluster: Cluster,
        asked: Asked,
        place: &Place,
    ) -> Option<(&Account, Action, Spot)> {
        let actions = self.actions(asked.action);
        let choices = self.accounts.iter().flat_map(|account| {
            actions.iter().map(move |action| {
                (
                    account,
                    action.clone(),
                    account.locate(cluster.policy, Asked { action, ..asked }, place),
                )
            })
        });
        choices.min_by_key(|(_, action, spot)| {
            if matches!(action, Action::Grant(..)) {
                spot.refused
            } else {
                spot.refused.min(1)
            }
        })
    }

    /// Calls under a setting that is off do not count.
    pub(crate) fn fit(&self, cluster: Cluster) -> Fit {
        let may_be_made = |need: &&Need| {
            need.only_if.is_none() && !need.target.is_optional && self.may_hold(need.guard)
        };
        let distinct = FxHashSet::from_iter(
            self.needs
                .needs
                .iter()
                .filter(may_be_made)
                .map(|need| (&need.action, &need.target, &*need.subresource)),
        );
        let mut fit = Fit::default();
        for (action, target, subresource) in distinct {
            if let Some(resource) = &cluster.resources.resolve(target) {
                let placed = self.least_refused(
                    cluster,
                    Asked {
                        binds: &[],
                        action,
                        resource,
                        subresource,
                    },
                    &Place::unknown(),
                );
                fit.allowed += usize::from(placed.is_some_and(|(.., spot)| spot.refused == 0));
                fit.all += 1;
            }
        }
        fit
    }

    /// The arguments that choose what the program does.
    pub(crate) fn subcommands(&self) -> Vec<String> {
        self.needs.conditions.subcommands(&self.launch)
    }

    /// Whether the source cannot tell which of the two makes which calls.
    pub(crate) fn makes_the_calls_of(&self, other: &Self) -> bool {
        if self.program != other.program {
            return false;
        }
        let [own, others] = [self, other]
            .map(|it| FxHashSet::from_iter(it.certain_needs().map(std::ptr::from_ref)));
        // Different arguments that seem to select the same calls may select a subcommand in a way that the
        // analysis did not follow.
        let is_unclear = self.launch.arguments != other.launch.arguments
            && self.accounts != other.accounts
            && [self, other].iter().all(|it| it.subcommands().is_empty())
            && own.intersection(&others).count() * 100 >= own.len().max(others.len()) * ALIKE;
        own == others || is_unclear
    }
}
