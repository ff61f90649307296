//! What the authorizer is asked.

use std::fmt;

use crate::{GROUP, Kind};

/// What the authorizer sees of a call, besides the user. An empty field is an absent one.
///
/// The same type stands for a single permission.
///
/// ```
/// use rbacproof_rbac::Request;
///
/// let request = Request::resource("get", "apps", "deployments/scale").named("web").in_namespace("shop");
/// assert_eq!(request.to_string(), "get deployments.apps/scale named web in shop");
/// assert!(request.to_rule().allows(&request));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Request {
    /// The verb, such as `get` or `bind`.
    pub verb: String,
    /// The API group; empty for the core group.
    pub api_group: String,
    /// The plural resource, with its subresource if any: `pods` or `pods/log`.
    pub resource: String,
    /// The object's name. The server shows none for `create`, except on a subresource.
    pub name: String,
    /// The namespace; empty at the cluster scope.
    pub namespace: String,
    /// The path of a request that is not for a resource.
    pub url: String,
}

impl Request {
    /// A request for a resource, without a name and at the cluster scope.
    pub fn resource(
        verb: impl Into<String>,
        api_group: impl Into<String>,
        resource: impl Into<String>,
    ) -> Self {
        Self {
            verb: verb.into(),
            api_group: api_group.into(),
            resource: resource.into(),
            ..Self::default()
        }
    }

    /// A request for a non-resource URL, such as `/healthz`.
    pub fn url(verb: impl Into<String>, path: impl Into<String>) -> Self {
        Self {
            verb: verb.into(),
            url: path.into(),
            ..Self::default()
        }
    }

    /// The same request for one object.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            ..self
        }
    }

    /// The same request in a namespace. A URL has none, and is left as it is.
    #[must_use]
    pub fn in_namespace(self, namespace: impl Into<String>) -> Self {
        if self.is_url() {
            self
        } else {
            Self {
                namespace: namespace.into(),
                ..self
            }
        }
    }

    /// Whether this is a request for a non-resource URL.
    pub fn is_url(&self) -> bool {
        !self.url.is_empty()
    }

    /// The resource without its subresource.
    pub fn base_resource(&self) -> &str {
        self.resource
            .split_once('/')
            .map_or(&self.resource, |(base, _)| base)
    }

    /// The resource with its group, as kubectl prints it: `deployments.apps/scale`.
    pub fn qualified_resource(&self) -> String {
        let (base, subresource) = self.resource.split_at(self.base_resource().len());
        let dot = if self.api_group.is_empty() { "" } else { "." };
        format!("{base}{dot}{}{subresource}", self.api_group)
    }

    /// The kind of RBAC object that the request is for, if it is for one.
    pub fn rbac_kind(&self) -> Option<Kind> {
        Kind::from_resource(&self.resource).filter(|_| self.api_group == GROUP)
    }

    /// The namespace whose RoleBindings count.
    pub(crate) fn scope(&self) -> &str {
        if self.is_url() { "" } else { &self.namespace }
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_url() {
            return write!(f, "{} {}", self.verb, self.url);
        }
        write!(f, "{} {}", self.verb, self.qualified_resource())?;
        if !self.name.is_empty() {
            write!(f, " named {}", self.name)?;
        }
        if !self.namespace.is_empty() {
            write!(f, " in {}", self.namespace)?;
        }
        Ok(())
    }
}
