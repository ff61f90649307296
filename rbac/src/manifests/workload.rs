//! The objects that run pods.

use rbacproof_source::Span;
use rbacproof_source::yaml::Node;

use super::{Manifests, Other, olm};
use crate::{User, service_account_user};

/// An object that runs pods, or one Deployment of a ClusterServiceVersion.
#[derive(Clone, Debug)]
pub struct Workload<'a> {
    /// The object that it is written in.
    pub object: &'a Other,
    /// `Deployment`.
    pub kind: &'a str,
    /// Its name.
    pub name: &'a str,
    /// Its namespace.
    pub namespace: &'a str,
    /// The name of the pods' ServiceAccount, which is `default` if they name none.
    pub service_account: &'a str,
    /// Where the account is named, or else the workload.
    pub span: &'a Span,
    /// The pods' `metadata` and `spec`.
    pub template: &'a Node,
    /// The containers, and then the init containers.
    pub containers: Vec<Container<'a>>,
}

/// One container of a [`Workload`].
#[derive(Clone, Debug)]
pub struct Container<'a> {
    /// Its name.
    pub name: &'a str,
    /// Its image.
    pub image: &'a str,
    /// What takes the place of the image's entry point.
    pub command: Vec<&'a str>,
    /// The arguments to that.
    pub args: Vec<&'a str>,
    /// Each variable, with its value unless that comes from `valueFrom`.
    pub env: Vec<(&'a str, Option<&'a str>)>,
    /// The container as it is written.
    pub node: &'a Node,
}

impl Manifests {
    /// The workloads that have a text, in order.
    pub fn workloads(&self) -> Vec<Workload<'_>> {
        self.others().iter().flat_map(Workload::of).collect()
    }
}

impl<'a> Workload<'a> {
    /// The identity that its pods have.
    pub fn user(&self) -> User {
        User::named(service_account_user(self.namespace, self.service_account))
    }

    pub(super) fn of(object: &'a Other) -> Vec<Self> {
        let path: &[&str] = match (&*object.api_group, &*object.kind) {
            ("", "Pod") => &[],
            ("", "ReplicationController")
            | ("apps", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet")
            | ("batch", "Job") => &["spec", "template"],
            ("batch", "CronJob") => &["spec", "jobTemplate", "spec", "template"],
            (olm::GROUP, "ClusterServiceVersion") => return Self::of_operator(object),
            _ => return Vec::new(),
        };
        let template = object.body().and_then(|body| at(body, path));
        Vec::from_iter(template.map(|template| Self::new(object, template)))
    }

    fn of_operator(csv: &'a Other) -> Vec<Self> {
        let install = csv
            .body()
            .and_then(|body| at(body, &["spec", "install", "spec"]));
        let deployments = items(install, "deployments").filter_map(|deployment| {
            Some(Self {
                kind: "Deployment",
                name: text(deployment, "name")?,
                ..Self::new(csv, at(deployment, &["spec", "template"])?)
            })
        });
        deployments.collect()
    }

    fn new(object: &'a Other, template: &'a Node) -> Self {
        let spec = template.get("spec");
        // `serviceAccount` is the older spelling, which the server still takes.
        let account = ["serviceAccountName", "serviceAccount"]
            .into_iter()
            .find_map(|key| {
                let node = spec?.get(key)?;
                Some((node.as_str().filter(|name| !name.is_empty())?, node.span()))
            });
        let (service_account, span) = account.unwrap_or(("default", &object.span));
        let containers = items(spec, "containers").chain(items(spec, "initContainers"));
        Self {
            object,
            kind: &object.kind,
            name: &object.name,
            namespace: &object.namespace,
            service_account,
            span,
            template,
            containers: containers.map(Container::new).collect(),
        }
    }
}

impl<'a> Container<'a> {
    fn new(node: &'a Node) -> Self {
        let words = |key| {
            items(Some(node), key)
                .filter_map(Node::scalar_text)
                .collect()
        };
        let env = items(Some(node), "env").filter_map(|variable| {
            let is_literal = variable.get("valueFrom").is_none();
            let value = is_literal.then(|| text(variable, "value").unwrap_or_default());
            Some((text(variable, "name")?, value))
        });
        Self {
            name: text(node, "name").unwrap_or_default(),
            image: text(node, "image").unwrap_or_default(),
            command: words("command"),
            args: words("args"),
            env: env.collect(),
            node,
        }
    }
}

fn at<'a>(node: &'a Node, path: &[&str]) -> Option<&'a Node> {
    path.iter().try_fold(node, |node, key| node.get(key))
}

fn text<'a>(node: &'a Node, key: &str) -> Option<&'a str> {
    node.get(key)
        .filter(|value| !value.is_null())?
        .scalar_text()
}

fn items<'a>(node: Option<&'a Node>, key: &str) -> impl Iterator<Item = &'a Node> + use<'a> {
    let list = node.and_then(|node| node.get(key)?.as_seq());
    list.unwrap_or_default().iter()
}
