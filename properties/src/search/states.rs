//! The states seen so far, numbered in the order of their discovery.
//!
//! Whole states are kept and compared: a collision of fingerprints could be a false proof.

use std::hash::{BuildHasher, Hash};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// The number of a state.
pub(crate) type Node = u32;

/// How many recent lookups are remembered. They should fit in a core's own cache.
const RECENT: usize = 1 << 15;

pub(crate) struct States<T> {
    all: Vec<T>,
    numbers: HashTable<Node>,
    /// Part of a hash, and the last state looked up with it. A breadth-first search mostly meets
    /// a state again soon, and finding it here saves two trips to main memory.
    recent: Vec<(u32, Node)>,
}

impl<T: Clone + Eq + Hash> States<T> {
    pub(crate) fn new() -> Self {
        Self {
            all: Vec::new(),
            numbers: HashTable::new(),
            recent: vec![(0, 0); RECENT],
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.all.len()
    }

    #[inline]
    pub(crate) fn get(&self, node: Node) -> &T {
        &self.all[node as usize]
    }

    /// The number of `state`. If it is new, that is the next one.
    #[inline]
    pub(crate) fn number(&mut self, state: &T) -> Node {
        let hash = FxBuildHasher.hash_one(state);
        let (place, tag) = (hash as usize % RECENT, (hash >> 32) as u32);
        let (known_tag, node) = self.recent[place];
        if known_tag == tag && self.all.get(node as usize) == Some(state) {
            return node;
        }
        let known = self.numbers.find(hash, |node| self.get(*node) == state);
        let node = known.copied().unwrap_or_else(|| self.add(hash, state));
        self.recent[place] = (tag, node);
        node
    }

    fn add(&mut self, hash: u64, state: &T) -> Node {
        let rehash = |node: &Node| FxBuildHasher.hash_one(&self.all[*node as usize]);
        if self.numbers.len() == self.numbers.capacity() {
            // Rebuild the table by hand, reading the states in memory order. Its own resize would read them
            // in hash order, which misses the cache.
            self.numbers = HashTable::with_capacity(2 * self.all.len() + 1);
            for node in 0..self.all.len() as Node {
                self.numbers.insert_unique(rehash(&node), node, rehash);
            }
        }
        let node = self.all.len() as Node;
        self.numbers.insert_unique(hash, node, rehash);
        self.all.push(state.clone());
        node
    }
}

#[cfg(test)]
mod tests {
    use std::hash::Hasher;

    use super::*;

    #[derive(Clone, PartialEq, Eq)]
    struct Colliding(u32);

    impl Hash for Colliding {
        fn hash<H: Hasher>(&self, hasher: &mut H) {
            hasher.write_u32(self.0 % 3);
        }
    }

    #[test]
    fn states_with_the_same_hash_stay_apart() {
        let mut states = States::new();
        for value in (0..200).chain((0..200).rev()) {
            assert_eq!(states.number(&Colliding(value)), value);
        }
        assert_eq!(states.len(), 200);
    }
}
