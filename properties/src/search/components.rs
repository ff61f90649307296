//! Strongly connected components, by Tarjan's algorithm (1972) without recursion.
//!
//! petgraph's Tarjan recurses, and its Kosaraju needs the reverse edges and a vector for each
//! component, where nearly all of ours are single states. The tests hold this one to that one.

use std::ops::Range;

use super::Node;

const UNSEEN: u32 = 0;
const FINISHED: u32 = u32::MAX;

/// Visits each component of the graph on `nodes`. Edges that leave `nodes` are ignored.
pub(crate) fn for_each<I: Iterator<Item = Node>>(
    nodes: Range<Node>,
    successors: impl Fn(Node) -> I,
    mut visit: impl FnMut(&mut [Node]),
) {
    let slot = |node: Node| (node - nodes.start) as usize;
    // Each node's low-link: the lowest position on `open`, counted from one, that it is known to reach.
    let mut lowest = vec![UNSEEN; nodes.len()];
    let mut open: Vec<Node> = Vec::new();
    let mut path: Vec<(Node, u32, I)> = Vec::new();

    // Most edges lead to later nodes, so starting from the last node keeps most searches short.
    for root in nodes.clone().rev() {
        let mut entered = Some(root).filter(|root| lowest[slot(*root)] == UNSEEN);
        loop {
            if let Some(node) = entered.take() {
                open.push(node);
                lowest[slot(node)] = open.len() as u32;
                path.push((node, open.len() as u32, successors(node)));
            }
            let Some((node, place, targets)) = path.last_mut() else {
                break;
            };
            let (node, place) = (*node, *place);
            for target in targets.filter(|target| nodes.contains(target)) {
                if lowest[slot(target)] == UNSEEN {
                    entered = Some(target);
                    break;
                }
                lowest[slot(node)] = lowest[slot(node)].min(lowest[slot(target)]);
            }
            if entered.is_some() {
                continue;
            }
            path.pop();
            if lowest[slot(node)] == place {
                let members = &mut open[place as usize - 1..];
                members
                    .iter()
                    .for_each(|member| lowest[slot(*member)] = FINISHED);
                visit(members);
                open.truncate(place as usize - 1);
            } else if let Some((parent, ..)) = path.last() {
                lowest[slot(*parent)] = lowest[slot(*parent)].min(lowest[slot(node)]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use petgraph::graph::DiGraph;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn ours(nodes: Range<Node>, edges: &[(Node, Node)]) -> BTreeSet<BTreeSet<Node>> {
        let successors = |node| {
            edges
                .iter()
                .filter(move |(from, _)| *from == node)
                .map(|(_, to)| *to)
        };
        let mut components = BTreeSet::new();
        for_each(nodes, successors, |members| {
            assert!(components.insert(members.iter().copied().collect()))
        });
        components
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn agrees_with_petgraph(edges in prop::collection::vec((0..16_u32, 0..16_u32), 0..40)) {
            let nodes = 2..14;
            let inner = edges.iter().filter(|(from, to)| nodes.contains(from) && nodes.contains(to));
            let graph = DiGraph::<(), ()>::from_edges(inner.chain(&[(15, 15)]));
            let theirs = petgraph::algo::kosaraju_scc(&graph)
                .into_iter()
                .map(|members| members.into_iter().map(|node| node.index() as Node).collect::<BTreeSet<_>>())
                .filter(|members| members.iter().all(|node| nodes.contains(node)));
            prop_assert_eq!(ours(nodes.clone(), &edges), theirs.collect::<BTreeSet<_>>());
        }
    }

    #[test]
    fn a_long_cycle_needs_no_deep_stack() {
        const SIZE: Node = 500_000;
        let mut sizes = Vec::new();
        for_each(
            0..SIZE,
            |node| std::iter::once((node + 1) % SIZE),
            |members| sizes.push(members.len()),
        );
        assert_eq!(sizes, [SIZE as usize]);
    }
}
