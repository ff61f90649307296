//! The namespaces and names in a program's calls, and how one install spells them.

use super::launch::Settings;
use super::{Conditions, Guard, Launch, Operation, Term, TermId};
use crate::table::id;

id! {
    /// The kind of object that an event is about. [`Needs::subject`](crate::Needs::subject) has it.
    pub SubjectId
}

/// How the source computes a namespace or a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NameExpression(pub(crate) TermId);

/// What a namespace or a name may be, each with when it is. With none, it is not known.
pub type Alternatives = Vec<(NameExpression, Guard)>;

/// A part of a namespace or of a name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Piece {
    /// A constant, or a setting that the install gives.
    Text(String),
    /// The namespace of an event's object.
    Namespace(SubjectId),
    /// The name of an event's object.
    Name(SubjectId),
    /// A field of a `spec` that names a namespace.
    SpecField,
    /// A random suffix.
    Random,
}

/// Spells names with the settings of one install.
pub struct Speller<'a> {
    conditions: &'a Conditions,
    settings: Settings<'a>,
}

impl Conditions {
    /// A speller for the install that starts the program like this.
    pub fn speller<'a>(&'a self, launch: &'a Launch) -> Speller<'a> {
        Speller {
            conditions: self,
            settings: Settings::new(launch, &self.terms),
        }
    }
}

impl Speller<'_> {
    /// Each value of an expression, if they are known. A loop over a setting has several.
    /// The empty string has no piece.
    pub fn spell(&mut self, name: NameExpression) -> Option<Vec<Vec<Piece>>> {
        let piece = match self.conditions.terms[name.0] {
            Term::Namespace(subject) => Piece::Namespace(subject),
            Term::Name(subject) => Piece::Name(subject),
            Term::SpecField => Piece::SpecField,
            Term::Random => Piece::Random,
            Term::Apply(Operation::Concatenate, left, right) => {
                let starts = self.spell(NameExpression(left))?;
                let ends = self.spell(NameExpression(right))?;
                let all = (starts.iter()).flat_map(|start| ends.iter().map(|end| join(start, end)));
                return Some(all.collect());
            }
            _ => {
                let pieces =
                    |text: String| Vec::from_iter((!text.is_empty()).then_some(Piece::Text(text)));
                return Some(
                    self.settings
                        .texts(name.0)?
                        .into_iter()
                        .map(pieces)
                        .collect(),
                );
            }
        };
        Some(vec![vec![piece]])
    }
}

fn join(start: &[Piece], end: &[Piece]) -> Vec<Piece> {
    match (start, end) {
        ([before @ .., Piece::Text(last)], [Piece::Text(first), after @ ..]) => {
            [before, &[Piece::Text(format!("{last}{first}"))], after].concat()
        }
        _ => [start, end].concat(),
    }
}
