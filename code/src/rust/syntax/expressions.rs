//! Lowers Rust's statements and expressions.

use tree_sitter::Node;
use ustr::Ustr;

use super::Lower;
use crate::flow::lower::{children, constant};
use crate::flow::tree::{Call, Expression, Fate};
use crate::rust::kube;

/// The methods after which an error is gone.
const DROPPING: [&str; 6] = [
    "ok",
    "is_ok",
    "is_err",
    "unwrap_or",
    "unwrap_or_else",
    "unwrap_or_default",
];

impl Lower {
    pub(super) fn lower(&mut self, node: Node) -> Expression {
        if !self.enter(node) {
            return Expression::Data;
        }
        let lowered = self.control(node).unwrap_or_else(|| self.expression(node));
        self.leave();
        lowered
    }

    pub(super) fn field(&mut self, node: Node, name: &str) -> Expression {
        node.child_by_field_name(name)
            .map(|it| self.lower(it))
            .unwrap_or_default()
    }

    pub(super) fn all(&mut self, node: Node) -> Vec<Expression> {
        let nodes = self.attributed(node).into_iter();
        nodes
            .filter_map(|(it, attributes)| (!self.item(it, &attributes)).then(|| self.lower(it)))
            .collect()
    }

    fn control(&mut self, node: Node) -> Option<Expression> {
        let scoped = |parts| Expression::Scope(Expression::Block(parts).into());
        Some(match node.kind() {
            "block" => scoped(self.all(node)),
            "async_block" => {
                Expression::Closure(Vec::new(), Expression::Block(self.all(node)).into())
            }
            "let_declaration" => self.declaration(node)?,
            "if_expression" => {
                let condition = node.child_by_field_name("condition")?;
                let (test, then) = (self.lower(condition), self.field(node, "consequence"));
                let is_handled = self.text(condition).starts_with("let Err");
                let test = if is_handled {
                    Expression::Caught(self.fate(node), test.into())
                } else {
                    test
                };
                scoped(vec![Expression::branch(
                    test,
                    then,
                    self.field(node, "alternative"),
                    self.place(condition),
                )])
            }
            "let_condition" => {
                let value = node.child_by_field_name("value")?;
                let (start, subject) = self.subject(value);
                let (mut parts, test) =
                    self.matched(node.child_by_field_name("pattern")?, &subject);
                parts.insert(0, start);
                parts.push(test);
                Expression::Block(parts)
            }
            "let_chain" => {
                let at = self.place(node);
                self.all(node)
                    .into_iter()
                    .reduce(|all, next| Expression::And([all, next].into(), at))?
            }
            "match_expression" => self.choice(node)?,
            "for_expression" | "while_expression" | "loop_expression" => {
                let since = self.written.len();
                let each = Expression::Each(self.field(node, "value").into());
                let start = node
                    .child_by_field_name("pattern")
                    .map(|it| self.bind(it, each));
                let body = scoped(vec![
                    start.unwrap_or_else(|| self.field(node, "condition")),
                    self.field(node, "body"),
                ]);
                let ends = node.kind() != "loop_expression" || self.text(node).contains("break");
                // A loop that does not end has no value.
                Expression::Block(vec![
                    self.repeated(since, body),
                    if ends {
                        Expression::Data
                    } else {
                        Expression::Fail(Expression::Data.into())
                    },
                ])
            }
            "return_expression" if self.text(node).starts_with("return Err") => {
                Expression::Fail(Expression::data_of(self.all(node)).into())
            }
            "call_expression"
                if ["Err", "std::process::exit", "process::exit", "exit"]
                    .contains(&self.text(node.named_child(0)?)) =>
            {
                Expression::Fail(self.call(node).into())
            }
            "return_expression" => Expression::Return(Expression::Block(self.all(node)).into()),
            "break_expression" | "continue_expression" => {
                Expression::Block(vec![Expression::data_of(self.all(node)), Expression::Skip])
            }
            "assignment_expression" | "compound_assignment_expr" => {
                let (left, value) = (node.child_by_field_name("left")?, self.field(node, "right"));
                let value = if node.kind() == "assignment_expression" {
                    value
                } else {
                    Expression::data_of(vec![value])
                };
                match left.kind() {
                    "identifier" => {
                        let name = self.name(Some(left));
                        self.assign(vec![name], value)
                    }
                    "field_expression" => Expression::Store(
                        self.name(left.child_by_field_name("field")),
                        [self.field(left, "value"), value].into(),
                    ),
                    _ => Expression::data_of(vec![value, self.lower(left)]),
                }
            }
            _ => return None,
        })
    }

    fn declaration(&mut self, node: Node) -> Option<Expression> {
        let pattern = node.child_by_field_name("pattern")?;
        if let Some(otherwise) = node.child_by_field_name("alternative") {
            let (start, subject) = self.subject(node.child_by_field_name("value")?);
            let (names, test) = self.matched(pattern, &subject);
            let check = Expression::branch(
                test,
                Expression::Data,
                self.lower(otherwise),
                self.place(node),
            );
            return Some(Expression::Block(
                [start, check].into_iter().chain(names).collect(),
            ));
        }
        let mut value = self.field(node, "value");
        Some(match pattern.kind() {
            "_" if !self.text(node).ends_with("?;") => {
                Expression::Caught(Fate::Dropped, value.into())
            }
            "identifier" => {
                let declared = self.declared(node, "type");
                // The type of the result tells what `get` and `list` are for.
                if let Expression::Call(call) = &mut value
                    && matches!(call.callee, Expression::Member(..))
                    && call.types.is_empty()
                {
                    call.types.extend(declared.clone());
                }
                Expression::Declare(self.names_in(pattern), declared, value.into())
            }
            _ => self.bind(pattern, value),
        })
    }

