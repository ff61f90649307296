//! Flags, as `flag`, pflag, urfave/cli and kingpin define them, and viper's keys.

use super::Handle;
use crate::conditions::{Arity, Guard, Operation, Term, TermId, plain_key};
use crate::go::engine::{Atom, Cell, Engine, Invocation, Place, Results, Value};
use crate::go::syntax::Name;

/// How the names of the functions start that define or read a flag of some type.
const TYPES: [&str; 14] = [
    "Bool", "String", "Int", "Uint", "Float", "Duration", "IP", "Text", "Count", "Bytes", "Enum",
    "Regexp", "URL", "Path",
];

/// A flag of kingpin so far, or one that was looked up by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Flag {
    name: Atom,
    default: Option<Atom>,
    variable: Option<Name>,
}

/// How a flag of a type such as `StringSlice` is given.
fn arity_of(of_type: &str) -> Option<Arity> {
    let is_many = ["Slice", "Array", "Map", "To"]
        .iter()
        .any(|it| of_type.contains(it))
        || of_type.ends_with('s');
    TYPES
        .iter()
        .any(|start| of_type.starts_with(start))
        .then_some(match of_type {
            "Bool" => Arity::Switch,
            _ if is_many => Arity::Many,
            _ => Arity::One,
        })
}

/// Whether a call is `flag.Func` or its like.
pub(super) fn is_function_flag(call: Invocation) -> bool {
    matches!(
        (call.name.as_str(), call.arguments.len()),
        ("Func" | "BoolFunc", 3) | ("FuncP" | "BoolFuncP", 4)
    )
}

fn default_cell(name: Name) -> Cell {
    Cell::Default(plain_key(&name).as_str().into())
}

impl<'a> Engine<'a> {
    /// A setting that no install tells. `what` and its place tell it from others.
    pub(super) fn untold(&mut self, what: &str, at: Place) -> Atom {
        let words = format!("{what} at {}", self.code.span(self.shown(at)));
        Atom::Setting(self.term(Term::Untold(words.as_str().into())))
    }

    /// The value of a setting where the install gives it, and else its default.
    pub(super) fn setting(&mut self, term: TermId, arity: Arity, default: Value<'a>) -> Value<'a> {
        let mut own = Atom::Setting(term).into();
        let is_given = self.compare(Operation::IsGiven, own, Atom::Nil.into());
        if arity == Arity::Switch {
            let is_on = self.test_term(term);
            own = self.boolean(is_on);
        }
        let (own, default) = (
            self.values.gate(own, is_given.if_true),
            self.values.gate(default, is_given.if_false),
        );
        self.values.join(own, default)
    }

    /// Defines a flag for each of `names`, and returns its value.
    fn define(
        &mut self,
        names: Value<'a>,
        arity: Arity,
        default: Value<'a>,
        at: Place,
    ) -> Value<'a> {
        self.map(names, |engine, name| {
            let Atom::Text(name) = name else {
                return engine.untold("the flag", at).into();
            };
            let term = engine.term(Term::Flag(name, arity));
            let value = engine.setting(term, arity, default);
            engine.add(default_cell(name), value);
            value
        })
    }

    /// Makes a flag the value of what some pointers point to.
    fn bind_flag(&mut self, pointers: Value<'a>, value: Value<'a>) {
        self.for_each(pointers, |engine, atom| {
            if let Atom::Pointer(cell) = atom {
                engine.bind(cell, value);
            }
        });
    }

