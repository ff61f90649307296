//! What a declared type says of a value. It fills in where the flow of values is lost.

use super::{Atom, Cell, Named, Place, Ref, Run, Value};
use crate::go::code::Member;
use crate::go::library;
use crate::go::syntax::{FileId, Shape, Type, TypeDeclaration};

/// Aliases and embedded types are followed this far, since they may form a cycle.
pub(super) const MAX_NESTING: usize = 5;

/// A type, with the file that gives its names their meaning.
#[derive(Clone, Copy)]
pub(super) struct Written<'a>(pub &'a Type, pub FileId);

impl<'a> Run<'a> {
    pub(super) fn here(&self, written: &'a Type) -> Written<'a> {
        Written(written, self.frame.file)
    }

    pub(super) fn named(&self, Written(mut written, mut file): Written<'a>) -> Option<Named<'a>> {
        for _ in 0..MAX_NESTING {
            let Type::Named { package, name, .. } = written.pointee() else {
                return None;
            };
            let scope = &self.code.files[file];
            let is_dotted = package.is_none()
                && name.starts_with(char::is_uppercase)
                && self.code.member(scope.package, name).is_none();
            let package = package.as_deref().or(is_dotted.then_some("."));
            let import = package.and_then(|package| scope.imports.get(package));
            let package = if package.is_some() {
                import?.own
            } else {
                Some(scope.package)
            };
            let Some(Member::Type(declared)) = package.and_then(|own| self.code.member(own, name))
            else {
                return Some(Named::Library(&import?.path, name));
            };
            match &declared.shape {
                Shape::Alias(other) => (written, file) = (other, declared.file),
                _ => return Some(Named::Own(Ref(declared))),
            }
        }
        None
    }

    pub(crate) fn type_of(&self, atom: Atom<'a>) -> Option<Named<'a>> {
        match atom {
            Atom::Typed(named) => Some(named),
            Atom::Object(id) => self.heap.object(id).named,
            _ => None,
        }
    }

    /// Any value of a type.
    pub(super) fn any(&mut self, written: Written<'a>) -> Value<'a> {
        match written.0.pointee() {
            // A function's own parameter is read only while that function runs.
            Type::Parameter(parameter) if written.1 == self.frame.file => {
                self.local(*parameter).or(Value::unknown())
            }
            Type::List(element) | Type::Map(element) => {
                let element = self.any(Written(element, written.1));
                self.values.rows([element])
            }
            _ => {
                let named = self.named(written);
                self.values.one(named.map_or(Atom::Unknown, Atom::Typed))
            }
        }
    }

    /// Any element of a slice or map type that has a name.
    pub(super) fn any_element(&mut self, declared: &'a TypeDeclaration) -> Value<'a> {
        match &declared.shape {
            Shape::Defined(Type::List(element) | Type::Map(element)) => {
                self.any(Written(element, declared.file))
            }
            _ => Value::unknown(),
        }
    }

    /// Puts what the type says in the place of what is unknown.
    pub(super) fn refine(&mut self, value: Value<'a>, written: Written<'a>) -> Value<'a> {
        let is_vague = |atom: &Atom| matches!(atom, Atom::Unknown | Atom::Library(..));
        if !value.is_empty() && !value.iter().any(is_vague) {
            return value;
        }
        let any = self.any(written);
        if any == Value::unknown() {
            return value.or(any);
        }
        let known = self.values.known_part(value);
        self.values.join(known, any)
    }

    /// What `var x T` holds.
    pub(super) fn zero(&mut self, written: Written<'a>, at: Place) -> Value<'a> {
        match written.0 {
            Type::Pointer(_) | Type::Map(_) => Value::nil(),
            Type::List(_) => self.values.rows([]),
            _ => {
                let any = self.any(written);
                match *any {
                    [Atom::Typed(Named::Library(package, name))]
                        if !library::is_struct(package, name) =>
                    {
                        Value::nil()
                    }
                    [Atom::Typed(named)] if is_interface(named) => Value::nil(),
                    _ => self.fresh(any, at),
                }
            }
        }
    }

    /// What `new(T)` gives, where `example` stands for `T`.
    pub(super) fn fresh(&mut self, example: Value<'a>, at: Place) -> Value<'a> {
        let example = self.as_type(example);
        let make = |atom| match atom {
            Atom::Typed(named) if is_struct(named) => Atom::Object(self.allocate(Some(named), at)),
            other => other,
        };
        let made = Vec::from_iter(example.atoms().map(make));
        self.values.set(made)
    }

    /// Reads a value as a type: an object as its own, and a library's name as that of a type.
    pub(super) fn as_type(&mut self, value: Value<'a>) -> Value<'a> {
        let types = Vec::from_iter(value.atoms().map(|atom| match atom {
            Atom::Library(package, name) => Atom::Typed(Named::Library(package, name)),
            Atom::Rows(_) => atom,
            _ => self.type_of(atom).map_or(Atom::Unknown, Atom::Typed),
        }));
        self.values.set(types)
    }

    /// Whether a value has a type, where that can be told.
    pub(super) fn has_type(&self, atom: Atom<'a>, wanted: Value<'a>) -> Option<bool> {
        let [Atom::Typed(wanted)] = *wanted else {
            return None;
        };
        let actual = self.type_of(atom)?;
        let is_concrete = |named| match named {
            Named::Own(_) => !is_interface(named),
            Named::Library(package, name) => library::is_struct(package, name),
        };
        (is_concrete(actual) && is_concrete(wanted)).then_some(actual == wanted)
    }

    /// `value.(T)`
    pub(super) fn assert(&mut self, value: Value<'a>, written: Written<'a>) -> Value<'a> {
        let wanted = self.any(written);
        let narrow = |atom| match (atom, self.has_type(atom, wanted)) {
            (_, Some(false)) => None,
            (Atom::Typed(Named::Library(package, name)), None)
                if !library::is_struct(package, name) =>
            {
                Some(Atom::Unknown)
            }
            (Atom::Typed(named), None) if is_interface(named) => Some(Atom::Unknown),
            _ => Some(atom),
        };
        let kept = Vec::from_iter(value.atoms().filter_map(narrow));
        let kept = self.values.set(kept);
        self.refine(kept, written)
    }

    /// The objects that the program makes whose type has all these methods.
    pub(super) fn implementations(
        &mut self,
        interface: &'a TypeDeclaration,
        method: &'a str,
    ) -> Value<'a> {
        let Shape::Interface { methods, .. } = &interface.shape else {
            return Value::none();
        };
        let mut all = Value::none();
        for candidate in self.code.types_with_method(method) {
            let embeds = matches!(&candidate.shape, Shape::Struct(fields) if fields.iter().any(|field| field.is_embedded));
            if embeds
                || methods
                    .iter()
                    .all(|(name, _)| self.code.method(candidate, name).is_some())
            {
                let instances = self.heap.read(Cell::Instances(Named::Own(Ref(candidate))));
                all = self.values.join(all, instances);
            }
        }
        all
    }
}

fn is_interface(named: Named) -> bool {
    matches!(
        named,
        Named::Own(Ref(TypeDeclaration {
            shape: Shape::Interface { .. },
            ..
        }))
    )
}

/// A library's type is taken for a struct where the program makes one.
fn is_struct(named: Named) -> bool {
    match named {
        Named::Own(declared) => matches!(declared.0.shape, Shape::Struct(_)),
        Named::Library(..) => true,
    }
}
