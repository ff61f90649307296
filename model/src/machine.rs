//! A compiled protocol, and the questions that a checker asks about its states.

pub(crate) mod change;
mod fused;
mod interpreter;
pub(crate) mod program;
pub(crate) mod reduction;
pub(crate) mod snapshot;
pub(crate) mod state;
pub(crate) mod store;
pub(crate) mod system;

use std::sync::OnceLock;

use rbacproof_rbac::{Object, Policy, Request, User};
use rbacproof_source::{Diagnostic, Span};

use crate::compile::compile;
use crate::machine::program::{Invariant, Program};
use crate::machine::reduction::Eager;
use crate::machine::snapshot::Snapshots;
use crate::machine::state::{SNAPSHOT, State};
use crate::{
    Address, Assumed, Assumption, Continuation, Need, RequiredPermission, Setup, Verb, names,
};

/// The state machine of a protocol on a cluster.
pub struct Model {
    setup: Setup,
    pub(crate) program: Program,
    pub(crate) snapshots: Snapshots,
    eager: Eager,
    /// Empty until it is asked for, unless the number of tenants depends on it.
    independent: OnceLock<bool>,
    /// The bindings that steps write to a role that is nowhere, once they are asked for.
    pub(crate) misdirected: OnceLock<Vec<Object>>,
    pub(crate) slots_by_word: OnceLock<state::ByWord>,
}

/// A goal or an invariant of the protocol.
#[derive(Clone, Copy, Debug)]
pub struct Property<'a> {
    /// Its key in the protocol.
    pub name: &'a str,
    /// Where that key stands.
    pub span: &'a Span,
}

impl Model {
    /// The whole state machine, with a copy of every task for each tenant. There are at least two
    /// tenants if an invariant speaks of `$otherTenant`.
    ///
    /// # Errors
    ///
    /// If the protocol refers to something that cannot exist, or the setup makes no sense.
    pub fn new(setup: &Setup) -> Result<Self, Diagnostic> {
        Ok(Self::from_program(
            setup,
            compile(setup, setup.tenants_needed())?,
        ))
    }

    /// A smaller state machine with the same verdicts, whose runs can be extended to runs of the
    /// whole. `docs/how-it-works/proofs.md` has the argument.
    ///
    /// # Errors
    ///
    /// As for [`Model::new`].
    pub fn reduced(setup: &Setup) -> Result<Self, Diagnostic> {
        let (mut copies, mut independent) = (setup.tenants_needed(), OnceLock::new());
        if copies > 1 {
            let is_independent = Self::has_independent_tenants(setup);
            independent = OnceLock::from(is_independent);
            copies = if is_independent { 1 } else { copies };
        }
        let program = compile(setup, copies)?;
        Ok(Self {
            eager: Eager::analyse(&program),
            independent,
            ..Self::from_program(setup, program)
        })
    }

    pub(crate) fn from_program(setup: &Setup, program: Program) -> Self {
        let snapshots = Snapshots::new(&program, &setup.policy);
        Self {
            setup: setup.clone(),
            program,
            snapshots,
            eager: Eager::default(),
            independent: OnceLock::from(false),
            misdirected: OnceLock::new(),
            slots_by_word: OnceLock::new(),
        }
    }

    /// What the model was built from.
    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    /// Whether tenants cannot affect one another, so that the verdicts hold for any number of them.
    pub fn is_independent(&self) -> bool {
        *self
            .independent
            .get_or_init(|| Self::has_independent_tenants(&self.setup))
    }

    /// The namespaces whose tasks the model runs.
    pub fn tenants(&self) -> Vec<String> {
        self.program
            .tenants
            .iter()
            .map(|tenant| names::shown(tenant))
            .collect()
    }

