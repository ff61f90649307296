//! The second pass: which objects the steps touch, and which of those exist at first.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};
use rbacproof_source::{Diagnostic, Span};

use super::bound::{Controlled, Hold};
use crate::api::call::Labels;
use crate::api::pattern::Mark;
use crate::{Address, Call, Setup, Verb, names};

pub(super) struct Inventory<'a> {
    pub setup: &'a Setup,
    pub controlled: &'a Controlled,
    /// In the order of their slots. One without a name stands for "some object" of a collection.
    pub entries: IndexMap<Address, Entry>,
}

#[derive(Default)]
pub(super) struct Entry {
    /// Its labels, if the manifests hold it.
    pub declared: Option<BTreeMap<String, String>>,
    /// Whether some step creates or applies it.
    pub created: bool,
    /// For a generated name: the task that makes it, and the labels of every copy.
    pub generated: Option<(usize, Labels)>,
    /// The labels that can change, each with all of its values.
    pub written: IndexMap<String, IndexSet<String>>,
    /// The marks that it can have. Their fields follow those of the labels.
    pub marks: IndexSet<Mark>,
    /// Whether some reply depends on its having been deleted.
    pub remembers_deletion: bool,
    /// Whether it is an owner that some step can take away.
    pub is_removable_owner: bool,
    /// The owner that it has at first, if a controller has made it.
    pub first_owner: Option<Address>,
    /// What keeps it from going, besides finalizers.
    pub holds: Vec<Hold>,
}

/// Why an object is there at first, or that it is not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Start {
    Declared,
    Assumed,
    Absent,
}

impl<'a> Inventory<'a> {
    pub(super) fn new(setup: &'a Setup, controlled: &'a Controlled) -> Self {
        let mut inventory = Self {
            setup,
            controlled,
            entries: IndexMap::new(),
        };
        for call in &controlled.made_at_first {
            let labels = call.labels.clone().into_iter();
            let labels = labels.filter_map(|(key, value)| Some((key, value?)));
            let entry = inventory.add(&call.address);
            entry.declared = Some(labels.collect());
            entry.first_owner.clone_from(&call.owner);
        }
        for hold in &controlled.holds {
            let entry = inventory.add(&hold.object);
            entry.marks.insert(Mark::Deleting);
            entry.holds.push(hold.clone());
        }
        inventory
    }

    /// Takes note of all that `call` reads and writes.
    pub(super) fn add_call(
        &mut self,
        task: usize,
        call: &Call,
        span: &Span,
    ) -> Result<(), Diagnostic> {
        if call.is_review() || matches!(call.verb, Verb::List | Verb::Watch) {
            return Ok(());
        }
        if !call.may_create() {
            self.add_collection(&call.address);
        }
        if !call.stores() {
            return Ok(());
        }
        let entry = self.add(&call.address);
        entry.created |= call.creates();
        if names::is_generated(&call.address.name) {
            let (_, labels) = entry
                .generated
                .get_or_insert_with(|| (task, call.labels.clone()));
            if *labels != call.labels
                && (call.creates() || !call.labels.is_empty() || call.replaces())
            {
                return Err(Diagnostic::error(
                    "the labels of an object with a generated name cannot change",
                )
                .at(span)
                .help("give it a fixed name, or write all of its labels when it is created"));
            }
            return Ok(());
        }
        if call.may_create() || call.replaces() {
            // What the manifests gave it is gone once it is made anew.
            for (key, value) in entry.declared.iter().flatten() {
                entry
                    .written
                    .entry(key.clone())
                    .or_default()
                    .insert(value.clone());
            }
        }
        for (key, value) in &call.labels {
            let first = entry.declared.as_ref().and_then(|labels| labels.get(key));
            entry
                .written
                .entry(key.clone())
                .or_default()
                .extend(first.into_iter().chain(value).cloned());
        }
        Ok(())
    }

    /// Takes note of marks that an object can have. A finalizer also holds up its namespace, and a
    /// CRD that the protocol touches.
    pub(super) fn add_marks<'m>(
        &mut self,
        address: &Address,
        marks: impl IntoIterator<Item = &'m Mark>,
    ) {
        for mark in marks {
            self.add(address).marks.insert(mark.clone());
            if matches!(mark, Mark::Finalizer(_)) {
                self.add(address).marks.insert(Mark::Deleting);
                let [namespace, definition] = address.containers();
                if !address.namespace.is_empty() {
                    self.add(&namespace).marks.insert(Mark::Deleting);
                }
                if let Some(definition) = self.entries.get_mut(&definition) {
                    definition.marks.insert(Mark::Deleting);
                }
            }
        }
    }

    /// Takes note of an object that is read, or without a name, of all that the manifests hold there.
    pub(super) fn add_collection(&mut self, address: &Address) {
        if names::is_generated(&address.name) {
            return;
        }
        self.add(address);
        if address.name.is_empty() {
            let rbac = self
                .setup
                .policy
                .objects()
                .filter(|object| Some(object.kind) == address.rbac_kind())
                .map(Address::of_rbac);
            let others = self
                .setup
                .manifests
                .others()
                .iter()
                .filter(|other| address.is(&other.api_group, &other.resource));
            let others = others.map(|other| Address {
                namespace: other.namespace.clone(),
                name: other.name.clone(),
                ..address.clone()
            });
            for declared in rbac
                .chain(others)
                .filter(|declared| address.collects(declared))
            {
                self.add(&declared);
            }
        }
    }

    pub(super) fn add(&mut self, address: &Address) -> &mut Entry {
        let setup = self.setup;
        self.entries
            .entry(address.clone())
            .or_insert_with(|| Entry {
                declared: setup.declared_labels(address).cloned(),
                ..Entry::default()
            })
    }

    /// To be asked once every step has been added.
    pub(super) fn start(&self, address: &Address, entry: &Entry) -> Start {
        let namespace = self.entries.get(&Address::of_namespace(&address.namespace));
        let namespace_is_new =
            namespace.is_some_and(|namespace| namespace.created && namespace.declared.is_none());
        let is_known_absent = self.setup.is_known_absent(address);
        if entry.declared.is_some() || (address.is_seed() && !namespace_is_new && !is_known_absent)
        {
            Start::Declared
        } else if entry.created
            || is_known_absent
            || self.controlled.absent_owners.contains(address)
            || address.rbac_kind().is_some()
            || self
                .entries
                .get(&address.definition())
                .is_some_and(|crd| crd.created && crd.declared.is_none())
            || !self.setup.has_valid_name(address)
            || namespace.is_some_and(|namespace| namespace.created)
        {
            Start::Absent
        } else if address.is_namespace()
            && self
                .setup
                .manifests
                .namespaces()
                .contains(address.name.as_str())
        {
            Start::Declared
        } else {
            Start::Assumed
        }
    }
}
