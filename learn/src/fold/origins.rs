//! Who creates each object, and which of them the tenant must supply.

use std::collections::HashSet;

use indexmap::IndexMap;
use rbacproof_model::{Address, Verb};

use super::recording::is_control_plane;
use super::{Recording, naming};
use crate::generated::{self, is_generated};
use crate::observed::{History, Labels, Observed, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Maker {
    /// A learned user.
    User(usize),
    /// Someone else, whose part the actor `tenant` plays.
    Tenant,
    /// It was there before, and has nothing to do with the tenant.
    Nobody,
}

pub(super) struct Origin {
    pub maker: Maker,
    /// The first time at which the object is known to exist.
    pub time: Time,
    /// Whether a step relies on the object.
    pub is_needed: bool,
    /// What informers select it by.
    pub labels: Labels,
}

pub(super) struct Origins<'a> {
    recording: &'a Recording,
    pub objects: IndexMap<Address, Origin>,
    touched: HashSet<(usize, &'a Address)>,
    /// The calls that create or remove objects.
    changes: Vec<&'a Observed>,
}

impl<'a> Origins<'a> {
    pub(super) fn new(recording: &'a Recording, calls: &[&'a (Observed, History)]) -> Self {
        let tenant = &recording.focus.tenant;
        let on_objects = || {
            let named = calls
                .iter()
                .filter(|(call, _)| !call.address.name.is_empty());
            named.filter(|(call, _)| !call.verb.is_on_collection() && !call.is_review())
        };
        let changes = calls.iter().map(|(call, _)| call);
        let mut origins = Self {
            recording,
            objects: IndexMap::new(),
            touched: on_objects()
                .map(|(call, _)| (call.user, &call.address))
                .collect(),
            changes: changes
                .filter(|call| call.creates() || call.removes())
                .collect(),
        };
        for (target, creation) in &recording.creations {
            origins.sight(target, Maker::Tenant, creation.time);
        }
        for (call, history) in on_objects() {
            let target = &call.address;
            // An apply that finds a namespace is far more likely to be labelling it.
            let may_make = call.creates() && (call.verb == Verb::Create || !target.is_namespace());
            if may_make || (call.stores() && history.created) {
                origins.sight(target, Maker::User(call.user), history.first);
            } else if let Some(time) = history.succeeded {
                let maker = if naming::belongs_to(tenant, target) {
                    Maker::Tenant
                } else {
                    Maker::Nobody
                };
                origins.sight(target, maker, time);
            }
        }
        let namespace = Address::of_namespace(tenant);
        if !origins.objects.contains_key(&namespace) {
            origins.sight(&namespace, Maker::Tenant, (jiff::Timestamp::MIN, 0));
        }
        origins.need(&namespace);
        for (call, _) in on_objects() {
            origins.need(&call.address);
            if let Some(body) = &call.body {
                let mut body = body.clone();
                let roles = naming::references(&mut body, &call.address.namespace).into_iter();
                roles
                    .filter(|(role, _)| role.rbac_kind().is_some())
                    .for_each(|(role, _)| origins.need(&role));
            }
        }
        origins
    }

    fn sight(&mut self, object: &Address, maker: Maker, time: Time) {
        let maker = if object.is_seed() {
            Maker::Nobody
        } else {
            maker
        };
        let known = self.objects.get(object);
        if known.is_none_or(|known| time < known.time) {
            let origin = Origin {
                maker,
                time,
                is_needed: false,
                labels: Labels::new(),
            };
            self.objects.insert(object.clone(), origin);
        }
    }

    fn need(&mut self, object: &Address) {
        if let Some(origin) = self.objects.get_mut(object) {
            origin.is_needed = true;
        }
    }

    pub(super) fn maker(&self, object: &Address) -> Option<Maker> {
        self.objects.get(object).map(|origin| origin.maker)
    }

    pub(super) fn creates(&self, user: usize, object: &Address) -> bool {
        self.changes
            .iter()
            .any(|call| call.user == user && call.creates() && call.address == *object)
    }

    /// Whether the tenant makes the object without waiting for a learned user to make its namespace.
    pub(super) fn is_supplied(&self, object: &Address) -> bool {
        let host = self.maker(&Address::of_namespace(&object.namespace));
        self.maker(object) == Some(Maker::Tenant) && !matches!(host, Some(Maker::User(_)))
    }

    /// Whether a wait of `user` for the object would end. A generated name means its own copy, if it makes one.
    pub(super) fn can_wait(&self, user: usize, object: &Address) -> bool {
        !(self.is_removed(object) || (is_generated(object) && self.creates(user, object)))
    }

    fn is_removed(&self, object: &Address) -> bool {
        self.changes.iter().any(|call| call.takes_away(object))
    }

    /// Whether a step that waits for the object is sure to find it in the end.
    pub(super) fn comes_to_stay(&self, object: &Address) -> bool {
        let namespace = Address::of_namespace(&object.namespace);
        let mut creates = self.changes.iter().filter(|call| call.creates());
        let is_created = creates.any(|call| [object, &namespace].contains(&&call.address));
        !self.is_removed(object)
            && match self.maker(object) {
                None => false,
                // The model treats an object as absent at first if any step creates it.
                Some(Maker::Nobody) => object.is_seed() || !(is_generated(object) || is_created),
                Some(_) => true,
            }
    }

    /// The object that the informer which begins with `list` is taken to wait for.
    pub(super) fn awaited_by(&self, list: &Observed) -> Option<&Address> {
        let is_touched = |object: &Address| self.touched.contains(&(list.user, object));
        let is_asked_for = |object: &Address| {
            let creation = self.recording.creations.get(object);
            object.rbac_kind().is_none() && creation.is_some_and(|made| !is_control_plane(&made.by))
        };
        let candidates = self.objects.iter().filter(|(object, origin)| {
            let is_news = match origin.maker {
                Maker::User(user) => user != list.user,
                Maker::Tenant => origin.is_needed || is_asked_for(object),
                Maker::Nobody => false,
            };
            list.address.collects(object) && is_news && self.can_wait(list.user, object)
        });
        let best = candidates.min_by_key(|(object, origin)| (!is_touched(object), origin.time));
        best.map(|(object, _)| object)
    }

    /// Adds a nameless object for an informer to wait for. An informer that is confined to the tenant's
    /// namespace must be waiting for something that a tenant creates, even if the log does not show what.
    pub(super) fn supply_for(&mut self, list: &Observed, time: Time) {
        let collection = &list.address;
        let namespace = Address::of_namespace(&self.recording.focus.tenant);
        let mut changed = self.changes.iter().map(|call| &call.address);
        if collection.namespace == namespace.name
            && self.is_supplied(&namespace)
            && collection.rbac_kind().is_none()
            && self.awaited_by(list).is_none()
            && !changed.any(|object| collection.collects(object))
        {
            let object = collection.named(&generated::from_prefix(""));
            self.sight(&object, Maker::Tenant, time);
            self.need(&object);
        }
    }

    /// Notes that an informer waits for the object, and gives the labels that it can count on.
    pub(super) fn select(&mut self, object: &Address, labels: &Labels) -> Labels {
        self.need(object);
        let is_plain =
            |origin: &&mut Origin| origin.maker == Maker::Tenant && object.rbac_kind().is_none();
        let Some(origin) = self.objects.get_mut(object).filter(is_plain) else {
            return Labels::new();
        };
        let mut agreed = labels.clone();
        agreed.retain(|key, value| {
            origin.labels.entry(key.clone()).or_insert(value.clone()) == value
        });
        agreed
    }
}
