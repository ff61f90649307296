//! The file in which findings are accepted.

use indexmap::IndexMap;
use rbacproof_rbac::yaml::{self, Node};
use rbacproof_rbac::{Diagnostic, Source, Span};

const SHAPE: &str = "write `accept: [{id: ID, reason: WHY}]`, with the id that the audit shows";

/// A finding that somebody has reviewed, and why it may stay.
#[derive(Clone, Debug)]
#[non_exhaustive]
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
        for document in yaml::parse(source)? {
            if let Some(key) = document.duplicate_key() {
                return Err(Diagnostic::error("this key is written twice").at(key.span()));
            }
            only_keys(&document, &["accept"])?;
            let Some(list) = document.get("accept").filter(|list| !list.is_null()) else {
                continue;
            };
            for entry in list.as_seq().ok_or_else(|| expected("a list", list))? {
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
        only_keys(entry, &["id", "reason"])?;
        let (id, span) = text(entry, "id")?;
        let (reason, _) = text(entry, "reason")?;
        Ok(Self {
            id: id.to_owned(),
            reason: reason.split_whitespace().collect::<Vec<_>>().join(" "),
            span: span.clone(),
        })
    }
}

fn only_keys(node: &Node, known: &[&str]) -> Result<(), Diagnostic> {
    for (key, _) in node.as_map().ok_or_else(|| expected("a mapping", node))? {
        let name = key.scalar_text().unwrap_or_default();
        if !known.contains(&name) {
            return Err(Diagnostic::error(format!("unknown key `{name}`"))
                .at(key.span())
                .suggest(name, known));
        }
    }
    Ok(())
}

fn text<'a>(entry: &'a Node, key: &str) -> Result<(&'a str, &'a Span), Diagnostic> {
    let absent = || {
        Diagnostic::error(format!("this entry has no `{key}`"))
            .at(entry.span())
            .help(SHAPE)
    };
    let node = entry.get(key).filter(|node| !node.is_null());
    let node = node.ok_or_else(absent)?;
    match node.scalar_text() {
        Some(text) if text.trim().is_empty() => Err(absent()),
        Some(text) => Ok((text, node.span())),
        None => Err(expected("text", node)),
    }
}

fn expected(what: &str, found: &Node) -> Diagnostic {
    Diagnostic::error(format!("expected {what}, found {}", found.describe()))
        .at(found.span())
        .help(SHAPE)
}
