//! Follows the namespace and the name of API objects.
//!
//! An object's atom carries its *address*. Atoms do not change, so `object.Namespace = x` gives
//! the variable a new atom. The object of an event is [`Atom::Typed`], and its address is that of
//! its [`Subject`].

use rustc_hash::FxHashMap;

use super::widen::{MAX_ALTERNATIVES, MAX_NAME_SIZE};
use super::{Atom, Cell, Engine, TypeId, Value};
use crate::conditions::{Guard, Operation, Term};
use crate::go::syntax::{Expression, Local};
use crate::table::{Interner, id};
use crate::{Alternatives, NameExpression, SubjectId, Target};

id!(pub(crate) AddressId);

impl AddressId {
    pub(crate) const UNKNOWN: Self = Self(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Address<'a> {
    pub namespace: Value<'a>,
    pub name: Value<'a>,
}

impl<'a> Address<'a> {
    pub(crate) const UNKNOWN: Self = Self::within(Value::DATA);

    /// Some object in a namespace.
    pub(crate) const fn within(namespace: Value<'a>) -> Self {
        Self {
            namespace,
            name: Value::DATA,
        }
    }
}

/// What an event is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Subject {
    Unknown,
    Kind(TypeId),
    /// What an informer lists.
    Resource(Target),
    /// Whatever a reconciler of this type is for. The first object that it reads by its request tells.
    Request(TypeId),
}

#[derive(Debug)]
pub(crate) struct Addresses<'a> {
    /// With no guards: those of an address with several alternatives are in its cells.
    all: Interner<AddressId, Address<'a>>,
    pub subjects: Interner<SubjectId, Subject>,
    /// The kind of each [`Subject::Request`].
    pub requested: FxHashMap<SubjectId, TypeId>,
}

impl Default for Addresses<'_> {
    fn default() -> Self {
        let (mut all, mut subjects) = (Interner::default(), Interner::default());
        all.intern(Address::UNKNOWN);
        subjects.intern(Subject::Unknown);
        Self {
            all,
            subjects,
            requested: FxHashMap::default(),
        }
    }
}

impl<'a> Engine<'a> {
    pub(crate) fn address_id(&mut self, address: Address<'a>) -> AddressId {
        let parts = [address.namespace, address.name].map(|part| self.as_name(part));
        let [namespace, name] = parts.map(|part| self.values.set(part.atoms()));
        let id = self.addresses.all.intern(Address { namespace, name });
        for (index, part) in parts
            .into_iter()
            .enumerate()
            .filter(|(_, part)| part.len() > 1)
        {
            self.add(Cell::Address(id, index), part);
        }
        id
    }

