//! Phrases about checks, for every format.

use rbacproof_properties::Verdict;

use crate::{Changes, Check, Outcome, Suite, wording};

impl Outcome {
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Undecided => "undecided",
            Self::Failed => "failed",
        }
    }
}

impl Check {
    /// Its verdict beside what was expected, as in `violated, as expected`.
    pub(crate) fn summary(&self) -> String {
        let mut summary = wording::verdict(self.report.verdict).to_owned();
        if self.fails_on_degradation() {
            summary += ", but degraded, which a strict check counts as violated";
        }
        match self.expect {
            None | Some(Verdict::Proved) => summary,
            Some(_) if self.outcome() == Outcome::Passed => summary + ", as expected",
            Some(verdict) => format!("{summary}, but expected {}", wording::verdict(verdict)),
        }
    }

    /// Whether its report is worth reading.
    pub(crate) fn is_news(&self) -> bool {
        let has_changed = |changes: &Changes| !changes.is_empty();
        !self.fails_as_expected() || self.changes.as_ref().is_some_and(has_changed)
    }

    /// Whether it was meant not to be proved, and is not.
    pub(crate) fn fails_as_expected(&self) -> bool {
        self.outcome() == Outcome::Passed && !self.expects_proof()
    }

    pub(crate) fn expects_proof(&self) -> bool {
        matches!(self.expect, None | Some(Verdict::Proved))
    }
}

impl Suite {
    /// As in `3 checks: 1 failed, 2 passed`.
    pub(crate) fn tally(&self) -> String {
        let outcomes = [Outcome::Failed, Outcome::Undecided, Outcome::Passed];
        let counts = outcomes.into_iter().filter_map(|outcome| {
            let checks = self.checks.iter();
            let count = checks.filter(|check| check.outcome() == outcome).count();
            (count > 0).then(|| format!("{count} {}", outcome.word()))
        });
        let total = wording::count(self.checks.len(), "check");
        format!("{total}: {}", counts.collect::<Vec<_>>().join(", "))
    }
}
