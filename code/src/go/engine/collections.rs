//! Slices, maps and channels.

use super::contexts::Callable;
use super::widen::{MAX_ELEMENTS, MAX_ENTRIES, MAX_SLICE_NESTING};
use super::{Atom, Cell, Engine, ObjectId, Sort, Test, Value};
use crate::conditions::{Guard, Operation};
use crate::go::syntax::{Expression, Local};

impl<'a> Engine<'a> {
    /// A slice that has this element.
    pub(super) fn element(&mut self, atom: Atom) -> Atom {
        let inner = |atom: &Atom| match atom {
            Atom::Element(id) => Some(self.values.elements[*id]),
            _ => None,
        };
        if std::iter::successors(Some(atom), inner).count() > MAX_SLICE_NESTING {
            return Atom::Lost;
        }
        Atom::Element(self.values.elements.intern(atom))
    }

    pub(crate) fn slice_of(&mut self, elements: Value<'a>) -> Value<'a> {
        let elements = self.keep_errors(elements);
        self.map(elements, |engine, atom| engine.element(atom).into())
    }

    /// The slice of these values, which is `nil` if there are none.
    pub(crate) fn slice_literal(&mut self, elements: &[Value<'a>]) -> Value<'a> {
        self.note_sequence(elements);
        let elements = self.values.join_all(elements);
        self.slice_of(elements).or(Atom::Nil)
    }

    /// Any element of a slice.
    pub(crate) fn elements(&mut self, slice: Value<'a>) -> Value<'a> {
        self.map(slice, |engine, atom| match atom {
            Atom::Element(id) => engine.values.elements[id].into(),
            Atom::Setting(_) => engine.compute_on(Operation::Each, atom.into()),
            Atom::Lost => atom.into(),
            _ if engine.is_content(atom) => atom.into(),
            _ if atom.is_unset() => Value::None,
            _ => engine.any_element(atom),
        })
    }

    pub(crate) fn concatenate(&mut self, slices: &[Value<'a>]) -> Value<'a> {
        if self.is_last_pass() {
            let parts = Vec::from_iter(slices.iter().map(|slice| self.elements(*slice)));
            self.note_sequence(&parts);
        }
        let all = self.values.join_all(slices);
        let is_element = |atom| matches!(atom, Atom::Element(_));
        let joined = self.map(all, |engine, atom| match atom {
            // Its length stays known only while it stays a setting.
            Atom::Element(_) | Atom::Setting(_) => atom.into(),
            _ if atom.is_unset() => Atom::Nil.into(),
            _ => {
                let elements = engine.elements(atom.into());
                let slice = engine.slice_of(elements);
                engine.values.join(slice, Atom::Nil.into())
            }
        });
        if slices
            .iter()
            .any(|slice| !slice.is_empty() && slice.atoms().all(is_element))
        {
            return self.values.filter(joined, |atom| atom != Atom::Nil);
        }
        joined
    }

    /// Some of the elements of a slice, or none.
    pub(crate) fn part_of(&mut self, slice: Value<'a>) -> Value<'a> {
        self.map(slice, |engine, atom| match atom {
            Atom::Element(_) => engine.values.set([atom, Atom::Nil]),
            Atom::Text(_) | Atom::Setting(_) => Value::DATA,
            _ => atom.into(),
        })
    }

    /// `len(value)`
    pub(super) fn length(&mut self, value: Value<'a>) -> Value<'a> {
        self.map(value, |engine, atom| match atom {
            Atom::Text(_) | Atom::Setting(_) => engine.compute_on(Operation::Length, atom.into()),
            Atom::Object(map) => {
                let keys = engine.gather(Cell::Keys(map));
                let has_keys = engine.values.when(keys, |_| true);
                engine
                    .values
                    .of([(Atom::Int(0), Guard::TRUE), (Atom::Data, has_keys)])
            }
            _ if atom.is_unset() => Atom::Int(0).into(),
            _ => Value::DATA,
        })
    }

    pub(crate) fn is_not_empty(&mut self, value: Value<'a>) -> Test {
        self.test_atoms(value, |engine, atom| match atom {
            Atom::Element(_) => Test::TRUE,
            _ => {
                let length = engine.length(atom.into());
                engine.compare(Operation::Greater, length, Atom::Int(0).into())
            }
        })
    }

    /// `operand[indices]`, and whether a map has the key.
    pub(super) fn index(
        &mut self,
        operand: Value<'a>,
        indices: &'a [Expression],
    ) -> (Value<'a>, Test) {
        let is_generic = |atom| matches!(atom, Atom::Function(_) | Atom::Library(_));
        if !operand.is_empty() && operand.atoms().all(is_generic) {
            return (self.instantiate(operand, indices), Test::EITHER);
        }
        if let [Expression::Local(Local { depth: 0, slot })] = indices
            && let Some((_, row)) = self.frame.indices.iter().find(|(own, _)| own == slot)
            && operand.contains(*row)
        {
            return (self.elements((*row).into()), Test::EITHER);
        }
        let key = indices
            .first()
            .map_or(Value::DATA, |key| self.evaluate(key));
        let (operand, mut found) = (self.through_pointers(operand), Test::FALSE);
        let mut all = Vec::new();
        for (atom, guard) in operand.cases() {
            let (element, has_key) = match atom {
                Atom::Object(map) => self.look_up(map, key),
                Atom::Setting(_) if key.atoms().all(Atom::is_constant) => {
                    let element = self.compute(Operation::Index, atom.into(), key);
                    (
                        element,
                        self.compare(Operation::IsPresent, element, Atom::Nil.into()),
                    )
                }
                Atom::Typed(id) if self.sort(id) == Sort::Struct => (atom.into(), Test::EITHER),
                _ if atom.is_unset() => (Atom::Nil.into(), Test::FALSE),
                _ => (
                    self.elements(atom.into()),
                    self.compare(Operation::Equal, Value::DATA, key),
                ),
            };
            all.push(self.values.gate(element, guard));
            found = self.either(found, has_key, guard);
        }
        (self.values.join_all(&all), found)
    }

    /// `function[T]`
    fn instantiate(&mut self, generic: Value<'a>, types: &'a [Expression]) -> Value<'a> {
        let type_arguments = Vec::from_iter(types.iter().map(|it| self.evaluate_type(it)));
        self.map(generic, |engine, atom| match atom {
            Atom::Function(id) => {
                let callable = Callable {
                    type_arguments: type_arguments.clone(),
                    ..engine.contexts.callables[id].clone()
                };
                engine.function_atom(callable).into()
            }
            _ => atom.into(),
        })
    }

    /// What a map may give for a key, and whether it has that key.
    pub(crate) fn look_up(&mut self, map: ObjectId, key: Value<'a>) -> (Value<'a>, Test) {
        let (mut elements, mut sure) = (Vec::new(), 0);
        for own in self.gather(Cell::Keys(map)).atoms() {
            let matches = self.compare(Operation::Equal, key, own.into()).if_true;
            if matches != Guard::FALSE {
                let entry = self.gather(Cell::Entry(map, own));
                elements.push(self.values.gate(entry, matches));
                let cell = self.cell(Cell::Entry(map, own));
                sure += usize::from(
                    own.is_constant() && key.contains(own) && self.is_initialized(cell),
                );
            }
        }
        let found = self.values.join_all(&elements);
        if sure == key.len() {
            return (found, Test::TRUE);
        }
        let if_true = self.values.when(found, |_| true);
        let missing = self.objects.all[map].missing.unwrap_or(Value::DATA);
        (
            self.values.join(found, missing),
            Test {
                if_true,
                ..Test::EITHER
            },
        )
    }

    /// `map[key] = element`, or an entry of a literal.
    pub(crate) fn add_entry(
        &mut self,
        map: ObjectId,
        key: Value<'a>,
        element: Value<'a>,
        is_literal: bool,
    ) {
        let key = self.without_names(key);
        let (key, keys) = (self.keep_errors(key), self.cell(Cell::Keys(map)));
        self.for_each(key, |engine, key| {
            // Each key has its entry, so those that are there stay as they are.
            let known = engine.heap.atoms(keys);
            let limit = if is_literal || key.is_constant() {
                MAX_ELEMENTS
            } else {
                MAX_ENTRIES
            };
            let key = if known.len() < limit || known.contains(key) {
                key
            } else {
                engine.widen(key, true)
            };
            engine.add(Cell::Keys(map), key.into());
            let cell = engine.cell(Cell::Entry(map, key));
            match key {
                _ if key.is_constant() && is_literal => engine.initialize(cell, element),
                _ if key.is_constant() => engine.store(cell, element),
                _ => engine.add(Cell::Entry(map, key), element),
            }
        });
    }
}
