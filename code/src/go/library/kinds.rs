//! The resource that an object belongs to.

use rbacproof_rbac::plurals;

use super::schema::Schema;
use crate::conditions::Guard;
use crate::go::code::PackageId;
use crate::go::engine::{
    Address, AddressId, Atom, Cell, Engine, Invocation, Named, Note, ObjectId, Place, Ref, TypeId,
    Value, Written,
};
use crate::go::resources::group_of_package;
use crate::go::syntax::{Name, Shape, Type, TypeDeclaration};
use crate::groups::starts_with_label;
use crate::{Gap, Target};

/// The field in which an unstructured object's `GroupVersionKind` is kept here.
const GROUP_VERSION_KIND: &str = "GroupVersionKind";

fn has_field(declared: &TypeDeclaration, names: &[&str]) -> bool {
    let Shape::Struct(fields) = &declared.shape else {
        return false;
    };
    let mut by_value = fields
        .iter()
        .filter(|field| !matches!(field.declared, Type::Pointer(_)));
    by_value.any(|field| names.contains(&&*field.name))
}

pub(super) fn is_kind(declared: &TypeDeclaration) -> bool {
    has_field(declared, &["TypeMeta", "ListMeta"])
        || has_field(declared, &["ObjectMeta"]) && has_field(declared, &["Spec"])
}

/// Whether a kind's objects are kept by the cluster. One with no metadata is a configuration file.
pub(super) fn is_stored(declared: &TypeDeclaration) -> bool {
    is_kind(declared) && has_field(declared, &["ObjectMeta", "ListMeta", "Items"])
}

/// Whether the objects of a library's type say their own kind.
pub(super) fn is_unstructured(name: &str) -> bool {
    name.starts_with("Unstructured") || name.starts_with("PartialObjectMetadata")
}

pub(super) fn without_list(kind: &str) -> &str {
    kind.strip_suffix("List")
        .filter(|item| !item.is_empty())
        .unwrap_or(kind)
}

impl<'a> Engine<'a> {
    pub(crate) fn is_api_object(&self, atom: Atom) -> bool {
        self.type_of(atom).is_some_and(|id| self.is_kind(id))
    }

    fn is_unstructured(&self, atom: Atom) -> bool {
        self.library_type_of(atom)
            .is_some_and(|(_, name)| is_unstructured(name))
    }

    /// Notes a call for each kind that an object may have, at that object's address.
    pub(super) fn note_for(&mut self, note: &Note, objects: Value<'a>) {
        if self.has_effect() {
            self.for_each_located(objects, |engine, object, address| {
                let note = engine.located(note.clone(), address);
                engine.note_kinds(&note, object);
            });
        }
    }

    /// Visits each object, with the addresses of all that differ from it only in theirs.
    pub(super) fn for_each_located(
        &mut self,
        objects: Value<'a>,
        mut visit: impl FnMut(&mut Self, Atom, Address<'a>),
    ) {
        for (alike, guard) in self.by_kind(objects) {
            let address = self.address_of(alike);
            self.under(guard, |engine| {
                engine.for_each(alike, |engine, object| visit(engine, object, address))
            });
        }
    }

    /// Notes a call for each kind that one object may have.
    pub(super) fn note_kinds(&mut self, note: &Note, object: Atom) {
        let (contents, targets) = (self.contents_of(object), self.targets_of(object));
        let typed = targets
            .first()
            .and_then(|(it, _)| it.as_ref())
            .filter(|_| !self.is_unstructured(object));
        if self.note_contents(note, contents, typed)
            && self.stored(object.into(), &["Rules"]).is_empty()
        {
            return;
        } else if targets.is_empty() && !object.is_unset() {
            self.note_gap(note.at, Gap::Kind);
        }
        for (target, guard) in targets {
            self.under(guard, |engine| match target {
                Some(target) => engine.note_with_body(note, target, object),
                None => engine.note_gap(note.at, Gap::Kind),
            });
        }
    }

    /// A `*Pod` holds no other kind, though values that were merged on the way may bring one.
    pub(crate) fn as_declared_kind(
        &mut self,
        value: Value<'a>,
        declared: Written<'a>,
    ) -> Value<'a> {
        if !value.atoms().any(|atom| self.is_api_object(atom)) {
            return value;
        }
        let Some(kind) = self.resolve(declared).filter(|id| self.is_kind(*id)) else {
            return value;
        };
        self.map(value, |engine, atom| {
            let is_other = engine.is_api_object(atom) && engine.type_of(atom) != Some(kind);
            if is_other {
                Atom::Found(kind, AddressId::UNKNOWN)
            } else {
                atom
            }
            .into()
        })
    }

