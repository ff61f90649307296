//! The run to play, with the names that it will have on the server.

use std::collections::{BTreeMap, BTreeSet};

use rbacproof_model::{Action, Address, Call, Event, Holding, Model, State, System, Verb};
use rbacproof_properties::{Findings, Judgement, PropertyKind};
use rbacproof_rbac::{Other, Policy, Request, User};
use rbacproof_source::{Diagnostic, Source, ids};

use super::answer::Answer;
use super::controllers::Controller;

/// How many names are tried for a tenant that stands for any new namespace.
const TENANT_NAMES: usize = 200;

/// One of the runs that a check found.
#[derive(Clone, Debug)]
pub struct Choice {
    title: String,
    actions: Vec<Action>,
    /// The number of the invariant that it breaks.
    invariant: Option<usize>,
}

impl Choice {
    /// The counterexample to `property`, or else to the first property that has one. Without any,
    /// a run that meets every goal, if the check found one. A run that makes no call is none.
    ///
    /// # Errors
    ///
    /// If there is no such property.
    pub fn new(findings: &Findings, property: Option<&str>) -> Result<Option<Self>, Diagnostic> {
        let is_meant = |judgement: &&Judgement| property.is_none_or(|name| name == judgement.name);
        let judgements = findings.judgements.iter();
        if let Some(name) = property.filter(|_| !judgements.clone().any(|one| is_meant(&one))) {
            let message = format!("the protocol has no goal or invariant `{name}`");
            return Err(Diagnostic::error(message).suggest(name, judgements.map(|one| &one.name)));
        }
        let counterexample = judgements.filter(is_meant).find_map(|judgement| {
            Some(Self {
                title: format!("the counterexample to `{}`", judgement.name),
                actions: judgement.counterexample.as_ref()?.actions.clone(),
                invariant: (judgement.kind == PropertyKind::Invariant).then_some(judgement.number),
            })
        });
        let example = findings.example.as_ref().map(|run| Self {
            title: "a run that meets every goal".to_owned(),
            actions: run.actions.clone(),
            invariant: None,
        });
        // A run with no call would agree trivially, so it is not chosen.
        let asks = |run: &Self| {
            run.invariant.is_some() || !steps(&findings.model, &run.actions).is_empty()
        };
        Ok(counterexample.or(example).filter(asks))
    }
}

pub(super) struct Script {
    pub title: String,
    pub model: Model,
    /// The calls and the faults. A step that only waits puts nothing to the server.
    pub steps: Vec<Step>,
    pub breach: Option<Breach>,
    pub ending: Ending,
}

/// What the model holds when the run is over.
pub(super) struct Ending {
    pub objects: Vec<Holding>,
    pub policy: Policy,
    /// Whether it has nothing left for Kubernetes' own controllers to do.
    pub is_at_rest: bool,
}

/// The forbidden permission that a user holds at the end of the run.
pub(super) struct Breach {
    pub number: usize,
    pub user: User,
    pub request: Request,
}

pub(super) struct Step {
    /// Its place in the run, from 1.
    pub number: usize,
    pub event: Event,
    /// The call as it is sent. A restart has none.
    pub call: Option<Call>,
    /// The answer to the watch that follows an informer's list.
    pub watch: Option<Answer>,
}

impl Script {
    /// `is_free` says whether the server has no namespace of some name.
    pub(super) fn new(
        findings: &Findings,
        Choice {
            title,
            actions,
            invariant,
        }: &Choice,
        is_free: impl Fn(&str) -> Result<bool, Diagnostic>,
    ) -> Result<Self, Diagnostic> {
        let mut setup = findings.model.setup().clone();
        setup.tenants = findings.model.tenants().len();
        let tell = |model: Model| Self {
            title: title.clone(),
            steps: steps(&model, actions),
            breach: invariant.and_then(|invariant| breach(&model, actions, invariant)),
            ending: ending(&model, actions),
            model,
        };
        if !setup.is_for_any_namespace() {
            return Ok(tell(Model::new(&setup)?));
        }
        let course = |model: &Model| {
            let events = model.narrate(actions).into_iter();
            Vec::from_iter(
                events.map(|event| (event.code, event.review.map(|review| review.allowed))),
            )
        };
        let wanted = course(&findings.model);
        let numbers = (2..=TENANT_NAMES).map(|number| number.to_string());
        'names: for number in std::iter::once(String::new()).chain(numbers) {
            setup.tenant = Some(format!("tenant{number}"));
            let model = Model::new(&setup)?;
            for name in model.tenants() {
                if !is_free(&name)? {
                    continue 'names;
                }
            }
            // A grant that happens to name this namespace would make it another run.
            let still_breaks = |invariant| breach(&model, actions, invariant).is_some();
            if course(&model) == wanted && invariant.is_none_or(still_breaks) {
                return Ok(tell(model));
            }
        }
        Err(
            Diagnostic::error("no name is free for the tenant's namespace")
                .help("give one with `--tenant`"),
        )
    }

    pub(super) fn calls(&self) -> impl Iterator<Item = &Call> {
        self.steps.iter().filter_map(|step| step.call.as_ref())
    }

    /// All that the calls are sent to, and the owners that they name.
    pub(super) fn addresses(&self) -> impl Iterator<Item = &Address> {
        self.calls()
            .flat_map(|call| std::iter::once(&call.address).chain(&call.owner))
    }

    /// The calls that change something.
    pub(super) fn writes(&self) -> impl Iterator<Item = &Call> {
        let steps = self.steps.iter().filter(|step| step.event.writes);
        steps.filter_map(|step| step.call.as_ref())
    }

    /// The objects that the manifests' files hold, other than roles and bindings.
    pub(super) fn declared(&self) -> impl Iterator<Item = (Address, &Other)> {
        let others = self.model.setup().manifests.others().iter();
        (others.filter(|other| other.span.file() != Source::CLUSTER)).map(|other| {
            let address = Address::new(
                &other.api_group,
                &other.resource,
                &other.namespace,
                &other.name,
            );
            (address, other)
        })
    }

    /// The declared objects that admission goes by: quotas, limit ranges, policies and their parameters.
    pub(super) fn admission_objects(&self) -> BTreeSet<Address> {
        let parameters = self.declared().filter_map(|(_, other)| {
            other
                .body()?
                .get("spec")?
                .get("paramKind")?
                .get("kind")?
                .as_str()
        });
        let parameters: BTreeSet<_> = parameters.collect();
        let counts = |(address, other): &(Address, &Other)| {
            is_admission(address) || parameters.contains(other.kind.as_str())
        };
        self.declared()
            .filter(counts)
            .map(|(address, _)| address)
            .collect()
    }

    /// The labels that the verdict assumes of an object.
    pub(super) fn assumed_labels(&self, address: &Address) -> BTreeMap<String, String> {
        let assumptions = self.model.assumptions().iter();
        let own = assumptions.filter(|assumption| assumption.address == *address);
        own.flat_map(|assumption| assumption.labels.clone())
            .collect()
    }
}

