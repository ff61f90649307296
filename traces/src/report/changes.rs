//! What a change to the input did: the difference between two reports.

use std::collections::HashSet;

use rbacproof_properties::{Effect, Verdict};
use rbacproof_source::ids;
use serde::Serialize;

use crate::report::wording;
use crate::{MissingPermission, Permission, PropertyReport, Report};

/// How a report differs from an earlier one, its baseline.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Changes {
    /// The properties whose verdict is another, and those that only one report has.
    pub flipped: Vec<Flip>,
    /// What is missing, and was not or had another effect.
    pub newly_missing: Vec<MissingPermission>,
    /// What was missing, and is now granted or not needed. Empty after a search that was cut short.
    pub no_longer_missing: Vec<MissingPermission>,
    /// What was granted and taken by some step, and none takes now.
    pub no_longer_needed: Vec<Permission>,
    /// The ways in which the reports answer different questions, such as `faults`.
    pub coverage: Vec<String>,
}

/// A property whose verdict changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Flip {
    /// The property's name.
    pub name: String,
    /// Its verdict in the baseline. If absent: it is new.
    pub before: Option<Verdict>,
    /// Its verdict now. If absent: it is no longer checked.
    pub after: Option<Verdict>,
}

/// One change, in words.
pub(crate) struct Line {
    pub trend: Trend,
    pub label: String,
    pub subject: String,
    pub note: String,
}

#[derive(Clone, Copy)]
pub(crate) enum Trend {
    Better,
    Worse,
    Neither,
}

impl Changes {
    /// Without a baseline, all that `after` holds is new.
    pub(crate) fn between(before: Option<&Report>, after: &Report) -> Self {
        let was_missing = before.map_or(&[][..], |before| &before.missing);
        let is_new = |new: &&MissingPermission| {
            let mut old = was_missing.iter();
            !old.any(|old| (&old.permission, old.effect) == (&new.permission, new.effect))
        };
        let is_gone = |old: &&MissingPermission| {
            let mut new = after.missing.iter();
            lists_all_that_is_missing(after) && !new.any(|new| old.permission == new.permission)
        };
        let needed: HashSet<_> = after.needs.iter().map(|need| &need.permission).collect();
        let was_granted = before.iter().flat_map(|before| &before.needs);
        let was_granted = was_granted
            .filter(|need| need.grant.is_some())
            .map(|need| &need.permission);
        Self {
            no_longer_needed: was_granted
                .filter(|old| !needed.contains(old))
                .cloned()
                .collect(),
            flipped: flips(
                before.map_or(&[], |before| &before.properties),
                &after.properties,
            ),
            newly_missing: after.missing.iter().filter(is_new).cloned().collect(),
            no_longer_missing: was_missing.iter().filter(is_gone).cloned().collect(),
            coverage: before.map_or_else(Vec::new, |before| differences(before, after)),
        }
    }

    /// Whether nothing changed.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(crate) fn lines(&self) -> Vec<Line> {
        let permission = |trend, label: &str, permission: &Permission| Line {
            trend,
            label: label.to_owned(),
            subject: permission.request().to_string(),
            note: format!("for {}", permission.user),
        };
        let new = self.newly_missing.iter().map(|missing| {
            let label = match missing.effect {
                Effect::Blocks => "missing, blocks",
                Effect::Degrades => "missing, degrades",
            };
            permission(Trend::Worse, label, &missing.permission)
        });
        let gone = self.no_longer_missing.iter();
        let gone =
            gone.map(|missing| permission(Trend::Better, "no longer missing", &missing.permission));
        let spare = self.no_longer_needed.iter();
        let spare = spare.map(|spare| permission(Trend::Neither, "no longer needed", spare));
        let coverage = self.coverage.iter().map(|aspect| Line {
            trend: Trend::Neither,
            label: "not like for like".to_owned(),
            subject: aspect.clone(),
            note: "not the same in the baseline".to_owned(),
        });
        let flips = self.flipped.iter().map(Flip::line);
        Vec::from_iter(flips.chain(new).chain(gone).chain(spare).chain(coverage))
    }
}

impl Flip {
    fn line(&self) -> Line {
        let trend = match (self.before, self.after) {
            (_, Some(Verdict::Proved)) => Trend::Better,
            (_, None) | (Some(Verdict::Violated), _) => Trend::Neither,
            _ => Trend::Worse,
        };
        let word = |verdict: Option<Verdict>| verdict.map_or("not checked", wording::verdict);
        Line {
            trend,
            label: format!("now {}", word(self.after)),
            subject: self.name.clone(),
            note: format!("was {}", word(self.before)),
        }
    }
}

/// A permission that a search did not get to must not pass for one that is no longer needed.
fn lists_all_that_is_missing(report: &Report) -> bool {
    let mut verdicts = report.properties.iter().map(|property| property.verdict);
    let mut warnings = report.warnings.iter();
    verdicts.all(|verdict| verdict != Verdict::Unknown)
        && warnings.all(|warning| warning.id != ids::INCOMPLETE_DIAGNOSIS)
}

fn flips(before: &[PropertyReport], after: &[PropertyReport]) -> Vec<Flip> {
    let verdict = |properties: &[PropertyReport], of: &PropertyReport| {
        let is_same = |other: &&PropertyReport| (&other.name, other.kind) == (&of.name, of.kind);
        properties.iter().find(is_same).map(|found| found.verdict)
    };
    let removed = before.iter().filter(|old| verdict(after, old).is_none());
    let flips = after.iter().chain(removed).map(|property| Flip {
        name: property.name.clone(),
        before: verdict(before, property),
        after: verdict(after, property),
    });
    flips.filter(|flip| flip.before != flip.after).collect()
}

fn differences(before: &Report, after: &Report) -> Vec<String> {
    let (old, new) = (&before.coverage, &after.coverage);
    let aspects = [
        ("protocol", before.protocol == after.protocol),
        ("kubernetes", old.kubernetes == new.kubernetes),
        ("faults", old.faults == new.faults),
        (
            "tenants",
            (old.tenants, &old.namespaces) == (new.tenants, &new.namespaces),
        ),
        ("admission", old.admission == new.admission),
    ];
    let differing = aspects.into_iter().filter(|(_, is_same)| !is_same);
    differing.map(|(aspect, _)| aspect.to_owned()).collect()
}
