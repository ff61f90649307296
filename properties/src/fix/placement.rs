//! A fix as edits to the manifests themselves.

use indexmap::IndexSet;
use rbacproof_model::Model;
use rbacproof_rbac::edit::{Draft, Edit, Editor, Revision};
use rbacproof_rbac::{Manifests, Object, Policy, User};
use rbacproof_source::{Diagnostic, Span};

use super::{Fix, Outcome};
use crate::Options;

impl Fix {
    /// The edits that put this fix into the manifests of `model`, which it was found for.
    ///
    /// A rule joins one of the user's own roles if that grants it to nobody else and nowhere else.
    /// The rest become new objects beside the user's binding. The edited text is read back, and
    /// must hold exactly what was meant and get the fix's verdict.
    ///
    /// # Errors
    ///
    /// If the text cannot be edited to that effect.
    pub fn revisions(&self, model: &Model, options: &Options) -> Result<Vec<Revision>, Diagnostic> {
        let mut editor = Editor::default();
        for may_extend in [true, false] {
            if let Some(plan) = self.plan(model, &mut editor, may_extend)
                && let Some(revisions) = self.confirm(plan, model, options)?
            {
                return Ok(revisions);
            }
        }
        Err(
            Diagnostic::error("the fix cannot be put into these manifests safely").help(
                "leave out `--diff` and `--write`, and save the objects in a file of their own",
            ),
        )
    }

    fn plan(&self, model: &Model, editor: &mut Editor, may_extend: bool) -> Option<Plan> {
        let (setup, writes) = (model.setup(), model.rbac_writes());
        let mut plan = Plan::default();
        let mut additions: Vec<(&Span, Vec<Draft>)> = Vec::new();
        for (role, binding) in &self.drafts {
            let hosts = hosts(&setup.policy, &setup.manifests, &writes, binding);
            let extended = hosts.into_iter().filter(|_| may_extend).find_map(|host| {
                let mut wanted = Draft::from(host.clone());
                wanted.comments =
                    [vec![Vec::new(); host.rules.len()], role.comments.clone()].concat();
                wanted
                    .object
                    .rules
                    .extend(role.object.rules.iter().cloned());
                Some((editor.rewrite(host, &wanted)?, wanted.object))
            });
            if let Some((edits, object)) = extended {
                plan.edits.extend(edits);
                plan.objects.push(object);
            } else {
                plan.objects.extend([role.object.clone(), binding.clone()]);
                let drafts = vec![role.clone(), binding.clone().into()];
                let neighbour = neighbour(&setup.manifests, binding)?;
                match additions
                    .iter_mut()
                    .find(|(span, _)| span.source() == neighbour.source())
                {
                    Some((_, others)) => others.extend(drafts),
                    None => additions.push((neighbour, drafts)),
                }
            }
        }
        for (neighbour, drafts) in additions {
            plan.edits.extend(editor.insert(neighbour, &drafts)?);
        }
        Some(plan)
    }

    fn confirm(
        &self,
        plan: Plan,
        model: &Model,
        options: &Options,
    ) -> Result<Option<Vec<Revision>>, Diagnostic> {
        let setup = model.setup();
        let revisions = Revision::of(plan.edits);
        let Ok(revised) = setup.manifests.revised(&revisions) else {
            return Ok(None);
        };
        let kept = setup.manifests.rbac().iter();
        let kept = kept.filter(|old| !plan.objects.iter().any(|new| is_same(old, new)));
        let meant: IndexSet<_> = kept.chain(&plan.objects).collect();
        let is_exact = meant == IndexSet::<_>::from_iter(revised.rbac())
            && revised.others().len() == setup.manifests.others().len();
        if !is_exact {
            return Ok(None);
        }
        let outcome = Outcome::of(setup, revised, &plan.objects, options)?;
        Ok((outcome.verdict == self.verdict).then_some(revisions))
    }
}

#[derive(Default)]
struct Plan {
    edits: Vec<Edit>,
    /// What the edits are meant to add or change.
    objects: Vec<Object>,
}

fn is_same(a: &Object, b: &Object) -> bool {
    (a.kind, &a.namespace, &a.name) == (b.kind, &b.namespace, &b.name)
}

fn user_of(binding: &Object) -> Option<User> {
    let name = binding.subjects.first()?.user_name(&binding.namespace)?;
    Some(User::named(name))
}

/// The roles whose rules go exactly where `binding` would send them, the largest first.
fn hosts<'a>(
    policy: &Policy,
    manifests: &'a Manifests,
    writes: &[Object],
    binding: &Object,
) -> Vec<&'a Object> {
    let objects = manifests.rbac();
    let is_alike = |own: &&Object| {
        (own.kind, &own.namespace) == (binding.kind, &binding.namespace)
            && own.subjects.len() == 1
            && user_of(own) == user_of(binding)
            && !is_hook(own)
    };
    let role_of = |own: &Object| {
        let role = policy.get(
            own.role_ref.role_kind()?,
            &own.namespace,
            &own.role_ref.name,
        )?;
        objects.iter().find(|written| is_same(written, role))
    };
    let is_private = |role: &&Object| {
        // Whoever may `bind` or edit the role by name would gain from its growth.
        let is_named = |object: &Object| {
            (object.rules.iter()).any(|rule| {
                rule.resource_names.contains(&role.name)
                    && rule
                        .resources
                        .iter()
                        .any(|own| own == role.kind.resource() || own == "*")
            })
        };
        role.aggregation.is_none()
            && !is_hook(role)
            && (policy
                .release()
                .policy()
                .get(role.kind, &role.namespace, &role.name))
            .is_none()
            && !policy.is_aggregation_source(role)
            && policy.bindings_to(role).count() == 1
            && !objects.iter().any(is_named)
            && !writes
                .iter()
                .any(|own| is_same(own, role) || own.role_ref.name == role.name)
    };
    let bindings = objects.iter().filter(is_alike);
    let mut hosts: Vec<_> = bindings.filter_map(role_of).filter(is_private).collect();
    hosts.sort_by_key(|role| std::cmp::Reverse(role.rules.len()));
    hosts
}

/// Helm may delete a hook once it has run.
fn is_hook(object: &Object) -> bool {
    object.annotations.contains_key("helm.sh/hook")
}

/// Where new objects belong: by the user's last binding, or its ServiceAccount, or at the end.
fn neighbour<'a>(manifests: &'a Manifests, binding: &Object) -> Option<&'a Span> {
    let (user, subject) = (user_of(binding)?, binding.subjects.first()?);
    let (objects, others) = (manifests.rbac(), manifests.others().iter());
    // The rest are in a cluster.
    let mut others = others.filter(|other| manifests.sources().contains(other.span.source()));
    let own = objects.iter().rfind(|object| object.names(&user));
    let account = others.clone().find(|other| {
        (&other.kind, &other.namespace, &other.name)
            == (&subject.kind, &subject.namespace, &subject.name)
    });
    own.and_then(|binding| binding.origin.object.as_ref())
        .or(account.map(|account| &account.span))
        .or_else(|| objects.last()?.origin.object.as_ref())
        .or(others.next_back().map(|other| &other.span))
}
