//! A state, packed into a few words, and conditions on it.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

/// Where every task stands, which objects exist, and which RBAC policy is in force.
///
/// A state means something only to the [`Model`](crate::Model) that it came from.
#[derive(Debug)]
pub struct State(SmallVec<[u64; 3]>);

// These three are the checker's inner loop. The derived ones go through `Extend`, `memcmp` and a
// length prefix, none of which pays off for two or three words.
impl Clone for State {
    #[inline]
    fn clone(&self) -> Self {
        match *self.0.as_slice() {
            [a] => Self(SmallVec::from_buf_and_len([a, 0, 0], 1)),
            [a, b] => Self(SmallVec::from_buf_and_len([a, b, 0], 2)),
            ref words => Self(SmallVec::from_slice(words)),
        }
    }

    #[inline]
    fn clone_from(&mut self, source: &Self) {
        match (self.0.as_mut_slice(), source.0.as_slice()) {
            ([a], [x]) => *a = *x,
            ([a, b], [x, y]) => (*a, *b) = (*x, *y),
            (ours, theirs) if ours.len() == theirs.len() => ours.copy_from_slice(theirs),
            _ => *self = source.clone(),
        }
    }
}

impl PartialEq for State {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.0.iter().eq(&other.0)
    }
}

impl Eq for State {}

impl Hash for State {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.iter().for_each(|word| hasher.write_u64(*word));
    }
}

impl State {
    #[inline]
    pub(crate) fn get(&self, field: Field) -> usize {
        ((self.0[field.word] >> field.shift) & field.mask) as usize
    }

    #[inline]
    pub(crate) fn is_set(&self, field: Field) -> bool {
        self.get(field) != 0
    }

    #[inline]
    pub(crate) fn set(&mut self, field: Field, value: usize) {
        debug_assert!(value as u64 <= field.mask);
        let word = &mut self.0[field.word];
        *word = (*word & !(field.mask << field.shift)) | ((value as u64) << field.shift);
    }

    /// Sets each bit that is set in both `earlier` and `mask`.
    #[inline]
    pub(crate) fn keep(&mut self, earlier: &Self, mask: &Self) {
        for ((word, earlier), mask) in self.0.iter_mut().zip(&earlier.0).zip(&mask.0) {
            *word |= earlier & mask;
        }
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + usize::from(self.0.spilled()) * size_of_val(self.0.as_slice())
    }
}

/// Numbered things, found by the words that hold their fields.
#[derive(Clone, Debug, Default)]
pub(crate) struct ByWord(Vec<Vec<usize>>);

impl ByWord {
    pub(crate) fn add(&mut self, number: usize, field: Field) {
        if self.0.len() <= field.word {
            self.0.resize(field.word + 1, Vec::new());
        }
        self.0[field.word].push(number);
    }

    /// At least those with a field in which the two states differ.
    pub(crate) fn differing(&self, a: &State, b: &State) -> BTreeSet<usize> {
        let words = self.0.iter().zip(a.0.iter().zip(&b.0));
        let changed = words.filter(|(_, (a, b))| a != b);
        changed.flat_map(|(numbers, _)| numbers).copied().collect()
    }
}

/// Some fields of a state: the words that hold them, each with a mask. A packed state has only those.
pub(crate) struct Packing(Vec<(usize, u64)>);

impl Packing {
    pub(crate) fn of(fields: impl IntoIterator<Item = Field>) -> Self {
        let mut masks = BTreeMap::<usize, u64>::new();
        for field in fields {
            *masks.entry(field.word).or_default() |= field.mask << field.shift;
        }
        Self(masks.into_iter().collect())
    }

    /// The packed state in which just the bits of `fields` are set, if there are any.
    pub(crate) fn mask(&self, fields: impl IntoIterator<Item = Field>) -> Option<State> {
        let mut mask = None;
        for field in fields {
            let place = self
                .0
                .binary_search_by_key(&field.word, |(word, _)| *word)
                .ok()?;
            mask.get_or_insert_with(|| self.blank()).0[place] |= field.mask << field.shift;
        }
        mask
    }

    pub(crate) fn blank(&self) -> State {
        State(SmallVec::from_elem(0, self.0.len()))
    }

    #[inline]
    pub(crate) fn pack(&self, whole: &State, packed: &mut State) {
        for (word, (place, mask)) in packed.0.iter_mut().zip(&self.0) {
            *word = whole.0[*place] & mask;
        }
    }

    #[inline]
    pub(crate) fn unpack(&self, packed: &State, whole: &mut State) {
        for (word, (place, _)) in packed.0.iter().zip(&self.0) {
            whole.0[*place] = *word;
        }
    }
}

