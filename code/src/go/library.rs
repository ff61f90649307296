//! What the clients, and the libraries for flags and settings, do. Other libraries have a model in `models/`.
//!
//! A client, a manager or a link of a chain such as `CoreV1().Pods(ns)` is a [`Handle`]. A method
//! on a handle gives the next one, or is an API call. Where a receiver is not known, a method's
//! name and the type of its object still tell what it is.

mod caches;
mod clientset;
mod commands;
mod contents;
mod decoded;
mod decoders;
mod discovery;
mod election;
mod events;
mod flags;
mod gates;
mod handoffs;
mod identity;
mod informers;
mod kinds;
mod kubectl;
mod members;
mod metadata;
mod owners;
mod primitives;
mod roles;
mod runtime;
mod schema;
mod standard;
mod tables;
mod unknown;

use rustc_hash::{FxHashMap, FxHashSet};
use ustr::UstrMap;

use super::code::PackageId;
use super::engine::{
    AddressId, Atom, Engine, Entry, Invocation, Named, Origin, Place, Results, TypeId, Value,
    Written, fields,
};
use super::syntax::Name;
use crate::conditions::{Guard, Operation, TermId};
use crate::table::{Interner, Table, id};
use crate::{Gap, SubjectId, Target};
use clientset::{Group, Rest};
use contents::{Content, FilesId, Flow};
use events::Events;
use flags::Flag;
use handoffs::Handed;
use informers::Factory;
pub(super) use metadata::is_about_address;
use runtime::Reads;
use schema::Schema;
use tables::{Meaning, Reach};
pub(super) use tables::{is_known_by_path, is_understood};

/// How the functions start after which any element of a slice may come before any other.
const REORDERING: [&str; 6] = ["Backward", "Reverse", "Slice", "Sort", "Stable", "Strings"];

id!(pub(crate) HandleId);

/// A library's value that matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Handle {
    /// The program's own `rest.Config`.
    Config,
    /// The configuration of another user or cluster, and all that is made from it.
    Foreign,
    /// Looks like a client and makes no request, as a lister does.
    Inert,
    /// A set of flags.
    Flags,
    /// A flag that is being defined, or that was looked up.
    Flag(Flag),
    /// viper and its like, which look a key up in several places.
    Keys,
    FeatureGates,
    FeatureGate(Name),
    /// kong's parser, with the struct that describes the command line.
    Grammar(Atom),
    /// A command of kingpin, with its name.
    Command(Name),
    /// A `GroupVersionKind`, or another of its family.
    Schema(Schema),
    /// The status of an access review, with the term for its answer.
    Review(TermId),
    /// The patch type of a server-side apply.
    ApplyPatch,
    /// With its options.
    Manager(Atom),
    /// With its manager's options, and the kind that it is for.
    Builder(Atom, SubjectId),
    Client(Reads),
    Subresource(Name),
    /// An event recorder or broadcaster, with its API group.
    Recorder(&'static str),
    /// With the path of its package.
    Clientset(Name),
    Group(Group),
    /// With the name of the method that gave it, such as `Pods`, and its namespace.
    Resource(Group, Name, AddressId),
    Factory(Name, Factory),
    InformerGroup(Group, Factory),
    Informer(Group, Name, Factory),
    /// An informer that runs, with what its events are about.
    Started(SubjectId),
    /// A work queue, with the place that makes it.
    Queue(Option<Place>),
    /// A resource of the dynamic client, with its `GroupVersionResource` and its namespace.
    Dynamic(Atom, AddressId),
    Rest(Rest),
    /// The URL of a request, which something else is to send.
    Url(Rest),
    Content(Content),
    /// A `context.Context` that holds a client.
    Context,
    /// A client's method that is kept as a value, with its receiver.
    Method(Atom, Name),
}

/// What is known of a name, as a type and as a function. It is worked out once.
#[derive(Clone, Copy, Default)]
struct Facts {
    is_kind: bool,
    /// The handle that any value of this type is.
    handle: Option<Handle>,
    meaning: Option<Meaning>,
    reach: Reach,
}

