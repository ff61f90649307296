//! Gives each object its fields, and turns patterns into tests on them.

use indexmap::{IndexMap, IndexSet};
use rbacproof_source::Span;
use serde_json::Value;

use super::declared;
use super::inventory::{Entry, Inventory, Start};
use crate::api::call::Labels;
use crate::api::parts::Part;
use crate::api::pattern::{Mark, Pattern};
use crate::machine::state::{Field, Layout, Test};
use crate::machine::store::{DANGLING, Generated, MANY, Meaning, Slot};
use crate::{Address, Assumption, Call, Setup, names};

pub(super) struct Slots<'a> {
    pub inventory: &'a Inventory<'a>,
    pub starts: Vec<Start>,
    pub slots: Vec<Slot>,
    pub layout: Layout,
    /// By slot: the parts whose managers are tracked.
    pub managed: IndexMap<usize, IndexMap<Part, Managed>>,
    /// By slot and JSON pointer: the fields whose values are tracked.
    pub tracked: IndexMap<usize, IndexMap<String, Tracked>>,
    pub writes: Vec<Write>,
    /// By slot, with the steps and goals that rest on each.
    pub assumptions: IndexMap<usize, (Assumption, Vec<Span>)>,
}

/// A test for a pattern, and how far that can be trusted to mean what its author meant.
pub(super) struct Match {
    pub test: Test,
    /// Whether nothing that the protocol or the manifests say bears on some part of it.
    pub by_assumption: bool,
    /// Whether no matching object can ever exist.
    pub impossible: bool,
}

impl<'a> Slots<'a> {
    pub(super) fn new(inventory: &'a Inventory<'a>, mut layout: Layout) -> Self {
        let starts: Vec<_> = inventory
            .entries
            .iter()
            .map(|(address, entry)| inventory.start(address, entry))
            .collect();
        let slots = inventory
            .entries
            .iter()
            .zip(&starts)
            .map(|((address, entry), start)| Slot {
                address: address.clone(),
                present: layout.field(1, usize::from(*start != Start::Absent)),
                generated: entry.generated.as_ref().map(|(task, _)| Generated {
                    task: *task,
                    earlier: layout.field(MANY, 0),
                }),
                labels: label_fields(inventory.setup, address, entry, &mut layout),
                records: Vec::new(),
                deleted: entry.remembers_deletion.then(|| layout.field(1, 0)),
                meanings: meanings(entry),
                watchers: Vec::new(),
            });
        Self {
            inventory,
            slots: slots.collect(),
            layout,
            managed: IndexMap::new(),
            tracked: IndexMap::new(),
            writes: Vec::new(),
            starts,
            assumptions: IndexMap::new(),
        }
    }

    /// A field for something about the object that is forgotten when it goes.
    pub(super) fn record(&mut self, slot: usize, max: usize, initial: usize) -> Field {
        let field = self.layout.field(max, initial);
        self.slots[slot].records.push(field);
        field
    }

