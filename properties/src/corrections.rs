//! Makes the edits that hints suggest, keeping each only if a check finds it does no harm.

use std::sync::Arc;

use rbacproof_model::Setup;
use rbacproof_rbac::Diagnostic;
use rbacproof_rbac::hint::Hint;

use crate::{Findings, Options, check};

/// Each edit takes a check, and manifests with more slips than this have some other trouble.
const MAX_TRIED: usize = 50;

/// `setup` with the slips in its manifests corrected, and the hints that were followed.
///
/// An edit is left out if it makes any verdict worse, or takes away a permission that is needed.
///
/// # Errors
///
/// If `setup` does not compile to a model.
pub fn correct(setup: &Setup, options: &Options) -> Result<(Setup, Vec<Hint>), Diagnostic> {
    let mut findings = check(setup, options)?;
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
    Ok((findings.model.setup().clone(), followed))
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
