//! One entry of a role's `rules`, and what it matches.

use std::fmt;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::{Impersonation, Request};

/// Matches every verb, API group or resource. In `resourceNames` it is plain text.
pub(crate) const ANY: &str = "*";

/// The verbs of real calls.
pub(crate) const CALL_VERBS: [&str; 8] = [
    "get",
    "list",
    "watch",
    "create",
    "update",
    "patch",
    "delete",
    "deletecollection",
];

/// The verbs that Kubernetes and common add-ons only ask the authorizer about.
pub(crate) const OTHER_VERBS: [&str; 11] = [
    "bind",
    "escalate",
    "impersonate",
    "use",
    "approve",
    "sign",
    "attest",
    "associated-node:update",
    "associated-node:patch",
    "arbitrary-node:update",
    "arbitrary-node:patch",
];

/// The keys of a rule in a manifest.
pub(crate) const KEYS: [&str; 5] = [
    "apiGroups",
    "resources",
    "resourceNames",
    "nonResourceURLs",
    "verbs",
];

/// A `PolicyRule`: it allows every combination of the entries of its lists.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Rule {
    /// API groups; `""` is the core group.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub api_groups: Vec<String>,
    /// Plural resource names, each alone or as `resource/subresource`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<String>,
    /// The objects that the rule is limited to. Empty means all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resource_names: Vec<String>,
    /// URL paths. One that ends in `*` is a prefix.
    #[serde(rename = "nonResourceURLs", skip_serializing_if = "Vec::is_empty")]
    pub non_resource_urls: Vec<String>,
    /// Verbs. The server accepts any word here.
    pub verbs: Vec<String>,
}

impl Rule {
    /// Every verb on resources that Kubernetes and common add-ons ask the authorizer about.
    pub fn known_verbs() -> impl Iterator<Item = &'static str> {
        static ON_CALLS: LazyLock<Vec<String>> = LazyLock::new(|| {
            let modes = Impersonation::ALL.into_iter();
            Vec::from_iter(modes.flat_map(|mode| CALL_VERBS.map(|verb| mode.on(verb))))
        });
        (Self::call_verbs().chain(OTHER_VERBS))
            .chain(Impersonation::ALL.map(Impersonation::verb))
            .chain(ON_CALLS.iter().map(String::as_str))
    }

    /// The verbs of real calls.
    pub fn call_verbs() -> impl Iterator<Item = &'static str> + Clone {
        CALL_VERBS.into_iter()
    }

    /// Whether the rule matches the request. The namespace is ignored, since the binding decides that.
    pub fn allows(&self, request: &Request) -> bool {
        if request.is_url() {
            return self.has_verb(&request.verb) && self.has_url(&request.url);
        }
        // The group comes last: it tells the fewest rules apart, and comparing empty strings is slow on some processors.
        self.has_name(Some(&request.name))
            && self.has_resource(&request.resource)
            && self.has_verb(&request.verb)
            && self.has_group(&request.api_group)
    }

    pub(crate) fn has_verb(&self, verb: &str) -> bool {
        self.verbs.iter().any(|own| own == verb || own == ANY)
    }

    pub(crate) fn has_group(&self, group: &str) -> bool {
        self.api_groups.iter().any(|own| own == group || own == ANY)
    }

    pub(crate) fn has_resource(&self, resource: &str) -> bool {
        let subresource = || resource.split_once('/').map(|(_, sub)| sub);
        self.resources.iter().any(|own| {
            own == resource
                || own == ANY
                || own
                    .strip_prefix("*/")
                    .is_some_and(|sub| Some(sub) == subresource())
        })
    }

    /// `None` stands for every name at once, which no list of names covers.
    pub(crate) fn has_name(&self, name: Option<&str>) -> bool {
        self.resource_names.is_empty() || self.resource_names.iter().any(|own| Some(&**own) == name)
    }

    pub(crate) fn has_url(&self, path: &str) -> bool {
        self.non_resource_urls.iter().any(|own| {
            own == path || (own.ends_with('*') && path.starts_with(own.trim_end_matches('*')))
        })
    }
}

/// One line of YAML that can be pasted into a role.
impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields = [
            ("apiGroups", &self.api_groups),
            ("resources", &self.resources),
            ("resourceNames", &self.resource_names),
            ("nonResourceURLs", &self.non_resource_urls),
            ("verbs", &self.verbs),
        ];
        let fields: Vec<_> = fields
            .iter()
            .filter(|(_, list)| !list.is_empty())
            .map(|(key, list)| {
                let items: Vec<_> = list
                    .iter()
                    .map(|item| crate::api::go_format::quote(item))
                    .collect();
                format!("{key}: [{}]", items.join(", "))
            })
            .collect();
        write!(f, "{{{}}}", fields.join(", "))
    }
}

impl Request {
    /// The narrowest rule that allows the request.
    pub fn to_rule(&self) -> Rule {
        let mut rule = Rule {
            verbs: vec![self.verb.clone()],
            ..Rule::default()
        };
        if self.is_url() {
            rule.non_resource_urls.push(self.url.clone());
        } else {
            rule.api_groups.push(self.api_group.clone());
            rule.resources.push(self.resource.clone());
            if !self.name.is_empty() {
                rule.resource_names.push(self.name.clone());
            }
        }
        rule
    }
}
