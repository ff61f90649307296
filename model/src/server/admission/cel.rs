//! CEL, over objects that are known only in part.
//!
//! The `cel` crate parses an expression, and it and `kube-cel` supply the operators and functions.
//! The walk over the tree is done here, because those have no value for "left out", no budget, and
//! no way to ask our authorizer.

mod authorizer;
mod calls;
mod inputs;
mod term;
mod walk;

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use kube_cel::cel::IdedExpr;
use kube_cel::cel::parser::Parser;
use rbacproof_rbac::go_format;
use rbacproof_source::{Diagnostic, Span, ids};
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::cluster::{Attributes, View, items, text};
use crate::{Address, RequiredPermission};
use term::Term;

/// The steps that one expression may take, with the variables that it reads.
const BUDGET: usize = 100_000;

/// How deep an expression may nest. The server's parser stops at 250.
const MAX_DEPTH: usize = 100;

/// Why an expression has no value. Where two meet, the greater one is the result.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Failure {
    /// The server's evaluation fails too, with this message.
    Error(String),
    /// It reads something that the input leaves out.
    LeftOut,
    /// It cannot be evaluated here, for this reason.
    Unsupported(String),
}

type Parsed = Result<Arc<IdedExpr>, Failure>;
type Outcome = Result<Term, Failure>;

impl Failure {
    /// Notes that the call is let past an expression of `what` which has no value.
    pub(super) fn record(self, what: &str, place: &Span, view: &mut View<'_>) {
        if let Self::Unsupported(reason) = self {
            let message = format!("an expression of {what} cannot be evaluated: {reason}");
            let help =
                "simplify the expression, or check without it and try the call with `replay`";
            let doubt = Diagnostic::warning(ids::UNKNOWN_ADMISSION, message);
            view.doubt.get_or_insert(doubt.at(place).help(help));
        } else {
            view.assume(format!("what the input leaves out passes {what}"));
        }
    }
}

/// The parser is slow, and a diagnosis compiles its protocol many times.
fn parse_once(source: &str) -> Parsed {
    static KNOWN: LazyLock<Mutex<FxHashMap<String, Parsed>>> = LazyLock::new(Mutex::default);
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let entry = known.entry(source.to_owned());
    entry.or_insert_with(|| parse(source)).clone()
}

fn parse(source: &str) -> Parsed {
    const MAX_LENGTH: usize = 20_000;
    // The parser recurses on each operator of a chain, with large frames.
    let stack = (32 << 20) + source.len() * (48 << 10);
    let unsupported = |reason: &str| Failure::Unsupported(reason.to_owned());
    if source.len() > MAX_LENGTH {
        return Err(unsupported(&format!(
            "it is longer than {MAX_LENGTH} bytes"
        )));
    }
    let parse = || {
        let parser = Parser::new().enable_optional_syntax(true);
        parser.parse(source).map(Arc::new).map_err(|errors| {
            let first = errors.errors.first().map_or("", |error| error.msg.as_str());
            unsupported(first)
        })
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(stack);
        let parsed = thread.spawn_scoped(scope, parse).ok()?;
        parsed.join().ok()
    })
    .unwrap_or_else(|| Err(unsupported("it could not be parsed")))
}

/// What a policy reads as `params`.
#[derive(Clone)]
pub(super) enum Parameter {
    None,
    /// One that is assumed to exist.
    Unknown,
    Object(Address),
}

/// Evaluates the expressions of one policy or webhook for one call.
pub(super) struct Evaluator<'a, 'v> {
    request: &'a Attributes,
    view: &'a mut View<'v>,
    parameter: Parameter,
    /// A policy's `variables`.
    definitions: &'a Value,
    /// The inputs and variables that have been read so far.
    known: FxHashMap<String, Outcome>,
    /// What macros have bound, innermost last.
    scope: Vec<(String, Outcome)>,
    /// What the authorizer has said no to.
    refused: Vec<RequiredPermission>,
    spent: usize,
    depth: usize,
}

impl<'a, 'v> Evaluator<'a, 'v> {
    pub(super) fn new(
        request: &'a Attributes,
        view: &'a mut View<'v>,
        parameter: Parameter,
        definitions: &'a Value,
    ) -> Self {
        Self {
            request,
            view,
            parameter,
            definitions,
            known: FxHashMap::default(),
            scope: Vec::new(),
            refused: Vec::new(),
            spent: 0,
            depth: 0,
        }
    }

    /// Whether a validation passes.
    pub(super) fn test(&mut self, source: &str) -> Result<bool, Failure> {
        self.value(source)?.as_bool()
    }

    /// The value of a mutation.
    pub(super) fn json(&mut self, source: &str) -> Result<Value, Failure> {
        let value = self.value(source)?;
        self.spend(value.size(BUDGET))?;
        value.to_json()
    }

    fn value(&mut self, source: &str) -> Outcome {
        self.spent = 0;
        self.run(source).map_err(|failure| match failure {
            Failure::Error(error) => {
                Failure::Error(format!("expression '{source}' resulted in error: {error}"))
            }
            other => other,
        })
    }

    /// Whether all of some `matchConditions` hold. One that is false outweighs an error.
    pub(super) fn conditions(&mut self, conditions: &Value) -> Result<bool, Failure> {
        // The server does not give conditions the namespace.
        self.known.insert("namespaceObject".into(), Ok(Term::NULL));
        let each = items(conditions).iter();
        let outcomes = Vec::from_iter(each.map(|it| self.test(text(&it["expression"]))));
        self.known.remove("namespaceObject");
        // A condition says whom the policy is for. That is no permission to ask for.
        self.refused.clear();
        if outcomes.contains(&Ok(false)) {
            return Ok(false);
        }
        let failures = outcomes.into_iter().filter_map(Result::err);
        let mut errors = Vec::new();
        let mut undecided = None;
        for failure in failures {
            match failure {
                Failure::Error(error) => errors.push(error),
                other => undecided = undecided.max(Some(other)),
            }
        }
        (undecided.or(go_format::join(errors).map(Failure::Error))).map_or(Ok(true), Err)
    }

    /// The value of a `messageExpression`. It is empty where the server falls back on `message`.
    pub(super) fn message(&mut self, source: &str) -> String {
        const MAX_BYTES: usize = 5 * 1024;
        self.spent = 0;
        let term = (!source.is_empty())
            .then(|| self.run(source).ok())
            .flatten();
        let message = term
            .as_ref()
            .and_then(|it| it.as_str().ok())
            .unwrap_or_default()
            .trim();
        let is_valid = message.len() <= MAX_BYTES && !message.contains('\n');
        if is_valid {
            message.to_owned()
        } else {
            String::new()
        }
    }

    /// The permissions that the caller was found to lack.
    pub(super) fn take_refused(&mut self) -> Vec<RequiredPermission> {
        std::mem::take(&mut self.refused)
    }

    fn run(&mut self, source: &str) -> Outcome {
        let expression = parse_once(source)?;
        let outer = std::mem::take(&mut self.scope);
        let outcome = self.eval(&expression);
        self.scope = outer;
        self.spend(0).and(outcome)
    }

    fn spend(&mut self, steps: usize) -> Result<(), Failure> {
        self.spent = self.spent.saturating_add(steps);
        if self.spent > BUDGET {
            return Err(Failure::Unsupported(format!(
                "it takes more than {BUDGET} steps"
            )));
        }
        Ok(())
    }
}
