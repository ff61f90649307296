//! Mistakes in whom a binding names, where it counts, and which role it refers to.

use rbacproof_source::closest;

use super::{Context, Mistake, RefusedRequest, allows};
use crate::api::subject::SERVICE_ACCOUNT;
use crate::{Kind, Object, RoleRef, Subject};

pub(super) fn subject<'a>(
    context: Context<'a>,
    wanted: RefusedRequest,
    binding: &'a Object,
    written: &Subject,
    message: String,
) -> Option<Mistake<'a>> {
    let index = binding.subjects.iter().position(|own| own == written)?;
    let (named, meant) = (
        written.resolved(&binding.namespace),
        Subject::of(wanted.user),
    );
    let is_declared = |subject: &Subject| {
        context.manifests.others().iter().any(|other| {
            (&other.kind, &other.namespace, &other.name)
                == (&subject.kind, &subject.namespace, &subject.name)
        })
    };
    let (id, key) = if named.kind != meant.kind {
        ("subject-mismatch", "kind")
    } else if named.name != meant.name {
        ("subject-mismatch", "name")
    } else {
        ("subject-namespace", "namespace")
    };
    let mistake = Mistake::new(id, message, binding, &format!("subjects/{index}/{key}"));
    if !is_declared(&named) {
        let mistake = mistake.help(format!("name {meant}"));
        return Some(mistake.changing(binding, |binding| binding.subjects[index] = meant));
    }
    // The subject names another account that exists. It is a likely mistake only if no binding names this
    // user.
    let mut own = context.manifests.rbac().iter();
    let is_unbound = !own.any(|binding| binding.subjects.contains(&meant));
    (is_unbound && named.kind == SERVICE_ACCOUNT && key == "namespace").then(|| {
        let help = format!(
            "add {meant}; if there is only one such account, check where it is installed and where it runs"
        );
        let mistake = mistake.help(help).uncertain();
        mistake.changing(binding, |binding| binding.subjects.push(meant))
    })
}

/// A RoleBinding that counts somewhere else than where the call is made.
pub(super) fn scope<'a>(
    context: Context<'a>,
    wanted: RefusedRequest,
    binding: &'a Object,
    message: String,
) -> Option<Mistake<'a>> {
    let (own, needed) = (&binding.namespace, wanted.permission.scope());
    let role = context.policy.role_of(binding)?.written();
    let (mistake, binding_kind, role_kind) = if needed.is_empty() {
        let message = if wanted.refused.scope().is_empty() {
            message
        } else {
            format!(
                "the binding counts only in `{own}`, and this request can come in any new namespace"
            )
        };
        let help = format!(
            "bind it cluster-wide, if all of `{}` may count in every namespace",
            role.name
        );
        let mistake = Mistake::new("binding-scope", message, binding, "kind").help(help);
        (mistake, Kind::ClusterRoleBinding, Kind::ClusterRole)
    } else {
        let help = format!("move it to `{needed}`, or copy it if it is needed in `{own}` too");
        let mistake = Mistake::new("binding-namespace", message, binding, "metadata/namespace");
        (mistake.help(help), Kind::RoleBinding, role.kind)
    };
    let mut moves = vec![(binding, binding_kind)];
    moves.extend((role.kind == Kind::Role).then_some((role, role_kind)));
    let is_taken = |(object, kind): &(&Object, Kind)| {
        context.policy.get(*kind, needed, &object.name).is_some()
    };
    let mistake = mistake.uncertain();
    if moves.iter().any(is_taken) {
        return Some(mistake);
    }
    Some(moves.into_iter().fold(mistake, |mistake, (object, kind)| {
        mistake.changing(object, |object| {
            relocate(object, kind, needed);
            if kind.is_binding() {
                object.role_ref.kind = role_kind.to_string();
            }
        })
    }))
}

fn relocate(object: &mut Object, kind: Kind, namespace: &str) {
    // A ServiceAccount without a namespace would move along with its binding.
    for subject in &mut object.subjects {
        *subject = subject.resolved(&object.namespace);
    }
    object.kind = kind;
    kind.scope(namespace).clone_into(&mut object.namespace);
}

