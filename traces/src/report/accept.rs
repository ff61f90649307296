//! The file in which findings are accepted.

use indexmap::IndexMap;
use rbacproof_source::yaml::strict::{self, Fields};
use rbacproof_source::yaml::{self, Node};
use rbacproof_source::{Diagnostic, Source, Span};

const SHAPE: &str = "write `accept: [{id: ID, reason: WHY}]`, with the id that the report shows";

/// A finding that somebody has reviewed, and why it may stay.
#[derive(Clone, Debug)]
pub struct Acceptance {
    /// The finding's id.
    pub id: String,
    /// Why it may stay.
    pub reason: String,
    /// Where the id is written.
    pub span: Span,
}

impl Acceptance {
    /// Reads a file of the form `accept: [{id: ID, reason: WHY}]`. It may be empty.
    ///
    /// # Errors
    ///
    /// If it has another form, if an entry gives no reason, or if an id is there twice.
    pub fn parse(source: &Source) -> Result<Vec<Self>, Diagnostic> {
        let mut all: IndexMap<String, Self> = IndexMap::new();
        for document in yaml::parse(source)?.chunks(1) {
            let file = Fields::of_file(source, document, "a mapping", &["accept"])?;
            let list = file.node().get("accept").filter(|list| !list.is_null());
            for entry in list.map(strict::list).transpose()?.unwrap_or_default() {
                let entry = Self::read(entry)?;
                if let Some(first) = all.get(&entry.id) {
                    return Err(Diagnostic::error("this finding is accepted twice")
                        .at(&entry.span)
                        .help(format!("the other entry is at {}", first.span)));
                }
                all.insert(entry.id.clone(), entry);
            }
        }
        Ok(all.into_values().collect())
    }

    fn read(entry: &Node) -> Result<Self, Diagnostic> {
        Fields::new(entry, "a mapping", &["id", "reason"])?;
        let (id, span) = text(entry, "id")?;
        let (reason, _) = text(entry, "reason")?;
        Ok(Self {
            id: id.to_owned(),
            reason: reason.split_whitespace().collect::<Vec<_>>().join(" "),
            span: span.clone(),
        })
    }
}

/// The value of a key that must not be absent or blank.
fn text<'a>(entry: &'a Node, key: &str) -> Result<(&'a str, &'a Span), Diagnostic> {
    let is_blank = |node: &Node| node.scalar_text().is_some_and(|it| it.trim().is_empty());
    match entry.get(key) {
        Some(node) if !node.is_null() && !is_blank(node) => {
            Ok((strict::scalar(node)?, node.span()))
        }
        _ => Err(Diagnostic::error(format!("this entry has no `{key}`"))
            .at(entry.span())
            .help(SHAPE)),
    }
}
