//! `rbacproof fix`.

use std::sync::Arc;

use rbacproof_model::Setup;
use rbacproof_project::{NamedCheck, Question};
use rbacproof_properties::{
    Corrections, Findings, Options, Preferences, Verdict, check, correct, repair,
};
use rbacproof_rbac::Manifests;
use rbacproof_rbac::edit::Revision;
use rbacproof_source::{Diagnostic, Source};
use rbacproof_traces::{Check, FixSummary, Format as Form, Report, Suite, TextOptions};

use super::search::Search;
use crate::exit::Exit;
use crate::input::problem::Problem;
use crate::input::project::{Problems, blame};
use crate::{console, file};

/// Print the least roles and bindings that make a check pass, or add them to the manifests
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rbacproof fix deploy/ --protocol onboarding.yaml > more-rbac.yaml
  rbacproof fix deploy/ --protocol onboarding.yaml --diff

With no manifests and no protocol, it finds one fix for all the proofs in rbacproof.yaml.

Exit codes: 0 proved with the fix, or no fix needed; 1 permissions alone do not help;
2 bad input or usage; 3 unknown.")]
#[command(group = clap::ArgGroup::new("edit").args(["diff", "write"]).multiple(true))]
pub(crate) struct Args {
    #[command(flatten)]
    problems: Problems,

    /// Require what `check --strict` does: no leftover objects either
    #[arg(long)]
    strict: bool,

    /// Leave out the permissions that only degrade
    #[arg(long, conflicts_with = "strict", help_heading = "What to grant")]
    required_only: bool,

    /// To hand out a role, grant `bind` on its name and not what is in it
    #[arg(long, help_heading = "What to grant")]
    bind: bool,

    /// To write and hand out a role, grant `escalate` and `bind` and not what is in it
    #[arg(long, help_heading = "What to grant")]
    escalate: bool,

    /// With `--diff` or `--write`: first correct the slips that `check` points at
    #[arg(long, requires = "edit", help_heading = "What to grant")]
    correct: bool,

    /// Show the fix as a diff of the manifests
    #[arg(long, conflicts_with = "format", help_heading = "Output")]
    diff: bool,

    /// Edit the manifests in place, keeping their comments and layout
    #[arg(long, help_heading = "Output")]
    write: bool,

    /// Print the objects, or the report of `check` with the fix in it
    #[arg(long, value_enum, default_value_t = Format::Yaml, help_heading = "Output")]
    format: Format,

    #[command(flatten)]
    search: Search,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    #[value(alias = "text")]
    Yaml,
    Json,
}

/// The fix for the checks so far.
#[derive(Default)]
struct Mending {
    /// Without `--diff` or `--write`: the objects to add.
    yaml: String,
    revisions: Vec<Revision>,
    reports: Vec<Report>,
    /// What to say of each check, after its name if it has one.
    summaries: Vec<(Option<String>, FixSummary)>,
}

impl Mending {
    /// The worst verdict that is left, if there is one.
    fn failure(&self) -> Option<Verdict> {
        let failures = self.summaries.iter().flat_map(|(_, it)| &it.failure);
        failures.map(|(verdict, _)| *verdict).max()
    }

    fn tell(&self) {
        for (name, summary) in &self.summaries {
            let lead = String::from_iter(name.iter().map(|name| format!("{name}: ")));
            console::warn(&summary.warnings);
            summary
                .notes
                .iter()
                .for_each(|note| console::note(&format!("{lead}{note}")));
            if let Some((_, error)) = &summary.failure {
                name.iter()
                    .for_each(|name| console::note(&format!("the check `{name}` is not mended")));
                console::report(error);
            }
        }
    }

    fn is_empty(&self) -> bool {
        self.yaml.is_empty() && self.revisions.is_empty()
    }

    fn applied_to(&self, setup: &Setup) -> Result<Setup, Diagnostic> {
        let mut setup = setup.clone();
        if self.is_empty() {
            return Ok(setup);
        }
        let manifests = if self.yaml.is_empty() {
            // Each check has read its files for itself.
            let sources = setup.manifests.sources().iter();
            let own = sources.filter_map(|source| {
                let revision = self
                    .revisions
                    .iter()
                    .find(|it| is_same_file(it.source(), source))?;
                Some(Revision::replacing(source, &revision.text()))
            });
            setup.manifests.revised(&Vec::from_iter(own))?
        } else {
            let added = Manifests::from_sources([Source::new("<fix>", &self.yaml)], None)?;
            setup.manifests.including(added.rbac().iter().cloned())
        };
        (setup.policy, setup.manifests) = (manifests.policy(), Arc::new(manifests));
        Ok(setup)
    }
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit, Diagnostic> {
        let mut mending = Mending::default();
        let suite = match &self.problems {
            Problems::One(problem) => {
                self.mend(&problem.setup()?, None, &mut mending)?;
                mending.reports.pop().map(Suite::from)
            }
            Problems::Project(selection) => {
                Some(self.mend_all(selection.project()?.checks, &mut mending)?)
            }
        };
        console::print(&match suite {
            Some(suite) if self.format == Format::Json => {
                suite.render(Form::Json, TextOptions::default())
            }
            _ if self.diff => mending
                .revisions
                .iter()
                .map(diff)
                .collect::<Result<_, _>>()?,
            _ => mending.yaml.clone(),
        })?;
        mending.tell();
        if let Some(verdict) = mending.failure() {
            if self.write {
                console::note("no file was changed");
            }
            return Ok(match verdict {
                Verdict::Unknown => Exit::Unknown,
                Verdict::Proved | Verdict::Violated => Exit::No,
            });
        }
        if self.write {
            file::revise(&mending.revisions)?;
            for revision in &mending.revisions {
                console::note(&format!("changed `{}`", revision.source().name()));
            }
        }
        Ok(Exit::Yes)
    }

