//! Calls that change the policy.

use std::collections::BTreeMap;

use json_patch::merge;
use rbacproof_rbac::{
    Cause, DecodeError, GROUP, Kind, NamespaceState, Object, Policy, Refusal, Request, RoleRef,
    Status, Write, WriteVerb,
};
use rbacproof_source::{Diagnostic, ids};
use serde_json::{Value, json};

use super::{Fact, Handling, Planner};
use crate::api::parts::Part;
use crate::api::reply::{Effect, Reply};
use crate::{Address, Call, Need, Verb, names};

/// Lists the `bind` or `escalate` for each object that a write can come to store.
pub(super) fn plan(planner: &mut Planner<'_>) {
    let Planner {
        setup, calls, call, ..
    } = *planner;
    let objects = match call.stored_kind() {
        None => return,
        Some(kind) if kind.is_binding() => {
            let writes = calls.to(&call.address).iter();
            Vec::from_iter(writes.filter_map(|write| write.object_in(&setup.policy)))
        }
        // The `escalate` is the same whatever the rules are, and they are slow to decode.
        Some(kind) => vec![Object::new(kind, "", "")],
    };
    for object in objects {
        let request = bypass(call, &object);
        let need = escalation(&request);
        planner.permission(request, need);
    }
}

/// The `bind` or `escalate` that lets `call` store `object` without the escalation check.
pub(crate) fn bypass(call: &Call, object: &Object) -> Request {
    let (asked, role) = (call.request(), &object.role_ref);
    let request = match role.role_kind().filter(|_| object.kind.is_binding()) {
        Some(kind) => Request::resource("bind", &role.api_group, kind.resource()).named(&role.name),
        None => Request::resource("escalate", GROUP, object.kind.resource()).named(&asked.name),
    };
    request.in_namespace(&asked.namespace)
}

/// Without `escalate`, an `aggregationRule` takes every permission that there is.
fn for_aggregation(mut refusal: Refusal) -> Refusal {
    if let Cause::Escalation { lacks, bypass } = &mut refusal.cause {
        *lacks = vec![bypass.clone()];
    }
    refusal
}

/// What to ask of one who grants `permissions`. Nobody can review a grant of thousands, so `bypass`
/// then takes their place. All of `admin` is well under the limit.
pub(crate) fn to_hold(permissions: Vec<Request>, bypass: &Request) -> Vec<Request> {
    const MAX_TO_HOLD: usize = 5_000;
    if permissions.len() > MAX_TO_HOLD {
        return vec![bypass.clone()];
    }
    permissions
}

fn escalation(bypass: &Request) -> Need {
    Need::Escalation {
        bypass: names::nameable(bypass),
    }
}

