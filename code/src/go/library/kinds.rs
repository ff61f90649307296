//! The resource that an object belongs to.

use rbacproof_rbac::plurals;

use super::{Invocation, tables};
use crate::Target;
use crate::go::code::PackageId;
use crate::go::resources::{group_of_package, starts_with_label};
use crate::go::run::{Atom, Cell, Named, ObjectId, Place, Ref, Run, Value};
use crate::go::syntax::{Shape, Type, TypeDeclaration};

const SCHEMA: &str = "k8s.io/apimachinery/pkg/runtime/schema";

/// The field in which an unstructured object's `GroupVersionKind` is kept here.
const GROUP_VERSION_KIND: &str = "GroupVersionKind";

fn has_field(declared: &TypeDeclaration, names: &[&str]) -> bool {
    matches!(&declared.shape, Shape::Struct(fields) if fields.iter().any(|field| names.contains(&&*field.name) && !matches!(field.declared, Type::Pointer(_))))
}

fn is_kind(declared: &TypeDeclaration) -> bool {
    has_field(declared, &["TypeMeta", "ListMeta"])
        || has_field(declared, &["ObjectMeta"]) && has_field(declared, &["Spec"])
}

/// Whether a type's objects say their own kind.
pub(super) fn is_unstructured(named: Named) -> bool {
    matches!(named, Named::Library(_, name) if name.starts_with("Unstructured") || name.starts_with("PartialObjectMetadata"))
}

fn without_list(kind: &str) -> &str {
    kind.strip_suffix("List")
        .filter(|item| !item.is_empty())
        .unwrap_or(kind)
}

impl<'a> Run<'a> {
    pub(crate) fn is_api_object(&self, atom: Atom<'a>) -> bool {
        self.type_of(atom).is_some_and(|named| match named {
            Named::Own(declared) => is_kind(declared.0),
            Named::Library(package, _) => is_unstructured(named) || tables::has_kinds(package),
        })
    }

    pub(super) fn targets_of(&mut self, atom: Atom<'a>) -> Vec<Target> {
        match (
            atom,
            self.type_of(atom).filter(|_| self.is_api_object(atom)),
        ) {
            (Atom::Object(id), Some(named)) if is_unstructured(named) => self.stated_kinds(id),
            (_, Some(named)) if !is_unstructured(named) => {
                Vec::from_iter(self.target_of_type(named))
            }
            _ => Vec::new(),
        }
    }

    fn target_of_type(&mut self, named: Named<'a>) -> Option<Target> {
        if let Some(known) = self.notes.targets.get(&named) {
            return known.clone();
        }
        let target = match named {
            Named::Library(package, name) => {
                let kind = without_list(name.trim_end_matches("ApplyConfiguration"));
                Some(Target::kind(group_of_package(package), kind))
            }
            Named::Own(declared) => self.own_target(declared.0),
        };
        self.notes.targets.insert(named, target.clone());
        target
    }

    fn own_target(&mut self, declared: &'a TypeDeclaration) -> Option<Target> {
        let file = &self.code.files[declared.file];
        if let Some(item) = declared
            .name
            .strip_suffix("List")
            .filter(|_| has_field(declared, &["Items"]))
        {
            let item = self.package_member(file.package, item)?;
            return item
                .atoms()
                .find_map(|atom| self.target_of_type(self.type_of(atom)?));
        }
        let before = file.source.text().get(..declared.start)?;
        let comments = before
            .lines()
            .rev()
            .skip(1)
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
        for name in ["GroupVersion", "SchemeGroupVersion", "GroupName", "Group"] {
            let value = self.package_member(package, name).unwrap_or_default();
            if let Some(group) = self.stored(value, &["Group"]).or(value).texts().next() {
                return Some(group);
            }
        }
        let mut texts = self.code.files_of(package).map(|file| file.source.text());
        texts.find_map(|text| text.split_once("+groupName=")?.1.split_whitespace().next())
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
        let targets = Vec::from_iter(
            kinds.filter_map(|declared| self.target_of_type(Named::Own(Ref(declared)))),
        );
        let in_group = |target: &&Target| {
            target
                .group
                .as_ref()
                .is_some_and(|group| starts_with_label(group, word))
        };
        targets.iter().find(in_group).or(targets.first()).cloned()
    }

