//! The structs, maps and channels that a program makes, and what tells them apart.
//!
//! Most structs carry run-time data, and telling them apart would cost much and change no finding.
//! So a literal makes an object of its own only if its values can decide a call, or if its type is
//! given such values later. All other values of a type are one object.

use rustc_hash::FxHashMap;

use super::contexts::Inputs;
use super::origins::OriginId;
use super::widen::{MAX_COPIES, MAX_NESTING, MAX_OBJECTS};
use super::{Atom, Engine, Named, Sort, TypeId, Value, Written, fields};
use crate::go::syntax::{FileId, Name, Shape, Type};
use crate::table::{Id, Table, id};

id!(pub(crate) ObjectId);

/// Where an object comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Origin {
    /// The expression at this offset of the present function.
    Made(usize),
    /// Anywhere: it stands for most values of its type.
    Anywhere,
    /// The zero value of a field.
    Inside(ObjectId, Name),
}

/// What tells the objects of one origin apart.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
struct Identity<'a> {
    contents: Inputs<'a>,
    /// The [names](super::contexts::Scope::names) of the scope that made it.
    names: Value<'a>,
}

#[derive(Debug)]
pub(crate) struct Object<'a> {
    /// A map or a channel may have none.
    pub named: Option<TypeId>,
    /// For a map or a channel, what it gives when it has no element to give.
    pub missing: Option<Value<'a>>,
    pub is_channel: bool,
    /// Whether it is a map or a channel of plain values, or stands for most values of its type.
    pub is_plain: bool,
    /// Whether it may be an entry of a table or a registry: it holds a function, or names something.
    pub is_entry: bool,
    depth: usize,
    /// The first object of its origin.
    first: ObjectId,
}

/// An origin, with its file, the line that a library runs for there, and the type that it makes.
type Maker = (FileId, OriginId, Origin, Option<TypeId>);

#[derive(Debug, Default)]
pub(super) struct Objects<'a> {
    pub all: Table<ObjectId, Object<'a>>,
    by_maker: FxHashMap<Maker, (ObjectId, FxHashMap<Identity<'a>, ObjectId>)>,
    is_plain: FxHashMap<TypeId, bool>,
}

impl<'a> Engine<'a> {
    /// A struct whose fields are all zero. One that lies too deep is only its type.
    pub(crate) fn allocate(&mut self, named: TypeId, origin: Origin) -> Atom {
        self.note_made(named);
        let (origin, copies) = match (origin, self.copies(named)) {
            (Origin::Made(_), 0) => (Origin::Anywhere, 0),
            (Origin::Made(_), copies) => (origin, copies),
            _ => (origin, 0),
        };
        let id = self.object(Some(named), origin, Inputs::new(), copies);
        if self.objects.all[id].depth > MAX_NESTING {
            Atom::Typed(named)
        } else {
            Atom::Object(id)
        }
    }

