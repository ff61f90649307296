//! JSON Schemas, built from the same lists of keys that the readers go by.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use serde_json::{Map, Value, json};

use crate::yaml::strict::Kinds;

/// For each key: its name, the definition that its value follows, and what it means.
pub struct Glossary(pub &'static [(&'static str, &'static str, &'static str)]);

impl Glossary {
    /// A mapping with no other keys than `keys`.
    pub fn mapping(&self, keys: &[&str], required: &[&str]) -> Value {
        let entries = self.0.iter().filter(|(key, ..)| keys.contains(key));
        let properties = entries.map(|(key, definition, meaning)| {
            let mut property = refer(definition);
            property["description"] = json!(meaning);
            (*key, property)
        });
        json!({
            "type": "object",
            "properties": Value::from_iter(properties),
            "additionalProperties": false,
            "required": required,
        })
    }

    /// One mapping, not one for each kind: an editor then completes keys, and points at a wrong one.
    pub fn kinds(&self, Kinds { kinds, .. }: &Kinds) -> Value {
        let mut all = IndexSet::new();
        let mut dependencies = Map::new();
        for &(kind, others) in *kinds {
            let keys = [&[kind], others].concat();
            dependencies.insert(kind.to_owned(), json!({"propertyNames": {"enum": keys}}));
            all.extend(keys);
        }
        let mut schema = self.mapping(&Vec::from_iter(all), &[]);
        let choices = kinds.iter().map(|(kind, _)| json!({"required": [kind]}));
        schema["anyOf"] = choices.collect();
        schema["dependencies"] = dependencies.into();
        schema
    }
}

/// A value that follows a definition.
pub fn refer(definition: &str) -> Value {
    json!({"$ref": format!("#/definitions/{definition}")})
}

/// A list whose items follow a definition.
pub fn list_of(definition: &str) -> Value {
    json!({"type": "array", "items": refer(definition)})
}

/// A mapping with any keys, whose values follow a definition.
pub fn by_name(definition: &str) -> Value {
    json!({"type": ["object", "null"], "additionalProperties": refer(definition)})
}

/// A whole schema in draft 7, the newest that all editors know. It has some definitions built in.
pub fn document(title: &str, root: &Value, mut definitions: Value) -> Value {
    // The readers take any scalar as the text that it is written with.
    definitions["text"] = json!({"type": ["string", "number", "boolean"]});
    definitions["texts"] = list_of("text");
    definitions["params"] = by_name("text");
    definitions["flag"] = json!({"type": "boolean"});
    definitions["object"] = json!({"type": "object"});
    let mut schema = json!({"$schema": "http://json-schema.org/draft-07/schema#", "title": title});
    for (key, value) in root.as_object().into_iter().flatten() {
        schema[key] = value.clone();
    }
    schema["definitions"] = definitions;
    schema
}

/// The keys that the schema of a mapping allows.
pub fn keys_of(mapping: &Value) -> BTreeSet<&str> {
    let keys = mapping["properties"]
        .as_object()
        .into_iter()
        .flat_map(Map::keys);
    keys.map(String::as_str).collect()
}
