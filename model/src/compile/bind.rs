//! The first pass: each tenant's copy of the protocol, with every variable filled in.

mod calls;
mod permissions;
mod unknowns;

use rbacproof_rbac::User;
use rbacproof_source::{Diagnostic, ids};

use super::bound::{Actor, Bound, Claim, Controlled, Leaf, Op, Task};
use super::resources::Extent;
use super::{Notes, controllers, flow, resources};
use crate::api::address::NAME_LABEL;
use crate::api::pattern::{Mark, Pattern};
use crate::protocol::{self, Action, Condition, Scope, Selector, TaskName, Text};
use crate::{Address, Setup, names};

/// Binds the tasks and goals of the first `copies` of `tenants`.
pub(super) fn protocol(
    setup: &Setup,
    tenants: &[String],
    copies: usize,
    notes: &mut Notes,
) -> Result<Bound, Diagnostic> {
    let definition = &setup.protocol.0;
    let actors = definition.actors.iter().enumerate();
    let tasks: Vec<_> = actors
        .flat_map(|(index, actor)| actor.tasks.iter().map(move |task| (index, actor, task)))
        .collect();
    let task_names: Vec<_> = tasks
        .iter()
        .map(|(_, actor, task)| format!("{}.{}", actor.name, task.name))
        .collect();
    let mut bound = Bound {
        tenants: tenants[..copies].to_vec(),
        tasks: Vec::new(),
        goals: definition.goals.iter().map(|_| Vec::new()).collect(),
        invariants: Vec::new(),
        actors: Vec::from_iter(definition.actors.iter().map(|actor| Actor {
            name: actor.name.clone(),
            reliable: actor.reliable,
        })),
        declared: Vec::new(),
        removable_owners: indexmap::IndexSet::new(),
        controlled: Controlled::default(),
    };
    let mut binder = Binder {
        setup,
        task_names: &task_names,
        notes,
        tenant: 0,
        tenant_name: "",
        random: String::new(),
        actor: String::new(),
    };
    for (tenant, name) in tenants[..copies].iter().enumerate() {
        (binder.tenant, binder.tenant_name) = (tenant, name);
        for (actor, definition, task) in &tasks {
            let bound_task = binder.task(bound.tasks.len(), *actor, definition, task)?;
            bound.tasks.push(bound_task);
        }
        binder.random = names::random(usize::MAX);
        for (goal, leaves) in definition.goals.iter().zip(&mut bound.goals) {
            leaves.extend(binder.leaves(&goal.condition, None)?);
        }
    }
    controllers::add(setup, &mut bound, notes)?;
    for invariant in &definition.invariants {
        permissions::check(setup, &invariant.permission, notes)?;
        let forbidden = permissions::forbidden(setup, invariant, tenants);
        if let Some(first) = forbidden.forbidden.first() {
            permissions::doubt_idle(
                setup,
                &bound,
                first,
                &invariant.permission.target.span,
                notes,
            );
        }
        super::unread::doubt_grants(setup, &bound, &forbidden, &invariant.span, notes);
        bound.invariants.push(forbidden);
    }
    for leaf in bound.goals.iter().flatten() {
        if let Claim::Can(user, request, span) = &leaf.claim {
            permissions::doubt_idle(setup, &bound, &(user.clone(), request.clone()), span, notes);
        }
    }
    Ok(bound)
}

fn user(name: &Text, groups: &[Text], scope: Scope<'_>) -> User {
    User::new(
        name.fill(scope),
        groups.iter().map(|group| group.fill(scope)),
    )
}

fn address(selector: &Selector, scope: Scope<'_>) -> Address {
    // A call on a Namespace is made inside it, but the object itself has no namespace.
    let namespace = if selector.is_namespace() {
        String::new()
    } else {
        selector.namespace.fill(scope)
    };
    Address {
        api_group: selector.group.clone(),
        resource: selector.resource.clone(),
        namespace,
        name: selector.name.fill(scope),
    }
}

struct Binder<'a> {
    setup: &'a Setup,
    task_names: &'a [String],
    notes: &'a mut Notes,
    tenant: usize,
    tenant_name: &'a str,
    random: String,
    actor: String,
}

