//! controller-runtime: its manager, client and builder. Also events.

use rbacproof_model::Verb;

use super::Handle;
use super::clientset::verb_of;
use super::discovery::Fixed;
use crate::conditions::Guard;
use crate::go::engine::{Atom, Engine, Invocation, Named, Note, Place, Results, Value};
use crate::go::syntax::{Expression, Statement};
use crate::{Action, Scope, Target};

const OWNERS_ARE_CHECKED: &str =
    "the cluster enables OwnerReferencesPermissionEnforcement, as OpenShift does";
const IS_ABSENT: &str =
    "the object is absent, though the program has just read it or is its controller";

const METRICS_ARE_SCRAPED: &str = "the metrics are served with authentication, and are scraped";

const REVIEWS: [(&str, &str); 2] = [
    ("authentication.k8s.io", "tokenreviews"),
    ("authorization.k8s.io", "subjectaccessreviews"),
];

/// The options of a manager that can confine its cache to some namespaces.
const CONFINING: [&[&str]; 5] = [
    &["Namespace"],
    &["NewCache"],
    &["Cache", "DefaultNamespaces"],
    &["Cache", "Namespaces"],
    &["Cache", "ByObject"],
];

/// The options of a manager that list the kinds which its client does not cache.
const UNCACHED: [&[&str]; 2] = [
    &["Client", "Cache", "DisableFor"],
    &["ClientDisableCacheFor"],
];

/// How a client reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Reads {
    Direct,
    /// As the options of its manager say.
    Managed(Atom),
    /// It is the cache of a manager with these options.
    Cache(Atom),
    Either,
}

#[derive(Clone, Copy)]
pub(super) enum Function {
    NewManager,
    NewBuilder,
    NewClient,
    CreateOrUpdate,
    CreateOrPatch,
    SetOwner,
    BlockOwnerDeletion,
    Source,
    NewLock,
    Elect,
}

/// `nil`, or `func() error { return nil }`.
fn does_nothing(function: &Expression) -> bool {
    match function {
        Expression::Function(literal) => match &literal.body[..] {
            [Statement::Return(results)] => matches!(results[..], [Expression::Nil]),
            _ => false,
        },
        other => matches!(other, Expression::Nil),
    }
}

fn is_followed(value: Value) -> bool {
    value
        .atoms()
        .all(|atom| matches!(atom, Atom::Object(_) | Atom::Nil))
}

impl<'a> Engine<'a> {
    /// The options of the manager behind a manager or a cache.
    fn options_of(&mut self, value: Value<'a>) -> Value<'a> {
        let handles = self.best_known(value).or(Atom::Data);
        self.map(handles, |engine, atom| match engine.handle_of(atom) {
            Some(Handle::Manager(options) | Handle::Client(Reads::Cache(options))) => {
                options.into()
            }
            _ => Value::DATA,
        })
    }

    pub(super) fn runtime_function(
        &mut self,
        function: Function,
        call: Invocation<'a, '_>,
    ) -> Results<'a> {
        let (first, second) = (call.argument(0), call.argument(1));
        Results::from(match function {
            Function::NewManager => {
                self.library.has_manager = true;
                self.manager_election(second, call.at);
                self.metrics_filter(second, call.at);
                self.map(second.or(Atom::Data), |engine, options| {
                    engine.handle(Handle::Manager(options)).into()
                })
            }
            Function::NewBuilder => {
                let options = self.options_of(first);
                self.map(options, |engine, options| {
                    engine.handle(Handle::Builder(options)).into()
                })
            }
            Function::NewClient => {
                let is_direct = self.stored(second, &["Cache"]).is_empty() && is_followed(second);
                self.handle(Handle::Client(if is_direct {
                    Reads::Direct
                } else {
                    Reads::Either
                }))
                .into()
            }
            Function::Source => {
                let options = self.options_of(first);
                self.for_each(options, |engine, options| {
                    engine.watch(options, second, call)
                });
                self.handle(Handle::Inert).into()
            }
            Function::CreateOrUpdate => return self.create_or(Verb::Update, call),
            Function::CreateOrPatch => return self.create_or(Verb::Patch, call),
            Function::SetOwner => {
                let note = Note::new(Action::Call(Verb::Update), call.at).on("finalizers");
                self.note_for(&note.only_if(Some(OWNERS_ARE_CHECKED)), first);
                Value::DATA
            }
            Function::BlockOwnerDeletion => {
                if !first.contains(Atom::Bool(true)) {
                    self.unblock_owner();
                }
                Value::DATA
            }
            Function::NewLock => {
                self.lock(first, "leases", call.at);
                self.handle(Handle::Inert).into()
            }
            Function::Elect => {
                self.elect(call);
                Value::DATA
            }
        })
    }

