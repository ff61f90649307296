//! Learns a protocol from runs of a program behind a proxy, some of them under a fault.
//!
//! The runs without a fault are folded as an audit log is. Each other run shows what the program
//! does when one call goes wrong.

mod exchange;
mod habits;

use std::fmt;

use rbacproof_model::build::{Draft, Guess};
use rbacproof_model::{Faults, Protocol};
use rbacproof_rbac::Request;
use rbacproof_source::Diagnostic;

use crate::fold::for_tenant;
use crate::generated::{self, SOME};
use crate::observed::{Form, Observed};
use crate::{Focus, Log, Unaccounted, drift};
pub use exchange::{Exchange, Sender};

const HEADER: [&str; 3] = [
    "Recorded from the program. Each `onError` and `onExists` is what it did under a fault, and a step is",
    "in a task of its own if it was made while another was refused. The paths that no run took are missing,",
    "and so are the bodies of writes, except to roles and bindings.",
];

/// What goes wrong with one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fault {
    /// The call gets 403 each time. This is the only fault that is not transient.
    Refused,
    /// It gets 500 once, and has no effect.
    Failed,
    /// It takes effect, and gets 500 once all the same.
    Lost,
    /// It takes effect, and the program is killed before it has the answer.
    Killed,
}

impl Fault {
    /// Every fault.
    pub const ALL: [Self; 4] = [Self::Refused, Self::Failed, Self::Lost, Self::Killed];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Refused => "refused",
            Self::Failed => "failed",
            Self::Lost => "lost",
            Self::Killed => "killed",
        }
    }

    /// The model's kind of fault that it is one of.
    pub fn kind(self) -> Faults {
        let mut kind = Faults::NONE;
        kind.errors = matches!(self, Self::Failed | Self::Lost);
        kind.restarts = self == Self::Killed;
        kind
    }
}

/// One run of the program, for one tenant.
#[derive(Clone, Debug, Default)]
pub struct Trial {
    /// The name of the tenant.
    pub tenant: String,
    /// The fault, and the number of its call among the [`Calls`].
    pub fault: Option<(Fault, usize)>,
    /// Whether every [extra](Calls::is_extra) call is refused as well.
    pub refuses_extras: bool,
    /// In the order in which they reached the proxy.
    pub exchanges: Vec<Exchange>,
    /// The place of the exchange that the fault first struck.
    pub struck: Option<usize>,
    /// The number of exchanges at each time that the program was started again.
    pub restarts: Vec<usize>,
    /// Whether the tenant got ready.
    pub is_ready: bool,
}

/// The different calls that the program makes when nothing goes wrong, in order.
#[derive(Clone, Debug)]
pub struct Calls {
    patterns: Vec<Observed>,
    users: Vec<String>,
    tenant: String,
}

/// One of the [`Calls`]. It displays as a protocol would name it.
pub struct KnownCall<'a>(&'a Observed, &'a str);

impl Calls {
    /// Each call, by its number.
    pub fn iter(&self) -> impl Iterator<Item = KnownCall<'_>> {
        self.patterns
            .iter()
            .map(|call| KnownCall(call, &self.tenant))
    }

    /// The number of the call that the program makes in `exchange`, for `tenant`.
    pub fn position(&self, exchange: &Exchange, tenant: &str) -> Option<usize> {
        self.find(&self.observed(exchange, tenant)?)
    }

    /// Whether the program makes a call in `exchange` that no run without a fault had. Events and
    /// discovery do not count.
    pub fn is_extra(&self, exchange: &Exchange, tenant: &str) -> bool {
        self.observed(exchange, tenant).is_some_and(|call| {
            let object = &call.address;
            !object.resource.is_empty() && !object.is_event() && self.find(&call).is_none()
        })
    }

    fn observed(&self, exchange: &Exchange, tenant: &str) -> Option<Observed> {
        Some(for_tenant(
            &exchange.call(&self.users)?,
            tenant,
            &self.tenant,
        ))
    }

    fn find(&self, call: &Observed) -> Option<usize> {
        let (object, numbered) = (&call.address, self.patterns.iter().enumerate());
        let fitting = numbered.filter(|(_, known)| {
            let (name, namespace) = (&known.address.name, &known.address.namespace);
            let has_stem = generated::stem(name).is_some_and(|stem| object.name.starts_with(stem));
            is_alike(known, call)
                && (*namespace == object.namespace
                    || (namespace == SOME && !object.namespace.is_empty()))
                && (*name == object.name || name == SOME || has_stem)
        });
        let best = fitting.min_by_key(|(_, known)| known.address != *object);
        best.map(|(number, _)| number)
    }
}

