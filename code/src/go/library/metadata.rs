//! `ObjectMeta`, `NamespacedName` and the other ways in which a library spells an address.

use crate::conditions::{Operation, Term};
use crate::go::engine::{
    Address, AddressId, Atom, Cell, Engine, Invocation, Results, TypeId, Value, Written,
    variable_in,
};
use crate::go::syntax::{Expression, Name, Type};

#[derive(Clone, Copy)]
pub(super) enum Function {
    /// Gives the key of an object.
    KeyOf,
    /// Gives the namespace and the name in a key.
    Split,
    /// Gives an option that confines a call or an informer to a namespace.
    InNamespace,
    Random,
}

/// Whether a field or a method of an API object reads or writes its address.
pub(crate) fn is_about_address(member: &str) -> bool {
    let field = member.strip_prefix("Get").or(member.strip_prefix("Set"));
    matches!(
        field.unwrap_or(member),
        "Name" | "Namespace" | "GenerateName" | "ObjectMeta"
    )
}

/// Whether the values of a library's type are followed as keys.
pub(super) fn is_key(package: &str, name: &str) -> bool {
    match name {
        "ObjectMeta" | "NamespacedName" | "ObjectKey" | "ObjectName" => true,
        "Request" | "ListOptions" => package.starts_with("sigs.k8s.io/controller-runtime"),
        _ => false,
    }
}

