//! Which fields never leave zero, and which can come back to it.

use rustc_hash::FxHashSet;

use crate::machine::change::Change;
use crate::machine::state::{Field, Test};
use crate::{Model, System};

pub(super) struct Values {
    /// The labels and marks that no object ever gets, such as the deletion timestamp of one that nothing deletes.
    never_set: FxHashSet<Field>,
    cleared: FxHashSet<Field>,
}

impl Values {
    pub(super) fn new(model: &Model) -> Self {
        let (program, initial) = (&model.program, model.initial());
        let by_calls = program.exchanges().flat_map(|(_, it)| it.changes.lists());
        let lists = Vec::from_iter(
            by_calls.chain(program.tasks.iter().map(|task| task.end_pass.as_slice())),
        );
        let mut never_set = FxHashSet::from_iter(
            program
                .slots
                .iter()
                .flat_map(|it| &it.labels)
                .copied()
                .filter(|it| !initial.is_set(*it)),
        );
        for (field, _) in lists
            .iter()
            .flat_map(|it| Change::writes(it))
            .filter(|(_, value)| *value != 0)
        {
            never_set.remove(&field);
        }
        // The interpreter and the reads of caches clear these.
        let cleared = program
            .tasks
            .iter()
            .filter_map(|it| it.woken)
            .chain(program.history.iter().copied());
        let mut values = Self {
            never_set,
            cleared: cleared.collect(),
        };
        lists.iter().for_each(|it| values.add_cleared(it));
        values
    }

    fn add_cleared(&mut self, changes: &[Change]) {
        for change in changes {
            match change {
                Change::Set(field, 0) => drop(self.cleared.insert(*field)),
                Change::When(test, inner) if self.may_hold(test) => self.add_cleared(inner),
                _ => {}
            }
        }
    }

    pub(super) fn may_hold(&self, test: &Test) -> bool {
        match test {
            Test::Is(field, value) => *value == 0 || !self.never_set.contains(field),
            Test::All(parts) => parts.iter().all(|it| self.may_hold(it)),
            _ => true,
        }
    }

    pub(super) fn is_ever_cleared(&self, field: Field) -> bool {
        self.cleared.contains(&field)
    }
}
