//! References between objects that lead nowhere, whatever the program does.
//!
//! Manifests often refer to what is installed elsewhere. So a reference counts as broken only if the
//! same manifests hold what was evidently meant, and is otherwise only doubtful.

mod accounts;
mod roles;

use super::{Hint, Proofreader};
use crate::Manifests;
use crate::query::miss::is_typo_of;

/// A reference that leads nowhere.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Miswiring {
    /// What is wrong, where, and how to correct it.
    pub hint: Hint,
    /// Whether the manifests hold what was evidently meant.
    pub is_certain: bool,
}

impl Miswiring {
    /// A certain one, from a warning that has a place.
    pub fn of_warning(warning: &rbacproof_source::Diagnostic) -> Option<Self> {
        let (message, help) = (warning.message(), warning.help_text().unwrap_or_default());
        let hint = Hint::new(
            warning.id()?,
            message.into(),
            warning.span()?.clone(),
            help.into(),
        );
        Some(Self {
            hint,
            is_certain: true,
        })
    }
}

/// Every reference in `manifests` that leads nowhere, the certain ones first.
///
/// ```
/// use rbacproof_rbac::{Manifests, Source, hint};
///
/// let text = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding,
///     metadata: {name: app}, roleRef: {kind: ClusterRole, name: veiw}}";
/// let manifests = Manifests::from_sources([Source::new("app.yaml", text)], None)?;
/// assert_eq!(hint::wiring(&manifests)[0].hint.id, "role-ref-missing");
/// # Ok::<(), rbacproof_rbac::Diagnostic>(())
/// ```
pub fn wiring(manifests: &Manifests) -> Vec<Miswiring> {
    let policy = manifests.policy();
    let mut proofreader = Proofreader::new(&policy, manifests, &[]);
    let context = proofreader.context;
    let accounts = accounts::Accounts::new(context);
    let mistakes = (roles::mistakes(context).into_iter()).chain(accounts.subjects());
    let mut found = Vec::from_iter(mistakes.filter_map(|mistake| {
        let is_certain = mistake.is_certain;
        let hint = proofreader.hint(mistake)?;
        Some(Miswiring { hint, is_certain })
    }));
    found.extend(accounts.workloads());
    // OLM copies one rule to several namespaces.
    let mut seen = rustc_hash::FxHashSet::default();
    found.retain(|own| seen.insert((format!("{:?}", own.hint.span), own.hint.message.clone())));
    found.sort_by_key(|own| !own.is_certain);
    found
}

/// Whether two names differ by a typo, or by words at one end.
fn is_alike(a: &str, b: &str) -> bool {
    let extends = |long: &str, short: &str| {
        long.strip_prefix(short)
            .is_some_and(|rest| rest.starts_with(['-', ':']))
            || long
                .strip_suffix(short)
                .is_some_and(|rest| rest.ends_with(['-', ':']))
    };
    is_typo_of(a, b) || extends(a, b) || extends(b, a)
}
