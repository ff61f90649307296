//! Puts the manifests on the server, and takes away what a run has left there.

use std::time::Duration;

use http::Method;
use rbacproof_rbac::{GROUP, Manifests, Other, Resource, User};
use rbacproof_source::{Diagnostic, ids};
use serde_json::{Value, json};

use crate::client::request::{Request, path};
use crate::client::{Client, Response, poll};

const DEFINITIONS: &str = "customresourcedefinitions";
/// How long a definition may take to be served, and an object to go.
const WAIT: Duration = Duration::from_secs(10);

/// The core objects that a controller would put in each new namespace, as paths and bodies.
pub(super) fn seeds(namespace: &str) -> impl Iterator<Item = (String, Value)> {
    rbacproof_model::SEEDS.iter().map(move |(resource, name)| {
        (
            format!("/api/v1/namespaces/{namespace}/{resource}"),
            json!({"metadata": {"name": name}}),
        )
    })
}

fn post(client: &Client, path: String, body: Value) -> Result<Response, Diagnostic> {
    client.send(&Request::get(path).sending(Method::POST, body))
}

/// Creates the objects of the manifests, and the namespace of `user`. Returns warnings.
pub(super) fn manifests(
    client: &Client,
    manifests: &Manifests,
    user: &str,
) -> Result<Vec<Diagnostic>, Diagnostic> {
    let mut warnings = Vec::new();
    let mut others: Vec<_> = manifests.others().iter().collect();
    others.sort_by_key(|other| {
        (
            other.resource != "namespaces",
            other.resource != DEFINITIONS,
            other.resource != "serviceaccounts",
        )
    });
    let (first, rest) = others.split_at(
        others.partition_point(|other| matches!(&*other.resource, "namespaces" | DEFINITIONS)),
    );
    for other in first {
        warnings.extend(create(client, other)?);
    }
    let user = User::named(user);
    let homes = others.iter().map(|other| other.namespace.as_str());
    let homes = homes.chain(
        manifests
            .rbac()
            .iter()
            .map(|object| object.namespace.as_str()),
    );
    let mut homes: std::collections::BTreeSet<_> = homes.chain(manifests.namespaces()).collect();
    homes.extend(user.service_account().map(|(home, _)| home));
    homes.insert("default");
    homes.remove("");
    for home in &homes {
        post(
            client,
            "/api/v1/namespaces".to_owned(),
            json!({"metadata": {"name": home}}),
        )?;
    }
    for definition in first.iter().filter(|other| other.resource == DEFINITIONS) {
        let (plural, group) = definition.name.split_once('.').unwrap_or_default();
        poll(WAIT, || Ok(client.discover()?.get(group, plural).is_some()))?;
    }
    for other in rest {
        warnings.extend(create(client, other)?);
    }
    for (path, body) in homes.into_iter().flat_map(seeds) {
        post(client, path, body)?;
    }
    for object in manifests.rbac() {
        let resource = Resource::new(GROUP, "v1", object.kind.resource(), "");
        let response = post(
            client,
            path(&resource, &object.namespace, &[]),
            object.to_json(),
        )?;
        warnings.extend(
            refusal(&response, &object.name, false)
                .map(|it| it.at_some(object.origin.object.as_ref())),
        );
    }
    Ok(warnings)
}

fn create(client: &Client, other: &Other) -> Result<Option<Diagnostic>, Diagnostic> {
    let Some(mut body) = other.body().map(|body| body.to_json()) else {
        return Ok(None);
    };
    // The server would send requests to these, and no pod is there to answer.
    if other.kind.ends_with("WebhookConfiguration") || other.kind == "APIService" {
        let message = format!(
            "the {} `{}` is left out, as no pod runs to serve it",
            other.kind, other.name
        );
        return Ok(Some(
            Diagnostic::warning(ids::NOT_INSTALLED, message).at(&other.span),
        ));
    }
    if let Some(Value::Object(spec)) = body
        .get_mut("spec")
        .filter(|_| other.resource == DEFINITIONS)
    {
        spec.remove("conversion");
    }
    if let Some(Value::Object(metadata)) = body.get_mut("metadata") {
        metadata.remove("resourceVersion");
    }
    let version = body["apiVersion"]
        .as_str()
        .and_then(|it| it.rsplit('/').next());
    let resource = Resource::new(
        &other.api_group,
        version.unwrap_or("v1"),
        &other.resource,
        "",
    );
    let response = post(client, path(&resource, &other.namespace, &[]), body)?;
    let is_secret = other.resource == "secrets";
    Ok(refusal(&response, &other.name, is_secret).map(|warning| warning.at(&other.span)))
}

/// The server's message is left out for a Secret, since it may quote a value.
fn refusal(response: &Response, name: &str, is_secret: bool) -> Option<Diagnostic> {
    let (code, message) = (response.code, response.message());
    let cause = if is_secret { "" } else { &message };
    let message = format!("the API server did not create `{name}`: {code} {cause}");
    (!response.is_success() && code != 409)
        .then(|| Diagnostic::warning(ids::NOT_INSTALLED, message.trim_end()))
}

/// Removes the objects at `paths`, the last first. No controller runs, so finalizers are taken off.
pub(super) fn remove(client: &Client, paths: &[String]) -> Result<(), Diagnostic> {
    for path in paths.iter().rev() {
        let send =
            |path: &str, method, body| client.read(&Request::get(path).sending(method, body));
        send(
            path,
            Method::DELETE,
            json!({"gracePeriodSeconds": 0, "propagationPolicy": "Background"}),
        )?;
        let stored = client.read(&Request::get(path))?;
        if !stored.is_success() {
            continue;
        }
        // The server itself finalizes a definition.
        if !path.contains(DEFINITIONS) {
            send(
                path,
                Method::PATCH,
                json!({"metadata": {"finalizers": null}}),
            )?;
        }
        if stored.body["kind"] == "Namespace" {
            let name = &stored.body["metadata"]["name"];
            let body = json!({"metadata": {"name": name}, "spec": {"finalizers": []}});
            send(&format!("{path}/finalize"), Method::PUT, body)?;
        }
        poll(WAIT, || Ok(!client.read(&Request::get(path))?.is_success()))?;
    }
    Ok(())
}
