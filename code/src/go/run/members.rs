//! Fields and methods, also those that come from embedded types.

use super::functions::Callable;
use super::types::{MAX_NESTING, Written};
use super::{Atom, Cell, Named, Ref, Run, Value};
use crate::go::syntax::{Field, Shape, Type, TypeDeclaration};

/// Where a call of a method goes.
#[derive(Default)]
pub(super) struct Targets<'a> {
    /// Functions, or whatever a field of that name holds.
    pub own: Value<'a>,
    /// Receivers whose method is in a library.
    pub library: Value<'a>,
    /// The results that an interface declares, for when no implementation is found.
    pub declared: Value<'a>,
}

fn fields(declared: &TypeDeclaration) -> &[Field] {
    match &declared.shape {
        Shape::Struct(fields) => fields,
        _ => &[],
    }
}

impl<'a> Run<'a> {
    /// `value.name`
    pub(super) fn select(&mut self, value: Value<'a>, name: &'a str) -> Value<'a> {
        self.each(value, |run, atom| run.member(atom, name))
    }

    pub(super) fn member(&mut self, owner: Atom<'a>, name: &'a str) -> Value<'a> {
        match (owner, self.type_of(owner)) {
            (Atom::Nil, _) => Value::none(),
            (Atom::Package(import), _) => {
                let own = import.0.own.and_then(|own| self.package_member(own, name));
                own.unwrap_or_else(|| self.library_member(&import.0.path, name))
            }
            (_, Some(Named::Own(_))) => {
                let mut targets = Targets::default();
                self.find(owner, name, 0, &mut targets);
                let of_library =
                    self.each(targets.library, |run, atom| run.library_field(atom, name));
                targets.own.or(of_library).or(Value::unknown())
            }
            _ => self.library_field(owner, name),
        }
    }

    /// Adds what `owner.name` may be to `targets`.
    pub(super) fn find(
        &mut self,
        owner: Atom<'a>,
        name: &'a str,
        depth: usize,
        targets: &mut Targets<'a>,
    ) {
        let value = self.values.one(owner);
        let Some(Named::Own(declared)) = self.type_of(owner) else {
            return self.find_without_type(owner, name, targets);
        };
        let declared = declared.0;
        let found = if let Some(method) = self.code.method(declared, name) {
            self.function_value(Callable {
                receiver: Some(value),
                ..Callable::new(method)
            })
        } else if let Some(field) = fields(declared).iter().find(|field| &*field.name == name) {
            self.field(owner, declared, field)
        } else if name.starts_with("DeepCopy") {
            // The generated method is not read.
            targets.library = self.values.join(targets.library, value);
            return;
        } else {
            if depth < MAX_NESTING {
                for inner in self.promoters(owner, declared, name, targets).atoms() {
                    self.find(inner, name, depth + 1, targets);
                }
            }
            return;
        };
        targets.own = self.values.join(targets.own, found);
    }

    /// A text, slice or function does not remember the named type that it was converted to.
    fn find_without_type(&mut self, owner: Atom<'a>, name: &'a str, targets: &mut Targets<'a>) {
        let value = self.values.one(owner);
        let mut found = Value::none();
        if matches!(
            owner,
            Atom::Text(_) | Atom::Int(_) | Atom::List(_) | Atom::Rows(_) | Atom::Function(_)
        ) {
            let code = self.code;
            let fits = |declared: &&TypeDeclaration| match declared.shape {
                Shape::Defined(Type::List(_) | Type::Map(_)) => owner.rows().is_some(),
                Shape::Defined(Type::Other) => matches!(owner, Atom::Function(_)),
                Shape::Defined(_) => owner.is_constant(),
                _ => false,
            };
            for method in code
                .types_with_method(name)
                .filter(fits)
                .filter_map(|of| code.method(of, name))
            {
                let method = self.function_value(Callable {
                    receiver: Some(value),
                    ..Callable::new(method)
                });
                found = self.values.join(found, method);
            }
        }
        targets.own = self.values.join(targets.own, found);
        if found.is_empty() && owner != Atom::Nil {
            targets.library = self.values.join(targets.library, value);
        }
    }

    /// The values that may supply a member which the type does not declare itself.
    fn promoters(
        &mut self,
        owner: Atom<'a>,
        declared: &'a TypeDeclaration,
        name: &'a str,
        targets: &mut Targets<'a>,
    ) -> Value<'a> {
        match &declared.shape {
            Shape::Struct(fields) => {
                let embedded = Vec::from_iter(fields.iter().filter(|field| field.is_embedded));
                let named = |field: &'a Field| self.named(Written(&field.declared, declared.file));
                let supplies = |field: &&&'a Field| match named(field) {
                    Some(Named::Own(inner)) => self.declares(inner.0, name, 0),
                    _ => field.name.strip_suffix("Getter") == Some(name),
                };
                let chosen = embedded
                    .iter()
                    .find(supplies)
                    .map_or(embedded.clone(), |only| vec![*only]);
                let values = Vec::from_iter(
                    chosen
                        .into_iter()
                        .map(|field| self.field(owner, declared, field)),
                );
                self.values.join_all(values)
            }
            Shape::Interface { methods, embedded } => {
                if let Some((_, results)) = methods.iter().find(|(method, _)| &**method == name) {
                    let results = Vec::from_iter(
                        results
                            .iter()
                            .map(|result| self.any(Written(result, declared.file))),
                    );
                    targets.declared = self.values.tuple(&results);
                    // A library's client may be what implements it.
                    return self.implementations(declared, name).or(Value::unknown());
                }
                let embedded = Vec::from_iter(
                    embedded
                        .iter()
                        .map(|inner| self.any(Written(inner, declared.file))),
                );
                self.values.join_all(embedded)
            }
            Shape::Alias(other) | Shape::Defined(other) => self.any(Written(other, declared.file)),
        }
    }

    fn declares(&self, declared: &'a TypeDeclaration, name: &str, depth: usize) -> bool {
        let inherits = |embedded: &'a Type| match self.named(Written(embedded, declared.file)) {
            Some(Named::Own(inner)) => {
                depth < MAX_NESTING && self.declares(inner.0, name, depth + 1)
            }
            _ => false,
        };
        self.code.method(declared, name).is_some()
            || match &declared.shape {
                Shape::Interface { methods, embedded } => {
                    methods.iter().any(|(method, _)| &**method == name)
                        || embedded.iter().any(inherits)
                }
                _ => fields(declared).iter().any(|field| {
                    &*field.name == name || field.is_embedded && inherits(&field.declared)
                }),
            }
    }

    fn field(&mut self, owner: Atom<'a>, of: &'a TypeDeclaration, field: &'a Field) -> Value<'a> {
        let (named, name) = (Named::Own(Ref(of)), &*field.name);
        let declared = Written(&field.declared, of.file);
        let stored = match owner {
            Atom::Object(id) => {
                let own = self.heap.read(Cell::Field(id, name));
                // The rows of a table are constants: nothing but their literal writes them.
                if self.heap.object(id).is_written_out
                    && !field.is_tagged
                    && !self.code.writes_field(name)
                {
                    let zero = self.basic_zero(&field.declared);
                    return self.refine(own.or(zero), declared);
                }
                let of_some = self.heap.read(Cell::OfSome(named, name));
                self.values.join(own, of_some)
            }
            _ => self.heap.read(Cell::OfAny(named, name)),
        };
        let stored = self.values.loosen(stored);
        self.refine(stored, declared)
    }

    fn basic_zero(&mut self, declared: &Type) -> Value<'a> {
        match declared {
            Type::Named { name, .. } if &**name == "bool" => self.values.one(Atom::Bool(false)),
            Type::Named { name, .. } if &**name == "string" => self.values.one(Atom::Text("")),
            Type::Pointer(_) => Value::nil(),
            Type::List(_) => self.values.list(&[]),
            _ => Value::none(),
        }
    }

    pub(crate) fn set_field(&mut self, owner: Atom<'a>, name: &'a str, value: Value<'a>) {
        self.set_field_within(owner, name, value, 0);
    }

    fn set_field_within(&mut self, owner: Atom<'a>, name: &'a str, value: Value<'a>, depth: usize) {
        let Some(named @ Named::Own(declared)) = self.type_of(owner) else {
            if let Atom::Object(id) = owner {
                self.write(Cell::Field(id, name), value);
            }
            return self.stored_in_library(owner, value);
        };
        if fields(declared.0).iter().all(|field| &*field.name != name) {
            if depth < MAX_NESTING {
                for inner in self
                    .promoters(owner, declared.0, name, &mut Targets::default())
                    .atoms()
                {
                    self.set_field_within(inner, name, value, depth + 1);
                }
            }
            return;
        }
        match owner {
            Atom::Object(id) => self.write(Cell::Field(id, name), value),
            _ => self.write(Cell::OfSome(named, name), value),
        }
        self.write(Cell::OfAny(named, name), value);
    }

    /// Has a library call one of an object's methods, if it has it.
    pub(crate) fn call_method_later(&mut self, owner: Atom<'a>, name: &'a str) {
        let Some(Named::Own(declared)) = self.type_of(owner) else {
            return;
        };
        if self.declares(declared.0, name, 0) || matches!(declared.0.shape, Shape::Interface { .. })
        {
            let mut targets = Targets::default();
            self.find(owner, name, 0, &mut targets);
            for atom in targets.own.atoms() {
                if let Atom::Function(function) = atom {
                    self.call_later(function);
                }
            }
        }
    }
}
