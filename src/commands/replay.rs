//! `rbacproof replay`.

use clap::builder::Resettable;
use rbacproof_source::Diagnostic;

use super::output::Review;
use super::search::Search;
use crate::exit::Exit;
use crate::input::problem::Problem;

const EXAMPLE: &str = "\
Example:
  tools/control-plane up /tmp/plane 16443
  rbacproof replay deploy/ --protocol onboarding.yaml --kubeconfig /tmp/plane/kubeconfig

It writes to the cluster, and removes what it created. Prefer one that can be thrown away.

Exit codes: 0 every step and object agrees, 1 one differs or a step is a fault, 2 bad input, usage or cluster,
3 interrupted, or the check found no run.";

/// Play a counterexample, or a run of a proof, on a real API server, and compare the answers and the objects
#[derive(clap::Args)]
#[command(
    after_help = EXAMPLE,
    mut_arg("kubeconfig", |arg| arg.required(true).requires(Resettable::Reset).help("The kubeconfig of an admin of the cluster to write to")),
    mut_arg("context", |arg| arg.requires(Resettable::Reset))
)]
#[cfg_attr(
    not(feature = "cluster"),
    allow(dead_code, reason = "only `--help` shows them")
)]
pub(crate) struct Args {
    #[command(flatten)]
    problem: Problem,

    /// Whose counterexample to play [default: the first goal or invariant that has one]
    #[arg(long, value_name = "NAME")]
    property: Option<String>,

    /// Count a run that leaves objects behind as a counterexample
    #[arg(long)]
    strict: bool,

    /// List what would be done, and write nothing
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    review: Review,

    #[command(flatten)]
    search: Search,
}

#[cfg(not(feature = "cluster"))]
impl Args {
    pub(crate) fn run(self) -> Result<Exit, Diagnostic> {
        Err(crate::input::cluster::not_built("replay"))
    }
}

#[cfg(feature = "cluster")]
mod with_cluster {
    use std::sync::atomic::Ordering;

    use indicatif::ProgressBar;
    use rbacproof_cluster::replay::{Choice, Replay};
    use rbacproof_source::printable;
    use rbacproof_traces::Acceptance;

    use super::{Args, Diagnostic, Exit};
    use crate::commands::output::Sink;
    use crate::console;
    use crate::signal::{LAST_WORDS, interrupt};

    impl Args {
        pub(crate) fn run(mut self) -> Result<Exit, Diagnostic> {
            let cluster = &mut self.problem.cluster;
            if cluster.kubernetes.is_none() && !cluster.is_read {
                cluster.kubernetes = Some(rbacproof_cluster::release(&cluster.connection())?);
            }
            let inputs = self.problem.manifests.iter().chain(&self.problem.protocol);
            let (sink, reviewed) = self.review.open(inputs)?;
            let setup = self.problem.setup()?;
            let findings = self.search.run(|mut options| {
                options.strict = self.strict;
                options.diagnosis = false;
                rbacproof_properties::check(&setup, &options)
            })?;
            let Some(choice) = Choice::new(&findings, self.property.as_deref())? else {
                let error = Diagnostic::error("the check found no run with a call to replay");
                console::report(&error.help("`rbacproof check` says why"));
                return Ok(Exit::Unknown);
            };
            let replay = Replay::prepare(&self.problem.cluster.connection(), &findings, &choice)?;
            if self.dry_run {
                return sink.answer(replay.dry_run().answer());
            }
            Self::play(replay, sink, &reviewed)
        }

        fn play(replay: Replay, sink: Sink, reviewed: &[Acceptance]) -> Result<Exit, Diagnostic> {
            LAST_WORDS.get_or_init(|| {
                Diagnostic::error("the replay was ended before it had cleaned up")
                    .help(replay.removal_help())
            });
            let (interrupt, spinner) = (interrupt(), ProgressBar::new_spinner());
            let played = replay.play(&interrupt, |doing| {
                spinner.set_message(printable(doing).into_owned())
            });
            spinner.finish_and_clear();
            let exit = match played.report {
                Ok(report) => sink.answer(report.answer(reviewed)),
                Err(error) => {
                    console::report(&error);
                    Ok(if interrupt.load(Ordering::Relaxed) {
                        Exit::Unknown
                    } else {
                        Exit::BadInput
                    })
                }
            };
            played.cleanup.and(exit)
        }
    }
}
