//! Exit codes. Scripts rely on them.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    /// Proved, allowed, or simply done.
    Yes = 0,
    /// Violated, or refused.
    No = 1,
    BadInput = 2,
    Unknown = 3,
}
