//! The one place where precision is given up, so that the analysis ends.
//!
//! An object becomes "some object of its type", whose fields have what was written to any. A
//! constant becomes [`Atom::Lost`], and a call that needed it is listed. A function is never
//! widened, so no code goes unread.

use super::{Atom, Engine, Value};
use crate::go::syntax::Function;

/// A cell that has gathered more atoms than this, write by write, is widened.
const MAX_ATOMS: usize = 16;

/// The same for what tables and registries are made of: names, and objects that hold functions.
pub(super) const MAX_ENTRIES: usize = 64;

/// The most atoms that one write brings into a cell as they are.
pub(super) const MAX_ELEMENTS: usize = 256;

/// How many objects one expression makes. Any further ones are one object.
pub(super) const MAX_OBJECTS: usize = 128;

/// How many of them are told apart only by their scope.
pub(super) const MAX_COPIES: usize = 4;

/// A struct that lies deeper than this within others is widened, and so is a deeper slice of slices.
pub(super) const MAX_NESTING: usize = 6;
pub(super) const MAX_SLICE_NESTING: usize = 2;

/// A larger term is widened.
pub(super) const MAX_TERM_SIZE: usize = 24;

/// An operation that would have more results than this is widened.
pub(super) const MAX_RESULTS: usize = 16;

/// A context takes this many rows of tables one by one, and any further ones together.
pub(super) const MAX_ROWS: usize = 512;

/// Loops within each other take their rows one by one while the product of those is at most this.
pub(super) const MAX_NESTED_ROWS: usize = 192;

/// A cell with more names and addresses than this keeps none.
pub(super) const MAX_NAMES: usize = 24;
/// A namespace or a name with more alternatives than this is not known, nor is one of a larger term.
pub(super) const MAX_ALTERNATIVES: usize = 6;
pub(super) const MAX_NAME_SIZE: usize = 9;
/// How much syntax the exact contexts of one function may add up to, and how many there may be.
const SIZE_OF_CONTEXTS: usize = 8192;
const FEWEST_CONTEXTS: usize = 32;
const MOST_CONTEXTS: usize = 256;

/// How many of a function's contexts may differ in their objects and functions.
pub(super) fn object_contexts(function: &Function) -> usize {
    (SIZE_OF_CONTEXTS / function.size.max(1)).clamp(6, FEWEST_CONTEXTS)
}

/// How many more contexts a function may have that differ in their names and addresses.
pub(super) fn named_contexts(function: &Function) -> usize {
    (SIZE_OF_CONTEXTS / 8 / function.size.max(1)).clamp(2, FEWEST_CONTEXTS)
}

/// How much of its arguments tells a context from the function's others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Detail {
    Exact,
    /// Callers share a context whatever functions and objects of the program they pass.
    Values,
    /// Constants and settings are widened as well.
    Kinds,
    /// All further calls share one context.
    Nothing,
}

impl Detail {
    /// Each level, with how many contexts a function may have before it goes on to the next.
    pub(super) fn levels(function: &Function) -> [(Self, usize); 4] {
        let exact = (SIZE_OF_CONTEXTS / function.size.max(1)).clamp(FEWEST_CONTEXTS, MOST_CONTEXTS);
        [
            (Self::Exact, exact),
            (Self::Values, exact + exact / 4),
            (Self::Kinds, exact + exact / 2),
            (Self::Nothing, usize::MAX),
        ]
    }
}

impl<'a> Engine<'a> {
    /// Whether a cell that has gathered these atoms is to be widened.
    pub(super) fn is_too_many(&mut self, all: Value<'a>) -> bool {
        let all = self.without_names(all);
        if all.len() <= MAX_ATOMS {
            return false;
        }
        let (mut entries, mut others) = (0, 0);
        for atom in all
            .atoms()
            .filter(|atom| self.widen(*atom, true) != *atom)
            .collect::<Vec<_>>()
        {
            let is_entry = match self.innermost(atom) {
                Atom::Object(id) => self.objects.all[id].is_entry,
                inner => inner != atom && matches!(inner, Atom::Text(_)),
            };
            *(if is_entry { &mut entries } else { &mut others }) += 1;
        }
        entries > MAX_ENTRIES || others > MAX_ATOMS
    }

    pub(super) fn widen(&mut self, atom: Atom, with_objects: bool) -> Atom {
        match atom {
            Atom::Key(id) if with_objects && self.names_setting(id) => Atom::Data,
            Atom::Int(_) | Atom::Text(_) | Atom::Setting(_) => Atom::Lost,
            Atom::Pointer(_) if with_objects => Atom::Lost,
            Atom::Decoded(_, of) => Atom::Typed(of),
            Atom::Element(element) => {
                let widened = self.widen(self.values.elements[element], with_objects);
                self.element(widened)
            }
            // Neither a map nor an informer's handlers have a type to stand for the functions in them.
            Atom::Object(_) if self.is_handler(atom) => atom,
            Atom::Object(id)
                if with_objects && (!self.is_map(id) || self.objects.all[id].is_plain) =>
            {
                self.type_of(atom).map_or(Atom::Lost, Atom::Typed)
            }
            _ => atom,
        }
    }
}
