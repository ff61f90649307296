//! Lowers shell scripts. A command is a call of [`RUN`], and its value is what it prints.

use rbacproof_source::Source;
use tree_sitter::Node;
use ustr::Ustr;

use crate::flow::lower::{Lowering, children, parse};
use crate::flow::tree::{Call, Expression, File, Function, Parameter};

pub(super) const RUN: &str = "%run";

/// The names of its arguments: its standard input, and a word that is split at its spaces.
pub(super) const INPUT: &str = "input";
pub(super) const SPLIT: &str = "split";

/// How many arguments of a function are followed.
const MAX_ARGUMENTS: usize = 16;

/// A longer chain of `elif` would nest too deeply, so its parts then stand side by side.
const MAX_CLAUSES: usize = 32;

struct Lower(Lowering);

pub(super) fn lower(source: &Source, number: usize) -> File {
    let mut lower = Lower(Lowering::new(source, number));
    if let Some(tree) = parse(
        tree_sitter_bash::LANGUAGE,
        &source.text().replace('\r', " "),
    ) {
        lower.0.file.functions[0] = Function {
            parameters: parameters(),
            body: lower.lower(tree.root_node(), None),
            ..Function::default()
        };
    }
    // The grammar recovers from what it does not know, so that matters only near kubectl.
    lower
        .0
        .file
        .unread
        .take_if(|at| !source.text()[at.start as usize..at.end as usize].contains("kubectl"));
    lower.0.file
}

fn positions() -> impl Iterator<Item = Ustr> {
    (1..=MAX_ARGUMENTS).map(|it| it.to_string().into())
}

fn parameters() -> Vec<Parameter> {
    positions()
        .map(|it| Parameter {
            names: vec![it],
            declared: None,
            default: Some(Expression::text("")),
        })
        .collect()
}

impl Lower {
    fn lower(&mut self, node: Node, input: Option<Expression>) -> Expression {
        if !self.0.enter(node) {
            return Expression::Data;
        }
        let lowered = self
            .statement(node, input)
            .unwrap_or_else(|| self.word(node));
        self.0.leave();
        lowered
    }

    fn field(&mut self, node: Node, name: &str) -> Option<Expression> {
        node.child_by_field_name(name)
            .map(|it| self.lower(it, None))
    }

    fn all(&mut self, nodes: &[Node]) -> Expression {
        Expression::Block(nodes.iter().map(|it| self.lower(*it, None)).collect())
    }

    /// A variable is local and global at once, so that functions see it.
    fn set(&mut self, name: Ustr, value: Expression) -> Expression {
        Expression::data_of(vec![
            self.0.assign(vec![name], value),
            Expression::Store(name, [Expression::Module, Expression::name(&name)].into()),
        ])
    }

    fn statement(&mut self, node: Node, input: Option<Expression>) -> Option<Expression> {
        let parts = children(node);
        Some(match node.kind() {
            "command" => self.command(node, input),
            "pipeline" => parts
                .iter()
                .fold(input, |input, it| Some(self.lower(*it, input)))?,
            "redirected_statement" => self.redirected(&parts, input)?,
            "list" => {
                let is_and = node.children(&mut node.walk()).any(|it| it.kind() == "&&");
                let both = [
                    self.lower(*parts.first()?, None),
                    self.lower(*parts.last()?, input),
                ]
                .into();
                Expression::data_of(vec![(if is_and {
                    Expression::And
                } else {
                    Expression::Or
                })(both, self.0.place(parts[0]))])
            }
            "negated_command" => Expression::Not(self.all(&parts).into()),
            "test_command" | "binary_expression" | "unary_expression" => self.test(node, &parts),
            "if_statement" => self.branches(&parts)?,
            "for_statement" | "while_statement" | "c_style_for_statement" => {
                let since = self.0.written.len();
                let items = Vec::from_iter(
                    node.children_by_field_name("value", &mut node.walk())
                        .collect::<Vec<_>>()
                        .into_iter()
                        .map(|it| self.lower(it, None)),
                );
                let start = match node.child_by_field_name("variable") {
                    Some(name) => self.set(
                        self.0.name(Some(name)),
                        Expression::Each(Expression::list(items).into()),
                    ),
                    None => self.all(&parts[..parts.len().saturating_sub(1)]),
                };
                let body = Expression::Block(vec![start, self.field(node, "body")?]);
                self.0.repeated(since, body)
            }
            "case_statement" => {
                let subject = node.child_by_field_name("value")?;
                let arms = parts.iter().filter(|it| it.kind() == "case_item").map(|item| {
                    let patterns = Vec::from_iter(item.children_by_field_name("value", &mut item.walk()));
                    let is_plain = matches!(patterns[..], [only] if !self.0.text(only).contains(['*', '?', '[']));
                    let test = if is_plain { Expression::equal(self.lower(subject, None), self.lower(patterns[0], None)) } else { Expression::Data };
                    Expression::branch(test, self.all(&children(*item)[patterns.len()..]), Expression::Data, self.0.place(*patterns.first().unwrap_or(item)))
                });
                Expression::data_of(arms.collect())
            }
            "function_definition" => {
                let function = Function {
                    name: self.0.name(node.child_by_field_name("name")),
                    parameters: parameters(),
                    body: self.field(node, "body")?,
                    ..Function::default()
                };
                self.0.add(function);
                Expression::Data
            }
            "variable_assignment" => {
                let value = self.field(node, "value").unwrap_or(Expression::text(""));
                self.set(self.0.name(node.child_by_field_name("name")), value)
            }
            "subshell" | "command_substitution" => {
                Expression::Closure(Vec::new(), self.all(&parts).into())
            }
            "program"
            | "compound_statement"
            | "do_group"
            | "else_clause"
            | "declaration_command"
            | "variable_assignments"
            | "ERROR" => self.all(&parts),
            _ => return None,
        })
    }

