//! Several checks, shown together. Every format renders a suite; a lone report is a suite of one.

use rbacproof_properties::{PropertyKind, Verdict};

use super::answer::NamedAnswer;
use crate::Outcome;
use crate::{Answer, Changes, Report};

/// The results of one run of rbacproof.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suite {
    pub(crate) checks: Vec<Check>,
    pub(crate) answers: Vec<NamedAnswer>,
    /// Made from a bare report, and shown as that report: with no name and no summary.
    lone: bool,
    /// The checks that a baseline had and this suite has not.
    pub(crate) dropped: Vec<String>,
}

/// A report with a name, and the verdict that it ought to have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Check {
    /// Its name.
    pub name: String,
    /// The verdict with which it passes. If absent: proved.
    pub expect: Option<Verdict>,
    /// What was found.
    pub report: Report,
    /// How it differs from a baseline, if it was compared with one.
    pub changes: Option<Changes>,
}

impl Check {
    /// A check that passes with the verdict `expect`, or else when it is proved.
    pub fn new(name: impl Into<String>, expect: Option<Verdict>, report: Report) -> Self {
        Self {
            name: name.into(),
            expect,
            report,
            changes: None,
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
            Verdict::Proved | Verdict::Violated => Outcome::Failed,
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
            lone: true,
            ..Self::from_iter([Check::new(report.protocol.clone(), None, report)])
        }
    }
}

impl From<Answer> for Suite {
    fn from(answer: Answer) -> Self {
        let mut suite = Self::from_iter([]);
        suite.push_answer(answer.command, false, answer);
        Self {
            lone: true,
            ..suite
        }
    }
}

/// What a summary says of one member of a suite.
pub(crate) struct Member<'a> {
    pub name: &'a str,
    pub outcome: Outcome,
    pub summary: String,
}

impl FromIterator<Check> for Suite {
    fn from_iter<I: IntoIterator<Item = Check>>(checks: I) -> Self {
        Self {
            checks: checks.into_iter().collect(),
            answers: Vec::new(),
            lone: false,
            dropped: Vec::new(),
        }
    }
}

impl Suite {
    /// The checks, in the order in which they were given.
    pub fn checks(&self) -> &[Check] {
        &self.checks
    }

    /// Adds a check.
    pub fn push(&mut self, check: Check) {
        self.checks.push(check);
    }

    /// Adds the result of another command, which passes if it fails just when that is expected.
    pub fn push_answer(&mut self, name: impl Into<String>, expects_failure: bool, answer: Answer) {
        self.answers.push(NamedAnswer {
            name: name.into(),
            expects_failure,
            answer,
            news: None,
        });
    }

    /// The worst outcome of any check or answer.
    pub fn outcome(&self) -> Outcome {
        let outcomes = self.members().map(|member| member.outcome);
        outcomes.max().unwrap_or(Outcome::Passed)
    }

    /// The checks, and then the answers.
    pub(crate) fn members(&self) -> impl Iterator<Item = Member<'_>> {
        let checks = self.checks.iter().map(|it| Member {
            name: &it.name,
            outcome: it.outcome(),
            summary: it.summary(),
        });
        checks.chain(self.answers.iter().map(|it| Member {
            name: &it.name,
            outcome: it.outcome(),
            summary: it.summary(),
        }))
    }

    /// The only check, if the suite was made from a bare report.
    pub(crate) fn lone(&self) -> Option<&Check> {
        self.checks.first().filter(|_| self.lone)
    }

    /// The only answer, if the suite was made from it.
    pub(crate) fn lone_answer(&self) -> Option<&NamedAnswer> {
        self.answers.first().filter(|_| self.lone)
    }

    pub(crate) fn is_lone(&self) -> bool {
        self.lone
    }
}
