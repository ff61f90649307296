//! Go's built-in functions, and conversions.

use super::{Atom, Cell, Engine, Invocation, Origin, Sort, Value, Written};
use crate::conditions::Guard;
use crate::go::code::Member;
use crate::go::syntax::{Call, Expression, Shape, Type};

impl<'a> Engine<'a> {
    /// `new` and `make`, whose first argument is a type.
    pub(super) fn allocation(&mut self, call: &'a Call) -> Option<Value<'a>> {
        let (Expression::Name(name), Some(first)) = (&call.callee, call.arguments.first()) else {
            return None;
        };
        let offset = call.range.start;
        match name.as_str() {
            "new" => Some(self.new_value(first, offset)),
            "make" => {
                let sizes = Vec::from_iter(call.arguments[1..].iter().map(|it| self.evaluate(it)));
                let is_empty = sizes.first() == Some(&Atom::Int(0).into());
                Some(self.make(first, offset, is_empty))
            }
            _ => None,
        }
    }

    fn new_value(&mut self, operand: &'a Expression, offset: usize) -> Value<'a> {
        // Since Go 1.26 it also takes a value.
        let is_library =
            matches!(operand, Expression::Select(package, _) if self.import(package).is_some());
        let is_basic = matches!(operand, Expression::Name(_)) && self.member_in(operand).is_none();
        if !(is_library && self.member_in(operand).is_none() || is_basic || self.is_type(operand)) {
            return self.evaluate(operand);
        }
        let (types, origin) = (self.evaluate_type(operand), Some(Origin::Made(offset)));
        let zero = self.map(types, |engine, example| engine.zero_like(example, origin));
        if types == Value::DATA && matches!(operand, Expression::Local(_)) {
            // A type parameter that was not inferred may be any type.
            return types;
        } else if zero.atoms().all(Atom::is_struct) {
            return zero;
        }
        let cell = self.cell(Cell::Pointee(self.frame.scope, offset));
        self.overwrite(
            cell,
            if is_library { Value::DATA } else { zero },
            Guard::TRUE,
            Guard::FALSE,
        );
        Atom::Pointer(cell).into()
    }

    fn make(&mut self, operand: &'a Expression, offset: usize, is_empty: bool) -> Value<'a> {
        let (named, Written(shape, file)) = match operand {
            Expression::Type(written) => (None, self.written(written)),
            _ => {
                let example = self
                    .evaluate_type(operand)
                    .atoms()
                    .next()
                    .unwrap_or(Atom::Data);
                match self.declaration_of(example).map(|it| (&it.shape, it.file)) {
                    Some((Shape::Defined(shape), file)) => {
                        (self.type_of(example), Written(shape, file))
                    }
                    _ => return Value::DATA,
                }
            }
        };
        match shape {
            Type::Map(parts) => self
                .new_map(named, Written(&parts[1], file), offset, &[])
                .into(),
            Type::Channel(element) => {
                // A library that is handed the channel may send on it.
                let any = self.any(Written(element, file));
                let any = self.map(any, |engine, atom| {
                    match engine.type_of(atom).map(|id| engine.sort(id)) {
                        Some(Sort::Struct | Sort::Interface) => Atom::Nil.into(),
                        _ => atom.into(),
                    }
                });
                let any = self.values.set(any.atoms());
                let is_plain = self.is_plain(Written(element, file));
                let channel = self.allocate_map(None, offset, any, &[], is_plain);
                self.objects.all[channel].is_channel = true;
                self.add_entry(channel, Value::DATA, any, false);
                Atom::Object(channel).into()
            }
            Type::List(_) if is_empty => match named {
                Some(named) => Atom::Unset(named).into(),
                None => self.slice_literal(&[]),
            },
            // It has the given length, so a loop over it runs.
            Type::List(element) => {
                let zero = self.zero(Written(element, file), None);
                let zero = self.map(zero, |_, atom| {
                    if atom.is_constant() { Atom::Zero } else { atom }.into()
                });
                let slice = self.slice_of(zero);
                self.values
                    .join(slice, named.map_or(Atom::Nil, Atom::Unset).into())
            }
            _ => Value::DATA,
        }
    }

    /// Whether an expression is known to be a type.
    pub(super) fn is_type(&self, expression: &Expression) -> bool {
        match expression {
            Expression::Type(_) => true,
            Expression::Local(local) => self.is_type_parameter(*local),
            Expression::Pointee(inner) => self.is_type(inner) || self.has_no_source(inner),
            Expression::Index(inner, _) => self.is_type(inner),
            _ => matches!(self.member_in(expression), Some(Member::Type(_))),
        }
    }

    /// `T(value)`
    pub(super) fn convert(&mut self, to: &'a Expression, value: Value<'a>) -> Value<'a> {
        let wanted = self.evaluate_type(to);
        let Value::One(typed @ Atom::Typed(id)) = wanted else {
            return value;
        };
        if self.sort(id) == Sort::Basic {
            return value;
        }
        self.map(value, |engine, atom| {
            let is_map = matches!(atom, Atom::Object(map) if engine.is_map(map));
            if atom == Atom::Data
                || atom != Atom::Nil && !is_map && engine.has_type(atom, wanted) == Some(false)
            {
                engine.note_made(id);
                return typed.into();
            }
            atom.into()
        })
    }

    pub(super) fn built_in(&mut self, call: Invocation<'a, '_>) -> Value<'a> {
        let first = call.argument(0);
        match call.name.as_str() {
            "append" if call.syntax.spreads => self.concatenate(call.arguments),
            "append" => {
                let added = self.slice_literal(call.raw.get(1..).unwrap_or_default());
                self.concatenate(&[first, added])
            }
            "len" => self.length(first),
            "copy" => {
                let both = self.values.join(first, call.argument(1));
                call.syntax
                    .arguments
                    .iter()
                    .take(1)
                    .for_each(|target| self.assign(target, both));
                Value::DATA
            }
            "panic" => {
                self.exit_after_statement(call.arguments);
                Value::DATA
            }
            "string" | "int" | "int32" | "int64" | "bool" => first,
            "any" => call.raw.first().copied().unwrap_or_default(),
            "delete" | "close" | "cap" | "clear" | "min" | "max" | "print" | "println" => {
                Value::DATA
            }
            _ => self.call_unread(call).get(0),
        }
    }
}