    pub(super) fn manager_method(
        &mut self,
        options: Atom,
        call: Invocation<'a, '_>,
    ) -> Option<Atom> {
        Some(self.handle(match call.name.as_str() {
            "GetClient" => Handle::Client(Reads::Managed(options)),
            "GetAPIReader" => Handle::Client(Reads::Direct),
            "GetCache" | "GetFieldIndexer" => Handle::Client(Reads::Cache(options)),
            "GetEventRecorderFor" => Handle::Recorder(""),
            "GetEventRecorder" => Handle::Recorder("events.k8s.io"),
            "GetConfig" => Handle::Config,
            _ => return None,
        }))
    }

    pub(super) fn builder_method(&mut self, options: Atom, call: Invocation<'a, '_>) -> Atom {
        match call.name.as_str() {
            "For" | "Owns" | "Watches" | "WatchesMetadata" => {
                self.watch(options, call.argument(0), call)
            }
            "Complete" | "Build" => return Atom::Data,
            _ => {}
        }
        if call.name == "For" {
            let kinds = Vec::from_iter(
                call.argument(0)
                    .atoms()
                    .filter_map(|atom| self.type_of(atom)),
            );
            self.library.controlled.extend(kinds);
        }
        self.handle(Handle::Builder(options))
    }

    /// `watched` is an object, or a source.
    fn watch(&mut self, options: Atom, watched: Value<'a>, call: Invocation<'a, '_>) {
        let mut note = Note::new(Action::Informer(self.scope(options)), call.at);
        note.is_controlled = call.name == "For";
        let objects = self.map(watched, |engine, atom| match atom {
            _ if engine.is_source(atom) => engine.stored(atom.into(), &["Type"]),
            Atom::Handle(_) => Value::None,
            _ => atom.into(),
        });
        self.note_for(&note, objects);
    }

    fn is_source(&self, atom: Atom) -> bool {
        self.library_type_of(atom)
            .is_some_and(|(package, _)| package.ends_with("/source"))
    }

    fn scope(&mut self, options: Atom) -> Scope {
        let is_whole = matches!(options, Atom::Object(_))
            && is_followed(self.stored(options.into(), &["Cache"]));
        if is_whole
            && CONFINING
                .iter()
                .all(|path| self.stored(options.into(), path).is_empty())
        {
            return Scope::Cluster;
        }
        Scope::Unknown
    }

