//! `$unknownNamespace` and `$unknownName`: a call is taken to be made where its caller is granted it.

use rbacproof_rbac::{Grant, Request, User};
use rbacproof_source::Span;

use super::Binder;
use crate::api::address::Address;
use crate::api::names;
use crate::api::verb::Verb;

const ASSUMED: &str =
    "a call with `$unknownNamespace` or `$unknownName` is made for one that its caller is granted";

impl Binder<'_> {
    /// Puts a namespace and a name for which a call is granted in the place of unknown ones.
    pub(super) fn settle(
        &mut self,
        address: &mut Address,
        verb: Verb,
        subresource: Option<&str>,
        caller: &User,
        step: &Span,
    ) {
        let is = |text: &str, variable| names::some(variable).is_some_and(|it| it == text);
        let (any_namespace, any_name) = (
            is(&address.namespace, "unknownNamespace"),
            is(&address.name, "unknownName"),
        );
        if !any_namespace && !any_name {
            return;
        }
        let policy = &self.setup.policy;
        let resource =
            Vec::from_iter([&*address.resource].into_iter().chain(subresource)).join("/");
        let request = Request::resource(verb.authorized_as(), &address.api_group, &resource);
        let bindings = policy
            .objects()
            .filter(|it| any_namespace && !it.namespace.is_empty() && it.names(caller));
        let namespaces = [&address.namespace]
            .into_iter()
            .chain(bindings.map(|it| &it.namespace));
        let granted = Vec::from_iter(namespaces)
            .into_iter()
            .find_map(|namespace| {
                let held = Vec::from_iter(policy.held(caller, namespace));
                let named = held
                    .iter()
                    .filter_map(Grant::rule)
                    .flat_map(|rule| &rule.resource_names);
                let mut names = [&address.name]
                    .into_iter()
                    .chain(named.filter(|_| any_name));
                let name = names.find(|name| {
                    held.iter()
                        .any(|grant| grant.allows(&request.clone().named(*name)))
                })?;
                Some(address.in_namespace(namespace).named(name))
            });
        if let Some(granted) = granted.filter(|it| it != address) {
            self.notes.assume(step, ASSUMED);
            *address = granted;
        }
    }
}
