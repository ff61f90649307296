//! What an expression may evaluate to.

use std::hash::{Hash, Hasher};
use std::{mem, ops, ptr};

use bumpalo::Bump;
use rustc_hash::{FxHashMap, FxHashSet};

use super::ObjectId;
use crate::go::code::Imported;
use crate::go::library::{self, Handle};
use crate::go::syntax::{Shape, TypeDeclaration};

/// A value with more constants than this is taken to be any.
const MAX_CONSTANTS: usize = 24;
/// The most possibilities in a value, and rows in a list. The rest are unknown.
pub(super) const MAX_SIZE: usize = 128;
/// A join that takes no more than this is not worth remembering.
const FEW_COMPARISONS: usize = 8;
/// Handling this many atoms takes about as long as reading an expression.
const ATOMS_PER_EXPRESSION: usize = 32;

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

/// A type that has a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Named<'a> {
    Own(Ref<'a, TypeDeclaration>),
    /// With the path of its package.
    Library(&'a str, &'a str),
}

impl Named<'_> {
    /// Whether this is an API object, or a part of one, whose fields matter to no call. A struct with tags is such.
    pub(super) fn is_data(self) -> bool {
        match self {
            Self::Own(declared) => {
                matches!(&declared.0.shape, Shape::Struct(fields) if fields.iter().any(|field| field.is_tagged))
            }
            Self::Library(package, _) => library::holds_only_data(package),
        }
    }
}

/// A flag, an environment variable, or what was computed from one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Setting<'a> {
    /// `--leader-elect` or `$WATCH_NAMESPACE`; empty if it has no known name.
    pub name: &'a str,
    /// What it is in this install.
    pub value: Value<'a>,
}

/// One possibility. A pointer is the same as what it points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Atom<'a> {
    Unknown,
    Nil,
    Bool(bool),
    Int(i64),
    Text(&'a str),
    Setting(Setting<'a>),
    /// Some value of a type. It also stands for the type itself.
    Typed(Named<'a>),
    /// A struct, a map or a channel that the program made.
    Object(ObjectId),
    /// A slice with just these elements, in this order.
    List(&'a [Value<'a>]),
    /// A slice or a map with any number of each of these elements.
    Rows(&'a [Value<'a>]),
    /// Several results of a call.
    Tuple(&'a [Value<'a>]),
    /// A position in `Run::callables`.
    Function(usize),
    Package(Ref<'a, Imported>),
    /// A library's function, type, variable or constant, with the path of its package.
    Library(&'a str, &'a str),
    Handle(Handle<'a>),
}

impl<'a> Atom<'a> {
    pub(crate) fn is_constant(&self) -> bool {
        matches!(
            self,
            Self::Nil | Self::Bool(_) | Self::Int(_) | Self::Text(_)
        )
    }

    pub(crate) fn rows(&self) -> Option<&'a [Value<'a>]> {
        match self {
            Self::List(rows) | Self::Rows(rows) => Some(rows),
            _ => None,
        }
    }
}

/// A set of possibilities. Each is stored once, so values are copied and compared as addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Value<'a>(Ref<'a, [Atom<'a>]>);

