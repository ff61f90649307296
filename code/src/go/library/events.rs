//! How events reach a program: reconcilers, informers' handlers, work queues and predicates.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Handle;
use crate::SubjectId;
use crate::conditions::Guard;
use crate::go::engine::{
    AddressId, Atom, Cell, ContextId, Engine, Entry, EntryKind, Invocation, Mark, Place, Results,
    Subject, Value,
};
use crate::table::Id;

/// The field of a selector that picks a namespace.
const NAMESPACE_FIELD: &str = "metadata.namespace";

/// What is known of the events that a program handles.
#[derive(Default)]
pub(super) struct Events {
    /// What each reconciler was last registered for.
    reconciled: FxHashMap<Atom, SubjectId>,
    watched: FxHashSet<SubjectId>,
    /// When each predicate lets an event through. Those of [`Subject::Unknown`] may be for any.
    filters: Vec<(SubjectId, Guard)>,
}

/// Whether a library's type holds an informer's handlers in its fields.
pub(super) fn is_handler(name: &str) -> bool {
    matches!(
        name,
        "ResourceEventHandlerFuncs"
            | "ResourceEventHandlerDetailedFuncs"
            | "FilteringResourceEventHandler"
    )
}

impl<'a> Engine<'a> {
    pub(super) fn subject(&mut self, subject: Subject) -> SubjectId {
        self.addresses.subjects.intern(subject)
    }

