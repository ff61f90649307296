//! Finds out what a call expression calls: the repository, a library or the language.

use std::mem;

use smallvec::SmallVec;

use super::contexts::{CallableId, Inputs};
use super::members::Targets;
use super::{Atom, Engine, Place, Sort, Value, Written};
use crate::Gap;
use crate::conditions::Guard;
use crate::go::syntax::{Call, Expression, Name, is_exported};

/// A call with its arguments evaluated.
#[derive(Clone, Copy)]
pub(crate) struct Invocation<'a, 'v> {
    pub name: Name,
    /// With what each pointer points to in its place.
    pub arguments: &'v [Value<'a>],
    /// With their pointers.
    pub raw: &'v [Value<'a>],
    pub syntax: &'a Call,
    pub at: Place,
}

impl<'a> Invocation<'a, '_> {
    pub(crate) fn argument(&self, index: usize) -> Value<'a> {
        self.arguments.get(index).copied().unwrap_or_default()
    }
}

/// What a call gives. Any further result is run-time data.
#[derive(Clone, Debug)]
pub(crate) struct Results<'a>(pub SmallVec<[Value<'a>; 2]>);

impl<'a> Results<'a> {
    /// The results of no call at all.
    pub(crate) fn none() -> Self {
        Self(SmallVec::new())
    }

    pub(crate) fn get(&self, index: usize) -> Value<'a> {
        let further = if self.0.is_empty() {
            Value::None
        } else {
            Value::DATA
        };
        self.0.get(index).copied().unwrap_or(further)
    }
}

impl<'a, T: Into<Value<'a>>> From<T> for Results<'a> {
    fn from(only: T) -> Self {
        Self::from_iter([only.into()])
    }
}

impl<'a> FromIterator<Value<'a>> for Results<'a> {
    fn from_iter<I: IntoIterator<Item = Value<'a>>>(values: I) -> Self {
        Self(values.into_iter().collect())
    }
}

impl<'a> Engine<'a> {
    /// Adds `more` where `guard` holds.
    pub(crate) fn join_results(&mut self, all: &mut Results<'a>, more: &Results<'a>, guard: Guard) {
        let count = all.0.len().max(more.0.len());
        let joined = (0..count).map(|index| {
            let gated = self.values.gate(more.get(index), guard);
            self.values.join(all.get(index), gated)
        });
        *all = joined.collect();
    }

