//! Writes calls as the steps of a protocol.

use indexmap::IndexMap;
use rbacproof_code::Action;
use rbacproof_model::build::onboarding::{self, TASK};
use rbacproof_model::build::{Actor, Condition, Draft, On, OnError, Reach, Step, literal};
use rbacproof_model::{Address, Verb};
use rbacproof_properties::Effect;
use rbacproof_rbac::{GROUP, Kind, Request, RoleRef};
use rbacproof_source::Span;
use serde_json::{Value, json};

use crate::account::{Asked, Spot};
use crate::calls::Merged;
use crate::grants::Bound;
use crate::places::{Name, Namespace, TENANT};

/// A call that a program makes, perhaps from several places.
#[derive(Clone, Debug)]
pub struct Call {
    /// Who makes it.
    pub user: String,
    /// What the authorizer is asked, leaving aside the namespace, the name and escalation.
    pub requests: Vec<Request>,
    /// Where it is made. After a helper's line comes that of the caller which gave it the object.
    pub spans: Vec<Span>,
    /// The import paths of the libraries that make it for the program.
    pub libraries: Vec<&'static str>,
    /// The condition under which it is made or refused.
    pub when: Option<When>,
    /// Whether the program goes on if it is refused.
    pub is_tolerated: bool,
    /// Whether it is only a guess that this user runs the program.
    pub is_guess: bool,
    /// Each permission that it needs, with those of the escalation check, and whether it is granted.
    pub permissions: Vec<(Request, bool)>,
    /// The reason that a comment in the source gives for not reporting it.
    pub set_aside: Option<String>,
    /// Whether a binding that a program makes grants some of what it needs.
    pub(crate) is_granted_by_program: bool,
    /// Whether it faces the escalation check.
    pub(crate) writes_rbac: bool,
    /// Whether a grant in some namespace is taken to be enough for it, as its own is not known.
    pub(crate) is_assumed_granted: bool,
    /// Whether a manager makes it for leader election or for its metrics.
    pub(crate) is_scaffolding: bool,
    /// The verbs whose refusal the program does not notice.
    optional_verbs: &'static [&'static str],
    step: Step,
    /// What an admin does first, so that the call finds the roles and bindings that it needs.
    setup: Vec<Step>,
}

/// The condition of a call.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct When {
    /// What must be so.
    pub words: String,
    /// The setting with which the install turns the call off, if it does.
    pub off_by: Option<String>,
}

impl When {
    pub(crate) fn new(words: impl Into<String>) -> Self {
        Self {
            words: words.into(),
            off_by: None,
        }
    }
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

    pub(crate) fn address(&self) -> Address {
        let resource = self.asked.resource;
        let namespace = match &self.spot.namespace {
            _ if !resource.is_namespaced => String::new(),
            Namespace::Named(namespace) => literal(namespace),
            Namespace::All => String::new(),
            Namespace::New => TENANT.to_owned(),
            Namespace::Unknown => "$unknownNamespace".to_owned(),
        };
        let name = self
            .spot
            .name
            .as_deref()
            .map_or_else(|| self.some_name(), literal);
        Address::new(&resource.group, &resource.plural, &namespace, &name)
    }

    /// The call as a step about this address. `setup` gains what an admin must do first.
    pub(crate) fn step(&self, address: &Address, setup: &mut Vec<Step>) -> Step {
        let address = address.clone();
        let collection = if self.spot.name.is_some() {
            address.clone()
        } else {
            address.named("")
        };
        match self.asked.action {
            Action::Informer | Action::CachedGet if self.spot.name.is_some() => {
                Step::new(Verb::List, &collection)
            }
            Action::Informer | Action::CachedGet if self.spot.namespace != Namespace::All => {
                Step::new(Verb::List, &collection).cached(Reach::Namespace)
            }
            Action::Informer | Action::CachedGet => {
                Step::new(Verb::List, &collection).cached(Reach::Cluster)
            }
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
                let mut call = rbacproof_model::Call::new(*verb, address.clone());
                call.subresource =
                    Some(literal(self.asked.subresource)).filter(|name| !name.is_empty());
                // An update of some kinds creates what is absent, but a program updates what it has read.
                if *verb == Verb::Update && call.may_create() {
                    setup.push(Step::new(Verb::Create, &address));
                }
                Step::call(&call).on(On::NotFound, Vec::new())
            }
            Action::Grant(verb, rules) => write(
                *verb,
                &address,
                escaped(&json!({"rules": rules})),
                json!({"rules": []}),
                setup,
            ),
            Action::Bind(verb, ..) => {
                let role = self.role(&address, setup);
                let subject =
                    json!({"kind": "ServiceAccount", "name": "somebody", "namespace": TENANT});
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
pub(crate) fn escaped(body: &Value) -> Value {
    rbacproof_model::map_text(body, &literal)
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
        call: &Merged,
        placed: &Placed,
        when: Option<When>,
        permissions: Vec<(Request, bool)>,
    ) -> Self {
        let mut setup = Vec::new();
        let mut step = placed.step(&placed.address(), &mut setup);
        if call.is_tolerated {
            step = step.on_error(OnError::Ignore);
        }
        step.origin = call.spans.first().cloned();
        Self {
            user: call.account.user.name().to_owned(),
            requests: placed.asked.requests(),
            spans: call.spans.iter().cloned().collect(),
            libraries: call.libraries.iter().copied().collect(),
            when,
            is_tolerated: call.is_tolerated,
            is_guess: false,
            is_granted_by_program: false,
            writes_rbac: matches!(call.action, Action::Grant(..) | Action::Bind(..)),
            is_assumed_granted: call.place.namespaces == [Namespace::Unknown]
                && call.place.name != Name::None
                && placed.spot.refused == 0
                && matches!(placed.spot.namespace, Namespace::Named(_)),
            is_scaffolding: matches!(call.action, Action::Lock(_))
                || call.resource.plural.ends_with("reviews"),
            permissions,
            set_aside: call.set_aside.clone(),
            optional_verbs: match call.action {
                Action::Informer => &["watch"],
                Action::Event => &["create", "patch"],
                Action::Lock(_) if call.resource.plural == "events" => &["create"],
                _ => &[],
            },
            step,
            setup,
        }
    }

    /// Whether the install turns it off.
    pub(crate) fn is_off(&self) -> bool {
        self.when.as_ref().is_some_and(|when| when.off_by.is_some())
    }

    /// What comes of it if one of its permissions is refused.
    pub fn effect(&self, permission: &Request) -> Effect {
        let is_optional = self.is_tolerated || self.optional_verbs.contains(&&*permission.verb);
        if is_optional {
            Effect::Degrades
        } else {
            Effect::Blocks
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
    let mut setup = vec![Step::new(Verb::Create, &Address::of_namespace(TENANT))];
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
