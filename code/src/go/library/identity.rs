//! Clients that act as another user, or on another cluster. Their calls need nothing of the
//! program's own account.

use super::Handle;
use crate::conditions::Guard;
use crate::go::engine::{Atom, Engine, Invocation, Results, TypeId, Value};
use crate::go::syntax::Expression;

impl<'a> Engine<'a> {
    /// `config.Impersonate.UserName = user`, which does nothing where a setting leaves it empty.
    pub(super) fn impersonate(&mut self, config: &'a Expression, user: Value<'a>) {
        let known = self.map(user, |_, atom| match atom {
            Atom::Text(_) | Atom::Setting(_) => atom.into(),
            _ => Atom::text("somebody").into(),
        });
        let is_set = self.is_not_empty(known);
        let (own, foreign) = (self.evaluate(config), self.handle(Handle::Foreign));
        let own = self.values.gate(own, is_set.if_false);
        let either = self
            .values
            .of(own.cases().chain([(foreign, is_set.if_true)]));
        self.assign(config, either);
    }

    /// A `rest.Config` that is written out with a host and credentials is not the pod's own.
    fn is_foreign(&mut self, atom: Atom) -> bool {
        if !matches!(atom, Atom::Object(_)) || self.handle_of(atom) != Some(Handle::Config) {
            return matches!(atom, Atom::Handle(id) if self.library.handles[id] == Handle::Foreign);
        }
        let mut has = |path: &[&str]| !self.stored(atom.into(), path).is_empty();
        has(&["Host"]) && (has(&["BearerToken"]) || has(&["TLSClientConfig", "KeyData"]))
    }

    /// When a client or a configuration is the program's own, and when it is somebody else's.
    pub(super) fn identities(&mut self, client: Value<'a>) -> (Guard, Guard) {
        let (theirs, others): (Vec<_>, Vec<_>) =
            client.cases().partition(|(atom, _)| self.is_foreign(*atom));
        if theirs.is_empty() {
            return (Guard::TRUE, Guard::FALSE);
        }
        let (theirs, others) = (self.values.of(theirs), self.values.of(others));
        let own = self.values.when(others, |atom| {
            matches!(atom, Atom::Handle(_) | Atom::Object(_))
        });
        (own, self.values.when(theirs, |_| true))
    }

    /// A call that may be handed somebody else's client or configuration. What it gives is theirs too.
    pub(super) fn call_as_another_user(
        &mut self,
        function: TypeId,
        call: Invocation<'a, '_>,
    ) -> Option<Results<'a>> {
        let mut arguments = call.arguments.iter();
        let index = arguments.position(|it| it.atoms().any(|atom| self.is_foreign(atom)))?;
        let (theirs, others): (Vec<_>, Vec<_>) = call.arguments[index]
            .cases()
            .partition(|(atom, _)| self.is_foreign(*atom));
        let (theirs, others) = (self.values.of(theirs), self.values.of(others));
        let (mut all, foreign) = (Results::none(), self.handle(Handle::Foreign));
        let when = self.values.when(theirs, |_| true);
        self.join_results(&mut all, &foreign.into(), when);

        // A fallback for another host does not make the usual configuration foreign.
        let own = self.values.filter(others, |atom| {
            matches!(atom, Atom::Handle(_) | Atom::Object(_))
        });
        let when = self.values.when(own, |_| true);
        if when == Guard::FALSE {
            self.hand_over_arguments(call);
            return Some(all);
        }
        let mut arguments = call.arguments.to_vec();
        arguments[index] = own;
        let call = Invocation {
            arguments: &arguments,
            raw: &arguments,
            ..call
        };
        let results = self.under(when, |engine| engine.call_library(function, call));
        self.join_results(&mut all, &results, when);
        Some(all)
    }
}
