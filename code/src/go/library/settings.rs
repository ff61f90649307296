//! Flags and environment variables, with the values that a workload gives them.

use rbacproof_source::tree::file_name;

use super::{Handle, Invocation};
use crate::Launch;
use crate::go::run::{Atom, Named, Run, Value};

/// The types of flags, as their functions are named.
const FLAG_TYPES: [&str; 11] = [
    "Bool",
    "String",
    "Int",
    "Int32",
    "Int64",
    "Uint",
    "Float64",
    "Duration",
    "StringSlice",
    "StringArray",
    "StringToString",
];

impl Launch {
    /// The value of a flag. A switch takes no value from the next argument.
    fn flag(&self, name: &str, is_switch: bool) -> Option<&str> {
        let arguments = self.arguments.as_deref()?;
        arguments
            .iter()
            .enumerate()
            .rev()
            .find_map(|(index, argument)| {
                let rest = argument
                    .strip_prefix('-')?
                    .trim_start_matches('-')
                    .strip_prefix(name)?;
                match rest {
                    "" if is_switch => Some("true"),
                    "" => arguments.get(index + 1).map(String::as_str),
                    _ => rest.strip_prefix('='),
                }
            })
    }

    /// The arguments that are no flags, though some may be the values of flags.
    pub(super) fn words(&self) -> impl Iterator<Item = &str> {
        self.arguments
            .iter()
            .flatten()
            .map(String::as_str)
            .filter(|word| !word.starts_with('-'))
    }
}

/// A text as a value of this type of flag.
fn parse<'a>(flag_type: &str, text: &'a str) -> Atom<'a> {
    match flag_type {
        _ if text.contains('$') => Atom::Unknown,
        "Bool" => Atom::Bool(matches!(text, "1" | "t" | "T" | "true" | "TRUE" | "True")),
        "String" => Atom::Text(text),
        _ => text.parse().map_or(Atom::Unknown, Atom::Int),
    }
}

