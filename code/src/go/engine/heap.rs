//! Cells.
//!
//! A cell has no order of writes. Settings need one: a flag replaces its variable's zero value, and
//! `if flag { x = y }` replaces the flag. So a write of a setting overrides the constants of a
//! cell, and a write under a test of settings overrides both, wherever it is sure to be made.

use std::mem;

use rustc_hash::FxHashMap;

use super::contexts::{ContextId, ScopeId};
use super::value::Cases;
use super::widen::{MAX_ELEMENTS, MAX_NAMES};
use super::{AddressId, Atom, Engine, ObjectId, Place, TypeId, Value};
use crate::conditions::Guard;
use crate::go::syntax::Name;
use crate::table::{Id, Table, id};

id!(pub(crate) CellId);

impl CellId {
    pub(super) fn plus(self, offset: usize) -> Self {
        Self::new(self.index() + offset)
    }
}

/// The name of a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Cell {
    Field(ObjectId, Name),
    /// What was written to a field of an object of which only the type was known.
    OfSome(TypeId, Name),
    /// What was written to a field of any object of the type.
    OfAny(TypeId, Name),
    /// What a library has decoded into an object.
    Source(ObjectId),
    /// The type, once the program has made a value of it.
    Made(TypeId),
    Keys(ObjectId),
    Entry(ObjectId, Atom),
    TypeArgument(ObjectId, usize),
    /// A local variable, by its slot.
    Variable(ScopeId, usize),
    /// What the `new` at this offset points to.
    Pointee(ScopeId, usize),
    /// A variable at the start of an iteration, by its loop's offset and its slot.
    Carried(ScopeId, usize, usize),
    /// The value of a flag or of a key that is not given, by its plain name.
    Default(Name),
    /// Whether a feature gate is on if nothing sets it.
    GateDefault(Name),
    /// The namespace or the name of an address.
    Address(AddressId, usize),
    /// The keys in the work queue that is made at this place.
    Queue(Place),
}

#[derive(Debug, Default)]
struct Stored<'a> {
    /// With no guards.
    value: Value<'a>,
    /// Each with the number of its analysis that read the cell.
    readers: Vec<(ContextId, u32)>,
    /// Whether a literal gives it its first value, so that it is never zero.
    is_initialized: bool,
    /// Whether it holds the keys of a map, which are widened before they go in.
    has_keys: bool,
    is_nameless: bool,
    is_widened: bool,
    is_pointed_to: bool,
    /// The pass in which it was given its zero value.
    zeroed: Option<bool>,
    /// When a setting is written to it, and when it is written under a test of settings.
    overrides: Option<[Guard; 2]>,
}

#[derive(Debug, Default)]
pub(super) struct Heap<'a> {
    cells: Table<CellId, Stored<'a>>,
    by_name: FxHashMap<Cell, CellId>,
    /// When a cell has an atom.
    guards: FxHashMap<(CellId, Atom), Guard>,
}

impl<'a> Heap<'a> {
    /// The atoms of a cell, with no guards.
    pub(super) fn atoms(&self, cell: CellId) -> Value<'a> {
        self.cells[cell].value
    }

    /// Whether a pointer to a cell is made now, or was before.
    pub(super) fn is_pointed_to(&mut self, cell: CellId, now: bool) -> bool {
        self.cells[cell].is_pointed_to |= now;
        self.cells[cell].is_pointed_to
    }

    /// The first of some cells in a row, which have no name.
    pub(super) fn new_cells(&mut self, count: usize) -> CellId {
        let first = CellId::new(self.cells.len());
        for _ in 0..count {
            self.cells.push(Stored::default());
        }
        first
    }
}

impl<'a> Engine<'a> {
    pub(crate) fn cell(&mut self, name: Cell) -> CellId {
        let Heap { by_name, cells, .. } = &mut self.heap;
        *by_name.entry(name).or_insert_with(|| {
            cells.push(Stored {
                has_keys: matches!(name, Cell::Keys(_)),
                ..Stored::default()
            })
        })
    }

