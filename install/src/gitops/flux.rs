//! What Flux's Kustomizations and HelmReleases apply, and as whom.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use rbacproof_rbac::{Manifests, service_account_user};
use rbacproof_source::{Source, tree, yaml};
use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::checks::{Controller, Plan};
use super::repository::{Repository, name_in};
use super::{Content, Deliverer, Delivery, GitOps, body, items, text};
use crate::helm::values;
use crate::{Chart, Installation, Installer};

/// `${name}` or `${name:=default}`. With two dollar signs it is no variable.
static VARIABLE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\$(\$?)\{(\w+)(?::?[=-]([^}]*))?\}").ok());

/// The name of the source that `flux bootstrap` and the Flux Operator make for the repository itself.
const OWN_SOURCE: &str = "flux-system";

/// The folder that a path of a source stands for, if that source is this repository.
fn folder(
    cluster: &GitOps,
    repository: &Repository,
    delivery: &Delivery,
    source: &Value,
    path: &str,
) -> Option<PathBuf> {
    let (kind, name) = (text(source, "/kind")?, text(source, "/name")?);
    let namespace = text(source, "/namespace").unwrap_or(&delivery.namespace);
    let address = |namespace: &str, name: &str| {
        let spec = body(cluster.find("GitRepository", namespace, name)?)["spec"].take();
        let mut references = spec["ref"].as_object().into_iter().flatten();
        let branch = references
            .next_back()
            .and_then(|(_, it)| it.as_str())
            .unwrap_or_default();
        Some((text(&spec, "/url")?.to_owned(), branch.to_owned()))
    };
    match (
        kind,
        address(namespace, name),
        address(OWN_SOURCE, OWN_SOURCE),
    ) {
        ("ExternalArtifact", ..) => repository.folder(None, &copied_from(cluster, name, path)?),
        ("GitRepository" | "OCIRepository", ..) if name == OWN_SOURCE => {
            repository.folder(None, path)
        }
        ("GitRepository", Some((url, branch)), Some(own)) => repository
            .folder(None, path)
            .filter(|_| (name_in(&url), branch) == (name_in(&own.0), own.1)),
        ("GitRepository", Some((url, branch)), None) => {
            repository.folder(Some((&url, &branch)), path)
        }
        ("GitRepository", None, _) => repository
            .folder(None, path)
            .filter(|it| *it != repository.root),
        _ => None,
    }
}

/// The path in the repository from which an ArtifactGenerator copies a path of an artifact.
fn copied_from(cluster: &GitOps, artifact: &str, path: &str) -> Option<String> {
    let generators = Vec::from_iter(cluster.objects("ArtifactGenerator").map(body));
    let artifacts = generators
        .iter()
        .flat_map(|it| items(&it["spec"]["artifacts"]));
    let mut copies = artifacts
        .filter(|it| it["name"] == artifact)
        .flat_map(|it| items(&it["copy"]));
    let path = tree::tidy(path.as_ref());
    copies.find_map(|copy| {
        let [from, to] = ["/from", "/to"].map(|it| {
            text(copy, it).and_then(|it| Some(it.split_once('/')?.1.trim_end_matches(['*', '/'])))
        });
        Some(format!(
            "{}/{}",
            from?,
            path.strip_prefix(to?).ok()?.display()
        ))
    })
}

fn elsewhere(delivery: &Delivery, source: &Value) -> Option<Content> {
    if delivery.spec["kubeConfig"].is_object() {
        return Some(Content::remote("objects for another cluster"));
    }
    text(source, "/name")
        .is_none()
        .then(|| Content::remote("objects from no known source"))
}

fn from_source(source: &Value) -> Content {
    Content::remote(format!(
        "objects from the {} `{}`",
        text(source, "/kind").unwrap_or("source"),
        text(source, "/name").unwrap_or_default()
    ))
}

