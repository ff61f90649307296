//! Lowers Python's statements and definitions.

mod expressions;

use std::ops::{Deref, DerefMut};

use rbacproof_source::Source;
use tree_sitter::Node;
use ustr::Ustr;

use crate::flow::lower::{Lowering, children, parse};
use crate::flow::tree::{Call, Class, Expression, Fate, File, Function, Parameter, Path, Role};

/// The name that stands for `__name__ == "__main__"`, and that of the function which imports.
pub(super) const IS_MAIN: &str = "%main";
pub(super) const IMPORT: &str = "%import";

/// The modules whose decorators only wrap a function. Another one, such as `@app.route`, has it called.
const WRAPPERS: [&str; 8] = [
    "functools",
    "abc",
    "contextlib",
    "typing",
    "backoff",
    "tenacity",
    "dataclasses",
    "cachetools",
];

struct Lower {
    lowering: Lowering,
    /// The names that the present function declares `global`.
    globals: Vec<Ustr>,
    is_in_function: bool,
    reports: bool,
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
        globals: Vec::new(),
        is_in_function: false,
        reports: false,
    };
    if let Some(tree) = parse(tree_sitter_python::LANGUAGE, source.text()) {
        lower.file.functions[0].body = lower.lower(tree.root_node());
    }
    lower.lowering.file
}

impl Lower {
    fn lower(&mut self, node: Node) -> Expression {
        if !self.enter(node) {
            return Expression::Data;
        }
        let lowered = self
            .statement(node)
            .unwrap_or_else(|| self.expression(node));
        self.leave();
        lowered
    }

    fn field(&mut self, node: Node, name: &str) -> Expression {
        node.child_by_field_name(name)
            .map(|it| self.lower(it))
            .unwrap_or_default()
    }

    fn all(&mut self, nodes: Vec<Node>) -> Vec<Expression> {
        nodes.into_iter().map(|it| self.lower(it)).collect()
    }

    fn statement(&mut self, node: Node) -> Option<Expression> {
        Some(match node.kind() {
            "module" | "block" | "else_clause" | "finally_clause" | "with_clause" | "with_item" => {
                Expression::data_of(self.all(children(node)))
            }
            "import_statement" | "import_from_statement" => self.import(node),
            "function_definition" | "decorated_definition" | "class_definition" => {
                self.definition(node)?
            }
            "assignment" | "named_expression" => {
                let value = node
                    .child_by_field_name("right")
                    .or(node.child_by_field_name("value"))
                    .map(|it| self.lower(it));
                self.write(node.named_child(0)?, value.unwrap_or_default())
            }
            "augmented_assignment" => {
                let parts = self.all(children(node));
                self.write(node.named_child(0)?, Expression::data_of(parts))
            }
            "as_pattern" => {
                let value = self.lower(node.named_child(0)?);
                self.write(node.child_by_field_name("alias")?.named_child(0)?, value)
            }
            "if_statement" => {
                let mut clauses =
                    Vec::from_iter(node.children_by_field_name("alternative", &mut node.walk()));
                let last = clauses
                    .pop_if(|it| it.kind() == "else_clause")
                    .map(|it| self.lower(it));
                clauses.insert(0, node);
                self.chain(clauses, last.unwrap_or_default())
            }
            "for_statement" | "while_statement" => {
                let since = self.written.len();
                let start = match node.child_by_field_name("left") {
                    Some(left) => {
                        let each = Expression::Each(self.field(node, "right").into());
                        self.write(left, each)
                    }
                    None => self.field(node, "condition"),
                };
                let body = Expression::Block(vec![start, self.field(node, "body")]);
                Expression::Block(vec![
                    self.repeated(since, body),
                    self.field(node, "alternative"),
                ])
            }
            "try_statement" => self.attempt(node),
            "with_statement" => {
                let head = self.text(node.named_child(0)?);
                let fate = if head.contains("suppress(")
                    && (head.contains("ApiException") || head.contains("(Exception"))
                {
                    Fate::Dropped
                } else {
                    Fate::PassedOn
                };
                Expression::Block(vec![
                    self.lower(node.named_child(0)?),
                    Expression::Caught(fate, self.field(node, "body").into()),
                ])
            }
            "case_clause" => Expression::branch(
                Expression::Data,
                self.field(node, "consequence"),
                Expression::Data,
                self.place(node),
            ),
            "return_statement" => {
                let value = node
                    .named_child(0)
                    .map_or(Expression::Null, |it| self.lower(it));
                self.reports |= !matches!(value, Expression::Null);
                Expression::Return(value.into())
            }
            "raise_statement" => {
                Expression::Fail(Expression::data_of(self.all(children(node))).into())
            }
            "break_statement" | "continue_statement" => Expression::Skip,
            "global_statement" => {
                let names =
                    Vec::from_iter(children(node).into_iter().map(|it| self.name(Some(it))));
                self.globals.extend(names);
                Expression::Data
            }
            _ => return None,
        })
    }