    fn expression(&mut self, node: Node) -> Expression {
        let pair = |lower: &mut Self| Box::new(["left", "right"].map(|it| lower.field(node, it)));
        match node.kind() {
            "identifier" | "scoped_identifier" | "generic_function" | "self" => {
                Expression::Name(self.path(node))
            }
            "boolean_literal" => Expression::Bool(self.text(node) == "true"),
            "string_literal" | "raw_string_literal" => match children(node)[..] {
                [] => Expression::text(""),
                [content] => constant(self.text(content)),
                _ => Expression::Data,
            },
            "call_expression" => self.call(node),
            "macro_invocation" => self.invocation(node),
            "field_expression" => Expression::Member(
                self.field(node, "value").into(),
                self.name(node.child_by_field_name("field")),
                self.place(node),
            ),
            "unary_expression" if self.text(node).starts_with('!') => {
                Expression::Not(Expression::Block(self.all(node)).into())
            }
            "reference_expression" if self.text(node).starts_with("&mut ") => {
                // Whoever gets the reference may write the variable.
                let name = self.name(node.child_by_field_name("value"));
                self.written.push(name);
                Expression::Block(vec![
                    Expression::Loop(vec![name], Expression::Data.into()),
                    self.field(node, "value"),
                ])
            }
            "reference_expression" | "type_cast_expression" => self.field(node, "value"),
            "unary_expression"
            | "await_expression"
            | "try_expression"
            | "parenthesized_expression"
            | "expression_statement"
            | "else_clause"
            | "unsafe_block" => {
                let mut parts = self.all(node);
                if parts.len() == 1 {
                    parts.remove(0)
                } else {
                    Expression::Block(parts)
                }
            }
            "binary_expression" => match &*self.name(node.child_by_field_name("operator")) {
                "&&" => {
                    Expression::And(pair(self), self.place(node.named_child(0).unwrap_or(node)))
                }
                "||" => Expression::Or(pair(self), self.place(node.named_child(0).unwrap_or(node))),
                "==" => Expression::Compare(crate::conditions::Operation::Equal, pair(self)),
                "!=" => Expression::Not(
                    Expression::Compare(crate::conditions::Operation::Equal, pair(self)).into(),
                ),
                _ => Expression::data_of((pair(self) as Box<[_]>).into()),
            },
            "closure_expression" => {
                let parameters = node
                    .child_by_field_name("parameters")
                    .map(children)
                    .unwrap_or_default();
                Expression::Closure(
                    parameters
                        .into_iter()
                        .map(|it| self.parameter(it))
                        .collect(),
                    self.field(node, "body").into(),
                )
            }
            "struct_expression" => {
                let fields = node
                    .child_by_field_name("body")
                    .map(|it| self.attributed(it))
                    .unwrap_or_default();
                let entry = |(it, _): (Node, _)| match it.child_by_field_name("field") {
                    Some(name) => (self.name(Some(name)), self.field(it, "value")),
                    None => (self.name(Some(it)), Expression::Block(self.all(it))),
                };
                let entries = fields.into_iter().map(entry).collect();
                Expression::Record(self.declared(node, "name"), entries)
            }
            "array_expression" => Expression::list(self.all(node)),
            "tuple_expression" => Expression::Record(
                None,
                self.all(node)
                    .into_iter()
                    .enumerate()
                    .map(|(index, it)| (index.to_string().into(), it))
                    .collect(),
            ),
            _ => Expression::data_of(self.all(node)),
        }
    }

    fn call(&mut self, node: Node) -> Expression {
        let Some(mut function) = node.child_by_field_name("function") else {
            return Expression::Data;
        };
        let (mut types, mut at) = (Vec::new(), self.place(node));
        if let Some(method) = function
            .child_by_field_name("function")
            .filter(|it| function.kind() == "generic_function" && it.kind() == "field_expression")
        {
            (types, function) = (
                self.declared(function, "type_arguments")
                    .unwrap_or_default()
                    .arguments,
                method,
            );
        }
        let mut callee = self.lower(function);
        let list = node.child_by_field_name("arguments");
        match &mut callee {
            Expression::Name(path) => types = std::mem::take(&mut path.arguments),
            Expression::Member(receiver, name, _) => {
                // A chain takes many lines, and the method's own is the one to show.
                at.start = function
                    .child_by_field_name("field")
                    .map_or(at.start, |it| self.place(it).start);
                if DROPPING.contains(&name.as_str()) {
                    **receiver = Expression::Caught(Fate::Dropped, std::mem::take(receiver));
                } else if kube::is_method(name)
                    && list.is_some_and(|it| self.text(it).contains("Params"))
                {
                    self.file.likely_calls.push(at);
                }
            }
            _ => {}
        }
        let arguments = list
            .map(|it| self.all(it))
            .unwrap_or_default()
            .into_iter()
            .map(|it| (Ustr::default(), it));
        Expression::Call(
            Call {
                callee,
                arguments: arguments.collect(),
                types,
                at,
            }
            .into(),
        )
    }
}
