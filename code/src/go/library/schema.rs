//! `GroupVersionKind` and its family. They are values, and a version never matters to RBAC.

use super::kinds::without_list;
use super::{Handle, HandleId};
use crate::Target;
use crate::go::engine::{Atom, Engine, Invocation, Results, Value};
use crate::go::syntax::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Schema {
    /// [`Atom::Zero`] stands for a library's own group, where that is not known.
    pub group: Atom,
    /// A kind or a resource.
    pub name: Atom,
}

impl Schema {
    pub(super) const ANY: Self = Self {
        group: Atom::Data,
        name: Atom::Data,
    };

    pub(super) fn field(self, name: &str) -> Atom {
        match name {
            "Group" if self.group != Atom::Zero => self.group,
            "Kind" | "Resource" => self.name,
            _ => Atom::Data,
        }
    }

    /// What it names, if that is known. Only a kind has a capital.
    pub(super) fn named(self) -> Option<Target> {
        match self.name {
            Atom::Text(name) if name.starts_with(char::is_uppercase) => {
                self.target(|group, kind| Target::kind(group, without_list(kind)))
            }
            _ => self.target(Target::resource),
        }
    }

    /// What it names, if that is known. `make` is [`Target::kind`] or [`Target::resource`].
    pub(super) fn target(self, make: fn(Option<&str>, &str) -> Target) -> Option<Target> {
        match (self.group, self.name) {
            (_, Atom::Text(name)) if name.is_empty() => None,
            (Atom::Text(group), Atom::Text(name)) => Some(make(Some(&group), &name)),
            (Atom::Zero, Atom::Text(name)) => Some(make(None, &name)),
            _ => None,
        }
    }
}

impl<'a> Engine<'a> {
    pub(super) fn schema(&mut self, group: Atom, name: Atom) -> Atom {
        let known = |atom| {
            if matches!(atom, Atom::Text(_) | Atom::Zero) {
                atom
            } else {
                Atom::Data
            }
        };
        self.handle(Handle::Schema(Schema {
            group: known(group),
            name: known(name),
        }))
    }

    pub(crate) fn is_known_schema(&self, atom: Atom) -> bool {
        matches!(self.schema_of(atom).name, Atom::Text(name) if !name.is_empty())
    }

    pub(super) fn schema_of(&self, atom: Atom) -> Schema {
        match self.handle_of(atom) {
            Some(Handle::Schema(schema)) => schema,
            _ => Schema::ANY,
        }
    }

    pub(super) fn schemas(&mut self, groups: Value<'a>, names: Value<'a>) -> Value<'a> {
        // With several of each, there is no telling which goes with which.
        if groups.texts().count() > 1 && names.texts().count() > 1 {
            return self.handle(Handle::Schema(Schema::ANY)).into();
        }
        self.map(groups, |engine, group| {
            engine.map(names, |engine, name| engine.schema(group, name).into())
        })
    }

    pub(super) fn schema_literal(
        &mut self,
        of_type: &str,
        fields: &[(Name, Value<'a>)],
    ) -> Value<'a> {
        let in_order = fields.first().is_some_and(|(name, _)| name.is_empty());
        let field = |names: &[&str]| fields.iter().find(|(own, _)| names.contains(&own.as_str()));
        let (group, name) = match in_order {
            true => (
                fields.first(),
                fields.last().filter(|_| of_type != "GroupVersion"),
            ),
            false => (field(&["Group"]), field(&["Kind", "Resource"])),
        };
        let [groups, names] =
            [group, name].map(|field| field.map_or(Atom::text("").into(), |it| it.1));
        self.schemas(groups, names)
    }

    pub(super) fn with_schema_field(
        &mut self,
        schemas: Value<'a>,
        field: &str,
        value: Value<'a>,
    ) -> Value<'a> {
        self.map(schemas, |engine, atom| {
            match (engine.schema_of(atom), field) {
                (schema, "Group") => engine.schemas(value, schema.name.into()),
                (schema, _) => engine.schemas(schema.group.into(), value),
            }
        })
    }

    pub(super) fn schema_method(
        &mut self,
        schema: Schema,
        call: Invocation<'a, '_>,
    ) -> Option<Value<'a>> {
        Some(match (call.name.as_str(), schema.group) {
            ("WithKind" | "WithResource", group) => self.schemas(group.into(), call.argument(0)),
            ("GroupKind" | "GroupResource" | "WithVersion", _) => {
                self.handle(Handle::Schema(schema)).into()
            }
            ("GroupVersion", group) => self.schema(group, Atom::text("")).into(),
            ("String" | "Identifier", Atom::Text(group)) if schema.name == Atom::text("") => {
                Atom::text(&format!("{group}/v1")).into()
            }
            _ => return None,
        })
    }

    /// The groups in some `apiVersion`s.
    pub(super) fn groups_in(&mut self, versions: Value<'a>) -> Value<'a> {
        self.map(versions, |_, atom| match atom {
            Atom::Text(version) => {
                Atom::text(version.split_once('/').map_or("", |(group, _)| group)).into()
            }
            _ => Value::DATA,
        })
    }

    pub(super) fn schema_function(&mut self, call: Invocation<'a, '_>) -> Option<Results<'a>> {
        let (first, none) = (call.argument(0), Atom::text("").into());
        let groups = self.groups_in(first);
        Some(Results::from(match call.name.as_str() {
            "FromAPIVersionAndKind" => self.schemas(groups, call.argument(1)),
            "ParseGroupVersion" => self.schemas(groups, none),
            "GVKForObject" => self.map(first, Self::schema_of_object),
            _ => return None,
        }))
    }

    /// Whether two handles are known not to be equal.
    pub(crate) fn differ(&self, left: HandleId, right: HandleId) -> bool {
        let [left, right] = [left, right].map(|id| self.schema_of(Atom::Handle(id)));
        let differ = |pair| matches!(pair, (Atom::Text(left), Atom::Text(right)) if left != right);
        differ((left.group, right.group)) || differ((left.name, right.name))
    }
}
