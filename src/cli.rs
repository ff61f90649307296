//! The list of commands.

use clap::{Parser, Subcommand};
use rbacproof_rbac::Diagnostic;

use crate::commands;
use crate::exit::Exit;

/// Proves that a Kubernetes controller's onboarding finishes under its RBAC manifests, or shows the
/// run in which it does not.
#[derive(Parser)]
#[command(
    name = "rbacproof",
    version,
    after_help = "Exit codes: 0 proved, 1 violated, 2 bad input or usage, 3 unknown."
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    Check(commands::check::Args),
    CanI(commands::can_i::Args),
    WhoCan(commands::who_can::Args),
}

impl Command {
    pub(crate) fn run(self) -> Result<Exit, Diagnostic> {
        match self {
            Self::Check(args) => args.run(),
            Self::CanI(args) => args.run(),
            Self::WhoCan(args) => args.run(),
        }
    }
}
