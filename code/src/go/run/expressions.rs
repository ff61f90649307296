//! Evaluates expressions, and assigns to them.

use super::functions::Callable;
use super::types::Written;
use super::{Atom, Cell, Named, Ref, Run, Value};
use crate::go::code::{Member, PackageId};
use crate::go::library;
use crate::go::syntax::{Expression, Literal, Operator, Shape, Type};

impl<'a> Run<'a> {
    pub(crate) fn evaluate(&mut self, expression: &'a Expression) -> Value<'a> {
        self.fuel = self.fuel.saturating_sub(1 + self.values.take_cost());
        match expression {
            Expression::Unknown => Value::unknown(),
            Expression::Nil => Value::nil(),
            Expression::Bool(value) => self.values.one(Atom::Bool(*value)),
            Expression::Int(value) => self.values.one(Atom::Int(*value)),
            Expression::Text(text) => self.values.one(Atom::Text(text)),
            Expression::Local(local) => self.local(*local),
            Expression::Name(name) => self.name(name),
            Expression::Type(written) => self.any(self.here(written)),
            Expression::Select(operand, name) => {
                let operand = self.evaluate(operand);
                self.select(operand, name)
            }
            Expression::Index(operand, indices) => {
                let operand = self.evaluate(operand);
                let indices = self.evaluate_all(indices);
                self.each(operand, |run, atom| run.index(atom, &indices))
            }
            Expression::Slice(operand, low) => {
                let operand = self.evaluate(operand);
                self.each(operand, |run, atom| match (atom, low) {
                    (Atom::List(rows), Some(low)) => {
                        run.values.list(rows.get(*low..).unwrap_or_default())
                    }
                    (Atom::List(rows), None) => run.values.rows(rows.iter().copied()),
                    (Atom::Text(_) | Atom::Setting(_), _) => Value::unknown(),
                    _ => run.values.one(atom),
                })
            }
            Expression::Call(call) => self.call(call),
            Expression::Literal(literal) => self.literal(literal, None),
            Expression::Function(function) => self.function_value(Callable {
                parent: Some(self.frame.context),
                ..Callable::new(function)
            }),
            Expression::Address(operand) => self.address(operand),
            Expression::Not(_) | Expression::Binary(Operator::And | Operator::Or, _) => {
                let test = self.test(expression);
                self.truth(test)
            }
            Expression::Binary(operator, operands) => {
                let (left, right) = (self.evaluate(&operands[0]), self.evaluate(&operands[1]));
                self.combine(*operator, left, right)
            }
            Expression::Assert(operand, written) => {
                let operand = self.evaluate(operand);
                self.assert(operand, self.here(written))
            }
            Expression::Is(subject, types) => {
                let subject = self.local(*subject);
                self.is_one_of(subject, types)
            }
        }
    }

    pub(super) fn evaluate_all(&mut self, expressions: &'a [Expression]) -> Vec<Value<'a>> {
        expressions
            .iter()
            .map(|expression| self.evaluate(expression))
            .collect()
    }

    /// The right side of an assignment to `count` targets.
    pub(super) fn evaluate_into(
        &mut self,
        sources: &'a [Expression],
        count: usize,
    ) -> Vec<Value<'a>> {
        match sources {
            [Expression::Assert(operand, written)] if count == 2 => {
                let operand = self.evaluate(operand);
                let succeeds = self.is_one_of(operand, std::slice::from_ref(written));
                vec![self.assert(operand, self.here(written)), succeeds]
            }
            [only] if count > 1 => {
                let results = self.evaluate(only);
                (0..count)
                    .map(|index| self.values.result(results, index))
                    .collect()
            }
            _ => self.evaluate_all(sources),
        }
    }

    /// Joins what `f` gives for each possibility.
    pub(crate) fn each(
        &mut self,
        value: Value<'a>,
        mut f: impl FnMut(&mut Self, Atom<'a>) -> Value<'a>,
    ) -> Value<'a> {
        value.atoms().fold(Value::none(), |all, atom| {
            let one = f(self, atom);
            self.values.join(all, one)
        })
    }

    fn is_one_of(&mut self, value: Value<'a>, types: &'a [Type]) -> Value<'a> {
        let types = Vec::from_iter(types.iter().map(|written| self.any(self.here(written))));
        self.each(value, |run, atom| {
            let answers = Vec::from_iter(types.iter().map(|wanted| run.has_type(atom, *wanted)));
            match (answers.contains(&Some(true)), answers.contains(&None)) {
                _ if atom == Atom::Nil => Value::none(),
                (false, true) => Value::unknown(),
                (answer, _) => run.values.one(Atom::Bool(answer)),
            }
        })
    }

