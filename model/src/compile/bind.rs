//! The first pass: each tenant's copy of the protocol, with every variable filled in.

use rbacproof_rbac::{Diagnostic, Kind, Object, Policy, Span, User};
use serde_json::{Value, json};

use super::flow::{self, Jumps};
use super::{Notes, resources};
use crate::call::{Labels, with_labels};
use crate::program::{Invariant, Purpose};
use crate::protocol::{
    self, Action, Branch, Claim, Condition, Scope, Selector, Step, TaskName, Text,
};
use crate::reply::Outcome;
use crate::{Address, Call, Setup, Verb, names};

pub(super) struct Bound<'a> {
    pub tenants: Vec<String>,
    pub tasks: Vec<Task<'a>>,
    /// For each goal, its leaves for all tenants.
    pub goals: Vec<Vec<Leaf>>,
    pub invariants: Vec<Invariant>,
}

pub(super) struct Task<'a> {
    pub actor: usize,
    pub tenant: usize,
    pub written: &'a protocol::Task,
    pub user: User,
    pub ops: Vec<Op>,
    pub triggers: Vec<Pattern>,
}

pub(super) struct Op {
    /// What must hold for the step to be enabled.
    pub guard: Vec<Leaf>,
    pub call: Option<Sent>,
    pub jumps: Jumps,
    pub span: Span,
}

/// The call of a step, and what it is for.
pub(super) type Sent = (Call, Purpose);

/// The smallest part of a condition.
pub(super) struct Leaf {
    pub fact: Fact,
    pub symptom: Option<String>,
}

pub(super) enum Fact {
    Done { task: usize, name: String },
    Exists(Pattern),
    Gone(Pattern),
}

/// The objects at an address that have some labels.
#[derive(Clone)]
pub(super) struct Pattern {
    pub address: Address,
    pub labels: Labels,
    pub span: Span,
}

impl std::fmt::Display for Pattern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let address = self.address.renamed(|name| names::any_copy(name, "*"));
        write!(f, "{address}{}", with_labels(&self.labels))
    }
}

/// Binds the tasks and goals of the first `copies` of `tenants`.
pub(super) fn protocol<'a>(
    setup: &'a Setup,
    tenants: &[String],
    copies: usize,
    notes: &mut Notes,
) -> Result<Bound<'a>, Diagnostic> {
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
    };
    let mut binder = Binder {
        setup,
        task_names: &task_names,
        notes,
        tenant: 0,
        tenant_name: "",
        random: String::new(),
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
    for invariant in &definition.invariants {
        resources::check(&invariant.target, true, setup.manifests.catalog(), notes)?;
        bound.invariants.push(forbidden(invariant, tenants));
    }
    Ok(bound)
}

fn forbidden(invariant: &protocol::Invariant, tenants: &[String]) -> Invariant {
    let mut forbidden = Vec::new();
    for tenant in tenants {
        let others = tenants
            .iter()
            .filter(|other| (*other != tenant) == invariant.spans_tenants());
        for other_tenant in others {
            let scope = Scope {
                tenant,
                other_tenant,
                random: "",
            };
            let mut call = Call::new(Verb::Get, address(&invariant.target, scope));
            call.subresource.clone_from(&invariant.subresource);
            let mut request = call.request();
            request.verb.clone_from(&invariant.verb);
            forbidden.push((user(&invariant.user, &invariant.groups, scope), request));
        }
    }
    Invariant { forbidden }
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
}

