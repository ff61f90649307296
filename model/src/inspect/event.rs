//! A run, told step by step in the names that users know.

use rbacproof_rbac::{Object, Request, User};
use rbacproof_source::{Diagnostic, Span};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::Continuation;
use crate::api::call::map_text;
use crate::api::reply::{Effect, Outcome};
use crate::machine::program::{Op, Program, Purpose, Task};
use crate::machine::system::{CallError, InjectedFaults};
use crate::{Action, Address, Call, Fault, Model, RequiredPermission, State, System, names};

/// What a real server says when its store does not answer, whether or not the write went through.
const TIMEOUT: &str = "etcdserver: request timed out";

/// One transition of a run.
#[derive(Clone, Debug)]
pub struct Event {
    /// The actor's name.
    pub actor: String,
    /// Whether it is one of Kubernetes' own controllers, which the model adds to the protocol.
    pub is_built_in: bool,
    /// The task's name. A restart has none.
    pub task: Option<String>,
    /// The tenant whose copy of the task this is. A restart has none.
    pub tenant: Option<String>,
    /// The user that the actor calls as.
    pub user: String,
    /// That user's groups.
    pub groups: Vec<String>,
    /// The request. A wait or a restart has none.
    pub call: Option<Call>,
    /// What the step waited for, or which user it reviewed and the answer.
    pub detail: Option<String>,
    /// What the step is, if it comes before the actor runs: `start Deployment ops/web`. Its call, if
    /// it has one, is that of the controller which creates the pod.
    pub start: Option<String>,
    /// What the call asks, if it is an access review.
    pub review: Option<Review>,
    /// Whether the call is an informer's list, which a watch follows.
    pub informs: bool,
    /// The HTTP status of the answer.
    pub code: Option<u16>,
    /// The server's message, if the call failed.
    pub message: String,
    /// The permissions that the call was refused for.
    pub lacks: Vec<RequiredPermission>,
    /// Why the call failed, if for another reason than a permission, and what to change.
    pub cause: Option<Diagnostic>,
    /// For a refusal: the earlier steps that deleted RBAC objects or namespaces.
    pub(crate) revocations: Vec<(Address, Span)>,
    /// The faults that struck.
    pub faults: Vec<FaultKind>,
    /// Whether the call changed anything in the cluster.
    pub writes: bool,
    /// What the task does next.
    pub continuation: Continuation,
    /// The place in the run of the event that let this one stop waiting.
    pub enabled_by: Option<usize>,
    /// The step in the protocol. A restart has none.
    pub span: Option<Span>,
}

impl Event {
    /// For a refusal: the step that had deleted this role or binding by then, if one had.
    pub fn deleter_of(&self, object: &Object) -> Option<&Span> {
        let mut revocations = self.revocations.iter();
        revocations
            .find(|(address, _)| address.takes(&Address::of_rbac(object)))
            .map(|(_, step)| step)
    }

    /// Notes the answer, if the call is an access review.
    pub(crate) fn answer_review(&mut self, is_allowed: bool) {
        if let Some(review) = &mut self.review {
            review.allowed = Some(is_allowed);
            let answer = if is_allowed { "allowed" } else { "not allowed" };
            self.detail = Some(format!("{} is {answer}", review.user.name()));
        }
    }

    /// Whether the call failed in a way that its task has no plan for.
    pub fn has_failed(&self) -> bool {
        !matches!(
            self.continuation,
            Continuation::Proceeds | Continuation::Reruns
        )
    }

    /// The identity that the actor calls as.
    pub fn caller(&self) -> User {
        User::with_all_groups(&self.user, self.groups.clone())
    }
}

/// The questions of an access review.
#[derive(Clone, Debug)]
pub struct Review {
    /// Whom it asks about.
    pub user: User,
    /// What it asks about.
    pub requests: Vec<Request>,
    /// Whether all of that is allowed. Absent if the review itself failed.
    pub allowed: Option<bool>,
}

/// A fault, as it is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum FaultKind {
    /// The call failed and had no effect.
    Error,
    /// The write took effect, and the caller still got an error.
    LostReply,
    /// The authorizer answered as before an RBAC write.
    Lag,
    /// The actor restarted.
    Restart,
    /// The answer was one from a moment before: a cache, or the server itself, had not caught up.
    Stale,
}

/// A task that is waiting for something that is not so.
#[derive(Clone, Debug)]
pub struct WaitingTask {
    /// The actor's name.
    pub actor: String,
    /// The task's name.
    pub task: String,
    /// The tenant whose copy of the task this is.
    pub tenant: String,
    /// What it waits for.
    pub awaits: String,
    /// The step in the protocol.
    pub span: Span,
}

impl Model {
    /// The states that a run passes through, the initial one first. It ends early at an action that
    /// cannot happen.
    pub fn replay(&self, actions: &[Action]) -> Vec<State> {
        self.states_along(self.initial(), actions).collect()
    }

