//! Lowers Rust's patterns: what they bind, and what they test.

use tree_sitter::Node;
use ustr::Ustr;

use super::{Lower, VARIANT, kebab_case};
use crate::flow::lower::children;
use crate::flow::tree::{Expression, Fate};

/// A `match` with more arms would nest too deeply, so they then stand side by side.
const MAX_NESTED: usize = 32;

/// What patterns are matched against.
pub(super) struct Subject {
    /// The variable that holds it.
    name: Ustr,
    /// Whether `Ok` says that an environment variable is set. Any other result may be an error at any time.
    is_variable: bool,
}

impl Lower {
    pub(super) fn names_in(&self, pattern: Node) -> Vec<Ustr> {
        let (mut names, mut left) = (Vec::new(), vec![pattern]);
        while let Some(node) = left.pop() {
            match node.kind() {
                "identifier" | "shorthand_field_identifier"
                    if !self.text(node).starts_with(char::is_uppercase) =>
                {
                    names.push(self.name(Some(node)))
                }
                "scoped_identifier" | "scoped_type_identifier" => {}
                _ => left.extend(children(node)),
            }
        }
        names
    }

    fn hold(node: Node, value: Expression, is_variable: bool) -> (Expression, Subject) {
        let name = format!("%{}-{}", node.start_byte(), node.end_byte()).into();
        (
            Expression::Declare(vec![name], None, value.into()),
            Subject { name, is_variable },
        )
    }

    pub(super) fn subject(&mut self, node: Node) -> (Expression, Subject) {
        Self::hold(node, self.lower(node), self.text(node).contains("env::var"))
    }

    pub(super) fn bind(&mut self, pattern: Node, value: Expression) -> Expression {
        let (start, subject) = Self::hold(pattern, value, false);
        Expression::data_of(
            [start]
                .into_iter()
                .chain(self.matched(pattern, &subject).0)
                .collect(),
        )
    }

    /// The declarations of a pattern's names, and its test.
    pub(super) fn matched(
        &mut self,
        pattern: Node,
        subject: &Subject,
    ) -> (Vec<Expression>, Expression) {
        if !self.enter(pattern) {
            return Default::default();
        }
        let (value, at, parts) = (
            || Expression::name(&subject.name),
            self.place(pattern),
            children(pattern),
        );
        let unknown = |lower: &Self| {
            vec![Expression::Declare(
                lower.names_in(pattern),
                None,
                Expression::Data.into(),
            )]
        };
        let name = pattern
            .child_by_field_name("type")
            .or(Some(pattern))
            .map(|it| {
                self.text(it)
                    .rsplit("::")
                    .next()
                    .unwrap_or_default()
                    .to_owned()
            })
            .unwrap_or_default();
        let absent = || Expression::Not(Expression::IsPresent(value().into()).into());
        let result = match (pattern.kind(), &*name, &parts[..]) {
            (_, "None", _) => (Vec::new(), absent()),
            (_, "_", _) => (Vec::new(), Expression::Bool(true)),
            ("identifier", ..) if !name.starts_with(char::is_uppercase) => (
                vec![Expression::Declare(
                    self.names_in(pattern),
                    None,
                    value().into(),
                )],
                Expression::Bool(true),
            ),
            ("mut_pattern" | "ref_pattern" | "reference_pattern", _, [.., inner]) => {
                self.matched(*inner, subject)
            }
            ("string_literal" | "boolean_literal", ..) => {
                (Vec::new(), Expression::equal(value(), self.lower(pattern)))
            }
            ("or_pattern", ..) => {
                let tests = Vec::from_iter(parts.iter().map(|it| self.matched(*it, subject).1));
                (
                    unknown(self),
                    tests
                        .into_iter()
                        .reduce(|any, next| Expression::Or([any, next].into(), at))
                        .unwrap_or_default(),
                )
            }
            ("tuple_struct_pattern", "Some" | "Ok", [_, inner]) => {
                let (names, test) = self.matched(*inner, subject);
                let outer = if name == "Some" || subject.is_variable {
                    Expression::IsPresent(value().into())
                } else {
                    Expression::Data
                };
                (names, Expression::And([outer, test].into(), at))
            }
            ("tuple_struct_pattern", "Some" | "Ok", _) => (
                Vec::new(),
                if name == "Some" || subject.is_variable {
                    Expression::IsPresent(value().into())
                } else {
                    Expression::Data
                },
            ),
            // The events of kube's `finalizer`.
            ("tuple_struct_pattern", "Apply" | "Cleanup", [_, inner]) => {
                (self.matched(*inner, subject).0, Expression::Data)
            }
            ("tuple_struct_pattern", "Err", _) => (
                unknown(self),
                if subject.is_variable {
                    absent()
                } else {
                    Expression::Data
                },
            ),
            ("tuple_pattern", ..) => {
                let positions = pattern
                    .children(&mut pattern.walk())
                    .filter(|it| !["(", ")", ","].contains(&it.kind()))
                    .collect::<Vec<_>>();
                let (mut names, mut all) = (Vec::new(), Expression::Bool(true));
                if positions
                    .iter()
                    .any(|it| it.kind() == "remaining_field_pattern")
                {
                    (names, all) = (unknown(self), Expression::Data);
                }
                for (index, part) in positions
                    .iter()
                    .enumerate()
                    .take_while(|(_, it)| it.kind() != "remaining_field_pattern")
                {
                    let member =
                        || Expression::Member(value().into(), index.to_string().into(), at);
                    let (start, inner) = Self::hold(*part, member(), false);
                    let (own, test) = self.matched(*part, &inner);
                    names.extend([start].into_iter().chain(own));
                    all = Expression::And(
                        [
                            all,
                            Expression::Block(vec![Self::hold(*part, member(), false).0, test]),
                        ]
                        .into(),
                        self.place(*part),
                    );
                }
                (names, all)
            }
            (
                "struct_pattern" | "tuple_struct_pattern" | "scoped_identifier" | "identifier",
                ..,
            ) => {
                let mut names = unknown(self);
                for field in parts.iter().filter(|it| {
                    it.kind() == "field_pattern" && !self.text(parts[0]).contains("::")
                }) {
                    let member = Expression::Member(
                        value().into(),
                        self.name(field.child_by_field_name("name")),
                        at,
                    );
                    names.push(Expression::Declare(
                        self.names_in(*field),
                        None,
                        member.into(),
                    ));
                }
                (
                    names,
                    Expression::call(
                        Expression::name(VARIANT),
                        vec![value(), Expression::text(&kebab_case(&name))],
                        at,
                    ),
                )
            }
            _ => (unknown(self), Expression::Data),
        };
        self.leave();
        result
    }

