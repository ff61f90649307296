//! Which bindings count for a user: the base's index, corrected by the changes.

use super::base::Link;
use super::{Entry, Policy};
use crate::{Object, Request, User};

/// A binding, with its role unless it dangles.
pub(crate) type Bound<'a> = (&'a Object, Option<&'a Entry>);

impl Policy {
    /// The role behind a binding.
    pub(crate) fn role_of(&self, binding: &Object) -> Option<&Entry> {
        self.entry(binding.role_key()?).map(|role| &**role)
    }

    /// The bindings that name the user and count in the namespace: ClusterRoleBindings first, then
    /// RoleBindings, each by name.
    pub(crate) fn bindings_of<'a>(&'a self, user: &User, namespace: &str) -> Vec<Bound<'a>> {
        let original = self
            .base
            .links(user, namespace)
            .filter_map(|link| self.follow(link));
        let mut bindings: Vec<_> = original.chain(self.put_bindings(user, namespace)).collect();
        bindings.sort_by_key(|(binding, _)| binding.key());
        bindings.dedup_by_key(|(binding, _)| binding.key());
        bindings
    }

    /// Whether a role of [`Policy::bindings_of`] allows the request.
    pub(crate) fn binds_rule_for(&self, user: &User, request: &Request) -> bool {
        let allows = |(_, role): Bound| {
            role.is_some_and(|role| role.rules().any(|rule| rule.allows(request)))
        };
        // Changes are sorted, roles first. If there is one, packed rules may be out of date.
        let same_roles = self
            .changes
            .first()
            .is_none_or(|change| change.key().0.is_binding());
        let packed = &self.base.packed;
        let query = same_roles.then(|| packed.query(request)).flatten();
        let by_base =
            self.base
                .links(user, request.scope())
                .any(|link| match (&link.packed, &query) {
                    (Some(rules), Some(query)) => {
                        packed.allows(rules.clone(), query) && self.is_unchanged(&link.binding)
                    }
                    _ => self.follow(link).is_some_and(allows),
                });
        by_base || self.put_bindings(user, request.scope()).any(allows)
    }

    /// What has become of a binding of the base. `None` if it was replaced or removed.
    fn follow<'a>(&'a self, link: &'a Link) -> Option<Bound<'a>> {
        let binding = link.binding.written();
        self.is_unchanged(&link.binding).then(|| match &link.role {
            Some(role) if self.is_unchanged(role) => (binding, Some(&**role)),
            _ => (binding, self.role_of(binding)),
        })
    }

    fn put_bindings<'a>(&'a self, user: &User, namespace: &str) -> impl Iterator<Item = Bound<'a>> {
        self.put_entries()
            .map(|entry| entry.written())
            .filter(move |binding| binding.counts_in(namespace) && binding.names(user))
            .map(|binding| (binding, self.role_of(binding)))
    }
}
