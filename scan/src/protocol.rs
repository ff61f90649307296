//! Writes calls as the steps of a protocol.

use indexmap::IndexMap;
use rbacproof_code::Action;
use rbacproof_model::build::onboarding::{self, TASK};
use rbacproof_model::build::{Actor, Condition, Draft, On, OnError, Reach, Step, literal};
use rbacproof_model::{Address, Verb};
use rbacproof_rbac::{GROUP, Kind, Request, RoleRef, Rule};
use rbacproof_source::Span;
use serde_json::{Value, json};

use crate::account::{Asked, Spot};

/// Any namespace at all: no grant that names one helps there.
const ANY_NAMESPACE: &str = "$tenant";

/// A call that a program makes, perhaps from several places.
#[derive(Clone, Debug)]
pub struct Call {
    /// Who makes it.
    pub user: String,
    /// What the authorizer is asked, leaving aside the namespace, the name and escalation.
    pub requests: Vec<Request>,
    /// Where it is made. After a helper's line comes that of the caller which gave it the object.
    pub spans: Vec<Span>,
    /// The condition under which it is made or refused.
    pub when: Option<String>,
    /// The reason that a comment in the source gives for not reporting it.
    pub set_aside: Option<String>,
    step: Step,
    /// What an admin does first, so that the call finds the roles and bindings that it needs.
    setup: Vec<Step>,
}

/// The role of a binding that the program writes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Bound {
    Installed(RoleRef),
    Written(Kind, Vec<Rule>),
    /// An empty role stands in for it, which anybody may bind.
    Unknown,
}

/// A call with its namespace and name chosen.
pub(crate) struct Placed<'n> {
    pub asked: Asked<'n>,
    pub spot: Spot,
    /// Keeps the objects of different calls apart.
    pub number: usize,
    pub bound: Option<Bound>,
}

impl Placed<'_> {
    /// A name that no grant can name, and that no other call has.
    fn some_name(&self) -> String {
        format!("$someName-{}", self.number)
    }

    fn address(&self) -> Address {
        let resource = self.asked.resource;
        let namespace = match &self.spot.namespace {
            _ if !resource.is_namespaced => String::new(),
            Some(namespace) => literal(namespace),
            None => ANY_NAMESPACE.to_owned(),
        };
        let name = self
            .spot
            .name
            .as_deref()
            .map_or_else(|| self.some_name(), literal);
        Address::new(&resource.group, &resource.plural, &namespace, &name)
    }

    fn step(&self, setup: &mut Vec<Step>) -> Step {
        let address = self.address();
        let collection = if self.spot.name.is_some() {
            address.clone()
        } else {
            address.named("")
        };
        match self.asked.action {
            Action::Informer(_) if self.spot.name.is_some() => Step::new(Verb::List, &collection),
            Action::Informer(_) if self.spot.namespace.is_some() => {
                Step::new(Verb::List, &collection).cached(Reach::Namespace)
            }
            Action::Informer(_) => Step::new(Verb::List, &collection).cached(Reach::Cluster),
            Action::Event => Step::event(
                &Address::new("", "pods", &address.namespace, &address.name),
                &address.api_group,
            ),
            Action::Lock(verb) if address.is_event() => {
                Step::new(*verb, &address).on_error(OnError::Ignore)
            }
            Action::Call(verb) | Action::Read(verb) | Action::Lock(verb)
                if verb.is_on_collection() =>
            {
                Step::new(*verb, &collection)
            }
            Action::Call(verb) | Action::Read(verb) | Action::Lock(verb) => {
                let mut call = rbacproof_model::Call::new(*verb, address);
                call.subresource =
                    Some(literal(self.asked.subresource)).filter(|name| !name.is_empty());
                Step::call(&call).on(On::NotFound, Vec::new())
            }
            Action::Grant(verb, _, rules) => write(
                *verb,
                &address,
                escaped(&json!({"rules": rules})),
                json!({"rules": []}),
                setup,
            ),
            Action::Bind(verb, ..) => {
                let role = self.role(&address, setup);
                let subject = json!({"kind": "ServiceAccount", "name": "somebody", "namespace": ANY_NAMESPACE});
                let body = json!({"roleRef": role, "subjects": [subject]});
                write(*verb, &address, body, json!({"roleRef": role}), setup)
            }
        }
    }

    fn role(&self, binding: &Address, setup: &mut Vec<Step>) -> RoleRef {
        let (kind, rules) = match &self.bound {
            Some(Bound::Installed(role)) => {
                return RoleRef::new(Kind::ClusterRole, literal(&role.name));
            }
            Some(Bound::Written(kind, rules))
                if !binding.namespace.is_empty() || *kind == Kind::ClusterRole =>
            {
                (*kind, rules.as_slice())
            }
            _ => (Kind::ClusterRole, &[][..]),
        };
        let name = self.some_name();
        let namespace = if kind.is_namespaced() {
            &*binding.namespace
        } else {
            ""
        };
        let address = Address::new(GROUP, kind.resource(), namespace, &name);
        setup.push(with_body(
            Verb::Create,
            &address,
            escaped(&json!({"rules": rules})),
        ));
        RoleRef::new(kind, name)
    }
}

