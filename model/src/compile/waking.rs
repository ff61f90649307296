//! Which writes wake the `rerunOn` of which tasks.
//!
//! A change to an object's labels, finalizers or owners wakes all who watch it. The rest of its
//! contents is not modelled. A write is taken to change them the first time that it is made, and
//! to wake every task but its own. Made again, it finds them as it wants them.

use super::slots::{Slots, Write};
use crate::Call;
use crate::api::pattern::Pattern;
use crate::machine::change::Change;
use crate::machine::state::{Field, Test};

impl Write {
    fn is(&self, exchange: usize, call: &Call) -> bool {
        self.call == *call && self.exchange.is_none_or(|own| own == exchange)
    }

    fn is_undone_by(&self, call: &Call) -> bool {
        let (own, other) = (self.call.fields(), call.fields());
        self.call.address == call.address
            && own
                .iter()
                .any(|(pointer, value)| other.get(pointer).is_some_and(|other| other != value))
    }
}

impl Slots<'_> {
    /// Has changes to `triggers` wake `task`. Returns the field that they set, if there are any.
    pub(super) fn watch(&mut self, task: usize, triggers: &[Pattern]) -> Option<Field> {
        let woken = (!triggers.is_empty()).then(|| self.layout.field(1, 0))?;
        for trigger in triggers {
            for slot in self.at(&trigger.address) {
                self.slots[slot].watchers.push((task, woken));
            }
        }
        Some(woken)
    }

    /// To be called for each exchange, once every task's triggers are known.
    pub(super) fn track_write(&mut self, exchange: usize, task: usize, call: &Call) {
        let Some(slot) = self.inventory.entries.get_index_of(&call.address) else {
            return;
        };
        let is_watched = self.slots[slot]
            .watchers
            .iter()
            .any(|(watcher, _)| *watcher != task);
        if call.modifies()
            && is_watched
            && !self.writes.iter().any(|write| write.is(exchange, call))
        {
            let made = self.record(slot, 1, 0);
            self.writes.push(Write {
                call: call.clone(),
                exchange: call.is_blank().then_some(exchange),
                made,
            });
        }
    }

    /// Wakes the other tasks that watch the object, unless it has had this write already.
    pub(super) fn wake_others(
        &self,
        exchange: usize,
        task: usize,
        call: &Call,
        slot: usize,
    ) -> Vec<Change> {
        let undone = self.writes.iter().filter(|write| write.is_undone_by(call));
        let mut changes = Vec::from_iter(undone.map(|write| Change::Set(write.made, 0)));
        if let Some(Write { made, .. }) = self.writes.iter().find(|write| write.is(exchange, call))
        {
            changes.extend(Change::when(
                Test::Is(*made, 0),
                self.slots[slot].wake(|watcher| watcher != task),
            ));
            changes.push(Change::Set(*made, 1));
        }
        changes
    }
}
