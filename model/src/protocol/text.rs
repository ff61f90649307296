//! Text with `$variables` in it.

use indexmap::IndexMap;
use rbacproof_source::yaml::Node;
use rbacproof_source::yaml::strict::scalar;
use rbacproof_source::{Diagnostic, Span};
use serde_json::Value;

use crate::names;

// Parameters are filled in while parsing. These three differ from tenant to tenant and from task
// to task, so they stay behind as private-use characters, which the parser accepts nowhere else.
const TENANT: char = '\u{F8F0}';
const OTHER_TENANT: char = '\u{F8F1}';
const RANDOM: char = '\u{F8F2}';

pub(super) const RESERVED: [(&str, char); 3] = [
    ("tenant", TENANT),
    ("otherTenant", OTHER_TENANT),
    ("random", RANDOM),
];

/// Text that may still hold `$tenant`, `$otherTenant` or `$random`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Text(String);

/// What the reserved variables stand for in one copy of a task.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scope<'a> {
    pub tenant: &'a str,
    pub other_tenant: &'a str,
    pub random: &'a str,
}

impl Text {
    pub(super) fn from_expanded(text: &str) -> Self {
        Self(text.to_owned())
    }

    /// `$someName` or `$someNamespace` in place of a lone `*`. Returns whether it was one.
    pub(crate) fn replace_star(&mut self, variable: &str) -> bool {
        let value = names::some(variable).filter(|_| self.0 == "*");
        value.map(|value| self.0 = value).is_some()
    }

    pub(super) fn expanded(&self) -> &str {
        &self.0
    }

    /// `self` followed by `$random`, as `generateName` makes a name.
    pub(super) fn with_random(&self) -> Self {
        Self(format!("{}{RANDOM}", self.0))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn has_tenant(&self) -> bool {
        self.0.contains(TENANT)
    }

    pub(super) fn has_random(&self) -> bool {
        self.0.contains(RANDOM)
    }

    pub(crate) fn has_other_tenant(&self) -> bool {
        self.0.contains(OTHER_TENANT)
    }

    /// Whether the text is `$tenant` and nothing else.
    pub(crate) fn is_tenant(&self) -> bool {
        self.0.chars().eq([TENANT])
    }

    pub(crate) fn fill(&self, scope: Scope<'_>) -> String {
        scope.fill(&self.0)
    }

    /// The text as the user wrote it, parameters aside.
    pub(crate) fn written(&self) -> String {
        self.fill(Scope {
            tenant: "$tenant",
            other_tenant: "$otherTenant",
            random: "$random",
        })
    }
}

impl Scope<'_> {
    fn fill(self, text: &str) -> String {
        text.replace(TENANT, self.tenant)
            .replace(OTHER_TENANT, self.other_tenant)
            .replace(RANDOM, self.random)
    }

    /// Fills every key and string of a body that [`Variables::json`] made.
    pub(crate) fn fill_json(self, value: &Value) -> Value {
        crate::api::call::map_text(value, &|text| self.fill(text))
    }
}

/// The variables that one place in a protocol may use.
#[derive(Clone, Copy)]
pub(super) struct Variables<'a> {
    params: &'a IndexMap<String, String>,
    random: bool,
    other_tenant: bool,
}

impl<'a> Variables<'a> {
    pub(super) fn new(params: &'a IndexMap<String, String>) -> Self {
        Self {
            params,
            random: false,
            other_tenant: false,
        }
    }

    pub(super) fn with_random(self) -> Self {
        Self {
            random: true,
            ..self
        }
    }

    pub(super) fn with_other_tenant(self) -> Self {
        Self {
            other_tenant: true,
            ..self
        }
    }

    pub(super) fn text(self, node: &Node) -> Result<Text, Diagnostic> {
        self.expand(scalar(node)?, node.span())
    }

    /// A node as JSON, with the variables in its keys and strings expanded.
    pub(super) fn json(self, node: &Node) -> Result<Value, Diagnostic> {
        if let Some(items) = node.as_seq() {
            items.iter().map(|item| self.json(item)).collect()
        } else if node.as_map().is_some() {
            rbacproof_source::yaml::strict::entries(node, "a mapping")?
                .iter()
                .map(|(key, value)| {
                    // No grant can name a generated object: the name is not known beforehand.
                    let grants = key.as_str() == Some("rules");
                    let inner = Self {
                        random: self.random && !grants,
                        ..self
                    };
                    Ok((self.text(key)?.0, inner.json(value)?))
                })
                .collect()
        } else if node.as_str().is_some() {
            Ok(Value::String(self.text(node)?.0))
        } else {
            Ok(node.to_json())
        }
    }

    /// Expands `$name` and `${name}`; `$$` is a dollar sign.
    pub(super) fn expand(self, written: &str, span: &Span) -> Result<Text, Diagnostic> {
        reject_placeholders(written).map_err(|error| error.at(span))?;
        let mut expanded = String::new();
        let mut rest = written;
        while let Some((before, after)) = rest.split_once('$') {
            expanded.push_str(before);
            if let Some(after) = after.strip_prefix('$') {
                expanded.push('$');
                rest = after;
                continue;
            }
            let braced = after
                .strip_prefix('{')
                .and_then(|inner| inner.split_once('}'));
            let (name, after) = braced.unwrap_or_else(|| {
                after.split_at(after.find(|c| !is_name_character(c)).unwrap_or(after.len()))
            });
            expanded.push_str(&self.value(name).map_err(|error| error.at(span))?);
            rest = after;
        }
        expanded.push_str(rest);
        Ok(Text(expanded))
    }

    fn value(self, name: &str) -> Result<String, Diagnostic> {
        match RESERVED.iter().find(|(reserved, _)| *reserved == name) {
            Some((_, RANDOM)) if !self.random => Err(Diagnostic::error("`$random` cannot be used here")
                .help("it stands in the name of an object, or in a `roleRef` or subject that refers to one")),
            Some((_, OTHER_TENANT)) if !self.other_tenant => {
                Err(Diagnostic::error("`$otherTenant` can only be used in an invariant"))
            }
            Some((_, placeholder)) => Ok(placeholder.to_string()),
            None if name.is_empty() => Err(Diagnostic::error("a `$` is not followed by a name")
                .help("write `$$` for a dollar sign")),
            // A parameter of that name comes first, as these are younger than the first release.
            None if self.other_tenant && !self.params.contains_key(name) && names::some(name).is_some() => {
                Err(Diagnostic::error(format!("`${name}` cannot be used in an invariant"))
                    .help("leave the name out to mean any, or use `$otherTenant`"))
            }
            None => self.params.get(name).cloned().or_else(|| names::some(name)).ok_or_else(|| {
                let known = self.params.keys().map(String::as_str).chain(["tenant", "random", "someName", "someNamespace"]);
                Diagnostic::error(format!("unknown parameter `${name}`"))
                    .label("not declared under `params`")
                    .suggest(name, known)
            }),
        }
    }
}

pub(super) fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

pub(super) fn reject_placeholders(text: &str) -> Result<(), Diagnostic> {
    match text
        .chars()
        .find(|c| RESERVED.iter().any(|(_, placeholder)| placeholder == c))
    {
        Some(found) => Err(Diagnostic::error(format!(
            "the private-use character U+{:X} cannot be used in a protocol",
            u32::from(found)
        ))),
        None => Ok(()),
    }
}
