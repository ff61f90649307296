//! What an expression can name: the call, its object before and after, the namespace, the
//! parameter and the policy's variables.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::term::Check;
use super::term::{Rest, Term, unsupported};
use super::{Evaluator, Failure, Outcome, Parameter};
use crate::server::admission::cluster::{Body, Given, Operation, entries, items, text};
use crate::server::admission::limit_ranger;
use crate::{Address, Verb};

/// The maps whose keys are data and not fields. A step that gives one gives all of it.
const DATA: [&str; 9] = [
    "annotations",
    "binaryData",
    "data",
    "hard",
    "labels",
    "limits",
    "matchLabels",
    "nodeSelector",
    "requests",
];

/// The server drops these fields of a built-in kind where they are false or zero.
const DROPPED: [&str; 6] = [
    "hostIPC",
    "hostNetwork",
    "hostPID",
    "hostPort",
    "readOnly",
    "tty",
];

/// An object with its labels, which the state holds apart from its other contents.
struct Object {
    body: Body,
    labels: BTreeMap<String, String>,
    has_all_labels: bool,
}

impl Evaluator<'_, '_> {
    pub(super) fn input(&mut self, name: &str) -> Outcome {
        if let Some(known) = self.known.get(name) {
            return known.clone();
        }
        let request = self.request;
        let term = match (name, request.operation) {
            ("object", Operation::Delete)
            | ("oldObject", Operation::Create | Operation::Connect) => Term::NULL,
            ("object", _) => self.sent(),
            ("oldObject", _) if request.subresource == "scale" => Term::left_out(),
            ("oldObject", _) => self.stored(&request.address),
            ("namespaceObject", _) => match request.address.namespace.as_str() {
                "" => Term::NULL,
                namespace => self.stored(&Address::of_namespace(namespace)),
            },
            ("params", _) => match &self.parameter {
                Parameter::None => Term::NULL,
                Parameter::Unknown => Term::left_out(),
                Parameter::Object(address) => self.parameter(&address.clone()),
            },
            ("request", _) => self.request_term(),
            ("authorizer", _) => Term::Check(Arc::new(Check::of(&request.user))),
            _ => return unsupported(format!("the name `{name}` is not known")),
        };
        self.known.insert(name.to_owned(), Ok(term.clone()));
        Ok(term)
    }

    pub(super) fn variable(&mut self, name: &str) -> Outcome {
        let key = format!("variables.{name}");
        if let Some(known) = self.known.get(&key) {
            return known.clone();
        }
        // While it is evaluated, it is not defined: a variable cannot read itself.
        let undefined = unsupported(format!("`{key}` is not defined"));
        let mut definitions = items(self.definitions).iter();
        let Some(definition) = definitions.find(|it| it["name"] == name) else {
            return undefined;
        };
        self.known.insert(key.clone(), undefined);
        let outcome = self
            .run(text(&definition["expression"]))
            .map_err(|failure| match failure {
                Failure::Error(error) => Failure::Error(format!(
                    "composited variable \"{name}\" fails to evaluate: {error}"
                )),
                other => other,
            });
        self.known.insert(key, outcome.clone());
        outcome
    }

    fn request_term(&self) -> Term {
        let request = self.request;
        let (address, catalog) = (&request.address, self.view.objects.catalog());
        let (group, version) = (&address.api_group, request.version(catalog));
        let is_own_kind = request.subresource.is_empty() || request.sends_object();
        let kind = catalog.get(group, &address.resource).map(|it| &it.kind);
        let kind = match is_own_kind {
            true => json!({"group": group, "version": version, "kind": kind}),
            false => json!({}),
        };
        let resource = json!({"group": group, "version": version, "resource": address.resource});
        let stated = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        let json = json!({
            "kind": kind,
            "requestKind": kind,
            "resource": resource,
            "requestResource": resource,
            "subResource": stated(&request.subresource),
            "requestSubResource": stated(&request.subresource),
            "name": stated(request.name()),
            "namespace": stated(request.namespace()),
            "operation": request.operation.name(),
            "userInfo": {"username": request.user.name(), "groups": request.user.groups()},
            "dryRun": false,
            "options": {},
        });
        let rest = |path: &[&str]| {
            if path.is_empty() {
                Rest::Absent
            } else {
                Rest::LeftOut
            }
        };
        Term::from_json(&json, &mut Vec::new(), &rest)
    }

    /// The object as the call would leave it.
    fn sent(&mut self) -> Term {
        let request = self.request;
        let (address, mut body) = (&request.address, Body::clone(&request.body));
        if !request.sends_object() {
            return Term::from_json(&body.json, &mut Vec::new(), &|_| Rest::LeftOut);
        }
        let mut has_all_labels = body.given == Given::Whole || !request.labels.is_empty();
        if request.operation == Operation::Update {
            has_all_labels = self.view.objects.lists_labels(address);
            let says_what = !request.labels.is_empty() || entries(&body.json).next().is_some();
            if request.verb != Verb::Update && says_what {
                body = self.contents(address, |stored| stored.patched(&request.body));
            }
        } else if request.creates("pods") {
            body.json = limit_ranger::with_defaults(&body.json, &address.namespace, self.view).0;
        }
        let object = Object {
            body,
            labels: request.all_labels(self.view),
            has_all_labels,
        };
        self.term(address, object)
    }

