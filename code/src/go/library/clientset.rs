//! client-go: typed clientsets, informers, the dynamic client and the REST builder.

use rbacproof_model::Verb;
use rbacproof_rbac::Catalog;
use rbacproof_rbac::plurals;

use super::notes::Request;
use super::runtime::is_apply_patch;
use super::{Handle, Invocation};
use crate::go::resources::{built_in_group, group_of_package, is_version};
use crate::go::run::{Atom, Named, Place, Run, Value};
use crate::{Action, Gap, Scope, Target};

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
pub(crate) struct Group<'a> {
    /// The path of the clientset's package, or nothing.
    package: &'a str,
    /// `Core`, or nothing.
    word: &'a str,
}

/// A request that is being built.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Rest<'a> {
    group: Group<'a>,
    verb: Option<Verb>,
    resource: Value<'a>,
    subresource: Value<'a>,
    is_named: bool,
}

pub(super) fn verb_of(method: &str) -> Option<(Verb, &'static str)> {
    let found = METHODS.iter().find(|(name, ..)| *name == method);
    found.map(|(_, verb, subresource)| (*verb, *subresource))
}

/// The `Apps` of `AppsV1` or `AppsV1beta2`.
fn group_word(method: &str) -> Option<&str> {
    let (word, version) = method.rsplit_once('V')?;
    version
        .starts_with(|first: char| first.is_ascii_digit())
        .then_some(word)
}

impl<'a> Group<'a> {
    /// The group of a package such as `…/typed/apps/v1`.
    fn of_package(package: &'a str) -> Option<Self> {
        let mut parts = package.rsplit('/');
        let word = parts
            .next()
            .filter(|last| is_version(last))
            .and(parts.next())?;
        let word = word.split('.').next()?;
        Some(Self { package, word })
    }
}

impl<'a> Run<'a> {
    /// The resource that a method such as `Pods` stands for.
    fn resource_of(&mut self, group: Group<'a>, method: &'a str) -> Option<Target> {
        if let Some(known) = self.notes.resources.get(&(group, method)) {
            return known.clone();
        }
        let target = self.find_resource(group, method);
        self.notes.resources.insert((group, method), target.clone());
        target
    }

    fn find_resource(&mut self, group: Group<'a>, method: &str) -> Option<Target> {
        let plural = method.to_lowercase();
        if let Some((_, group, plural)) = RENAMED.iter().find(|(name, ..)| *name == plural) {
            return Some(Target::resource(Some(group), plural));
        }
        let is_own = !group.package.is_empty() && !group.package.starts_with("k8s.io/");
        let built_in = built_in_group(group.word)
            .filter(|name| Catalog::shared().get(name, &plural).is_some());
        let listed = group_of_package(group.package)
            .filter(|_| !group.package.starts_with("k8s.io/client-go"));
        match (listed, built_in) {
            (Some(name), _) => Some(Target::resource(Some(name), &plural)),
            (_, Some(name)) if !is_own => Some(Target::resource(Some(name), &plural)),
            _ if group.package.starts_with("k8s.io/client-go") => None,
            _ => self
                .own_kind(group.word, &plural)
                .or(Some(Target::resource(built_in, &plural))),
        }
    }

