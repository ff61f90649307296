//! All that the reply to a call can depend on, listed before any search.
//!
//! The server, the `lag` fault, the reductions and `audit` all go by this one list.

use std::cell::RefCell;
use std::rc::Rc;

use indexmap::IndexMap;
use rbacproof_rbac::{Request, User};
use rbacproof_source::{Diagnostic, Span};
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde_json::Value;

use super::Handling;
use crate::api::contents::FieldValues;
use crate::api::parts::Part;
use crate::api::pattern::Pattern;
use crate::api::reply::Reply;
use crate::notes::Notes;
use crate::{Address, Call, Need, RequiredPermission, Setup, Verb};

/// Something about the stored objects that holds in some states and not in others.
#[derive(Clone, Copy)]
pub(crate) struct Fact(pub(super) usize);

impl Fact {
    /// The object that the call is sent to, or that a cached read looks for, is there.
    pub(crate) const FOUND: Self = Self(0);
}

/// What a [`Fact`] says.
pub(crate) enum Query {
    Exists(Pattern),
    Absent(Pattern),
    /// No step has deleted the object, or it has been made again since.
    NotDeleted(Address),
    /// The quota controller has given back the room of each object that was deleted.
    Recounted,
    /// The object has no reference yet to this owner, with the UID that the call can know of.
    NewOwner(Address),
    /// The write leaves the object with no reference to this owner but one that it sends itself.
    NoOtherReference(Address),
    /// The object is absent, or its field has none of these values.
    HasNone(FieldValues),
    /// The update or patch takes no owner off the object.
    KeepsOwners,
    /// A part that the apply leaves out stays as it is.
    Kept(Part),
    /// No other manager has given this part another value than the apply does.
    Uncontested(Part),
}

impl From<Pattern> for Query {
    fn from(pattern: Pattern) -> Self {
        Self::Exists(pattern)
    }
}

pub(crate) struct Plan {
    /// The permission to make the call.
    pub call: RequiredPermission,
    /// The second one that an update or an apply needs when it makes the object.
    pub(super) create: Option<RequiredPermission>,
    others: Vec<RequiredPermission>,
    /// The facts after [`Fact::FOUND`].
    pub facts: Vec<Query>,
    /// The parts that an apply may take away, each with the fact that it does not.
    pub(super) left_out: Vec<(Part, Fact)>,
    /// For a create of what can be deleted: that nothing of its name waits for a finalizer.
    pub(super) is_clear: Option<Fact>,
    pub(super) checks: Vec<(Phase, Check)>,
    /// Whether the reply can depend on any grant that the caller holds, and not only on the above.
    pub reads_all_grants: bool,
}

impl Plan {
    /// All that the authorizer can be asked about the call, each with its reason.
    pub(crate) fn permissions(&self) -> impl Iterator<Item = &RequiredPermission> {
        [&self.call]
            .into_iter()
            .chain(&self.create)
            .chain(&self.others)
    }

    pub(super) fn needed_for<'a>(
        &'a self,
        need: &'a Need,
    ) -> impl Iterator<Item = &'a RequiredPermission> {
        self.permissions().filter(move |it| it.need == *need)
    }
}

/// Every call of the protocol, sorted so that planning one need not look at all the others.
#[derive(Default)]
pub(crate) struct Calls<'a> {
    by_address: IndexMap<&'a Address, Vec<&'a Call>, FxBuildHasher>,
    removals: Vec<&'a Call>,
    /// A CRD can be large, so each is read once.
    pub(super) schemas: RefCell<Schemas>,
}

/// By the name of a CRD and a version of it.
type Schemas = FxHashMap<(String, String), Option<Rc<Value>>>;

impl<'a> Calls<'a> {
    pub(crate) fn new(all: &[&'a Call]) -> Self {
        let mut calls = Self::default();
        for &call in all {
            calls
                .by_address
                .entry(&call.address)
                .or_default()
                .push(call);
            calls.removals.extend(call.removes().then_some(call));
        }
        calls
    }

    pub(super) fn addresses(&self) -> impl Iterator<Item = &'a Address> {
        self.by_address.keys().copied()
    }

