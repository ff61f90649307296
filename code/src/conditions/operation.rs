//! What programs compute from settings.
//!
//! A setting arrives as a string, and the program parses it. Here it stays a string, which is read
//! as a number or a boolean where it meets one.

use rbacproof_source::tree::file_name;
use rbacproof_source::{Source, yaml};
use serde_json::{Value, json};
use ustr::Ustr;

use super::plain_key;

/// An operation on two values. Those that take one ignore the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operation {
    /// Whether the install gives the setting, so that its default is not used.
    IsGiven,
    /// Whether a pointer to it is set.
    IsPresent,
    /// Whether it parses as a boolean.
    IsBool,
    Equal,
    EqualIgnoringCase,
    Greater,
    /// Of an element or a substring.
    Contains,
    HasPrefix,
    HasSuffix,
    /// An element, or the value of a key.
    Index,
    /// The elements from an index on.
    Skip,
    /// Any element.
    Each,
    /// Any key.
    EachKey,
    Length,
    Concatenate,
    Split,
    Join,
    Lowercase,
    Uppercase,
    Trim,
    TrimPrefix,
    TrimSuffix,
    FileName,
    /// From YAML or JSON.
    Decode,
    /// A function of this name, which is not modelled.
    Other(Ustr),
}

impl Operation {
    pub(crate) fn is_predicate(self) -> bool {
        matches!(
            self,
            Self::IsGiven
                | Self::IsPresent
                | Self::IsBool
                | Self::Equal
                | Self::EqualIgnoringCase
                | Self::Greater
                | Self::Contains
                | Self::HasPrefix
                | Self::HasSuffix
        )
    }

    /// Each result that it may give, or `None` if that cannot be told.
    pub(crate) fn apply(self, left: &Value, right: &Value) -> Option<Vec<Value>> {
        let (first, second) = (text(left), text(right));
        Some(vec![match (self, left) {
            (Self::IsGiven | Self::IsPresent, _) => json!(!left.is_null()),
            (Self::IsBool, _) => json!(boolean(&first).is_some()),
            (Self::Equal, _) => json!(are_equal(left, right)),
            (Self::EqualIgnoringCase, _) => json!(first.eq_ignore_ascii_case(&second)),
            (Self::Greater, _) => json!(number(left)? > number(right)?),
            (Self::Contains, Value::Array(all)) => json!(all.iter().any(|it| are_equal(it, right))),
            (Self::Contains, _) => json!(first.contains(&second)),
            (Self::HasPrefix, _) => json!(first.starts_with(&second)),
            (Self::HasSuffix, _) => json!(first.ends_with(&second)),
            (Self::Index, Value::Array(all)) => json!(all.get(right.as_u64()? as usize)),
            (Self::Index, Value::Object(_) | Value::Null) => json!(member(left, &second)),
            (Self::Skip, Value::Array(all)) => {
                json!(all.get(right.as_u64()? as usize..).unwrap_or_default())
            }
            (Self::Each, Value::Array(all)) => return Some(all.clone()),
            (Self::Each, Value::Object(all)) => return Some(all.values().cloned().collect()),
            (Self::EachKey, Value::Array(all)) => {
                return Some((0..all.len()).map(Value::from).collect());
            }
            (Self::EachKey, Value::Object(all)) => {
                return Some(all.keys().map(|key| json!(key)).collect());
            }
            (Self::Each | Self::EachKey, Value::Null) => return Some(Vec::new()),
            (Self::Length, Value::Array(all)) => json!(all.len()),
            (Self::Length, Value::Object(all)) => json!(all.len()),
            (Self::Length, _) => json!(first.len()),
            (Self::Concatenate, Value::String(_) | Value::Null) if !right.is_number() => {
                json!(first + &second)
            }
            (Self::Split, _) => first.split(&second).collect(),
            (Self::Join, Value::Array(all)) => {
                json!(Vec::from_iter(all.iter().map(text)).join(&second))
            }
            (Self::Join, Value::Null) => json!(""),
            (Self::Lowercase, _) => json!(first.to_lowercase()),
            (Self::Uppercase, _) => json!(first.to_uppercase()),
            (Self::Trim, _) => json!(first.trim()),
            (Self::TrimPrefix, _) => json!(first.strip_prefix(&second).unwrap_or(&first)),
            (Self::TrimSuffix, _) => json!(first.strip_suffix(&second).unwrap_or(&first)),
            (Self::FileName, _) => json!(file_name(&first)),
            (Self::Decode, _) => decode(&first)?,
            _ => return None,
        }])
    }
}

/// Whether a value is true where a program tests it.
pub(crate) fn is_truthy(value: &Value) -> bool {
    boolean(&text(value)).unwrap_or(false)
}

/// A document of YAML or JSON. An empty text is null.
pub(super) fn decode(text: &str) -> Option<Value> {
    let documents = yaml::parse(&Source::new("", text)).ok()?;
    let first = documents.first().map_or(Value::Null, yaml::Node::to_json);
    // Another format, such as TOML, reads as one string.
    (!first.is_string()).then_some(first)
}

/// The value of a key. Decoders match keys to fields loosely.
pub(super) fn member<'v>(object: &'v Value, key: &str) -> Option<&'v Value> {
    let mut all = object.as_object()?.iter();
    object
        .get(key)
        .or_else(|| Some(all.find(|(own, _)| plain_key(own) == plain_key(key))?.1))
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn boolean(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "TRUE" | "True" => Some(true),
        "0" | "f" | "F" | "false" | "FALSE" | "False" => Some(false),
        _ => None,
    }
}

/// A duration such as `30s` counts as its number, which is enough to compare it with zero.
fn number(value: &Value) -> Option<f64> {
    let text = text(value);
    let digits = text.split(char::is_alphabetic).next()?;
    digits.parse().ok().or(text.is_empty().then_some(0.0))
}

fn are_equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Bool(answer), other) | (other, Value::Bool(answer)) => is_truthy(other) == *answer,
        (Value::Number(_), _) | (_, Value::Number(_)) => number(left) == number(right),
        (Value::Array(all), Value::Null) | (Value::Null, Value::Array(all)) => all.is_empty(),
        _ => text(left) == text(right),
    }
}
