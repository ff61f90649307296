//! `rbacproof init`.

use std::path::PathBuf;

use rbacproof_source::Diagnostic;

use crate::exit::Exit;
use crate::{console, input};

/// Print a commented starter protocol for the ServiceAccounts of some manifests
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  helm template ./chart | rbacproof init - -n platform > protocol.yaml"
)]
pub(crate) struct Args {
    /// Files, folders, or `-` for standard input
    #[arg(value_name = "MANIFESTS", required = true)]
    manifests: Vec<PathBuf>,

    /// The namespace of the objects that name none
    #[arg(short, long, value_name = "NS")]
    namespace: Option<String>,

    #[command(flatten)]
    charts: input::charts::Charts,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit, Diagnostic> {
        let manifests = input::manifests(&self.charts, &self.manifests, self.namespace.as_deref())?;
        console::print(&rbacproof_learn::starter(&manifests)?)?;
        Ok(Exit::Yes)
    }
}
