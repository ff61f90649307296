//! The file in which findings are accepted.

use indexmap::IndexMap;
use rbacproof_rbac::edit::{self, Revision};
use rbacproof_source::yaml::strict::{self, Fields};
use rbacproof_source::yaml::{self, Node};
use rbacproof_source::{Diagnostic, Source, Span};
use serde_json::json;

const UNREVIEWED: &str = "Not reviewed yet";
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

    /// An acceptance whose reason is yet to be given.
    pub(crate) fn unreviewed(id: &str) -> Self {
        Self {
            id: id.to_owned(),
            reason: UNREVIEWED.to_owned(),
            span: Source::new("<new>", "").span(0..0),
        }
    }

    /// The text of an accept file with further ids, whose reasons are yet to be given. All that it has stays.
    ///
    /// # Errors
    ///
    /// If it does not parse, or its list cannot be added to.
    pub fn added_to(file: &Source, ids: &[String]) -> Result<String, Diagnostic> {
        let entries = Vec::from_iter(ids.iter().map(|id| json!({"id": id, "reason": UNREVIEWED})));
        let documents = yaml::parse(file)?;
        let lists = documents
            .iter()
            .filter_map(|it| Some((it, it.get("accept")?)));
        let Some((document, list)) = lists
            .into_iter()
            .rfind(|(_, list)| list.as_seq().is_some_and(|it| !it.is_empty()))
        else {
            let comments = file
                .text()
                .lines()
                .filter(|line| line.trim_start().starts_with('#'));
            return Ok(String::from_iter(comments.map(|line| format!("{line}\n")))
                + &yaml::write::entry("accept", &entries.into(), 0)
                + "\n");
        };
        let edits = edit::append(document, list, &entries).ok_or_else(|| {
            Diagnostic::error("nothing can be added to this list").at(list.span())
        })?;
        Ok(Revision::of(edits)
            .pop()
            .map_or_else(|| file.text().to_owned(), |it| it.text()))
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
