//! Makes the edits that hints suggest, keeping each only if a check finds it does no harm.

use std::sync::Arc;

use indexmap::IndexSet;
use rbacproof_model::Setup;
use rbacproof_rbac::hint::Hint;
use rbacproof_rbac::{Policy, Request};
use rbacproof_source::Diagnostic;

use super::remarks::cautions;
use crate::{Findings, Missing, Options, check};

/// Each edit costs a whole check, so only this many are tried.
const MAX_TRIED: usize = 50;

/// The mistakes that were corrected in some manifests.
#[derive(Clone, Debug, Default)]
pub struct Corrections {
    /// The hints whose edits were made.
    pub followed: Vec<Hint>,
    /// Each permission that an actor gains by them and that gives more than it seems to.
    pub cautions: Vec<String>,
}

/// `setup` with the mistakes in its manifests corrected.
///
/// An edit is left out if it makes any verdict worse, or takes away a permission that is needed.
///
/// # Errors
///
/// If `setup` does not compile to a model.
pub fn correct(setup: &Setup, options: &Options) -> Result<(Setup, Corrections), Diagnostic> {
    let mut findings = check(setup, options)?;
    let missing = findings.missing.clone();
    let (mut followed, mut refused) = (Vec::new(), Vec::new());
    for _ in 0..MAX_TRIED {
        let mut hints = findings.missing.iter().flat_map(|missing| &missing.hints);
        let is_open = |hint: &&Hint| !hint.revisions.is_empty() && !refused.contains(*hint);
        let Some(hint) = hints.find(is_open).cloned() else {
            break;
        };
        match following(&hint, findings.model.setup(), options) {
            Some(after) if is_no_worse(&after, &findings) => {
                findings = after;
                followed.push(hint);
            }
            _ => refused.push(hint),
        }
    }
    let corrected = findings.model.setup().clone();
    let gains = gains(&missing, &setup.policy, &corrected.policy);
    let cautions = cautions(gains.iter().map(|(user, permission)| (*user, permission)));
    Ok((corrected, Corrections { followed, cautions }))
}

/// All that the users of `missing` have come to hold where they lacked something. A corrected
/// binding brings the whole of its role.
fn gains<'a>(
    missing: &'a [Missing],
    before: &Policy,
    after: &Policy,
) -> IndexSet<(&'a str, Request)> {
    let scopes: IndexSet<_> = (missing.iter())
        .flat_map(|own| {
            ["", &own.permission.namespace].map(|scope| (&*own.user, own.identity(), scope))
        })
        .collect();
    let mut gains = IndexSet::new();
    for (name, user, namespace) in scopes {
        let held = after.held(&user, namespace);
        let rules: Vec<_> = held.filter_map(|grant| grant.rule().cloned()).collect();
        for permission in before.uncovered(&user, namespace, &rules) {
            if !gains.contains(&(name, permission.clone().in_namespace(""))) {
                gains.insert((name, permission));
            }
        }
    }
    gains
}

fn following(hint: &Hint, setup: &Setup, options: &Options) -> Option<Findings> {
    let manifests = setup.manifests.revised(&hint.revisions).ok()?;
    let mut setup = setup.clone();
    setup.policy = manifests.policy();
    setup.manifests = Arc::new(manifests);
    check(&setup, options).ok()
}

fn is_no_worse(after: &Findings, before: &Findings) -> bool {
    let mut verdicts = after.judgements.iter().zip(&before.judgements);
    after.diagnosis_stop.is_none()
        && after.curable >= before.curable
        && verdicts.all(|(after, before)| after.verdict <= before.verdict)
        && after
            .missing
            .iter()
            .all(|new| (before.missing.iter()).any(|old| old.covers(&new.user, &new.permission)))
}