impl<'a> Engine<'a> {
    pub(super) fn metadata_function(
        &mut self,
        function: Function,
        call: Invocation<'a, '_>,
    ) -> Results<'a> {
        let first = call.argument(0);
        match function {
            Function::KeyOf => {
                let address = self.address_of(first);
                self.key_at(address).into()
            }
            Function::Split => {
                let Address { namespace, name } = self.address_of(first);
                Results::from_iter([namespace, name])
            }
            Function::InNamespace => self.key_at(Address::within(first)).into(),
            Function::Random => Atom::Name(self.term(Term::Random)).into(),
        }
    }

    /// What writing a field does to an address.
    fn change(
        &mut self,
        field: &str,
        value: Value<'a>,
    ) -> Option<impl Fn(Address<'a>) -> Address<'a> + use<'a>> {
        let (namespace, name) = match field {
            "Namespace" => (Some(value), None),
            "Name" => (None, Some(value)),
            "GenerateName" => {
                let random = Atom::Name(self.term(Term::Random)).into();
                let name = self.compute(Operation::Concatenate, value, random);
                (
                    None,
                    Some(self.map(name, |_, atom| {
                        if atom == Atom::Data {
                            random
                        } else {
                            atom.into()
                        }
                    })),
                )
            }
            "ObjectMeta" | "NamespacedName" => {
                let whole = self.address_of(value);
                (Some(whole.namespace), Some(whole.name))
            }
            _ => return None,
        };
        Some(move |old: Address<'a>| Address {
            namespace: namespace.unwrap_or(old.namespace),
            name: name.unwrap_or(old.name),
        })
    }

    fn address_in_literal(
        &mut self,
        fields: &[(Name, Value<'a>)],
        start: Address<'a>,
    ) -> Address<'a> {
        let changes = fields
            .iter()
            .filter_map(|(field, value)| self.change(field, *value));
        changes.fold(start, |address, change| change(address))
    }

    pub(super) fn key_literal(&mut self, of_type: &str, fields: &[(Name, Value<'a>)]) -> Value<'a> {
        // A list with no namespace is of all.
        let start = if of_type == "ListOptions" {
            Address::within(Atom::text("").into())
        } else {
            Address::UNKNOWN
        };
        let address = self.address_in_literal(fields, start);
        self.key_at(address)
    }

    /// The literal of an API object or of a part of one.
    pub(crate) fn built_with(&mut self, id: TypeId, fields: &[(Name, Value<'a>)]) -> Atom {
        match self.built(id) {
            Atom::Built(kind, _) => {
                let address = self.address_in_literal(fields, Address::UNKNOWN);
                Atom::Built(kind, self.address_id(address))
            }
            part => part,
        }
    }

    /// The address of an object whose fields are followed, as a role's are.
    pub(crate) fn address_in_fields(&mut self, object: Atom) -> Address<'a> {
        if self.library_type_of(object).is_none() {
            return Address::UNKNOWN;
        }
        let metadata = self.stored(object.into(), &["ObjectMeta"]);
        let keys = self
            .values
            .filter(metadata, |atom| matches!(atom, Atom::Key(_)));
        let whole = self.address_of(keys);
        let [namespace, name] =
            [("Namespace", whole.namespace), ("Name", whole.name)].map(|(field, first)| {
                let later = self.stored(object.into(), &[field]);
                if first == Value::DATA {
                    later.or(first)
                } else {
                    self.values.join(first, later)
                }
            });
        Address { namespace, name }
    }

    fn has_address(&self, atom: Atom) -> bool {
        self.carries_address(atom) || matches!(atom, Atom::Object(_)) && self.is_api_object(atom)
    }

    /// `holder.field = value`, if that writes an address. Says whether it does.
    pub(crate) fn assign_address(
        &mut self,
        holder: &'a Expression,
        field: &str,
        value: Value<'a>,
    ) -> bool {
        let Some(change) = self.change(field, value) else {
            return false;
        };
        let objects = self.evaluate(variable_in(holder));
        for object in objects.objects() {
            if self.is_api_object(Atom::Object(object)) {
                let Address { namespace, name } = change(Address {
                    namespace: Value::None,
                    name: Value::None,
                });
                self.add(Cell::Field(object, "Namespace".into()), namespace);
                self.add(Cell::Field(object, "Name".into()), name);
            }
        }
        self.relocate(holder, change);
        !objects.is_empty() && objects.atoms().all(|atom| self.has_address(atom))
    }

    /// `owner.field`, if that reads an address.
    pub(super) fn address_field(&mut self, owner: Atom, field: &str) -> Option<Value<'a>> {
        if !self.has_address(owner) {
            return None;
        }
        let is_key = matches!(owner, Atom::Key(_));
        match field {
            "Namespace" => Some(self.address_of(owner.into()).namespace),
            "Name" => Some(self.address_of(owner.into()).name),
            "ObjectMeta" | "NamespacedName" => {
                let address = self.address_of(owner.into());
                Some(self.key_at(address))
            }
            // A key also stands for an event, and for its object.
            "Object" | "ObjectNew" if is_key => Some(owner.into()),
            _ => None,
        }
    }

    /// `GetName`, `SetNamespace` and the like.
    pub(super) fn address_method(
        &mut self,
        receivers: Value<'a>,
        call: Invocation<'a, '_>,
    ) -> Option<Value<'a>> {
        if !is_about_address(&call.name) || !receivers.atoms().any(|atom| self.has_address(atom)) {
            return None;
        }
        if let (Some(field), Expression::Select(holder, _)) =
            (call.name.strip_prefix("Set"), &call.syntax.callee)
        {
            self.assign_address(holder, field, call.argument(0));
            return Some(Value::DATA);
        }
        let field = call.name.as_str().strip_prefix("Get")?;
        Some(self.map(receivers, |engine, atom| {
            engine.address_field(atom, field).unwrap_or(Value::DATA)
        }))
    }

    /// The items of a list, with the namespace that they were listed in.
    pub(crate) fn items_of(&mut self, list: Atom, items: Value<'a>) -> Value<'a> {
        let (Atom::Built(_, id) | Atom::Found(_, id)) = list else {
            return items;
        };
        let address = self.address_at(id);
        if id != AddressId::UNKNOWN && address.namespace == Atom::text("").into() {
            return items;
        }
        self.map(items, |engine, atom| match engine.elements(atom.into()) {
            Value::One(Atom::Typed(kind)) if engine.is_kind(kind) => {
                let item = engine.found(kind, Address::within(address.namespace));
                engine.slice_of(item.into())
            }
            _ => atom.into(),
        })
    }

    /// A field of a `spec` or a `status`. By Kubernetes' conventions, its name tells if it holds a namespace.
    pub(crate) fn data_field(&mut self, field: Name, declared: Written<'a>) -> Value<'a> {
        let is_string = |it: &Type| matches!(it.pointee(), Type::Named { package: None, name, .. } if *name == "string");
        match declared.0 {
            Type::List(element) if field.ends_with("Namespaces") && is_string(element) => {
                let namespace = Atom::Name(self.term(Term::SpecField));
                let namespaces = self.slice_of(namespace.into());
                self.values.join(namespaces, Atom::Nil.into())
            }
            one if field.ends_with("Namespace") && is_string(one) => {
                Atom::Name(self.term(Term::SpecField)).into()
            }
            _ => self.any(declared),
        }
    }
}
