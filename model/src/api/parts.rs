//! The parts of an object that a write sets.

use indexmap::IndexMap;
use rbacproof_rbac::{Catalog, Policy};
use serde_json::Value;

use super::pattern::{Mark, Marks};
use crate::{Call, Verb};

/// The lists of a role or binding. Server-side apply takes each as one value.
const RBAC_FIELDS: [&str; 4] = ["/rules", "/aggregationRule", "/roleRef", "/subjects"];

/// A part of an object that server-side apply knows the managers of.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Part {
    Label(String),
    Mark(Mark),
    /// Outside `metadata`, by its JSON pointer.
    Field(String),
}

impl Part {
    /// As the server's messages write it.
    pub(crate) fn path(&self) -> String {
        match self {
            Self::Label(key) => format!(".metadata.labels.{key}"),
            Self::Mark(_) => ".metadata".to_owned(),
            Self::Field(pointer) => pointer.replace('/', "."),
        }
    }
}

impl Call {
    /// The finalizers and owners that the call sets or clears. An owner of unknown kind is left out.
    pub(crate) fn marks(&self, catalog: &Catalog) -> Marks {
        let finalizers = self
            .finalizers
            .iter()
            .filter(|(_, is_set)| **is_set || !self.applies());
        let finalizers = finalizers.map(|(name, is_set)| (Mark::Finalizer(name.clone()), *is_set));
        let references = self.owner_references().iter().filter(|_| self.stores());
        let owners = references.filter_map(|reference| self.referent(reference, catalog).ok());
        let owners = self.owner.clone().into_iter().chain(owners);
        finalizers
            .chain(owners.map(|owner| (Mark::Owner(owner), true)))
            .collect()
    }

    /// Whether the call takes the finalizers or owners that it does not name off the object.
    pub(crate) fn replaces_list_of(&self, mark: &Mark) -> bool {
        let lists = |key| {
            matches!(self.verb, Verb::Update | Verb::Patch)
                && (self.body.as_ref()).is_some_and(|body| body["metadata"].get(key).is_some())
        };
        match mark {
            Mark::Finalizer(_) => lists("finalizers"),
            Mark::Owner(_) => self.replaces() || lists("ownerReferences"),
            Mark::Deleting => false,
        }
    }

    /// The labels that the call sets, or without a value, removes. An apply only leaves those out.
    pub(crate) fn written_labels(&self) -> impl Iterator<Item = (&String, &Option<String>)> {
        self.labels
            .iter()
            .filter(|(_, value)| value.is_some() || !self.applies())
    }

    /// Each value of the body outside `metadata`, by its JSON pointer. A list is one value.
    pub(crate) fn fields(&self) -> IndexMap<String, Value> {
        let mut fields = IndexMap::new();
        let Some(body) = &self.body else {
            return fields;
        };
        // With the server's defaults filled in, so that two spellings of one value are equal.
        if let Some(object) = self
            .object_in(&Policy::empty())
            .map(|object| object.to_json())
        {
            let sent = RBAC_FIELDS
                .into_iter()
                .filter(|field| body.pointer(field).is_some());
            let value = |field| object.pointer(field).cloned().unwrap_or_default();
            return sent.map(|field| (field.to_owned(), value(field))).collect();
        }
        add_leaves("", body, &mut fields);
        fields
    }

    /// Whether this apply leaves some of `part` to the server's defaults. The server compares before
    /// it fills them in, so it finds the value changed every time.
    pub(crate) fn leaves_to_defaults(&self, part: &Part) -> bool {
        let (Part::Field(pointer), Some(body)) = (part, &self.body) else {
            return false;
        };
        self.applies() && body.pointer(pointer) != self.fields().get(pointer)
    }

    /// The parts that the call gives a value.
    pub(crate) fn parts(&self, catalog: &Catalog) -> Vec<Part> {
        let labels = self.labels.iter().filter(|(_, value)| value.is_some());
        let marks = self
            .marks(catalog)
            .into_iter()
            .filter(|(_, is_set)| *is_set);
        // Other resources merge the items of a list by keys that only their schemas know.
        let is_whole = |value: &Value| self.stored_kind().is_some() || !value.is_array();
        let fields = self
            .fields()
            .into_iter()
            .filter(|(_, value)| is_whole(value));
        (labels.map(|(key, _)| Part::Label(key.clone())))
            .chain(marks.map(|(mark, _)| Part::Mark(mark)))
            .chain(fields.map(|(pointer, _)| Part::Field(pointer)))
            .collect()
    }

    /// The parts that this apply leaves out, and that its manager applies in another of `calls`.
    pub(crate) fn left_out(&self, calls: &[&Self], catalog: &Catalog) -> Vec<Part> {
        if !self.applies() {
            return Vec::new();
        }
        let own = self.parts(catalog);
        let others = calls.iter().filter(|other| {
            other.applies()
                && other.address == self.address
                && other.field_manager == self.field_manager
        });
        let parts = others.flat_map(|other| other.parts(catalog));
        let parts: indexmap::IndexSet<_> = parts.filter(|part| !own.contains(part)).collect();
        Vec::from_iter(parts)
    }

    /// Whether it is a server-side apply of the object itself.
    pub(crate) fn applies(&self) -> bool {
        self.verb == Verb::Apply && self.stores()
    }

    /// Whether the step tells nothing of what the write changes.
    pub(crate) fn is_blank(&self) -> bool {
        self.body.is_none()
            && self.labels.is_empty()
            && self.finalizers.is_empty()
            && self.owner.is_none()
    }
}

pub(super) fn add_leaves(pointer: &str, value: &Value, leaves: &mut IndexMap<String, Value>) {
    match value {
        _ if matches!(pointer, "/apiVersion" | "/kind" | "/metadata") => {}
        Value::Object(entries) => {
            for (key, inner) in entries {
                let key = key.replace('~', "~0").replace('/', "~1");
                add_leaves(&format!("{pointer}/{key}"), inner, leaves);
            }
        }
        leaf => drop(leaves.insert(pointer.to_owned(), leaf.clone())),
    }
}
