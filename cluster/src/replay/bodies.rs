//! What a write sends: all that its step says, as a client would send it, and no more than the
//! server needs beyond that.

use json_patch::merge;
use rbacproof_model::{Address, Call, Verb};
use serde_json::{Map, Value, json};

use super::objects::{MARK, finalizers};
use super::resources::{Resources, is_custom};
use super::stand_ins::{definition, disarm, is_safe_to_send, minimal};
use crate::client::request::api_version;

/// The metadata that a manifest or a step can decide. The server decides the rest.
const WRITTEN_METADATA: [&str; 3] = ["labels", "annotations", "finalizers"];

/// An object to send. It is always a mapping, and so is its `metadata`.
#[derive(Clone)]
pub(super) struct Body(Value);

/// Who sends a write, and what they find at its address.
#[derive(Clone, Copy)]
pub(super) struct Occasion<'a> {
    pub manager: &'a str,
    pub step: usize,
    pub stored: Option<&'a Value>,
}

impl Body {
    pub(super) fn of(mut object: Value) -> Self {
        if !object.is_object() {
            object = json!({});
        }
        if !object["metadata"].is_object() {
            object["metadata"] = json!({});
        }
        Self(object)
    }

    /// The object at `address`, with what is `written` of it and the least that is needed besides.
    pub(super) fn stand_in(
        resources: &Resources,
        address: &Address,
        written: Option<&Value>,
    ) -> Self {
        let filler = Self::of(filler(resources, address));
        (filler.with(resources, address, written)).placed(resources, address)
    }

    /// What `call` sends, but for its owners.
    pub(super) fn of_call(resources: &Resources, call: &Call, occasion: Occasion<'_>) -> Self {
        if let Some(subresource) = &call.subresource {
            return Self::for_subresource(resources, call, subresource, occasion.stored);
        }
        let (address, written) = (&call.address, call.body.as_ref());
        // A role or binding is never filled in: the escalation check goes by all that it holds.
        let is_whole = address.rbac_kind().is_some() && written.is_some();
        let filler = || {
            if is_whole {
                json!({})
            } else {
                filler(resources, address)
            }
        };
        let base = match (call.verb, occasion.stored) {
            (Verb::Patch, _) => json!({}),
            (Verb::Update, Some(stored)) if is_whole => {
                let kept = json!({"metadata": {"uid": 0, "resourceVersion": 0, "creationTimestamp": 0, "finalizers": 0}});
                as_stored(&kept, stored)
            }
            (Verb::Update, Some(stored)) => stored.clone(),
            // An apply removes each field that its manager set before and now leaves out, and the object must
            // stay valid.
            (Verb::Apply, Some(stored)) if has_applied(stored, occasion.manager) => {
                as_stored(&filler(), stored)
            }
            (Verb::Apply, Some(_)) => json!({}),
            _ => filler(),
        };
        let mut body = Self::of(base).with(resources, address, written);
        if call.verb != Verb::Patch {
            body = body.placed(resources, address);
        }
        body.write_labels(call);
        body.write_finalizers(call, occasion.stored);
        let says_nothing = written.is_none()
            && call.labels.is_empty()
            && call.finalizers.is_empty()
            && call.owner.is_none();
        if says_nothing && call.verb != Verb::Create {
            // Such a step changes something, and the server checks less of a write that does not.
            let key = format!("{MARK}/step-{}", occasion.step);
            merge(
                &mut body.0,
                &json!({"metadata": {"annotations": {key: ""}}}),
            );
        }
        body
    }

    fn for_subresource(
        resources: &Resources,
        call: &Call,
        name: &str,
        stored: Option<&Value>,
    ) -> Self {
        let address = &call.address;
        let typed = |version: &str, kind: &str| json!({"apiVersion": version, "kind": kind, "metadata": {"name": address.name}});
        let mut object = match (name, call.verb, stored) {
            ("eviction", ..) => typed("policy/v1", "Eviction"),
            ("binding", ..) => minimal(&Address::new("", "bindings", "", "")),
            ("scale", Verb::Patch, _) => json!({}),
            ("scale", ..) => typed("autoscaling/v1", "Scale"),
            (_, Verb::Update, Some(stored)) => stored.clone(),
            (_, Verb::Update, None) => Self::stand_in(resources, address, None).0,
            (_, Verb::Apply, _) => Self::of(Value::Null).placed(resources, address).0,
            _ => json!({}),
        };
        if name == "scale" {
            let replicas = stored.and_then(|stored| stored["spec"]["replicas"].as_u64());
            object["spec"] = json!({"replicas": replicas.unwrap_or(0)});
        }
        Self::of(object)
    }

