//! The order of calls: each reconciler, handler and worker as a task of a protocol.
//!
//! A [`Plan`] follows one path through a task: the one on which a new object gets the most made
//! for it. It keeps the calls that another relies on, or that a second pass meets again. Every
//! call is also checked by itself.

mod draft;
mod made;
mod operations;
mod path;
mod stuck;

use rbacproof_code::{Action, Task};
use rbacproof_model::build::{End, OnError, Reach};
use rbacproof_model::{Address, Call, Verb};
use rbacproof_rbac::{Kind, User};
use rbacproof_source::Span;

pub(crate) use draft::{Outline, Reading, apart_from_others};
pub(crate) use made::Made;
pub(crate) use operations::role_name;
pub(crate) use stuck::check;

use crate::account::Cluster;
use crate::pairing::Paired;
use crate::places::Places;
use operations::Speaker;

/// A call whose namespace is known, as a protocol writes it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Operation {
    pub call: Call,
    /// How far the cache reaches that answers it, if one does.
    cache: Option<Reach>,
    pub at: Span,
    /// Whether it depends on no setting that is not known.
    is_sure: bool,
}

/// A step of a task.
#[derive(Clone, Debug, PartialEq)]
struct Ordered {
    operation: Operation,
    /// Absent if it was not read.
    on_error: Option<OnError>,
    /// Whether the pass goes on after an error, and is run again for it.
    comes_back: bool,
    /// For a create: what follows AlreadyExists, other than the next step.
    on_exists: Option<OnExists>,
    /// For a get of the task's own object: what follows if it is there, and if it is not.
    branches: Option<[Branch; 2]>,
    /// Whether a test of data comes before it.
    is_tested: bool,
    /// The test under which it is made, if later steps are made without it.
    only_if: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum OnExists {
    Error,
    Ends(End),
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Branch {
    steps: Vec<Ordered>,
    end: Option<End>,
}

/// What one task does for a new object.
#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub name: String,
    pub user: User,
    pub at: Span,
    /// The object that wakes it, and how far its informer reaches, if that is known.
    subject: Option<(Address, Option<Reach>)>,
    steps: Vec<Ordered>,
    /// The steps that are tried again whatever the others do, so that their order does not matter.
    apart: Vec<Ordered>,
    /// The calls that are not among its steps, and may come before a binding that it makes.
    early: Vec<Span>,
    /// What must not happen, if it is to stay given up after an error.
    wake_up: Option<&'static str>,
    /// Whether it is known which account runs it.
    is_paired: bool,
    /// Whether all its calls were followed.
    is_whole: bool,
}

/// The tasks of one install form.
#[derive(Clone, Debug, Default)]
pub(crate) struct Order {
    pub plans: Vec<Plan>,
    /// The name and the place of each task that is too large to follow.
    pub too_large: Vec<(String, Span)>,
    /// The writes of roles and bindings that are known in full, in a task's order or not.
    grants: Vec<Operation>,
}

impl Order {
    /// Whether some process writes a binding. If none does, the order matters only under faults.
    pub(crate) fn has_bindings(processes: &[Paired]) -> bool {
        let mut needs = processes.iter().flat_map(|it| {
            it.process
                .needs
                .needs
                .iter()
                .map(|need| (&it.process, need))
        });
        needs.any(|(process, need)| {
            matches!(need.action, Action::Bind(..)) && process.may_hold(need.guard)
        })
    }

    pub(crate) fn new(cluster: Cluster, processes: &[Paired]) -> Self {
        let mut places = Vec::from_iter(
            processes
                .iter()
                .map(|it| Places::new(&it.process, cluster.resources)),
        );
        let mut order = Self {
            grants: places.iter_mut().flat_map(operations::grants).collect(),
            ..Self::default()
        };
        for (paired, places) in processes.iter().zip(&mut places) {
            let process = &paired.process;
            for task in process
                .needs
                .tasks
                .iter()
                .filter(|task| process.may_hold(task.guard))
            {
                order.add(
                    places,
                    task,
                    !paired.is_guess && process.accounts.len() == 1,
                );
            }
        }
        order.drop_bindings_without_role(cluster);
        order.plans.retain(|plan| {
            plan.operations().any(Operation::creates)
                || order.grants.iter().any(|it| it.binds(&plan.user))
                    && plan.operations().next().is_some()
        });
        order.tell_names_apart();
        order
    }

    /// Adds the resource to each name that several tasks have, as `Reconciler` often is.
    fn tell_names_apart(&mut self) {
        let names = Vec::from_iter(self.plans.iter().map(|plan| plan.name.clone()));
        for plan in self
            .plans
            .iter_mut()
            .filter(|plan| names.iter().filter(|it| **it == plan.name).count() > 1)
        {
            plan.name.extend(
                plan.subject
                    .iter()
                    .map(|(subject, _)| format!("-{}", subject.resource)),
            );
        }
    }

