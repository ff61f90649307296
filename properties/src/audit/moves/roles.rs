//! Moves that write roles and bindings. The escalation check stops all but those that it skips.

use rbacproof_rbac::{GROUP, Kind, Object, Policy, Request};

use super::{Gain, Move};
use crate::audit::holder::{Holder, Scope, everything, role_of};
use crate::audit::{Means, Target, Technique};
use crate::danger::EDIT;

pub(super) fn moves<'a>(holder: &Holder<'a>, policy: &'a Policy) -> Vec<Move<'a>> {
    let mut writer = Writer {
        holder,
        policy,
        moves: Vec::new(),
    };
    let scopes = [Scope::Cluster].into_iter().chain(holder.namespaces());
    for scope in scopes.clone() {
        writer.bind(scope);
    }
    writer.rewrite_own_roles();
    for scope in scopes {
        writer.rewrite_new_role(scope);
    }
    writer.feed_own_aggregates();
    // What it can do for others is worth telling only if it cannot do that for itself.
    let is_told = |writer: &Writer| {
        writer
            .moves
            .iter()
            .any(|it| it.technique != Technique::Bind)
    };
    if !is_told(&writer) {
        writer.rewrite_others_roles();
    }
    if !is_told(&writer) && writer.may_have(&["create", "patch", "update"], Scope::Cluster) {
        writer.feed_others_aggregate();
    }
    writer.moves
}

struct Writer<'h, 'a> {
    holder: &'h Holder<'a>,
    policy: &'a Policy,
    moves: Vec<Move<'a>>,
}

fn binding_kind(scope: Scope<'_>) -> Kind {
    match scope {
        Scope::Cluster => Kind::ClusterRoleBinding,
        _ => Kind::RoleBinding,
    }
}

/// The ClusterRoles whose rules an aggregated one gathers.
fn sources<'a>(policy: &'a Policy, aggregate: &Object) -> impl Iterator<Item = &'a Object> {
    policy.objects().filter(move |role| {
        let mut selectors = aggregate.aggregation.iter().flat_map(|it| &it.selectors);
        role.kind == Kind::ClusterRole && selectors.any(|it| it.matches(&role.labels))
    })
}

