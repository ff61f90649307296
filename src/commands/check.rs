//! `rbacproof check`.

use rbacproof_properties::{Verdict, check};
use rbacproof_rbac::Diagnostic;
use rbacproof_traces::{Report, TextOptions};

use super::problem::Problem;
use super::search::Search;
use crate::console;
use crate::exit::Exit;

/// Prove a protocol's goals under some manifests, or show the run in which they fail
#[derive(clap::Args)]
#[command(after_help = "Example:
  helm template ./chart | rbacproof check - --protocol onboarding.yaml --faults all")]
pub(crate) struct Args {
    #[command(flatten)]
    problem: Problem,

    /// Also fail on permissions that only degrade, and on leftover objects
    #[arg(long)]
    strict: bool,

    /// How to show the result
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,

    /// Show every step of a run, not only those that bear on the failure
    #[arg(long)]
    all_steps: bool,

    #[command(flatten)]
    search: Search,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit, Diagnostic> {
        let setup = self.problem.setup()?;
        let findings = self.search.run(|mut options| {
            options.strict = self.strict;
            check(&setup, &options)
        })?;
        rbacproof_traces::warnings(&findings)
            .iter()
            .for_each(console::report);

        let report = Report::new(&findings);
        console::print(&self.render(&report))?;
        Ok(match report.verdict {
            Verdict::Violated => Exit::No,
            Verdict::Unknown => Exit::Unknown,
            Verdict::Proved if self.strict && !report.missing.is_empty() => {
                console::report(&Diagnostic::error(
                    "`--strict` fails on permissions that degrade",
                ));
                Exit::No
            }
            Verdict::Proved => Exit::Yes,
        })
    }

    fn render(&self, report: &Report) -> String {
        match self.format {
            Format::Json => report.to_json(),
            Format::Text => {
                let mut options = TextOptions::default();
                options.colour = console::colour();
                options.all_steps = self.all_steps;
                report.to_text(options)
            }
        }
    }
}
