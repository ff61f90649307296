//! One run: start the program, ask for a tenant, wait until it is ready, and clear up.

use std::ffi::OsStr;
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rbacproof_learn::recorded::{Calls, Fault, Sender, Trial};
use rbacproof_rbac::User;
use rbacproof_source::Diagnostic;
use serde_json::json;

use super::plane::{Plane, heed, write_kubeconfig};
use super::process::{Process, lock};
use super::proxy::{Proxy, Tape};
use super::{Failure, Scenario, install};

const TICK: Duration = Duration::from_millis(20);
/// How long the program may take to make its first call, and the trigger to end.
const START_LIMIT: Duration = Duration::from_secs(30);
/// With no new call for this long, the program has started, or has done its work.
const QUIET: Duration = Duration::from_millis(400);
/// How long a run goes on after the tenant is ready, to see the calls that follow.
const LINGER: Duration = Duration::from_millis(1500);
/// The pause before a program that has exited is started again, and between two tries of `ready`.
const PAUSE: Duration = Duration::from_millis(500);
/// A program that keeps making new calls gets this many times the patience.
const PATIENCE_FACTOR: u32 = 20;

pub(super) struct Runner<'a> {
    scenario: &'a Scenario,
    plane: &'a Plane,
    interrupt: &'a AtomicBool,
    proxy: Proxy,
    runs: usize,
}

impl<'a> Runner<'a> {
    pub(super) fn new(
        scenario: &'a Scenario,
        plane: &'a Plane,
        interrupt: &'a AtomicBool,
    ) -> Result<Self, Diagnostic> {
        let (proxy, user) = (
            Proxy::start(&plane.connection)?,
            User::named(&scenario.user),
        );
        let home = user.service_account().map_or("default", |(home, _)| home);
        for (file, sender, namespace) in [
            ("program", Sender::Program, home),
            ("trigger", Sender::Trigger, "default"),
        ] {
            let cluster = json!({"server": proxy.url(sender)});
            write_kubeconfig(
                &plane.folder.path().join(file),
                cluster,
                "unused",
                namespace,
            )?;
        }
        Ok(Self {
            scenario,
            plane,
            interrupt,
            proxy,
            runs: 0,
        })
    }

    /// Onboards a new tenant while `fault` strikes call `number`. If that takes calls which no other
    /// run made, a second run shows whether the program can do without them, and if so stands for both.
    pub(super) fn run_with(
        &mut self,
        fault: Fault,
        number: usize,
        calls: &Arc<Calls>,
    ) -> Result<Trial, Failure> {
        let tape = |refuses_extras| {
            let mut tape = Tape {
                calls: Some(Arc::clone(calls)),
                ..Tape::default()
            };
            (tape.trial.fault, tape.trial.refuses_extras) = (Some((fault, number)), refuses_extras);
            tape
        };
        let first = self.run(tape(false))?;
        let is_extra = |exchange| calls.is_extra(exchange, &first.tenant);
        if !first.is_ready || !first.exchanges.iter().any(is_extra) {
            return Ok(first);
        }
        let second = self.run(tape(true))?;
        Ok(if second.is_ready && second.struck.is_some() {
            second
        } else {
            first
        })
    }

    /// Onboards a new tenant with no fault. It is an error if that does not get ready.
    pub(super) fn run_without_fault(&mut self) -> Result<Trial, Failure> {
        self.run(Tape::default())
    }

    fn run(&mut self, mut tape: Tape) -> Result<Trial, Failure> {
        self.runs += 1;
        let tenant = format!("tenant{:03}", self.runs);
        tape.trial.tenant.clone_from(&tenant);
        let has_fault = tape.trial.fault.is_some();
        let tape = self.proxy.load(tape);
        let mut run = Run {
            runner: self,
            tape: &tape,
            tenant: &tenant,
            has_fault,
            program: Some(self.start_program()?),
            started: Instant::now(),
            exited: None,
        };
        let is_ready = run.onboard()?;
        drop(run);

        let created = lock(&tape).created.clone();
        install::remove(&self.plane.client, &created)?;
        let mut trial = lock(&tape).trial.clone();
        trial.is_ready = is_ready;
        Ok(trial)
    }

    /// A command that knows no cluster but the one in this kubeconfig.
    fn command(&self, program: &OsStr, kubeconfig: &str) -> Command {
        let (mut command, folder) = (Command::new(program), self.plane.folder.path());
        command
            .env("KUBECONFIG", folder.join(kubeconfig))
            .env("KUBECACHEDIR", folder.join("cache"));
        // With these a client would take the cluster that it runs in, or that Helm is pointed at.
        let is_foreign = |name: &str| {
            ["KUBERNETES_SERVICE_", "KUBERNETES_MASTER", "HELM_KUBE"]
                .iter()
                .any(|start| name.starts_with(start))
        };
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_foreign))
        {
            command.env_remove(name);
        }
        for name in ["NO_PROXY", "no_proxy"] {
            let hosts = std::env::var(name)
                .into_iter()
                .chain(["127.0.0.1".to_owned()]);
            command.env(name, Vec::from_iter(hosts).join(","));
        }
        command
    }

    fn start_program(&self) -> Result<Process, Diagnostic> {
        let words = self.scenario.program.split_first();
        let (program, arguments) =
            words.ok_or_else(|| Diagnostic::error("there is no program to record"))?;
        let mut command = self.command(program, "program");
        command.args(arguments);
        Process::start(command)
    }
}

struct Run<'a> {
    runner: &'a Runner<'a>,
    tape: &'a Mutex<Tape>,
    tenant: &'a str,
    has_fault: bool,
    program: Option<Process>,
    /// When the program was last started, and when it was seen to have exited since.
    started: Instant,
    exited: Option<Instant>,
}

