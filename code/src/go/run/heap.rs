//! What outlives a call: objects and their fields, globals, and captured variables.

use rustc_hash::FxHashMap;

use super::{Atom, Guard, Level, Named, Place, Ref, Run, Value};
use crate::go::library;
use crate::go::syntax::Global;

/// Further objects of a type are listed as just that type.
const MAX_INSTANCES: usize = 8;
/// How many objects of plain data from one place are told apart.
const MAX_DATA_OBJECTS: usize = 3;
const MAX_TEXT_ENTRIES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ObjectId(usize);

/// Where a value is kept. A cell only gains possibilities.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Cell<'a> {
    Field(ObjectId, &'a str),
    /// What was written to a field of an object of which only the type was known.
    OfSome(Named<'a>, &'a str),
    /// What was written to a field of any object of the type.
    OfAny(Named<'a>, &'a str),
    /// All objects of one of the repository's types.
    Instances(Named<'a>),
    /// A map's or channel's contents, as rows of a key and an element.
    Entries(ObjectId),
    /// The slices under one key of a map. As entries, each `append` would make another.
    Slices(ObjectId, Value<'a>),
    /// Any element, as a map's type describes it.
    Element(ObjectId),
    TypeArgument(ObjectId, usize),
    Global(Ref<'a, Global>),
    /// A variable, by context and slot.
    Captured(usize, usize),
}

/// What tells objects apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Origin<'a> {
    /// A place, in one context and one turn of the loops around it.
    Made(Place, usize, u64, Option<Named<'a>>),
    /// All further plain data that a place makes under a condition of this level.
    Further(Place, Level, Named<'a>),
    Inside(ObjectId, &'a str),
}

#[derive(Debug)]
pub(crate) struct Object<'a> {
    /// A map has none.
    pub named: Option<Named<'a>>,
    /// The weakest condition under which it is made.
    pub guard: Option<Guard<'a>>,
    /// Whether a literal with some field made it, so that the fields left out are zero.
    pub is_written_out: bool,
    pass: usize,
}

#[derive(Debug, Default)]
pub(crate) struct Heap<'a> {
    objects: Vec<Object<'a>>,
    by_origin: FxHashMap<Origin<'a>, ObjectId>,
    data_objects: FxHashMap<(Place, Named<'a>), usize>,
    /// With the last pass that read each.
    cells: FxHashMap<Cell<'a>, (Value<'a>, usize)>,
    pub(super) pass: usize,
    grew_after_read: bool,
}

impl<'a> Heap<'a> {
    pub(super) fn start_pass(&mut self) {
        self.pass += 1;
        self.grew_after_read = false;
    }

    pub(super) fn grew_after_read(&self) -> bool {
        self.grew_after_read
    }

    pub(crate) fn object(&self, id: ObjectId) -> &Object<'a> {
        &self.objects[id.0]
    }

    pub(super) fn mark_written_out(&mut self, id: ObjectId) {
        self.objects[id.0].is_written_out = true;
    }

    pub(crate) fn read(&mut self, cell: Cell<'a>) -> Value<'a> {
        let (value, read_in) = self.cells.entry(cell).or_default();
        *read_in = self.pass;
        *value
    }

    fn make(
        &mut self,
        origin: Origin<'a>,
        named: Option<Named<'a>>,
        guard: Option<Guard<'a>>,
    ) -> ObjectId {
        let id = *self
            .by_origin
            .entry(origin)
            .or_insert(ObjectId(self.objects.len()));
        let made = Object {
            named,
            guard,
            is_written_out: false,
            pass: self.pass,
        };
        match self.objects.get_mut(id.0) {
            Some(known) if known.pass == self.pass => {
                known.guard = Guard::weaker(known.guard, guard)
            }
            Some(known) => *known = made,
            None => self.objects.push(made),
        }
        id
    }
}

impl<'a> Run<'a> {
    pub(crate) fn write(&mut self, cell: Cell<'a>, value: Value<'a>) {
        let (stored, read_in) = self.heap.cells.entry(cell).or_default();
        let joined = self.values.join(*stored, value);
        self.heap.grew_after_read |= joined != *stored && *read_in == self.heap.pass;
        *stored = joined;
    }

    pub(crate) fn allocate(&mut self, named: Option<Named<'a>>, at: Place) -> ObjectId {
        let mut origin = Origin::Made(at, self.frame.context, self.frame.turn, named);
        if let Some(data) = named.filter(|named| named.is_data())
            && !self.heap.by_origin.contains_key(&origin)
        {
            let made = self.heap.data_objects.entry((at, data)).or_default();
            *made += 1;
            if *made > MAX_DATA_OBJECTS {
                origin = Origin::Further(at, Guard::level(self.guard()), data);
            }
        }
        let id = self.heap.make(origin, named, self.guard());
        match named {
            Some(own @ Named::Own(declared)) if self.code.methods(declared.0).next().is_some() => {
                let mut instance = self.object(id);
                if self
                    .heap
                    .cells
                    .get(&Cell::Instances(own))
                    .is_some_and(|(known, _)| {
                        known.len() >= MAX_INSTANCES && !known.contains(&instance[0])
                    })
                {
                    instance = self.values.one(Atom::Typed(own));
                }
                self.write(Cell::Instances(own), instance);
            }
            Some(Named::Library(package, _)) if library::reads_fields(package) => {
                self.note_effect()
            }
            _ => {}
        }
        id
    }

    pub(crate) fn object(&mut self, id: ObjectId) -> Value<'a> {
        self.values.one(Atom::Object(id))
    }

    /// The struct in a field of a library's struct, made when the program first writes into it.
    pub(super) fn inner_object(&mut self, outer: ObjectId, field: &'a str) -> Value<'a> {
        let stored = self.heap.read(Cell::Field(outer, field));
        if stored.objects().next().is_some() {
            return stored;
        }
        let guard = self.heap.object(outer).guard;
        let inner = self.heap.make(
            Origin::Inside(outer, field),
            Some(Named::Library("", "")),
            guard,
        );
        let inner = self.object(inner);
        self.write(Cell::Field(outer, field), inner);
        inner
    }

    /// What was written along a path of fields, in any object of `value`.
    pub(crate) fn stored(&mut self, value: Value<'a>, path: &[&'a str]) -> Value<'a> {
        path.iter().fold(value, |value, field| {
            let fields = value
                .objects()
                .map(|id| self.heap.read(Cell::Field(id, field)));
            self.values.join_all(fields)
        })
    }

    pub(super) fn add_entry(&mut self, map: ObjectId, key: Value<'a>, element: Value<'a>) {
        if element.iter().any(|atom| atom.rows().is_some()) {
            self.write(Cell::Slices(map, key), element);
            return self.write_entry(map, [key, Value::none()]);
        }
        // Labels and the like: a large map of texts is no table of calls.
        let known = self
            .heap
            .cells
            .get(&Cell::Entries(map))
            .map_or(0, |(entries, _)| entries.rows().count());
        let is_crowded = known >= MAX_TEXT_ENTRIES
            && element
                .iter()
                .all(|atom| atom.is_constant() || *atom == Atom::Unknown);
        let entry = if is_crowded {
            [Value::unknown(); 2]
        } else {
            [key, element]
        };
        self.write_entry(map, entry);
    }

    fn write_entry(&mut self, map: ObjectId, entry: [Value<'a>; 2]) {
        let entry = self.values.tuple(&entry);
        let entries = self.values.rows([entry]);
        self.write(Cell::Entries(map), entries);
    }

    pub(super) fn entries(&mut self, map: ObjectId) -> Vec<[Value<'a>; 2]> {
        let entries = self.heap.read(Cell::Entries(map)).rows();
        let read = |entry| match [0, 1].map(|part| self.values.result(entry, part)) {
            [key, element] if element.is_empty() => [key, self.heap.read(Cell::Slices(map, key))],
            entry => entry,
        };
        entries.map(read).collect()
    }

    /// The elements that a map may hold under a key.
    pub(crate) fn look_up(&mut self, map: ObjectId, key: Value<'a>) -> Value<'a> {
        let is_known = |key: Value| !key.is_empty() && key.iter().all(Atom::is_constant);
        let may_match = |other: Value<'a>| {
            !is_known(key) || !is_known(other) || key.iter().any(|atom| other.contains(atom))
        };
        let entries = self.entries(map).into_iter();
        self.values.join_all(
            entries
                .filter(|[key, _]| may_match(*key))
                .map(|[_, element]| element),
        )
    }
}
