//! The list of commands.

use std::path::PathBuf;
use std::sync::LazyLock;

use clap::builder::StyledStr;
use clap::{Parser, Subcommand};
use rbacproof_rbac::KUBERNETES_VERSION;
use rbacproof_source::Diagnostic;

use crate::commands;
use crate::exit::Exit;

static VERSION: LazyLock<String> = LazyLock::new(|| {
    let lacks = if cfg!(feature = "cluster") {
        ""
    } else {
        "; built without cluster access"
    };
    format!(
        "{} (models Kubernetes {KUBERNETES_VERSION}{lacks})",
        env!("CARGO_PKG_VERSION")
    )
});

/// The commands, by who types them. The README has the same groups.
#[rustfmt::skip]
const GROUPS: [(&str, &[&str]); 5] = [
    ("If you write an operator", &["scan", "record", "learn", "init", "check", "fix", "replay"]),
    ("If you run other people's charts", &["can-install", "why", "can-i", "who-can"]),
    ("If you review a change or a design", &["diff", "audit", "explore", "export"]),
    ("If you are learning RBAC", &["lesson"]),
    ("For your editor and your shell", &["schema", "completions"]),
];

/// The layout of `--help`. By itself, clap lists all commands under one heading.
fn help_template() -> StyledStr {
    let all = Command::augment_subcommands(clap::Command::default());
    let (header, literal) = (
        all.get_styles().get_header(),
        all.get_styles().get_literal(),
    );
    let mut text = "{about-with-newline}\n{usage-heading} {usage}\n".to_owned();
    for (title, names) in GROUPS {
        text += &format!("\n{header}{title}:{header:#}\n");
        for name in names {
            let about = all.find_subcommand(name).and_then(clap::Command::get_about);
            text.extend(about.map(|about| format!("  {literal}{name:<12}{literal:#} {about}\n")));
        }
    }
    format!("{text}\n{header}Options:{header:#}\n{{options}}{{after-help}}").into()
}

/// Under the name `kubectl-rbacproof`, the binary is a plugin of kubectl.
fn invoked_as() -> &'static str {
    let program = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    if program.file_stem() == Some("kubectl-rbacproof".as_ref()) {
        "kubectl rbacproof"
    } else {
        "rbacproof"
    }
}

/// Proves that a Kubernetes controller's onboarding finishes under its RBAC manifests, or shows the
/// run in which it does not.
#[derive(Parser)]
#[command(
    name = "rbacproof",
    bin_name = invoked_as(),
    version = VERSION.as_str(),
    help_template = help_template(),
    after_help = "Examples:
  rbacproof scan
  rbacproof check deploy/ --protocol onboarding.yaml

Exit codes: 0 proved, 1 violated, 2 bad input or usage, 3 unknown."
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    Scan(commands::scan::Args),
    Check(commands::check::Args),
    Fix(commands::fix::Args),
    Audit(commands::audit::Args),
    CanInstall(commands::can_install::Args),
    Diff(commands::diff::Args),
    Why(commands::why::Args),
    CanI(commands::can_i::Args),
    WhoCan(commands::who_can::Args),
    Record(commands::record::Args),
    Learn(commands::learn::Args),
    Init(commands::init::Args),
    Replay(commands::replay::Args),
    Export(commands::export::Args),
    Explore(commands::explore::Args),
    Lesson(commands::lesson::Args),
    Schema(commands::schema::Args),
    Completions(commands::completions::Args),
}

impl Command {
    pub(crate) fn run(self) -> Result<Exit, Diagnostic> {
        match self {
            Self::Scan(args) => args.run(),
            Self::Check(args) => args.run(),
            Self::Fix(args) => args.run(),
            Self::Audit(args) => args.run(),
            Self::CanInstall(args) => args.run(),
            Self::Diff(args) => args.run(),
            Self::Why(args) => args.run(),
            Self::CanI(args) => args.run(),
            Self::WhoCan(args) => args.run(),
            Self::Record(args) => args.run(),
            Self::Learn(args) => args.run(),
            Self::Init(args) => args.run(),
            Self::Replay(args) => args.run(),
            Self::Export(args) => args.run(),
            Self::Explore(args) => args.run(),
            Self::Lesson(args) => args.run(),
            Self::Schema(args) => args.run(),
            Self::Completions(args) => args.run(),
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn the_arguments_are_consistent() {
        Cli::command().debug_assert();
    }

    #[test]
    fn each_command_is_in_one_group() {
        let cli = Cli::command();
        let mut all = Vec::from_iter(cli.get_subcommands().map(clap::Command::get_name));
        let mut grouped = GROUPS.map(|(_, names)| names).concat();
        all.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(grouped, all);
    }
}