/// What the models of the libraries keep.
#[derive(Default)]
pub(super) struct Library {
    pub has_manager: bool,
    /// The functions that start tasks.
    pub entries: Vec<Entry>,
    /// Whether some client adds a namespace to its calls.
    has_namespaced_client: bool,
    events: Events,
    /// Whether the program has any [`Content`].
    has_content: bool,
    /// Sets of the files that may hold manifests.
    files: Interner<FilesId, Vec<usize>>,
    /// What the functions of each name do with a content.
    flows: UstrMap<Flow>,
    handed: Handed,
    /// The requests whose URL an executor is given.
    connected: FxHashSet<Rest>,
    /// When each factory is started, and whether that has been seen.
    starts: FxHashMap<Place, (Guard, bool)>,
    handles: Interner<HandleId, Handle>,
    facts: Table<TypeId, Facts>,
    /// Whether each package declares a kind.
    api_packages: FxHashMap<PackageId, bool>,
    /// The kinds that controllers are `For`. Somebody else makes their objects.
    controlled: FxHashSet<TypeId>,
    /// The methods of each type that a library may call.
    callbacks: FxHashMap<TypeId, Vec<Name>>,
    /// What each variable or constant of a library stands for.
    values: FxHashMap<TypeId, Atom>,
    targets: FxHashMap<TypeId, Option<Target>>,
    /// The type of each resource that the repository's generated clients have.
    own_kinds: FxHashMap<Target, TypeId>,
    resources: FxHashMap<(Group, Name), Option<Target>>,
}

impl<'a> Engine<'a> {
    fn handle(&mut self, handle: Handle) -> Atom {
        Atom::Handle(self.library.handles.intern(handle))
    }

    /// The handle that an atom is, or that its type says it is.
    fn handle_of(&self, atom: Atom) -> Option<Handle> {
        match atom {
            Atom::Handle(id) => Some(self.library.handles[id]),
            _ => self.library.facts[self.type_of(atom)?].handle,
        }
    }

    fn has_handle(&self, value: Value<'a>, handle: Handle) -> bool {
        value
            .atoms()
            .any(|atom| self.handle_of(atom) == Some(handle))
    }

