//! An object that makes pods, and what it takes for one of them to start.

use std::fmt;
use std::sync::Arc;

use rbacproof_rbac::{MASTERS, User, service_account_user};
use rbacproof_source::{Source, Span};
use serde_json::json;

use crate::server::admission::cluster::{Body, Pod, entries, text};
use crate::{Address, Call, Verb};

struct Kind {
    group: &'static str,
    resource: &'static str,
    name: &'static str,
    /// The JSON pointer to its pod template.
    template: &'static str,
    /// The account in `kube-system` that creates its pods.
    controller: &'static str,
}

const KINDS: [Kind; 8] = {
    const fn kind(
        (group, resource, name): (&'static str, &'static str, &'static str),
        template: &'static str,
        controller: &'static str,
    ) -> Kind {
        Kind {
            group,
            resource,
            name,
            template,
            controller,
        }
    }
    const TEMPLATE: &str = "/spec/template";
    const SCHEDULED: &str = "/spec/jobTemplate/spec/template";
    [
        kind(
            ("apps", "deployments", "Deployment"),
            TEMPLATE,
            "replicaset",
        ),
        kind(
            ("apps", "replicasets", "ReplicaSet"),
            TEMPLATE,
            "replicaset",
        ),
        kind(
            ("apps", "statefulsets", "StatefulSet"),
            TEMPLATE,
            "statefulset",
        ),
        kind(("apps", "daemonsets", "DaemonSet"), TEMPLATE, "daemon-set"),
        kind(("batch", "jobs", "Job"), TEMPLATE, "job"),
        kind(("batch", "cronjobs", "CronJob"), SCHEDULED, "job"),
        kind(
            ("", "replicationcontrollers", "ReplicationController"),
            TEMPLATE,
            "replication",
        ),
        kind(("", "pods", "Pod"), "", ""),
    ]
};

fn kind_of(address: &Address) -> Option<&'static Kind> {
    KINDS
        .iter()
        .find(|kind| address.is(kind.group, kind.resource))
}

/// For a workload: the JSON pointer to its pod template, and the controller that creates its pods.
pub(crate) fn pod_source(address: &Address) -> Option<(&'static str, &'static str)> {
    kind_of(address).map(|kind| (kind.template, kind.controller))
}

pub(super) fn is_kind(address: &Address) -> bool {
    kind_of(address).is_some()
}

#[derive(Clone)]
pub(crate) struct Workload {
    pub address: Address,
    /// The object that it is written in: itself, or a ClusterServiceVersion.
    pub object: Address,
    pub template: Arc<Body>,
    /// The user that its pods call as.
    pub user: String,
    /// The user whose step creates it, unless the manifests hold it.
    pub maker: Option<String>,
    pub span: Span,
    kind: &'static Kind,
    pub(super) replicas: u64,
}

impl Workload {
    /// One in a cluster is running already.
    pub(crate) fn declared(written: &rbacproof_rbac::Workload<'_>) -> Option<Self> {
        let object = Some(written.object).filter(|it| it.span.file() != Source::CLUSTER)?;
        let kind = KINDS.iter().find(|kind| kind.name == written.kind)?;
        let address = Address::new(kind.group, kind.resource, written.namespace, written.name);
        let replicas = object
            .body()
            .and_then(|body| body.get("spec")?.get("replicas"));
        Some(Self {
            object: Address::of_other(object),
            replicas: replicas.and_then(|it| it.to_json().as_u64()).unwrap_or(1),
            ..Self::new(address, Body::whole(written.template), &object.span)?
        })
    }

    /// A pod that a step creates is admitted by that step.
    pub(crate) fn sent(user: &User, call: &Call, span: &Span) -> Option<Self> {
        let kind = kind_of(&call.address).filter(|kind| call.creates() && kind.name != "Pod")?;
        let template = Body::part(call.body.as_ref()?.pointer(kind.template), span);
        Some(Self {
            maker: Some(user.name().to_owned()),
            ..Self::new(call.address.clone(), template, span)?
        })
    }

    fn new(address: Address, template: Body, span: &Span) -> Option<Self> {
        let kind = kind_of(&address)?;
        let pod = Some(Pod(template.json.clone())).filter(Pod::is_described)?;
        Some(Self {
            user: service_account_user(&address.namespace, pod.account().0),
            object: address.clone(),
            address,
            template: Arc::new(template),
            maker: None,
            span: span.clone(),
            kind,
            replicas: 1,
        })
    }

    /// Whether it keeps its pods running, as a Job or a bare Pod does not.
    pub(super) fn is_lasting(&self) -> bool {
        !matches!(self.kind.controller, "" | "job")
    }

    pub(crate) fn lasting_replicas(&self) -> u64 {
        if self.is_lasting() { self.replicas } else { 0 }
    }

    /// The call that makes one of its pods, and who makes it.
    pub(super) fn creation(&self) -> (User, Call) {
        let Address {
            namespace, name, ..
        } = &self.address;
        let (pod, label) = match self.kind.name {
            "Pod" => (name.clone(), None),
            "StatefulSet" => (format!("{name}-0"), None),
            "Job" => (format!("{name}-abc12"), Some(("job-name", name.as_str()))),
            "Deployment" => (
                format!("{name}-abc12"),
                Some(("pod-template-hash", "abc12")),
            ),
            _ => (format!("{name}-abc12"), None),
        };
        let user = match self.kind.controller {
            "" => User::new("admin", [MASTERS]),
            name => User::named(service_account_user(
                "kube-system",
                &format!("{name}-controller"),
            )),
        };
        let labels = entries(&self.template.json["metadata"]["labels"]);
        let labels = labels
            .map(|(key, value)| (key.as_str(), text(value)))
            .chain(label);
        let mut body = self.template.json.clone();
        json_patch::merge(
            &mut body,
            &json!({"metadata": {"name": pod, "namespace": namespace}}),
        );
        let call = Call {
            labels: labels
                .map(|(key, value)| (key.into(), Some(value.into())))
                .collect(),
            body: Some(body),
            ..Call::new(Verb::Create, Address::core("pods", namespace, &pod))
        };
        (user, call)
    }
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Address {
            namespace, name, ..
        } = &self.address;
        write!(f, "{} {namespace}/{name}", self.kind.name)
    }
}
