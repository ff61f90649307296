//! Lowers the inside of macros, which tree-sitter leaves as tokens. It is parsed again, as a list or as a block.

use rbacproof_source::Source;
use tree_sitter::Node;

use super::{FORMAT, Lower};
use crate::flow::lower::{children, parse};
use crate::flow::tree::Expression;

/// Macros that are nested more deeply in the text of another are left out, since each level is parsed again.
const MAX_NESTING: usize = 8;

const FAILING: [&str; 5] = ["bail", "panic", "unreachable", "todo", "unimplemented"];

/// The common macros that only print or compare their arguments, and are not worth parsing.
#[rustfmt::skip]
const ONLY_READING: [&str; 15] = [
    "trace", "debug", "info", "warn", "error", "println", "eprintln", "write", "writeln", "anyhow", "ensure", "matches", "json", "env", "include_str",
];

impl Lower {
    pub(super) fn invocation(&mut self, node: Node) -> Expression {
        let name = self.name(node.child_by_field_name("macro"));
        let name = name.rsplit("::").next().unwrap_or_default();
        let Some(tokens) = children(node).pop() else {
            return Expression::Data;
        };
        let only_reads = ONLY_READING.contains(&name)
            || FAILING.contains(&name)
            || name.contains("assert")
            || name.ends_with("span");
        let is_worth_it = !only_reads || self.text(tokens).contains(".await");
        let mut parts = if is_worth_it {
            self.parsed(tokens, name.contains("select"))
        } else {
            Vec::new()
        };
        match name {
            _ if FAILING.contains(&name) => Expression::Fail(Expression::data_of(parts).into()),
            "vec" => Expression::list(parts),
            "format" => Expression::call(Expression::name(FORMAT), parts, self.place(node)),
            "pin" => parts.pop().unwrap_or_default(),
            _ => Expression::data_of(parts),
        }
    }

    /// The arms of `select!` become statements. Every byte keeps its position.
    fn parsed(&mut self, tokens: Node, has_arms: bool) -> Vec<Expression> {
        let (mut inside, start) = (self.text(tokens).to_owned(), tokens.start_byte());
        if inside.len() < 2 || !inside.ends_with([')', ']', '}']) || self.nesting == MAX_NESTING {
            return Vec::new();
        }
        if has_arms {
            let mut cursor = tokens.walk();
            let gaps = tokens
                .children(&mut cursor)
                .filter(|it| ["=>", ",", "="].contains(&self.text(*it)));
            gaps.for_each(|it| {
                inside.replace_range(
                    it.start_byte() - start..it.end_byte() - start,
                    &";".repeat(it.byte_range().len()),
                )
            });
        }
        let [open, close] = if has_arms { ['{', '}'] } else { ['[', ']'] };
        let text = format!("{open}{}{close};", &inside[1..inside.len() - 1]);
        let Some(tree) = parse(tree_sitter_rust::LANGUAGE, &text) else {
            return Vec::new();
        };
        let outer = (
            std::mem::replace(&mut self.source, Source::new("", text)),
            self.offset,
        );
        (self.offset, self.nesting) = (self.offset + start, self.nesting + 1);
        let root = tree.root_node();
        let whole = root
            .named_child(0)
            .filter(|_| !root.has_error())
            .and_then(|it| it.named_child(0))
            .unwrap_or(root);
        let parts = self.all(whole);
        (self.source, self.offset, self.nesting) = (outer.0, outer.1, self.nesting - 1);
        // Only one arm is taken, so none may end the others.
        let at = self.place(tokens);
        parts
            .into_iter()
            .map(|it| {
                if has_arms {
                    Expression::branch(Expression::Data, it, Expression::Data, at)
                } else {
                    it
                }
            })
            .collect()
    }
}
