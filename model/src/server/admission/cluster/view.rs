//! The cluster at the moment of a call.
//!
//! What no step can change is read from [`Objects`]. All else is a [`Question`], so a plugin cannot
//! read the state without that being known.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexSet;
use rbacproof_source::{Diagnostic, Span};

use super::objects::Write;
use super::{Body, Objects};
use crate::api::address::NAME_LABEL;
use crate::server::admission::start::Stage;
use crate::{Address, RequiredPermission};

/// Something that is so in some states and not in others.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Question {
    Exists(Address),
    /// The object exists, and has this label with this value.
    Labelled(Address, String, String),
    Allowed(Box<RequiredPermission>),
    /// No step has deleted the object, or it has been made again since.
    NotDeleted(Address),
    /// Quotas count nothing that has been deleted.
    Recounted,
    /// Its contents are this one of [`Objects::versions`].
    IsVersion(Address, usize),
}

/// Who looks at the cluster, and when.
#[derive(Clone, Default)]
pub(crate) struct Standpoint {
    pub stage: Stage,
    /// The workloads whose pods are being admitted, each for the sake of the one before it, and
    /// their users. What such a user writes comes after its pod has started.
    pub starting: Vec<(Address, String)>,
}

pub(crate) struct View<'a> {
    pub objects: &'a Objects,
    pub standpoint: Standpoint,
    ask: &'a mut dyn FnMut(Question) -> bool,
    /// What the input cannot tell, and was taken to be so.
    pub assumed: IndexSet<String>,
    /// Why a yes cannot be trusted.
    pub doubt: Option<Diagnostic>,
}

impl<'a> View<'a> {
    pub(crate) fn new(
        objects: &'a Objects,
        standpoint: Standpoint,
        ask: &'a mut dyn FnMut(Question) -> bool,
    ) -> Self {
        Self {
            objects,
            standpoint,
            ask,
            assumed: IndexSet::new(),
            doubt: None,
        }
    }

    pub(crate) fn assume(&mut self, assumption: String) {
        self.assumed.insert(assumption);
    }

    pub(crate) fn allows(&mut self, permission: &RequiredPermission) -> bool {
        (self.ask)(Question::Allowed(Box::new(permission.clone())))
    }

    /// Whether one of `permissions`, any of which will do, is held.
    pub(crate) fn allows_any(&mut self, permissions: &[RequiredPermission]) -> bool {
        // One that the manifests grant goes first, so that a report names no other as needed.
        let mut permissions = Vec::from_iter(permissions);
        permissions.sort_by_key(|it| !self.objects.policy.allows(&it.user, &it.request));
        permissions.into_iter().any(|it| self.allows(it))
    }

    /// Whether an object that [`Objects::knows`] is there.
    pub(crate) fn exists(&mut self, address: &Address) -> bool {
        match self.always_exists(address) {
            Some(exists) => exists,
            None => (self.ask)(Question::Exists(address.clone())),
        }
    }

    /// The same, if it is the same in every state.
    pub(crate) fn always_exists(&self, address: &Address) -> Option<bool> {
        let is_declared = self.objects.declared(address).is_some();
        if address.is_built_in()
            || (is_declared && self.standpoint.stage.has(address, self.objects))
        {
            let is_removed = self.objects.removals(address).any(|it| self.counts(it));
            return (!is_removed).then_some(true);
        }
        let is_created = self.writes(address).any(|write| write.call.may_create());
        (!is_created).then_some(false)
    }

    /// Whether the object has been deleted, and a quota counts it all the same. Both questions are
    /// always asked, so that the first run of a survey finds them.
    pub(crate) fn is_still_counted(&mut self, address: &Address) -> bool {
        // A namespace takes its quotas along.
        let mut removals = self.objects.removals(address);
        if !self.objects.recounts_late || removals.all(|it| it.call.address.is_namespace()) {
            return false;
        }
        let is_recounted = (self.ask)(Question::Recounted);
        !(self.ask)(Question::NotDeleted(address.clone())) && !is_recounted
    }

