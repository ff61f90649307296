//! What a property claims, and whether it holds.

use serde::{Deserialize, Serialize};

/// The answer for one property, or for several. A worse answer compares greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// It holds in every fair run.
    Proved,
    /// No counterexample was found, and yet there may be one.
    Unknown,
    /// There is a counterexample.
    Violated,
}

/// What a property claims.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PropertyKind {
    /// Something eventually becomes true and stays true.
    Goal,
    /// An identity never holds a permission.
    Invariant,
    /// A settled run has no duplicate or orphan.
    Leftovers,
}
