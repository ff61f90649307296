//! `rbacproof completions`.

use clap::CommandFactory;
use clap_complete::Shell;
use rbacproof_source::Diagnostic;

use crate::cli::Cli;
use crate::console;
use crate::exit::Exit;

/// Print the script that completes commands and options in a shell
#[derive(clap::Args)]
#[command(after_help = "Example:
  rbacproof completions bash > ~/.local/share/bash-completion/completions/rbacproof")]
pub(crate) struct Args {
    /// The shell that will read the script
    shell: Shell,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit, Diagnostic> {
        // The generator panics if a write fails, as one to a closed pipe does.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "rbacproof", &mut script);
        console::print(&String::from_utf8_lossy(&script))?;
        Ok(Exit::Yes)
    }
}
