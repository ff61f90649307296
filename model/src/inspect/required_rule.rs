//! Every permission that a step can depend on, whatever the state in which it is taken.
//!
//! [`Model::demands`] lists what the steps take under the manifests as they are. This errs on the
//! side of too much, over every policy that a run can bring about, so that what it leaves out can go.

use rbacproof_rbac::{Kind, Object, Request, Rule, User};
use rbacproof_source::Span;

use crate::machine::program::{Exchange, Purpose};
use crate::server::bypass;
use crate::{Address, Model, RequiredPermission, State, names};

/// Permissions that a step asks of a user: to make its call, or to grant them.
#[derive(Clone, Debug)]
pub struct RequiredRule {
    /// The caller, or the user whom an access review asks about.
    pub user: User,
    /// Where they must be held; empty for the cluster scope.
    pub namespace: String,
    /// The permissions.
    pub rule: Rule,
    /// The step in the protocol. An informer has none: it runs whether or not a task gets to it.
    pub step: Option<Span>,
}

impl Model {
    /// The users that the actors call as, but for those of a tenant that stands for any namespace.
    pub fn users(&self) -> impl Iterator<Item = &User> {
        let users = self.program.tasks.iter().map(|task| &task.user);
        users.filter(|user| !names::is_hidden(user.name()))
    }

    /// The step at which `task` stands, unless it is finished.
    pub fn next_step(&self, state: &State, task: usize) -> Option<&Span> {
        let task = &self.program.tasks[task];
        (state.get(task.position) < task.done()).then(|| &task.op(state).span)
    }

    /// All that any step can ask for, in any run and under any faults. No other permission has a
    /// bearing on an answer.
    pub fn required_rules(&self) -> Vec<RequiredRule> {
        let mut required_rules = Vec::new();
        for task in &self.program.tasks {
            for op in &task.ops {
                let Some(exchange) = &op.exchange else {
                    continue;
                };
                let is_informer = matches!(exchange.purpose, Purpose::Informer);
                let mut rely = |user: &User, namespace: &str, rule| {
                    required_rules.push(RequiredRule {
                        user: user.clone(),
                        namespace: namespace.to_owned(),
                        rule,
                        step: (!is_informer).then(|| op.span.clone()),
                    });
                };
                for RequiredPermission { user, request, .. } in exchange.plan.permissions() {
                    rely(user, &request.namespace, request.to_rule());
                }
                for rule in self.to_pass_escalation(&task.user, exchange) {
                    rely(&task.user, &exchange.call.address.namespace, rule);
                }
            }
        }
        required_rules
    }

    /// All that a write grants, unless the manifests give `bind` or `escalate` for good.
    fn to_pass_escalation(&self, user: &User, Exchange { call, .. }: &Exchange) -> Vec<Rule> {
        if !call.stores() {
            return Vec::new();
        }
        let versions = self.versions(|address| *address == call.address);
        let mut rules = Vec::new();
        for object in &versions {
            if self.always_allows(user, &bypass(call, object)) {
                continue;
            }
            if object.kind.is_binding() {
                rules.extend(self.bound_rules(object));
            } else {
                rules.extend(object.rules.iter().cloned());
            }
            if object.aggregation.is_some() {
                let everything = [Request::resource("*", "*", "*"), Request::url("*", "*")];
                rules.extend(everything.iter().map(Request::to_rule));
            }
        }
        rules
    }

    /// Whether the manifests allow the request through objects that the protocol leaves alone.
    fn always_allows(&self, user: &User, request: &Request) -> bool {
        let is_touched = |object: &Object| {
            let address = Address::of_rbac(object);
            self.program.exchanges().any(|(_, Exchange { call, .. })| {
                let empties = call.address.is_namespace() && call.address.name == object.namespace;
                ((call.stores() || call.removes()) && call.address.collects(&address))
                    || (call.removes() && empties)
            })
        };
        self.setup().policy.grants(user, request).any(|grant| {
            let source = grant.source().map(|(source, _)| source);
            let objects = [grant.binding(), grant.role(), source];
            !objects.into_iter().flatten().any(is_touched)
        })
    }

    /// Every rule that the binding's role can come to have.
    fn bound_rules(&self, binding: &Object) -> Vec<Rule> {
        let Some(kind) = binding.role_ref.role_kind() else {
            return Vec::new();
        };
        let role = Object::new(kind, &binding.namespace, &binding.role_ref.name);
        let address = Address::of_rbac(&role);
        let policy = &self.setup().policy;
        let mut roles = self.versions(|written| *written == address);
        let is_aggregated = |role: &Object| role.aggregation.is_some();
        let selects_anew = roles.iter().any(is_aggregated);
        roles.extend(policy.get(kind, &role.namespace, &role.name).cloned());
        if roles.iter().any(is_aggregated) {
            let written = self.versions(|written| written.rbac_kind() == Some(Kind::ClusterRole));
            if selects_anew || written.iter().any(is_aggregated) {
                let stored = policy.objects().filter(|role| role.kind == kind);
                roles.extend(stored.cloned());
            }
            roles.extend(written);
        }
        roles.into_iter().flat_map(|role| role.rules).collect()
    }

    /// What each write to a chosen address makes of the manifests' object there. A write replaces
    /// whole lists, so every list that the object can come to have is in one of these.
    fn versions(&self, is_chosen: impl Fn(&Address) -> bool) -> Vec<Object> {
        let calls = self.program.exchanges().map(|(_, exchange)| &exchange.call);
        let chosen = calls.filter(|call| is_chosen(&call.address));
        chosen
            .filter_map(|call| call.object_in(&self.setup().policy))
            .collect()
    }
}
