//! Reads the refusals that come after authorization: those of admission plugins and webhooks.

use rbacproof_rbac::{Catalog, User};
use regex::Captures;

use super::cause::{Cause, OnKind};
use super::stream::Hit;
use super::subject::Subject;
use super::wrapping::{before_fields, first_line, joined, part, pattern, plain};

/// Each side of a hit is searched this far for the fields of its line.
const MAX_FIELDS: usize = 4096;
/// In a wrapped message, the words that identify a refusal come within this many lines.
const MAX_LINES: usize = 3;

const BLOCKS_OWNER: &str = "blockOwnerDeletion";

/// Refusals that no role can be worked out from: what the message holds, and what to do.
#[rustfmt::skip]
const KNOWN: [(&str, &str); 9] = [
    (BLOCKS_OWNER, "The writer needs `update` on the `finalizers` subresource of the owner. The message names neither."),
    ("ownerRef on a resource", "To change an object's owner, the writer needs `delete` on that object."),
    ("use the aggregationRule", "Writing an `aggregationRule` takes `escalate` on that ClusterRole."),
    ("PodSecurity", "No permission helps: change the pod, or the Pod Security label of its namespace."),
    ("quota:", "No permission helps: change the object, or the ResourceQuota of its namespace."),
    ("being terminated", "No permission helps: the namespace is being deleted."),
    ("service account", "No permission helps: create the pod's ServiceAccount first."),
    ("security context constraint", "The pod's ServiceAccount needs `use` on a SecurityContextConstraints that admits it."),
    ("denied", DENIED),
];
const DENIED: &str = "No permission helps: an admission policy or webhook refused the call.";
const DENIED_FOR_PERMISSIONS: &str =
    "A webhook refused the call, and speaks of permissions. Its message says whose.";
const NOT_RBAC: &str = "This refusal is not from RBAC.";

pattern!(
    /// Kyverno's check of its own controllers.
    KYVERNO,
    r"(system:serviceaccount:[a-z0-9.:-]+) requires permissions ([a-z,]+) for resource ([\w./-]*\w)(?: in namespace (<word>+))?"
);
pattern!(
    /// The same check in older releases, where the namespace comes after the kind and its subresource.
    OLDER_KYVERNO,
    r"(system:serviceaccount:[a-z0-9.:-]+) does not have permissions to <q>([a-z]+)<q> resource ([\w./-]*\w)//(<word>*)"
);
pattern!(
    KIND,
    r"^(?:(?:([a-z0-9.-]+)/)?(v[0-9][a-z0-9]*)/)?([A-Za-z][A-Za-z0-9]*)(?:/([a-z]+))?$"
);
pattern!(NAMESPACE, r"^([a-z0-9-]+)[.,;]?$");
pattern!(
    PERMISSIONS,
    r"(?i)permission|privilege[s\x20]|not authorized|\brbac\b"
);
pattern!(
    /// controller-runtime's fields for the object that is being reconciled.
    OWNER_GROUP,
    r"(?:controllerGroup|reconciler group)(?:<q>)?[:=]\x20?(?:<q>)?([a-z0-9.-]*)"
);
pattern!(
    OWNER_KIND,
    r"(?:controllerKind|reconciler kind)(?:<q>)?[:=]\x20?(?:<q>)?([A-Z][A-Za-z0-9]*)"
);

/// The causes in `text`, each with the server's words. There is none if the cause is not in it.
pub(super) fn causes(hit: &Hit, subject: &Subject, text: &str) -> Vec<(Cause, String)> {
    let start = Vec::from_iter(text.split('\n').take(MAX_LINES)).join(" ");
    let said = joined([subject.words, &format!("{:.300}", before_fields(text))]);
    let other = |note| {
        let resource = subject.resource.to_owned();
        Cause::Other { resource, note }
    };
    if subject.resource.is_empty() {
        let named = KYVERNO
            .captures_iter(text)
            .chain(OLDER_KYVERNO.captures_iter(text));
        let named = Vec::from_iter(named.filter_map(|parts| {
            Some((
                kyverno(&parts)?,
                joined([subject.words, &format!("denied the request: {}", &parts[0])]),
            ))
        }));
        return match named {
            named if !named.is_empty() => named,
            _ if quotes_a_refusal(hit, text) => Vec::new(),
            _ if PERMISSIONS.is_match(&said) => vec![(other(DENIED_FOR_PERMISSIONS), said)],
            _ => vec![(other(DENIED), said)],
        };
    }
    let known = |text: &str| KNOWN.iter().find(|(words, _)| text.contains(words));
    let cause = match known(&said).or_else(|| known(&joined([&start, ""]))) {
        Some((BLOCKS_OWNER, note)) => owner(hit).unwrap_or_else(|| other(note)),
        Some((_, note)) => other(note),
        // After `forbidden:`, one word is too little to tell that it is not from RBAC.
        None if first_line(text).split_whitespace().count() < 3 => return Vec::new(),
        None => other(NOT_RBAC),
    };
    vec![(cause, said)]
}

/// Whether a webhook only passes on the refusal of a call of its own, which is the next hit.
fn quotes_a_refusal(hit: &Hit, text: &str) -> bool {
    let next = &hit.text[hit.end..];
    !text.contains('\n')
        && (next.starts_with(b"forbidden: User") || next.starts_with(b"forbidden: user"))
}

fn kyverno(parts: &Captures) -> Option<Cause> {
    let target = KIND.captures(&parts[3])?;
    let (mut group, mut kind) = (part(&target, 1), part(&target, 3));
    // A policy may give a kind alone, and in lower case.
    let has_version = target.get(2).is_some();
    let mut built_in = Catalog::shared().iter();
    match built_in
        .find(|it| it.kind.eq_ignore_ascii_case(kind) && (!has_version || it.group == group))
    {
        Some(resource) => (group, kind) = (&resource.group, &resource.kind),
        None if !has_version => return None,
        None => {}
    }
    // A variable in place of a namespace can be any.
    let namespace = NAMESPACE.captures(part(parts, 4));
    Some(Cause::OnKind(OnKind {
        user: Some(User::named(&parts[1])),
        verbs: parts[2].split_terminator(',').map(str::to_owned).collect(),
        group: group.to_owned(),
        kind: kind.to_owned(),
        subresource: part(&target, 4).to_owned(),
        namespace: namespace.map_or("", |it| part(&it, 1)).to_owned(),
    }))
}

/// The `finalizers` of the kind that the line's controller is for.
fn owner(hit: &Hit) -> Option<Cause> {
    let line = plain(hit.line_within(MAX_FIELDS));
    Some(Cause::OnKind(OnKind {
        user: None,
        verbs: vec!["update".to_owned()],
        group: OWNER_GROUP.captures(&line)?[1].to_owned(),
        kind: OWNER_KIND.captures(&line)?[1].to_owned(),
        subresource: "finalizers".to_owned(),
        namespace: String::new(),
    }))
}
