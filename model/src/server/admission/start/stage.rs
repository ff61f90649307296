//! Which of a chart's objects exist while an actor runs.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use rbacproof_rbac::Status;
use rbacproof_source::{Diagnostic, Span, ids};

use super::hook::{EVENTS, Hook, WEIGHT};
use crate::Address;
use crate::server::admission::cluster::{Objects, Refusal};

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
