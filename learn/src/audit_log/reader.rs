//! Picks out the events that matter, and hands their calls to a [`Recording`].

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use indexmap::IndexMap;
use jiff::Timestamp;
use rbacproof_model::Verb;
use rbacproof_source::{Diagnostic, Source, ids, unreadable};

use super::event::{Event, Identity};
use super::managed::{self, Content};
use super::records::{Flaw, Records};
use super::{Log, advice};
use crate::fold::{Focus, MAX_CALLS, Recording, Run};
use crate::observed::{Answer, Observed, Time};

/// The most users or user agents that an error can list.
const MAX_NAMES: usize = 1000;

pub(super) struct Reader {
    focus: Focus,
    /// One for each tenant.
    recordings: Vec<Recording>,
    /// The calls whose answer is still to come, by audit id and time.
    unanswered: IndexMap<(String, Timestamp), (Observed, Time)>,
    /// The number of events of each user in the log.
    census: BTreeMap<String, u64>,
    /// The user agents of the users in focus that `Focus::user_agent` shut out.
    other_agents: BTreeSet<String>,
    gaps: Vec<Diagnostic>,
    /// Whether a provider wrapped the events, and whether one of them is of a read.
    is_managed: bool,
    has_reads: bool,
    clock: Time,
}

impl Reader {
    pub(super) fn new(focus: Focus) -> Self {
        Self {
            recordings: focus.each().into_iter().map(Recording::new).collect(),
            focus,
            unanswered: IndexMap::new(),
            census: BTreeMap::new(),
            other_agents: BTreeSet::new(),
            gaps: Vec::new(),
            is_managed: false,
            has_reads: false,
            clock: (Timestamp::MIN, 0),
        }
    }

    pub(super) fn read(&mut self, name: &str, input: impl Read) -> Result<(), Diagnostic> {
        let mut records = Records::new(input).map_err(|error| unreadable(name, &error))?;
        if records.starts_in_mid_line() {
            let message = format!("{name}:1: the log starts in the middle of an event");
            let help = "the events after this line are used, and any earlier call is missed";
            self.gaps
                .push(Diagnostic::warning(ids::CUT_LOG, message).help(help));
        }
        // A rotated file may be empty. A command that fails leaves its pipe so.
        let mut lacks_events = Source::is_pipe(name);
        loop {
            let outcome = match records.next() {
                Ok(None) if lacks_events => {
                    return Err(Diagnostic::error(format!("`{name}` holds no audit event"))
                        .help("check that the command which writes it succeeds"));
                }
                Ok(None) => return Ok(()),
                Ok(Some(record)) => self.add(record),
                Err(Flaw::Unreadable(error)) => return Err(unreadable(name, &error)),
                Err(Flaw::Broken) => Err("this event is broken off, and others follow it"),
                Err(Flaw::NotJson) => Err("this is not an audit event in JSON"),
                Err(Flaw::TooLarge) => Err("this event is broken off, or larger than 64 MiB"),
                Err(Flaw::Cut) => {
                    let message =
                        format!("{name}:{}: the log is cut short here", records.first_line());
                    let help =
                        "the events before this point are used, and any later call is missed";
                    self.gaps
                        .push(Diagnostic::warning(ids::CUT_LOG, message).help(help));
                    return Ok(());
                }
            };
            lacks_events = false;
            let at = |cause: &str| {
                Diagnostic::error(format!("{name}:{}: {cause}", records.first_line()))
            };
            outcome.map_err(|cause| {
                at(cause).help(
                    "expected what kube-apiserver writes to `--audit-log-path`, an `EventList`, or an export from EKS, AKS or GKE",
                )
            })?;
            let mut sizes = self
                .recordings
                .iter()
                .map(|recording| recording.calls.len());
            if sizes.any(|size| size + self.unanswered.len() > MAX_CALLS) {
                let cause = format!("there are more than {MAX_CALLS} different calls by now");
                return Err(at(&cause).help("use the log of one run, or fewer users"));
            }
        }
    }

    pub(super) fn finish(mut self) -> Result<Log, Diagnostic> {
        for (call, time) in std::mem::take(&mut self.unanswered).into_values() {
            self.add_call(&call, time, None);
        }
        if self.is_managed && !self.has_reads {
            let message =
                "the log has no `get`, `list` or `watch`, so the protocol lacks every read";
            let help = "on GKE, turn on Data Access audit logs; on AKS, export `kube-audit`, not `kube-audit-admin`";
            self.gaps
                .push(Diagnostic::warning(ids::UNLOGGED_READS, message).help(help));
        }
        let mut runs = Vec::new();
        for recording in self.recordings {
            let run = Run::new(recording)?;
            advice::require_matches(&run, &self.census, &self.other_agents)?;
            runs.push(run);
        }
        Ok(Log {
            runs,
            gaps: self.gaps,
        })
    }

