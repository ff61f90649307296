//! Lowers Rust's items. Those that are only for tests are left out.

mod expressions;
mod macros;
mod patterns;

use std::ops::{Deref, DerefMut};

use rbacproof_source::Source;
use tree_sitter::Node;
use ustr::Ustr;

use crate::Target;
use crate::flow::lower::{Lowering, children, parse};
use crate::flow::tree::{Class, Expression, File, Function, Parameter, Path, Role};

/// The functions that stand for `format!`, for a field that clap fills, and for a test of an enum's variant.
pub(super) const FORMAT: &str = "%format";
pub(super) const OPTION: &str = "%option";
pub(super) const VARIANT: &str = "%variant";

/// The `impl` or the trait that is being lowered.
#[derive(Clone, Default)]
struct Within {
    owner: Option<Ustr>,
    of_trait: Option<Ustr>,
    generics: Vec<Ustr>,
}

struct Lower {
    lowering: Lowering,
    within: Within,
    /// How many macros the present text is inside of.
    nesting: usize,
}

impl Deref for Lower {
    type Target = Lowering;

    fn deref(&self) -> &Lowering {
        &self.lowering
    }
}

impl DerefMut for Lower {
    fn deref_mut(&mut self) -> &mut Lowering {
        &mut self.lowering
    }
}

pub(super) fn lower(source: &Source, number: usize) -> File {
    let mut lower = Lower {
        lowering: Lowering::new(source, number),
        within: Within::default(),
        nesting: 0,
    };
    if let Some(tree) = parse(tree_sitter_rust::LANGUAGE, source.text()) {
        lower.items(tree.root_node());
    }
    lower.lowering.file
}

/// The value of `key = …` in attributes. A key with no value has an empty one.
fn setting<'t>(attributes: &'t str, key: &str) -> Option<&'t str> {
    attributes.match_indices(key).find_map(|(at, _)| {
        let rest = attributes[at + key.len()..].trim_start();
        let is_whole = attributes[..at].trim_end().ends_with(['(', ','])
            && rest.starts_with(['=', ',', ')', '(']);
        let value = rest.strip_prefix(['=', '(']).map_or("", str::trim_start);
        is_whole.then(|| {
            value
                .strip_prefix('"')
                .map_or_else(|| value.split([',', ')']).next(), |it| it.split('"').next())
        })?
    })
}

/// `RunOnce` or `run_once` as clap spells it.
fn kebab_case(name: &str) -> String {
    let words = name.char_indices().map(|(at, it)| {
        if it.is_uppercase() && at > 0 {
            format!("-{it}")
        } else {
            it.to_string()
        }
    });
    String::from_iter(words).to_lowercase().replace('_', "-")
}

