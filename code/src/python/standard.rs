//! Python's built-ins and standard library, as far as settings and names pass through them.

use ustr::Ustr;

use super::remembered;
use crate::conditions::{Arity, Operation, Term};
use crate::flow::{Atom, Invocation, Machine, Owner, Value};
use crate::kubectl;

pub(super) fn member(machine: &mut Machine, object: Atom, name: Ustr) -> Option<Value> {
    match object {
        Atom::Library(path) if path == "sys" && name == "argv" => {
            Some(machine.term(Term::Arguments))
        }
        Atom::Library(path) if path == "argparse.Namespace" => {
            Some(remembered(machine, &format!("--{name}")))
        }
        _ => None,
    }
}

pub(super) fn call(machine: &mut Machine, path: &str, call: &Invocation) -> Option<Value> {
    let (arguments, first) = (call.arguments, call.arguments.at(0));
    let last = path.rsplit('.').next().unwrap_or(path);
    Some(match (path, last) {
        ("os.getenv" | "os.environ.get", _) => {
            let (value, nothing) = (machine.environment(&first), machine.term(Term::Null));
            machine.or_else(&value, arguments.get(1, "default").unwrap_or(&nothing))
        }
        ("getattr", _) => machine.map(&first, |machine, object| {
            machine.map(&arguments.at(1), |machine, name| {
                machine
                    .text_of(name)
                    .map_or_else(Value::data, |name| machine.member(object, name, call.at))
            })
        }),
        ("bool", _) => {
            let truth = machine.truth(&first);
            machine.boolean(truth)
        }
        (_, "strtobool") => machine.parsed(&first),
        (
            "str" | "list" | "tuple" | "set" | "sorted" | "json.dumps" | "copy.deepcopy"
            | "copy.copy" | "asyncio.run",
            _,
        ) => first,
        ("typing.cast", _) => arguments.at(1),
        ("super", _) => super_of(machine),
        ("dict", _) => machine.record(arguments.all.clone()),
        // The official client has a class for each part of an object.
        _ if path.starts_with("kubernetes")
            && (last.starts_with("V1") || last.starts_with("Rbac") && !last.ends_with("Api")) =>
        {
            machine.record(arguments.all.clone())
        }
        (_, "parse_args") if path.starts_with("argparse") => Value::library("argparse.Namespace"),
        (_, "add_argument" | "add_subparsers") if path.starts_with("argparse") => {
            return declare_argument(machine, call);
        }
        _ if path.starts_with("subprocess.") || path == "os.system" => {
            kubectl::run_by_program(machine, &first, call.at);
            Value::data()
        }
        _ => return method(machine, call),
    })
}

/// The present instance, as one of its base class.
fn super_of(machine: &mut Machine) -> Value {
    let base = machine
        .class()
        .and_then(|class| machine.code.ancestors(class).get(1).copied());
    base.map_or_else(
        || Value::library("object"),
        |it| Atom::Object(crate::flow::Type::Own(it), None).into(),
    )
}

fn declare_argument(machine: &mut Machine, call: &Invocation) -> Option<Value> {
    let arguments = call.arguments;
    let text = |machine: &Machine, name| arguments.named(name).and_then(|it| machine.only_text(it));
    let names = Vec::from_iter(
        arguments
            .positional()
            .filter_map(|it| machine.only_text(it)),
    );
    let flag = names.iter().find_map(|it| it.strip_prefix("--"));
    let name = text(machine, "dest").map(|it| it.to_string()).or(flag
        .or(names.first().map(Ustr::as_str))
        .map(|it| it.replace('-', "_")))?;
    let nothing = machine.term(Term::Null);
    let default = arguments.named("default").unwrap_or(&nothing);
    let value = match (flag, text(machine, "action").as_deref()) {
        (Some(flag), Some("store_true")) => {
            let value = machine.option(flag.into(), Arity::Switch, None, default);
            machine.parsed(&value)
        }
        (Some(flag), None | Some("store")) => {
            machine.option(flag.into(), Arity::One, None, default)
        }
        (None, _) if call.method.is_some_and(|it| it == "add_subparsers") => {
            let words = machine.term(Term::Words);
            machine.elements(&words)
        }
        _ => Value::data(),
    };
    machine.store(Owner::Library, format!("--{name}").into(), &value);
    None
}

/// The methods of strings and dictionaries.
fn method(machine: &mut Machine, call: &Invocation) -> Option<Value> {
    let (receiver, name, first) = (call.callee, call.method?, call.arguments.at(0));
    let own = Value::from(receiver);
    let compared = |machine: &mut Machine, operation| {
        let outcomes = machine.compare(operation, &own, &first);
        machine.boolean(outcomes)
    };
    match (receiver, &*name) {
        (Atom::Record(_) | Atom::Object(..), "get") => Some(machine.index(&own, &first)),
        (Atom::Record(_), "values") => Some(machine.index(&own, &Value::data()))
            .map(|it| machine.record(vec![(Ustr::default(), it)])),
        (Atom::Record(_) | Atom::Term(_), "copy" | "keys" | "encode") => Some(own),
        (_, "format") => {
            let (template, mut positional) =
                (machine.text_of(receiver)?, call.arguments.positional());
            Some(machine.formatted(&template, |_, name| {
                if name.is_empty() {
                    positional.next()
                } else {
                    call.arguments.named(name)
                }
                .cloned()
                .unwrap_or_default()
                .or_data()
            }))
        }
        (_, "lower" | "casefold") => machine.derived(receiver, Operation::Lowercase),
        (_, "upper") => machine.derived(receiver, Operation::Uppercase),
        (_, "strip") => machine.derived(receiver, Operation::Trim),
        (Atom::Term(_), "startswith") => Some(compared(machine, Operation::HasPrefix)),
        (Atom::Term(_), "endswith") => Some(compared(machine, Operation::HasSuffix)),
        _ => machine.derived(receiver, Operation::Other(name)),
    }
}
