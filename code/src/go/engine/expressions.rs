//! Evaluates expressions.

use super::contexts::Callable;
use super::{Atom, Engine, Results, Test, Value};
use crate::conditions::Operation;
use crate::go::syntax::{Expression, Operator, Type};

impl<'a> Engine<'a> {
    pub(crate) fn evaluate(&mut self, expression: &'a Expression) -> Value<'a> {
        match expression {
            Expression::Unknown | Expression::Phrase(_) => Value::DATA,
            Expression::Nil => Atom::Nil.into(),
            Expression::Bool(value) => Atom::Bool(*value).into(),
            Expression::Int(value) => Atom::Int(*value).into(),
            Expression::Text(text) => Atom::Text(*text).into(),
            Expression::Local(local) => self.local(*local),
            _ => {
                self.depth += 1;
                let value = self.evaluate_compound(expression);
                self.depth -= 1;
                value
            }
        }
    }

    fn evaluate_compound(&mut self, expression: &'a Expression) -> Value<'a> {
        match expression {
            Expression::Name(name) => self
                .member_named(*name)
                .map_or(Value::DATA, |it| self.member_value(it)),
            Expression::Manifest(text) => self.manifest_text(*text),
            Expression::Embedded(patterns) => self.embedded(patterns),
            Expression::Type(written) => self.any(self.written(written)),
            Expression::Select(package, name) if let Some(import) = self.import(package) => {
                match self.imported(import, *name) {
                    Value::One(Atom::Library(id)) => self.library_value(id),
                    own => own,
                }
            }
            Expression::Select(operand, name) => {
                let operand = self.evaluate(operand);
                self.select(operand, *name)
            }
            Expression::Index(operand, indices) => {
                let operand = self.evaluate(operand);
                self.index(operand, indices).0
            }
            Expression::Slice(operand, low) => {
                let operand = self.evaluate(operand);
                self.map(operand, |engine, atom| match (atom, low) {
                    (Atom::Setting(_), Some(low)) => {
                        engine.compute(Operation::Skip, atom.into(), Atom::Int(*low).into())
                    }
                    _ => engine.part_of(atom.into()),
                })
            }
            Expression::Call(call) => self.call(call).get(0),
            Expression::Literal(literal) => self.literal(literal, None),
            Expression::Function(function) => {
                let parent = function.captures.then_some(self.frame.scope);
                self.function_atom(Callable {
                    parent,
                    ..Callable::new(function)
                })
                .into()
            }
            Expression::Address(operand) => self.address(operand),
            Expression::Pointee(operand) => {
                let pointer = self.evaluate(operand);
                let pointer = self.values.filter(pointer, |atom| atom != Atom::Nil);
                self.through_pointers(pointer)
            }
            Expression::Binary(operator @ (Operator::Add | Operator::Other), operands) => {
                let (left, right) = (self.evaluate(&operands[0]), self.evaluate(&operands[1]));
                if *operator == Operator::Add {
                    self.compute(Operation::Concatenate, left, right)
                } else {
                    Value::DATA
                }
            }
            Expression::Not(_) | Expression::Binary(..) => {
                let test = self.test(expression);
                self.boolean(test)
            }
            Expression::Assert(operand, written) => {
                let operand = self.evaluate(operand);
                self.assert(operand, self.written(written))
            }
            Expression::Is(subject, types) => {
                let subject = self.local(*subject);
                self.is_one_of(subject, types)
            }
            _ => self.evaluate(expression),
        }
    }

    /// The right side of an assignment to `count` targets.
    pub(super) fn evaluate_into(&mut self, sources: &'a [Expression], count: usize) -> Results<'a> {
        match sources {
            [Expression::Assert(operand, written)] if count == 2 => {
                let operand = self.evaluate(operand);
                let succeeds = self.is_one_of(operand, std::slice::from_ref(written));
                Results::from_iter([self.assert(operand, self.written(written)), succeeds])
            }
            [Expression::Index(operand, indices)] if count == 2 => {
                let operand = self.evaluate(operand);
                let (element, found) = self.index(operand, indices);
                Results::from_iter([element, self.boolean(found)])
            }
            [Expression::Call(call)] if count > 1 => {
                let results = self.call(call);
                (0..count).map(|index| results.get(index)).collect()
            }
            _ => sources.iter().map(|source| self.evaluate(source)).collect(),
        }
    }

    fn is_one_of(&mut self, value: Value<'a>, types: &'a [Type]) -> Value<'a> {
        let types = Vec::from_iter(
            types
                .iter()
                .map(|written| self.type_value(self.written(written))),
        );
        let test = self.test_atoms(value, |engine, atom| {
            let answers = Vec::from_iter(types.iter().map(|wanted| engine.has_type(atom, *wanted)));
            match (answers.contains(&Some(true)), answers.contains(&None)) {
                (true, _) => Test::TRUE,
                // The type may be `nil`, which is not told from others.
                _ if atom == Atom::Nil && types.contains(&Value::DATA) => Test::EITHER,
                (false, true) => Test::EITHER,
                (false, false) => Test::FALSE,
            }
        });
        self.boolean(test)
    }

    /// The value with what its pointers point to in their place.
    pub(crate) fn through_pointers(&mut self, value: Value<'a>) -> Value<'a> {
        if !value.atoms().any(|atom| matches!(atom, Atom::Pointer(_))) {
            return value;
        }
        self.map(value, |engine, atom| match atom {
            Atom::Pointer(cell) => engine.read(cell),
            _ => atom.into(),
        })
    }
}
