//! The refusals in a log as data. Its JSON form is a contract: fields may be added, and none may
//! change.

use serde::Serialize;

use super::wording;
use crate::{Fix, Location, MissingPermission, Outcome, Permission};

/// The refusals in some logs, each with its cause, ready to be shown or stored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct LogReport {
    pub(crate) schema: u32,
    pub(crate) refusals: Vec<Refused>,
    pub(crate) missing: Vec<MissingPermission>,
    pub(crate) fix: Option<Fix>,
    pub(crate) unread: Unread,
    /// What the result rests on, if the version of Kubernetes is later than any that is modelled.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) assumed: Vec<String>,
    /// Whether the logs have more distinct refusals than were kept.
    #[serde(skip)]
    pub(crate) overflows: bool,
}

/// The lines that speak of a refusal and were not understood. Their text may hold a secret.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub(crate) struct Unread {
    pub count: usize,
    /// The first of them.
    pub locations: Vec<Location>,
}

impl Unread {
    pub(crate) const ADVICE: &str = "A line that says forbidden may be a refusal that is cut off or reworded. \
        Pass the server's whole message, or filter the line out if it is not from Kubernetes.";

    /// As in `pod.log:2, pod.log:7 and 3 more`, if there are any.
    pub(crate) fn places(&self) -> Option<String> {
        let shown = Vec::from_iter(self.locations.iter().take(10).map(ToString::to_string));
        match self.count.saturating_sub(shown.len()) {
            _ if shown.is_empty() => None,
            0 => Some(shown.join(", ")),
            more => Some(format!("{} and {more} more", shown.join(", "))),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Refused {
    pub stands: bool,
    pub count: u64,
    pub location: Location,
    pub message: String,
    pub needs: Vec<Permission>,
    pub escalation: bool,
    /// The nearest miss, or the grant that now allows it, line by line.
    pub evidence: Vec<String>,
    pub note: Option<String>,
}

impl Refused {
    /// As in `ann cannot list pods in shop`.
    pub(crate) fn headline(&self) -> String {
        let Some(first) = self.needs.first() else {
            return "the message names no permission".to_owned();
        };
        let needs = wording::folded(self.needs.iter().map(Permission::request));
        let needs = rbacproof_source::some_of(needs, 3, "; ");
        match (self.stands, self.escalation) {
            _ if first.user.is_empty() => format!("the controller cannot {needs}"),
            (true, false) => format!("{} cannot {needs}", first.user),
            (true, true) => format!("{} grants what it does not hold: {needs}", first.user),
            (false, false) => format!("{} can now {needs}", first.user),
            (false, true) => format!("{} can now grant {needs}", first.user),
        }
    }

    /// As in `3 times, first at pod.log:2`.
    pub(crate) fn sightings(&self) -> String {
        match usize::try_from(self.count).unwrap_or(usize::MAX) {
            1 => format!("once, at {}", self.location),
            count => format!(
                "{}, first at {}",
                wording::count(count, "time"),
                self.location
            ),
        }
    }
}

impl LogReport {
    pub(crate) const CAVEAT: &str = "A refusal may hide others, since a program stops at its first. \
        `rbacproof scan` or `rbacproof check` finds them all.";

    /// Says that the logs have further refusals, which may stand.
    #[must_use]
    pub fn overflowing(self, overflows: bool) -> Self {
        Self { overflows, ..self }
    }

    /// Says that `count` lines were not understood. `first` has the file and number of some.
    #[must_use]
    pub fn with_unread(self, first: &[(String, usize)], count: usize) -> Self {
        let location = |(file, line): &(String, usize)| Location {
            file: file.clone(),
            line: *line,
            column: 1,
        };
        let locations = first.iter().map(location).collect();
        Self {
            unread: Unread { count, locations },
            ..self
        }
    }

    pub(crate) fn outcome(&self) -> Outcome {
        if self.overflows || self.refusals.iter().any(|it| it.stands) {
            Outcome::Failed
        } else if self.unread.count > 0 {
            Outcome::Undecided
        } else {
            Outcome::Passed
        }
    }

    /// As in `2 refusals: 1 standing, 1 now allowed`.
    pub(crate) fn tally(&self) -> String {
        let standing = self.refusals.iter().filter(|it| it.stands).count();
        let total = wording::count(self.refusals.len(), "distinct refusal");
        let unread = format!(
            "{} not understood",
            wording::count(self.unread.count, "line")
        );
        let understood = match self.refusals.len() - standing {
            _ if self.refusals.is_empty() && self.unread.count > 0 => return unread,
            _ if self.refusals.is_empty() => "0 refusals in the log".to_owned(),
            0 => total,
            allowed => format!("{total}: {standing} standing, {allowed} now allowed"),
        };
        match self.unread.count {
            0 => understood,
            _ => format!("{understood}; {unread}"),
        }
    }
}
