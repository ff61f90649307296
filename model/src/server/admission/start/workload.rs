//! An object that makes pods, and what it takes for one of them to start.

use std::fmt;
use std::sync::Arc;

use rbacproof_rbac::{MASTERS, Source, Span, Status, User, service_account_user};
use serde_json::json;

use super::Stage;
use crate::server::admission::cluster::{
    Attributes, Body, Objects, Operation, Pod, Refusal, View, entries, items, text,
};
use crate::server::admission::{PURE_PLUGINS, Verdict, mutating_policy, service_account};
use crate::{Address, Call, Verb};

const TOKEN_FOLDER: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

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
    replicas: u64,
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

    pub(super) fn stage(&self, objects: &Objects) -> Stage {
        (objects.hook(&self.address)).map_or(Stage::Installed, |hook| Stage::Hooks(vec![hook]))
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

    /// Whether the server takes a pod of it.
    pub(crate) fn admit(&self, view: &mut View<'_>) -> Verdict {
        let outer = view.standpoint.clone();
        view.standpoint.stage = self.stage(view.objects);
        (view.standpoint.starting).push((self.address.clone(), self.user.clone()));
        if self.replicas == 0 {
            view.assume(format!("something scales {self} up from no replicas"));
        }
        let request = self.attributes(view);
        let verdict = self.find_account(&request, view).and_then(|()| {
            let request = mutating_policy::mutate(&request, view)?;
            let mut plugins = PURE_PLUGINS.iter();
            plugins.try_for_each(|(_, plugin)| plugin(&request, view))
        });
        view.standpoint = outer;
        verdict
    }

    fn attributes(&self, view: &mut View<'_>) -> Attributes {
        let (user, call) = self.creation();
        let mut body = Body::clone(&self.template);
        let mut pod = Pod(body.json);
        pod.complete(self.token_is_off(view).is_none());
        body.json = pod.0;
        Attributes {
            body: Arc::new(body),
            workload: Some(self.address.clone()),
            ..Attributes::new(&user, &call, Operation::Create, &self.span)
        }
    }

    fn account(&self) -> (Address, &Span) {
        let pod = Pod(self.template.json.clone());
        let (name, pointer) = pod.account();
        let address = Address::core("serviceaccounts", &self.address.namespace, name);
        (address, self.template.place(pointer))
    }

    fn find_account(&self, request: &Attributes, view: &mut View<'_>) -> Verdict {
        let (account, place) = self.account();
        let is_given = account.is_seed() && !view.objects.is_created(&account);
        if is_given || view.finds(&account) {
            return Ok(());
        }
        let status = request.forbidden(&service_account::absence(&account));
        let stage = &view.standpoint.stage;
        let cause = format!("the ServiceAccount of {self} is not there");
        Err(match view.objects.written_at(&account) {
            Some(written) if !stage.has(&account, view.objects) => {
                stage.lacks(&account, written, status)
            }
            _ if view.objects.knows(&account) => {
                Refusal::new(status, place, cause, "have a step create it, and keep it")
            }
            _ => Refusal::new(
                status,
                place,
                cause,
                "add it to the manifests, or correct its name",
            ),
        })
    }

    /// Where `automountServiceAccountToken` is turned off. The pod's word beats its account's.
    fn token_is_off(&self, view: &mut View<'_>) -> Option<Span> {
        const FIELD: &str = "/spec/automountServiceAccountToken";
        let own = self
            .template
            .json
            .pointer(FIELD)
            .and_then(|it| it.as_bool());
        let (body, pointer) = match own {
            Some(_) => (&self.template, FIELD),
            None => (
                view.body(&self.account().0)?,
                "/automountServiceAccountToken",
            ),
        };
        (*body.json.pointer(pointer)? == false).then(|| body.place(pointer).clone())
    }

    /// Whether its pods get a token: from the server, or from a volume of their own.
    pub(super) fn mount_token(&self, view: &mut View<'_>) -> Verdict {
        let pod = Pod(self.template.json.clone());
        let volumes = items(&pod.spec()["volumes"]).iter();
        let mut sources = volumes.flat_map(|volume| items(&volume["projected"]["sources"]));
        let mut mounts = pod
            .containers()
            .flat_map(|(_, it)| items(&it["volumeMounts"]));
        let has_own = sources.any(|source| !source["serviceAccountToken"].is_null())
            || mounts.any(|mount| text(&mount["mountPath"]).starts_with(TOKEN_FOLDER));
        match self.token_is_off(view).filter(|_| !has_own) {
            None => Ok(()),
            Some(place) => Err(Refusal::new(
                Status::new(
                    401,
                    format!("open {TOKEN_FOLDER}/token: no such file or directory"),
                ),
                &place,
                format!("the pod of {self} gets no token, so it cannot call the API server"),
                "set `automountServiceAccountToken: true` in the pod, or mount a projected token",
            )),
        }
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
