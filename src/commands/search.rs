//! The arguments that bound a search, and what a user sees and can do while it runs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar};
use rbacproof_properties::Options;

use crate::input::{duration, positive};
use crate::signal::interrupt;

/// A search that takes no longer than this shows no progress.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Search")]
#[group(skip)]
pub(crate) struct Search {
    /// Give up after this many states [default: 10000000, or 3 GB]
    #[arg(long, value_name = "N", value_parser = positive)]
    max_states: Option<usize>,

    /// Give up after this long, such as `90s` or `5m`
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,

    /// Explore every interleaving of every tenant, even where that cannot change the verdict
    #[arg(long)]
    no_reduction: bool,
}

impl Search {
    /// Runs `work` with these bounds, showing progress on a terminal. Ctrl-C makes it give up.
    pub(crate) fn run<T>(&self, work: impl FnOnce(Options) -> T) -> T {
        let started = Instant::now();
        let spinner = ProgressBar::new_spinner();
        let shown = spinner.clone();

        let options = Options {
            reduction: !self.no_reduction,
            max_states: self.max_states,
            deadline: self
                .timeout
                .and_then(|timeout| started.checked_add(timeout)),
            interrupt: interrupt(),
            progress: Some(Arc::new(move |states| {
                if started.elapsed() > PATIENCE {
                    shown.set_message(format!(
                        "{} states after {} s (Ctrl-C stops)",
                        HumanCount(states as u64),
                        started.elapsed().as_secs()
                    ));
                }
            })),
            ..Options::default()
        };
        let result = work(options);
        spinner.finish_and_clear();
        result
    }
}
