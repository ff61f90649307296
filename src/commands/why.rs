//! `rbacproof why`.

use std::path::PathBuf;

use rbacproof_learn::{Refusal, Refusals};
use rbacproof_model::Setup;
use rbacproof_properties::check;
use rbacproof_source::Diagnostic;
use rbacproof_traces::{Acceptance, Answer, LogFindings, Logged};

use super::output::Review;
use super::search::Search;
use crate::exit::Exit;
use crate::input::cluster::Cluster;
use crate::input::one_stdin;
use crate::{console, file};

/// Find the API server's refusals in a log, and say what would have allowed each
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl logs deploy/operator | rbacproof why - -f chart/ -n platform
  helm upgrade app ./chart 2>&1 | rbacproof why -

Exit codes: 0 the log has no refusal, or the manifests now allow each; 1 a refusal stands;
2 bad usage, or a log that is empty or not text; 3 a line says forbidden and was not understood.")]
pub(crate) struct Args {
    /// Any text, plain or gzip, or `-` for standard input
    #[arg(value_name = "LOG", required = true)]
    logs: Vec<PathBuf>,

    /// The manifests that should allow the calls: files, folders or charts
    #[arg(short = 'f', long = "filename", value_name = "MANIFESTS", num_args = 1..)]
    files: Vec<PathBuf>,

    /// The namespace of the objects that name none
    #[arg(short, long, value_name = "NS")]
    namespace: Option<String>,

    /// Write what the standing refusals need to this file, as a protocol
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    save_protocol: Option<PathBuf>,

    #[command(flatten)]
    cluster: Cluster,

    #[command(flatten)]
    review: Review,

    #[command(flatten)]
    search: Search,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit, Diagnostic> {
        let inputs = self.logs.iter().chain(&self.files);
        one_stdin(inputs.clone())?;
        file::probe_protocol(self.save_protocol.as_deref())?;
        self.review
            .answer(inputs, |reviewed| self.explain(reviewed))
    }

    fn explain(&self, reviewed: &[Acceptance]) -> Result<Answer, Diagnostic> {
        // A mistake in the manifests should not have to wait for a long log.
        let manifests = self
            .cluster
            .manifests(&self.files, self.namespace.as_deref())?;
        manifests.warnings().iter().for_each(console::report);
        let found = Refusals::read(&self.logs)?;
        let overflow = found.overflow().inspect(console::report);

        let (policy, release) = (manifests.policy(), manifests.release());
        let mut refusals = found.under(&policy, manifests.catalog());
        let log = LogFindings {
            refusals: refusals.iter().map(logged).collect(),
            overflows: overflow.is_some(),
            unread: found.unread().count,
            first_unread: found.unread().first.clone(),
        };
        // The fix grants nothing for a refusal that is accepted.
        refusals.retain(|refusal| {
            let id = logged(refusal).id();
            reviewed.iter().all(|it| it.id != id)
        });
        let findings = Refusal::draft(&refusals).map(|draft| {
            if let Some(path) = &self.save_protocol {
                file::write(path, &draft.to_yaml())?;
            }
            let setup = Setup::new(draft.protocol("<refusals>")?, manifests);
            self.search.run(|options| check(&setup, &options))
        });
        let findings = findings.transpose()?;

        let has_manifests = self.cluster.is_read || !self.files.is_empty();
        let policy = has_manifests.then_some(&policy);
        Ok(log
            .answer(findings.as_ref(), policy, reviewed)
            .for_release(release))
    }
}

fn logged(refusal: &Refusal) -> Logged {
    Logged {
        message: refusal.sightings.message.clone(),
        file: refusal.sightings.file.clone(),
        line: refusal.sightings.line,
        count: refusal.sightings.count,
        user: refusal.user.clone(),
        needs: refusal.needs.clone(),
        is_escalation: refusal.is_escalation,
        stands: refusal.stands,
        note: refusal.note.clone(),
    }
}
