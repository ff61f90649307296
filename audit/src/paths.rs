//! What each identity could turn its grants into, as shortest paths in a graph of identities.

mod graph;

use std::collections::{BTreeMap, BTreeSet};

use petgraph::algo::{astar, dijkstra};
use petgraph::graph::{EdgeReference, NodeIndex};
use petgraph::visit::{EdgeFiltered, EdgeRef};
use rbacproof_rbac::{Catalog, Policy, User};
use rustc_hash::FxHashSet;

use self::graph::Graph;
use super::holder::{Holder, Scope, everything};
use super::inventory::Inventory;
use super::moves::{Gain, Move, powers};
use super::{Finding, Hop, Means, Substance, Target, Technique};

/// The cost of a move that has a precondition. It is high, so that any unconditional path is shorter.
const ASSUMING: u32 = 1000;

/// With more accounts of one namespace in reach of one move, they are one finding. Each of them could else name all the others.
const MANY_ACCOUNTS: usize = 20;

type Edge<'g, 'a> = EdgeReference<'g, Option<Move<'a>>>;

/// For each identity and each kind of first move: the way to cluster-admin, or if there is none, to
/// each thing that the identity lacks.
pub(crate) fn findings<'u>(
    policy: &Policy,
    inventory: &Inventory,
    actors: impl IntoIterator<Item = &'u User>,
) -> Vec<Finding> {
    let graph = Graph::new(policy, inventory, actors);
    let mut findings = Vec::new();
    for &start in &graph.named {
        let node = &graph.edges[start];
        let (Some(identity), Some(holder)) = (&node.target, &node.holder) else {
            continue;
        };
        let mut paths = Vec::new();
        if holder.can(everything(), Scope::Cluster).is_none() {
            for it in powers::moves(holder).iter().filter(|it| is_own(holder, it)) {
                if let Gain::Target(target) = &it.gain {
                    paths.push(vec![it.to(target.clone())]);
                }
            }
        }
        let moves = graph
            .edges
            .edges(start)
            .filter_map(|it| it.weight().as_ref());
        let moves = moves.filter(|it| is_own(holder, it));
        for technique in moves.map(|it| it.technique).collect::<BTreeSet<_>>() {
            let walk = Walk {
                graph: &graph,
                policy,
                start,
                holder,
                technique,
            };
            paths.extend(walk.paths());
        }
        findings.extend(paths.into_iter().filter_map(|hops| {
            let (user, end) = (identity.id(), hops.last()?.target.id());
            Some(Finding {
                id: format!("{}/{user}/{end}", hops.first()?.technique.name()),
                user,
                substance: Substance::Escalation(hops),
            })
        }));
    }
    findings
}

/// Whether the move takes more than the default policy gives the identity.
fn is_own(holder: &Holder<'_>, it: &Move<'_>) -> bool {
    let bootstrap = holder.release.policy();
    let mut means = it.means.iter();
    means.any(|means| !bootstrap.allows(&holder.user, &means.request))
}

fn cost(edge: Edge<'_, '_>) -> u32 {
    match edge.weight() {
        None => 0,
        Some(it) if it.assumes.is_some() => ASSUMING,
        Some(_) => 1,
    }
}

/// The paths from one identity that begin with one kind of move.
struct Walk<'g, 'a> {
    graph: &'g Graph<'a>,
    policy: &'a Policy,
    start: NodeIndex,
    holder: &'g Holder<'a>,
    technique: Technique,
}

impl Walk<'_, '_> {
    fn may_take(&self, edge: Edge<'_, '_>) -> bool {
        let may_begin = |it: &Move<'_>| it.technique == self.technique && is_own(self.holder, it);
        edge.target() != self.start
            && (edge.source() != self.start || edge.weight().as_ref().is_some_and(may_begin))
    }

    fn paths(&self) -> Vec<Vec<Hop>> {
        let edges = &self.graph.edges;
        let open = EdgeFiltered::from_fn(edges, |edge| self.may_take(edge));
        let path_to = |is_end: &dyn Fn(NodeIndex) -> bool| {
            let (_, nodes) = astar(&open, self.start, is_end, cost, |_| 0)?;
            Some(self.hops(&nodes))
        };
        let is_admin = |node: NodeIndex| edges[node].target == Some(Target::ClusterAdmin);
        if let Some(path) = path_to(&is_admin) {
            return vec![path];
        }
        let costs = dijkstra(&open, self.start, None, cost);
        let mut ends = Vec::from_iter(costs.keys().copied().filter(|end| *end != self.start));
        ends.sort_unstable();
        let folded = self.fold_accounts(&mut ends, |end| costs[&end] == 1);
        ends.retain(|end| self.gains_at(*end));
        // An identity may be reached both with and without a constraint. The unconstrained one counts.
        let is_constrained = |end: NodeIndex| {
            edges[end]
                .holder
                .as_ref()
                .is_some_and(|it| it.constraint.is_some())
        };
        ends.sort_unstable_by_key(|end| (is_constrained(*end), *end));
        let mut seen = FxHashSet::default();
        ends.retain(|end| seen.insert(&edges[*end].target) || !is_constrained(*end));
        let to_many = folded.into_iter().filter_map(|(namespace, end)| {
            let mut hops = path_to(&|node| node == end)?;
            hops.last_mut()?.target = Target::Accounts(namespace);
            Some(hops)
        });
        let paths = ends
            .into_iter()
            .filter_map(|end| path_to(&|node| node == end));
        to_many.chain(paths).collect()
    }