/// Whether two calls differ only in their object's name and namespace, and in what they send.
fn is_alike(a: &Observed, b: &Observed) -> bool {
    (a.user, &a.form, &a.subresource) == (b.user, &b.form, &b.subresource)
        && a.verb.authorized_as() == b.verb.authorized_as()
        && a.address.is(&b.address.api_group, &b.address.resource)
}

impl KnownCall<'_> {
    /// What the authorizer is asked.
    pub fn request(&self) -> Request {
        self.0.request()
    }

    /// Whether the fault needs a run of its own. For a read, `Lost` is the same as `Failed`, and `Killed` is
    /// the same as being killed after the write before it.
    pub fn can_suffer(&self, fault: Fault) -> bool {
        let writes = self.0.verb.has_body() || self.0.removes();
        matches!(fault, Fault::Refused | Fault::Failed)
            || (writes
                && self.0.form == Form::Plain
                && !self.0.is_review()
                && !self.0.address.is_event())
    }
}

impl fmt::Display for KnownCall<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut call = for_tenant(self.0, self.1, "$tenant");
        if generated::stem(&call.address.name) == Some("") {
            call.address.name.clear();
        }
        f.write_str(&drift::describe(&call))
    }
}

/// All the runs of one program.
pub struct Study {
    user: String,
    log: Log,
    calls: Calls,
    /// The runs under a fault.
    pub trials: Vec<Trial>,
}

impl Study {
    /// Begins with runs in which nothing went wrong. `user` is who the program is in production.
    ///
    /// # Errors
    ///
    /// If they show no call for the tenant.
    pub fn new(user: &str, faultless: &[Trial]) -> Result<Self, Diagnostic> {
        let log = read(user, faultless, |_| true)?;
        let onboarding = log.onboarding()?;
        let recording = &onboarding.run.recording;
        let mut calls = Calls {
            patterns: Vec::new(),
            users: recording.users.keys().cloned().collect(),
            tenant: recording.focus.tenant.clone(),
        };
        for (call, _) in &onboarding.calls {
            if !calls
                .patterns
                .iter()
                .any(|known| is_alike(known, call) && known.address == call.address)
            {
                calls.patterns.push(call.clone());
            }
        }
        // An impersonation, and the list that a watch begins with, are no requests of their own.
        let sent = faultless.iter().flat_map(|trial| {
            trial
                .exchanges
                .iter()
                .filter_map(|exchange| calls.position(exchange, &trial.tenant))
        });
        let sent: std::collections::BTreeSet<_> = sent.collect();
        calls.patterns = sent
            .into_iter()
            .map(|number| calls.patterns[number].clone())
            .collect();
        Ok(Self {
            user: user.to_owned(),
            log,
            calls,
            trials: Vec::new(),
        })
    }

    /// The calls that can be given a fault.
    pub fn calls(&self) -> &Calls {
        &self.calls
    }

    /// The runs without a fault, as a log.
    pub fn log(&self) -> &Log {
        &self.log
    }

    /// The run in which `fault` struck call number `call`.
    pub fn trial(&self, fault: Fault, call: usize) -> Option<&Trial> {
        let mut trials = self.trials.iter();
        trials.find(|trial| trial.fault == Some((fault, call)) && trial.struck.is_some())
    }

