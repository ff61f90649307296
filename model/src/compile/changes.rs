//! Turns a call into the tests that its reply depends on, and the changes that it makes.

use rbacproof_source::{Diagnostic, Span};

use super::bound::Sent;
use super::declared;
use super::slots::Slots;
use crate::api::parts::Part;
use crate::api::pattern::{Mark, Marks, Pattern};
use crate::machine::change::{Change, Changes};
use crate::machine::state::{Field, Test};
use crate::machine::store::{DANGLING, LIVE};
use crate::server::Query;
use crate::{Address, Call, Verb, names};

impl Slots<'_> {
    /// The slot of the object that a call is about, and the test of whether that is there.
    pub(super) fn target(
        &mut self,
        sent: &Sent,
        span: &Span,
    ) -> Result<(Option<usize>, Test), Diagnostic> {
        let call = &sent.call;
        if let Some(sought) = &sent.sought {
            let get = Call::new(Verb::Get, sought.address.clone());
            return Ok((self.slot_of(&get, span)?, self.matching(sought).test));
        }
        if call.verb == Verb::DeleteCollection {
            self.assume_selected(call, span);
        }
        if call.is_review() || call.verb.is_on_collection() {
            return Ok((None, Test::TRUE));
        }
        let pattern = Pattern::new(call.address.clone(), span);
        Ok((self.slot_of(call, span)?, self.matching(&pattern).test))
    }

    /// The test of a fact about `call`, which is sent to the object in `slot`.
    pub(super) fn fact(&mut self, query: &Query, call: &Call, slot: Option<usize>) -> Test {
        match query {
            Query::Exists(pattern) => self.matching(pattern).test,
            Query::Absent(pattern) => self.matching(pattern).test.negated(),
            Query::NotDeleted(address) => {
                let deleted = self
                    .at(address)
                    .into_iter()
                    .filter_map(|slot| self.slots[slot].deleted);
                Test::all(deleted.map(|field| Test::Is(field, 0)).collect())
            }
            // No step clears this field: only the fault `stale` turns the fact round.
            Query::Recounted => Test::Is(self.layout.field(1, 1), 1),
            Query::NewOwner(owner) => {
                slot.map_or(Test::TRUE, |slot| self.is_new_owner(slot, owner))
            }
            Query::NoOtherReference(owner) => slot.map_or(Test::TRUE, |slot| {
                self.has_no_other_reference(slot, call, owner)
            }),
            Query::HasNone(values) => self.has_none(values),
            Query::KeepsOwners => slot.map_or(Test::TRUE, |slot| self.keeps_owners(slot, call)),
            Query::Kept(part) => slot.map_or(Test::TRUE, |slot| self.is_kept(slot, call, part)),
            Query::Uncontested(part) => {
                slot.map_or(Test::TRUE, |slot| self.is_uncontested(slot, call, part))
            }
        }
    }

    /// A call that refers to an owner that is gone has only the old UID to send.
    fn is_new_owner(&self, slot: usize, owner: &Address) -> Test {
        let Some(reference) = self.mark_field(slot, &Mark::Owner(owner.clone())) else {
            return Test::TRUE;
        };
        let owner = self.inventory.entries.get_index_of(owner);
        let is_gone = owner.map_or(Test::Constant(false), |it| {
            self.slots[it].exists().negated()
        });
        let is_old = Test::all(vec![Test::Is(reference, DANGLING), is_gone]);
        Test::any(vec![Test::Is(reference, LIVE), is_old]).negated()
    }

    /// Whether `call` leaves the object with no reference to `owner` but one that it sends itself.
    fn has_no_other_reference(&self, slot: usize, call: &Call, owner: &Address) -> Test {
        let mark = Mark::Owner(owner.clone());
        let mut ways = vec![self.has_mark(slot, &mark, false)];
        let sent = call.marks(self.inventory.setup.manifests.catalog());
        if sent.iter().any(|(own, _)| *own == mark) {
            ways.push(self.is_new_owner(slot, owner).negated());
        }
        if call.applies() {
            ways.push(self.is_kept(slot, call, &Part::Mark(mark)).negated());
        }
        Test::any(ways)
    }

    /// Whether `call` leaves each of the object's owners on it.
    fn keeps_owners(&self, slot: usize, call: &Call) -> Test {
        let setup = self.inventory.setup;
        let sent = call.marks(setup.manifests.catalog());
        let declared = declared::marks(setup, &call.address);
        let dropped = (self.entry(slot).marks.iter().chain(&declared)).filter(|mark| {
            mark.owner().is_some()
                && call.replaces_list_of(mark)
                && !sent.iter().any(|(own, _)| own == *mark)
        });
        // A reference that is not tracked is one that the manifests give.
        let is_absent = |mark| {
            (self.mark_field(slot, mark)).map_or(Test::Constant(false), |it| Test::Is(it, 0))
        };
        Test::all(dropped.map(is_absent).collect())
    }

    /// What exchange number `exchange`, which `task` makes, can do to the object in `slot`.
    pub(super) fn changes(
        &self,
        (exchange, task): (usize, usize),
        sent: &Sent,
        slot: Option<usize>,
        span: &Span,
    ) -> Result<Changes, Diagnostic> {
        let Sent { call, marks, .. } = sent;
        let mut changes = Changes::default();
        if call.removes() {
            changes.remove = self.remove(slot, call, span)?;
        }
        let Some(slot) = slot.filter(|_| (call.stores() || call.modifies()) && !call.is_dry_run)
        else {
            return Ok(changes);
        };
        let (object, wake_others) = (
            &self.slots[slot],
            self.wake_others(exchange, task, call, slot),
        );
        if !call.stores() {
            return Ok(Changes {
                modify: wake_others,
                ..changes
            });
        }
        let marks = self.written_marks(slot, call, marks);
        let releases = call.applies() || marks.iter().any(|(_, value)| *value == 0);
        let written = [
            self.written_labels(slot, call),
            marks,
            self.written_fields(slot, call),
        ]
        .concat();
        let mut write = self.change_managers(slot, call, &written);
        write.extend(
            written
                .iter()
                .map(|(field, value)| Change::Set(*field, *value)),
        );
        write.extend(self.strand_if_ownerless(slot, sent));
        write.extend(self.prune_if_adopted(slot, sent));
        write.extend(wake_others);
        if call.may_create() {
            let seeds = self.contents(slot).map(|seed| &self.slots[seed]);
            let apart = &self.inventory.controlled.made_apart;
            let seeds = seeds.filter(|it| it.address.is_seed() && !apart.contains(&it.address));
            changes.create = [object.retire(), object.create(), write.clone()].concat();
            changes.create.extend(seeds.flat_map(|seed| seed.create()));
        }
        if call.modifies() {
            let same = written
                .iter()
                .map(|(field, value)| Test::Is(*field, *value));
            let differs = Test::all(same.collect()).negated();
            changes.modify = [Change::when(differs, object.wake(|_| true)), write].concat();
            if releases {
                changes.modify.extend(self.releases(slot));
            }
        }
        self.write_contents(slot, call, &mut changes);
        Ok(changes)
    }

    /// A reference to an owner that is not there can only be to one that has been deleted.
    fn strand_if_ownerless(&self, slot: usize, Sent { marks, .. }: &Sent) -> Vec<Change> {
        let references = marks.iter().filter_map(|(mark, _)| {
            let (owner, _, entry) = self.inventory.entries.get_full(mark.owner()?)?;
            let field = self
                .mark_field(slot, mark)
                .filter(|_| entry.is_removable_owner)?;
            Some(Change::When(
                Test::Is(self.slots[owner].present, 0),
                vec![Change::Set(field, DANGLING)],
            ))
        });
        references.collect()
    }

    /// The collector takes the references to deleted owners off an object that has a live one.
    fn prune_if_adopted(&self, slot: usize, Sent { marks, .. }: &Sent) -> Vec<Change> {
        let field = |mark: &Mark| mark.owner().and_then(|_| self.mark_field(slot, mark));
        let owners = Vec::from_iter(self.entry(slot).marks.iter().filter_map(field));
        if owners.len() < 2 || marks.iter().all(|(mark, _)| mark.owner().is_none()) {
            return Vec::new();
        }
        let has_owner = Test::any(owners.iter().map(|it| Test::Is(*it, LIVE)).collect());
        let prune = |it: &Field| Change::When(Test::Is(*it, DANGLING), vec![Change::Set(*it, 0)]);
        Change::when(has_owner, owners.iter().map(prune).collect())
    }

    /// The one object that a call is sent to, if it says which.
    fn slot_of(&self, call: &Call, span: &Span) -> Result<Option<usize>, Diagnostic> {
        let address = &call.address;
        let slot = self.inventory.entries.get_index_of(address);
        let slot = slot.filter(|_| !address.name.is_empty() || call.creates());
        if names::is_generated(&address.name) && !slot.is_some_and(|slot| self.entry(slot).created)
        {
            return Err(Diagnostic::error(
                "only the task that creates an object can know its generated name",
            )
            .at(span)
            .help("other tasks can `await` it, and goals can say that it `exists`"));
        }
        if call.removes()
            && slot.is_none()
            && self
                .at(address)
                .iter()
                .any(|slot| !self.slots[*slot].address.name.is_empty())
        {
            return Err(
                Diagnostic::error("it is not clear which object this removes")
                    .at(span)
                    .help("name it, or use `deletecollection`"),
            );
        }
        Ok(slot)
    }

    pub(super) fn written_labels(&self, slot: usize, call: &Call) -> Vec<(Field, usize)> {
        let is_dropped = |key: &&String| call.replaces() && !call.labels.contains_key(*key);
        let dropped = self.entry(slot).written.keys().filter(is_dropped);
        dropped
            .map(|key| (key, &None))
            .chain(call.written_labels())
            .filter_map(|(key, value)| self.label_value(slot, key, value.as_deref()))
            .collect()
    }

    fn written_marks(&self, slot: usize, call: &Call, marks: &Marks) -> Vec<(Field, usize)> {
        let known = self.entry(slot).marks.iter();
        let written = known.filter_map(|mark| {
            let given = marks.iter().rfind(|(other, _)| other == mark);
            let is_dropped = call.replaces_list_of(mark);
            let set = given.map(|(_, set)| *set).or(is_dropped.then_some(false))?;
            Some((self.mark_field(slot, mark)?, usize::from(set)))
        });
        written.collect()
    }
}
