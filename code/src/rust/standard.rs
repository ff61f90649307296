//! Rust's standard library and clap, as far as settings, names and clients pass through them.

use super::syntax::{FORMAT, OPTION, VARIANT};
use crate::conditions::{Arity, Guard, Operation, Term};
use crate::flow::tree::Path;
use crate::flow::{Atom, Invocation, Machine, Value};

/// The types that only hold a value.
const WRAPPERS: [&str; 11] = [
    "Arc", "Box", "Rc", "Mutex", "RwLock", "Data", "String", "Cow", "LazyLock", "Lazy", "OnceCell",
];

/// The methods whose result stands for their receiver.
#[rustfmt::skip]
const PASSING: [&str; 30] = [
    "clone", "cloned", "copied", "to_owned", "to_string", "into", "as_str", "as_ref", "as_deref", "as_mut", "borrow", "deref", "unwrap", "expect", "ok",
    "ok_or", "ok_or_else", "map_err", "context", "with_context", "wrap_err", "inspect_err", "iter", "into_iter", "lock", "read", "write", "get_ref", "into_inner", "transpose",
];

pub(super) fn call(machine: &mut Machine, call: &Invocation) -> Option<Value> {
    let first = call.arguments.at(0);
    let path = match (call.callee, call.method) {
        (_, Some(name)) => return method(machine, call, &name),
        (Atom::Library(path), None) => path,
        // A tuple struct, a variant, or a derived constructor.
        (Atom::Object(..), None) => return Some(call.callee.into()),
        _ => return None,
    };
    let mut parts = path.rsplit("::");
    Some(match (parts.next()?, parts.next()) {
        ("Some" | "Ok", _) => first,
        (_, Some(owner)) if WRAPPERS.contains(&owner) => first,
        ("var" | "var_os", Some("env")) => machine.environment(&first),
        ("args", Some("env")) => machine.term(Term::Arguments),
        (FORMAT, _) => {
            let mut positional = call.arguments.positional().skip(1);
            machine.formatted(&machine.only_text(&first)?, |machine, name| {
                if name.is_empty() {
                    positional.next().cloned().unwrap_or_else(Value::data)
                } else {
                    machine.named(&Path::of(name))
                }
            })
        }
        (OPTION, _) => option(machine, call),
        (VARIANT, _) => machine.map(&first, |machine, atom| {
            let operation = if machine.term_of(atom) == Some(Term::Words) {
                Operation::Contains
            } else {
                Operation::Equal
            };
            let outcomes = match machine.term_of(atom) {
                Some(Term::Null) => [Guard::FALSE, Guard::TRUE],
                _ => machine
                    .compare(operation, &atom.into(), &call.arguments.at(1))
                    .map(|it| {
                        if machine.is_from_cluster(atom) {
                            Guard::TRUE
                        } else {
                            it
                        }
                    }),
            };
            machine.boolean(outcomes)
        }),
        _ => return None,
    })
}

/// A field that clap fills. Its arguments are its flag, its type, its variable and its default.
fn option(machine: &mut Machine, call: &Invocation) -> Value {
    let [flag, declared, variable] = [0, 1, 2].map(|it| machine.only_text(&call.arguments.at(it)));
    let Some(flag) = flag else {
        // A subcommand may be absent.
        let (words, nothing) = (machine.term(Term::Words), machine.term(Term::Null));
        return machine.either([Guard::TRUE; 2], &words, &nothing);
    };
    let is_switch = declared.is_some_and(|it| it == "bool");
    let value = machine.option(
        flag,
        if is_switch { Arity::Switch } else { Arity::One },
        variable,
        &call.arguments.at(3),
    );
    if is_switch {
        machine.parsed(&value)
    } else {
        value
    }
}

fn method(machine: &mut Machine, call: &Invocation, name: &str) -> Option<Value> {
    let (receiver, first) = (call.callee, call.arguments.at(0));
    let (own, is_term) = (Value::from(receiver), matches!(receiver, Atom::Term(_)));
    let presence = machine.presence(&own);
    let compared = |machine: &mut Machine, operation, other: &Value| {
        let outcomes = machine.compare(operation, &own, other);
        machine.boolean(outcomes)
    };
    let [nothing, no, empty] =
        [Term::Null, Term::Bool(false), Term::Text("".into())].map(|it| machine.term(it));
    Some(match name {
        _ if PASSING.contains(&name) && !(call.may_be_own && receiver == Atom::Data) => own,
        "unwrap_or" | "unwrap_or_else" | "or" | "or_else" if is_term => {
            machine.either(presence, &own, &first)
        }
        "unwrap_or_default" if is_term => machine.either(presence, &own, &empty),
        "unwrap_or" | "unwrap_or_else" | "unwrap_or_default" => own,
        _ if machine.is_from_cluster(receiver) => {
            return Some(if name.starts_with("is_ok") || name.starts_with("is_err") {
                Value::data()
            } else {
                own
            });
        }
        _ if !is_term => return None,
        "is_some" | "is_ok" => machine.boolean(presence),
        "is_none" | "is_err" => machine.boolean([presence[1], presence[0]]),
        "map" | "and_then" => machine.either(presence, &first, &nothing),
        "is_some_and" | "is_ok_and" => machine.either(presence, &first, &no),
        "map_or" => machine.either(presence, &call.arguments.at(1), &first),
        "parse" => {
            let parsed = machine.parsed(&own);
            machine.either(presence, &parsed, &nothing)
        }
        "is_empty" => compared(machine, Operation::Equal, &empty),
        "eq" => compared(machine, Operation::Equal, &first),
        "eq_ignore_ascii_case" => compared(machine, Operation::EqualIgnoringCase, &first),
        "contains" => compared(machine, Operation::Contains, &first),
        "starts_with" => compared(machine, Operation::HasPrefix, &first),
        "to_lowercase" | "to_ascii_lowercase" => machine.derived(receiver, Operation::Lowercase)?,
        "trim" => machine.derived(receiver, Operation::Trim)?,
        _ => machine.derived(receiver, Operation::Other(name.into()))?,
    })
}