    /// Mends each check that is to be proved, on top of the fix for those before it.
    fn mend_all(
        &self,
        mut checks: Vec<NamedCheck>,
        mending: &mut Mending,
    ) -> Result<Suite, Diagnostic> {
        checks.retain(|it| matches!(it.question, Question::Check) && !it.expects_violation);
        if checks.is_empty() {
            return Err(Diagnostic::error(
                "none of these checks is of a protocol that is to be proved",
            )
            .help("`scan` prints its own fix, and `can-install` has `--fix`"));
        }
        let read = |it: &NamedCheck| {
            Problem::of_check(it.clone())
                .setup()
                .map_err(|error| blame(it, error))
        };
        let setups: Vec<_> = checks.iter().map(read).collect::<Result<_, _>>()?;
        for (named, setup) in checks.iter().zip(&setups) {
            self.mend(setup, Some(named), mending)
                .map_err(|error| blame(named, error))?;
        }
        // A grant for a later check may break the invariant of an earlier one.
        for (index, (named, setup)) in checks.iter().zip(&setups).enumerate().rev().skip(1) {
            if mending.is_empty() || mending.failure().is_some() {
                break;
            }
            let setup = mending.applied_to(setup)?;
            let verdict = self.search.run(|mut options| {
                (options.strict, options.diagnosis) = (self.strict || named.strict, false);
                check(&setup, &options).map(|findings| findings.verdict())
            })?;
            if verdict != Verdict::Proved {
                let message = format!(
                    "with the fix for the later checks, `{}` is not proved",
                    named.name
                );
                mending.summaries[index].1.failure =
                    Some((verdict, Diagnostic::error(message).at(&named.span)));
            }
        }
        let reports = checks.iter().zip(mending.reports.drain(..));
        Ok(reports
            .map(|(named, report)| Check::new(&named.name, None, report))
            .collect())
    }

    fn mend(
        &self,
        original: &Setup,
        named: Option<&NamedCheck>,
        mending: &mut Mending,
    ) -> Result<(), Diagnostic> {
        let edits = self.write || self.diff;
        if edits {
            refuse_rendered(&original.manifests)?;
        }
        if self.write {
            refuse_pipes(&original.manifests)?;
        }
        let setup = mending.applied_to(original)?;
        let (findings, summary, mut revisions) = self.search.run(|mut options| {
            options.strict = self.strict || named.is_some_and(|it| it.strict);
            self.find(&setup, &options)
        })?;
        if !mending.revisions.is_empty() {
            revisions = original
                .manifests
                .revisions_to(&setup.manifests.revised(&revisions)?);
            (mending.revisions).retain(|old| {
                revisions
                    .iter()
                    .all(|new| !is_same_file(new.source(), old.source()))
            });
        }
        mending.revisions.extend(revisions);
        mending.yaml.extend(
            findings
                .fix
                .iter()
                .filter(|_| !edits)
                .map(|fix| fix.yaml.as_str()),
        );
        mending.reports.push(Report::new(&findings));
        mending
            .summaries
            .push((named.map(|it| it.name.clone()), summary));
        Ok(())
    }

    fn find(
        &self,
        setup: &Setup,
        options: &Options,
    ) -> Result<(Findings, FixSummary, Vec<Revision>), Diagnostic> {
        let preferences = Preferences {
            required_only: self.required_only,
            bind: self.bind,
            escalate: self.escalate,
            ..Preferences::default()
        };

        let (corrected, corrections) = if self.correct {
            correct(setup, options)?
        } else {
            (setup.clone(), Corrections::default())
        };
        let findings = repair(&corrected, options, preferences)?;
        let summary = FixSummary::new(&findings, &corrections);
        let mut revisions = match &findings.fix {
            Some(fix) if self.diff || (self.write && summary.failure.is_none()) => {
                fix.revisions(&findings.model, options)?
            }
            _ => Vec::new(),
        };
        if !corrections.followed.is_empty() {
            let last = corrected.manifests.revised(&revisions)?;
            revisions = setup.manifests.revisions_to(&last);
        }
        Ok((findings, summary, revisions))
    }
}

fn is_same_file(one: &Source, other: &Source) -> bool {
    let real = |source: &Source| std::fs::canonicalize(source.path()?).ok();
    real(one).is_some() && real(one) == real(other)
}

pub(super) fn diff(revision: &Revision) -> Result<String, Diagnostic> {
    let source = revision.source();
    let stored = source.path().and_then(|path| std::fs::read(path).ok());
    if stored.is_some_and(|bytes| str::from_utf8(&bytes).is_err()) {
        let message = format!(
            "`{}` is UTF-16, to which no tool applies a diff",
            source.name()
        );
        return Err(Diagnostic::error(message).help("use `--write`, or save the file as UTF-8"));
    }
    revision.diff()
}

fn refuse_rendered(manifests: &Manifests) -> Result<(), Diagnostic> {
    match manifests.sources().iter().find(|source| source.is_rendered()) {
        Some(source) => Err(Diagnostic::error(format!("`{}` was rendered, so it cannot be edited safely", source.name()))
            .help("leave out `--diff` and `--write`, and add the objects to the chart or the kustomization")),
        None => Ok(()),
    }
}

fn refuse_pipes(manifests: &Manifests) -> Result<(), Diagnostic> {
    match manifests.sources().iter().find(|it| it.path().is_none()) {
        Some(pipe) => Err(Diagnostic::error(format!(
            "`--write` cannot edit `{}`, which is a pipe and not a file",
            pipe.name()
        ))
        .help("leave out `--write`, and add the objects to whatever the input is rendered from")),
        None => Ok(()),
    }
}