/// Whether an object at `address` makes the server refuse other objects.
pub(super) fn is_admission(address: &Address) -> bool {
    address.is("", "limitranges") || address.is("", "resourcequotas") || is_policy(address)
}

/// Whether it is a ValidatingAdmissionPolicy, or a binding of one.
pub(super) fn is_policy(address: &Address) -> bool {
    address.api_group == "admissionregistration.k8s.io"
        && address.resource.starts_with("validatingadmissionpolic")
}

/// Whether the call can be put in a URL: a `get` needs a name, for one.
pub(super) fn has_path(call: &Call) -> bool {
    let is_on_collection = call.verb == Verb::Create || call.verb.is_on_collection();
    !call.address.name.is_empty() || (is_on_collection && call.subresource.is_none())
}

impl Step {
    pub(super) fn action(&self) -> String {
        let call = || self.event.call.as_ref().map(Call::to_string);
        (self.event.start.clone().or_else(call)).unwrap_or_else(|| "restart".to_owned())
    }

    /// Whether it fails for want of an object that Helm has not made yet. A replay makes them all.
    pub(super) fn rests_on_helm(&self) -> bool {
        (self.event.cause.as_ref()).is_some_and(|it| it.id() == Some(ids::HELM_HOOK))
    }
}

fn steps(model: &Model, actions: &[Action]) -> Vec<Step> {
    let told = model
        .narrate(actions)
        .into_iter()
        .zip(model.replay(actions));
    (1..)
        .zip(told)
        .filter(|(_, (event, _))| {
            event.call.is_some() || event.start.is_some() || !event.faults.is_empty()
        })
        .map(|(number, (mut event, state))| Step {
            number,
            call: named(&mut event, number),
            watch: watch(model, &state, &event),
            event,
        })
        .collect()
}

fn ending(model: &Model, actions: &[Action]) -> Ending {
    let state = model
        .replay(actions)
        .pop()
        .unwrap_or_else(|| model.initial());
    let mut is_at_rest = true;
    model.steps(&state, |next, _| {
        let events = model.narrate(&[actions, &[Action::Step(next.task)]].concat());
        is_at_rest &= events.last().and_then(Controller::of).is_none();
    });
    Ending {
        objects: model.contents(&state),
        policy: model.policy(&state).clone(),
        is_at_rest,
    }
}

fn breach(model: &Model, actions: &[Action], invariant: usize) -> Option<Breach> {
    let (user, request) = model.forbidden_grant(model.replay(actions).last()?, invariant)?;
    Some(Breach {
        number: actions.len() + 1,
        user,
        request,
    })
}

/// The model names no event, but what is created must be found again to be removed.
/// Admission then has that name in its refusal too.
fn named(event: &mut Event, number: usize) -> Option<Call> {
    let mut call = event.call.clone()?;
    if call.creates() && call.address.name.is_empty() {
        call.address.name = format!("rbacproof-step-{number}");
        if event.lacks.is_empty() {
            let named = format!(" \"{}\" is forbidden: ", call.address.name);
            event.message = event.message.replacen(" is forbidden: ", &named, 1);
        }
    }
    Some(call)
}

fn watch(model: &Model, state: &State, event: &Event) -> Option<Answer> {
    let list = event
        .call
        .as_ref()
        .filter(|_| event.informs && event.code == Some(200))?;
    let request = list.watch_request();
    Some(if event.lacks.is_empty() {
        Answer::new(200, "")
    } else {
        let refusal = model.policy(state).refusal(&event.caller(), &request);
        Answer::new(refusal.code, &refusal.message)
    })
}
