//! A chart's values, and the way to name one of them.

use std::fmt;
use std::path::Path;

use rbacproof_source::{Source, shell_word, yaml};
use serde_json::{Value, json};

/// The text that takes the place of a value which only the chart's user has.
pub(crate) const STAND_IN: &str = "stand-in";

/// The path to a value, as in `rbac.create`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Key(pub Vec<String>);

impl Key {
    pub(crate) fn join<'p>(&self, parts: impl IntoIterator<Item = &'p str>) -> Self {
        Self(
            self.0
                .iter()
                .cloned()
                .chain(parts.into_iter().map(String::from))
                .collect(),
        )
    }

    pub(crate) fn parent(&self) -> Option<Self> {
        Some(Self(self.0.split_last()?.1.to_vec()))
    }

    /// Whether it is `other`, or lies within it.
    pub(crate) fn is_in(&self, other: &Self) -> bool {
        self.0.starts_with(&other.0)
    }

    /// Null if there is no such value.
    pub(crate) fn get<'v>(&self, values: &'v Value) -> &'v Value {
        self.0.iter().fold(values, |value, part| &value[part])
    }

    /// Values that hold only this one.
    pub(crate) fn holding(&self, value: Value) -> Value {
        self.0
            .iter()
            .rev()
            .fold(value, |inner, part| json!({part: inner}))
    }

    /// The option that gives Helm this value.
    pub(crate) fn option(&self, value: &Value) -> String {
        let plain = |value: &Value| {
            value
                .as_str()
                .map_or_else(|| value.to_string(), String::from)
        };
        let (option, text) = match value {
            Value::Array(items) => (
                "--set",
                format!("{{{}}}", Vec::from_iter(items.iter().map(plain)).join(",")),
            ),
            Value::String(text) if text.parse::<Value>().is_ok() => ("--set-string", text.clone()),
            Value::Object(_) => ("--set-json", value.to_string()),
            _ => ("--set", plain(value)),
        };
        format!(
            "{option} {}={}",
            shell_word(&self.to_string()),
            shell_word(&text)
        )
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.0.iter().map(|part| part.replace('.', r"\."))).join("."))
    }
}

/// The values in a file, or null if it has none.
pub(crate) fn read(file: &Path) -> Value {
    let first = || {
        Some(
            yaml::parse(&Source::read(file).ok()?)
                .ok()?
                .first()?
                .to_json(),
        )
    };
    first().unwrap_or_default()
}

/// Lays `over` on `values`, as Helm does.
pub(crate) fn merge(values: &mut Value, over: Value) {
    match (values, over) {
        (Value::Object(entries), Value::Object(more)) => {
            for (key, value) in more {
                merge(entries.entry(key).or_insert(Value::Null), value);
            }
        }
        (_, Value::Null) => {}
        (values, over) => *values = over,
    }
}

/// The key of each value that is not a mapping.
pub(crate) fn leaves(values: &Value) -> Vec<Key> {
    let entries = values.as_object().into_iter().flatten();
    let below = entries.flat_map(|(name, value)| {
        let inner = if value.is_object() {
            leaves(value)
        } else {
            vec![Key::default()]
        };
        inner
            .into_iter()
            .map(move |key| Key([vec![name.clone()], key.0].concat()))
    });
    below.collect()
}