    pub(super) fn choice(&mut self, node: Node) -> Option<Expression> {
        let value = node.child_by_field_name("value")?;
        let (start, subject) = self.subject(value);
        let (mut arms, mut fate) = (Vec::new(), Fate::PassedOn);
        for (arm, _) in self.attributed(node.child_by_field_name("body")?) {
            let Some(head) = arm.child_by_field_name("pattern") else {
                continue;
            };
            let (mut parts, mut test) = self.matched(head.child(0)?, &subject);
            if let Some(condition) = head.child_by_field_name("condition") {
                test = Expression::And([test, self.lower(condition)].into(), self.place(head));
            }
            if self.text(head).starts_with("Err") && !self.text(head).contains("40")
                || self.text(head).contains("403")
            {
                fate = fate.max(self.fate(arm));
            }
            parts.push(test);
            arms.push((
                Expression::Block(parts),
                self.field(arm, "value"),
                self.place(head),
            ));
        }
        let scoped = |(test, then, at), otherwise| {
            Expression::Scope(Expression::branch(test, then, otherwise, at).into())
        };
        let whole = if arms.len() > MAX_NESTED {
            Expression::data_of(
                arms.into_iter()
                    .map(|arm| scoped(arm, Expression::Data))
                    .collect(),
            )
        } else {
            // One arm is sure to match.
            arms.into_iter()
                .rfold(Expression::Skip, |otherwise, arm| scoped(arm, otherwise))
        };
        Some(Expression::Scope(
            Expression::Block(vec![Expression::Caught(fate, start.into()), whole]).into(),
        ))
    }

    /// What an arm or an `if let` that has an error does with it.
    pub(super) fn fate(&self, handler: Node) -> Fate {
        let body = handler
            .child_by_field_name("consequence")
            .or(handler.child_by_field_name("value"))
            .unwrap_or(handler);
        let head = &self.text(handler)[..body.start_byte() - handler.start_byte()];
        match ["Err(", "?", "bail!", "panic!", "exit("]
            .iter()
            .any(|it| self.text(body).contains(it))
        {
            true => Fate::PassedOn,
            false if head.contains("403") || head.contains("is_forbidden") => Fate::Expected,
            false => Fate::Dropped,
        }
    }
}
