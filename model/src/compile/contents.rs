//! The value of a field outside an object's metadata.
//!
//! A field is tracked only where a reply depends on it: a write would change what is immutable, or
//! asks for a node port that another Service can have.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::slots::{Slots, Tracked};
use crate::Call;
use crate::api::contents::{Contents, FieldValues};
use crate::machine::change::{Change, Changes};
use crate::machine::state::Test;
use crate::server::{Plan, Query};

fn number(values: &IndexSet<Value>, value: Option<&Value>) -> usize {
    let index = value.and_then(|value| values.get_index_of(value));
    index.map_or(0, |index| index + 1)
}

impl Slots<'_> {
    pub(super) fn track_contents(&mut self, plans: &[Plan]) {
        let mut asked = IndexMap::<_, IndexSet<Value>>::new();
        for query in plans.iter().flat_map(|plan| &plan.facts) {
            if let Query::HasNone(field) = query {
                let values = asked.entry((&field.address, &field.pointer)).or_default();
                values.extend(field.values.iter().cloned());
            }
        }
        for ((address, pointer), values) in asked {
            let Some(slot) = self.inventory.entries.get_index_of(address) else {
                continue;
            };
            let declared = Contents::declared(self.inventory.setup, address);
            let first = number(&values, declared.as_ref().and_then(|it| it.at(pointer)));
            let field = self.record(slot, values.len(), first);
            let fields = self.tracked.entry(slot).or_default();
            fields.insert(pointer.clone(), Tracked { field, values });
        }
    }

    /// Whether the field has none of these values.
    pub(super) fn has_none(&self, asked: &FieldValues) -> Test {
        let slot = self.inventory.entries.get_index_of(&asked.address);
        let tracked = slot.and_then(|slot| self.tracked.get(&slot)?.get(&asked.pointer));
        let Some(Tracked { field, values }) = tracked else {
            return Test::TRUE;
        };
        let is = |value| Test::Is(*field, number(values, Some(value)));
        Test::any(asked.values.iter().map(is).collect()).negated()
    }

    /// Adds what `call` does to the tracked fields of the object in `slot`.
    pub(super) fn write_contents(&self, slot: usize, call: &Call, changes: &mut Changes) {
        let Some(tracked) = self.tracked.get(&slot) else {
            return;
        };
        let (made, changed) = (Contents::made_by(call), Contents::changed_by(call));
        for (pointer, Tracked { field, values }) in tracked {
            let set = |value| Change::Set(*field, number(values, value));
            if call.may_create() {
                let value = made.as_ref().and_then(|it| it.at(pointer));
                changes.create.push(set(value));
            }
            // A list of named items may be merged into the stored one, so it does not tell the result.
            let value = changed.as_ref().and_then(|it| it.at(pointer));
            if value.is_some_and(|value| value[0]["name"].is_null()) {
                changes.modify.push(set(value));
            }
        }
    }
}
