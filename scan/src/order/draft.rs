//! Writes plans as a protocol: a tenant that makes their objects, their tasks, and their goals.

use indexmap::IndexMap;
use rbacproof_model::build::onboarding::Frame;
use rbacproof_model::build::{
    Actor, Condition, Draft, Guess, On, OnError, Reach, Step, actor_name, literal,
};
use rbacproof_model::{Address, Call, Verb};
use rbacproof_source::Span;

use super::{OnExists, Operation, Ordered, Plan, retain};
use crate::places::TENANT;

/// How a plan is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reading {
    /// As the source has it, with its informer.
    Whole,
    /// Without its informer, which is checked by itself.
    Steps,
    /// Also without the steps that depend on a test, and run again wherever something may wake it.
    Kindest,
}

/// A protocol that is being put together.
#[derive(Default)]
pub(crate) struct Outline {
    /// By user.
    actors: IndexMap<String, Actor>,
    /// Each with its user and task, and the objects that it must leave.
    goals: Vec<(String, String, Vec<Address>)>,
    subjects: Vec<Address>,
    /// What the programs create, so that the tenant need not.
    made: Vec<Address>,
    /// Each user's calls so far, with their lines.
    written: Vec<(String, Call, Span)>,
    /// What an admin does besides.
    pub setup: Vec<Step>,
}

impl Outline {
    /// With `leaves`, the task must be done, and those objects must be there.
    pub(crate) fn add_task(
        &mut self,
        user: &str,
        name: &str,
        steps: Vec<Step>,
        leaves: Option<Vec<Address>>,
    ) {
        let actor = self
            .actors
            .entry(user.to_owned())
            .or_insert_with(|| Actor::new(&literal(user)));
        let name = actor_name(name, |name| {
            actor.tasks.iter().any(|(taken, _)| taken == name)
        });
        actor.tasks.push((name.clone(), steps));
        self.goals
            .extend(leaves.map(|objects| (user.to_owned(), name, objects)));
    }

    /// With `is_goal`, the plan must be done, and have made its objects.
    pub(crate) fn add_plan(&mut self, plan: &Plan, reading: Reading, is_goal: bool) {
        let trigger = match &plan.subject {
            Some((subject, Some(Reach::Cluster)))
                if reading == Reading::Whole && !subject.namespace.is_empty() =>
            {
                Step::awaiting(subject).scope(Reach::Cluster)
            }
            Some((subject, Some(_))) if reading == Reading::Whole => Step::awaiting(subject),
            Some((subject, _)) => Step::until(Condition::exists(subject, &Default::default())),
            None => Step::until(Condition::exists(
                &Address::of_namespace(TENANT),
                &Default::default(),
            )),
        };
        let trigger = trigger.at(&plan.at).noting(plan.at.to_string());
        let deleted = Vec::from_iter(
            plan.operations()
                .filter(|it| it.call.verb == Verb::Delete)
                .map(|it| &it.call.address),
        );
        let apart = plan.apart.iter().map(|step| {
            (
                format!("{}-{}", plan.name, step.operation.call.address.resource),
                vec![step.clone()],
            )
        });
        for (name, mut steps) in [(plan.name.clone(), plan.steps.clone())]
            .into_iter()
            .chain(apart)
        {
            if reading == Reading::Kindest {
                retain(&mut steps, &|step| {
                    step.only_if.is_none() || step.operation.call.address.rbac_kind().is_some()
                });
            }
            self.drop_repeats(plan.user.name(), &mut steps);
            if steps.is_empty() {
                continue;
            }
            let is_woken = reading == Reading::Kindest && plan.wake_up.is_some();
            let written = [trigger.clone()]
                .into_iter()
                .chain(steps.iter().map(|step| write(step, is_woken)));
            let mut objects = objects(&steps);
            self.made.extend(objects.iter().cloned());
            objects.retain(|object| !deleted.contains(&object));
            self.subjects
                .extend(plan.subject.iter().map(|(subject, _)| subject.clone()));
            self.add_task(
                plan.user.name(),
                &name,
                written.collect(),
                is_goal.then_some(objects),
            );
        }
        if plan.all_steps().iter().any(|step| step.on_error.is_none())
            && let Some(actor) = self.actors.get_mut(plan.user.name())
        {
            actor.guessed = vec![Guess::OnError];
        }
    }

    /// Keeps only the first use of a helper that ensures one fixed object, as for the program's configuration.
    fn drop_repeats(&mut self, user: &str, steps: &mut Vec<Ordered>) {
        steps.retain(|Ordered { operation, .. }| {
            let address = &operation.call.address;
            let is_fixed = !address.to_string().contains('$') && address.rbac_kind().is_none();
            let own = (
                user.to_owned(),
                operation.call.clone(),
                operation.at.clone(),
            );
            let is_repeat = is_fixed && self.written.contains(&own);
            self.written.extend((is_fixed && !is_repeat).then_some(own));
            !is_repeat
        });
    }

