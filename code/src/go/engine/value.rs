//! What an expression may evaluate to.

use std::hash::{Hash, Hasher};
use std::ptr;

use bumpalo::Bump;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::contexts::CallableId;
use super::{AddressId, CellId, ObjectId, TypeId};
use crate::conditions::{Circuit, Guard, TermId};
use crate::go::library::HandleId;
use crate::go::syntax::Name;
use crate::table::{Interner, id};

/// A reference that is compared by address.
#[derive(Debug)]
pub(crate) struct Ref<'a, T: ?Sized>(pub &'a T);

impl<T: ?Sized> Clone for Ref<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Ref<'_, T> {}

impl<T: ?Sized> PartialEq for Ref<'_, T> {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.0, other.0)
    }
}

impl<T: ?Sized> Eq for Ref<'_, T> {}

impl<T: ?Sized> Hash for Ref<'_, T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        ptr::hash(self.0, state);
    }
}

id!(pub(crate) AtomId);

/// An error that is not `nil`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Failure {
    /// Where the call that gave it ends, if that call is in the present function.
    pub call: Option<u32>,
    /// Whether it is discovery's way to say that the cluster does not serve something.
    pub is_not_served: bool,
}

/// One possibility. A pointer to a struct is the same as that struct.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Atom {
    /// Anything, as it is only known when the program runs.
    Data,
    /// Anything, as it was widened.
    Lost,
    Nil,
    /// The zero value of a type that tells nothing more.
    Zero,
    /// The zero value of a type whose methods matter.
    Unset(TypeId),
    Bool(bool),
    Int(i32),
    Text(Name),
    Setting(TermId),
    /// A setting that is a struct of this type.
    Decoded(TermId, TypeId),
    Error(Failure),
    /// Some value of a type. It also stands for the type itself.
    Typed(TypeId),
    /// An API object that the program has made, and not read from the cluster.
    Built(TypeId, AddressId),
    /// An API object that was read from the cluster, other than that of an event.
    Found(TypeId, AddressId),
    /// An `ObjectMeta`, a `NamespacedName`, or anything else of which only an address is known.
    Key(AddressId),
    /// A string that is made from an event's namespace or name, a field of a `spec`, or at random.
    Name(TermId),
    /// A struct, a map or a channel that the program has made.
    Object(ObjectId),
    /// The address of a variable or a field that holds no struct.
    Pointer(CellId),
    /// A slice that has this element. A slice is the set of its elements, in no order.
    Element(AtomId),
    Function(CallableId),
    /// A library's function, variable or constant.
    Library(TypeId),
    Handle(HandleId),
}

impl Atom {
    pub(crate) const ERROR: Self = Self::Error(Failure {
        call: None,
        is_not_served: false,
    });

    pub(crate) fn text(text: &str) -> Self {
        Self::Text(text.into())
    }

    pub(crate) fn is_constant(self) -> bool {
        matches!(self, Self::Bool(_) | Self::Int(_) | Self::Text(_))
    }

    /// Whether it is the value of a variable that nothing has written.
    pub(crate) fn is_unset(self) -> bool {
        matches!(self, Self::Nil | Self::Zero | Self::Unset(_))
    }

    pub(crate) fn is_struct(self) -> bool {
        matches!(
            self,
            Self::Typed(_)
                | Self::Built(..)
                | Self::Found(..)
                | Self::Key(_)
                | Self::Decoded(..)
                | Self::Object(_)
                | Self::Handle(_)
        )
    }
}

/// An atom, and when it is there.
pub(crate) type Case = (Atom, Guard);
pub(crate) type Cases = SmallVec<[Case; 8]>;

/// A set of atoms. Each set is stored once, so values are cheap to copy and to compare.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Value<'a> {
    /// No atom has been seen.
    #[default]
    None,
    /// An atom that is always there.
    One(Atom),
    /// In the order of their atoms. The second reference keeps a value as small as an atom.
    Many(Ref<'a, &'a [Case]>),
}

impl From<Atom> for Value<'_> {
    fn from(atom: Atom) -> Self {
        Self::One(atom)
    }
}

impl<'a> Value<'a> {
    pub(crate) const DATA: Self = Self::One(Atom::Data);