/// A binding that misses a role which would allow the request.
pub(super) fn wrong_role<'a>(context: Context<'a>, wanted: RefusedRequest) -> Option<Mistake<'a>> {
    let RefusedRequest {
        user, permission, ..
    } = wanted;
    let bindings = context.policy.bindings_of(user, permission.scope());
    let bindings = bindings.into_iter();
    let mut bindings = bindings.filter(|(binding, _)| binding.origin.object.is_some());
    let roles = context.policy.objects();
    let roles: Vec<_> = roles.filter(|role| allows(role, permission)).collect();
    bindings.find_map(|(binding, role)| {
        let (reachable, elsewhere): (Vec<&Object>, Vec<_>) = (roles.iter())
            .partition(|role| role.namespace.is_empty() || role.namespace == binding.namespace);
        let RoleRef { kind, name, .. } = &binding.role_ref;
        let point_at = |mistake: Mistake<'a>, role: &Object| {
            let help = format!(
                "refer to {role}; a binding that is already applied has to be deleted first"
            );
            mistake.help(help).changing(binding, |binding| {
                binding.role_ref = RoleRef::new(role.kind, &role.name);
            })
        };
        let wrong_kind = |other: &Object| {
            let message = format!(
                "the binding refers to a {kind}, but the `{name}` that allows this is a {}",
                other.kind
            );
            Mistake::new("role-ref-kind", message, binding, "roleRef/kind")
        };
        if let Some(other) = reachable.iter().find(|role| role.name == *name) {
            return Some(point_at(wrong_kind(other), other));
        } else if role.is_some() {
            return None;
        }
        if let Some(other) = elsewhere.iter().find(|role| role.name == *name) {
            let (mistake, kind) = match binding.role_ref.role_kind()? {
                Kind::Role => {
                    let help = format!("move {other} to the namespace of the binding");
                    (absent(binding).help(help), Kind::Role)
                }
                kind => (wrong_kind(other).help("make it a ClusterRole"), kind),
            };
            return Some(mistake.changing(other, |role| relocate(role, kind, &binding.namespace)));
        }
        let near = closest(name, reachable.iter().map(|role| &role.name));
        let is_affixed = |role: &&&Object| {
            role.origin.object.is_some()
                && (role.name.ends_with(&format!("-{name}"))
                    || name.ends_with(&format!("-{}", role.name)))
        };
        let is_idle = |role: &&&Object| role.origin.object.is_some() && context.is_idle(role);
        let meant = (reachable.iter().find(|role| Some(&*role.name) == near))
            .or_else(|| reachable.iter().find(is_affixed))
            .or_else(|| reachable.iter().find(is_idle))?;
        Some(point_at(absent(binding), meant))
    })
}

/// A binding to a role that is nowhere to be found.
pub(super) fn dangling<'a>(context: Context<'a>, wanted: RefusedRequest) -> Option<Mistake<'a>> {
    let is_made_later = |binding: &Object| {
        let mut later = context.later.iter();
        later.any(|role| Some(role.key()) == binding.role_key())
    };
    let mut bindings = context
        .policy
        .dangling(wanted.user, wanted.permission.scope());
    let binding = bindings.find(|binding| !is_made_later(binding))?;
    let help = "add the file that defines that role, or correct the name";
    Some(absent(binding).help(help).uncertain())
}

pub(super) fn absent(binding: &Object) -> Mistake<'_> {
    let role = &binding.role_ref;
    let place = match role.role_kind() {
        Some(Kind::Role) => format!(" in `{}`", binding.namespace),
        _ => String::new(),
    };
    let message = format!(
        "the binding refers to {} `{}`, which does not exist{place}",
        role.kind, role.name
    );
    Mistake::new("role-ref-missing", message, binding, "roleRef/name")
}

/// A role that would do, and that nothing binds.
pub(super) fn unbound<'a>(context: Context<'a>, wanted: RefusedRequest) -> Option<Mistake<'a>> {
    let meant = Subject::of(wanted.user);
    let namespace = wanted.permission.scope();
    // Charts ship many roles for others to bind, so only one named after the user is evidence.
    let role = context.roles_allowing(wanted.permission).find(|role| {
        role.name.contains(&meant.name)
            && (role.namespace.is_empty() || role.namespace == namespace)
            && context.is_idle(role)
    })?;
    let message = format!("{role} would allow this, but nothing binds it");
    let mistake = Mistake::new("unbound-role", message, role, "metadata/name");
    let mistake = mistake.help(format!("bind it to {meant}")).uncertain();
    let binding = Object::binding(role, namespace, meant);
    let is_taken = context.policy.entry(binding.key()).is_some();
    Some(if is_taken {
        mistake
    } else {
        mistake.adding(binding)
    })
}
