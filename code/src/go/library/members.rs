//! The types, variables, fields and literals of libraries.

use super::{Facts, Handle, clientset, kinds, metadata, tables};
use crate::conditions::Term;
use crate::go::engine::{AddressId, Atom, Cell, Engine, Named, Place, Sort, TypeId, Value, fields};
use crate::go::resources::group_of_package;
use crate::go::syntax::{Expression, Name, Shape, TypeDeclaration};

impl<'a> Engine<'a> {
    /// Works out what is known of a name that has just been given an id.
    pub(crate) fn learn_type(&mut self, named: Named<'a>) -> Sort {
        let (facts, sort) = match named {
            Named::Own(declared) => {
                let is_kind = kinds::is_kind(declared.0);
                (
                    Facts {
                        is_kind,
                        ..Facts::default()
                    },
                    self.sort_of_own(declared.0),
                )
            }
            Named::Library(package, name) => {
                let facts = Facts {
                    is_kind: tables::is_kind(&package, &name),
                    handle: tables::handle_of_type(package, &name),
                    meaning: tables::meaning(&package, &name),
                    reach: tables::reach(&package, &name),
                };
                let sort = match facts {
                    _ if tables::has_fields_that_matter(&package, &name) => Sort::Struct,
                    Facts {
                        handle: Some(_), ..
                    } => Sort::Methods,
                    Facts { is_kind: true, .. } => Sort::Data,
                    _ => Sort::Opaque,
                };
                (facts, sort)
            }
        };
        self.library.facts.push(facts);
        sort
    }

    fn sort_of_own(&mut self, declared: &'a TypeDeclaration) -> Sort {
        let (code, package) = (self.code, self.code.files[declared.file].package);
        let declares_kind = || {
            code.files_of(package)
                .flat_map(|file| &file.syntax.types)
                .any(kinds::is_stored)
        };
        let is_api = *self
            .library
            .api_packages
            .entry(package)
            .or_insert_with(declares_kind);
        match declared.shape {
            Shape::Interface { .. } => Sort::Interface,
            Shape::Alias(_) | Shape::Defined(_) => Sort::Methods,
            _ if kinds::is_stored(declared) => Sort::Data,
            _ if is_api
                && fields(declared)
                    .iter()
                    .any(|it| it.tagged("json").is_some()) =>
            {
                Sort::Data
            }
            Shape::Struct(_) => Sort::Struct,
        }
    }

    pub(crate) fn is_kind(&self, id: TypeId) -> bool {
        self.library.facts[id].is_kind
    }

    /// Whether a library's type is known to hold only data.
    pub(crate) fn is_plain_in_library(&self, id: TypeId) -> bool {
        self.library_type_of(Atom::Typed(id))
            .is_some_and(|(package, name)| tables::is_plain(package, name))
    }

    /// Whether a type's values may be of any kind, or may name any.
    pub(crate) fn may_be_any_kind(&self, id: TypeId) -> bool {
        let is_schema = matches!(self.library.facts[id].handle, Some(Handle::Schema(_)));
        let name = self.library_type_of(Atom::Typed(id)).map(|(_, name)| name);
        is_schema
            || matches!(
                name,
                Some("Object" | "ObjectList" | "Unstructured" | "PolicyRule")
            )
    }

    /// Whether each value of a type counts, as each rule of a role does.
    pub(crate) fn is_entry_type(&self, id: TypeId) -> bool {
        self.library_type_of(Atom::Typed(id))
            .is_some_and(|(package, name)| {
                package.starts_with("k8s.io/api/") || super::commands::is_command(package, name)
            })
    }

    pub(crate) fn is_client_type(&self, id: TypeId) -> bool {
        self.library.facts[id].handle.is_some()
    }

    /// The zero value of a type that is a handle from the start.
    pub(crate) fn library_zero(&mut self, id: TypeId) -> Option<Atom> {
        let is_schema = matches!(self.library.facts[id].handle, Some(Handle::Schema(_)));
        let is_key = self
            .library_type_of(Atom::Typed(id))
            .is_some_and(|(package, name)| metadata::is_key(package, name));
        let schema = is_schema.then(|| self.schema(Atom::text(""), Atom::text("")));
        schema.or(is_key.then_some(Atom::Key(AddressId::UNKNOWN)))
    }