impl Binder<'_> {
    fn scope(&self) -> Scope<'_> {
        Scope {
            tenant: self.tenant_name,
            other_tenant: "",
            random: &self.random,
        }
    }

    fn task(
        &mut self,
        index: usize,
        actor: usize,
        definition: &protocol::Actor,
        written: &protocol::Task,
    ) -> Result<Task, Diagnostic> {
        self.random = names::random(index);
        if !definition.reliable {
            written.note_caveats(&definition.name, self.setup.faults, self.notes);
        }
        self.actor.clone_from(&definition.name);
        let caller = user(&definition.user, &definition.groups, self.scope());
        let mut ops = Vec::new();
        for (step, jumps) in flow::steps(written) {
            let (guard, call) = self.step(step, &caller, names::anonymous(index, ops.len()))?;
            ops.push(Op {
                guard,
                call,
                jumps,
                span: step.span.clone(),
            });
        }
        // The informers of `rerunOn` come last. What they watch wakes the task, and holds up nothing.
        let first_trigger = ops.len() - written.rerun_on.len();
        let watched = ops[first_trigger..]
            .iter_mut()
            .flat_map(|op| std::mem::take(&mut op.guard));
        let triggers = watched
            .filter_map(|leaf| leaf.claim.pattern().cloned())
            .collect();
        Ok(Task {
            actor,
            tenant: self.tenant,
            name: written.name.clone(),
            span: written.span.clone(),
            start: flow::start(written),
            wake_up: flow::wake_up(written),
            user: caller,
            ops,
            triggers,
        })
    }

    fn pattern(&mut self, selector: &Selector, extent: Extent) -> Result<Pattern, Diagnostic> {
        let mut selector = selector.clone();
        let name = if selector.is_namespace() {
            "someNamespace"
        } else {
            "someName"
        };
        for (text, variable) in [
            (&mut selector.name, name),
            (&mut selector.namespace, "someNamespace"),
        ] {
            if text.replace_star(variable) {
                let message =
                    format!("`*` is read as `${variable}`, which is one that no grant names");
                let help =
                    format!("write `${variable}`, or leave it out to mean a whole collection");
                self.notes
                    .warn(ids::STAR_AS_NAME, &selector.span, &message, &help);
            }
        }
        if selector.is_owner && self.is_cluster_scoped(&selector) {
            selector.namespace = Text::default();
        }
        let catalog = self.setup.manifests.catalog();
        resources::check(&selector, extent, catalog, self.notes)?;
        let mut marks = Vec::new();
        for (mark, set) in &selector.marks {
            marks.push((self.mark(mark)?, *set));
        }
        let scope = self.scope();
        let labels = selector.labels.iter().map(|(key, value)| {
            (
                key.fill(scope),
                value.as_ref().map(|value| value.fill(scope)),
            )
        });
        let mut pattern = Pattern {
            address: address(&selector, scope),
            labels: labels.collect(),
            marks,
            span: selector.span.clone(),
        };
        self.take_name_label(&mut pattern);
        Ok(pattern)
    }

    /// A namespace always has this label, so it is nothing to write or to wait for.
    fn take_name_label(&mut self, pattern: &mut Pattern) {
        let name = &pattern.address.name;
        if pattern.address.is_namespace()
            && !name.is_empty()
            && let Some(value) = pattern.labels.remove(NAME_LABEL)
            && value.as_ref() != Some(name)
        {
            let message = format!("the server always sets `{NAME_LABEL}` to the namespace's name");
            let doubt = Diagnostic::warning(ids::NEVER_MATCHES, message);
            self.notes
                .doubt(&pattern.span, doubt.help("use a label of your own"));
        }
    }

    fn mark(&mut self, mark: &protocol::Mark) -> Result<Mark, Diagnostic> {
        Ok(match mark {
            protocol::Mark::Finalizer(name) => Mark::Finalizer(name.fill(self.scope())),
            protocol::Mark::Deleting => Mark::Deleting,
            protocol::Mark::Owner(owner) => {
                Mark::Owner(self.pattern(owner, Extent::Object)?.address)
            }
        })
    }

    /// For a resource with no definition in the manifests, the protocol's own calls show it.
    fn is_cluster_scoped(&self, selector: &Selector) -> bool {
        let catalog = self.setup.manifests.catalog();
        match catalog.get(&selector.group, &selector.resource) {
            Some(resource) => !resource.namespaced,
            None => self.setup.protocol.0.steps().iter().any(|step| {
                matches!(&step.action, Action::Call { target, .. }
                    if target.has_resource_of(selector) && !target.name.is_empty() && target.namespace.is_empty())
            }),
        }
    }

    /// A leaf without a symptom has that of the nearest `all` around it.
    fn leaves(
        &mut self,
        condition: &Condition,
        inherited: Option<&Text>,
    ) -> Result<Vec<Leaf>, Diagnostic> {
        let symptom = condition.symptom.as_ref().or(inherited);
        let extent = |selector: &Selector| {
            if selector.name.is_empty() {
                Extent::Collection
            } else {
                Extent::Object
            }
        };
        let claim = match &condition.claim {
            protocol::Claim::All(parts) => {
                let leaves: Result<Vec<_>, _> = parts
                    .iter()
                    .map(|part| self.leaves(part, symptom))
                    .collect();
                return Ok(leaves?.into_iter().flatten().collect());
            }
            protocol::Claim::Can(permission) => {
                permissions::check(self.setup, permission, self.notes)?;
                let (user, mut request) = permissions::request(permission, self.scope());
                // The name of a new object is in the body, which the authorizer does not read.
                if request.verb == "create" && permission.subresource.is_none() {
                    request.name.clear();
                }
                Claim::Can(user, request, permission.target.span.clone())
            }
            protocol::Claim::Done(name) => Claim::Done {
                task: self.task_index(name)?,
                name: name.text.clone(),
            },
            protocol::Claim::Exists(selector) => {
                Claim::Exists(self.pattern(selector, extent(selector))?)
            }
            protocol::Claim::Gone(selector) => {
                Claim::Gone(self.pattern(selector, extent(selector))?)
            }
        };
        Ok(vec![Leaf {
            claim,
            symptom: symptom.map(|symptom| symptom.fill(self.scope())),
        }])
    }

    fn task_index(&self, TaskName { text, span }: &TaskName) -> Result<usize, Diagnostic> {
        let mut found = self
            .task_names
            .iter()
            .enumerate()
            .filter(|(_, name)| *name == text);
        match (found.next(), found.next()) {
            (Some((index, _)), None) => Ok(self.tenant * self.task_names.len() + index),
            (Some(_), Some(_)) => {
                Err(Diagnostic::error(format!("two tasks are called `{text}`")).at(span))
            }
            (None, _) => Err(Diagnostic::error(format!("unknown task `{text}`"))
                .at(span)
                .label("expected `ACTOR.TASK`")
                .suggest(text, self.task_names)),
        }
    }
}
