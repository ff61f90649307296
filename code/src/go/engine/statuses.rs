//! Which functions write the status of which kinds. A library's helper patches a status only if it has changed.

use rustc_hash::FxHashSet;

use super::{Atom, Engine, Ref, Value};
use crate::go::syntax::Expression;

/// How many calls may lie between a function and the write that counts as its own.
const MAX_DISTANCE: usize = 3;

impl<'a> Engine<'a> {
    /// Notes a write to an expression, or of its address, if that lies in an object's status.
    pub(super) fn note_write(&mut self, mut target: &'a Expression) {
        while let Expression::Select(owner, _) | Expression::Index(owner, _) = target {
            if matches!(target, Expression::Select(_, field) if *field == "Status")
                && !matches!(**owner, Expression::Call(_))
            {
                for object in self
                    .evaluate(owner)
                    .atoms()
                    .filter(|it| self.is_api_object(*it))
                    .collect::<Vec<_>>()
                {
                    self.status_writers
                        .extend(self.type_of(object).map(|kind| (kind, self.frame.context)));
                }
            }
            target = owner;
        }
    }

    /// Whether one of some functions writes the status of an object's kind. With `nil`, whether any does.
    pub(crate) fn changes_status(&mut self, objects: Value<'a>, functions: Value<'a>) -> Value<'a> {
        if !self.is_last_pass() {
            return Value::DATA;
        }
        let is_meant = |kind| {
            objects
                .atoms()
                .any(|object| self.type_of(object) == Some(kind))
        };
        let mut writers = FxHashSet::from_iter(
            self.status_writers
                .iter()
                .filter(|(kind, _)| is_meant(*kind))
                .map(|(_, id)| *id),
        );
        for _ in 0..MAX_DISTANCE {
            writers.extend(Vec::from_iter(
                writers
                    .iter()
                    .flat_map(|id| &self.contexts[*id].callers)
                    .copied(),
            ));
        }
        let is_given = |id| {
            functions.atoms().any(|it| {
                it == Atom::Nil
                    || self.function_of(it).map(Ref) == Some(Ref(self.contexts[id].function))
            })
        };
        Atom::Bool(writers.iter().any(|id| is_given(*id))).into()
    }
}
