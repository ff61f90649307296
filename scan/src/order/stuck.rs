//! Looks for a run in which a task never gets done, though each of its calls is granted.

use rbacproof_model::build::{OnError, Reach};
use rbacproof_model::{Faults, Verb};
use rbacproof_properties::{Options, Verdict};
use rbacproof_rbac::{GROUP, Kind, Object, Policy, Request, Subject, User};
use rbacproof_source::Span;
use rbacproof_traces::Stuck;

use super::{Made, Operation, Order, Outline, Plan, Reading};
use crate::checker::Checker;

/// A search for one task is given up after this many states.
const MAX_STATES: usize = 300_000;

/// What came of the tasks whose order matters.
#[derive(Default)]
pub(crate) struct Checked {
    pub stuck: Vec<Stuck>,
    /// The name of each task that was checked, and the number of its steps.
    pub tasks: Vec<(String, usize)>,
    /// The name and the place of each that could not be, and why.
    pub unchecked: Vec<(String, Span, String)>,
}

pub(crate) fn check(order: &Order, made: &Made, checker: &mut Checker, faults: Faults) -> Checked {
    let mut checked = Checked::default();
    let installed = checker.installed().clone();
    let in_the_end = made.sure.as_ref().unwrap_or(&installed);
    for plan in order.plans.iter().filter(|plan| plan.is_paired) {
        let relies = plan.operations().any(|it| {
            !it.is_allowed(&installed, &plan.user) && it.is_allowed(in_the_end, &plan.user)
        });
        if faults == Faults::NONE && !relies && plan.operations().all(|it| it.role().is_none()) {
            continue;
        }
        let is_helper = |other: &&Plan| {
            let grants = other.operations().any(|it| {
                relies && it.binds(&plan.user)
                    || plan
                        .operations()
                        .filter_map(Operation::role)
                        .any(|(_, role)| role == it.call.address)
            });
            grants && !std::ptr::eq(*other, plan)
        };
        let plans = Vec::from_iter(
            [plan]
                .into_iter()
                .chain(order.plans.iter().filter(is_helper)),
        );
        let policy = with_what_is_missing(&installed, in_the_end, &plans);
        let mut search = |reading| search(checker, &plans, reading, &policy, faults);
        // A run that rests on a doubt must not hide one that does not.
        let found = search(Reading::Steps).and_then(|found| match found {
            Some(doubtful) if !doubtful.is_certain() => Ok(search(Reading::Kindest)?
                .filter(Stuck::is_certain)
                .or(Some(doubtful))),
            found => Ok(found),
        });
        match found {
            Ok(stuck) => {
                checked
                    .tasks
                    .push((plan.name.clone(), plan.operations().count()));
                checked.stuck.extend(stuck);
            }
            Err(why) => checked
                .unchecked
                .push((plan.name.clone(), plan.at.clone(), why)),
        }
    }
    let too_large = order.too_large.iter().filter(|_| faults != Faults::NONE);
    checked.unchecked.extend(too_large.map(|(name, at)| {
        (
            name.clone(),
            at.clone(),
            "it is too large to follow".to_owned(),
        )
    }));
    checked
}

/// A run in which the first plan is stuck, or why the search says nothing.
fn search(
    checker: &mut Checker,
    plans: &[&Plan],
    reading: Reading,
    policy: &Policy,
    faults: Faults,
) -> Result<Option<Stuck>, String> {
    let mut outline = Outline::default();
    for (index, plan) in plans.iter().enumerate() {
        outline.add_plan(plan, reading, index == 0);
    }
    let draft = outline.draft();
    if draft.goals.is_empty() {
        return Ok(None);
    }
    let options = Options {
        diagnosis: false,
        max_states: Some(MAX_STATES),
        ..Options::default()
    };
    let found = checker
        .check_with(&draft, policy, faults, &options)
        .map_err(|error| error.message().to_owned())?;
    if found.verdict() == Verdict::Violated {
        let doubts = Vec::from_iter(plans.iter().flat_map(|plan| doubts(plan, reading)));
        return Stuck::new(&found, plans[0].user.name(), &plans[0].name, &doubts).map(Some);
    }
    let undecided = found.model.undecided().map(|it| it.message().to_owned());
    undecided
        .or(found.stop.map(|stop| stop.to_string()))
        .map_or(Ok(None), Err)
}

/// The steps that were not read exactly, each with what must be so for it to fail as the protocol says.
fn doubts(plan: &Plan, reading: Reading) -> Vec<(Span, String)> {
    let doubts = plan.all_steps().into_iter().filter_map(|step| {
        let gives_up = matches!(step.on_error, Some(OnError::Abort | OnError::Ignore))
            && reading != Reading::Kindest;
        let all = [
            step.only_if.as_deref(),
            plan.wake_up.filter(|_| gives_up),
            (!step.operation.is_sure)
                .then_some("a setting that the install does not tell turns this call on"),
        ];
        let words = Vec::from_iter(all.into_iter().flatten()).join(", and ");
        (!words.is_empty()).then(|| (step.operation.at.clone(), words))
    });
    doubts.collect()
}

/// Grants outright each call that nothing ever grants. That is a finding already, and must not hide another.
fn with_what_is_missing(installed: &Policy, in_the_end: &Policy, plans: &[&Plan]) -> Policy {
    let mut objects = Vec::new();
    for (number, plan) in plans.iter().enumerate() {
        let mut role = Object::new(Kind::ClusterRole, "", format!("missing/{number}"));
        for operation in plan
            .operations()
            .filter(|it| !it.is_allowed(in_the_end, &plan.user))
        {
            let address = &operation.call.address;
            let roles = operation.role().map(|(kind, _)| kind.resource());
            let resources = [operation.call.request().resource]
                .into_iter()
                .chain(roles.map(String::from));
            role.rules.extend(
                resources.map(|it| Request::resource("*", &address.api_group, &it).to_rule()),
            );
        }
        objects.extend([Object::binding(&role, "", Subject::of(&plan.user)), role]);
    }
    installed.with(objects)
}

impl Operation {
    /// Whether the authorizer and the escalation check let a user make it.
    fn is_allowed(&self, policy: &Policy, user: &User) -> bool {
        let allows = |request: Request| policy.allows(user, &request.in_namespace(self.home()));
        let request = self.call.request();
        let own = match self.cache {
            Some(reach) => {
                let list = Request::resource("list", &request.api_group, &request.resource);
                policy.allows(
                    user,
                    &list.in_namespace(if reach == Reach::Cluster {
                        ""
                    } else {
                        self.home()
                    }),
                )
            }
            None => {
                allows(request.clone())
                    && (self.call.verb != Verb::Apply
                        || allows(Request {
                            verb: "create".into(),
                            ..request
                        }))
            }
        };
        let (bypass, rules) = match (self.role(), self.object(0)) {
            (Some((kind, role)), _) => {
                let namespace = if kind.is_namespaced() {
                    self.home()
                } else {
                    ""
                };
                let rules = policy
                    .get(kind, namespace, &role.name)
                    .map(|it| it.rules.clone());
                (
                    Request::resource("bind", GROUP, kind.resource()).named(&role.name),
                    rules,
                )
            }
            (None, Some(role)) => (
                Request::resource("escalate", GROUP, role.kind.resource()),
                Some(role.rules),
            ),
            (None, None) => return own,
        };
        own && (allows(bypass)
            || rules.is_some_and(|rules| policy.uncovered(user, self.home(), &rules).is_empty()))
    }
}