    /// The client or cache that one of the program's structs embeds, or else the atom itself.
    fn wrapped_client(&mut self, atom: Atom) -> Value<'a> {
        let Some(declared) = self
            .declaration_of(atom)
            .filter(|_| !self.is_api_object(atom))
        else {
            return atom.into();
        };
        let mut embedded = fields(declared).iter().filter(|field| field.is_embedded);
        let client = embedded.find(|it| {
            self.resolve(Written(&it.declared, declared.file))
                .is_some_and(|id| self.is_client_type(id))
        });
        client.map_or(atom.into(), |field| self.select(atom.into(), field.name))
    }

    /// A handle that was followed from where it was made says more than a declared type.
    fn best_known(&mut self, receivers: Value<'a>) -> Value<'a> {
        let followed = self
            .values
            .filter(receivers, |atom| matches!(atom, Atom::Handle(_)));
        let typed = receivers
            .cases()
            .filter(|(atom, _)| self.handle_of(*atom).is_some());
        let typed = Vec::from_iter(typed);
        followed.or(self.values.of(typed))
    }

    /// A call of a function that has no source here.
    pub(super) fn call_library(
        &mut self,
        function: TypeId,
        call: Invocation<'a, '_>,
    ) -> Results<'a> {
        let Named::Library(package, name) = self.named(function) else {
            return self.call_unknown(call);
        };
        let call = Invocation { name, ..call };
        if let Some(Meaning::Primitive(primitive)) = self.library.facts[function].meaning {
            return self.primitive(primitive, call);
        }
        let results = self.library_function(function, package, call);
        let contents = self.follow_contents(Value::None, call);
        self.with_contents(results, contents)
    }

    fn library_function(
        &mut self,
        function: TypeId,
        package: Name,
        call: Invocation<'a, '_>,
    ) -> Results<'a> {
        let name = call.name;
        if matches!(package.as_str(), "sort" | "slices")
            && REORDERING.iter().any(|it| name.starts_with(it))
        {
            let elements = self.elements(call.argument(0));
            self.note_sequence(&[elements; 2]);
        }
        let meaning = self.library.facts[function].meaning;
        let wrapped = call
            .arguments
            .iter()
            .filter(|_| matches!(meaning, Some(Meaning::Runtime(_))));
        let unwrapped = Vec::from_iter(wrapped.map(|it| self.map(*it, Self::wrapped_client)));
        let call = if unwrapped.is_empty() {
            call
        } else {
            Invocation {
                arguments: &unwrapped,
                ..call
            }
        };
        if !tables::is_standard(&package)
            && let Some(results) = self.call_as_another_user(function, call)
        {
            return results;
        }
        let known = match meaning {
            Some(Meaning::Same) => return self.same(call).into(),
            Some(Meaning::Wraps) => return call.raw.first().copied().unwrap_or_default().into(),
            Some(Meaning::Standard(function)) => return self.standard_function(function, call),
            Some(Meaning::Gives(handle)) => Some(self.handle(handle).into()),
            Some(Meaning::Runtime(function)) => Some(self.runtime_function(function, call)),
            Some(Meaning::Metadata(function)) => Some(self.metadata_function(function, call)),
            Some(Meaning::Method(handle)) => self.handle_method(handle, call),
            Some(Meaning::Schema) => self.schema_function(call),
            Some(Meaning::Configures) => self.configure(call),
            Some(Meaning::NewCommand) => {
                let command = self.type_id(Named::Library(package, "App".into()));
                Some(self.allocate(command, Origin::Made(call.at.start)).into())
            }
            Some(Meaning::Generated) => self.generated_function(package, call).map(Results::from),
            Some(Meaning::Context) => return self.derived_context(call).into(),
            Some(Meaning::Primitive(_)) | None => None,
        };
        // Such as `cli.Run(command)` of Kubernetes' own components.
        if name.starts_with("Run") || name == "Execute" {
            self.for_each(call.argument(0), Self::execute);
        }
        if known.is_none() {
            self.note_function(self.library.facts[function].reach, call);
        }
        self.finish_call(known, call)
    }

    fn finish_call(&mut self, known: Option<Results<'a>>, call: Invocation<'a, '_>) -> Results<'a> {
        let Some(results) = known else {
            return self.call_unknown(call);
        };
        // The function of a flag runs only if the flag is given.
        if !flags::is_function_flag(call) {
            self.hand_over_arguments(call);
        }
        results
    }

    /// A call of a method that was kept as a value.
    pub(super) fn call_handle(
        &mut self,
        handle: HandleId,
        call: Invocation<'a, '_>,
    ) -> Results<'a> {
        match self.library.handles[handle] {
            Handle::Method(receiver, name) => {
                self.call_library_method(receiver.into(), Invocation { name, ..call })
            }
            _ => self.call_unknown(call),
        }
    }

    pub(super) fn call_library_method(
        &mut self,
        receivers: Value<'a>,
        call: Invocation<'a, '_>,
    ) -> Results<'a> {
        let results = self.library_method(receivers, call);
        let contents = self.follow_contents(receivers, call);
        self.with_contents(results, contents)
    }

    fn library_method(&mut self, receivers: Value<'a>, call: Invocation<'a, '_>) -> Results<'a> {
        if let Some(part) = self.address_method(receivers, call) {
            return part.into();
        }
        let mut is_known = false;
        let mut try_each =
            |engine: &mut Self,
             receivers,
             method: fn(&mut Self, Atom, Invocation<'a, '_>) -> Option<Results<'a>>| {
                let results = engine.call_each(receivers, |engine, receiver| {
                    let results = method(engine, receiver, call);
                    is_known |= results.is_some();
                    results.unwrap_or_else(Results::none)
                });
                is_known.then_some(results)
            };
        let handles = self.best_known(receivers);
        let known = try_each(self, handles, |engine, atom, call| {
            engine.handle_method(engine.handle_of(atom)?, call)
        });
        if known.is_some()
            && call.name.starts_with("AddEventHandler")
            && handles
                .atoms()
                .all(|it| matches!(self.handle_of(it), Some(Handle::Started(_))))
        {
            // Its handlers have been given their events.
            return Atom::Data.into();
        }
        let known = known.or_else(|| {
            let mut results = try_each(self, receivers, Self::value_method)?;
            // What is not known of a receiver is not known of the result.
            let vague = self.values.when(receivers, |atom| {
                !atom.is_struct() && !matches!(atom, Atom::Setting(_))
            });
            if vague != Guard::FALSE {
                self.join_results(&mut results, &Atom::Data.into(), vague);
            }
            Some(results)
        });
        let known = known.or_else(|| self.method_by_shape(receivers, call));
        if known.is_none() {
            self.note_unknown_method(receivers, call);
        }
        self.finish_call(known, call)
    }

    /// Nothing, if the handle has no such method.
    fn handle_method(&mut self, handle: Handle, call: Invocation<'a, '_>) -> Option<Results<'a>> {
        match handle {
            Handle::Config | Handle::Method(..) | Handle::Review(_) | Handle::ApplyPatch => None,
            Handle::Content(_) | Handle::Context => None,
            Handle::Url(_) => (call.name == "String").then(|| self.handle(handle).into()),
            Handle::Foreign if clientset::verb_of(&call.name).is_some() => {
                self.note_gap(call.at, Gap::OtherIdentity);
                Some(Atom::Data.into())
            }
            Handle::Inert if matches!(&*call.name, "Get" | "GetByKey") => {
                Some(self.listed(call.argument(0)).into())
            }
            Handle::Inert if call.name == "List" => Some(Atom::Data.into()),
            Handle::Queue(made) => self.queue_method(made, call),
            Handle::Foreign | Handle::Inert => Some(self.handle(handle).into()),
            Handle::Flags => self.flags_method(call),
            Handle::Flag(flag) => Some(self.flag_method(flag, call)),
            Handle::Keys => self.keys_method(call),
            Handle::FeatureGates => Some(self.gates_method(call)),
            Handle::FeatureGate(name) => {
                (call.name == "IsEnabled").then(|| self.feature_gate(name).into())
            }
            Handle::Grammar(root) => self.grammar_method(root, call),
            Handle::Command(name) => self.kingpin_method(name, call),
            Handle::Schema(schema) => self.schema_method(schema, call).map(Results::from),
            Handle::Manager(options) => self.manager_method(options, call).map(Results::from),
            Handle::Builder(options, subject) => {
                Some(self.builder_method(options, subject, call).into())
            }
            Handle::Client(reads) => self.client_method(reads, call).map(Results::from),
            Handle::Subresource(name) => self
                .subresource_method(name.as_str(), call)
                .map(Results::from),
            Handle::Recorder(group) => Some(self.recorder_method(group, call).into()),
            Handle::Clientset(package) => self.clientset_method(package, call).map(Results::from),
            Handle::Group(group) => self.group_method(group, call).map(Results::from),
            Handle::Resource(group, resource, scope) => {
                self.resource_method(group, resource, scope, call)
            }
            Handle::Factory(..)
            | Handle::InformerGroup(..)
            | Handle::Informer(..)
            | Handle::Started(_) => self.informer_method(handle, call).map(Results::from),
            Handle::Dynamic(resource, scope) => self.dynamic_method(resource, scope, call),
            Handle::Rest(request) => Some(self.rest_method(request, call).into()),
        }
    }

    /// A method of a value that is no handle.
    fn value_method(&mut self, receiver: Atom, call: Invocation<'a, '_>) -> Option<Results<'a>> {
        match receiver {
            Atom::Setting(_) => self.setting_method(receiver, call),
            Atom::Object(set) if self.is_map(set) => self.set_method(set, call).map(Results::from),
            _ if self.is_setter_of_model(receiver, &call.name) => Some(receiver.into()),
            _ if self.is_command(receiver) => self.command_method(receiver, call),
            _ => self.object_method(receiver, call).map(Results::from),
        }
    }

    /// A method of a receiver that tells nothing.
    fn method_by_shape(
        &mut self,
        receivers: Value<'a>,
        call: Invocation<'a, '_>,
    ) -> Option<Results<'a>> {
        if receivers.atoms().all(|atom| self.is_api_object(atom)) {
            return None;
        }
        if matches!(call.name.as_str(), "Has" | "Contains") && call.arguments.len() == 1 {
            let is_member = self.compare(Operation::Contains, Value::DATA, call.argument(0));
            return Some(self.boolean(is_member).into());
        }
        (self.flags_by_shape(call))
            .or_else(|| self.discovery_method(call))
            .or_else(|| self.runtime_by_shape(call).map(Results::from))
            .or_else(|| {
                self.clientset_method(Name::default(), call)
                    .map(Results::from)
            })
    }
}
