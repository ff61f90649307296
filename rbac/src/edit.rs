//! Changes to manifests that leave every other byte as it is.
//!
//! A change is stated as the object that is wanted. The [`Editor`] compares that with the object
//! that is written, and touches only the values that differ.
//!
//! ```
//! use rbacproof_rbac::edit::{Editor, Revision};
//! use rbacproof_rbac::{Manifests, Source};
//!
//! let text = "apiVersion: rbac.authorization.k8s.io/v1
//! kind: ClusterRole
//! metadata: {name: reader}
//! rules:
//! - {apiGroups: [''], resources: ['pod'], verbs: [get]} # for the status page
//! ";
//! let manifests = Manifests::from_sources([Source::new("role.yaml", text)], None)?;
//! let written = &manifests.rbac()[0];
//! let mut wanted = written.clone();
//! wanted.rules[0].resources[0] = "pods".into();
//!
//! let edits = Editor::default().rewrite(written, &wanted.into()).unwrap();
//! assert_eq!(Revision::of(edits)[0].text(), text.replace("'pod'", "'pods'"));
//! # Ok::<(), rbacproof_rbac::Diagnostic>(())
//! ```

mod revision;
mod splice;
mod written;

use std::ops::Range;
use std::rc::Rc;

use rbacproof_source::Span;
use serde_json::Value;

use crate::Object;
use crate::manifests::document_ranges;
pub use rbacproof_source::yaml::write::comment;
use rbacproof_source::yaml::{Loader, Node, write};
pub use revision::{Hunk, Revision};
use splice::Splicer;
pub use written::WrittenRule;

/// New text for a stretch of a source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    span: Span,
    text: String,
}

impl Edit {
    /// `text` has `\n` for a line break, and gets the source's own.
    fn new(within: &Span, range: Range<usize>, text: &str) -> Self {
        let source = within.source();
        let first_line = source.text().split_inclusive('\n').next();
        let is_crlf = first_line.is_some_and(|line| line.ends_with("\r\n"));
        Self {
            span: source.span(range),
            text: text.replace('\n', if is_crlf { "\r\n" } else { "\n" }),
        }
    }
}

/// The edits that add items to a list of a document, which has some already.
pub fn append(document: &Node, list: &Node, items: &[Value]) -> Option<Vec<Edit>> {
    let mut splicer = Splicer::new(document);
    splicer.push(list, items)?;
    Some(splicer.finish())
}

/// An object to be written, with comments on its rules.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Draft {
    /// The object.
    pub object: Object,
    /// The comments above each rule, by index. May be shorter than the rules.
    pub comments: Vec<Vec<String>>,
}

impl From<Object> for Draft {
    fn from(object: Object) -> Self {
        Self {
            object,
            comments: Vec::new(),
        }
    }
}

impl Draft {
    /// The object as one YAML document.
    pub fn to_yaml(&self) -> String {
        write::block(&self.to_value(), 0) + "\n"
    }

    fn to_value(&self) -> Value {
        let mut value = self.object.to_json();
        let rules = value.get_mut("rules").and_then(Value::as_array_mut);
        for (rule, comments) in rules.into_iter().flatten().zip(&self.comments) {
            rule[write::COMMENTS] = comments.clone().into();
        }
        value
    }
}

/// Works out edits. It keeps the documents that it has parsed.
#[derive(Default)]
pub struct Editor {
    documents: Vec<Rc<Document>>,
}

struct Document {
    /// All its text, with the comments around its content.
    extent: Span,
    root: Node,
}