    /// The goals, in the order of their numbers.
    pub fn goals(&self) -> impl Iterator<Item = Property<'_>> {
        self.setup.protocol.0.goals.iter().map(|goal| Property {
            name: &goal.name,
            span: &goal.span,
        })
    }

    /// The invariants, in the order of their numbers.
    pub fn invariants(&self) -> impl Iterator<Item = Property<'_>> {
        let invariants = self.setup.protocol.0.invariants.iter();
        invariants.map(|invariant| Property {
            name: &invariant.name,
            span: &invariant.span,
        })
    }

    /// Whether goal number `goal` holds for every tenant.
    pub fn meets(&self, state: &State, goal: usize) -> bool {
        self.program.goals[goal]
            .parts
            .iter()
            .all(|part| part.test.holds(state))
    }

    /// Each part of goal number `goal` that does not hold: what is wrong, and its symptom.
    pub fn unmet(&self, state: &State, goal: usize) -> Vec<(String, Option<String>)> {
        let unmet = self.program.goals[goal]
            .parts
            .iter()
            .filter(|part| !part.test.holds(state));
        unmet
            .map(|part| {
                (
                    names::shown(&part.unmet),
                    part.symptom.as_deref().map(names::shown),
                )
            })
            .collect()
    }

    /// Whether invariant number `invariant` holds.
    pub fn keeps(&self, state: &State, invariant: usize) -> bool {
        !self.snapshots.of(state).broken[invariant]
    }

    /// Who can do what, and through which binding, if invariant number `invariant` is broken.
    pub fn breach(&self, state: &State, invariant: usize) -> Option<String> {
        let policy = self.policy(state);
        let (user, request) = self.program.invariants[invariant].breach(policy)?;
        let grant = policy.explain(user, &request)?;
        let through = grant.binding().map_or_else(
            || "system:masters".to_owned(),
            |binding| Address::of_rbac(binding).to_string(),
        );
        Some(names::shown(&format!(
            "{} can {request}, through {through}",
            user.name()
        )))
    }

    /// The role and the binding that break invariant number `invariant`: each in words, and where
    /// it is written. A member of `system:masters` needs neither.
    pub fn breach_origin(
        &self,
        state: &State,
        invariant: usize,
    ) -> Option<[(String, Option<Span>); 2]> {
        let policy = self.policy(state);
        let (user, request) = self.program.invariants[invariant].breach(policy)?;
        let grant = policy.explain(user, &request)?;
        let ((role, _), binding) = (grant.source()?, grant.binding()?);
        let parts = [
            (role, grant.span()),
            (binding, binding.origin.object.as_ref()),
        ];
        Some(parts.map(|(object, span)| (names::shown(&object.to_string()), span.cloned())))
    }

    /// The user and the request that break invariant number `invariant`, if it is broken.
    pub fn forbidden_grant(&self, state: &State, invariant: usize) -> Option<(User, Request)> {
        let (user, request) = self.program.invariants[invariant].breach(self.policy(state))?;
        Some((names::shown_user(user), names::shown_request(&request)))
    }

    /// The RBAC objects in force.
    pub fn policy(&self, state: &State) -> &Policy {
        &self.snapshots.of(state).policy
    }

    /// A number that two states share only if they have the same [`Model::policy`].
    pub fn policy_number(&self, state: &State) -> usize {
        state.get(SNAPSHOT)
    }

    /// What the step of `task` is refused for.
    pub fn lacks(&self, state: &State, task: usize) -> &[RequiredPermission] {
        let op = self.program.tasks[task].op(state);
        self.answers(state, op)
            .first()
            .map_or(&[], |answer| &answer.reply.lacks)
    }

    /// Whether the step of `task` gets it any further.
    pub fn gets_past(&self, state: &State, task: usize) -> bool {
        let op = self.program.tasks[task].op(state);
        self.answers(state, op).first().is_none_or(|answer| {
            !matches!(
                op.jump(answer.reply.outcome).continuation,
                Continuation::Retries | Continuation::Requeues | Continuation::Aborts
            )
        })
    }

    /// Whether nothing has made up for `lack`: neither a grant, nor the call going through after all.
    pub fn still_lacks(&self, state: &State, lack: &RequiredPermission) -> bool {
        let policy = self.policy(state);
        let Address {
            namespace, name, ..
        } = &lack.target;
        let bypassed = match &lack.need {
            Need::Escalation { bypass } => policy.allows(&lack.user, bypass),
            Need::Bind => lack
                .target
                .rbac_kind()
                .is_some_and(|kind| policy.get(kind, namespace, name).is_some()),
            _ => false,
        };
        !bypassed && !policy.allows(&lack.user, &lack.request)
    }

    /// The objects and labels that are taken to exist, though nothing creates or declares them.
    pub fn assumptions(&self) -> &[Assumption] {
        &self.program.assumptions
    }

    /// All that a verdict takes to be so: the objects of [`Model::assumptions`], and then the rest.
    pub fn assumed(&self) -> &[Assumed] {
        &self.program.assumed
    }

    /// The named objects that the protocol touches, each with whether it is there at first.
    pub fn objects_at_first(&self) -> impl Iterator<Item = (Address, bool)> {
        let slots = self.program.slots.iter();
        slots
            .filter(|slot| !slot.address.name.is_empty())
            .map(|slot| {
                (
                    slot.address.renamed(names::shown),
                    self.program.initial.is_set(slot.present),
                )
            })
    }

    /// Likely mistakes in the protocol.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.program.warnings
    }

    /// Reasons why a search that finds nothing wrong is still no proof.
    pub fn doubts(&self) -> &[Diagnostic] {
        &self.program.doubts
    }

    /// Why some state visited so far has a call whose real answer is unknown. If there is one, no
    /// verdict can be trusted.
    pub fn undecided(&self) -> Option<&Diagnostic> {
        self.snapshots.undecided.get()
    }

    /// Roughly the memory that the model and `states` of its states take.
    pub fn bytes(&self, states: usize) -> usize {
        self.snapshots.bytes() + states * self.program.initial.bytes()
    }
}

impl Invariant {
    /// A forbidden request that `policy` allows. Without a name, any name is forbidden.
    pub(crate) fn breach(&self, policy: &Policy) -> Option<(&User, Request)> {
        (0..self.forbidden.len()).find_map(|case| self.breach_of(case, policy))
    }

    /// The same, for one tenant or pair of tenants, and one way to do what is forbidden.
    pub(crate) fn breach_of(&self, case: usize, policy: &Policy) -> Option<(&User, Request)> {
        let (user, request) = &self.forbidden[case];
        let rules = policy
            .held(user, &request.namespace)
            .filter_map(|grant| grant.rule());
        let names = rules
            .flat_map(|rule| &rule.resource_names)
            .filter(|_| request.name.is_empty());
        // A RoleBinding counts for the calls on its own Namespace.
        let is_on_namespace = request.base_resource() == "namespaces"
            && request.name.is_empty()
            && Verb::from_name(&request.verb)
                .is_some_and(|verb| verb != Verb::Create && !verb.is_on_collection());
        let bindings = is_on_namespace.then(|| {
            policy
                .objects()
                .filter(|it| !it.namespace.is_empty() && it.names(user))
        });
        let inside = bindings.into_iter().flatten().map(|it| {
            request
                .clone()
                .named(&it.namespace)
                .in_namespace(&it.namespace)
        });
        let mut requests = std::iter::once(request.clone())
            .chain(names.map(|name| request.clone().named(name)))
            .chain(inside);
        Some((user, requests.find(|request| policy.allows(user, request))?))
    }
}