impl Binder<'_> {
    fn scope(&self) -> Scope<'_> {
        Scope {
            tenant: self.tenant_name,
            other_tenant: "",
            random: &self.random,
        }
    }

    fn task<'t>(
        &mut self,
        index: usize,
        actor: usize,
        definition: &protocol::Actor,
        written: &'t protocol::Task,
    ) -> Result<Task<'t>, Diagnostic> {
        self.random = names::random(index);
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
            .filter_map(|leaf| leaf.fact.pattern().cloned())
            .collect();
        Ok(Task {
            actor,
            tenant: self.tenant,
            written,
            user: caller,
            ops,
            triggers,
        })
    }

    fn step(
        &mut self,
        step: &Step,
        caller: &User,
        anonymous: String,
    ) -> Result<(Vec<Leaf>, Option<Sent>), Diagnostic> {
        Ok(match &step.action {
            Action::Until(condition) => (self.leaves(condition, None)?, None),
            Action::Await {
                target,
                cluster_wide,
                gone,
            } => {
                let pattern = self.pattern(target, true)?;
                let namespace = if *cluster_wide {
                    String::new()
                } else {
                    pattern.address.namespace.clone()
                };
                let list = Call::new(
                    Verb::List,
                    Address {
                        namespace,
                        name: String::new(),
                        ..pattern.address.clone()
                    },
                );
                let fact = if *gone {
                    Fact::Gone(pattern)
                } else {
                    Fact::Exists(pattern)
                };
                (
                    vec![Leaf {
                        fact,
                        symptom: None,
                    }],
                    Some((list, Purpose::Informer)),
                )
            }
            Action::Call {
                verb,
                target,
                subresource,
                body,
            } => {
                let collection = matches!(verb, Verb::List | Verb::Watch | Verb::DeleteCollection);
                let Pattern {
                    address, labels, ..
                } = self.pattern(target, collection)?;
                let body = body.as_ref().map(|body| self.scope().fill_json(body));
                let mut call = Call {
                    verb: *verb,
                    address,
                    subresource: subresource.clone(),
                    labels,
                    body,
                };
                // Nobody counts events, so they need no name to be told apart by.
                if call.creates()
                    && call.address.name.is_empty()
                    && call.address.resource != "events"
                {
                    call.address.name = anonymous;
                }
                self.check_call(&call, target, &step.span)?;
                (Vec::new(), Some((call, Purpose::Plain)))
            }
            Action::Review {
                user,
                namespace,
                rules,
            } => (
                Vec::new(),
                Some(self.review(step, caller, user.as_ref(), namespace, rules)?),
            ),
        })
    }

    fn check_call(
        &mut self,
        call: &Call,
        target: &Selector,
        span: &Span,
    ) -> Result<(), Diagnostic> {
        let Address {
            namespace, name, ..
        } = &call.address;
        let namespace = if call.address.is_namespace() {
            name
        } else {
            namespace
        };
        if (self.setup.manifests.terminating_namespaces()).any(|name| name == namespace) {
            let message =
                format!("the namespace `{namespace}` is being deleted, which is not modelled");
            let doubt = Diagnostic::warning("terminating-namespace", message);
            self.notes
                .doubt(span, doubt.help("check again once it is gone"));
        }
        let is_rbac = call.address.rbac_kind().is_some();
        let changes_state = !call.labels.is_empty()
            || is_rbac
            || call.address.is_namespace()
            || call.verb == Verb::Apply;
        let single = call.verb != Verb::Create && (call.stores() || call.verb == Verb::Delete);
        if single && changes_state && target.name.is_empty() {
            return Err(Diagnostic::error(format!(
                "this `{}` needs the name of an object",
                call.verb.name()
            ))
            .at(&target.span));
        }
        if call.verb == Verb::DeleteCollection && call.address.is_namespace() {
            return Err(
                Diagnostic::error("namespaces can only be deleted one by one").at(&target.span),
            );
        }
        let Some(kind) = call.address.rbac_kind().filter(|_| call.stores()) else {
            return Ok(());
        };
        call.resulting_object(kind, None)
            .map_err(|error| decode_error(&error, span))?;
        if call.creates() && call.body.is_none() {
            let message = format!(
                "the {kind} has no `object`, so what it grants and whether it may be granted are unknown"
            );
            self.notes.doubt(
                span,
                Diagnostic::warning("unknown-body", message)
                    .help("give its rules, or its `roleRef` and subjects"),
            );
        }
        Ok(())
    }

    fn review(
        &self,
        step: &Step,
        caller: &User,
        subject: Option<&Text>,
        namespace: &Text,
        rules: &Value,
    ) -> Result<Sent, Diagnostic> {
        let namespace = namespace.fill(self.scope());
        let rules = self.scope().fill_json(rules);
        let role = Object::from_json(Kind::ClusterRole, &json!({ "rules": rules }))
            .map_err(|error| decode_error(&error, &step.span))?;
        let requests = Policy::empty().uncovered(&User::named("nobody"), &namespace, &role.rules);
        if requests.is_empty() {
            return Err(Diagnostic::error("the review asks about no permission")
                .at(&step.span)
                .help("each rule needs `apiGroups`, `resources` and `verbs`"));
        }
        let (resource, sent_to) = match (subject, namespace.as_str()) {
            (None, _) => ("selfsubjectaccessreviews", ""),
            (Some(_), "") => ("subjectaccessreviews", ""),
            (Some(_), namespace) => ("localsubjectaccessreviews", namespace),
        };
        let address = Address {
            api_group: "authorization.k8s.io".to_owned(),
            ..Address::core(resource, sent_to, "")
        };
        let reviewed = subject.map_or_else(|| caller.clone(), |name| user(name, &[], self.scope()));
        let insists = step
            .branches
            .iter()
            .any(|branch| matches!(branch, (Outcome::Denied, Branch::Error)));
        Ok((
            Call::new(Verb::Create, address),
            Purpose::Review {
                user: reviewed,
                requests,
                insists,
            },
        ))
    }

    fn pattern(&mut self, selector: &Selector, collection: bool) -> Result<Pattern, Diagnostic> {
        resources::check(
            selector,
            collection,
            self.setup.manifests.catalog(),
            self.notes,
        )?;
        let scope = self.scope();
        let labels = selector.labels.iter().map(|(key, value)| {
            (
                key.fill(scope),
                value.as_ref().map(|value| value.fill(scope)),
            )
        });
        Ok(Pattern {
            address: address(selector, scope),
            labels: labels.collect(),
            span: selector.span.clone(),
        })
    }

    /// A leaf without a symptom has that of the nearest `all` around it.
    fn leaves(
        &mut self,
        condition: &Condition,
        inherited: Option<&Text>,
    ) -> Result<Vec<Leaf>, Diagnostic> {
        let symptom = condition.symptom.as_ref().or(inherited);
        let fact = match &condition.claim {
            Claim::All(parts) => {
                let leaves: Result<Vec<_>, _> = parts
                    .iter()
                    .map(|part| self.leaves(part, symptom))
                    .collect();
                return Ok(leaves?.into_iter().flatten().collect());
            }
            Claim::Done(name) => Fact::Done {
                task: self.task_index(name)?,
                name: name.text.clone(),
            },
            Claim::Exists(selector) => {
                Fact::Exists(self.pattern(selector, selector.name.is_empty())?)
            }
            Claim::Gone(selector) => Fact::Gone(self.pattern(selector, selector.name.is_empty())?),
        };
        Ok(vec![Leaf {
            fact,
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

impl Fact {
    pub(super) fn pattern(&self) -> Option<&Pattern> {
        match self {
            Self::Exists(pattern) | Self::Gone(pattern) => Some(pattern),
            Self::Done { .. } => None,
        }
    }
}

fn decode_error(error: &rbacproof_rbac::DecodeError, span: &Span) -> Diagnostic {
    let diagnostic = Diagnostic::error(error.to_string()).at(span);
    match error {
        rbacproof_rbac::DecodeError::UnknownField { path, known } => {
            diagnostic.suggest(path.rsplit('.').next().unwrap_or(path), *known)
        }
        _ => diagnostic,
    }
}
