//! Follows each call's error, to see what the program does when the call fails.
//!
//! An error names its call only within the function that made the call. What a caller does with
//! an error that is returned is the fate of the caller's own call.

use super::{Atom, Engine, Failure, Place, Value};
use crate::conditions::Guard;

/// What may become of a call's error. If nothing does, it is dropped or only logged.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Fate {
    /// The program ends.
    pub exits: bool,
    /// The function returns it, or another error in its place.
    pub is_returned: bool,
    /// It is stored or handed on, and not followed further.
    pub is_kept: bool,
    /// The code tests for Forbidden.
    pub expects_refusal: bool,
    /// The code tests whether the cluster serves the kind.
    pub expects_no_kind: bool,
}

impl<'a> Engine<'a> {
    /// The error of an API call.
    pub(crate) fn error_of_request(&mut self, at: Place) -> Value<'a> {
        let either = self.values.set([Atom::Nil, Atom::ERROR]);
        self.error_of_call(either, at)
    }

    /// An error, as that of the call at `at`.
    pub(crate) fn error_of_call(&mut self, error: Value<'a>, at: Place) -> Value<'a> {
        self.with_call(error, Some(at.end as u32))
    }

    fn with_call(&mut self, value: Value<'a>, call: Option<u32>) -> Value<'a> {
        self.map(value, |_, atom| match atom {
            Atom::Error(failure) => Atom::Error(Failure { call, ..failure }).into(),
            _ => atom.into(),
        })
    }

    /// Notes something of the calls whose errors are in a value.
    pub(crate) fn note_fate(&mut self, value: Value<'a>, note: impl Fn(&mut Fate)) {
        for call in value
            .atoms()
            .filter_map(call_of)
            .filter(|_| self.values.circuit.is_on)
        {
            note(self.frame.record.fates.entry(call).or_default());
        }
    }

    /// Notes something of the calls that are known to have failed on the present path.
    pub(super) fn note_fate_of_failed_calls(&mut self, note: impl Fn(&mut Fate)) {
        if !self.is_last_pass() {
            return;
        }
        for slot in 0..self.frame.state.locals.len() {
            let value = self.frame.state.locals[slot];
            if value.atoms().all(|atom| matches!(atom, Atom::Error(_))) {
                self.note_fate(value, &note);
            }
        }
    }

    /// A value as it leaves the function's own variables.
    pub(super) fn keep_errors(&mut self, value: Value<'a>) -> Value<'a> {
        if value.atoms().all(|atom| call_of(atom).is_none()) {
            return value;
        }
        self.note_fate(value, |fate| fate.is_kept = true);
        self.with_call(value, None)
    }

    /// An error as its function returns it: `nil`, an error, or either.
    pub(super) fn returned_error(&mut self, value: Value<'a>) -> Value<'a> {
        self.note_fate(value, |fate| fate.is_returned = true);
        self.map(value, |engine, atom| match atom {
            Atom::Error(failure) => Atom::Error(Failure {
                call: None,
                ..failure
            })
            .into(),
            Atom::Object(_) => Atom::ERROR.into(),
            _ if atom.is_unset() => Atom::Nil.into(),
            _ => engine.values.set([Atom::Nil, Atom::ERROR]),
        })
    }

    /// Has the program end after the present statement, which was given these values.
    pub(crate) fn exit_after_statement(&mut self, given: &[Value<'a>]) {
        given
            .iter()
            .for_each(|value| self.note_fate(*value, |fate| fate.exits = true));
        self.frame.is_exiting = true;
    }

    pub(super) fn exit(&mut self) {
        self.note_fate_of_failed_calls(|fate| fate.exits = true);
        self.frame.ends.exits += 1;
        self.frame.state.path = Guard::FALSE;
    }

    /// Tells each callee whether its error ends the program.
    pub(super) fn note_fatal_calls(&mut self) {
        let own = self.contexts[self.frame.context].is_fatal;
        for edge in &self.frame.record.edges {
            let is_fatal = match edge.at.map(|at| self.frame.record.fate(at)) {
                Some(fate) if fate.exits => Guard::TRUE,
                Some(fate) if fate.is_returned => own,
                _ => continue,
            };
            self.values
                .circuit
                .connect(self.contexts[edge.callee].is_fatal, is_fatal);
        }
    }
}

fn call_of(atom: Atom) -> Option<u32> {
    match atom {
        Atom::Error(failure) => failure.call,
        _ => None,
    }
}
