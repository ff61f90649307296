//! Calls: which function is meant, and each function once for each tuple of arguments.

use std::mem;

use rustc_hash::FxHashMap;
use ustr::Ustr;

use super::tree::{Call, Expression, Fate, Function, Path, Place, Role};
use super::{Atom, Frame, Item, Machine, Owner, Type, Value};
use crate::conditions::Guard;

/// A function that is called in more ways is run without constants, and after as many again without any argument.
const MAX_CONTEXTS: usize = 48;

/// A call that is nested more deeply is run later, and its result is data.
const MAX_DEPTH: usize = 300;

#[derive(Clone, Debug, Default)]
pub(crate) struct Arguments {
    /// One that has no name has an empty one.
    pub all: Vec<(Ustr, Value)>,
    /// Whether there may be others, so that no default is sure to be used.
    pub has_more: bool,
    pub types: Vec<Value>,
    /// All that the callee, or the receiver of a method, may be.
    pub callee: Value,
}

impl Arguments {
    pub(crate) fn of(values: Vec<Value>) -> Self {
        Self {
            all: values.into_iter().map(|it| (Ustr::default(), it)).collect(),
            ..Self::default()
        }
    }

    pub(crate) fn unknown() -> Self {
        Self {
            has_more: true,
            ..Self::default()
        }
    }

    pub(crate) fn named(&self, name: &str) -> Option<&Value> {
        self.all
            .iter()
            .find(|(own, _)| *own == name)
            .map(|(_, it)| it)
    }

    pub(crate) fn positional(&self) -> impl Iterator<Item = &Value> {
        self.all
            .iter()
            .filter(|(name, _)| name.is_empty())
            .map(|(_, it)| it)
    }

    /// The argument at a position, or data.
    pub(crate) fn at(&self, position: usize) -> Value {
        self.positional()
            .nth(position)
            .cloned()
            .unwrap_or_default()
            .or_data()
    }

    /// The argument for a parameter.
    pub(crate) fn get(&self, position: usize, name: &str) -> Option<&Value> {
        self.named(name).or_else(|| self.positional().nth(position))
    }
}

/// A call of something that is not the program's own.
pub(crate) struct Invocation<'a> {
    /// What is called, or whose method is.
    pub callee: Atom,
    pub method: Option<Ustr>,
    pub arguments: &'a Arguments,
    pub at: Place,
    /// Whether a class of the program has a method of this name, which may be the one that is meant.
    pub may_be_own: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    function: Item,
    variables: Vec<(Ustr, Value)>,
    fate: Fate,
}

#[derive(Default)]
pub(super) struct Contexts {
    /// When each is called, and its result.
    known: FxHashMap<Key, (Guard, Value)>,
    counts: FxHashMap<Item, usize>,
    deferred: Vec<Key>,
}

impl Contexts {
    pub(super) fn start_pass(&mut self) {
        *self = Self::default();
    }

    pub(super) fn functions(&self) -> impl Iterator<Item = Item> {
        self.counts.keys().copied()
    }
}

impl<'c> Machine<'c> {
    pub(super) fn call(&mut self, call: &'c Call) -> Value {
        let (callee, method) = match &call.callee {
            Expression::Member(object, name, _) => (self.peek(object), Some(*name)),
            other => (self.peek(other), None),
        };
        let mut arguments = Arguments {
            callee: callee.clone(),
            ..Arguments::default()
        };
        for (name, argument) in &call.arguments {
            let value = match argument {
                Expression::Closure(parameters, body) if method.is_some() => {
                    let element = callee.clone().only(|it| {
                        matches!(
                            it,
                            Atom::Term(_) | Atom::Object(..) | Atom::Api(..) | Atom::Data
                        )
                    });
                    self.closure(parameters, body, &element.or_data())
                }
                // A helper that is given a client, an object and a closure, as `finalizer` is, hands that object on.
                Expression::Closure(parameters, body) => {
                    let has_api = arguments
                        .at(0)
                        .atoms()
                        .any(|it| matches!(it, Atom::Api(..)));
                    let object = arguments
                        .positional()
                        .last()
                        .filter(|_| has_api)
                        .cloned()
                        .unwrap_or_default()
                        .only(|it| matches!(it, Atom::Object(..)));
                    self.closure(parameters, body, &object.or_data())
                }
                _ => self.evaluate(argument),
            };
            if *name == "*" && matches!(Vec::from_iter(value.atoms())[..], [Atom::Record(_)]) {
                arguments.all.extend(self.entries(&value));
            } else {
                arguments.all.push((*name, value));
            }
            // A dictionary may have gained entries since it was written.
            arguments.has_more |= *name == "*";
        }
        arguments
            .types
            .extend(call.types.iter().map(|it| self.language.instance(self, it)));
        self.map(&callee, |machine, atom| match method {
            Some(name) => machine.call_method(atom, name, &arguments, call.at),
            None => machine.call_atom(atom, &arguments, call.at),
        })
    }

