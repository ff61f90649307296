//! Names that no manifest can know: a tenant that stands for any namespace, and generated names.
//!
//! Such a name carries a tag that users never see. Nothing they write can then match it, so a
//! grant to `tenant` does not count for *any* tenant. A tag is made of letters and digits, so that
//! the name still passes the server's validation and is quoted like any other.

use rbacproof_rbac::{Request, User};
use rbacproof_source::Diagnostic;

const OPEN: &str = "q0z9hidden";
const CLOSE: &str = "nedd1h9z0q";

/// What `$random` is shown as, for the first copy of an object and the ones after it.
const SUFFIXES: [&str; 4] = ["abc123", "def456", "ghi789", "jkl012"];

fn tagged(shown: &str, tag: &str) -> String {
    format!("{shown}{OPEN}{tag}{CLOSE}")
}

/// A name for tenant number `index` that stands for any new namespace.
pub(crate) fn any_tenant(shown: &str, index: usize) -> String {
    tagged(shown, &format!("t{index}"))
}

/// The variables for a name that the protocol cannot know, and how each is shown.
const SOME: [(&str, &str); 4] = [
    ("someName", "some-name"),
    ("someNamespace", "some-namespace"),
    ("unknownName", "unknown-name"),
    ("unknownNamespace", "unknown-namespace"),
];

/// The value of one of those variables.
pub(crate) fn some(variable: &str) -> Option<String> {
    let (_, shown) = SOME.iter().find(|(name, _)| *name == variable)?;
    Some(tagged(shown, "s"))
}

/// Whether a name, as it is shown, starts with `$someName` or `$unknownName`.
pub(crate) fn shows_some_name(name: &str) -> bool {
    SOME.iter().any(|(_, shown)| name.starts_with(shown))
}

/// Text with `wildcard` in place of `$someName` and `$someNamespace`.
pub(crate) fn any_value(text: &str, wildcard: &str) -> String {
    SOME.iter().fold(text.to_owned(), |text, (_, shown)| {
        text.replace(&tagged(shown, "s"), wildcard)
    })
}

/// What `$random` stands for in the current pass of a task.
pub(crate) fn random(task: usize) -> String {
    tagged(SUFFIXES[0], &format!("r{task}"))
}

/// What `$random` stands for in a copy from an earlier pass.
pub(crate) fn retired(tag: &str) -> String {
    tagged("old000", &format!("o{tag}"))
}

/// A name for an object that a step creates without giving one.
pub(crate) fn anonymous(task: usize, step: usize) -> String {
    tagged(&random(task), &format!("a{step}"))
}

/// A generated name as it is shown for copy number `copy`.
pub(crate) fn shown_copy(name: &str, task: usize, copy: usize) -> String {
    let suffix = SUFFIXES
        .get(copy)
        .map_or_else(|| format!("x{copy:05}"), ToString::to_string);
    shown(&name.replace(&random(task), &suffix))
}

/// A name with `wildcard` in place of `$random`, whichever task's that was.
pub(crate) fn any_copy(name: &str, wildcard: &str) -> String {
    let start = format!("{}{OPEN}r", SUFFIXES[0]);
    without_tags(name, &start, wildcard)
}

pub(crate) fn is_generated(name: &str) -> bool {
    is_hidden(name) && any_copy(name, "") != name
}

pub(crate) fn is_hidden(text: &str) -> bool {
    text.contains(OPEN)
}

/// Text without its tags.
pub(crate) fn shown(text: &str) -> String {
    without_tags(text, OPEN, "")
}

/// A name that `text` could be on a real server, which cuts a long prefix to fit a generated suffix.
pub(crate) fn sample(text: &str) -> String {
    match shown(text) {
        long if is_generated(text) && long.len() > 63 => format!("{long:.57}{}", SUFFIXES[0]),
        name => name,
    }
}

/// As [`sample`], for a tenant whose name is as long as any can be and starts with a digit.
pub(crate) fn extreme(text: &str) -> String {
    sample(&text.replace(&any_tenant("tenant", 0), &"0".repeat(63)))
}

pub(crate) fn shown_user(user: &User) -> User {
    User::with_all_groups(
        shown(user.name()),
        user.groups().iter().map(|group| shown(group)).collect(),
    )
}

pub(crate) fn shown_request(request: &Request) -> Request {
    request
        .clone()
        .named(shown(&request.name))
        .in_namespace(shown(&request.namespace))
}

pub(crate) fn shown_diagnostic(diagnostic: &Diagnostic) -> Diagnostic {
    let help = diagnostic.help_text();
    if !is_hidden(diagnostic.message()) && !help.is_some_and(is_hidden) {
        return diagnostic.clone();
    }
    let message = shown(diagnostic.message());
    let plain = match diagnostic.id() {
        Some(id) => Diagnostic::warning(id, message),
        None => Diagnostic::error(message),
    };
    help.map(shown)
        .into_iter()
        .fold(plain.at_some(diagnostic.span()), Diagnostic::help)
}

/// Replaces each stretch from `start` to the end of a tag.
fn without_tags(text: &str, start: &str, replacement: &str) -> String {
    if !is_hidden(text) {
        return text.to_owned();
    }
    let mut parts = text.split(start);
    let first = parts.next().unwrap_or_default();
    let rest = parts.map(|part| part.split_once(CLOSE).map_or(part, |(_, after)| after));
    std::iter::once(first)
        .chain(rest)
        .collect::<Vec<_>>()
        .join(replacement)
}

/// The narrowest permission that a manifest could state and that allows `request`.
pub(crate) fn nameable(request: &Request) -> Request {
    let known = |name: &str| {
        if is_hidden(name) {
            String::new()
        } else {
            name.to_owned()
        }
    };
    request
        .clone()
        .named(known(&request.name))
        .in_namespace(known(&request.namespace))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_are_not_shown() {
        let name = format!("{}-role-{}", any_tenant("tenant", 0), random(3));
        assert_eq!(shown(&name), "tenant-role-abc123");
        assert_eq!(shown_copy(&name, 3, 1), "tenant-role-def456");
        assert_eq!(shown_copy(&anonymous(3, 7), 3, 9), "x00009");
    }

    #[test]
    fn a_permission_names_nothing_hidden() {
        let request = Request::resource("get", "", "secrets");
        let asked = request
            .clone()
            .named("token")
            .in_namespace(any_tenant("tenant", 0));
        assert_eq!(nameable(&asked), request.named("token"));
    }
}