    /// Whether a workload's account or a webhook's Service is there. One that nothing makes is
    /// assumed, unless the input makes its namespace.
    pub(crate) fn finds(&mut self, address: &Address) -> bool {
        let namespace = Address::of_namespace(&address.namespace);
        if self.objects.knows(address) {
            return self.exists(address);
        }
        self.objects.written_at(&namespace).is_none() && self.assumes(address)
    }

    /// Whether an object outside any namespace is there. One that nothing makes is assumed, until
    /// a step deletes it.
    pub(crate) fn has(&mut self, address: &Address) -> bool {
        if self.objects.knows(address) {
            self.exists(address)
        } else if self.objects.removals(address).any(|it| self.counts(it)) {
            (self.ask)(Question::Exists(address.clone()))
        } else {
            self.assumes(address)
        }
    }

    /// Whether an object that nothing makes is taken to be there.
    pub(crate) fn assumes(&mut self, address: &Address) -> bool {
        let cluster = self.objects.manifests.cluster();
        let is_listed =
            cluster.is_some_and(|it| it.has_listed(&address.api_group, &address.resource));
        let is_assumed = !is_listed && !self.is_new(&address.namespace);
        if is_assumed {
            self.assume(format!("{address} exists"));
        }
        is_assumed
    }

    /// Whether only the protocol makes the namespace, so that all its contents are known.
    pub(crate) fn is_new(&self, namespace: &str) -> bool {
        let namespace = Address::of_namespace(namespace);
        self.objects.is_created(&namespace)
            && self.objects.declared(&namespace).is_none()
            && !namespace.is_built_in()
    }

    /// The contents of an object, if the input has any.
    pub(crate) fn body(&mut self, address: &Address) -> Option<&'a Arc<Body>> {
        let (last, earlier) = self.objects.versions(address).split_last()?;
        let is_current = |index: &usize| (self.ask)(Question::IsVersion(address.clone(), *index));
        let current = (0..earlier.len()).find(is_current);
        Some(current.map_or(last, |index| &earlier[index]))
    }

    /// The label that the server gives every Namespace.
    pub(crate) fn automatic_label(address: &Address, key: &str) -> Option<String> {
        (address.is_namespace() && key == NAME_LABEL).then(|| address.name.clone())
    }

    /// A label of an object that exists. It has none that the input does not give it.
    pub(crate) fn label(&mut self, address: &Address, key: &str) -> Option<String> {
        if let Some(name) = Self::automatic_label(address, key) {
            return Some(name);
        }
        let declared = self.objects.declared_labels(address);
        let mut values = IndexSet::new();
        if declared.is_some() || !self.writes(address).any(|write| write.call.creates()) {
            values.insert(declared.and_then(|labels| labels.get(key)));
        }
        for Write { call, .. } in self.writes(address) {
            let starts_anew = call.may_create() || call.replaces();
            let written = call.labels.get(key).map(Option::as_ref);
            values.extend(written.or(starts_anew.then_some(None)));
        }
        if values.len() == 1 {
            return values[0].cloned();
        }
        let mut values = values.into_iter().flatten().cloned();
        values.find(|value| {
            let question = Question::Labelled(address.clone(), key.to_owned(), value.clone());
            (self.ask)(question)
        })
    }

    pub(crate) fn labels(&mut self, address: &Address) -> BTreeMap<String, String> {
        let keys = self.objects.label_keys(address).into_iter();
        keys.filter_map(|key| Some((key.clone(), self.label(address, &key)?)))
            .collect()
    }

    /// Where the input gives an object this label.
    pub(crate) fn place_of_label(&self, address: &Address, key: &str) -> Option<&'a Span> {
        let written = (self.writes(address)).find(|write| write.call.labels.contains_key(key));
        let pointer = format!("/metadata/labels/{}", key.replace('/', "~1"));
        let declared = || Some(self.objects.versions(address).first()?.place(&pointer));
        written.map(|write| &write.span).or_else(declared)
    }

    fn writes(&self, address: &Address) -> impl Iterator<Item = &'a Write> {
        let writes = self.objects.writes(address).iter();
        writes.filter(|write| self.counts(write))
    }

    fn counts(&self, write: &Write) -> bool {
        (self.standpoint.starting.last()).is_none_or(|(_, user)| *user != write.user)
    }
}
