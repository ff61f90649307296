//! `rbacproof who-can`.

use rbacproof_rbac::query;
use rbacproof_source::{Diagnostic, json};

use super::TextOrJson;
use crate::console;
use crate::exit::Exit;
use crate::input::question;

/// List the subjects that may make a request, each with the binding behind it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rbacproof who-can get secrets -n shop -f deploy/")]
pub(crate) struct Args {
    /// A verb, such as `get` or `create`
    verb: String,

    /// A resource as kubectl takes it (`deploy`, `deployments.apps/web`), or a URL (`/healthz`)
    #[arg(value_name = "TYPE[/NAME]")]
    target: String,

    #[command(flatten)]
    question: question::Args,

    /// How to print the subjects
    #[arg(long, value_enum, default_value_t = TextOrJson::Text)]
    format: TextOrJson,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit, Diagnostic> {
        let manifests = self.question.manifests()?;
        let policy = manifests.policy();
        let subjects = |request: &_| query::who_can_json(&policy, request);
        let request =
            (self.question).request(&self.verb, &self.target, &manifests, &policy, subjects)?;
        console::print(&match self.format {
            TextOrJson::Text => query::who_can(&policy, &request),
            TextOrJson::Json => json::pretty(&subjects(&request)),
        })?;
        Ok(Exit::Yes)
    }
}
