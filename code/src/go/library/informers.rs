//! client-go's informers, and those that are generated like them.

use super::Handle;
use super::clientset::{Group, group_word, plural_of};
use crate::conditions::Guard;
use crate::go::engine::{
    Address, AddressId, Atom, Engine, Invocation, Note, Place, Subject, Value,
};
use crate::go::syntax::Name;
use crate::{Action, SubjectId, Target};

/// A factory of informers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Factory {
    /// What its informers list.
    scope: AddressId,
    /// Where it is made, if that is known.
    made: Option<Place>,
}

impl<'a> Engine<'a> {
    /// When a factory is started. With `is_now`, it is here.
    fn start_of(&mut self, factory: Factory, is_now: bool) -> Guard {
        let Some(made) = factory.made.filter(|_| self.is_last_pass()) else {
            return Guard::TRUE;
        };
        let (here, circuit) = (self.here(), &mut self.values.circuit);
        let (guard, is_seen) = self
            .library
            .starts
            .entry(made)
            .or_insert_with(|| (circuit.any(), false));
        if is_now {
            *is_seen = true;
            circuit.connect(*guard, here);
        }
        *guard
    }

    /// A library that is handed a factory, or its method `Start`, may start it.
    pub(super) fn may_start(&mut self, atom: Atom) {
        match self.handle_of(atom) {
            Some(Handle::Factory(_, factory)) => drop(self.start_of(factory, true)),
            Some(Handle::Method(receiver, _)) => self.may_start(receiver),
            _ => {}
        }
    }

    /// Takes it that a library starts each factory that the program was not seen to.
    pub(crate) fn start_other_factories(&mut self) {
        for (guard, _) in self.library.starts.values().filter(|(_, is_seen)| !is_seen) {
            self.values.circuit.connect(*guard, Guard::TRUE);
        }
    }

    /// A constructor of an informer or of a factory.
    pub(super) fn informer_function(
        &mut self,
        package: Name,
        call: Invocation<'a, '_>,
    ) -> Option<Atom> {
        let started = match call.name.as_str() {
            name if name.contains("SharedInformerFactory") => {
                let scope = self.factory_scope(call);
                Handle::Factory(
                    package,
                    Factory {
                        scope: self.address_id(scope),
                        made: Some(call.at),
                    },
                )
            }
            "NewListWatchFromClient" | "NewFilteredListWatchFromClient" => {
                let group =
                    call.argument(0)
                        .atoms()
                        .find_map(|atom| match self.handle_of(atom)? {
                            Handle::Rest(request) => Some(request.group),
                            _ => None,
                        });
                let note = self.located(
                    Note::new(Action::Informer, call.at),
                    Address::within(call.argument(2)),
                );
                let mut targets = Vec::new();
                self.for_each(call.argument(1), |engine, name| {
                    targets.push(engine.note_named(&note, group.unwrap_or_default(), name))
                });
                self.started(targets)
            }
            "NewFilteredDynamicInformer" | "NewFilteredMetadataInformer" => {
                self.dynamic_informer(call.argument(1), Address::within(call.argument(2)), call.at)
            }
            "NewInformer"
            | "NewIndexerInformer"
            | "NewSharedInformer"
            | "NewSharedIndexInformer" => {
                let subject = match (call.argument(0), call.argument(1)) {
                    (Value::One(list), _)
                        if let Some(Handle::Started(subject)) = self.handle_of(list) =>
                    {
                        subject
                    }
                    (_, Value::One(Atom::Built(kind, _))) => self.subject(Subject::Kind(kind)),
                    _ => SubjectId::default(),
                };
                self.handle_events(subject, call.argument(3), call.at);
                Handle::Started(subject)
            }
            // A group's informers, in a namespace of their own.
            "New"
                if let Some(Handle::Factory(_, factory)) =
                    call.argument(0).atoms().find_map(|it| self.handle_of(it)) =>
            {
                let scope = self.address_id(Address::within(call.argument(1)));
                Handle::InformerGroup(Group::of_package(package)?, Factory { scope, ..factory })
            }
            name if package.contains("informers/") => {
                let kind = name
                    .strip_prefix("New")?
                    .trim_start_matches("Filtered")
                    .strip_suffix("Informer")?;
                // That of a kind with no namespace has a duration here.
                let scope = Address::within(call.argument(1));
                self.start_informer(Group::of_package(package)?, plural_of(kind), scope, call.at)
            }
            _ => return None,
        };
        Some(self.handle(started))
    }

