//! The table of who needs which permission.

use indexmap::IndexMap;

use super::Tone;
use crate::report::wording;
use crate::{Grant, NeededPermission, Permission, Reason, Report};

const MAX_ONLY_HELD: usize = 10;

/// A user, and the permissions that the protocol needs it to have: what is missing first.
pub(super) struct Holder<'a> {
    pub user: &'a str,
    pub rows: Vec<Row<'a>>,
}

/// Permissions that differ only in their verb.
pub(super) struct Row<'a> {
    pub need: &'a NeededPermission,
    verbs: Vec<&'a str>,
}

impl<'a> Holder<'a> {
    /// Those who lack something come first, and those who are not under review last.
    pub(super) fn all(report: &'a Report) -> Vec<Self> {
        let mut needs = Vec::from_iter(&report.needs);
        needs.sort_by_key(|need| (need.effect.is_none(), need.effect, need.grant.is_some()));
        let mut users: IndexMap<_, IndexMap<_, Vec<Row>>> = IndexMap::new();
        for need in needs {
            let Permission { user, verb, .. } = &need.permission;
            let mut target = need.permission.request();
            target.verb.clear();
            let rows = users.entry(user).or_default().entry(target).or_default();
            match rows.iter_mut().find(|row| row.is_like(need)) {
                Some(row) => row.verbs.push(verb),
                None => rows.push(Row {
                    need,
                    verbs: vec![verb],
                }),
            }
        }
        let holders = users.into_iter().map(|(user, rows)| {
            let mut rows = Vec::from_iter(rows.into_values().flatten());
            rows.sort_by_key(|row| (row.need.effect.is_none(), row.need.effect));
            Self { user, rows }
        });
        let mut holders = Vec::from_iter(holders);
        holders.sort_by_key(|holder| !holder.is_under_review());
        holders
    }

    /// The rows to show, and those to fold: to bind `admin` takes hundreds of permissions.
    pub(super) fn shown_and_folded(&self) -> (Vec<&Row<'a>>, Vec<&Row<'a>>) {
        let is_only_held = |row: &&Row| {
            let mut uses = row.need.uses.iter();
            row.status().0 == Tone::Good && uses.all(|used| used.reason == Reason::Escalation)
        };
        let is_long = self.rows.iter().filter(is_only_held).count() > MAX_ONLY_HELD;
        (self.rows.iter()).partition(|row| !(is_long && is_only_held(row)))
    }

    /// As in `5 permissions, 2 missing`.
    pub(super) fn tally(&self) -> String {
        let size = |row: &Row| row.verbs.len();
        let total = wording::count(self.rows.iter().map(size).sum(), "permission");
        let missing = self.rows.iter().filter(|row| row.need.effect.is_some());
        match missing.map(size).sum() {
            0_usize => total,
            missing => format!("{total}, {missing} missing"),
        }
    }

    /// Whether its permissions depend on the manifests. An administrator's do not.
    pub(super) fn is_under_review(&self) -> bool {
        self.rows.iter().any(|row| match &row.need.grant {
            Some(Grant::Rule {
                location,
                provisioned,
                ..
            }) => location.is_some() || *provisioned,
            Some(Grant::Masters) => false,
            None => true,
        })
    }
}

impl Row<'_> {
    fn is_like(&self, other: &NeededPermission) -> bool {
        let need = self.need;
        need.uses == other.uses && need.grant == other.grant && need.effect == other.effect
    }

    /// As in `get, list pods in shop`.
    pub(super) fn permission(&self) -> String {
        let mut request = self.need.permission.request();
        request.verb = self.verbs.join(", ");
        request.to_string()
    }

    /// Each task that takes it and what for, with the steps, as in `protocol.yaml:41, 45`.
    pub(super) fn reasons(&self) -> IndexMap<String, String> {
        let mut reasons: IndexMap<_, String> = IndexMap::new();
        for used in &self.need.uses {
            let why = format!("{}, {}", used.task, used.reason.purpose());
            let places = reasons.entry(why).or_default();
            match &used.location {
                Some(location) if places.is_empty() => *places = location.to_string(),
                Some(location) => *places += &format!(", {}", location.line),
                None => {}
            }
        }
        reasons
    }

    pub(super) fn status(&self) -> (Tone, &'static str) {
        match (self.need.effect, &self.need.grant) {
            (Some(effect), _) => (Tone::of_effect(&effect), wording::effect(effect)),
            (None, Some(_)) => (Tone::Good, "granted"),
            (None, None) => (Tone::Plain, "not granted"),
        }
    }
}