    fn add(&mut self, record: &[u8]) -> Result<(), &'static str> {
        let cause = match Event::parse(record) {
            Ok(Some(event)) => return self.add_event(&event, record),
            Ok(None) => return Ok(()),
            Err(cause) => cause,
        };
        let Content::Event(inner) = managed::unwrap(record).ok_or(cause)? else {
            return Ok(());
        };
        self.is_managed = true;
        Event::parse(inner.as_bytes())?
            .map_or(Ok(()), |event| self.add_event(&event, inner.as_bytes()))
    }

    fn add_event(&mut self, event: &Event, record: &[u8]) -> Result<(), &'static str> {
        self.has_reads |= matches!(&*event.verb, "get" | "list" | "watch");
        for user in std::iter::once(&event.user).chain(&event.impersonated_user) {
            self.count(user);
        }
        self.clock = (event.received()?.unwrap_or(self.clock.0), self.clock.1 + 1);

        let (caller, now) = (event.caller(), self.clock);
        let is_sender = self.in_focus(&event.user);
        if !(is_sender || self.in_focus(caller)) || !self.has_wanted_agent(event) {
            if let Some(code @ ..300) = event.code().filter(|_| event.makes_or_deletes()) {
                let recordings = self.recordings.iter_mut();
                for recording in recordings.filter(|it| event.may_concern(&it.focus.tenant)) {
                    recording.add_other(&caller.username, event.call(0, record), now, code);
                }
            }
            return Ok(());
        }
        let answer = event.answer(now.0);
        if is_sender && event.impersonated_user.is_some() {
            let granted = Answer {
                code: 200,
                time: now.0,
                is_granted_locally: false,
            };
            let sender = self.enrol(&event.user);
            for call in event.impersonations(sender, &event.call(sender, record)) {
                self.add_call(&call, now, Some(granted));
            }
        }
        let user = self.enrol(caller);
        let call = event
            .refused_impersonation(user)
            .unwrap_or_else(|| event.call(user, record));
        // A client may choose its audit ids, so the time is part of what tells requests apart.
        let request = (event.audit_id.to_string(), now.0);
        if answer.is_none() {
            if let Some((earlier, time)) = self.unanswered.insert(request, (call, now)) {
                let unique = (format!("#{}", time.1), time.0);
                self.unanswered.insert(unique, (earlier, time));
            }
            return Ok(());
        }
        self.unanswered.swap_remove(&request);
        if event.streams_list() && call.verb == Verb::Watch {
            let at_once = answer.map(|answer| Answer {
                time: now.0,
                ..answer
            });
            self.add_call(&call.with_verb(Verb::List), now, at_once);
        }
        self.add_call(&call, now, answer);
        Ok(())
    }

    fn add_call(&mut self, call: &Observed, time: Time, answer: Option<Answer>) {
        for recording in &mut self.recordings {
            recording.add(call.clone(), time, answer);
        }
    }

    /// The user's number, which is the same in every recording.
    fn enrol(&mut self, user: &Identity) -> usize {
        let recordings = self.recordings.iter_mut();
        recordings.fold(0, |_, recording| {
            recording.enrol(&user.username, user.extra_groups())
        })
    }

    fn count(&mut self, user: &Identity) {
        let has_room = self.census.len() < MAX_NAMES || self.in_focus(user);
        if let Some(count) = self.census.get_mut(&*user.username) {
            *count += 1;
        } else if has_room && !user.username.is_empty() {
            self.census.insert(user.username.to_string(), 1);
        }
    }

    fn in_focus(&self, user: &Identity) -> bool {
        let users = &self.focus.users;
        users.iter().any(|name| *name == user.username)
    }

    fn has_wanted_agent(&mut self, event: &Event) -> bool {
        let wanted = self.focus.user_agent.as_deref();
        let is_wanted = wanted.is_none_or(|part| event.user_agent.contains(part));
        if !is_wanted && self.other_agents.len() < MAX_NAMES {
            self.other_agents.insert(event.user_agent.to_string());
        }
        is_wanted
    }
}
