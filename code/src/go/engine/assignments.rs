//! Assigns to expressions, and takes their addresses.

use super::members::fields;
use super::{Atom, Cell, CellId, Engine, Named, Origin, Value};
use crate::go::code::Member;
use crate::go::syntax::{Expression, Local, Name};

impl<'a> Engine<'a> {
    pub(crate) fn assign(&mut self, target: &'a Expression, value: Value<'a>) {
        match target {
            Expression::Local(local) => self.assign_local(*local, value),
            _ if let Some(Member::Global(global)) = self.member_in(target) => {
                let cell = self.global(global);
                if self.code.is_model(global.initializer.file) {
                    self.store_option(cell, value)
                } else {
                    self.store(cell, value)
                }
            }
            Expression::Select(operand, name) if self.assign_address(operand, name, value) => {}
            Expression::Select(operand, name) => {
                let owners = self.owners(operand);
                if !self.assign_in_library(operand, owners, *name, value) {
                    self.for_each(owners, |engine, owner| {
                        engine.set_field(owner, *name, value)
                    });
                }
            }
            Expression::Index(operand, indices) => {
                let collection = self.evaluate(operand);
                let collection = self.through_pointers(collection);
                let key = indices
                    .first()
                    .map_or(Value::DATA, |key| self.evaluate(key));
                for map in collection.objects() {
                    self.add_entry(map, key, value, false);
                }
                if collection == Value::DATA {
                    self.stored_in_library(Atom::Data, value);
                } else if collection.objects().next().is_none() {
                    let more = self.slice_of(value);
                    self.add_to(operand, collection, more);
                }
            }
            Expression::Pointee(operand) => self.assign_through(operand, value),
            Expression::Address(operand) => self.assign(operand, value),
            _ => {}
        }
    }

    /// Adds atoms to what an expression holds.
    fn add_to(&mut self, target: &'a Expression, old: Value<'a>, more: Value<'a>) {
        let both = self.values.join(old, more);
        if both != old {
            self.assign(target, both);
        }
    }

    /// `*pointer = value`
    pub(super) fn assign_through(&mut self, pointer: &'a Expression, value: Value<'a>) {
        let old = self.evaluate(pointer);
        if old.atoms().any(|atom| matches!(atom, Atom::Built(..))) {
            let address = self.address_of(value);
            self.relocate(pointer, |_| address);
        }
        self.for_each(old, |engine, atom| match atom {
            Atom::Pointer(cell) => engine.store(cell, value),
            Atom::Object(_) => engine.copy_fields(atom, value),
            _ => {}
        });
        if old
            .atoms()
            .all(|atom| matches!(atom, Atom::Pointer(_) | Atom::Object(_) | Atom::Built(..)))
        {
            return;
        }
        // The pointer is not told from what it points to, as with the receiver of `list.Add(x)`.
        self.add_to(pointer, old, value);
        let context = &self.contexts[self.frame.context];
        let receiver = Local {
            depth: 0,
            slot: context.function.type_parameters,
        };
        if matches!(pointer, Expression::Local(it) if *it == receiver)
            && context.function.receiver.is_some()
        {
            let (cell, value) = (context.receiver(), self.keep_errors(value));
            self.put(cell, value, self.frame.state.path);
        }
    }

    fn copy_fields(&mut self, target: Atom, source: Value<'a>) {
        for field in self.declaration_of(target).map(fields).unwrap_or_default() {
            let value = self.select(source, field.name);
            self.field_cells(target, field.name, 0, &mut |engine, _, cell| {
                engine.store(cell, value)
            });
        }
    }

    /// The `a.b` of `a.b.c = x`. A library's struct gains its inner structs as they are written.
    fn owners(&mut self, operand: &'a Expression) -> Value<'a> {
        let value = match operand {
            Expression::Select(outer, name) if self.import(outer).is_none() => {
                let outer = self.owners(outer);
                self.map(outer, |engine, atom| engine.inner_struct(atom, *name))
            }
            _ => self.evaluate(operand),
        };
        self.through_pointers(value)
    }

    fn inner_struct(&mut self, outer: Atom, name: Name) -> Value<'a> {
        let (Atom::Object(id), Some(_)) = (outer, self.library_type_of(outer)) else {
            return self.select(outer.into(), name);
        };
        let stored = self.gather(Cell::Field(id, name));
        let unnamed = self.type_id(Named::Library(Name::default(), Name::default()));
        let made = self.allocate(unnamed, Origin::Inside(id, name));
        if stored.objects().next().is_some() && !stored.contains(made) {
            return stored;
        }
        self.add(Cell::Field(id, name), made.into());
        self.values.join(stored, made.into())
    }

    /// `&operand`
    pub(super) fn address(&mut self, operand: &'a Expression) -> Value<'a> {
        self.note_write(operand);
        let value = self.evaluate(operand);
        if value.atoms().all(|atom| atom.is_struct()) {
            return value;
        }
        let mut pointers = Value::None;
        // What holds a struct needs no pointer, unless it got that struct through one.
        let has_struct = value.atoms().any(Atom::is_struct);
        let mut point = |engine: &mut Self, cell: CellId| {
            if engine.heap.is_pointed_to(cell, !has_struct) {
                pointers = engine.values.join(pointers, Atom::Pointer(cell).into());
            }
        };
        match operand {
            Expression::Local(local) if let Some(cell) = self.cell_of(*local) => point(self, cell),
            _ if let Some(Member::Global(global)) = self.member_in(operand) => {
                let cell = self.global(global);
                point(self, cell);
            }
            Expression::Select(owners, name) => {
                for owner in self.owners(owners).atoms() {
                    self.field_cells(owner, *name, 0, &mut |engine, _, cell| point(engine, cell));
                }
            }
            _ => {}
        }
        if pointers.is_empty() {
            return self.map(value, |_, atom| match atom {
                _ if !atom.is_unset() => atom.into(),
                _ if has_struct => Value::None,
                _ => Value::DATA,
            });
        }
        let structs = value.cases().filter(|(atom, _)| atom.is_struct());
        self.values.of(structs.chain(pointers.cases()))
    }
}