    /// An `if` and its `elif`s. A long chain would nest too deeply, so its further arms stand side by side.
    fn chain(&mut self, clauses: Vec<Node>, last: Expression) -> Expression {
        const MAX_NESTED: usize = 32;
        let arms = Vec::from_iter(clauses.iter().map(|it| {
            (
                self.field(*it, "condition"),
                self.field(*it, "consequence"),
                self.place(it.child_by_field_name("condition").unwrap_or(*it)),
            )
        }));
        if arms.len() > MAX_NESTED {
            return Expression::Block(
                arms.into_iter()
                    .map(|(test, then, at)| Expression::branch(test, then, Expression::Data, at))
                    .chain([last])
                    .collect(),
            );
        }
        arms.into_iter().rfold(last, |otherwise, (test, then, at)| {
            Expression::branch(test, then, otherwise, at)
        })
    }

    fn write(&mut self, target: Node, value: Expression) -> Expression {
        let text = self.text(target);
        self.reports |= text.starts_with("patch.status")
            || text.starts_with("patch[") && text.contains("status");
        match target.kind() {
            "identifier" if self.globals.contains(&self.name(Some(target))) => {
                Expression::Store(self.name(Some(target)), [Expression::Module, value].into())
            }
            "identifier" => {
                let name = self.name(Some(target));
                self.assign(vec![name], value)
            }
            "attribute" => Expression::Store(
                self.name(target.child_by_field_name("attribute")),
                [self.field(target, "object"), value].into(),
            ),
            "pattern_list" | "tuple_pattern" | "list_pattern" | "tuple" => {
                let targets = children(target);
                let (mut all, values) = match value {
                    Expression::Record(None, items) if items.len() == targets.len() => {
                        (Vec::new(), Vec::from_iter(items.into_iter().map(|it| it.1)))
                    }
                    other => (
                        vec![other],
                        targets.iter().map(|_| Expression::Data).collect(),
                    ),
                };
                all.extend(
                    targets
                        .into_iter()
                        .zip(values)
                        .map(|(target, value)| self.write(target, value)),
                );
                Expression::data_of(all)
            }
            _ => Expression::data_of(vec![value, self.lower(target)]),
        }
    }

    fn import(&mut self, node: Node) -> Expression {
        let (from, at) = (node.child_by_field_name("module_name"), self.place(node));
        let load = |module: &str, member: Option<Ustr>, at| {
            let arguments = [(Ustr::default(), Expression::text(module))]
                .into_iter()
                .chain(member.map(|it| ("member".into(), Expression::Text(it))));
            Expression::Call(
                Call {
                    callee: Expression::name(IMPORT),
                    arguments: arguments.collect(),
                    types: Vec::new(),
                    at,
                }
                .into(),
            )
        };
        let mut all = Vec::new();
        if children(node)
            .iter()
            .any(|it| it.kind() == "wildcard_import")
        {
            all.push(Expression::Store(
                "*".into(),
                [Expression::Module, load(&self.name(from), None, at)].into(),
            ));
        }
        for item in node.children_by_field_name("name", &mut node.walk()) {
            let (name, alias) = (
                self.name(item.child_by_field_name("name").or(Some(item))),
                item.child_by_field_name("alias"),
            );
            let first = name.split('.').next().unwrap_or_default();
            let value = match from {
                Some(module) => load(self.text(module), Some(name), self.place(module)),
                None if alias.is_some() || first == name => load(&name, None, self.place(item)),
                None => Expression::Block(vec![
                    load(&name, None, self.place(item)),
                    load(first, None, self.place(item)),
                ]),
            };
            let local = alias.map_or(first.into(), |it| self.name(Some(it)));
            all.push(self.assign(vec![local], value));
        }
        Expression::data_of(all)
    }

