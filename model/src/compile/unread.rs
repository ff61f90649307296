//! What the input leaves open, so that a proof does not rest on it in silence.

use rbacproof_rbac::Kind;
use rbacproof_source::{Diagnostic, Span, ids};

use super::bound::Bound;
use crate::Setup;
use crate::machine::program::Invariant;
use crate::notes::Notes;

/// The warnings after which an install may grant what the policy does not, each with its remedy.
const OPEN_GRANTS: [(&str, &str); 4] = [
    (
        ids::DEFAULT_NAMESPACE,
        "pass the install's namespace as `-n`",
    ),
    (
        ids::NOT_RBAC,
        "write it as Kubernetes RBAC, or leave it out",
    ),
    (
        ids::OLM_TARGET_NAMESPACES,
        "add an OperatorGroup that names its targets",
    ),
    (ids::UNRENDERED_TEMPLATE, "render the template"),
];

/// Lists as an assumption that the objects which a live cluster did not show refuse nothing.
pub(super) fn assume_unlisted(setup: &Setup, notes: &mut Notes) {
    let warnings = setup.manifests.warnings().iter();
    for warning in warnings.filter(|it| it.id() == Some(ids::CLUSTER_OBJECTS_UNREAD)) {
        let what = format!("no unread object refuses a call ({})", warning.message());
        for goal in &setup.protocol.0.goals {
            notes.assume(&goal.span, &what);
        }
    }
}

/// Rules out a proof of an invariant if the manifests may grant more than the policy shows.
/// A goal needs no such care, since a further grant does not refuse a call.
pub(super) fn doubt_grants(
    setup: &Setup,
    bound: &Bound,
    invariant: &Invariant,
    span: &Span,
    notes: &mut Notes,
) {
    if let Some(doubt) = open_grant(setup)
        .or_else(|| granted_by_controller(setup))
        .or_else(|| absent_role(setup, bound, invariant))
    {
        notes.doubt(span, doubt);
    }
}

fn open_grant(setup: &Setup) -> Option<Diagnostic> {
    setup.manifests.warnings().iter().find_map(|warning| {
        let (_, help) = OPEN_GRANTS
            .iter()
            .find(|(id, _)| warning.id() == Some(id))?;
        Some(unknown_grant(warning.message(), warning.span()).help(*help))
    })
}

/// An object for which a controller may write bindings. A live cluster shows those itself.
fn granted_by_controller(setup: &Setup) -> Option<Diagnostic> {
    let mut objects = setup.manifests.others().iter();
    let object =
        objects.find(|it| setup.manifests.cluster().is_none() && it.may_lead_to_grants())?;
    let cause = format!(
        "a controller may write bindings for {} `{}`",
        object.kind, object.name
    );
    Some(
        unknown_grant(&cause, Some(&object.span))
            .help("put what it makes in its place, or read the cluster with `--cluster`"),
    )
}

/// A binding of the invariant's user whose role may be installed elsewhere.
fn absent_role(setup: &Setup, bound: &Bound, invariant: &Invariant) -> Option<Diagnostic> {
    // A live cluster shows every role that there is.
    if setup.manifests.cluster().is_some() {
        return None;
    }
    let written = (bound.calls()).filter_map(|(_, sent, _)| sent.call.object_in(&setup.policy));
    let roles = written.filter(|it| matches!(it.kind, Kind::Role | Kind::ClusterRole));
    let policy = setup.policy.with(roles);
    let mut bindings = (invariant.forbidden.iter())
        .flat_map(|(user, request)| policy.dangling(user, &request.namespace));
    let binding = bindings.next()?;
    let role = &binding.role_ref;
    let cause = format!(
        "{binding} refers to {} `{}`, which is not in the manifests",
        role.kind, role.name
    );
    let doubt = unknown_grant(&cause, binding.origin.role_ref.as_ref());
    Some(doubt.help("add that role to the manifests, or remove the binding"))
}

fn unknown_grant(cause: &str, span: Option<&Span>) -> Diagnostic {
    let message = format!("an install may grant what an invariant forbids: {cause}");
    Diagnostic::warning(ids::UNKNOWN_GRANT, message).at_some(span)
}