impl Run<'_> {
    /// Whether the tenant gets ready.
    fn onboard(&mut self) -> Result<bool, Failure> {
        let scenario = self.runner.scenario;
        self.wait(START_LIMIT, |run| {
            run.is_quiet(QUIET) || !lock(run.tape).trial.restarts.is_empty()
        })?;
        if self.runner.runs == 1 && self.finish(&scenario.ready, "admin", START_LIMIT)?.is_ok() {
            let error =
                Diagnostic::error("the `--ready` command succeeds before the tenant is asked for");
            return Err(error
                .help("make it fail until the program has done its work for `$TENANT`")
                .into());
        }
        // A trigger may wait for the program, and so fail under a fault.
        if let Err(output) = self.finish(&scenario.trigger, "trigger", START_LIMIT)?
            && !self.has_fault
        {
            return Err(
                Diagnostic::error("the `--trigger` command failed, or did not end")
                    .help(output)
                    .into(),
            );
        }
        let asked = Instant::now();
        loop {
            let is_last = self.is_stuck(asked);
            let news = lock(self.tape).last_news;
            match self.finish(&scenario.ready, "admin", scenario.patience.max(LINGER * 4))? {
                Ok(()) => break,
                Err(_) if is_last && self.has_fault => return Ok(false),
                Err(output) if is_last => return Err(self.never_ready(&output)),
                Err(_) => {}
            }
            // Each try costs a process, so the next waits for the program to have done something.
            self.wait(PAUSE * 2, |run| {
                (lock(run.tape).last_news != news && run.is_quiet(TICK * 5)) || run.is_stuck(asked)
            })?;
        }
        self.wait(LINGER, |run| {
            let tape = lock(run.tape);
            let has_shown = match tape.trial.fault {
                None => false,
                Some((Fault::Refused, _)) => tape.trial.struck.is_some(),
                Some(_) => tape.is_retried,
            };
            drop(tape);
            has_shown && run.is_quiet(QUIET)
        })?;
        Ok(true)
    }

    fn never_ready(&self, output: &str) -> Failure {
        let calls = lock(self.tape).distinct.len();
        let advice = match calls {
            0 => "the program made no call: does it read `KUBECONFIG`?",
            _ => "if the program only needs more time, raise `--patience`",
        };
        let own = self
            .program
            .iter()
            .map(|it| it.last_words("the program") + "\n");
        let help = format!("{advice}\n{}{output}", String::from_iter(own));
        Failure::Undecided(
            Diagnostic::error("the tenant never got ready, though there was no fault").help(help),
        )
    }

    fn is_quiet(&self, time: Duration) -> bool {
        lock(self.tape)
            .last_news
            .is_some_and(|news| news.elapsed() >= time)
    }

    /// The time that a killed program takes to start again does not count.
    fn is_stuck(&self, asked: Instant) -> bool {
        let (tape, patience) = (lock(self.tape), self.runner.scenario.patience);
        let is_starting = tape.trial.restarts.len() == 1
            && tape.distinct.is_empty()
            && self.started.elapsed() < START_LIMIT;
        let since = tape.last_news.map_or(asked, |news| news.max(asked));
        (!is_starting && since.elapsed() >= patience)
            || asked.elapsed() >= START_LIMIT + patience * PATIENCE_FACTOR
    }

    /// Runs one of the scenario's commands. The inner error has its output.
    fn finish(
        &mut self,
        script: &str,
        kubeconfig: &str,
        limit: Duration,
    ) -> Result<Result<(), String>, Failure> {
        let mut command = self.runner.command("sh".as_ref(), kubeconfig);
        command.args(["-c", script]).env("TENANT", self.tenant);
        let mut shell = Process::start(command)?;
        self.wait(limit, |_| shell.status().is_some())?;
        Ok(match shell.status() {
            Some(status) if status.success() => Ok(()),
            _ => Err(shell.last_words(&format!("`{}`", rbacproof_source::printable(script)))),
        })
    }

    /// Waits until `is_over`, or for `limit`. Meanwhile it keeps the program running, as a kubelet would.
    fn wait(
        &mut self,
        limit: Duration,
        mut is_over: impl FnMut(&Self) -> bool,
    ) -> Result<(), Failure> {
        let started = Instant::now();
        while !is_over(self) && started.elapsed() < limit {
            heed(self.runner.interrupt)?;
            if self
                .program
                .as_mut()
                .is_some_and(|it| it.status().is_some())
            {
                self.exited.get_or_insert_with(Instant::now);
            }
            let is_doomed = lock(self.tape).is_doomed;
            if is_doomed || self.exited.is_some_and(|exited| exited.elapsed() >= PAUSE) {
                self.restart()?;
            }
            std::thread::sleep(TICK);
        }
        Ok(())
    }

    fn restart(&mut self) -> Result<(), Diagnostic> {
        self.program = None;
        let mut tape = lock(self.tape);
        let place = tape.trial.exchanges.len();
        tape.trial.restarts.push(place);
        tape.is_doomed = false;
        // Only the first restart resets the timeout. Otherwise a program that keeps crashing would never
        // count as stuck.
        if tape.trial.restarts.len() == 1 {
            tape.distinct.clear();
        }
        // The new process would wait for the old one's Lease to run out.
        let is_lease = |path: &String| path.starts_with("/apis/coordination.k8s.io/");
        let leases: Vec<_> = tape
            .created
            .iter()
            .filter(|path| is_lease(path))
            .cloned()
            .collect();
        drop(tape);
        install::remove(&self.runner.plane.client, &leases)?;
        self.program = Some(self.runner.start_program()?);
        (self.started, self.exited) = (Instant::now(), None);
        Ok(())
    }
}
