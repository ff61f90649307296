//! `rbacproof record`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use rbacproof_learn::recorded::Fault;
use rbacproof_source::Diagnostic;

use super::output::Review;
use crate::exit::Exit;
use crate::input;

const EXAMPLE: &str = r#"Example:
  rbacproof record config/ --as system:serviceaccount:platform:operator \
    --trigger 'kubectl create namespace $TENANT' --ready 'kubectl -n $TENANT get secret token' \
    -- bin/manager > protocol.yaml

It starts an API server of its own, from the etcd and kube-apiserver in $KUBEBUILDER_ASSETS or on the PATH.

Exit codes: 0 the tenant got ready in every run, 1 the program stuck under a transient fault or `--against`
promises too much, 2 bad input or usage, 3 interrupted, never ready even without a fault, or `--against`
has no verdict."#;

/// Run a program against a throw-away API server, with and without faults, and print its protocol
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
#[cfg_attr(
    not(all(feature = "cluster", unix)),
    allow(dead_code, reason = "only `--help` shows them")
)]
pub(crate) struct Args {
    /// What the program needs installed, such as its CRDs: files, folders or a chart
    #[arg(value_name = "MANIFESTS", required = true)]
    manifests: Vec<PathBuf>,

    /// The namespace of the objects that name none
    #[arg(short, long, value_name = "NS")]
    namespace: Option<String>,

    /// Who the program is in production
    #[arg(long = "as", value_name = "USER", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    user: String,

    /// A shell command that asks for the tenant named in $TENANT
    #[arg(long, value_name = "COMMAND")]
    trigger: String,

    /// A shell command that exits 0 once that tenant is ready
    #[arg(long, value_name = "COMMAND")]
    ready: String,

    /// How long the program may go without a new call before it counts as stuck
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = patience)]
    patience: Duration,

    /// The faults to try: some of `refused,failed,lost,killed`, or `all`, or `none`. As in `check`,
    /// `errors` is `failed,lost` and `restarts` is `killed`
    #[arg(long, value_name = "LIST", default_value = "all", value_parser = faults)]
    faults: Faults,

    /// Give faults only to the calls with this text in them, such as `secrets`. Can be repeated
    #[arg(long = "only-calls", visible_alias = "only", value_name = "TEXT")]
    only: Vec<String>,

    /// Also exit 1 if this protocol lacks a call, or is proved where the program stuck
    #[arg(long, value_name = "NAME|FILE")]
    against: Option<PathBuf>,

    /// Set a parameter of that protocol
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = input::assignment, requires = "against")]
    parameters: Vec<(String, String)>,

    #[command(flatten)]
    charts: input::charts::Charts,

    #[command(flatten)]
    review: Review,

    /// The program and its arguments. It must find its cluster through $KUBECONFIG
    #[arg(value_name = "PROGRAM", last = true, required = true, help_heading = None)]
    program: Vec<OsString>,
}

/// One value of `--faults`. Under the name `Vec`, clap would take it for several.
type Faults = Vec<Fault>;

fn faults(list: &str) -> Result<Faults, String> {
    let fault = |word: &str| {
        let found = Fault::ALL.into_iter().find(|it| it.name() == word.trim());
        found.ok_or_else(|| format!("`{word}` is none of refused, failed, lost and killed"))
    };
    match list {
        "all" => Ok(Fault::ALL.to_vec()),
        "none" => Ok(Vec::new()),
        _ => {
            let list = list
                .replace("errors", "failed,lost")
                .replace("restarts", "killed");
            list.split(',').map(fault).collect()
        }
    }
}

fn patience(text: &str) -> Result<Duration, String> {
    let allowed = Duration::from_millis(1)..=Duration::from_hours(1);
    let patience = Some(input::duration(text)?).filter(|it| allowed.contains(it));
    patience.ok_or_else(|| "expected a time above zero and up to an hour".to_owned())
}

#[cfg(not(all(feature = "cluster", unix)))]
impl Args {
    pub(crate) fn run(self) -> Result<Exit, Diagnostic> {
        Err(
            Diagnostic::error("`record` is not in this build of rbacproof").help(
                "build it for Linux or macOS with the feature `cluster`, which is on by default",
            ),
        )
    }
}

#[cfg(all(feature = "cluster", unix))]
impl Args {
    pub(crate) fn run(self) -> Result<Exit, Diagnostic> {
        use rbacproof_cluster::record::{Failure, Notice, Scenario, record};

        use crate::console;

        let inputs = self.manifests.iter().chain(&self.against);
        let (mut sink, reviewed) = self.review.open(inputs)?;
        // Standard output is for the protocol.
        sink.uses_stderr = true;
        let manifests = input::manifests(&self.charts, &self.manifests, self.namespace.as_deref())?;
        let mut scenario = Scenario::default();
        let against = self
            .against
            .map(|path| input::protocol::read(&path, &self.parameters));
        scenario.against = against.transpose()?;
        (scenario.program, scenario.user) = (self.program, self.user);
        (scenario.trigger, scenario.ready) = (self.trigger, self.ready);
        (scenario.patience, scenario.faults, scenario.only) =
            (self.patience, self.faults, self.only);

        let spinner = indicatif::ProgressBar::new_spinner();
        let notify = |notice: Notice| match notice {
            Notice::Warning(warning) => spinner.suspend(|| console::report(warning)),
            Notice::Progress(doing, left) => {
                let left = left
                    .map(|left| humantime::format_duration(Duration::from_secs(left.as_secs())));
                let line = left.map_or_else(
                    || doing.to_owned(),
                    |left| format!("{doing} (about {left} left)"),
                );
                if spinner.is_hidden() {
                    console::note(&line);
                }
                spinner.set_message(rbacproof_source::printable(&line).into_owned());
            }
        };
        let outcome = record(&scenario, &manifests, &crate::signal::interrupt(), &notify);
        spinner.finish_and_clear();
        match outcome {
            Ok(recorded) => {
                console::print(recorded.protocol())?;
                sink.answer(recorded.answer(&reviewed))
            }
            Err(Failure::Undecided(error)) => {
                console::report(&error);
                Ok(Exit::Unknown)
            }
            Err(Failure::Input(error)) => Err(error),
        }
    }
}
