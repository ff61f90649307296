//! Helm hooks: when one runs, and which others it finds.

use std::collections::BTreeMap;

use rbacproof_rbac::Manifests;

use crate::Address;

pub(super) const EVENTS: &str = "helm.sh/hook";
pub(super) const WEIGHT: &str = "helm.sh/hook-weight";

/// Whether any object of the manifests is a hook.
pub(crate) fn has_hooks(manifests: &Manifests) -> bool {
    let of_rbac = manifests.rbac().iter().map(|object| &object.annotations);
    let of_others = manifests.others().iter().map(|object| &object.annotations);
    of_rbac.chain(of_others).any(|it| it.contains_key(EVENTS))
}

#[derive(Clone)]
pub(crate) struct Hook {
    /// Such as `pre-install`.
    pub(super) events: Vec<String>,
    /// Helm runs an event's hooks by weight, then by name, then by kind, with workloads late.
    pub(super) order: (i64, String, bool),
    /// Whether it is deleted once all the event's hooks have succeeded.
    is_deleted: bool,
}

impl Hook {
    pub(crate) fn of(address: &Address, annotations: &BTreeMap<String, String>) -> Option<Self> {
        let annotation = |key| annotations.get(key).map_or("", |value| value.trim());
        let events = annotations.get(EVENTS)?.split(',');
        let weight = annotation(WEIGHT).parse().unwrap_or(0);
        Some(Self {
            events: events.map(|event| event.trim().to_lowercase()).collect(),
            order: (
                weight,
                address.name.clone(),
                super::workload::is_kind(address),
            ),
            is_deleted: annotation("helm.sh/hook-delete-policy").contains("hook-succeeded"),
        })
    }

    pub(super) fn is_test(&self) -> bool {
        self.events.iter().all(|event| event.starts_with("test"))
    }

    /// Whether it stays from an event that comes before `event`.
    pub(super) fn is_left_for(&self, event: &str) -> bool {
        let is_earlier = |own: &String| match own.strip_prefix("pre-") {
            Some("install") => event != "pre-install",
            Some(action) => event.strip_prefix("post-") == Some(action),
            None => own == "post-install" && !event.ends_with("-install"),
        };
        !self.is_deleted && self.events.iter().any(is_earlier)
    }

    /// Whether an object is there each time that this hook runs. `other` is its hook, if it is one.
    pub(super) fn sees(&self, other: Option<&Self>, is_kept: bool) -> bool {
        self.events.iter().all(|event| match other {
            None => event != "pre-install" && (event != "post-delete" || is_kept),
            Some(other) => {
                (other.events.contains(event) && other.order <= self.order)
                    || other.is_left_for(event)
            }
        })
    }
}