    /// The value of a flag or a key that was defined elsewhere.
    fn defined(&mut self, name: Name, at: Place) -> Value<'a> {
        match self.gather(default_cell(name)) {
            Value::None => self.untold(&format!("`{name}`"), at).into(),
            known => known,
        }
    }

    /// A function of `flag`, pflag or kingpin, a method of their sets, or one of urfave/cli's context.
    pub(super) fn flags_method(&mut self, call: Invocation<'a, '_>) -> Option<Results<'a>> {
        let first = call.argument(0);
        let flag = |name| {
            Handle::Flag(Flag {
                name,
                default: None,
                variable: None,
            })
        };
        let words = Atom::Setting(self.term(Term::Words)).into();
        Some(Results::from(
            match (call.name.as_str(), call.arguments.len()) {
                ("NewFlagSet" | "New" | "Flags" | "PersistentFlags" | "Root", _) => {
                    self.handle(Handle::Flags).into()
                }
                ("Args", 0) => words,
                ("NArg", 0) => self.compute_on(Operation::Length, words),
                ("Arg", 1) => self.compute(Operation::Index, words, first),
                ("Flag" | "Lookup", _) => {
                    self.map(first, |engine, name| engine.handle(flag(name)).into())
                }
                ("Changed" | "IsSet", 1) => self.map(first, |engine, name| {
                    engine.is_flag_given(Flag {
                        name,
                        default: None,
                        variable: None,
                    })
                }),
                ("Parse", _) => Value::DATA,
                ("Var" | "VarP" | "VarPF", _) => self.custom_flag(call),
                _ if is_function_flag(call) => self.function_flag(call),
                (name, 1) if arity_of(name.trim_start_matches("Get")).is_some() => {
                    self.map(first, |engine, name| match name {
                        Atom::Text(name) => engine.defined(name, call.at),
                        _ => engine.untold("the flag", call.at).into(),
                    })
                }
                _ => self.typed_flag(call)?,
            },
        ))
    }

    /// `Bool(name, default, usage)`, `StringVarP(&x, name, letter, default, usage)` and their like.
    fn typed_flag(&mut self, call: Invocation<'a, '_>) -> Option<Value<'a>> {
        let without_letter = call.name.strip_suffix('P').filter(|_| call.name != "IP");
        let name = without_letter.unwrap_or(&call.name);
        let of_type = name.strip_suffix("Var");
        let (arity, first) = (
            arity_of(of_type.unwrap_or(name))?,
            usize::from(of_type.is_some()),
        );
        let mut default = call.argument(first + 1 + usize::from(without_letter.is_some()));
        // A default that a library computes is still the same in every run. That of a number seldom decides.
        if (arity != Arity::One || name.starts_with("String")) && default.contains(Atom::Data) {
            default = self.untold("the default of the flag", call.at).into();
        }
        if let Some(letter) = without_letter
            .and(call.argument(first + 1).text())
            .filter(|it| !it.is_empty())
        {
            let letter = self.term(Term::Flag(letter, arity));
            default = self.setting(letter, arity, default);
        }
        let value = self.define(call.argument(first), arity, default, call.at);
        if of_type.is_some() {
            self.bind_flag(*call.raw.first()?, value);
        }
        Some(value)
    }

    /// `Var(value, name, usage)`, whose value parses the flag itself.
    fn custom_flag(&mut self, call: Invocation<'a, '_>) -> Value<'a> {
        let target = call.raw.first().copied().unwrap_or_default();
        let given = self.define(call.argument(1), Arity::One, Value::None, call.at);
        let when = self.values.when(given, |_| true);
        self.under(when, |engine| {
            let unknown = engine.untold("the flag", call.at);
            engine.bind_flag(target, unknown.into());
            engine.for_each(target, |engine, value| {
                if let Atom::Object(map) = value
                    && engine.is_map(map)
                {
                    engine.add_entry(map, unknown.into(), unknown.into(), false);
                }
                let set = engine.own_methods(value, "Set".into());
                engine.call_all_later(set, &[given], true);
            });
        });
        Value::DATA
    }

    /// `Func(name, usage, function)`, whose function is called each time that the flag is given.
    fn function_flag(&mut self, call: Invocation<'a, '_>) -> Value<'a> {
        let is_switch = call.name.starts_with("Bool");
        let arity = if is_switch {
            Arity::Switch
        } else {
            Arity::Many
        };
        let mut names = call.argument(0);
        if call.name.ends_with('P') {
            names = self.values.join(names, call.argument(1));
        }
        let given = self.define(names, arity, Value::None, call.at);
        let text = if is_switch {
            Value::DATA
        } else {
            self.elements(given)
        };
        let when = self.values.when(given, |_| true);
        let function = call.argument(call.arguments.len() - 1);
        self.under(when, |engine| {
            engine.call_all_later(function, &[text], true)
        });
        Value::DATA
    }

    pub(super) fn is_flag_given(&mut self, flag: Flag) -> Value<'a> {
        let Atom::Text(name) = flag.name else {
            return Value::DATA;
        };
        let flag = Atom::Setting(self.term(Term::Flag(name, Arity::Switch)));
        self.compute_on(Operation::IsGiven, flag.into())
    }

    /// A link of kingpin's `Flag(name, help).Default(value).Envar(name).BoolVar(&x)`.
    pub(super) fn flag_method(&mut self, flag: Flag, call: Invocation<'a, '_>) -> Results<'a> {
        let of_type = call.name.strip_suffix("Var");
        let Some(arity) = arity_of(of_type.unwrap_or(&call.name)) else {
            let given = if call.name == "Default" {
                call.argument(0)
            } else {
                Value::None
            };
            let variable = call
                .argument(0)
                .text()
                .filter(|_| call.name == "Envar")
                .or(flag.variable);
            let next = |engine: &mut Self, default| {
                engine
                    .handle(Handle::Flag(Flag {
                        default,
                        variable,
                        ..flag
                    }))
                    .into()
            };
            return match given {
                Value::None => next(self, flag.default),
                _ => self.map(given, |engine, default| next(engine, Some(default))),
            }
            .into();
        };
        let mut default = match (arity, flag.default) {
            (Arity::Switch, text) => self.compute(
                Operation::Equal,
                text.unwrap_or(Atom::Nil).into(),
                Atom::Bool(true).into(),
            ),
            (Arity::Many, Some(text @ Atom::Text(_))) => self.slice_of(text.into()),
            (_, default) => default.unwrap_or(Atom::Zero).into(),
        };
        // With `DefaultEnvars`, each flag has a variable of its own name.
        if let Some(variable) = flag.variable.or(Value::from(flag.name).text()) {
            let variable = self.term(Term::Key(variable, arity));
            default = self.setting(variable, arity, default);
        }
        let value = self.define(flag.name.into(), arity, default, call.at);
        if let Some(target) = of_type.and(call.raw.first()) {
            self.bind_flag(*target, value);
        }
        value.into()
    }

    /// urfave/cli's `&cli.BoolFlag{Name: …}`.
    pub(super) fn define_from_literal(
        &mut self,
        of_type: &str,
        field: &dyn Fn(&str) -> Option<Value<'a>>,
        at: Place,
    ) {
        let is_on = of_type == "BoolTFlag";
        let arity =
            arity_of(of_type.trim_end_matches("Flag").trim_end_matches('T')).unwrap_or(Arity::One);
        let zero = if arity == Arity::Switch {
            Atom::Bool(is_on)
        } else {
            Atom::Zero
        };
        let mut default = field("Value").unwrap_or(zero.into());
        let listed = field("EnvVars")
            .or(field("Sources"))
            .map(|all| self.elements(all));
        for variable in listed.or(field("EnvVar")).unwrap_or_default().texts() {
            let variable = self.term(Term::Key(variable, arity));
            default = self.setting(variable, arity, default);
        }
        let value = self.define(field("Name").unwrap_or(Value::DATA), arity, default, at);
        self.bind_flag(field("Destination").unwrap_or_default(), value);
    }

    /// A function of viper, or a method of its instances.
    pub(super) fn keys_method(&mut self, call: Invocation<'a, '_>) -> Option<Results<'a>> {
        let keys = call.argument(0);
        match call.name.as_str() {
            "New" | "NewWithOptions" | "GetViper" => return Some(self.handle(Handle::Keys).into()),
            name if name.starts_with("Unmarshal") => return self.configure(call),
            "SetDefault" | "Set" => keys
                .texts()
                .for_each(|key| self.add(default_cell(key), call.argument(1))),
            "BindPFlag" => {
                for (key, flag) in keys.texts().zip(call.argument(1).atoms()) {
                    if let Some(Handle::Flag(Flag {
                        name: Atom::Text(name),
                        ..
                    })) = self.handle_of(flag)
                    {
                        let value = self.gather(default_cell(name));
                        self.add(default_cell(key), value);
                    }
                }
            }
            name => {
                let arity = arity_of(name.trim_start_matches("Get"))
                    .or((name == "Get").then_some(Arity::One))?;
                return Some(
                    self.map(keys, |engine, key| engine.key(key, arity, call.at))
                        .into(),
                );
            }
        }
        Some(Atom::Data.into())
    }

    fn key(&mut self, key: Atom, arity: Arity, at: Place) -> Value<'a> {
        let Atom::Text(key) = key else {
            return self.untold("the key", at).into();
        };
        let (term, default) = (self.term(Term::Key(key, arity)), self.defined(key, at));
        self.setting(term, arity, default)
    }

    /// A method that only a command or a set of flags has.
    pub(super) fn flags_by_shape(&mut self, call: Invocation<'a, '_>) -> Option<Results<'a>> {
        match call.name.as_str() {
            "Flags" | "PersistentFlags" | "FlagSet" => Some(self.handle(Handle::Flags).into()),
            name if name.contains("Var") && call.arguments.len() > 3 => self.flags_method(call),
            _ => None,
        }
    }

    /// When the arguments have this word, and when they do not.
    pub(super) fn has_word(&mut self, word: Atom) -> [Guard; 2] {
        let words = Atom::Setting(self.term(Term::Words));
        let test = self.compare(Operation::Contains, words.into(), word.into());
        [test.if_true, test.if_false]
    }
}