    /// Lays what is `written` over it, as far as that is safe to send.
    fn with(mut self, resources: &Resources, address: &Address, written: Option<&Value>) -> Self {
        if let Some(Value::Object(written)) = written {
            let is_sent = is_safe_to_send(address) || resources.at(address).is_some_and(is_custom);
            let mut content = if is_sent { written.clone() } else { Map::new() };
            let metadata = written.get("metadata").and_then(Value::as_object);
            let mut metadata = metadata.cloned().unwrap_or_default();
            metadata.retain(|key, _| WRITTEN_METADATA.contains(&key.as_str()));
            content.insert("metadata".into(), metadata.into());
            overlay(&mut self.0, content.into());
        }
        disarm(address, &mut self.0);
        self
    }

    fn write_labels(&mut self, call: &Call) {
        let labels = json!({"metadata": {"labels": call.labels}});
        match call.verb {
            _ if call.labels.is_empty() => {}
            // Only in a patch does a null remove something. Elsewhere the label is left out.
            Verb::Patch => overlay(&mut self.0, labels),
            _ => merge(&mut self.0, &labels),
        }
    }

    fn write_finalizers(&mut self, call: &Call, stored: Option<&Value>) {
        if call.finalizers.is_empty() {
            return;
        }
        // A merge patch replaces the list, so a client sends the one that it has read.
        let is_unlisted = self.0["metadata"].get("finalizers").is_none();
        let read = stored.filter(|_| call.verb == Verb::Patch && is_unlisted);
        let mut names: Vec<_> = finalizers(read.unwrap_or(&self.0)).collect();
        for (name, is_added) in &call.finalizers {
            if !is_added {
                names.retain(|own| own != name);
            } else if !names.contains(&name.as_str()) {
                names.push(name);
            }
        }
        self.0["metadata"]["finalizers"] = json!(names);
    }

    fn placed(mut self, resources: &Resources, address: &Address) -> Self {
        if let Some(resource) = resources.at(address) {
            self.0["apiVersion"] = api_version(resource).into();
            self.0["kind"] = resource.kind.clone().into();
        }
        for (key, value) in [("name", &address.name), ("namespace", &address.namespace)] {
            if !value.is_empty() {
                self.0["metadata"][key] = value.clone().into();
            }
        }
        self
    }

    pub(super) fn labelled(mut self, labels: impl IntoIterator<Item = (String, String)>) -> Self {
        let labels = Value::from_iter(labels);
        overlay(&mut self.0, json!({"metadata": {"labels": labels}}));
        self
    }

    pub(super) fn marked(self, id: &str) -> Self {
        self.labelled([(MARK.to_owned(), id.to_owned())])
    }

    pub(super) fn owned_by(mut self, owners: Vec<Value>) -> Self {
        self.0["metadata"]["ownerReferences"] = owners.into();
        self
    }

    pub(super) fn finish(self) -> Value {
        self.0
    }
}

fn filler(resources: &Resources, address: &Address) -> Value {
    match resources.defined_by(address) {
        Some(resource) => definition(&resource),
        None => minimal(address),
    }
}

/// As a merge patch, but a null is kept: the result may be a patch in its turn.
fn overlay(base: &mut Value, top: Value) {
    match (base, top) {
        (Value::Object(base), Value::Object(top)) => {
            for (key, value) in top {
                overlay(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, top) => *base = top,
    }
}

/// The fields of `shape` that `stored` has, with its values.
fn as_stored(shape: &Value, stored: &Value) -> Value {
    let Value::Object(fields) = shape else {
        return stored.clone();
    };
    let kept =
        |(key, part): (&String, &Value)| Some((key.clone(), as_stored(part, stored.get(key)?)));
    fields.iter().filter_map(kept).collect()
}

fn has_applied(stored: &Value, manager: &str) -> bool {
    let mut entries = stored["metadata"]["managedFields"]
        .as_array()
        .into_iter()
        .flatten();
    entries.any(|entry| {
        entry["manager"] == manager
            && entry["operation"] == "Apply"
            && entry["subresource"].is_null()
    })
}