pub(super) fn kustomization(
    cluster: &GitOps,
    repository: &Repository,
    delivery: &Delivery,
) -> Content {
    let (spec, source) = (&delivery.spec, &delivery.spec["sourceRef"]);
    let folder = folder(
        cluster,
        repository,
        delivery,
        source,
        delivery.text("/path").unwrap_or("."),
    );
    let (Some(folder), None) = (folder, elsewhere(delivery, source)) else {
        return elsewhere(delivery, source).unwrap_or_else(|| from_source(source));
    };
    let mut keys = spec.clone();
    keys["namespace"] = json!(delivery.text("/targetNamespace"));
    let mut content = Content::default();
    let mut sources = repository.build(&mut content, &folder, &keys, usize::MAX);
    if spec["postBuild"].is_object() {
        let variables = variables(cluster, delivery);
        sources = sources
            .iter()
            .map(|it| substituted(it, &variables))
            .collect();
    }
    content.read(
        repository.base,
        sources,
        delivery.text("/targetNamespace").unwrap_or("default"),
    );
    content
}

fn variables(cluster: &GitOps, delivery: &Delivery) -> BTreeMap<String, String> {
    let references = items(&delivery.spec["postBuild"]["substituteFrom"])
        .iter()
        .filter(|it| it["kind"] == "ConfigMap");
    let maps = references
        .filter_map(|it| cluster.find("ConfigMap", &delivery.namespace, text(it, "/name")?));
    let maps = maps
        .map(|it| body(it)["data"].take())
        .chain([delivery.spec["postBuild"]["substitute"].clone()]);
    let entries = maps.flat_map(|it| it.as_object().cloned().unwrap_or_default());
    entries
        .filter_map(|(name, value)| Some((name, value.as_str()?.to_owned())))
        .collect()
}

/// A variable that is not known, as one from a Secret is, stands for its own name.
fn substituted(source: &Source, variables: &BTreeMap<String, String>) -> Source {
    let value = |found: &Captures| match (variables.get(&found[2]), found.get(3)) {
        _ if !found[1].is_empty() => found[0][1..].to_owned(),
        (Some(value), _) => value.clone(),
        (None, Some(default)) => default.as_str().to_owned(),
        (None, None) => found[2].to_lowercase().replace('_', "-"),
    };
    match &*VARIABLE {
        Some(variable)
            if source.text().contains("${")
                && !source
                    .text()
                    .contains("kustomize.toolkit.fluxcd.io/substitute: disabled") =>
        {
            source.with_text(variable.replace_all(source.text(), value))
        }
        _ => source.clone(),
    }
}

pub(super) fn target(delivery: &Delivery) -> &str {
    delivery
        .text("/targetNamespace")
        .unwrap_or(&delivery.namespace)
}

fn release_name(delivery: &Delivery) -> String {
    let joined = delivery
        .text("/targetNamespace")
        .map(|it| format!("{it}-{}", delivery.name));
    delivery
        .text("/releaseName")
        .map(String::from)
        .or(joined)
        .unwrap_or_else(|| delivery.name.clone())
}

/// The values of a HelmRelease, and whether some come from an object that is not known.
pub(super) fn values_of(cluster: &GitOps, delivery: &Delivery) -> (Value, bool) {
    let (mut all, mut has_more) = (json!({}), false);
    for reference in items(&delivery.spec["valuesFrom"]) {
        let read = || {
            let map = cluster
                .find("ConfigMap", &delivery.namespace, text(reference, "/name")?)
                .filter(|_| reference["kind"] == "ConfigMap")?;
            let data =
                body(map)["data"][text(reference, "/valuesKey").unwrap_or("values.yaml")].take();
            let documents = yaml::parse(&Source::new("", data.as_str()?))
                .ok()
                .filter(|_| reference["targetPath"].is_null())?;
            Some(documents.first()?.to_json())
        };
        read().map_or_else(|| has_more = true, |it| values::merge(&mut all, it));
    }
    values::merge(&mut all, delivery.spec["values"].clone());
    (all, has_more)
}

