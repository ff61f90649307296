//! The resources that a server serves.

use rbacproof_rbac::Resource;
use rbacproof_source::Diagnostic;
use serde_json::Value;

use crate::client::Client;
use crate::client::request::Request;

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

#[derive(Default)]
pub(crate) struct Discovery {
    /// Each resource in its preferred version. Empty if the server does not say.
    pub resources: Vec<Resource>,
    /// Set if discovery succeeded, apart from the groups listed here, whose aggregated servers did not
    /// answer.
    pub undiscovered: Option<Vec<String>>,
}

impl Client {
    pub(crate) fn discover(&self) -> Result<Discovery, Diagnostic> {
        let mut discovery = Discovery::default();
        let (mut stale, mut is_whole) = (Vec::new(), true);
        for root in ["/api", "/apis"] {
            let response = self.read(&Request::get(root).accepting(AGGREGATED))?;
            if matches!(response.code, 403 | 404) {
                is_whole = false;
                continue;
            }
            let list = response.into_body("discover the server's resources")?;
            is_whole &= list["kind"] == "APIGroupDiscoveryList";
            for group in each(&list["items"]) {
                let name = text(&group["metadata"]["name"]);
                for version in each(&group["versions"]) {
                    discovery.add(name, version);
                    stale.extend((version["freshness"] == "Stale").then(|| name.to_owned()));
                }
            }
        }
        discovery.undiscovered = is_whole.then_some(stale);
        Ok(discovery)
    }
}

impl Discovery {
    pub(crate) fn get(&self, group: &str, plural: &str) -> Option<&Resource> {
        let mut resources = self.resources.iter();
        resources.find(|resource| resource.group == group && resource.plural == plural)
    }

    /// Versions come in order of preference.
    fn add(&mut self, group: &str, version: &Value) {
        for served in each(&version["resources"]) {
            let (plural, kind) = (
                text(&served["resource"]),
                text(&served["responseKind"]["kind"]),
            );
            let mut known = self.resources.iter_mut();
            if let Some(known) = known.find(|it| it.group == group && it.plural == plural) {
                known.versions.push(text(&version["version"]).to_owned());
                continue;
            }
            let mut resource = Resource::new(group, text(&version["version"]), plural, kind);
            if let Some(singular) = served["singularResource"].as_str() {
                resource.singular = singular.to_owned();
            }
            resource.namespaced = served["scope"] == "Namespaced";
            resource.short_names = texts(&served["shortNames"]);
            resource.set_verbs(None, texts(&served["verbs"]));
            for part in each(&served["subresources"]) {
                resource.set_verbs(Some(text(&part["subresource"])), texts(&part["verbs"]));
            }
            self.resources.push(resource);
        }
    }
}

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn texts(list: &Value) -> Vec<String> {
    each(list).map(|item| text(item).to_owned()).collect()
}
