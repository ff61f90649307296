//! Lowers Python's expressions.

use tree_sitter::Node;
use ustr::Ustr;

use super::{IS_MAIN, Lower};
use crate::conditions::Operation;
use crate::flow::lower::{children, constant};
use crate::flow::tree::{Call, Expression};
use crate::python::client;

impl Lower {
    pub(super) fn expression(&mut self, node: Node) -> Expression {
        let pair =
            |lower: &mut Self, names: [&str; 2]| Box::new(names.map(|it| lower.field(node, it)));
        match node.kind() {
            "identifier" if self.text(node) == "TYPE_CHECKING" => Expression::Bool(false),
            "identifier" => Expression::name(self.text(node)),
            "true" | "false" => Expression::Bool(node.kind() == "true"),
            "none" => Expression::Null,
            "integer" => self
                .text(node)
                .parse()
                .map_or(Expression::Data, Expression::Int),
            "string" | "concatenated_string" => self.string(node),
            "attribute" => {
                let (name, at) = (
                    self.name(node.child_by_field_name("attribute")),
                    self.place(node),
                );
                if client::is_method(&name)
                    && self.name(node.child_by_field_name("object")) != "self"
                {
                    self.file.likely_calls.push(at);
                }
                Expression::Member(self.field(node, "object").into(), name, at)
            }
            "subscript"
                if node
                    .child_by_field_name("subscript")
                    .is_some_and(|it| it.kind() == "slice") =>
            {
                let whole = self.field(node, "value");
                if self.text(node).contains("argv") {
                    whole
                } else {
                    Expression::data_of(vec![whole])
                }
            }
            "subscript" => Expression::Index(pair(self, ["value", "subscript"])),
            "call"
                if ["sys.exit(", "exit("]
                    .iter()
                    .any(|it| self.text(node).starts_with(it)) =>
            {
                Expression::Fail(self.call(node).into())
            }
            "call" => self.call(node),
            "binary_operator" if self.name(node.child_by_field_name("operator")) == "+" => {
                Expression::Join((pair(self, ["left", "right"]) as Box<[_]>).into())
            }
            "boolean_operator" => {
                let (at, is_and) = (
                    self.place(node.named_child(0).unwrap_or(node)),
                    self.name(node.child_by_field_name("operator")) == "and",
                );
                (if is_and {
                    Expression::And
                } else {
                    Expression::Or
                })(pair(self, ["left", "right"]), at)
            }
            "not_operator" => Expression::Not(self.field(node, "argument").into()),
            "comparison_operator" => self.comparison(node),
            "conditional_expression" if let [then, test, otherwise] = children(node)[..] => {
                Expression::branch(
                    self.lower(test),
                    self.lower(then),
                    self.lower(otherwise),
                    self.place(test),
                )
            }
            "lambda" => Expression::Closure(self.parameters(node), self.field(node, "body").into()),
            "list" | "tuple" | "set" | "expression_list" => {
                Expression::list(self.all(children(node)))
            }
            "dictionary" => {
                let entry = |it: Node| match self.field(it, "key") {
                    Expression::Text(key) => (key, self.field(it, "value")),
                    key => (
                        "*".into(),
                        Expression::Block(vec![key, self.field(it, "value")]),
                    ),
                };
                Expression::Record(None, children(node).into_iter().map(entry).collect())
            }
            "list_comprehension"
            | "set_comprehension"
            | "generator_expression"
            | "dictionary_comprehension" => {
                let mut parts = children(node);
                parts.rotate_left(1);
                Expression::Scope(Expression::data_of(self.all(parts)).into())
            }
            "for_in_clause" if let Some(left) = node.child_by_field_name("left") => {
                let each = Expression::Each(self.field(node, "right").into());
                self.write(left, each)
            }
            "await" | "parenthesized_expression" | "expression_statement" => {
                Expression::Block(self.all(children(node)))
            }
            _ => Expression::data_of(self.all(children(node))),
        }
    }

    fn string(&mut self, node: Node) -> Expression {
        let parts = children(node).into_iter().filter_map(|it| match it.kind() {
            "string_content" => Some(constant(self.text(it))),
            "interpolation" => Some(self.field(it, "expression")),
            "string" => Some(self.lower(it)),
            _ => None,
        });
        let mut parts = Vec::from_iter(parts);
        match parts[..] {
            [] => Expression::text(""),
            [Expression::Text(_)] => parts.remove(0),
            _ => Expression::Join(parts),
        }
    }

    fn call(&mut self, node: Node) -> Expression {
        let list = node.child_by_field_name("arguments");
        let nodes = list.map(|it| {
            if it.kind() == "argument_list" {
                children(it)
            } else {
                vec![it]
            }
        });
        let callee = self.field(node, "function");
        let argument = |it: Node| match it.kind() {
            "keyword_argument" => (
                self.name(it.child_by_field_name("name")),
                self.field(it, "value"),
            ),
            "list_splat" | "dictionary_splat" => {
                ("*".into(), Expression::Block(self.all(children(it))))
            }
            _ => (Ustr::default(), self.lower(it)),
        };
        let arguments = nodes
            .unwrap_or_default()
            .into_iter()
            .map(argument)
            .collect();
        Expression::Call(
            Call {
                callee,
                arguments,
                types: Vec::new(),
                at: self.place(node),
            }
            .into(),
        )
    }

    fn comparison(&mut self, node: Node) -> Expression {
        let [left, right] = children(node)[..] else {
            return Expression::data_of(self.all(children(node)));
        };
        let operator = self.name(node.child_by_field_name("operators"));
        let test = match (&*operator, self.text(left), right.kind()) {
            ("==" | "!=", "__name__", _) => Expression::name(IS_MAIN),
            ("is" | "is not" | "==" | "!=", _, "none") => {
                Expression::Not(Expression::IsPresent(self.lower(left).into()).into())
            }
            ("is" | "is not" | "==" | "!=", ..) => {
                Expression::equal(self.lower(left), self.lower(right))
            }
            ("in" | "not in", ..) => Expression::Compare(
                Operation::Contains,
                [self.lower(right), self.lower(left)].into(),
            ),
            _ => return Expression::data_of(self.all(vec![left, right])),
        };
        if operator == "!=" || operator.contains("not") {
            Expression::Not(test.into())
        } else {
            test
        }
    }
}
