//! The cache of controller-runtime: which reads go through it, and which namespaces it covers.

use rbacproof_model::Verb;

use super::Handle;
use super::runtime::{Reads, is_followed};
use crate::Action;
use crate::conditions::Guard;
use crate::go::engine::{Address, Atom, Cell, Engine, Note, Place, Value};

/// The options of a manager that list the kinds which its client does not cache.
const UNCACHED: [&[&str]; 2] = [
    &["Client", "Cache", "DisableFor"],
    &["ClientDisableCacheFor"],
];

impl<'a> Engine<'a> {
    /// Notes the informer that the cache of a manager with these options has for each object's kind.
    pub(super) fn note_informers(&mut self, options: Atom, objects: Value<'a>, note: &Note) {
        if !self.has_effect() {
            return;
        }
        self.for_each(objects, |engine, object| {
            let scope = engine.scope(options, object);
            // Each constant is a namespace of its own, and the other atoms are alternatives.
            let is_constant = |atom| matches!(atom, Atom::Text(text) if !text.is_empty());
            let others = engine
                .values
                .filter(scope.namespace, |atom| !is_constant(atom));
            let mut parts = Vec::from_iter(
                scope
                    .namespace
                    .cases()
                    .filter(|(atom, _)| is_constant(*atom))
                    .map(|(atom, guard)| (atom.into(), guard)),
            );
            parts.push((
                others,
                if parts.is_empty() {
                    Guard::TRUE
                } else {
                    engine.values.when(others, |_| true)
                },
            ));
            for (namespace, guard) in parts {
                let note = engine.located(note.clone(), Address { namespace, ..scope });
                engine.under(guard, |engine| engine.note_kinds(&note, object));
            }
        });
    }