    fn branches(&mut self, parts: &[Node]) -> Option<Expression> {
        let is_clause = |it: &Node| ["elif_clause", "else_clause"].contains(&it.kind());
        let (own, clauses) =
            parts.split_at(parts.iter().position(is_clause).unwrap_or(parts.len()));
        if clauses.len() > MAX_CLAUSES {
            let arms = parts.iter().map(|it| {
                Expression::branch(
                    Expression::Data,
                    self.lower(*it, None),
                    Expression::Data,
                    self.0.place(*it),
                )
            });
            return Some(Expression::data_of(arms.collect()));
        }
        let mut otherwise = Expression::Data;
        for parts in [own.to_vec()]
            .into_iter()
            .chain(clauses.iter().map(|it| {
                if it.kind() == "else_clause" {
                    vec![*it]
                } else {
                    children(*it)
                }
            }))
            .rev()
        {
            otherwise = match parts.split_first()? {
                (only, []) if only.kind() == "else_clause" => self.lower(*only, None),
                (test, body) => Expression::branch(
                    self.lower(*test, None),
                    self.all(body),
                    otherwise,
                    self.0.place(*test),
                ),
            };
        }
        Some(otherwise)
    }

    /// A here-document holds the rest of its line too.
    fn redirected(&mut self, parts: &[Node], input: Option<Expression>) -> Option<Expression> {
        let inner = Vec::from_iter(
            parts
                .iter()
                .filter(|it| it.kind() == "heredoc_redirect")
                .flat_map(|it| children(*it)),
        );
        let document = inner
            .iter()
            .find(|it| it.kind() == "heredoc_body")
            .map(|it| self.text_with_expansions(*it, it.byte_range()));
        let mut output = self.lower(*parts.first()?, document.or(input));
        for rest in inner
            .iter()
            .filter(|it| !it.kind().starts_with("heredoc") && it.kind() != "file_redirect")
        {
            output = if rest.kind() == "pipeline" {
                self.lower(*rest, Some(output))
            } else {
                Expression::data_of(vec![output, self.lower(*rest, None)])
            };
        }
        Some(output)
    }

    fn test(&mut self, node: Node, parts: &[Node]) -> Expression {
        let operator = self.0.name(node.child_by_field_name("operator"));
        let sides = Vec::from_iter(
            parts
                .iter()
                .filter(|it| it.kind() != "test_operator")
                .map(|it| self.lower(*it, None)),
        );
        let test = match (&*operator, <[Expression; 2]>::try_from(sides)) {
            // A chart often renders both sides.
            ("=" | "==" | "!=", Ok([Expression::Text(left), Expression::Text(right)]))
                if !right.contains('*') =>
            {
                Expression::Bool(left == right)
            }
            ("=" | "==" | "!=", Ok([left, right])) if !self.0.text(node).contains('*') => {
                Expression::equal(left, right)
            }
            ("&&" | "-a", Ok(both)) => Expression::And(both.into(), self.0.place(node)),
            ("||" | "-o", Ok(both)) => Expression::Or(both.into(), self.0.place(node)),
            ("" | "-n" | "-z" | "!", Err(one)) => Expression::Block(one),
            (_, sides) => return Expression::data_of(sides.map_or_else(|it| it, Vec::from)),
        };
        if ["!=", "-z", "!"].contains(&&*operator) {
            Expression::Not(test.into())
        } else {
            test
        }
    }

