//! What a model can say that Go and the clients cannot. `docs/reference/models.md` describes each.

use rbacproof_model::Verb;

use super::Handle;
use super::runtime::Reads;
use crate::conditions::{Guard, Operation, Term};
use crate::go::engine::{Address, Atom, Engine, Invocation, Note, Results, Value};
use crate::go::manifests::Depth;
use crate::go::syntax::{Expression, Statement};
use crate::groups::built_in_group;
use crate::{Action, Gap, Target};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Primitive {
    Call,
    Inform,
    Lock,
    Event,
    Read,
    CreateIfAbsent,
    Client,
    Connect,
    Manifests,
    ImportedKind,
    Whether,
    Changes,
    ChangesStatus,
}

impl Primitive {
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "Call" => Self::Call,
            "Inform" => Self::Inform,
            "Lock" => Self::Lock,
            "Event" => Self::Event,
            "Read" => Self::Read,
            "CreateIfAbsent" => Self::CreateIfAbsent,
            "Client" => Self::Client,
            "Connect" => Self::Connect,
            "Manifests" => Self::Manifests,
            "ImportedKind" => Self::ImportedKind,
            "Whether" => Self::Whether,
            "Changes" => Self::Changes,
            "ChangesStatus" => Self::ChangesStatus,
            _ => return None,
        })
    }
}

