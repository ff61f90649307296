//! Several checks, shown together. Every format renders a suite; a lone report is a suite of one.

mod wording;

use rbacproof_properties::{PropertyKind, Verdict};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::report::SCHEMA;
use crate::{Format, Report, TextOptions, text};

/// The results of one run of rbacproof.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suite {
    checks: Vec<Check>,
    /// Made from a bare report, and shown as that report: with no name and no summary.
    lone: bool,
}

/// A report with a name, and the verdict that it ought to have.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Check {
    /// Its name.
    pub name: String,
    /// The verdict with which it passes. If absent: proved.
    pub expect: Option<Verdict>,
    /// What was found.
    pub report: Report,
}

/// Whether a result is the one that was wanted. A worse outcome compares greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// It is.
    Passed,
    /// The verdict is unknown, so that there is no telling.
    Undecided,
    /// It is not.
    Failed,
}

impl Check {
    /// A check that passes with the verdict `expect`, or else when it is proved.
    pub fn new(name: impl Into<String>, expect: Option<Verdict>, report: Report) -> Self {
        Self {
            name: name.into(),
            expect,
            report,
        }
    }

    /// Whether it passes.
    pub fn outcome(&self) -> Outcome {
        let verdict = if self.fails_on_degradation() {
            Verdict::Violated
        } else {
            self.report.verdict
        };
        match verdict {
            _ if verdict == self.expect.unwrap_or(Verdict::Proved) => Outcome::Passed,
            Verdict::Unknown => Outcome::Undecided,
            _ => Outcome::Failed,
        }
    }

    /// Whether every property is proved, and yet the check is strict and a permission is missing.
    pub fn fails_on_degradation(&self) -> bool {
        let report = &self.report;
        // A strict check, and no other, judges the leftovers.
        let mut kinds = report.properties.iter().map(|property| property.kind);
        report.verdict == Verdict::Proved
            && !report.missing.is_empty()
            && kinds.any(|kind| kind == PropertyKind::Leftovers)
    }
}

impl From<Report> for Suite {
    fn from(report: Report) -> Self {
        Self {
            checks: vec![Check::new(report.protocol.clone(), None, report)],
            lone: true,
        }
    }
}

impl FromIterator<Check> for Suite {
    fn from_iter<I: IntoIterator<Item = Check>>(checks: I) -> Self {
        Self {
            checks: checks.into_iter().collect(),
            lone: false,
        }
    }
}

impl Suite {
    /// The checks, in the order in which they were given.
    pub fn checks(&self) -> &[Check] {
        &self.checks
    }

    /// The worst outcome of any check.
    pub fn outcome(&self) -> Outcome {
        let outcomes = self.checks.iter().map(Check::outcome);
        outcomes.max().unwrap_or(Outcome::Passed)
    }

    /// The suite in a format. `options` bear on text, and `all_steps` on diagrams too.
    pub fn render(&self, format: Format, options: TextOptions) -> String {
        match format {
            Format::Text => text::suite::render(self, options),
            Format::Json => self.to_json(),
        }
    }

    /// The only check, if the suite was made from a bare report.
    pub(crate) fn lone(&self) -> Option<&Check> {
        self.checks.first().filter(|_| self.lone)
    }

    fn to_json(&self) -> String {
        if let Some(check) = self.lone() {
            return check.report.to_json();
        }
        let checks = self.checks.iter().map(|check| {
            json!({
                "name": check.name,
                "expect": check.expect,
                "outcome": check.outcome(),
                "report": check.report,
            })
        });
        let checks: Vec<_> = checks.collect();
        let suite = json!({"schema": SCHEMA, "outcome": self.outcome(), "checks": checks});
        format!("{suite:#}\n")
    }
}