    /// The object of a literal with these fields, and whether other literals share it.
    pub(super) fn allocate_literal(
        &mut self,
        named: TypeId,
        offset: usize,
        fields: &[(Name, Value<'a>)],
        is_row: bool,
    ) -> (ObjectId, bool) {
        self.note_made(named);
        let values = || fields.iter().map(|(_, value)| *value);
        let atoms = || {
            values()
                .flat_map(Value::atoms)
                .map(|atom| self.innermost(atom))
        };
        // A row of a table, or what a helper makes for one.
        let is_table_row = is_row
            && atoms()
                .any(|it| it.is_constant() || matches!(it, Atom::Setting(_) | Atom::Pointer(_)))
            || atoms().any(|it| matches!(it, Atom::Text(_)))
                && atoms().all(|it| it.is_constant() || matches!(it, Atom::Nil | Atom::Setting(_)));
        let decides = is_table_row || values().any(|value| self.may_decide(value));
        let is_entry = is_table_row
            || self.is_entry_type(named)
            || atoms().any(|it| {
                matches!(it, Atom::Function(_) | Atom::Built(..)) || self.is_known_schema(it)
            });
        let copies = self.copies(named);
        if !decides && copies == 0 {
            return (
                self.object(Some(named), Origin::Anywhere, Inputs::new(), 0),
                true,
            );
        }
        let contents = values()
            .filter(|_| decides || copies == MAX_OBJECTS)
            .map(|value| {
                // Only a role, a binding or a row of a table is told from others by its names.
                let has_names = is_row || matches!(self.named(named), Named::Library(..));
                let value = if has_names {
                    value
                } else {
                    self.without_names(value)
                };
                self.outline(value)
            })
            .collect();
        let id = self.object(Some(named), Origin::Made(offset), contents, copies);

        self.objects.all[id].is_entry |= is_entry;
        (id, false)
    }

    /// How many scopes get their own object of a type, for what is written to it after it is made.
    fn copies(&mut self, named: TypeId) -> usize {
        // A library's struct is followed only because its fields decide a call.
        let Named::Own(declared) = self.named(named) else {
            return MAX_OBJECTS;
        };
        let written = fields(declared.0)
            .iter()
            .filter(|field| self.code.writes_field(field.name));
        let holds_object = Vec::from_iter(written).into_iter().any(|field| {
            let held = if let Type::List(element) = &field.declared {
                element
            } else {
                &field.declared
            };
            self.resolve(Written(held, declared.0.file))
                .is_some_and(|id| self.may_be_any_kind(id))
        });
        if holds_object || self.code.is_model(declared.0.file) {
            MAX_COPIES
        } else {
            0
        }
    }

    pub(crate) fn innermost(&self, mut atom: Atom) -> Atom {
        while let Atom::Element(element) = atom {
            atom = self.values.elements[element];
        }
        atom
    }

    /// Whether a value has more to it than run-time data, constants and settings.
    fn may_decide(&self, value: Value<'a>) -> bool {
        value.atoms().any(|atom| match self.innermost(atom) {
            Atom::Object(id) => !self.objects.all[id].is_plain,
            Atom::Key(id) => self.names_setting(id),
            atom => matches!(atom, Atom::Built(..) | Atom::Function(_) | Atom::Handle(_)),
        })
    }

    /// What tells a value in a literal from others. Copies of one of the program's objects do not.
    fn outline(&mut self, value: Value<'a>) -> Value<'a> {
        let distinctive = self.distinctive(value);
        self.map(distinctive, |engine, atom| match atom {
            Atom::Object(id)
                if !engine.objects.all[id].is_entry || engine.library_type_of(atom).is_none() =>
            {
                Atom::Object(engine.objects.all[id].first).into()
            }
            _ => atom.into(),
        })
    }

    /// A map or a channel, which gives `missing` for a key that it lacks.
    pub(crate) fn allocate_map(
        &mut self,
        named: Option<TypeId>,
        offset: usize,
        missing: Value<'a>,
        contents: &[Value<'a>],
        is_plain: bool,
    ) -> ObjectId {
        let outline = |value: &Value<'a>| {
            let nameless = self.without_names(*value);
            self.outline(nameless)
        };
        let contents = contents.iter().map(outline).collect();
        let id = self.object(
            named,
            Origin::Made(offset),
            contents,
            if is_plain { 0 } else { MAX_COPIES },
        );
        (self.objects.all[id].missing, self.objects.all[id].is_plain) = (Some(missing), is_plain);
        id
    }

    /// Scopes have their own objects until the origin has made as many as `copies`.
    fn object(
        &mut self,
        named: Option<TypeId>,
        origin: Origin,
        contents: Inputs<'a>,
        copies: usize,
    ) -> ObjectId {
        let Objects { all, by_maker, .. } = &mut self.objects;
        let is_plain = match origin {
            Origin::Inside(outer, _) => all[outer].is_plain,
            _ => origin == Origin::Anywhere,
        };
        let (file, depth) = match origin {
            Origin::Made(_) => (self.frame.file, 0),
            Origin::Anywhere => (FileId::default(), 0),
            Origin::Inside(outer, _) => (FileId::default(), all[outer].depth + 1),
        };
        let line = if matches!(origin, Origin::Made(_)) {
            self.contexts[self.frame.context].origin
        } else {
            OriginId::OWN
        };
        let next = ObjectId::new(all.len());
        let (first, made) = by_maker
            .entry((file, line, origin, named))
            .or_insert_with(|| (next, FxHashMap::default()));
        let mut identity = Identity {
            contents,
            names: self.contexts.scopes[self.frame.scope].names,
        };
        if made.len() >= copies && !made.contains_key(&identity) {
            identity.names = Value::None;
        }
        if made.len() >= MAX_OBJECTS && !made.contains_key(&identity) {
            identity = Identity::default();
        }
        let new = || {
            all.push(Object {
                named,
                missing: None,
                is_channel: false,
                is_plain,
                is_entry: false,
                depth,
                first: *first,
            })
        };
        *made.entry(identity).or_insert_with(new)
    }

    /// An atom as far as it tells one context from another.
    pub(super) fn as_key(&self, atom: Atom) -> Atom {
        match atom {
            Atom::Object(id) if self.objects.all[id].is_plain && !self.is_map(id) => {
                self.type_of(atom).map_or(atom, Atom::Typed)
            }
            _ => atom,
        }
    }

    /// Whether an atom may say which resource a call is about.
    pub(super) fn is_name(&self, atom: Atom) -> bool {
        match self.innermost(atom) {
            Atom::Object(id) => self.objects.all[id].is_entry,
            Atom::Text(text) => !text.is_empty(),
            atom => {
                self.is_known_schema(atom)
                    || self.is_content(atom)
                    || matches!(atom, Atom::Built(..))
            }
        }
    }

    /// Notes that an object has been given its kind.
    pub(crate) fn mark_as_entry(&mut self, object: ObjectId) {
        self.objects.all[object].is_entry = true;
    }

    pub(crate) fn is_map(&self, object: ObjectId) -> bool {
        self.objects.all[object].missing.is_some()
    }

    /// Whether no value of a type can lead to a function, a client or a kind that its type does not tell.
    pub(super) fn is_plain(&mut self, written: Written<'a>) -> bool {
        match written.0.pointee() {
            Type::List(inner) | Type::Channel(inner) => self.is_plain(Written(inner, written.1)),
            Type::Map(parts) => parts
                .iter()
                .all(|part| self.is_plain(Written(part, written.1))),
            Type::Named { name, .. } => match self.resolve(written) {
                Some(id) => self.is_plain_struct(id),
                None => *name != "any",
            },
            _ => false,
        }
    }

    pub(super) fn is_plain_struct(&mut self, id: TypeId) -> bool {
        if let Some(known) = self.objects.is_plain.get(&id) {
            return *known;
        }
        // A type that refers to itself is plain if the rest of it is.
        self.objects.is_plain.insert(id, true);
        let is_plain = match (self.named(id), self.sort(id)) {
            (_, Sort::Data) => true,
            (Named::Own(declared), _) => match &declared.0.shape {
                Shape::Struct(all) => all
                    .iter()
                    .all(|it| self.is_plain(Written(&it.declared, declared.0.file))),
                Shape::Alias(other) | Shape::Defined(other) => {
                    self.is_plain(Written(other, declared.0.file))
                }
                Shape::Interface { .. } => false,
            },
            (Named::Library(..), _) => self.is_plain_in_library(id),
        };
        self.objects.is_plain.insert(id, is_plain);
        is_plain
    }
}