    pub(crate) fn cases(self) -> impl Iterator<Item = Case> + Clone + use<'a> {
        let (one, many) = match self {
            Self::None => (None, &[][..]),
            Self::One(atom) => (Some((atom, Guard::TRUE)), &[][..]),
            Self::Many(cases) => (None, *cases.0),
        };
        one.into_iter().chain(many.iter().copied())
    }

    pub(crate) fn atoms(self) -> impl Iterator<Item = Atom> + Clone + use<'a> {
        self.cases().map(|(atom, _)| atom)
    }

    pub(crate) fn len(self) -> usize {
        match self {
            Self::None => 0,
            Self::One(_) => 1,
            Self::Many(cases) => cases.0.len(),
        }
    }

    pub(crate) fn is_empty(self) -> bool {
        self == Self::None
    }

    pub(crate) fn contains(self, atom: Atom) -> bool {
        match self {
            Self::Many(cases) => cases.0.binary_search_by(|(own, _)| own.cmp(&atom)).is_ok(),
            _ => self == Self::One(atom),
        }
    }

    pub(crate) fn or(self, other: impl Into<Self>) -> Self {
        if self.is_empty() { other.into() } else { self }
    }

    /// Its constant strings.
    pub(crate) fn texts(self) -> impl Iterator<Item = Name> + Clone + use<'a> {
        self.atoms().filter_map(|atom| match atom {
            Atom::Text(text) => Some(text),
            _ => None,
        })
    }

    /// Its string, if it can be no other.
    pub(crate) fn text(self) -> Option<Name> {
        self.texts().next().filter(|_| self.len() == 1)
    }

    pub(crate) fn objects(self) -> impl Iterator<Item = ObjectId> + Clone + use<'a> {
        self.atoms().filter_map(|atom| match atom {
            Atom::Object(object) => Some(object),
            _ => None,
        })
    }

    pub(crate) fn has_setting(self) -> bool {
        self.atoms()
            .any(|atom| matches!(atom, Atom::Setting(_) | Atom::Decoded(..)))
    }
}

/// Makes values.
pub(crate) struct Values<'a> {
    pub circuit: Circuit,
    /// What [`Atom::Element`] refers to.
    pub elements: Interner<AtomId, Atom>,
    arena: &'a Bump,
    known: FxHashMap<&'a [Case], &'a &'a [Case]>,
}

impl<'a> Values<'a> {
    pub(super) fn new(arena: &'a Bump) -> Self {
        Self {
            circuit: Circuit::new(),
            elements: Interner::default(),
            arena,
            known: FxHashMap::default(),
        }
    }

    /// The value with these cases.
    pub(crate) fn of(&mut self, cases: impl IntoIterator<Item = Case>) -> Value<'a> {
        let mut cases = Cases::from_iter(cases.into_iter().filter(|case| case.1 != Guard::FALSE));
        if let [(atom, Guard::TRUE)] = cases[..] {
            return Value::One(atom);
        }
        cases.sort_by_key(|(atom, _)| *atom);
        cases.dedup_by(|(atom, guard), (earlier, both)| {
            if atom == earlier {
                *both = self.circuit.or(*both, *guard);
            }
            atom == earlier
        });
        match cases[..] {
            [] => Value::None,
            [(atom, Guard::TRUE)] => Value::One(atom),
            _ => Value::Many(Ref(self.known.get(&cases[..]).copied().unwrap_or_else(
                || {
                    let stored = &*self.arena.alloc(&*self.arena.alloc_slice_copy(&cases));
                    self.known.insert(stored, stored);
                    stored
                },
            ))),
        }
    }

    /// The value with these atoms, each always there.
    pub(crate) fn set(&mut self, atoms: impl IntoIterator<Item = Atom>) -> Value<'a> {
        self.of(atoms.into_iter().map(|atom| (atom, Guard::TRUE)))
    }

    pub(crate) fn join(&mut self, first: Value<'a>, second: Value<'a>) -> Value<'a> {
        if first == second || second.is_empty() {
            return first;
        } else if first.is_empty() {
            return second;
        } else if !self.circuit.is_on && second.atoms().all(|atom| first.contains(atom)) {
            return first;
        }
        self.of(first.cases().chain(second.cases()))
    }

    pub(crate) fn join_all(&mut self, values: &[Value<'a>]) -> Value<'a> {
        match values {
            [only] => *only,
            _ => self.of(values.iter().flat_map(|value| value.cases())),
        }
    }

    pub(crate) fn filter(&mut self, value: Value<'a>, keeps: impl Fn(Atom) -> bool) -> Value<'a> {
        if value.atoms().all(&keeps) {
            return value;
        }
        self.of(value.cases().filter(|(atom, _)| keeps(*atom)))
    }

    /// The value, but only where `guard` holds.
    pub(crate) fn gate(&mut self, value: Value<'a>, guard: Guard) -> Value<'a> {
        if guard == Guard::TRUE {
            return value;
        }
        let gated = value
            .cases()
            .map(|(atom, own)| (atom, self.circuit.and(guard, own)));
        let gated = Cases::from_iter(gated);
        self.of(gated)
    }

    /// When the value has an atom of which `is_meant` holds.
    pub(crate) fn when(&mut self, value: Value<'a>, is_meant: impl Fn(Atom) -> bool) -> Guard {
        let meant = value.cases().filter(|(atom, _)| is_meant(*atom));
        meant.fold(Guard::FALSE, |any, (_, guard)| self.circuit.or(any, guard))
    }
}
