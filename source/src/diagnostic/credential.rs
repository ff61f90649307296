//! Credentials outside Secrets: in an environment, a custom resource, a values file or a URL.

/// How the name of a credential ends, in lower case and without `_` or `-`.
const ENDINGS: [&str; 10] = [
    "accesskey",
    "apikey",
    "credentials",
    "passphrase",
    "passwd",
    "password",
    "privatekey",
    "secret",
    "secretkey",
    "token",
];

/// Whether `line`, which is part of `document`, looks as though it gives a credential.
pub(super) fn may_be_in(line: &str, document: &str) -> bool {
    // The name of an environment variable is on another line than its value.
    let has_environment = document.contains("env:") || document.contains("\"env\"");
    let is_sensitive = |key: &str| {
        let key = key.to_lowercase().replace(['_', '-'], "");
        ENDINGS.iter().any(|end| key.ends_with(end)) || (has_environment && key == "value")
    };
    assignments(line).any(|(key, value)| is_sensitive(key) && is_text(value))
        || has_password_in_url(line)
}

/// Each `key: value`, `"key":value` and `key=value`, with the rest of the line as its value.
fn assignments(line: &str) -> impl Iterator<Item = (&str, &str)> {
    line.match_indices([':', '=']).filter_map(|(at, sign)| {
        let (before, value) = (&line[..at], &line[at + 1..]);
        let unquoted = before.trim_end_matches(['"', '\'']);
        // In `system:serviceaccount:token:app`, a colon is part of a name.
        let assigns = sign == "=" || unquoted != before || value.starts_with([' ', '\t']);
        let mut words = unquoted.rsplit(|c: char| !c.is_alphanumeric() && c != '_' && c != '-');
        Some((words.next().filter(|_| assigns)?, value.trim_start()))
    })
}

/// Whether a value is neither absent, a collection, a template's action nor a boolean.
fn is_text(value: &str) -> bool {
    let other = ["{", "[", "#", "true", "false"];
    !value.is_empty() && !other.iter().any(|start| value.starts_with(start))
}

fn has_password_in_url(line: &str) -> bool {
    line.split("://").skip(1).any(|rest| {
        let authority = rest.split(['/', ' ']).next().unwrap_or_default();
        (authority.split_once('@')).is_some_and(|(user, _)| user.contains(':'))
    })
}