impl Lower {
    /// The children of a node, each with its attributes, and without those for tests.
    fn attributed<'t>(&mut self, node: Node<'t>) -> Vec<(Node<'t>, String)> {
        let (mut all, mut attributes) = (Vec::new(), String::new());
        for child in children(node) {
            if child.kind() == "attribute_item" {
                attributes += self.text(child);
                continue;
            }
            let own = std::mem::take(&mut attributes);
            if ![
                "cfg(test)",
                "cfg(all(test",
                "cfg(any(test",
                "#[test]",
                "::test]",
                "::test(",
            ]
            .iter()
            .any(|it| own.contains(it))
            {
                all.push((child, own));
            } else if child.kind() == "mod_item" {
                let name = self.name(child.child_by_field_name("name"));
                self.file.test_modules.push(name);
            }
        }
        all
    }

    fn items(&mut self, node: Node) {
        if self.enter(node) {
            for (item, attributes) in self.attributed(node) {
                self.item(item, &attributes);
            }
            self.leave();
        }
    }

    /// Says whether the node is an item.
    fn item(&mut self, node: Node, attributes: &str) -> bool {
        let (name, body) = (
            |lower: &Self| lower.name(node.child_by_field_name("name")),
            || node.child_by_field_name("body"),
        );
        match node.kind() {
            "function_item" => self.function(node),
            "mod_item" => body().into_iter().for_each(|it| self.items(it)),
            "ERROR" => self.items(node),
            "macro_definition"
                if self.text(node).contains("Api<") || self.text(node).contains("Api::") =>
            {
                let at = self.place(node.child_by_field_name("name").unwrap_or(node));
                self.file.likely_calls.push(at);
            }
            "use_declaration" => node
                .child_by_field_name("argument")
                .into_iter()
                .for_each(|it| self.used(it, &[])),
            "struct_item" | "enum_item" => self.structure(node, attributes),
            "type_item" if self.within.owner.is_none() => {
                let class = Class {
                    name: name(self),
                    alias: self.declared(node, "type"),
                    ..Class::default()
                };
                self.file.classes.push(class);
            }
            "const_item" | "static_item" => {
                let function = Function {
                    name: name(self),
                    owner: self.within.owner,
                    role: Role::Getter,
                    body: self.field(node, "value"),
                    ..Function::default()
                };
                self.add(function);
            }
            "impl_item" | "trait_item" => {
                let (of_trait, owner) = (
                    self.declared(node, "trait").map(|it| it.last()),
                    self.declared(node, "type")
                        .map_or(name(self), |it| it.last()),
                );
                self.file
                    .classes
                    .extend((node.kind() == "trait_item").then(|| Class {
                        name: owner,
                        ..Class::default()
                    }));
                self.file.bases.extend(of_trait.map(|it| (owner, it)));
                let within = Within {
                    owner: Some(owner),
                    of_trait,
                    generics: self.generics(node),
                };
                let outer = std::mem::replace(&mut self.within, within);
                body().into_iter().for_each(|it| self.items(it));
                self.within = outer;
            }
            _ => return false,
        }
        true
    }

    fn used(&mut self, node: Node, prefix: &[Ustr]) {
        let whole = |lower: &Self, path: Option<Node>| {
            Vec::from_iter(
                prefix.iter().copied().chain(
                    lower
                        .name(path)
                        .split("::")
                        .map(str::trim)
                        .filter(|it| !it.is_empty() && (*it != "self" || prefix.is_empty()))
                        .map(Ustr::from),
                ),
            )
        };
        let (name, path) = match node.kind() {
            "use_list" => {
                return children(node)
                    .into_iter()
                    .for_each(|it| self.used(it, prefix));
            }
            "scoped_use_list" => {
                let prefix = whole(self, node.child_by_field_name("path"));
                return node
                    .child_by_field_name("list")
                    .filter(|_| prefix.len() < 32)
                    .into_iter()
                    .for_each(|it| self.used(it, &prefix));
            }
            "use_as_clause" => (
                Some(self.name(node.child_by_field_name("alias"))),
                whole(self, node.child_by_field_name("path")),
            ),
            "use_wildcard" => (Some("*".into()), whole(self, node.named_child(0))),
            _ => (None, whole(self, Some(node))),
        };
        if let Some(last) = path.last() {
            self.file.uses.push((name.unwrap_or(*last), path));
        }
    }

    fn generics(&self, node: Node) -> Vec<Ustr> {
        let all = node
            .child_by_field_name("type_parameters")
            .map(children)
            .unwrap_or_default()
            .into_iter();
        all.filter(|it| it.kind() == "type_parameter")
            .map(|it| self.name(it.child_by_field_name("name")))
            .collect()
    }

    fn function(&mut self, node: Node) {
        let (mut parameters, mut role) = (Vec::new(), Role::Plain);
        for parameter in node
            .child_by_field_name("parameters")
            .map(children)
            .unwrap_or_default()
            .into_iter()
            .filter(|it| it.kind().ends_with("parameter"))
        {
            let pattern = parameter.child_by_field_name("pattern");
            if pattern.is_none_or(|it| it.kind() == "self") {
                role = Role::Method;
                parameters.push(Parameter {
                    names: vec!["self".into()],
                    declared: self.within.owner.map(|it| Path::of(&it)),
                    default: None,
                });
            } else {
                parameters.push(self.parameter(parameter));
            }
        }
        let (
            Within {
                owner,
                of_trait,
                generics,
            },
            returns,
        ) = (self.within.clone(), self.declared(node, "return_type"));
        let mut body = self.field(node, "body");
        if returns.as_ref().is_some_and(|it| it.last() == "Option") && self.text(node).contains('?')
        {
            body = Expression::branch(Expression::Data, body, Expression::Null, self.place(node));
        }
        let (name, generics) = (
            self.name(node.child_by_field_name("name")),
            [self.generics(node), generics].concat(),
        );
        self.add(Function {
            name,
            owner,
            of_trait,
            role,
            generics,
            parameters,
            returns,
            body,
            ..Function::default()
        });
    }

    fn parameter(&mut self, node: Node) -> Parameter {
        let names = self.names_in(node.child_by_field_name("pattern").unwrap_or(node));
        // Only a pattern with one name, such as `State(app)`, stands for the whole argument.
        let is_whole = names.len() == 1;
        let names = if is_whole {
            names
        } else {
            vec![format!("%{}", node.start_byte()).into()]
        };
        Parameter {
            names,
            declared: self.declared(node, "type").filter(|_| is_whole),
            default: None,
        }
    }

    fn structure(&mut self, node: Node, attributes: &str) {
        let mut class = Class {
            name: self.name(node.child_by_field_name("name")),
            ..Class::default()
        };
        let fields = node
            .child_by_field_name("body")
            .map(|it| self.attributed(it))
            .unwrap_or_default();
        for (field, attributes) in fields
            .iter()
            .filter(|it| it.0.kind() == "field_declaration")
        {
            let (name, declared) = (
                self.name(field.child_by_field_name("name")),
                self.declared(*field, "type").unwrap_or_default(),
            );
            if let Some(arguments) = option(name, &declared, attributes) {
                let body =
                    Expression::call(Expression::name(OPTION), arguments, self.place(*field));
                self.add(Function {
                    name,
                    owner: Some(class.name),
                    role: Role::Getter,
                    body,
                    ..Function::default()
                });
            }
            class.fields.push((name, declared));
        }
        // The macro makes the type that `Api` takes. This struct is its `spec`.
        if let Some(kind) = setting(attributes, "kind").filter(|_| attributes.contains("kube(")) {
            let target = Target {
                plural: setting(attributes, "plural").map(String::from),
                is_cluster_scoped: setting(attributes, "namespaced").is_none(),
                ..Target::kind(setting(attributes, "group"), kind)
            };
            let fields = [
                ("spec", Some(&*class.name)),
                ("status", setting(attributes, "status")),
            ]
            .into_iter()
            .filter_map(|(name, it)| Some((name.into(), Path::of(it?))));
            let name = setting(attributes, "root")
                .or(setting(attributes, "struct"))
                .unwrap_or(kind)
                .into();
            self.file.classes.push(Class {
                name,
                fields: fields.collect(),
                target: Some(target),
                alias: None,
            });
        }
        self.file.classes.push(class);
    }

    fn declared(&mut self, node: Node, field: &str) -> Option<Path> {
        node.child_by_field_name(field).map(|it| self.path(it))
    }

    /// A type or a name. It has all the type arguments that stand anywhere in it.
    fn path(&mut self, node: Node) -> Path {
        let mut path = Path::default();
        if !self.enter(node) {
            return path;
        }
        match node.kind() {
            "identifier" | "type_identifier" | "primitive_type" | "crate" | "self" | "super" => {
                let name = self.name(Some(node));
                path.parts
                    .push(self.within.owner.filter(|_| name == "Self").unwrap_or(name));
            }
            "type_arguments" => {
                path.arguments = children(node)
                    .into_iter()
                    .filter(|it| it.kind() != "lifetime")
                    .map(|it| self.path(it))
                    .collect()
            }
            "scoped_identifier"
            | "scoped_type_identifier"
            | "generic_type"
            | "generic_type_with_turbofish"
            | "generic_function" => {
                for part in children(node) {
                    let part = self.path(part);
                    path.parts.extend(part.parts);
                    path.arguments.extend(part.arguments);
                }
            }
            "reference_type" | "dynamic_type" | "abstract_type" | "bounded_type" | "array_type"
            | "bracketed_type" | "qualified_type" | "type_binding" => {
                let inner = ["type", "trait", "element"]
                    .iter()
                    .find_map(|it| node.child_by_field_name(it))
                    .or(node.named_child(0));
                path = inner.map(|it| self.path(it)).unwrap_or_default();
            }
            _ => {}
        }
        self.leave();
        path
    }
}

