//! Many calls at once, as JSON Lines, each answered as the API server would answer it.

use std::fmt;

use indexmap::IndexMap;
use rbacproof_source::{Diagnostic, Source, closest, ids};
use serde::Serialize;
use serde_json::Value;

use super::Namespaces;
use crate::{Cause, GROUP, Kind, Object, Policy, Request, Status, User, Write, WriteVerb};

const MAX_WARNINGS: usize = 20;

const FIELDS: [&str; 12] = [
    "user",
    "groups",
    "verb",
    "apiGroup",
    "resource",
    "subresource",
    "namespace",
    "name",
    "nonResourceURL",
    "object",
    "id",
    "expect",
];

/// The server's answer to one call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Reply {
    /// The HTTP status code. Outside the RBAC API group, 200 only means "authorized".
    pub code: u16,
    /// The server's message, if the code is 400 or more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

/// One line of JSON.
impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        serde_json::json!(self).fmt(f)
    }
}

impl From<Result<u16, Status>> for Reply {
    fn from(outcome: Result<u16, Status>) -> Self {
        match outcome {
            Ok(code) => Self {
                code,
                message: None,
            },
            Err(Status { code, message }) => Self {
                code,
                message: Some(message),
            },
        }
    }
}

/// Answers each line of `calls`, skipping blank ones. No call sees what another one wrote.
pub fn batch(
    policy: &Policy,
    calls: &Source,
    namespaces: &Namespaces,
) -> Result<Vec<Reply>, Diagnostic> {
    let mut replies = Vec::new();
    let mut start = 0;
    for line in calls.text().split_inclusive('\n') {
        let unmarked = line.trim_start_matches(rbacproof_source::text::MARK);
        let (json, at) = (unmarked.trim_end(), start + line.len() - unmarked.len());
        start += line.len();
        if json.is_empty() {
            continue;
        }
        let value = serde_json::from_str(json).map_err(|error| {
            let column = at + error.column().saturating_sub(1);
            let error = error.to_string();
            let cause = error.split(" at line ").next().unwrap_or_default();
            Diagnostic::error(format!("this line is not one JSON object: {cause}"))
                .at(&calls.span(column..column + 1))
                .help("write each request on a line of its own, as `jq -c` does")
        })?;
        let reply = Call::read(&value).and_then(|call| call.answer(policy, namespaces));
        replies.push(reply.map_err(|error| error.at(&calls.span(at..at + json.len())))?);
    }
    Ok(replies)
}

/// Warnings about lines that [`batch`] answers, though probably not as they were meant: one for each
/// key that it ignores, and for each verb that no request has.
pub fn batch_warnings(calls: &Source) -> Vec<Diagnostic> {
    let (mut warnings, mut end) = (IndexMap::new(), 0);
    for line in calls.text().split_inclusive('\n') {
        let span = calls.span(end..end + line.trim_end().len());
        end += line.len();
        let Ok(Value::Object(call)) = serde_json::from_str(line) else {
            continue;
        };
        let mut warn = |id, message: String, help: String| {
            let warning = |message: &String| Diagnostic::warning(id, message).at(&span).help(help);
            warnings.entry(message).or_insert_with_key(warning);
        };
        for key in call.keys().filter(|key| !FIELDS.contains(&key.as_str())) {
            let help = format!("the keys of a request are `{}`", FIELDS.join("`, `"));
            warn(
                ids::UNKNOWN_KEY,
                format!("the key `{key}` is ignored"),
                help,
            );
        }
        let verb = call.get("verb").and_then(Value::as_str).unwrap_or("get");
        let is_url = call
            .get("nonResourceURL")
            .is_some_and(|url| !url.is_null() && url != "");
        let is_known = verb == "apply" || (is_url && verb == verb.to_lowercase());
        if let Some(help) = crate::misspelt_verb(verb).filter(|_| !is_known) {
            warn(
                ids::UNKNOWN_VERB,
                format!("no request has the verb `{verb}`"),
                help,
            );
        }
    }
    warnings.into_values().take(MAX_WARNINGS).collect()
}

struct Call {
    user: User,
    request: Request,
    write: Option<(WriteVerb, Object)>,
}

impl Call {
    fn read(value: &Value) -> Result<Self, Diagnostic> {
        let fields = Fields::of(value)?;
        let user = User::new(fields.required("user")?, fields.strings("groups")?);
        let mut request = fields.request()?;
        let verb = WriteVerb::from_name(&request.verb);
        let write = match (verb, request.rbac_kind(), fields.get("object")) {
            (Some(verb), Some(kind), Some(object)) => {
                Some((verb, written_object(kind, object, &request)?))
            }
            _ => None,
        };
        if verb == Some(WriteVerb::Apply) {
            request.verb = "patch".into();
        }
        Ok(Self {
            user,
            request,
            write,
        })
    }

