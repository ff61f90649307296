//! The values of expressions.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use kube_cel::cel::Value as Atom;
use kube_cel::cel::objects::{Key, OptionalValue};
use rbacproof_rbac::{Request, User};
use serde_json::Value;

use super::{Failure, Outcome};

/// The fields that the server fills in where a manifest has none, with values that it cannot tell.
const FILLED_IN: &[&str] = &[
    "creationTimestamp",
    "defaultMode",
    "deletionTimestamp",
    "dnsPolicy",
    "enableServiceLinks",
    "failureThreshold",
    "finalizers",
    "generateName",
    "generation",
    "imagePullPolicy",
    "managedFields",
    "ownerReferences",
    "periodSeconds",
    "preemptionPolicy",
    "priority",
    "protocol",
    "resourceVersion",
    "schedulerName",
    "scheme",
    "serviceAccount",
    "spec",
    "status",
    "successThreshold",
    "terminationGracePeriodSeconds",
    "terminationMessagePath",
    "terminationMessagePolicy",
    "timeoutSeconds",
    "tolerations",
    "uid",
    "volumeMounts",
];

#[derive(Clone)]
pub(super) enum Term {
    /// Anything that holds no other value.
    Atom(Atom),
    List(Arc<[Term]>),
    Map(Arc<BTreeMap<String, Term>>, Rest),
    Optional(Option<Arc<Term>>),
    /// An access check that is being put together.
    Check(Arc<Check>),
    /// The authorizer's answer.
    Decision(bool),
}

/// What is known of the keys that a map does not list.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rest {
    Absent,
    /// They are absent, but for those that the server fills in.
    Defaulted,
    LeftOut,
}

pub(super) fn unsupported<T>(reason: impl Into<String>) -> Result<T, Failure> {
    Err(Failure::Unsupported(reason.into()))
}

impl Term {
    pub(super) const NULL: Self = Self::Atom(Atom::Null);

    pub(super) fn left_out() -> Self {
        Self::Map(Arc::default(), Rest::LeftOut)
    }

    /// `rest` says how complete the map is at the end of each path of keys.
    pub(super) fn from_json<'a>(
        json: &'a Value,
        path: &mut Vec<&'a str>,
        rest: &impl Fn(&[&str]) -> Rest,
    ) -> Self {
        match json {
            Value::Null => Self::NULL,
            Value::Bool(truth) => (*truth).into(),
            Value::String(text) => Self::Atom(text.as_str().into()),
            Value::Number(number) => Self::Atom(match number.as_i64() {
                Some(integer) => Atom::Int(integer),
                None => Atom::Float(number.as_f64().unwrap_or_default()),
            }),
            Value::Array(items) => Self::List(
                items
                    .iter()
                    .map(|it| Self::from_json(it, path, rest))
                    .collect(),
            ),
            Value::Object(entries) => {
                let mut map = BTreeMap::new();
                for (key, value) in entries.iter().filter(|(_, value)| !value.is_null()) {
                    path.push(key);
                    map.insert(key.clone(), Self::from_json(value, path, rest));
                    path.pop();
                }
                Self::Map(Arc::new(map), rest(path))
            }
        }
    }

    /// The result of one of the crates' functions.
    pub(super) fn from_value(value: &Atom) -> Outcome {
        if let Ok(optional) = <&OptionalValue>::try_from(value) {
            let inner = optional.value().map(Self::from_value).transpose()?;
            return Ok(Self::Optional(inner.map(Arc::new)));
        }
        Ok(match value {
            Atom::List(items) => Self::List(
                items
                    .iter()
                    .map(Self::from_value)
                    .collect::<Result<_, _>>()?,
            ),
            Atom::Map(map) => {
                let entries = map.map.iter().map(|(key, value)| match key {
                    Key::String(key) => Ok((key.to_string(), Self::from_value(value)?)),
                    _ => unsupported("a map has a key that is not a string"),
                });
                Self::Map(Arc::new(entries.collect::<Result<_, _>>()?), Rest::Absent)
            }
            atom => Self::Atom(atom.clone()),
        })
    }

    /// An argument for one of the crates' functions, with each string changed by `text`.
    pub(super) fn to_value(&self, text: fn(&str) -> String) -> Result<Atom, Failure> {
        Ok(match self {
            Self::Atom(Atom::String(string)) => text(string).into(),
            Self::Atom(atom) => atom.clone(),
            Self::List(items) => {
                let items = items.iter().map(|item| item.to_value(text));
                Atom::List(Arc::new(items.collect::<Result<_, _>>()?))
            }
            Self::Map(entries, Rest::Absent) => {
                let entries = entries
                    .iter()
                    .map(|(key, it)| Ok((text(key), it.to_value(text)?)));
                entries.collect::<Result<HashMap<_, _>, _>>()?.into()
            }
            Self::Map(..) => return Err(Failure::LeftOut),
            _ => return unsupported("a function is given a value that it cannot take"),
        })
    }

    /// The value as a part of an object.
    pub(super) fn to_json(&self) -> Result<Value, Failure> {
        Ok(match self {
            Self::Atom(Atom::Null) => Value::Null,
            Self::Atom(Atom::Bool(truth)) => (*truth).into(),
            Self::Atom(Atom::Int(number)) => (*number).into(),
            Self::Atom(Atom::UInt(number)) => (*number).into(),
            Self::Atom(Atom::Float(number)) => (*number).into(),
            Self::Atom(Atom::String(text)) => text.as_str().into(),
            Self::List(items) => items.iter().map(Self::to_json).collect::<Result<_, _>>()?,
            Self::Map(_, Rest::LeftOut) => return Err(Failure::LeftOut),
            Self::Map(entries, _) => {
                let entries = entries
                    .iter()
                    .map(|(key, it)| Ok((key.clone(), it.to_json()?)));
                Value::Object(entries.collect::<Result<_, Failure>>()?)
            }
            _ => return unsupported("it gives a value that an object cannot hold"),
        })
    }

    /// What it costs to go through it, or more than `limit`.
    pub(super) fn size(&self, limit: usize) -> usize {
        let sum = |parts: &mut dyn Iterator<Item = &Self>| {
            let mut total = 1;
            for part in parts {
                if total > limit {
                    break;
                }
                total += part.size(limit - total);
            }
            total
        };
        match self {
            Self::Atom(Atom::String(text)) => 1 + text.len() / 16,
            Self::Atom(Atom::Bytes(bytes)) => 1 + bytes.len() / 16,
            Self::List(items) => sum(&mut items.iter()),
            Self::Map(entries, _) => sum(&mut entries.values()),
            Self::Optional(inner) => sum(&mut inner.as_deref().into_iter()),
            _ => 1,
        }
    }

    pub(super) fn as_bool(&self) -> Result<bool, Failure> {
        match self {
            Self::Atom(Atom::Bool(truth)) => Ok(*truth),
            _ => unsupported("a condition is not true or false"),
        }
    }

    pub(super) fn as_str(&self) -> Result<&str, Failure> {
        match self {
            Self::Atom(Atom::String(text)) => Ok(text),
            _ => unsupported("a key or a name is not a string"),
        }
    }

    /// The item or entry at `key`, if there is one.
    pub(super) fn get(&self, key: &Self) -> Result<Option<Self>, Failure> {
        match (self, key) {
            (Self::List(items), Self::Atom(Atom::Int(index))) => Ok(usize::try_from(*index)
                .ok()
                .and_then(|it| items.get(it))
                .cloned()),
            (Self::Map(entries, rest), _) => match (entries.get(key.as_str()?), rest) {
                (None, Rest::LeftOut) => Err(Failure::LeftOut),
                (None, Rest::Defaulted) if FILLED_IN.contains(&key.as_str()?) => {
                    Err(Failure::LeftOut)
                }
                (found, _) => Ok(found.cloned()),
            },
            (Self::Atom(_), Self::Atom(Atom::String(_))) => Ok(None),
            _ => unsupported("it indexes something that is not a list or a map"),
        }
    }

    pub(super) fn equals(&self, other: &Self) -> Result<bool, Failure> {
        match (self, other) {
            (Self::Atom(a), Self::Atom(b)) => Ok(a == b),
            (Self::List(a), Self::List(b)) if a.len() == b.len() => {
                all(a.iter().zip(&**b).map(|(a, b)| a.equals(b)))
            }
            (Self::Map(a, rest_of_a), Self::Map(b, rest_of_b)) => {
                let same = a.keys().chain(b.keys()).map(|key| {
                    let key = Self::Atom(key.as_str().into());
                    match (self.get(&key)?, other.get(&key)?) {
                        (Some(a), Some(b)) => a.equals(&b),
                        _ => Ok(false),
                    }
                });
                let is_whole = [rest_of_a, rest_of_b] == [&Rest::Absent; 2];
                all(same.chain((!is_whole).then_some(Err(Failure::LeftOut))))
            }
            (Self::Optional(Some(a)), Self::Optional(Some(b))) => a.equals(b),
            (Self::Optional(None), Self::Optional(None)) => Ok(true),
            _ => Ok(false),
        }
    }
}

