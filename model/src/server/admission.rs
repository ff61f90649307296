//! The admission plugins, one to a file.
//!
//! A plugin looks at each call once, before any search. It lists the facts and permissions that its
//! answer depends on, and leaves a check that the server runs whenever the call is made. Most are
//! pure functions of the call and the cluster, and have that list made for them by a [`Survey`].

mod cel;
mod claim_status;
mod classes;
mod cluster;
mod limit_ranger;
mod matching;
mod mutating_policy;
mod namespace_lifecycle;
mod owner_references;
mod parameters;
mod pod_security;
mod policy;
mod resource_quota;
mod service_account;
mod signers;
mod start;
mod survey;
mod validating_policy;
mod webhooks;

use std::sync::Arc;

use rbacproof_rbac::{Other, User};
use rbacproof_source::{Diagnostic, Span};
use rustc_hash::FxHashMap;

use super::Planner;
use super::plan::Phase;
use crate::{Call, Setup, names};
pub(crate) use claim_status::is_part_of_claim_status;
pub(crate) use cluster::items;
use cluster::{Attributes, Objects, Operation, Refusal, Standpoint, View};
pub(super) use cluster::{Quantity, entries, text};
pub(crate) use matching::is_selected;
pub use start::start_failures;
pub(crate) use start::{Absent, Start, pod_source};
use survey::Survey;

pub(crate) const GROUP: &str = "admissionregistration.k8s.io";