    pub(crate) fn draft(mut self) -> Draft {
        // A program may make the namespace for an object that has none.
        self.subjects.push(Address::of_namespace(TENANT));
        self.subjects
            .sort_by_key(|it| (!it.namespace.is_empty(), !it.is_namespace(), it.to_string()));
        self.subjects.dedup();
        let first = self
            .subjects
            .iter()
            .find(|it| !self.made.contains(it))
            .or(self.subjects.first());
        let by_tenant = self
            .subjects
            .iter()
            .filter(|it| !self.made.contains(it) || Some(*it) == first);
        let tenant = by_tenant
            .map(|subject| Step::new(Verb::Create, subject))
            .chain(self.setup);
        let (mut frame, mut names) = (Frame::default(), IndexMap::new());
        for (user, actor) in self.actors {
            let name = frame.name_for(&user);
            frame.add(name.clone(), actor);
            names.insert(user, name);
        }
        let mut draft = frame.draft(None, tenant.collect());
        draft.goals = Vec::from_iter(self.goals.iter().map(|(user, task, objects)| {
            let exists = objects
                .iter()
                .map(|object| Condition::exists(object, &Default::default()));
            let parts = Vec::from_iter(
                [Condition::done(&names[user], task)]
                    .into_iter()
                    .chain(exists),
            );
            (format!("{}.{task}", names[user]), Condition::all(&parts))
        }));
        draft
    }
}

/// The objects that a run with no fault creates. A goal cannot name one whose name is random.
fn objects(steps: &[Ordered]) -> Vec<Address> {
    let mut all = Vec::new();
    for Ordered {
        operation,
        branches,
        ..
    } in steps
    {
        let address = operation.address();
        if operation.creates() && !address.namespace.contains("random") {
            all.push(if address.name.contains("random") {
                address.named("")
            } else {
                address
            });
        }
        all.extend(
            branches
                .iter()
                .flat_map(|[_, absent]| objects(&absent.steps)),
        );
    }
    all.dedup();
    all
}

impl Operation {
    /// Its address, with a name even if that is not known. What each line creates is another object.
    fn address(&self) -> Address {
        let address = &self.call.address;
        match self.call.verb {
            verb if verb.is_on_collection() => address.named(""),
            _ if !address.name.is_empty() => address.clone(),
            _ if self.creates() => address.named(&format!("$unknownName-{}", self.at.line())),
            _ => address.named("$unknownName"),
        }
    }

    /// The call by itself, at its line.
    fn step(&self) -> Step {
        let call = Call {
            address: self.address(),
            ..self.call.clone()
        };
        let step = self.cache.into_iter().fold(Step::call(&call), Step::cached);
        apart_from_others(step, call.verb)
            .at(&self.at)
            .noting(self.at.to_string())
    }
}

/// The source does not say which objects a `deletecollection` selects, so it is taken to spare the others.
pub(crate) fn apart_from_others(step: Step, verb: Verb) -> Step {
    if verb != Verb::DeleteCollection {
        return step;
    }
    step.labels(&[("selected".to_owned(), Some("true".to_owned()))].into())
}

fn write(ordered: &Ordered, is_woken: bool) -> Step {
    let Ordered {
        operation,
        on_error,
        on_exists,
        branches,
        only_if,
        ..
    } = ordered;
    let mut step = operation.step();
    if let Some(test) = only_if {
        step = step.noting(format!("{}, if {test}", operation.at));
    }
    step = match (branches, on_exists) {
        (Some([found, absent]), _) => [(On::Found, found), (On::NotFound, absent)]
            .into_iter()
            .fold(step, |step, (answer, branch)| {
                let steps = Vec::from_iter(branch.steps.iter().map(|it| write(it, is_woken)));
                match branch.end {
                    Some(end) => step.ends_on(answer, steps, end),
                    None if answer == On::Found && steps.is_empty() => step,
                    None => step.on(answer, steps),
                }
            }),
        (_, Some(OnExists::Error)) => step.fails_on(On::Exists),
        (_, Some(OnExists::Ends(end))) => step.ends_on(On::Exists, Vec::new(), *end),
        // An object that the task does not make is taken to be there.
        _ if !operation.creates()
            && !operation.call.verb.is_on_collection()
            && operation.call.verb != Verb::Delete =>
        {
            step.on(On::NotFound, Vec::new())
        }
        _ => step,
    };
    match on_error {
        _ if operation.cache.is_some() => step,
        Some(OnError::Abort | OnError::Ignore) if is_woken => step.on_error(OnError::Requeue),
        Some(then) => step.on_error(*then),
        None => step,
    }
}