    /// A constructor that client-gen or informer-gen wrote.
    pub(super) fn generated_function(
        &mut self,
        package: &'a str,
        call: Invocation<'a, '_>,
    ) -> Option<Value<'a>> {
        let handle = match call.name {
            "NewForConfig" | "NewForConfigOrDie" | "NewForConfigAndClient" => {
                let group = Group::of_package(package).filter(|_| package.contains("/typed/"));
                group.map_or(Handle::Clientset(package), Handle::Group)
            }
            "NewSharedInformerFactory" | "NewDynamicSharedInformerFactory" => {
                Handle::Factory(package, Scope::Cluster)
            }
            name if name.contains("SharedInformerFactory") => {
                Handle::Factory(package, Scope::Unknown)
            }
            "NewListWatchFromClient" | "NewFilteredListWatchFromClient" => {
                let group = call.argument(0).handles().find_map(|handle| match handle {
                    Handle::Rest(request) => Some(request.group),
                    _ => None,
                });
                let request = Request::new(Action::Informer(Scope::Unknown), call.at);
                self.note_named(&request, group.unwrap_or_default(), call.argument(1));
                Handle::Inert
            }
            "NewFilteredDynamicInformer" => {
                return Some(self.dynamic_informer(call.argument(1), Scope::Unknown, call.at));
            }
            kind if package.contains("applyconfiguration") => {
                let made = self.allocate(Some(Named::Library(package, kind)), call.at);
                return Some(self.object(made));
            }
            name if package.contains("informers/") => {
                let kind = name
                    .strip_prefix("New")?
                    .trim_start_matches("Filtered")
                    .strip_suffix("Informer")?;
                let plural = self.values.keep(&plurals(kind)[0]);
                self.start_informer(Group::of_package(package)?, plural, Scope::Unknown, call.at);
                Handle::Inert
            }
            _ => return None,
        };
        Some(self.values.handle(handle))
    }

    /// The handle that a type of a generated client stands for.
    pub(super) fn generated_type(&mut self, package: &'a str, name: &'a str) -> Option<Handle<'a>> {
        let plural = |kind| self.values.keep(&plurals(kind)[0]);
        match (name, Group::of_package(package)) {
            _ if package.contains("listers/") => Some(Handle::Inert),
            (_, None) if name.ends_with("SharedInformerFactory") => {
                Some(Handle::Factory(package, Scope::Unknown))
            }
            ("Interface" | "Clientset", None) if package.contains("clientset") => {
                Some(Handle::Clientset(package))
            }
            (_, Some(group)) if package.contains("informers/") => {
                Some(match name.strip_suffix("Informer") {
                    Some(kind) => Handle::Informer(group, plural(kind), Scope::Unknown),
                    None => Handle::InformerGroup(group, Scope::Unknown),
                })
            }
            (_, Some(group)) if package.contains("/typed/") => {
                Some(match name.strip_suffix("Interface") {
                    Some(kind) if group_word(kind).is_none() => {
                        Handle::Resource(group, plural(kind))
                    }
                    _ => Handle::Group(group),
                })
            }
            _ => None,
        }
    }

    pub(super) fn clientset_method(
        &mut self,
        package: &'a str,
        call: Invocation<'a, '_>,
    ) -> Option<Value<'a>> {
        let is_resource = |atom| matches!(self.type_of(atom), Some(Named::Library(_, name)) if name.starts_with("GroupVersion"));
        let handle = match (call.name, call.arguments) {
            ("Resource", [resource])
                if !package.is_empty() || resource.atoms().any(is_resource) =>
            {
                Handle::Dynamic(*resource)
            }
            ("RESTClient", []) => Handle::Rest(Rest::default()),
            (name, []) => Handle::Group(Group {
                package,
                word: group_word(name).filter(|word| !word.is_empty())?,
            }),
            _ => return None,
        };
        Some(self.values.handle(handle))
    }

    pub(super) fn group_method(
        &mut self,
        group: Group<'a>,
        call: Invocation<'a, '_>,
    ) -> Option<Value<'a>> {
        Some(self.values.handle(match call.name {
            "RESTClient" => Handle::Rest(Rest {
                group,
                ..Rest::default()
            }),
            name if name.ends_with('s') && call.arguments.len() < 2 => {
                Handle::Resource(group, name)
            }
            _ => return None,
        }))
    }

    pub(super) fn resource_method(
        &mut self,
        group: Group<'a>,
        resource: &'a str,
        call: Invocation<'a, '_>,
    ) -> Option<Value<'a>> {
        verb_of(call.name)?;
        let target = self.resource_of(group, resource)?;
        let result = self.result_of(&target, call);
        self.note_method(target, call);
        Some(result)
    }

    /// A role or binding that was read may be changed and written back.
    fn result_of(&mut self, target: &Target, call: Invocation<'a, '_>) -> Value<'a> {
        if call.name != "Get" || target.group.as_deref() != Some(rbacproof_rbac::GROUP) {
            return Value::unknown();
        }
        let read = self.allocate(Some(Named::Library("", "")), call.at);
        self.object(read)
    }

    /// A method of a typed or dynamic client.
    fn note_method(&mut self, target: Target, call: Invocation<'a, '_>) {
        let Some((verb, mut subresource)) = verb_of(call.name) else {
            return;
        };
        // Subresources may follow the options, which come third at the earliest.
        let last = call.arguments.iter().skip(3).next_back();
        if let Some(named) = last
            .and_then(|last| last.text())
            .filter(|_| verb != Verb::Patch || call.arguments.len() > 5)
        {
            subresource = named;
        }
        let applies =
            verb == Verb::Apply || verb == Verb::Patch && is_apply_patch(call.argument(2));
        let verbs = match (applies, subresource) {
            (true, "") => vec![Verb::Patch, Verb::Apply],
            (true, _) => vec![Verb::Patch],
            (false, _) => vec![verb],
        };
        // Before client-go 0.18 there was no context.
        let body = call
            .argument(usize::from(call.arguments.len() > 1))
            .or(Value::unknown());
        for verb in verbs {
            let request = Request::new(Action::Call(verb), call.at).on(subresource);
            if matches!(
                verb,
                Verb::Create | Verb::Update | Verb::Patch | Verb::Apply
            ) {
                body.atoms()
                    .for_each(|atom| self.note_with_body(request.clone(), target.clone(), atom));
            } else {
                self.note(request, target.clone(), None);
            }
        }
    }

    pub(super) fn dynamic_method(
        &mut self,
        resource: Value<'a>,
        call: Invocation<'a, '_>,
    ) -> Option<Value<'a>> {
        if call.name == "Namespace" {
            return Some(self.values.handle(Handle::Dynamic(resource)));
        }
        verb_of(call.name)?;
        for target in self.dynamic_targets(resource, call.at) {
            self.note_method(target, call);
        }
        Some(Value::unknown())
    }

    fn dynamic_targets(&mut self, resource: Value<'a>, at: Place) -> Vec<Target> {
        let mut all = Vec::new();
        for atom in resource.or(Value::unknown()).atoms() {
            let one = self.values.one(atom);
            match self.targets_in(one, "Resource") {
                Some(targets) => all.extend(targets),
                None => self.notes.gap(at, Gap::Kind),
            }
        }
        all
    }

    fn dynamic_informer(&mut self, resource: Value<'a>, scope: Scope, at: Place) -> Value<'a> {
        for target in self.dynamic_targets(resource, at) {
            self.note(Request::new(Action::Informer(scope), at), target, None);
        }
        self.values.handle(Handle::Inert)
    }

    fn start_informer(&mut self, group: Group<'a>, resource: &'a str, scope: Scope, at: Place) {
        if let Some(target) = self.resource_of(group, resource) {
            self.note(Request::new(Action::Informer(scope), at), target, None);
        }
    }

    pub(super) fn informer_method(
        &mut self,
        link: Handle<'a>,
        call: Invocation<'a, '_>,
    ) -> Option<Value<'a>> {
        let next = match (link, call.name) {
            (Handle::Factory(_, scope), "ForResource") => {
                return Some(self.dynamic_informer(call.argument(0), scope, call.at));
            }
            _ if !call.arguments.is_empty() => return None,
            (Handle::Factory(package, scope), word) => {
                Handle::InformerGroup(Group { package, word }, scope)
            }
            (Handle::InformerGroup(..), version) if group_word(version) == Some("") => link,
            (Handle::InformerGroup(group, scope), resource) => {
                Handle::Informer(group, resource, scope)
            }
            (Handle::Informer(group, resource, scope), "Informer" | "Lister") => {
                self.start_informer(group, resource, scope, call.at);
                Handle::Inert
            }
            _ => return None,
        };
        Some(self.values.handle(next))
    }

    pub(super) fn rest_method(
        &mut self,
        mut request: Rest<'a>,
        call: Invocation<'a, '_>,
    ) -> Value<'a> {
        match call.name {
            "Get" => request.verb = Some(Verb::Get),
            "Post" => request.verb = Some(Verb::Create),
            "Put" => request.verb = Some(Verb::Update),
            "Patch" => request.verb = Some(Verb::Patch),
            "Delete" => request.verb = Some(Verb::Delete),
            "Resource" => request.resource = call.argument(0),
            "SubResource" => request.subresource = call.argument(0),
            "Name" => request.is_named = true,
            "Do" | "DoRaw" | "Stream" | "URL" | "Watch" => {
                self.send(request, call);
                return Value::unknown();
            }
            _ => {}
        }
        self.values.handle(Handle::Rest(request))
    }

    fn send(&mut self, request: Rest<'a>, call: Invocation<'a, '_>) {
        let verb = match (request.verb, request.is_named) {
            _ if call.name == "Watch" => Verb::Watch,
            (Some(Verb::Get), false) => Verb::List,
            (Some(Verb::Delete), false) => Verb::DeleteCollection,
            (Some(verb), _) => verb,
            (None, _) => return self.notes.gap(call.at, Gap::Kind),
        };
        match request
            .subresource
            .texts()
            .next()
            .or(request.subresource.is_empty().then_some(""))
        {
            Some(name) => self.note_named(
                &Request::new(Action::Call(verb), call.at).on(name),
                request.group,
                request.resource,
            ),
            None => self.notes.gap(call.at, Gap::Kind),
        }
    }

    /// Notes a request for resources that are named by texts.
    fn note_named(&mut self, request: &Request<'a>, group: Group<'a>, plurals: Value<'a>) {
        if plurals.texts().next().is_none() {
            self.notes.gap(request.at, Gap::Kind);
        }
        for plural in plurals.texts() {
            let core = Catalog::shared()
                .get("", plural)
                .filter(|_| group.word.is_empty());
            let core = core.map(|_| Target::resource(Some(""), plural));
            if let Some(target) = core.or_else(|| self.resource_of(group, plural)) {
                self.note(request.clone(), target, Some(Atom::Text(plural)));
            }
        }
    }
}
