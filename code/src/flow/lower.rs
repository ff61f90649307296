//! What lowering has in common in every language.

use rbacproof_source::Source;
use tree_sitter::{Node, Parser, Tree};
use ustr::Ustr;

use super::tree::{Expression, File, Function, Place};

/// Deeper nesting is not read, so that no stack overflows.
const MAX_DEPTH: usize = 200;

/// A longer string is data.
const MAX_TEXT: usize = 200;

pub(crate) fn parse(language: impl Into<tree_sitter::Language>, text: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&language.into()).ok()?;
    parser.parse(text, None)
}

/// The named children of a node, but for comments.
pub(crate) fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk())
        .filter(|it| !it.is_extra() || it.is_error())
        .collect()
}

pub(crate) fn constant(text: &str) -> Expression {
    if text.len() > MAX_TEXT {
        Expression::Data
    } else {
        Expression::text(text)
    }
}

/// A file that is being lowered.
pub(crate) struct Lowering {
    pub file: File,
    pub number: u32,
    /// What is parsed: the file, or the inside of a macro. `offset` is where that lies in the file.
    pub source: Source,
    pub offset: usize,
    /// The variables that have been written so far.
    pub written: Vec<Ustr>,
    depth: usize,
}

impl Lowering {
    pub(crate) fn new(source: &Source, number: usize) -> Self {
        let file = File {
            source: source.clone(),
            functions: vec![Function::default()],
            classes: Vec::new(),
            bases: Vec::new(),
            uses: Vec::new(),
            test_modules: Vec::new(),
            likely_calls: Vec::new(),
            unread: None,
        };
        Self {
            file,
            number: number as u32,
            source: source.clone(),
            offset: 0,
            written: Vec::new(),
            depth: 0,
        }
    }

    pub(crate) fn text(&self, node: Node) -> &str {
        self.source
            .text()
            .get(node.byte_range())
            .unwrap_or_default()
    }

    pub(crate) fn name(&self, node: Option<Node>) -> Ustr {
        node.map(|it| self.text(it).into()).unwrap_or_default()
    }

    pub(crate) fn place(&self, node: Node) -> Place {
        let [start, end] = [node.start_byte(), node.end_byte()].map(|it| (it + self.offset) as u32);
        Place {
            file: self.number,
            start,
            end,
        }
    }

    /// Goes one level down, unless that is too deep. [`Self::leave`] comes back.
    pub(crate) fn enter(&mut self, node: Node) -> bool {
        let has_room = self.depth < MAX_DEPTH;
        // The inside of a macro need not be Rust.
        if !has_room || node.is_error() && self.offset == 0 {
            self.file.unread = self.file.unread.or(Some(self.place(node)));
        }
        self.depth += usize::from(has_room);
        has_room
    }

    pub(crate) fn leave(&mut self) {
        self.depth -= 1;
    }

    pub(crate) fn assign(&mut self, names: Vec<Ustr>, value: Expression) -> Expression {
        self.written.extend(&names);
        Expression::Assign(names, value.into())
    }

    /// A loop whose body was lowered since `written` had this length.
    pub(crate) fn repeated(&self, since: usize, body: Expression) -> Expression {
        Expression::Loop(self.written[since..].to_vec(), body.into())
    }

    pub(crate) fn add(&mut self, function: Function) -> u32 {
        self.file.functions.push(function);
        self.file.functions.len() as u32 - 1
    }
}
