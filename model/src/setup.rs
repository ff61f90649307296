//! Everything that a model is built from.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::Arc;

use rbacproof_rbac::{Manifests, Other, Policy, Resource};
use rbacproof_source::Diagnostic;
use serde_json::Value;

use crate::protocol::Invariant;
use crate::{Address, Protocol, names};

/// A protocol, the cluster that it runs on, and what may go wrong there.
#[derive(Clone, Debug)]
pub struct Setup {
    /// Who does what, and what should come true.
    pub protocol: Protocol,
    /// The RBAC objects in force at first.
    pub policy: Policy,
    /// The other objects that exist at first, and the resources that are known.
    pub manifests: Arc<Manifests>,
    /// The namespace being onboarded. If it is absent and the protocol creates `$tenant`, that
    /// stands for any new namespace.
    pub tenant: Option<String>,
    /// How many namespaces are onboarded at once.
    pub tenants: usize,
    /// The faults that a run may suffer.
    pub faults: Faults,
    /// Whether each actor is taken to be running, so that a pod which cannot start hides no refusal.
    pub actors_run: bool,
    /// Admission plugins beyond the default ones.
    pub admission: Vec<Plugin>,
    /// Whether a proof that assumes anything counts as unknown.
    pub no_assumptions: bool,
    /// The name of the second tenant, if it is not made from that of the first.
    pub(crate) second_tenant: Option<String>,
}

impl Setup {
    /// One tenant and no faults, with the manifests laid over Kubernetes' default policy.
    pub fn new(protocol: Protocol, manifests: Manifests) -> Self {
        Self {
            protocol,
            policy: manifests.policy(),
            manifests: Arc::new(manifests),
            tenant: None,
            tenants: 1,
            faults: Faults::NONE,
            actors_run: false,
            admission: Vec::new(),
            no_assumptions: false,
            second_tenant: None,
        }
    }

    /// Whether `$tenant` stands for any new namespace, and not for one in particular.
    pub fn is_for_any_namespace(&self) -> bool {
        self.tenant.is_none() && self.protocol.0.creates_tenant()
    }

    /// The labels of the object that the manifests have at `address`, if they have one. Those
    /// that Kubernetes comes with count too.
    pub(crate) fn declared_labels(&self, address: &Address) -> Option<&BTreeMap<String, String>> {
        if address.rbac_kind().is_some() {
            return Some(&address.in_policy(&self.policy)?.labels);
        }
        static NONE: BTreeMap<String, String> = BTreeMap::new();
        let labels = self.declared(address).map(|other| &other.labels);
        labels.or_else(|| address.is_built_in().then_some(&NONE))
    }

    /// The object that the manifests have at `address`, as far as its text is known.
    pub(crate) fn declared_body(&self, address: &Address) -> Option<Value> {
        match address.in_policy(&self.policy) {
            Some(object) => Some(object.to_json()),
            None => Some(self.declared(address)?.body()?.to_json()),
        }
    }

    /// The object, other than a role or binding, that the manifests have at `address`.
    pub(crate) fn declared(&self, address: &Address) -> Option<&Other> {
        self.manifests.others().iter().rfind(|other| {
            !other.name.is_empty()
                && other.name == address.name
                && other.namespace == address.namespace
                && address.is(&other.api_group, &other.resource)
        })
    }

    /// The resource at `address`. If no definition of it is known, its plural stands for its kind.
    pub(crate) fn resource(
        &self,
        Address {
            api_group,
            resource,
            ..
        }: &Address,
    ) -> Resource {
        let known = self.manifests.catalog().get(api_group, resource).cloned();
        known.unwrap_or_else(|| Resource::new(api_group, "v1", resource, resource))
    }