    /// What the informers of a new factory list. A function that changes their options may pick one name.
    fn factory_scope(&mut self, call: Invocation<'a, '_>) -> Address<'a> {
        let whole = Atom::text("").into();
        let given = self
            .values
            .join_all(call.arguments.get(2..).unwrap_or_default());
        if call.name.starts_with("NewFiltered") {
            let name = if call.argument(3) == Atom::Nil.into() {
                whole
            } else {
                Value::DATA
            };
            return Address {
                namespace: call.argument(2),
                name,
            };
        }
        let options = if call.syntax.spreads {
            self.elements(given)
        } else {
            given
        };
        let others = Vec::from_iter(
            options
                .cases()
                .filter(|(atom, _)| self.handle_of(*atom) != Some(Handle::Inert)),
        );
        let name = if others.len() == options.len() {
            whole
        } else {
            Value::DATA
        };
        let others = self.values.of(others);
        let namespaces = self.map(others, |engine, option| {
            engine.address_of(option.into()).namespace
        });
        Address {
            namespace: self.or_else(namespaces, whole),
            name,
        }
    }

    /// An informer for one of these resources.
    pub(super) fn started(&mut self, mut targets: Vec<Option<Target>>) -> Handle {
        let only = targets.pop().flatten().filter(|_| targets.is_empty());
        Handle::Started(self.subject(only.map_or(Subject::Unknown, Subject::Resource)))
    }

    fn dynamic_informer(&mut self, resources: Value<'a>, scope: Address<'a>, at: Place) -> Handle {
        let (note, mut targets) = (
            self.located(Note::new(Action::Informer, at), scope),
            Vec::new(),
        );
        self.for_each(resources, |engine, resource| {
            let target = engine.dynamic_target(resource, at);
            target
                .iter()
                .for_each(|it| engine.note(&note, it.clone(), Some(resource)));
            targets.push(target);
        });
        self.started(targets)
    }

    fn start_informer(
        &mut self,
        group: Group,
        resource: Name,
        scope: Address<'a>,
        at: Place,
    ) -> Handle {
        let (note, target) = (
            self.located(Note::new(Action::Informer, at), scope),
            self.resource_of(group, resource),
        );
        target
            .iter()
            .for_each(|it| self.note(&note, it.clone(), None));
        self.started(vec![target])
    }

    pub(super) fn informer_method(
        &mut self,
        link: Handle,
        call: Invocation<'a, '_>,
    ) -> Option<Atom> {
        let next = match (link, call.name.as_str()) {
            (Handle::Factory(_, factory), "ForResource") => {
                let (scope, runs) = (
                    self.address_at(factory.scope),
                    self.start_of(factory, false),
                );
                self.under(runs, |engine| {
                    engine.dynamic_informer(call.argument(0), scope, call.at)
                })
            }
            (Handle::Factory(_, factory), name) if name.starts_with("Start") => {
                self.start_of(factory, true);
                return Some(Atom::Data);
            }
            (Handle::Started(subject), name) if name.starts_with("AddEventHandler") => {
                self.handle_events(subject, call.argument(0), call.at);
                Handle::Inert
            }
            (Handle::Started(_), "Informer") => link,
            (Handle::Started(_), _) => Handle::Inert,
            _ if !call.arguments.is_empty() => return None,
            (Handle::Factory(package, scope), _) => Handle::InformerGroup(
                Group {
                    package,
                    word: call.name,
                },
                scope,
            ),
            (Handle::InformerGroup(..), version) if group_word(version) == Some("") => link,
            (Handle::InformerGroup(group, scope), _) => Handle::Informer(group, call.name, scope),
            (Handle::Informer(group, resource, factory), name @ ("Informer" | "Lister")) => {
                let (scope, runs) = (
                    self.address_at(factory.scope),
                    self.start_of(factory, false),
                );
                let started = self.under(runs, |engine| {
                    engine.start_informer(group, resource, scope, call.at)
                });
                if name == "Lister" {
                    Handle::Inert
                } else {
                    started
                }
            }
            _ => return None,
        };
        Some(self.handle(next))
    }
}
