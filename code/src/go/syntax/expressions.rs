//! Reads expressions.

use tree_sitter::Node;

use super::declarations::{Reader, children, children_of};
use super::{Call, Expression, Literal, Operator, Type};

/// A longer text is no name of a flag, a kind or a role.
const MAX_TEXT: usize = 120;

/// The methods of Kubernetes' clients that take a context and at least one more argument.
const VERBS: [&str; 9] = [
    "Get",
    "List",
    "Create",
    "Update",
    "UpdateStatus",
    "Patch",
    "Delete",
    "DeleteAllOf",
    "DeleteCollection",
];

impl Reader<'_> {
    pub(super) fn expression_in(&mut self, node: Node, field: &str) -> Expression {
        let child = node.child_by_field_name(field);
        child.map_or(Expression::Unknown, |child| self.expression(child))
    }

    pub(super) fn expressions(&mut self, nodes: Vec<Node>) -> Vec<Expression> {
        nodes
            .into_iter()
            .map(|node| self.expression(node))
            .collect()
    }

    pub(super) fn expression(&mut self, node: Node) -> Expression {
        let read = self.nested(node, |reader| reader.read_expression(node));
        read.unwrap_or(Expression::Unknown)
    }

    fn read_expression(&mut self, node: Node) -> Expression {
        let text = self.text(node);
        match node.kind() {
            "identifier" => {
                let resolved = self.resolve(text);
                if let Expression::Local(local) = resolved
                    && let Some(variable) = self.variable(local)
                {
                    variable.last_use = variable.last_use.max(Some(node.start_byte()));
                }
                resolved
            }
            "selector_expression" => {
                let operand = self.expression_in(node, "operand");
                Expression::Select(operand.into(), self.field_text(node, "field").into())
            }
            "call_expression" => self.call(node),
            "raw_string_literal" if is_manifest(text) => {
                Expression::Manifest(text.trim_matches('`').into())
            }
            "interpreted_string_literal" if is_manifest(text) => {
                serde_json::from_str::<String>(text).map_or(Expression::Unknown, |it| {
                    Expression::Manifest(it.as_str().into())
                })
            }
            "interpreted_string_literal" | "raw_string_literal" if text.len() <= MAX_TEXT => {
                let text = text.trim_matches(['"', '`']);
                match text.split_once(' ') {
                    Some((word, _)) => Expression::Phrase(word.into()),
                    None => Expression::Text(text.into()),
                }
            }
            "nil" => Expression::Nil,
            "true" | "false" => Expression::Bool(text == "true"),
            "iota" => Expression::Int(self.iota),
            "int_literal" => text.parse().map_or(Expression::Unknown, Expression::Int),
            "unary_expression" => self.unary(node),
            "binary_expression" => self.binary(node),
            "composite_literal" => {
                let declared = self.type_in(node, "type");
                self.literal(Some(declared), children_of(node, "body"), node)
            }
            "literal_value" => self.literal(None, children(node), node),
            "func_literal" => Expression::Function(self.function(node).into()),
            "parenthesized_expression" | "literal_element" | "variadic_argument" => {
                let inner = children(node).pop();
                inner.map_or(Expression::Unknown, |inner| self.expression(inner))
            }
            "index_expression" => {
                let operand = self.expression_in(node, "operand");
                Expression::Index(operand.into(), vec![self.expression_in(node, "index")])
            }
            "slice_expression" => {
                let is_open = node.child_by_field_name("end").is_none();
                let low = self.field_text(node, "start").parse().ok();
                let operand = self.expression_in(node, "operand");
                if is_open && node.child_by_field_name("start").is_none() {
                    return operand;
                }
                Expression::Slice(operand.into(), low.filter(|_| is_open))
            }
            "type_assertion_expression" => {
                let operand = self.expression_in(node, "operand");
                Expression::Assert(operand.into(), self.type_in(node, "type"))
            }
            // The grammar takes `f[T](x)` for a conversion.
            "type_conversion_expression" => Expression::Call(Box::new(Call {
                callee: as_expression(self.type_in(node, "type")),
                arguments: vec![self.expression_in(node, "operand")],
                spreads: false,
                range: node.byte_range(),
            })),
            "type_instantiation_expression" => {
                let parts = children(node).into_iter();
                let mut parts = parts.map(|part| as_expression(self.type_of(part)));
                let generic = parts.next().unwrap_or(Expression::Unknown);
                Expression::Index(generic.into(), parts.collect())
            }
            kind if kind.ends_with("_type") || kind == "type_identifier" => {
                Expression::Type(self.type_of(node))
            }
            _ => Expression::Unknown,
        }
    }

    fn call(&mut self, node: Node) -> Expression {
        let function = node.child_by_field_name("function");
        let method = function.and_then(|function| function.child_by_field_name("field"));
        let mut callee = function.map_or(Expression::Unknown, |node| self.expression(node));
        let types = children_of(node, "type_arguments");
        if !types.is_empty() {
            let types = types
                .into_iter()
                .map(|node| Expression::Type(self.type_of(node)));
            callee = Expression::Index(callee.into(), types.collect());
        }
        let arguments = children_of(node, "arguments");
        let range = method.unwrap_or(node).start_byte()..node.end_byte();
        if arguments.len() > 1 && method.is_some_and(|it| VERBS.contains(&self.text(it))) {
            self.file.verb_calls.push(range.clone());
        }
        Expression::Call(Box::new(Call {
            callee,
            spreads: arguments
                .last()
                .is_some_and(|last| last.kind() == "variadic_argument"),
            arguments: self.expressions(arguments),
            range,
        }))
    }

    fn unary(&mut self, node: Node) -> Expression {
        let operand = self.expression_in(node, "operand");
        match self.field_text(node, "operator") {
            "&" => {
                self.note_write(&operand);
                if let Expression::Local(local) = operand
                    && let Some(variable) = self.variable(local)
                {
                    variable.is_addressed = true;
                }
                Expression::Address(operand.into())
            }
            "-" if let Expression::Int(value) = operand => Expression::Int(-value),
            "*" => Expression::Pointee(operand.into()),
            "!" => Expression::Not(operand.into()),
            "<-" => Expression::Index(operand.into(), vec![Expression::Unknown]),
            _ => Expression::Binary(Operator::Other, [operand, Expression::Unknown].into()),
        }
    }

    fn binary(&mut self, node: Node) -> Expression {
        let [left, right] = ["left", "right"].map(|side| self.expression_in(node, side));
        let written = self.field_text(node, "operator");
        let (operator, operands) = match written {
            "&&" => (Operator::And, [left, right]),
            "||" => (Operator::Or, [left, right]),
            "==" | "!=" => (Operator::Equal, [left, right]),
            ">" | "<=" => (Operator::Greater, [left, right]),
            "<" | ">=" => (Operator::Greater, [right, left]),
            "+" => (Operator::Add, [left, right]),
            _ => (Operator::Other, [left, right]),
        };
        let binary = Expression::Binary(operator, operands.into());
        if matches!(written, "!=" | "<=" | ">=") {
            return Expression::Not(binary.into());
        }
        binary
    }

    fn literal(&mut self, declared: Option<Type>, elements: Vec<Node>, node: Node) -> Expression {
        let is_map = matches!(declared, Some(Type::Map(_)));
        let read = |element: Node| {
            let Some(key) = element.child_by_field_name("key") else {
                return (None, self.expression(element));
            };
            let is_name = key
                .named_child(0)
                .is_some_and(|key| key.kind() == "identifier");
            let key = if is_name && !is_map {
                Expression::Name(self.text(key).into())
            } else {
                self.expression(key)
            };
            (Some(key), self.expression_in(element, "value"))
        };
        Expression::Literal(Box::new(Literal {
            elements: elements.into_iter().map(read).collect(),
            declared,
            range: node.byte_range(),
        }))
    }

    pub(super) fn note_write(&mut self, target: &Expression) {
        match target {
            Expression::Select(_, field) => self.file.written_fields.push(*field),
            Expression::Local(local) if let Some(variable) = self.variable(*local) => {
                variable.is_shared |= local.depth > 0;
            }
            // A slice is a value here, so a write to its element is one to the variable.
            Expression::Index(operand, _) | Expression::Pointee(operand) => {
                self.note_write(operand)
            }
            _ => {}
        }
    }
}

fn is_manifest(text: &str) -> bool {
    ["apiVersion", "kind", "metadata"]
        .iter()
        .all(|key| text.contains(key))
}

/// What was parsed as a type, but may name a function or a variable.
fn as_expression(parsed: Type) -> Expression {
    match parsed {
        Type::Named {
            package,
            name,
            arguments,
        } => {
            let named = match package {
                Some(package) => Expression::Select(Expression::Name(package).into(), name),
                None => Expression::Name(name),
            };
            if arguments.is_empty() {
                return named;
            }
            Expression::Index(
                named.into(),
                arguments.into_iter().map(as_expression).collect(),
            )
        }
        Type::Parameter(local) => Expression::Local(local),
        other => Expression::Type(other),
    }
}
