//! What Argo CD's Applications apply, as whom, and what its cache of the cluster lists.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rbacproof_rbac::{Manifests, Other, Resource, Route, service_account_user};
use rbacproof_source::{Source, tree, yaml};
use serde_json::{Value, json};

use super::checks::{Controller, Plan};
use super::generators::matches;
use super::repository::Repository;
use super::{Content, Delivery, GitOps, body, items, text};
use crate::helm::values::{self, Key};
use crate::{Chart, Installation, Installer, kustomize};

const IN_CLUSTER: &str = "https://kubernetes.default.svc";

fn is_in_cluster(delivery: &Delivery) -> bool {
    delivery
        .text("/destination/server")
        .is_some_and(|it| it.trim_end_matches('/') == IN_CLUSTER)
        || delivery.text("/destination/name") == Some("in-cluster")
}

pub(super) fn target(delivery: &Delivery) -> &str {
    delivery
        .text("/destination/namespace")
        .unwrap_or(&delivery.namespace)
}

pub(super) fn sources(delivery: &Delivery) -> impl Iterator<Item = &Value> {
    let one = Some(&delivery.spec["source"])
        .filter(|it| it.is_object() && delivery.spec["sources"].is_null());
    items(&delivery.spec["sources"]).iter().chain(one)
}

fn parsed(text: Option<&str>) -> Value {
    let first = || {
        Some(
            yaml::parse(&Source::new("", text?))
                .ok()?
                .first()?
                .to_json(),
        )
    };
    first().unwrap_or_default()
}

/// The values that a source gives its chart, other than in files.
pub(super) fn values_of(source: &Value) -> Value {
    let mut all = json!({});
    let helm = &source["helm"];
    values::merge(
        &mut all,
        Some(helm["valuesObject"].clone())
            .filter(Value::is_object)
            .unwrap_or_else(|| parsed(helm["values"].as_str())),
    );
    for parameter in items(&helm["parameters"]) {
        let key = Key::default().join(text(parameter, "/name").unwrap_or_default().split('.'));
        let value = parameter["value"]
            .as_str()
            .and_then(|it| it.parse().ok())
            .filter(|_| parameter["forceString"] != true);
        values::merge(
            &mut all,
            key.holding(value.unwrap_or_else(|| parameter["value"].clone())),
        );
    }
    all
}

pub(super) fn application(repository: &Repository, delivery: &Delivery) -> Content {
    if !is_in_cluster(delivery) {
        return Content::remote("objects for another cluster");
    }
    let mut content = Content::default();
    for source in sources(delivery).filter(|it| it["path"].is_string() || it["ref"].is_null()) {
        let [url, branch, path] =
            ["/repoURL", "/targetRevision", "/path"].map(|it| text(source, it).unwrap_or_default());
        let Some(folder) = repository
            .folder(Some((url, branch)), path)
            .filter(|_| source["chart"].is_null())
        else {
            content.remote = Some(text(source, "/chart").map_or_else(
                || "objects from another repository or revision".to_owned(),
                |it| format!("the chart `{it}`"),
            ));
            continue;
        };
        let sources = if crate::is_chart(&folder) {
            let in_repository = |name: &str| match name
                .strip_prefix('$')
                .and_then(|it| it.split_once('/'))
                .map(|it| it.1)
                .or(name.strip_prefix('/'))
            {
                Some(from_root) => repository.root.join(from_root),
                None => folder.join(name),
            };
            let files = items(&source["helm"]["valueFiles"])
                .iter()
                .filter_map(Value::as_str)
                .map(|it| tree::tidy(&in_repository(it)));
            let chart = Chart {
                release: Some(
                    text(source, "/helm/releaseName")
                        .unwrap_or(&delivery.name)
                        .to_owned(),
                ),
                values_files: files
                    .filter(|it| it.exists() || source["helm"]["ignoreMissingValueFiles"] != true)
                    .collect(),
                values: Some(values_of(source)),
                ..Chart::new(&folder)
            };
            repository.render(&mut content, &chart, target(delivery))
        } else {
            let directory = &source["directory"];
            let mut sources = repository.build(
                &mut content,
                &folder,
                &source["kustomize"],
                if directory["recurse"] == true {
                    usize::MAX
                } else {
                    1
                },
            );
            let is_in = |file: &Source, key| {
                text(directory, key).map(|pattern| {
                    matches(
                        pattern,
                        &std::path::Path::new(file.name())
                            .strip_prefix(&folder)
                            .unwrap_or(file.name().as_ref())
                            .to_string_lossy(),
                        true,
                    )
                })
            };
            sources.retain(|it| {
                kustomize::file_in(&folder).is_some()
                    || is_in(it, "/include") != Some(false) && is_in(it, "/exclude") != Some(true)
            });
            sources
        };
        if source["plugin"].is_object() {
            content.remote = Some("what a plugin makes".to_owned());
        }
        content.read(repository.base, sources, target(delivery));
    }
    content
}

pub(super) fn controller(manifests: &Manifests) -> Option<Controller> {
    Controller::find(manifests, |_, words| {
        words
            .iter()
            .any(|it| it.ends_with("argocd-application-controller"))
    })
}

/// How Argo CD is set up.
pub(super) struct Settings {
    /// The data of `argocd-cm`.
    options: Value,
    /// The Secret that describes this cluster, and the namespaces to which it confines Argo CD.
    pub confinement: Option<(Other, BTreeSet<String>)>,
    has_cluster_resources: bool,
}

