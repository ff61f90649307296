//! Every name that a check compares with one that is made from `$tenant`.

use indexmap::{IndexMap, IndexSet};
use rbacproof_rbac::{Object, Request, User};
use serde_json::Value;

use crate::api::address::NAME_LABEL;
use crate::api::call::Labels;
use crate::api::pattern::Mark;
use crate::server::ADMISSION_GROUP;
use crate::{Address, Call, Model, names};

/// Where a name is compared with others.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Sort {
    Namespace,
    /// That of an object in this collection.
    Object(Address),
    User,
    Group,
    /// That of an object in a request, or under `resourceNames`.
    Target,
    LabelKey,
    /// The value of the label with this key.
    Label(String),
    Finalizer,
}

impl Sort {
    /// Whether the names of two tenants meet here.
    pub(super) fn is_shared(&self) -> bool {
        !matches!(self, Self::Object(collection) if names::is_hidden(&collection.namespace))
    }
}

#[derive(Default)]
struct Names {
    by_sort: IndexMap<Sort, IndexSet<String>>,
    /// The labels that something selects by. No other's value is ever compared.
    selected: IndexSet<String>,
    /// Set once the protocol's names are in. Only the sorts that hold a tenant's are then added to.
    is_closed: bool,
}

impl Model {
    pub(super) fn names_by_sort(&self) -> IndexMap<Sort, IndexSet<String>> {
        let (setup, tenant) = (self.setup(), &self.program.tenants[0]);
        let mut names = Names::default();
        let calls = Vec::from_iter(self.program.exchanges().map(|(_, it)| &it.call));
        let written = Vec::from_iter(calls.iter().filter_map(|it| it.object_in(&setup.policy)));
        let requests = Vec::from_iter(self.requests());
        written.iter().for_each(|object| names.add_rbac(object));
        calls.iter().for_each(|call| names.add_call(call));
        for (user, request) in &requests {
            names.add_user(user);
            names.add_namespace(&request.namespace);
        }
        for slot in &self.program.slots {
            names.add_address(&slot.address);
        }
        for pattern in &self.program.patterns {
            names.add_address(&pattern.address);
            names.add_labels(&pattern.labels, true);
            for (mark, _) in &pattern.marks {
                if let Mark::Finalizer(name) = mark {
                    names.add(Sort::Finalizer, name);
                }
            }
        }
        let objects = || written.iter().chain(setup.policy.objects());
        let mut rules = Vec::from_iter(objects().flat_map(|object| &object.rules));
        rules.retain(|rule| !rule.resource_names.is_empty());
        for (_, request) in &requests {
            let has_tenant = |name: &String| name.contains(tenant);
            let meets = |it: &[String]| has_tenant(&request.name) || it.iter().any(has_tenant);
            for rule in rules.iter().filter(|rule| meets(&rule.resource_names)) {
                if rule.allows(&Request::clone(request).named(&rule.resource_names[0])) {
                    let compared = rule.resource_names.iter().chain([&request.name]);
                    compared.for_each(|name| names.add(Sort::Target, name));
                }
            }
        }

        (names.by_sort).retain(|_, names| names.iter().any(|name| name.contains(tenant)));
        names.is_closed = true;
        (setup.policy.objects()).for_each(|object| names.add_rbac(object));
        for namespace in setup.manifests.namespaces() {
            names.add_namespace(namespace);
        }
        for other in setup.manifests.others() {
            names.add_address(&Address::of_other(other));
            for (key, value) in &other.labels {
                names.add_label(key, Some(value), false);
            }
            if other.api_group == ADMISSION_GROUP
                && let Some(body) = other.body()
            {
                names.add_selectors(&body.to_json());
            }
        }
        let Names {
            mut by_sort,
            selected,
            ..
        } = names;
        by_sort.retain(|sort, _| !matches!(sort, Sort::Label(key) if !selected.contains(key)));
        by_sort
    }

