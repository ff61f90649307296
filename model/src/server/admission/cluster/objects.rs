//! Every object that the manifests hold or a step writes, with all that it can come to be.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use rbacproof_rbac::{Catalog, Manifest, Manifests, Policy, User};
use rbacproof_source::{Source, Span};

use super::Body;
use crate::api::address::NAME_LABEL;
use crate::server::admission::start::{Hook, Workload};
use crate::{Address, Call, Verb};

/// An object that steps give more contents than this is taken to be unknown.
const MAX_VERSIONS: usize = 16;

pub(crate) struct Objects {
    pub manifests: Arc<Manifests>,
    /// The RBAC objects in force at first.
    pub policy: Policy,
    pub workloads: Vec<Workload>,
    /// The keys of the labels that the protocol writes or matches.
    pub matched_labels: BTreeSet<String>,
    /// Whether a quota can get its room back only some time after a delete.
    pub recounts_late: bool,
    records: BTreeMap<Address, Record>,
    removals: Vec<Write>,
}

#[derive(Default)]
struct Record {
    declared: Option<Declared>,
    writes: Vec<Write>,
    versions: OnceLock<Vec<Arc<Body>>>,
}

/// A place in one of the two lists of the manifests.
#[derive(Clone, Copy)]
enum Declared {
    Rbac(usize),
    Other(usize),
}

pub(crate) struct Write {
    pub user: String,
    pub call: Call,
    pub span: Span,
}

impl Objects {
    pub(crate) fn new(
        manifests: &Arc<Manifests>,
        policy: &Policy,
        calls: &[(&User, &Call, &Span)],
    ) -> Self {
        let mut objects = Self {
            manifests: Arc::clone(manifests),
            policy: policy.clone(),
            matched_labels: BTreeSet::new(),
            workloads: Vec::from_iter(manifests.workloads().iter().filter_map(Workload::declared)),
            recounts_late: false,
            records: BTreeMap::new(),
            removals: Vec::new(),
        };
        for (index, object) in manifests.rbac().iter().enumerate() {
            objects.record(Address::of_rbac(object)).declared = Some(Declared::Rbac(index));
        }
        for (index, other) in manifests.others().iter().enumerate() {
            objects.record(Address::of_other(other)).declared = Some(Declared::Other(index));
        }
        for &(user, call, span) in calls {
            let write = || Write {
                user: user.name().to_owned(),
                call: call.clone(),
                span: span.clone(),
            };
            if call.removes() {
                objects.removals.push(write());
            } else if call.stores() && !call.address.name.is_empty() {
                objects.workloads.extend(Workload::sent(user, call, span));
                objects.record(call.address.clone()).writes.push(write());
            }
        }
        objects
    }

    fn record(&mut self, address: Address) -> &mut Record {
        self.records.entry(address).or_default()
    }

    pub(crate) fn catalog(&self) -> &Catalog {
        self.manifests.catalog()
    }

    /// The objects of one resource and namespace that are declared or that a step can make.
    pub(crate) fn all(&self, group: &str, resource: &str, namespace: &str) -> Vec<&Address> {
        let first = Address::new(group, resource, namespace, "");
        let addresses = self.records.range(first..).map(|(address, _)| address);
        addresses
            .take_while(|address| address.is(group, resource) && address.namespace == namespace)
            .filter(|address| self.knows(address))
            .collect()
    }

    pub(crate) fn knows(&self, address: &Address) -> bool {
        self.declared(address).is_some() || self.is_created(address)
    }

    pub(crate) fn is_created(&self, address: &Address) -> bool {
        (self.writes(address).iter()).any(|write| write.call.may_create())
    }

