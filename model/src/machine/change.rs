//! What a step does to a state, as data. The interpreter runs it, the Promela export prints it, and
//! the reductions read from it which fields a step touches.

use super::state::{Field, State, Test};
use crate::api::reply::Effect;

/// A list of changes is made in order, so a test sees the changes before it.
#[derive(Clone)]
pub(crate) enum Change {
    Set(Field, usize),
    When(Test, Vec<Change>),
}

impl Change {
    /// `changes` if `test` holds, in the simplest form.
    pub(crate) fn when(test: Test, changes: Vec<Self>) -> Vec<Self> {
        match test {
            Test::Constant(true) => changes,
            _ if changes.is_empty() || test == Test::Constant(false) => Vec::new(),
            _ => vec![Self::When(test, changes)],
        }
    }

    /// Every change in the list, at any depth.
    fn flatten(changes: &[Self]) -> Vec<&Self> {
        let nested = changes.iter().flat_map(|change| match change {
            Self::Set(..) => Vec::new(),
            Self::When(_, inner) => Self::flatten(inner),
        });
        changes.iter().chain(nested).collect()
    }

    /// Every value that `changes` may give to a field.
    pub(crate) fn writes(changes: &[Self]) -> impl Iterator<Item = (Field, usize)> {
        Self::flatten(changes)
            .into_iter()
            .filter_map(|change| match change {
                Self::Set(field, value) => Some((*field, *value)),
                Self::When(..) => None,
            })
    }

    fn tests(changes: &[Self]) -> impl Iterator<Item = &Test> {
        Self::flatten(changes)
            .into_iter()
            .filter_map(|change| match change {
                Self::Set(..) => None,
                Self::When(test, _) => Some(test),
            })
    }
}

/// What a call does, for each [`Effect`] that its reply can have.
#[derive(Default)]
pub(crate) struct Changes {
    pub create: Vec<Change>,
    pub modify: Vec<Change>,
    pub remove: Vec<Change>,
}

impl Changes {
    #[inline]
    pub(crate) fn of(&self, effect: Effect) -> &[Change] {
        match effect {
            Effect::None => &[],
            Effect::Create => &self.create,
            Effect::Modify => &self.modify,
            Effect::Remove => &self.remove,
        }
    }

    /// Every value that the call may give to a field.
    pub(crate) fn writes(&self) -> impl Iterator<Item = (Field, usize)> {
        self.lists().flat_map(Change::writes)
    }

    /// Every test that decides what it writes.
    pub(crate) fn tests(&self) -> impl Iterator<Item = &Test> {
        self.lists().flat_map(Change::tests)
    }

    pub(crate) fn lists(&self) -> impl Iterator<Item = &[Change]> {
        [&self.create, &self.modify, &self.remove]
            .into_iter()
            .map(Vec::as_slice)
    }

    pub(crate) fn lists_mut(&mut self) -> [&mut Vec<Change>; 3] {
        [&mut self.create, &mut self.modify, &mut self.remove]
    }
}

impl State {
    #[inline]
    pub(crate) fn change(&mut self, changes: &[Change]) {
        for change in changes {
            match change {
                Change::Set(field, value) => self.set(*field, *value),
                Change::When(test, inner) if test.holds(self) => self.change(inner),
                Change::When(..) => {}
            }
        }
    }
}
