//! One request that passed a proxy, and its answer.

use std::time::SystemTime;

use jiff::Timestamp;
use rbacproof_rbac::GROUP;
use serde_json::{Value, json};

use crate::observed::Observed;
use crate::{audit_log, drift, generated};

/// Whose request it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sender {
    /// The program that is recorded.
    Program,
    /// The command that asks for a tenant.
    Trigger,
}

/// A request and its answer. Of a body it keeps the name alone, unless that is of a role or binding.
#[derive(Clone, Debug)]
pub struct Exchange {
    sender: Sender,
    /// As an audit log has it, but for the user.
    event: Value,
    /// Whether the event has all that was written.
    has_body: bool,
}

fn now() -> String {
    Timestamp::try_from(SystemTime::now())
        .unwrap_or_default()
        .to_string()
}

impl Exchange {
    /// A request that arrives now. `body` may have only `metadata` and `dryRun`, and then no `kind`,
    /// if it did not come as JSON. `impersonated` is null, or a `UserInfo`.
    pub fn new(sender: Sender, method: &str, uri: &str, body: &Value, impersonated: Value) -> Self {
        let (path, query) = uri.split_once('?').unwrap_or((uri, ""));
        let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
        let option = |name| {
            form_urlencoded::parse(query.as_bytes())
                .find(|(key, _)| key == name)
                .map(|(_, value)| value)
        };
        let mut object = json!(rbacproof_rbac::ResourcePath::parse(&path));
        let is_named = object["name"] != "";
        let watches =
            option("watch").is_some_and(|on| !matches!(&*on.to_lowercase(), "false" | "0"));
        let verb = match method {
            _ if object.is_null() => &method.to_lowercase(),
            "POST" => "create",
            "PUT" => "update",
            "PATCH" => "patch",
            "DELETE" if is_named => "delete",
            "DELETE" => "deletecollection",
            _ if is_named => "get",
            _ if watches => "watch",
            _ => "list",
        };
        let (name, prefix) = (&body["metadata"]["name"], &body["metadata"]["generateName"]);
        let selector = option("fieldSelector").unwrap_or_default();
        let selected = selector
            .split(',')
            .find_map(|term| term.strip_prefix("metadata.name="));
        if let Some(name) = name.as_str().or(selected).filter(|_| !is_named) {
            object["name"] = name.trim_start_matches('=').into();
        }
        let is_whole = verb == "patch"
            || ["kind", "rules", "roleRef"]
                .iter()
                .any(|key| body.get(key).is_some());
        let is_kept = is_whole && object["apiGroup"] == GROUP;
        let sent = if is_kept {
            body.clone()
        } else {
            json!({"metadata": {"name": name, "generateName": prefix}, "dryRun": body["dryRun"], "deleteOptions": body["deleteOptions"]})
        };
        let event = json!({
            "requestURI": uri, "verb": verb, "impersonatedUser": impersonated, "objectRef": object,
            "requestObject": sent, "requestReceivedTimestamp": now(), "stage": "RequestReceived",
        });
        Self {
            sender,
            event,
            has_body: is_kept,
        }
    }

    /// Marks a patch as a server-side apply, which a log knows by its `force`.
    pub fn applies(&mut self) {
        let uri = self.event["requestURI"].as_str().unwrap_or_default();
        let mark = if uri.contains('?') { '&' } else { '?' };
        self.event["requestURI"] = format!("{uri}{mark}force").into();
    }

    /// Whether it writes a role or binding. If so, [`Self::answer`] needs the answer as JSON.
    pub fn writes_rbac(&self) -> bool {
        self.event["objectRef"]["apiGroup"] == GROUP
            && matches!(
                self.event["verb"].as_str(),
                Some("create" | "update" | "patch")
            )
    }

    /// Adds the answer, which is sent now.
    pub fn answer(&mut self, code: u16, body: &Value) {
        if self.writes_rbac() && code < 300 {
            if self.lacks_body() && body["metadata"].is_object() {
                let mut written = body.clone();
                written["metadata"]["name"] =
                    self.event["requestObject"]["metadata"]["name"].take();
                (self.event["requestObject"], self.has_body) = (written, true);
            }
            self.event["responseObject"] = body.clone();
        }
        self.event["stage"] = "ResponseComplete".into();
        self.event["stageTimestamp"] = now().into();
        self.event["responseStatus"] = json!({"code": code});
    }

    /// The status that the sender got.
    pub fn code(&self) -> Option<u16> {
        self.event["responseStatus"]["code"]
            .as_u64()?
            .try_into()
            .ok()
    }

    /// The program's call in words that its repeats share. `None` for discovery, and for others' calls.
    pub fn summary(&self) -> Option<String> {
        let mut call = self
            .call(&[String::new()])
            .filter(|call| !call.address.resource.is_empty())?;
        if let Some(name) = generated::by_looks(&call.address.resource, &call.address.name) {
            call.address.name = name;
        }
        Some(drift::describe(&call))
    }

    fn lacks_body(&self) -> bool {
        self.writes_rbac() && !self.has_body
    }

    /// Whether this shows what `other`, a write of the same role or binding, failed to write.
    pub(super) fn tells_body_of(&self, other: &Self) -> bool {
        other.lacks_body()
            && !self.lacks_body()
            && ["verb", "objectRef"]
                .iter()
                .all(|key| self.event[key] == other.event[key])
    }

    /// The audit event, for a program that runs as `user`.
    pub(super) fn event(&self, user: &str) -> Value {
        let mut event = self.event.clone();
        event["user"] = json!({"username": match self.sender {
            Sender::Program => user,
            Sender::Trigger => "<trigger>",
        }});
        if self.lacks_body() {
            event["requestObject"] = Value::Null;
        }
        event
    }

    /// The call, if it is the program's. The first of `users` is the program itself.
    pub(super) fn call(&self, users: &[String]) -> Option<Observed> {
        let assumed = &self.event["impersonatedUser"]["username"];
        let user = users.iter().position(|user| assumed == user).unwrap_or(0);
        let event = (self.sender == Sender::Program).then(|| self.event(""))?;
        audit_log::call_of(user, event.to_string().as_bytes())
    }
}