impl Editor {
    /// The edits that turn an object of the manifests into `wanted`.
    ///
    /// There are none if the object has no text of its own, or shares the part that would change
    /// with another through an alias.
    pub fn rewrite(&mut self, written: &Object, wanted: &Draft) -> Option<Vec<Edit>> {
        let span = written.origin.object.as_ref()?;
        let document = self.editable(span)?;
        let node = document.mapping_at(span)?;
        let mut splicer = Splicer::new(&document.root);
        let (old, new) = (written.to_json(), wanted.to_value());
        // In an operator's bundle, only the rules are written as they are in a role.
        let differs = |key| old.get(key) != new.get(key);
        if node.get("metadata").is_none() && (differs("kind") || differs("metadata")) {
            return None;
        }
        splicer.change(node, &old, &new)?;
        Some(splicer.finish())
    }

    /// The edits that add objects after the document that holds `neighbour`.
    pub fn insert(&mut self, neighbour: &Span, drafts: &[Draft]) -> Option<Vec<Edit>> {
        let document = self.editable(neighbour)?;
        let Document { extent, root } = &*document;
        root.scalar_text().is_none().then_some(())?;
        let values: Vec<_> = drafts.iter().map(Draft::to_value).collect();
        let whole = extent.source().text();
        let end = extent.range().end;
        let is_json = !whole.contains("\n---")
            && serde_json::from_str::<serde::de::IgnoredAny>(extent.text()).is_ok();
        let list = root.as_seq().map(|_| root).or(root.get("items"));
        let is_untyped = root
            .get("kind")
            .is_none_or(|kind| kind.as_str() == Some("List"));
        let text = match list {
            Some(list) if is_json && is_untyped => return append(root, list, &values),
            _ if is_json => {
                let texts = values.iter().map(|value| write::json(value, 0));
                texts.flat_map(|text| ["\n".to_owned(), text]).collect()
            }
            _ => {
                let line_break = if whole[..end].ends_with('\n') {
                    ""
                } else {
                    "\n"
                };
                let documents = drafts.iter().map(|draft| draft.to_yaml());
                documents.fold(line_break.to_owned(), |text, yaml| text + "---\n" + &yaml)
            }
        };
        Some(vec![Edit::new(extent, end..end, &text)])
    }

    /// Where the value at `path` in an object is written, or else the nearest one around it.
    pub(crate) fn locate(&mut self, object: &Object, path: &[String]) -> Option<Span> {
        let span = object.origin.object.as_ref()?;
        let document = self.document(span);
        let Some(mut node) = document.as_ref().and_then(|found| found.mapping_at(span)) else {
            return Some(span.clone());
        };
        let mut place = span;
        for step in path {
            let item = || node.as_seq()?.get(step.parse::<usize>().ok()?);
            (place, node) = match (node.entry(step), item()) {
                // A block starts on the line below its key, which says more.
                (Some((key, value)), _) if key.span().line() < value.span().line() => {
                    (key.span(), value)
                }
                (Some((_, value)), _) | (_, Some(value)) => (value.span(), value),
                _ => break,
            };
        }
        Some(place.clone())
    }

    /// An edit to rendered text would not fit the template that it is named after.
    fn editable(&mut self, span: &Span) -> Option<Rc<Document>> {
        self.document(span).filter(|_| !span.source().is_rendered())
    }

    fn document(&mut self, span: &Span) -> Option<Rc<Document>> {
        let (source, start) = (span.source(), span.range().start);
        let holds = |document: &&Rc<Document>| {
            document.extent.source() == source && document.extent.range().contains(&start)
        };
        if let Some(known) = self.documents.iter().find(holds) {
            return Some(Rc::clone(known));
        }
        let mut ranges = document_ranges(source).ok()?.into_iter();
        let range = ranges.find(|range| range.contains(&start))?;
        let nodes = Loader::default().load(source, range.clone()).ok()?;
        self.documents.push(Rc::new(Document {
            extent: source.span(range),
            root: nodes.into_iter().next()?,
        }));
        self.documents.last().cloned()
    }
}

impl Document {
    fn mapping_at(&self, span: &Span) -> Option<&Node> {
        let mut found = None;
        self.root.walk(&mut |node| {
            if node.span() == span && node.as_map().is_some() {
                found = Some(node);
            }
        });
        found
    }
}