    /// Whoever gets the address of a variable may write to it.
    fn address(&mut self, operand: &'a Expression) -> Value<'a> {
        let value = self.evaluate(operand);
        let Expression::Local(local) = operand else {
            return value;
        };
        let mut loose = self.values.loosen(value);
        if let Some(declared) = self.declared(*local) {
            loose = self.refine(loose, declared);
        }
        self.set_local(*local, loose);
        loose
    }

    fn name(&mut self, name: &'a str) -> Value<'a> {
        let file = &self.code.files[self.frame.file];
        match file.imports.get(name) {
            Some(import) if self.code.member(file.package, name).is_none() => {
                self.values.one(Atom::Package(Ref(import)))
            }
            _ => {
                let dotted = file.imports.get(".").and_then(|import| import.own);
                let member = self.package_member(file.package, name);
                member
                    .or_else(|| self.package_member(dotted?, name))
                    .unwrap_or(Value::unknown())
            }
        }
    }

    pub(crate) fn package_member(&mut self, package: PackageId, name: &str) -> Option<Value<'a>> {
        Some(match self.code.member(package, name)? {
            Member::Function(function) => self.function_value(Callable::new(function)),
            Member::Type(declared) => match &declared.shape {
                Shape::Alias(other) => self.any(Written(other, declared.file)),
                _ => self.values.one(Atom::Typed(Named::Own(Ref(declared)))),
            },
            Member::Global(global) => {
                let first = self.call_unconditionally(&global.initializer);
                if global.is_constant {
                    return Some(first);
                }
                let later = self.heap.read(Cell::Global(Ref(global)));
                let value = self.values.join(first, later);
                // The linker may set a text, and a decoder anything.
                if value.rows().next().is_some() {
                    value
                } else {
                    self.values.loosen(value)
                }
            }
        })
    }

    fn index(&mut self, operand: Atom<'a>, indices: &[Value<'a>]) -> Value<'a> {
        let index = indices.first().copied().unwrap_or_default();
        match (operand, &*index) {
            (Atom::List(rows), [Atom::Int(index)]) => {
                let row = usize::try_from(*index)
                    .ok()
                    .and_then(|index| rows.get(index));
                row.copied().unwrap_or(Value::unknown())
            }
            (Atom::List(rows) | Atom::Rows(rows), _) => {
                let element = self.values.join_all(rows.iter().copied());
                self.values.loosen(element)
            }
            (Atom::Object(map), _) => {
                let element = self
                    .look_up(map, index)
                    .or(self.heap.read(Cell::Element(map)));
                self.values.loosen(element)
            }
            (Atom::Function(id), _) => {
                let types = Vec::from_iter(indices.iter().map(|index| self.as_type(*index)));
                let type_arguments = self.values.sequence(&types);
                self.function_value(Callable {
                    type_arguments,
                    ..self.callables[id]
                })
            }
            (Atom::Typed(Named::Own(declared)), _)
                if matches!(declared.0.shape, Shape::Defined(_)) =>
            {
                self.any_element(declared.0)
            }
            (Atom::Typed(Named::Own(_)) | Atom::Library(..), _) => self.values.one(operand),
            (Atom::Nil, _) => Value::none(),
            _ => Value::unknown(),
        }
    }

    pub(crate) fn assign(&mut self, target: &'a Expression, value: Value<'a>) {
        match target {
            Expression::Local(local) => {
                let value = self
                    .declared(*local)
                    .map_or(value, |declared| self.refine(value, declared));
                self.set_local(*local, value);
            }
            Expression::Name(name) => {
                self.assign_global(self.code.files[self.frame.file].package, name, value)
            }
            Expression::Select(operand, name) => {
                self.note_impersonation(target, value);
                for owner in self.owner_of_field(operand).atoms() {
                    match owner {
                        Atom::Package(import) => import
                            .0
                            .own
                            .into_iter()
                            .for_each(|own| self.assign_global(own, name, value)),
                        _ => self.set_field(owner, name, value),
                    }
                }
            }
            Expression::Index(operand, indices) => {
                let (collection, key) = (self.evaluate(operand), self.evaluate_all(indices).pop());
                for map in collection.objects() {
                    self.add_entry(map, key.unwrap_or_default(), value);
                }
                if collection.iter().any(|atom| atom.rows().is_some()) {
                    let grown = self.values.rows(collection.rows().chain([value]));
                    self.assign(operand, grown);
                }
            }
            Expression::Address(operand) => self.assign(operand, value),
            _ => {}
        }
    }

    fn assign_global(&mut self, package: PackageId, name: &str, value: Value<'a>) {
        if let Some(Member::Global(global)) = self.code.member(package, name) {
            self.write(Cell::Global(Ref(global)), value);
        }
    }

    /// The `a.b` of `a.b.c = x`.
    fn owner_of_field(&mut self, operand: &'a Expression) -> Value<'a> {
        let Expression::Select(outer, name) = operand else {
            return self.evaluate(operand);
        };
        let outer = self.owner_of_field(outer);
        self.each(outer, |run, atom| match (atom, run.type_of(atom)) {
            (Atom::Object(id), Some(Named::Library(..))) => run.inner_object(id, name),
            _ => run.member(atom, name),
        })
    }

    /// `implied` is the type that the enclosing literal gives its elements.
    fn literal(&mut self, literal: &'a Literal, implied: Option<Written<'a>>) -> Value<'a> {
        let written = literal
            .declared
            .as_ref()
            .map(|declared| self.here(declared))
            .or(implied);
        let Written(mut shape, mut file) = written.unwrap_or(self.here(&Type::Other));
        let named = self
            .any(Written(shape, file))
            .atoms()
            .find_map(|atom| self.type_of(atom));
        if let Some(Named::Own(declared)) = named
            && let Shape::Defined(underlying) = &declared.0.shape
        {
            (shape, file) = (underlying, declared.0.file);
        }
        let element_type = match shape.pointee() {
            Type::List(element) | Type::Map(element) => Some(Written(element, file)),
            _ => None,
        };
        let mut elements = Vec::new();
        for (_, element) in &literal.elements {
            elements.push(match element {
                Expression::Literal(inner) => self.literal(inner, element_type),
                _ => self.evaluate(element),
            });
        }
        if matches!(shape.pointee(), Type::List(_)) {
            return self.values.list(&elements);
        }
        if let Some(part @ Named::Library(package, name)) = named
            && library::is_part_of_object(package, name)
        {
            return self.values.one(Atom::Typed(part));
        }
        let id = self.allocate(named, self.place(&literal.range));
        if let Some(element_type) = element_type {
            let any = self.any(element_type);
            self.write(Cell::Element(id), any);
        }
        if let Type::Named { arguments, .. } = shape.pointee() {
            for (index, argument) in arguments.iter().enumerate() {
                let argument = self.any(Written(argument, file));
                self.write(Cell::TypeArgument(id, index), argument);
            }
        }
        for (index, ((key, _), value)) in literal.elements.iter().zip(elements).enumerate() {
            self.heap.mark_written_out(id);
            match (key, named) {
                (Some(Expression::Name(field)), _) if element_type.is_none() => {
                    self.set_field(Atom::Object(id), field, value)
                }
                (Some(key), _) => {
                    let key = self.evaluate(key);
                    self.add_entry(id, key, value);
                }
                (None, Some(named)) => {
                    self.set_field(Atom::Object(id), field_at(named, index), value)
                }
                (None, None) => {}
            }
        }
        self.object(id)
    }
}

fn field_at(named: Named<'_>, index: usize) -> &str {
    let found = match named {
        Named::Own(declared) => match &declared.0.shape {
            Shape::Struct(fields) => fields.get(index).map(|field| &*field.name),
            _ => None,
        },
        Named::Library(_, name) => library::fields_in_order(name).get(index).copied(),
    };
    found.unwrap_or_default()
}