    fn answer(&self, policy: &Policy, namespaces: &Namespaces) -> Result<Reply, Diagnostic> {
        let Self {
            user,
            request,
            write,
        } = self;
        let Some((verb, object)) = write else {
            return Ok(answer_without_body(policy, user, request).into());
        };
        let write = Write {
            verb: *verb,
            object,
            namespace: namespaces.state(&object.namespace),
        };
        match policy.write(user, write, &mut |request| policy.allows(user, request)) {
            Err(refusal) if refusal.cause == Cause::TooLarge => {
                Err(Diagnostic::error(refusal.status.message))
            }
            outcome => Ok(outcome.map_err(|refusal| refusal.status).into()),
        }
    }
}

fn answer_without_body(policy: &Policy, user: &User, request: &Request) -> Result<u16, Status> {
    if !policy.allows(user, request) {
        return Err(policy.refusal(user, request));
    }
    let Request {
        verb,
        namespace,
        name,
        ..
    } = request;
    match request.rbac_kind() {
        Some(kind) if matches!(&**verb, "get" | "delete") && !name.is_empty() => policy
            .get(kind, namespace, name)
            .map(|_| 200)
            .ok_or_else(|| Status::not_found(GROUP, kind.resource(), name)),
        _ => Ok(200),
    }
}

/// The object, with the name and namespace of the request where it has none.
fn written_object(kind: Kind, manifest: &Value, request: &Request) -> Result<Object, Diagnostic> {
    if manifest["kind"]
        .as_str()
        .is_some_and(|own| !own.is_empty() && own != kind.name())
    {
        return Err(Diagnostic::error(format!(
            "`object` must be a {kind} to be written to `{}`",
            kind.resource()
        )));
    }
    let mut object = Object::from_json(kind, manifest)
        .map_err(|error| Diagnostic::error(format!("in `object`: {error}")))?;
    for (field, own, asked) in [
        ("name", &mut object.name, &request.name),
        ("namespace", &mut object.namespace, &request.namespace),
    ] {
        if own.is_empty() {
            own.clone_from(asked);
        } else if !asked.is_empty() && own != asked {
            return Err(Diagnostic::error(format!(
                "the object's {field} is `{own}`, but the request's is `{asked}`"
            )));
        }
    }
    match (kind.is_namespaced(), object.namespace.is_empty()) {
        (true, true) => Err(Diagnostic::error(format!(
            "a write of a {kind} needs a `namespace`"
        ))),
        (false, false) => Err(Diagnostic::error(format!(
            "a write of a {kind} takes no `namespace`"
        ))),
        _ => Ok(object),
    }
}

/// One line's fields. Absent, null and empty are the same.
struct Fields<'a>(&'a Value);

impl<'a> Fields<'a> {
    /// Fields of the caller's own are let through, unless they look like a typo for one of ours.
    fn of(value: &'a Value) -> Result<Self, Diagnostic> {
        let fields = value.as_object().ok_or_else(|| {
            Diagnostic::error("a request must be a JSON object")
                .help("`jq -c '.[]'` turns an array into lines")
        })?;
        let mut unknown = fields.keys().filter(|key| !FIELDS.contains(&key.as_str()));
        match unknown.find(|key| closest(key, FIELDS).is_some()) {
            Some(key) => {
                Err(Diagnostic::error(format!("unknown field `{key}`")).suggest(key, FIELDS))
            }
            None => Ok(Self(value)),
        }
    }

    fn request(&self) -> Result<Request, Diagnostic> {
        let verb = self.required("verb")?;
        match (self.string("resource")?, self.string("nonResourceURL")?) {
            ("", "") => Err(Diagnostic::error(
                "a request needs a `resource` or a `nonResourceURL`",
            )),
            ("", url) => Ok(Request::url(verb, url)),
            (resource, "") => {
                let resource = match self.string("subresource")? {
                    "" => resource.to_owned(),
                    subresource => format!("{resource}/{subresource}"),
                };
                Ok(Request::resource(verb, self.string("apiGroup")?, resource)
                    .named(self.string("name")?)
                    .in_namespace(self.string("namespace")?))
            }
            _ => Err(Diagnostic::error(
                "a request cannot have both a `resource` and a `nonResourceURL`",
            )),
        }
    }

    fn get(&self, key: &str) -> Option<&'a Value> {
        self.0.get(key).filter(|value| !value.is_null())
    }

    fn string(&self, key: &str) -> Result<&'a str, Diagnostic> {
        self.get(key)
            .map_or(Some(""), Value::as_str)
            .ok_or_else(|| Diagnostic::error(format!("`{key}` must be a string")))
    }

    fn required(&self, key: &str) -> Result<&'a str, Diagnostic> {
        match self.string(key)? {
            "" => Err(Diagnostic::error(format!("a request needs a `{key}`"))),
            value => Ok(value),
        }
    }

    fn strings(&self, key: &str) -> Result<Vec<&'a str>, Diagnostic> {
        self.get(key)
            .map_or(Some(Vec::new()), |list| {
                list.as_array()?.iter().map(Value::as_str).collect()
            })
            .ok_or_else(|| Diagnostic::error(format!("`{key}` must be a list of strings")))
    }
}
