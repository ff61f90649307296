//! Replaces the names of one run with variables such as `$tenant`, `$namespace` and `$random`.

use std::collections::HashSet;

use rbacproof_model::Address;
use rbacproof_model::build::literal;
use rbacproof_rbac::{GROUP, Kind, User, service_account_user};
use serde_json::Value;

use crate::generated::{self, SOME};
use crate::observed::{Labels, Observed};

/// The text around each place where `word` stands between separators.
fn around<'a>(text: &'a str, word: &str) -> Vec<&'a str> {
    let is_edge = |next: Option<char>| next.is_none_or(|c| "-.:".contains(c));
    let mut parts = Vec::new();
    let mut rest = 0;
    for (start, _) in text.match_indices(word).filter(|_| !word.is_empty()) {
        let end = start + word.len();
        if is_edge(text[..start].chars().next_back()) && is_edge(text[end..].chars().next()) {
            parts.push(&text[rest..start]);
            rest = end;
        }
    }
    parts.push(&text[rest..]);
    parts
}

/// Whether the object is in the tenant's namespace or named after it. Roles and bindings elsewhere
/// come with the manifests.
pub(crate) fn belongs_to(tenant: &str, object: &Address) -> bool {
    let may_be_named_after =
        !object.is_namespace() && !object.resource.is_empty() && object.rbac_kind().is_none();
    object.home() == tenant
        || (may_be_named_after && !object.is_seed() && around(&object.name, tenant).len() > 1)
}

/// Whether the object belongs to the tenant, or is in a namespace that is named after it.
pub(crate) fn concerns(tenant: &str, object: &Address) -> bool {
    belongs_to(tenant, object) || is_named_after(tenant, object.home())
}

pub(super) fn is_named_after(tenant: &str, namespace: &str) -> bool {
    !namespace.starts_with("kube-") && around(namespace, tenant).len() > 1
}

/// The call as it would be made for the tenant `to`.
pub(crate) fn for_tenant(call: &Observed, from: &str, to: &str) -> Observed {
    let rename = |text: &str| around(text, from).join(to);
    let mut call = call.clone();
    if !call.address.is_seed() {
        call.address.name = rename(&call.address.name);
    }
    call.address.namespace = rename(&call.address.namespace);
    for value in call.labels.values_mut().flatten() {
        *value = rename(value);
    }
    if let Some(body) = &mut call.body {
        *body = map_strings(body, "", &|_, text| rename(text));
    }
    call
}

/// Puts [`SOME`] wherever the call has the namespace `home`.
pub(super) fn move_to_some_namespace(call: &mut Observed, home: &str) {
    let address = &mut call.address;
    let place = if address.is_namespace() {
        &mut address.name
    } else {
        &mut address.namespace
    };
    SOME.clone_into(place);
    if let Some(body) = &mut call.body {
        *body = map_strings(body, "", &|key, text| {
            if key == "namespace" && text == home {
                SOME
            } else {
                text
            }
            .to_owned()
        });
    }
}

/// The call without any mention of `namespace`, to be compared with those in other namespaces.
pub(super) fn anonymous(call: &Observed, namespace: &str) -> Observed {
    let mut call = for_tenant(call, namespace, "\n");
    call.address.namespace.clear();
    call
}

/// Changes each string, given the nearest key above it.
fn map_strings(value: &Value, key: &str, change: &impl Fn(&str, &str) -> String) -> Value {
    match value {
        Value::String(text) => change(key, text).into(),
        Value::Array(items) => items
            .iter()
            .map(|item| map_strings(item, key, change))
            .collect(),
        Value::Object(entries) => entries
            .iter()
            .map(|(key, value)| (literal(key), map_strings(value, key, change)))
            .collect(),
        other => other.clone(),
    }
}

pub(super) struct Naming<'a> {
    pub tenant: &'a str,
    /// The namespace that `$namespace` stands for.
    pub home: Option<&'a str>,
    /// The objects that the learned users create.
    pub made: HashSet<&'a Address>,
}

impl Naming<'_> {
    pub(super) fn namespace(&self, name: &str) -> String {
        if name == self.tenant {
            "$tenant".to_owned()
        } else if Some(name) == self.home {
            "$namespace".to_owned()
        } else if name == SOME {
            "$someNamespace".to_owned()
        } else if is_named_after(self.tenant, name) {
            self.text(name)
        } else {
            literal(name)
        }
    }

    pub(super) fn text(&self, text: &str) -> String {
        let parts = around(text, self.tenant).into_iter().map(literal);
        parts.collect::<Vec<_>>().join("$tenant")
    }

    pub(super) fn user(&self, name: &str) -> String {
        match User::named(name).service_account() {
            Some((namespace, name)) => {
                service_account_user(&self.namespace(namespace), &literal(name))
            }
            None => literal(name),
        }
    }

    /// Empty if nothing is known of a generated name.
    pub(super) fn name(&self, object: &Address) -> String {
        let is_fixed = !belongs_to(self.tenant, object) && !self.made.contains(object);
        match generated::stem(&object.name) {
            Some("") => String::new(),
            Some(stem) => self.text(stem) + "$random",
            None if object.is_namespace() => self.namespace(&object.name),
            None if object.name == SOME => "$someName".to_owned(),
            None if is_fixed || object.is_seed() => literal(&object.name),
            None => self.text(&object.name),
        }
    }

    pub(super) fn address(&self, object: &Address) -> Address {
        let named = object.named(&self.name(object));
        named.in_namespace(&self.namespace(&object.namespace))
    }

    pub(super) fn labels(&self, labels: &Labels) -> Labels {
        let mut labels = labels.clone();
        for value in labels.values_mut().flatten() {
            *value = self.text(value);
        }
        labels
    }

    /// The body of a role or binding in `namespace`.
    pub(super) fn body(&self, body: &Value, namespace: &str) -> Value {
        let mut written = map_strings(body, "", &|key, text| match key {
            "namespace" => self.namespace(text),
            "name" if User::named(text).service_account().is_some() => self.user(text),
            "name" | "resourceNames" => self.text(text),
            _ => literal(text),
        });
        // An object is referred to by the name that its own steps use.
        let mut body = body.clone();
        let targets = references(&mut body, namespace);
        let places = references(&mut written, namespace);
        for ((target, _), (_, name)) in targets.into_iter().zip(places) {
            *name = self.name(&target).into();
        }
        written
    }
}

/// The role and the ServiceAccounts that a binding in `namespace` refers to, and where it names each.
pub(super) fn references<'a>(
    body: &'a mut Value,
    namespace: &str,
) -> Vec<(Address, &'a mut Value)> {
    let parts = body
        .as_object_mut()
        .into_iter()
        .flatten()
        .flat_map(|(key, value)| match (key.as_str(), value) {
            ("subjects", Value::Array(subjects)) => subjects.iter_mut().collect(),
            ("roleRef", role) => vec![role],
            _ => Vec::new(),
        });
    let reference = |part: &'a mut Value| {
        let (kind, name) = (part["kind"].as_str()?, part["name"].as_str()?);
        let target = match Kind::from_name(kind) {
            Some(Kind::Role) => Address::new(GROUP, Kind::Role.resource(), namespace, name),
            Some(kind) => Address::new(GROUP, kind.resource(), "", name),
            None if kind == "ServiceAccount" => Address::new(
                "",
                "serviceaccounts",
                part["namespace"].as_str().unwrap_or(namespace),
                name,
            ),
            None => return None,
        };
        Some((target, part.get_mut("name")?))
    };
    parts.filter_map(reference).collect()
}