/// The arguments of [`OPTION`] for a field that clap fills from a flag, or with a subcommand.
fn option(name: Ustr, declared: &Path, attributes: &str) -> Option<Vec<Expression>> {
    ["#[arg(", "#[clap(", "#[command(", "#[structopt("]
        .iter()
        .any(|it| attributes.contains(it))
        .then_some(())?;
    if setting(attributes, "subcommand").is_some() {
        return Some(Vec::new());
    }
    let or_else = |value: &str, derived: String| {
        Expression::text(if value.is_empty() { &derived } else { value })
    };
    let variable = setting(attributes, "env").map(|it| or_else(it, name.to_uppercase()));
    let flag = or_else(
        setting(attributes, "long").or(variable.as_ref().map(|_| ""))?,
        kebab_case(&name),
    );
    let default = match (
        setting(attributes, "default_value"),
        setting(attributes, "default_value_t"),
    ) {
        (Some(text), _) | (_, Some(text @ ("true" | "false")))
            if !text.contains("::") && !text.chars().all(|it| it.is_uppercase() || it == '_')
                || text.is_empty() =>
        {
            Expression::text(text)
        }
        (None, None) => Expression::Null,
        _ => Expression::Data,
    };
    (declared.last() != "Vec").then(|| {
        vec![
            flag,
            Expression::Text(declared.last()),
            variable.unwrap_or_default(),
            default,
        ]
    })
}
