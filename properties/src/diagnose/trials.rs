//! Judges many permissions at once, where a check for each would take too long.

use rbacproof_model::parts::Trial;
use rbacproof_model::{Faults, RequiredPermission, Setup};
use rbacproof_rbac::{Grant, Request};
use rbacproof_source::Diagnostic;
use rustc_hash::FxHashMap;

use super::{ROLE_PREFIX, granting};
use crate::Options;
use crate::search::Search;

/// Up to this many permissions, a check for each is quick enough.
pub(crate) const FEW: usize = 8;

/// For each of `granted`, what one fair run shows when all the others are granted and it is not.
pub(crate) fn trials(
    setup: &Setup,
    options: &Options,
    granted: &[(&str, &Request)],
) -> Result<Vec<Option<Trial>>, Diagnostic> {
    if granted.len() <= FEW {
        return Ok(vec![None; granted.len()]);
    }
    let mut setup = setup.clone();
    setup.faults = Faults::NONE;
    setup.policy = granting(&setup.policy, granted.iter().copied());
    let model = Search::model(&setup, options)?;
    let keys =
        (granted.iter()).map(|(user, it)| ((*user).to_owned(), &*it.namespace, it.to_rule()));
    let numbers: FxHashMap<_, _> = keys.zip(0..).collect();
    let number = |lack: &RequiredPermission, grant: Grant<'_>| {
        let role = grant.role().filter(|it| it.name.starts_with(ROLE_PREFIX))?;
        let key = (lack.user(), &*role.namespace, grant.rule()?.clone());
        numbers.get(&key).copied()
    };
    Ok(model.trials(granted.len(), &number, &|| options.should_stop().is_none()))
}