    fn attempt(&mut self, node: Node) -> Expression {
        let (handlers, rest): (Vec<_>, Vec<_>) = children(node)
            .into_iter()
            .skip(1)
            .partition(|it| it.kind().starts_with("except"));
        let fate = handlers
            .iter()
            .map(|it| self.fate(*it))
            .max()
            .unwrap_or_default();
        let body = Expression::Caught(fate, self.field(node, "body").into());
        let bodies = Vec::from_iter(handlers.iter().filter_map(|it| children(*it).pop()));
        let handlers = self
            .all(bodies)
            .into_iter()
            .map(|it| Expression::branch(Expression::Data, it, Expression::Data, self.place(node)));
        let attempt = Expression::Try([body, Expression::data_of(handlers.collect())].into());
        Expression::data_of([attempt].into_iter().chain(self.all(rest)).collect())
    }

    /// What a handler does with a refusal.
    fn fate(&self, handler: Node) -> Fate {
        let fails = |node: Option<Node>| {
            node.is_some_and(|it| {
                ["raise", "exit("]
                    .iter()
                    .any(|word| self.text(it).contains(word))
            })
        };
        let Some(body) = children(handler).pop() else {
            return Fate::PassedOn;
        };
        let head = &self.text(handler)[..body.start_byte() - handler.start_byte()];
        let tests = children(body)
            .into_iter()
            .filter(|it| it.kind() == "if_statement")
            .flat_map(|it| [it].into_iter().chain(children(it)));
        let expects = |test: Node| {
            let condition = test
                .child_by_field_name("condition")
                .map_or("", |it| self.text(it));
            let is_negated = condition.contains("!=") || condition.contains("not in");
            (condition.contains("403") || condition.contains("FORBIDDEN"))
                && fails(test.child_by_field_name("consequence")) == is_negated
        };
        match tests.into_iter().any(expects) {
            true => Fate::Expected,
            false
                if !fails(Some(body))
                    && (head.contains("Exception") || head.trim_end() == "except:") =>
            {
                Fate::Dropped
            }
            false => Fate::PassedOn,
        }
    }

    fn definition(&mut self, node: Node) -> Option<Expression> {
        let inner = node.child_by_field_name("definition").unwrap_or(node);
        let name = self.name(inner.child_by_field_name("name"));
        if inner.kind() == "class_definition" {
            let class = self.class(inner, name);
            return Some(self.assign(vec![name], class));
        }
        let decorators = self.registrars(node);
        if self.is_in_function && decorators.is_empty() {
            // It may use the variables around it, so it is run where it stands.
            let (parameters, reports) = (self.parameters(inner), self.reports);
            let closure = Expression::Closure(parameters, self.field(inner, "body").into());
            self.reports = reports;
            // One that holds no other can be called with arguments too. Lowering those twice would double at each level.
            let is_leaf = self.text(inner).matches("def ").count() == 1;
            let value = if is_leaf {
                Expression::Function(self.function(node, None))
            } else {
                Expression::Data
            };
            return Some(Expression::Block(vec![
                closure,
                self.assign(vec![name], value),
            ]));
        }
        let index = self.function(node, None);
        let mut all = vec![self.assign(vec![name], Expression::Function(index))];
        for decorator in decorators {
            let (is_of_kopf, at) = (
                self.text(decorator).starts_with("kopf."),
                self.place(decorator),
            );
            all.push(Expression::call(
                self.lower(decorator),
                vec![Expression::Function(index)],
                at,
            ));
            all.extend((!is_of_kopf).then(|| Expression::name(&name)));
        }
        Some(Expression::data_of(all))
    }

