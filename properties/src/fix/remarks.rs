//! What a fix says about itself.

use indexmap::{IndexMap, IndexSet};
use rbacproof_model::{Model, Need};
use rbacproof_rbac::Request;
use rbacproof_rbac::edit::comment;

use super::Fix;
use crate::{Danger, Effect, Missing, Verdict};

pub(super) const ONLY_BIND: &str =
    "it grants `bind`, because holding what is in the role would violate a property";
pub(super) const ONLY_REQUIRED: &str =
    "it leaves out the permissions that only degrade, because with them a property is violated";

/// The comment above all the objects.
pub(super) fn header(model: &Model, fix: &Fix) -> String {
    let protocol = model.setup().protocol.name();
    comment(&match fix.verdict {
        Verdict::Proved => {
            format!("With these objects, rbacproof proves the protocol `{protocol}`.")
        }
        _ => format!(
            "These objects are NOT shown to be a fix for the protocol `{protocol}`: {}.",
            fix.problems.join("; ")
        ),
    })
}

/// The comments above the rule that grants one permission.
pub(super) fn on_rule(grant: &Missing) -> Vec<String> {
    let (who, call) = step(grant);
    let reason = match grant.need {
        Need::Watch => format!("{who} sees changes late without `watch`"),
        Need::Escalation { .. } if grant.bypass() == Some(&grant.permission) => {
            format!("{who} grants more than it holds when it calls `{call}`")
        }
        Need::Escalation { .. } => format!("{who} must hold this to grant it with `{call}`"),
        Need::Bind => format!("{who} calls `{call}` while the role does not exist"),
        Need::OwnerReference => format!("{who} sets an owner reference with `{call}`"),
        Need::Admission | Need::Policy => format!("admission asks this of {who} for `{call}`"),
        Need::Review => format!("{who} insists on this in an access review"),
        _ => format!("{who} calls `{call}`"),
    };
    let reason = match grant.effect {
        Effect::Blocks => format!("{reason}."),
        Effect::Degrades => format!("Optional: {reason}."),
    };
    let caution = Danger::of(&grant.permission).map(|danger| format!("Caution: this {danger}."));
    std::iter::once(reason).chain(caution).collect()
}

/// `actor.task` and its call.
fn step(grant: &Missing) -> (String, String) {
    let event = &grant.refusal;
    let task = event.task.as_deref().unwrap_or_default();
    // The rule and its role say the rest.
    let call = event.call.clone().map(|mut call| {
        call.address.api_group.clear();
        call.address.namespace.clear();
        if call.address.has_some_name() {
            call.address.name.clear();
        }
        call.labels.clear();
        call.to_string()
    });
    (format!("{}.{task}", event.actor), call.unwrap_or_default())
}

/// One sentence for each user, danger and scope.
pub(super) fn cautions<'a>(grants: impl Iterator<Item = (&'a str, &'a Request)>) -> Vec<String> {
    const MAX_LISTED: usize = 3;
    let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
    for (user, permission) in grants {
        if let Some(danger) = Danger::of(permission) {
            let text = format!("`{}`", permission.clone().in_namespace(""));
            let key = (user, danger, &permission.namespace);
            groups.entry(key).or_default().push(text);
        }
    }
    let sentences = groups
        .into_iter()
        .map(|((user, danger, namespace), mut listed)| {
            if listed.len() > MAX_LISTED + 1 {
                let more = listed.split_off(MAX_LISTED).len();
                listed.push(format!("and {more} more"));
            }
            let scope = match namespace.as_str() {
                "" => "cluster-wide".to_owned(),
                _ => format!("in `{namespace}`"),
            };
            format!("{user} gets {} {scope}, which {danger}", listed.join(", "))
        });
    sentences.collect()
}

pub(super) fn notes(model: &Model, grants: &[Missing]) -> Vec<String> {
    let tenants = model.tenants();
    let mut notes = IndexSet::new();
    for grant in grants {
        let permission = &grant.permission;
        let mut named = [&permission.namespace, &permission.name].into_iter();
        if let Some(tenant) = named.find(|name| tenants.contains(name))
            && !model.setup().is_for_any_namespace()
        {
            notes.insert(format!(
                "this is for the namespace `{tenant}` alone, which must exist when it is applied; for a fix that suits any, let the protocol create `$tenant` and leave out `--tenant`"
            ));
        }
        let wanted = grant.lack.permission().namespace;
        if permission.namespace.is_empty() && model.creates_namespace(&wanted) {
            notes.insert(format!(
                "it grants cluster-wide what is needed only in `{wanted}`, because that namespace is not there when the fix is applied; to get a Role, add the Namespace to the manifests"
            ));
        }
    }
    notes.into_iter().collect()
}

pub(super) fn bind_notes(grants: &[Missing]) -> Vec<String> {
    let mut notes = IndexSet::new();
    for grant in grants {
        if let Some(bind) = grant.bind_option()
            && let Some(kind) = bind.rbac_kind()
        {
            notes.insert(format!(
                "with `--bind`, {} may bind {kind} `{}` without holding what is in it",
                grant.user, bind.name
            ));
        }
    }
    notes.into_iter().collect()
}

pub(super) fn needs_escalate(grant: &Missing) -> String {
    let (who, call) = step(grant);
    format!(
        "{who} writes an `aggregationRule` with `{call}`, which takes every permission or `escalate`; to grant that, pass `--escalate`"
    )
}
