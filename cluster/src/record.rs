//! Takes a protocol from a running program, faults included.
//!
//! A `Plane` is an API server that is thrown away. The program reaches it through a `Proxy`, which
//! notes each call and can give one a fault. A `Runner` onboards one tenant after another, and
//! [`rbacproof_learn::recorded`] turns what was seen into a protocol, which `verify` holds to the runs.

mod install;
mod plane;
mod process;
mod proxy;
mod report;
mod runner;
mod verify;
mod wire;

use std::ffi::OsString;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

pub use rbacproof_learn::recorded::Fault;
use rbacproof_learn::recorded::Study;
use rbacproof_model::{Faults, Protocol};
use rbacproof_rbac::Manifests;
use rbacproof_source::Diagnostic;

use plane::Plane;
pub use report::Recorded;
use runner::Runner;

/// Two runs show which names and which order vary.
const FAULTLESS_RUNS: usize = 2;

/// What to record.
#[derive(Clone, Debug, Default)]
pub struct Scenario {
    /// The program and its arguments.
    pub program: Vec<OsString>,
    /// Who the program is in production.
    pub user: String,
    /// A command for `sh` that asks for the tenant named in `TENANT`.
    pub trigger: String,
    /// A command for `sh` that exits 0 once that tenant is ready.
    pub ready: String,
    /// How long the program may go without a new call before it counts as stuck.
    pub patience: Duration,
    /// The faults to try.
    pub faults: Vec<Fault>,
    /// If not empty, only the calls whose description holds one of these texts get faults.
    pub only: Vec<String>,
    /// A protocol to compare with the runs.
    pub against: Option<Protocol>,
}

/// What a recording tells while it runs.
pub enum Notice<'a> {
    /// Something is wrong, and it goes on.
    Warning(&'a Diagnostic),
    /// What it does now, and about how long it has left.
    Progress(&'a str, Option<Duration>),
}

/// Why a recording gave no protocol.
#[derive(Debug)]
pub enum Failure {
    /// The input or the machine is at fault.
    Input(Diagnostic),
    /// The tenant never got ready without a fault, or the recording was interrupted.
    Undecided(Diagnostic),
}

impl From<Diagnostic> for Failure {
    fn from(error: Diagnostic) -> Self {
        Self::Input(error)
    }
}

/// Runs the scenario without faults, and then once for each call and fault. No process outlives it.
///
/// # Errors
///
/// If there is no protocol to give.
pub fn record(
    scenario: &Scenario,
    manifests: &Manifests,
    interrupt: &Arc<AtomicBool>,
    notify: &dyn Fn(Notice),
) -> Result<Recorded, Failure> {
    let progress = |doing: &str| notify(Notice::Progress(doing, None));
    progress("starting an API server");
    let plane = Plane::start(interrupt)?;
    for warning in install::manifests(&plane.client, manifests, &scenario.user)? {
        notify(Notice::Warning(&warning));
    }
    let mut runner = Runner::new(scenario, &plane, interrupt)?;
    let (mut faultless, mut pace) = (Vec::new(), Duration::ZERO);
    for number in 1..=FAULTLESS_RUNS {
        progress(&format!("run {number} of {FAULTLESS_RUNS} without a fault"));
        let started = Instant::now();
        faultless.push(runner.run_without_fault()?);
        pace = started.elapsed();
    }
    let mut study = Study::new(&scenario.user, &faultless)?;
    for warning in study.log().warnings() {
        notify(Notice::Warning(&warning));
    }

    let calls = Arc::new(study.calls().clone());
    let plan = plan(scenario, &study)?;
    // A run with a refused call usually gets stuck, and so waits out the whole patience.
    let estimate = |runs: &[(Fault, usize, String)]| -> Duration {
        let waits = runs.iter().filter(|(fault, ..)| *fault == Fault::Refused);
        runs.iter()
            .map(|_| pace)
            .chain(waits.map(|_| scenario.patience))
            .sum()
    };
    let started = Instant::now();
    for (done, (fault, number, call)) in plan.iter().enumerate() {
        let (past, rest) = plan.split_at(done);
        let slowdown = (started.elapsed() + pace).div_duration_f64(estimate(past) + pace);
        let doing = format!(
            "fault {} of {}: {call}, {}",
            done + 1,
            plan.len(),
            fault.name()
        );
        notify(Notice::Progress(
            &doing,
            Some(estimate(rest).mul_f64(slowdown)),
        ));
        study.trials.push(runner.run_with(*fault, *number, &calls)?);
    }
    drop(runner);
    drop(plane);

    progress("checking the protocol against the runs");
    let compare = |protocol: &Protocol| verify::compare(&study, manifests, protocol, interrupt);
    let own = compare(&study.draft(Faults::NONE)?.protocol("<recorded>")?)?;
    let against = scenario.against.as_ref().map(compare).transpose()?;
    plane::heed(interrupt)?;
    let protocol = study.draft(own.unexplained)?.to_yaml();
    Ok(Recorded::new(&study, protocol, own, against))
}

/// Each run to make: the fault, and the number and description of its call.
fn plan(scenario: &Scenario, study: &Study) -> Result<Vec<(Fault, usize, String)>, Diagnostic> {
    let words: Vec<_> = study.calls().iter().map(|call| call.to_string()).collect();
    let is_unmatched = |part: &&String| !words.iter().any(|call| call.contains(*part));
    if let Some(part) = scenario.only.iter().find(is_unmatched) {
        let calls: String = words.iter().map(|call| format!("\n  {call}")).collect();
        return Err(
            Diagnostic::error(format!("no call of the program has `{part}` in it"))
                .help(format!("its calls are:{calls}")),
        );
    }
    let mut plan = Vec::new();
    for (number, (call, words)) in study.calls().iter().zip(words).enumerate() {
        if scenario.only.is_empty() || scenario.only.iter().any(|part| words.contains(part)) {
            let faults = Fault::ALL
                .into_iter()
                .filter(|fault| scenario.faults.contains(fault) && call.can_suffer(*fault));
            plan.extend(faults.map(|fault| (fault, number, words.clone())));
        }
    }
    Ok(plan)
}
