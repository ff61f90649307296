//! Folds observed calls into a protocol.
//!
//! A `Recording` collects the distinct calls of one run, and a `Timeline` orders them. An
//! `Onboarding` is what several runs have in common, with `variety` for what differs. `steps` turns
//! it into steps, with the help of `origins` (who makes each object) and `naming` (variables for
//! names), and `tasks` deals those out.

mod naming;
mod origins;
mod recording;
mod steps;
mod tasks;
mod timeline;
mod variety;

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use jiff::Timestamp;
use rbacproof_model::build::onboarding::{self, Frame};
use rbacproof_model::build::{Actor, Draft, Guess, OnError};
use rbacproof_rbac::{Kind, MASTERS};
use rbacproof_source::{Diagnostic, some_of};

use crate::observed::{History, Observed, Period};
use naming::Naming;
pub(crate) use naming::{belongs_to, concerns, for_tenant};
pub(crate) use recording::{MAX_CALLS, Recording};
use steps::Planner;
use timeline::Timeline;

/// The most names in one list.
pub(crate) const LISTED: usize = 20;

/// Groups that make their members admins: in any cluster, and in those of kubeadm and kind.
const ADMIN_GROUPS: [&str; 2] = [MASTERS, "kubeadm:cluster-admins"];

/// Whose calls to learn.
#[derive(Clone, Debug)]
pub struct Focus {
    /// The users, as the log names them. A call made by or as one of them counts.
    pub users: Vec<String>,
    /// The namespace that was onboarded.
    pub tenant: String,
    /// The namespaces of more onboardings in the same logs. Only the order that all share is kept.
    pub more_tenants: Vec<String>,
    /// Text that the user agent of a call must hold.
    pub user_agent: Option<String>,
    /// Who the first user is in production, if the run used another identity.
    pub identity: Option<String>,
}

impl Focus {
    /// All calls of `users`, in a run that onboarded the namespace `tenant`.
    pub fn new(
        users: impl IntoIterator<Item = impl Into<String>>,
        tenant: impl Into<String>,
    ) -> Self {
        Self {
            users: users.into_iter().map(Into::into).collect(),
            tenant: tenant.into(),
            more_tenants: Vec::new(),
            user_agent: None,
            identity: None,
        }
    }

    pub(crate) fn tenants(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.tenant).chain(&self.more_tenants)
    }

    /// The focus on each onboarding in turn.
    pub(crate) fn each(&self) -> Vec<Self> {
        let tenants: IndexSet<_> = self.tenants().cloned().collect();
        let on = |tenant: &String| Self {
            tenant: tenant.clone(),
            more_tenants: tenants.iter().filter(|it| *it != tenant).cloned().collect(),
            ..self.clone()
        };
        tenants.iter().map(on).collect()
    }
}

/// A call, and the history of its attempts.
pub(crate) type Entry = (Observed, History);

/// One onboarding, with its calls in order.
pub(crate) struct Run {
    pub recording: Recording,
    pub timeline: Timeline,
}

impl Run {
    pub(crate) fn new(recording: Recording) -> Result<Self, Diagnostic> {
        let timeline = Timeline::new(&recording)?;
        Ok(Self {
            recording,
            timeline,
        })
    }

    /// The name that user number `user` has in a protocol.
    pub(crate) fn identity(&self, user: usize) -> &str {
        let given = self.recording.focus.identity.as_ref().filter(|_| user == 0);
        let logged = self.recording.users.get_index(user).map(|(name, _)| name);
        given.or(logged).map_or("", String::as_str)
    }

    /// The namespace of the first user, which a protocol has as a parameter.
    fn home(&self) -> Option<&str> {
        let (home, _) = self
            .identity(0)
            .strip_prefix("system:serviceaccount:")?
            .split_once(':')?;
        (home != "kube-system" && home != self.recording.focus.tenant).then_some(home)
    }

    /// Whether a protocol can name the namespace in every run, if only by a variable.
    fn is_fixed(&self, namespace: &str) -> bool {
        ["", "default"].contains(&namespace)
            || namespace.starts_with("kube-")
            || self.home() == Some(namespace)
            || naming::is_named_after(&self.recording.focus.tenant, namespace)
    }

    /// The calls before the test's clean-up, and those from then on. A deletion begins the clean-up
    /// if the program has worked for the tenant before it, and creates nothing after it.
    fn split(&self) -> (&[Entry], &[Entry]) {
        let (calls, tenant) = (&self.timeline.calls, &self.recording.focus.tenant);
        let mut splits = self.recording.removals.iter().map(|removal| {
            calls.split_at(calls.partition_point(|(_, seen)| seen.first < *removal))
        });
        let split = splits.find(|(before, after)| {
            before
                .iter()
                .any(|(call, _)| concerns(tenant, &call.address))
                && after
                    .iter()
                    .all(|(call, _)| !call.creates() || call.address.is_event())
        });
        split.unwrap_or((calls, &[]))
    }
}

/// How a program was seen to handle the faults of one call.
#[derive(Debug, Default)]
pub(crate) struct Habit {
    /// Whether the tenant gets ready even if the call never succeeds.
    pub is_optional: bool,
    /// The calls that are made even then. `None` if that was not tried.
    pub independent: Option<HashSet<Observed>>,
    pub on_error: Option<OnError>,
    /// Whether the program goes on after finding that what it creates is there already.
    pub accepts_existing: Option<bool>,
    /// Whether the program checks that the object is absent before it sends this create. The check may be a
    /// cached read, which is no call.
    pub looks_first: bool,
    /// The calls that it makes only when the object is there already.
    pub if_existing: Vec<Entry>,
}

