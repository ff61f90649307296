//! The results of the commands that prove no protocol, as members of a suite.

use rbacproof_rbac::Release;
use serde::Serialize;

use super::baseline::News;
use crate::{AuditReport, DiffReport, LogReport, Outcome, ScanReport};

/// The result of a command that proves no protocol.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Answer {
    /// Of `scan`.
    Scan(ScanReport),
    /// Of `audit`.
    Audit(AuditReport),
    /// Of `diff`.
    Diff(DiffReport),
    /// Of `why`.
    Log(LogReport),
}

/// An answer with a name, and the outcome that it ought to have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct NamedAnswer {
    pub name: String,
    pub expects_failure: bool,
    pub answer: Answer,
    /// How it differs from a baseline, if it was compared with one.
    pub news: Option<News>,
}

impl Answer {
    /// Lists what an answer for this version of Kubernetes has to assume.
    #[must_use]
    pub fn for_release(mut self, release: Release) -> Self {
        let sentences = match &mut self {
            Self::Scan(scan) => &mut scan.assumed,
            Self::Audit(audit) => &mut audit.limits,
            Self::Diff(diff) => &mut diff.limits,
            Self::Log(log) => &mut log.assumed,
        };
        sentences.extend(
            release
                .assumption()
                .map(|what| format!("It is assumed that {what}.")),
        );
        self
    }

    /// The assumptions that its report has no other place for, as sentences.
    pub(crate) fn assumptions(&self) -> &[String] {
        match self {
            Self::Scan(scan) => &scan.assumed,
            Self::Log(log) => &log.assumed,
            Self::Audit(_) | Self::Diff(_) => &[],
        }
    }

    pub(crate) fn command(&self) -> &'static str {
        match self {
            Self::Scan(_) => "scan",
            Self::Audit(_) => "audit",
            Self::Diff(_) => "diff",
            Self::Log(_) => "why",
        }
    }

    pub(crate) fn outcome(&self) -> Outcome {
        match self {
            Self::Scan(scan) => scan.outcome,
            Self::Audit(audit) => audit.outcome(),
            Self::Diff(diff) => diff.outcome(),
            Self::Log(log) => log.outcome(),
        }
    }

    /// The result in one line.
    pub(crate) fn summary(&self) -> String {
        match self {
            Self::Scan(scan) => scan.summary(),
            Self::Audit(audit) => audit.tally(),
            Self::Diff(diff) => diff.tally(),
            Self::Log(log) => log.tally(),
        }
    }
}

impl NamedAnswer {
    pub(crate) fn outcome(&self) -> Outcome {
        match (self.answer.outcome(), self.expects_failure) {
            (Outcome::Undecided, _) => Outcome::Undecided,
            (Outcome::Failed, true) | (Outcome::Passed, false) => Outcome::Passed,
            (Outcome::Failed, false) | (Outcome::Passed, true) => Outcome::Failed,
        }
    }

    /// Its result beside what was expected.
    pub(crate) fn summary(&self) -> String {
        self.answer.summary()
            + match (self.expects_failure, self.outcome()) {
                (false, _) => "",
                (true, Outcome::Passed) => ", as expected",
                (true, _) => ", but it is expected to fail",
            }
    }

    pub(crate) fn is_worth_reading(&self) -> bool {
        let fails_as_expected = self.expects_failure && self.outcome() == Outcome::Passed;
        !fails_as_expected || self.news.iter().any(|news| !news.lines().is_empty())
    }
}
