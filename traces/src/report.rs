//! The report, as data. Its JSON form is a contract: fields may be added, and none may change.

pub(crate) mod accept;
pub(crate) mod answer;
pub(crate) mod baseline;
pub(crate) mod changes;
pub(crate) mod evidence;
pub(crate) mod finding;
mod location;
pub(crate) mod outcome;
pub(crate) mod remedy;
pub mod rules;
pub(crate) mod stored;
pub(crate) mod suite;
pub(crate) mod wording;

use rbacproof_model::{Continuation, FaultKind};
use rbacproof_properties::{Effect, PropertyKind, Verdict};
use rbacproof_rbac::Request;
use rbacproof_source::json;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::location::Location;
use crate::{Decision, Fix, Hint, NeededPermission, ObjectHistory};

/// The version of the JSON form.
pub(crate) const SCHEMA: u32 = 1;

/// The fields of two JSON objects. Where both have one, it is that of `more`.
pub(crate) fn merged(mut object: Value, more: Value) -> Value {
    if let (Value::Object(fields), Value::Object(more)) = (&mut object, more) {
        fields.extend(more);
    }
    object
}

/// The result of a check, ready to be shown or stored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// The version of the JSON form.
    pub schema: u32,
    /// The protocol's name.
    pub protocol: String,
    /// The worst verdict on any property.
    pub verdict: Verdict,
    /// How many states were explored.
    pub states: usize,
    /// The goals, the invariants, and with `--strict` the leftovers.
    pub properties: Vec<PropertyReport>,
    /// What the manifests should grant, blocking permissions first.
    pub missing: Vec<MissingPermission>,
    /// Whether the goals hold once the blocking permissions are granted.
    pub curable: bool,
    /// The objects that grant what is missing.
    #[serde(default)]
    pub fix: Option<Fix>,
    /// Likely mistakes in the input, leftovers, and limits that the check ran into.
    pub warnings: Vec<Warning>,
    /// What the verdict is about.
    pub coverage: Coverage,
    /// Every permission that the protocol takes, granted or not.
    #[serde(default)]
    pub needs: Vec<NeededPermission>,
    /// If all is proved: one run without faults that meets every goal.
    #[serde(default)]
    pub example: Option<Trace>,
    /// Whether `can-install` wrote the protocol, so that `fix` has none to be run on.
    #[serde(skip)]
    pub(crate) is_installation: bool,
}

impl Report {
    /// The report as JSON.
    pub fn to_json(&self) -> String {
        json::pretty(self)
    }
}

/// The verdict on one property, and the evidence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PropertyReport {
    /// Its name.
    pub name: String,
    /// What it claims.
    pub kind: PropertyKind,
    /// Whether it holds.
    pub verdict: Verdict,
    /// Where the protocol states it.
    pub location: Option<Location>,
    /// What a user of the cluster would see.
    pub symptom: Option<String>,
    /// What is wrong at the end of the counterexample, or why the verdict is unknown.
    pub problems: Vec<String>,
    /// What to do about it, apart from granting what is missing.
    pub advice: Vec<String>,
    /// The counterexample.
    pub trace: Option<Trace>,
}

/// A run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Trace {
    /// Every step.
    pub steps: Vec<Step>,
    /// The index of the first step that repeats for ever. If absent, nothing repeats.
    pub loops_from: Option<usize>,
    /// The tasks that are left waiting for ever.
    pub waiting: Vec<Wait>,
    /// What becomes of each object that the protocol touches.
    #[serde(default)]
    pub objects: Vec<ObjectHistory>,
}

/// One step of a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    /// Who takes it.
    pub actor: String,
    /// In which task. A restart has none.
    pub task: Option<String>,
    /// For which tenant. A restart has none.
    pub tenant: Option<String>,
    /// The call, such as `list namespaces`; or `wait`, or `restart`.
    pub action: String,
    /// What it waited for, or what a review answered.
    pub detail: Option<String>,
    /// The HTTP status, if it makes a call.
    pub code: Option<u16>,
    /// The API server's own message, if the call failed.
    pub message: String,
    /// What the call was refused for.
    pub lacks: Vec<Permission>,
    /// The permissions that the server looked for. Under lag, it may have answered otherwise.
    #[serde(default)]
    pub decisions: Vec<Decision>,
    /// Whether it fails because of something else, so that no grant for it is missing.
    pub consequence: bool,
    /// The faults that struck.
    pub faults: Vec<FaultKind>,
    /// What the task does next.
    pub then: Continuation,
    /// Whether it bears on the verdict. Other steps are folded away.
    pub relevant: bool,
    /// The step in the protocol.
    pub location: Option<Location>,
}