    pub(super) fn client_method(
        &mut self,
        reads: Reads,
        call: Invocation<'a, '_>,
    ) -> Option<Value<'a>> {
        match call.name.as_str() {
            "Get" => return Some(self.get(reads, call)),
            "List" => {
                // Before version 0.2 the options came first.
                let is_last = call
                    .argument(2)
                    .atoms()
                    .any(|atom| self.is_api_object(atom));
                self.read_objects(
                    reads,
                    Verb::List,
                    call.argument(1 + usize::from(is_last)),
                    call.at,
                );
            }
            "IndexField" | "GetInformer" => {
                let options = if let Reads::Cache(options) = reads {
                    options
                } else {
                    Atom::Data
                };
                // Before version 0.6 there was no context.
                let index = usize::from(call.name == "GetInformer" || call.arguments.len() > 3);
                self.watch(options, call.argument(index), call);
                if call.name == "GetInformer" {
                    return Some(Value::DATA);
                }
            }
            "Status" => return Some(self.handle(Handle::Subresource("status".into())).into()),
            "SubResource" => {
                return Some(
                    self.handle(Handle::Subresource(call.argument(0).text()?))
                        .into(),
                );
            }
            "Create" | "Update" | "Patch" | "Apply" | "Delete" | "DeleteAllOf" | "Watch" => {
                return self.subresource_method("", call);
            }
            _ => return None,
        }
        Some(self.error_of_request(call.at))
    }

    /// `Get`, after which its variable holds an object of the cluster.
    fn get(&mut self, reads: Reads, call: Invocation<'a, '_>) -> Value<'a> {
        let object = call.argument(2);
        self.read_objects(reads, Verb::Get, object, call.at);
        let (Value::One(Atom::Built(id)), Some(variable)) = (object, call.syntax.arguments.get(2))
        else {
            return self.error_of_request(call.at);
        };
        let fixed = self
            .library_type_of(Atom::Built(id))
            .and_then(|(_, kind)| Fixed::of(kind));
        let name = self.stored(call.argument(1), &["Name"]);
        let [read, error] = match fixed.and_then(|kind| self.read_fixed(kind, name, call.at)) {
            Some(known) => known,
            None => [
                self.read_configuration(id, name).unwrap_or(Value::DATA),
                self.error_of_request(call.at),
            ],
        };
        let variable = if let Expression::Address(inner) = variable {
            inner
        } else {
            variable
        };
        if matches!(variable, Expression::Local(_)) {
            self.assign(
                variable,
                if read == Value::DATA {
                    Atom::Typed(id).into()
                } else {
                    read
                },
            );
        }
        error
    }

    pub(super) fn subresource_method(
        &mut self,
        subresource: &'static str,
        call: Invocation<'a, '_>,
    ) -> Option<Value<'a>> {
        let (verb, _) = verb_of(&call.name)?;
        let object = call.argument(1);
        self.note_if_lost(object, call.at);
        let applies = match verb {
            Verb::Apply => Guard::TRUE,
            Verb::Patch => self.when_applies(call.argument(2)),
            _ => Guard::FALSE,
        };
        let verb = if verb == Verb::Apply {
            Verb::Patch
        } else {
            verb
        };
        self.note_for(
            &Note::new(Action::Call(verb), call.at).on(subresource),
            object,
        );
        if applies != Guard::FALSE && subresource.is_empty() {
            self.under(applies, |engine| {
                engine.create_if_absent(Verb::Apply, object, call.at)
            });
        }
        self.answer_reviews(object, call.at);
        Some(if verb == Verb::Watch {
            Value::DATA
        } else {
            self.error_of_request(call.at)
        })
    }

    /// When a patch is `client.Apply` or `types.ApplyPatchType`.
    pub(super) fn when_applies(&mut self, patch: Value<'a>) -> Guard {
        let apply = self.handle(Handle::ApplyPatch);
        self.values.when(patch, |atom| atom == apply)
    }

    fn read_objects(&mut self, reads: Reads, verb: Verb, objects: Value<'a>, at: Place) {
        if !self.has_effect() {
            return;
        }
        self.note_if_lost(objects, at);
        self.for_each(objects, |engine, object| {
            let ways = match reads {
                Reads::Direct => vec![(Action::Call(verb), Guard::TRUE)],
                Reads::Cache(options) => {
                    vec![(Action::Informer(engine.scope(options)), Guard::TRUE)]
                }
                Reads::Managed(options) => engine.managed_read(options, verb, object),
                Reads::Either => vec![(Action::Read(verb), Guard::TRUE)],
            };
            for (action, guard) in ways.into_iter().filter(|(_, guard)| *guard != Guard::FALSE) {
                engine.under(guard, |engine| {
                    engine.note_for(&Note::new(action, at), object.into())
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
        let may_cache_all = !self
            .stored(options, &["Client", "Cache", "Unstructured"])
            .is_empty();
        let otherwise = match (is_known, is_unstructured) {
            (true, false) => Action::Informer(self.scope(manager)),
            (true, true) if !may_cache_all => Action::Call(verb),
            _ => Action::Read(verb),
        };
        let is_not_listed = if is_listed == Guard::TRUE {
            Guard::FALSE
        } else {
            self.values.circuit.unless(is_listed)
        };
        vec![(Action::Call(verb), is_listed), (otherwise, is_not_listed)]
    }

    fn create_or(&mut self, verb: Verb, call: Invocation<'a, '_>) -> Results<'a> {
        let object = call.argument(2);
        self.create_if_absent(Verb::Create, object, call.at);
        let clients = self.best_known(call.argument(1)).or(Atom::Data);
        self.for_each(clients, |engine, client| {
            let reads = match engine.handle_of(client) {
                Some(Handle::Client(reads)) => reads,
                _ => Reads::Either,
            };
            engine.read_objects(reads, Verb::Get, object, call.at);
        });
        // The object is written only if the function has changed it.
        if !call.syntax.arguments.get(3).is_some_and(does_nothing) {
            self.note_for(&Note::new(Action::Call(verb), call.at), object);
        }
        Results::from_iter([Value::DATA, self.error_of_request(call.at)])
    }

    fn create_if_absent(&mut self, verb: Verb, objects: Value<'a>, at: Place) {
        // A variable that a function literal shares has both what was built and what was read.
        let was_read = |id| objects.contains(Atom::Typed(id)) && verb == Verb::Create;
        self.for_each(objects, |engine, object| {
            let is_controlled = verb == Verb::Apply && engine.is_controlled(object);
            let exists = is_controlled || engine.type_of(object).is_some_and(was_read);
            let note = Note::new(Action::Call(verb), at).only_if(exists.then_some(IS_ABSENT));
            engine.note_for(&note, object.into());
        });
    }

    /// Whether a controller is for the kind of an object.
    fn is_controlled(&mut self, object: Atom) -> bool {
        let (targets, controlled) = (
            self.targets_of(object),
            Vec::from_iter(self.library.controlled.clone()),
        );
        controlled.into_iter().any(|kind| {
            let own = self.targets_of(Atom::Typed(kind));
            own.iter()
                .any(|(own, _)| own.is_some() && targets.iter().any(|(target, _)| target == own))
        })
    }

    pub(super) fn recorder_method(
        &mut self,
        group: &'static str,
        call: Invocation<'a, '_>,
    ) -> Atom {
        if matches!(call.name.as_str(), "Event" | "Eventf" | "AnnotatedEventf") {
            self.note(
                &Note::new(Action::Event, call.at),
                Target::resource(Some(group), "events"),
                None,
            );
            return Atom::Data;
        }
        self.handle(Handle::Recorder(group))
    }

    /// kubebuilder's scaffold has the API server check whoever asks for metrics.
    fn metrics_filter(&mut self, options: Value<'a>, at: Place) {
        let providers = self.stored(options, &["Metrics", "FilterProvider"]);
        self.for_each(providers, |engine, provider| {
            let is_reviewing = matches!(provider, Atom::Library(id)
                if matches!(engine.named(id), Named::Library(_, name) if name == "WithAuthenticationAndAuthorization"));
            for (group, plural) in REVIEWS.into_iter().filter(|_| is_reviewing) {
                let note = Note::new(Action::Call(Verb::Create), at).only_if(Some(METRICS_ARE_SCRAPED));
                engine.note(&note, Target::resource(Some(group), plural), None);
            }
        });
    }

    /// A method that only a manager has, or one of a client that is given an object of the API.
    pub(super) fn runtime_by_shape(&mut self, call: Invocation<'a, '_>) -> Option<Value<'a>> {
        let is_object = |index| {
            call.argument(index)
                .atoms()
                .any(|atom| self.is_api_object(atom))
        };
        match call.name.as_str() {
            "Watch" if call.argument(0).atoms().any(|atom| self.is_source(atom)) => {
                self.watch(Atom::Data, call.argument(0), call);
                Some(Value::DATA)
            }
            "Owns" | "Watches" if is_object(0) => {
                Some(self.builder_method(Atom::Data, call).into())
            }
            "Get" if is_object(2) => self.client_method(Reads::Either, call),
            "Get" | "GetConfig" => None,
            "Status" if call.arguments.is_empty() => self.client_method(Reads::Either, call),
            _ if is_object(1) => self.client_method(Reads::Either, call),
            _ => self.manager_method(Atom::Data, call).map(Value::from),
        }
    }
}
