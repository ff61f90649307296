//! Calls that the language has no step for.

use rbacproof_model::Verb;
use rbacproof_rbac::{Catalog, GROUP, Kind};
use serde_json::json;

use super::Planner;
use crate::draft::{Step, literal};
use crate::learn::call::{Body, Call, Target};
use crate::learn::generated;

impl Planner<'_> {
    pub(super) fn knows_name(&self, call: &Call) -> bool {
        match generated::stem(&call.target.name) {
            None => !call.target.name.is_empty(),
            Some(stem) => !stem.is_empty() && self.origins.creates(call.user, &call.target),
        }
    }

    pub(super) fn can_write(&self, call: &Call) -> bool {
        let target = &call.target;
        let is_tracked =
            target.rbac_kind().is_some() || target.is_namespace() || call.verb == "apply";
        let needs_name = !call.is_on_collection()
            && (call.removes()
                || call.verb == "delete"
                || (call.verb != "create" && call.stores() && is_tracked));
        has_step(call, &self.recording.catalog) && (!needs_name || self.knows_name(call))
    }

    /// A step that needs the permission of a call which the language has no step for.
    pub(super) fn permission(&self, call: &Call) -> Step {
        let request = call.request();
        let mut rule = request.to_rule();
        for list in [
            &mut rule.verbs,
            &mut rule.api_groups,
            &mut rule.resources,
            &mut rule.non_resource_urls,
        ] {
            list.iter_mut().for_each(|word| *word = literal(word));
        }
        rule.resource_names
            .iter_mut()
            .for_each(|name| *name = self.naming.name(&call.target));
        if call.verb == "apply" {
            rule.verbs.push("create".to_owned());
        }
        let mut rules = vec![json!(rule)];
        if call.body != Body::None {
            // With no body to check, only the right to grant anything at all is sure to be enough.
            let is_binding = call.target.rbac_kind().is_some_and(Kind::is_binding);
            let verb = if is_binding { "bind" } else { "escalate" };
            let roles = [Kind::Role, Kind::ClusterRole].map(Kind::resource);
            rules.push(json!({"apiGroups": [GROUP], "resources": roles, "verbs": [verb]}));
        }
        let what = if request.is_url() {
            request.url.clone()
        } else {
            self.naming.path(&call.target)
        };
        let kind = if call.is_dry_run { "a dry run of " } else { "" };
        Step::new("review", "self")
            .with_any("in", self.naming.namespace(&request.namespace))
            .with("rules", rules)
            .with("onDenied", "error")
            .noting(format!(
                "Stands for {kind}`{} {what}`: only the permission is checked.",
                call.verb
            ))
    }
}

/// Whether the language has a step for such a call, and the model would take it as it is meant.
pub(super) fn has_step(call: &Call, catalog: &Catalog) -> bool {
    let Target {
        group,
        resource,
        namespace,
        name,
    } = &call.target;
    let is_plain = |text: &str, more: &str| {
        text.chars()
            .all(|c| c.is_ascii_alphanumeric() || more.contains(c))
    };
    let is_served = match catalog.get(group, resource) {
        Some(known) => {
            !known.namespaced || !namespace.is_empty() || matches!(&*call.verb, "list" | "watch")
        }
        None => catalog.resolve(&call.target.qualified_resource()).is_none(),
    };
    Verb::from_name(&call.verb).is_some()
        && !call.target.is_url()
        && !call.is_dry_run
        && is_served
        && is_plain(resource, "-")
        && is_plain(group, "-.")
        && is_plain(&call.subresource, "-")
        && !name.contains('/')
        && (!call.is_on_collection() || call.subresource.is_empty())
        && !(call.verb == "deletecollection" && call.target.is_namespace())
}
