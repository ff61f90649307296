//! What `check` and `fix` are given: one problem on the command line, or those of a project file.

use std::path::{Path, PathBuf};

use clap::{ArgGroup, ArgMatches, Command, FromArgMatches, ValueHint, builder::Resettable};
use rbacproof_project::{NamedCheck, Project};
use rbacproof_source::{Diagnostic, Source};

use super::problem::Problem;
use crate::console;

/// The group of all of [`Problem`]'s arguments.
const PROBLEM: &str = "problem";

const NO_PROTOCOL: &str = "run `rbacproof check MANIFESTS... --protocol NAME|FILE`; with no protocol, try `rbacproof scan`";

pub(crate) enum Problems {
    One(Box<Problem>),
    Project(Selection),
}

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Selection {
    /// Take the checks of this project file [default, with no MANIFESTS: rbacproof.yaml]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, conflicts_with = PROBLEM, help_heading = "Project")]
    project: Option<PathBuf>,

    /// Take only this check of the project. Can be given more than once
    #[arg(long, value_name = "NAME", conflicts_with = PROBLEM, help_heading = "Project")]
    only: Vec<String>,
}

impl Problems {
    /// The files that are named on the command line.
    pub(crate) fn paths(&self) -> Vec<&PathBuf> {
        match self {
            Self::One(problem) => problem.manifests.iter().chain(&problem.protocol).collect(),
            Self::Project(selection) => selection.project.iter().collect(),
        }
    }
}

impl Selection {
    /// The project, with only the chosen checks.
    pub(crate) fn project(&self) -> Result<Project, Diagnostic> {
        let path = self.project.as_deref().unwrap_or(Path::new(Project::FILE));
        if self.project.is_none() && !path.exists() {
            let message = format!(
                "no manifests are given, and there is no `{}` here",
                Project::FILE
            );
            return Err(Diagnostic::error(message).help(NO_PROTOCOL));
        }
        let mut project = Project::parse(&Source::read(path)?)?;
        let checks = &mut project.checks;
        if checks.is_empty() {
            return Err(
                Diagnostic::error(format!("`{}` has no check", path.display())).help(NO_PROTOCOL),
            );
        }
        let names: Vec<_> = checks.iter().map(|check| &check.name).collect();
        if let Some(unknown) = self.only.iter().find(|name| !names.contains(name)) {
            let message = format!("`{}` has no check `{unknown}`", path.display());
            return Err(Diagnostic::error(message).suggest(unknown, names));
        }
        checks.retain(|check| self.only.is_empty() || self.only.contains(&check.name));
        Ok(project)
    }
}

/// Makes clear which check an error belongs to.
pub(crate) fn blame(check: &NamedCheck, error: Diagnostic) -> Diagnostic {
    if error.span().is_none() {
        return error.at(&check.span);
    }
    console::report(&error);
    Diagnostic::error(format!("the check `{}` cannot run", check.name)).at(&check.span)
}

// By hand, because a derived `Option<Problem>` would still have required arguments.
impl clap::Args for Problems {
    fn augment_args(command: Command) -> Command {
        let alone = Problem::augment_args(Command::new(PROBLEM));
        let members = alone.get_arguments().map(|arg| arg.get_id().clone());
        let problem = ArgGroup::new(PROBLEM).args(members);
        let policy = ArgGroup::new("policy").args(["manifests", "cluster"]);
        let command = Problem::augment_args(command)
            .groups([problem.multiple(true), policy.multiple(true)])
            .mut_arg("manifests", |arg| {
                arg.required_unless_present(Resettable::Reset)
            })
            .mut_arg("protocol", |arg| arg.required(false).requires("policy"));
        Selection::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Problems {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(if matches.contains_id(PROBLEM) {
            Self::One(Box::new(Problem::from_arg_matches(matches)?))
        } else {
            Self::Project(Selection::from_arg_matches(matches)?)
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
