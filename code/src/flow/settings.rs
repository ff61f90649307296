//! When a test is true, and the values of flags and environment variables.

use ustr::Ustr;

use super::tree::Place;
use super::{Atom, Machine, Value};
use crate::conditions::{Arity, Guard, Operation, Term, TermId, Test, is_truthy};

/// When something is true, and when it is false. Both hold for run-time data.
pub(crate) type Outcomes = [Guard; 2];

const EITHER: Outcomes = [Guard::TRUE; 2];

fn fixed(is_true: bool) -> Outcomes {
    if is_true {
        [Guard::TRUE, Guard::FALSE]
    } else {
        [Guard::FALSE, Guard::TRUE]
    }
}

impl Machine<'_> {
    /// The term of an atom that is a setting, or is computed from one.
    pub(crate) fn setting(&self, atom: Atom) -> Option<TermId> {
        let Atom::Term(term) = atom else { return None };
        let origin = self.circuit.terms[self.circuit.terms.setting(term)?];
        (!matches!(
            origin,
            Term::Data | Term::Namespace(_) | Term::Name(_) | Term::File(_)
        ))
        .then_some(term)
    }

    /// Whether a term comes from the cluster's answer, of which only the content is fixed.
    fn is_discovered(&self, term: TermId) -> bool {
        matches!(
            self.circuit
                .terms
                .setting(term)
                .map(|it| self.circuit.terms[it]),
            Some(Term::Untold(_))
        )
    }

    pub(crate) fn is_from_cluster(&self, atom: Atom) -> bool {
        matches!(atom, Atom::Term(term) if self.is_discovered(term))
    }

    pub(crate) fn discovered(&mut self) -> Value {
        self.term(Term::Untold("what the cluster serves".into()))
    }

    fn literal(&mut self, operation: Operation, left: TermId, right: Term) -> Outcomes {
        let right = self.circuit.terms.intern(right);
        let term = self
            .circuit
            .terms
            .intern(Term::Apply(operation, left, right));
        [true, false].map(|it| self.circuit.literal(term, it))
    }

    fn outcomes(
        &mut self,
        value: &Value,
        mut of_atom: impl FnMut(&mut Self, Atom) -> Outcomes,
    ) -> Outcomes {
        let mut all = if value.is_empty() {
            EITHER
        } else {
            [Guard::FALSE; 2]
        };
        for (atom, guard) in value.cases() {
            for (any, own) in all.iter_mut().zip(of_atom(self, atom)) {
                let own = self.circuit.and(guard, own);
                *any = self.circuit.or(*any, own);
            }
        }
        all
    }

    pub(crate) fn boolean(&mut self, outcomes: Outcomes) -> Value {
        let [yes, no] = [true, false].map(|it| self.term(Term::Bool(it)));
        if outcomes == EITHER {
            Value::data()
        } else {
            self.either(outcomes, &yes, &no)
        }
    }

    /// A text is true unless it is empty.
    pub(crate) fn truth(&mut self, value: &Value) -> Outcomes {
        self.outcomes(value, |machine, atom| {
            match (machine.term_of(atom), machine.setting(atom)) {
                (Some(Term::Bool(it)), _) => fixed(it),
                (Some(Term::Null), _) => fixed(false),
                (Some(Term::Int(it)), _) => fixed(it != 0),
                // A text that a setting has chosen, as a default is.
                (Some(Term::Text(text)), _)
                    if value.cases().all(|(_, guard)| guard != Guard::TRUE) =>
                {
                    fixed(!text.is_empty())
                }
                (
                    Some(Term::Flag(_, Arity::Switch) | Term::Apply(Operation::Other(_), ..)),
                    Some(term),
                ) => [true, false].map(|it| machine.circuit.literal(term, it)),
                (_, Some(term)) => {
                    let [is_empty, has_text] =
                        machine.literal(Operation::Equal, term, Term::Text(Ustr::default()));
                    [has_text, is_empty]
                }
                _ => EITHER,
            }
        })
    }

    /// A text as the boolean that it spells.
    pub(crate) fn parsed(&mut self, value: &Value) -> Value {
        let outcomes = self.outcomes(value, |machine, atom| {
            match (machine.term_of(atom), machine.setting(atom)) {
                (Some(Term::Text(text)), _) => fixed(is_truthy(&text.as_str().into())),
                (_, Some(term)) => [true, false].map(|it| machine.circuit.literal(term, it)),
                _ => machine.truth(&atom.into()),
            }
        });
        self.boolean(outcomes)
    }

    pub(crate) fn presence(&mut self, value: &Value) -> Outcomes {
        self.outcomes(value, |machine, atom| {
            match (machine.term_of(atom), machine.setting(atom)) {
                (Some(Term::Null), _) => fixed(false),
                (_, Some(term)) if !machine.is_discovered(term) => {
                    machine.literal(Operation::IsGiven, term, Term::Null)
                }
                (Some(Term::Text(_) | Term::Bool(_) | Term::Int(_)), _) => fixed(true),
                _ if matches!(atom, Atom::Record(_)) => fixed(true),
                _ => EITHER,
            }
        })
    }

    /// The value where it is present, and `default` where it is not.
    pub(crate) fn or_else(&mut self, value: &Value, default: &Value) -> Value {
        self.map(value, |machine, atom| {
            let presence = machine.presence(&atom.into());
            machine.either(presence, &atom.into(), default)
        })
    }

    pub(crate) fn compare(
        &mut self,
        operation: Operation,
        left: &Value,
        right: &Value,
    ) -> Outcomes {
        let is_chosen = |value: &Value| value.cases().all(|(_, guard)| guard != Guard::TRUE);
        let is_decided = is_chosen(left) || is_chosen(right);
        self.outcomes(left, |machine, left| {
            machine.outcomes(right, |machine, right| {
                machine.compare_atoms(operation, left, right, is_decided)
            })
        })
    }

    /// Constants decide only if a setting has chosen one, since a variable may have changed unseen.
    fn compare_atoms(
        &mut self,
        operation: Operation,
        left: Atom,
        right: Atom,
        is_decided: bool,
    ) -> Outcomes {
        let is_event = |term| matches!(term, Some(Term::Namespace(_) | Term::Name(_)));
        let terms = [left, right].map(|it| self.term_of(it));
        match (terms, self.setting(left), self.setting(right)) {
            _ if terms.into_iter().any(is_event) => [self.circuit.picked(), Guard::TRUE],
            ([_, Some(other)], Some(setting), _) => self.literal(operation, setting, other),
            ([Some(other), _], _, Some(setting)) if operation == Operation::Equal => {
                self.literal(operation, setting, other)
            }
            (_, Some(setting), _) | (_, _, Some(setting)) if self.is_discovered(setting) => {
                self.literal(Operation::Other("==".into()), setting, Term::Data)
            }
            ([Some(Term::Text(left)), Some(Term::Text(right))], ..) if is_decided => {
                let result = operation.apply(&left.as_str().into(), &right.as_str().into());
                result.map_or(EITHER, |it| fixed(it.iter().any(is_truthy)))
            }
            ([Some(Term::Bool(left)), Some(Term::Bool(right))], ..) => fixed(left == right),
            _ if operation == Operation::Contains && matches!(left, Atom::Record(_)) => {
                let mut all = fixed(false);
                for (key, item) in self.entries(&left.into()) {
                    let item = if key.is_empty() { item } else { self.key(key) };
                    let [equal, differs] = self.outcomes(&item, |machine, item| {
                        machine.compare_atoms(Operation::Equal, right, item, is_decided)
                    });
                    all = [
                        self.circuit.or(all[0], equal),
                        self.circuit.and(all[1], differs),
                    ];
                }
                all
            }
            _ => EITHER,
        }
    }

    /// The outcomes, as those of a test in the source.
    pub(crate) fn test(&mut self, outcomes: Outcomes, at: Place) -> Outcomes {
        [(outcomes[0], true), (outcomes[1], false)].map(|(guard, outcome)| {
            let test = || Test {
                subject: None,
                condition: self.code.span(at),
                outcome,
            };
            *self
                .tested
                .entry((guard, at, outcome))
                .or_insert_with(|| self.circuit.tested(guard, test))
        })
    }

    /// The environment variable that a value names.
    pub(crate) fn environment(&mut self, name: &Value) -> Value {
        self.map(name, |machine, atom| {
            machine
                .text_of(atom)
                .map_or_else(Value::data, |name| machine.term(Term::Variable(name)))
        })
    }

    /// The result of a method of strings, if the atom is one or is a setting.
    pub(crate) fn derived(&mut self, atom: Atom, operation: Operation) -> Option<Value> {
        if let Some(text) = self.text_of(atom) {
            let result = operation.apply(&text.as_str().into(), &serde_json::Value::Null)?;
            return Some(self.text(result.first()?.as_str()?));
        }
        let (term, nothing) = (self.setting(atom)?, self.circuit.terms.intern(Term::Null));
        // Each part of the cluster's answer is an unknown of its own.
        let term = if self.is_discovered(term) {
            self.circuit.terms.setting(term)?
        } else {
            term
        };
        Some(self.apply(operation, term, nothing))
    }

    /// An option of a parser of arguments: its flag, or else its variable, or else its default.
    pub(crate) fn option(
        &mut self,
        flag: Ustr,
        arity: Arity,
        variable: Option<Ustr>,
        default: &Value,
    ) -> Value {
        let given = self.term(Term::Flag(flag, arity));
        let otherwise = match variable.map(|it| self.term(Term::Variable(it))) {
            Some(variable) => self.or_else(&variable, default),
            None => default.clone(),
        };
        self.or_else(&given, &otherwise)
    }
}