impl<'a> Engine<'a> {
    pub(super) fn primitive(
        &mut self,
        primitive: Primitive,
        call: Invocation<'a, '_>,
    ) -> Results<'a> {
        let first = call.argument(0);
        Results::from(match primitive {
            Primitive::Manifests => self.files_at(first, Depth::Descendants).or(Atom::Data),
            Primitive::ImportedKind => self.imported_kind(call),
            Primitive::Whether => {
                let clause = self
                    .code
                    .span(call.at)
                    .text()
                    .split('"')
                    .nth(1)
                    .unwrap_or_default()
                    .into();
                Atom::Setting(self.term(Term::Whether(clause))).into()
            }
            Primitive::Changes => self.map(first, |engine, function| {
                Atom::Bool(!engine.does_nothing(function)).into()
            }),
            Primitive::ChangesStatus => self.changes_status(first, call.argument(1)),
            _ => {
                let (own, foreign) = self.identities(first);
                let mut results = Value::None;
                if own != Guard::FALSE {
                    results = self.under(own, |engine| engine.request(primitive, call));
                }
                if foreign != Guard::FALSE {
                    let theirs = if primitive == Primitive::Client {
                        self.handle(Handle::Foreign)
                    } else {
                        self.under(foreign, |engine| {
                            engine.note_gap(call.at, Gap::OtherIdentity)
                        });
                        Atom::Data
                    };
                    let theirs = self.values.gate(theirs.into(), foreign);
                    let own = self.values.gate(results, own);
                    results = self.values.join(own, theirs);
                }
                results
            }
        })
    }

    /// A primitive whose first argument is a client of the program's own.
    fn request(&mut self, primitive: Primitive, call: Invocation<'a, '_>) -> Value<'a> {
        let address = |first| Address {
            namespace: call.argument(first),
            name: call.argument(first + 1),
        };
        match primitive {
            Primitive::Client => return self.handle(Handle::Client(Reads::Direct)).into(),
            Primitive::Inform => {
                let note = self.located(Note::new(Action::Informer, call.at), address(2));
                let targets = self.note_resources(&note, call.argument(1));
                let started = self.started(targets);
                return self.handle(started).into();
            }
            Primitive::Call => self.for_each(call.argument(1), |engine, verb| {
                let Some(verb) = Value::from(verb).text().and_then(|it| Verb::from_name(&it))
                else {
                    return engine.note_gap(call.at, Gap::Library);
                };
                let subresource = call.argument(5).text().unwrap_or_default().as_str();
                let note = engine.located(
                    Note::new(Action::Call(verb), call.at).on(subresource),
                    address(3),
                );
                engine.note_resources(&note, call.argument(2));
            }),
            Primitive::Lock => {
                let lock = Address {
                    namespace: self.or_own_namespace(call.argument(2)),
                    ..address(2)
                };
                self.lock(call.argument(1), "leases", lock, call.at);
            }
            Primitive::Event => self.note_event("", call.argument(1), call.at),
            Primitive::Read => {
                let clients = self.map(call.argument(0), Self::wrapped_client);
                let (clients, address) = (
                    self.best_known(clients).or(Atom::Data),
                    self.address_of(call.argument(1)),
                );
                self.for_each(clients, |engine, client| {
                    let reads = match engine.handle_of(client) {
                        Some(Handle::Client(reads)) => reads,
                        _ => Reads::Either,
                    };
                    engine.read_objects(reads, Verb::Get, call.argument(1), address, call.at);
                });
            }
            Primitive::CreateIfAbsent => {
                self.create_if_absent(Verb::Create, call.argument(1), call.at)
            }
            _ => self.connect(call.argument(1), call.argument(2), call.at),
        }
        self.error_of_request(call.at)
    }

    /// Notes a call for each resource that a model names, and gives those that are known.
    fn note_resources(&mut self, note: &Note, resources: Value<'a>) -> Vec<Option<Target>> {
        let mut all = Vec::new();
        self.for_each(resources, |engine, resource| {
            let (target, subresource) = match resource {
                Atom::Text(text) => {
                    let (whole, subresource) = text
                        .as_str()
                        .split_once('/')
                        .unwrap_or((text.as_str(), note.subresource));
                    let (plural, group) = whole.split_once('.').unwrap_or((whole, ""));
                    (Some(Target::resource(Some(group), plural)), subresource)
                }
                _ if engine.is_known_schema(resource) => {
                    (engine.schema_of(resource).named(), note.subresource)
                }
                _ => {
                    all.extend(
                        engine
                            .targets_of(resource)
                            .into_iter()
                            .map(|(target, _)| target),
                    );
                    return engine.note_kinds(note, resource);
                }
            };
            match &target {
                Some(target) => {
                    engine.note_with_body(&note.clone().on(subresource), target.clone(), Atom::Data)
                }
                None => engine.note_gap(note.at, Gap::Kind),
            }
            all.push(target);
        });
        all
    }

    /// The resource of a package whose path ends in GROUP/VERSION/KIND.
    fn imported_kind(&mut self, call: Invocation<'a, '_>) -> Value<'a> {
        let path = self
            .code
            .library_of(call.at.file)
            .map(|it| it.path)
            .unwrap_or_default();
        let [kind, _, word] = Vec::from_iter(
            path.as_str()
                .rsplit('/')
                .skip_while(|it| *it == "filtered")
                .take(3),
        )[..] else {
            return Value::DATA;
        };
        let plural = super::clientset::plural_of(kind);
        let own = self
            .own_kind(word, &plural)
            .and_then(|it| self.library.own_kinds.get(&it).copied());
        let group = built_in_group(word).filter(|group| {
            rbacproof_rbac::Catalog::shared()
                .get(group, &plural)
                .is_some()
        });
        match own {
            Some(kind) if group.is_none() => self.built(kind).into(),
            _ => self
                .schema(group.map_or(Atom::Zero, Atom::text), Atom::Text(plural))
                .into(),
        }
    }

    /// `nil`, or `func() error { return nil }`.
    fn does_nothing(&self, function: Atom) -> bool {
        let body = self.function_of(function).map(|it| &it.body[..]);
        function == Atom::Nil
            || matches!(body, Some([Statement::Return(results)]) if matches!(results[..], [Expression::Nil]))
    }

    /// A namespace, or where that is empty, the pod's own.
    pub(super) fn or_own_namespace(&mut self, given: Value<'a>) -> Value<'a> {
        let own = self.own_namespace();
        self.map(given.or(Atom::text("")), |engine, atom| match atom {
            Atom::Text(_) | Atom::Setting(_) => {
                let is_empty = engine.compare(Operation::Equal, atom.into(), Atom::text("").into());
                engine
                    .values
                    .of([(own, is_empty.if_true), (atom, is_empty.if_false)])
            }
            _ => Value::DATA,
        })
    }
}