    pub(crate) fn address_at(&mut self, id: AddressId) -> Address<'a> {
        let Address { namespace, name } = self.addresses.all[id];
        let [namespace, name] = [(0, namespace), (1, name)].map(|(index, part)| match part {
            Value::Many(_) => self.gather(Cell::Address(id, index)),
            only => only,
        });
        Address { namespace, name }
    }

    /// What a value tells as a namespace or a name.
    fn as_name(&mut self, value: Value<'a>) -> Value<'a> {
        let name = self.map(value, |engine, atom| match atom {
            Atom::Text(_) | Atom::Setting(_) | Atom::Name(_) => atom.into(),
            // The key of an object with no namespace is its name.
            Atom::Key(id) => engine.address_at(id).name,
            _ => Value::DATA,
        });
        if (1..=MAX_ALTERNATIVES).contains(&name.len()) {
            name
        } else {
            Value::DATA
        }
    }

    pub(crate) fn key_at(&mut self, address: Address<'a>) -> Value<'a> {
        Atom::Key(self.address_id(address)).into()
    }

    pub(crate) fn address_of_subject(&mut self, subject: Subject) -> Address<'a> {
        let id = self.addresses.subjects.intern(subject);
        let [namespace, name] =
            [Term::Namespace(id), Term::Name(id)].map(|it| Atom::Name(self.term(it)).into());
        Address { namespace, name }
    }

    /// The subject whose very name a value is.
    pub(crate) fn subject_named(&self, name: Value<'a>) -> Option<SubjectId> {
        let Atom::Name(term) = name.atoms().next().filter(|_| name.len() == 1)? else {
            return None;
        };
        match self.values.circuit.terms[term] {
            Term::Name(subject) => Some(subject),
            _ => None,
        }
    }

    /// Any address that the objects or keys in a value may have.
    pub(crate) fn address_of(&mut self, value: Value<'a>) -> Address<'a> {
        let value = self.values.filter(value, |atom| !atom.is_unset());
        let namespace = self.map(value, |engine, atom| engine.address_of_atom(atom).namespace);
        let name = self.map(value, |engine, atom| engine.address_of_atom(atom).name);
        Address {
            namespace: namespace.or(Atom::Data),
            name: name.or(Atom::Data),
        }
    }

    fn address_of_atom(&mut self, atom: Atom) -> Address<'a> {
        match atom {
            Atom::Built(_, id) | Atom::Found(_, id) | Atom::Key(id) => self.address_at(id),
            Atom::Typed(id) if self.is_kind(id) => self.address_of_subject(Subject::Kind(id)),
            Atom::Object(_) => self.address_in_fields(atom),
            _ => Address::UNKNOWN,
        }
    }

    /// An object of this kind that is read from the cluster at this address.
    pub(crate) fn found(&mut self, kind: TypeId, address: Address<'a>) -> Atom {
        let subject = self.subject_named(address.name);
        let is_subject = subject.is_some_and(|id| match self.addresses.subjects[id] {
            Subject::Kind(own) => own == kind,
            Subject::Request(_) => *self.addresses.requested.entry(id).or_insert(kind) == kind,
            Subject::Unknown | Subject::Resource(_) => false,
        });
        let is_in_place = address.namespace == Value::DATA || address.namespace.atoms().all(|atom| {
            matches!(atom, Atom::Name(term) if Some(self.values.circuit.terms[term]) == subject.map(Term::Namespace))
        });
        if is_subject && is_in_place {
            Atom::Typed(kind)
        } else {
            Atom::Found(kind, self.address_id(address))
        }
    }

    /// Drops each empty object that a `Get` has filled. A variable's cell has it both before and after.
    pub(super) fn without_blanks(&mut self, value: Value<'a>) -> Value<'a> {
        let is_filled = |atom| match atom {
            Atom::Built(kind, AddressId::UNKNOWN) => (value.atoms())
                .any(|it| matches!(it, Atom::Typed(own) | Atom::Found(own, _) if own == kind)),
            _ => false,
        };
        if !value.atoms().any(is_filled) {
            return value;
        }
        self.values.filter(value, |atom| !is_filled(atom))
    }

    /// Gives a new address to each object and key that an expression holds.
    pub(crate) fn relocate(
        &mut self,
        holder: &'a Expression,
        change: impl Fn(Address<'a>) -> Address<'a>,
    ) {
        self.replace_objects(holder, |engine, atom| {
            let address = change(engine.address_of_atom(atom));
            match (atom, engine.type_of(atom)) {
                (Atom::Built(kind, _), _) => Atom::Built(kind, engine.address_id(address)).into(),
                (_, Some(kind)) => engine.found(kind, address).into(),
                (_, None) => engine.key_at(address),
            }
        });
    }

    /// Replaces the atoms that carry an address in what an expression holds.
    pub(crate) fn replace_objects(
        &mut self,
        holder: &'a Expression,
        mut replace: impl FnMut(&mut Self, Atom) -> Value<'a>,
    ) {
        let holder = variable_in(holder);
        if !matches!(
            holder,
            Expression::Local(_) | Expression::Select(..) | Expression::Index(..)
        ) {
            return;
        }
        let old = self.evaluate(holder);
        let new = self.map(old, |engine, atom| {
            if engine.carries_address(atom) {
                replace(engine, atom)
            } else {
                atom.into()
            }
        });
        if new.atoms().eq(old.atoms()) {
            return;
        }
        self.assign(holder, new);
        let context = &mut self.contexts[self.frame.context];
        let is_parameter = matches!(holder, Expression::Local(Local { depth: 0, slot }) if *slot < context.input_count());
        let is_shared = old.atoms().any(|atom| !matches!(atom, Atom::Key(_)));
        if is_parameter && is_shared && !std::mem::replace(&mut context.moves_argument, true) {
            self.make_callers_stale(self.frame.context);
        }
    }

    /// Forgets the addresses in the arguments of a function that has changed one.
    pub(super) fn forget_addresses(&mut self, arguments: &'a [Expression]) {
        for argument in arguments
            .iter()
            .filter(|it| matches!(variable_in(it), Expression::Local(_)))
        {
            self.replace_objects(argument, |engine, atom| match atom {
                Atom::Built(..) | Atom::Found(..) => engine.without_name(atom).into(),
                _ => atom.into(),
            });
        }
    }

    pub(crate) fn carries_address(&self, atom: Atom) -> bool {
        match atom {
            Atom::Built(..) | Atom::Found(..) | Atom::Key(_) => true,
            Atom::Typed(id) => self.is_kind(id),
            _ => false,
        }
    }

    /// Whether an atom tells a namespace or a name that is no constant or setting.
    pub(super) fn has_name(&self, atom: Atom) -> bool {
        match self.innermost(atom) {
            Atom::Name(_) => true,
            Atom::Built(_, id) | Atom::Found(_, id) => id != AddressId::UNKNOWN,
            Atom::Key(id) => id != AddressId::UNKNOWN && !self.names_setting(id),
            _ => false,
        }
    }

    /// Whether an object at this address may be a setting: nothing in it comes from an event.
    pub(crate) fn names_setting(&self, id: AddressId) -> bool {
        let Address { namespace, name } = self.addresses.all[id];
        name.atoms()
            .any(|atom| matches!(atom, Atom::Text(_) | Atom::Setting(_)))
            && !namespace
                .atoms()
                .chain(name.atoms())
                .any(|atom| matches!(atom, Atom::Name(_)))
    }

    pub(super) fn without_name(&mut self, atom: Atom) -> Atom {
        match atom {
            _ if !self.has_name(atom) => atom,
            Atom::Built(kind, _) => Atom::Built(kind, AddressId::UNKNOWN),
            Atom::Found(kind, _) => Atom::Found(kind, AddressId::UNKNOWN),
            Atom::Element(element) => {
                let inner = self.without_name(self.values.elements[element]);
                self.element(inner)
            }
            _ => Atom::Data,
        }
    }

    pub(super) fn without_names(&mut self, value: Value<'a>) -> Value<'a> {
        if !value.atoms().any(|atom| self.has_name(atom)) {
            return value;
        }
        self.map(value, |engine, atom| engine.without_name(atom).into())
    }

    /// An operation of which one operand is [`Atom::Name`], if its result is a name too.
    pub(super) fn apply_to_name(
        &mut self,
        operation: Operation,
        left: Atom,
        right: Atom,
    ) -> Option<Atom> {
        let is_empty = |atom| matches!(atom, Atom::Text(text) if text.is_empty());
        match (operation, left, right) {
            (Operation::Lowercase | Operation::Trim, Atom::Name(_), _) => Some(left),
            (Operation::Concatenate, name @ Atom::Name(_), other)
            | (Operation::Concatenate, other, name @ Atom::Name(_)) => {
                if is_empty(other) {
                    return Some(name);
                } else if matches!(other, Atom::Text(text) if text.contains(['/', '%', '=', '_'])) {
                    return None;
                }
                let (left, right) = (
                    self.name_expression(left)?.0,
                    self.name_expression(right)?.0,
                );
                let whole = self.term(Term::Apply(operation, left, right));
                (self.values.circuit.terms.size(whole) <= MAX_NAME_SIZE)
                    .then_some(Atom::Name(whole))
            }
            _ => None,
        }
    }

    pub(crate) fn name_expression(&mut self, atom: Atom) -> Option<NameExpression> {
        match atom {
            Atom::Name(term) => Some(term),
            Atom::Text(_) | Atom::Setting(_) => self.term_of(atom),
            _ => None,
        }
        .map(NameExpression)
    }

    pub(crate) fn alternatives(&mut self, value: Value<'a>) -> Alternatives {
        let name = self.as_name(value);
        let cases = name.cases().filter(|_| name != Value::DATA);
        Vec::from_iter(cases.map(|(atom, guard)| {
            let expression = self
                .name_expression(atom)
                .unwrap_or_else(|| NameExpression(self.term(Term::Data)));
            (
                expression,
                if name.len() == 1 { Guard::TRUE } else { guard },
            )
        }))
    }

    /// Whether a value may be the namespace that an event is about.
    pub(super) fn is_event_namespace(&self, value: Value<'a>) -> bool {
        value.atoms().any(|atom| match atom {
            Atom::Name(term) => match self.values.circuit.terms[term] {
                Term::Namespace(_) => true,
                Term::Name(subject) => self.is_namespace(subject),
                _ => false,
            },
            _ => false,
        })
    }

    fn is_namespace(&self, subject: SubjectId) -> bool {
        let kind = match &self.addresses.subjects[subject] {
            Subject::Resource(target) => return target.plural.as_deref() == Some("namespaces"),
            Subject::Kind(kind) => Some(kind),
            Subject::Request(_) | Subject::Unknown => self.addresses.requested.get(&subject),
        };
        kind.and_then(|id| self.library_type_of(Atom::Typed(*id)))
            .is_some_and(|(_, name)| name == "Namespace")
    }
}

/// The `x` of `&x`, `*x` or `x.ObjectMeta`.
pub(crate) fn variable_in(expression: &Expression) -> &Expression {
    match expression {
        Expression::Address(inner) | Expression::Pointee(inner) => variable_in(inner),
        Expression::Select(inner, field)
            if matches!(field.as_str(), "ObjectMeta" | "NamespacedName") =>
        {
            variable_in(inner)
        }
        _ => expression,
    }
}
