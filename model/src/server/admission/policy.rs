//! What validating and mutating admission policies share: bindings, matching and parameters.

use serde_json::Value;

use super::cel::Parameter;
use super::cluster::{Attributes, Body, View, items, text};
use super::{GROUP, Verdict, matching, parameters};
use crate::Address;

/// A kind of policy, its resource, and that of its bindings.
pub(super) struct Kind {
    pub name: &'static str,
    pub policies: &'static str,
    pub bindings: &'static str,
}

/// A policy, and one of its bindings.
pub(super) struct Bound<'a> {
    kind: &'a Kind,
    pub request: &'a Attributes,
    pub name: &'a str,
    pub policy: &'a Body,
    pub binding_name: &'a str,
    pub binding: &'a Body,
}

/// Runs `check` for each policy and binding that match the call, until one refuses it.
pub(super) fn for_each_match(
    kind: &Kind,
    request: &Attributes,
    view: &mut View<'_>,
    mut check: impl FnMut(&Bound<'_>, &mut View<'_>) -> Verdict,
) -> Verdict {
    if matching::is_exempt(request) {
        return Ok(());
    }
    for binding_address in view.objects.all(GROUP, kind.bindings, "") {
        let Some(binding) = view.body(binding_address) else {
            continue;
        };
        let name = text(&binding.json["spec"]["policyName"]);
        let address = Address::new(GROUP, kind.policies, "", name);
        let policy = view.body(&address);
        let Some(policy) = policy.filter(|policy| !policy.json["spec"].is_null()) else {
            let name = &binding_address.name;
            view.assume(format!(
                "the policy of {}Binding {name} allows the call",
                kind.name
            ));
            continue;
        };
        let criteria = [
            &policy.json["spec"]["matchConstraints"],
            &binding.json["spec"]["matchResources"],
        ];
        let has_rule = |criteria: &&Value| {
            let has = |key| matching::has_rule(criteria, key, request, view);
            !has("excludeResourceRules")
                && (items(&criteria["resourceRules"]).is_empty() || has("resourceRules"))
        };
        if !criteria[0].is_null()
            && criteria.iter().all(has_rule)
            && view.exists(binding_address)
            && view.exists(&address)
            && criteria
                .iter()
                .all(|it| matching::selects(it, request, view))
        {
            let binding_name = &binding_address.name;
            let bound = Bound {
                kind,
                request,
                name,
                policy,
                binding_name,
                binding,
            };
            check(&bound, view)?;
        }
    }
    Ok(())
}

impl Bound<'_> {
    pub(super) fn fails_closed(&self) -> bool {
        self.policy.json["spec"]["failurePolicy"] != "Ignore"
    }

    /// The policy is run once with each of these.
    pub(super) fn parameters(&self, view: &mut View<'_>) -> Result<Vec<Parameter>, &'static str> {
        let kind = &self.policy.json["spec"]["paramKind"];
        let reference = &self.binding.json["spec"]["paramRef"];
        if kind.is_null() || reference.is_null() {
            return Ok(vec![Parameter::None]);
        }
        let objects = view.objects;
        let Some(resource) = parameters::resource(kind, objects.catalog()) else {
            view.assume(format!(
                "the parameters of {} {} exist",
                self.kind.name, self.name
            ));
            return Ok(vec![Parameter::Unknown]);
        };
        let namespace = match (resource.namespaced, text(&reference["namespace"])) {
            (true, "") if self.request.namespace().is_empty() => {
                return Err(
                    "cannot use namespaced paramRef in policy binding that matches cluster-scoped resources",
                );
            }
            (true, "") => self.request.namespace(),
            (true, namespace) | (false, namespace @ "") => namespace,
            (false, _) => {
                return Err(
                    "paramRef.namespace must not be provided for a cluster-scoped `paramKind`",
                );
            }
        };
        let name = text(&reference["name"]);
        let wanted = Address::new(&resource.group, &resource.plural, namespace, name);
        let mut known = objects.all(&resource.group, &resource.plural, namespace);
        known.retain(|address| wanted.collects(address));
        let must_exist = reference["parameterNotFoundAction"] == "Deny";
        if known.is_empty() && must_exist && view.assumes(&wanted) {
            return Ok(vec![Parameter::Unknown]);
        }
        known.retain(|address| {
            view.exists(address)
                && matching::is_selected(&reference["selector"], |key| view.label(address, key))
        });
        if known.is_empty() && must_exist {
            return Err("no params found for policy binding with `Deny` parameterNotFoundAction");
        }
        Ok(known.into_iter().cloned().map(Parameter::Object).collect())
    }
}
