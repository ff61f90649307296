//! Narrow roles to take the place of wildcards: the fix for a protocol without those bindings.

use rbacproof_model::Setup;
use rbacproof_properties::{Danger, Options, Verdict, check};
use rbacproof_rbac::Object;
use rbacproof_source::Diagnostic;
use rustc_hash::FxHashSet;

use super::{Finding, Substance};

/// What a protocol's actors need in place of their roles with wildcards.
#[derive(Clone, Debug)]
pub struct Replacement {
    /// The bindings to take the actors out of, as in `ClusterRoleBinding operator`.
    pub bindings: Vec<String>,
    /// The roles and bindings with which the protocol is then proved. Empty if it needs none.
    pub yaml: String,
}

pub(crate) fn find(
    setup: &Setup,
    unused: &[Finding],
    options: &Options,
) -> Result<Option<Replacement>, Diagnostic> {
    let bindings = unused
        .iter()
        .filter_map(|finding| match &finding.substance {
            Substance::Unused {
                binding, grants, ..
            } => {
                let mut dangers = grants.iter().map(|grant| grant.danger());
                dangers
                    .any(|it| it == Some(Danger::Wildcard))
                    .then(|| binding.clone())
            }
            Substance::Escalation(_) => None,
        });
    let bindings = Vec::from_iter(bindings);
    if bindings.is_empty() {
        return Ok(None);
    }
    let names = FxHashSet::from_iter(&bindings);
    let mut without = setup.clone();
    for Object {
        kind,
        namespace,
        name,
        ..
    } in setup
        .policy
        .objects()
        .filter(|it| names.contains(&it.to_string()))
    {
        without.policy = without.policy.remove(*kind, namespace, name);
    }
    let findings = check(&without, options)?;
    let (verdict, yaml) = match &findings.fix {
        Some(fix) => (fix.verdict, fix.merged_yaml()),
        None => (findings.verdict(), String::new()),
    };
    Ok((verdict == Verdict::Proved).then_some(Replacement { bindings, yaml }))
}
