//! controller-runtime: its manager, client and builder. Also events and leader election.

use rbacproof_model::Verb;

use super::clientset::verb_of;
use super::kinds::is_unstructured;
use super::notes::Request;
use super::{Handle, Invocation};
use crate::go::run::{Atom, Guard, Level, Named, Place, Run, Test, Value};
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
pub(crate) enum Reads<'a> {
    Direct,
    /// As the options of its manager say.
    Managed(Value<'a>),
    /// It is the cache of a manager with these options.
    Cache(Value<'a>),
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
    Source,
    NewLock,
    Elect,
}

/// The options of the manager behind a value.
fn options_of(value: Value) -> Value {
    let options = value.handles().find_map(|handle| match handle {
        Handle::Manager(options) | Handle::Client(Reads::Cache(options)) => Some(options),
        _ => None,
    });
    options.unwrap_or(Value::unknown())
}

fn is_followed(value: Value) -> bool {
    value.objects().count() == value.len()
}

impl<'a> Run<'a> {
    pub(super) fn runtime_function(
        &mut self,
        function: Function,
        call: Invocation<'a, '_>,
    ) -> Value<'a> {
        let handle = match function {
            Function::NewManager => {
                self.notes.has_manager = true;
                self.manager_election(call.argument(1), call.at);
                self.metrics_filter(call.argument(1), call.at);
                Handle::Manager(call.argument(1))
            }
            Function::NewBuilder => Handle::Builder(options_of(call.argument(0))),
            Function::NewClient => {
                let is_direct = self.stored(call.argument(1), &["Cache"]).is_empty()
                    && is_followed(call.argument(1));
                Handle::Client(if is_direct {
                    Reads::Direct
                } else {
                    Reads::Either
                })
            }
            Function::Source => {
                self.watch(options_of(call.argument(0)), call.argument(1), call.at);
                Handle::Inert
            }
            Function::CreateOrUpdate => return self.create_or(Verb::Update, call),
            Function::CreateOrPatch => return self.create_or(Verb::Patch, call),
            Function::SetOwner => return self.set_owner(call),
            Function::NewLock => {
                self.lock(
                    call.argument(0).texts().next().unwrap_or("leases"),
                    None,
                    call.at,
                );
                Handle::Inert
            }
            Function::Elect => return self.elect(call),
        };
        self.values.handle(handle)
    }

    pub(super) fn manager_method(
        &mut self,
        options: Value<'a>,
        call: Invocation<'a, '_>,
    ) -> Option<Value<'a>> {
        Some(self.values.handle(match call.name {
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
        options: Value<'a>,
        call: Invocation<'a, '_>,
    ) -> Value<'a> {
        match call.name {
            "For" | "Owns" | "Watches" | "WatchesMetadata" => {
                self.watch(options, call.argument(0), call.at)
            }
            "Complete" | "Build" => return Value::unknown(),
            _ => {}
        }
        if call.name == "For" {
            let kinds = Vec::from_iter(
                call.argument(0)
                    .atoms()
                    .filter_map(|atom| self.type_of(atom)),
            );
            self.notes.reconciled.extend(kinds);
        }
        self.values.handle(Handle::Builder(options))
    }

    /// `watched` is an object, or a source.
    fn watch(&mut self, options: Value<'a>, watched: Value<'a>, at: Place) {
        let request = Request::new(Action::Informer(self.scope(options)), at);
        for atom in watched.atoms() {
            let value = self.values.one(atom);
            let object = match self.type_of(atom) {
                Some(Named::Library(package, _)) if package.ends_with("/source") => {
                    self.stored(value, &["Type"])
                }
                _ if matches!(atom, Atom::Handle(_)) => continue,
                _ => value,
            };
            self.note_for(&request, object);
        }
    }

    fn scope(&mut self, options: Value<'a>) -> Scope {
        let is_whole = is_followed(options) && is_followed(self.stored(options, &["Cache"]));
        if is_whole
            && CONFINING
                .iter()
                .all(|path| self.stored(options, path).is_empty())
        {
            return Scope::Cluster;
        }
        Scope::Unknown
    }

    pub(super) fn client_method(
        &mut self,
        reads: Reads<'a>,
        call: Invocation<'a, '_>,
    ) -> Option<Value<'a>> {
        match call.name {
            "Get" => self.read(reads, Verb::Get, call.argument(2), call.at),
            "List" => {
                // Before version 0.2 the options came first.
                let is_last = call
                    .argument(2)
                    .atoms()
                    .any(|atom| self.is_api_object(atom));
                self.read(
                    reads,
                    Verb::List,
                    call.argument(1 + usize::from(is_last)),
                    call.at,
                );
            }
            "IndexField" | "GetInformer" => {
                let options = options_of(self.values.handle(Handle::Client(reads)));
                // Before version 0.6 there was no context.
                let index = usize::from(call.name == "GetInformer" || call.arguments.len() > 3);
                self.watch(options, call.argument(index), call.at);
            }
            "Status" => return Some(self.values.handle(Handle::Subresource("status"))),
            "SubResource" => {
                return Some(
                    self.values
                        .handle(Handle::Subresource(call.argument(0).text()?)),
                );
            }
            "Create" | "Update" | "Patch" | "Apply" | "Delete" | "DeleteAllOf" | "Watch" => {
                return self.subresource_method("", call);
            }
            _ => return None,
        }
        Some(Value::unknown())
    }

    pub(super) fn subresource_method(
        &mut self,
        subresource: &'a str,
        call: Invocation<'a, '_>,
    ) -> Option<Value<'a>> {
        let (verb, _) = verb_of(call.name)?;
        let object = call.argument(1);
        let applies =
            verb == Verb::Apply || verb == Verb::Patch && is_apply_patch(call.argument(2));
        let verb = if applies { Verb::Patch } else { verb };
        self.note_for(
            &Request::new(Action::Call(verb), call.at).on(subresource),
            object,
        );
        if applies && subresource.is_empty() {
            self.create_if_absent(Verb::Apply, object, call.at);
        }
        Some(Value::unknown())
    }

    fn read(&mut self, reads: Reads<'a>, verb: Verb, object: Value<'a>, at: Place) {
        for atom in object.atoms() {
            let action = match reads {
                Reads::Direct => Action::Call(verb),
                Reads::Cache(options) => Action::Informer(self.scope(options)),
                Reads::Managed(options) => self.managed_read(options, verb, atom),
                Reads::Either => Action::Read(verb),
            };
            let one = self.values.one(atom);
            self.note_for(&Request::new(action, at), one);
        }
        self.notes.fetched.extend(object.objects());
    }

    fn managed_read(&mut self, options: Value<'a>, verb: Verb, object: Atom<'a>) -> Action {
        let lists = UNCACHED.map(|path| self.stored(options, path));
        let uncached = Vec::from_iter(
            lists
                .iter()
                .flat_map(|list| list.rows())
                .flat_map(Value::atoms),
        );
        let parts = [
            options,
            self.stored(options, &["Client"]),
            self.stored(options, &["Client", "Cache"]),
        ];
        let is_known = parts.into_iter().all(is_followed)
            && self.stored(options, &["NewClient"]).is_empty()
            && lists
                .iter()
                .flat_map(|list| list.atoms())
                .all(|atom| atom.rows().is_some())
            && uncached.iter().all(|atom| self.is_api_object(*atom));
        let targets = self.targets_of(object);
        let listed = uncached
            .into_iter()
            .find(|other| self.targets_of(*other) == targets);
        let is_unstructured = self.type_of(object).is_some_and(|named| {
            is_unstructured(named)
                && !matches!(named, Named::Library(_, name) if name.starts_with("Partial"))
        });
        match listed {
            Some(Atom::Object(id)) if self.heap.object(id).guard.is_some() => Action::Read(verb),
            Some(_) => Action::Call(verb),
            None if !is_known => Action::Read(verb),
            None if !is_unstructured => Action::Informer(self.scope(options)),
            None if self
                .stored(options, &["Client", "Cache", "Unstructured"])
                .is_empty() =>
            {
                Action::Call(verb)
            }
            None => Action::Read(verb),
        }
    }

    fn create_or(&mut self, verb: Verb, call: Invocation<'a, '_>) -> Value<'a> {
        let object = call.argument(2);
        self.create_if_absent(Verb::Create, object, call.at);
        let fetched = self.notes.fetched.clone();
        let mut clients = Vec::from_iter(call.argument(1).handles());
        clients.extend(clients.is_empty().then_some(Handle::Client(Reads::Either)));
        for client in clients {
            if let Handle::Client(reads) = client {
                self.read(reads, Verb::Get, object, call.at);
            }
        }
        self.notes.fetched = fetched;
        self.note_for(&Request::new(Action::Call(verb), call.at), object);
        Value::unknown()
    }

    fn create_if_absent(&mut self, verb: Verb, object: Value<'a>, at: Place) {
        for atom in object.atoms() {
            let was_read = matches!(atom, Atom::Object(id) if self.notes.fetched.contains(&id));
            let exists = was_read
                || self.type_of(atom).is_some_and(|named| {
                    verb == Verb::Apply && self.notes.reconciled.contains(&named)
                });
            let mut request = Request::new(Action::Call(verb), at);
            request.only_if = exists.then_some(IS_ABSENT);
            let one = self.values.one(atom);
            self.note_for(&request, one);
        }
    }

    fn set_owner(&mut self, call: Invocation<'a, '_>) -> Value<'a> {
        let mut lines = self.function_text().lines();
        if !lines.any(|line| line.contains("BlockOwnerDeletion") && !line.contains("true")) {
            let mut request = Request::new(Action::Call(Verb::Update), call.at).on("finalizers");
            request.only_if = Some(OWNERS_ARE_CHECKED);
            self.note_for(&request, call.argument(0));
        }
        Value::unknown()
    }

    pub(super) fn recorder_method(
        &mut self,
        group: &'a str,
        call: Invocation<'a, '_>,
    ) -> Value<'a> {
        if matches!(call.name, "Event" | "Eventf" | "AnnotatedEventf") {
            self.note(
                Request::new(Action::Event, call.at),
                Target::resource(Some(group), "events"),
                None,
            );
            return Value::unknown();
        }
        self.values.handle(Handle::Recorder(group))
    }

    /// kubebuilder's scaffold has the API server check whoever asks for metrics.
    fn metrics_filter(&mut self, options: Value<'a>, at: Place) {
        let is_reviewing =
            |atom| matches!(atom, Atom::Library(_, "WithAuthenticationAndAuthorization"));
        let provider = self.stored(options, &["Metrics", "FilterProvider"]);
        if provider.atoms().any(is_reviewing) {
            for (group, plural) in REVIEWS {
                let mut request = Request::new(Action::Call(Verb::Create), at);
                request.only_if = Some(METRICS_ARE_SCRAPED);
                self.note(request, Target::resource(Some(group), plural), None);
            }
        }
    }

    fn manager_election(&mut self, options: Value<'a>, at: Place) {
        let is_on = self.stored(options, &["LeaderElection"]);
        let test = Test::of(is_on);
        let level = match test.if_true {
            _ if is_on.is_empty() => return,
            Level::Never => return,
            Level::Free if test.if_false == Level::Free => Level::Option,
            level => level,
        };
        let guard = Guard {
            level,
            condition: "LeaderElection",
            is_negated: false,
            setting: test.setting,
        };
        let default = match self.program.runtime_version {
            Some(..7) => "configmaps",
            Some(7..12) => "configmapsleases",
            _ => "leases",
        };
        let guard = (level > Level::Free).then_some(guard);
        let chosen = self.stored(options, &["LeaderElectionResourceLock"]);
        let chosen = chosen.setting().map_or(chosen, |setting| setting.value);
        self.lock(chosen.text().unwrap_or(default), guard, at);
        let event = Request {
            guard,
            ..Request::new(Action::Lock(Verb::Create), at)
        };
        self.note(event, Target::resource(Some(""), "events"), None);
    }

    /// client-go's election, with a lock that was written as a literal.
    fn elect(&mut self, call: Invocation<'a, '_>) -> Value<'a> {
        let config = call.arguments.last().copied().unwrap_or_default();
        for lock in self.stored(config, &["Lock"]).atoms() {
            if let Some(Named::Library(_, name)) = self.type_of(lock)
                && let Some(kind) = name.strip_suffix("Lock")
            {
                self.lock(&format!("{}s", kind.to_lowercase()), None, call.at);
            }
        }
        Value::unknown()
    }

    /// `kinds` is a name such as `leases` or `configmapsleases`.
    fn lock(&mut self, kinds: &str, guard: Option<Guard<'a>>, at: Place) {
        let locks = [
            ("", "configmaps"),
            ("", "endpoints"),
            ("coordination.k8s.io", "leases"),
        ];
        for (group, plural) in locks
            .into_iter()
            .filter(|(_, plural)| kinds.contains(plural))
        {
            for verb in [Verb::Get, Verb::Create, Verb::Update] {
                let request = Request {
                    guard,
                    ..Request::new(Action::Lock(verb), at)
                };
                self.note(request, Target::resource(Some(group), plural), None);
            }
        }
    }

    /// A method that only a manager has, or one of a client that is given an object of the API.
    pub(super) fn runtime_by_shape(&mut self, call: Invocation<'a, '_>) -> Option<Value<'a>> {
        let is_object = |index| {
            call.argument(index)
                .atoms()
                .any(|atom| self.is_api_object(atom))
        };
        let is_source = |atom| matches!(self.type_of(atom), Some(Named::Library(package, _)) if package.ends_with("/source"));
        match call.name {
            "Watch" if call.argument(0).atoms().any(is_source) => {
                self.watch(Value::unknown(), call.argument(0), call.at)
            }
            "Owns" | "Watches" if is_object(0) => {
                return Some(self.builder_method(Value::unknown(), call));
            }
            "Get" if is_object(2) => return self.client_method(Reads::Either, call),
            "Get" | "GetConfig" => return None,
            "Status" if call.arguments.is_empty() => {
                return self.client_method(Reads::Either, call);
            }
            _ if is_object(1) => return self.client_method(Reads::Either, call),
            _ => return self.manager_method(Value::unknown(), call),
        }
        Some(Value::unknown())
    }
}

/// Whether a patch is `client.Apply` or `types.ApplyPatchType`.
pub(super) fn is_apply_patch(patch: Value) -> bool {
    patch
        .iter()
        .any(|atom| matches!(atom, Atom::Library(_, "Apply" | "ApplyPatchType")))
}