    /// Lists a call whose object can only be nil. No program sends that, so the analysis has lost it.
    /// A model makes no test for nil, so there it is enough that the object is nil under some settings.
    pub(super) fn note_if_lost(&mut self, objects: Value<'a>, at: Place) {
        let is_set = self.values.when(objects, |atom| !atom.is_unset());
        let is_lost = if is_set == Guard::FALSE || self.code.is_model(at.file) {
            self.values.circuit.unless(is_set)
        } else {
            Guard::FALSE
        };
        if is_lost != Guard::FALSE {
            self.under(is_lost, |engine| engine.note_gap(at, Gap::Kind));
        }
    }

    /// Each resource that an object may belong to, if it is known, and when it does.
    pub(super) fn targets_of(&mut self, atom: Atom) -> Vec<(Option<Target>, Guard)> {
        match (atom, self.type_of(atom).filter(|id| self.is_kind(*id))) {
            (Atom::Object(id), _) if self.is_unstructured(atom) => {
                let stated = self
                    .stated_kinds(id)
                    .cases()
                    .map(|(atom, guard)| (self.schema_of(atom), guard));
                let of_kind =
                    |group: Option<&str>, kind: &str| Target::kind(group, without_list(kind));
                // `kind + "List"` gives `List` where the kind is not set.
                let unset = ["", "List"].map(Atom::text);
                let is_stated = |(schema, _): &(Schema, _)| !unset.contains(&schema.name);
                stated
                    .filter(is_stated)
                    .map(|(schema, guard)| (schema.target(of_kind), guard))
                    .collect()
            }
            (_, Some(id)) if !self.is_unstructured(atom) => {
                vec![(self.target_of_type(id), Guard::TRUE)]
            }
            _ => Vec::new(),
        }
    }

