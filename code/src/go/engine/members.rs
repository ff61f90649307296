//! Fields and methods, also those that come from embedded types.

use super::contexts::Callable;
use super::value::Cases;
use super::widen::MAX_NESTING;
use super::{Atom, Cell, CellId, Engine, Named, Origin, Ref, Sort, TypeId, Value, Written};
use crate::conditions::{Guard, Operation};
use crate::go::library::is_about_address;
use crate::go::syntax::{Field, Function, Name, Shape, Type, TypeDeclaration, is_exported};

/// What `x.name` may be.
#[derive(Default)]
pub(super) struct Targets<'a> {
    /// Methods, or whatever a field of that name holds.
    pub own: Cases,
    /// The receivers whose member is a library's.
    pub library: Cases,
    /// The results that an interface declares, with its file.
    pub declared: Option<(&'a [Type], usize)>,
}

pub(crate) fn fields(declared: &TypeDeclaration) -> &[Field] {
    match &declared.shape {
        Shape::Struct(fields) => fields,
        _ => &[],
    }
}

impl<'a> Engine<'a> {
    /// `value.name`
    pub(crate) fn select(&mut self, value: Value<'a>, name: Name) -> Value<'a> {
        if value == Value::DATA {
            return value;
        }
        let mut targets = Targets::default();
        self.find_in(value, Guard::TRUE, name, 0, &mut targets);
        let (own, receivers) = (self.values.of(targets.own), self.values.of(targets.library));
        let of_library = self.map(receivers, |engine, atom| match atom {
            Atom::Setting(_) => {
                engine.compute(Operation::Index, atom.into(), Atom::Text(name).into())
            }
            _ => engine.library_field(atom, name),
        });
        // Of several embedded types, the repository's own is known to have it.
        if of_library == Value::DATA && value.len() == 1 {
            return own.or(of_library);
        }
        self.values.join(own, of_library)
    }

    /// Adds what `owners.name` may be to `targets`.
    pub(super) fn find_in(
        &mut self,
        owners: Value<'a>,
        when: Guard,
        name: Name,
        depth: usize,
        targets: &mut Targets<'a>,
    ) {
        for (owner, guard) in self.through_pointers(owners).cases() {
            let when = self.values.circuit.and(when, guard);
            match self.type_of(owner).zip(self.declaration_of(owner)) {
                Some(_) if depth > MAX_NESTING => {}
                Some((id, declared)) => {
                    self.find_own((owner, when), (id, declared), name, depth, targets)
                }
                None => self.find_without_type((owner, when), name, targets),
            }
        }
    }

    fn find_own(
        &mut self,
        (owner, when): (Atom, Guard),
        (id, declared): (TypeId, &'a TypeDeclaration),
        name: Name,
        depth: usize,
        targets: &mut Targets<'a>,
    ) {
        if let Some(method) = self.code.method(declared, name) {
            targets.own.push((self.bound_method(method, owner), when));
        } else if self.carries_address(owner)
            && is_about_address(&name)
            && fields(declared)
                .iter()
                .all(|it| it.is_embedded || it.name != name)
        {
            targets.library.push((owner, when));
        } else if let Some(field) = fields(declared).iter().find(|field| field.name == name) {
            let mut value = self.field(owner, id, Written(&field.declared, declared.file), field);
            if name == "Items" {
                value = self.items_of(owner, value);
            }
            targets.own.extend(self.values.gate(value, when).cases());
        } else if name.starts_with("DeepCopy") || self.is_left_out(declared, name) {
            // A generated method is not read.
            targets.library.push((owner, when));
        } else {
            let inner = self.promoters(owner, (id, declared), name, targets);
            self.find_in(inner, when, name, depth + 1, targets);
        }
    }

    /// Whether a type is a model's, which has left out this member.
    fn is_left_out(&mut self, declared: &'a TypeDeclaration, name: Name) -> bool {
        let embeds_library = fields(declared).iter().any(|it| {
            it.is_embedded
                && matches!(
                    it.declared.pointee(),
                    Type::Named {
                        package: Some(_),
                        ..
                    }
                )
        });
        self.code.is_model(declared.file) && !embeds_library && !self.declares(declared, name, 0)
    }

    pub(super) fn bound_method(&mut self, method: &'a Function, receiver: Atom) -> Atom {
        self.function_atom(Callable {
            receiver: Some(receiver),
            ..Callable::new(method)
        })
    }

    /// A string, a slice or a function does not remember the named type that it was converted to.
    fn find_without_type(
        &mut self,
        (owner, when): (Atom, Guard),
        name: Name,
        targets: &mut Targets<'a>,
    ) {
        let fits = |declared: &&TypeDeclaration| match (&declared.shape, owner) {
            (Shape::Defined(Type::List(_) | Type::Map(_)), Atom::Element(_) | Atom::Setting(_))
            | (Shape::Defined(Type::Function(_)), Atom::Function(_)) => true,
            (Shape::Defined(Type::Named { package: None, .. }), _) => {
                owner.is_constant() || matches!(owner, Atom::Setting(_))
            }
            _ => false,
        };
        let (code, before) = (self.code, targets.own.len());
        if !matches!(owner, Atom::Data | Atom::Handle(_)) {
            let types = code.types_with_method(name).filter(fits);
            for method in types.filter_map(|of| code.method(of, name)) {
                targets.own.push((self.bound_method(method, owner), when));
            }
        }
        if targets.own.len() == before && owner != Atom::Nil {
            targets.library.push((owner, when));
        }
    }

    /// The values that may supply a member which the type does not declare itself.
    fn promoters(
        &mut self,
        owner: Atom,
        (id, declared): (TypeId, &'a TypeDeclaration),
        name: Name,
        targets: &mut Targets<'a>,
    ) -> Value<'a> {
        let written = |inner| Written(inner, declared.file);
        let mut all = Vec::new();
        match &declared.shape {
            Shape::Struct(fields) => {
                let embedded = fields.iter().filter(|field| field.is_embedded);
                let supplier = embedded.clone().find(|field| {
                    field.name.strip_suffix("Getter") == Some(&name)
                        || self.inherits(written(&field.declared), name, 0)
                });
                for field in embedded.filter(|it| supplier.is_none_or(|only| Ref(only) == Ref(*it)))
                {
                    all.push(self.field(owner, id, written(&field.declared), field));
                }
            }
            Shape::Interface { methods, embedded } => {
                if let Some((_, results)) = methods.iter().find(|(method, _)| *method == name) {
                    targets.declared = Some((results, declared.file));
                    // A library's client may be what implements it.
                    return self.implementations(declared, name).or(Atom::Data);
                }
                all.extend(embedded.iter().map(|inner| self.any(written(inner))));
            }
            Shape::Alias(other) | Shape::Defined(other) => all.push(self.any(written(other))),
        }
        self.values.join_all(&all)
    }

    /// The types that implement an interface, and that the program makes values of.
    fn implementations(&mut self, interface: &'a TypeDeclaration, method: Name) -> Value<'a> {
        let mut all = Vec::new();
        for candidate in self.code.types_with_method(method) {
            if self.implements(candidate, interface) != Some(false) {
                let id = self.type_id(Named::Own(Ref(candidate)));
                all.push(self.gather(Cell::Made(id)));
            }
        }
        self.values.join_all(&all)
    }

    /// Whether a type has the methods of an interface, where that can be told.
    pub(super) fn implements(
        &mut self,
        declared: &'a TypeDeclaration,
        interface: &'a TypeDeclaration,
    ) -> Option<bool> {
        let Shape::Interface { methods, embedded } = &interface.shape else {
            return None;
        };
        if methods
            .iter()
            .all(|(name, _)| self.declares(declared, *name, 0))
        {
            return embedded.is_empty().then_some(true);
        }
        // What it embeds, or what a generator writes, may have the rest.
        let may_inherit = fields(declared).iter().any(|field| field.is_embedded);
        let is_generated = methods.iter().any(|(name, _)| name.starts_with("DeepCopy"));
        (!may_inherit && !is_generated).then_some(false)
    }

    fn inherits(&mut self, embedded: Written<'a>, name: Name, depth: usize) -> bool {
        match self.resolve(embedded).map(|id| self.named(id)) {
            Some(Named::Own(inner)) => {
                depth < MAX_NESTING && self.declares(inner.0, name, depth + 1)
            }
            _ => false,
        }
    }

    /// Whether the repository's source gives a type a member of this name.
    pub(crate) fn declares(
        &mut self,
        declared: &'a TypeDeclaration,
        name: Name,
        depth: usize,
    ) -> bool {
        let has_method = self.code.method(declared, name).is_some();
        let mut inherits = |inner| self.inherits(Written(inner, declared.file), name, depth);
        has_method
            || match &declared.shape {
                Shape::Interface { methods, embedded } => {
                    methods.iter().any(|(method, _)| *method == name)
                        || embedded.iter().any(inherits)
                }
                _ => (fields(declared).iter()).any(|field| {
                    field.name == name || field.is_embedded && inherits(&field.declared)
                }),
            }
    }

    fn field(
        &mut self,
        owner: Atom,
        of: TypeId,
        declared: Written<'a>,
        field: &'a Field,
    ) -> Value<'a> {
        let name = field.name;
        let own = match owner {
            Atom::Object(id) => {
                let cell = self.cell(Cell::Field(id, name));
                self.zero_if_unset(cell, |engine| {
                    engine.zero(declared, Some(Origin::Inside(id, name)))
                });
                if is_exported(name) {
                    self.decode_field(id, declared, field);
                }
                self.read(cell)
            }
            Atom::Decoded(term, _) => self.decoded_field(term, declared, field),
            Atom::Unset(_) => return self.zero(declared, None),
            _ if self.sort(of) == Sort::Data => return self.data_field(name, declared),
            _ => {
                // A decoder may have filled it, but not with a function.
                let is_interface = self
                    .resolve(declared)
                    .is_some_and(|id| self.sort(id) == Sort::Interface);
                let first = if is_exported(name)
                    && !is_interface
                    && !matches!(declared.0, Type::Function(_))
                {
                    self.any(declared)
                } else {
                    self.zero(declared, None)
                };
                let written = self.gather(Cell::OfAny(of, name));
                let all = self.values.join(first, written);
                return self.refine(all, declared);
            }
        };
        let of_some = if self.code.writes_field(name) {
            self.gather(Cell::OfSome(of, name))
        } else {
            Value::None
        };
        let all = self.values.join(own, of_some);
        self.refine(all, declared)
    }

    /// Calls `visit` with the type of each struct that `owner.name` is a field of, and its cell.
    pub(super) fn field_cells(
        &mut self,
        owner: Atom,
        name: Name,
        depth: usize,
        visit: &mut dyn FnMut(&mut Self, TypeId, CellId),
    ) {
        let Some(id) = self
            .type_of(owner)
            .filter(|id| self.sort(*id) != Sort::Data)
        else {
            return;
        };
        let declared = self.declaration_of(owner);
        if let Some(declared) =
            declared.filter(|it| fields(it).iter().all(|field| field.name != name))
        {
            if depth < MAX_NESTING {
                let inner = self.promoters(owner, (id, declared), name, &mut Targets::default());
                self.for_each(inner, |engine, inner| {
                    engine.field_cells(inner, name, depth + 1, visit)
                });
            }
            return;
        }
        let cell = match owner {
            Atom::Object(object) => self.cell(Cell::Field(object, name)),
            _ if declared.is_some() => self.cell(Cell::OfSome(id, name)),
            _ => return,
        };
        visit(self, id, cell);
    }

    /// `owner.name = value`
    pub(crate) fn set_field(&mut self, owner: Atom, name: Name, value: Value<'a>) {
        self.field_cells(owner, name, 0, &mut |engine, of, cell| {
            if engine.is_of_model(Atom::Typed(of)) {
                engine.store_option(cell, value)
            } else {
                engine.store(cell, value)
            }
            engine.share_field(of, name, value);
        });
        if self.is_field_of_library(owner, name) {
            self.stored_in_library(owner, value);
        }
    }

    /// Whether a field is read by code that is not here.
    pub(super) fn is_field_of_library(&mut self, owner: Atom, name: Name) -> bool {
        self.declaration_of(owner)
            .is_none_or(|declared| self.is_left_out(declared, name))
    }

    /// Lets readers that know only a struct's type see what is written to one.
    pub(super) fn share_field(&mut self, of: TypeId, name: Name, value: Value<'a>) {
        if matches!(self.named(of), Named::Own(_)) {
            self.add(Cell::OfAny(of, name), value);
        }
    }

    /// The methods of this name that a value's atoms have in the repository.
    pub(crate) fn own_methods(&mut self, owner: Atom, name: Name) -> Value<'a> {
        if !self
            .declaration_of(owner)
            .is_some_and(|declared| self.declares(declared, name, 0))
        {
            return Value::None;
        }
        let mut targets = Targets::default();
        self.find_in(owner.into(), Guard::TRUE, name, 0, &mut targets);
        self.values.of(targets.own)
    }
}
