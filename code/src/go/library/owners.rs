//! Owner references. One that blocks its owner's deletion needs `update` on the owner's `finalizers`.

use rbacproof_model::Verb;

use crate::Action;
use crate::go::engine::{Atom, Engine, Note, Place, Value, variable_in};
use crate::go::syntax::Expression;
use crate::needs::OWNERS_ARE_CHECKED;

impl<'a> Engine<'a> {
    /// Notes a reference to each of some owners. It counts if the present function has it block.
    pub(super) fn note_owner(&mut self, owners: Value<'a>, at: Place) {
        let note = Note::new(Action::Call(Verb::Update), at).on("finalizers");
        self.note_for(&note.only_if(Some(OWNERS_ARE_CHECKED)), owners);
    }

    /// A field that may be of a reference which is built by hand. Its UID tells the owner.
    pub(super) fn owner_field(
        &mut self,
        field: &str,
        source: Option<&'a Expression>,
        value: Value<'a>,
        at: Place,
    ) {
        match (field, source) {
            ("BlockOwnerDeletion", _) => {
                let is_true = self.through_pointers(value).atoms().eq([Atom::Bool(true)]);
                self.block_owner(is_true);
            }
            ("UID", Some(source)) => {
                let read = if let Expression::Call(call) = source {
                    &call.callee
                } else {
                    source
                };
                if let Expression::Select(owner, _) = read
                    && let owner @ (Expression::Local(_) | Expression::Select(..)) =
                        variable_in(owner)
                {
                    let owners = self.evaluate(owner);
                    let owners = Vec::from_iter(owners.cases().filter(|(it, _)| {
                        self.is_api_object(*it) && !self.targets_of(*it).is_empty()
                    }));
                    let owners = self.values.of(owners);
                    self.note_owner(owners, at);
                }
            }
            _ => {}
        }
    }
}
