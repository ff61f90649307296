//! Values as strings, for what must parse them: a URL, a command line or a manifest.

use serde_json::Value as Json;
use ustr::Ustr;

use super::{Atom, Machine, Value};
use crate::conditions::{Guard, Term, TermId};
use crate::table::Id;

/// A part that is no constant is spelt as the number of its term, between these private characters.
const OPEN: char = '\u{e000}';
const CLOSE: char = '\u{e001}';

/// The spelling of what is not known.
pub(crate) const UNKNOWN: &str = "\u{e000}\u{e001}";

pub(crate) fn is_constant(text: &str) -> bool {
    !text.contains(OPEN)
}

impl Machine<'_> {
    pub(crate) fn spelt(&self, value: &Value) -> Vec<(String, Guard)> {
        let spell = |term: TermId| match self.circuit.terms[term] {
            Term::Text(text) => text.replace([OPEN, CLOSE], ""),
            Term::Int(number) => number.to_string(),
            _ => format!("{OPEN}{}{CLOSE}", term.index()),
        };
        let of_atom = |(atom, guard)| match atom {
            Atom::Term(term) => (self.pieces(term).into_iter().map(spell).collect(), guard),
            _ => (UNKNOWN.to_owned(), guard),
        };
        value.cases().map(of_atom).collect()
    }

    /// The value that a part of a spelling stands for.
    pub(crate) fn unspelt(&mut self, text: &str) -> Value {
        let mut whole = self.text("");
        for (index, part) in text.split([OPEN, CLOSE]).enumerate() {
            let part = match (index % 2, part.parse()) {
                (0, _) => self.text(part),
                (_, Ok(term)) if term < self.circuit.terms.len() => {
                    Atom::Term(TermId::new(term)).into()
                }
                _ => Value::data(),
            };
            whole = self.concatenate(&whole, &part);
        }
        whole
    }

    pub(crate) fn of_json(&mut self, json: &Json) -> Value {
        let entries = match json {
            Json::String(text) => return self.unspelt(text),
            Json::Array(items) => {
                Vec::from_iter(items.iter().map(|it| (Ustr::default(), self.of_json(it))))
            }
            Json::Object(fields) => Vec::from_iter(
                fields
                    .iter()
                    .map(|(key, it)| (key.as_str().into(), self.of_json(it))),
            ),
            _ => Vec::new(),
        };
        self.record(entries)
    }

    /// Fills each `{}` or `{name}` of a template with what `values` gives for that name.
    pub(crate) fn formatted(
        &mut self,
        template: &str,
        mut values: impl FnMut(&mut Self, &str) -> Value,
    ) -> Value {
        let (mut whole, mut rest) = (self.text(""), template);
        while let Some((before, (inside, after))) = rest
            .split_once('{')
            .and_then(|(before, it)| Some((before, it.split_once('}')?)))
        {
            for part in [
                self.text(before),
                values(self, inside.split(':').next().unwrap_or(inside)),
            ] {
                whole = self.concatenate(&whole, &part);
            }
            rest = after;
        }
        let end = self.text(rest);
        self.concatenate(&whole, &end)
    }
}