impl<'a> Writer<'_, 'a> {
    fn can(&self, verb: &str, kind: Kind, name: &str, scope: Scope<'_>) -> Option<Means> {
        let request = Request::resource(verb, GROUP, kind.resource());
        let for_any_name = self.holder.can(request.clone(), scope);
        for_any_name.or_else(|| self.holder.can(request.named(name), scope))
    }

    fn can_edit(&self, kind: Kind, name: &str, scope: Scope<'_>) -> Option<Means> {
        let mut verbs = EDIT.iter();
        verbs.find_map(|verb| self.can(verb, kind, name, scope))
    }

    /// Whether some rule has one of these verbs on RBAC objects. It spares most identities a walk
    /// through the whole policy.
    fn may_have(&self, verbs: &[&str], scope: Scope<'_>) -> bool {
        let has = |list: &[String], word: &str| list.iter().any(|it| it == word || it == "*");
        let mut held = self
            .holder
            .held
            .iter()
            .filter(|it| it.scope.contains(scope));
        held.any(|held| {
            has(&held.rule.api_groups, GROUP) && verbs.iter().any(|it| has(&held.rule.verbs, it))
        })
    }

    fn push(&mut self, technique: Technique, means: Vec<Means>, role: String, gain: Gain<'a>) {
        self.moves.push(Move {
            role: Some(role),
            ..Move::new(technique, means, gain)
        });
    }

    /// Makes a new binding, or else joins one that exists: its `roleRef` cannot change.
    fn bind(&mut self, scope: Scope<'a>) {
        if !self.may_have(&["bind"], scope) {
            return;
        }
        let kind = binding_kind(scope);
        let objects = self.policy.objects();
        let mut ways: Vec<_> = match self.can("create", kind, "", scope) {
            Some(create) => objects
                .filter_map(|role| match role.kind {
                    Kind::ClusterRole => Some((role, scope, create.clone())),
                    Kind::Role if scope != Scope::Cluster && scope.contains(Scope::of(role)) => {
                        let create = self.can("create", kind, "", Scope::of(role))?;
                        Some((role, Scope::of(role), create))
                    }
                    _ => None,
                })
                .collect(),
            None => objects
                .filter(|binding| binding.kind == kind && scope.contains(Scope::of(binding)))
                .filter_map(|binding| {
                    let edit = self.can_edit(kind, &binding.name, Scope::of(binding))?;
                    Some((role_of(self.policy, binding)?, Scope::of(binding), edit))
                })
                .collect(),
        };
        let is_total = |role: &Object| role.rules.iter().any(|rule| rule.allows(&everything()));
        ways.sort_by_key(|(role, ..)| !is_total(role));
        for (role, place, write) in ways {
            let Some(bind) = self.can("bind", role.kind, &role.name, place) else {
                continue;
            };
            let gain = if is_total(role) {
                Gain::everything_in(place)
            } else {
                Gain::Role(role, place)
            };
            self.push(Technique::Bind, vec![bind, write], role.to_string(), gain);
            if is_total(role) && place == scope {
                return;
            }
        }
    }

    /// What it takes to put any rule in the role of this name, or with no name, in any role.
    fn rewrite(&self, kind: Kind, name: &str, scope: Scope<'_>) -> Option<Vec<Means>> {
        let edit = || {
            Some(vec![
                self.can("escalate", kind, name, scope)?,
                self.can_edit(kind, name, scope)?,
            ])
        };
        let replace = || {
            let mut means = self.create_freely(kind, scope)?;
            means.push(self.can("delete", kind, name, scope)?);
            Some(means)
        };
        edit().or_else(replace)
    }

    /// A `create` has no name, and so neither has the `escalate` that goes with it.
    fn create_freely(&self, kind: Kind, scope: Scope<'_>) -> Option<Vec<Means>> {
        let verbs = ["escalate", "create"].into_iter();
        verbs.map(|verb| self.can(verb, kind, "", scope)).collect()
    }

    /// Rewrites a role that the identity is bound to, or creates one that its binding waits for.
    fn rewrite_own_roles(&mut self) {
        for binding in &self.holder.bindings {
            let Some(kind) = binding.role_ref.role_kind() else {
                continue;
            };
            let role = Object::new(kind, &binding.namespace, &binding.role_ref.name);
            let means = match role_of(self.policy, binding) {
                Some(_) => self.rewrite(kind, &role.name, Scope::of(&role)),
                None => self.create_freely(kind, Scope::of(&role)),
            };
            if let Some(means) = means {
                let gain = Gain::everything_in(Scope::of(binding));
                self.push(Technique::Escalate, means, role.to_string(), gain);
            }
        }
    }

    /// Anybody may bind a role that has no rules yet. With `bind` it may have them from the start.
    fn rewrite_new_role(&mut self, scope: Scope<'a>) {
        let kind = match scope {
            Scope::Cluster => Kind::ClusterRole,
            _ => Kind::Role,
        };
        let means = || {
            let mut means = self.create_freely(kind, scope)?;
            means.push(self.can("create", binding_kind(scope), "", scope)?);
            let mut verbs = ["bind", "patch", "update", "delete"].into_iter();
            means.push(verbs.find_map(|verb| self.can(verb, kind, "", scope))?);
            Some(means)
        };
        if let Some(means) = means() {
            let gain = Gain::everything_in(scope);
            self.push(Technique::Escalate, means, format!("a new {kind}"), gain);
        }
    }

    /// What it takes to get any rule into an aggregated role, by way of a role that it selects.
    fn feed_freely(&self, aggregate: &Object) -> Option<Vec<Means>> {
        let rewrite = |source: &Object| self.rewrite(source.kind, &source.name, Scope::Cluster);
        self.create_freely(Kind::ClusterRole, Scope::Cluster)
            .or_else(|| sources(self.policy, aggregate).find_map(rewrite))
    }

    fn feed_own_aggregates(&mut self) {
        for binding in &self.holder.bindings {
            if let Some(role) = role_of(self.policy, binding).filter(|it| it.aggregation.is_some())
                && let Some(means) = self.feed_freely(role)
            {
                let gain = Gain::everything_in(Scope::of(binding));
                self.push(Technique::Aggregation, means, role.to_string(), gain);
            }
        }
    }

    /// Even without `escalate`, it can hand what it holds to all who hold an aggregated role. One
    /// such role makes the point.
    fn feed_others_aggregate(&mut self) {
        let (kind, scope) = (Kind::ClusterRole, Scope::Cluster);
        let feed = |aggregate: &Object| {
            let name = aggregate.to_string();
            if let Some(means) = self.feed_freely(aggregate) {
                return Some((means, name.clone(), Target::AnyRuleIn(name)));
            }
            let edit = |source: &Object| self.can_edit(kind, &source.name, scope);
            let edit = sources(self.policy, aggregate).find_map(edit);
            let write = edit.or_else(|| self.can("create", kind, "", scope))?;
            Some((vec![write], name.clone(), Target::HoldersOf(name)))
        };
        let mut aggregates = self.policy.objects().filter(|it| it.aggregation.is_some());
        if let Some((means, role, target)) = aggregates.find_map(feed) {
            self.push(Technique::Aggregation, means, role, Gain::Target(target));
        }
    }

    /// An `escalate` that cannot raise its holder can still raise somebody else.
    fn rewrite_others_roles(&mut self) {
        let scopes = self.holder.namespaces().into_iter();
        let places = scopes.map(|scope| (Kind::Role, scope));
        for (kind, scope) in places.chain([(Kind::ClusterRole, Scope::Cluster)]) {
            let escalate = Request::resource("escalate", GROUP, kind.resource());
            for Means { request, .. } in self.holder.can_for_names(&escalate, scope) {
                let Some(means) = self.rewrite(kind, &request.name, scope) else {
                    continue;
                };
                let role = match (request.name.as_str(), scope) {
                    ("", Scope::Namespace(namespace)) => format!("any {kind} in {namespace}"),
                    ("", _) => format!("any {kind}"),
                    (name, _) => Object::new(kind, scope.namespace(), name).to_string(),
                };
                let gain = Gain::Target(Target::AnyRuleIn(role.clone()));
                self.push(Technique::Escalate, means, role, gain);
            }
        }
    }
}
