//! Composite literals.

use super::members::fields;
use super::{Atom, Cell, Engine, Named, Sort, TypeId, Value, Written};
use crate::go::syntax::{Expression, Literal, Name, Type};

impl<'a> Engine<'a> {
    /// `implied` is the type that the enclosing literal gives its elements.
    pub(super) fn literal(
        &mut self,
        literal: &'a Literal,
        implied: Option<Written<'a>>,
    ) -> Value<'a> {
        let declared = literal
            .declared
            .as_ref()
            .map(|declared| self.written(declared));
        let written = declared.or(implied).unwrap_or(self.written(&Type::Other));
        let named = self
            .any(written)
            .atoms()
            .find_map(|atom| self.type_of(atom));
        let Written(shape, file) = self.underlying(written);
        match shape {
            Type::List(element) => {
                let parts = literal
                    .elements
                    .iter()
                    .map(|(_, it)| self.part(it, Some(Written(element, file))));
                let parts = Vec::from_iter(parts);
                match named {
                    Some(named) if parts.is_empty() => Atom::Unset(named).into(),
                    _ => self.slice_literal(&parts),
                }
            }
            Type::Map(parts) => {
                self.map_literal(literal, named, parts.each_ref().map(|it| Written(it, file)))
            }
            _ => {
                let named = named.or_else(|| self.resolve(written));
                let fields = self.field_values(literal, written, named);
                let made = self.struct_literal(literal, named, &fields, implied.is_some());
                if let (Value::One(Atom::Object(id)), Type::Named { arguments, .. }) =
                    (made, written.0.pointee())
                {
                    for (index, argument) in arguments.iter().enumerate() {
                        let argument = self.any(Written(argument, written.1));
                        self.add(Cell::TypeArgument(id, index), argument);
                    }
                }
                made
            }
        }
    }

    fn part(&mut self, expression: &'a Expression, implied: Option<Written<'a>>) -> Value<'a> {
        match expression {
            Expression::Literal(inner) => self.literal(inner, implied),
            Expression::Address(inner) if matches!(**inner, Expression::Literal(_)) => {
                self.part(inner, implied)
            }
            _ => self.evaluate(expression),
        }
    }

    /// A new map. One of strings or numbers, as labels are, is only data.
    pub(super) fn new_map(
        &mut self,
        named: Option<TypeId>,
        element: Written<'a>,
        offset: usize,
        contents: &[Value<'a>],
    ) -> Atom {
        let is_plain = self.is_plain(element);
        let may_decide = match self.underlying(element).0 {
            Type::Named { name, .. } if *name == "bool" => true,
            Type::List(inner) => matches!(**inner, Type::Named { name, .. } if name != "byte"),
            _ => self
                .resolve(element)
                .is_some_and(|id| self.sort(id) == Sort::Struct || self.is_kind(id)),
        };
        // A `map[string]any` is mostly JSON or the fields of a log line.
        let is_structured = |atom: Atom| {
            atom == Atom::text("kind") || matches!(atom, Atom::Function(_) | Atom::Built(..))
        };
        let is_json = matches!(element.0, Type::Other)
            || matches!(element.0, Type::Named { name, .. } if *name == "any");
        if is_plain && !may_decide
            || is_json && !contents.iter().flat_map(|it| it.atoms()).any(is_structured)
        {
            return named.map_or(Atom::Data, Atom::Typed);
        }
        let zero = self.zero(element, None);
        let missing = Vec::from_iter(zero.atoms().map(|atom| match atom {
            Atom::Typed(id) if self.sort(id) == Sort::Struct => Atom::Unset(id),
            Atom::Handle(_) | Atom::Built(..) => Atom::Zero,
            _ => atom,
        }));
        let missing = self.values.set(missing);
        Atom::Object(self.allocate_map(named, offset, missing, contents, is_plain))
    }

    fn map_literal(
        &mut self,
        literal: &'a Literal,
        named: Option<TypeId>,
        types: [Written<'a>; 2],
    ) -> Value<'a> {
        let mut contents = Vec::new();
        for (key, element) in &literal.elements {
            contents.push(
                key.as_ref()
                    .map_or(Value::DATA, |key| self.part(key, Some(types[0]))),
            );
            contents.push(self.part(element, Some(types[1])));
        }
        let map = self.new_map(named, types[1], literal.range.start, &contents);
        if let Atom::Object(map) = map {
            contents
                .chunks(2)
                .for_each(|entry| self.add_entry(map, entry[0], entry[1], true));
        }
        map.into()
    }

    fn field_values(
        &mut self,
        literal: &'a Literal,
        written: Written<'a>,
        named: Option<TypeId>,
    ) -> Vec<(Name, Value<'a>)> {
        let mut all = Vec::with_capacity(literal.elements.len());
        for (index, (key, element)) in literal.elements.iter().enumerate() {
            let name = match (key, named.map(|id| self.named(id))) {
                (Some(Expression::Name(name)), _) => *name,
                (Some(key), _) => self.evaluate(key).text().unwrap_or_default(),
                (None, Some(Named::Own(of))) => fields(of.0)
                    .get(index)
                    .map(|it| it.name)
                    .unwrap_or_default(),
                (None, _) => Name::default(),
            };
            let value = match element {
                // The usage line of a command starts with its name.
                Expression::Phrase(word) if name == "Use" => Atom::Text(*word).into(),
                // A library's type may be a slice, of which nothing says more.
                _ => self.part(element, key.is_none().then_some(written)),
            };
            all.push((name, value));
        }
        all
    }

    fn struct_literal(
        &mut self,
        literal: &'a Literal,
        named: Option<TypeId>,
        fields: &[(Name, Value<'a>)],
        is_row: bool,
    ) -> Value<'a> {
        let at = self.place(&literal.range);
        let Some(id) = named else {
            fields
                .iter()
                .for_each(|(_, value)| self.stored_in_library(Atom::Data, *value));
            return Value::DATA;
        };
        self.note_literal(id, literal, fields, at);
        if let Some(known) = self.library_literal(id, fields, at) {
            return known;
        }
        let (made, is_shared) = match self.sort(id) {
            Sort::Struct => {
                let (object, is_shared) = self.allocate_literal(id, at.start, fields, is_row);
                (Atom::Object(object), is_shared)
            }
            Sort::Data => return self.built_with(id, fields).into(),
            _ => (self.built(id), true),
        };
        for &(name, value) in fields {
            let (Atom::Object(object), false) = (made, is_shared) else {
                self.set_field(made, name, value);
                continue;
            };
            let cell = self.cell(Cell::Field(object, name));
            self.initialize(cell, value);
            self.share_field(id, name, value);
            if self.is_field_of_library(made, name) {
                self.stored_in_library(made, value);
            }
        }
        made.into()
    }
}
