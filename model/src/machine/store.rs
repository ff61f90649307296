//! The objects that a protocol touches, as fields of the state.

use std::collections::BTreeMap;
use std::fmt;

use crate::Address;
use crate::api::call::with_labels;
use crate::api::pattern::Mark;
use crate::machine::change::Change;
use crate::machine::state::{Field, State, Test};

/// Counts of copies stop here, which keeps the state graph finite.
pub(crate) const MANY: usize = 2;

/// In the field of an owner reference: the owner is there.
pub(crate) const LIVE: usize = 1;
/// In the same: the object that it was made for is gone.
pub(crate) const DANGLING: usize = 2;

/// One object, whether or not it exists at the moment.
pub(crate) struct Slot {
    pub address: Address,
    /// For a generated name: whether the copy made by the current pass exists.
    pub present: Field,
    pub generated: Option<Generated>,
    /// A field for each label that some step writes, and for finalizers and the like. Zero is "absent".
    pub labels: Vec<Field>,
    /// What each of `labels` stands for.
    pub meanings: Vec<Meaning>,
    /// Who manages its parts, and which writes it has had.
    pub records: Vec<Field>,
    /// Set from its deletion until it is made again, if that matters.
    pub deleted: Option<Field>,
    /// The tasks that run again when the object changes, and their `woken` fields.
    pub watchers: Vec<(usize, Field)>,
}

pub(crate) enum Meaning {
    /// A key, and its values in the order of their numbers, which start at one.
    Label(String, Vec<String>),
    Mark(Mark),
}

#[derive(Clone, Copy)]
pub(crate) struct Generated {
    pub task: usize,
    /// How many copies from earlier passes exist, up to [`MANY`].
    pub earlier: Field,
}

impl Slot {
    /// Whether any copy of the object exists.
    pub(crate) fn exists(&self) -> Test {
        let earlier = self
            .generated
            .map(|generated| Test::Is(generated.earlier, 0).negated());
        Test::any(
            [Test::Is(self.present, 1)]
                .into_iter()
                .chain(earlier)
                .collect(),
        )
    }

    pub(crate) fn copies(&self, state: &State) -> usize {
        state.get(self.present)
            + self
                .generated
                .map_or(0, |generated| state.get(generated.earlier))
    }

    /// Counts the current copy of a generated object as an earlier one: its name is forgotten.
    pub(crate) fn retire(&self) -> Vec<Change> {
        let Some(Generated { earlier, .. }) = self.generated else {
            return Vec::new();
        };
        let counts = (0..MANY).rev();
        let count =
            counts.map(|n| Change::When(Test::Is(earlier, n), vec![Change::Set(earlier, n + 1)]));
        let changes = count.chain([Change::Set(self.present, 0)]);
        Change::when(Test::Is(self.present, 1), changes.collect())
    }

    pub(crate) fn create(&self) -> Vec<Change> {
        let made = [Change::Set(self.present, 1)]
            .into_iter()
            .chain(self.deleted.map(|field| Change::Set(field, 0)));
        made.chain(self.wake(|_| true)).collect()
    }

    pub(crate) fn remove(&self) -> Vec<Change> {
        let cleared = self
            .labels
            .iter()
            .chain(&self.records)
            .map(|field| Change::Set(*field, 0));
        let deleted = self.deleted.map(|field| Change::Set(field, 1));
        cleared
            .chain(deleted)
            .chain(self.set_and_wake(self.present, 0))
            .collect()
    }

    pub(crate) fn remove_every_copy(&self) -> Vec<Change> {
        let earlier = self.generated.map(|it| self.set_and_wake(it.earlier, 0));
        [self.remove(), earlier.unwrap_or_default()].concat()
    }

    /// Sets one of the object's fields, and wakes its watchers if that is a change.
    pub(crate) fn set_and_wake(&self, field: Field, value: usize) -> Vec<Change> {
        let wake = Change::when(Test::Is(field, value).negated(), self.wake(|_| true));
        [wake, vec![Change::Set(field, value)]].concat()
    }

    pub(crate) fn wake(&self, is_woken: impl Fn(usize) -> bool) -> Vec<Change> {
        let watchers = self.watchers.iter().filter(|(task, _)| is_woken(*task));
        watchers.map(|(_, woken)| Change::Set(*woken, 1)).collect()
    }
}

/// An object, or labels on one, that a verdict takes to be there although nothing says so.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assumption {
    /// The object. Without a name: some object of that resource.
    pub address: Address,
    /// Whether the object itself is assumed, and not only labels on it.
    pub whole: bool,
    /// The labels that are assumed.
    pub labels: BTreeMap<String, String>,
}

impl fmt::Display for Assumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let labels = self
            .labels
            .iter()
            .map(|(key, value)| (key.clone(), Some(value.clone())));
        let labels = with_labels(&labels.collect());
        if self.whole {
            write!(f, "{}{labels}", self.address)
        } else {
            write!(f, "{} comes{labels}", self.address)
        }
    }
}