    /// Tells a run that starts in the initial state.
    pub fn narrate(&self, actions: &[Action]) -> Vec<Event> {
        let states = self.replay(actions);
        let mut narrator = self.narrator();
        (1..states.len())
            .map(|end| narrator.tell(&states[..end], actions[end - 1]))
            .collect()
    }

    /// Tells one action out of its run, so that every generated name is that of a first copy.
    pub fn tell(&self, state: &State, action: Action) -> Event {
        self.narrator().tell(std::slice::from_ref(state), action)
    }

    fn narrator(&self) -> Narrator<'_> {
        Narrator {
            model: self,
            copies: first_copies(&self.program),
        }
    }

    /// Kubernetes' own controllers come after the protocol's actors.
    fn is_built_in(&self, task: &Task) -> bool {
        task.actor >= self.setup().protocol.0.actors.len()
    }

    /// The protocol's tasks that are neither finished nor enabled.
    pub fn waiting(&self, state: &State) -> Vec<WaitingTask> {
        let blocked = self.program.tasks.iter().filter(|task| {
            !self.is_built_in(task)
                && state.get(task.position) < task.done()
                && !task.op(state).guard.holds(state)
        });
        blocked
            .map(|task| WaitingTask {
                actor: self.program.actors[task.actor].name.clone(),
                task: task.name.clone(),
                tenant: names::shown(&self.program.tenants[task.tenant]),
                awaits: names::shown(task.op(state).awaits.as_deref().unwrap_or_default()),
                span: task.op(state).span.clone(),
            })
            .collect()
    }
}

struct Narrator<'a> {
    model: &'a Model,
    /// By slot: which copy of a generated object the name refers to by now.
    copies: Vec<usize>,
}