/// What the runs of one onboarding have in common.
pub(crate) struct Onboarding<'a> {
    /// The earliest run. The calls of all runs are rewritten to its name for the tenant.
    pub run: &'a Run,
    pub calls: Vec<Entry>,
    /// The calls that were first made during the clean-up.
    offboarding: Vec<Observed>,
    /// For each run, when each call was under way.
    periods: Vec<HashMap<Observed, Period>>,
    /// Empty for a log, which shows no faults.
    pub habits: HashMap<Observed, Habit>,
}

impl<'a> Onboarding<'a> {
    /// `None` if there is no run.
    pub(crate) fn new(runs: &'a [Run]) -> Option<Self> {
        let mut runs: Vec<_> = runs.iter().collect();
        runs.sort_by_cached_key(|run| {
            let mut calls = run.timeline.calls.iter();
            let first =
                calls.find(|(call, _)| concerns(&run.recording.focus.tenant, &call.address));
            first.map(|(_, seen)| seen.first)
        });
        let run = *runs.first()?;
        let tenant = &run.recording.focus.tenant;
        let renamed = |other: &Run, calls: &[Entry]| -> Vec<Entry> {
            let rename = |call| for_tenant(call, &other.recording.focus.tenant, tenant);
            calls
                .iter()
                .map(|(call, seen)| (rename(call), *seen))
                .collect()
        };
        let mut each: Vec<_> = runs.iter().map(|run| renamed(run, run.split().0)).collect();
        let mut last: Vec<_> = runs.iter().map(|run| renamed(run, run.split().1)).collect();
        variety::generalize(run, &mut each);
        variety::generalize(run, &mut last);

        let mut calls = each.first()?.clone();
        let mut periods = Vec::new();
        for (number, entries) in each.into_iter().enumerate() {
            let mut own = HashMap::new();
            for (call, seen) in entries.into_iter().filter(|(_, seen)| !seen.is_repeat) {
                // In a later run, only calls for its tenant are timed. Any other call may have been first
                // made in an earlier run.
                if number == 0 || concerns(tenant, &call.address) {
                    own.insert(call.clone(), seen.period());
                }
                if number > 0 && calls.iter().all(|(known, _)| *known != call) {
                    let first = (Timestamp::MAX, calls.len() as u64);
                    calls.push((call, History { first, ..seen }));
                }
            }
            periods.push(own);
        }
        let offboarding = last.into_iter().flatten().map(|(call, _)| call);
        let offboarding = offboarding.filter(|call| calls.iter().all(|(known, _)| known != call));
        Some(Self {
            run,
            offboarding: offboarding.collect(),
            calls,
            periods,
            habits: HashMap::new(),
        })
    }

    /// For each run, the time from the start of one call to the end of another.
    fn periods(&self, [(first, _), (last, seen)]: [&Entry; 2]) -> Vec<Option<Period>> {
        if seen.is_repeat {
            return vec![Some(seen.period())];
        }
        let within = |run: &HashMap<Observed, Period>| {
            Some(Period {
                start: run.get(first)?.start,
                end: run.get(last)?.end,
            })
        };
        self.periods.iter().map(within).collect()
    }

    /// The protocol. `finish` gets each learned actor last.
    pub(crate) fn draft(&self, finish: impl Fn(&mut Actor)) -> Draft {
        let (run, calls) = (self.run, self.calls.iter());
        let made = calls.filter(|(call, seen)| call.creates() || (call.stores() && seen.created));
        let naming = Naming {
            tenant: &run.recording.focus.tenant,
            home: run.home(),
            made: made.map(|(call, _)| &call.address).collect(),
        };
        let mut planner = Planner::new(self, &naming);
        let mut frame = Frame::default();
        for user in 0..run.recording.users.len() {
            let name = frame.name_for(run.identity(user));
            let mut actor = self.actor(user, &naming);
            actor.tasks = planner.tasks(user, &name);
            if let Some(steps) = planner.offboarding(user, &name, &actor.tasks) {
                actor = actor.with_task(onboarding::OFFBOARD, steps);
            }
            if !actor.tasks.is_empty() {
                finish(&mut actor);
                frame.add(name, actor);
            }
        }

        let mut draft = frame.draft(naming.home, planner.tenant_steps());
        let mut note = |text: &str, names: Vec<String>| {
            if !names.is_empty() {
                let names = some_of(names, LISTED, ", ");
                draft.comments.push(format!("{text}: {names}."));
            }
        };
        note(
            "So are the calls in namespaces that got the very same ones",
            Vec::from_iter(run.timeline.other_tenants.iter().cloned()),
        );
        let unused = planner.origins.objects.iter().filter(|(object, origin)| {
            !origin.is_needed && object.rbac_kind().is_some_and(Kind::is_binding)
        });
        note(
            "Others made these bindings in the namespace. Add them if production has them too",
            unused.map(|(object, _)| naming.name(object)).collect(),
        );
        draft
    }

    /// An actor without steps.
    fn actor(&self, user: usize, naming: &Naming) -> Actor {
        let name = self.run.identity(user);
        let mut actor = Actor::new(&naming.user(name));
        actor.guessed = vec![Guess::OnError, Guess::OnExists, Guess::Restarts];
        let logged = self.run.recording.users.get_index(user);
        let logged = logged.filter(|(logged, _)| *logged == name);
        for group in logged.into_iter().flat_map(|(_, groups)| groups) {
            // An actor in an admin group would be allowed everything, so every protocol would be proved.
            if ADMIN_GROUPS.contains(&group.as_str()) {
                actor.comments.push(format!(
                    "In the log this user is in {group}. Put the identity that production uses."
                ));
            } else {
                actor.groups.push(naming.text(group));
            }
        }
        actor
    }
}
