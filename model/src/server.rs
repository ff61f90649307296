//! The API server, as a pure function from a call and a policy to a reply.
//!
//! Every call takes one path: authorize, admit, store. It is written to be read beside the real
//! one, not to be fast: each reply is worked out once, and kept in a
//! [`Snapshot`](crate::machine::snapshot::Snapshot).

mod admission;
mod apply;
mod archive;
mod new_object;
mod plan;
mod planning;
mod rbac;
mod routing;
mod validation;

use rbacproof_rbac::{Policy, Request, Status, User};

pub use admission::start_failures;
pub(crate) use admission::{
    Admission, GROUP as ADMISSION_GROUP, Start, is_part_of_claim_status, is_selected, is_shared,
    items, pod_source,
};
pub(crate) use archive::Archive;
use plan::Phase;
pub(crate) use plan::{Calls, Fact, Plan, Planner, Query};
pub(crate) use rbac::{bypass, to_hold};

use crate::api::reply::{Effect, Outcome, Reply};
use crate::machine::program::{Exchange, Purpose};
use crate::{Address, Call, Need, RequiredPermission, Verb, names};

/// One call on its way through the server.
pub(crate) struct Handling<'a> {
    pub exchange: &'a Exchange,
    /// Whether each fact of the call's [`Plan`] holds.
    pub facts: &'a [bool],
    /// The RBAC objects in storage. A write changes them, and leaves aggregation to the caller.
    pub policy: Policy,
    pub archive: &'a Archive,
    /// Stands between the server and `policy`, because the real authorizer can lag.
    pub authorizer: &'a mut dyn FnMut(&RequiredPermission) -> bool,
}

impl<'a> Handling<'a> {
    pub(crate) fn reply(&mut self) -> Reply {
        self.serve().unwrap_or_else(|refusal| refusal)
    }

    fn serve(&mut self) -> Result<Reply, Reply> {
        if self.exchange.purpose.start().is_none() {
            self.admit(Phase::Received)?;
            self.authorize(&self.exchange.plan.call, Policy::refusal)?;
        }
        self.admit(Phase::Authorized)?;
        match self.exchange.purpose {
            Purpose::Start(_) => Ok(Reply::success(201, Effect::None)),
            Purpose::Informer => Ok(self.start_informer()),
            Purpose::Review { insists, .. } => Ok(self.review(insists)),
            Purpose::Plain if self.call().verb.http_method() == "GET" => self.read(),
            Purpose::Plain => self.write(),
        }
    }

    fn read(&self) -> Result<Reply, Reply> {
        self.find()?;
        Ok(Reply::success(200, Effect::None))
    }

    fn write(&mut self) -> Result<Reply, Reply> {
        let call = self.call();
        if !self.creates() {
            self.find()?;
        }
        self.admit(Phase::Mutating)?;
        let object = self.check_rbac()?;
        self.admit(Phase::Metadata)?;
        if let Some(create) = self
            .exchange
            .plan
            .create
            .as_ref()
            .filter(|_| self.creates())
        {
            self.authorize(create, Policy::refusal_of_create)?;
        }
        self.admit(Phase::Validating)?;
        let effect = self.store()?;
        let is_new = effect == Effect::Create || call.verb == Verb::Create;
        let code = if is_new { 201 } else { 200 };
        if call.is_dry_run {
            return Ok(Reply::success(code, Effect::None));
        }
        self.update_policy(effect, object);
        Ok(Reply::success(code, effect))
    }

    fn store(&self) -> Result<Effect, Reply> {
        let call = self.call();
        if self.creates() && call.may_create() {
            if self.holds(Fact::FOUND) && !self.generates_name() {
                let Address {
                    api_group,
                    resource,
                    name,
                    ..
                } = &call.address;
                let mut status = Status::already_exists(api_group, resource, name);
                if (self.exchange.plan.is_clear).is_some_and(|fact| !self.holds(fact)) {
                    status.message.insert_str(0, "object is being deleted: ");
                }
                return Err(status.into());
            }
            return Ok(Effect::Create);
        }
        self.find()?;
        Ok(match (call.modifies(), call.removes()) {
            (true, _) => Effect::Modify,
            (_, true) => Effect::Remove,
            _ => Effect::None,
        })
    }

    /// An informer whose watch is refused lists again and again, so it only falls behind.
    fn start_informer(&mut self) -> Reply {
        let watches = self.exchange.plan.needed_for(&Need::Watch);
        Reply {
            outcome: if self.holds(Fact::FOUND) {
                Outcome::Success
            } else {
                Outcome::NotFound
            },
            lacks: watches
                .filter(|watch| !(self.authorizer)(watch))
                .cloned()
                .collect(),
            ..Reply::success(200, Effect::None)
        }
    }

    fn review(&mut self, insists: bool) -> Reply {
        let mut reply = Reply::success(201, Effect::None);
        let asked = || self.exchange.plan.needed_for(&Need::Review);
        if !asked().all(|permission| (self.authorizer)(permission)) {
            let is_lacking =
                |it: &&RequiredPermission| insists && !self.policy.allows(&it.user, &it.request);
            reply.outcome = Outcome::Denied;
            reply.lacks = asked().filter(is_lacking).cloned().collect();
        }
        reply
    }

    fn authorize(
        &mut self,
        permission: &RequiredPermission,
        refusal: fn(&Policy, &User, &Request) -> Status,
    ) -> Result<(), Reply> {
        if (self.authorizer)(permission) {
            return Ok(());
        }
        let status = refusal(&self.policy, &permission.user, &permission.request);
        Err(Reply::refusal(status, vec![permission.clone()]))
    }

    fn admit(&mut self, phase: Phase) -> Result<(), Reply> {
        let checks = self.exchange.plan.checks.iter();
        checks
            .filter(|(own, _)| *own == phase)
            .try_for_each(|(_, check)| check(self))
    }

    fn find(&self) -> Result<(), Reply> {
        if self.holds(Fact::FOUND) {
            Ok(())
        } else {
            Err(not_found(&self.call().address))
        }
    }

    fn call(&self) -> &'a Call {
        &self.exchange.call
    }

    fn holds(&self, fact: Fact) -> bool {
        self.facts[fact.0]
    }

    /// Whether admission sees a CREATE: a `create`, or an update or apply that makes its object.
    fn creates(&self) -> bool {
        self.call().verb == Verb::Create
            || (self.call().tries_to_create() && !self.holds(Fact::FOUND))
    }

    /// Whether each create makes another object, under a name of its own.
    fn generates_name(&self) -> bool {
        let Call { verb, address, .. } = self.call();
        *verb == Verb::Create && (address.name.is_empty() || names::is_generated(&address.name))
    }

    /// 403 for the call's object, with `reason`.
    fn forbidden(&self, reason: &str) -> Status {
        let Address {
            api_group,
            resource,
            name,
            ..
        } = &self.call().address;
        Status::forbidden(api_group, resource, name, reason)
    }
}

fn not_found(address: &Address) -> Reply {
    Status::not_found(&address.api_group, &address.resource, &address.name).into()
}