    /// Reads a cell that may have nothing in it, as a map's keys may.
    pub(crate) fn gather(&mut self, name: Cell) -> Value<'a> {
        let cell = self.cell(name);
        self.subscribe(cell);
        self.with_guards(cell)
    }

    /// Reads a cell that always has some value, as a variable does.
    pub(crate) fn read(&mut self, cell: CellId) -> Value<'a> {
        self.subscribe(cell);
        self.peek(cell)
    }

    /// As [`Self::read`], for a reader that sees for itself whether the cell grows.
    pub(super) fn peek(&mut self, cell: CellId) -> Value<'a> {
        match self.heap.cells[cell].value {
            Value::Many(_) => self.with_guards(cell),
            only => only,
        }
    }

    fn subscribe(&mut self, cell: CellId) {
        let reader = (self.frame.context, self.frame.analysis);
        let readers = &mut self.heap.cells[cell].readers;
        if readers.last() != Some(&reader) {
            readers.push(reader);
        }
    }

    fn with_guards(&mut self, cell: CellId) -> Value<'a> {
        let value = self.heap.cells[cell].value;
        if !self.is_last_pass() {
            return value;
        }
        let (guards, circuit) = (&mut self.heap.guards, &mut self.values.circuit);
        let guard = |atom| {
            (
                atom,
                *guards.entry((cell, atom)).or_insert_with(|| circuit.any()),
            )
        };
        let cases = Cases::from_iter(value.atoms().map(guard));
        self.values.of(cases)
    }

    /// Adds to a cell where `when` holds, and says whether it has grown.
    pub(super) fn put(&mut self, cell: CellId, value: Value<'a>, when: Guard) -> bool {
        let known = self.heap.cells[cell].value;
        if known == value && !self.is_last_pass() {
            return false;
        }
        let value = if self.heap.cells[cell].is_nameless {
            self.without_names(value)
        } else {
            value
        };
        let value = if self.heap.cells[cell].is_widened {
            self.widened(value)
        } else {
            value
        };
        if self.is_last_pass() {
            value
                .cases()
                .for_each(|(atom, guard)| self.note_guard(cell, atom, when, guard));
        }
        if value.atoms().all(|atom| known.contains(atom)) {
            return false;
        }
        let mut all = self.values.set(known.atoms().chain(value.atoms()));
        if all.len() > MAX_NAMES
            && all.atoms().filter(|atom| self.has_name(*atom)).count() > MAX_NAMES
        {
            self.heap.cells[cell].is_nameless = true;
            self.pass_guards_on(cell, all, Self::without_name);
            all = self.without_names(all);
        }
        // A table that is written at once may be long.
        let is_gathered = all.len() > value.len() + 1 || all.len() > MAX_ELEMENTS;
        if is_gathered && !self.heap.cells[cell].has_keys && self.is_too_many(all) {
            all = self.widen_cell(cell, all);
        }
        self.heap.cells[cell].value = all;
        for (reader, analysis) in mem::take(&mut self.heap.cells[cell].readers) {
            if self.contexts[reader].analyses == analysis {
                self.make_stale(reader);
            }
        }
        true
    }

    fn widened(&mut self, value: Value<'a>) -> Value<'a> {
        self.map(value, |engine, atom| {
            // Whatever is written through the pointer is no longer seen.
            if let Atom::Pointer(target) = engine.innermost(atom)
                && !engine.heap.cells[target].is_widened
            {
                engine.put(target, Atom::Lost.into(), Guard::TRUE);
            }
            engine.widen(atom, true).into()
        })
    }

    /// Widens all that a cell has and will get.
    fn widen_cell(&mut self, cell: CellId, all: Value<'a>) -> Value<'a> {
        self.heap.cells[cell].is_widened = true;
        self.pass_guards_on(cell, all, |engine, atom| engine.widen(atom, true));
        self.widened(all)
    }

    /// Gives the guard of each of a cell's atoms to the atom that replaces it.
    fn pass_guards_on(
        &mut self,
        cell: CellId,
        all: Value<'a>,
        replace: fn(&mut Self, Atom) -> Atom,
    ) {
        for atom in all.atoms() {
            let wider = replace(self, atom);
            if let Some(guard) = self
                .heap
                .guards
                .get(&(cell, atom))
                .filter(|_| wider != atom)
            {
                self.note_guard(cell, wider, Guard::TRUE, *guard);
            }
        }
    }

    fn note_guard(&mut self, cell: CellId, atom: Atom, when: Guard, guard: Guard) {
        let circuit = &mut self.values.circuit;
        let both = circuit.and(when, guard);
        let first = || {
            if both == Guard::TRUE {
                both
            } else {
                circuit.any()
            }
        };
        let any = *self.heap.guards.entry((cell, atom)).or_insert_with(first);
        circuit.connect(any, both);
    }

    /// Adds to a cell at the present point, and overrides nothing.
    pub(crate) fn add(&mut self, name: Cell, value: Value<'a>) {
        let (cell, value, here) = (self.cell(name), self.keep_errors(value), self.here());
        self.put(cell, value, here);
    }

    /// Assigns to a cell at the present point.
    pub(crate) fn store(&mut self, cell: CellId, value: Value<'a>) {
        let here = self.here();
        self.overwrite(cell, value, here, self.frame.otherwise);
    }

    /// Makes a setting the value of a cell, even from within a branch.
    pub(crate) fn bind(&mut self, cell: CellId, value: Value<'a>) {
        let here = self.here();
        self.overwrite(cell, value, here, Guard::FALSE);
    }

    /// Gives a cell the value that its literal does.
    pub(crate) fn initialize(&mut self, cell: CellId, value: Value<'a>) {
        self.heap.cells[cell].is_initialized = true;
        self.overwrite(cell, value, Guard::TRUE, Guard::FALSE);
    }

    pub(crate) fn is_initialized(&self, cell: CellId) -> bool {
        self.heap.cells[cell].is_initialized
    }

    /// Gives a field its zero value when it is first read, unless its literal has set it.
    pub(super) fn zero_if_unset(
        &mut self,
        cell: CellId,
        zero: impl FnOnce(&mut Self) -> Value<'a>,
    ) {
        let pass = Some(self.is_last_pass());
        let stored = &mut self.heap.cells[cell];
        if !stored.is_initialized && mem::replace(&mut stored.zeroed, pass) != pass {
            let zero = zero(self);
            self.overwrite(cell, zero, Guard::TRUE, Guard::FALSE);
        }
    }

    /// `otherwise` says when the branches around the write may not be taken.
    pub(crate) fn overwrite(
        &mut self,
        cell: CellId,
        value: Value<'a>,
        when: Guard,
        otherwise: Guard,
    ) {
        self.write(cell, value, [when, otherwise], false);
    }

    /// Assigns to an option of a model. Even a constant replaces its default.
    pub(super) fn store_option(&mut self, cell: CellId, value: Value<'a>) {
        let here = self.here();
        self.write(cell, value, [here, self.frame.otherwise], true);
    }

    fn write(
        &mut self,
        cell: CellId,
        value: Value<'a>,
        [when, otherwise]: [Guard; 2],
        is_replacing: bool,
    ) {
        let mut value = self.keep_errors(value);
        if self.is_last_pass() && otherwise != Guard::TRUE {
            let survives = self.note_override(cell, value, [when, otherwise], is_replacing);
            // An `append` reads what it writes, so only what has no parts can be overridden.
            let is_plain = |atom: Atom| {
                atom.is_constant()
                    || atom.is_unset()
                    || matches!(atom, Atom::Data | Atom::Setting(_))
            };
            value = self.map(value, |engine, atom| {
                engine.values.gate(
                    atom.into(),
                    if is_plain(atom) {
                        survives
                    } else {
                        Guard::TRUE
                    },
                )
            });
        }
        self.put(cell, value, when);
    }

    /// Notes where a write overrides others, and returns where it is not overridden itself.
    fn note_override(
        &mut self,
        cell: CellId,
        value: Value<'a>,
        [when, otherwise]: [Guard; 2],
        is_replacing: bool,
    ) -> Guard {
        let is_there = self.values.when(value, |_| true);
        let circuit = &mut self.values.circuit;
        let overrides = &mut self.heap.cells[cell].overrides;
        let [by_setting, by_test] =
            *overrides.get_or_insert_with(|| [circuit.any(), circuit.any()]);
        let is_setting = if value.has_setting() || is_replacing {
            Guard::TRUE
        } else {
            circuit.depends_on_setting(is_there)
        };
        let is_tested = circuit.depends_on_setting(otherwise);
        for (any, applies) in [(by_setting, is_setting), (by_test, is_tested)] {
            if applies != Guard::FALSE {
                let parts = [circuit.unless(otherwise), is_there, applies];
                let all = parts
                    .into_iter()
                    .fold(when, |all, part| circuit.and(all, part));
                circuit.connect(any, all);
            }
        }
        if otherwise != Guard::FALSE {
            return Guard::TRUE;
        }
        let [no_setting, no_test] = [by_setting, by_test].map(|any| circuit.unless(any));
        let is_latest = circuit.or(is_setting, no_setting);
        circuit.and(no_test, is_latest)
    }
}