    pub(super) fn entry(&self, slot: usize) -> &'a Entry {
        &self.inventory.entries[slot]
    }

    /// The slots at an address. A generated name means the task's own object if it makes one, and
    /// else that of any task.
    pub(super) fn at(&self, address: &Address) -> Vec<usize> {
        if let Some(slot) = self
            .inventory
            .entries
            .get_index_of(address)
            .filter(|_| !address.name.is_empty())
        {
            return vec![slot];
        }
        let wanted = address.renamed(|name| names::any_copy(name, "*"));
        let collected = |slot: &usize| {
            let own = &self.slots[*slot].address;
            own.is(&wanted.api_group, &wanted.resource)
                && wanted.collects(&own.renamed(|name| names::any_copy(name, "*")))
        };
        (0..self.slots.len()).filter(collected).collect()
    }

    /// Whether some object matches.
    pub(super) fn matching(
        &mut self,
        Pattern {
            address,
            labels,
            marks,
            span,
        }: &Pattern,
    ) -> Match {
        let mut found = Match {
            test: Test::TRUE,
            by_assumption: false,
            impossible: true,
        };
        let mut tests = Vec::new();
        for slot in self.candidates(address, labels) {
            let assumed_labels = self.assumed_labels(slot, labels);
            let is_waited_on = labels
                .keys()
                .any(|key| self.entry(slot).written.contains_key(key))
                || marks.iter().any(|(_, set)| *set);
            let can_exist = self.starts[slot] != Start::Absent
                || self.entry(slot).created
                || self.slots[slot].address.is_seed();
            found.impossible &= !can_exist;
            found.by_assumption |= can_exist
                && (!assumed_labels.is_empty()
                    || (self.starts[slot] == Start::Assumed && !is_waited_on));
            if can_exist {
                self.assume(slot, assumed_labels, span);
            }
            let own_copy = self.slots[slot].address == *address;
            let exists = if own_copy {
                Test::Is(self.slots[slot].present, 1)
            } else {
                self.slots[slot].exists()
            };
            let mut parts = vec![exists, self.may_have_labels(slot, labels)];
            parts.extend(
                marks
                    .iter()
                    .map(|(mark, set)| self.has_mark(slot, mark, *set)),
            );
            tests.push(Test::all(parts));
        }
        Match {
            test: Test::any(tests),
            ..found
        }
    }

    /// The slots that a pattern is about. Where the protocol or the manifests supply a match, that
    /// is what its author has in mind, and no other object is assumed to be one.
    fn candidates(&self, address: &Address, labels: &Labels) -> Vec<usize> {
        let slots = self.at(address);
        let known = |slot: &usize| {
            let entry = self.entry(*slot);
            let supplied = entry.created
                || self.starts[*slot] == Start::Declared
                || labels.keys().any(|key| entry.written.contains_key(key));
            supplied && self.assumed_labels(*slot, labels).is_empty()
        };
        let created = |slot: &usize| self.entry(*slot).created;
        let preferences: [&dyn Fn(&usize) -> bool; 2] = [&known, &created];
        let narrowed = preferences
            .into_iter()
            .map(|preferred| slots.iter().copied().filter(preferred).collect::<Vec<_>>());
        narrowed
            .into_iter()
            .find(|narrowed| !narrowed.is_empty())
            .unwrap_or_else(|| slots.clone())
    }

    /// The value that a label has for good, if anything says so.
    fn fixed_label(&self, slot: usize, key: &str) -> Option<&'a str> {
        let entry = self.entry(slot);
        let generated = entry
            .generated
            .as_ref()
            .and_then(|(_, labels)| labels.get(key)?.as_deref());
        generated.or_else(|| Some(entry.declared.as_ref()?.get(key)?))
    }

    /// Those of `labels` that nothing writes or declares. RBAC objects are never assumed.
    fn assumed_labels(&self, slot: usize, labels: &Labels) -> Vec<(String, String)> {
        let is_rbac = self.slots[slot].address.rbac_kind().is_some();
        let unknown = |key: &String| {
            !is_rbac
                && !self.entry(slot).written.contains_key(key)
                && self.fixed_label(slot, key).is_none()
        };
        labels
            .iter()
            .filter(|(key, _)| unknown(key))
            .filter_map(|(key, value)| Some((key.clone(), value.clone()?)))
            .collect()
    }

    /// As [`Self::has_labels`], but a label that nothing writes or declares is taken to be there.
    pub(super) fn may_have_labels(&self, slot: usize, labels: &Labels) -> Test {
        let mut known = labels.clone();
        for (key, _) in self.assumed_labels(slot, labels) {
            known.remove(&key);
        }
        self.has_labels(slot, &known)
    }

    pub(super) fn has_labels(&self, slot: usize, labels: &Labels) -> Test {
        let tests = labels.iter().map(|(key, value)| {
            match (
                self.entry(slot).written.contains_key(key),
                self.label_value(slot, key, value.as_deref()),
            ) {
                (true, Some((field, value))) => Test::Is(field, value),
                (true, None) => Test::Constant(false),
                (false, _) => Test::Constant(self.fixed_label(slot, key) == value.as_deref()),
            }
        });
        Test::all(tests.collect())
    }

    /// The field of a label that can change, and the number that stands for `value` in it.
    pub(super) fn label_value(
        &self,
        slot: usize,
        key: &str,
        value: Option<&str>,
    ) -> Option<(Field, usize)> {
        let (index, _, values) = self.entry(slot).written.get_full(key)?;
        let number = value.map_or(Some(0), |value| Some(values.get_index_of(value)? + 1))?;
        Some((self.slots[slot].labels[index], number))
    }

    pub(super) fn mark_field(&self, slot: usize, mark: &Mark) -> Option<Field> {
        let entry = self.entry(slot);
        let index = entry.written.len() + entry.marks.get_index_of(mark)?;
        Some(self.slots[slot].labels[index])
    }

    pub(super) fn has_mark(&self, slot: usize, mark: &Mark, set: bool) -> Test {
        self.mark_field(slot, mark)
            .map_or(Test::Constant(!set), |field| {
                Test::Is(field, usize::from(set))
            })
    }

    /// Lists the labels by which a `deletecollection` is taken to select an object that is assumed.
    pub(super) fn assume_selected(&mut self, call: &Call, step: &Span) {
        for slot in self.at(&call.address) {
            let labels = self.assumed_labels(slot, &call.labels);
            let is_named = !self.slots[slot].address.name.is_empty();
            if is_named && self.starts[slot] == Start::Assumed && !labels.is_empty() {
                self.assume(slot, labels, step);
            }
        }
    }

    /// Lists the object as one that `step` rests on, if it is only assumed to be there.
    pub(super) fn assume_present(&mut self, address: &Address, step: &Span) {
        if let Some(slot) = self.inventory.entries.get_index_of(address) {
            self.assume(slot, Vec::new(), step);
        }
    }

    fn assume(&mut self, slot: usize, labels: Vec<(String, String)>, step: &Span) {
        let whole = self.starts[slot] == Start::Assumed;
        if whole || !labels.is_empty() {
            let address = self.slots[slot].address.renamed(names::shown);
            let assumption = Assumption {
                address,
                whole,
                labels: [].into(),
            };
            let (assumption, steps) = self
                .assumptions
                .entry(slot)
                .or_insert((assumption, Vec::new()));
            if !steps.contains(step) {
                steps.push(step.clone());
            }
            assumption.labels.extend(
                labels
                    .iter()
                    .map(|(key, value)| (names::shown(key), names::shown(value))),
            );
        }
    }
}