    /// The calls that the program made more than twice after the fault, each with its last status.
    pub fn repeated(&self, trial: &Trial) -> Vec<String> {
        let mut seen = indexmap::IndexMap::<_, (usize, u16)>::new();
        for exchange in &trial.exchanges[trial.struck.map_or(0, |struck| struck + 1)..] {
            let call = self.calls.observed(exchange, &trial.tenant);
            let call =
                call.filter(|call| !call.address.resource.is_empty() && !call.address.is_event());
            if let Some((call, code)) = call.zip(exchange.code()) {
                let known = self
                    .calls
                    .find(&call)
                    .map_or(&call, |it| &self.calls.patterns[it]);
                let (count, last) = seen
                    .entry(KnownCall(known, &self.calls.tenant).to_string())
                    .or_default();
                (*count, *last) = (*count + 1, code);
            }
        }
        let repeats = seen.into_iter().filter(|(_, (count, _))| *count > 2);
        repeats
            .map(|(call, (_, code))| format!("{call} ({code})"))
            .collect()
    }

    /// The calls that succeeded in a run and that `protocol` has no step for. Events do not count.
    ///
    /// # Errors
    ///
    /// If the protocol refers to something that cannot exist.
    pub fn unaccounted(
        &self,
        trial: &Trial,
        protocol: &Protocol,
    ) -> Result<Vec<Unaccounted>, Diagnostic> {
        let counts = |exchange: &Exchange| {
            let is_event = exchange
                .call(&self.calls.users)
                .is_some_and(|call| call.address.is_event());
            exchange.code().is_some_and(|code| code < 300) && !is_event
        };
        // A run may end before any call for the tenant.
        match read(&self.user, std::slice::from_ref(trial), counts) {
            Ok(log) => Ok(log.drift(protocol.clone())?.unaccounted),
            Err(_) => Ok(Vec::new()),
        }
    }

    /// The protocol. `unexplained` are the faults under which it must not be proved.
    ///
    /// # Errors
    ///
    /// If there is no run without a fault.
    pub fn draft(&self, unexplained: Faults) -> Result<Draft, Diagnostic> {
        let mut onboarding = self.log.onboarding()?;
        onboarding.habits = habits::of(self, &onboarding.calls);
        let calls = || self.calls.iter().enumerate();
        let was_killed = |(number, call): (usize, KnownCall)| {
            !call.can_suffer(Fault::Killed) || self.trial(Fault::Killed, number).is_some()
        };
        let knows_restarts =
            calls().all(was_killed) && calls().any(|(_, call)| call.can_suffer(Fault::Killed));
        let mut draft = onboarding.draft(|actor| {
            actor
                .guessed
                .retain(|guess| *guess != Guess::Restarts || !knows_restarts);
            actor.unexplained = unexplained;
        });
        draft.comments.splice(0..0, HEADER.map(str::to_owned));
        Ok(draft)
    }
}

/// The exchanges that `count`, as an audit log.
fn read(
    user: &str,
    trials: &[Trial],
    count: impl Fn(&Exchange) -> bool,
) -> Result<Log, Diagnostic> {
    let mut tenants = trials.iter().map(|trial| trial.tenant.clone());
    let mut focus = Focus::new([user], tenants.next().unwrap_or_default());
    focus.more_tenants = tenants.collect();
    let mut lines = String::new();
    for trial in trials {
        let is_told = |exchange: &&Exchange| {
            !trial
                .exchanges
                .iter()
                .any(|other| other.tells_body_of(exchange))
        };
        for exchange in trial
            .exchanges
            .iter()
            .filter(|it| count(it))
            .filter(is_told)
        {
            lines.extend([exchange.event(user).to_string(), "\n".to_owned()]);
        }
    }
    Log::from_reader("<recording>", lines.as_bytes(), focus)
}
