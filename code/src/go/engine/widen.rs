//! The one place where precision is given up, so that the analysis ends.
//!
//! An object becomes "some object of its type", whose fields have what was written to any. A
//! constant becomes [`Atom::Lost`], and a call that needed it is listed. A function is never
//! widened, so no code goes unread.

use super::{Atom, Engine};
use crate::go::syntax::Function;

/// A cell with this many atoms widens each further one.
pub(super) const MAX_ATOMS: usize = 160;

/// What is nested deeper than this is widened: slices of slices, and structs within structs.
pub(super) const MAX_NESTING: usize = 6;

/// A larger term is widened.
pub(super) const MAX_TERM_SIZE: usize = 32;

/// A context takes this many rows of tables one by one, and any further ones together.
pub(super) const MAX_ROWS: usize = 512;

/// How much syntax the exact contexts of one function may add up to, and how many there may be.
const SIZE_OF_CONTEXTS: usize = 8192;
const FEWEST_CONTEXTS: usize = 32;
const MOST_CONTEXTS: usize = 512;

/// How much of its arguments tells a context from the function's others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Detail {
    Exact,
    /// Constants and settings are widened.
    Objects,
    /// Objects are widened too.
    Types,
    /// All further calls share one context.
    Nothing,
}

impl Detail {
    /// Each level, with how many contexts a function may have before it goes on to the next.
    pub(super) fn levels(function: &Function) -> [(Self, usize); 4] {
        let exact = (SIZE_OF_CONTEXTS / function.size.max(1)).clamp(FEWEST_CONTEXTS, MOST_CONTEXTS);
        [
            (Self::Exact, exact),
            (Self::Objects, 2 * exact),
            (Self::Types, 3 * exact),
            (Self::Nothing, usize::MAX),
        ]
    }
}

impl Engine<'_> {
    pub(super) fn widen(&mut self, atom: Atom, detail: Detail) -> Atom {
        match atom {
            _ if detail == Detail::Exact => atom,
            Atom::Int(_) | Atom::Text(_) | Atom::Setting(_) => Atom::Lost,
            Atom::Decoded(_, of) => Atom::Typed(of),
            Atom::Element(element) => {
                let widened = self.widen(self.values.elements[element], detail);
                self.element(widened)
            }
            // A map has no type to stand for it, and may hold functions.
            Atom::Object(id)
                if detail != Detail::Objects && self.heap.object(id).missing.is_none() =>
            {
                self.type_of(atom).map_or(Atom::Lost, Atom::Typed)
            }
            _ => atom,
        }
    }
}
