//! Pairs each program, or subcommand, with the ServiceAccount that runs it.
//!
//! The evidence is in names: a container's command and image, and what the build files make. That
//! an account allows a program's calls is what is being checked, so it only breaks ties. A pair
//! with no evidence is a guess.

mod runner;

use std::cmp::Reverse;

use rbacproof_rbac::Manifests;
use rbacproof_source::Diagnostic;

use crate::account::{Account, Cluster};
use crate::companions::is_addition;
use crate::process::{Fit, Process};
use crate::{Programs, launch};
pub(crate) use runner::is_for_people;
use runner::{Clue, Runner};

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
    /// Whether the pair is a guess, which raises no certain alarm.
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

/// A process, and why its accounts are taken to run it.
pub(crate) struct Paired<'r> {
    pub process: Process<'r>,
    /// One for each account.
    reasons: Vec<String>,
    is_named: bool,
    pub is_guess: bool,
}

impl Paired<'_> {
    pub(crate) fn pairs(&self, programs: Programs) -> Vec<Pair> {
        let doubt = match self.process.accounts.len() {
            1 => String::new(),
            count => format!("; {count} accounts may run it, so what any of them holds counts"),
        };
        let pair = |(account, reason): (&Account, &String)| Pair {
            program: programs.repository.programs()[self.process.program]
                .folder
                .clone(),
            args: self.process.subcommands(),
            user: account.user.name().to_owned(),
            reason: format!("{reason}{doubt}"),
            is_named: self.is_named,
            is_guess: self.is_guess,
        };
        self.process
            .accounts
            .iter()
            .zip(&self.reasons)
            .map(pair)
            .collect()
    }
}

/// A container whose names point to a program.
struct Candidate<'r> {
    runner: usize,
    clue: Clue,
    reason: String,
    process: Process<'r>,
    /// Whether the image is evidently the repository's, or else the account looks meant for the program.
    is_sure: bool,
    /// Whether only the permissions chose among several programs, and they fit badly.
    is_guess: bool,
}

/// One install form, with the containers whose names point to a program.
struct Form<'m, 'r> {
    cluster: Cluster<'m>,
    programs: Programs<'r>,
    runners: Vec<Runner>,
    bound: Vec<Account>,
    named: Vec<Candidate<'r>>,
}

/// Who runs what in one form, and the workloads that no name links to a program.
type Outcome<'r> = (Vec<Paired<'r>>, Vec<Unidentified>);

/// One outcome for each of the `clusters`. The first are those of the `usual` forms, which are evidence for all.
pub(crate) fn pair<'r>(
    programs: Programs<'r>,
    clusters: &[Cluster],
    usual: &[&Manifests],
    pairings: &[Pairing],
) -> Result<Vec<Outcome<'r>>, Diagnostic> {
    let mut forms = Vec::from_iter(clusters.iter().map(|cluster| Form::new(*cluster, programs)));

    for form in forms
        .iter_mut()
        .filter(|it| is_addition(it.cluster.manifests, usual))
    {
        (form.runners, form.named) = (Vec::new(), Vec::new());
    }
    let named = forms[..usual.len()].iter().flat_map(|form| &form.named);
    let sure = named
        .filter(|it| it.is_sure)
        .map(|it| (it.process.program, it.process.accounts[0].name.clone()));
    let sure = Vec::from_iter(sure);
    forms
        .into_iter()
        .map(|form| form.finish(&sure, pairings))
        .collect()
}