impl<'a> Run<'a> {
    /// `os.Args`
    pub(super) fn command_line(&mut self) -> Value<'a> {
        let Some(arguments) = &self.launch.arguments else {
            return Value::unknown();
        };
        // Some programs do another job under another name.
        let path = match &self.launch.path {
            Some(path) => self.values.one(parse("String", path)),
            None => self.values.setting("", Value::unknown()),
        };
        let arguments = arguments
            .iter()
            .map(|argument| self.values.one(parse("String", argument)));
        let all = Vec::from_iter([path].into_iter().chain(arguments));
        self.values.list(&all)
    }

    /// A function of `flag`, `pflag` or `viper`, or a method of their sets.
    pub(super) fn flag(&mut self, call: Invocation<'a, '_>) -> Option<Value<'a>> {
        match call.name {
            "NewFlagSet" | "New" => return Some(self.values.handle(Handle::Flags)),
            "Arg" if *call.argument(0) == [Atom::Int(0)] => {
                let first = self
                    .launch
                    .arguments
                    .as_ref()?
                    .first()
                    .filter(|first| !first.starts_with('-'))?;
                return Some(self.values.one(parse("String", first)));
            }
            _ => {}
        }
        let name = call.name.trim_end_matches('P');
        let has_letter = name != call.name;
        let (name, binds) = name
            .strip_suffix("Var")
            .map_or((name, false), |name| (name, true));
        let flag_type = name.trim_start_matches("Get");
        FLAG_TYPES.contains(&flag_type).then_some(())?;
        let first = usize::from(binds);
        let flag = call.argument(first).texts().next().unwrap_or_default();
        let default = call.argument(first + 1 + usize::from(has_letter));
        let default = default.setting().map_or(default, |setting| setting.value);
        let value = match self
            .launch
            .flag(flag, flag_type == "Bool")
            .filter(|_| !flag.is_empty())
        {
            Some(text) => self.values.one(parse(flag_type, text)),
            None if default.len() == 1 && default[0].is_constant() => default,
            None => Value::unknown(),
        };
        let name = if flag.is_empty() {
            ""
        } else {
            self.values.keep(&format!("--{flag}"))
        };
        let setting = self.values.setting(name, value);
        for target in call.syntax.arguments.iter().take(first) {
            self.bind_flag(target, setting);
        }
        Some(setting)
    }

    /// A flag that is read from a command's context, or bound on a set that is not known.
    pub(super) fn setting_by_shape(
        &mut self,
        receiver: Value<'a>,
        call: Invocation<'a, '_>,
    ) -> Option<Value<'a>> {
        let is_command_line = |atom| matches!(self.type_of(atom), Some(Named::Library(package, _)) if package.contains("urfave/cli"));
        match call.name {
            "Flags" | "PersistentFlags" | "FlagSet" => Some(self.values.handle(Handle::Flags)),
            name if name.contains("Var") && call.arguments.len() > 3
                || receiver.atoms().any(is_command_line) =>
            {
                self.flag(call)
            }
            _ => None,
        }
    }

    /// `os.Getenv` or `os.LookupEnv`
    pub(super) fn environment(&mut self, call: Invocation<'a, '_>) -> Value<'a> {
        let mut names = call.argument(0).texts();
        let variable = names
            .next()
            .filter(|_| names.next().is_none())
            .unwrap_or_default();
        let (text, is_set) = match self.launch.environment.get(variable) {
            // Such as the pod's own name: it is no option.
            Some(None) => return Value::unknown(),
            Some(Some(text)) => (parse("String", text), Atom::Bool(true)),
            None if variable.is_empty() => (Atom::Unknown, Atom::Unknown),
            None => (Atom::Text(""), Atom::Bool(false)),
        };
        let name = if variable.is_empty() {
            ""
        } else {
            self.values.keep(&format!("${variable}"))
        };
        let results = [text, is_set].map(|result| {
            let result = self.values.one(result);
            self.values.setting(name, result)
        });
        if call.name == "Getenv" {
            results[0]
        } else {
            self.values.tuple(&results)
        }
    }

    /// A function of `strings` or `strconv`, `Base` or `Sprintf`. What is made of a setting is a setting.
    pub(super) fn text_function(&mut self, call: Invocation<'a, '_>) -> Value<'a> {
        let setting = call
            .arguments
            .iter()
            .find_map(|argument| argument.setting());
        let text = |index| {
            let argument = call.argument(index);
            argument
                .setting()
                .map_or(argument, |setting| setting.value)
                .text()
        };
        let value = match (call.name, text(0)) {
            ("Sprintf", _) => return self.format(call),
            ("ParseBool", Some(text)) => self.values.one(parse("Bool", text)),
            ("Atoi", Some(text)) => self.values.one(parse("Int", text)),
            ("TrimSpace", Some(text)) => self.values.one(Atom::Text(text.trim())),
            ("ToLower", Some(text)) => self.values.text(&text.to_lowercase()),
            ("Base", Some(path)) => self.values.one(Atom::Text(file_name(path))),
            ("HasSuffix", Some(whole)) if let Some(end) = text(1) => {
                self.values.one(Atom::Bool(whole.ends_with(end)))
            }
            ("EqualFold", Some(first)) if let Some(second) = text(1) => self
                .values
                .one(Atom::Bool(first.eq_ignore_ascii_case(second))),
            _ => Value::unknown(),
        };
        setting.map_or(value, |setting| self.values.setting(setting.name, value))
    }

    fn format(&mut self, call: Invocation<'a, '_>) -> Value<'a> {
        let mut parts = call
            .argument(0)
            .text()
            .into_iter()
            .flat_map(|format| format.split('%'));
        let start = parts.next().map(String::from);
        let whole = parts.zip(1..).fold(start, |whole, (part, index)| {
            Some(whole? + call.argument(index).text()? + part.strip_prefix(['s', 'v'])?)
        });
        whole.map_or(Value::unknown(), |text| self.values.text(&text))
    }
}
