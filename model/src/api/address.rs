//! Where an object lives.

use std::fmt;

use rbacproof_rbac::{BUILTIN_NAMESPACES, GROUP, Kind, Object, Other, Policy};

/// The label in which the server keeps a namespace's name, whatever is sent.
pub(crate) const NAME_LABEL: &str = "kubernetes.io/metadata.name";

const DEFINITIONS: (&str, &str) = ("apiextensions.k8s.io", "customresourcedefinitions");

/// Where an object lives. Empty text means the core group, cluster scope, or no name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Address {
    /// The API group.
    pub api_group: String,
    /// The plural name of the resource.
    pub resource: String,
    /// The namespace.
    pub namespace: String,
    /// The object's name.
    pub name: String,
}

impl Address {
    /// Any address.
    pub fn new(api_group: &str, resource: &str, namespace: &str, name: &str) -> Self {
        Self {
            api_group: api_group.into(),
            resource: resource.into(),
            namespace: namespace.into(),
            name: name.into(),
        }
    }

    pub(crate) fn core(resource: &str, namespace: &str, name: &str) -> Self {
        Self::new("", resource, namespace, name)
    }

    /// What every namespace comes with.
    pub fn seeds(namespace: &str) -> Vec<Self> {
        let seeds = crate::SEEDS.iter();
        seeds
            .map(|(resource, name)| Self::core(resource, namespace, name))
            .collect()
    }

    /// The address of a Namespace.
    pub fn of_namespace(name: &str) -> Self {
        Self::core("namespaces", "", name)
    }

    /// The address of a role or binding.
    pub fn of_rbac(object: &Object) -> Self {
        Self::new(
            GROUP,
            object.kind.resource(),
            &object.namespace,
            &object.name,
        )
    }

    pub(crate) fn of_other(other: &Other) -> Self {
        Self::new(
            &other.api_group,
            &other.resource,
            &other.namespace,
            &other.name,
        )
    }

    /// Whether `object` is a binding that refers to the role at this address.
    pub(crate) fn is_bound_by(&self, object: &Object) -> bool {
        object.kind.is_binding()
            && object.role_ref.name == self.name
            && (self.namespace.is_empty() || self.namespace == object.namespace)
            && object.role_ref.role_kind() == self.rbac_kind()
    }

    /// The role or binding that `policy` has here.
    pub(crate) fn in_policy<'a>(&self, policy: &'a Policy) -> Option<&'a Object> {
        policy.get(self.rbac_kind()?, &self.namespace, &self.name)
    }

    /// The address of another object in the same collection, or with no name, of the collection.
    pub fn named(&self, name: &str) -> Self {
        Self::new(&self.api_group, &self.resource, &self.namespace, name)
    }

    /// The same address in another namespace.
    pub fn in_namespace(&self, namespace: &str) -> Self {
        Self::new(&self.api_group, &self.resource, namespace, &self.name)
    }

    /// The namespace that the object is in, or is.
    pub fn home(&self) -> &str {
        if self.is_namespace() {
            &self.name
        } else {
            &self.namespace
        }
    }

    /// Whether every namespace comes with this object.
    pub fn is_seed(&self) -> bool {
        self.api_group.is_empty() && crate::SEEDS.contains(&(&self.resource, &self.name))
    }

    /// Whether the API server itself makes this object, in every cluster.
    pub(crate) fn is_built_in(&self) -> bool {
        let name = self.name.as_str();
        match (self.api_group.as_str(), self.resource.as_str()) {
            ("", "namespaces") => BUILTIN_NAMESPACES.contains(&name),
            ("", "services") => self.namespace == "default" && name == "kubernetes",
            ("scheduling.k8s.io", "priorityclasses") => {
                matches!(name, "system-cluster-critical" | "system-node-critical")
            }
            _ => false,
        }
    }

    /// For such an object: the ServiceAccount, in `kube-system`, of the controller that makes it.
    pub(crate) fn seed_maker(&self) -> Option<&'static str> {
        self.is_seed().then_some(match self.resource.as_str() {
            "configmaps" => "root-ca-cert-publisher",
            _ => "service-account-controller",
        })
    }

    /// Whether an Event lives here, of either API group.
    pub fn is_event(&self) -> bool {
        self.is("", "events") || self.is("events.k8s.io", "events")
    }

    /// Whether it is of this resource.
    pub fn is(&self, api_group: &str, resource: &str) -> bool {
        self.resource == resource && self.api_group == api_group
    }

    /// Whether a Namespace lives here.
    pub fn is_namespace(&self) -> bool {
        self.is("", "namespaces")
    }

    /// Whether its name only stands for one that the protocol cannot know.
    pub fn has_some_name(&self) -> bool {
        super::names::shows_some_name(&self.name)
    }

    /// The kind of RBAC object that lives here, if any does.
    pub fn rbac_kind(&self) -> Option<Kind> {
        Kind::from_resource(&self.resource).filter(|_| self.api_group == GROUP)
    }

    /// Whether `other` is in the collection at this address. No namespace takes in all of them.
    pub fn collects(&self, other: &Self) -> bool {
        (self.name.is_empty() || self.name == other.name)
            && other.is(&self.api_group, &self.resource)
            && (self.namespace.is_empty() || self.namespace == other.namespace)
    }

    /// The CRD that would define its resource.
    pub(crate) fn definition(&self) -> Self {
        Self::new(
            DEFINITIONS.0,
            DEFINITIONS.1,
            "",
            &qualified(&self.resource, &self.api_group),
        )
    }

    pub(crate) fn is_definition(&self) -> bool {
        self.is(DEFINITIONS.0, DEFINITIONS.1)
    }

    /// The objects that take this one along when they are deleted: its namespace and its CRD.
    pub(crate) fn containers(&self) -> [Self; 2] {
        [Self::of_namespace(&self.namespace), self.definition()]
    }

    /// Whether this is one of the [`Self::containers`] of `other`.
    pub(crate) fn contains(&self, other: &Self) -> bool {
        !self.name.is_empty()
            && ((self.is_namespace() && self.name == other.namespace)
                || (self.is_definition() && *self == other.definition()))
    }

    /// Whether a delete that is sent here can take `other` away.
    pub(crate) fn takes(&self, other: &Self) -> bool {
        let service = || Self::core("services", &other.namespace, &other.name);
        self.collects(other)
            || self.contains(other)
            || (other.is("", "endpoints") && self.collects(&service()))
    }

    pub(crate) fn renamed(&self, rename: impl Fn(&str) -> String) -> Self {
        Self {
            namespace: rename(&self.namespace),
            name: rename(&self.name),
            ..self.clone()
        }
    }
}

/// As a protocol writes it: `deployments.apps/web in shop`.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.resource)?;
        for (before, part) in [
            (".", &self.api_group),
            ("/", &self.name),
            (" in ", &self.namespace),
        ] {
            if !part.is_empty() {
                write!(f, "{before}{part}")?;
            }
        }
        Ok(())
    }
}

/// `deployments.apps`, or `pods`.
pub(crate) fn qualified(resource: &str, group: &str) -> String {
    Address::new(group, resource, "", "").to_string()
}