/// Escapes the strings of a body, so that a `$` from the source is not read as a protocol variable.
fn escaped(body: &Value) -> Value {
    match body {
        Value::String(text) => literal(text).into(),
        Value::Array(items) => items.iter().map(escaped).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| (key.clone(), escaped(value)))
            .collect(),
        other => other.clone(),
    }
}

fn with_body(verb: Verb, address: &Address, body: Value) -> Step {
    let mut call = rbacproof_model::Call::new(verb, address.clone());
    call.body = Some(body);
    Step::call(&call)
}

/// A write of a role or binding. One that is changed must be there already, as `before`.
fn write(verb: Verb, address: &Address, body: Value, before: Value, setup: &mut Vec<Step>) -> Step {
    if verb != Verb::Create {
        setup.push(with_body(Verb::Create, address, before));
    }
    with_body(verb, address, body)
}

impl Call {
    pub(crate) fn new(
        user: &str,
        placed: &Placed,
        spans: Vec<Span>,
        when: Option<String>,
        set_aside: Option<String>,
    ) -> Self {
        let mut setup = Vec::new();
        let mut step = placed.step(&mut setup);
        step.origin = spans.first().cloned();
        Self {
            user: user.to_owned(),
            requests: placed.asked.requests(),
            spans,
            when,
            set_aside,
            step,
            setup,
        }
    }

    /// A protocol whose goal is that this call is made.
    pub fn draft(&self) -> Draft {
        draft([self])
    }
}

/// A protocol whose goal is that all these calls are made: each user's in one task, in this order.
/// Each step has its call's first span as its origin.
pub fn draft<'c>(calls: impl IntoIterator<Item = &'c Call>) -> Draft {
    let mut setup = vec![Step::new(
        Verb::Create,
        &Address::of_namespace(ANY_NAMESPACE),
    )];
    let mut tasks = IndexMap::<&str, Vec<Step>>::new();
    for call in calls {
        setup.extend(call.setup.iter().cloned());
        let first = || vec![Step::until(Condition::done("tenant", "onboard"))];
        tasks
            .entry(&call.user)
            .or_insert_with(first)
            .push(call.step.clone());
    }
    let actor = |(user, steps)| (user, Actor::new(&literal(user)).with_task(TASK, steps));
    onboarding::draft(None, setup, tasks.into_iter().map(actor).collect())
}

pub(crate) fn to_save(name: &str, calls: &[Call]) -> Draft {
    let noted = |call: &Call| {
        let mut call = call.clone();
        let notes = [
            call.spans.first().map(Span::to_string),
            call.when.as_ref().map(|when| format!("when {when}")),
            call.set_aside
                .as_ref()
                .map(|reason| format!("set aside: {reason}")),
        ];
        call.step.comment = Some(Vec::from_iter(notes.into_iter().flatten()).join(", "));
        call.step.is_commented_out = call.when.is_some() || call.set_aside.is_some();
        call
    };
    let mut draft = draft(&Vec::from_iter(calls.iter().map(noted)));
    name.clone_into(&mut draft.name);
    draft.comments = vec![
        "A draft, read from Go source. The source gives no order, and few names or namespaces:"
            .into(),
        "put the steps in the order of the program, and give the objects their real names.".into(),
    ];
    draft
}
