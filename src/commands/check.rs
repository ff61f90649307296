//! `rbacproof check`.

use rbacproof_model::Setup;
use rbacproof_project::{NamedCheck, Project, Question};
use rbacproof_properties::{Verdict, check};
use rbacproof_source::Diagnostic;
use rbacproof_traces::{Check, Report, Suite, warnings};

use super::output::Output;
use super::search::Search;
use super::{audit, can_install, diff, scan};
use crate::console;
use crate::exit::Exit;
use crate::input::problem::Problem;
use crate::input::project::{Problems, blame};

/// Prove a protocol's goals under some manifests, or show the run in which they fail
#[derive(clap::Args)]
#[command(after_help = "Example:
  helm template ./chart | rbacproof check - --protocol onboarding.yaml --faults all

With no manifests and no protocol, it runs the checks in rbacproof.yaml, whatever their commands.")]
pub(crate) struct Args {
    #[command(flatten)]
    problems: Problems,

    /// Also fail on permissions that only degrade, and on leftover objects
    #[arg(long)]
    strict: bool,

    #[command(flatten)]
    output: Output,

    /// Show every step of a run, not only those that bear on the failure
    #[arg(long)]
    all_steps: bool,

    #[command(flatten)]
    search: Search,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit, Diagnostic> {
        let suite = self.output.run(self.problems.paths(), self.all_steps, || {
            match &self.problems {
                Problems::One(problem) => self.check(&problem.setup()?, false).map(Suite::from),
                Problems::Project(selection) => self.project(&selection.project()?),
            }
        })?;
        let is_failure = |check: &Check| check.expect.is_none() && check.fails_on_degradation();
        if suite.checks().iter().any(is_failure) {
            console::report(&Diagnostic::error(
                "`--strict` fails on permissions that degrade",
            ));
        }
        Ok(suite.outcome().into())
    }

    fn check(&self, setup: &Setup, strict: bool) -> Result<Report, Diagnostic> {
        let findings = self.search.run(|mut options| {
            options.strict = self.strict || strict;
            check(setup, &options)
        })?;
        console::warn(&warnings(&findings));
        Ok(Report::new(&findings))
    }

    fn project(&self, project: &Project) -> Result<Suite, Diagnostic> {
        // Read the files of every proof first, so that a mistake in one shows before any search.
        let read = |named: &NamedCheck| {
            let is_proof = matches!(named.question, Question::Check);
            let setup = is_proof.then(|| Problem::of_check(named.clone()).setup());
            setup.transpose().map_err(|error| blame(named, error))
        };
        let setups: Vec<_> = project.checks.iter().map(read).collect::<Result<_, _>>()?;
        let mut suite = Suite::from_iter([]);
        for (named, setup) in project.checks.iter().zip(setups) {
            self.add(&mut suite, project, named, setup.as_ref())
                .map_err(|error| blame(named, error))?;
        }
        Ok(suite)
    }

    fn add(
        &self,
        suite: &mut Suite,
        project: &Project,
        named: &NamedCheck,
        setup: Option<&Setup>,
    ) -> Result<(), Diagnostic> {
        let expect = named.expects_violation.then_some(Verdict::Violated);
        let mut prove = |report| suite.push(Check::new(&named.name, expect, report));
        let answer = match (&named.question, setup) {
            (_, Some(setup)) => return self.check(setup, named.strict).map(prove),
            (Question::CanInstall(how), _) => {
                prove(
                    can_install::Args::of_check(named, how, &self.search)
                        .check()?
                        .report,
                );
                return Ok(());
            }
            (Question::Scan { path, accept, .. }, _) => {
                scan::of_check(named, path, accept.as_deref(), self.strict, project)
            }
            (
                Question::Audit {
                    accept, fail_on, ..
                },
                _,
            ) => audit::of_check(named, accept.as_deref(), fail_on, &self.search),
            (Question::Diff { from, .. }, _) => diff::of_check(named, from),
            (Question::Check, None) => Err(Diagnostic::error("this check has no protocol")),
        };
        let answer = answer?;
        console::warn(answer.stale_acceptances());
        suite.push_answer(&named.name, named.expects_violation, answer);
        Ok(())
    }
}
