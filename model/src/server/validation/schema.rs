//! What the schema in a CustomResourceDefinition says about a body.

use std::rc::Rc;

use serde_json::Value;

use super::ELIDED;
use super::immutable_fields::{Rule, When};
use crate::names;
use crate::server::Planner;
use crate::server::admission::{entries, items, text};

/// The schema of the object that the call sends, if the manifests or one step give it.
pub(super) fn of(planner: &Planner<'_>) -> Option<Rc<Value>> {
    let Planner {
        setup, calls, call, ..
    } = *planner;
    let address = call.address.definition();
    let stated = text(&call.contents()?["apiVersion"]).rsplit('/').next()?;
    let find = || {
        let written = calls.to(&address).iter().filter_map(|it| it.contents());
        let mut definitions = Vec::from_iter(setup.declared_body(&address));
        definitions.extend(written.cloned());
        definitions.dedup();
        // The state does not tell which of several is in force.
        let [definition] = definitions.as_slice() else {
            return None;
        };
        let is_meant = |version: &&Value| match stated {
            "" => version["storage"] == true,
            name => version["name"] == name,
        };
        let version = items(&definition["spec"]["versions"])
            .iter()
            .find(is_meant)?;
        Some(Rc::new(version.pointer("/schema/openAPIV3Schema")?.clone()))
    };
    let mut known = calls.schemas.borrow_mut();
    let schema = known.entry((address.name.clone(), stated.to_owned()));
    schema.or_insert_with(find).clone()
}

fn property<'a>(schema: &'a Value, key: &str) -> &'a Value {
    (schema["properties"].get(key)).unwrap_or(&schema["additionalProperties"])
}

/// The rule `self == oldSelf` on the field at `pointer`, or on one around it.
pub(super) fn immutability(mut schema: &Value, pointer: &str) -> Option<Rule> {
    let mut path = Vec::new();
    for key in pointer.split('/').skip(1) {
        schema = property(schema, key);
        path.push(key);
        for validation in items(&schema["x-kubernetes-validations"]) {
            let rule = text(&validation["rule"]);
            if matches!(
                rule.replace(' ', "").trim(),
                "self==oldSelf" | "oldSelf==self"
            ) {
                let why = validation["message"].as_str();
                let why = why.map_or_else(|| format!("failed rule: {rule}"), str::to_owned);
                let message = format!("{{path}}: Invalid value: {ELIDED}: {why}");
                return Some(Rule::new(&path.join("."), When::OnceSet, &message));
            }
        }
    }
    None
}

/// The first value of `body` that has the wrong type, is not among those listed, or is out of range.
pub(super) fn objection(schema: &Value, body: &Value) -> Option<String> {
    // The server drops `status` if that is a subresource.
    let mut fields =
        entries(body).filter(|(key, _)| !matches!(key.as_str(), "metadata" | "status"));
    fields.find_map(|(key, value)| check(property(schema, key), key, value))
}

fn check(schema: &Value, path: &str, value: &Value) -> Option<String> {
    if !schema.is_object() || value.is_null() || names::is_hidden(text(value)) {
        return None;
    }
    let (wanted, listed) = (text(&schema["type"]), items(&schema["enum"]));
    // A parameter of the protocol gives a number or a boolean as a string.
    let parsed = (value
        .as_str()
        .filter(|_| matches!(wanted, "boolean" | "integer" | "number")))
    .and_then(|text| text.parse::<Value>().ok());
    let value = parsed.as_ref().unwrap_or(value);
    let has_type = match wanted {
        "array" => value.is_array(),
        "boolean" => value.is_boolean(),
        "integer" => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        "number" => value.is_number(),
        "object" => value.is_object(),
        "string" => value.is_string(),
        _ => true,
    };
    let invalid = |shown: &str, why| {
        Some(format!(
            "{path}: Invalid value: {shown}: {path} in body {why}"
        ))
    };
    let limit = |key: &str| schema[key].as_f64().zip(value.as_f64());
    if !has_type {
        invalid(ELIDED, format!("must be of type {wanted}{ELIDED}"))
    } else if !listed.is_empty() && !listed.contains(value) {
        Some(format!(
            "{path}: Unsupported value: {value}: supported values: {ELIDED}"
        ))
    } else if let Some((least, _)) = limit("minimum").filter(|(least, number)| number < least) {
        invalid(
            &value.to_string(),
            format!("should be greater than or equal to {least}"),
        )
    } else if let Some((most, _)) = limit("maximum").filter(|(most, number)| number > most) {
        invalid(
            &value.to_string(),
            format!("should be less than or equal to {most}"),
        )
    } else {
        let in_field = |(key, inner): (&String, _)| {
            check(property(schema, key), &format!("{path}.{key}"), inner)
        };
        let in_item = |(index, item)| check(&schema["items"], &format!("{path}[{index}]"), item);
        (entries(value).find_map(in_field))
            .or_else(|| items(value).iter().enumerate().find_map(in_item))
    }
}
