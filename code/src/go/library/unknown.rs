//! What a library that is not modelled is taken to do: call what it is handed, and fill it in.

use super::{Handle, events};
use crate::SubjectId;
use crate::go::engine::{Atom, Engine, Invocation, Results, Value};
use crate::go::syntax::{Expression, Name, is_exported};

/// The methods that libraries call on what they are given.
const CALLBACKS: [&str; 15] = [
    "Reconcile",
    "Start",
    "Run",
    "Handle",
    "ServeHTTP",
    "Default",
    "ValidateCreate",
    "ValidateUpdate",
    "ValidateDelete",
    "OnAdd",
    "OnUpdate",
    "OnDelete",
    "Collect",
    "InjectClient",
    "ConvertTo",
];

/// The methods of an event handler or a predicate.
const EVENT_HANDLER: [&str; 4] = ["Create", "Update", "Delete", "Generic"];

/// How the functions start that only print or compare what they are given.
const ONLY_READING: [&str; 14] = [
    "Info",
    "Error",
    "Warn",
    "Debug",
    "Trace",
    "Fatal",
    "Print",
    "Sprint",
    "Fprint",
    "WithValues",
    "Marshal",
    "Encode",
    "DeepEqual",
    "Diff",
];

pub(super) fn only_reads(function: &str) -> bool {
    ONLY_READING.iter().any(|start| function.starts_with(start))
}

impl<'a> Engine<'a> {
    pub(crate) fn call_unknown(&mut self, call: Invocation<'a, '_>) -> Results<'a> {
        let name = call.name.as_str();
        if name.starts_with("FatalIf") || matches!(name, "Must" | "CheckErr") {
            call.arguments
                .iter()
                .for_each(|it| self.note_fate(*it, |fate| fate.exits = true));
        } else if name.starts_with("Fatal") || name.starts_with("Panic") {
            self.exit_after_statement(call.arguments);
        }
        let has_only_data =
            call.arguments.iter().all(|it| *it == Value::DATA) && call.raw == call.arguments;
        if has_only_data || only_reads(name) {
            return Atom::Data.into();
        }
        self.hand_over_arguments(call);
        self.bind_library_options(call);
        self.decode(call).unwrap_or(Atom::Data.into())
    }

    /// A function of the present package whose file is generated, and so was not read.
    pub(crate) fn call_unread(&mut self, call: Invocation<'a, '_>) -> Results<'a> {
        let (results, contents) = (
            self.call_unknown(call),
            self.follow_contents(Value::None, call),
        );
        self.with_contents(results, contents)
    }

    /// `options.BindFlags(flags)` makes the fields of a library's struct settings.
    fn bind_library_options(&mut self, call: Invocation<'a, '_>) {
        if let (Expression::Select(receiver, _), [flags]) = (&call.syntax.callee, call.arguments)
            && matches!(**receiver, Expression::Local(_) | Expression::Select(..))
            && self.has_handle(*flags, Handle::Flags)
            && self
                .evaluate(receiver)
                .atoms()
                .all(|it| it.is_unset() || matches!(it, Atom::Data | Atom::Setting(_)))
        {
            let options = self.untold("a library's flag", call.at);
            self.assign(receiver, options.into());
        }
    }

    /// A library may call what the program puts in its structs. The turn of a command or a handler comes later.
    pub(crate) fn stored_in_library(&mut self, owner: Atom, value: Value<'a>) {
        if !self.is_command(owner) && !self.is_handler(owner) {
            self.hand_over(value, false);
        }
    }

    pub(crate) fn is_handler(&self, atom: Atom) -> bool {
        self.library_type_of(atom)
            .is_some_and(|(_, name)| events::is_handler(name))
    }

    pub(super) fn hand_over_arguments(&mut self, call: Invocation<'a, '_>) {
        // A server, such as gRPC's, may call any method of what is registered with it.
        let is_server = call.name.starts_with("Register");
        call.arguments
            .iter()
            .for_each(|argument| self.hand_over(*argument, is_server));
    }

    /// Takes it that a library calls each function in a value, and the usual methods or else all.
    fn hand_over(&mut self, value: Value<'a>, calls_all: bool) {
        self.for_each(value, |engine, atom| match atom {
            Atom::Function(_) => engine.call_all_later(atom.into(), &[], false),
            Atom::Handle(_) => engine.may_start(atom),
            _ if engine.is_handler(atom) => {
                engine.handle_events(SubjectId::default(), atom.into(), engine.present_call())
            }
            Atom::Element(_) => {
                let elements = engine.elements(atom.into());
                engine.hand_over(elements, calls_all);
            }
            Atom::Object(map) if engine.is_map(map) && engine.type_of(atom).is_none() => {
                let (elements, _) = engine.look_up(map, Value::DATA);
                let functions = engine
                    .values
                    .filter(elements, |it| matches!(it, Atom::Function(_)));
                engine.hand_over(functions, false);
            }
            _ => {
                for name in engine.callbacks(atom, calls_all) {
                    if name == "Reconcile" {
                        engine.reconcile(atom, engine.present_call());
                    } else {
                        let methods = engine.own_methods(atom, name);
                        engine.call_all_later(methods, &[], false);
                    }
                }
            }
        });
    }

    pub(super) fn callbacks(&mut self, atom: Atom, calls_all: bool) -> Vec<Name> {
        let (Some(id), Some(declared)) = (self.type_of(atom), self.declaration_of(atom)) else {
            return Vec::new();
        };
        if calls_all {
            let names = self.code.methods(declared).map(|method| method.name);
            return names
                .filter(|name| is_exported(*name))
                .chain(self.callbacks(atom, false))
                .collect();
        } else if let Some(known) = self.library.callbacks.get(&id) {
            return known.clone();
        }
        let is_handler = self.declares(declared, "Generic".into(), 0);
        let names = CALLBACKS
            .iter()
            .chain(EVENT_HANDLER.iter().filter(|_| is_handler));
        let names = names
            .map(|name| Name::from(name))
            .filter(|name| self.declares(declared, *name, 0));
        let names = Vec::from_iter(names);
        self.library.callbacks.insert(id, names.clone());
        names
    }

    pub(super) fn call_all_later(
        &mut self,
        functions: Value<'a>,
        arguments: &[Value<'a>],
        is_fatal: bool,
    ) {
        self.for_each(functions, |engine, atom| {
            if let Atom::Function(function) = atom {
                engine.call_later(function, arguments, is_fatal);
            }
        });
    }
}