static COMMON: [Atom<'static>; 2] = [Atom::Unknown, Atom::Nil];

impl<'a> Value<'a> {
    /// No value has been seen.
    pub(crate) fn none() -> Self {
        Self(Ref(&COMMON[..0]))
    }

    pub(crate) fn unknown() -> Self {
        Self(Ref(&COMMON[..1]))
    }

    pub(crate) fn nil() -> Self {
        Self(Ref(&COMMON[1..]))
    }

    pub(crate) fn atoms(self) -> impl Iterator<Item = Atom<'a>> + Clone {
        self.0.0.iter().copied()
    }

    pub(crate) fn or(self, other: Self) -> Self {
        if self.is_empty() { other } else { self }
    }

    /// Its constant texts.
    pub(crate) fn texts(self) -> impl Iterator<Item = &'a str> + Clone {
        self.atoms().filter_map(|atom| match atom {
            Atom::Text(text) => Some(text),
            _ => None,
        })
    }

    /// Its text, if it can be no other.
    pub(crate) fn text(self) -> Option<&'a str> {
        self.texts().next().filter(|_| self.len() == 1)
    }

    pub(crate) fn objects(self) -> impl Iterator<Item = ObjectId> + Clone {
        self.atoms().filter_map(|atom| match atom {
            Atom::Object(object) => Some(object),
            _ => None,
        })
    }

    pub(crate) fn handles(self) -> impl Iterator<Item = Handle<'a>> + Clone {
        self.atoms().filter_map(|atom| match atom {
            Atom::Handle(handle) => Some(handle),
            _ => None,
        })
    }

    pub(crate) fn settings(self) -> impl Iterator<Item = Setting<'a>> + Clone {
        self.atoms().filter_map(|atom| match atom {
            Atom::Setting(setting) => Some(setting),
            _ => None,
        })
    }

    /// The setting that it is. If it may be several that differ, its value is not known.
    pub(crate) fn setting(self) -> Option<Setting<'a>> {
        let first = self.settings().next()?;
        let is_one = self.settings().all(|other| other.value == first.value);
        Some(if is_one {
            first
        } else {
            Setting {
                name: "",
                value: Value::unknown(),
            }
        })
    }

    /// The elements of its slices.
    pub(crate) fn rows(self) -> impl Iterator<Item = Self> + Clone {
        self.atoms()
            .filter_map(|atom| atom.rows())
            .flatten()
            .copied()
    }
}

impl Default for Value<'_> {
    fn default() -> Self {
        Self::none()
    }
}

impl<'a> ops::Deref for Value<'a> {
    type Target = [Atom<'a>];

    fn deref(&self) -> &Self::Target {
        self.0.0
    }
}

/// Makes values.
pub(crate) struct Values<'a> {
    arena: &'a Bump,
    known: FxHashSet<&'a [Atom<'a>]>,
    sequences: FxHashSet<&'a [Value<'a>]>,
    /// The same large values meet again at each read of a field.
    joins: FxHashMap<[Value<'a>; 2], Value<'a>>,
    /// How many atoms and rows have been looked up since [`Self::take_cost`].
    handled: usize,
}

impl<'a> Values<'a> {
    pub(super) fn new(arena: &'a Bump) -> Self {
        let common = [Value::none(), Value::unknown(), Value::nil()];
        Self {
            arena,
            known: common.into_iter().map(|value| value.0.0).collect(),
            sequences: FxHashSet::default(),
            joins: FxHashMap::default(),
            handled: 0,
        }
    }

    /// What the values made since the last call have cost, in expressions of the usual size.
    pub(super) fn take_cost(&mut self) -> usize {
        mem::take(&mut self.handled) / ATOMS_PER_EXPRESSION
    }

