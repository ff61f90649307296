//! A call as a log shows it, and what became of it each time.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rbacproof_model::SEEDS;
use rbacproof_rbac::{GROUP, Kind, Request};
use serde_json::Value;

use super::generated;

/// Labels to write or to select by. A write removes one that has no value.
pub(super) type Labels = BTreeMap<String, Option<String>>;

/// An object or a collection. Without a resource it is a URL, whose path is the name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Target {
    pub group: String,
    pub resource: String,
    pub namespace: String,
    pub name: String,
}

impl Target {
    pub(super) fn new(group: &str, resource: &str, namespace: &str, name: &str) -> Self {
        Self {
            group: group.to_owned(),
            resource: resource.to_owned(),
            namespace: namespace.to_owned(),
            name: name.to_owned(),
        }
    }

    pub(super) fn of_namespace(name: &str) -> Self {
        Self::new("", "namespaces", "", name)
    }

    pub(super) fn named(&self, name: &str) -> Self {
        Self::new(&self.group, &self.resource, &self.namespace, name)
    }

    pub(super) fn is_url(&self) -> bool {
        self.resource.is_empty()
    }

    pub(super) fn is_namespace(&self) -> bool {
        self.group.is_empty() && self.resource == "namespaces"
    }

    pub(super) fn is_event(&self) -> bool {
        self.resource == "events" && matches!(&*self.group, "" | "events.k8s.io")
    }

    pub(super) fn is_generated(&self) -> bool {
        generated::stem(&self.name).is_some()
    }

    /// Whether every namespace comes with this object.
    pub(super) fn is_seed(&self) -> bool {
        self.group.is_empty() && SEEDS.contains(&(&self.resource, &self.name))
    }

    pub(super) fn rbac_kind(&self) -> Option<Kind> {
        Kind::from_resource(&self.resource).filter(|_| self.group == GROUP)
    }

    /// The namespace that the object is in, or is.
    pub(super) fn home(&self) -> &str {
        if self.is_namespace() {
            &self.name
        } else {
            &self.namespace
        }
    }

    /// Whether `object` is in the collection that this belongs to.
    pub(super) fn collects(&self, object: &Self) -> bool {
        (&self.group, &self.resource) == (&object.group, &object.resource)
            && (self.namespace.is_empty() || self.namespace == object.namespace)
    }

    /// `resource[.group]`.
    pub(super) fn qualified_resource(&self) -> String {
        Request::resource("", &self.group, &self.resource).qualified_resource()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Body {
    /// None that bears on who may do what.
    #[default]
    None,
    /// That of an RBAC write, which the log does not tell.
    Unknown,
    Known(Value),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Call {
    /// The caller's number among the users that are learned.
    pub user: usize,
    /// As a protocol writes it, so `apply` is one.
    pub verb: String,
    pub target: Target,
    pub subresource: String,
    pub labels: Labels,
    pub body: Body,
    /// Whether it may change the annotations of a role or binding.
    pub annotates: bool,
    pub is_dry_run: bool,
}

impl Call {
    pub(super) fn new(user: usize, verb: &str, target: Target) -> Self {
        Self {
            user,
            verb: verb.to_owned(),
            target,
            ..Self::default()
        }
    }

    pub(super) fn with_verb(&self, verb: &str) -> Self {
        Self {
            verb: verb.to_owned(),
            ..self.clone()
        }
    }

    fn is_one_of(&self, verbs: &[&str]) -> bool {
        verbs.contains(&&*self.verb)
            && self.subresource.is_empty()
            && !self.is_dry_run
            && !self.target.is_url()
    }

    pub(super) fn creates(&self) -> bool {
        self.is_one_of(&["create", "apply"])
    }

    pub(super) fn stores(&self) -> bool {
        self.is_one_of(&["create", "apply", "update", "patch"])
    }

    pub(super) fn removes(&self) -> bool {
        self.is_one_of(&["delete", "deletecollection"])
            || (self.verb == "create" && self.subresource == "eviction")
    }

    pub(super) fn is_on_collection(&self) -> bool {
        matches!(&*self.verb, "list" | "watch" | "deletecollection")
    }

    /// Whether the call can take `object` away.
    pub(super) fn takes_away(&self, object: &Target) -> bool {
        let target = &self.target;
        self.removes()
            && (target == object
                || (self.is_on_collection() && target.collects(object))
                || (target.is_namespace() && target.name == object.namespace))
    }

    pub(super) fn changes_policy(&self) -> bool {
        (self.target.rbac_kind().is_some() && (self.stores() || self.removes()))
            || (self.target.is_namespace() && self.removes())
    }

    /// What the authorizer is asked. No grant can know a generated name, so that is left out.
    pub(super) fn request(&self) -> Request {
        let target = &self.target;
        if target.is_url() {
            return Request::url(&self.verb, &target.name);
        }
        let verb = if self.verb == "apply" {
            "patch"
        } else {
            &self.verb
        };
        let (resource, is_unnamed) = match &*self.subresource {
            "" => (
                target.resource.clone(),
                matches!(verb, "create" | "deletecollection"),
            ),
            subresource => (format!("{}/{subresource}", target.resource), false),
        };
        let request =
            Request::resource(verb, &target.group, resource).in_namespace(&target.namespace);
        if is_unnamed || target.is_generated() {
            request
        } else if self.is_on_collection() {
            request.named(&target.name)
        } else {
            request.named(&target.name).in_namespace(target.home())
        }
    }
}

/// When the server received a call. The number, a place in the log, settles ties.
pub(super) type Time = (Timestamp, u64);

/// All that is kept of the repeats of one call.
#[derive(Clone, Copy, Debug)]
pub(super) struct History {
    pub first: Time,
    pub last: Time,
    /// The status of the first answer, if the log has it.
    pub code: Option<u16>,
    /// When it first succeeded.
    pub succeeded: Option<Time>,
    /// Whether it ever made an object.
    pub created: bool,
}

impl History {
    pub(super) fn once(time: Time, code: Option<u16>) -> Self {
        Self {
            first: time,
            last: time,
            code,
            succeeded: code.is_some_and(|code| code < 400).then_some(time),
            created: code == Some(201),
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        if other.first < self.first {
            (self.first, self.code) = (other.first, other.code);
        }
        self.last = self.last.max(other.last);
        self.succeeded = self.succeeded.into_iter().chain(other.succeeded).min();
        self.created |= other.created;
    }

    /// Whether the first answer was 404.
    pub(super) fn missed(&self) -> bool {
        self.code == Some(404)
    }
}