impl Settings {
    pub(super) fn of(cluster: &GitOps) -> Self {
        let field = |secret: &Other, key: &str| {
            let body = body(secret);
            let encoded =
                || String::from_utf8(STANDARD.decode(body["data"][key].as_str()?).ok()?).ok();
            body["stringData"][key]
                .as_str()
                .map(String::from)
                .or_else(encoded)
                .unwrap_or_default()
        };
        let mut secrets = cluster.objects("Secret").filter(|it| {
            it.labels
                .get("argocd.argoproj.io/secret-type")
                .is_some_and(|it| it == "cluster")
        });
        let secret = secrets
            .find(|it| field(it, "server") == IN_CLUSTER && !field(it, "namespaces").is_empty());
        let options = cluster
            .objects("ConfigMap")
            .filter(|it| it.name == "argocd-cm")
            .last();
        Self {
            options: options
                .map(|it| body(it)["data"].take())
                .unwrap_or_default(),
            confinement: secret.map(|it| {
                (
                    it.clone(),
                    field(it, "namespaces")
                        .split(',')
                        .map(|it| it.trim().to_owned())
                        .collect(),
                )
            }),
            has_cluster_resources: secret.is_none_or(|it| field(it, "clusterResources") == "true"),
        }
    }

    /// The resources that the cache must list. With `respectRBAC` it does without those that it is refused.
    pub(super) fn cached<'m>(&self, manifests: &'m Manifests) -> Vec<&'m Resource> {
        let [excluded, included] = ["resource.exclusions", "resource.inclusions"]
            .map(|key| parsed(self.options[key].as_str()));
        let is_in = |list: &Value, resource: &Resource| {
            let has = |patterns: &Value, name: &str| {
                items(patterns).is_empty()
                    || items(patterns)
                        .iter()
                        .any(|it| matches(it.as_str().unwrap_or_default(), name, true))
            };
            items(list).iter().any(|it| {
                has(&it["apiGroups"], &resource.group)
                    && has(&it["kinds"], &resource.kind)
                    && has(&it["clusters"], IN_CLUSTER)
            })
        };
        let is_cached = |it: &&Resource| {
            let is_watched = ["list", "watch"]
                .iter()
                .all(|verb| it.serves(None, verb) == Route::Served)
                && !it.versions.is_empty();
            let is_left_out = ["Event", "Lease"].contains(&&*it.kind)
                || is_in(&excluded, it)
                || !items(&included).is_empty() && !is_in(&included, it);
            is_watched && !is_left_out && (it.namespaced || self.has_cluster_resources)
        };
        let respects_rbac = self.options["resource.respectRBAC"]
            .as_str()
            .is_some_and(|it| !it.is_empty());
        manifests
            .catalog()
            .iter()
            .filter(is_cached)
            .filter(|_| !respects_rbac)
            .collect()
    }

    /// How an Application is synced, or why it never is. `None` if its project, which names the account, is not known.
    pub(super) fn plan(
        &self,
        cluster: &GitOps,
        controller: &Controller,
        delivery: &Delivery,
    ) -> Result<Option<Plan>, String> {
        if let Some((_, namespaces)) = &self.confinement {
            let content = &delivery.content.manifests;
            let is_known = |it: &&Other| {
                content.catalog().by_kind(&it.api_group, &it.kind).is_some()
                    || !it.namespace.is_empty()
            };
            let mut used = content
                .others()
                .iter()
                .filter(is_known)
                .map(|it| &it.namespace)
                .chain(content.rbac().iter().map(|it| &it.namespace));
            match used.find(|it| if it.is_empty() { !self.has_cluster_resources } else { !namespaces.contains(*it) }) {
                Some(other) if other.is_empty() => return Err("it has an object with no namespace, and the cluster's Secret lacks `clusterResources`".to_owned()),
                Some(other) => return Err(format!("`{other}` is not among the `namespaces` of the cluster's Secret")),
                None => {}
            }
        }
        let mut user = controller.user.clone();
        if self.options["application.sync.impersonation.enabled"] == "true" {
            let name = delivery.text("/project").unwrap_or("default");
            let Some(project) = cluster
                .objects("AppProject")
                .find(|it| it.name == name)
                .map(body)
            else {
                return Ok(None);
            };
            let is_for_it = |it: &&Value| {
                [("/server", IN_CLUSTER), ("/namespace", target(delivery))]
                    .iter()
                    .all(|(key, own)| matches(text(it, key).unwrap_or_default(), own, true))
            };
            match items(&project["spec"]["destinationServiceAccounts"])
                .iter()
                .find(is_for_it)
                .and_then(|it| text(it, "/defaultServiceAccount"))
            {
                Some(account) => {
                    let (namespace, name) = account
                        .split_once(':')
                        .unwrap_or((target(delivery), account));
                    user = service_account_user(namespace, name);
                }
                None if self.options["application.sync.impersonation.enforced"] == "false" => {}
                None => {
                    return Err(format!(
                        "no entry of the `destinationServiceAccounts` of the AppProject `{name}` is for its destination"
                    ));
                }
            }
        }
        let has_option = |option: &str| {
            items(&delivery.spec["syncPolicy"]["syncOptions"])
                .iter()
                .any(|it| it == option)
        };
        let mut how = Installation::new(Installer::ArgoCd, &user, target(delivery));
        (how.release, how.creates_namespace, how.is_server_side) = (
            delivery.name.clone(),
            has_option("CreateNamespace=true"),
            Some(has_option("ServerSideApply=true")),
        );
        Ok(Some(Plan {
            how,
            controller: controller.user.clone(),
            removes: delivery.is_on("/syncPolicy/automated/prune") == Some(true),
        }))
    }
}