    pub(crate) fn call_atom(&mut self, callee: Atom, arguments: &Arguments, at: Place) -> Value {
        match callee {
            Atom::Function(function, bound) => {
                self.invoke(function, bound.map(|it| Atom::Object(it, None)), arguments)
            }
            Atom::Type(Type::Own(class)) => self.construct(class, arguments),
            _ => self.call_library(&Invocation {
                callee,
                method: None,
                arguments,
                at,
                may_be_own: false,
            }),
        }
    }

    fn call_library(&mut self, call: &Invocation) -> Value {
        let is_null = self.term_of(call.callee) == Some(crate::conditions::Term::Null);
        self.language.call(self, call).unwrap_or_else(|| {
            if is_null {
                Value::default()
            } else {
                Value::data()
            }
        })
    }

    fn call_method(
        &mut self,
        receiver: Atom,
        name: Ustr,
        arguments: &Arguments,
        at: Place,
    ) -> Value {
        let code = self.code;
        let mut candidates = Vec::new();
        match receiver {
            Atom::Object(Type::Own(class), _) | Atom::Type(Type::Own(class)) => {
                self.make_live(class);
                candidates.extend(
                    code.method(&code.ancestors(class), name)
                        .iter()
                        .map(|it| (*it, receiver)),
                );
                for heir in code
                    .descendants(class)
                    .into_iter()
                    .skip(1)
                    .filter(|it| self.is_live(*it))
                {
                    candidates.extend(
                        code.method(&[heir], name)
                            .iter()
                            .map(|it| (*it, Atom::Object(Type::Own(heir), None))),
                    );
                }
            }
            Atom::Module(_) => {
                let function = self.member(receiver, name, at);
                return self.map(&function, |machine, it| {
                    machine.call_atom(it, arguments, at)
                });
            }
            _ => {}
        }
        let is_sure = !candidates.is_empty();
        for &(class, method) in code.methods_named(name).iter().filter(|_| !is_sure) {
            let function = code.function(method);
            let takes_them = function.role != Role::Getter
                && (arguments.has_more
                    || function.rest[0].is_some()
                    || arguments.positional().count() < function.parameters.len());
            match class {
                Some(class) if takes_them && receiver == Atom::Data && self.is_live(class) => {
                    candidates.push((method, Atom::Object(Type::Own(class), None)))
                }
                None if takes_them => candidates.push((method, receiver)),
                _ => {}
            }
        }
        let mut result = Value::default();
        for &(method, receiver) in &candidates {
            let own = self.invoke(method, Some(receiver), arguments);
            // A method that only has the name may be another, whose result is not a constant.
            let own = if is_sure {
                own
            } else {
                own.only(|it| !matches!(it, Atom::Term(_) | Atom::Record(_)))
            };
            self.add(&mut result, &own, Guard::TRUE);
        }
        if let (Atom::Object(Type::Own(class), _), false) = (receiver, is_sure) {
            let stored = self.load(Owner::Class(class), name);
            self.map(&stored, |machine, it| machine.call_atom(it, arguments, at));
        }
        if !is_sure {
            let call = Invocation {
                callee: receiver,
                method: Some(name),
                arguments,
                at,
                may_be_own: !candidates.is_empty(),
            };
            let own = self.call_library(&call);
            self.add(&mut result, &own, Guard::TRUE);
        }
        result
    }

    fn construct(&mut self, class: Item, arguments: &Arguments) -> Value {
        let (code, object) = (self.code, Atom::Object(Type::Own(class), None));
        self.make_live(class);
        if let Some(initializer) = code
            .method(&code.ancestors(class), "__init__".into())
            .first()
        {
            self.invoke(*initializer, Some(object), arguments);
            return object.into();
        }
        for (position, (name, _)) in code.class(class).fields.iter().enumerate() {
            if let Some(value) = arguments.get(position, name) {
                self.store(Owner::Class(class), *name, value);
            }
        }
        object.into()
    }

    pub(crate) fn make_live(&mut self, class: Item) {
        let (code, is_sure) = (self.code, self.guard() == Guard::TRUE);
        if !self.facts.live.insert(class) && (!is_sure || code.hooks(class).is_empty()) {
            return;
        }
        for ancestor in code.ancestors(class) {
            self.facts.live.insert(ancestor);
            for hook in code.hooks(ancestor) {
                self.invoke(
                    *hook,
                    Some(Atom::Object(Type::Own(class), None)),
                    &Arguments::unknown(),
                );
            }
        }
    }

