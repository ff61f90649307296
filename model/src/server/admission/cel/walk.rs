//! The parts of an expression that decide what else is evaluated: names, fields, logic and macros.

use std::collections::BTreeMap;
use std::sync::Arc;

use kube_cel::cel::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, operators};
use kube_cel::cel::{IdedExpr, Value as Atom};

use super::term::{Rest, Term, all, any, index, lookup, unsupported};
use super::{Evaluator, Failure, MAX_DEPTH, Outcome};

/// Whether it is a type that a mutation builds: `JSONPatch`, `Object`, or a part such as `Object.spec`.
fn is_of_mutation(name: &str) -> bool {
    matches!(name.split('.').next(), Some("JSONPatch" | "Object"))
}

impl Evaluator<'_, '_> {
    pub(super) fn eval(&mut self, expression: &IdedExpr) -> Outcome {
        self.spend(1)?;
        if self.depth == MAX_DEPTH {
            return unsupported(format!("it nests more than {MAX_DEPTH} deep"));
        }
        self.depth += 1;
        let outcome = match &expression.expr {
            Expr::Literal(_) => super::calls::evaluate(expression, []),
            Expr::Ident(name) => self.name(name),
            Expr::Select(select) => self.select(&select.operand, &select.field, select.test),
            Expr::List(list) => self.list(&list.elements, &list.optional_indices),
            Expr::Map(map) => self.map(map.entries.iter().map(|entry| &entry.expr)),
            Expr::Comprehension(comprehension) => self.fold(comprehension),
            Expr::Call(call) => self.call(call),
            Expr::Struct(object) if is_of_mutation(&object.type_name) => {
                self.map(object.entries.iter().map(|entry| &entry.expr))
            }
            Expr::Struct(_) | Expr::Unspecified => unsupported("it builds a message"),
        };
        self.depth -= 1;
        outcome
    }

    fn truth(&mut self, expression: &IdedExpr) -> Result<bool, Failure> {
        self.eval(expression)?.as_bool()
    }

