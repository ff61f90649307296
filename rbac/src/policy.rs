//! A cluster's RBAC objects, and changes to them.

mod aggregation;
pub(crate) mod authorizer;
mod base;
mod bindings;
pub(crate) mod coverage;
mod entry;
mod escalation;
mod packed;
pub(crate) mod validation;
pub(crate) mod write;

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock};

use crate::api::object::Key;
use crate::{Kind, Object, Release};
use base::Base;
pub(crate) use entry::Entry;

/// All the roles and bindings of a cluster.
///
/// A policy is an indexed *base*, made by [`Policy::with`], and the few changes that
/// [`Policy::put`] and [`Policy::remove`] have made since. It is immutable and cheap to clone. Two
/// policies are equal if they share a base and hold the same objects.
///
/// ```
/// use rbacproof_rbac::{Kind, Object, Policy, Request, RoleRef, Subject, User};
///
/// let user = User::named("system:serviceaccount:ops:reporter");
/// let mut binding = Object::new(Kind::RoleBinding, "shop", "reporter");
/// binding.role_ref = RoleRef::new(Kind::ClusterRole, "view");
/// binding.subjects.push(Subject::of(&user));
/// let policy = Policy::bootstrap().with([binding]);
///
/// let list_pods = Request::resource("list", "", "pods");
/// assert!(!policy.allows(&user, &list_pods));
/// assert!(policy.allows(&user, &list_pods.in_namespace("shop")));
/// ```
#[derive(Clone)]
pub struct Policy {
    base: Arc<Base>,
    /// Sorted by key, and only real differences from the base, so that equal policies look alike.
    changes: Arc<Vec<Change>>,
    /// Whether aggregation may have work to do.
    unsettled: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Change {
    Added(Arc<Entry>),
    Replaced {
        original: Arc<Entry>,
        by: Arc<Entry>,
    },
    Removed(Arc<Entry>),
}

impl Change {
    fn key(&self) -> Key<'_> {
        let (Self::Added(entry) | Self::Replaced { by: entry, .. } | Self::Removed(entry)) = self;
        entry.key()
    }

    /// What the base holds.
    fn original(&self) -> Option<&Arc<Entry>> {
        match self {
            Self::Added(_) => None,
            Self::Replaced { original, .. } | Self::Removed(original) => Some(original),
        }
    }

    /// What the policy holds.
    fn entry(&self) -> Option<&Arc<Entry>> {
        match self {
            Self::Added(entry) | Self::Replaced { by: entry, .. } => Some(entry),
            Self::Removed(_) => None,
        }
    }
}

impl Policy {
    /// A policy without any object.
    pub fn empty() -> Self {
        static EMPTY: LazyLock<Policy> =
            LazyLock::new(|| Policy::from_entries(Release::default(), Vec::new()));
        EMPTY.clone()
    }

    /// The default policy of the default [`Release`].
    pub fn bootstrap() -> Self {
        Release::default().policy()
    }

    /// The version of Kubernetes whose server decides on this policy.
    pub fn release(&self) -> Release {
        self.base.release
    }

    /// A new base: this policy after `kubectl apply` of the objects, with aggregation settled.
    ///
    /// Of two objects with one name the last wins. An object that this policy already holds keeps
    /// the labels, annotations and fields that the new one leaves out. A binding that would change
    /// its `roleRef` is rejected, as the server rejects it.
    #[must_use]
    pub fn with(&self, objects: impl IntoIterator<Item = Object>) -> Self {
        let applied = objects.into_iter().map(|mut object| {
            if let Some(stored) = self.entry(object.key()) {
                keep_omitted(&mut object, stored.object());
            }
            Arc::new(Entry::new(object))
        });
        let mut entries: Vec<_> = self.entries().cloned().chain(applied).collect();
        entries.sort_by(|a, b| a.key().cmp(&b.key()));
        entries.dedup_by(|later, kept| {
            let same = later.key() == kept.key();
            if same && later.written().role_ref == kept.written().role_ref {
                std::mem::swap(later, kept);
            }
            same
        });
        let cluster_roles = entries.partition_point(|entry| entry.key().0 == Kind::ClusterRole);
        aggregation::settle(&mut entries[..cluster_roles]);
        Self::from_entries(self.release(), entries)
    }