/// A field for each label that can change, and then one for each mark.
fn label_fields(
    setup: &Setup,
    address: &Address,
    entry: &Entry,
    layout: &mut Layout,
) -> Vec<Field> {
    let labels = entry.written.iter().map(|(key, values)| {
        let declared = entry.declared.as_ref();
        let first = declared.and_then(|labels| values.get_index_of(labels.get(key)?));
        (values.len(), first.map_or(0, |index| index + 1))
    });
    let mut declared = if entry.marks.is_empty() {
        Vec::new()
    } else {
        declared::marks(setup, address)
    };
    declared.extend(entry.first_owner.clone().map(Mark::Owner));
    let marks = entry.marks.iter().map(|mark| {
        (
            if mark.owner().is_some() { DANGLING } else { 1 },
            usize::from(declared.contains(mark)),
        )
    });
    let fields = labels.chain(marks);
    fields
        .map(|(max, first)| layout.field(max, first))
        .collect()
}

/// In the order of [`label_fields`].
fn meanings(entry: &Entry) -> Vec<Meaning> {
    let labels = entry
        .written
        .iter()
        .map(|(key, values)| Meaning::Label(key.clone(), values.iter().cloned().collect()));
    labels
        .chain(entry.marks.iter().cloned().map(Meaning::Mark))
        .collect()
}

/// One part of one object.
pub(super) struct Managed {
    /// Zero while the object lacks the part.
    pub(super) value: Field,
    /// For a part outside `metadata`: what the numbers from one on stand for.
    pub(super) values: IndexSet<Value>,
    /// Whether each manager that applies the part has it. The key `None` is for all who write it
    /// in another way, the installer of the manifests among them.
    pub(super) managers: IndexMap<Option<String>, Field>,
}

/// A write to an object that another task watches.
pub(super) struct Write {
    pub(super) call: Call,
    /// The number of its exchange, if only that tells it from another write.
    pub(super) exchange: Option<usize>,
    /// Set once the object has had it.
    pub(super) made: Field,
}

/// One field of one object.
pub(super) struct Tracked {
    pub(super) field: Field,
    /// What the numbers from one on stand for. Zero is any other value, or one that is not known.
    pub(super) values: IndexSet<Value>,
}
