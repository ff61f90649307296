//! The fields of an object that the model reads. Any other may hold a password.

use rbacproof_model::Address;
use serde_json::{Map, Value};

/// The paths that are kept of each resource. A key that ends in `*` matches by its start, and a list
/// stands for each of its items.
const FIELDS: [(&str, &str); 12] = [
    (
        "clustertrustbundles.certificates.k8s.io certificatesigningrequests.certificates.k8s.io",
        "spec/signerName",
    ),
    (
        "customresourcedefinitions.apiextensions.k8s.io",
        "spec/group spec/names spec/scope spec/version spec/subresources spec/versions/name \
         spec/versions/served spec/versions/storage spec/versions/subresources",
    ),
    (
        "deployments.apps replicasets.apps statefulsets.apps replicationcontrollers",
        "spec/replicas",
    ),
    ("jobs.batch", "spec/manualSelector"),
    ("limitranges resourcequotas", "spec"),
    (
        "mutatingwebhookconfigurations.admissionregistration.k8s.io \
         validatingwebhookconfigurations.admissionregistration.k8s.io",
        "webhooks/name webhooks/rules webhooks/failurePolicy webhooks/match* webhooks/namespaceSelector \
         webhooks/objectSelector webhooks/timeoutSeconds webhooks/clientConfig/service",
    ),
    (
        "mutatingadmissionpolicies.admissionregistration.k8s.io \
         mutatingadmissionpolicybindings.admissionregistration.k8s.io",
        "spec/policyName spec/param* spec/matchConstraints spec/matchResources",
    ),
    (
        "persistentvolumeclaims",
        "spec/resources spec/storageClassName spec/volumeAttributesClassName",
    ),
    ("secrets", "type"),
    ("serviceaccounts", "automountServiceAccountToken"),
    (
        "services",
        "spec/type spec/selector spec/ports spec/allocateLoadBalancerNodePorts",
    ),
    (
        "validatingadmissionpolicies.admissionregistration.k8s.io \
         validatingadmissionpolicybindings.admissionregistration.k8s.io",
        "spec",
    ),
];

/// Where each resource has its pod.
const PODS: [(&str, &str); 3] = [
    ("pods", ""),
    ("cronjobs.batch", "spec/jobTemplate/spec/template/"),
    (
        "daemonsets.apps deployments.apps jobs.batch replicasets.apps replicationcontrollers statefulsets.apps",
        "spec/template/",
    ),
];

/// The last path also keeps the type of each volume, as an empty mapping.
const POD: &str = "metadata/labels metadata/annotations/container.apparmor.security.* \
    metadata/annotations/container.seccomp.security.* metadata/annotations/seccomp.security.* \
    spec/serviceAccount* spec/automountServiceAccountToken spec/hostIPC spec/hostNetwork spec/hostPID \
    spec/hostUsers spec/os spec/securityContext spec/resources spec/priorityClassName spec/restartPolicy \
    spec/activeDeadlineSeconds spec/affinity spec/volumes/name spec/volumes/*/sources/serviceAccountToken";

const CONTAINER: &str = "name image resources securityContext ports restartPolicy \
    volumeMounts/mountPath livenessProbe/*/host readinessProbe/*/host startupProbe/*/host lifecycle/*/*/host";

pub(super) fn body(address: &Address, body: &Value) -> Value {
    if address.rbac_kind().is_some() {
        return body.clone();
    }
    let is_among = |resources: &str| {
        resources.split(' ').any(|name| {
            let (resource, group) = name.split_once('.').unwrap_or((name, ""));
            address.is(group, resource)
        })
    };
    let fields = FIELDS.iter().filter(|(resources, _)| is_among(resources));
    let mut paths =
        Vec::from_iter(fields.flat_map(|(_, paths)| paths.split(' ').map(String::from)));
    for (_, pod) in PODS.iter().filter(|(resources, _)| is_among(resources)) {
        paths.extend(POD.split(' ').map(|path| format!("{pod}{path}")));
        for list in ["containers", "initContainers", "ephemeralContainers"] {
            paths.extend(
                CONTAINER
                    .split(' ')
                    .map(|path| format!("{pod}spec/{list}/{path}")),
            );
        }
    }
    only(body, &Vec::from_iter(paths.iter().map(String::as_str))).unwrap_or_default()
}

/// The parts of `value` that `paths` lead to.
fn only(value: &Value, paths: &[&str]) -> Option<Value> {
    match value {
        _ if paths.contains(&"") => Some(value.clone()),
        Value::Array(items) => Some(items.iter().filter_map(|item| only(item, paths)).collect()),
        Value::Object(entries) => {
            let kept = entries.iter().filter_map(|(key, value)| {
                let rests = Vec::from_iter(paths.iter().filter_map(|path| after(key, path)));
                let value = only(Some(value).filter(|_| !rests.is_empty())?, &rests)?;
                // Drop `annotations` if none is kept: an admission policy would read an empty map as the
                // complete set.
                (key != "annotations" || value != Value::Object(Map::new()))
                    .then(|| (key.clone(), value))
            });
            Some(Value::Object(kept.collect()))
        }
        _ => None,
    }
}

/// The rest of `path`, if it starts with `key`.
fn after<'a>(key: &str, path: &'a str) -> Option<&'a str> {
    let (first, rest) = path.split_once('/').unwrap_or((path, ""));
    let matches = first
        .strip_suffix('*')
        .map_or(key == first, |start| key.starts_with(start));
    matches.then_some(rest)
}