    /// All that an invariant, a goal or a step asks the authorizer.
    fn requests(&self) -> impl Iterator<Item = (&User, &Request)> {
        let program = &self.program;
        let forbidden = program.invariants.iter().flat_map(|it| &it.forbidden);
        let wanted = program.permissions.iter();
        let needed = program
            .exchanges()
            .flat_map(|(_, it)| it.plan.permissions());
        (forbidden.map(|(user, request)| (user, request)))
            .chain(wanted.map(|(_, user, request)| (user, request)))
            .chain(needed.map(|it| (&it.user, &it.request)))
    }
}

impl Names {
    fn add(&mut self, sort: Sort, name: &str) {
        if !name.is_empty() && (!self.is_closed || self.by_sort.contains_key(&sort)) {
            self.by_sort
                .entry(sort)
                .or_default()
                .insert(name.to_owned());
        }
    }

    fn add_namespace(&mut self, name: &str) {
        self.add(Sort::Namespace, name);
        self.add(Sort::Label(NAME_LABEL.to_owned()), name);
    }

    fn add_address(&mut self, address: &Address) {
        self.add_namespace(address.home());
        if !address.is_namespace() {
            self.add(Sort::Object(address.named("")), &address.name);
        }
    }

    fn add_user(&mut self, user: &User) {
        self.add(Sort::User, user.name());
        for group in user.groups() {
            self.add(Sort::Group, group);
        }
    }

    fn add_label(&mut self, key: &str, value: Option<&String>, selects: bool) {
        self.add(Sort::LabelKey, key);
        self.add(
            Sort::Label(key.to_owned()),
            value.map_or("", String::as_str),
        );
        self.selected.extend(selects.then(|| key.to_owned()));
    }

    fn add_labels(&mut self, labels: &Labels, selects: bool) {
        for (key, value) in labels {
            self.add_label(key, value.as_ref(), selects);
        }
    }

    fn add_call(&mut self, call: &Call) {
        for address in [&call.address].into_iter().chain(&call.owner) {
            self.add_address(address);
        }
        for seed in Address::seeds(&call.address.namespace) {
            self.add_address(&seed);
        }
        self.add_labels(&call.labels, call.verb.is_on_collection());
        for name in call.finalizers.keys() {
            self.add(Sort::Finalizer, name);
        }
        if let Some(body) = &call.body
            && call.address.api_group == ADMISSION_GROUP
        {
            self.add_selectors(body);
        }
    }

    fn add_rbac(&mut self, object: &Object) {
        self.add_address(&Address::of_rbac(object));
        if let Some(kind) = object.role_ref.role_kind() {
            let role = Object::new(kind, &object.namespace, &object.role_ref.name);
            self.add_address(&Address::of_rbac(&role));
        }
        for subject in &object.subjects {
            match subject.user_name(&object.namespace) {
                Some(user) => self.add(Sort::User, &user),
                None => self.add(Sort::Group, &subject.name),
            }
        }
        for (key, value) in &object.labels {
            self.add_label(key, Some(value), false);
        }
        if object.aggregation.is_some() {
            self.add_selectors(&object.to_json()["aggregationRule"]);
        }
    }

    /// Adds what each label selector in `body` asks for.
    fn add_selectors(&mut self, body: &Value) {
        let text = |value: &Value| value.as_str().map(str::to_owned);
        for (key, value) in body["matchLabels"].as_object().into_iter().flatten() {
            self.add_label(key, text(value).as_ref(), true);
        }
        for requirement in body["matchExpressions"].as_array().into_iter().flatten() {
            let key = requirement["key"].as_str().unwrap_or_default();
            self.add_label(key, None, true);
            for value in requirement["values"].as_array().into_iter().flatten() {
                self.add_label(key, text(value).as_ref(), true);
            }
        }
        match body {
            Value::Object(fields) => fields.values().for_each(|it| self.add_selectors(it)),
            Value::Array(items) => items.iter().for_each(|it| self.add_selectors(it)),
            _ => {}
        }
    }
}