    /// `package.Name`, other than in a call.
    pub(crate) fn library_value(&mut self, id: TypeId) -> Value<'a> {
        if let Some(known) = self.library.values.get(&id) {
            return (*known).into();
        }
        let Named::Library(package, name) = self.named(id) else {
            return Value::DATA;
        };
        let group = group_of_package(&package).map(Atom::text);
        let meaning = self.library.facts[id].meaning;
        let atom = match (package.as_str(), name.as_str()) {
            ("os", "Args") => Atom::Setting(self.term(Term::Arguments)),
            (_, "CommandLine") if package.contains("/kingpin") => {
                self.handle(Handle::Command(Name::default()))
            }
            (_, "CommandLine") => self.handle(Handle::Flags),
            (_, "Apply" | "ApplyPatchType") => self.handle(Handle::ApplyPatch),
            (_, "GroupName") if let Some(group) = group => group,
            // A group that is not known is still fixed, so the manifests may tell it.
            (_, "SchemeGroupVersion" | "GroupVersion") => {
                self.schema(group.unwrap_or(Atom::Zero), Atom::text(""))
            }
            _ if tables::has_gates(&package) && name.contains("FeatureGate") => {
                self.handle(Handle::FeatureGates)
            }
            _ if tables::has_gates(&package) => Atom::Text(name),
            (_, name) if let Some(text) = tables::constant(name) => Atom::text(text),
            _ if meaning.is_some() || name == "WithAuthenticationAndAuthorization" => {
                Atom::Library(id)
            }
            _ => Atom::Data,
        };
        self.library.values.insert(id, atom);
        atom.into()
    }

    /// `owner.name`, where the owner's type is not the repository's.
    pub(crate) fn library_field(&mut self, owner: Atom, name: Name) -> Value<'a> {
        if let Some(part) = self
            .address_field(owner, &name)
            .or(self.content_field(owner, &name))
        {
            return part;
        }
        match (owner, self.handle_of(owner), name.as_str()) {
            (_, Some(Handle::Schema(schema)), _) => schema.field(&name).into(),
            (_, Some(Handle::Review(answer)), "Allowed") => {
                let allowed = self.test_term(answer);
                self.boolean(allowed)
            }
            (_, Some(Handle::Flag(flag)), "Changed") => self.is_flag_given(flag),
            (_, Some(Handle::Factory(..)), "Start") => {
                self.handle(Handle::Method(owner, name)).into()
            }
            (_, Some(_), name) if clientset::verb_of(name).is_some() => {
                self.handle(Handle::Method(owner, name.into())).into()
            }
            (Atom::Object(map), _, "Map") if self.is_map(map) => owner.into(),
            (Atom::Decoded(data, _), _, "Data") => Atom::Setting(data).into(),
            // The items of an unstructured list have its kind.
            (Atom::Object(_), _, "Items") if self.is_api_object(owner) => {
                let items = self.slice_of(owner.into());
                self.values.join(items, Atom::Nil.into())
            }
            (_, _, "Items") if let Some((package, list)) = self.library_type_of(owner) => {
                let item = list.strip_suffix("List").unwrap_or(list);
                let item = self.type_id(Named::Library(package.into(), item.into()));
                let items = self.slice_of(self.some(item).into());
                let items = self.items_of(owner, items);
                self.values.join(items, Atom::Nil.into())
            }
            (Atom::Object(id), ..) => {
                let (stored, cell) = (
                    self.gather(Cell::Field(id, name)),
                    self.cell(Cell::Field(id, name)),
                );
                // The library may have filled in what the literal left out.
                let rest = if self.is_initialized(cell) {
                    Value::None
                } else {
                    Value::DATA
                };
                self.values.join(stored, rest)
            }
            _ => Value::DATA,
        }
    }

    /// What the program wrote along a path of fields, in any of a library's structs in `value`.
    pub(super) fn stored(&mut self, value: Value<'a>, path: &[&str]) -> Value<'a> {
        path.iter().fold(value, |value, field| {
            let stored = self.map(value, |engine, atom| match atom {
                Atom::Object(id) => engine.gather(Cell::Field(id, (*field).into())),
                _ => Value::None,
            });
            self.through_pointers(stored)
        })
    }

    /// A literal that is no object with fields.
    pub(crate) fn library_literal(
        &mut self,
        id: TypeId,
        fields: &[(Name, Value<'a>)],
        at: Place,
    ) -> Option<Value<'a>> {
        let Named::Library(package, name) = self.named(id) else {
            return None;
        };
        let field = |wanted: &str| {
            fields
                .iter()
                .find(|(name, _)| *name == wanted)
                .map(|it| it.1)
        };

        Some(match (self.library.facts[id].handle, name.as_str()) {
            (Some(Handle::Schema(_)), _) => self.schema_literal(&name, fields),
            (Some(Handle::FeatureGates), _) => self.handle(Handle::FeatureGates).into(),
            // The newest of several versions counts.
            (_, "FeatureSpec" | "VersionedSpecs") => match fields.last() {
                Some((name, last)) if name.is_empty() => *last,
                _ => field("Default").unwrap_or(Atom::Bool(false).into()),
            },
            (_, "ImpersonationConfig") => field("UserName").unwrap_or(Atom::text("").into()),
            (_, name) if metadata::is_key(&package, name) => self.key_literal(name, fields),
            (_, name) if tables::is_selecting(&package, name) => self.handle(Handle::Inert).into(),
            (_, "Funcs" | "TypedFuncs") if package.ends_with("/predicate") => {
                fields
                    .iter()
                    .for_each(|(_, function)| self.stored_in_library(Atom::Data, *function));
                field("CreateFunc").unwrap_or(Value::DATA)
            }
            (_, "Set") if package.ends_with("/fields") => {
                let key = |(key, _): &(Name, _)| {
                    if key.is_empty() {
                        Value::DATA
                    } else {
                        Atom::Text(*key).into()
                    }
                };
                self.field_selector(&Vec::from_iter(fields.iter().map(key)), true)
            }
            (_, name) if name.ends_with("Flag") && package.contains("urfave/cli") => {
                self.define_from_literal(name, &field, at);
                Value::DATA
            }
            _ => return None,
        })
    }

    /// `operand.name = value`, where that does more than write a field. Says whether it is done.
    pub(crate) fn assign_in_library(
        &mut self,
        operand: &'a Expression,
        owners: Value<'a>,
        name: Name,
        value: Value<'a>,
    ) -> bool {
        match (operand, name.as_str()) {
            (config, "Impersonate") => self.impersonate(config, value),
            (Expression::Select(config, field), "UserName") if *field == "Impersonate" => {
                self.impersonate(config, value)
            }
            (_, "Group" | "Kind" | "Resource")
                if owners
                    .atoms()
                    .any(|it| matches!(self.handle_of(it), Some(Handle::Schema(_)))) =>
            {
                let changed = self.with_schema_field(owners, &name, value);
                self.assign(operand, changed);
            }
            _ => return false,
        }
        true
    }
}