    /// Joins the results of a call of each atom, on the paths where that atom is there.
    pub(crate) fn call_each(
        &mut self,
        value: Value<'a>,
        mut call: impl FnMut(&mut Self, Atom) -> Results<'a>,
    ) -> Results<'a> {
        if let Value::One(atom) = value {
            return call(self, atom);
        }
        let (mut all, was_exiting) = (Results::none(), self.frame.is_exiting);
        let mut all_exit = !value.is_empty();
        for (atom, guard) in value.cases() {
            self.frame.is_exiting = false;
            let results = self.under(guard, |engine| call(engine, atom));
            all_exit &= self.frame.is_exiting;
            self.join_results(&mut all, &results, guard);
        }
        self.frame.is_exiting = was_exiting || all_exit;
        all
    }

    pub(super) fn call(&mut self, call: &'a Call) -> Results<'a> {
        if let Some(made) = self.allocation(call) {
            return made.into();
        } else if let [only] = &call.arguments[..]
            && self.is_type(&call.callee)
        {
            let value = self.evaluate(only);
            return self.convert(&call.callee, value).into();
        }
        let (mut targets, mut operand) = (Targets::default(), None);
        let mut callee = &call.callee;
        // A library's generic function does the same for any type.
        if let Expression::Index(generic, _) = callee
            && self.has_no_source(generic)
        {
            callee = generic;
        }
        let mut functions = match callee {
            Expression::Select(package, name) if let Some(import) = self.import(package) => {
                self.imported(import, *name)
            }
            Expression::Select(receiver, name) => {
                operand = Some(&**receiver);
                let receivers = self.evaluate(receiver);
                self.find_in(receivers, Guard::TRUE, *name, 0, &mut targets);
                self.values.of(mem::take(&mut targets.own))
            }
            _ => self.evaluate(callee),
        };
        let raw = match &call.arguments[..] {
            [Expression::Call(inner)] => Some(self.call(inner).0)
                .filter(|it| !it.is_empty())
                .map_or_else(
                    || Inputs::from_elem(Value::None, 1),
                    |it| Inputs::from_slice(&it),
                ),
            arguments => arguments
                .iter()
                .map(|argument| self.evaluate(argument))
                .collect(),
        };
        let arguments = Inputs::from_iter(raw.iter().map(|value| self.through_pointers(*value)));
        let invocation = Invocation {
            name: callee.last_name().unwrap_or_default(),
            arguments: &arguments,
            raw: &raw,
            syntax: call,
            at: self.place(&call.range),
        };
        if matches!(callee, Expression::Name(name) if self.member_named(*name).is_none()) {
            return self.built_in(invocation).into();
        }
        let receivers = self.values.of(mem::take(&mut targets.library));
        self.frame.call = call.range.end;
        let is_data = |atom| matches!(atom, Atom::Data | Atom::Key(_));
        if receivers.atoms().any(is_data) && functions.is_empty() {
            functions = self.methods_by_name(invocation);
        }
        if self.is_last_pass() && !(functions.is_empty() && receivers.is_empty()) && raw.len() > 1 {
            self.reached.insert(invocation.at);
        }
        let mut results = self.call_values(functions, operand, invocation);
        let has_own = functions
            .atoms()
            .any(|atom| matches!(atom, Atom::Function(_)));
        // Beside a receiver that was followed, one that tells nothing is of no account.
        let receivers = self
            .values
            .filter(receivers, |it| !(has_own && (is_data(it) || it.is_unset())));
        if !receivers.is_empty() {
            let mut more = self.call_library_method(receivers, invocation);
            if let Some((declared, file)) = targets.declared {
                let refined = declared
                    .iter()
                    .enumerate()
                    .map(|(index, it)| self.refine(more.get(index), Written(it, file)));
                more = refined.collect();
            }
            self.join_results(&mut results, &more, Guard::TRUE);
        }
        results
    }

    /// Calls each of `functions`. `operand` is the receiver of those that are methods.
    fn call_values(
        &mut self,
        functions: Value<'a>,
        operand: Option<&'a Expression>,
        call: Invocation<'a, '_>,
    ) -> Results<'a> {
        let functions = self.through_pointers(functions);
        let has_own = functions
            .atoms()
            .any(|atom| matches!(atom, Atom::Function(_)));
        let results = self.call_each(functions, |engine, callee| match callee {
            Atom::Function(function) => engine.call_own(function, call),
            Atom::Library(function) => engine.call_library(function, call),
            Atom::Handle(handle) => engine.call_handle(handle, call),
            Atom::Lost => {
                engine.note_gap(call.at, Gap::Function);
                engine.call_unknown(call)
            }
            _ if has_own || callee.is_unset() => Results::none(),
            _ => engine.call_unknown(call),
        });
        if mem::take(&mut self.frame.has_moved_argument) {
            self.forget_addresses(&call.syntax.arguments);
        }
        let written = mem::take(&mut self.frame.written_receiver);
        if let Some(operand @ (Expression::Local(_) | Expression::Select(..) | Expression::Name(_))) =
            operand
            && !written.is_empty()
        {
            self.assign_through(operand, written);
        }
        results
    }

    fn call_own(&mut self, function: CallableId, call: Invocation<'a, '_>) -> Results<'a> {
        let callable = &self.contexts.callables[function];
        let declared = callable.function.0;
        if !declared.is_variadic || call.syntax.spreads {
            return self.call_function(function, call.raw, call.at);
        }
        let fixed = declared
            .parameters
            .saturating_sub(1 + usize::from(callable.receiver.is_some()));
        let (fixed, rest) = call.raw.split_at(fixed.min(call.raw.len()));
        let mut arguments = Inputs::from_slice(fixed);
        arguments.push(self.slice_literal(rest));
        self.call_function(function, &arguments, call.at)
    }

    /// The repository's methods that a call on run-time data may mean: one that no library can
    /// have, or one of an API object that is handed a client.
    fn methods_by_name(&mut self, call: Invocation<'a, '_>) -> Value<'a> {
        let (code, own_package) = (self.code, self.code.files[self.frame.file].package);
        let is_private = !is_exported(call.name);
        if !is_private && !self.is_given_client(call) {
            return Value::None;
        }
        let mut all = Vec::new();
        for declared in code.types_with_method(call.name) {
            let id = self.type_id(super::Named::Own(super::Ref(declared)));
            let is_meant = if is_private {
                code.files[declared.file].package == own_package
            } else {
                self.sort(id) == Sort::Data
            };
            let method = code
                .method(declared, call.name)
                .filter(|it| is_meant && it.parameters == call.raw.len() + 1);
            all.extend(method.map(|method| self.bound_method(method, Atom::Typed(id))));
        }
        self.values.set(all)
    }
}
