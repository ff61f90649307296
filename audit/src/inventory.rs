//! The workloads and token Secrets of the manifests. They show whether a move's precondition holds.

use rbacproof_rbac::{Manifests, Other, Workload};
use rbacproof_source::yaml::Node;
use rustc_hash::FxHashSet;

#[derive(Default)]
pub(crate) struct Inventory<'a> {
    pub workloads: Vec<&'a Other>,
    /// The Secrets that hold a token, each with the name of its ServiceAccount.
    pub tokens: Vec<(&'a Other, &'a str)>,
    /// The namespace and name of each ServiceAccount whose token is mounted in a pod.
    pub mounted: FxHashSet<(&'a str, &'a str)>,
    /// Flux's controllers.
    pub appliers: Vec<Applier<'a>>,
}

/// The program, the API group and the resource of each of Flux's controllers that apply objects.
const APPLIERS: [[&str; 3]; 2] = [
    [
        "kustomize-controller",
        "kustomize.toolkit.fluxcd.io",
        "kustomizations",
    ],
    ["helm-controller", "helm.toolkit.fluxcd.io", "helmreleases"],
];

/// A controller that applies objects as the account that their author names.
pub(crate) struct Applier<'a> {
    pub group: &'static str,
    pub resource: &'static str,
    /// Its own namespace and account, if it uses those where the author names none.
    pub fallback: Option<(&'a str, &'a str)>,
}

impl<'a> Applier<'a> {
    fn of(workload: &Workload<'a>) -> Option<Self> {
        workload.containers.iter().find_map(|container| {
            let [_, group, resource] = APPLIERS
                .into_iter()
                .find(|[name, ..]| container.image.contains(&format!("fluxcd/{name}")))?;
            let is_locked = container
                .args
                .iter()
                .any(|it| it.starts_with("--default-service-account") && !it.ends_with('='));
            Some(Self {
                group,
                resource,
                fallback: (!is_locked).then_some((workload.namespace, workload.service_account)),
            })
        })
    }
}

impl<'a> Inventory<'a> {
    pub(crate) fn of(manifests: &'a Manifests) -> Self {
        let core = |resource| {
            let others = manifests.others().iter();
            others.filter(move |it| it.api_group.is_empty() && it.resource == resource)
        };
        let automount = |node: Option<&Node>| node?.get("automountServiceAccountToken")?.as_bool();
        let opted_out = core("serviceaccounts").filter(|it| automount(it.body()) == Some(false));
        let opted_out = FxHashSet::from_iter(opted_out.map(|it| (&*it.namespace, &*it.name)));
        let account = |it: &Workload<'a>| (it.namespace, it.service_account);
        let is_mounted = |it: &&Workload<'a>| {
            automount(it.template.get("spec")).unwrap_or(!opted_out.contains(&account(it)))
        };
        let tokens = core("secrets").filter_map(|secret| {
            let account = secret
                .annotations
                .get("kubernetes.io/service-account.name")?;
            let kind = secret.body()?.get("type")?.as_str()?;
            (kind == "kubernetes.io/service-account-token").then_some((secret, account.as_str()))
        });
        let workloads = manifests.workloads();
        Self {
            workloads: workloads.iter().map(|it| it.object).collect(),
            tokens: tokens.collect(),
            appliers: workloads.iter().filter_map(Applier::of).collect(),
            mounted: workloads.iter().filter(is_mounted).map(account).collect(),
        }
    }
}
