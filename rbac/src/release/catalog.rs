//! The resources that an API server serves, and the names they go by.

use indexmap::IndexMap;

use super::is_builtin_group;
use crate::{Release, Resource, Route};

/// The built-in resources of a [`Release`], and those that CustomResourceDefinitions add.
///
/// ```
/// let catalog = rbacproof_rbac::Catalog::builtin();
/// let found = catalog.resolve("deploy").unwrap();
/// assert_eq!((found.group.as_str(), found.plural.as_str()), ("apps", "deployments"));
/// ```
#[derive(Clone, Debug)]
pub struct Catalog {
    release: Release,
    /// By group and then plural, each in order of preference.
    groups: IndexMap<String, IndexMap<String, Resource>>,
    /// If a cluster has listed its resources: the groups for which it could not.
    undiscovered: Option<Vec<String>>,
}

impl Catalog {
    pub(super) fn of(release: Release, resources: impl IntoIterator<Item = Resource>) -> Self {
        let mut catalog = Self {
            release,
            groups: IndexMap::new(),
            undiscovered: None,
        };
        (resources.into_iter()).for_each(|resource| catalog.insert(resource));
        catalog
    }

    /// A copy of the built-in resources that keeps the release as it was given, patch and all.
    pub(crate) fn builtin_of(release: Release) -> Self {
        Self {
            release,
            ..release.catalog().clone()
        }
    }

    /// All that a cluster serves, but for the `undiscovered` groups.
    pub(crate) fn discovered(
        release: Release,
        resources: Vec<Resource>,
        undiscovered: Vec<String>,
    ) -> Self {
        Self {
            undiscovered: Some(undiscovered),
            ..Self::of(release, resources)
        }
    }

    /// What becomes of a request with this verb, as the authorizer sees it, once it is authorized.
    ///
    /// ```
    /// use rbacproof_rbac::{Catalog, Route};
    ///
    /// let catalog = Catalog::shared();
    /// assert_eq!(catalog.route("", "pods", Some("log"), "get"), Route::Served);
    /// assert_eq!(catalog.route("", "namespaces", None, "deletecollection"), Route::NoVerb);
    /// assert_eq!(catalog.route("extensions", "ingresses", None, "get"), Route::NoResource);
    /// assert_eq!(catalog.route("example.com", "widgets", None, "get"), Route::Unknown);
    /// ```
    pub fn route(&self, group: &str, plural: &str, subresource: Option<&str>, verb: &str) -> Route {
        if let Some(resource) = self.get(group, plural) {
            return resource.serves(subresource, verb);
        }
        let may_be_installed = match &self.undiscovered {
            Some(groups) => groups.iter().any(|own| own == group),
            // The group of a CustomResourceDefinition has a dot.
            None => group.contains('.') && !is_builtin_group(group),
        };
        if may_be_installed {
            Route::Unknown
        } else {
            Route::NoResource
        }
    }

    /// The version of Kubernetes that the built-in resources are from.
    pub fn release(&self) -> Release {
        self.release
    }

    /// The built-in resources of the default [`Release`].
    pub fn builtin() -> Self {
        Self::shared().clone()
    }

    /// [`Catalog::builtin`], without the copy.
    pub fn shared() -> &'static Self {
        Release::default().catalog()
    }

    /// The resource that RBAC rules know by this group and plural.
    pub fn get(&self, group: &str, plural: &str) -> Option<&Resource> {
        self.groups.get(group)?.get(plural)
    }

    /// The resource whose objects have this group and kind.
    pub fn by_kind(&self, group: &str, kind: &str) -> Option<&Resource> {
        self.in_group(group).find(|resource| resource.kind == kind)
    }

    /// The resource that kubectl takes `word` for: a plural, singular, kind or short name in any
    /// case, perhaps followed by `.group`, `.version.group` or the first part of a group.
    pub fn resolve(&self, word: &str) -> Option<&Resource> {
        let word = word.to_lowercase();
        let Some((name, group)) = word.split_once('.') else {
            return self.named(&word, |_| true);
        };
        self.named(name, |found| found == group)
            .or_else(|| {
                let (version, group) = group.split_once('.').unwrap_or((group, ""));
                self.named(name, |found| is_version(version) && found == group)
            })
            .or_else(|| self.named(name, |found| found.starts_with(group)))
    }

    /// Every resource, the built-in ones first.
    pub fn iter(&self) -> impl Iterator<Item = &Resource> + Clone {
        self.groups.values().flat_map(IndexMap::values)
    }

    pub(crate) fn in_group(&self, group: &str) -> impl Iterator<Item = &Resource> {
        self.groups
            .get(group)
            .into_iter()
            .flat_map(IndexMap::values)
    }

    /// Adds a resource. A definition can replace an earlier one, but never a built-in resource.
    pub(crate) fn define(&mut self, resource: Resource) {
        let builtin = self.release.catalog();
        if builtin.get(&resource.group, &resource.plural).is_none() {
            self.insert(resource);
        }
    }

    fn insert(&mut self, resource: Resource) {
        let group = self.groups.entry(resource.group.clone()).or_default();
        group.insert(resource.plural.clone(), resource);
    }

    /// As in kubectl, a full name wins over another resource's short name.
    fn named(&self, name: &str, in_group: impl Fn(&str) -> bool) -> Option<&Resource> {
        let candidates = || self.iter().filter(|resource| in_group(&resource.group));
        candidates()
            .find(|resource| resource.has_full_name(name))
            .or_else(|| candidates().find(|resource| resource.has_short_name(name)))
    }
}

impl Default for Catalog {
    fn default() -> Self {
        Self::builtin()
    }
}

/// The group and version of an `apiVersion`. The core group's is the version alone.
pub(crate) fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

/// Whether `text` begins as `v1` and `v2beta1` do.
pub(crate) fn is_version(text: &str) -> bool {
    matches!(text.as_bytes(), [b'v', b'0'..=b'9', ..])
}
