//! client-go: typed clientsets, the dynamic client and the REST builder.

use rbacproof_model::Verb;
use rbacproof_rbac::{Catalog, plurals};

use super::Handle;
use super::discovery::Fixed;
use super::informers::Factory;
use crate::conditions::Guard;
use crate::go::engine::{
    Address, AddressId, Atom, Engine, Invocation, Named, Note, Origin, Place, Results, Value,
};
use crate::go::resources::group_of_package;
use crate::go::syntax::Name;
use crate::groups::{built_in_group, is_version};
use crate::{Action, Gap, Target};

/// The methods of a typed client, each with its verb and subresource.
const METHODS: [(&str, Verb, &str); 28] = [
    ("Get", Verb::Get, ""),
    ("List", Verb::List, ""),
    ("Watch", Verb::Watch, ""),
    ("Create", Verb::Create, ""),
    ("Update", Verb::Update, ""),
    ("Patch", Verb::Patch, ""),
    ("Apply", Verb::Apply, ""),
    ("Delete", Verb::Delete, ""),
    ("DeleteCollection", Verb::DeleteCollection, ""),
    ("DeleteAllOf", Verb::DeleteCollection, ""),
    ("UpdateStatus", Verb::Update, "status"),
    ("ApplyStatus", Verb::Patch, "status"),
    ("PatchStatus", Verb::Patch, "status"),
    ("GetScale", Verb::Get, "scale"),
    ("UpdateScale", Verb::Update, "scale"),
    ("ApplyScale", Verb::Patch, "scale"),
    ("GetLogs", Verb::Get, "log"),
    ("ProxyGet", Verb::Get, "proxy"),
    ("Bind", Verb::Create, "binding"),
    ("Evict", Verb::Create, "eviction"),
    ("EvictV1", Verb::Create, "eviction"),
    ("EvictV1beta1", Verb::Create, "eviction"),
    ("CreateToken", Verb::Create, "token"),
    ("UpdateApproval", Verb::Update, "approval"),
    (
        "UpdateEphemeralContainers",
        Verb::Update,
        "ephemeralcontainers",
    ),
    ("UpdateResize", Verb::Update, "resize"),
    ("Finalize", Verb::Update, "finalize"),
    ("Search", Verb::List, ""),
];

/// The clients that are not named after their resource: name, group, plural.
const RENAMED: [(&str, &str, &str); 4] = [
    ("podmetricses", "metrics.k8s.io", "pods"),
    ("nodemetricses", "metrics.k8s.io", "nodes"),
    ("evictions", "", "pods"),
    ("endpointses", "", "endpoints"),
];

/// The `CoreV1()` of a clientset, or the `Core().V1()` of an informer factory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Group {
    /// The path of the clientset's package, or nothing.
    pub package: Name,
    /// `Core`, or nothing.
    pub word: Name,
}

/// A request that is being built.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Rest {
    pub group: Group,
    verb: Option<Verb>,
    resource: Option<Atom>,
    subresource: Option<Atom>,
    is_named: bool,
    address: AddressId,
}

pub(super) fn verb_of(method: &str) -> Option<(Verb, &'static str)> {
    let found = METHODS.iter().find(|(name, ..)| *name == method);
    found.map(|(_, verb, subresource)| (*verb, *subresource))
}

/// The `Apps` of `AppsV1` or `AppsV1beta2`.
pub(super) fn group_word(method: &str) -> Option<&str> {
    let (word, version) = method.rsplit_once('V')?;
    version
        .starts_with(|first: char| first.is_ascii_digit())
        .then_some(word)
}

impl Group {
    /// The group of a package such as `…/typed/apps/v1`.
    pub(super) fn of_package(package: Name) -> Option<Self> {
        let mut parts = package.rsplit('/');
        let word = parts
            .next()
            .filter(|last| is_version(last))
            .and(parts.next())?;
        Some(Self {
            package,
            word: word.split('.').next()?.into(),
        })
    }
}

