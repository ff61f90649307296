//! `rbacproof check`.

use std::path::PathBuf;

use rbacproof_rbac::Diagnostic;

use crate::exit::Exit;
use crate::{console, input};

/// Read manifests
#[derive(clap::Args)]
pub(crate) struct Args {
    manifests: Vec<PathBuf>,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit, Diagnostic> {
        let manifests = input::manifests(&self.manifests, None)?;
        console::print(&format!("read {} RBAC objects\n", manifests.rbac().len()))?;
        Ok(Exit::Unknown)
    }
}
