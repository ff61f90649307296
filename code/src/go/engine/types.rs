//! What a declared type says of a value. It fills in where the flow of values is not followed.

use rustc_hash::FxHashMap;

use super::widen::MAX_NESTING;
use super::{AddressId, Atom, Cell, Engine, Origin, Ref, Value};
use crate::go::code::Member;
use crate::go::syntax::{
    Expression, FileId, Function, Name, Shape, Type, TypeDeclaration, is_exported,
};
use crate::table::{Interner, Table, id};

id!(pub(crate) TypeId);

/// The package that Go's own types are put in.
const BUILT_IN: &str = "builtin";

/// A type that has a name. A library's functions and variables are named in the same way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Named<'a> {
    Own(Ref<'a, TypeDeclaration>),
    /// With the path of its package.
    Library(Name, Name),
}

/// How the values of a type are followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sort {
    /// Each has its own fields.
    Struct,
    /// An API object or a part of one. What is in it is run-time data.
    Data,
    Interface,
    /// Only its methods matter: the repository's `type A B`, or a library's client.
    Methods,
    /// `string` or `bool`, as the argument of a type parameter.
    Basic,
    /// A library's, and of no interest.
    Opaque,
}

/// A type, with the file that gives its names their meaning.
#[derive(Clone, Copy)]
pub(crate) struct Written<'a>(pub &'a Type, pub FileId);

#[derive(Debug, Default)]
pub(super) struct Types<'a> {
    names: Interner<TypeId, Named<'a>>,
    sorts: Table<TypeId, Sort>,
    resolved: FxHashMap<Ref<'a, Type>, Option<TypeId>>,
}

impl<'a> Engine<'a> {
    pub(super) fn written(&self, written: &'a Type) -> Written<'a> {
        Written(written, self.frame.file)
    }

    pub(crate) fn type_id(&mut self, named: Named<'a>) -> TypeId {
        let id = self.types.names.intern(named);
        if self.types.sorts.len() < self.types.names.len() {
            let sort = self.learn_type(named);
            self.types.sorts.push(
                if matches!(named, Named::Library(package, _) if package == BUILT_IN) {
                    Sort::Basic
                } else {
                    sort
                },
            );
        }
        id
    }

    pub(crate) fn named(&self, id: TypeId) -> Named<'a> {
        self.types.names[id]
    }

    pub(crate) fn sort(&self, id: TypeId) -> Sort {
        self.types.sorts[id]
    }

    pub(crate) fn type_of(&self, atom: Atom) -> Option<TypeId> {
        match atom {
            Atom::Typed(id)
            | Atom::Built(id, _)
            | Atom::Found(id, _)
            | Atom::Unset(id)
            | Atom::Decoded(_, id) => Some(id),
            Atom::Object(id) => self.objects.all[id].named,
            _ => None,
        }
    }

