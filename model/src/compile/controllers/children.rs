//! What Kubernetes' own controllers make for a workload or a Service. One pod stands for all its
//! replicas, except that those of a StatefulSet have names of their own.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::known::{Known, strings};
use super::protection::CLAIMS;
use crate::Address;
use crate::server::{items, pod_source};

/// Stands for the hash or the random text with which a controller ends a name.
const SUFFIX: &str = "abc12";

const RESOURCES: [(&str, &str); 8] = [
    ("", "endpoints"),
    ("", CLAIMS),
    ("", "pods"),
    ("apps", "controllerrevisions"),
    ("apps", "replicasets"),
    ("batch", "jobs"),
    ("discovery.k8s.io", "endpointslices"),
    ("resource.k8s.io", "resourceclaims"),
];

pub(super) fn can_be_child(address: &Address) -> bool {
    (RESOURCES.iter()).any(|(group, resource)| address.is(group, resource))
}

pub(super) fn can_be_parent(address: &Address) -> bool {
    pod_source(address).is_some() || address.is("", "services")
}

/// An object that a controller keeps in being for as long as its parent is there.
#[derive(Clone)]
pub(super) struct Child {
    pub address: Address,
    pub parent: Address,
    /// Whether the parent is its owner too.
    pub is_owned: bool,
    /// The name of the controller's ServiceAccount, without `-controller`.
    pub controller: &'static str,
    pub labels: BTreeMap<String, String>,
    /// For a pod: its template. Null if the input has none.
    pub body: Value,
    /// Whether the parent asks for it, as one with no replicas does not.
    pub is_due: bool,
    /// Whether it comes once and stays. The model follows no other.
    pub is_steady: bool,
}

impl Child {
    fn new(parent: &Address, (group, resource): (&str, &str), controller: &'static str) -> Self {
        let name = format!("{}-{SUFFIX}", parent.name);
        Self {
            address: Address::new(group, resource, &parent.namespace, &name),
            parent: parent.clone(),
            is_owned: true,
            controller,
            labels: BTreeMap::new(),
            body: Value::Null,
            is_due: true,
            is_steady: true,
        }
    }

    fn named(mut self, name: &str) -> Self {
        name.clone_into(&mut self.address.name);
        self
    }

    fn labelled(mut self, key: &str, value: &str) -> Self {
        self.labels.insert(key.to_owned(), value.to_owned());
        self
    }
}

/// Whether the body of `parent` says what its children are like.
pub(super) fn is_described(parent: &Known) -> bool {
    let template = pod_source(&parent.address).map_or("/spec", |(template, _)| template);
    parent.body.pointer(template).is_some_and(Value::is_object)
}

/// The children of `parent` and theirs, each after its parent. `ordinals` are those of a StatefulSet
/// that matter besides its first.
pub(super) fn of(parent: &Known, ordinals: &BTreeSet<u64>) -> Vec<Child> {
    let (address, spec) = (&parent.address, &parent.body["spec"]);
    let Some((pointer, controller)) = pod_source(address) else {
        return of_service(parent);
    };
    let template = parent.body.pointer(pointer).unwrap_or(&Value::Null);
    let labelled = |resource, controller| Child {
        labels: strings(&template["metadata"]["labels"]),
        ..Child::new(address, resource, controller)
    };
    let is_stopped = spec["suspend"] == true || spec["paused"] == true;
    let pod = Child {
        body: template.clone(),
        is_due: !is_stopped && spec["replicas"] != 0 && spec["parallelism"] != 0,
        ..labelled(("", "pods"), controller)
    };
    let revision = labelled(("apps", "controllerrevisions"), controller);
    let mut children = match address.resource.as_str() {
        "pods" => return of_pod(address, spec, true),
        "deployments" => {
            let mut set = labelled(("apps", "replicasets"), "deployment");
            set.is_due = !is_stopped;
            let mut pod = pod.named(&format!("{}-{SUFFIX}", set.address.name));
            pod.parent = set.address.clone();
            vec![set, pod]
        }
        "statefulsets" => [vec![revision], of_stateful_set(parent, &pod, ordinals)].concat(),
        "daemonsets" => vec![revision, pod],
        "jobs" => {
            let pod = pod.labelled("job-name", &address.name);
            vec![pod.labelled("batch.kubernetes.io/job-name", &address.name)]
        }
        "cronjobs" => {
            let mut job = Child::new(address, ("batch", "jobs"), "cronjob");
            job.labels = strings(&spec["jobTemplate"]["metadata"]["labels"]);
            let mut both = vec![job, pod];
            both.iter_mut().for_each(|it| it.is_steady = false);
            both
        }
        _ => vec![pod],
    };
    let claims = (children.iter()).flat_map(|it| of_pod(&it.address, &it.body["spec"], it.is_due));
    children.extend(Vec::from_iter(claims));
    children
}

