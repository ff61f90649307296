//! Takes in events one by one. Its size grows with the distinct calls, and not with the log.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use indexmap::IndexMap;
use jiff::Timestamp;
use rbacproof_rbac::{Catalog, Diagnostic, Policy, User, unreadable};

use super::call::{Call, History, Target, Time};
use super::event::{Event, Identity};
use super::records::{Flaw, Records};
use super::{Focus, generated, naming};

/// Far more than a protocol could hold, but it keeps memory bounded.
const MAX_CALLS: usize = 50_000;
/// The most users that an error can list, and the most groups of a user.
const MAX_NAMES: usize = 1000;

/// The calls of the users in focus, and what others made for the tenant.
pub(super) struct Recording {
    pub focus: Focus,
    /// The users to learn, and then those that they impersonated, each with its extra groups.
    pub users: IndexMap<String, BTreeSet<String>>,
    pub calls: IndexMap<Call, History>,
    pub creations: IndexMap<Target, Creation>,
    /// Calls that the server received, and whose answer has not been read.
    pub unanswered: IndexMap<(String, Timestamp), (Call, Time)>,
    /// The number of events of each user in the log.
    pub census: BTreeMap<String, u64>,
    /// The user agents of the users in focus that `Focus::user_agent` shut out.
    pub other_agents: BTreeSet<String>,
    pub warnings: Vec<Diagnostic>,
    pub catalog: Catalog,
    default_policy: Policy,
    clock: Time,
}

/// An object of the tenant that someone out of focus made.
pub(super) struct Creation {
    pub by: String,
    pub call: Call,
    pub time: Time,
}

impl Recording {
    pub(super) fn new(focus: Focus) -> Self {
        Self {
            users: focus
                .users
                .iter()
                .map(|user| (user.clone(), BTreeSet::new()))
                .collect(),
            focus,
            calls: IndexMap::new(),
            creations: IndexMap::new(),
            unanswered: IndexMap::new(),
            census: BTreeMap::new(),
            other_agents: BTreeSet::new(),
            warnings: Vec::new(),
            catalog: Catalog::builtin(),
            default_policy: Policy::bootstrap(),
            clock: (Timestamp::MIN, 0),
        }
    }