    fn stated_kinds(&mut self, id: ObjectId) -> Vec<Target> {
        let object = self.object(id);
        let stated = self.stored(object, &[GROUP_VERSION_KIND]);
        let mut targets = self.targets_in(stated, "Kind").unwrap_or_default();
        let [versions, kinds] =
            [("APIVersion", "apiVersion"), ("Kind", "kind")].map(|(field, key)| {
                let key = self.values.one(Atom::Text(key));
                let maps = self.stored(object, &["Object"]).objects();
                let mut places = Vec::from_iter(maps.map(|map| self.look_up(map, key)));
                places.extend([
                    self.stored(object, &[field]),
                    self.stored(object, &["TypeMeta", field]),
                ]);
                self.values.join_all(places)
            });
        if let Some(version) = versions.text() {
            let group = version.split_once('/').map_or("", |(group, _)| group);
            targets.extend(
                kinds
                    .texts()
                    .map(|kind| Target::kind(Some(group), without_list(kind))),
            );
        }
        targets
    }

    /// What `GroupVersionKind`s or `GroupVersionResource`s name, if that is known of any.
    pub(super) fn targets_in(&mut self, value: Value<'a>, field: &'a str) -> Option<Vec<Target>> {
        let mut targets = Vec::new();
        for id in value.objects() {
            let [groups, names] =
                ["Group", field].map(|field| self.heap.read(Cell::Field(id, field)));
            let mut known = groups.texts();
            // With several groups, there is no telling which goes with which name.
            let (Some(group), None) = (
                known.next().or(groups.is_empty().then_some("")),
                known.next(),
            ) else {
                continue;
            };
            targets.extend(names.texts().map(|name| match field {
                "Kind" => Target::kind(Some(group), without_list(name)),
                _ => Target::resource(Some(group), name),
            }));
        }
        (!targets.is_empty()).then_some(targets)
    }

    /// A library's `SchemeGroupVersion`.
    pub(super) fn group_version(&mut self, package: &'a str, group: &'a str) -> Value<'a> {
        let id = self.allocate(
            Some(Named::Library(package, "GroupVersion")),
            Place::default(),
        );
        let group = self.values.one(Atom::Text(group));
        self.write(Cell::Field(id, "Group"), group);
        self.object(id)
    }

    /// The methods that copy an object, or say what kind it is.
    pub(super) fn object_method(
        &mut self,
        receiver: Atom<'a>,
        call: Invocation<'a, '_>,
    ) -> Option<Value<'a>> {
        let (named, value) = (self.type_of(receiver)?, self.values.one(receiver));
        match call.name {
            "DeepCopy" | "DeepCopyObject" | "Elem" | "Interface" | "Type" | "Addr"
            | "GetObjectKind" | "GroupVersion" => Some(value),
            "SetGroupVersionKind" | "SetKind" | "SetAPIVersion" => {
                self.set_field(
                    receiver,
                    call.name.trim_start_matches("Set"),
                    call.argument(0),
                );
                Some(Value::unknown())
            }
            "GroupVersionKind" if is_unstructured(named) => {
                Some(self.stored(value, &[GROUP_VERSION_KIND]))
            }
            "String" if matches!(named, Named::Library(_, name) if name.starts_with("GroupVersion")) =>
            {
                let group = self.stored(value, &["Group"]).text()?;
                Some(self.values.text(&format!("{group}/v")))
            }
            "WithKind" | "WithResource" if !is_apply_configuration(named) => {
                let id = self.allocate(Some(Named::Library(SCHEMA, "GroupVersionKind")), call.at);
                let group = self.stored(value, &["Group"]);
                let group = if matches!(receiver, Atom::Object(_)) {
                    group
                } else {
                    Value::unknown()
                };
                self.write(Cell::Field(id, "Group"), group);
                self.write(
                    Cell::Field(id, call.name.trim_start_matches("With")),
                    call.argument(0),
                );
                Some(self.object(id))
            }
            name if name.starts_with("With") && is_apply_configuration(named) => Some(value),
            _ => None,
        }
    }
}

fn is_apply_configuration(named: Named) -> bool {
    matches!(named, Named::Library(package, _) if package.contains("applyconfiguration"))
}
