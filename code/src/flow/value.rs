//! What an expression may evaluate to.

use smallvec::SmallVec;
use ustr::Ustr;

use super::tree::Place;
use super::{Item, KindId, Machine, RecordId};
use crate::Target;
use crate::conditions::{Guard, Operation, SubjectId, Term, TermId};

/// A value with more possibilities keeps only those that say what is called.
const MAX_ATOMS: usize = 32;

/// A term that is made of more is data.
const MAX_TERM: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Type {
    Own(Item),
    /// A library's type for a resource.
    Kind(KindId),
}

/// One possibility. In Rust, a wrapper or a collection is the same as what it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Atom {
    Data,
    /// A constant, a setting, or a name that is made from an event.
    Term(TermId),
    Record(RecordId),
    /// With the instance or class that it is bound to.
    Function(Item, Option<Type>),
    Module(u32),
    Type(Type),
    /// With its subject, if it is the object of an event.
    Object(Type, Option<SubjectId>),
    /// Something of a library, by its path.
    Library(Ustr),
    /// A client for one type, in one namespace.
    Api(Option<Type>, Option<TermId>),
    /// A method of a client, and where it was named.
    Method(Ustr, Place),
    /// What takes the function that handles a subject's events, by the library's name for it.
    Handler(Ustr, Option<Type>, Place),
}

/// A set of atoms in their order, each with when it is there.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Value(SmallVec<[(Atom, Guard); 1]>);

impl From<Atom> for Value {
    fn from(atom: Atom) -> Self {
        Self([(atom, Guard::TRUE)].into())
    }
}

impl Value {
    pub(crate) fn data() -> Self {
        Atom::Data.into()
    }

    pub(crate) fn library(path: &str) -> Self {
        Atom::Library(path.into()).into()
    }

    pub(crate) fn cases(&self) -> impl Iterator<Item = (Atom, Guard)> + Clone {
        self.0.iter().copied()
    }

    pub(crate) fn atoms(&self) -> impl Iterator<Item = Atom> + Clone {
        self.cases().map(|(atom, _)| atom)
    }

    pub(crate) fn contains(&self, atom: Atom) -> bool {
        self.atoms().any(|it| it == atom)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn or_data(self) -> Self {
        if self.is_empty() { Self::data() } else { self }
    }

    pub(crate) fn only(mut self, keeps: impl Fn(Atom) -> bool) -> Self {
        self.0.retain(|(atom, _)| keeps(*atom));
        self
    }

    /// Whether it may be something of a library whose path passes a test.
    pub(crate) fn is_library(&self, test: impl Fn(&str) -> bool) -> bool {
        self.atoms()
            .any(|atom| matches!(atom, Atom::Library(path) if test(&path)))
    }
}

impl Machine<'_> {
    /// Adds to `all` what `more` has where `guard` holds.
    pub(crate) fn add(&mut self, all: &mut Value, more: &Value, guard: Guard) {
        for (atom, own) in more.cases() {
            let guard = self.circuit.and(guard, own);
            match all.0.binary_search_by_key(&atom, |(it, _)| *it) {
                _ if guard == Guard::FALSE => {}
                Ok(index) => all.0[index].1 = self.circuit.or(all.0[index].1, guard),
                Err(index) => all.0.insert(index, (atom, guard)),
            }
        }
        if all.0.len() > MAX_ATOMS
            && all
                .atoms()
                .any(|it| matches!(it, Atom::Term(_) | Atom::Record(_)))
        {
            all.0
                .retain(|(atom, _)| !matches!(atom, Atom::Data | Atom::Term(_) | Atom::Record(_)));
            all.0.insert(0, (Atom::Data, Guard::TRUE));
        }
    }

    /// All that `work` makes of each atom, which it is given only where that atom is there.
    pub(crate) fn map(
        &mut self,
        value: &Value,
        mut work: impl FnMut(&mut Self, Atom) -> Value,
    ) -> Value {
        let mut all = Value::default();
        for (atom, guard) in value.cases() {
            let made = self.under(guard, |machine| work(machine, atom));
            self.add(&mut all, &made, guard);
        }
        all
    }

    pub(crate) fn either(
        &mut self,
        [when, otherwise]: [Guard; 2],
        first: &Value,
        second: &Value,
    ) -> Value {
        let mut all = Value::default();
        self.add(&mut all, first, when);
        self.add(&mut all, second, otherwise);
        all
    }

    pub(crate) fn term(&mut self, term: Term) -> Value {
        Atom::Term(self.circuit.terms.intern(term)).into()
    }

    pub(crate) fn text(&mut self, text: &str) -> Value {
        self.term(Term::Text(text.into()))
    }