    fn stored(&mut self, address: &Address) -> Term {
        let body = self.contents(address, Body::clone);
        self.with_labels(address, body)
    }

    /// A change of a parameter is meant to change answers, so each version is tried.
    fn parameter(&mut self, address: &Address) -> Term {
        match self.view.body(address) {
            Some(body) => self.with_labels(address, Body::clone(body)),
            None => Term::left_out(),
        }
    }

    fn with_labels(&mut self, address: &Address, body: Body) -> Term {
        let object = Object {
            body,
            labels: self.view.labels(address),
            has_all_labels: self.view.objects.lists_labels(address),
        };
        self.term(address, object)
    }

    /// What all the versions of a stored object have in common, once `change` is made to each.
    fn contents(&self, address: &Address, change: impl Fn(&Body) -> Body) -> Body {
        let unknown = |json: Option<&Value>| Body::part(json, self.request.body.place(""));
        let versions = self.view.objects.versions(address).iter();
        let versions = Vec::from_iter(versions.map(|version| change(version)));
        let is_same = |a: &Body, b: &Body| a.json == b.json && a.given == b.given;
        match versions.first() {
            None if address.is_seed() && self.view.objects.writes(address).is_empty() => {
                change(&Body::of_seed(address, self.request.body.place("")))
            }
            None => change(&unknown(None)),
            Some(first) if versions.iter().all(|it| is_same(it, first)) => first.clone(),
            Some(_) => {
                let shared = common(&Vec::from_iter(versions.iter().map(|it| &it.json)));
                unknown(shared.as_ref())
            }
        }
    }

    fn term(&self, address: &Address, object: Object) -> Term {
        let Object {
            body: Body {
                mut json, given, ..
            },
            labels,
            has_all_labels,
        } = object;
        let catalog = self.view.objects.catalog();
        let is_builtin = (catalog
            .release()
            .catalog()
            .get(&address.api_group, &address.resource))
        .is_some();
        json_patch::merge(&mut json, &json!({"metadata": {"labels": null}}));
        let stated = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        let metadata = json!({
            "name": stated(&address.name),
            "namespace": stated(&address.namespace),
            "labels": (!labels.is_empty()).then_some(labels),
        });
        json_patch::merge(&mut json, &json!({ "metadata": metadata }));
        if let Some(resource) = catalog.get(&address.api_group, &address.resource) {
            let version = format!("{}/{}", resource.group, resource.version);
            let mut typed =
                json!({"apiVersion": version.trim_start_matches('/'), "kind": resource.kind});
            json_patch::merge(&mut typed, &json);
            json = typed;
        }
        if is_builtin {
            drop_zeros(&mut json);
        }
        // The defaults of a pod are known. Those in the specs of other built-in kinds are not.
        let has_defaults = is_builtin && !address.is("", "pods");
        let rest = |path: &[&str]| match (path, given) {
            (["metadata", "labels"], _) if has_all_labels => Rest::Absent,
            (["metadata", "labels"], _) | (_, Given::Patch) => Rest::LeftOut,
            ([.., last], _) if DATA.contains(last) => Rest::Absent,
            (["spec" | "status", ..], _) if has_defaults => Rest::LeftOut,
            (_, Given::Part) => Rest::LeftOut,
            (_, Given::Whole) => Rest::Defaulted,
        };
        Term::from_json(&json, &mut Vec::new(), &rest)
    }
}

/// The fields on which all of `values` agree.
fn common(values: &[&Value]) -> Option<Value> {
    let first = *values.first()?;
    if values.iter().all(|value| *value == first) {
        return Some(first.clone());
    }
    let fields = first.as_object()?.keys().filter_map(|key| {
        let each = Vec::from_iter(values.iter().map(|value| &value[key]));
        let is_divisible = !DATA.contains(&key.as_str()) || each.iter().all(|it| *it == each[0]);
        Some((key.clone(), common(&each).filter(|_| is_divisible)?))
    });
    Some(fields.collect())
}

/// A built-in kind goes through a Go struct, which does not keep empty lists and maps.
fn drop_zeros(json: &mut Value) {
    match json {
        Value::Array(items) => items.iter_mut().for_each(drop_zeros),
        Value::Object(fields) => fields.retain(|key, value| {
            let is_data = DATA.contains(&key.as_str());
            if !is_data {
                drop_zeros(value);
            }
            let is_zero = (*value == false || *value == 0) && DROPPED.contains(&key.as_str());
            !(is_zero || *value == json!([]) || (is_data && *value == json!({})))
        }),
        _ => {}
    }
}
