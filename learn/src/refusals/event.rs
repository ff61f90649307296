//! What an audit event adds to a refusal: the user's groups, and the call itself.

use memchr::memmem;
use rbacproof_rbac::{Request, User};
use serde_json::Value;

use super::cause::Cause;
use super::stream::Hit;

/// Each side of a hit is searched this far for the ends of an event's line.
const MAX_EVENT: usize = 64 << 10;

/// The line of the hit, if it is an audit event.
pub(super) fn of(hit: &Hit) -> Option<Value> {
    let line = hit.line_within(MAX_EVENT);
    memmem::find(line.strip_prefix(b"{")?, b"\"requestURI\"")?;
    serde_json::from_slice(line).ok()
}

/// The user, with the groups that an audit event gives it.
pub(super) fn user(name: &str, event: Option<&Value>) -> User {
    let identities = event
        .into_iter()
        .flat_map(|it| [&it["impersonatedUser"], &it["user"]]);
    let groups = identities.filter(|it| it["username"] == name).take(1);
    let groups = groups.flat_map(|it| it["groups"].as_array().into_iter().flatten());
    let implied = User::named(name);
    let is_extra = |group: &&str| !implied.groups().iter().any(|own| own == group);
    User::new(name, groups.filter_map(Value::as_str).filter(is_extra))
}

/// An audit event that records the authorizer's "no", and not the server's words.
pub(super) fn without_message(event: &Value) -> Option<(Cause, String)> {
    let text = |path| {
        event
            .pointer(path)
            .and_then(Value::as_str)
            .unwrap_or_default()
    };
    let name = [text("/impersonatedUser/username"), text("/user/username")];
    let name = name.into_iter().find(|name| !name.is_empty())?;
    let (verb, path) = (text("/verb"), text("/requestURI").split('?').next()?);
    if text("/responseStatus/message").contains(" cannot ") || verb.is_empty() || path.is_empty() {
        return None;
    }
    let request = match (text("/objectRef/resource"), text("/objectRef/subresource")) {
        ("", _) => Request::url(verb, path),
        (resource, subresource) => {
            let resource = format!("{resource}/{subresource}");
            Request::resource(
                verb,
                text("/objectRef/apiGroup"),
                resource.trim_end_matches('/'),
            )
            .named(text("/objectRef/name"))
            .in_namespace(text("/objectRef/namespace"))
        }
    };
    let message = format!("the authorizer forbade {verb} {path}");
    Some((
        Cause::Unauthorized(user(name, Some(event)), request),
        message,
    ))
}