/// CEL's `&&`: one false decides, whatever becomes of the others.
pub(super) fn all(parts: impl IntoIterator<Item = Result<bool, Failure>>) -> Result<bool, Failure> {
    let mut worst: Option<Failure> = None;
    for part in parts {
        match (part, &worst) {
            (Ok(false), _) => return Ok(false),
            // Of two errors, the server reports the first.
            (Ok(true), _) | (Err(Failure::Error(_)), Some(_)) => {}
            (Err(failure), _) => worst = worst.max(Some(failure)),
        }
    }
    worst.map_or(Ok(true), Err)
}

/// CEL's `||`.
pub(super) fn any(parts: impl IntoIterator<Item = Result<bool, Failure>>) -> Result<bool, Failure> {
    all(parts.into_iter().map(|part| part.map(|it| !it))).map(|it| !it)
}

impl From<bool> for Term {
    fn from(truth: bool) -> Self {
        Self::Atom(Atom::Bool(truth))
    }
}

/// `operand[?key]`.
pub(super) fn lookup(operand: &Term, key: &Term) -> Result<Option<Term>, Failure> {
    match operand {
        Term::Optional(None) => Ok(None),
        Term::Optional(Some(inner)) => inner.get(key),
        plain => plain.get(key),
    }
}

/// `operand[key]`. Once a chain of fields is optional, the rest of it is too.
pub(super) fn index(operand: &Term, key: &Term) -> Outcome {
    match (lookup(operand, key)?, operand, key) {
        (found, Term::Optional(_), _) => Ok(Term::Optional(found.map(Arc::new))),
        (Some(found), ..) => Ok(found),
        (None, _, Term::Atom(Atom::Int(index))) => {
            Err(Failure::Error(format!("index out of bounds: {index}")))
        }
        (None, ..) => Err(Failure::Error(format!("no such key: {}", key.as_str()?))),
    }
}

/// Whom an access check is about, and as much of the request as has been named.
#[derive(Clone)]
pub(super) struct Check {
    pub(super) user: User,
    pub(super) request: Request,
}