    pub(crate) fn from_entries(release: Release, sorted: Vec<Arc<Entry>>) -> Self {
        Self {
            base: Arc::new(Base::new(release, sorted)),
            changes: Arc::default(),
            unsettled: false,
        }
    }

    /// The object of this kind and name. A kind without namespaces ignores `namespace`.
    pub fn get(&self, kind: Kind, namespace: &str, name: &str) -> Option<&Object> {
        self.entry((kind, kind.scope(namespace), name))
            .map(|entry| entry.object())
    }

    /// Every object: those of the base by kind, namespace and name, then those put since.
    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.entries().map(|entry| entry.object())
    }

    /// This policy with the object created or replaced, and aggregation settled.
    #[must_use]
    pub fn put(&self, object: Object) -> Self {
        self.put_unaggregated(object).aggregated()
    }

    /// This policy without the object, and aggregation settled.
    #[must_use]
    pub fn remove(&self, kind: Kind, namespace: &str, name: &str) -> Self {
        self.remove_unaggregated(kind, namespace, name).aggregated()
    }

    /// [`Policy::put`], in the moment before the aggregation controller catches up.
    #[must_use]
    pub fn put_unaggregated(&self, object: Object) -> Self {
        let entry = Arc::new(Entry::new(object));
        let mut next = self.clone();
        next.unsettled |= self.takes_part_in_aggregation(&entry)
            || self
                .entry(entry.key())
                .is_some_and(|old| self.takes_part_in_aggregation(old));
        next.set(entry.key(), Some(&entry));
        next
    }

    /// [`Policy::remove`], in the moment before the aggregation controller catches up.
    #[must_use]
    pub fn remove_unaggregated(&self, kind: Kind, namespace: &str, name: &str) -> Self {
        let mut next = self.clone();
        if let Some(old) = self.entry((kind, kind.scope(namespace), name)) {
            next.unsettled |= self.takes_part_in_aggregation(old);
            next.set(old.key(), None);
        }
        next
    }

    /// This policy without the Roles and RoleBindings of a namespace.
    #[must_use]
    pub fn remove_namespace(&self, namespace: &str) -> Self {
        let mut next = self.clone();
        for kind in [Kind::Role, Kind::RoleBinding] {
            for entry in self.entries_in(kind, namespace) {
                next.set(entry.key(), None);
            }
        }
        next
    }

    /// This policy once the aggregation controller has caught up.
    #[must_use]
    pub fn aggregated(mut self) -> Self {
        if std::mem::take(&mut self.unsettled) {
            let by_name: BTreeMap<_, _> = self
                .entries_in(Kind::ClusterRole, "")
                .map(|role| (role.key(), role))
                .collect();
            let mut roles: Vec<_> = by_name.into_values().cloned().collect();
            aggregation::settle(&mut roles);
            for role in roles.iter().filter(|role| role.aggregates()) {
                self.set(role.key(), Some(role));
            }
        }
        self
    }

    fn takes_part_in_aggregation(&self, entry: &Entry) -> bool {
        entry.aggregates() || self.is_aggregation_source(entry.written())
    }

    /// Whether a binding refers to the role, or an `aggregationRule` selects it.
    pub(crate) fn is_in_use(&self, role: &Object) -> bool {
        self.bindings_to(role).next().is_some() || self.is_aggregation_source(role)
    }

    /// The bindings that refer to a role.
    pub fn bindings_to<'a>(&'a self, role: &'a Object) -> impl Iterator<Item = &'a Object> {
        let objects = self.entries().map(|entry| entry.written());
        objects.filter(|binding| binding.role_key() == Some(role.key()))
    }

    /// Whether some `aggregationRule` selects the object. It may be one that has been removed.
    pub fn is_aggregation_source(&self, object: &Object) -> bool {
        object.kind == Kind::ClusterRole
            && (self.base.aggregators().chain(self.put_entries()))
                .flat_map(|role| role.written().selectors())
                .any(|selector| selector.matches(&object.labels))
    }

    /// The roles of the base that have an `aggregationRule`.
    pub(crate) fn aggregators(&self) -> impl Iterator<Item = &Object> {
        self.base.aggregators().map(|role| role.written())
    }

    fn set(&mut self, key: Key, entry: Option<&Arc<Entry>>) {
        let change = match (self.base.get(key).cloned(), entry.cloned()) {
            (None, entry) => entry.map(Change::Added),
            (Some(original), None) => Some(Change::Removed(original)),
            (Some(original), Some(by)) => {
                (original != by).then_some(Change::Replaced { original, by })
            }
        };
        let replaced = match self.find_change(key) {
            Ok(at) => at..at + 1,
            Err(at) => at..at,
        };
        Arc::make_mut(&mut self.changes).splice(replaced, change);
    }

    fn find_change(&self, key: Key) -> Result<usize, usize> {
        self.changes
            .binary_search_by(|change| change.key().cmp(&key))
    }

    /// Whether an entry of the base has not been replaced or removed. Comparing addresses avoids cache
    /// misses.
    fn is_unchanged(&self, entry: &Arc<Entry>) -> bool {
        let mut changed = self.changes.iter().filter_map(Change::original);
        !changed.any(|original| Arc::ptr_eq(original, entry))
    }

    fn put_entries(&self) -> impl Iterator<Item = &Arc<Entry>> {
        self.changes.iter().filter_map(Change::entry)
    }

    pub(crate) fn entry(&self, key: Key) -> Option<&Arc<Entry>> {
        match self.find_change(key) {
            Ok(at) => self.changes[at].entry(),
            Err(_) => self.base.get(key),
        }
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = &Arc<Entry>> {
        let original = self.base.entries().iter();
        original
            .filter(|entry| self.is_unchanged(entry))
            .chain(self.put_entries())
    }

    pub(crate) fn entries_in(
        &self,
        kind: Kind,
        namespace: &str,
    ) -> impl Iterator<Item = &Arc<Entry>> {
        let original = self.base.entries_in(kind, namespace).iter();
        let put = self
            .put_entries()
            .filter(move |entry| entry.scope() == (kind, namespace));
        original.filter(|entry| self.is_unchanged(entry)).chain(put)
    }
}