/// A task that waits for something.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Wait {
    /// Whose task it is.
    pub actor: String,
    /// Which task.
    pub task: String,
    /// For which tenant.
    pub tenant: String,
    /// What it waits for.
    pub awaits: String,
}

/// One thing that one user may do.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Permission {
    /// Who.
    pub user: String,
    /// The verb.
    pub verb: String,
    /// The API group. The core group is empty.
    pub api_group: String,
    /// The resource, or `resource/subresource`.
    pub resource: String,
    /// The object's name. If absent: any.
    pub name: Option<String>,
    /// The namespace. If absent: any, or cluster scope.
    pub namespace: Option<String>,
    /// The path, if this is about a URL and not a resource.
    #[serde(
        rename = "nonResourceURL",
        default,
        skip_serializing_if = "Option::is_none"
    )]
    pub non_resource_url: Option<String>,
}

impl Permission {
    pub(crate) fn new(user: &str, request: &Request) -> Self {
        let given = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
        Self {
            user: user.to_owned(),
            verb: request.verb.clone(),
            api_group: request.api_group.clone(),
            resource: request.resource.clone(),
            name: given(&request.name),
            namespace: given(&request.namespace),
            non_resource_url: given(&request.url),
        }
    }

    /// The permission as a JSON object, followed by the fields of `more`.
    pub(crate) fn entry(&self, more: Value) -> Value {
        merged(serde_json::json!(self), more)
    }

    /// The permission without its user.
    pub fn request(&self) -> Request {
        match &self.non_resource_url {
            Some(path) => Request::url(&self.verb, path),
            None => Request::resource(&self.verb, &self.api_group, &self.resource)
                .named(self.name.as_deref().unwrap_or_default())
                .in_namespace(self.namespace.as_deref().unwrap_or_default()),
        }
    }
}

/// A permission that the manifests should grant and do not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MissingPermission {
    /// The narrowest grant that will do.
    #[serde(flatten)]
    pub permission: Permission,
    /// What comes of its absence.
    pub effect: Effect,
    /// Why it is needed.
    pub reason: Reason,
    /// The actor whose step needs it.
    pub actor: String,
    /// That step in the protocol.
    pub location: Option<Location>,
    /// The lines that were evidently meant to grant it, or that make it necessary.
    #[serde(default)]
    pub hints: Vec<Hint>,
}

/// Why a step needs a permission.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Reason {
    /// To make its call.
    Call,
    /// To see changes at once.
    Watch,
    /// To grant it to someone else.
    Escalation,
    /// To bind a role that does not exist yet.
    Bind,
    /// To set an owner reference.
    OwnerReference,
    /// To pass an access review.
    Review,
    /// To get past admission: for a signer, a policy's parameters, or a policy that asks for it.
    Admission,
}

/// Something that a user should know, whatever the verdict.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Warning {
    /// Its kind. Ids are stable, and the manual has an entry for each.
    pub id: String,
    /// What is the matter.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
    /// Where.
    pub location: Option<Location>,
}

/// What a verdict is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Coverage {
    /// The version of Kubernetes that is modelled.
    pub kubernetes: String,
    /// The live cluster whose policy was read. If absent: the default policy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    /// The files of manifests that were read.
    #[serde(default)]
    pub manifests: Vec<String>,
    /// The kinds of fault that runs may suffer.
    pub faults: Vec<String>,
    /// How many namespaces are onboarded at once.
    pub tenants: usize,
    /// Whether tenants cannot affect one another, so that their number makes no difference.
    pub any_number_of_tenants: bool,
    /// The namespaces that the verdict is for. If absent: any new namespace.
    pub namespaces: Option<Vec<String>>,
    /// The admission plugins that are modelled beyond the default ones.
    pub admission: Vec<String>,
    /// What is taken to exist or to be so, because the input cannot tell.
    pub assumed: Vec<String>,
    /// The same, each with the steps that rest on it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assumptions: Vec<Assumption>,
    /// What the input holds that can refuse a call and is not modelled.
    pub not_modelled: Vec<String>,
}

/// Something that a verdict takes to be so.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assumption {
    /// An object that is taken to exist, or else a statement.
    pub what: String,
    /// The steps and goals that rest on it.
    pub steps: Vec<Location>,
}
