//! The line at fault for each missing permission: in the protocol, or else in the manifests.

use rbacproof_model::{Call, Model, Need};
use rbacproof_rbac::hint::{Hint, Proofreader, RefusedRequest};
use rbacproof_rbac::{Kind, Object, Policy, Request};

use crate::Missing;

/// A role that cannot be granted can lack thousands of permissions, for a handful of reasons.
const MAX_EXPLAINED: usize = 100;

pub(crate) fn attach(model: &Model, missing: &mut [Missing]) {
    if missing.is_empty() {
        return;
    }
    let (setup, writes) = (model.setup(), model.rbac_writes());
    let mut proofreader = Proofreader::new(&setup.policy, &setup.manifests, &writes);
    let roles = writes.iter().filter(|object| !object.kind.is_binding());
    let put = |policy: Policy, role: &Object| policy.put_unaggregated(role.clone());
    let with_roles = roles.fold(setup.policy.clone(), put).aggregated();
    for missing in missing.iter_mut().take(MAX_EXPLAINED) {
        let lack = &missing.lack;
        let user = missing.identity();
        let (permission, refused) = (lack.permission(), lack.request());
        let call = missing.refusal.call.as_ref().map(Call::request);
        let mut wanted = RefusedRequest::new(&user, &permission);
        (wanted.refused, wanted.call) = (&refused, call.as_ref());
        wanted.bypass = missing.bypass();
        let in_protocol = match missing.need {
            Need::Bind => absent_role(missing, &refused, &setup.policy, &writes),
            _ => granted_too_late(missing, wanted, &with_roles, &writes),
        };
        missing.hints = in_protocol.map_or_else(|| proofreader.hints(wanted), |hint| vec![hint]);
    }
}

/// A step that binds a role which is not there.
fn absent_role(
    missing: &Missing,
    bind: &Request,
    policy: &Policy,
    writes: &[Object],
) -> Option<Hint> {
    let (kind, name) = (bind.rbac_kind()?, &bind.name);
    let span = missing.refusal.span.clone()?;
    let mut roles = writes.iter();
    if let Some(role) = roles.find(|role| role.kind == kind && role.name == *name) {
        let message = format!("this step can bind {kind} `{name}` before that is created");
        let help = format!(
            "create the role first ({}), and no `bind` is needed",
            role.origin.object.as_ref()?
        );
        return Some(Hint::new("binding-before-role", message, span, help));
    }
    let other = if kind == Kind::Role {
        Kind::ClusterRole
    } else {
        Kind::Role
    };
    let is_other = policy.get(other, &bind.namespace, name).is_some()
        || writes
            .iter()
            .any(|role| role.kind == other && role.name == *name);
    let (id, help) = if is_other {
        (
            "role-ref-kind",
            format!("refer to the {other} of that name"),
        )
    } else {
        let help = "add that role to the manifests: with `bind` alone, the binding grants nothing";
        ("role-ref-missing", help.to_owned())
    };
    let message = format!("this step binds {kind} `{name}`, which does not exist");
    Some(Hint::new(id, message, span, help))
}

/// A step whose permission another step grants, but not at that moment.
fn granted_too_late(
    missing: &Missing,
    wanted: RefusedRequest,
    with_roles: &Policy,
    writes: &[Object],
) -> Option<Hint> {
    let grants = |binding: &&Object| {
        binding.names(wanted.user)
            && (with_roles.put(Object::clone(binding))).allows(wanted.user, wanted.refused)
    };
    let binding = writes.iter().find(grants)?;
    if let Some(deleter) = missing.refusal.deleter_of(binding) {
        let message =
            format!("this step can come after {binding}, which allowed it, has been deleted");
        let help = format!(
            "grant it by a binding that stays, or have the deletion ({deleter}) wait for this step"
        );
        return Some(Hint::new(
            "taken-away-too-early",
            message,
            missing.refusal.span.clone()?,
            help,
        ));
    }
    let message = format!("this step can come before {binding}, which would allow it");
    let help = format!(
        "create the binding first ({}), or try this step again afterwards",
        binding.origin.object.as_ref()?
    );
    let span = missing.refusal.span.clone()?;
    Some(Hint::new("granted-too-late", message, span, help))
}