    /// The decorators that may register a function with a framework.
    fn registrars<'t>(&self, node: Node<'t>) -> Vec<Node<'t>> {
        let decorators = children(node)
            .into_iter()
            .filter(|it| it.kind() == "decorator")
            .filter_map(|it| it.named_child(0));
        let registers = |it: &Node| {
            self.text(*it)
                .split('(')
                .next()
                .and_then(|it| it.split_once('.'))
                .is_some_and(|(module, rest)| !WRAPPERS.contains(&module) && rest != "setter")
        };
        decorators.filter(registers).collect()
    }

    fn function(&mut self, node: Node, owner: Option<Ustr>) -> u32 {
        let inner = node.child_by_field_name("definition").unwrap_or(node);
        let head = self.text(node)[..inner.start_byte() - node.start_byte()].to_owned();
        let name = self.name(inner.child_by_field_name("name"));
        let role = match owner {
            Some(_) if head.contains("property") => Role::Getter,
            Some(_) if head.contains("@classmethod") => Role::ClassMethod,
            Some(_) if !head.contains("@staticmethod") => Role::Method,
            _ => Role::Plain,
        };
        let is_hook = name.starts_with("__") && name.ends_with("__") && name != "__init__"
            || name == "run"
            || name.starts_with("do_")
            || head.contains(".setter")
            || owner.is_some() && !self.registrars(node).is_empty();
        let outer = (
            std::mem::take(&mut self.globals),
            std::mem::replace(&mut self.is_in_function, true),
            std::mem::take(&mut self.reports),
        );
        let mut parameters = self.parameters(inner);
        parameters.extend(head.contains("@kopf.").then(|| Parameter {
            names: vec![super::kopf::OWNER.into()],
            ..Parameter::default()
        }));
        let body = self.field(inner, "body");
        let returns = inner
            .child_by_field_name("return_type")
            .map(|it| self.declared(it));
        let written = inner
            .child_by_field_name("parameters")
            .map(children)
            .unwrap_or_default();
        let starred = |stars: &str| {
            written.iter().find_map(|it| {
                self.text(*it)
                    .split(':')
                    .next()?
                    .strip_prefix(stars)
                    .filter(|it| !it.is_empty() && !it.starts_with('*'))
                    .map(Ustr::from)
            })
        };
        let function = Function {
            name,
            owner,
            role,
            parameters,
            rest: ["*", "**"].map(starred),
            returns,
            body,
            is_hook,
            reports: self.reports,
            ..Function::default()
        };
        (self.globals, self.is_in_function, self.reports) = outer;
        self.add(function)
    }

    fn parameters(&mut self, function: Node) -> Vec<Parameter> {
        let mut all = Vec::new();
        for node in function
            .child_by_field_name("parameters")
            .map(children)
            .unwrap_or_default()
        {
            let name = node
                .child_by_field_name("name")
                .or(node.named_child(0))
                .unwrap_or(node);
            if name.kind() == "identifier" && !self.text(node).starts_with('*') {
                let (declared, default) = (
                    node.child_by_field_name("type").map(|it| self.declared(it)),
                    node.child_by_field_name("value").map(|it| self.lower(it)),
                );
                all.push(Parameter {
                    names: vec![self.name(Some(name))],
                    declared,
                    default,
                });
            }
        }
        all
    }

    /// `a.B`, `"B"`, `Optional[B]` or `B | None`.
    fn declared(&self, node: Node) -> Path {
        let text = self
            .text(node)
            .trim_end_matches("| None")
            .trim_matches(['"', '\'', ' ']);
        let (outer, inner) = text
            .strip_suffix(']')
            .and_then(|it| it.split_once('['))
            .unwrap_or((text, ""));
        let path = |text: &str| Path {
            parts: text
                .trim_matches(['"', '\''])
                .split('.')
                .map(Ustr::from)
                .collect(),
            arguments: Vec::new(),
        };
        Path {
            arguments: Vec::from_iter(
                (!inner.is_empty() && !inner.contains([',', '['])).then(|| path(inner)),
            ),
            ..path(outer)
        }
    }

    fn class(&mut self, node: Node, name: Ustr) -> Expression {
        for base in node
            .child_by_field_name("superclasses")
            .map(children)
            .unwrap_or_default()
        {
            let base = self.declared(base).last();
            self.file
                .bases
                .extend((base != name).then_some((name, base)));
        }
        let mut class = Class {
            name,
            ..Class::default()
        };
        for member in node
            .child_by_field_name("body")
            .map(children)
            .unwrap_or_default()
        {
            let inner = member.child_by_field_name("definition").unwrap_or(member);
            let assignment = member.named_child(0).filter(|it| it.kind() == "assignment");
            if inner.kind() == "function_definition" {
                self.function(member, Some(name));
            } else if let Some(assignment) = assignment {
                let field = self.name(assignment.named_child(0));
                class.fields.extend(
                    assignment
                        .child_by_field_name("type")
                        .map(|it| (field, self.declared(it))),
                );
                // An instance may change it.
                if let Some(value) = assignment
                    .child_by_field_name("right")
                    .filter(|it| !["true", "false", "none", "integer"].contains(&it.kind()))
                {
                    let body = self.lower(value);
                    self.add(Function {
                        name: field,
                        owner: Some(name),
                        role: Role::Getter,
                        body,
                        ..Function::default()
                    });
                }
            }
        }
        self.file.classes.push(class);
        Expression::Class(self.file.classes.len() as u32 - 1)
    }
}