type Plugin = fn(&mut Planner<'_>) -> Result<(), Diagnostic>;

/// In the order of `AllOrderedPlugins`, in Kubernetes' `pkg/kubeapiserver/options/plugins.go`.
const PLUGINS: &[Plugin] = &[
    namespace_lifecycle::plan,
    service_account::plan,
    owner_references::plan,
];

type Verdict = Result<(), Box<Refusal>>;
type PurePlugin = fn(&Attributes, &mut View<'_>) -> Verdict;

/// In the order in which the server runs them, each on the object as mutating policies leave it.
/// Three are part of its validation of the object.
const PURE_PLUGINS: &[(Phase, PurePlugin)] = &[
    (Phase::Mutating, classes::priority),
    (Phase::Mutating, classes::runtime),
    (Phase::Mutating, webhooks::mutate),
    (Phase::Mutating, parameters::validate),
    (Phase::Mutating, limit_ranger::validate),
    (Phase::Mutating, claim_status::validate),
    (Phase::Validating, limit_ranger::admit),
    (Phase::Validating, pod_security::admit),
    (Phase::Validating, signers::admit),
    (Phase::Validating, validating_policy::admit),
    (Phase::Validating, webhooks::validate),
    (Phase::Validating, resource_quota::admit),
];

pub(super) fn plan(planner: &mut Planner<'_>) -> Result<(), Diagnostic> {
    PLUGINS.iter().try_for_each(|plugin| plugin(planner))
}

/// What the pure plugins share over all the calls of a protocol.
pub(crate) struct Admission {
    objects: Arc<Objects>,
    /// For each user that a workload runs as: what is not there while it runs.
    absent: FxHashMap<String, Arc<Absent>>,
}

impl Admission {
    /// `None` if the input has nothing that these plugins look at.
    pub(crate) fn new(setup: &Setup, calls: &[(&User, &Call, &Span)]) -> Option<Self> {
        let is_level = |key: &String| key.starts_with(pod_security::PREFIX);
        let matters = |group: &str, resource: &str| {
            is_configuration(group, resource)
                || [signers::GROUP, claim_status::GROUP].contains(&group)
        };
        let others = setup.manifests.others();
        let is_needed = (others.iter())
            .any(|it| matters(&it.api_group, &it.resource) || it.labels.keys().any(is_level))
            || calls.iter().any(|(user, call, span)| {
                matters(&call.address.api_group, &call.address.resource)
                    || call.labels.keys().any(is_level)
                    || classes::are_named(call)
                    || start::Workload::sent(user, call, span).is_some()
            })
            || !setup.manifests.workloads().is_empty()
            || start::has_hooks(&setup.manifests);
        let mut objects =
            is_needed.then(|| Objects::new(&setup.manifests, &setup.policy, calls))?;
        (objects.matched_labels).clone_from(&setup.protocol.0.label_keys);
        objects.recounts_late = setup.faults.stale;
        let (objects, mut absent) = (Arc::new(objects), FxHashMap::default());
        for (user, ..) in calls {
            if !absent.contains_key(user.name()) {
                let own = Arc::new(Absent::new(&objects, user.name()));
                absent.insert(user.name().to_owned(), own);
            }
        }
        Some(Self { objects, absent })
    }

    pub(crate) fn absent(&self, user: &User) -> Option<&Arc<Absent>> {
        self.absent.get(user.name())
    }

    /// What must go right before `user` can make its first call.
    pub(crate) fn starts(&self, user: &User) -> Vec<Start> {
        start::starts(&self.objects, user.name())
    }

    /// The message and help of a warning, if workloads are declared and none runs as `user`.
    pub(crate) fn no_workload(&self, user: &User) -> Option<(String, String)> {
        start::no_workload(&self.objects, user)
    }

    /// As [`Self::new`], but `None` unless the input has a policy or a webhook.
    pub(crate) fn with_rules(setup: &Setup, calls: &[(&User, &Call, &Span)]) -> Option<Self> {
        let declared = setup.manifests.others().iter().map(|it| &it.api_group);
        let mut groups = declared.chain(calls.iter().map(|(_, it, _)| &it.address.api_group));
        (groups.any(|group| group == GROUP)).then(|| Self::new(setup, calls))?
    }

    /// What policies and webhooks can make of a create or a delete, in any state.
    pub(crate) fn foresee(&self, user: &User, call: &Call, span: &Span) -> Survey {
        let operation = match call.removes() {
            true => Operation::Delete,
            false => Operation::Create,
        };
        let request = Attributes::new(user, call, operation, span);
        let rule = Box::new(move |view: &mut View<'_>| {
            let request = mutating_policy::mutate(&request, view)?;
            webhooks::mutate(&request, view)?;
            validating_policy::admit(&request, view)?;
            webhooks::validate(&request, view)
        });
        Survey::new(&self.objects, Standpoint::default(), rule)
    }

    pub(super) fn plan(&self, planner: &mut Planner<'_>, user: &User) {
        let mut standpoint = Standpoint::default();
        if let Some(absent) = self.absent(user) {
            absent.plan(planner);
            standpoint.stage = absent.stage.clone();
        }
        let operations = Operation::of(planner.call);
        for &operation in operations {
            let request = Arc::new(Attributes::new(user, planner.call, operation, planner.span));
            for &(phase, plugin) in PURE_PLUGINS {
                let request = Arc::clone(&request);
                let rule = Box::new(move |view: &mut View<'_>| {
                    let mutated = mutating_policy::mutate(&request, view)?;
                    plugin(&mutated, view)
                });
                let survey = Survey::new(&self.objects, standpoint.clone(), rule);
                let Some(check) = survey.plan(planner) else {
                    continue;
                };
                // A connection can be opened with a read, and is admitted before its pod is found.
                let is_connection = operation == Operation::Connect;
                let phase = if is_connection {
                    Phase::Authorized
                } else {
                    phase
                };
                planner.check(phase, move |request| {
                    let applies = operations.len() == 1
                        || request.creates() == (operation == Operation::Create);
                    if applies { check(request) } else { Ok(()) }
                });
            }
        }
    }
}

/// Whether objects of this resource set admission up.
fn is_configuration(group: &str, resource: &str) -> bool {
    group == GROUP || (group.is_empty() && matches!(resource, "limitranges" | "resourcequotas"))
}

/// Whether one tenant's call can change how the calls of others are admitted. It errs towards yes.
pub(crate) fn is_shared(setup: &Setup, call: &Call) -> bool {
    let address = &call.address;
    let is_read_by = |other: &Other| match other.resource.as_str() {
        "resourcequotas" => other.namespace == address.namespace,
        "validatingadmissionpolicybindings" | "mutatingadmissionpolicybindings" => (other.body())
            .is_some_and(|it| it.to_json().pointer("/spec/paramRef/selector").is_some()),
        _ => false,
    };
    call.stores()
        && !names::is_hidden(&address.namespace)
        && (is_configuration(&address.api_group, &address.resource)
            || setup.manifests.others().iter().any(is_read_by))
}

/// `rbac.yaml:12`.
fn line(span: &Span) -> String {
    format!("{}:{}", span.file(), span.line())
}