    pub(crate) fn declared(&self, address: &Address) -> Option<Manifest<'_>> {
        Some(match self.records.get(address)?.declared? {
            Declared::Rbac(index) => Manifest::Rbac(&self.manifests.rbac()[index]),
            Declared::Other(index) => Manifest::Other(&self.manifests.others()[index]),
        })
    }

    /// Where the manifests name the object, unless it was read from a cluster.
    pub(crate) fn written_at(&self, address: &Address) -> Option<&Span> {
        let span = match self.declared(address)? {
            Manifest::Rbac(object) => object.origin.object.as_ref()?,
            Manifest::Other(other) => &other.span,
        };
        (span.file() != Source::CLUSTER).then_some(span)
    }

    pub(crate) fn annotations(&self, address: &Address) -> Option<&BTreeMap<String, String>> {
        Some(match self.declared(address)? {
            Manifest::Rbac(object) => &object.annotations,
            Manifest::Other(other) => &other.annotations,
        })
    }

    pub(crate) fn hook(&self, address: &Address) -> Option<Hook> {
        Hook::of(address, self.annotations(address)?)
    }

    pub(crate) fn declared_labels(&self, address: &Address) -> Option<&BTreeMap<String, String>> {
        match self.declared(address) {
            Some(Manifest::Other(other)) => Some(&other.labels),
            _ => Some(&address.in_policy(&self.policy)?.labels),
        }
    }

    /// The key of every label that the object can have.
    pub(crate) fn label_keys(&self, address: &Address) -> BTreeSet<String> {
        let declared = self.declared_labels(address).into_iter();
        let written = self.writes(address).iter();
        (declared.flat_map(BTreeMap::keys))
            .chain(written.flat_map(|write| write.call.labels.keys()))
            .cloned()
            .chain(address.is_namespace().then(|| NAME_LABEL.to_owned()))
            .collect()
    }

    /// Whether the input lists the object's labels: a manifest does, and a create that gives any.
    /// What a namespace comes with has none.
    pub(crate) fn lists_labels(&self, address: &Address) -> bool {
        let lists = |Write { call, .. }: &Write| call.may_create() && !call.labels.is_empty();
        self.declared_labels(address).is_some()
            || address.is_seed()
            || self.writes(address).iter().any(lists)
    }

    pub(crate) fn writes(&self, address: &Address) -> &[Write] {
        (self.records.get(address)).map_or(&[], |record| &record.writes)
    }

    /// The calls that can take the object away: by itself, with its namespace or CRD, or with an owner.
    pub(crate) fn removals(&self, address: &Address) -> impl Iterator<Item = &Write> {
        self.removals.iter().filter(move |Write { call, .. }| {
            call.address.takes(address) || self.has_owner(address)
        })
    }

    fn has_owner(&self, address: &Address) -> bool {
        let mut calls = self.writes(address).iter().map(|write| &write.call);
        let declared = match self.declared(address) {
            Some(Manifest::Other(other)) => other.body(),
            _ => None,
        };
        calls.any(|call| call.owner.is_some() || !call.owner_references().is_empty())
            || declared.is_some_and(|body| {
                (body.get("metadata")).is_some_and(|it| it.get("ownerReferences").is_some())
            })
    }

    /// The contents that the object can have, the first ones first. The state does not say which.
    pub(crate) fn versions(&self, address: &Address) -> &[Arc<Body>] {
        let Some(record) = self.records.get(address) else {
            return &[];
        };
        record.versions.get_or_init(|| self.find_versions(address))
    }

    fn find_versions(&self, address: &Address) -> Vec<Arc<Body>> {
        let declared = self.declared(address).and_then(|manifest| match manifest {
            Manifest::Rbac(object) => {
                let span = object.origin.object.as_ref()?;
                Some(Body::part(Some(&object.to_json()), span))
            }
            Manifest::Other(other) => {
                Some((other.body()).map_or_else(|| Body::part(None, &other.span), Body::whole))
            }
        });
        let can_be_made = declared.is_none() || self.removals(address).next().is_some();
        let mut versions = Vec::from_iter(declared);
        let add = |versions: &mut Vec<Body>, body: Body| {
            if versions.iter().all(|known| known.json != body.json) {
                versions.push(body);
            }
        };
        let sent = |write: &Write| Body::part(write.call.body.as_ref(), &write.span);
        let writes = || self.writes(address).iter();
        for write in writes().filter(|write| can_be_made && write.call.may_create()) {
            if write.call.creates() || write.call.body.is_some() || versions.is_empty() {
                add(&mut versions, sent(write));
            }
        }
        for write in writes().filter(|write| write.call.body.is_some()) {
            match write.call.verb {
                Verb::Update => add(&mut versions, sent(write)),
                Verb::Patch | Verb::Apply => {
                    for index in 0..versions.len() {
                        let patched = versions[index].patched(&sent(write));
                        add(&mut versions, patched);
                    }
                }
                _ => {}
            }
            if versions.len() > MAX_VERSIONS {
                return vec![Arc::new(Body::part(None, &write.span))];
            }
        }
        versions.into_iter().map(Arc::new).collect()
    }
}