    fn add(&mut self, places: &mut Places, task: &Task, is_paired: bool) {
        let Some(account) = places.process.accounts.first() else {
            return;
        };
        let mut speaker = Speaker::for_task(places, task);
        let subject = speaker.subject();
        let name = match (&*task.name, &subject) {
            ("" | "main", Some((address, _))) => format!("on-{}", address.resource),
            ("", None) => "handler".to_owned(),
            (name, _) => name.to_owned(),
        };
        let operations = Vec::from_iter(task.calls.iter().map(|needs| speaker.operation(needs)));
        let is_grantee = self.grants.iter().any(|it| it.binds(&account.user));
        let own = subject.as_ref().map(|(address, _)| address);
        let Some(found) = path::follow(places, task, &operations, own, is_grantee) else {
            return self.too_large.push((name, task.at.clone()));
        };
        let writes_subject = operations
            .iter()
            .flatten()
            .any(|it| Some(&it.call.address) == own && it.call.verb != Verb::Get);
        let plan = Plan {
            name,
            user: account.user.clone(),
            at: task.at.clone(),
            subject,
            steps: found.steps,
            apart: found.apart,
            early: found.early,
            wake_up: (task
                .is_repeated
                .then_some("no update or resync runs the handler again"))
            .or(writes_subject.then_some("no write to its object wakes it again")),
            is_paired,
            is_whole: task.is_whole,
        };
        if !self.plans.iter().any(|it| {
            (&it.user, &it.subject, &it.steps, &it.apart)
                == (&plan.user, &plan.subject, &plan.steps, &plan.apart)
        }) {
            self.plans.push(plan);
        }
    }

    /// A role that neither the manifests nor a step makes may come from anywhere, at any time.
    fn drop_bindings_without_role(&mut self, cluster: Cluster) {
        let made = Vec::from_iter(
            self.plans
                .iter()
                .flat_map(Plan::operations)
                .filter(|it| it.creates())
                .map(|it| it.call.address.clone()),
        );
        let has_role = |step: &Ordered| {
            step.operation.role().is_none_or(|(kind, role)| {
                made.contains(&role)
                    || cluster
                        .policy
                        .get(kind, &role.namespace, &role.name)
                        .is_some()
            })
        };
        for plan in &mut self.plans {
            retain(&mut plan.steps, &has_role);
            retain(&mut plan.apart, &has_role);
        }
    }
}

impl Plan {
    /// Whether the namespace of its object is only taken to be the program's own.
    pub(crate) fn guesses_namespace(&self) -> bool {
        matches!(self.subject, Some((_, None)))
    }

    /// All its steps, each followed by those of its branches.
    fn all_steps(&self) -> Vec<&Ordered> {
        [flatten(&self.steps), flatten(&self.apart)].concat()
    }

    pub(crate) fn operations(&self) -> impl Iterator<Item = &Operation> {
        self.all_steps().into_iter().map(|step| &step.operation)
    }
}

fn flatten(steps: &[Ordered]) -> Vec<&Ordered> {
    let with_branches = steps.iter().flat_map(|step| {
        let inner = step
            .branches
            .iter()
            .flatten()
            .flat_map(|branch| flatten(&branch.steps));
        [step].into_iter().chain(inner)
    });
    with_branches.collect()
}

fn for_each(steps: &mut [Ordered], change: &mut impl FnMut(&mut Ordered)) {
    for step in steps {
        change(step);
        step.branches
            .iter_mut()
            .flatten()
            .for_each(|branch| for_each(&mut branch.steps, change));
    }
}

fn retain(steps: &mut Vec<Ordered>, keeps: &impl Fn(&Ordered) -> bool) {
    steps.retain(keeps);
    for branch in steps
        .iter_mut()
        .flat_map(|step| step.branches.iter_mut().flatten())
    {
        retain(&mut branch.steps, keeps);
    }
}

impl Operation {
    fn creates(&self) -> bool {
        matches!(self.call.verb, Verb::Create | Verb::Apply) && self.call.subresource.is_none()
    }

    /// The role of the binding that it writes.
    fn role(&self) -> Option<(Kind, Address)> {
        let reference = self.call.body.as_ref()?.get("roleRef")?;
        let kind = Kind::from_name(reference["kind"].as_str()?)?;
        let namespace = if kind.is_namespaced() {
            &self.call.address.namespace
        } else {
            ""
        };
        Some((
            kind,
            Address::new(
                rbacproof_rbac::GROUP,
                kind.resource(),
                namespace,
                reference["name"].as_str()?,
            ),
        ))
    }

    /// The name of the role that it writes or binds.
    pub(crate) fn role_name(&self) -> Option<&str> {
        let body = self.call.body.as_ref()?;
        body["roleRef"]["name"]
            .as_str()
            .or(Some(&*self.call.address.name).filter(|it| !it.is_empty()))
    }

    /// Whether it writes a binding that names a user.
    fn binds(&self, user: &User) -> bool {
        self.object(0).is_some_and(|object| object.names(user))
    }
}
