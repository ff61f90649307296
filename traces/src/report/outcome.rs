//! Whether a result is the one that was wanted.

use serde::Serialize;

/// Whether a result is the one that was wanted. A worse outcome compares greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// It is.
    Passed,
    /// The verdict is unknown, so it may be or not.
    Undecided,
    /// It is not.
    Failed,
}
