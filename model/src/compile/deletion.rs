//! What a removal takes away, what finalizers hold back, and what comes of the dependents.

use std::collections::BTreeSet;

use rbacproof_source::{Diagnostic, Span};

use super::inventory::Start;
use super::slots::Slots;
use crate::api::pattern::Mark;
use crate::machine::change::{Change, Changes};
use crate::machine::state::Test;
use crate::machine::store::{DANGLING, LIVE};
use crate::{Address, Call, Verb};

impl Slots<'_> {
    /// The changes of a call that removes the object in `target`, or with none, a collection.
    pub(super) fn remove(
        &self,
        target: Option<usize>,
        call: &Call,
        span: &Span,
    ) -> Result<Vec<Change>, Diagnostic> {
        let doomed = match target {
            Some(slot) => vec![(slot, Test::TRUE)],
            None if call.verb == Verb::DeleteCollection => self.selected(call),
            None => Vec::new(),
        };
        let mut changes = Vec::new();
        for (slot, is_selected) in doomed {
            let mut own = if call.orphans() {
                self.orphan_dependents(slot)
            } else {
                Vec::new()
            };
            let apart = &self.inventory.controlled.deleted_apart;
            let goes_along = |inside: &usize| {
                !call.address.is_namespace() || !apart.contains(&self.slots[*inside].address)
            };
            for inside in self.contents(slot).filter(goes_along) {
                own.extend(self.delete(inside, self.slots[inside].remove_every_copy(), span)?);
            }
            let object = &self.slots[slot];
            let removal = if target.is_some() {
                object.remove()
            } else {
                object.remove_every_copy()
            };
            own.extend(self.delete(slot, removal, span)?);
            changes.extend(Change::when(is_selected, own));
        }
        Ok(changes)
    }

    /// `removal` if no finalizer holds the object, and else a deletion timestamp.
    fn delete(
        &self,
        slot: usize,
        removal: Vec<Change>,
        span: &Span,
    ) -> Result<Vec<Change>, Diagnostic> {
        let object = &self.slots[slot];
        let mut removal = [self.strand_dependents(slot), removal].concat();
        if let Some(endpoints) = self.endpoints_of(slot) {
            let with_it =
                self.delete(endpoints, self.slots[endpoints].remove_every_copy(), span)?;
            removal = [Change::when(object.exists(), with_it), removal].concat();
        }
        let Some(deleting) = self.mark_field(slot, &Mark::Deleting) else {
            return Ok(removal);
        };
        if object.generated.is_some() || object.address.rbac_kind().is_some() {
            return Err(Diagnostic::error(
                "finalizers on a role, a binding or an object with a generated name are not modelled",
            )
            .at(span)
            .label("this deletes such an object")
            .help("leave the finalizer out, or give the object a fixed name"));
        }
        let held = self.is_held(slot);
        let free = Change::when(held.clone().negated(), removal);
        Ok([free, Change::when(held, object.set_and_wake(deleting, 1))].concat())
    }

    /// What goes with the last finalizer of an object that is being deleted: it, and then the
    /// namespace or CRD that waited for it.
    pub(super) fn releases(&self, slot: usize) -> Vec<Change> {
        let containers = self.slots[slot].address.containers();
        let containers = containers
            .iter()
            .filter_map(|address| self.inventory.entries.get_index_of(address));
        let released = [slot].into_iter().chain(containers).flat_map(|slot| {
            let deleting = self.has_mark(slot, &Mark::Deleting, true);
            let is_free = Test::all(vec![deleting, self.is_held(slot).negated()]);
            let going = [slot].into_iter().chain(self.endpoints_of(slot));
            let removals = going.flat_map(|slot| {
                [
                    self.strand_dependents(slot),
                    self.slots[slot].remove_every_copy(),
                ]
            });
            Change::when(is_free, removals.flatten().collect())
        });
        released.collect()
    }

    /// The Endpoints that the server deletes along with a Service.
    fn endpoints_of(&self, slot: usize) -> Option<usize> {
        let service = &self.slots[slot].address;
        let endpoints = Address::core("endpoints", &service.namespace, &service.name);
        let is_service = service.is("", "services") && !service.name.is_empty();
        (self.inventory.entries.get_index_of(&endpoints)).filter(|_| is_service)
    }

    /// The objects in a namespace, or of a CRD.
    pub(super) fn contents(&self, container: usize) -> impl Iterator<Item = usize> {
        let container = &self.slots[container].address;
        let is_container = container.is_namespace() || container.is_definition();
        let slots = if is_container { self.slots.len() } else { 0 };
        (0..slots).filter(move |slot| container.contains(&self.slots[*slot].address))
    }

    /// Has a call that can end a hold let the held object go.
    pub(super) fn end_holds(&self, changes: &mut Changes) {
        let holds = self.inventory.controlled.holds.iter();
        let held = holds.filter_map(|hold| self.inventory.entries.get_index_of(&hold.object));
        for slot in BTreeSet::from_iter(held) {
            let read = self.is_in_use(slot).literals();
            for list in changes.lists_mut() {
                if Change::writes(list).any(|(field, _)| read.iter().any(|it| it.0 == field)) {
                    list.extend(self.releases(slot));
                }
            }
        }
    }

    /// What holds the objects at `address`, as words to follow their name.
    pub(super) fn holds_in_words(&self, address: &Address) -> String {
        let holds = self.inventory.controlled.holds.iter();
        let own = holds.filter(|hold| address.collects(&hold.object));
        let reasons = Vec::from_iter(BTreeSet::from_iter(own.map(|hold| hold.reason.as_str())));
        if reasons.is_empty() {
            return String::new();
        }
        format!(" (it stays while {})", reasons.join(", or while "))
    }

    /// Whether one of Kubernetes' own controllers keeps the object from going.
    fn is_in_use(&self, slot: usize) -> Test {
        let holds = self.entry(slot).holds.iter();
        Test::any(holds.map(|hold| self.test_of(&hold.during)).collect())
    }

    /// Whether that or a finalizer keeps the object from going: its own, or one on its contents.
    fn is_held(&self, slot: usize) -> Test {
        let finalizers = self.contents(slot).chain([slot]).flat_map(|holder| {
            let marks = self.entry(holder).marks.iter();
            let finalizers = marks.filter(|mark| matches!(mark, Mark::Finalizer(_)));
            finalizers.map(move |mark| self.has_mark(holder, mark, true))
        });
        let in_use = Some(self.is_in_use(slot)).filter(|it| *it != Test::Constant(false));
        Test::any(finalizers.chain(in_use).collect())
    }

    /// What a `deletecollection` removes. Only an object that is itself assumed is assumed to have
    /// the labels: otherwise a mistyped selector would still prove that everything goes.
    fn selected(&self, call: &Call) -> Vec<(usize, Test)> {
        let test = |slot: usize| match self.starts[slot] {
            Start::Assumed => self.may_have_labels(slot, &call.labels),
            Start::Declared | Start::Absent => self.has_labels(slot, &call.labels),
        };
        let slots = self.at(&call.address).into_iter();
        slots.map(|slot| (slot, test(slot))).collect()
    }

    /// A reference holds its owner's UID, so a new object of the same name does not mend it.
    fn strand_dependents(&self, owner: usize) -> Vec<Change> {
        self.for_each_reference(owner, |dependent, mark| {
            // The collector takes the reference off an object that has another owner.
            let others = self.owners(dependent).filter(|other| *other != mark);
            let is_kept = Test::any(
                others
                    .map(|other| self.has_mark(dependent, other, true))
                    .collect(),
            );
            [(is_kept.clone(), 0), (is_kept.negated(), DANGLING)].into()
        })
    }

    fn orphan_dependents(&self, owner: usize) -> Vec<Change> {
        self.for_each_reference(owner, |_, _| vec![(Test::TRUE, 0)])
    }

    /// Gives each live reference to `owner` the value whose test holds.
    fn for_each_reference(
        &self,
        owner: usize,
        values: impl Fn(usize, &Mark) -> Vec<(Test, usize)>,
    ) -> Vec<Change> {
        let mark = Mark::Owner(self.slots[owner].address.clone());
        let references =
            (0..self.slots.len()).filter_map(|slot| Some((slot, self.mark_field(slot, &mark)?)));
        let changes = references.flat_map(|(dependent, field)| {
            let choices = values(dependent, &mark)
                .into_iter()
                .flat_map(|(test, value)| {
                    let wake = self.slots[dependent].wake(|_| value == 0);
                    Change::when(test, [vec![Change::Set(field, value)], wake].concat())
                });
            Change::when(Test::Is(field, LIVE), choices.collect())
        });
        changes.collect()
    }

    fn owners(&self, slot: usize) -> impl Iterator<Item = &Mark> {
        self.entry(slot)
            .marks
            .iter()
            .filter(|mark| mark.owner().is_some())
    }

    /// Whether a namespace that is not being deleted lacks `seed`.
    pub(super) fn is_missing(&self, seed: &Address) -> Test {
        let slot = |address| self.inventory.entries.get_index_of(address);
        let namespace = Address::of_namespace(&seed.namespace);
        slot(seed)
            .zip(slot(&namespace))
            .map_or(Test::Constant(false), |(seed, namespace)| {
                Test::all(vec![
                    Test::Is(self.slots[seed].present, 0),
                    Test::Is(self.slots[namespace].present, 1),
                    self.has_mark(namespace, &Mark::Deleting, false),
                ])
            })
    }

    /// Whether the object has owners, and all of them are gone.
    pub(super) fn is_orphaned(&self, address: &Address) -> Test {
        let Some(slot) = self.inventory.entries.get_index_of(address) else {
            return Test::Constant(false);
        };
        let any_is = |value| {
            let fields = self
                .owners(slot)
                .filter_map(|mark| self.mark_field(slot, mark));
            Test::any(fields.map(|field| Test::Is(field, value)).collect())
        };
        Test::all(vec![
            any_is(DANGLING),
            any_is(LIVE).negated(),
            self.has_mark(slot, &Mark::Deleting, false),
        ])
    }
}