pub(super) fn plural_of(kind: &str) -> Name {
    plurals(kind)[0].as_str().into()
}

/// The handle that a type of a generated client stands for.
pub(super) fn generated_type(package: Name, name: &str) -> Option<Handle> {
    Some(match (name, Group::of_package(package)) {
        _ if package.contains("listers/") => Handle::Inert,
        (_, None) if name.ends_with("SharedInformerFactory") => {
            Handle::Factory(package, Factory::default())
        }
        ("Interface" | "Clientset", None) if package.contains("clientset") => {
            Handle::Clientset(package)
        }
        (_, Some(group)) if package.contains("informers/") => match name.strip_suffix("Informer") {
            Some(kind) => Handle::Informer(group, plural_of(kind), Factory::default()),
            None => Handle::InformerGroup(group, Factory::default()),
        },
        (_, Some(group)) if package.contains("/typed/") => match name.strip_suffix("Interface") {
            Some(kind) if group_word(kind).is_none() => {
                Handle::Resource(group, plural_of(kind), AddressId::UNKNOWN)
            }
            _ => Handle::Group(group),
        },
        _ => return None,
    })
}

impl<'a> Engine<'a> {
    /// The resource that a method such as `Pods` stands for.
    pub(super) fn resource_of(&mut self, group: Group, method: Name) -> Option<Target> {
        if let Some(known) = self.library.resources.get(&(group, method)) {
            return known.clone();
        }
        let target = self.find_resource(group, &method);
        self.library
            .resources
            .insert((group, method), target.clone());
        target
    }

    fn find_resource(&mut self, group: Group, method: &str) -> Option<Target> {
        let plural = method.to_lowercase();
        if let Some((_, group, plural)) = RENAMED.iter().find(|(name, ..)| *name == plural) {
            return Some(Target::resource(Some(group), plural));
        }
        let is_own = !group.package.is_empty() && !group.package.starts_with("k8s.io/");
        let built_in = built_in_group(&group.word)
            .filter(|name| Catalog::shared().get(name, &plural).is_some());
        let listed = group_of_package(&group.package)
            .filter(|_| !group.package.starts_with("k8s.io/client-go"));
        match (listed, built_in) {
            (Some(name), _) => Some(Target::resource(Some(name), &plural)),
            (_, Some(name)) if !is_own => Some(Target::resource(Some(name), &plural)),
            _ if group.package.starts_with("k8s.io/client-go") => None,
            _ => self.own_kind(&group.word, &plural).or(Some(Target {
                group_word: Some(group.word.to_lowercase()),
                ..Target::resource(built_in, &plural)
            })),
        }
    }

    /// A constructor that client-gen, informer-gen or applyconfiguration-gen wrote.
    pub(super) fn generated_function(
        &mut self,
        package: Name,
        call: Invocation<'a, '_>,
    ) -> Option<Atom> {
        if call.name.starts_with("NewForConfig") {
            let group = Group::of_package(package).filter(|_| package.contains("/typed/"));
            return Some(self.handle(group.map_or(Handle::Clientset(package), Handle::Group)));
        } else if package.contains("applyconfiguration") {
            let kind = self.type_id(Named::Library(package, call.name));
            // Such as `ConfigMap(name, namespace)`.
            let fields = [
                ("Name".into(), call.argument(0)),
                ("Namespace".into(), call.argument(1)),
            ];
            return Some(self.built_with(kind, &fields));
        }
        self.informer_function(package, call)
    }