    pub(super) fn read(&mut self, name: &str, input: impl Read) -> Result<(), Diagnostic> {
        let mut records = Records::new(input).map_err(|error| unreadable(name, &error))?;
        loop {
            let outcome = match records.next() {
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
                    self.warnings
                        .push(Diagnostic::warning("cut-log", message).help(help));
                    return Ok(());
                }
            };
            let at = |cause| Diagnostic::error(format!("{name}:{}: {cause}", records.first_line()));
            outcome.map_err(|cause| {
                at(cause).help(
                    "expected what kube-apiserver writes to `--audit-log-path`, or an `EventList`",
                )
            })?;
            if self.calls.len() + self.unanswered.len() > MAX_CALLS {
                return Err(at(&format!(
                    "there are more than {MAX_CALLS} different calls by now"
                ))
                .help("use the log of one run, or fewer users"));
            }
        }
    }

    fn add(&mut self, record: &[u8]) -> Result<(), &'static str> {
        let Some(event) = Event::parse(record)? else {
            return Ok(());
        };
        self.count(&event.user);
        event
            .impersonated_user
            .iter()
            .for_each(|user| self.count(user));
        self.clock = (event.received()?.unwrap_or(self.clock.0), self.clock.1 + 1);

        let (sender, caller) = (self.in_focus(&event.user), self.in_focus(event.caller()));
        if !(sender || caller) || !self.has_wanted_agent(&event) {
            self.add_creation(&event, record);
            return Ok(());
        }
        if sender && event.impersonated_user.is_some() {
            let user = self.enrol(&event.user);
            for call in event.impersonations(user) {
                self.note(call, Some(200));
            }
        }
        let user = self.enrol(event.caller());
        let call = self.call(&event, user, record);
        if call.target.is_url()
            && self
                .default_policy
                .allows(&User::named("anyone"), &call.request())
        {
            return Ok(());
        }
        // A client may choose its audit ids, so the time is part of what tells requests apart.
        let request = (event.audit_id.to_string(), self.clock.0);
        let Some(code) = event.code() else {
            if let Some((earlier, time)) = self.unanswered.insert(request, (call, self.clock)) {
                self.unanswered
                    .insert((format!("#{}", time.1), time.0), (earlier, time));
            }
            return Ok(());
        };
        self.unanswered.swap_remove(&request);
        if event.streams_list() {
            self.note(call.with_verb("list"), Some(code));
        }
        self.note(call, Some(code));
        Ok(())
    }

    fn count(&mut self, user: &Identity) {
        if let Some(count) = self.census.get_mut(&*user.username) {
            *count += 1;
        } else if !user.username.is_empty()
            && (self.census.len() < MAX_NAMES || self.in_focus(user))
        {
            self.census.insert(user.username.to_string(), 1);
        }
    }

    fn in_focus(&self, user: &Identity) -> bool {
        self.focus.users.iter().any(|name| *name == user.username)
    }

    fn has_wanted_agent(&mut self, event: &Event) -> bool {
        let wanted = self.focus.user_agent.as_deref();
        let is_wanted = wanted.is_none_or(|part| event.user_agent.contains(part));
        if !is_wanted && self.other_agents.len() < MAX_NAMES {
            self.other_agents.insert(event.user_agent.to_string());
        }
        is_wanted
    }

    /// The user's number.
    fn enrol(&mut self, user: &Identity) -> usize {
        let entry = self.users.entry(user.username.to_string());
        let number = entry.index();
        let groups = entry.or_default();
        let room = MAX_NAMES.saturating_sub(groups.len());
        groups.extend(user.extra_groups().take(room).cloned());
        number
    }

    fn note(&mut self, call: Call, code: Option<u16>) {
        let history = History::once(self.clock, code);
        let known = self
            .calls
            .entry(call)
            .and_modify(|known| known.merge(history));
        known.or_insert(history);
    }

    /// The event's call, with the name folded if it looks generated.
    fn call(&self, event: &Event, user: usize, record: &[u8]) -> Call {
        let mut call = event.call(user, record, &self.catalog);
        let (target, tenant) = (&mut call.target, &self.focus.tenant);
        if target.is_namespace() {
            // Tests often let the server name the tenant.
            if generated::if_suffixed(tenant).as_ref() == Some(&target.name) {
                target.name.clone_from(tenant);
            }
            return call;
        }
        // A hash in a program's own namespace, or at cluster scope, is usually there to stay.
        let caller = User::named(&*event.caller().username);
        let is_own = caller
            .service_account()
            .is_some_and(|(own, _)| own == target.namespace);
        let is_settled = (is_own || target.namespace.is_empty())
            && !matches!(&*target.resource, "pods" | "events");
        if !is_settled
            && !target.name.ends_with(tenant)
            && let Some(name) = generated::by_looks(&target.resource, &target.name)
        {
            target.name = name;
        }
        call
    }

    fn add_creation(&mut self, event: &Event, record: &[u8]) {
        let tenant = &self.focus.tenant;
        if event.code() != Some(201)
            || !event.may_concern(tenant)
            || self.creations.len() >= MAX_CALLS
        {
            return;
        }
        let call = self.call(event, 0, record);
        let is_known = |known: &Creation| known.time <= self.clock;
        if call.stores()
            && naming::belongs_to(tenant, &call.target)
            && !self.creations.get(&call.target).is_some_and(is_known)
        {
            let creation = Creation {
                by: event.caller().username.to_string(),
                call: call.with_verb("create"),
                time: self.clock,
            };
            self.creations.insert(call.target, creation);
        }
    }
}