    /// The declaration of an atom's type, if it is in the repository.
    pub(crate) fn declaration_of(&self, atom: Atom) -> Option<&'a TypeDeclaration> {
        match self.named(self.type_of(atom)?) {
            Named::Own(declared) => Some(declared.0),
            Named::Library(..) => None,
        }
    }

    pub(crate) fn is_of_model(&self, atom: Atom) -> bool {
        self.declaration_of(atom)
            .is_some_and(|it| self.code.is_model(it.file))
    }

    /// The package and the name of an atom's type, if it is a library's.
    pub(crate) fn library_type_of(&self, atom: Atom) -> Option<(&'static str, &'static str)> {
        match self.named(self.type_of(atom)?) {
            Named::Own(_) => None,
            Named::Library(package, name) => Some((package.as_str(), name.as_str())),
        }
    }

    /// The named type behind aliases and a pointer.
    pub(crate) fn resolve(&mut self, written: Written<'a>) -> Option<TypeId> {
        if let Some(known) = self.types.resolved.get(&Ref(written.0)) {
            return *known;
        }
        let id = self.look_up_type(written).map(|named| self.type_id(named));
        self.types.resolved.insert(Ref(written.0), id);
        id
    }

    fn look_up_type(&self, Written(mut written, mut file): Written<'a>) -> Option<Named<'a>> {
        for _ in 0..MAX_NESTING {
            let Type::Named { package, name, .. } = *written.pointee() else {
                return None;
            };
            let scope = &self.code.files[file];
            let is_dotted = is_exported(name) && self.code.member(scope.package, name).is_none();
            let (own, path) = match package.or(is_dotted.then(|| ".".into())) {
                Some(package) => scope
                    .imports
                    .get(&package)
                    .map(|it| (it.own, Some(it.path)))?,
                None => (Some(scope.package), None),
            };
            let Some(Member::Type(declared)) = own.and_then(|own| self.code.member(own, name))
            else {
                return Some(Named::Library(path?, name));
            };
            match &declared.shape {
                Shape::Alias(other) => (written, file) = (other, declared.file),
                _ => return Some(Named::Own(Ref(declared))),
            }
        }
        None
    }

    /// Whether a function's input is declared with this very type.
    pub(super) fn is_declared_as(&self, function: &'a Function, slot: usize, id: TypeId) -> bool {
        let declared = function.variables[slot].declared.as_ref();
        declared.and_then(|it| self.look_up_type(Written(it, function.file)))
            == Some(self.named(id))
    }

    /// The slice, map or other type that a type of the repository is defined as.
    pub(crate) fn underlying(&mut self, written: Written<'a>) -> Written<'a> {
        match self.resolve(written).map(|id| self.named(id)) {
            Some(Named::Own(Ref(TypeDeclaration {
                shape: Shape::Defined(other),
                file,
                ..
            }))) => Written(other, *file),
            _ => Written(written.0.pointee(), written.1),
        }
    }

    /// Any value of a type.
    pub(crate) fn any(&mut self, written: Written<'a>) -> Value<'a> {
        let element = match written.0.pointee() {
            // A function's own parameter is read only while that function runs.
            Type::Parameter(parameter) if written.1 == self.frame.file => {
                let types = self.type_argument(*parameter);
                return self.map(types, |engine, atom| {
                    engine
                        .type_of(atom)
                        .map_or(atom, |id| engine.some(id))
                        .into()
                });
            }
            Type::List(element) | Type::Channel(element) => element,
            Type::Map(parts) => &parts[1],
            _ => {
                return self
                    .resolve(written)
                    .map_or(Atom::Data, |id| self.some(id))
                    .into();
            }
        };
        match self.any(Written(element, written.1)) {
            Value::DATA => Value::DATA,
            element => {
                let slice = self.slice_of(element);
                self.values.join(slice, Atom::Nil.into())
            }
        }
    }

    /// A type as a value, which unlike [`Self::any`] tells the basic types apart.
    pub(super) fn type_value(&mut self, written: Written<'a>) -> Value<'a> {
        match written.0 {
            Type::Parameter(parameter) if written.1 == self.frame.file => {
                self.type_argument(*parameter)
            }
            Type::Named {
                package: None,
                name,
                ..
            } if let Some(basic) = self.basic_type(*name) => basic,
            _ => self.any(written),
        }
    }

    fn basic_type(&mut self, name: Name) -> Option<Value<'a>> {
        basic_zero(&name).filter(|zero| zero.is_constant())?;
        Some(Atom::Typed(self.type_id(Named::Library(BUILT_IN.into(), name))).into())
    }

    pub(crate) fn some(&self, id: TypeId) -> Atom {
        if matches!(self.sort(id), Sort::Opaque | Sort::Basic) {
            Atom::Data
        } else {
            Atom::Typed(id)
        }
    }

    /// Any element of a slice or map type that has a name.
    pub(super) fn any_element(&mut self, of: Atom) -> Value<'a> {
        let Some(TypeDeclaration {
            shape: Shape::Defined(shape),
            file,
            ..
        }) = self.declaration_of(of)
        else {
            return Value::DATA;
        };
        match shape {
            Type::List(element) => self.any(Written(element, *file)),
            Type::Map(parts) => self.any(Written(&parts[1], *file)),
            _ => Value::DATA,
        }
    }

    /// Puts what the type says in the place of what is not known.
    pub(crate) fn refine(&mut self, value: Value<'a>, written: Written<'a>) -> Value<'a> {
        let is_vague = |atom| {
            matches!(
                atom,
                Atom::Data | Atom::Setting(_) | Atom::Element(_) | Atom::Key(_)
            )
        };
        if !value.atoms().any(is_vague) {
            return value;
        }
        self.map(value, |engine, atom| match (atom, written.0.pointee()) {
            (Atom::Data, _) => engine.any(written),
            (Atom::Key(address), _) => engine.key_as(address, written),
            (Atom::Element(element), Type::List(inner)) => {
                let element = engine.values.elements[element].into();
                let element = engine.refine(element, Written(inner, written.1));
                engine.slice_of(element)
            }
            (Atom::Setting(term), Type::Named { .. }) => {
                let id = engine.resolve(written);
                let id = id.filter(|id| match engine.named(*id) {
                    Named::Own(it) => matches!(it.0.shape, Shape::Struct(_)),
                    _ => false,
                });
                id.map_or(atom, |id| Atom::Decoded(term, id)).into()
            }
            _ => atom.into(),
        })
    }

    /// A key that is declared with a type. It may stand for a whole object.
    fn key_as(&mut self, id: AddressId, written: Written<'a>) -> Value<'a> {
        match self.any(written) {
            Value::DATA => Atom::Key(id).into(),
            Value::One(Atom::Typed(kind)) if self.is_kind(kind) => {
                let address = self.address_at(id);
                self.found(kind, address).into()
            }
            other => other,
        }
    }

    /// What `var x T` holds. With no origin, a struct is only its type.
    pub(crate) fn zero(&mut self, written: Written<'a>, origin: Option<Origin>) -> Value<'a> {
        match written.0 {
            Type::Named {
                package: None,
                name,
                ..
            } if let Some(zero) = basic_zero(name) => zero.into(),
            Type::Named { .. } | Type::Parameter(_) => {
                let example = self.type_value(written);
                self.map(example, |engine, atom| engine.zero_like(atom, origin))
            }
            // A client that nothing in the source sets may still be injected.
            Type::Pointer(_)
                if let Some(id) = self.resolve(written)
                    && self.is_client_type(id) =>
            {
                Atom::Unset(id).into()
            }
            _ => Atom::Nil.into(),
        }
    }

    /// The zero value of the type that an atom stands for.
    pub(crate) fn zero_like(&mut self, example: Atom, origin: Option<Origin>) -> Value<'a> {
        let Some(id) = self.type_of(example) else {
            return Atom::Zero.into();
        };
        match (self.sort(id), origin) {
            _ if let Some(zero) = self.library_zero(id) => zero,
            (Sort::Struct, Some(origin)) => self.allocate(id, origin),
            (Sort::Struct, None) => Atom::Typed(id),
            (Sort::Data, _) => self.built(id),
            (Sort::Interface, _) => Atom::Nil,
            (Sort::Methods, _) if self.is_defined_as_struct(id) => Atom::Typed(id),
            (Sort::Methods, _) => Atom::Unset(id),
            (Sort::Basic, _) => Atom::Unset(id),
            (Sort::Opaque, _) => Atom::Zero,
        }
        .into()
    }

    /// `type Job batchv1.Job`
    fn is_defined_as_struct(&mut self, id: TypeId) -> bool {
        let Some(TypeDeclaration {
            shape: Shape::Defined(other),
            file,
            ..
        }) = self.declaration_of(Atom::Typed(id))
        else {
            return false;
        };
        let other = self.resolve(Written(other, *file));
        other.is_some_and(|other| matches!(self.sort(other), Sort::Struct | Sort::Data))
    }

    /// A new value of a type whose contents are not followed.
    pub(crate) fn built(&mut self, id: TypeId) -> Atom {
        self.note_made(id);
        if self.is_kind(id) {
            Atom::Built(id, AddressId::UNKNOWN)
        } else {
            self.some(id)
        }
    }

    /// Notes that a value of this type may be behind an interface.
    pub(super) fn note_made(&mut self, id: TypeId) {
        if matches!(self.named(id), Named::Own(declared) if self.code.methods(declared.0).next().is_some())
        {
            self.add(Cell::Made(id), Atom::Typed(id).into());
        }
    }

    /// The types of a value's atoms.
    pub(super) fn types_of(&mut self, value: Value<'a>) -> Value<'a> {
        let types = value
            .atoms()
            .filter(|atom| *atom != Atom::Nil)
            .map(|atom| match atom {
                Atom::Library(id) => self.some(id),
                _ => self.type_of(atom).map_or(Atom::Data, Atom::Typed),
            });
        let types = Vec::from_iter(types);
        self.values.set(types)
    }

    /// An expression that is known to be a type, as a value of it.
    pub(super) fn evaluate_type(&mut self, expression: &'a Expression) -> Value<'a> {
        let value = match expression {
            Expression::Pointee(inner) | Expression::Index(inner, _) => {
                return self.evaluate_type(inner);
            }
            Expression::Type(written)
                if matches!(written, Type::Named { .. } | Type::Parameter(_)) =>
            {
                return self.type_value(self.written(written));
            }
            Expression::Name(name) if let Some(basic) = self.basic_type(*name) => return basic,
            Expression::Select(package, name) if let Some(import) = self.import(package) => {
                self.imported(import, *name)
            }
            _ => self.evaluate(expression),
        };
        self.types_of(value)
    }

    /// Whether a value has a type, where that can be told.
    pub(super) fn has_type(&mut self, atom: Atom, wanted: Value<'a>) -> Option<bool> {
        if atom == Atom::Nil {
            return Some(false);
        }
        let Value::One(Atom::Typed(wanted)) = wanted else {
            return None;
        };
        let actual = self.type_of(atom)?;
        let is_concrete = |id| match self.named(id) {
            Named::Own(_) => self.sort(id) != Sort::Interface,
            Named::Library(..) => matches!(self.sort(id), Sort::Struct | Sort::Data | Sort::Basic),
        };
        match (self.named(actual), self.named(wanted)) {
            _ if !is_concrete(actual) => None,
            _ if is_concrete(wanted) => Some(actual == wanted),
            (Named::Own(actual), Named::Own(wanted)) => self.implements(actual.0, wanted.0),
            _ => None,
        }
    }

    /// `value.(T)`
    pub(super) fn assert(&mut self, value: Value<'a>, written: Written<'a>) -> Value<'a> {
        let wanted = self.any(written);
        let narrowed = self.map(value, |engine, atom| {
            match (atom, engine.has_type(atom, wanted)) {
                (_, Some(false)) => Value::None,
                (Atom::Typed(id), None)
                    if engine.sort(id) == Sort::Interface && wanted != Value::DATA =>
                {
                    Value::DATA
                }
                _ => atom.into(),
            }
        });
        self.refine(narrowed, written)
    }
}

fn basic_zero(name: &str) -> Option<Atom> {
    Some(match name {
        "bool" => Atom::Bool(false),
        "string" => Atom::text(""),
        "int" | "int32" | "int64" | "uint" | "uint32" | "uint64" => Atom::Int(0),
        "error" | "any" => Atom::Nil,
        _ => return None,
    })
}
