//! Values that the server refuses in a built-in object, whatever the body leaves out.

use serde_json::Value;

use super::ELIDED;
use crate::api::address::qualified;
use crate::api::contents::port_number;
use crate::server::admission::{entries, items, text};
use crate::{Call, Verb};

/// The server's reason to refuse the body of `call`.
pub(super) fn objection(call: &Call) -> Option<String> {
    let body = call.contents()?;
    let (spec, is_patch) = (&body["spec"], call.verb == Verb::Patch);
    match qualified(&call.address.resource, &call.address.api_group).as_str() {
        "configmaps" => data_keys(body),
        "secrets" => data_keys(body).or_else(|| tls(body).filter(|_| call.verb == Verb::Create)),
        "services" => ports(spec, call.verb == Verb::Create),
        "daemonsets.apps" | "deployments.apps" | "replicasets.apps" | "statefulsets.apps" => {
            lasting_workload(spec).or_else(|| selector(spec).filter(|_| !is_patch))
        }
        "jobs.batch" => (spec["template"]["spec"]["restartPolicy"] == "Always").then(|| {
            let why = "Required value: valid values: \"OnFailure\", \"Never\"";
            format!("spec.template.spec.restartPolicy: {why}")
        }),
        _ => None,
    }
}

fn data_keys(body: &Value) -> Option<String> {
    let maps = ["data", "binaryData", "stringData"].into_iter();
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    let (key, _) = (maps.flat_map(|map| entries(&body[map])))
        .find(|(key, value)| !value.is_null() && !key.chars().all(is_allowed))?;
    Some(format!(
        "data[{key}]: Invalid value: \"{key}\": a valid config key must consist of alphanumeric characters, '-', '_' or '.' {ELIDED}"
    ))
}

/// A body that gives any data gives all of it.
fn tls(secret: &Value) -> Option<String> {
    let data = entries(&secret["data"]).chain(entries(&secret["stringData"]));
    let keys = Vec::from_iter(data.map(|(key, _)| key.as_str()));
    let absent = ["tls.crt", "tls.key"]
        .into_iter()
        .find(|key| !keys.contains(key))?;
    (secret["type"] == "kubernetes.io/tls" && !keys.is_empty())
        .then(|| format!("data[{absent}]: Required value"))
}

/// A write that changes the type to ClusterIP may still hold the node ports that the Service had.
fn ports(spec: &Value, is_new: bool) -> Option<String> {
    let has_no_node_ports = is_new && spec["type"] == "ClusterIP";
    let mut ports = items(&spec["ports"]).iter().enumerate();
    ports.find_map(|(index, port)| {
        let why = match port_number(&port["port"]) {
            Some(number) if number > u64::from(u16::MAX) => format!(
                "port: Invalid value: {number}: must be between 1 and 65535, inclusive{ELIDED}"
            ),
            _ if has_no_node_ports && port_number(&port["nodePort"]).is_some() => {
                "nodePort: Forbidden: may not be used when `type` is 'ClusterIP'".to_owned()
            }
            _ => return None,
        };
        Some(format!("spec.ports[{index}].{why}"))
    })
}

fn lasting_workload(spec: &Value) -> Option<String> {
    if let Some(replicas) = spec["replicas"].as_i64().filter(|it| *it < 0) {
        let why = "must be greater than or equal to 0";
        return Some(format!("spec.replicas: Invalid value: {replicas}: {why}"));
    }
    let policy = text(&spec["template"]["spec"]["restartPolicy"]);
    matches!(policy, "Never" | "OnFailure").then(|| {
        let why = format!("Unsupported value: \"{policy}\": supported values: \"Always\"");
        format!("spec.template.spec.restartPolicy: {why}")
    })
}

fn selector(spec: &Value) -> Option<String> {
    let labels = spec["template"]["metadata"]["labels"].as_object()?;
    let mut wanted = entries(&spec["selector"]["matchLabels"]);
    wanted
        .any(|(key, value)| labels.get(key) != Some(value))
        .then(|| {
            let why = "`selector` does not match template `labels`";
            format!("spec.template.metadata.labels: Invalid value: {ELIDED}: {why}")
        })
}