    /// Runs one of the program's functions, unless it has been run with these arguments.
    pub(crate) fn invoke(
        &mut self,
        item: Item,
        receiver: Option<Atom>,
        arguments: &Arguments,
    ) -> Value {
        let guard = self.guard();
        if guard == Guard::FALSE {
            return Value::data();
        }
        let function = self.code.function(item);
        let fate = if item.index == 0 {
            Fate::PassedOn
        } else {
            self.frame.fate
        };
        let mut key = Key {
            function: item,
            variables: bind(function, receiver, arguments),
            fate,
        };
        let taken = function.parameters.len().saturating_sub(usize::from(
            receiver.is_some() && function.role != Role::Plain,
        ));
        let is_taken = |name: &Ustr| function.parameters.iter().any(|it| it.names.contains(name));
        for (index, name) in function
            .rest
            .iter()
            .enumerate()
            .filter_map(|(index, it)| Some((index, (*it)?)))
        {
            let given = arguments.all.iter().filter(|(own, _)| {
                if index == 0 {
                    own.is_empty()
                } else {
                    !own.is_empty() && !is_taken(own)
                }
            });
            let rest = self.record(
                given
                    .skip(if index == 0 { taken } else { 0 })
                    .cloned()
                    .collect(),
            );
            key.variables.push((name, rest));
        }
        let count = self.contexts.counts.get(&item).copied().unwrap_or_default();
        if count >= MAX_CONTEXTS && !self.contexts.known.contains_key(&key) {
            let is_kept =
                |atom| count < 2 * MAX_CONTEXTS && !matches!(atom, Atom::Term(_) | Atom::Record(_));
            key.variables
                .iter_mut()
                .for_each(|(_, it)| *it = mem::take(it).only(is_kept).or_data());
        }
        if let Some((called, result)) = self.contexts.known.get(&key) {
            self.circuit.connect(*called, guard);
            return result.clone();
        }
        let called = self.circuit.called();
        self.circuit.connect(called, guard);
        self.contexts.counts.insert(item, count + 1);
        self.contexts
            .known
            .insert(key.clone(), (called, Value::data()));
        if self.depth > MAX_DEPTH {
            self.contexts.deferred.push(key);
            return Value::data();
        }
        self.run(key)
    }

    pub(super) fn run_deferred(&mut self) {
        while let Some(key) = self.contexts.deferred.pop() {
            self.run(key);
        }
    }

    fn run(&mut self, key: Key) -> Value {
        let (function, called) = (
            self.code.function(key.function),
            self.contexts.known[&key].0,
        );
        let frame = Frame {
            function: key.function,
            file: key.function.file,
            called,
            here: Guard::TRUE,
            variables: key.variables.clone(),
            result: Value::default(),
            fate: key.fate,
            has_failed: false,
        };
        let outer = mem::replace(&mut self.frame, frame);
        for parameter in &function.parameters {
            let given = parameter
                .names
                .first()
                .and_then(|it| self.variable(*it))
                .cloned();
            let value = given.or_else(|| parameter.default.as_ref().map(|it| self.evaluate(it)));
            let value = self.refined(
                value.unwrap_or_default().or_data(),
                parameter.declared.as_ref(),
            );
            self.frame
                .variables
                .retain(|(name, _)| !parameter.names.contains(name));
            self.frame
                .variables
                .extend(parameter.names.iter().map(|name| (*name, value.clone())));
        }
        let last = self.evaluate(&function.body);
        self.give(&last);
        let result = mem::take(&mut self.frame.result).or_data();
        let result = self.refined(result, function.returns.as_ref());
        self.frame = outer;
        self.contexts.known.insert(key, (called, result.clone()));
        result
    }
}

/// The variables that a call gives a function: its type parameters, and the parameters that do not keep their defaults.
fn bind(function: &Function, receiver: Option<Atom>, arguments: &Arguments) -> Vec<(Ustr, Value)> {
    let own = match (function.role, receiver) {
        (Role::ClassMethod, Some(Atom::Object(of, _) | Atom::Type(of))) => Some(Atom::Type(of)),
        // `Base.method(self)` passes the instance itself.
        (Role::Method, Some(Atom::Type(_))) | (Role::Plain | Role::ClassMethod, _) => None,
        _ => receiver,
    };
    let own = own.map(Value::from);
    let mut positional = own.iter().chain(arguments.positional());
    let given = Vec::from_iter(function.parameters.iter().map(|parameter| {
        let named = parameter.names.first().and_then(|it| arguments.named(it));
        named
            .or_else(|| positional.next())
            .cloned()
            .or(arguments.has_more.then(Value::data))
    }));
    let mut variables = Vec::new();
    for (position, generic) in function.generics.iter().enumerate() {
        let declared = function
            .parameters
            .iter()
            .map(|it| it.declared.as_ref())
            .zip(&given);
        let mut witnesses = declared
            .filter(|(declared, _)| declared.is_some_and(|it: &Path| it.mentions(*generic)))
            .flat_map(|(_, value)| value);
        let of = arguments
            .types
            .get(position)
            .and_then(type_in)
            .or_else(|| witnesses.find_map(type_in));
        variables.push((*generic, of.map_or(Atom::Data, Atom::Type).into()));
    }
    let names = function
        .parameters
        .iter()
        .map(|it| it.names.first().copied());
    variables.extend(names.zip(given).filter_map(|(name, value)| name.zip(value)));
    variables
}

/// The type of an object, or that which a client is for.
pub(crate) fn type_in(value: &Value) -> Option<Type> {
    value.atoms().find_map(|atom| match atom {
        Atom::Api(of, _) => of,
        Atom::Object(of, _) | Atom::Type(of) => Some(of),
        _ => None,
    })
}
