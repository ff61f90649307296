//! Identities, and the moves from one to another.
//!
//! A move that can end at any of many identities leads to one node for that choice, and from there
//! to each of them. That keeps the graph linear in the size of the policy.

use indexmap::{IndexMap, IndexSet};
use petgraph::graph::{DiGraph, NodeIndex};
use rbacproof_rbac::{Object, Policy, Subject, User, service_account_user};
use rustc_hash::FxHashMap;

use crate::Target;
use crate::holder::constraint::Constraint;
use crate::holder::{Holder, Scope, account_namespace, is_default, member_of};
use crate::moves::impersonation::is_of_mode;
use crate::moves::{self, Choice, Gain, Move};
use crate::{aggregates::Aggregates, inventory::Inventory};

pub(super) struct Node<'a> {
    /// `None` for a node that stands for a choice among identities.
    pub target: Option<Target>,
    /// What is held there, if it is an identity.
    pub holder: Option<Holder<'a>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key<'a> {
    Target(Target),
    /// An identity that has bound itself to a role.
    Bound(User, Target, Option<Constraint<'a>>),
    /// An identity that is taken on for some requests only.
    Constrained(NodeIndex, Constraint<'a>),
    Choice(Choice<'a>),
}

pub(super) struct Graph<'a> {
    /// An edge without a move leads from a choice to one of its identities.
    pub edges: DiGraph<Node<'a>, Option<Move<'a>>>,
    /// The identities that the policy or the protocol names.
    pub named: IndexSet<NodeIndex>,
    policy: &'a Policy,
    inventory: &'a Inventory<'a>,
    aggregates: Aggregates<'a>,
    nodes: FxHashMap<Key<'a>, NodeIndex>,
    bindings: IndexMap<Target, Vec<&'a Object>>,
    /// The identities that a choice can lead to: the named ones, and `default` in each namespace whose
    /// ServiceAccounts are bound as a group.
    known: Vec<NodeIndex>,
    /// The ServiceAccounts among them, by namespace.
    accounts: FxHashMap<String, Vec<NodeIndex>>,
}

impl<'a> Graph<'a> {
    pub(super) fn new<'u>(
        policy: &'a Policy,
        inventory: &'a Inventory<'a>,
        actors: impl IntoIterator<Item = &'u User>,
    ) -> Self {
        let mut bindings: IndexMap<_, Vec<_>> = IndexMap::new();
        for binding in policy.objects() {
            for subject in &binding.subjects {
                let named = bindings.entry(identity(subject, binding));
                named.or_default().push(binding);
            }
        }
        let subjects: Vec<_> = bindings.keys().cloned().collect();
        let mut graph = Self {
            edges: DiGraph::new(),
            named: IndexSet::new(),
            policy,
            inventory,
            aggregates: Aggregates::of(policy),
            nodes: FxHashMap::default(),
            bindings,
            known: Vec::new(),
            accounts: FxHashMap::default(),
        };
        // Actors come first, since only the protocol knows their groups.
        for user in actors {
            let node = graph.identity(Target::User(user.name().to_owned()), user.clone());
            graph.named.insert(node);
        }
        for subject in &subjects {
            let node = graph.target(subject.clone());
            graph.named.insert(node);
        }
        graph.learn_choices(&subjects);
        let mut next = 0;
        while next < graph.edges.node_count() {
            graph.expand(NodeIndex::new(next));
            next += 1;
        }
        graph
    }

    /// What is granted to a namespace's ServiceAccounts as a group goes to its `default` too.
    fn learn_choices(&mut self, subjects: &[Target]) {
        let mut known = self.named.clone();
        for subject in subjects {
            if let Target::Group(group) = subject
                && let Some(namespace) = account_namespace(group)
            {
                let name = service_account_user(namespace, "default");
                known.insert(self.target(Target::User(name)));
            }
        }
        for &node in &known {
            let holder = self.edges[node].holder.as_ref();
            if let Some((namespace, _)) = holder.and_then(|it| it.user.service_account()) {
                let accounts = self.accounts.entry(namespace.to_owned());
                accounts.or_default().push(node);
            }
        }
        self.known = known.into_iter().collect();
    }

    fn node(&mut self, key: Key<'a>, make: impl FnOnce(&Self) -> Node<'a>) -> NodeIndex {
        if let Some(node) = self.nodes.get(&key) {
            return *node;
        }
        let node = make(self);
        let node = self.edges.add_node(node);
        self.nodes.insert(key, node);
        node
    }

    fn identity(&mut self, target: Target, user: User) -> NodeIndex {
        self.node(Key::Target(target.clone()), |graph| {
            let groups = user.groups().iter().cloned().map(Target::Group);
            let names = [Target::User(user.name().to_owned())].into_iter();
            let bindings = names.chain(groups).filter_map(|it| graph.bindings.get(&it));
            let bindings = bindings.flatten().copied().collect();
            Node {
                target: Some(target),
                holder: Some(Holder::new(graph.policy, user, bindings)),
            }
        })
    }

    fn target(&mut self, target: Target) -> NodeIndex {
        let user = match &target {
            Target::User(name) => User::named(name),
            Target::Group(name) => member_of(name),
            _ => {
                return self.node(Key::Target(target.clone()), |_| Node {
                    target: Some(target),
                    holder: None,
                });
            }
        };
        self.identity(target, user)
    }

    fn expand(&mut self, node: NodeIndex) {
        let Node { target, holder } = &self.edges[node];
        let Some(holder) = holder.clone() else {
            if let Some(Target::NamespaceAdmin(namespace)) = target.clone() {
                self.expand_admin(node, &namespace);
            }
            return;
        };
        let mut moves = moves::of(&holder, self.policy, &self.aggregates, self.inventory);
        if let Some(Target::Role { role, .. }) = target {
            // Keep only the moves that use the new role. The identity had the others before it bound the
            // role.
            moves.retain(|it| it.means.iter().any(|means| means.role == *role));
        }
        for it in moves {
            let end = self.end(&holder, &it.gain);
            self.edges.add_edge(node, end, Some(it));
        }
    }

    fn end(&mut self, holder: &Holder<'a>, gain: &Gain<'a>) -> NodeIndex {
        match gain {
            Gain::Target(target) => self.target(target.clone()),
            Gain::Any(choice) => self.choice(choice.clone()),
            Gain::Role(role, scope) => self.bound(holder, role, *scope),
            Gain::Constrained(constraint, whole) => {
                let whole = self.end(holder, whole);
                self.constrained(whole, constraint)
            }
        }
    }

    /// A copy of an identity or of a choice, under a constraint. It is a dead end if the
    /// constraint's mode is not for that identity.
    fn constrained(&mut self, whole: NodeIndex, constraint: &Constraint<'a>) -> NodeIndex {
        let key = Key::Constrained(whole, constraint.clone());
        if let Some(node) = self.nodes.get(&key) {
            return *node;
        }
        let node = self.node(key, |graph| {
            let Node { target, holder } = &graph.edges[whole];
            let target = target.clone().filter(|it| is_of_mode(constraint.mode, it));
            let holder = holder.as_ref().filter(|_| target.is_some());
            let holder = holder.map(|it| it.under(constraint.clone()));
            Node { target, holder }
        });
        if self.edges[whole].target.is_none() {
            for candidate in Vec::from_iter(self.edges.neighbors(whole))
                .into_iter()
                .rev()
            {
                let candidate = self.constrained(candidate, constraint);
                self.edges.add_edge(node, candidate, None);
            }
        }
        node
    }

    fn expand_admin(&mut self, node: NodeIndex, namespace: &str) {
        for account in self.accounts_in(namespace) {
            let token = Move::of_namespace_admin();
            self.edges.add_edge(node, account, Some(token));
        }
    }

    fn bound(&mut self, holder: &Holder<'a>, role: &'a Object, scope: Scope<'a>) -> NodeIndex {
        let target = Target::Role {
            role: role.to_string(),
            namespace: (scope != Scope::Cluster).then(|| scope.namespace().to_owned()),
        };
        let key = Key::Bound(
            holder.user.clone(),
            target.clone(),
            holder.constraint.clone(),
        );
        self.node(key, |_| Node {
            target: Some(target),
            holder: Some(holder.with(role, scope)),
        })
    }

    fn choice(&mut self, choice: Choice<'a>) -> NodeIndex {
        let key = Key::Choice(choice.clone());
        if let Some(node) = self.nodes.get(&key) {
            return *node;
        }
        let node = self.node(key, |_| Node {
            target: None,
            holder: None,
        });
        let candidates = match &choice {
            Choice::Account(scope)
            | Choice::NamedAccount(scope, _)
            | Choice::PodAccount(scope)
            | Choice::Mounted(scope) => self.accounts_in(scope.namespace()),
            Choice::Person | Choice::Group => self.known.clone(),
        };
        for candidate in candidates {
            if self.can_fall_on(&choice, candidate) {
                self.edges.add_edge(node, candidate, None);
            }
        }
        node
    }

    /// The known ServiceAccounts of a namespace, or of all if it is empty.
    fn accounts_in(&self, namespace: &str) -> Vec<NodeIndex> {
        if !namespace.is_empty() {
            return self.accounts.get(namespace).cloned().unwrap_or_default();
        }
        let mut all: Vec<_> = self.accounts.values().flatten().copied().collect();
        all.sort_unstable();
        all
    }

    fn can_fall_on(&self, choice: &Choice<'a>, node: NodeIndex) -> bool {
        let Node {
            target,
            holder:
                Some(Holder {
                    user,
                    release,
                    bindings,
                    ..
                }),
        } = &self.edges[node]
        else {
            return false;
        };
        let is_group = matches!(target, Some(Target::Group(_)));
        match choice {
            Choice::Account(_) => true,
            Choice::NamedAccount(_, name) => {
                user.service_account().is_some_and(|(_, own)| own == name)
            }
            Choice::PodAccount(_) => !bindings.iter().all(|it| is_default(*release, it, user)),
            Choice::Mounted(_) => {
                (user.service_account()).is_some_and(|it| self.inventory.mounted.contains(&it))
            }
            Choice::Person => !is_group && user.service_account().is_none(),
            Choice::Group => is_group,
        }
    }
}

fn identity(subject: &Subject, binding: &Object) -> Target {
    let user = subject.user_name(&binding.namespace);
    user.map_or_else(|| Target::Group(subject.name.clone()), Target::User)
}
