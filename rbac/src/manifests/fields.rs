//! The fields of a Kubernetes object, read as the server reads them.
//!
//! Errors point at the value. For rbacproof's own files, see `yaml::strict`.

use rbacproof_source::Diagnostic;
use rbacproof_source::yaml::Node;

/// A mapping that may be absent. As under `kubectl apply`, a null field is an absent one.
#[derive(Clone, Copy)]
pub(super) struct Fields<'a>(Option<&'a Node>);

impl<'a> Fields<'a> {
    /// `what` names the node in an error: "a rule".
    pub(super) fn of(node: &'a Node, what: &str) -> Result<Self, Diagnostic> {
        if node.as_map().is_none() && !node.is_null() {
            return Err(mismatch(node, what, "a mapping"));
        }
        Ok(Self(Some(node)))
    }

    /// Rejects any field but the `known` ones, as the server's strict decoding does.
    pub(super) fn only(self, known: &[&str]) -> Result<Self, Diagnostic> {
        for (key, value) in self.entries() {
            if !known.contains(&&*key.json_key()) && !value.is_null() {
                return Err(unknown(key, known));
            }
        }
        Ok(self)
    }

    /// Places `diagnostic` at this mapping.
    pub(super) fn point_at(self, diagnostic: Diagnostic) -> Diagnostic {
        diagnostic.at_some(self.0.map(Node::span))
    }

    pub(super) fn entries(self) -> &'a [(Node, Node)] {
        self.0.and_then(Node::as_map).unwrap_or_default()
    }

    pub(super) fn get(self, key: &str) -> Option<&'a Node> {
        self.0?.get(key).filter(|node| !node.is_null())
    }

    pub(super) fn mapping(self, key: &str) -> Result<Self, Diagnostic> {
        match self.get(key) {
            Some(node) if node.as_map().is_none() => {
                Err(mismatch(node, &format!("`{key}`"), "a mapping"))
            }
            node => Ok(Self(node)),
        }
    }

    /// Empty if absent.
    pub(super) fn list(self, key: &str) -> Result<&'a [Node], Diagnostic> {
        let Some(node) = self.get(key) else {
            return Ok(&[]);
        };
        node.as_seq()
            .ok_or_else(|| mismatch(node, &format!("`{key}`"), "a list"))
    }

    /// The entries of a list of mappings.
    pub(super) fn mappings(self, key: &str) -> Result<Vec<Self>, Diagnostic> {
        let what = format!("each entry of `{key}`");
        self.list(key)?
            .iter()
            .map(|item| Self::of(item, &what))
            .collect()
    }

    /// Empty if absent.
    pub(super) fn text(self, key: &str) -> Result<&'a str, Diagnostic> {
        self.get(key)
            .map_or(Ok(""), |node| text(node, || format!("`{key}`")))
    }

    /// A null entry is the empty string.
    pub(super) fn strings(self, key: &str) -> Result<Vec<String>, Diagnostic> {
        let what = || format!("each entry of `{key}`");
        self.list(key)?
            .iter()
            .map(|item| Ok(text(item, what)?.into()))
            .collect()
    }
}

/// A string, or the empty string for null. `what` names the node in an error.
pub(super) fn text(node: &Node, what: impl FnOnce() -> String) -> Result<&str, Diagnostic> {
    node.as_str()
        .or(node.is_null().then_some(""))
        .ok_or_else(|| mismatch(node, &what(), "a string"))
}

pub(super) fn unknown(key: &Node, known: &[&str]) -> Diagnostic {
    let name = key.json_key();
    Diagnostic::error(format!("unknown field `{name}`"))
        .at(key.span())
        .suggest(&name, known)
}

pub(super) fn mismatch(node: &Node, what: &str, expected: &str) -> Diagnostic {
    let found = node.describe();
    let error =
        Diagnostic::error(format!("{what} must be {expected}, but is {found}")).at(node.span());
    match (expected, node.scalar_text()) {
        ("a list", Some(_)) => error.help("put the value in brackets: `[...]`"),
        ("a list", None) => error.help("start each entry with `- `"),
        ("a string", Some(written)) => error.help(format!("put it in quotes: \"{written}\"")),
        _ => error,
    }
}
