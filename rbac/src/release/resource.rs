//! One resource of an API server, and the requests that it serves.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::api::rule::CALL_VERBS;

/// The verbs of `status` and `scale`.
const SUBRESOURCE_VERBS: [&str; 3] = ["get", "patch", "update"];

/// Whether a server has a handler for a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Route {
    /// It has.
    Served,
    /// The resource or subresource lacks the verb: 405.
    NoVerb,
    /// The resource lacks the subresource: 404.
    NoSubresource,
    /// The server is known not to serve the resource: 404.
    NoResource,
    /// Nothing defines the resource, but a CustomResourceDefinition for it may be installed.
    Unknown,
}

/// One resource, as discovery describes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resource {
    /// The API group; empty for the core group.
    pub group: String,
    /// The preferred version.
    pub version: String,
    /// The versions that are served. A CustomResourceDefinition can have none.
    pub versions: Vec<String>,
    /// The name in URLs and in RBAC rules: `deployments`.
    pub plural: String,
    /// `deployment`.
    pub singular: String,
    /// `Deployment`.
    pub kind: String,
    /// `deploy`.
    pub short_names: Vec<String>,
    /// Whether its objects live in namespaces.
    pub namespaced: bool,
    /// `scale`, `status`.
    pub subresources: Vec<String>,
    /// The verbs of each subresource, and under `""` its own, where they are not the usual ones.
    verbs: BTreeMap<String, Vec<String>>,
}

impl Resource {
    /// A namespaced resource with every verb, no short name and no subresource.
    pub fn new(group: &str, version: &str, plural: &str, kind: &str) -> Self {
        Self {
            group: group.into(),
            version: version.into(),
            versions: vec![version.into()],
            plural: plural.into(),
            singular: kind.to_lowercase(),
            kind: kind.into(),
            short_names: Vec::new(),
            namespaced: true,
            subresources: Vec::new(),
            verbs: BTreeMap::new(),
        }
    }

    /// The resource that a CustomResourceDefinition adds, if it has a group, a plural and a kind.
    pub fn from_definition(definition: &Value) -> Option<Self> {
        let (spec, names) = (&definition["spec"], &definition["spec"]["names"]);
        let versions = || spec["versions"].as_array().into_iter().flatten();
        let served = || versions().filter(|version| version["served"] != false);
        let preferred = served().find(|version| version["storage"] == true);
        let preferred = preferred.or(served().next()).or(versions().next());
        // `apiextensions.k8s.io/v1beta1` has its one version, and its subresources, in `spec`.
        let preferred = preferred.map_or(&spec["version"], |version| &version["name"]);
        let mut resource = Self::new(
            text(&spec["group"])?,
            text(preferred).unwrap_or_default(),
            text(&names["plural"])?,
            text(&names["kind"])?,
        );
        if versions().next().is_some() {
            resource.versions = texts(served().map(|version| &version["name"]));
        }
        if let Some(singular) = text(&names["singular"]) {
            resource.singular = singular.into();
        }
        resource.short_names = texts(names["shortNames"].as_array().into_iter().flatten());
        resource.namespaced = spec["scope"] != "Cluster";
        let has =
            |name: &&str| (served().chain([spec])).any(|it| !it["subresources"][name].is_null());
        resource.subresources = (["scale", "status"].into_iter().filter(has))
            .map(String::from)
            .collect();
        Some(resource)
    }

    /// A row of `data/resources.txt`, after its releases.
    pub(super) fn from_row(row: &str) -> Option<Self> {
        let columns = row
            .split(' ')
            .map(|text| if text == "-" { "" } else { text });
        let [
            group,
            versions,
            plural,
            kind,
            scope,
            short_names,
            verbs,
            subresources,
        ] = columns.collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let list = |text: &str, separator| {
            Vec::from_iter(text.split_terminator(separator).map(String::from))
        };
        let mut resource = Self {
            versions: list(versions, ','),
            short_names: list(short_names, ','),
            namespaced: scope == "namespaced",
            ..Self::new(group, versions.split(',').next()?, plural, kind)
        };
        if verbs != "*" {
            resource.set_verbs(None, list(verbs, '+'));
        }
        for subresource in subresources.split_terminator(',') {
            let (name, verbs) = subresource.split_once('=')?;
            resource.set_verbs(Some(name), list(verbs, '+'));
        }
        Some(resource)
    }

    /// Says which verbs it has, or one of its subresources, which is added if it is new.
    pub fn set_verbs(&mut self, subresource: Option<&str>, verbs: Vec<String>) {
        let new = subresource.filter(|name| !self.has_subresource(name));
        self.subresources.extend(new.map(String::from));
        (self.verbs).insert(subresource.unwrap_or_default().into(), verbs);
    }

    /// What becomes of a request with this verb, as the authorizer sees it, once it is authorized.
    pub fn serves(&self, subresource: Option<&str>, verb: &str) -> Route {
        let has_verb = match (self.verbs.get(subresource.unwrap_or_default()), subresource) {
            _ if self.versions.is_empty() => return Route::NoResource,
            (_, Some(name)) if !self.has_subresource(name) => return Route::NoSubresource,
            (Some(verbs), _) => verbs.iter().any(|own| own == verb),
            (None, Some(_)) => SUBRESOURCE_VERBS.contains(&verb),
            (None, None) => CALL_VERBS.contains(&verb),
        };
        if has_verb {
            Route::Served
        } else {
            Route::NoVerb
        }
    }

    fn has_subresource(&self, name: &str) -> bool {
        self.subresources.iter().any(|own| own == name)
    }

    pub(crate) fn has_short_name(&self, name: &str) -> bool {
        self.short_names.iter().any(|short| short == name)
    }

    pub(crate) fn has_full_name(&self, name: &str) -> bool {
        self.plural == name || self.singular == name || self.kind.eq_ignore_ascii_case(name)
    }
}

fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

fn texts<'a>(values: impl Iterator<Item = &'a Value>) -> Vec<String> {
    values.filter_map(text).map(String::from).collect()
}
