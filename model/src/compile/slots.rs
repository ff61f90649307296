//! Gives each object its fields, and turns patterns and calls into tests on them.

use indexmap::IndexMap;
use rbacproof_rbac::{Diagnostic, Span};

use super::bind::Pattern;
use super::inventory::{Entry, Inventory, Start, is_seed};
use crate::call::Labels;
use crate::state::{Field, Layout, Test};
use crate::store::{Generated, MANY, Site, Slot};
use crate::{Address, Assumption, Call, Verb, names};

pub(super) struct Slots<'a> {
    inventory: &'a Inventory<'a>,
    starts: Vec<Start>,
    pub slots: Vec<Slot>,
    /// By slot.
    pub assumptions: IndexMap<usize, Assumption>,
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
    pub(super) fn new(inventory: &'a Inventory<'a>, layout: &mut Layout) -> Self {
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
                labels: entry
                    .written
                    .iter()
                    .map(|(key, values)| {
                        let first = entry
                            .declared
                            .as_ref()
                            .and_then(|labels| values.get_index_of(labels.get(key)?));
                        layout.field(values.len(), first.map_or(0, |index| index + 1))
                    })
                    .collect(),
                label_texts: (entry.written.iter())
                    .map(|(key, values)| (key.clone(), values.iter().cloned().collect()))
                    .collect(),
                watchers: Vec::new(),
            });
        Self {
            inventory,
            slots: slots.collect(),
            starts,
            assumptions: IndexMap::new(),
        }
    }

    fn entry(&self, slot: usize) -> &'a Entry {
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
            wanted.collects(
                &self.slots[*slot]
                    .address
                    .renamed(|name| names::any_copy(name, "*")),
            )
        };
        (0..self.slots.len()).filter(collected).collect()
    }

    /// Whether some object matches.
    pub(super) fn matching(
        &mut self,
        Pattern {
            address, labels, ..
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
                .any(|key| self.entry(slot).written.contains_key(key));
            let can_exist = self.starts[slot] != Start::Absent
                || self.entry(slot).created
                || is_seed(&self.slots[slot].address);
            found.impossible &= !can_exist;
            found.by_assumption |= can_exist
                && (!assumed_labels.is_empty()
                    || (self.starts[slot] == Start::Assumed && !is_waited_on));
            if can_exist {
                self.assume(slot, assumed_labels);
            }
            let own_copy = self.slots[slot].address == *address;
            let exists = if own_copy {
                Test::Is(self.slots[slot].present, 1)
            } else {
                self.slots[slot].exists()
            };
            tests.push(Test::all(vec![exists, self.has_labels(slot, labels, true)]));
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

    fn has_labels(&self, slot: usize, labels: &Labels, assume: bool) -> Test {
        let assumed = if assume {
            self.assumed_labels(slot, labels)
        } else {
            Vec::new()
        };
        let tests = labels
            .iter()
            .filter(|(key, _)| !assumed.iter().any(|(other, _)| other == *key))
            .map(|(key, value)| {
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
    fn label_value(&self, slot: usize, key: &str, value: Option<&str>) -> Option<(Field, usize)> {
        let (index, _, values) = self.entry(slot).written.get_full(key)?;
        let number = value.map_or(Some(0), |value| Some(values.get_index_of(value)? + 1))?;
        Some((self.slots[slot].labels[index], number))
    }

    fn assume(&mut self, slot: usize, labels: Vec<(String, String)>) {
        let whole = self.starts[slot] == Start::Assumed;
        if whole || !labels.is_empty() {
            let address = self.slots[slot].address.renamed(names::shown);
            let assumption = self.assumptions.entry(slot).or_insert(Assumption {
                address,
                whole,
                labels: [].into(),
            });
            assumption.labels.extend(
                labels
                    .iter()
                    .map(|(key, value)| (names::shown(key), names::shown(value))),
            );
        }
    }

    fn exists(&mut self, address: Address, span: &Span) -> Test {
        self.matching(&Pattern {
            address,
            labels: Labels::new(),
            span: span.clone(),
        })
        .test
    }

    pub(super) fn site(&mut self, call: &Call, span: &Span) -> Result<Site, Diagnostic> {
        let address = &call.address;
        let mut site = Site {
            found: Test::TRUE,
            namespace_found: Test::TRUE,
            account_found: Test::TRUE,
            slot: None,
            labels: Vec::new(),
            seeds: Vec::new(),
            sweeps: Vec::new(),
        };
        match call.verb {
            _ if call.is_review() => return Ok(site),
            Verb::List | Verb::Watch => return Ok(site),
            Verb::DeleteCollection => {
                return Ok(Site {
                    sweeps: self.selected(call),
                    ..site
                });
            }
            _ => {}
        }
        site.slot = self
            .inventory
            .entries
            .get_index_of(address)
            .filter(|_| !address.name.is_empty() || call.creates());
        if names::is_generated(&address.name)
            && !site.slot.is_some_and(|slot| self.entry(slot).created)
        {
            return Err(Diagnostic::error(
                "only the task that creates an object can know its generated name",
            )
            .at(span)
            .help("other tasks can `await` it, and goals can say that it `exists`"));
        }
        if call.removes()
            && site.slot.is_none()
            && self
                .at(address)
                .iter()
                .any(|slot| !self.slots[*slot].address.name.is_empty())
        {
            return Err(
                Diagnostic::error("it is not clear which object this removes")
                    .at(span)
                    .help("name it, or use `deletecollection`"),
            );
        }
        site.found = self.exists(address.clone(), span);
        if call.may_create() && !address.namespace.is_empty() {
            site.namespace_found = self.exists(Address::of_namespace(&address.namespace), span);
        }
        if let Some(account) = call.pod_account() {
            site.account_found = self.exists(account, span);
        }
        if let Some(slot) = site.slot.filter(|_| call.stores()) {
            let is_dropped = |key: &&String| call.replaces() && !call.labels.contains_key(*key);
            let dropped = self
                .entry(slot)
                .written
                .keys()
                .filter(is_dropped)
                .map(|key| (key, &None));
            site.labels = dropped
                .chain(&call.labels)
                .filter_map(|(key, value)| self.label_value(slot, key, value.as_deref()))
                .collect();
        }
        if address.is_namespace() {
            let contents = (0..self.slots.len())
                .filter(|slot| self.slots[*slot].address.namespace == address.name);
            if call.creates() {
                site.seeds = contents
                    .filter(|slot| is_seed(&self.slots[*slot].address))
                    .collect();
            } else if call.removes() {
                site.sweeps = contents.map(|slot| (slot, Test::TRUE)).collect();
            }
        }
        Ok(site)
    }

    /// What a `deletecollection` removes. Only an object that is itself assumed is assumed to have
    /// the labels: otherwise a mistyped selector would still prove that everything goes.
    fn selected(&self, call: &Call) -> Vec<(usize, Test)> {
        let slots = self.at(&call.address).into_iter();
        slots
            .map(|slot| {
                (
                    slot,
                    self.has_labels(slot, &call.labels, self.starts[slot] == Start::Assumed),
                )
            })
            .collect()
    }
}
