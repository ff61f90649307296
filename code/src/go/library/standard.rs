//! Go's standard library, and Kubernetes' helpers for errors and sets.

use crate::conditions::{Arity, Guard, NAMESPACE_FILE, Operation, Term};
use crate::go::engine::{Atom, Cell, Engine, Failure, Invocation, ObjectId, Results, Test, Value};
use crate::go::syntax::{Expression, Name};

#[derive(Clone, Copy)]
pub(super) enum Function {
    /// An operation on its first two arguments.
    Computes(Operation),
    /// Depends only on its arguments.
    Pure,
    ParseBool,
    Sprintf,
    Replace,
    JoinPath,
    Environment,
    ReadFile,
    Exit,
    /// Gives what its first argument points to, or else its second.
    PointeeOr,
    /// Gives a slice of its arguments.
    Slice,
    Concatenate,
    /// Gives some of the elements of its first argument.
    Select,
    Contains,
    /// Asks whether its second argument holds of some element of its first.
    Search,
    MapKeys,
    MapValues,
    CopyMap,
    NewSet,
    /// Makes an error, which may wrap one that it is given.
    NewError,
    /// Gives the error that it is given, or `nil`.
    IgnoreError,
    /// Asks what sort of error it is given.
    IsError,
}

impl<'a> Engine<'a> {
    /// A function that gives its argument, a copy of it, or a pointer to it.
    pub(super) fn same(&mut self, call: Invocation<'a, '_>) -> Value<'a> {
        // Reflection writes through what it is given.
        if call.name == "ValueOf" {
            let keys = Atom::Setting(self.term(Term::Key(Name::default(), Arity::One)));
            self.for_each(
                call.raw.first().copied().unwrap_or_default(),
                |engine, target| {
                    let is_configuration = engine.has_defaults(target);
                    engine.fill(
                        target.into(),
                        if is_configuration { keys } else { Atom::Data },
                    );
                },
            );
        }
        self.map(call.argument(0), |_, atom| {
            if atom == Atom::Zero { Atom::Data } else { atom }.into()
        })
    }

    pub(super) fn standard_function(
        &mut self,
        function: Function,
        call: Invocation<'a, '_>,
    ) -> Results<'a> {
        let (first, second) = (call.argument(0), call.argument(1).or(Atom::Nil));
        Results::from(match function {
            Function::Computes(operation) => self.compute(operation, first, second),
            Function::Pure => self.pure_function(call),
            Function::ParseBool => return self.parse_bool(call),
            Function::Sprintf => self.format(call),
            Function::JoinPath => call.arguments.iter().skip(1).fold(first, |path, part| {
                let folder = self.compute(Operation::Concatenate, path, Atom::text("/").into());
                self.compute(Operation::Concatenate, folder, *part)
            }),
            Function::Environment => return self.environment(call),
            // Every pod has this one, so reading it cannot fail.
            Function::ReadFile if first == Atom::text(NAMESPACE_FILE).into() => {
                return Results::from_iter([self.own_namespace().into(), Atom::Nil.into()]);
            }
            Function::ReadFile => self.map(first, |engine, path| {
                let file = engine
                    .term_of(path)
                    .map(|path| engine.term(Term::File(path)));
                file.map_or(Atom::Data, Atom::Setting).into()
            }),
            Function::Exit => self.exit_with(call),
            Function::PointeeOr => {
                self.map(
                    first,
                    |_, atom| if atom.is_unset() { second } else { atom.into() },
                )
            }
            Function::Slice => self.slice_literal(call.arguments),
            Function::Replace => match (first.text(), second.text(), call.argument(2).text()) {
                (Some(text), Some(old), Some(new)) => {
                    Atom::text(&text.replace(old.as_str(), &new)).into()
                }
                _ => self.pure_function(call),
            },
            Function::Concatenate => self.concatenate(call.arguments),
            Function::Select => {
                self.hand_over_arguments(call);
                self.part_of(first)
            }
            Function::Contains => self.contains(first, second),
            Function::Search => self.search(call),
            Function::MapKeys => self.map(first, Self::keys),
            Function::MapValues => self.map(first, |engine, map| {
                let Atom::Object(map) = map else {
                    return Value::DATA;
                };
                let elements = engine.look_up(map, Value::DATA).0;
                let all = engine.slice_literal(&[elements]);
                engine.part_of(all)
            }),
            Function::CopyMap => self.copy_map(first, second),
            Function::NewSet => {
                let set =
                    self.allocate_map(None, call.at.start, Atom::Zero.into(), call.arguments, true);
                self.insert(set, call)
            }
            Function::NewError => {
                let given = self.values.join_all(call.arguments);
                let wrapped = given.atoms().filter(|atom| matches!(atom, Atom::Error(_)));
                self.values.set(wrapped).or(Atom::ERROR)
            }
            Function::IgnoreError => self.values.join(first, Atom::Nil.into()),
            Function::IsError => self.is_error(call),
        })
    }

    pub(super) fn own_namespace(&mut self) -> Atom {
        let path = self.term(Term::Text(NAMESPACE_FILE.into()));
        Atom::Setting(self.term(Term::File(path)))
    }

    fn exit_with(&mut self, call: Invocation<'a, '_>) -> Value<'a> {
        // In `os.Exit(run())`, a status other than 0 is that call's error.
        if let [Expression::Call(run)] = &call.syntax.arguments[..] {
            let status = self.error_of_call(Atom::ERROR.into(), self.place(&run.range));
            self.exit_after_statement(&[status]);
        }
        self.exit_after_statement(call.arguments);
        Value::DATA
    }

    fn is_error(&mut self, call: Invocation<'a, '_>) -> Value<'a> {
        let error = call.argument(0);
        match call.name.as_str() {
            "IsForbidden" => self.note_fate(error, |fate| fate.expects_refusal = true),
            "IsNoMatchError" => self.note_fate(error, |fate| fate.expects_no_kind = true),
            _ => {}
        }
        let test = self.test_atoms(error, |_, atom| match atom {
            Atom::Nil => Test::FALSE,
            Atom::Error(Failure {
                is_not_served: true,
                ..
            }) if call.name != "IsForbidden" => Test::TRUE,
            _ => Test::EITHER,
        });
        self.boolean(test)
    }

    /// What a function makes of a setting is a setting, though its value is not known.
    fn pure_function(&mut self, call: Invocation<'a, '_>) -> Value<'a> {
        self.hand_over_arguments(call);
        let is_fixed =
            |atom: Atom| atom.is_constant() || atom.is_unset() || matches!(atom, Atom::Setting(_));
        let Some(setting) = call.arguments.iter().find(|it| it.has_setting()) else {
            return Value::DATA;
        };
        if !call.arguments.iter().all(|it| it.atoms().any(is_fixed)) {
            return Value::DATA;
        }
        self.compute(
            Operation::Other(call.name),
            *setting,
            call.argument(1).or(Atom::Nil),
        )
    }

    /// A method of a library's type, on a value that is a setting.
    pub(super) fn setting_method(
        &mut self,
        setting: Atom,
        call: Invocation<'a, '_>,
    ) -> Option<Results<'a>> {
        let argument = call.argument(0).or(Atom::Nil);
        Some(Results::from(match call.name.as_str() {
            "Decode" => return self.decode_from(setting.into(), call),
            "String" | "DeepCopy" | "Bytes" => setting.into(),
            "Has" | "Contains" => self.compute(Operation::Contains, setting.into(), argument),
            "Len" => self.compute_on(Operation::Length, setting.into()),
            // A version is compared with one that the program has parsed from a constant.
            "AtLeast" | "LessThan" | "GreaterThan" | "GreaterThanOrEqual" | "Compare" | "GTE"
            | "GE" | "GT" | "LT" | "LE" => {
                self.untold("the comparison of versions", call.at).into()
            }
            _ => self.compute(Operation::Other(call.name), setting.into(), argument),
        }))
    }

    fn parse_bool(&mut self, call: Invocation<'a, '_>) -> Results<'a> {
        let text = call.argument(0);
        let is_true = self.compare(Operation::Equal, text, Atom::Bool(true).into());
        let parses = self.compare(Operation::IsBool, text, Atom::Nil.into());
        let error = self
            .values
            .of([(Atom::Nil, parses.if_true), (Atom::ERROR, parses.if_false)]);
        Results::from_iter([self.boolean(is_true), error])
    }

    fn format(&mut self, call: Invocation<'a, '_>) -> Value<'a> {
        let Some(format) = call.argument(0).text() else {
            return Value::DATA;
        };
        let mut parts = format.as_str().split('%');
        let mut whole = Atom::text(parts.next().unwrap_or_default()).into();
        for (part, index) in parts.zip(1..) {
            let Some(rest) = part
                .strip_prefix(['s', 'v'])
                .filter(|_| whole != Value::DATA)
            else {
                return Value::DATA;
            };
            whole = self.compute(Operation::Concatenate, whole, call.argument(index));
            whole = self.compute(Operation::Concatenate, whole, Atom::text(rest).into());
        }
        whole
    }

    /// `os.Getenv` or `os.LookupEnv`
    fn environment(&mut self, call: Invocation<'a, '_>) -> Results<'a> {
        let value = self.map(call.argument(0), |engine, name| match name {
            Atom::Text(name) => Atom::Setting(engine.term(Term::Variable(name))).into(),
            _ => engine.untold("the variable", call.at).into(),
        });
        Results::from_iter([value, self.compute_on(Operation::IsPresent, value)])
    }

    /// `slices.Contains`
    fn contains(&mut self, slice: Value<'a>, wanted: Value<'a>) -> Value<'a> {
        let test = self.test_atoms(slice, |engine, atom| match atom {
            Atom::Setting(_) => engine.compare(Operation::Contains, atom.into(), wanted),
            _ if atom.is_unset() => Test::FALSE,
            _ => {
                let elements = engine.elements(atom.into());
                Test {
                    if_false: Guard::TRUE,
                    ..engine.compare(Operation::Equal, elements, wanted)
                }
            }
        });
        self.boolean(test)
    }

    fn search(&mut self, call: Invocation<'a, '_>) -> Value<'a> {
        let elements = self.elements(call.argument(0));
        let answers = self.call_each(call.argument(1), |engine, predicate| match predicate {
            Atom::Function(predicate) => engine.call_function(predicate, &[elements], call.at),
            _ => Atom::Data.into(),
        });
        let (has_any, holds) = (
            self.values.when(elements, |_| true),
            self.is_true(answers.get(0)).if_true,
        );
        let is_found = self.values.circuit.and(has_any, holds);
        let [found, not_found] = match call.name.as_str() {
            "IndexFunc" => [Atom::Data, Atom::Int(-1)],
            _ => [Atom::Bool(true), Atom::Bool(false)],
        };
        self.values
            .of([(found, is_found), (not_found, Guard::TRUE)])
    }

    /// The keys of a map or a set, as a slice.
    fn keys(&mut self, map: Atom) -> Value<'a> {
        let Atom::Object(map) = map else {
            return Value::DATA;
        };
        let keys = self.gather(Cell::Keys(map));
        let keys = self.slice_of(keys);
        self.values.join(keys, Atom::Nil.into())
    }

    fn copy_map(&mut self, targets: Value<'a>, sources: Value<'a>) -> Value<'a> {
        self.for_each(sources, |engine, source| {
            let keys = engine.keys(source);
            let keys = engine.elements(keys);
            engine.for_each(keys, |engine, key| {
                let element = match source {
                    Atom::Object(source) => engine.gather(Cell::Entry(source, key)),
                    _ => Value::DATA,
                };
                targets
                    .objects()
                    .for_each(|target| engine.add_entry(target, key.into(), element, false));
            });
        });
        Value::DATA
    }

    fn insert(&mut self, set: ObjectId, call: Invocation<'a, '_>) -> Value<'a> {
        let given = self.values.join_all(call.arguments);
        let items = if call.syntax.spreads {
            self.elements(given)
        } else {
            given
        };
        self.add_entry(set, items, Value::DATA, false);
        Atom::Object(set).into()
    }

    /// A method of apimachinery's `sets.Set`.
    pub(super) fn set_method(
        &mut self,
        set: ObjectId,
        call: Invocation<'a, '_>,
    ) -> Option<Value<'a>> {
        let own = Atom::Object(set);
        Some(match call.name.as_str() {
            "Insert" => self.insert(set, call),
            "Has" => {
                let found = self.look_up(set, call.argument(0)).1;
                self.boolean(found)
            }
            "List" | "UnsortedList" => self.keys(own),
            "Union" => self.values.join(own.into(), call.argument(0)),
            "Clone" | "Delete" | "Difference" | "Intersection" => own.into(),
            _ => return None,
        })
    }
}
