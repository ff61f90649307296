//! An update, patch or apply may not change an immutable field.

use indexmap::IndexSet;
use rbacproof_source::Diagnostic;
use serde_json::Value;

use super::immutable_fields::{Rule, When, built_in};
use super::{ELIDED, invalid_object, schema};
use crate::api::contents::{Contents, FieldValues};
use crate::api::reply::Reply;
use crate::server::admission::Quantity;
use crate::server::plan::Phase;
use crate::server::{Planner, Query};

pub(super) fn plan(planner: &mut Planner<'_>) {
    let Planner {
        setup, calls, call, ..
    } = *planner;
    let Some(sent) = Contents::changed_by(call) else {
        return;
    };
    let (rules, schema) = (built_in(&call.address), schema::of(planner));
    if rules.is_empty() && schema.is_none() {
        return;
    }
    let stored = Contents::all(setup, &call.address, calls.to(&call.address));
    let stored_at = |pointer: &str, is_chosen: &dyn Fn(&Value) -> bool| {
        let values = stored.iter().filter_map(|it| it.at(pointer));
        let values = IndexSet::<&Value>::from_iter(values.filter(|it| is_chosen(it)));
        FieldValues {
            address: call.address.clone(),
            pointer: pointer.to_owned(),
            values: values.into_iter().cloned().collect(),
        }
    };
    for pointer in IndexSet::<String>::from_iter(stored.iter().flat_map(Contents::pointers)) {
        let rule = rules.iter().find(|rule| rule.covers(&pointer)).cloned();
        let rule = rule.or_else(|| schema::immutability(schema.as_deref()?, &pointer));
        let (Some(rule), Some(new)) = (rule, sent.at(&pointer)) else {
            continue;
        };
        let others = stored_at(&pointer, &|old| rule.forbids(&pointer, old, new));
        if others.values.is_empty() {
            continue;
        }
        let is_same = planner.fact(Query::HasNone(others));
        // The fact that the field in `when` lacks its value, and whether that allows the change.
        let proviso = match &rule.when {
            When::If(field, value) | When::Unless(field, value) => {
                let lacks = planner.fact(Query::HasNone(stored_at(field, &|it| it == value)));
                Some((lacks, matches!(rule.when, When::If(..))))
            }
            When::Always | When::OnceSet | When::Lowered => None,
        };
        let refusal = refusal(planner, &rule, &pointer, &sent);
        planner.check(Phase::Metadata, move |request| {
            let is_free = proviso.is_some_and(|(lacks, frees)| request.holds(lacks) == frees);
            if request.creates() || request.holds(is_same) || is_free {
                return Ok(());
            }
            Err(refusal.clone())
        });
    }
}

fn refusal(planner: &Planner<'_>, rule: &Rule, pointer: &str, sent: &Contents) -> Reply {
    let value = sent.at(&rule.pointer);
    let value = value.filter(|it| it.is_string() || it.is_number() || it.is_boolean());
    let value = value.map_or_else(|| ELIDED.to_owned(), Value::to_string);
    let status = invalid_object(planner, &rule.message.replace("{}", &value));
    let path = pointer[1..].replace('/', ".").replace("~1", "/");
    let address = &planner.call.address;
    let cause = Diagnostic::error(format!(
        "this changes `{path}` of {address}, which is immutable"
    ))
    .at(planner.span)
    .help("have the program keep the value, or delete the object and create it again");
    Reply::from(status).because(cause)
}

impl Rule {
    fn covers(&self, pointer: &str) -> bool {
        let rest = pointer.strip_prefix(&self.pointer);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            && !pointer.split('/').any(|key| self.except.contains(&key))
    }

    fn forbids(&self, pointer: &str, old: &Value, new: &Value) -> bool {
        match self.when {
            When::OnceSet if old.is_null() || new.is_null() || old == "" => false,
            When::Lowered => amounts(old, new).is_some_and(|(old, new)| new < old),
            _ => self.differs(old, new, pointer.contains("/resources/")),
        }
    }

    /// Whether the two cannot be the same value. Either may leave out fields of a list's items.
    fn differs(&self, old: &Value, new: &Value, is_amount: bool) -> bool {
        match (old, new) {
            (Value::Object(old), Value::Object(new)) => new.iter().any(|(key, new)| {
                let old = old
                    .get(key)
                    .filter(|_| !self.except.contains(&key.as_str()));
                old.is_some_and(|old| self.differs(old, new, is_amount || key == "resources"))
            }),
            (Value::Array(old), Value::Array(items)) if !new[0]["name"].is_null() => {
                items.iter().any(|new| {
                    let mut same = old.iter().filter(|old| old["name"] == new["name"]);
                    same.all(|old| self.differs(old, new, is_amount))
                })
            }
            (Value::Array(old), Value::Array(new)) => {
                let mut pairs = old.iter().zip(new);
                old.len() != new.len() || pairs.any(|(old, new)| self.differs(old, new, is_amount))
            }
            _ => match amounts(old, new).filter(|_| is_amount) {
                Some((old, new)) => old != new,
                None => old != new,
            },
        }
    }
}

fn amounts(old: &Value, new: &Value) -> Option<(i128, i128)> {
    Some((
        Quantity::from_json(old)?.milli,
        Quantity::from_json(new)?.milli,
    ))
}
