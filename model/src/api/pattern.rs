//! What a step, a goal or an admission plugin looks for among the objects.

use std::fmt;

use rbacproof_source::Span;

use super::call::{Labels, with_labels};
use crate::{Address, names};

/// A part of an object's metadata that bears on when the object goes away.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Mark {
    Finalizer(String),
    /// A deletion timestamp.
    Deleting,
    Owner(Address),
}

impl Mark {
    pub(crate) fn owner(&self) -> Option<&Address> {
        match self {
            Self::Owner(owner) => Some(owner),
            Self::Finalizer(_) | Self::Deleting => None,
        }
    }
}

/// Marks that a write sets (true) or clears, or that a match must have (true) or lack.
pub(crate) type Marks = Vec<(Mark, bool)>;

/// The objects at an address that have some labels and marks.
#[derive(Clone)]
pub(crate) struct Pattern {
    pub address: Address,
    pub labels: Labels,
    pub marks: Marks,
    pub span: Span,
}

impl Pattern {
    /// Whether an object that matches this also matches `other`.
    pub(crate) fn implies(&self, other: &Self) -> bool {
        other.address.collects(&self.address)
            && other
                .labels
                .iter()
                .all(|(key, value)| self.labels.get(key) == Some(value))
            && other.marks.iter().all(|mark| self.marks.contains(mark))
    }

    /// Any object at `address`.
    pub(crate) fn new(address: Address, span: &Span) -> Self {
        Self {
            address,
            labels: Labels::new(),
            marks: Marks::new(),
            span: span.clone(),
        }
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let address = self.address.renamed(|name| names::any_copy(name, "*"));
        if self.marks.contains(&(Mark::Deleting, true)) {
            f.write_str("a deletion timestamp on ")?;
        }
        write!(f, "{address}{}", with_labels(&self.labels))
    }
}