impl<'m, 'r> Form<'m, 'r> {
    fn new(cluster: Cluster<'m>, programs: Programs<'r>) -> Self {
        let mut form = Self {
            cluster,
            programs,
            runners: runner::all(cluster, programs),
            bound: runner::bound_accounts(cluster),
            named: Vec::new(),
        };
        let mut found = Vec::from_iter((0..form.runners.len()).filter_map(|it| form.candidate(it)));
        found.sort_by_key(|candidate| candidate.clue);
        for candidate in found {
            // A program that one container runs is not given to another image on a weaker clue.
            let is_taken = form.named.iter().any(|other| {
                other.process.program == candidate.process.program
                    && other.is_sure
                    && other.clue < candidate.clue
                    && candidate.clue > Clue::Image
                    && !form.runners[candidate.runner].starts_like(&form.runners[other.runner])
            });
            form.named.extend((!is_taken).then_some(candidate));
        }
        form
    }

    fn start(&self, runner: &Runner, program: usize) -> Process<'r> {
        let launch = match runner.build(self.programs, program) {
            Some(build) => launch::with_image(runner.launch.clone(), build),
            None => runner.launch.clone(),
        };
        Process::new(
            program,
            self.programs.repository.needs(program),
            launch,
            &runner.account,
        )
    }

    /// The program that a container's names point to. Of several, the account's permissions choose.
    fn candidate(&self, index: usize) -> Option<Candidate<'r>> {
        let (runner, repository) = (&self.runners[index], self.programs.repository);
        let ranked = repository
            .programs()
            .iter()
            .enumerate()
            .filter_map(|(number, program)| {
                let clue = runner.clue(self.programs, number)?;
                let is_tool = clue == Clue::Module && is_for_people(program);
                let makes_calls = !repository.needs(number).sites.is_empty();
                // A program that makes no call explains a container only if it is plainly named.
                (!is_tool && (makes_calls || clue <= Clue::Image))
                    .then(|| ((clue, Reverse(runner.likeness(program))), number))
            });
        let ranked = Vec::from_iter(ranked);
        let (best, _) = *ranked.iter().min()?;
        let tied = Vec::from_iter(
            ranked
                .iter()
                .filter(|(rank, _)| *rank == best)
                .map(|(_, number)| self.start(runner, *number)),
        );
        let is_tie = tied.len() > 1;
        let fits = tied
            .into_iter()
            .rev()
            .map(|process| (process.fit(self.cluster), process));
        let (mut fit, mut process) = fits.max_by_key(|(fit, _)| fit.score())?;
        let mut reason = runner.reason(best.0, runner.build(self.programs, process.program));
        if !self.bound.contains(&runner.account)
            && let Some(meant) = self.meant_account(&mut process)
        {
            fit = meant;
            reason = format!(
                "the workload's own account is bound to nothing, and this one, which nothing runs as, {fit}"
            );
        }
        Some(Candidate {
            runner: index,
            clue: best.0,
            reason,
            process,
            is_sure: runner.has_own_image(self.programs) || best.0 <= Clue::Path || fit.is_close(),
            is_guess: is_tie && !fit.is_close(),
        })
    }

    /// If no binding names a workload's account, one that the bindings do name may show what the program
    /// was meant to hold. The process is then given that account, and the wiring check reports the mismatch.
    fn meant_account(&self, process: &mut Process) -> Option<Fit> {
        let own = process.accounts.clone();
        let unused = self
            .bound
            .iter()
            .filter(|account| self.runners.iter().all(|it| it.account != **account));
        let fits = unused.map(|account| {
            process.accounts = vec![account.clone()];
            (process.fit(self.cluster), account)
        });
        let best = fits
            .filter(|(fit, _)| fit.is_close())
            .max_by_key(|(fit, _)| fit.allowed);
        process.accounts = best.map_or(own, |(_, account)| vec![account.clone()]);
        best.map(|(fit, _)| fit)
    }

    /// `sure` has each program that some form surely runs, with the name of its account there.
    fn finish(
        mut self,
        sure: &[(usize, String)],
        pairings: &[Pairing],
    ) -> Result<Outcome<'r>, Diagnostic> {
        let runs_elsewhere = |program| sure.iter().any(|(own, _)| *own == program);
        let is_its_account = |program, account: &Account| {
            account.name != "default" && sure.contains(&(program, account.name.clone()))
        };
        // Another project's image may have a command of the same name.
        let (named, mut all) = (std::mem::take(&mut self.named), Vec::new());
        let mut unnamed = Vec::from_iter(0..self.runners.len());
        for Candidate {
            runner,
            reason,
            process,
            is_sure,
            is_guess,
            ..
        } in named
        {
            if is_sure
                || !runs_elsewhere(process.program)
                || is_its_account(process.program, &process.accounts[0])
            {
                unnamed.retain(|other| *other != runner);
                let reasons = vec![reason];
                let makes_calls = !process.needs.sites.is_empty();
                all.extend(makes_calls.then_some(Paired {
                    process,
                    reasons,
                    is_named: true,
                    is_guess,
                }));
            }
        }
        let named_in = (0..self.runners.len()).filter(|index| !unnamed.contains(index));
        let named_in = Vec::from_iter(named_in.map(|index| &self.runners[index].workload));
        let taken = Vec::from_iter(all.iter().map(|paired| paired.process.program));
        for runner in unnamed.iter().map(|index| &self.runners[*index]) {
            let may_be = |program| {
                !taken.contains(&program) && (!runs_elsewhere(program) || runner.workload.is_none())
            };
            let is_sidecar = named_in.contains(&&runner.workload) && runner.workload.is_some();
            if runner.may_run_any()
                && runner.started.is_empty()
                && !is_sidecar
                && (taken.is_empty() || self.bound.contains(&runner.account))
            {
                let guess = self.guess(runner, may_be, is_its_account);
                all.extend(guess.filter(|it| !it.is_guess || !runs_elsewhere(it.process.program)));
            }
        }

        let mut all = merged(all);
        for (index, runner) in self.runners.iter().enumerate() {
            for script in runner
                .started
                .iter()
                .filter(|it| self.programs.repository.programs()[**it].is_of_workload)
            {
                let reasons = vec![runner.reason(Clue::File, None)];
                all.push(Paired {
                    process: self.start(runner, *script),
                    reasons,
                    is_named: true,
                    is_guess: false,
                });
                unnamed.retain(|other| *other != index);
            }
        }
        for pairing in pairings {
            if let Some(given) = self.given(pairing)? {
                let has_args = |other: &Process| {
                    pairing.args.iter().all(|arg| {
                        other
                            .launch
                            .arguments
                            .iter()
                            .flatten()
                            .any(|own| own == arg)
                    })
                };
                all.retain(|other| {
                    other.process.program != given.process.program
                        || !has_args(&other.process)
                        || other.reasons == given.reasons
                });
                unnamed.retain(|index| {
                    !given
                        .process
                        .accounts
                        .contains(&self.runners[*index].account)
                });
                all.push(given);
            }
        }
        Ok((all, self.unidentified(&unnamed)))
    }

    /// The program of which an account allows the most, where no name tells.
    fn guess(
        &self,
        runner: &Runner,
        may_be: impl Fn(usize) -> bool,
        is_its_account: impl Fn(usize, &Account) -> bool,
    ) -> Option<Paired<'r>> {
        let repository = self.programs.repository;
        let programs = repository.programs().iter().enumerate();
        let callers = programs.filter(|(number, it)| {
            !is_for_people(it) && !it.is_of_workload && !repository.needs(*number).needs.is_empty()
        });
        let callers = Vec::from_iter(callers.map(|(number, _)| number));
        let candidates = Vec::from_iter(
            callers
                .iter()
                .filter(|it| may_be(**it))
                .map(|it| self.start(runner, *it)),
        );
        let is_last = candidates.len() == 1;
        let fits = candidates.into_iter().rev().map(|process| {
            // A role that only adds to another form's is not all that the account has.
            let fit = process.fit(self.cluster);
            let is_named = is_its_account(process.program, &runner.account) && fit.is_close()
                || runner.starts_subcommand(self.programs, &process);
            (is_named, fit, process)
        });
        let plausible =
            fits.filter(|(is_named, fit, _)| *is_named || is_last && fit.all > 0 || fit.is_close());
        let (is_named, fit, process) =
            plausible.max_by_key(|(is_named, fit, _)| (*is_named, fit.allowed))?;

        let reason = match &runner.workload {
            Some(workload) if runner.starts_subcommand(self.programs, &process) => {
                format!("{workload} runs the repository's image with the program's subcommand")
            }
            _ if is_named => "another form runs it as an account of this name".to_owned(),
            Some(workload) => format!("no name tells, but the account of {workload} {fit}"),
            None => format!("the manifests have no workload, and this account {fit}"),
        };
        // With one program and one account that is meant for it, there is nothing to guess.
        let is_only_pair = callers.len() == 1 && self.bound.len() == 1 && fit.is_close();
        Some(Paired {
            process,
            reasons: vec![reason],
            is_named,
            is_guess: !is_named && !is_only_pair,
        })
    }

    /// The bound workloads of which every container is among the `unnamed`.
    fn unidentified(&self, unnamed: &[usize]) -> Vec<Unidentified> {
        let numbered = Vec::from_iter(self.runners.iter().enumerate());
        let workloads = numbered
            .chunk_by(|(_, a), (_, b)| (&a.workload, &a.account) == (&b.workload, &b.account));
        let open = workloads.filter(|all| {
            self.bound.contains(&all[0].1.account)
                && all.iter().all(|(index, _)| unnamed.contains(index))
        });
        let described = open.filter_map(|containers| {
            Some(Unidentified {
                workload: containers[0].1.workload.clone()?,
                is_script: containers.iter().all(|(_, runner)| runner.is_script),
            })
        });
        described.collect()
    }

    /// Nothing, if the pairing is about an account of another install form.
    fn given(&self, pairing: &Pairing) -> Result<Option<Paired<'r>>, Diagnostic> {
        let repository = self.programs.repository;
        let folders = || repository.programs().iter().map(|program| &program.folder);
        let Some(program) = folders().position(|folder| *folder == pairing.program) else {
            let error = Diagnostic::error(format!("no `main` package is in `{}`", pairing.program));
            return Err(error.suggest(&pairing.program, folders()));
        };
        let mut known = self
            .runners
            .iter()
            .map(|runner| &runner.account)
            .chain(&self.bound);
        let account = match pairing.account.split_once('/') {
            Some((namespace, name)) => Some(Account::new(self.cluster, namespace, name)),
            None => known
                .find(|account| account.name == pairing.account)
                .cloned(),
        };
        Ok(account.map(|account| {
            let runner = self.runners.iter().find(|runner| runner.account == account);
            let mut launch = runner.map_or_else(
                || launch::of_cluster(self.cluster.manifests),
                |it| it.launch.clone(),
            );
            if !pairing.args.is_empty() {
                launch.arguments = Some(pairing.args.clone());
            }
            Paired {
                process: Process::new(program, repository.needs(program), launch, &account),
                reasons: vec!["the project file says so".into()],
                is_named: true,
                is_guess: false,
            }
        }))
    }
}

/// Merges the accounts that run a program in the same way, since the source cannot tell which calls each of
/// them makes.
fn merged(found: Vec<Paired>) -> Vec<Paired> {
    let mut all = Vec::<Paired>::new();
    for paired in found {
        let is_alike = |known: &&mut Paired| {
            known.is_guess == paired.is_guess && known.process.makes_the_calls_of(&paired.process)
        };
        match all.iter_mut().find(is_alike) {
            Some(known) if known.process.accounts.contains(&paired.process.accounts[0]) => {}
            Some(known) => {
                known.process.accounts.extend(paired.process.accounts);
                known.reasons.extend(paired.reasons);
            }
            None => all.push(paired),
        }
    }
    all
}