impl Narrator<'_> {
    /// `past` ends with the state in which `action` happens.
    fn tell(&mut self, past: &[State], action: Action) -> Event {
        let state = &past[past.len() - 1];
        match action {
            Action::Step(task) => self.tell_step(past, task, InjectedFaults::default()),
            Action::Fault(Fault::Call { task, injected }) => self.tell_step(past, task, injected),
            Action::Fault(Fault::Restart { actor }) => {
                let tasks = &self.model.program.actors[actor].tasks;
                tasks.iter().for_each(|task| self.end_pass(state, *task));
                Event {
                    task: None,
                    tenant: None,
                    faults: vec![FaultKind::Restart],
                    continuation: Continuation::Reruns,
                    ..self.blank(tasks[0])
                }
            }
        }
    }

    fn tell_step(&mut self, past: &[State], task: usize, injected: InjectedFaults) -> Event {
        let state = &past[past.len() - 1];
        let op = self.model.program.tasks[task].op(state);
        let mut event = Event {
            detail: op.awaits.as_deref().map(|text| self.shown(text)),
            enabled_by: (op.awaits.as_ref())
                .and_then(|_| past.iter().rposition(|earlier| !op.guard.holds(earlier))),
            span: Some(op.span.clone()),
            ..self.blank(task)
        };
        let outcome = self.tell_call(&mut event, state, op, injected);
        let jump = op.jump(outcome);
        event.continuation = jump.continuation;
        if jump.ends_pass() {
            self.end_pass(state, task);
        }
        event
    }

    fn tell_call(
        &mut self,
        event: &mut Event,
        state: &State,
        op: &Op,
        injected: InjectedFaults,
    ) -> Outcome {
        let (Some(exchange), Some(answer)) = (&op.exchange, self.model.answer(state, op, injected))
        else {
            return Outcome::Success;
        };
        let (call, reply) = (&exchange.call, &answer.reply);
        event.writes = injected.effect(reply.effect) != Effect::None
            && injected.error != Some(CallError::BeforeEffect);
        let slot = exchange
            .slot
            .filter(|_| event.writes && reply.effect == Effect::Create);
        if let Some(slot) =
            slot.filter(|slot| state.is_set(self.model.program.slots[*slot].present))
        {
            self.copies[slot] += 1;
        }
        event.call = Some(self.shown_call(call));
        event.informs = matches!(exchange.purpose, Purpose::Informer);
        if let Purpose::Review { user, requests, .. } = &exchange.purpose {
            let shown = |request: &Request| {
                let named = request.clone().named(self.shown(&request.name));
                named.in_namespace(self.shown(&request.namespace))
            };
            let groups = user.groups().iter().map(|group| self.shown(group));
            event.review = Some(Review {
                user: User::with_all_groups(self.shown(user.name()), groups.collect()),
                requests: requests.iter().map(shown).collect(),
                allowed: None,
            });
        }
        event
            .faults
            .extend((injected.reply > 0).then_some(FaultKind::Lag));
        event
            .faults
            .extend(injected.stale.map(|_| FaultKind::Stale));
        if let Some(start) = exchange.purpose.start() {
            event.start = Some(self.shown(&start.action));
            event.call = (start.creation.as_ref()).map(|(_, call)| self.shown_call(call));
            if let Some((user, _)) = &start.creation {
                (event.user, event.groups) = (user.name().to_owned(), user.groups().to_vec());
            }
        }
        if let Some(error) = injected.error {
            event.faults.push(if error == CallError::AfterEffect {
                FaultKind::LostReply
            } else {
                FaultKind::Error
            });
            (event.code, event.message) = (Some(500), TIMEOUT.to_owned());
            return Outcome::Failure;
        }
        (event.code, event.message) = (Some(reply.status.code), self.shown(&reply.status.message));
        event.lacks.clone_from(&reply.lacks);
        event.cause.clone_from(&reply.cause);
        if !reply.lacks.is_empty() {
            let revocations = self.model.revocations(state).into_iter();
            event.revocations = Vec::from_iter(
                revocations.map(|(address, step)| (address.renamed(names::shown), step.clone())),
            );
        }
        if matches!(reply.outcome, Outcome::Success | Outcome::Denied) {
            event.answer_review(reply.outcome == Outcome::Success);
        }
        if let (Purpose::Informer, Some(slot), Outcome::NotFound) =
            (&exchange.purpose, exchange.slot, reply.outcome)
        {
            let sought = &self.model.program.slots[slot];
            let absent = !state.is_set(sought.present) || injected.stale.is_some();
            event.detail = absent.then(|| self.shown(&format!("no {}", sought.address)));
        }
        reply.outcome
    }

    fn end_pass(&mut self, state: &State, task: usize) {
        let program = &self.model.program;
        let slots = &program.tasks[task].generated;
        if slots
            .iter()
            .any(|slot| state.is_set(program.slots[*slot].present))
        {
            let next = slots
                .iter()
                .map(|slot| self.copies[*slot] + 1)
                .max()
                .unwrap_or_default();
            slots.iter().for_each(|slot| self.copies[*slot] = next);
        }
    }

    fn blank(&self, task: usize) -> Event {
        let program = &self.model.program;
        let task = &program.tasks[task];
        Event {
            actor: program.actors[task.actor].name.clone(),
            is_built_in: self.model.is_built_in(task),
            task: Some(task.name.clone()),
            tenant: Some(names::shown(&program.tenants[task.tenant])),
            user: names::shown(task.user.name()),
            groups: task
                .user
                .groups()
                .iter()
                .map(|group| names::shown(group))
                .collect(),
            call: None,
            detail: None,
            start: None,
            review: None,
            informs: false,
            code: None,
            message: String::new(),
            lacks: Vec::new(),
            cause: None,
            revocations: Vec::new(),
            faults: Vec::new(),
            writes: false,
            continuation: Continuation::Proceeds,
            enabled_by: None,
            span: None,
        }
    }

    fn shown(&self, text: &str) -> String {
        if !names::is_generated(text) {
            return names::shown(text);
        }
        let slots = self.model.program.slots.iter().zip(&self.copies);
        let named = slots.fold(text.to_owned(), |text, (slot, copy)| match slot.generated {
            Some(generated) => text.replace(
                &slot.address.name,
                &names::shown_copy(&slot.address.name, generated.task, *copy),
            ),
            None => text,
        });
        names::shown(&named)
    }

    fn shown_call(&self, call: &Call) -> Call {
        let shown = |text: &str| self.shown(text);
        Call {
            address: call.address.renamed(shown),
            labels: call
                .labels
                .iter()
                .map(|(key, value)| (shown(key), value.as_deref().map(shown)))
                .collect(),
            body: call.body.as_ref().map(|body| map_text(body, &shown)),
            finalizers: call
                .finalizers
                .iter()
                .map(|(name, is_set)| (shown(name), *is_set))
                .collect(),
            owner: call.owner.as_ref().map(|owner| owner.renamed(shown)),
            ..call.clone()
        }
    }
}

/// By slot, the number of its first copy. Tasks that generate the same names count from far apart,
/// since a real server never gives two objects one name.
fn first_copies(program: &Program) -> Vec<usize> {
    const APART: usize = 100;
    let mut copies = vec![0; program.slots.len()];
    let mut taken = FxHashMap::<_, usize>::default();
    for task in &program.tasks {
        let pattern = |slot: &usize| program.slots[*slot].address.renamed(names::shown);
        let earlier = task
            .generated
            .iter()
            .filter_map(|slot| taken.get(&pattern(slot)));
        let first = earlier.max().map_or(0, |latest| latest + APART);
        for slot in &task.generated {
            copies[*slot] = first;
            taken.insert(pattern(slot), first);
        }
    }
    copies
}
