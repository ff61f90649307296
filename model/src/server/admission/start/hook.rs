//! Helm hooks: which of a chart's objects exist while one runs.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use rbacproof_rbac::{Diagnostic, Manifests, Span, Status};
use rbacproof_source::ids;

use crate::Address;
use crate::server::admission::cluster::{Objects, Refusal};

const EVENTS: &str = "helm.sh/hook";
const WEIGHT: &str = "helm.sh/hook-weight";

/// Whether any object of the manifests is a hook.
pub(crate) fn has_hooks(manifests: &Manifests) -> bool {
    let of_rbac = manifests.rbac().iter().map(|object| &object.annotations);
    let of_others = manifests.others().iter().map(|object| &object.annotations);
    of_rbac.chain(of_others).any(|it| it.contains_key(EVENTS))
}

#[derive(Clone)]
pub(crate) struct Hook {
    /// Such as `pre-install`.
    events: Vec<String>,
    /// Helm runs an event's hooks by weight, then by name, then by kind, with workloads late.
    order: (i64, String, bool),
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
    fn is_left_for(&self, event: &str) -> bool {
        let is_earlier = |own: &String| match own.strip_prefix("pre-") {
            Some("install") => event != "pre-install",
            Some(action) => event.strip_prefix("post-") == Some(action),
            None => own == "post-install" && !event.ends_with("-install"),
        };
        !self.is_deleted && self.events.iter().any(is_earlier)
    }

    /// Whether an object is there each time that this hook runs. `other` is its hook, if it is one.
    fn sees(&self, other: Option<&Self>, is_kept: bool) -> bool {
        self.events.iter().all(|event| match other {
            None => event != "pre-install" && (event != "post-delete" || is_kept),
            Some(other) => {
                (other.events.contains(event) && other.order <= self.order)
                    || other.is_left_for(event)
            }
        })
    }
}

/// When an actor runs, in the life of a release.
#[derive(Clone, Default)]
pub(crate) enum Stage {
    /// At no particular time, so every object of the manifests counts.
    #[default]
    Any,
    /// After the install.
    Installed,
    /// As one of these hooks.
    Hooks(Vec<Hook>),
}

impl Stage {
    /// Whether an object of the manifests is there.
    pub(crate) fn has(&self, address: &Address, objects: &Objects) -> bool {
        // The release's namespace and a chart's `crds/` come before everything.
        let comes_first = address.is_namespace() || address.is_definition();
        match self {
            Self::Any => true,
            _ if comes_first || objects.written_at(address).is_none() => true,
            Self::Installed => (objects.hook(address)).is_none_or(|it| it.is_left_for("installed")),
            Self::Hooks(hooks) => {
                let policy = objects
                    .annotations(address)
                    .and_then(|it| it.get("helm.sh/resource-policy"));
                let (other, is_kept) =
                    (objects.hook(address), policy.is_some_and(|it| it == "keep"));
                hooks.iter().any(|hook| hook.sees(other.as_ref(), is_kept))
            }
        }
    }

    /// The annotations that a new object needs in order to be there.
    pub(crate) fn annotations(&self) -> BTreeMap<String, String> {
        match self {
            Self::Hooks(hooks) if !hooks.iter().all(|hook| hook.sees(None, false)) => {
                let (events, weight) = events_and_weight(hooks);
                let weight = weight.saturating_sub(1).to_string();
                [(EVENTS.to_owned(), events), (WEIGHT.to_owned(), weight)].into()
            }
            _ => BTreeMap::new(),
        }
    }

    /// The refusal for want of an object of the manifests, which is written at `place`.
    pub(crate) fn lacks(&self, address: &Address, place: &Span, status: Status) -> Box<Refusal> {
        let (when, help) = match self {
            Self::Hooks(hooks) => {
                let (events, weight) = events_and_weight(hooks);
                let help = format!(
                    "annotate it with `helm.sh/hook: {events}` and a `helm.sh/hook-weight` below {weight}"
                );
                ("is not there when the Helm hook runs", help)
            }
            Self::Any | Self::Installed => (
                "is a Helm hook, and is not there after the install",
                "take its `helm.sh/hook` annotation away".to_owned(),
            ),
        };
        let cause = Diagnostic::warning(ids::HELM_HOOK, format!("{address} {when}"));
        Box::new(Refusal {
            status,
            cause: cause.at(place).help(help),
            lacks: Vec::new(),
        })
    }
}

/// All the events of some hooks, as an annotation lists them, and their lowest weight.
fn events_and_weight(hooks: &[Hook]) -> (String, i64) {
    let events = IndexSet::<_>::from_iter(hooks.iter().flat_map(|hook| hook.events.clone()));
    let weight = hooks.iter().map(|hook| hook.order.0).min().unwrap_or(0);
    (Vec::from_iter(events).join(","), weight)
}
