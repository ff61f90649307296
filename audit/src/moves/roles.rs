//! Moves that write roles and bindings. Only writes that skip the escalation check can give the writer more.

use rbacproof_properties::danger::EDIT;
use rbacproof_rbac::{GROUP, Kind, Object, Policy, Request};

use super::{Gain, Move};
use crate::aggregates::Aggregates;
use crate::holder::{Holder, Scope, everything, role_of};
use crate::{Means, Target, Technique};

pub(super) fn moves<'a>(
    holder: &Holder<'a>,
    policy: &'a Policy,
    aggregates: &Aggregates<'a>,
) -> Vec<Move<'a>> {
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
        writer.rewrite_named_role(scope);
    }
    writer.feed_own_aggregates();
    // Report that an identity can escalate others only if it cannot escalate itself in the same way.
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
        writer.feed_others_aggregate(aggregates);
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

    /// What it takes to make an object of this name. An apply or an update creates it, and then
    /// the authorizer sees the name.
    fn create_named(&self, kind: Kind, name: &str, scope: Scope<'_>) -> Option<Vec<Means>> {
        let mut means = vec![
            self.can("create", kind, name, scope)?,
            self.can_edit(kind, name, scope)?,
        ];
        if self.policy.get(kind, scope.namespace(), name).is_some() {
            means.push(self.can("delete", kind, name, scope)?);
        }
        Some(means)
    }

    /// The grants needed to create a binding to any role, apart from the escalation check.
    fn create_binding(&self, scope: Scope<'_>) -> Option<Vec<Means>> {
        let kind = binding_kind(scope);
        let create = Request::resource("create", GROUP, kind.resource());
        let mut grants = self.holder.can_for_names(&create, scope).into_iter();
        grants.find_map(|grant| match grant.request.name.as_str() {
            "" => Some(vec![grant]),
            name => self.create_named(kind, name, scope),
        })
    }

    /// Makes a new binding, or else joins one that exists: its `roleRef` cannot change.
    fn bind(&mut self, scope: Scope<'a>) {
        if !self.may_have(&["bind"], scope) {
            return;
        }
        let kind = binding_kind(scope);
        let objects = self.policy.objects();
        let mut ways: Vec<_> = match self.create_binding(scope) {
            Some(create) => objects
                .filter_map(|role| match role.kind {
                    Kind::ClusterRole => Some((role, scope, create.clone())),
                    Kind::Role if scope != Scope::Cluster && scope.contains(Scope::of(role)) => {
                        let create = self.create_binding(Scope::of(role))?;
                        Some((role, Scope::of(role), create))
                    }
                    _ => None,
                })
                .collect(),
            None => objects
                .filter(|binding| binding.kind == kind && scope.contains(Scope::of(binding)))
                .filter_map(|binding| {
                    let edit = self.can_edit(kind, &binding.name, Scope::of(binding))?;
                    Some((
                        role_of(self.policy, binding)?,
                        Scope::of(binding),
                        vec![edit],
                    ))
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
            self.push(
                Technique::Bind,
                [vec![bind], write].concat(),
                role.to_string(),
                gain,
            );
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

    /// As [`Self::rewrite`], for a role that may not exist yet.
    fn write(&self, kind: Kind, name: &str, scope: Scope<'_>) -> Option<Vec<Means>> {
        if self.policy.get(kind, scope.namespace(), name).is_some() {
            return self.rewrite(kind, name, scope);
        }
        let escalate = self.can("escalate", kind, name, scope)?;
        let named = || Some([vec![escalate], self.create_named(kind, name, scope)?].concat());
        self.create_freely(kind, scope).or_else(named)
    }

    /// A role that it can fill with any rule after binding it, and what that takes.
    fn writable(&self, kind: Kind, scope: Scope<'_>) -> Option<(String, Vec<Means>)> {
        if !self.may_have(&["escalate"], scope) {
            return None;
        }
        // There is always a ClusterRole to rewrite, and not always a Role.
        if let Some(means) = self
            .rewrite(kind, "", scope)
            .filter(|_| kind == Kind::ClusterRole)
        {
            return Some((String::new(), means));
        }
        self.holder.names(scope).into_iter().find_map(|name| {
            let mut means = self.write(kind, name, scope)?;
            if means
                .iter()
                .all(|it| ["escalate", "create"].contains(&&*it.request.verb))
            {
                let mut verbs = ["bind", "patch", "update", "delete"].into_iter();
                means.push(verbs.find_map(|verb| self.can(verb, kind, name, scope))?);
            }
            Some((name.clone(), means))
        })
    }

    /// A `create` has no name, and so neither has the `escalate` that goes with it.
    fn create_freely(&self, kind: Kind, scope: Scope<'_>) -> Option<Vec<Means>> {
        let verbs = ["escalate", "create"].into_iter();
        verbs.map(|verb| self.can(verb, kind, "", scope)).collect()
    }

    /// Rewrites a role that the identity is bound to, or creates the absent role that one of its bindings
    /// refers to.
    fn rewrite_own_roles(&mut self) {
        for binding in &self.holder.bindings {
            let Some(kind) = binding.role_ref.role_kind() else {
                continue;
            };
            let role = Object::new(kind, &binding.namespace, &binding.role_ref.name);
            if let Some(means) = self.write(kind, &role.name, Scope::of(&role)) {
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
            means.extend(self.create_binding(scope)?);
            let mut verbs = ["bind", "patch", "update", "delete"].into_iter();
            means.push(verbs.find_map(|verb| self.can(verb, kind, "", scope))?);
            Some(means)
        };
        if let Some(means) = means() {
            let gain = Gain::everything_in(scope);
            self.push(Technique::Escalate, means, format!("a new {kind}"), gain);
        }
    }

    /// Empties a role that it may rewrite, binds itself to that, and then fills it.
    fn rewrite_named_role(&mut self, scope: Scope<'a>) {
        let own = (scope != Scope::Cluster).then_some((Kind::Role, scope));
        for (kind, place) in [(Kind::ClusterRole, Scope::Cluster)].into_iter().chain(own) {
            if let Some((name, write)) = self.writable(kind, place) {
                let role = Object::new(kind, place.namespace(), &name);
                let join = || {
                    let mut bindings = self
                        .policy
                        .bindings_to(&role)
                        .filter(|it| Scope::of(it) == scope);
                    bindings.find_map(|it| Some(vec![self.can_edit(it.kind, &it.name, scope)?]))
                };
                if let Some(bind) = self.create_binding(scope).or_else(join) {
                    let role = if name.is_empty() {
                        format!("any {kind}")
                    } else {
                        role.to_string()
                    };
                    return self.push(
                        Technique::Escalate,
                        [write, bind].concat(),
                        role,
                        Gain::everything_in(scope),
                    );
                }
            }
        }
    }

    /// What it takes to get any rule into any aggregated role: whoever writes a role sets its
    /// labels too.
    fn feed_freely(&self) -> Option<Vec<Means>> {
        let (kind, scope) = (Kind::ClusterRole, Scope::Cluster);
        let rewrite = || Some(self.writable(kind, scope)?.1);
        self.create_freely(kind, scope).or_else(rewrite)
    }

    fn feed_own_aggregates(&mut self) {
        let Some(means) = self.feed_freely() else {
            return;
        };
        for binding in &self.holder.bindings {
            if let Some(role) = role_of(self.policy, binding).filter(|it| it.aggregation.is_some())
            {
                let gain = Gain::everything_in(Scope::of(binding));
                self.push(
                    Technique::Aggregation,
                    means.clone(),
                    role.to_string(),
                    gain,
                );
            }
        }
    }

    /// Even without `escalate`, the identity can pass its own permissions to all holders of an aggregated
    /// role. One such role is enough to report.
    fn feed_others_aggregate(&mut self, aggregates: &Aggregates<'a>) {
        let (kind, scope) = (Kind::ClusterRole, Scope::Cluster);
        if let (Some(means), Some(role)) = (self.feed_freely(), aggregates.first) {
            let gain = Gain::Target(Target::AnyRuleIn(role.to_string()));
            return self.push(Technique::Aggregation, means, role.to_string(), gain);
        }
        let edits = EDIT
            .iter()
            .map(|verb| Request::resource(*verb, GROUP, kind.resource()));
        let edits = edits.flat_map(|edit| self.holder.can_for_names(&edit, scope));
        let fed = edits
            .chain(self.can("create", kind, "", scope))
            .find_map(|write| {
                let role = match write.request.name.as_str() {
                    "" => aggregates.first?,
                    name => aggregates.fed_by(self.policy.get(kind, "", name)?)?,
                };
                Some((write, role.to_string()))
            });
        if let Some((write, role)) = fed {
            let gain = Gain::Target(Target::HoldersOf(role.clone()));
            self.push(Technique::Aggregation, vec![write], role, gain);
        }
    }

    /// An `escalate` that gives its holder nothing more can still give more to somebody else.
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