fn of_stateful_set(parent: &Known, pod: &Child, ordinals: &BTreeSet<u64>) -> Vec<Child> {
    let (address, spec) = (&parent.address, &parent.body["spec"]);
    let first = spec["ordinals"]["start"].as_u64().unwrap_or(0);
    let by_default = if is_described(parent) { 1 } else { u64::MAX };
    let end = first.saturating_add(spec["replicas"].as_u64().unwrap_or(by_default));
    let mut children = Vec::new();
    for ordinal in ordinals | &BTreeSet::from([first]) {
        let name = format!("{}-{ordinal}", address.name);
        let mut pod = (pod.clone().named(&name))
            .labelled("statefulset.kubernetes.io/pod-name", &name)
            .labelled("apps.kubernetes.io/pod-index", &ordinal.to_string());
        pod.is_due = (first..end).contains(&ordinal);
        let mut volumes = Vec::from_iter(items(&pod.body["spec"]["volumes"]).iter().cloned());
        for template in items(&spec["volumeClaimTemplates"]) {
            let volume = template["metadata"]["name"].as_str().unwrap_or_default();
            let name = format!("{volume}-{name}");
            volumes.push(json!({"name": volume, "persistentVolumeClaim": {"claimName": name}}));
            let mut labels = strings(&template["metadata"]["labels"]);
            labels.extend(strings(&spec["selector"]["matchLabels"]));
            children.push(Child {
                labels,
                is_due: pod.is_due,
                is_owned: spec["persistentVolumeClaimRetentionPolicy"]["whenDeleted"] == "Delete",
                ..Child::new(address, ("", CLAIMS), pod.controller).named(&name)
            });
        }
        if !volumes.is_empty() {
            json_patch::merge(&mut pod.body, &json!({"spec": {"volumes": volumes}}));
        }
        children.push(pod);
    }
    children
}

/// The claims that are made for a pod from the templates in its `spec`.
fn of_pod(pod: &Address, spec: &Value, is_due: bool) -> Vec<Child> {
    let volumes = items(&spec["volumes"])
        .iter()
        .filter(|it| it["ephemeral"].is_object());
    let volumes = volumes.map(|volume| {
        let name = format!(
            "{}-{}",
            pod.name,
            volume["name"].as_str().unwrap_or_default()
        );
        Child {
            labels: strings(&volume["ephemeral"]["volumeClaimTemplate"]["metadata"]["labels"]),
            is_due,
            ..Child::new(pod, ("", CLAIMS), "ephemeral-volume").named(&name)
        }
    });
    let device = items(&spec["resourceClaims"])
        .iter()
        .find(|it| it["resourceClaimTemplateName"].is_string());
    let device = device.map(|_| Child {
        is_steady: false,
        ..Child::new(pod, ("resource.k8s.io", "resourceclaims"), "resource-claim")
    });
    volumes.chain(device).collect()
}

fn of_service(service: &Known) -> Vec<Child> {
    let (address, spec) = (&service.address, &service.body["spec"]);
    let has_selector = !is_described(service) || !strings(&spec["selector"]).is_empty();
    let child = |resource, controller| Child {
        labels: service.labels.clone(),
        is_due: has_selector && spec["type"] != "ExternalName",
        ..Child::new(address, resource, controller)
    };
    // The API server itself deletes the Endpoints with their Service.
    let mut endpoints = child(("", "endpoints"), "endpoint").named(&address.name);
    endpoints.is_owned = false;
    let mut slice = child(("discovery.k8s.io", "endpointslices"), "endpointslice")
        .labelled("kubernetes.io/service-name", &address.name)
        .labelled(
            "endpointslice.kubernetes.io/managed-by",
            "endpointslice-controller.k8s.io",
        );
    if !has_selector {
        // It mirrors the addresses of Endpoints that someone else writes.
        slice.parent = endpoints.address.clone();
        (slice.is_due, slice.is_steady) = (true, false);
    }
    vec![endpoints, slice]
}
