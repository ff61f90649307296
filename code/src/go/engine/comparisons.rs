//! Decides tests, and computes with constants and settings.

use serde_json::{Value as Json, json};

use super::widen::{MAX_ELEMENTS, MAX_RESULTS, MAX_TERM_SIZE};
use super::{Atom, Engine, Failure, Value};
use crate::conditions::{Guard, Operation, Term, TermId, is_truthy};
use crate::go::syntax::{Expression, Local, Operator};

/// When a test may have each of its outcomes. A test of run-time data may always have both.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Test {
    pub if_true: Guard,
    pub if_false: Guard,
    /// Whether it asks if a call has failed.
    pub is_on_error: bool,
}

impl Test {
    pub(crate) const TRUE: Self = Self::new(Guard::TRUE, Guard::FALSE);
    pub(crate) const FALSE: Self = Self::new(Guard::FALSE, Guard::TRUE);
    pub(crate) const EITHER: Self = Self::new(Guard::TRUE, Guard::TRUE);
    /// Has no outcome yet.
    const NEITHER: Self = Self::new(Guard::FALSE, Guard::FALSE);

    pub(crate) const fn new(if_true: Guard, if_false: Guard) -> Self {
        Self {
            if_true,
            if_false,
            is_on_error: false,
        }
    }

    fn known(outcome: bool) -> Self {
        if outcome { Self::TRUE } else { Self::FALSE }
    }

    pub(crate) fn negated(self) -> Self {
        Self {
            if_true: self.if_false,
            if_false: self.if_true,
            ..self
        }
    }
}

impl<'a> Engine<'a> {
    pub(super) fn test(&mut self, expression: &'a Expression) -> Test {
        match expression {
            Expression::Not(inner) => self.test(inner).negated(),
            Expression::Binary(Operator::And, operands) => self.conjunction(operands, |test| test),
            Expression::Binary(Operator::Or, operands) => {
                self.conjunction(operands, Test::negated).negated()
            }
            Expression::Binary(Operator::Equal, operands)
                if let Some(other) = compared_with_nil(operands) =>
            {
                let value = self.evaluate(other);
                self.is_nil(value)
            }
            Expression::Binary(operator @ (Operator::Equal | Operator::Greater), operands)
                if let Some(measured) = length_against_zero(operands) =>
            {
                let value = self.evaluate(measured);
                let value = self.through_pointers(value);
                let is_not_empty = self.is_not_empty(value);
                if *operator == Operator::Equal {
                    is_not_empty.negated()
                } else {
                    is_not_empty
                }
            }
            Expression::Binary(operator @ (Operator::Equal | Operator::Greater), operands) => {
                let (left, right) = (self.evaluate(&operands[0]), self.evaluate(&operands[1]));
                let operation = if *operator == Operator::Equal {
                    Operation::Equal
                } else {
                    Operation::Greater
                };
                self.compare(operation, left, right)
            }
            _ => {
                let value = self.evaluate(expression);
                self.is_true(value)
            }
        }
    }

    /// Whether both operands hold, each after `turn`. The second runs only if the first holds.
    fn conjunction(&mut self, operands: &'a [Expression; 2], turn: fn(Test) -> Test) -> Test {
        let first = turn(self.test(&operands[0]));
        if first.if_true == Guard::FALSE {
            return first;
        }
        let second = turn(self.under(first.if_true, |engine| engine.test(&operands[1])));
        let circuit = &mut self.values.circuit;
        Test {
            if_true: circuit.and(first.if_true, second.if_true),
            if_false: circuit.or(first.if_false, second.if_false),
            is_on_error: first.is_on_error || second.is_on_error,
        }
    }

    /// The outcomes of `all`, and where `when` holds those of `more`.
    pub(crate) fn either(&mut self, all: Test, more: Test, when: Guard) -> Test {
        let circuit = &mut self.values.circuit;
        let [if_true, if_false] = [more.if_true, more.if_false].map(|it| circuit.and(when, it));
        Test::new(
            circuit.or(all.if_true, if_true),
            circuit.or(all.if_false, if_false),
        )
    }

    /// A test of a value, from that of each atom. With no atom, nothing is ruled out.
    pub(crate) fn test_atoms(
        &mut self,
        value: Value<'a>,
        mut test: impl FnMut(&mut Self, Atom) -> Test,
    ) -> Test {
        let mut all = if value.is_empty() {
            Test::EITHER
        } else {
            Test::NEITHER
        };
        for (atom, guard) in value.cases() {
            let one = test(self, atom);
            all = self.either(all, one, guard);
        }
        all
    }