    fn store(&mut self, atoms: &[Atom<'a>]) -> Value<'a> {
        self.handled += atoms.len();
        Value(Ref(self.known.get(atoms).copied().unwrap_or_else(|| {
            let stored = &*self.arena.alloc_slice_copy(atoms);
            self.known.insert(stored);
            stored
        })))
    }

    pub(crate) fn sequence(&mut self, values: &[Value<'a>]) -> &'a [Value<'a>] {
        self.handled += values.len();
        self.sequences.get(values).copied().unwrap_or_else(|| {
            let stored = &*self.arena.alloc_slice_copy(values);
            self.sequences.insert(stored);
            stored
        })
    }

    pub(crate) fn one(&mut self, atom: Atom<'a>) -> Value<'a> {
        self.store(&[atom])
    }

    pub(crate) fn handle(&mut self, handle: Handle<'a>) -> Value<'a> {
        self.one(Atom::Handle(handle))
    }

    pub(crate) fn setting(&mut self, name: &'a str, value: Value<'a>) -> Value<'a> {
        self.one(Atom::Setting(Setting { name, value }))
    }

    pub(crate) fn keep(&self, text: &str) -> &'a str {
        self.arena.alloc_str(text)
    }

    pub(crate) fn text(&mut self, text: &str) -> Value<'a> {
        // A longer text is no name, and a loop could double it without end.
        if text.len() > 253 {
            return Value::unknown();
        }
        self.one(Atom::Text(self.keep(text)))
    }

    pub(crate) fn list(&mut self, rows: &[Value<'a>]) -> Value<'a> {
        if rows.len() > MAX_SIZE {
            return self.rows(rows.iter().copied());
        }
        let rows = self.sequence(rows);
        self.one(Atom::List(rows))
    }

    pub(crate) fn rows(&mut self, rows: impl IntoIterator<Item = Value<'a>>) -> Value<'a> {
        self.extend_rows(Vec::new(), rows)
    }

    fn extend_rows(
        &mut self,
        mut distinct: Vec<Value<'a>>,
        rows: impl IntoIterator<Item = Value<'a>>,
    ) -> Value<'a> {
        for mut row in rows {
            if distinct.len() >= MAX_SIZE && !distinct.contains(&row) {
                row = Value::unknown();
            }
            if !distinct.contains(&row) {
                distinct.push(row);
            }
        }
        let rows = self.sequence(&distinct);
        self.one(Atom::Rows(rows))
    }

    /// The set of these atoms, with all slices among them made one.
    pub(crate) fn set(&mut self, atoms: impl IntoIterator<Item = Atom<'a>>) -> Value<'a> {
        self.extend(Value::none(), atoms)
    }

    /// The value without `Unknown`.
    pub(super) fn known_part(&mut self, value: Value<'a>) -> Value<'a> {
        self.store(&Vec::from_iter(
            value.atoms().filter(|atom| *atom != Atom::Unknown),
        ))
    }

    fn extend(&mut self, start: Value<'a>, atoms: impl IntoIterator<Item = Atom<'a>>) -> Value<'a> {
        let mut set = start.to_vec();
        let mut constants = set.iter().filter(|atom| atom.is_constant()).count();
        for mut atom in atoms {
            self.handled += set.len();
            if set.contains(&atom) {
                continue;
            }
            constants += usize::from(atom.is_constant());
            if set.len() >= MAX_SIZE || atom.is_constant() && constants > MAX_CONSTANTS {
                atom = Atom::Unknown;
            }
            let slice = atom
                .rows()
                .and_then(|_| set.iter().position(|known| known.rows().is_some()));
            if let Some(index) = slice {
                let [known, more] =
                    [set[index], atom].map(|slice| slice.rows().unwrap_or_default());
                let shared = known
                    .iter()
                    .zip(more)
                    .take_while(|(known, row)| known == row)
                    .count();
                let is_full = known.len() >= MAX_SIZE && known.contains(&Value::unknown());
                if !(is_full && matches!(set[index], Atom::Rows(_))) {
                    set[index] =
                        self.extend_rows(known.to_vec(), more[shared..].iter().copied())[0];
                }
            } else if atom != Atom::Unknown || !set.contains(&atom) {
                set.push(atom);
            }
        }
        self.store(&set)
    }

    pub(crate) fn join(&mut self, first: Value<'a>, second: Value<'a>) -> Value<'a> {
        if first == second || first.is_empty() {
            return second;
        }
        if first.len() * second.len() <= FEW_COMPARISONS {
            return self.extend(first, second.atoms());
        }
        self.handled += 1;
        if let Some(known) = self.joins.get(&[first, second]) {
            return *known;
        }
        let joined = self.extend(first, second.atoms());
        self.joins.insert([first, second], joined);
        joined
    }

    pub(crate) fn join_all(&mut self, values: impl IntoIterator<Item = Value<'a>>) -> Value<'a> {
        values
            .into_iter()
            .fold(Value::none(), |all, value| self.join(all, value))
    }

    /// For a value that code which is not followed may have changed: its constants decide nothing.
    pub(crate) fn loosen(&mut self, value: Value<'a>) -> Value<'a> {
        match *value {
            [Atom::List(rows)] => self.rows(rows.iter().copied()),
            _ if value.iter().all(Atom::is_constant) => self.join(value, Value::unknown()),
            _ => value,
        }
    }

    /// One of a call's results.
    pub(crate) fn result(&mut self, results: Value<'a>, index: usize) -> Value<'a> {
        let mut all = Value::none();
        for atom in results.atoms() {
            let result = match atom {
                Atom::Tuple(results) => results.get(index).copied().unwrap_or_default(),
                only if index == 0 => self.one(only),
                _ => Value::unknown(),
            };
            all = self.join(all, result);
        }
        all
    }

    pub(crate) fn tuple(&mut self, results: &[Value<'a>]) -> Value<'a> {
        match results {
            [] => Value::none(),
            [only] => *only,
            _ => {
                let results = self.sequence(results);
                self.one(Atom::Tuple(results))
            }
        }
    }
}