    /// Whether a live cluster has shown that there is nothing at `address` but what it and the
    /// manifests declare.
    pub(crate) fn is_known_absent(&self, address: &Address) -> bool {
        let Some(cluster) = self.manifests.cluster() else {
            return false;
        };
        let home = address.home();
        if !home.is_empty()
            && cluster.has_listed("", "namespaces")
            && !self.manifests.namespaces().contains(home)
        {
            return true;
        }
        // A controller makes the defaults of a namespace, sooner or later.
        !address.is_namespace()
            && !address.is_seed()
            && cluster.has_listed(&address.api_group, &address.resource)
    }

    /// Whether an object can have the name in `address`.
    pub(crate) fn has_valid_name(&self, address: &Address) -> bool {
        let name = Some(names::sample(&address.name)).filter(|name| !name.is_empty());
        self.resource(address)
            .validate_metadata(name.as_deref(), &BTreeMap::new(), &[], &[])
            .is_ok()
    }

    /// How many tenants a verdict covers: an invariant across tenants takes at least two.
    pub fn tenants_needed(&self) -> usize {
        let across = self
            .protocol
            .0
            .invariants
            .iter()
            .any(Invariant::spans_tenants);
        if across && self.tenants == 1 {
            2
        } else {
            self.tenants
        }
    }
}

/// The kinds of fault that actors suffer, unless they are `reliable`.
///
/// It parses from a list such as `errors,lag`, or `all`, or `none`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Faults {
    /// A call fails with 500, and a write may take effect all the same.
    pub errors: bool,
    /// An actor loses its progress.
    pub restarts: bool,
    /// The authorizer answers as before an RBAC write.
    pub lag: bool,
    /// A cache gives an earlier state, or the server has not finished what a call began.
    pub stale: bool,
}

impl Faults {
    /// No faults.
    pub const NONE: Self = Self {
        errors: false,
        restarts: false,
        lag: false,
        stale: false,
    };
    /// Every kind of fault.
    pub const ALL: Self = Self {
        errors: true,
        restarts: true,
        lag: true,
        stale: true,
    };

    /// Each kind that is on, by itself.
    pub fn each(self) -> impl Iterator<Item = Self> {
        self.names().filter_map(|name| name.parse().ok())
    }

    /// The names of the kinds that are on.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        [
            ("errors", self.errors),
            ("restarts", self.restarts),
            ("lag", self.lag),
            ("stale", self.stale),
        ]
        .into_iter()
        .filter_map(|(name, on)| on.then_some(name))
    }
}

impl FromStr for Faults {
    type Err = Diagnostic;

    fn from_str(list: &str) -> Result<Self, Diagnostic> {
        let mut faults = Self::NONE;
        for word in list.split(',').map(str::trim) {
            match word {
                "errors" => faults.errors = true,
                "restarts" => faults.restarts = true,
                "lag" => faults.lag = true,
                "stale" => faults.stale = true,
                "all" => faults = Self::ALL,
                "none" => {}
                _ => {
                    return Err(Diagnostic::error(format!("unknown fault `{word}`"))
                        .suggest(word, Self::ALL.names().chain(["all", "none"])));
                }
            }
        }
        Ok(faults)
    }
}

/// An admission plugin that is off by default and changes which permissions a call needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plugin {
    /// Guards `ownerReferences`. OpenShift turns it on.
    OwnerReferencesPermissionEnforcement,
}

impl Plugin {
    /// Every plugin that can be turned on.
    pub const ALL: [Self; 1] = [Self::OwnerReferencesPermissionEnforcement];

    /// The name that the API server knows it by.
    pub fn name(self) -> &'static str {
        match self {
            Self::OwnerReferencesPermissionEnforcement => "OwnerReferencesPermissionEnforcement",
        }
    }
}

impl FromStr for Plugin {
    type Err = Diagnostic;

    fn from_str(name: &str) -> Result<Self, Diagnostic> {
        Self::ALL
            .into_iter()
            .find(|plugin| plugin.name() == name)
            .ok_or_else(|| {
                Diagnostic::error(format!("the admission plugin `{name}` is not modelled"))
                    .suggest(name, Self::ALL.map(Self::name))
            })
    }
}
