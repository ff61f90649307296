//! What the server refuses in a new object, where the name alone does not show it.

use rbacproof_rbac::Status;
use serde_json::Value;

use crate::api::address::qualified;
use crate::{Call, Verb, names};

/// The most that a label's value can hold.
const MAX_LABEL: usize = 63;

/// Why the object that `call` sends cannot be created, if the protocol shows that.
pub(super) fn refusal(call: &Call) -> Option<Status> {
    let (address, body) = (&call.address, call.body.as_ref().unwrap_or(&Value::Null));
    let name = names::sample(&address.name);
    let objection = if call.updates_service_status() {
        let why = "[spec.ports: Required value, spec.clusterIPs: Required value]";
        Some(("Service", why.to_owned()))
    } else if address.is_definition() && !names::is_hidden(&address.name) {
        definition(&name, &body["spec"]).map(|why| ("CustomResourceDefinition", why))
    } else if address.is("batch", "jobs") {
        job(&name, &body["spec"]).map(|why| ("Job", why))
    } else if address.is("scheduling.k8s.io", "priorityclasses") {
        priority_class(&name)
            .filter(|_| !address.is_built_in())
            .map(|why| ("PriorityClass", why))
    } else {
        None
    };
    let invalid = objection.map(|(kind, why)| {
        let kind = qualified(kind, &address.api_group);
        Status::new(422, format!("{kind} \"{name}\" is invalid: {why}"))
    });
    invalid.or_else(|| {
        let version = call.metadata("resourceVersion").as_str()?;
        let message = "resourceVersion should not be set on objects to be created";
        (call.verb == Verb::Create && !matches!(version, "" | "0"))
            .then(|| Status::new(500, message))
    })
}

fn definition(name: &str, spec: &Value) -> Option<String> {
    let stated = spec["names"]["plural"].as_str().zip(spec["group"].as_str());
    let stated = stated.map(|(plural, group)| names::sample(&format!("{plural}.{group}")));
    match name.split_once('.') {
        Some((_, group)) if stated.is_none_or(|stated| stated == name) => {
            let why = "should be a domain with at least one dot";
            (!group.contains('.')).then(|| format!("spec.group: Invalid value: \"{group}\": {why}"))
        }
        _ => Some(format!(
            "metadata.name: Invalid value: \"{name}\": must be spec.names.plural+\".\"+spec.group"
        )),
    }
}

/// The server labels a Job's pods with its name.
fn job(name: &str, spec: &Value) -> Option<String> {
    (name.len() > MAX_LABEL && spec["manualSelector"] != true).then(|| {
        let why = format!("must be no more than {MAX_LABEL} characters");
        format!("spec.template.labels: Invalid value: \"{name}\": {why}")
    })
}

fn priority_class(name: &str) -> Option<String> {
    name.starts_with("system-").then(|| {
        format!(
            "metadata.name: Forbidden: priority class names with 'system-' prefix are reserved for \
             system use only. error: {name} is not a known system priority class"
        )
    })
}
