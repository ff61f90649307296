//! The envelopes in which EKS, AKS and GKE export audit events.

use serde_json::{Value, json};

use rbacproof_rbac::ResourcePath;

/// Where a record holds an event as text: CloudWatch Logs, its Insights, Azure Monitor's exports,
/// and its table `AzureDiagnostics`.
const WRAPPED: [&str; 4] = ["/message", "/@message", "/properties/log", "/log_s"];

/// The columns of Azure's table `AKSAudit`, each with its field of an event.
const COLUMNS: [(&str, &str); 13] = [
    ("AuditId", "auditID"),
    ("Stage", "stage"),
    ("RequestUri", "requestURI"),
    ("Verb", "verb"),
    ("User", "user"),
    ("UserAgent", "userAgent"),
    ("ObjectRef", "objectRef"),
    ("ResponseStatus", "responseStatus"),
    ("RequestObject", "requestObject"),
    ("ResponseObject", "responseObject"),
    ("Annotations", "annotations"),
    ("RequestReceivedTime", "requestReceivedTimestamp"),
    ("StageReceivedTime", "stageTimestamp"),
];

/// What a provider's record holds.
pub(super) enum Content {
    /// An `audit.k8s.io/v1` event, in JSON.
    Event(String),
    /// A line of another of the provider's logs.
    Other,
}

/// `None` if the record is in no form that a provider uses.
pub(super) fn unwrap(record: &[u8]) -> Option<Content> {
    let record: Value = serde_json::from_slice(record).ok()?;
    if record.get("apiVersion").is_some() {
        return None;
    }
    let event = if let Some(inner) = WRAPPED.iter().find_map(|path| record.pointer(path)) {
        let text = inner
            .as_str()
            .map_or_else(|| inner.to_string(), str::to_owned);
        text.contains("\"auditID\"").then_some(text)
    } else if record.get("RequestUri").is_some() {
        Some(from_columns(&record).to_string())
    } else {
        let is_of_kubernetes = record.get("protoPayload")?["serviceName"] == "k8s.io";
        is_of_kubernetes.then(|| from_cloud_audit(&record).to_string())
    };
    Some(event.map_or(Content::Other, Content::Event))
}

/// The Azure CLI prints a column that holds an object as text, and an empty one as `None`.
fn from_columns(row: &Value) -> Value {
    let field = |(column, field): &(&str, &'static str)| {
        let value = match row.get(column)? {
            Value::Null => return None,
            Value::String(text) if text.is_empty() || text == "None" => return None,
            // One that is cut short stays text, which is an error where an object is needed.
            Value::String(text) if text.starts_with(['{', '[']) => {
                text.parse().unwrap_or_else(|_| text.as_str().into())
            }
            value => value.clone(),
        };
        Some((*field, value))
    };
    COLUMNS.iter().filter_map(field).collect()
}

/// A `google.cloud.audit.AuditLog` has no query, no groups, and a gRPC code for a status.
fn from_cloud_audit(entry: &Value) -> Value {
    let payload = &entry["protoPayload"];
    let text = |key: &str| payload[key].as_str().unwrap_or_default();
    let verb = text("methodName").rsplit('.').next().unwrap_or_default();
    let name = text("resourceName");
    let path = match name.split_once('/') {
        _ if text("methodName") == format!("io.k8s.{verb}") => format!("/{name}"),
        Some(("core", rest)) => format!("/api/{rest}"),
        _ => format!("/apis/{name}"),
    };
    let code = match payload["status"]["code"].as_u64().unwrap_or(0) {
        0 if verb == "create" => 201,
        0 => 200,
        3 => 400,
        5 => 404,
        6 | 10 => 409,
        7 => 403,
        8 => 429,
        16 => 401,
        _ => 500,
    };
    json!({
        "auditID": entry["operation"]["id"].as_str().unwrap_or_default(),
        // With a field manager, a patch that holds a whole object is read as an apply.
        "requestURI": format!("{path}?fieldManager"),
        "verb": verb,
        "user": {"username": payload["authenticationInfo"]["principalEmail"].as_str().unwrap_or_default()},
        "userAgent": payload["requestMetadata"]["callerSuppliedUserAgent"].as_str().unwrap_or_default(),
        "objectRef": ResourcePath::parse(&path),
        "responseStatus": {"code": code, "message": payload["status"]["message"]},
        "requestObject": payload["request"],
        "responseObject": payload["response"],
        "requestReceivedTimestamp": entry["timestamp"],
        "annotations": entry["labels"],
    })
}
