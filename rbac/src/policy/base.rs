//! The large, unchanging part of a policy, indexed so that no decision scans it.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Entry;
use crate::object::Key;
use crate::subject::USER_GROUP;
use crate::{Kind, User};

pub(super) struct Base {
    /// Sorted by key.
    entries: Vec<Arc<Entry>>,
    aggregators: Vec<Arc<Entry>>,
    /// A ServiceAccount is filed under its user name.
    users: FxHashMap<String, Bindings>,
    groups: FxHashMap<String, Bindings>,
}

/// The bindings that name one subject.
#[derive(Default)]
struct Bindings {
    cluster_wide: Vec<Link>,
    by_namespace: FxHashMap<String, Vec<Link>>,
}

/// A binding and its role.
struct Link {
    binding: Arc<Entry>,
    role: Option<Arc<Entry>>,
}

impl Base {
    pub(super) fn new(sorted: Vec<Arc<Entry>>) -> Self {
        let (mut users, mut groups) = (FxHashMap::default(), FxHashMap::default());
        for entry in &sorted {
            let binding = entry.written();
            let role = binding.role_key().and_then(|key| find(&sorted, key));
            for subject in &binding.subjects {
                let bindings: &mut Bindings = match subject.user_name(&binding.namespace) {
                    Some(name) => users.entry(name).or_default(),
                    None if subject.kind == USER_GROUP => {
                        groups.entry(subject.name.clone()).or_default()
                    }
                    None => continue,
                };
                let links = match binding.kind {
                    Kind::ClusterRoleBinding => &mut bindings.cluster_wide,
                    Kind::RoleBinding if !binding.namespace.is_empty() => bindings
                        .by_namespace
                        .entry(binding.namespace.clone())
                        .or_default(),
                    _ => continue,
                };
                links.push(Link {
                    binding: entry.clone(),
                    role: role.cloned(),
                });
            }
        }
        let aggregators = sorted
            .iter()
            .filter(|entry| entry.aggregates())
            .cloned()
            .collect();
        Self {
            entries: sorted,
            aggregators,
            users,
            groups,
        }
    }

    pub(super) fn get(&self, key: Key) -> Option<&Arc<Entry>> {
        find(&self.entries, key)
    }

    pub(super) fn entries(&self) -> &[Arc<Entry>] {
        &self.entries
    }

    pub(super) fn entries_in(&self, kind: Kind, namespace: &str) -> &[Arc<Entry>] {
        let start = self
            .entries
            .partition_point(|entry| entry.scope() < (kind, namespace));
        let end = self
            .entries
            .partition_point(|entry| entry.scope() <= (kind, namespace));
        &self.entries[start..end]
    }

    pub(super) fn aggregators(&self) -> impl Iterator<Item = &Arc<Entry>> {
        self.aggregators.iter()
    }

    pub(super) fn bindings_of<'a>(
        &'a self,
        user: &User,
        namespace: &str,
    ) -> impl Iterator<Item = (&'a Entry, Option<&'a Entry>)> {
        let by_group = user
            .groups()
            .iter()
            .filter_map(|group| self.groups.get(group));
        (self.users.get(user.name()).into_iter().chain(by_group))
            .flat_map(move |bindings| {
                let local = bindings
                    .by_namespace
                    .get(namespace)
                    .map_or(&[][..], Vec::as_slice);
                bindings.cluster_wide.iter().chain(local)
            })
            .map(|link| (&*link.binding, link.role.as_deref()))
    }
}

fn find<'a>(sorted: &'a [Arc<Entry>], key: Key) -> Option<&'a Arc<Entry>> {
    sorted.get(
        sorted
            .binary_search_by(|entry| entry.key().cmp(&key))
            .ok()?,
    )
}
