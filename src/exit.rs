//! Exit codes. Scripts rely on them.

use rbacproof_traces::Outcome;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    /// Proved, allowed, or simply done.
    Yes = 0,
    /// Violated, or refused.
    No = 1,
    BadInput = 2,
    Unknown = 3,
}

impl From<Outcome> for Exit {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Passed => Self::Yes,
            Outcome::Undecided => Self::Unknown,
            Outcome::Failed => Self::No,
        }
    }
}