/// What `kubectl apply` does to an object that it did not create: it adds and replaces, but removes
/// nothing that the manifest is silent about.
fn keep_omitted(applied: &mut Object, stored: &Object) {
    for (applied, stored) in [
        (&mut applied.labels, &stored.labels),
        (&mut applied.annotations, &stored.annotations),
    ] {
        for (key, value) in stored {
            applied.entry(key.clone()).or_insert_with(|| value.clone());
        }
    }
    if applied.aggregation.is_none() {
        applied.aggregation.clone_from(&stored.aggregation);
    }
    if applied.origin.omits_list && applied.rules.is_empty() && applied.subjects.is_empty() {
        applied.rules.clone_from(&stored.rules);
        applied.subjects.clone_from(&stored.subjects);
        applied.origin.rules.clone_from(&stored.origin.rules);
        applied.origin.subjects.clone_from(&stored.origin.subjects);
    }
}

impl PartialEq for Policy {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.base, &other.base) && self.changes == other.changes
    }
}

impl Eq for Policy {}

impl Hash for Policy {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.changes.hash(state);
    }
}

/// Shows only the changes: a base has hundreds of objects.
impl fmt::Debug for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let changes = self.changes.iter().map(|change| match change {
            Change::Added(entry) => format!("+{}", entry.written()),
            Change::Replaced { by, .. } => format!("~{}", by.written()),
            Change::Removed(entry) => format!("-{}", entry.written()),
        });
        f.write_str("Policy")?;
        f.debug_list().entries(changes).finish()
    }
}
