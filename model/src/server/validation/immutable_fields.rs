//! The immutable fields of the built-in resources, with the server's words for a change to each.

use serde_json::Value;

use crate::Address;
use crate::api::address::qualified;

/// A field that cannot change, nor can anything in it.
#[derive(Clone)]
pub(super) struct Rule {
    pub pointer: String,
    pub when: When,
    /// The keys in it that may change, at any depth.
    pub except: &'static [&'static str],
    /// `{}` stands for the new value.
    pub message: String,
}

#[derive(Clone)]
pub(super) enum When {
    Always,
    /// It can go from no value to one.
    OnceSet,
    /// It is an amount that can only grow.
    Lowered,
    /// Only while another field of the stored object has this value.
    If(&'static str, Value),
    /// Only while it does not.
    Unless(&'static str, Value),
}

const SEALED: &str = "Forbidden: field is immutable when `immutable` is set";
const CLAIM: &str = "spec: Forbidden: spec is immutable after creation except resources.requests…";
const POD: &str = "spec…: Forbidden: pod updates may not …";
const STATEFUL_SET: &str = "spec: Forbidden: updates to statefulset spec for fields other than …";
const TEMPLATE: &str = "spec.template: Invalid value: …: field is immutable";
const VOLUME_MODE: &str = "volumeMode: Invalid value: {}: field is immutable";
const VOLUME_SOURCE: &str = "spec.persistentvolumesource: Forbidden: spec.persistentvolumesource is immutable after creation…";

/// The last two can change while the pod has a scheduling gate.
const MUTABLE_IN_POD: &[&str] = &[
    "activeDeadlineSeconds",
    "image",
    "schedulingGates",
    "terminationGracePeriodSeconds",
    "tolerations",
    "affinity",
    "nodeSelector",
];

/// What can change in the template of a suspended Job.
const SCHEDULING: &str =
    "metadata spec.affinity spec.nodeSelector spec.schedulingGates spec.tolerations";

impl Rule {
    /// For a path such as `spec.selector`.
    pub(super) fn new(path: &str, when: When, message: &str) -> Self {
        Self {
            pointer: format!("/{}", path.replace('.', "/")),
            when,
            except: &[],
            message: message.replace("{path}", path),
        }
    }
}

/// A rule for each of `paths`, which have spaces between them.
fn each(paths: &str, when: &When, message: &str) -> Vec<Rule> {
    let rule = |path| Rule::new(path, when.clone(), message);
    paths.split(' ').map(rule).collect()
}

fn always(paths: &str, message: &str) -> Vec<Rule> {
    each(paths, &When::Always, message)
}

fn once_set(paths: &str, message: &str) -> Vec<Rule> {
    each(paths, &When::OnceSet, message)
}

const IMMUTABLE: &str = "{path}: Invalid value: {}: field is immutable";

fn immutable(paths: &str) -> Vec<Rule> {
    always(paths, IMMUTABLE)
}

fn forbidden(paths: &str) -> Vec<Rule> {
    always(paths, "{path}: Forbidden: updates to {path} are forbidden.")
}

fn sealed(paths: &str) -> Vec<Rule> {
    let when = When::If("/immutable", true.into());
    each(paths, &when, &format!("{{path}}: {SEALED}"))
}

/// The first rule that covers a field decides. A binding's `roleRef` is checked with the rest of RBAC.
pub(super) fn built_in(address: &Address) -> Vec<Rule> {
    let groups = match qualified(&address.resource, &address.api_group).as_str() {
        "configmaps" => vec![sealed("immutable data binaryData")],
        "secrets" => vec![immutable("type"), sealed("immutable data")],
        "services" => vec![
            once_set(
                "spec.clusterIP",
                "spec.clusterIPs[0]: Invalid value: …: may not change once set",
            ),
            once_set(
                "spec.loadBalancerClass",
                "{path}: Invalid value: {}: may not change once set",
            ),
            once_set(
                "spec.healthCheckNodePort",
                "{path}: Forbidden: field is immutable",
            ),
        ],
        "nodes" => vec![
            once_set(
                "spec.providerID",
                "{path}: Forbidden: node updates may not change providerID …",
            ),
            once_set(
                "spec.podCIDR spec.podCIDRs",
                "spec.podCIDRs: Forbidden: node updates may not change podCIDR …",
            ),
        ],
        "persistentvolumeclaims" => vec![
            always("spec.accessModes spec.dataSource spec.dataSourceRef", CLAIM),
            always("spec.resources.limits spec.selector spec.volumeMode", CLAIM),
            once_set("spec.storageClassName spec.volumeName", CLAIM),
            // The message depends on whether the claim is bound.
            each(
                "spec.resources.requests.storage",
                &When::Lowered,
                "spec…: Forbidden: …",
            ),
        ],
        "persistentvolumes" => vec![
            always(
                "spec.csi spec.fc spec.hostPath spec.iscsi spec.local spec.nfs",
                VOLUME_SOURCE,
            ),
            always("spec.volumeMode", VOLUME_MODE),
            once_set(
                "spec.nodeAffinity",
                "nodeAffinity: Invalid value: …: field is immutable…",
            ),
        ],
        "pods" => vec![vec![Rule {
            except: MUTABLE_IN_POD,
            ..Rule::new("spec", When::Always, POD)
        }]],
        "resourcequotas" => vec![immutable("spec.scopes")],
        "customresourcedefinitions.apiextensions.k8s.io" => {
            vec![immutable("spec.scope spec.names.kind")]
        }
        "controllerrevisions.apps" => vec![immutable("data")],
        "daemonsets.apps" | "deployments.apps" | "replicasets.apps" => {
            vec![immutable("spec.selector")]
        }
        "statefulsets.apps" => vec![
            always("spec.podManagementPolicy spec.selector", STATEFUL_SET),
            always("spec.serviceName spec.volumeClaimTemplates", STATEFUL_SET),
        ],
        "jobs.batch" => job(),
        "endpointslices.discovery.k8s.io" => vec![immutable("addressType")],
        "events.events.k8s.io" => vec![
            immutable("action reason type"),
            always("note", "message: Invalid value: {}: field is immutable"),
        ],
        "ingressclasses.networking.k8s.io" => vec![immutable("spec.controller")],
        "runtimeclasses.node.k8s.io" => vec![immutable("handler")],
        "resourceclaims.resource.k8s.io" | "resourceclaimtemplates.resource.k8s.io" => {
            vec![immutable("spec")]
        }
        "resourceslices.resource.k8s.io" => {
            vec![immutable("spec.driver spec.nodeName spec.pool.name")]
        }
        "priorityclasses.scheduling.k8s.io" => vec![
            always(
                "value",
                "value: Forbidden: may not be changed in an update.",
            ),
            immutable("preemptionPolicy"),
        ],
        "csidrivers.storage.k8s.io" => vec![
            always(
                "spec.attachRequired",
                "spec.attachedRequired: Invalid value: {}: field is immutable",
            ),
            immutable("spec.volumeLifecycleModes"),
        ],
        "csistoragecapacities.storage.k8s.io" => vec![immutable("nodeTopology storageClassName")],
        "storageclasses.storage.k8s.io" => vec![
            forbidden("parameters provisioner reclaimPolicy"),
            immutable("volumeBindingMode"),
        ],
        "volumeattachments.storage.k8s.io" => vec![immutable("spec")],
        "volumeattributesclasses.storage.k8s.io" => vec![forbidden("driverName parameters")],
        _ => Vec::new(),
    };
    groups.concat()
}

fn job() -> Vec<Vec<Rule>> {
    let unless_suspended = |path| {
        let when = When::Unless("/spec/suspend", true.into());
        Rule::new(&format!("spec.template.{path}"), when, TEMPLATE)
    };
    let unless_indexed = When::Unless("/spec/completionMode", "Indexed".into());
    vec![
        SCHEDULING.split(' ').map(unless_suspended).collect(),
        each("spec.completions", &unless_indexed, IMMUTABLE),
        immutable("spec.backoffLimitPerIndex spec.completionMode spec.managedBy"),
        immutable("spec.podFailurePolicy spec.selector spec.successPolicy spec.template"),
    ]
}
