//! What the libraries do, whose source is not in the repository.
//!
//! A client, a manager or a link of a chain such as `CoreV1().Pods(ns)` is a [`Handle`]. A method
//! on a handle gives the next one, or is an API call. Where a receiver is not known, a method's
//! name and the type of its object still tell what it is.

mod clientset;
mod commands;
mod kinds;
mod notes;
mod roles;
mod runtime;
mod settings;
mod tables;

pub(super) use notes::Notes;
pub(super) use tables::{
    fields_in_order, holds_only_data, is_part_of_object, is_struct, reads_fields,
};

use super::resources::group_of_package;
use super::run::{Atom, Named, Place, Run, Value};
use super::syntax::{Call, Expression};
use crate::{Gap, Scope};
use clientset::{Group, Rest};
use runtime::Reads;
use tables::Meaning;

/// A library's value that matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Handle<'a> {
    /// The program's own `rest.Config`.
    Config,
    /// The configuration of another user or cluster, and all that is made from it.
    Foreign,
    /// Looks like a client and makes no request, as a lister does.
    Inert,
    Flags,
    /// With its options.
    Manager(Value<'a>),
    /// With its manager's options.
    Builder(Value<'a>),
    Client(Reads<'a>),
    Subresource(&'a str),
    /// An event recorder or broadcaster, with its API group.
    Recorder(&'a str),
    /// With the path of its package.
    Clientset(&'a str),
    Group(Group<'a>),
    /// With the name of the method that gave it, such as `Pods`.
    Resource(Group<'a>, &'a str),
    Factory(&'a str, Scope),
    InformerGroup(Group<'a>, Scope),
    Informer(Group<'a>, &'a str, Scope),
    /// A resource of the dynamic client, with its `GroupVersionResource`.
    Dynamic(Value<'a>),
    Rest(Rest<'a>),
    /// A client's method that is kept as a value, with its receiver.
    Method(Value<'a>, &'a str),
}

/// A call with its arguments evaluated.
#[derive(Clone, Copy)]
pub(super) struct Invocation<'a, 'v> {
    pub name: &'a str,
    pub arguments: &'v [Value<'a>],
    pub syntax: &'a Call,
    pub at: Place,
}

impl<'a> Invocation<'a, '_> {
    pub(super) fn argument(&self, index: usize) -> Value<'a> {
        self.arguments.get(index).copied().unwrap_or_default()
    }

    fn handles(&self) -> impl Iterator<Item = Handle<'a>> {
        self.arguments
            .iter()
            .flat_map(|argument| argument.handles())
    }
}

impl<'a> Run<'a> {
    /// `package.Name`, other than in a call.
    pub(super) fn library_member(&mut self, package: &'a str, name: &'a str) -> Value<'a> {
        let group = || group_of_package(package);
        match (package, name) {
            ("os", "Args") => self.command_line(),
            (_, "CommandLine") => self.values.handle(Handle::Flags),
            (_, "GroupName") if let Some(group) = group() => self.values.one(Atom::Text(group)),
            (_, "SchemeGroupVersion" | "GroupVersion") if let Some(group) = group() => {
                self.group_version(package, group)
            }
            _ => self
                .values
                .one(tables::constant(name).map_or(Atom::Library(package, name), Atom::Text)),
        }
    }

    /// `owner.name`, where the owner's type is not the repository's.
    pub(super) fn library_field(&mut self, owner: Atom<'a>, name: &'a str) -> Value<'a> {
        if name == "Items"
            && let Some(Named::Library(package, list)) = self.type_of(owner)
            && let Some(kind) = list.strip_suffix("List")
        {
            let item = self.values.one(Atom::Typed(Named::Library(package, kind)));
            return self.values.rows([item]);
        }
        let value = self.values.one(owner);
        if clientset::verb_of(name).is_some() && self.handle_of(owner).is_some() {
            return self.values.handle(Handle::Method(value, name));
        }
        let stored = self.stored(value, &[name]);
        self.values.loosen(stored)
    }

    /// A library may call what the program puts in its structs. A command's turn comes later.
    pub(super) fn stored_in_library(&mut self, owner: Atom<'a>, value: Value<'a>) {
        if !self.is_command(owner) {
            self.hand_over(value, &tables::CALLBACKS);
        }
    }

    /// Takes it that a library calls each function that it is given, and these methods.
    fn hand_over(&mut self, value: Value<'a>, methods: &[&'a str]) {
        for atom in value.atoms().chain(value.rows().flat_map(Value::atoms)) {
            match (atom, self.type_of(atom)) {
                (Atom::Function(function), _) => self.call_later(function),
                (_, Some(Named::Own(declared))) => {
                    let is_handler = self.code.method(declared.0, "Generic").is_some();
                    let of_handler = tables::EVENT_HANDLER.iter().filter(|_| is_handler);
                    methods
                        .iter()
                        .chain(of_handler)
                        .for_each(|method| self.call_method_later(atom, method));
                }
                _ => {}
            }
        }
    }

    fn hand_over_arguments(&mut self, call: Invocation<'a, '_>) {
        for argument in call.arguments {
            let mut methods = Vec::new();
            // A server, such as gRPC's, may call any method of what is registered with it.
            for atom in argument
                .atoms()
                .filter(|_| call.name.starts_with("Register"))
            {
                if let Some(Named::Own(declared)) = self.type_of(atom) {
                    let names = self.code.methods(declared.0).map(|method| &*method.name);
                    methods.extend(names.filter(|name| name.starts_with(char::is_uppercase)));
                }
            }
            self.hand_over(
                *argument,
                if methods.is_empty() {
                    &tables::CALLBACKS
                } else {
                    &methods
                },
            );
        }
    }

    pub(super) fn call_unknown(&mut self, call: Invocation<'a, '_>) -> Value<'a> {
        self.hand_over_arguments(call);
        Value::unknown()
    }

    pub(super) fn call_library(&mut self, package: &'a str, call: Invocation<'a, '_>) -> Value<'a> {
        let known = match tables::meaning(package, call.name) {
            _ if !tables::is_standard(package) && self.is_given_foreign(call) => {
                Some(self.values.handle(Handle::Foreign))
            }
            Some(Meaning::Same) => return call.argument(0),
            Some(Meaning::Gives(handle)) => Some(self.values.handle(handle)),
            Some(Meaning::Concatenates) => return self.concatenate(call.arguments),
            Some(Meaning::Selects) => {
                let all = self.concatenate(&[call.argument(0)]);
                Some(self.values.loosen(all))
            }
            Some(Meaning::Runtime(function)) => Some(self.runtime_function(function, call)),
            Some(Meaning::Flag) => self.flag(call),
            Some(Meaning::Text) => return self.text_function(call),
            Some(Meaning::Environment) => return self.environment(call),
            None => self.generated_function(package, call),
        };
        // Such as `cli.Run(command)` of Kubernetes' own components.
        for command in call
            .argument(0)
            .objects()
            .filter(|_| call.name.starts_with("Run") || call.name == "Execute")
        {
            if self.is_command(Atom::Object(command)) {
                self.execute(command);
            }
        }
        if known.is_none() && !tables::is_understood(package) && self.is_given_client(call) {
            self.notes.gap(call.at, Gap::Library);
        }
        self.hand_over_arguments(call);
        known.unwrap_or(Value::unknown())
    }

    /// A `rest.Config` that is written out with a host and credentials is not the pod's own.
    fn is_given_foreign(&mut self, call: Invocation<'a, '_>) -> bool {
        let config = call.argument(0);
        let mut has = |path: &[&'a str]| !self.stored(config, path).is_empty();
        call.handles().any(|handle| handle == Handle::Foreign)
            || has(&["Host"]) && (has(&["BearerToken"]) || has(&["TLSClientConfig", "KeyData"]))
    }

    fn is_given_client(&mut self, call: Invocation<'a, '_>) -> bool {
        call.arguments
            .iter()
            .flat_map(|argument| argument.atoms())
            .any(|atom| {
                matches!(
                    self.handle_of(atom),
                    Some(
                        Handle::Config
                            | Handle::Manager(_)
                            | Handle::Client(_)
                            | Handle::Clientset(_)
                    )
                )
            })
    }

    fn handle_of(&mut self, atom: Atom<'a>) -> Option<Handle<'a>> {
        match (atom, self.type_of(atom)) {
            (Atom::Handle(handle), _) => Some(handle),
            (_, Some(Named::Library(package, name))) => {
                tables::handle_of_type(package, name).or_else(|| self.generated_type(package, name))
            }
            _ => None,
        }
    }

    pub(super) fn call_library_method(
        &mut self,
        receiver: Value<'a>,
        call: Invocation<'a, '_>,
    ) -> Value<'a> {
        // A handle that was followed from where it was made says more than a declared type.
        let mut handles = Vec::from_iter(receiver.handles());
        if handles.is_empty() {
            handles.extend(receiver.atoms().filter_map(|atom| self.handle_of(atom)));
        }
        let results = Vec::from_iter(
            handles
                .into_iter()
                .filter_map(|handle| self.handle_method(handle, call)),
        );
        let mut result = self.values.join_all(results);
        if result.is_empty() {
            result = self.each(receiver, |run, atom| {
                let known = run
                    .command_method(atom, call)
                    .or_else(|| run.object_method(atom, call));
                known.unwrap_or_default()
            });
        }
        if result.is_empty() {
            result = self
                .method_by_shape(receiver, call)
                .unwrap_or(Value::unknown());
        }
        self.hand_over_arguments(call);
        result
    }

    /// Nothing, if the handle has no such method.
    fn handle_method(&mut self, handle: Handle<'a>, call: Invocation<'a, '_>) -> Option<Value<'a>> {
        match handle {
            Handle::Config | Handle::Method(..) => None,
            Handle::Foreign if clientset::verb_of(call.name).is_some() => {
                self.notes.gap(call.at, Gap::OtherIdentity);
                Some(Value::unknown())
            }
            Handle::Inert if matches!(call.name, "Get" | "List") => Some(Value::unknown()),
            Handle::Foreign | Handle::Inert => Some(self.values.handle(handle)),
            Handle::Flags => self.flag(call),
            Handle::Manager(options) => self.manager_method(options, call),
            Handle::Builder(options) => Some(self.builder_method(options, call)),
            Handle::Client(reads) => self.client_method(reads, call),
            Handle::Subresource(name) => self.subresource_method(name, call),
            Handle::Recorder(group) => Some(self.recorder_method(group, call)),
            Handle::Clientset(package) => self.clientset_method(package, call),
            Handle::Group(group) => self.group_method(group, call),
            Handle::Resource(group, resource) => self.resource_method(group, resource, call),
            Handle::Factory(..) | Handle::InformerGroup(..) | Handle::Informer(..) => {
                self.informer_method(handle, call)
            }
            Handle::Dynamic(resource) => self.dynamic_method(resource, call),
            Handle::Rest(request) => Some(self.rest_method(request, call)),
        }
    }

    /// A method of a receiver that is no known handle.
    fn method_by_shape(
        &mut self,
        receiver: Value<'a>,
        call: Invocation<'a, '_>,
    ) -> Option<Value<'a>> {
        if receiver.iter().all(|atom| self.is_api_object(*atom)) {
            return None;
        }
        self.setting_by_shape(receiver, call)
            .or_else(|| self.runtime_by_shape(call))
            .or_else(|| self.clientset_method("", call))
    }

    /// `config.Impersonate… = x` makes the variable somebody else's configuration, unless `x` is a setting left empty.
    pub(super) fn note_impersonation(&mut self, target: &'a Expression, value: Value<'a>) {
        let mut part = target;
        while let Expression::Select(operand, field) = part {
            if &**field == "Impersonate" && matches!(**operand, Expression::Local(_)) {
                if value
                    .setting()
                    .is_some_and(|it| it.value.text() == Some(""))
                {
                    return;
                }
                let foreign = self.values.handle(Handle::Foreign);
                return self.assign(operand, foreign);
            }
            part = operand;
        }
    }
}
