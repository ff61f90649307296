//! Pairs each program, or subcommand, with the ServiceAccount that runs it.
//!
//! Names come first: a container's command, then its image. Where they say nothing, an account
//! that holds most of what a program needs is taken to be that program's.

mod runner;

use std::sync::Arc;

use rbacproof_code::{Action, Launch, Needs, Repository, Scope, When};
use rbacproof_source::Diagnostic;
use rustc_hash::FxHashSet;

use crate::account::{Account, Asked, Cluster, Spot};
pub(crate) use runner::is_for_people;
use runner::{Clue, Runner};

/// A program with at most this many distinct calls cannot be identified by its calls.
const FEW_CALLS: usize = 12;
/// Two workloads that share at least this percentage of a program's calls may be doing the same job.
const ALIKE: usize = 75;
/// An account with no workload is only a guess unless it allows at least this percentage of a program's
/// calls.
const CONVINCING: usize = 75;

/// A user's choice of the account that a program runs as.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pairing {
    /// The folder of its `main` package, from the repository's root.
    pub program: String,
    /// The arguments that choose a subcommand, if it has any.
    pub args: Vec<String>,
    /// `NAME` or `NAMESPACE/NAME`. A bare name counts in the install forms that have that account.
    pub account: String,
}

impl Pairing {
    /// Says that `program`, started with `args`, runs as `account`.
    pub fn new(program: &str, args: Vec<String>, account: &str) -> Self {
        let program = program.trim_start_matches("./").trim_end_matches('/');
        Self {
            program: if program.is_empty() { "." } else { program }.to_owned(),
            args,
            account: account.to_owned(),
        }
    }
}

/// A program, and an account that it runs as.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pair {
    /// The folder of its `main` package.
    pub program: String,
    /// The arguments that choose what it does.
    pub args: Vec<String>,
    /// The account's user name.
    pub user: String,
    /// How the pair was chosen.
    pub reason: String,
    /// Whether a name or the user chose it, and not only what the account allows.
    pub is_named: bool,
    /// Whether the pair is a guess: neither a name nor the account's permissions support it.
    pub is_guess: bool,
}

/// A workload whose account is bound to a role, and whose names match none of the programs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unidentified {
    /// `Deployment porter`
    pub workload: String,
    /// Whether it runs only a shell script or `kubectl`, which would name any program that it starts.
    pub is_script: bool,
}

/// A program with its arguments and environment, and the accounts that may be running it.
pub(crate) struct Process {
    pub program: usize,
    pub needs: Arc<Needs>,
    pub accounts: Vec<Account>,
    /// One for each account.
    reasons: Vec<String>,
    launch: Launch,
    is_named: bool,
    is_guess: bool,
}

impl Process {
    fn new(
        repository: &Repository,
        program: usize,
        launch: &Launch,
        account: &Account,
        reason: String,
    ) -> Self {
        Self {
            program,
            needs: repository.needs(program, launch),
            accounts: vec![account.clone()],
            reasons: vec![reason],
            launch: launch.clone(),
            is_named: true,
            is_guess: false,
        }
    }

    pub(crate) fn pairs(&self, repository: &Repository) -> Vec<Pair> {
        let doubt = match self.accounts.len() {
            1 => String::new(),
            count => format!("; {count} accounts may run it, so what any of them holds counts"),
        };
        let pair = |(account, reason): (&Account, &String)| Pair {
            program: repository.programs()[self.program].folder.clone(),
            args: self.needs.chosen_by.clone(),
            user: account.user.name().to_owned(),
            reason: format!("{reason}{doubt}"),
            is_named: self.is_named,
            is_guess: self.is_guess,
        };
        self.accounts.iter().zip(&self.reasons).map(pair).collect()
    }