    pub(crate) fn to(&self, address: &Address) -> &[&'a Call] {
        self.by_address.get(address).map_or(&[], Vec::as_slice)
    }
}

/// Makes the [`Plan`] of one call. Each admission plugin adds to it.
pub(crate) struct Planner<'a> {
    pub(super) setup: &'a Setup,
    pub(super) calls: &'a Calls<'a>,
    pub(super) call: &'a Call,
    pub(super) span: &'a Span,
    notes: &'a mut Notes,
    pub(super) plan: Plan,
}

impl<'a> Planner<'a> {
    pub(crate) fn new(
        setup: &'a Setup,
        calls: &'a Calls<'a>,
        user: &User,
        call: &'a Call,
        span: &'a Span,
        notes: &'a mut Notes,
    ) -> Self {
        let permission = |request| RequiredPermission {
            user: user.clone(),
            request,
            need: Need::Call,
            target: call.address.clone(),
        };
        let mut create = call.request();
        Verb::Create.name().clone_into(&mut create.verb);
        let plan = Plan {
            call: permission(call.request()),
            create: (call.verb != Verb::Create && call.may_create()).then(|| permission(create)),
            others: Vec::new(),
            facts: Vec::new(),
            left_out: Vec::new(),
            is_clear: None,
            checks: Vec::new(),
            reads_all_grants: false,
        };
        Self {
            setup,
            calls,
            call,
            span,
            notes,
            plan,
        }
    }

    /// Lists a permission that the caller may need, and returns it to be asked about.
    pub(super) fn permission(&mut self, request: Request, need: Need) -> RequiredPermission {
        let permission = self.plan.call.about(request, need);
        self.list(permission.clone());
        permission
    }

    /// Lists a permission of any user that the reply can depend on.
    pub(super) fn list(&mut self, permission: RequiredPermission) {
        self.plan.others.push(permission);
    }

    /// Lists that the reply can depend on any grant that the caller holds.
    pub(super) fn read_all_grants(&mut self) {
        self.plan.reads_all_grants = true;
    }

    /// Whether some call of the protocol can take the object at `address` away.
    pub(super) fn removes(&self, address: &Address) -> bool {
        (self.calls.removals.iter()).any(|call| call.address.takes(address))
    }

    /// Whether some step deletes this very object, and not only its namespace.
    pub(super) fn deletes(&self, address: &Address) -> bool {
        (self.calls.removals.iter()).any(|call| call.address.collects(address))
    }

    /// Has the call fail with `refusal` in this phase, unless `fact` holds.
    pub(super) fn require(&mut self, phase: Phase, fact: Fact, refusal: Reply) {
        self.check(phase, move |request| {
            if request.holds(fact) {
                Ok(())
            } else {
                Err(refusal.clone())
            }
        });
    }

    /// Lists a fact, such as that some object matches. Word it so that the call goes through if it holds.
    pub(super) fn fact(&mut self, query: impl Into<Query>) -> Fact {
        self.plan.facts.push(query.into());
        Fact(self.plan.facts.len())
    }

    /// Lists what the reply takes to be so although the input cannot tell, as a statement.
    pub(super) fn assume(&mut self, what: &str) {
        self.notes.assume(self.span, what);
    }

    /// Rules out a proof, because the model cannot follow what the input says about this call.
    pub(super) fn doubt(&mut self, doubt: Diagnostic) {
        self.notes.doubt(self.span, doubt);
    }

    /// Has `check` run whenever the call gets to this phase of admission.
    pub(super) fn check(
        &mut self,
        phase: Phase,
        check: impl Fn(&mut Handling<'_>) -> Result<(), Reply> + Send + Sync + 'static,
    ) {
        self.plan.checks.push((phase, Box::new(check)));
    }
}

/// Where on the request path a check runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// Before the authorizer is asked.
    Received,
    /// Right after the authorizer's yes, for reads too.
    Authorized,
    /// For a write, before the object is validated.
    Mutating,
    /// For a write, where the server validates the object.
    Metadata,
    /// For a write, last before it is stored.
    Validating,
}

pub(super) type Check = Box<dyn Fn(&mut Handling<'_>) -> Result<(), Reply> + Send + Sync>;
