//! What the manifests say about an object beyond its labels.

use rbacproof_rbac::{Object, Other};
use serde_json::Value;

use crate::api::pattern::Mark;
use crate::{Address, Call, Setup, Verb};

/// The finalizers that Kubernetes' own controllers take off, by name or by prefix.
const BUILT_IN: [&str; 7] = [
    "batch.kubernetes.io",
    "customresourcecleanup.apiextensions.k8s.io",
    "foregroundDeletion",
    "kubernetes",
    "kubernetes.io",
    "orphan",
    "service.kubernetes.io",
];

/// An object's finalizers and owners, and its deletion timestamp if finalizers hold it.
pub(super) fn marks(setup: &Setup, address: &Address) -> Vec<Mark> {
    setup
        .declared_body(address)
        .map_or_else(Vec::new, |body| marks_in(setup, address, body))
}

/// Every object that has any of those.
pub(super) fn marked(setup: &Setup) -> Vec<(Address, Vec<Mark>)> {
    let has_marks =
        |object: &&Object| !object.finalizers.is_empty() || !object.owner_references.is_empty();
    let may_have_marks = |other: &&Other| {
        let metadata = other.body().and_then(|body| body.get("metadata"));
        metadata.is_some_and(|it| it.get("finalizers").or(it.get("ownerReferences")).is_some())
    };
    let rbac = setup
        .policy
        .objects()
        .filter(has_marks)
        .map(Address::of_rbac);
    let others = setup.manifests.others().iter().filter(may_have_marks);
    let others =
        others.map(|it| Address::new(&it.api_group, &it.resource, &it.namespace, &it.name));
    rbac.chain(others)
        .map(|address| (address.clone(), marks(setup, &address)))
        .collect()
}

fn marks_in(setup: &Setup, address: &Address, body: Value) -> Vec<Mark> {
    let metadata = &body["metadata"];
    let finalizers = metadata["finalizers"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    let finalizers =
        finalizers.filter(|name| !BUILT_IN.contains(&name.split('/').next().unwrap_or(name)));
    let mut marks = Vec::from_iter(finalizers.map(|name| Mark::Finalizer(name.to_owned())));
    if !marks.is_empty() && !metadata["deletionTimestamp"].is_null() {
        marks.push(Mark::Deleting);
    }
    let creation = Call {
        body: Some(body),
        ..Call::new(Verb::Create, address.clone())
    };
    marks.extend(
        creation
            .marks(setup.manifests.catalog())
            .into_iter()
            .map(|(owner, _)| owner),
    );
    marks
}
