//! Finds out what a call expression calls: the repository, a library or the language.

use super::members::Targets;
use super::{Atom, Cell, Named, Place, Run, Value};
use crate::go::library::{Handle, Invocation};
use crate::go::syntax::{Call, Expression, Shape, Type};

impl<'a> Run<'a> {
    pub(super) fn call(&mut self, call: &'a Call) -> Value<'a> {
        let mut targets = Targets::default();
        let name = call.callee.last_name().unwrap_or_default();
        match &call.callee {
            Expression::Select(operand, name) => {
                let receiver = self.evaluate(operand);
                match *receiver {
                    [Atom::Package(_)] => targets.own = self.select(receiver, name),
                    _ => receiver
                        .atoms()
                        .for_each(|atom| self.find(atom, name, 0, &mut targets)),
                }
                if targets.own.is_empty() {
                    targets.library = targets.library.or(Value::unknown());
                }
            }
            callee => targets.own = self.evaluate(callee),
        }
        let mut arguments = self.evaluate_all(&call.arguments);
        if let [results] = arguments[..]
            && let Some(Atom::Tuple(first)) = results.first()
        {
            arguments = (0..first.len())
                .map(|index| self.values.result(results, index))
                .collect();
        }
        let invocation = Invocation {
            name,
            arguments: &arguments,
            syntax: call,
            at: self.place(&call.range),
        };
        if let Expression::Name(_) = call.callee
            && targets.own == Value::unknown()
        {
            return self.built_in(invocation);
        }
        if let Expression::Type(_) = call.callee {
            return invocation.argument(0);
        }
        let has_own = targets
            .own
            .iter()
            .any(|atom| matches!(atom, Atom::Function(_)));
        let own = self.each(targets.own, |run, callee| match callee {
            Atom::Function(function) => run.call_value(function, invocation),
            Atom::Library(package, name) => {
                run.call_library(package, Invocation { name, ..invocation })
            }
            Atom::Handle(Handle::Method(receiver, name)) => {
                run.call_library_method(receiver, Invocation { name, ..invocation })
            }
            Atom::Typed(named) if matches!(call.callee, Expression::Name(_)) || !has_own => {
                run.convert(named, invocation)
            }
            Atom::Nil => Value::none(),
            _ if has_own => Value::none(),
            _ => run.call_unknown(invocation),
        });
        if targets.library.is_empty() || has_own && targets.library == Value::unknown() {
            return own.or(Value::unknown());
        }
        let of_library = self.call_library_method(targets.library, invocation);
        let of_library = if of_library == Value::unknown() {
            targets.declared.or(of_library)
        } else {
            of_library
        };
        self.values.join(own, of_library)
    }

    fn call_value(&mut self, function: usize, call: Invocation<'a, '_>) -> Value<'a> {
        let callable = self.callables[function];
        let declared = callable.function.0;
        let mut arguments = call.arguments.to_vec();
        if declared.is_variadic && !call.syntax.spreads {
            let fixed = declared
                .parameters
                .saturating_sub(1 + usize::from(callable.receiver.is_some()));
            let rest = arguments.split_off(fixed.min(arguments.len()));
            arguments.push(self.values.list(&rest));
        }
        self.call_function(callable, &arguments, call)
    }

    /// `T(x)`, or a call of a value of which only the function type is known.
    fn convert(&mut self, to: Named<'a>, call: Invocation<'a, '_>) -> Value<'a> {
        let is_conversion = match (&call.syntax.callee, to) {
            (Expression::Local(_), _) => call
                .argument(0)
                .atoms()
                .any(|atom| self.type_of(atom) == Some(to)),
            (_, Named::Own(declared)) => {
                *declared.0.name == *call.name || matches!(declared.0.shape, Shape::Struct(_))
            }
            (_, Named::Library(_, name)) => name == call.name,
        };
        if !is_conversion {
            return self.call_unknown(call);
        }
        let typed = self.values.one(Atom::Typed(to));
        self.each(call.argument(0), |run, atom| {
            if atom == Atom::Unknown || run.has_type(atom, typed) == Some(false) {
                typed
            } else {
                run.values.one(atom)
            }
        })
    }

    fn built_in(&mut self, call: Invocation<'a, '_>) -> Value<'a> {
        let first = call.argument(0);
        match call.name {
            "append" => self.append(call),
            "new" => match call.syntax.arguments.first() {
                Some(Expression::Call(_) | Expression::Literal(_)) => first,
                _ => self.fresh(first, call.at),
            },
            "make" => self.make(call.syntax, first, call.at),
            "len" => match first.setting() {
                Some(setting) => {
                    let length = setting
                        .value
                        .text()
                        .map_or(Atom::Unknown, |text| Atom::Int(text.len() as i64));
                    let length = self.values.one(length);
                    self.values.setting(setting.name, length)
                }
                None => Value::unknown(),
            },
            "copy" => {
                let both = self.values.join(first, call.argument(1));
                call.syntax
                    .arguments
                    .iter()
                    .take(1)
                    .for_each(|target| self.assign(target, both));
                Value::unknown()
            }
            "string" | "any" | "int" | "int32" | "int64" | "bool" => first,
            _ => self.call_unknown(call),
        }
    }

    fn make(&mut self, call: &'a Call, any: Value<'a>, at: Place) -> Value<'a> {
        let is_list = match (call.arguments.first(), &*any) {
            (Some(Expression::Type(Type::List(_))), _) => true,
            (_, [Atom::Typed(Named::Own(declared))]) => {
                matches!(declared.0.shape, Shape::Defined(Type::List(_)))
            }
            _ => false,
        };
        if is_list {
            return self.values.rows([]);
        }
        let map = self.allocate(any.atoms().find_map(|atom| self.type_of(atom)), at);
        let element = self.values.join_all(any.rows());
        self.write(Cell::Element(map), element);
        self.object(map)
    }

    fn append(&mut self, call: Invocation<'a, '_>) -> Value<'a> {
        let mut parts = call.arguments.to_vec();
        if !call.syntax.spreads && !parts.is_empty() {
            let added = parts.split_off(1);
            parts.push(self.values.list(&added));
        }
        self.concatenate(&parts)
    }

    pub(crate) fn concatenate(&mut self, slices: &[Value<'a>]) -> Value<'a> {
        let mut rows = Vec::new();
        for atom in slices.iter().flat_map(|slice| slice.atoms()) {
            match atom {
                Atom::List(more) | Atom::Rows(more) => rows.extend(more),
                Atom::Typed(Named::Own(declared)) => rows.push(self.any_element(declared.0)),
                Atom::Nil => {}
                _ => rows.push(Value::unknown()),
            }
        }
        if slices
            .iter()
            .all(|slice| matches!(**slice, [Atom::List(_)]))
        {
            return self.values.list(&rows);
        }
        self.values.rows(rows)
    }
}
