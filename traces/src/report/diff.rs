//! A diff as data. Its JSON form is a contract: fields may be added, and none may change.

use indexmap::IndexMap;
use serde::Serialize;

use super::audit::Entry;
use super::doubt::{self, Unknown};
use super::wording;
use crate::{Location, Outcome, Permission};

/// What a change does to who can do what, ready to be shown or stored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct DiffReport {
    pub(crate) schema: u32,
    pub(crate) gained: Vec<Change>,
    pub(crate) lost: Vec<Change>,
    /// The findings of an audit that are new or graver.
    pub(crate) escalations: Vec<Entry>,
    /// What may change besides.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) unknown: Vec<Unknown>,
    /// What the comparison takes to be so.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) limits: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Change {
    #[serde(flatten)]
    pub permission: Permission,
    pub role: String,
    pub location: Option<Location>,
    pub danger: Option<String>,
    pub in_both: Vec<String>,
}

/// Changes that differ only in their verb or name, as one line.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Row {
    pub is_gain: bool,
    pub permissions: String,
    pub origin: String,
    pub danger: Option<String>,
    /// What the other side allows of it, in words.
    pub note: Option<String>,
}

impl DiffReport {
    pub(crate) fn outcome(&self) -> Outcome {
        if !self.gained.is_empty() || !self.lost.is_empty() {
            Outcome::Failed
        } else if self.unknown.is_empty() {
            Outcome::Passed
        } else {
            Outcome::Undecided
        }
    }

    /// The rows of each holder. Holders with the same rows come together.
    pub(crate) fn sections(&self) -> Vec<(Vec<&str>, Vec<Row>)> {
        let mut holders: IndexMap<&str, IndexMap<_, Vec<_>>> = IndexMap::new();
        for (is_gain, changes) in [(true, &self.gained), (false, &self.lost)] {
            for it in changes {
                let origin = it
                    .location
                    .as_ref()
                    .map_or_else(|| format!("{} (built in)", it.role), Location::to_string);
                let alike = holders.entry(&it.permission.user).or_default();
                let alike = alike.entry((is_gain, origin, &it.danger, &it.in_both));
                alike.or_default().push(it.permission.request());
            }
        }
        let mut sections: IndexMap<Vec<Row>, Vec<&str>> = IndexMap::new();
        for (holder, groups) in holders {
            let mut rows = Vec::new();
            for ((is_gain, origin, danger, in_both), requests) in groups {
                let lead = if is_gain { "already had" } else { "keeps" };
                let parts = rbacproof_source::some_of(in_both.iter().cloned(), 3, "; ");
                rows.extend(
                    wording::folded(requests)
                        .into_iter()
                        .map(|permissions| Row {
                            is_gain,
                            permissions,
                            origin: origin.clone(),
                            danger: danger.clone(),
                            note: (!in_both.is_empty()).then(|| format!("{lead} {parts}")),
                        }),
                );
            }
            rows.sort_by_key(|row| row.danger.is_none());
            sections.entry(rows).or_default().push(holder);
        }
        let mut sections =
            Vec::from_iter(sections.into_iter().map(|(rows, holders)| (holders, rows)));
        sections.sort_by_key(|(_, rows)| rows.iter().all(|row| row.danger.is_none()));
        sections
    }

    /// As in `2 permissions gained (1 dangerous), 3 lost`.
    pub(crate) fn tally(&self) -> String {
        let unknown = doubt::tally(&self.unknown);
        match self.outcome() {
            Outcome::Passed => return "nobody's permissions change".to_owned(),
            Outcome::Undecided => return format!("permissions may change: {unknown}"),
            Outcome::Failed => {}
        }
        let dangerous = match self.gained.iter().filter(|it| it.danger.is_some()).count() {
            0 => String::new(),
            count => format!(" ({count} dangerous)"),
        };
        let gained = wording::count(self.gained.len(), "permission");
        let tally = format!("{gained} gained{dangerous}, {} lost", self.lost.len());
        if self.unknown.is_empty() {
            tally
        } else {
            format!("{tally}, and {unknown}")
        }
    }
}