    /// The key that an event of this subject brings.
    fn key_of(&mut self, subject: SubjectId) -> Value<'a> {
        match self.addresses.subjects[subject].clone() {
            Subject::Unknown => Value::DATA,
            known => {
                let address = self.address_of_subject(known);
                self.key_at(address)
            }
        }
    }

    /// Has a library call each of some functions, and gives their contexts.
    fn run_later(&mut self, functions: Value<'a>, arguments: &[Value<'a>]) -> Vec<ContextId> {
        let mut contexts = Vec::new();
        self.for_each(functions, |engine, atom| {
            if let Atom::Function(function) = atom {
                contexts.push(engine.call_later(function, arguments, false));
            }
        });
        contexts
    }

    /// `Complete(reconciler)`, of a controller for this subject.
    pub(super) fn register(&mut self, subject: SubjectId, call: Invocation<'a, '_>) {
        self.for_each(call.argument(0), |engine, reconciler| {
            if subject != SubjectId::default() {
                engine.library.events.reconciled.insert(reconciler, subject);
            }
            engine.reconcile(reconciler, call.at);
        });
    }

    /// Has a library call the method `Reconcile` of a value.
    pub(super) fn reconcile(&mut self, reconciler: Atom, at: Place) {
        let Some(of_type) = self.type_of(reconciler) else {
            return;
        };
        let registered = self.library.events.reconciled.get(&reconciler).copied();
        let subject = registered.unwrap_or_else(|| self.subject(Subject::Request(of_type)));
        let (methods, request) = (
            self.own_methods(reconciler, "Reconcile".into()),
            self.key_of(subject),
        );
        self.library.events.watched.insert(subject);
        // Before controller-runtime 0.7 there was no context.
        let has_context = methods.atoms().all(|atom| self.arity(atom) != Some(1));
        let arguments = &[Value::DATA, request][usize::from(!has_context)..];
        for context in self.run_later(methods, arguments) {
            self.note_entry(Entry {
                context,
                kind: EntryKind::Reconciler,
                subject,
                at,
            });
        }
    }

    /// `AddEventHandler(handlers)`
    pub(super) fn handle_events(&mut self, subject: SubjectId, handlers: Value<'a>, at: Place) {
        self.library.events.watched.insert(subject);
        let (key, inner) = (self.key_of(subject), self.stored(handlers, &["Handler"]));
        let filters = self.stored(handlers, &["FilterFunc"]);
        self.filter_events(subject, filters, at);
        let handlers = self.values.join(handlers, inner);
        let [added, updated, _] = [
            ("AddFunc", "OnAdd"),
            ("UpdateFunc", "OnUpdate"),
            ("DeleteFunc", "OnDelete"),
        ]
        .map(|(field, method)| {
            let (fields, methods) = (
                self.stored(handlers, &[field]),
                self.map(handlers, |engine, atom| {
                    engine.own_methods(atom, method.into())
                }),
            );
            let functions = self.values.join(fields, methods);
            self.run_later(
                functions,
                &[key; 2][..1 + usize::from(field == "UpdateFunc")],
            )
        });
        for context in added {
            self.note_entry(Entry {
                context,
                kind: EntryKind::Handler(updated.first().copied()),
                subject,
                at,
            });
        }
    }

    /// Notes when predicates let the event of a new object through.
    pub(super) fn filter_events(&mut self, subject: SubjectId, predicates: Value<'a>, at: Place) {
        let event = if subject == SubjectId::default() {
            let address = self.address_of_subject(Subject::Unknown);
            self.key_at(address)
        } else {
            self.key_of(subject)
        };
        let functions = self.map(predicates, |engine, atom| match atom {
            Atom::Element(_) => engine.elements(atom.into()),
            _ => engine.own_methods(atom, "Create".into()).or(atom),
        });
        self.for_each(functions, |engine, atom| {
            if let Atom::Function(predicate) = atom {
                let answer = engine.call_function(predicate, &[event], at).get(0);
                let accepts = engine.is_true(answer).if_true;
                engine.note_filter(subject, accepts);
            }
        });
    }

    /// Notes that from here on, a subject's events go through only where `accepts` holds.
    fn note_filter(&mut self, subject: SubjectId, accepts: Guard) {
        if self.is_last_pass() {
            let here = self.here();
            let guard = self.values.circuit.and(here, accepts);
            self.library.events.filters.push((subject, guard));
        }
    }

    /// A field selector that is made of these texts, and what it says of the namespace.
    pub(super) fn field_selector(&mut self, given: &[Value<'a>], is_whole: bool) -> Value<'a> {
        let is_on_namespace = given
            .iter()
            .flat_map(|it| it.texts())
            .any(|text| text.contains(NAMESPACE_FIELD));
        if is_on_namespace {
            let picked = self.values.circuit.picked();
            self.note_filter(SubjectId::default(), picked);
        }
        if is_whole && !is_on_namespace && given.iter().all(|it| it.text().is_some()) {
            self.handle(Handle::Inert).into()
        } else {
            Value::DATA
        }
    }

    /// A method of the work queue that is made at `queue`, if that is known.
    pub(super) fn queue_method(
        &mut self,
        queue: Option<Place>,
        call: Invocation<'a, '_>,
    ) -> Option<Results<'a>> {
        match call.name.as_str() {
            "Add" | "AddAfter" | "AddRateLimited" => {
                self.has_effect();
                self.mark(call.at.end, Mark::Enqueue);
                let keys = self.map(call.argument(0), |engine, item| match item {
                    Atom::Name(_) | Atom::Key(_) => item.into(),
                    _ if engine.carries_address(item) => {
                        let address = engine.address_of(item.into());
                        engine.key_at(address)
                    }
                    _ => Value::DATA,
                });
                if let Some(subject) = self.subject_of_key(keys) {
                    self.note_filter(subject, Guard::TRUE);
                }
                queue
                    .into_iter()
                    .for_each(|queue| self.add(Cell::Queue(queue), keys));
                Some(Atom::Data.into())
            }
            "Get" => {
                let keys = queue
                    .map(|queue| self.gather(Cell::Queue(queue)))
                    .unwrap_or_default();
                // An item that is not known is one that was put back, or the owner of another object.
                let known = self.values.filter(keys, |atom| {
                    !matches!(atom, Atom::Data | Atom::Key(AddressId::UNKNOWN))
                });
                let item = self.values.set(known.atoms()).or(Atom::Data);
                let subject = self.subject_of_key(item).unwrap_or_default();
                self.note_worker(subject, call.at);
                Some(item.into())
            }
            _ => None,
        }
    }

    fn subject_of_key(&mut self, key: Value<'a>) -> Option<SubjectId> {
        let name = self.address_of(key).name;
        self.subject_named(name).or(self.subject_named(key))
    }

    /// A lister's `Get`. By the name in an event, it gives that event's object.
    pub(super) fn listed(&mut self, name: Value<'a>) -> Value<'a> {
        self.subject_of_key(name)
            .map_or(Value::DATA, |subject| self.key_of(subject))
    }

    pub(super) fn queue(&mut self, at: Place) -> Atom {
        self.handle(Handle::Queue(Some(at)))
    }

    /// All subjects, by their ids.
    pub(crate) fn subjects(&mut self) -> Vec<crate::Subject> {
        Vec::from_iter(
            (0..self.addresses.subjects.len())
                .map(SubjectId::new)
                .map(|id| {
                    let kind = match self.addresses.subjects[id].clone() {
                        Subject::Kind(kind) => Err(Some(kind)),
                        Subject::Resource(target) => Ok(target),
                        Subject::Request(_) | Subject::Unknown => {
                            Err(self.addresses.requested.get(&id).copied())
                        }
                    };
                    let target =
                        kind.map_or_else(|kind| self.targets_of(Atom::Typed(kind?)).pop()?.0, Some);
                    let events = &self.library.events;
                    let filters = events
                        .filters
                        .iter()
                        .filter(|(own, _)| [id, SubjectId::default()].contains(own));
                    crate::Subject {
                        target,
                        is_watched: events.watched.contains(&id),
                        filters: filters.map(|(_, guard)| *guard).collect(),
                    }
                }),
        )
    }
}
