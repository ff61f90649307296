//! An object as a policy stores it.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxBuildHasher;

use crate::api::object::Key;
use crate::{Kind, Object, Rule};

/// A rule, by the role that it was written in.
#[derive(Clone, Debug)]
pub(super) struct Gathered {
    source: Arc<Object>,
    index: usize,
}

impl Gathered {
    pub(super) fn rule(&self) -> &Rule {
        &self.source.rules[self.index]
    }
}

/// A stored object. Aggregation refers to rules rather than copying them, so that many roles can
/// gather many rules in little memory, and each rule still knows where it was written.
#[derive(Debug)]
pub(crate) struct Entry {
    written: Arc<Object>,
    /// Replaces the written rules.
    gathered: Option<Arc<[Gathered]>>,
    /// The object with the gathered rules copied in, once somebody asks for it.
    whole: OnceLock<Box<Object>>,
    hash: OnceLock<u64>,
}

impl Entry {
    pub(super) fn new(mut object: Object) -> Self {
        object.apply_defaults();
        Self::of(Arc::new(object), None)
    }

    fn of(written: Arc<Object>, gathered: Option<Arc<[Gathered]>>) -> Self {
        Self {
            written,
            gathered,
            whole: OnceLock::new(),
            hash: OnceLock::new(),
        }
    }

    /// This role after the aggregation controller has found these rules for it, if that changes it.
    ///
    /// The controller owns what it writes, so finding nothing takes away gathered rules, and leaves
    /// written ones.
    pub(super) fn gathering(&self, rules: &Arc<[Gathered]>) -> Option<Self> {
        if !rules.is_empty() {
            return Some(Self::of(self.written.clone(), Some(rules.clone())));
        }
        self.gathered.as_ref()?;
        Some(Self::new(Object {
            rules: Vec::new(),
            ..Object::clone(&self.written)
        }))
    }

    /// The object, but for what aggregation has done to its rules.
    pub(crate) fn written(&self) -> &Object {
        &self.written
    }

    /// The object as the server would return it.
    pub(crate) fn object(&self) -> &Object {
        let Some(gathered) = &self.gathered else {
            return &self.written;
        };
        self.whole.get_or_init(|| {
            let mut whole = Object::clone(&self.written);
            whole.rules = self.rules().cloned().collect();
            whole.origin.rules = gathered
                .iter()
                .map(|rule| rule.source.origin.rule(rule.index).cloned())
                .collect();
            Box::new(whole)
        })
    }

    pub(super) fn key(&self) -> Key<'_> {
        self.written.key()
    }

    pub(super) fn scope(&self) -> (Kind, &str) {
        (self.written.kind, &self.written.namespace)
    }

    pub(super) fn aggregates(&self) -> bool {
        !self.written.selectors().is_empty()
    }

    pub(crate) fn rule_count(&self) -> usize {
        self.gathered
            .as_ref()
            .map_or(self.written.rules.len(), |gathered| gathered.len())
    }

    /// The role in which the rule at `index` was written, and its index there.
    pub(crate) fn source(&self, index: usize) -> (&Arc<Object>, usize) {
        match &self.gathered {
            Some(gathered) => (&gathered[index].source, gathered[index].index),
            None => (&self.written, index),
        }
    }

    /// The rules in effect.
    pub(crate) fn rules(&self) -> impl Iterator<Item = &Rule> {
        (0..self.rule_count()).map(|index| {
            let (source, index) = self.source(index);
            &source.rules[index]
        })
    }

    /// The rule at `index`, for another role to gather.
    pub(super) fn share(&self, index: usize) -> Gathered {
        let (source, index) = self.source(index);
        Gathered {
            source: source.clone(),
            index,
        }
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        // Aggregated rules can be removed later and written ones cannot, so equal rules of different origin
        // are different states.
        self.gathered.is_some() == other.gathered.is_some()
            && if Arc::ptr_eq(&self.written, &other.written) {
                self.rules().eq(other.rules())
            } else {
                self.object() == other.object()
            }
    }
}

impl Eq for Entry {}

impl Hash for Entry {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(
            *self
                .hash
                .get_or_init(|| FxBuildHasher.hash_one(self.object())),
        );
    }
}
