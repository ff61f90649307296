//! The whole of an object as it is written.
//!
//! A tree takes many times the memory of its text, and few are ever needed. So a document is parsed
//! again when one of its bodies is first asked for.

use std::fmt;
use std::sync::{Arc, OnceLock};

use rbacproof_source::Span;
use rbacproof_source::yaml::{Loader, Node};
use rustc_hash::FxHashMap;

/// A document, and its objects by the offset at which each starts.
#[derive(Clone)]
pub(super) struct Document(Arc<(Span, OnceLock<FxHashMap<usize, Node>>)>);

impl Document {
    pub(super) fn new(extent: Span) -> Self {
        Self(Arc::new((extent, OnceLock::new())))
    }

    pub(super) fn object_at(&self, offset: usize) -> Option<&Node> {
        let (extent, objects) = &*self.0;
        let parse = || {
            let mut objects = FxHashMap::default();
            let roots = Loader::default().load(extent.source(), extent.range());
            (roots.iter().flatten()).for_each(|root| gather(root, &mut objects));
            objects
        };
        objects.get_or_init(parse).get(&offset)
    }
}

fn gather(node: &Node, objects: &mut FxHashMap<usize, Node>) {
    let kind = node.get("kind").and_then(Node::as_str).unwrap_or_default();
    let list = node.get("items").filter(|_| kind.ends_with("List"));
    match list.unwrap_or(node).as_seq() {
        Some(items) => items.iter().for_each(|item| gather(item, objects)),
        None => drop(objects.insert(node.span().range().start, node.clone())),
    }
}

// The contents are left out because they may be a Secret's.
impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.0.fmt(f)
    }
}
