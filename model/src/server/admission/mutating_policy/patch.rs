//! What one mutation does to an object that may be known only in part.

use std::collections::BTreeSet;
use std::sync::Arc;

use json_patch::{Patch, PatchErrorKind};
use serde_json::{Value, json};

use crate::server::admission::cel::Failure;
use crate::server::admission::cluster::{Attributes, Given, View, entries, items};

pub(super) struct Change {
    before: Value,
    after: Value,
}

impl Change {
    pub(super) fn of_apply(request: &Attributes, fields: &Value, view: &mut View<'_>) -> Self {
        let before = document(request, view);
        let mut after = before.clone();
        merge(&mut after, fields);
        Self { before, after }
    }

    pub(super) fn of_json_patch(
        request: &Attributes,
        operations: Value,
        view: &mut View<'_>,
    ) -> Result<Self, Failure> {
        let patch: Patch = serde_json::from_value(operations)
            .map_err(|error| Failure::Unsupported(format!("it is not a JSON patch: {error}")))?;
        let before = document(request, view);
        let mut after = before.clone();
        match json_patch::patch(&mut after, &patch) {
            Ok(()) if after["metadata"].is_object() => Ok(Self { before, after }),
            Ok(()) => Err(Failure::Unsupported("it takes `metadata` away".to_owned())),
            // The server may have filled in what the patch looks for, but it adds no labels or annotations.
            Err(error)
                if request.body.given != Given::Whole
                    || !error.path.as_str().starts_with("/metadata/") =>
            {
                Err(Failure::LeftOut)
            }
            Err(error) if matches!(error.kind, PatchErrorKind::TestFailed) => Ok(Self {
                after: before.clone(),
                before,
            }),
            Err(error) => Err(Failure::Error(format!("JSON Patch: {error}"))),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.before == self.after
    }

    /// The keys of the labels that it sets or removes.
    pub(super) fn labels(&self) -> BTreeSet<String> {
        let [before, after] = [&self.before, &self.after].map(|it| &it["metadata"]["labels"]);
        differing(before, after).cloned().collect()
    }

    pub(super) fn has_metadata(&self, field: &str) -> bool {
        items(&self.before["metadata"][field]) != items(&self.after["metadata"][field])
    }

    /// The fields beside `metadata` in which it changes something.
    pub(super) fn fields(&self) -> impl Iterator<Item = &String> {
        differing(&self.before, &self.after).filter(|key| *key != "metadata")
    }

    /// A field that a step leaves out stays so, since the policy gives only a part of it.
    pub(super) fn make(&self, request: &mut Attributes) {
        for key in self.labels() {
            let value = self.after["metadata"]["labels"][&key].as_str();
            request.labels.insert(key, value.map(str::to_owned));
        }
        let body = Arc::make_mut(&mut request.body);
        // A step's `object` can be the word `unknown`.
        if !body.json.is_object() {
            return;
        }
        for field in self.fields() {
            if body.given == Given::Whole || !body.json[field].is_null() {
                body.json[field] = self.after[field].clone();
            }
        }
        let [before, after] = [&self.before, &self.after].map(|it| &it["metadata"]);
        for field in differing(before, after).filter(|field| *field != "labels") {
            json_patch::merge(&mut body.json, &json!({"metadata": {field: after[field]}}));
        }
    }
}

/// The object with its labels. One that is known in part is taken to have each list and map of `metadata`.
fn document(request: &Attributes, view: &mut View<'_>) -> Value {
    let mut document = json!({"metadata": {}});
    if request.body.given != Given::Whole {
        document["metadata"] =
            json!({"labels": {}, "annotations": {}, "finalizers": [], "ownerReferences": []});
    }
    if request.body.json.is_object() {
        merge(&mut document, &request.body.json);
    }
    let labels = request.all_labels(view);
    if !labels.is_empty() {
        merge(&mut document, &json!({"metadata": {"labels": labels}}));
    }
    document
}

/// As a server-side apply merges. The items of a list are told apart by `name`, or else by their value.
fn merge(object: &mut Value, fields: &Value) {
    match (object, fields) {
        (_, Value::Null) => {}
        (Value::Object(object), Value::Object(fields)) => {
            for (key, value) in fields {
                merge(object.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(list), Value::Array(more)) => {
            for item in more {
                let is_same = |it: &Value| {
                    it == item || (item["name"].is_string() && it["name"] == item["name"])
                };
                match list.iter().position(is_same) {
                    Some(place) => merge(&mut list[place], item),
                    None => list.push(item.clone()),
                }
            }
        }
        (object, fields) => *object = fields.clone(),
    }
}

fn differing<'a>(before: &'a Value, after: &'a Value) -> impl Iterator<Item = &'a String> {
    let keys = entries(before).chain(entries(after)).map(|(key, _)| key);
    keys.filter(|key| before[key.as_str()] != after[key.as_str()])
}