    pub(super) fn clientset_method(
        &mut self,
        package: Name,
        call: Invocation<'a, '_>,
    ) -> Option<Value<'a>> {
        let is_resource = |atom| matches!(self.handle_of(atom), Some(Handle::Schema(_)));
        let handle = match (call.name.as_str(), call.arguments) {
            ("Resource", [resource])
                if !package.is_empty() || resource.atoms().any(is_resource) =>
            {
                return Some(self.map(*resource, |engine, atom| {
                    engine
                        .handle(Handle::Dynamic(atom, AddressId::UNKNOWN))
                        .into()
                }));
            }
            ("RESTClient", []) => Handle::Rest(Rest::default()),
            (name, []) => {
                let word = group_word(name).filter(|word| !word.is_empty())?.into();
                Handle::Group(Group { package, word })
            }
            _ => return None,
        };
        Some(self.handle(handle).into())
    }

    pub(super) fn group_method(&mut self, group: Group, call: Invocation<'a, '_>) -> Option<Atom> {
        let handle = match call.name.as_str() {
            "RESTClient" => Handle::Rest(Rest {
                group,
                ..Rest::default()
            }),
            name if name.ends_with('s') && call.arguments.len() < 2 => Handle::Resource(
                group,
                call.name,
                self.address_id(Address::within(call.argument(0))),
            ),
            _ => return None,
        };
        Some(self.handle(handle))
    }

    pub(super) fn resource_method(
        &mut self,
        group: Group,
        resource: Name,
        scope: AddressId,
        call: Invocation<'a, '_>,
    ) -> Option<Results<'a>> {
        verb_of(&call.name)?;
        let target = self.resource_of(group, resource)?;
        let is_rbac = target.group.as_deref() == Some(rbacproof_rbac::GROUP);
        let is_review = target
            .plural
            .as_ref()
            .is_some_and(|it| it.ends_with("subjectaccessreviews"));
        let own_kind = self.library.own_kinds.get(&target).copied();
        let address = self.address_in_method(scope, call);
        self.note_method(Some(target), Value::None, address, call);
        let id = self.address_id(address);
        let is_setting = self.names_setting(id);
        let object = match call.name.as_str() {
            "Get"
                if is_setting
                    && let Some(read) = Fixed::of(&resource)
                        .and_then(|it| self.read_fixed(it, call.argument(1), call.at)) =>
            {
                return Some(Results::from_iter(read));
            }
            // A role or a binding that was read may be changed and written back.
            "Get" if is_rbac => {
                let unnamed = self.type_id(Named::Library(Name::default(), Name::default()));
                let object = self.allocate(unnamed, Origin::Made(call.at.start));
                self.set_field(object, "ObjectMeta".into(), Atom::Key(id).into());
                object.into()
            }
            "Get"
                if is_setting
                    && let Some(read) =
                        own_kind.and_then(|kind| self.read_configuration(kind, address.name)) =>
            {
                read
            }
            "Get" | "Create" | "Update" | "UpdateStatus" | "Patch" if let Some(kind) = own_kind => {
                self.found(kind, address).into()
            }
            "Create" if is_review => {
                self.answer_reviews(call.argument(1), call.at);
                call.argument(1)
            }
            "Get" | "Create" | "Update" | "UpdateStatus" | "Patch" => Atom::Key(id).into(),
            "List" if resource == "Namespaces" => Atom::Typed(self.type_id(Named::Library(
                "k8s.io/api/core/v1".into(),
                "NamespaceList".into(),
            )))
            .into(),
            _ => Value::DATA,
        };
        Some(self.results_of(object, call))
    }

    /// What a method of a typed or dynamic client gives.
    fn results_of(&mut self, object: Value<'a>, call: Invocation<'a, '_>) -> Results<'a> {
        let error = self.error_of_request(call.at);
        match call.name.as_str() {
            "GetLogs" | "ProxyGet" => Atom::Data.into(),
            name if name.starts_with("Delete") || name.starts_with("Evict") || name == "Bind" => {
                error.into()
            }
            _ => Results::from_iter([object, error]),
        }
    }

    /// The address that a method is about, if its client has the namespace of `scope`.
    fn address_in_method(&mut self, scope: AddressId, call: Invocation<'a, '_>) -> Address<'a> {
        // A name or an object follows the context, which came with client-go 0.18.
        let given = call.argument(usize::from(call.arguments.len() > 2));
        let name = self.map(given, |engine, atom| match atom {
            Atom::Text(_) | Atom::Setting(_) | Atom::Name(_) => atom.into(),
            _ => engine.address_of(atom.into()).name,
        });
        Address {
            name,
            ..self.address_at(scope)
        }
    }

    /// A method of a typed or dynamic client. With no `target`, it is for each object of `contents`.
    fn note_method(
        &mut self,
        target: Option<Target>,
        contents: Value<'a>,
        address: Address<'a>,
        call: Invocation<'a, '_>,
    ) {
        let Some((verb, mut subresource)) = verb_of(&call.name).filter(|_| self.has_effect())
        else {
            return;
        };
        // Subresources may follow the options, which come third at the earliest.
        let last = call
            .arguments
            .iter()
            .skip(3)
            .next_back()
            .and_then(|last| last.text());
        if let Some(named) = last.filter(|_| verb != Verb::Patch || call.arguments.len() > 5) {
            subresource = named.as_str().trim_matches('/');
        }
        let creates = match verb {
            _ if !subresource.is_empty() => Guard::FALSE,
            Verb::Apply => Guard::TRUE,
            Verb::Patch => self.when_applies(call.argument(2)),
            _ => Guard::FALSE,
        };
        let verb = if verb == Verb::Apply {
            Verb::Patch
        } else {
            verb
        };
        // Before client-go 0.18 there was no context.
        let body = call.argument(usize::from(call.arguments.len() > 1));
        let is_rbac = target
            .as_ref()
            .is_some_and(|it| it.group.as_deref() == Some(rbacproof_rbac::GROUP));
        let bodies = self
            .values
            .filter(body, |atom| {
                is_rbac && !atom.is_unset() && !atom.is_constant()
            })
            .or(Atom::Data);
        for (verb, guard) in [(verb, Guard::TRUE), (Verb::Apply, creates)] {
            let note = self.located(
                Note::new(Action::Call(verb), call.at).on(subresource),
                address,
            );
            let objects = self
                .values
                .gate(if target.is_some() { bodies } else { contents }, guard);
            self.for_each(objects, |engine, object| match &target {
                Some(target) => {
                    let contents = engine.contents_of(object);
                    if !engine.note_contents(&note, contents, Some(target)) {
                        engine.note_with_body(&note, target.clone(), object);
                    }
                }
                None => engine.note_kinds(&note, object),
            });
        }
    }

    pub(super) fn dynamic_method(
        &mut self,
        resource: Atom,
        scope: AddressId,
        call: Invocation<'a, '_>,
    ) -> Option<Results<'a>> {
        if call.name == "Namespace" {
            let scope = self.address_id(Address::within(call.argument(0)));
            return Some(self.handle(Handle::Dynamic(resource, scope)).into());
        }
        verb_of(&call.name)?;
        // A resource that was looked up for an object is of that object's kind.
        let objects = [call.argument(1), call.argument(2)]
            .into_iter()
            .flat_map(Value::cases);
        let objects = Vec::from_iter(objects.filter(|(it, _)| {
            !self.contents_of(*it).is_empty() || !self.targets_of(*it).is_empty()
        }));
        let objects = self.values.of(objects).or(self.contents_of(resource));
        let address = self.address_in_method(scope, call);
        if !self.is_known_schema(resource) && !objects.is_empty() {
            self.note_method(None, objects, address, call);
        } else if let Some(target) = self.dynamic_target(resource, call.at) {
            self.note_method(Some(target), Value::None, address, call);
        }
        Some(self.results_of(Value::DATA, call))
    }

    pub(super) fn dynamic_target(&mut self, resource: Atom, at: Place) -> Option<Target> {
        let schema = self.schema_of(resource);
        let target = schema.target(Target::resource);
        if target.is_none() && schema.name != Atom::text("") && !resource.is_unset() {
            self.note_gap(at, Gap::Kind);
        }
        target
    }

    pub(super) fn rest_method(&mut self, mut request: Rest, call: Invocation<'a, '_>) -> Value<'a> {
        match call.name.as_str() {
            "Get" => request.verb = Some(Verb::Get),
            "Post" => request.verb = Some(Verb::Create),
            "Put" => request.verb = Some(Verb::Update),
            "Patch" => request.verb = Some(Verb::Patch),
            "Delete" => request.verb = Some(Verb::Delete),
            "Resource" | "SubResource" => {
                return self.map(call.argument(0), |engine, name| {
                    let part = if call.name == "Resource" {
                        &mut request.resource
                    } else {
                        &mut request.subresource
                    };
                    *part = Some(name);
                    engine.handle(Handle::Rest(request)).into()
                });
            }
            "Name" => request.is_named = true,
            "Namespace" => request.address = self.address_id(Address::within(call.argument(0))),
            "Suffix" if request.is_named && request.subresource.is_none() => {
                let first = call
                    .argument(0)
                    .text()
                    .and_then(|it| it.as_str().split('/').next());
                request.subresource = Some(first.map_or(Atom::Data, Atom::text));
            }
            "URL" => {
                // With no executor in sight, something is taken to send the request as it was built.
                if self.has_effect() && !self.library.connected.contains(&request) {
                    self.send(request, call.at);
                }
                return self.handle(Handle::Url(request)).into();
            }
            "Do" | "DoRaw" | "Stream" | "Watch" => {
                let verb = if call.name == "Watch" {
                    Some(Verb::Watch)
                } else {
                    request.verb
                };
                self.send(Rest { verb, ..request }, call.at);
                return Value::DATA;
            }
            _ => {}
        }
        self.handle(Handle::Rest(request)).into()
    }

    /// Sends a request to each of some URLs, with these methods of HTTP.
    pub(super) fn connect(&mut self, methods: Value<'a>, urls: Value<'a>, at: Place) {
        self.for_each(methods, |engine, method| {
            let verb = Value::from(method)
                .text()
                .map(|it| if it == "GET" { Verb::Get } else { Verb::Create });
            engine.for_each(urls, |engine, url| match engine.handle_of(url) {
                Some(Handle::Url(request)) => {
                    engine.library.connected.insert(request);
                    engine.send(
                        Rest {
                            verb: verb.or(request.verb),
                            ..request
                        },
                        at,
                    );
                }
                Some(Handle::Foreign) => engine.note_gap(at, Gap::OtherIdentity),
                _ if url.is_unset() => {}
                _ => engine.note_gap(at, Gap::Kind),
            });
        });
    }

    fn send(&mut self, request: Rest, at: Place) {
        let verb = match (request.verb, request.is_named) {
            (Some(Verb::Get), false) => Some(Verb::List),
            (Some(Verb::Delete), false) => Some(Verb::DeleteCollection),
            (verb, _) => verb,
        };
        match (verb, request.subresource.unwrap_or(Atom::text(""))) {
            (Some(verb), Atom::Text(subresource)) => {
                let note = Note::new(Action::Call(verb), at).on(subresource.as_str());
                let address = self.address_at(request.address);
                let note = self.located(note, address);
                self.note_named(&note, request.group, request.resource.unwrap_or(Atom::Data));
            }
            _ => self.note_gap(at, Gap::Kind),
        }
    }

    /// Notes a call for a resource that is named by a string, and gives that resource.
    pub(super) fn note_named(&mut self, note: &Note, group: Group, name: Atom) -> Option<Target> {
        let Atom::Text(plural) = name else {
            self.note_gap(note.at, Gap::Kind);
            return None;
        };
        let core = Catalog::shared()
            .get("", &plural)
            .filter(|_| group.word.is_empty());
        let core = core.map(|_| Target::resource(Some(""), &plural));
        let target = core.or_else(|| self.resource_of(group, plural))?;
        self.note(note, target.clone(), Some(name));
        Some(target)
    }
}
