//! Whole collections, read in pages.

use std::collections::HashSet;

use rbacproof_rbac::{GROUP, Kind, Object, Resource};
use rbacproof_source::Diagnostic;
use serde_json::Value;

use crate::client::request::{Request, path};
use crate::client::{Client, Response};

const PAGE: &str = "500";
/// The most pages of one list. It stops a server that hands out page tokens for ever.
const MAX_PAGES: usize = 10_000;
/// How often a list is begun, if its page token keeps expiring.
const ATTEMPTS: usize = 3;

/// Asks for no more of each object than its metadata.
pub(crate) const METADATA: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

impl Client {
    /// Every item of a collection, or else the server's refusal.
    pub(crate) fn list(
        &self,
        request: &Request,
    ) -> Result<Result<Vec<Value>, Response>, Diagnostic> {
        let mut outcome = self.pages(request)?;
        for _ in 1..ATTEMPTS {
            // Pages from before and after an expired token are not one snapshot, so the list starts over.
            if outcome.as_ref().is_err_and(|refusal| refusal.code == 410) {
                outcome = self.pages(request)?;
            }
        }
        Ok(outcome)
    }

    fn pages(&self, request: &Request) -> Result<Result<Vec<Value>, Response>, Diagnostic> {
        let broken = |fault: &str| {
            let (server, path) = (&self.server, &request.path);
            Diagnostic::error(format!("the answer of {server} for `{path}` {fault}"))
                .help("check that this is a Kubernetes API server")
        };
        let (mut items, mut token, mut tokens) = (Vec::new(), String::new(), HashSet::new());
        while tokens.len() < MAX_PAGES && tokens.insert(token.clone()) {
            let page = request
                .clone()
                .param("limit", PAGE)
                .param("continue", &token);
            let mut response = self.read(&page)?;
            if !response.is_success() {
                return Ok(Err(response));
            }
            let is_list = response.body["kind"]
                .as_str()
                .is_some_and(|kind| kind.ends_with("List"));
            match response.body.get_mut("items").filter(|_| is_list) {
                Some(Value::Array(more)) => items.append(more),
                Some(Value::Null) => {}
                _ => return Err(broken("is not a list")),
            }
            match response.body["metadata"]["continue"].as_str() {
                None | Some("") => return Ok(Ok(items)),
                Some(next) => next.clone_into(&mut token),
            }
        }
        Err(broken("has no last page"))
    }

    /// All roles or bindings of a kind.
    pub(crate) fn rbac(&self, kind: Kind) -> Result<Vec<Object>, Diagnostic> {
        let resource = Resource::new(GROUP, "v1", kind.resource(), kind.name());
        let items = self.list(&Request::get(path(&resource, "", &[])))?.map_err(|refusal| {
            let error = refusal.failure(&format!("list {}", kind.resource()));
            match refusal.code {
                403 => error.help(
                    "the whole policy is needed: grant `list` on roles, rolebindings, clusterroles and clusterrolebindings, cluster-wide",
                ),
                410 => error.help("the page token expired each time: try again"),
                _ => error,
            }
        })?;
        items.iter().map(|item| decode(kind, item)).collect()
    }
}

/// A field that is not known may change what an object grants, so it is an error.
pub(crate) fn decode(kind: Kind, item: &Value) -> Result<Object, Diagnostic> {
    Object::from_json(kind, item).map_err(|error| {
        let name = item["metadata"]["name"].as_str().unwrap_or_default();
        Diagnostic::error(format!(
            "cannot read the cluster's {kind} `{name}`: {error}"
        ))
    })
}