    /// What the informer for an object's kind lists.
    fn scope(&mut self, options: Atom, object: Atom) -> Address<'a> {
        let (options, whole) = (Value::from(options), Atom::text("").into());
        let cache = self.stored(options, &["Cache"]);
        let by_object = self.stored(cache, &["ByObject"]);
        if ![options, cache, by_object].into_iter().all(is_followed) {
            return Address::UNKNOWN;
        }
        let own = self.map(by_object, |engine, map| engine.entries_for(map, object));
        if !is_followed(own) {
            return Address::UNKNOWN;
        }
        let maps = [
            self.stored(own, &["Namespaces"]),
            self.stored(cache, &["DefaultNamespaces"]),
        ];
        let [of_kind, by_default] = maps.map(|maps| self.map(maps, Self::keys_of));
        // Before version 0.16 there was a list, and before that one namespace.
        let list = self.stored(cache, &["Namespaces"]);
        let older = [self.elements(list), self.stored(options, &["Namespace"])];
        let by_default = self.values.join_all(&[by_default, older[0], older[1]]);
        let selectors = [
            self.stored(own, &["Field"]),
            self.stored(cache, &["DefaultFieldSelector"]),
        ];
        // The cache lists in one namespace if a field selector picks that.
        let may_confine = selectors
            .iter()
            .flat_map(|it| it.atoms())
            .any(|it| self.handle_of(it) != Some(Handle::Inert));
        let by_default = self.or_else(by_default, if may_confine { Value::DATA } else { whole });
        let namespace = self.or_else(of_kind, by_default);
        // A field selector may pick one name.
        let name = if selectors == [Value::None; 2] {
            whole
        } else {
            Value::DATA
        };
        // Under the settings with which the program makes the cache itself, the options do not tell.
        let maker = self.stored(options, &["NewCache"]);
        let unknown = self.map(maker, |_, _| Value::DATA);
        Address {
            namespace: self.or_else(unknown, namespace),
            name: self.or_else(unknown, name),
        }
    }

    /// What a map of `ByObject` has for an object's kind.
    fn entries_for(&mut self, map: Atom, object: Atom) -> Value<'a> {
        let Atom::Object(map) = map else {
            return Value::None;
        };
        let (keys, wanted) = (self.gather(Cell::Keys(map)), self.targets_of(object));
        self.map(keys, |engine, key| match engine.targets_of(key) {
            own if own.is_empty() => Value::DATA,
            own if own
                .iter()
                .any(|(own, _)| wanted.iter().any(|(target, _)| target == own)) =>
            {
                engine.gather(Cell::Entry(map, key))
            }
            _ => Value::None,
        })
    }

    fn keys_of(&mut self, map: Atom) -> Value<'a> {
        match map {
            Atom::Object(map) => self.gather(Cell::Keys(map)),
            _ if map.is_unset() => Value::None,
            _ => Value::DATA,
        }
    }

    /// A value, and where it has no atom, a default.
    pub(super) fn or_else(&mut self, value: Value<'a>, default: Value<'a>) -> Value<'a> {
        let is_there = self.values.when(value, |_| true);
        let is_absent = self.values.circuit.unless(is_there);
        let default = self.values.gate(default, is_absent);
        self.values.join(value, default)
    }

    /// Notes a `Get` or a `List` of each object's kind at an address.
    pub(super) fn read_objects(
        &mut self,
        reads: Reads,
        verb: Verb,
        objects: Value<'a>,
        address: Address<'a>,
        at: Place,
    ) {
        if !self.has_effect() {
            return;
        }
        self.note_if_lost(objects, at);
        self.for_each(objects, |engine, object| {
            let (options, ways) = match reads {
                Reads::Direct => (Atom::Data, vec![(Action::Call(verb), Guard::TRUE)]),
                Reads::Cache(options) => (options, vec![(Action::Informer, Guard::TRUE)]),
                Reads::Managed(options) => (options, engine.managed_read(options, verb, object)),
                Reads::Either => (Atom::Data, vec![(Action::Read(verb), Guard::TRUE)]),
            };
            for (mut action, guard) in ways.into_iter().filter(|(_, guard)| *guard != Guard::FALSE)
            {
                engine.under(guard, |engine| {
                    if action == Action::Informer {
                        // With this option, a read fails where it would have started an informer.
                        let fails = engine
                            .stored(options.into(), &["Cache", "ReaderFailOnMissingInformer"])
                            .or(Atom::Bool(false));
                        let starts = engine.is_true(fails).if_false;
                        engine.under(starts, |engine| {
                            engine.note_informers(
                                options,
                                object.into(),
                                &Note::new(Action::Informer, at),
                            )
                        });
                        if verb != Verb::Get {
                            return;
                        }
                        action = Action::CachedGet;
                    }
                    let note = engine.located(Note::new(action, at), address);
                    engine.note_kinds(&note, object);
                });
            }
        });
    }

    /// How a manager's client reads an object, under each condition.
    fn managed_read(&mut self, manager: Atom, verb: Verb, object: Atom) -> Vec<(Action, Guard)> {
        let options = manager.into();
        let lists = UNCACHED.map(|path| self.stored(options, path));
        let lists = self.values.join_all(&lists);
        let uncached = self.elements(lists);
        let parts = [
            options,
            self.stored(options, &["Client"]),
            self.stored(options, &["Client", "Cache"]),
        ];
        let is_known = parts.into_iter().all(is_followed)
            && self.stored(options, &["NewClient"]).is_empty()
            && uncached.atoms().all(|atom| self.is_api_object(atom));
        let targets = self.targets_of(object);
        let is_same = Vec::from_iter(
            uncached
                .atoms()
                .filter(|it| self.targets_of(*it) == targets),
        );
        let is_listed = self.values.when(uncached, |atom| is_same.contains(&atom));
        let is_unstructured = self
            .library_type_of(object)
            .is_some_and(|(_, name)| name.starts_with("Unstructured"));
        let caches_all = self.stored(options, &["Client", "Cache", "Unstructured"]);
        let caches_all = self.values.set(caches_all.atoms()).or(Atom::Bool(false));
        let otherwise = match (
            is_known && !self.is_content(object),
            is_unstructured,
            caches_all,
        ) {
            (true, false, _) | (true, true, Value::One(Atom::Bool(true))) => Action::Informer,
            (true, true, Value::One(Atom::Bool(false))) => Action::Call(verb),
            _ => Action::Read(verb),
        };
        let is_not_listed = if is_listed == Guard::TRUE {
            Guard::FALSE
        } else {
            self.values.circuit.unless(is_listed)
        };
        vec![(Action::Call(verb), is_listed), (otherwise, is_not_listed)]
    }
}