impl Handling<'_> {
    /// Runs the escalation check and validation on a role or binding, and returns what to store.
    pub(super) fn check_rbac(&mut self) -> Result<Option<Object>, Reply> {
        let call = self.call();
        let Some(kind) = call.stored_kind() else {
            return Ok(None);
        };
        if self.generates_name() && self.holds(Fact::FOUND) {
            self.policy = self
                .archive
                .retire(&self.policy, &call.address, self.exchange.task);
        }
        let stored = call.address.in_policy(&self.policy);
        let kept = stored.map(|stored| self.without_left_out(stored));
        let object = call.resulting_object(kind, kept.as_ref());
        let object = object.map_err(|error| Status::new(400, error.to_string()))?;
        // If no step gave a body, there is nothing to compare. The real one is taken to be valid.
        let is_blank = stored.is_none()
            || call.verb == Verb::Create
            || (kind.is_binding() && object.role_ref.name.is_empty());
        if call.body.is_none() && is_blank {
            return Ok(Some(object));
        }
        let verb = match call.verb {
            Verb::Create => WriteVerb::Create,
            Verb::Update => WriteVerb::Update,
            Verb::Apply => WriteVerb::Apply,
            _ => WriteVerb::Patch,
        };
        // Only a write of nothing but finalizers and owners is spared the escalation check. One that
        // the step says nothing about is taken to change something else.
        let mut sent = object.clone();
        if call.is_blank() {
            sent.annotations
                .insert("changed".to_owned(), "true".to_owned());
        }
        let write = Write {
            verb,
            object: &sent,
            namespace: NamespaceState::Active,
        };
        // The namespace, the call's own permissions and a name that is taken are the request path's job.
        let caller = &self.exchange.plan.call;
        let mut authorizer = |request: &Request| {
            !matches!(request.verb.as_str(), "bind" | "escalate")
                || (self.authorizer)(&caller.about(request.clone(), escalation(request)))
        };
        match self.policy.write(&caller.user, write, &mut authorizer) {
            Err(refusal) if refusal.cause != Cause::Exists => {
                let aggregates = stored
                    .into_iter()
                    .chain([&object])
                    .any(|role| role.aggregation.is_some());
                Err(self.refused(if aggregates {
                    for_aggregation(refusal)
                } else {
                    refusal
                }))
            }
            _ => Ok(Some(object)),
        }
    }

    /// `stored` without the parts that an apply takes away.
    fn without_left_out(&self, stored: &Object) -> Object {
        let mut object = stored.clone();
        let left_out = self.exchange.plan.left_out.iter();
        for (part, _) in left_out.filter(|(_, is_kept)| !self.holds(*is_kept)) {
            match part {
                Part::Label(key) => drop(object.labels.remove(key)),
                Part::Field(pointer) => match pointer.as_str() {
                    "/rules" => object.rules.clear(),
                    "/subjects" => object.subjects.clear(),
                    "/aggregationRule" => object.aggregation = None,
                    _ => object.role_ref = RoleRef::default(),
                },
                Part::Mark(_) => {}
            }
        }
        object
    }

    fn refused(&self, Refusal { status, cause, .. }: Refusal) -> Reply {
        let caller = &self.exchange.plan.call;
        let unknown = (cause == Cause::TooLarge)
            .then(|| Diagnostic::warning(ids::TOO_LARGE, &status.message));
        let lacks = match cause {
            Cause::RoleAbsent { bind } => vec![caller.about(bind, Need::Bind)],
            Cause::Escalation { lacks, bypass } => {
                let need = escalation(&bypass);
                to_hold(lacks, &bypass)
                    .into_iter()
                    .map(|request| caller.about(request, need.clone()))
                    .collect()
            }
            _ => Vec::new(),
        };
        Reply {
            unknown,
            ..Reply::refusal(status, lacks)
        }
    }

    /// Stores `object`, or takes away the roles and bindings that the call removes.
    pub(super) fn update_policy(&mut self, effect: Effect, object: Option<Object>) {
        let Call {
            address, labels, ..
        } = self.call();
        if let Some(object) = object {
            self.policy = self.policy.put_unaggregated(object);
        } else if effect == Effect::Remove && address.is_namespace() {
            self.policy = self.policy.remove_namespace(&address.name);
        } else if let (Effect::Remove, Some(kind)) = (effect, address.rbac_kind()) {
            let selected = self.policy.objects().filter(|object| {
                object.kind == kind
                    && address.collects(&Address::of_rbac(object))
                    && labels
                        .iter()
                        .all(|(key, value)| object.labels.get(key) == value.as_ref())
            });
            self.policy = selected.fold(self.policy.clone(), |policy, object| {
                policy.remove_unaggregated(kind, &object.namespace, &object.name)
            });
        }
    }
}

impl Call {
    /// Whether the write keeps nothing of the stored object, not even its labels.
    pub(crate) fn replaces(&self) -> bool {
        self.verb == Verb::Update && self.body.is_some() && self.address.rbac_kind().is_some()
    }

    /// Whether the call can change or take away a role or binding.
    pub(crate) fn changes_policy(&self) -> bool {
        let takes_rbac = self.address.is_namespace() || self.address.rbac_kind().is_some();
        self.stored_kind().is_some() || (self.removes() && takes_rbac)
    }

    /// What this write makes of the role or binding in `policy`, if it writes one.
    pub(crate) fn object_in(&self, policy: &Policy) -> Option<Object> {
        self.resulting_object(self.stored_kind()?, self.address.in_policy(policy))
            .ok()
    }

    /// The RBAC object as it would be after this write.
    pub(crate) fn resulting_object(
        &self,
        kind: Kind,
        stored: Option<&Object>,
    ) -> Result<Object, DecodeError> {
        let kept = stored.filter(|_| self.verb != Verb::Create && !self.replaces());
        let mut manifest = kept.map_or_else(|| json!({}), Object::to_json);
        let mut body = self.body.clone().unwrap_or_else(|| json!({}));
        // The call's own labels include those of its body.
        if let Some(metadata) = body.get_mut("metadata").and_then(Value::as_object_mut) {
            metadata.shift_remove("labels");
        }
        merge(&mut manifest, &body);
        let labels: BTreeMap<_, _> = self.written_labels().collect();
        let Address {
            namespace, name, ..
        } = &self.address;
        let metadata = json!({"name": name, "namespace": namespace, "labels": labels});
        merge(&mut manifest, &json!({"metadata": metadata}));
        Object::from_json(kind, &manifest)
    }
}
