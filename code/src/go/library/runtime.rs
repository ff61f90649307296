//! controller-runtime: its manager, client and builder. Also events.

use rbacproof_model::Verb;
use rbacproof_rbac::Catalog;

use super::Handle;
use super::clientset::verb_of;
use super::discovery::Fixed;
use crate::conditions::Guard;
use crate::go::engine::{
    Address, AddressId, Atom, Engine, Invocation, Named, Note, Place, Results, Subject, Value,
    variable_in,
};
use crate::go::syntax::Expression;
use crate::{Action, Gap, SubjectId, Target};

const IS_ABSENT: &str =
    "the object is absent, though the program has just read it or is its controller";

const METRICS_ARE_SCRAPED: &str = "the metrics are served with authentication, and are scraped";

const REVIEWS: [(&str, &str); 2] = [
    ("authentication.k8s.io", "tokenreviews"),
    ("authorization.k8s.io", "subjectaccessreviews"),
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
    SetOwner,
    BlockOwnerDeletion,
    Source,
    /// Gives the functions that a predicate is made of.
    Predicate,
    FieldSelector,
    NewQueue,
    NewNamespacedClient,
}

pub(super) fn is_followed(value: Value) -> bool {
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
                    engine
                        .handle(Handle::Builder(options, SubjectId::default()))
                        .into()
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
            Function::SetOwner => {
                self.note_owner(first, call.at);
                self.block_owner(true);
                Value::DATA
            }
            Function::BlockOwnerDeletion => {
                self.block_owner(first.contains(Atom::Bool(true)));
                Value::DATA
            }
            Function::Predicate => self.values.join_all(call.arguments).or(Atom::Data),
            Function::FieldSelector => {
                let is_whole = call.name.starts_with("OneTerm") || call.name.starts_with("Parse");
                let selector = self.field_selector(&[first], is_whole);
                if call.name == "SelectorFromSet" {
                    first
                } else {
                    selector
                }
            }
            Function::NewQueue => self.queue(call.at).into(),
            Function::NewNamespacedClient => {
                self.library.has_namespaced_client = true;
                first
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

    pub(super) fn builder_method(
        &mut self,
        options: Atom,
        subject: SubjectId,
        call: Invocation<'a, '_>,
    ) -> Value<'a> {
        match call.name.as_str() {
            "For" => return self.control(options, call),
            "Owns" | "Watches" | "WatchesMetadata" => self.watch(options, call.argument(0), call),
            "WithEventFilter" => self.filter_events(subject, call.argument(0), call.at),
            "Complete" | "Build" => {
                self.register(subject, call);
                return Value::DATA;
            }
            _ => {}
        }
        self.handle(Handle::Builder(options, subject)).into()
    }

    /// `For(object, options...)`
    fn control(&mut self, options: Atom, call: Invocation<'a, '_>) -> Value<'a> {
        let objects = call.argument(0);
        self.watch(options, objects, call);
        let kinds = Vec::from_iter(objects.atoms().filter_map(|atom| self.type_of(atom)));
        self.library.controlled.extend(&kinds);
        let subject = match kinds[..] {
            [kind] if objects.atoms().all(|atom| self.carries_address(atom)) => {
                self.subject(Subject::Kind(kind))
            }
            _ => SubjectId::default(),
        };
        let predicates = self
            .values
            .join_all(call.arguments.get(1..).unwrap_or_default());
        self.filter_events(subject, predicates, call.at);
        self.handle(Handle::Builder(options, subject)).into()
    }

    /// `watched` is an object, or a source.
    fn watch(&mut self, options: Atom, watched: Value<'a>, call: Invocation<'a, '_>) {
        let mut note = Note::new(Action::Informer, call.at);
        note.is_controlled = call.name == "For";
        let objects = self.map(watched, |engine, atom| match atom {
            _ if engine.is_source(atom) => engine.stored(atom.into(), &["Type"]),
            Atom::Handle(_) => Value::None,
            _ => atom.into(),
        });
        self.note_informers(options, objects, &note);
    }

    fn is_source(&self, atom: Atom) -> bool {
        self.library_type_of(atom)
            .is_some_and(|(package, _)| package.ends_with("/source"))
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
                let (index, scope) = (1 + usize::from(is_last), self.listed_scope(call));
                let scope = if is_last { Address::UNKNOWN } else { scope };
                self.read_objects(reads, Verb::List, call.argument(index), scope, call.at);
                if let Some(list) = call.syntax.arguments.get(index) {
                    self.relocate(list, |_| Address::within(scope.namespace));
                }
            }
            "GetInformerForKind" => {
                let note = Note::new(Action::Informer, call.at);
                self.for_each(call.argument(1), |engine, kind| {
                    match engine.schema_of(kind).named() {
                        Some(target) => engine.note(&note, target, Some(kind)),
                        None => engine.note_gap(call.at, Gap::Kind),
                    }
                });
                return Some(Value::DATA);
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

    /// The namespace that the options of a `List`, `Watch` or `DeleteAllOf` ask for.
    fn listed_scope(&mut self, call: Invocation<'a, '_>) -> Address<'a> {
        let given = self
            .values
            .join_all(call.arguments.get(2..).unwrap_or_default());
        let options = if call.syntax.spreads {
            self.elements(given)
        } else {
            given
        };
        let confining = Vec::from_iter(
            options
                .cases()
                .filter(|(atom, _)| self.handle_of(*atom) != Some(Handle::Inert)),
        );
        let confining = self.values.of(confining);
        let namespaces = self.map(confining, |engine, option| {
            engine.address_of(option.into()).namespace
        });
        let all = if self.library.has_namespaced_client {
            Atom::Data
        } else {
            Atom::text("")
        };
        Address::within(self.or_else(namespaces, all.into()))
    }

    /// `Get`, after which its variable holds an object of the cluster.
    fn get(&mut self, reads: Reads, call: Invocation<'a, '_>) -> Value<'a> {
        let (address, object) = (self.address_of(call.argument(1)), call.argument(2));
        self.read_objects(reads, Verb::Get, object, address, call.at);
        let mut error = self.error_of_request(call.at);
        let Some(holder) = call.syntax.arguments.get(2) else {
            return error;
        };
        let key = self.key_at(address);
        let (Value::One(Atom::Built(kind, own)), variable @ Expression::Local(_)) =
            (object, variable_in(holder))
        else {
            self.assign_address(holder, "ObjectMeta", key);
            return error;
        };
        let mut read = None;
        // An object that the program has given an address is its own, and no setting.
        if own == AddressId::UNKNOWN
            && matches!(key, Value::One(Atom::Key(id)) if self.names_setting(id))
        {
            let fixed = self
                .library_type_of(Atom::Typed(kind))
                .and_then(|(_, kind)| Fixed::of(kind));
            match fixed.and_then(|kind| self.read_fixed(kind, address.name, call.at)) {
                Some([object, failure]) => (read, error) = (Some(object), failure),
                None => read = self.read_configuration(kind, address.name),
            }
        }
        match read.filter(|it| *it != Value::DATA) {
            Some(setting) => self.assign(variable, setting),
            None => self.replace_objects(variable, |engine, _| engine.found(kind, address).into()),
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
        let note = Note::new(Action::Call(verb), call.at).on(subresource);
        if verb.is_on_collection() {
            let scope = self.listed_scope(call);
            let note = self.located(note, scope);
            self.for_each(object, |engine, object| engine.note_kinds(&note, object));
        } else {
            self.note_for(&note, object);
        }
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

    pub(super) fn create_if_absent(&mut self, verb: Verb, objects: Value<'a>, at: Place) {
        if !self.has_effect() {
            return;
        }
        // A variable that a function literal shares has both what was built and what was read.
        let was_read = |id| {
            verb == Verb::Create
                && objects
                    .atoms()
                    .any(|atom| matches!(atom, Atom::Typed(own) | Atom::Found(own, _) if own == id))
        };
        self.for_each_located(objects, |engine, object, address| {
            let is_controlled = verb == Verb::Apply && engine.is_controlled(object);
            let exists = is_controlled || engine.type_of(object).is_some_and(was_read);
            let note = Note::new(Action::Call(verb), at).only_if(exists.then_some(IS_ABSENT));
            let note = engine.located(note, address);
            engine.note_kinds(&note, object);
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

    /// An event is in the namespace of its object, which a built-in kind may be known not to have.
    fn namespace_of_event(&mut self, object: Atom) -> Value<'a> {
        let kind = self
            .library_type_of(object)
            .filter(|(package, _)| package.starts_with("k8s.io/api/"));
        if kind.is_some_and(|(_, kind)| {
            Catalog::shared()
                .iter()
                .any(|it| it.kind == kind && !it.namespaced)
        }) {
            return Atom::text("").into();
        }
        self.address_of(object.into()).namespace
    }

    pub(super) fn note_event(&mut self, group: &str, objects: Value<'a>, at: Place) {
        let namespace = self.map(objects, Self::namespace_of_event);
        let note = self.located(Note::new(Action::Event, at), Address::within(namespace));
        self.note(&note, Target::resource(Some(group), "events"), None);
    }

    pub(super) fn recorder_method(
        &mut self,
        group: &'static str,
        call: Invocation<'a, '_>,
    ) -> Atom {
        if matches!(call.name.as_str(), "Event" | "Eventf" | "AnnotatedEventf") {
            self.note_event(group, call.argument(0), call.at);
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
                .any(|atom| self.is_api_object(atom) || self.is_content(atom))
        };
        match call.name.as_str() {
            "Watch" if call.argument(0).atoms().any(|atom| self.is_source(atom)) => {
                self.watch(Atom::Data, call.argument(0), call);
                Some(Value::DATA)
            }
            "Owns" | "Watches" if is_object(0) => {
                Some(self.builder_method(Atom::Data, SubjectId::default(), call))
            }
            "Get" if is_object(2) => self.client_method(Reads::Either, call),
            "Get" | "GetConfig" => None,
            "AddRateLimited" | "AddAfter" => Some(self.queue_method(None, call)?.get(0)),
            "Status" if call.arguments.is_empty() => self.client_method(Reads::Either, call),
            _ if is_object(1) => self.client_method(Reads::Either, call),
            _ => self.manager_method(Atom::Data, call).map(Value::from),
        }
    }
}