/// The bits of a state that hold one small number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Field {
    word: usize,
    shift: u32,
    mask: u64,
}

impl Field {
    /// The largest number that fits.
    pub(crate) fn largest(self) -> usize {
        self.mask as usize
    }
}

/// The number of the [`Snapshot`](crate::machine::snapshot::Snapshot) in force.
pub(crate) const SNAPSHOT: Field = Field {
    word: 0,
    shift: 0,
    mask: u32::MAX as u64,
};

/// Hands out fields, and gathers their first values into the initial state.
pub(crate) struct Layout {
    initial: State,
    used_bits: u32,
    pub fields: Vec<Field>,
}

impl Layout {
    pub(crate) fn new() -> Self {
        Self {
            initial: State(SmallVec::from_slice(&[0])),
            fields: Vec::new(),
            used_bits: SNAPSHOT.mask.count_ones(),
        }
    }

    /// A field for the numbers from zero to `max`.
    pub(crate) fn field(&mut self, max: usize, initial: usize) -> Field {
        let bits = max.max(1).ilog2() + 1;
        if self.used_bits + bits > u64::BITS {
            self.initial.0.push(0);
            self.used_bits = 0;
        }
        let mask = u64::MAX >> (u64::BITS - bits);
        let field = Field {
            word: self.initial.0.len() - 1,
            shift: self.used_bits,
            mask,
        };
        self.used_bits += bits;
        self.initial.set(field, initial);
        self.fields.push(field);
        field
    }

    /// Whether `test` holds at first.
    pub(crate) fn holds(&self, test: &Test) -> bool {
        test.holds(&self.initial)
    }

    pub(crate) fn finish(self) -> State {
        self.initial
    }
}

/// A condition on the fields of a state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Test {
    Constant(bool),
    Is(Field, usize),
    Not(Box<Test>),
    All(Vec<Test>),
    Any(Vec<Test>),
}

impl Test {
    pub(crate) const TRUE: Self = Self::Constant(true);

    pub(crate) fn all(mut parts: Vec<Self>) -> Self {
        if parts.contains(&Self::Constant(false)) {
            return Self::Constant(false);
        }
        parts.retain(|part| *part != Self::TRUE);
        match parts.len() {
            0 | 1 => parts.pop().unwrap_or(Self::TRUE),
            _ => Self::All(parts),
        }
    }

    pub(crate) fn any(mut parts: Vec<Self>) -> Self {
        match parts.len() {
            0 | 1 => parts.pop().unwrap_or(Self::Constant(false)),
            _ => Self::Any(parts),
        }
    }

    /// The test that this one comes out as `value`.
    pub(crate) fn equals(self, value: bool) -> Self {
        if value { self } else { self.negated() }
    }

    pub(crate) fn negated(self) -> Self {
        match self {
            Self::Constant(value) => Self::Constant(!value),
            test => Self::Not(Box::new(test)),
        }
    }

    #[inline]
    pub(crate) fn holds(&self, state: &State) -> bool {
        match self {
            Self::Constant(value) => *value,
            Self::Is(field, value) => state.get(*field) == *value,
            compound => compound.compound_holds(state),
        }
    }

    /// Apart from [`Self::holds`], so that the recursion does not stop that from being inlined.
    fn compound_holds(&self, state: &State) -> bool {
        match self {
            Self::Not(inner) => !inner.holds(state),
            Self::All(parts) => parts.iter().all(|part| part.holds(state)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(state)),
            simple => simple.holds(state),
        }
    }

    /// Each comparison in the test, and whether it stands under no negation.
    pub(crate) fn literals(&self) -> Vec<(Field, usize, bool)> {
        match self {
            Self::Constant(_) => Vec::new(),
            Self::Is(field, value) => vec![(*field, *value, true)],
            Self::Not(inner) => inner
                .literals()
                .into_iter()
                .map(|(field, value, _)| (field, value, false))
                .collect(),
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::literals).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_do_not_overlap_across_words() {
        let mut layout = Layout::new();
        let fields: Vec<_> = (1..200).map(|max| (layout.field(max, max), max)).collect();
        let mut state = layout.finish();
        state.set(SNAPSHOT, u32::MAX as usize);
        for (field, max) in &fields {
            assert_eq!(state.get(*field), *max);
            state.set(*field, 0);
            assert_eq!(state.get(*field), 0);
        }
        assert_eq!(state.get(SNAPSHOT), u32::MAX as usize);
    }
}