    pub(crate) fn term_of(&self, atom: Atom) -> Option<Term> {
        match atom {
            Atom::Term(term) => Some(self.circuit.terms[term]),
            _ => None,
        }
    }

    pub(crate) fn text_of(&self, atom: Atom) -> Option<Ustr> {
        match self.term_of(atom)? {
            Term::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Its string, if it can be no other.
    pub(crate) fn only_text(&self, value: &Value) -> Option<Ustr> {
        value
            .atoms()
            .next()
            .filter(|_| value.0.len() == 1)
            .and_then(|it| self.text_of(it))
    }

    pub(crate) fn record(&mut self, entries: Vec<(Ustr, Value)>) -> Value {
        let is_plain = entries.iter().all(|(_, value)| *value == Value::data());
        if is_plain {
            Value::data()
        } else {
            Atom::Record(self.records.intern(entries)).into()
        }
    }

    /// The key of an entry. One that is no constant is `*`.
    pub(super) fn key(&mut self, key: Ustr) -> Value {
        if key.is_empty() || key == "*" {
            Value::data()
        } else {
            self.text(&key)
        }
    }

    /// The entries of each record that a value may be.
    pub(crate) fn entries(&self, value: &Value) -> Vec<(Ustr, Value)> {
        let records = value.atoms().filter_map(|atom| match atom {
            Atom::Record(id) => Some(self.records[id].clone()),
            _ => None,
        });
        records.flatten().collect()
    }

    /// What a record has under a key, whatever its case and punctuation. It is empty if there is no such entry.
    pub(crate) fn entry(&mut self, value: &Value, key: &str) -> Value {
        let mut all = Value::default();
        for (_, own) in self
            .entries(value)
            .iter()
            .filter(|(own, _)| crate::conditions::plain_key(own) == key)
        {
            self.add(&mut all, own, Guard::TRUE);
        }
        all
    }

    pub(crate) fn kind(&mut self, target: Target) -> Type {
        Type::Kind(self.kinds.intern(target))
    }

    pub(crate) fn target(&self, of: Type) -> Target {
        match of {
            Type::Kind(kind) => self.kinds[kind].clone(),
            Type::Own(class) => {
                let class = self.code.class(class);
                class
                    .target
                    .clone()
                    .unwrap_or_else(|| Target::kind(None, &class.name))
            }
        }
    }

    /// Notes that the program handles the events of a type.
    pub(crate) fn subject(&mut self, of: Type) -> SubjectId {
        self.subjects.intern(self.target(of))
    }

    pub(crate) fn is_subject(&self, of: Type) -> bool {
        self.subjects.find(&self.target(of)).is_some()
    }

    pub(crate) fn apply(&mut self, operation: Operation, left: TermId, right: TermId) -> Value {
        let terms = &self.circuit.terms;
        if terms.size(left) + terms.size(right) >= MAX_TERM {
            return Value::data();
        }
        self.term(Term::Apply(operation, left, right))
    }

    /// Joins texts. A part that is not known stays a part, so that the rest of a path can be read.
    pub(crate) fn concatenate(&mut self, left: &Value, right: &Value) -> Value {
        self.map(left, |machine, left| {
            machine.map(right, |machine, right| {
                let [first, second] = [left, right].map(|atom| match atom {
                    Atom::Term(term) => term,
                    _ => machine.circuit.terms.intern(Term::Data),
                });
                match [first, second].map(|it| machine.circuit.terms[it]) {
                    [Term::Data, Term::Data] => Value::data(),
                    [Term::Text(first), Term::Text(second)]
                        if first.len() + second.len() < 1000 =>
                    {
                        machine.text(&format!("{first}{second}"))
                    }
                    [Term::Text(first), _] if first.is_empty() => right.into(),
                    [_, Term::Text(second)] if second.is_empty() => left.into(),
                    _ => machine.apply(Operation::Concatenate, first, second),
                }
            })
        })
    }

    /// The parts that a text is joined from.
    pub(crate) fn pieces(&self, term: TermId) -> Vec<TermId> {
        match self.circuit.terms[term] {
            Term::Apply(Operation::Concatenate, left, right) => {
                [self.pieces(left), self.pieces(right)].concat()
            }
            _ => vec![term],
        }
    }

    /// A value as a variable that others may write holds it. A constant that no setting has chosen then decides no test.
    pub(crate) fn changeable(&mut self, value: &Value) -> Value {
        let mut all = Value::default();
        for (atom, guard) in value.cases() {
            let is_flag = matches!(
                self.term_of(atom),
                Some(Term::Bool(_) | Term::Null | Term::Int(_))
            );
            self.add(
                &mut all,
                &if is_flag && guard == Guard::TRUE {
                    Atom::Data
                } else {
                    atom
                }
                .into(),
                guard,
            );
        }
        all
    }
}