    /// The combination of account, action and place for which the fewest requests are refused. A read by an
    /// unknown client may be a direct call or an informer.
    pub(crate) fn least_refused(
        &self,
        cluster: Cluster,
        asked: Asked,
    ) -> Option<(&Account, Action, Spot)> {
        let mut actions = match asked.action {
            Action::Read(verb) => vec![Action::Call(*verb), Action::Informer(Scope::Unknown)],
            action => vec![action.clone()],
        };
        if self.needs.has_manager {
            actions.reverse();
        }
        let choices = self.accounts.iter().flat_map(|account| {
            actions.iter().map(move |action| {
                (
                    account,
                    action.clone(),
                    account.best_spot(cluster.policy, Asked { action, ..asked }),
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

    /// How many of the program's distinct calls are allowed, and how many it has. Calls that depend on an
    /// option do not count.
    fn fit(&self, cluster: Cluster) -> (usize, usize) {
        let certain = self
            .needs
            .needs
            .iter()
            .filter(|need| matches!(need.when, None | Some(When::Spec(_))));
        let distinct = FxHashSet::from_iter(certain.filter_map(|need| {
            Some((
                &need.action,
                cluster.resources.resolve(&need.target)?,
                need.subresource.as_str(),
            ))
        }));
        let allowed = distinct.iter().filter(|(action, resource, subresource)| {
            let asked = Asked {
                action,
                resource,
                subresource,
            };
            self.least_refused(cluster, asked)
                .is_some_and(|(.., spot)| spot.refused == 0)
        });
        (allowed.count(), distinct.len())
    }

    fn makes_the_calls_of(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|paired| {
            let certain = paired
                .needs
                .needs
                .iter()
                .filter(|need| !matches!(need.when, Some(When::Option(_))));
            FxHashSet::from_iter(certain.map(|need| (&need.at, &need.target)))
        });
        // Different arguments that seem to select the same calls may select a subcommand in a way that the
        // analysis did not follow.
        let is_unclear = self.launch.arguments != other.launch.arguments
            && self.accounts != other.accounts
            && [self, other].iter().all(|it| it.needs.chosen_by.is_empty())
            && own.intersection(&others).count() * 100 >= own.len().max(others.len()) * ALIKE;
        self.program == other.program && (own == others || is_unclear)
    }
}

pub(crate) fn pair(
    repository: &Repository,
    cluster: Cluster,
    pairings: &[Pairing],
) -> Result<(Vec<Process>, Vec<Unidentified>), Diagnostic> {
    let runners = runner::all(cluster);
    let mut found = Vec::new();
    let mut left = Vec::from_iter(runners.iter());
    let mut named = Vec::<(usize, &Runner)>::new();
    let mut unnamed = Vec::new();
    for clue in Clue::ALL {
        if clue == Clue::Permissions {
            unnamed.clone_from(&left);
        }
        // A program that is paired by name is not paired again on a weaker clue.
        let taken = named.clone();
        if clue == Clue::Permissions && !found.is_empty() {
            let bound = runner::bound_accounts(cluster);
            left.retain(|runner| bound.contains(&runner.account));
        }
        left.retain(|runner| {
            let may_be = |program: &usize| {
                let mut others = taken
                    .iter()
                    .filter(|(taken, _)| taken == program)
                    .peekable();
                others.peek().is_none() || others.any(|(_, other)| runner.starts_like(other))
            };
            let programs =
                Vec::from_iter(runner.programs(repository, clue).into_iter().filter(may_be));
            let best = best_fit(repository, cluster, runner, clue, &programs);
            named.extend(best.iter().map(|paired| (paired.program, *runner)));
            let is_settled = best.is_some() || clue == Clue::Command && !programs.is_empty();
            found.extend(best);
            !is_settled
        });
    }
    if found.is_empty() {
        found.extend(misconnected(repository, cluster, &runners));
    }
    let mut paired = merged(found);
    let mut chosen = Vec::new();
    for pairing in pairings {
        if let Some(given) = given(repository, cluster, &runners, pairing)? {
            let has_args = |launch: &Launch| {
                pairing
                    .args
                    .iter()
                    .all(|arg| launch.arguments.iter().flatten().any(|own| own == arg))
            };
            paired.retain(|other| other.program != given.program || !has_args(&other.launch));
            chosen.push(given);
        }
    }
    unnamed.retain(|runner| {
        chosen
            .iter()
            .all(|given| !given.accounts.contains(&runner.account))
    });
    paired.extend(chosen);
    Ok((paired, unidentified(cluster, &runners, &unnamed)))
}

/// The bound workloads of which every container is among the `unnamed`.
fn unidentified(cluster: Cluster, runners: &[Runner], unnamed: &[&Runner]) -> Vec<Unidentified> {
    let bound = runner::bound_accounts(cluster);
    let workloads = runners.chunk_by(|a, b| (&a.workload, &a.account) == (&b.workload, &b.account));
    let is_unnamed = |runner: &Runner| unnamed.iter().any(|own| std::ptr::eq(*own, runner));
    workloads
        .filter(|containers| {
            bound.contains(&containers[0].account) && containers.iter().all(is_unnamed)
        })
        .filter_map(|containers| {
            Some(Unidentified {
                workload: containers[0].workload.clone()?,
                is_script: containers.iter().all(|runner| runner.is_script),
            })
        })
        .collect()
}

/// If no binding names a workload's account, the account that the bindings do name shows what the program was
/// meant to hold. The wiring check reports the mismatch.
fn misconnected(repository: &Repository, cluster: Cluster, runners: &[Runner]) -> Option<Process> {
    let mut unused = runner::bound_accounts(cluster);
    unused.retain(|account| runners.iter().all(|runner| runner.account != *account));
    let named = [Clue::Command, Clue::Image, Clue::Manager].into_iter();
    let (runner, programs) = named
        .flat_map(|clue| {
            runners
                .iter()
                .map(move |it| (it, it.programs(repository, clue)))
        })
        .find(|(_, programs)| !programs.is_empty())?;
    let fits = unused.into_iter().filter_map(|account| {
        best_fit(
            repository,
            cluster,
            &runner.with_account(account),
            Clue::Permissions,
            &programs,
        )
    });
    let (mut best, (allowed, all)) = fits
        .map(|it| {
            let fit = it.fit(cluster);
            (it, fit)
        })
        .max_by_key(|(_, fit)| *fit)?;
    best.reasons = vec![format!(
        "the workload's own account is granted too little, and this one, which nothing runs as, {}",
        runner::share(allowed, all)
    )];
    Some(best)
}

/// Of the programs that a clue points to, the one of which the account allows the most, and refuses the least.
fn best_fit(
    repository: &Repository,
    cluster: Cluster,
    runner: &Runner,
    clue: Clue,
    programs: &[usize],
) -> Option<Process> {
    let candidates = programs.iter().map(|program| {
        Process::new(
            repository,
            *program,
            &runner.launch,
            &runner.account,
            String::new(),
        )
    });
    let candidates = Vec::from_iter(candidates.filter(|paired| !paired.needs.sites.is_empty()));
    let is_alone = candidates.len() == 1;
    let fits = candidates
        .into_iter()
        .map(|paired| (paired.fit(cluster), paired));
    let least = runner.least_share(repository, clue);
    let is_borne_out =
        |allowed: usize, all: usize| (allowed > 0 || least == 0) && allowed * 100 >= all * least;
    let plausible = fits.filter(|((allowed, all), _)| {
        is_alone && *all <= FEW_CALLS || is_borne_out(*allowed, *all)
    });
    // Among programs that a name points to, a large one must not win by its size alone.
    let ((allowed, all), mut best) = plausible.max_by_key(|((allowed, all), _)| match clue {
        Clue::Permissions | Clue::Resemblance => allowed.cast_signed(),
        _ => allowed.cast_signed() - (all - allowed).cast_signed(),
    })?;
    best.reasons = vec![runner.reason(clue, allowed, all)];
    let is_weak = !runner.has_workload() && allowed * 100 < all * CONVINCING;
    best.is_named = clue != Clue::Permissions;
    best.is_guess = clue == Clue::Permissions && (is_weak || !is_borne_out(allowed, all));
    Some(best)
}

/// Merges the accounts that run a program in the same way, since the source cannot tell which calls each of
/// them makes.
fn merged(found: Vec<Process>) -> Vec<Process> {
    let mut all = Vec::<Process>::new();
    for paired in found {
        match all
            .iter_mut()
            .find(|known| known.makes_the_calls_of(&paired))
        {
            Some(known) if known.accounts.contains(&paired.accounts[0]) => {}
            Some(known) => {
                known.accounts.extend(paired.accounts);
                known.reasons.extend(paired.reasons);
            }
            None => all.push(paired),
        }
    }
    all
}

/// Nothing, if the pairing is about an account of another install form.
fn given(
    repository: &Repository,
    cluster: Cluster,
    runners: &[Runner],
    pairing: &Pairing,
) -> Result<Option<Process>, Diagnostic> {
    let folders = || repository.programs().iter().map(|program| &program.folder);
    let Some(program) = folders().position(|folder| *folder == pairing.program) else {
        let error = Diagnostic::error(format!("no `main` package is in `{}`", pairing.program));
        return Err(error.suggest(&pairing.program, folders()));
    };
    let account = match pairing.account.split_once('/') {
        Some((namespace, name)) => Some(Account::new(cluster, namespace, name)),
        None => {
            let used = runners.iter().map(|runner| runner.account.clone());
            used.chain(runner::bound_accounts(cluster))
                .find(|account| account.name == pairing.account)
        }
    };
    Ok(account.map(|account| {
        let runner = runners.iter().find(|runner| runner.account == account);
        let mut launch = runner
            .map(|runner| runner.launch.clone())
            .unwrap_or_default();
        if !pairing.args.is_empty() {
            launch.arguments = Some(pairing.args.clone());
        }
        Process::new(
            repository,
            program,
            &launch,
            &account,
            "the project file says so".into(),
        )
    }))
}
