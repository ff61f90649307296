//! What a write or a manifest says about an object outside its metadata.

use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexMap;
use serde_json::{Value, json};

use super::address::qualified;
use super::parts::add_leaves;
use crate::{Address, Call, Setup, Verb};

/// No field of the API: every node port that a Service asks for, in one list.
pub(crate) const NODE_PORTS: &str = "/spec/nodePorts";

/// The maps that a body gives in full if it gives them at all, unless it is a patch.
const DATA_MAPS: [&str; 6] = [
    "binaryData",
    "data",
    "labels",
    "matchLabels",
    "nodeSelector",
    "parameters",
];

/// Some values that one field of one object can have.
#[derive(Clone)]
pub(crate) struct FieldValues {
    pub address: Address,
    pub pointer: String,
    pub values: Vec<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    /// A new object: what it leaves out has its default.
    New,
    Update,
    Patch,
}

pub(crate) struct Contents {
    json: Value,
    extent: Extent,
}

impl Contents {
    /// Those of the object that the manifests have at `address`.
    pub(crate) fn declared(setup: &Setup, address: &Address) -> Option<Self> {
        Some(Self::new(
            address,
            setup.declared_body(address)?,
            Extent::New,
        ))
    }

    /// Those that `call` gives to an object that it makes.
    pub(crate) fn made_by(call: &Call) -> Option<Self> {
        let body = call.contents().filter(|_| call.may_create())?;
        Some(Self::new(&call.address, body.clone(), Extent::New))
    }

    /// Those that `call` gives to an object that is there.
    pub(crate) fn changed_by(call: &Call) -> Option<Self> {
        let body = call.contents().filter(|_| call.modifies())?;
        let extent = match call.verb {
            Verb::Update => Extent::Update,
            _ => Extent::Patch,
        };
        Some(Self::new(&call.address, body.clone(), extent))
    }

    /// All that the manifests and `calls` give to the object at `address`.
    pub(crate) fn all(setup: &Setup, address: &Address, calls: &[&Call]) -> Vec<Self> {
        let written = calls
            .iter()
            .flat_map(|call| [Self::made_by(call), Self::changed_by(call)]);
        let all = [Self::declared(setup, address)].into_iter().chain(written);
        all.flatten().collect()
    }

    fn new(address: &Address, body: Value, extent: Extent) -> Self {
        let mut json = body;
        if extent == Extent::New {
            let mut whole = defaults(address, &json);
            json_patch::merge(&mut whole, &json);
            json = whole;
        }
        if address.is("", "secrets") {
            encode_string_data(&mut json);
        } else if address.is("", "services") {
            settle_allocations(&mut json);
        }
        Self { json, extent }
    }

    /// The value at a JSON pointer: null if there is none, and `None` if this does not tell.
    pub(crate) fn at(&self, pointer: &str) -> Option<&Value> {
        let (mut value, mut parent) = (&self.json, "");
        for key in pointer.split('/').skip(1) {
            if value.is_null() {
                break;
            }
            let Some(inner) = value.get(key.replace("~1", "/").replace("~0", "~")) else {
                let lacks_entry = self.extent != Extent::Patch && DATA_MAPS.contains(&parent);
                let lacks_map = self.extent == Extent::New && DATA_MAPS.contains(&key);
                return (lacks_entry || lacks_map).then_some(&Value::Null);
            };
            (value, parent) = (inner, key);
        }
        Some(value)
    }

    /// The pointer to each value. A list is one value.
    pub(crate) fn pointers(&self) -> impl Iterator<Item = String> + use<> {
        let mut leaves = IndexMap::new();
        add_leaves("", &self.json, &mut leaves);
        leaves.into_keys()
    }
}

impl Call {
    /// The body that the call stores, if it has more than metadata.
    pub(crate) fn contents(&self) -> Option<&Value> {
        let body = self.body.as_ref().filter(|_| self.stores())?;
        let mut keys = body.as_object()?.keys();
        keys.any(|key| !matches!(key.as_str(), "apiVersion" | "kind" | "metadata"))
            .then_some(body)
    }
}

/// What the server fills in for the fields that cannot change later.
fn defaults(address: &Address, body: &Value) -> Value {
    match qualified(&address.resource, &address.api_group).as_str() {
        "csidrivers.storage.k8s.io" => json!({"spec": {"attachRequired": true}}),
        "jobs.batch" => json!({"spec": {"completionMode": "NonIndexed"}}),
        "persistentvolumeclaims" | "persistentvolumes" => {
            json!({"spec": {"volumeMode": "Filesystem"}})
        }
        "priorityclasses.scheduling.k8s.io" => json!({"preemptionPolicy": "PreemptLowerPriority"}),
        "secrets" => json!({"type": "Opaque"}),
        "services" => {
            let class = (body["spec"]["type"] == "LoadBalancer").then_some("the default");
            json!({"spec": {"clusterIP": "any that is free", "loadBalancerClass": class}})
        }
        "statefulsets.apps" => json!({"spec": {"podManagementPolicy": "OrderedReady"}}),
        "storageclasses.storage.k8s.io" => {
            json!({"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"})
        }
        _ => json!({}),
    }
}

/// The server stores a Secret's `stringData` as `data`.
fn encode_string_data(secret: &mut Value) {
    let plain = secret
        .as_object_mut()
        .and_then(|it| it.remove("stringData"));
    let Some(Value::Object(plain)) = plain else {
        return;
    };
    for (key, value) in plain {
        if let Some(text) = value.as_str() {
            let entry = json!({"data": {key: BASE64_STANDARD.encode(text)}});
            json_patch::merge(secret, &entry);
        }
    }
}

/// A Service keeps the address and ports that a write leaves empty, unless its type has none.
fn settle_allocations(service: &mut Value) {
    let Some(Value::Object(spec)) = service.get_mut("spec") else {
        return;
    };
    spec.retain(|key, value| key != "clusterIP" || value != "");
    let ports = spec.get("ports").and_then(Value::as_array);
    let ports = ports.into_iter().flatten().map(|port| &port["nodePort"]);
    let ports = ports.chain(spec.get("healthCheckNodePort"));
    let ports = Vec::from_iter(ports.filter_map(port_number));
    if !ports.is_empty() {
        spec.insert("nodePorts".into(), ports.into());
    }
    let released: &[&str] = match spec.get("type").and_then(Value::as_str) {
        Some("ExternalName") => &[
            "clusterIP",
            "nodePorts",
            "loadBalancerClass",
            "healthCheckNodePort",
        ],
        Some("ClusterIP") => &["nodePorts", "loadBalancerClass", "healthCheckNodePort"],
        Some("NodePort") => &["loadBalancerClass", "healthCheckNodePort"],
        _ => &[],
    };
    spec.extend(released.iter().map(|key| ((*key).to_owned(), Value::Null)));
}

/// A port other than zero, which asks for any. A parameter of the protocol gives it as a string.
pub(crate) fn port_number(port: &Value) -> Option<u64> {
    let number = port.as_u64().or_else(|| port.as_str()?.parse().ok());
    number.filter(|number| *number != 0)
}
