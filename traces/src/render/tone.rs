//! Whether a result is good or bad, for the formats that have colour.

use rbacproof_audit::Severity;
use rbacproof_properties::{Effect, Verdict};

use crate::report::changes::Trend;
use crate::{Answer, Finding, Outcome, Status};

/// Whether a result is good or bad. On a page it sets a shape as well as a colour.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Tone {
    Good,
    Warn,
    Bad,
    Plain,
}

impl Tone {
    /// The name of its class, and of its icon.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Warn => "warn",
            Self::Bad => "bad",
            Self::Plain => "plain",
        }
    }

    pub(crate) fn of_verdict(verdict: &Verdict) -> Self {
        match verdict {
            Verdict::Proved => Self::Good,
            Verdict::Unknown => Self::Warn,
            Verdict::Violated => Self::Bad,
        }
    }

    pub(crate) fn of_effect(effect: &Effect) -> Self {
        match effect {
            Effect::Blocks => Self::Bad,
            Effect::Degrades => Self::Warn,
        }
    }

    pub(crate) fn of_trend(trend: &Trend) -> Self {
        match trend {
            Trend::Better => Self::Good,
            Trend::Worse => Self::Bad,
            Trend::Neither => Self::Warn,
        }
    }

    pub(crate) fn of_outcome(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Passed => Self::Good,
            Outcome::Undecided => Self::Warn,
            Outcome::Failed => Self::Bad,
        }
    }

    pub(crate) fn of_answer(answer: &Answer) -> Self {
        if answer.is_dry_run {
            Self::Plain
        } else {
            Self::of_outcome(answer.outcome())
        }
    }

    pub(crate) fn of_heading(answer: &Answer) -> Self {
        let is_mild =
            answer.only_tells_changes() && answer.open().all(|it| it.severity != Severity::High);
        if is_mild {
            Self::Warn
        } else {
            Self::of_answer(answer)
        }
    }

    pub(crate) fn of_finding(finding: &Finding) -> Self {
        match finding.status {
            Status::Fails if finding.severity == Severity::High => Self::Bad,
            Status::Fails | Status::Undecided | Status::Tolerated => Self::Warn,
            Status::Accepted(_) | Status::Resolved => Self::Good,
        }
    }
}
