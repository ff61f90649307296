//! Operators and functions, once their arguments are evaluated.

use std::sync::{Arc, LazyLock};

use kube_cel::KubeCelExt;
use kube_cel::cel::common::ast::{CallExpr, Expr, operators};
use kube_cel::cel::{Context, ExecutionError, IdedExpr, Value as Atom};

use super::term::{Rest, Term, any, index, lookup, unsupported};
use super::{BUDGET, Evaluator, Failure, Outcome};
use crate::names;

/// What stands before the dot in the name of a function, as in `sets.contains`.
const PACKAGES: [&str; 7] = [
    "format",
    "ip",
    "jsonpatch",
    "lists",
    "optional",
    "sets",
    "strings",
];

/// The functions that only cut and join text, so that a tenant's name comes through them whole.
const KEEP_NAMES: [&str; 5] = [operators::ADD, "join", "lowerAscii", "split", "string"];

/// The functions whose work can be the product of the sizes of their arguments.
const QUADRATIC: [&str; 7] = [
    "distinct",
    "format",
    "join",
    "replace",
    "sets.contains",
    "sets.equivalent",
    "sets.intersects",
];

static LIBRARY: LazyLock<Context<'static>> = LazyLock::new(|| Context::default().with_all());

impl Evaluator<'_, '_> {
    pub(super) fn apply(&mut self, call: &CallExpr) -> Outcome {
        let package = call.target.as_ref().and_then(|target| match &target.expr {
            Expr::Ident(name) if self.scope.iter().all(|(bound, _)| bound != name) => {
                PACKAGES.iter().find(|package| *package == name)
            }
            _ => None,
        });
        let (name, target) = match package {
            Some(package) => (format!("{package}.{}", call.func_name), None),
            None => (call.func_name.clone(), call.target.as_deref()),
        };
        let arguments = self.eval_all(target.into_iter().chain(&call.args))?;
        let count = |count: usize| Ok(Term::Atom(Atom::Int(count as i64)));
        match (name.as_str(), &arguments[..]) {
            (operators::LOGICAL_NOT, [inner]) => Ok((!inner.as_bool()?).into()),
            (operators::INDEX, [operand, key]) => index(operand, key),
            (operators::OPT_INDEX | operators::OPT_SELECT, [operand, key]) => {
                Ok(Term::Optional(lookup(operand, key)?.map(Arc::new)))
            }
            (operators::EQUALS | operators::NOT_EQUALS, [left, right]) => {
                self.spend(left.size(BUDGET))?;
                Ok((left.equals(right)? == (name == operators::EQUALS)).into())
            }
            (operators::IN, [item, list @ Term::List(items)]) => {
                self.spend(list.size(BUDGET))?;
                any(items.iter().map(|other| item.equals(other))).map(Term::from)
            }
            (operators::IN, [key, map @ Term::Map(..)]) => Ok(map.get(key)?.is_some().into()),
            (operators::ADD, [Term::List(left), Term::List(right)]) => {
                self.spend((left.len() + right.len()) / 16)?;
                Ok(Term::List(left.iter().chain(&**right).cloned().collect()))
            }
            ("jsonpatch.escapeKey", [key]) => {
                let escaped = key.as_str()?.replace('~', "~0").replace('/', "~1");
                Ok(Term::Atom(escaped.into()))
            }
            ("size", [Term::List(items)]) => count(items.len()),
            ("size", [Term::Map(entries, Rest::Absent)]) => count(entries.len()),
            // The crate counts bytes.
            ("size", [Term::Atom(Atom::String(text))]) => {
                self.note_names(&arguments);
                self.spend(text.len() / 16)?;
                count(names::shown(text).chars().count())
            }
            ("string", [Term::Atom(Atom::Bool(truth))]) => Ok(Term::Atom(truth.to_string().into())),
            ("dyn", [value]) => Ok(value.clone()),
            ("optional.of", [value]) => Ok(Term::Optional(Some(Arc::new(value.clone())))),
            ("hasValue", [Term::Optional(inner)]) => Ok(inner.is_some().into()),
            ("value", [Term::Optional(inner)]) => (inner.as_deref().cloned())
                .ok_or_else(|| Failure::Error("optional.none() dereference".to_owned())),
            ("allowed", [Term::Decision(is_allowed)]) => Ok((*is_allowed).into()),
            ("errored", [Term::Decision(_)]) => Ok(false.into()),
            (_, [Term::Check(check), rest @ ..]) => self.extend(check, &name, rest),
            _ => self.library(&name, target.is_some(), &arguments),
        }
    }

    fn library(&mut self, name: &str, is_method: bool, arguments: &[Term]) -> Outcome {
        let size: usize = arguments.iter().map(|it| it.size(BUDGET)).sum();
        self.spend(match (name, arguments) {
            ("lists.range", [Term::Atom(Atom::Int(length))]) => length.unsigned_abs() as usize,
            ("matches" | "find" | "findAll", _) => 50 + size,
            // The crate takes any argument, and says no to one of the wrong type.
            ("contains", _) if arguments.iter().any(|it| it.as_str().is_err()) => {
                return unsupported("`contains` is given something that is not a string");
            }
            _ if QUADRATIC.contains(&name) => size + size.saturating_mul(size) / 16,
            _ => size,
        })?;
        let text = if KEEP_NAMES.contains(&name) || name.starts_with("sets.") {
            str::to_owned
        } else {
            self.note_names(arguments);
            names::shown
        };
        let values = arguments.iter().map(|argument| argument.to_value(text));
        let values = values.collect::<Result<Vec<_>, _>>()?;
        let node = |expr| IdedExpr { id: 0, expr };
        let mut names = (0..values.len()).map(|place| node(Expr::Ident(argument(place))));
        let call = CallExpr {
            func_name: name.to_owned(),
            target: names.by_ref().take(is_method.into()).next().map(Box::new),
            args: names.collect(),
        };
        let result = evaluate(&node(Expr::Call(call)), values)?;
        self.spend(result.size(BUDGET))?;
        Ok(result)
    }

    /// A test of the letters of a name that stands for any is a test of one example.
    fn note_names(&mut self, arguments: &[Term]) {
        if (arguments.iter()).any(|it| it.as_str().is_ok_and(names::is_hidden)) {
            let assumption =
                "admission treats every tenant's name and generated name like the one shown";
            self.view.assume(assumption.to_owned());
        }
    }
}

fn argument(place: usize) -> String {
    format!("argument{place}")
}

/// Has the crates evaluate an expression that reads only `arguments`.
pub(super) fn evaluate(
    expression: &IdedExpr,
    arguments: impl IntoIterator<Item = Atom>,
) -> Outcome {
    let mut context = LIBRARY.new_inner_scope();
    for (place, value) in arguments.into_iter().enumerate() {
        context.add_variable_from_value(argument(place), value);
    }
    match context.resolve(expression) {
        Ok(value) => Term::from_value(&value),
        Err(ExecutionError::DivisionByZero(_)) => Err(Failure::Error("division by zero".into())),
        Err(ExecutionError::RemainderByZero(_)) => Err(Failure::Error("modulus by zero".into())),
        Err(ExecutionError::UndeclaredReference(name)) => {
            unsupported(format!("the function `{name}` is not known"))
        }
        // It may be the crates that fall short, so this is not taken for the server's error.
        Err(error) => unsupported(names::shown(&error.to_string())),
    }
}
