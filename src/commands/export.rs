//! `rbacproof export`.

use rbacproof_properties::{Export, promela};
use rbacproof_source::Diagnostic;

use super::search::Search;
use crate::console;
use crate::exit::Exit;
use crate::input::problem::Problem;

/// Write the model for another model checker, to get a second opinion
#[derive(clap::Args)]
#[command(after_help = "Example:
  rbacproof export rbac/ --protocol onboarding.yaml --format promela > model.pml")]
pub(crate) struct Args {
    #[command(flatten)]
    problem: Problem,

    /// The language to write
    #[arg(
        long = "format",
        visible_alias = "to",
        value_enum,
        value_name = "LANGUAGE"
    )]
    to: Language,

    /// Accepted as by `check`. Leftovers are not exported
    #[arg(long)]
    strict: bool,

    #[command(flatten)]
    search: Search,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    /// For Spin. The first comment has the commands to run
    Promela,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit, Diagnostic> {
        let setup = self.problem.setup()?;
        let export = self.search.run(|options| match self.to {
            Language::Promela => promela(&setup, &options),
        })?;
        match export {
            Export::Whole(text) => console::print(&text).map(|()| Exit::Yes),
            Export::Unknown(reason) => {
                console::report(&reason);
                Ok(Exit::Unknown)
            }
        }
    }
}