    fn command(&mut self, node: Node, input: Option<Expression>) -> Expression {
        let words =
            Vec::from_iter(children(node).into_iter().filter(|it| {
                it.kind() != "variable_assignment" && !it.kind().ends_with("redirect")
            }));
        let texts = Vec::from_iter(words.iter().map(|it| self.0.name(Some(*it))));
        match Vec::from_iter(texts.iter().map(Ustr::as_str))[..] {
            ["exit" | "return"] | ["exit" | "return", "0"] => {
                return Expression::Return(Expression::Data.into());
            }
            ["break" | "continue"] => return Expression::Skip,
            ["shift"] => {
                return Expression::data_of(
                    positions()
                        .zip(positions().skip(1))
                        .map(|(to, from)| self.0.assign(vec![to], Expression::name(&from)))
                        .collect(),
                );
            }
            ["read", ..] => {
                return Expression::data_of(
                    texts[1..]
                        .iter()
                        .map(|it| self.set(*it, Expression::Data))
                        .collect(),
                );
            }
            _ => {}
        }
        let mut arguments = Vec::from_iter(input.map(|it| (INPUT.into(), it)));
        for (word, text) in words.into_iter().zip(texts) {
            if ["$@", "${@}", "$*"].contains(&text.trim_matches('"')) {
                arguments.extend(positions().map(|it| (SPLIT.into(), Expression::name(&it))));
            } else {
                arguments.push((
                    Ustr::from(if text.starts_with('$') { SPLIT } else { "" }),
                    self.lower(word, None),
                ));
            }
        }
        Expression::Call(
            Call {
                callee: Expression::name(RUN),
                arguments,
                types: Vec::new(),
                at: self.0.place(node),
            }
            .into(),
        )
    }

    fn word(&mut self, node: Node) -> Expression {
        let (parts, text) = (children(node), self.0.name(Some(node)).as_str());
        match node.kind() {
            "word" | "number" | "extglob_pattern" | "regex" => {
                Expression::text(&text.replace('\\', ""))
            }
            "raw_string" => Expression::text(text.trim_matches('\'')),
            "string" => self.text_with_expansions(
                node,
                node.start_byte() + 1..node.end_byte().saturating_sub(1),
            ),
            "command_name" => self.all(&parts),
            "concatenation" => {
                Expression::Join(parts.iter().map(|it| self.lower(*it, None)).collect())
            }
            "simple_expansion" | "expansion" => match (
                parts.split_first(),
                &*self.0.name(node.child_by_field_name("operator")),
            ) {
                (Some((name, _)), "" | ":?" | "?") if name.kind() == "variable_name" => {
                    Expression::name(self.0.text(*name))
                }
                (Some((name, rest)), ":-" | "-" | ":=") => {
                    let default =
                        Expression::Join(rest.iter().map(|it| self.lower(*it, None)).collect());
                    Expression::Or(
                        [Expression::name(self.0.text(*name)), default].into(),
                        self.0.place(node),
                    )
                }
                _ => Expression::Data,
            },
            _ => Expression::data_of(vec![self.all(&parts)]),
        }
    }

    fn text_with_expansions(&mut self, node: Node, range: std::ops::Range<usize>) -> Expression {
        let (source, mut parts, mut start) = (self.0.source.clone(), Vec::new(), range.start);
        let literal =
            |start, end| Expression::text(source.text().get(start..end).unwrap_or_default());
        for expansion in children(node)
            .into_iter()
            .filter(|it| !it.kind().ends_with("content"))
        {
            parts.extend([
                literal(start, expansion.start_byte()),
                self.lower(expansion, None),
            ]);
            start = expansion.end_byte();
        }
        parts.push(literal(start, range.end));
        if parts.len() == 1 {
            parts.remove(0)
        } else {
            Expression::Join(parts)
        }
    }
}