    /// The `GroupVersionKind` of an object.
    pub(super) fn schema_of_object(&mut self, atom: Atom) -> Value<'a> {
        match (atom, self.type_of(atom).filter(|id| self.is_kind(*id))) {
            (Atom::Object(id), _) if self.is_unstructured(atom) => {
                self.stated_kinds(id).or(Atom::Data)
            }
            (_, Some(id))
                if !self.is_unstructured(atom)
                    && let Some(Target {
                        group,
                        kind: Some(kind),
                        ..
                    }) = self.target_of_type(id) =>
            {
                self.schema(
                    group.map_or(Atom::Zero, |it| Atom::text(&it)),
                    Atom::text(&kind),
                )
                .into()
            }
            _ => Value::DATA,
        }
    }

    fn target_of_type(&mut self, id: TypeId) -> Option<Target> {
        if let Some(known) = self.library.targets.get(&id) {
            return known.clone();
        }
        let target = match self.named(id) {
            Named::Library(package, name) => {
                let kind = without_list(name.trim_end_matches("ApplyConfiguration"));
                Some(match (group_of_package(&package), kind) {
                    (group @ Some("metrics.k8s.io"), "PodMetrics") => {
                        Target::resource(group, "pods")
                    }
                    (group @ Some("metrics.k8s.io"), "NodeMetrics") => {
                        Target::resource(group, "nodes")
                    }
                    (group, _) => Target::kind(group, kind),
                })
            }
            Named::Own(declared) => self.own_target(declared.0),
        };
        // A group that is not known yet may lie in a variable that is still to be analysed.
        if self.is_last_pass() || target.as_ref().is_some_and(|it| it.group.is_some()) {
            self.library.targets.insert(id, target.clone());
        }
        target
    }

    fn own_target(&mut self, declared: &'a TypeDeclaration) -> Option<Target> {
        let file = &self.code.files[declared.file];
        if let Some(item) = declared
            .name
            .strip_suffix("List")
            .filter(|_| has_field(declared, &["Items"]))
        {
            let item = self.package_member(file.package, item.into())?;
            return item
                .atoms()
                .find_map(|atom| self.target_of_type(self.type_of(atom)?));
        }
        let before = file.source.text().get(..declared.start)?;
        let comments = before
            .lines()
            .rev()
            .skip(1)
            .map(str::trim)
            .take_while(|line| line.is_empty() || line.starts_with("//"));
        let markers = comments.filter_map(|line| line.split_once("+kubebuilder:resource:"));
        let options = Vec::from_iter(markers.flat_map(|(_, options)| options.split(',')));
        let option = |key| {
            options
                .iter()
                .find_map(|option| Some(option.strip_prefix(key)?.trim().trim_matches('"')))
        };
        let group = self.group_of(file.package);
        let is_defined = |plural: &String| {
            self.code
                .definitions
                .contains(&format!("{}_{plural}", group.unwrap_or_default()))
        };
        let defined = plurals(&declared.name).into_iter().find(is_defined);
        Some(Target {
            plural: option("path=").map(String::from).or(defined),
            is_cluster_scoped: option("scope=") == Some("Cluster"),
            ..Target::kind(group, &declared.name)
        })
    }

    /// The variable comes first: it is what the program registers, and a comment may be stale.
    fn group_of(&mut self, package: PackageId) -> Option<&'a str> {
        let mut value_of = |name: &str| {
            self.package_member(package, name.into())
                .unwrap_or_default()
        };
        let schemas = ["GroupVersion", "SchemeGroupVersion"].map(&mut value_of);
        let names = ["GroupName", "Group"].map(value_of);
        let groups = schemas
            .into_iter()
            .flat_map(Value::atoms)
            .map(|atom| self.schema_of(atom).group.into());
        let mut texts = self.code.files_of(package).map(|file| file.source.text());
        let marked =
            || texts.find_map(|text| text.split_once("+groupName=")?.1.split_whitespace().next());
        groups
            .chain(names)
            .find_map(Value::text)
            .map(|group| group.as_str())
            .or_else(marked)
    }

    /// The repository's kind that a generated client calls by this plural. `word` is its group's.
    pub(super) fn own_kind(&mut self, word: &str, plural: &str) -> Option<Target> {
        let types = self.code.files.iter().flat_map(|file| &file.syntax.types);
        let stem = plural.get(..3).unwrap_or(plural);
        let kinds = types.filter(|declared| {
            declared
                .name
                .get(..3)
                .is_some_and(|start| start.eq_ignore_ascii_case(stem))
        });
        let kinds = kinds.filter(|declared| {
            is_kind(declared) && plurals(&declared.name).iter().any(|name| name == plural)
        });
        let code = self.code;
        kinds.into_iter().find_map(|declared| {
            let id = self.type_id(Named::Own(Ref(declared)));
            let target = self.target_of_type(id)?;
            self.library.own_kinds.insert(target.clone(), id);
            // A generator names a group after its first label, or after its folder.
            let mut names = code.files[declared.file]
                .source
                .name()
                .split('/')
                .chain(target.group.as_deref());
            (word.is_empty() || names.any(|name| starts_with_label(name, word)))
                .then(|| target.clone())
        })
    }

    /// The `GroupVersionKind`s that the program gives an unstructured object.
    fn stated_kinds(&mut self, id: ObjectId) -> Value<'a> {
        let object = Atom::Object(id).into();
        let [versions, kinds] =
            [("APIVersion", "apiVersion"), ("Kind", "kind")].map(|(field, key)| {
                let content = self.stored(object, &["Object"]);
                let in_map = self.map(content, |engine, atom| match atom {
                    Atom::Object(map) => engine.gather(Cell::Entry(map, Atom::text(key))),
                    _ => Value::None,
                });
                let places = [
                    in_map,
                    self.stored(object, &[field]),
                    self.stored(object, &["TypeMeta", field]),
                ];
                self.values.join_all(&places)
            });
        let groups = self.groups_in(versions);
        let (spelled_out, whole) = (
            self.schemas(groups, kinds),
            self.stored(object, &[GROUP_VERSION_KIND]),
        );
        self.values.join(spelled_out, whole)
    }

    /// The methods that copy an object, or say what kind it is.
    pub(super) fn object_method(
        &mut self,
        receiver: Atom,
        call: Invocation<'a, '_>,
    ) -> Option<Value<'a>> {
        if matches!(receiver, Atom::Key(_)) && matches!(call.name.as_str(), "DeepCopy" | "String") {
            return Some(receiver.into());
        }
        self.type_of(receiver)?;
        let is_apply_configuration = || {
            self.library_type_of(receiver)
                .is_some_and(|(package, _)| package.contains("applyconfiguration"))
        };
        match (receiver, call.name.as_str()) {
            (
                _,
                "DeepCopy" | "DeepCopyObject" | "Elem" | "Interface" | "Type" | "Addr"
                | "GetObjectKind",
            ) => Some(receiver.into()),
            (Atom::Object(id), name @ ("SetGroupVersionKind" | "SetKind" | "SetAPIVersion")) => {
                if call
                    .argument(0)
                    .atoms()
                    .any(|it| self.is_known_schema(it) || matches!(it, Atom::Text(_)))
                {
                    self.mark_as_entry(id);
                }
                self.add(
                    Cell::Field(id, Name::from(name.trim_start_matches("Set"))),
                    call.argument(0),
                );
                Some(Value::DATA)
            }
            (_, "GroupVersionKind") if self.is_unstructured(receiver) => {
                Some(self.schema_of_object(receiver))
            }
            (Atom::Built(kind, _), "WithName" | "WithNamespace") => {
                Some(Atom::Built(kind, AddressId::UNKNOWN).into())
            }
            (_, name) if name.starts_with("With") && is_apply_configuration() => {
                Some(receiver.into())
            }
            _ => None,
        }
    }
}