    /// The values of all, or else the gravest failure among them.
    pub(super) fn eval_all<'e>(
        &mut self,
        expressions: impl IntoIterator<Item = &'e IdedExpr>,
    ) -> Result<Vec<Term>, Failure> {
        let outcomes = Vec::from_iter(expressions.into_iter().map(|it| self.eval(it)));
        all(outcomes.iter().map(|outcome| outcome.clone().map(|_| true)))?;
        outcomes.into_iter().collect()
    }

    fn name(&mut self, name: &str) -> Outcome {
        match self.scope.iter().rfind(|(bound, _)| bound == name) {
            Some((_, outcome)) => outcome.clone(),
            None => self.input(name),
        }
    }

    fn select(&mut self, operand: &IdedExpr, field: &str, is_test: bool) -> Outcome {
        if matches!(&operand.expr, Expr::Ident(name) if name == "variables") {
            let value = self.variable(field)?;
            return Ok(if is_test { true.into() } else { value });
        }
        let (operand, key) = (self.eval(operand)?, Term::Atom(field.into()));
        match operand {
            Term::Check(check) if field == "requestResource" => Ok(check.on(self.request)),
            _ if is_test => Ok(lookup(&operand, &key)?.is_some().into()),
            _ => index(&operand, &key),
        }
    }

    fn list(&mut self, elements: &[IdedExpr], optional: &[usize]) -> Outcome {
        let items = self.eval_all(elements)?.into_iter().enumerate();
        let kept = items.filter_map(|(place, item)| present(item, optional.contains(&place)));
        Ok(Term::List(kept.collect()))
    }

    fn map<'e>(&mut self, entries: impl Iterator<Item = &'e EntryExpr>) -> Outcome {
        let mut map = BTreeMap::new();
        for entry in entries {
            let (key, value, is_optional) = match entry {
                EntryExpr::MapEntry(it) => (
                    self.eval(&it.key)?.as_str()?.to_owned(),
                    &it.value,
                    it.optional,
                ),
                EntryExpr::StructField(it) => (it.field.clone(), &it.value, it.optional),
            };
            let value = present(self.eval(value)?, is_optional);
            map.extend(value.map(|value| (key, value)));
        }
        Ok(Term::Map(Arc::new(map), Rest::Absent))
    }

    /// What the macros `all`, `exists`, `exists_one`, `map` and `filter` stand for.
    fn fold(&mut self, fold: &ComprehensionExpr) -> Outcome {
        let range = self.eval(&fold.iter_range)?;
        let mut result = self.eval(&fold.accu_init);
        for (key, value) in members(&range)? {
            let item = if matches!(range, Term::Map(..)) {
                key
            } else {
                value
            };
            let bindings = [(&fold.accu_var, result.clone()), (&fold.iter_var, Ok(item))];
            let step = self.with(bindings, |cel| {
                let goes_on = cel.truth(&fold.loop_cond).unwrap_or(true);
                goes_on.then(|| cel.eval(&fold.loop_step))
            });
            self.spend(0)?;
            match step {
                Some(next) => result = next,
                None => break,
            }
        }
        self.with([(&fold.accu_var, result)], |cel| cel.eval(&fold.result))
    }

    fn with<T, const N: usize>(
        &mut self,
        bindings: [(&String, Outcome); N],
        evaluate: impl FnOnce(&mut Self) -> T,
    ) -> T {
        (self.scope).extend(bindings.map(|(name, outcome)| (name.clone(), outcome)));
        let result = evaluate(self);
        self.scope.truncate(self.scope.len() - N);
        result
    }

    fn call(&mut self, call: &CallExpr) -> Outcome {
        match (
            call.func_name.as_str(),
            call.target.as_deref(),
            &call.args[..],
        ) {
            (operators::LOGICAL_AND, _, parts) => {
                all(parts.iter().map(|it| self.truth(it))).map(Term::from)
            }
            (operators::LOGICAL_OR, _, parts) => {
                any(parts.iter().map(|it| self.truth(it))).map(Term::from)
            }
            (operators::NOT_STRICTLY_FALSE, _, [inner]) => {
                Ok(self.truth(inner).unwrap_or(true).into())
            }
            (operators::CONDITIONAL, _, [condition, yes, no]) => {
                let branch = if self.truth(condition)? { yes } else { no };
                self.eval(branch)
            }
            (name @ ("or" | "orValue"), Some(optional), [other]) => match self.eval(optional)? {
                Term::Optional(None) => self.eval(other),
                Term::Optional(Some(value)) if name == "orValue" => Ok((*value).clone()),
                first @ Term::Optional(_) => Ok(first),
                _ => unsupported(format!(
                    "`{name}` is called on a value that is not optional"
                )),
            },
            (name @ ("all" | "exists"), Some(range), [key, value, test]) => {
                let (Expr::Ident(key), Expr::Ident(value)) = (&key.expr, &value.expr) else {
                    return unsupported(format!("`{name}` is not given two names"));
                };
                let members = members(&self.eval(range)?)?.into_iter();
                let tests = members.map(|(own_key, own_value)| {
                    self.with([(key, Ok(own_key)), (value, Ok(own_value))], |cel| {
                        cel.truth(test)
                    })
                });
                if name == "all" {
                    all(tests)
                } else {
                    any(tests)
                }
                .map(Term::from)
            }
            _ => self.apply(call),
        }
    }
}

/// An item of a literal. One written with `?` is there only if it has a value.
fn present(item: Term, is_optional: bool) -> Option<Term> {
    match item {
        Term::Optional(inner) if is_optional => inner.as_deref().cloned(),
        item => Some(item),
    }
}

/// The indices and items of a list, or the keys and values of a map.
fn members(range: &Term) -> Result<Vec<(Term, Term)>, Failure> {
    match range {
        Term::List(items) => {
            let indices = (0..).map(|index| Term::Atom(Atom::Int(index)));
            Ok(indices.zip(items.iter().cloned()).collect())
        }
        Term::Map(entries, Rest::Absent) => {
            let keys = entries.keys().map(|key| Term::Atom(key.as_str().into()));
            Ok(keys.zip(entries.values().cloned()).collect())
        }
        Term::Map(..) => Err(Failure::LeftOut),
        _ => unsupported("it loops over something that is not a list or a map"),
    }
}