    /// Takes out of `ends` the accounts that are near, in each namespace that has many of them. Gives those namespaces, each with an example.
    fn fold_accounts(
        &self,
        ends: &mut Vec<NodeIndex>,
        is_near: impl Fn(NodeIndex) -> bool,
    ) -> Vec<(String, NodeIndex)> {
        let mut near = BTreeMap::<&str, Vec<_>>::new();
        for &end in ends.iter().filter(|it| is_near(**it)) {
            let node = &self.graph.edges[end];
            if let (Some(Target::User(_)), Some(holder)) = (&node.target, &node.holder)
                && let (Some((namespace, _)), None) =
                    (holder.user.service_account(), &holder.constraint)
            {
                near.entry(namespace).or_default().push(end);
            }
        }
        let (mut folded, mut gone) = (Vec::new(), FxHashSet::default());
        for (namespace, accounts) in near.into_iter().filter(|(_, it)| it.len() > MANY_ACCOUNTS) {
            let gains = Vec::from_iter(
                accounts
                    .iter()
                    .copied()
                    .filter(|it| self.gains_at(*it))
                    .take(MANY_ACCOUNTS + 1),
            );
            if gains.len() > MANY_ACCOUNTS {
                folded.push((namespace.to_owned(), gains[0]));
                gone.extend(accounts);
            }
        }
        ends.retain(|it| !gone.contains(it));
        folded
    }

    /// Whether the node has a permission that neither the starting identity nor every ServiceAccount holds.
    fn gains_at(&self, node: NodeIndex) -> bool {
        let node = &self.graph.edges[node];
        match (&node.target, &node.holder) {
            (Some(Target::NamespaceAdmin(namespace)), _) if !namespace.is_empty() => {
                let scope = Scope::Namespace(namespace);
                (self.holder.can(everything(), scope)).is_none()
            }
            (target, None) => target.is_some(),
            (_, Some(other)) => {
                let (bootstrap, user) = (self.holder.release.policy(), &self.holder.user);
                let anybody = User::named("system:serviceaccount:any:any");
                // A role that was bound on the way is held without constraint, even if it was bound while
                // impersonating.
                let is_bound = matches!(node.target, Some(Target::Role { .. }));
                if let Some(constraint) = other.constraint.as_ref().filter(|_| !is_bound) {
                    let mut calls = other.held.iter().flat_map(|it| constraint.shared_with(it));
                    return calls.any(|it| {
                        !self.policy.allows(user, &it) && !bootstrap.allows(&anybody, &it)
                    });
                }
                // Most rules are held word for word, which is quick to see.
                let mut distinct = other.held.iter().filter(|held| !self.holder.has_same(held));
                distinct.any(|held| {
                    let rules = std::slice::from_ref(held.rule);
                    let lacks = self.policy.uncovered(user, held.scope.namespace(), rules);
                    lacks.iter().any(|it| !bootstrap.allows(&anybody, it))
                })
            }
        }
    }

    fn hops(&self, nodes: &[NodeIndex]) -> Vec<Hop> {
        let edges = &self.graph.edges;
        let hop = |(index, pair): (usize, &[NodeIndex])| {
            let between = edges.edges_connecting(pair[0], pair[1]);
            let between = between.filter(|edge| self.may_take(*edge));
            let it = between.min_by_key(|edge| (cost(*edge), edge.id()))?;
            let it = it.weight().as_ref()?;
            let mut ahead = nodes[index + 1..].iter();
            let target = ahead.find_map(|node| edges[*node].target.clone())?;
            Some(it.to(target))
        };
        nodes.windows(2).enumerate().filter_map(hop).collect()
    }
}

impl Move<'_> {
    /// The move as it is made to get to `target`. A choice of ServiceAccount settles the namespace.
    fn to(&self, target: Target) -> Hop {
        let mut means = self.means.clone();
        if let (Gain::Any(_), Target::User(name)) = (&self.gain, &target)
            && let Some((namespace, _)) = User::named(name).service_account()
        {
            let catalog = Catalog::shared();
            for Means { request, .. } in &mut means {
                let resource = catalog.get(&request.api_group, request.base_resource());
                if resource.is_some_and(|resource| resource.namespaced) {
                    namespace.clone_into(&mut request.namespace);
                }
            }
        }
        Hop {
            technique: self.technique,
            means,
            role: self.role.clone(),
            assumes: self.assumes,
            target,
        }
    }
}
