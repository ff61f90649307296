//! Which calls a policy, a binding or a webhook applies to.

use std::collections::BTreeMap;

use rbacproof_rbac::{Requirement, Selector};
use serde_json::Value;

use super::GROUP;
use super::cluster::{Attributes, Operation, View, entries, items, text, texts};
use crate::Address;

/// Admission's own configuration is exempt, or a mistake in it could not be undone.
pub(super) fn is_exempt(request: &Attributes) -> bool {
    request.address.api_group == GROUP
}

/// Whether one of the rules under `key` takes in the call.
pub(super) fn has_rule(parent: &Value, key: &str, request: &Attributes, view: &View<'_>) -> bool {
    let Address {
        api_group,
        resource,
        namespace,
        ..
    } = &request.address;
    let catalog = view.objects.catalog();
    let version = request.version(catalog);
    // Only these are served in more than one version, and a request is converted for the rule.
    let has_other_versions = api_group == "autoscaling"
        || catalog
            .release()
            .catalog()
            .get(api_group, resource)
            .is_none();
    let is_converted = has_other_versions && parent["matchPolicy"] != "Exact";
    items(&parent[key]).iter().any(|rule| {
        let lists = |key: &str, word: &str| texts(&rule[key]).any(|it| it == "*" || it == word);
        let is_resource = |pattern: &str| {
            let (base, subresource) = pattern.split_once('/').unwrap_or((pattern, ""));
            (base == "*" || base == resource)
                && (subresource == "*" || subresource == request.subresource)
        };
        let is_in_scope = match text(&rule["scope"]) {
            "Cluster" => namespace.is_empty(),
            "Namespaced" => !namespace.is_empty(),
            _ => true,
        };
        let names = &rule["resourceNames"];
        is_in_scope
            && lists("operations", request.operation.name())
            && lists("apiGroups", api_group)
            && (is_converted || version.is_none_or(|version| lists("apiVersions", version)))
            && texts(&rule["resources"]).any(is_resource)
            && (items(names).is_empty() || texts(names).any(|it| it == request.name()))
    })
}

/// Whether the `namespaceSelector` and `objectSelector` of `parent` take in the call.
pub(super) fn selects(parent: &Value, request: &Attributes, view: &mut View<'_>) -> bool {
    let stored = |selector: &Value, address: &Address, view: &mut View<'_>| {
        is_selected(selector, |key| {
            let label = view.label(address, key);
            if label.is_none() && !view.objects.knows(address) {
                view.assume(format!("{address} has no label `{key}`"));
            }
            label
        })
    };
    let sent = |selector: &Value, view: &mut View<'_>| {
        is_selected(selector, |key| request.label(key, view))
    };
    let (namespaces, objects) = (&parent["namespaceSelector"], &parent["objectSelector"]);
    let is_in_namespace = if request.address.is_namespace() && request.sends_object() {
        sent(namespaces, view)
    } else {
        let namespace = Address::of_namespace(request.namespace());
        namespace.name.is_empty() || stored(namespaces, &namespace, view)
    };
    // It is enough that the object matches before or after the call.
    is_in_namespace
        && match request.operation {
            Operation::Create => sent(objects, view),
            Operation::Update => stored(objects, &request.address, view) || sent(objects, view),
            Operation::Delete if request.address.name.is_empty() => sent(objects, view),
            Operation::Delete => stored(objects, &request.address, view),
            Operation::Connect => keys(&selector(objects)).next().is_none(),
        }
}

/// Whether a label selector matches. It asks only for the labels that it names.
pub(crate) fn is_selected(json: &Value, mut label: impl FnMut(&str) -> Option<String>) -> bool {
    let selector = selector(json);
    let labels = keys(&selector).filter_map(|key| Some((key.clone(), label(key)?)));
    selector.matches(&BTreeMap::from_iter(labels))
}

fn keys(selector: &Selector) -> impl Iterator<Item = &String> {
    let required = selector.match_expressions.iter().map(|it| &it.key);
    selector.match_labels.keys().chain(required)
}

fn selector(json: &Value) -> Selector {
    let labels = entries(&json["matchLabels"]).map(|(key, it)| (key.clone(), text(it).to_owned()));
    let expressions = items(&json["matchExpressions"])
        .iter()
        .map(|it| Requirement {
            key: text(&it["key"]).to_owned(),
            operator: text(&it["operator"]).to_owned(),
            values: texts(&it["values"]).map(str::to_owned).collect(),
        });
    Selector {
        match_labels: labels.collect(),
        match_expressions: expressions.collect(),
    }
}
