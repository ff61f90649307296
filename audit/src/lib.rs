//! The opposite question to a check: is anybody granted too much?
//!
//! An [`Audit`] finds ways to escalate and unused grants. A [`diff::Diff`] says what a change does to them.

mod aggregates;
mod assignment;
pub mod diff;
mod finding;
mod holder;
mod inventory;
mod moves;
mod paths;
mod replacement;
mod unused;

use std::cmp::Reverse;

use rbacproof_model::{Model, Setup};
use rbacproof_properties::{Exploration, Options};
use rbacproof_rbac::{Manifests, Policy};
use rbacproof_source::{Cause, Diagnostic};

use crate::assignment::Assignment;
use crate::diff::extend_by_key;
pub use finding::{Finding, Hop, Means, Severity, Substance, Target, Technique, Unused};
pub use holder::constraint::dormant_impersonation;
pub(crate) use holder::member_of;
use inventory::Inventory;
pub use replacement::Replacement;

/// All that an audit found.
///
/// ```
/// use rbacproof_audit::Audit;
/// use rbacproof_rbac::{Manifests, Source};
///
/// let binding = Source::new("ci.yaml", "
///     apiVersion: rbac.authorization.k8s.io/v1
///     kind: RoleBinding
///     metadata: {name: ci, namespace: kube-system}
///     roleRef: {kind: ClusterRole, name: edit}
///     subjects: [{kind: User, name: ci}]");
/// let audit = Audit::of_policy(&Manifests::from_sources([binding], None)?.policy());
/// assert!(audit.findings.iter().any(|finding| finding.id == "workload/ci/cluster-admin"));
/// # Ok::<(), rbacproof_rbac::Diagnostic>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Audit {
    /// The findings, the gravest first.
    pub findings: Vec<Finding>,
    /// What may hide a finding, such as a binding to a role that is installed elsewhere.
    pub causes: Vec<Cause>,
    /// How far the protocol's runs were explored. Without a protocol no grant counts as unused.
    pub exploration: Option<Exploration>,
    /// What the protocol's actors need in place of roles with wildcards, if they have such.
    pub replacement: Option<Replacement>,
}

impl Audit {
    /// Finds what each identity that the policy names could turn its grants into.
    pub fn of_policy(policy: &Policy) -> Self {
        Self::new(paths::findings(policy, &Inventory::default(), []), None)
    }

    /// As [`Audit::of_policy`], and the workloads and token Secrets of the manifests settle the
    /// conditions that they can.
    pub fn of_manifests(manifests: &Manifests) -> Self {
        let inventory = Inventory::of(manifests);
        Self {
            causes: unknown_roles(manifests),
            ..Self::new(paths::findings(&manifests.policy(), &inventory, []), None)
        }
    }

    /// As [`Audit::of_manifests`], and also finds the grants to the protocol's actors that it does
    /// not use.
    ///
    /// # Errors
    ///
    /// If `setup` does not compile to a model.
    pub fn of_protocol(setup: &Setup, options: &Options) -> Result<Self, Diagnostic> {
        let model = Model::new(setup)?;
        let (mut findings, exploration) = unused::findings(&model, options)?;
        let replacement = replacement::find(setup, &findings, options)?;
        let inventory = Inventory::of(&setup.manifests);
        findings.extend(paths::findings(&setup.policy, &inventory, model.users()));
        Ok(Self {
            replacement,
            causes: unknown_roles(&setup.manifests),
            ..Self::new(findings, Some(exploration))
        })
    }

    fn new(mut findings: Vec<Finding>, exploration: Option<Exploration>) -> Self {
        findings.sort_by_cached_key(|finding| {
            let Finding { user, id, .. } = finding;
            (Reverse(finding.severity()), user.clone(), id.clone())
        });
        // Two paths can end in one role, bound to different identities.
        findings.dedup_by(|a, b| a.id == b.id);
        Self {
            findings,
            causes: Vec::new(),
            exploration,
            replacement: None,
        }
    }

    /// Adds what `other` has and this lacks. It audits the same manifests in another situation.
    pub fn include(&mut self, other: Self) {
        let mut findings = [std::mem::take(&mut self.findings), other.findings].concat();
        findings.sort_by_key(|it| Reverse(it.severity()));
        let mut gravest = Vec::new();
        extend_by_key(&mut gravest, findings, |it| it.id.clone());
        self.findings = Self::new(gravest, None).findings;
        extend_by_key(&mut self.causes, other.causes, |it| it.id.clone());
        if self.exploration.is_none() || matches!(other.exploration, Some(Exploration::Stopped(_)))
        {
            self.exploration = other.exploration;
        }
        self.replacement = self.replacement.take().or(other.replacement);
    }
}

fn unknown_roles(manifests: &Manifests) -> Vec<Cause> {
    let help =
        "Add the role to the manifests, read it with `--cluster`, or list this id for `--accept`.";
    let unknown = Assignment::of_unknown_roles(manifests);
    Vec::from_iter(
        unknown
            .iter()
            .map(|(it, binding)| it.cause(binding, "holds", help)),
    )
}
