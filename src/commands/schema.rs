//! `rbacproof schema`.

use rbacproof_model::Protocol;
use rbacproof_project::Project;
use rbacproof_source::{Diagnostic, json};

use crate::console;
use crate::exit::Exit;

/// Print a JSON Schema, so that an editor can complete and check protocols or project files
#[derive(clap::Args)]
#[command(after_help = "Example:
  rbacproof schema > protocol.schema.json
and as the first line of a protocol:
  # yaml-language-server: $schema=protocol.schema.json")]
pub(crate) struct Args {
    /// Which kind of file to describe
    #[arg(value_enum, default_value_t = Kind::Protocol)]
    kind: Kind,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    Protocol,
    Project,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit, Diagnostic> {
        let schema = match self.kind {
            Kind::Protocol => Protocol::schema(),
            Kind::Project => Project::schema(),
        };
        console::print(&json::pretty(&schema))?;
        Ok(Exit::Yes)
    }
}
