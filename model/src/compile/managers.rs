//! Who manages each part of an object, as server-side apply records it.
//!
//! A part is tracked only where that can matter: an apply leaves out what its manager applies
//! elsewhere, or does not force. Any other apply is a patch.

use indexmap::{IndexMap, IndexSet};

use super::slots::{Managed, Slots};
use crate::api::parts::Part;
use crate::machine::change::Change;
use crate::machine::state::{Field, Test};
use crate::{Call, Setup};

impl Managed {
    /// Whether the `value` that `call` sends for this part is the one that is there.
    fn has(&self, value: usize, call: &Call, part: &Part) -> Test {
        if call.leaves_to_defaults(part) {
            return Test::Constant(false);
        }
        Test::Is(self.value, value)
    }

    fn has_no_other_manager(&self, call: &Call) -> Test {
        let others = self
            .managers
            .iter()
            .filter(|(name, _)| **name != call.field_manager);
        Test::all(others.map(|(_, field)| Test::Is(*field, 0)).collect())
    }
}

impl Slots<'_> {
    pub(super) fn track_managers(&mut self, setup: &Setup, calls: &[&Call]) {
        let catalog = setup.manifests.catalog();
        for apply in calls.iter().filter(|call| call.applies()) {
            let slot = self.inventory.entries.get_index_of(&apply.address);
            let Some(slot) = slot.filter(|slot| self.slots[*slot].generated.is_none()) else {
                continue;
            };
            let writes = calls
                .iter()
                .filter(|call| call.stores() && call.address == apply.address);
            let writes = Vec::from_iter(writes.copied());
            let unforced = apply.parts(catalog).into_iter().filter(|_| !apply.force);
            for part in unforced.chain(apply.left_out(calls, catalog)) {
                if !self
                    .managed
                    .get(&slot)
                    .is_some_and(|parts| parts.contains_key(&part))
                {
                    self.track_part(setup, slot, part, &writes);
                }
            }
        }
    }

    fn track_part(&mut self, setup: &Setup, slot: usize, part: Part, writes: &[&Call]) {
        let mut values = IndexSet::new();
        let value = match &part {
            Part::Label(key) => self.label_value(slot, key, None).map(|(field, _)| field),
            Part::Mark(mark) => self.mark_field(slot, mark),
            Part::Field(pointer) => {
                let body = setup.declared_body(&self.slots[slot].address);
                values.extend(body.and_then(|body| body.pointer(pointer).cloned()));
                let first = values.len();
                values.extend(
                    writes
                        .iter()
                        .filter_map(|call| call.fields().shift_remove(pointer)),
                );
                Some(self.record(slot, values.len(), first))
            }
        };
        let Some(value) = value else {
            return;
        };
        let is_declared = !self.layout.holds(&Test::Is(value, 0));
        let mut managers = IndexMap::from([(None, self.record(slot, 1, usize::from(is_declared)))]);
        for call in writes
            .iter()
            .filter(|call| call.parts(setup.manifests.catalog()).contains(&part))
        {
            managers
                .entry(call.field_manager.clone())
                .or_insert_with(|| self.record(slot, 1, 0));
        }
        self.managed.entry(slot).or_default().insert(
            part,
            Managed {
                value,
                values,
                managers,
            },
        );
    }

    fn managed(&self, slot: usize) -> impl Iterator<Item = (&Part, &Managed)> {
        self.managed.get(&slot).into_iter().flatten()
    }

    /// The values that `call` gives to the tracked parts outside `metadata`.
    pub(super) fn written_fields(&self, slot: usize, call: &Call) -> Vec<(Field, usize)> {
        let written = self.managed(slot).filter_map(|(part, managed)| {
            let Part::Field(pointer) = part else {
                return None;
            };
            let sent = call
                .fields()
                .get(pointer)
                .and_then(|value| managed.values.get_index_of(value));
            Some((
                managed.value,
                sent.map(|index| index + 1)
                    .or(call.replaces().then_some(0))?,
            ))
        });
        written.collect()
    }

    /// What a write of these values does to the managers. It comes before they are stored.
    ///
    /// Whoever changes a value becomes its only manager. An apply of the same value joins the
    /// managers, and an apply without it leaves them, the last one taking the value along.
    pub(super) fn change_managers(
        &self,
        slot: usize,
        call: &Call,
        written: &[(Field, usize)],
    ) -> Vec<Change> {
        let mut changes = Vec::new();
        for (part, managed) in self.managed(slot) {
            let own = managed.managers.get(&call.field_manager).copied();
            let sent = written.iter().find(|(field, _)| *field == managed.value);
            match (sent, own.filter(|_| call.applies())) {
                (Some((_, value)), applier) => {
                    let takes = |field: Field| usize::from(Some(field) == own && *value != 0);
                    let only = managed
                        .managers
                        .values()
                        .map(|field| Change::Set(*field, takes(*field)));
                    let is_same = managed.has(*value, call, part);
                    changes.extend(Change::when(is_same.negated(), only.collect()));
                    changes.extend(applier.map(|own| Change::Set(own, 1)));
                }
                (None, Some(own)) => {
                    let removal = self.slots[slot].set_and_wake(managed.value, 0);
                    let last = Change::when(managed.has_no_other_manager(call), removal);
                    changes.push(Change::When(
                        Test::Is(own, 1),
                        [vec![Change::Set(own, 0)], last].concat(),
                    ));
                }
                (None, None) => {}
            }
        }
        changes
    }

    /// Whether `part`, which the apply leaves out, stays as it is.
    pub(super) fn is_kept(&self, slot: usize, call: &Call, part: &Part) -> Test {
        let managed = self.managed(slot).find(|(other, _)| *other == part);
        let is_only_manager = managed.and_then(|(_, managed)| {
            let own = Test::Is(*managed.managers.get(&call.field_manager)?, 1);
            Some(Test::all(vec![own, managed.has_no_other_manager(call)]))
        });
        is_only_manager.map_or(Test::TRUE, Test::negated)
    }

    /// Whether no other manager has `part` with another value than the apply sends.
    pub(super) fn is_uncontested(&self, slot: usize, call: &Call, part: &Part) -> Test {
        let Some((_, managed)) = self.managed(slot).find(|(other, _)| *other == part) else {
            return Test::TRUE;
        };
        let written = [
            self.written_labels(slot, call),
            self.written_fields(slot, call),
        ]
        .concat();
        let sent = written
            .into_iter()
            .filter(|(field, _)| *field == managed.value);
        let same = sent.map(|(_, value)| managed.has(value, call, part));
        Test::any(same.chain([managed.has_no_other_manager(call)]).collect())
    }
}