    pub(crate) fn is_true(&mut self, value: Value<'a>) -> Test {
        self.test_atoms(value, |engine, atom| match atom {
            Atom::Bool(outcome) => Test::known(outcome),
            Atom::Setting(term) => engine.test_term(term),
            _ if atom.is_unset() => Test::FALSE,
            _ => Test::EITHER,
        })
    }

    pub(crate) fn test_term(&mut self, term: TermId) -> Test {
        let circuit = &mut self.values.circuit;
        Test::new(circuit.literal(term, true), circuit.literal(term, false))
    }

    /// A test as a value, which [`Self::is_true`] reads back.
    pub(crate) fn boolean(&mut self, test: Test) -> Value<'a> {
        self.values.of([
            (Atom::Bool(true), test.if_true),
            (Atom::Bool(false), test.if_false),
        ])
    }

    fn is_nil(&mut self, value: Value<'a>) -> Test {
        let test = self.test_atoms(value, |engine, atom| match atom {
            Atom::Data
            | Atom::Lost
            | Atom::Typed(_)
            | Atom::Found(..)
            | Atom::Key(_)
            | Atom::Library(_)
            | Atom::Zero => Test::EITHER,
            Atom::Setting(term) | Atom::Decoded(term, _) => engine
                .compare(
                    Operation::IsPresent,
                    Atom::Setting(term).into(),
                    Atom::Nil.into(),
                )
                .negated(),
            _ if engine.is_content(atom) => Test::EITHER,
            _ => Test::known(atom.is_unset()),
        });
        let is_not_served = |atom| {
            matches!(
                atom,
                Atom::Error(Failure {
                    is_not_served: true,
                    ..
                })
            )
        };
        let is_error = value.atoms().any(|atom| matches!(atom, Atom::Error(_)));
        Test {
            is_on_error: is_error && !value.atoms().any(is_not_served),
            ..test
        }
    }

    /// A predicate on two values.
    pub(crate) fn compare(
        &mut self,
        operation: Operation,
        left: Value<'a>,
        right: Value<'a>,
    ) -> Test {
        let mut test = self.compare_atoms(operation, left, right);
        let picks_namespace = || match operation {
            Operation::Equal | Operation::EqualIgnoringCase => {
                self.is_event_namespace(left) != self.is_event_namespace(right)
            }
            Operation::Contains => self.is_event_namespace(right),
            _ => false,
        };
        if self.is_last_pass() && picks_namespace() {
            let picked = self.values.circuit.picked();
            test.if_true = self.values.circuit.and(test.if_true, picked);
        }
        test
    }

    fn compare_atoms(&mut self, operation: Operation, left: Value<'a>, right: Value<'a>) -> Test {
        if left == Value::DATA && !right.has_setting()
            || left.len() * right.len() > 4 * MAX_ELEMENTS
        {
            return Test::EITHER;
        }
        self.test_atoms(left, |engine, left| {
            engine.test_atoms(right, |engine, right| match (left, right) {
                (Atom::Text(_), Atom::Text(_)) | (Atom::Int(_), Atom::Int(_))
                    if operation == Operation::Equal =>
                {
                    Test::known(left == right)
                }
                (Atom::Handle(left), Atom::Handle(right)) if engine.differ(left, right) => {
                    Test::FALSE
                }
                _ => match engine.apply(operation, left, right) {
                    Value::One(Atom::Bool(outcome)) => Test::known(outcome),
                    Value::One(Atom::Setting(term)) => engine.test_term(term),
                    _ => Test::EITHER,
                },
            })
        })
    }

    pub(crate) fn compute(
        &mut self,
        operation: Operation,
        left: Value<'a>,
        right: Value<'a>,
    ) -> Value<'a> {
        if operation.is_predicate() {
            let test = self.compare(operation, left, right);
            return self.boolean(test);
        } else if left.len() * right.len() > MAX_RESULTS {
            return Atom::Lost.into();
        }
        self.map(left, |engine, left| {
            engine.map(right, |engine, right| engine.apply(operation, left, right))
        })
    }

    /// An operation that takes one value.
    pub(crate) fn compute_on(&mut self, operation: Operation, value: Value<'a>) -> Value<'a> {
        self.compute(operation, value, Atom::Nil.into())
    }

    fn apply(&mut self, operation: Operation, left: Atom, right: Atom) -> Value<'a> {
        if let Some((left, right)) = json_of(left).zip(json_of(right)) {
            let results = operation.apply(&left, &right).unwrap_or_default();
            return results
                .first()
                .map_or(Value::DATA, |result| self.value_of(result, operation));
        }
        if let Some(content) = [left, right]
            .into_iter()
            .find(|it| self.is_content(*it) && !operation.is_predicate())
        {
            return content.into();
        }
        let special = self.apply_to_name(operation, left, right);
        if let Some(result) = special.or_else(|| self.apply_to_discovery(operation, left, right)) {
            return result.into();
        }
        let Some((first, second)) = self.term_of(left).zip(self.term_of(right)) else {
            return if [left, right].contains(&Atom::Lost) {
                Atom::Lost
            } else {
                Atom::Data
            }
            .into();
        };
        let term = self.term(Term::Apply(operation, first, second));
        let is_small = self.values.circuit.terms.size(term) <= MAX_TERM_SIZE;
        if is_small {
            Atom::Setting(term)
        } else {
            Atom::Lost
        }
        .into()
    }

    fn value_of(&mut self, json: &Json, operation: Operation) -> Value<'a> {
        match json {
            _ if operation.is_predicate() => Atom::Bool(is_truthy(json)).into(),
            // Nothing in Kubernetes has a longer name.
            Json::String(text) if text.len() <= 253 => Atom::text(text).into(),
            Json::Number(number) if let Some(number) = number.as_i64() => {
                Atom::Int(number as i32).into()
            }
            Json::Array(items) => {
                let items = Vec::from_iter(items.iter().map(|item| self.value_of(item, operation)));
                self.slice_literal(&items)
            }
            _ => Value::DATA,
        }
    }

    pub(crate) fn term(&mut self, term: Term) -> TermId {
        self.values.circuit.terms.intern(term)
    }

    /// A constant or a setting, as a term.
    pub(crate) fn term_of(&mut self, atom: Atom) -> Option<TermId> {
        Some(self.term(match atom {
            Atom::Setting(term) => return Some(term),
            Atom::Bool(value) => Term::Bool(value),
            Atom::Int(value) => Term::Int(value),
            Atom::Text(text) => Term::Text(text),
            _ if atom.is_unset() => Term::Null,
            _ => return None,
        }))
    }

    /// Takes from local variables what the outcome of a test rules out.
    pub(super) fn narrow(&mut self, test: &'a Expression, outcome: bool) {
        match test {
            Expression::Not(inner) => self.narrow(inner, !outcome),
            Expression::Binary(operator @ (Operator::And | Operator::Or), operands)
                if outcome == (*operator == Operator::And) =>
            {
                operands
                    .iter()
                    .for_each(|operand| self.narrow(operand, outcome));
            }
            Expression::Binary(Operator::Equal, operands)
                if let Some(other) = compared_with_nil(operands) =>
            {
                self.narrow_local(other, |atom| match atom {
                    Atom::Nil => outcome.then_some(atom),
                    Atom::Error(_) => (!outcome).then_some(atom),
                    _ => Some(atom),
                });
            }
            Expression::Call(call)
                if call
                    .callee
                    .last_name()
                    .is_some_and(|it| it == "IsForbidden") =>
            {
                for error in &call.arguments {
                    self.narrow_local(error, |atom| match atom {
                        Atom::Nil if outcome => None,
                        Atom::Error(failure) if !outcome => Some(Atom::Error(Failure {
                            call: None,
                            ..failure
                        })),
                        _ => Some(atom),
                    });
                }
            }
            _ => {}
        }
    }

    fn narrow_local(&mut self, variable: &Expression, narrow: impl Fn(Atom) -> Option<Atom>) {
        let Expression::Local(Local { depth: 0, slot }) = *variable else {
            return;
        };
        let value = self.frame.state.locals[slot];
        let kept = value
            .cases()
            .filter_map(|(atom, guard)| Some((narrow(atom)?, guard)));
        self.frame.state.locals[slot] = match self.values.of(kept) {
            Value::None => value,
            // The path already says when it is there.
            Value::Many(cases) if let [(only, _)] = cases.0 => Value::One(*only),
            kept => kept,
        };
    }
}

fn compared_with_nil(operands: &[Expression; 2]) -> Option<&Expression> {
    match operands {
        [other, Expression::Nil] | [Expression::Nil, other] => Some(other),
        _ => None,
    }
}

/// The `x` of `len(x)` and `0`.
fn length_against_zero(operands: &[Expression; 2]) -> Option<&Expression> {
    match operands {
        [Expression::Call(call), Expression::Int(0)] if matches!(call.callee, Expression::Name(name) if name == "len") => {
            call.arguments.first()
        }
        _ => None,
    }
}

fn json_of(atom: Atom) -> Option<Json> {
    match atom {
        Atom::Bool(value) => Some(json!(value)),
        Atom::Int(value) => Some(json!(value)),
        Atom::Text(text) => Some(json!(text.as_str())),
        _ => atom.is_unset().then_some(Json::Null),
    }
}
