//! An actor's calls get nothing from the objects that Helm has not made yet, or has deleted.

use std::sync::Arc;

use rbacproof_rbac::{Grant, Policy, Status};

use super::Stage;
use crate::api::reply::Reply;
use crate::server::admission::cluster::Objects;
use crate::server::admission::{Phase, Planner};
use crate::server::{Handling, not_found};
use crate::{Address, Need, RequiredPermission, Verb};

/// The objects of the manifests that are not there at a stage, and that no step makes.
pub(crate) struct Absent {
    pub stage: Stage,
    objects: Arc<Objects>,
    rbac: Vec<Address>,
}

impl Absent {
    pub(crate) fn new(objects: &Arc<Objects>, user: &str) -> Self {
        let mut absent = Self {
            stage: super::stage(objects, user),
            objects: Arc::clone(objects),
            rbac: Vec::new(),
        };
        let all = objects.manifests.rbac().iter().map(Address::of_rbac);
        absent.rbac = all.filter(|address| absent.has(address)).collect();
        absent
    }

    pub(crate) fn has(&self, address: &Address) -> bool {
        self.objects.declared(address).is_some()
            && !self.stage.has(address, &self.objects)
            && !self.objects.is_created(address)
    }

    pub(crate) fn plan(self: &Arc<Self>, planner: &mut Planner<'_>) {
        let call = planner.call;
        if !self.rbac.is_empty() {
            planner.read_all_grants();
            let absent = Arc::clone(self);
            planner.check(Phase::Authorized, move |request| absent.authorize(request));
        }
        // A delete of what is absent counts as success, and a list never fails for it.
        if self.has(&call.address) && !matches!(call.verb, Verb::Delete | Verb::List | Verb::Watch)
        {
            let reply = self.refusal(not_found(&call.address).status, &call.address);
            planner.check(Phase::Authorized, move |_| Err(reply.clone()));
        }
    }

    fn authorize(&self, request: &Handling<'_>) -> Result<(), Reply> {
        let (plan, policy) = (&request.exchange.plan, &request.policy);
        let is_asked = |it: &&RequiredPermission| match it.need {
            Need::Call => **it == plan.call || request.creates(),
            Need::Admission | Need::OwnerReference => true,
            _ => false,
        };
        for RequiredPermission { user, request, .. } in plan.permissions().filter(is_asked) {
            let grants = policy.grants(user, request);
            let causes: Option<Vec<_>> = grants.map(|grant| self.behind(grant)).collect();
            if let Some(cause) = causes.as_ref().and_then(|causes| causes.first()) {
                let status = self.taken_from(policy).refusal(user, request);
                return Err(self.refusal(status, cause));
            }
        }
        self.check_escalation(request)
    }

    /// The escalation check is made against the policy without these objects too.
    fn check_escalation(&self, request: &Handling<'_>) -> Result<(), Reply> {
        let (call, user) = (request.call(), &request.exchange.plan.call.user);
        let held = request.policy.held(user, &call.address.namespace);
        let mut causes = held.filter_map(|grant| self.behind(grant));
        let (Some(_), Some(cause)) = (call.stored_kind(), causes.next()) else {
            return Ok(());
        };
        let refusal = |policy: Policy| {
            let mut authorizer = |it: &RequiredPermission| policy.allows(&it.user, &it.request);
            let mut handling = Handling {
                policy: policy.clone(),
                authorizer: &mut authorizer,
                ..*request
            };
            handling.check_rbac().err()
        };
        match (
            refusal(request.policy.clone()),
            refusal(self.taken_from(&request.policy)),
        ) {
            (None, Some(reply)) => Err(self.refusal(reply.status, &cause)),
            _ => Ok(()),
        }
    }

    /// The absent binding or role that a grant comes through, if there is one.
    fn behind(&self, grant: Grant<'_>) -> Option<Address> {
        let source = grant.source().map(|(source, _)| source);
        let objects = [grant.binding(), grant.role(), source]
            .into_iter()
            .flatten();
        objects
            .map(Address::of_rbac)
            .find(|address| self.rbac.contains(address))
    }

    fn taken_from(&self, policy: &Policy) -> Policy {
        self.rbac.iter().fold(policy.clone(), |policy, address| {
            match address.rbac_kind() {
                Some(kind) => policy.remove(kind, &address.namespace, &address.name),
                None => policy,
            }
        })
    }

    fn refusal(&self, status: Status, cause: &Address) -> Reply {
        match self.objects.written_at(cause) {
            Some(place) => self.stage.lacks(cause, place, status).into(),
            None => status.into(),
        }
    }
}