pub(super) fn release(cluster: &GitOps, repository: &Repository, delivery: &Delivery) -> Content {
    let chart = &delivery.spec["chart"]["spec"];
    let source = if chart.is_null() {
        &delivery.spec["chartRef"]
    } else {
        &chart["sourceRef"]
    };
    let folder =
        text(chart, "/chart").and_then(|path| folder(cluster, repository, delivery, source, path));
    let (Some(folder), None) = (
        folder.filter(|it| crate::is_chart(it)),
        elsewhere(delivery, source),
    ) else {
        return elsewhere(delivery, source).unwrap_or_else(|| from_source(source));
    };
    let files = items(&chart["valuesFiles"])
        .iter()
        .filter_map(Value::as_str)
        .map(|it| tree::tidy(&repository.root.join(it)));
    let (values, has_more) = values_of(cluster, delivery);
    let chart = Chart {
        release: Some(release_name(delivery)),
        values_files: files.filter(|it| it.exists()).collect(),
        values: Some(values),
        ..Chart::new(folder)
    };
    let mut content = Content {
        remote: has_more.then(|| "values from an object that is not in the repository".to_owned()),
        ..Content::default()
    };
    let sources = repository.render(&mut content, &chart, target(delivery));
    content.read(repository.base, sources, target(delivery));
    content
}

pub(super) fn controller(manifests: &Manifests, deliverer: Deliverer) -> Option<Controller> {
    let name = if deliverer == Deliverer::HelmRelease {
        "helm-controller"
    } else {
        "kustomize-controller"
    };
    Controller::find(manifests, |image, _| {
        tree::file_name(image) == name && !image.contains("rancher")
    })
}

/// How a delivery is applied, or why it never is.
pub(super) fn plan(controller: &Controller, delivery: &Delivery) -> Result<Plan, String> {
    let is_release = delivery.deliverer == Deliverer::HelmRelease;
    let sources = [
        "/sourceRef/namespace",
        "/chartRef/namespace",
        "/chart/spec/sourceRef/namespace",
    ]
    .map(|it| delivery.text(it));
    if let Some(other) = sources
        .into_iter()
        .flatten()
        .find(|it| *it != delivery.namespace)
        && controller
            .flag("no-cross-namespace-refs")
            .is_some_and(|it| it != "false")
    {
        return Err(format!(
            "its source is in `{other}`, and Flux runs with `--no-cross-namespace-refs`"
        ));
    }
    let account = delivery
        .text("/serviceAccountName")
        .or(controller.flag("default-service-account"))
        .filter(|it| !it.is_empty());
    let user = account.map_or_else(
        || controller.user.clone(),
        |it| service_account_user(&delivery.namespace, it),
    );
    let mut how = Installation::new(
        if is_release {
            Installer::FluxHelm
        } else {
            Installer::FluxKustomize
        },
        &user,
        target(delivery),
    );
    (how.release, how.takes_ownership) = (
        if is_release {
            release_name(delivery)
        } else {
            delivery.name.clone()
        },
        true,
    );
    if is_release {
        how.storage_namespace = Some(
            delivery
                .text("/storageNamespace")
                .unwrap_or(&delivery.namespace)
                .to_owned(),
        );
        how.waits = delivery.is_on("/install/disableWait") != Some(true);
        how.creates_namespace = delivery.is_on("/install/createNamespace") == Some(true)
            && delivery.text("/targetNamespace").is_some();
        let has_old_defaults = controller
            .flag("feature-gates")
            .is_some_and(|it| it.contains("UseHelm3Defaults=true"));
        how.is_server_side = delivery
            .is_on("/install/serverSideApply")
            .or(has_old_defaults.then_some(false));
    } else {
        how.waits = delivery.is_on("/wait") == Some(true);
    }
    Ok(Plan {
        how,
        controller: controller.user.clone(),
        removes: is_release || delivery.is_on("/prune") == Some(true),
    })
}
