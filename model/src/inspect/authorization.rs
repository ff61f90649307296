//! Which permissions a call takes, and which rule gives each.
//!
//! This runs the server with an authorizer that records each question, so it always matches the check.

use rbacproof_rbac::{Grant, Policy, Rule};
use rbacproof_source::Span;

use crate::machine::program::{Exchange, Purpose};
use crate::machine::system::CallError;
use crate::server::{Handling, to_hold};
use crate::{
    Action, Call, Fault, InjectedFaults, Model, Need, RequiredPermission, State, Verb, names,
};

/// A permission that a step of the protocol takes.
#[derive(Clone, Debug)]
pub struct StepPermission {
    /// The permission, who must hold it, and why: what the step would lack without it.
    pub lack: RequiredPermission,
    /// The actor's name.
    pub actor: String,
    /// The task's name.
    pub task: String,
    /// The step in the protocol.
    pub span: Span,
}

/// The rule that gives a permission, in the names that users know.
#[derive(Clone, Debug)]
pub enum GrantingRule {
    /// Members of `system:masters` need none.
    Masters,
    /// A rule held through a binding.
    Rule {
        /// The binding's kind and name.
        binding: String,
        /// The kind and name of the role in which the rule was written.
        role: String,
        /// The role that the binding refers to, if that is another one, which aggregates the rule.
        aggregated_into: Option<String>,
        /// The rule, as one line of YAML.
        rule: String,
        /// Where the manifests state the rule, if they do.
        span: Option<Span>,
        /// Whether the binding is one that the run has made.
        provisioned: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outlook {
    ThisState,
    /// No refusal hides a later question, and a role that some step writes counts as being there.
    AnyRun,
}

impl Model {
    /// Every permission that some step takes, whether or not a run gets that far. Some come twice.
    pub fn step_permissions(&self) -> Vec<StepPermission> {
        let state = &self.program.initial;
        let mut step_permissions = Vec::new();
        for task in &self.program.tasks {
            for op in &task.ops {
                let Some(exchange) = &op.exchange else {
                    continue;
                };
                let ask = |found| {
                    let mut facts = vec![true; exchange.facts.len()];
                    facts[0] = found;
                    self.permissions(state, exchange, &facts, Outlook::AnyRun)
                };
                // An object that is absent at first may be there by the time of the call.
                let mut lacks = ask(true);
                if !exchange.facts[0].holds(state) && !self.follows_create(&exchange.call) {
                    lacks.extend(ask(false));
                }
                // A review that takes no for an answer needs nothing of the user it asks about.
                let insists = matches!(exchange.purpose, Purpose::Review { insists: true, .. });
                lacks.retain(|lack| insists || lack.need != Need::Review);
                // A policy can ask about a permission without needing it.
                let is_held =
                    |it: &RequiredPermission| self.policy(state).allows(&it.user, &it.request);
                lacks.retain(|lack| lack.need != Need::Policy || is_held(lack));
                step_permissions.extend(lacks.into_iter().map(|lack| StepPermission {
                    lack,
                    actor: self.program.actors[task.actor].name.clone(),
                    task: task.name.clone(),
                    span: op.span.clone(),
                }));
            }
        }
        step_permissions
    }

    /// Whether `call` updates an object that it is another step's job to make.
    fn follows_create(&self, call: &Call) -> bool {
        let mut others = self.program.exchanges().map(|(_, other)| &other.call);
        call.verb == Verb::Update
            && others.any(|other| other.creates() && other.address == call.address)
    }

    /// The permissions that the server looks for when `action` happens in `state`, in order. Under
    /// lag, they are those that an authorizer without lag would be asked.
    pub fn asked(&self, state: &State, action: Action) -> Vec<RequiredPermission> {
        let (task, injected) = match action {
            Action::Step(task) => (task, InjectedFaults::default()),
            Action::Fault(Fault::Call { task, injected })
                if injected.error != Some(CallError::BeforeEffect) =>
            {
                (task, injected)
            }
            Action::Fault(_) => return Vec::new(),
        };
        let op = self.program.tasks[task].op(state);
        op.exchange.as_ref().map_or_else(Vec::new, |exchange| {
            self.permissions(
                state,
                exchange,
                &exchange.facts_in(state, op.stale_fact(injected)),
                Outlook::ThisState,
            )
        })
    }

    /// What gives the user of `lack` that permission in `state`, if anything does.
    pub fn granting_rule(&self, state: &State, lack: &RequiredPermission) -> Option<GrantingRule> {
        let grant = self.policy(state).explain(&lack.user, &lack.request)?;
        Some(self.rule_behind(grant).unwrap_or(GrantingRule::Masters))
    }

    fn rule_behind(&self, grant: Grant) -> Option<GrantingRule> {
        let binding = grant.binding()?;
        let (written, bound) = (grant.source()?.0.to_string(), grant.role()?.to_string());
        let declared = &self.setup().policy;
        Some(GrantingRule::Rule {
            binding: names::shown(&binding.to_string()),
            role: names::shown(&written),
            aggregated_into: (bound != written).then(|| names::shown(&bound)),
            rule: names::shown(&grant.rule()?.to_string()),
            span: grant.span().cloned(),
            provisioned: declared
                .get(binding.kind, &binding.namespace, &binding.name)
                .is_none(),
        })
    }

    /// The permissions that the server looks for. In place of a `bind` or `escalate` that the caller
    /// lacks, it is all that the write grants.
    fn permissions(
        &self,
        state: &State,
        exchange: &Exchange,
        facts: &[bool],
        outlook: Outlook,
    ) -> Vec<RequiredPermission> {
        let policy = self.policy(state);
        let mut lacks = Vec::new();
        let mut authorizer = |asked: &RequiredPermission| {
            let RequiredPermission {
                user,
                request,
                need,
                target,
            } = asked;
            let is_held = policy.allows(user, request);
            if is_held || !matches!(need, Need::Escalation { .. }) {
                lacks.push(asked.clone());
            } else if let Some(rules) = self.granted_by(policy, &exchange.call, outlook) {
                let all = Policy::empty().uncovered(user, &target.namespace, &rules);
                lacks.extend(
                    to_hold(all, request)
                        .into_iter()
                        .map(|held| asked.about(held, need.clone())),
                );
            } else {
                lacks.push(asked.about(request.clone(), Need::Bind));
            }
            is_held || outlook == Outlook::AnyRun
        };
        let reply = Handling {
            exchange,
            facts,
            policy: policy.clone(),
            archive: &self.snapshots.archive,
            authorizer: &mut authorizer,
        }
        .reply();
        // The server's own word counts where it refuses for more, as over an `aggregationRule`.
        let unlisted = |refused: &RequiredPermission| {
            !lacks.iter().any(|lack| lack.request == refused.request)
        };
        let unlisted: Vec<_> = reply.lacks.into_iter().filter(unlisted).collect();
        [lacks, unlisted].concat()
    }

    /// The rules that an RBAC write hands out, or none if it binds an absent role.
    fn granted_by(&self, policy: &Policy, write: &Call, outlook: Outlook) -> Option<Vec<Rule>> {
        let object = write.object_in(policy)?;
        if !object.kind.is_binding() {
            return Some(object.rules);
        }
        let kind = object.role_ref.role_kind()?;
        let stored = policy.get(kind, &object.namespace, &object.role_ref.name);
        let calls = self.program.exchanges().map(|(_, other)| &other.call);
        let foreseen = calls
            .filter(|other| outlook == Outlook::AnyRun && other.address.is_bound_by(&object))
            .filter_map(|other| other.object_in(policy));
        let roles = stored.cloned().into_iter().chain(foreseen);
        roles
            .map(|role| role.rules)
            .reduce(|some, more| [some, more].concat())
    }
}
