//! The API server's answer to a write of a role or binding.

#![expect(
    clippy::result_large_err,
    reason = "a refusal is an ordinary answer, taken apart at once"
)]

use crate::{GROUP, Object, Policy, Request, Status, User};

/// How an object is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WriteVerb {
    /// `POST`.
    Create,
    /// `PUT` of an object that was read first. Creates an absent one.
    Update,
    /// `PATCH` of an object that must exist.
    Patch,
    /// Server-side apply: authorized as `patch`, but creates an absent object.
    Apply,
}

impl WriteVerb {
    /// The verb that a protocol or a batch file spells this way.
    pub fn from_name(name: &str) -> Option<Self> {
        match name {
            "create" => Some(Self::Create),
            "update" => Some(Self::Update),
            "patch" => Some(Self::Patch),
            "apply" => Some(Self::Apply),
            _ => None,
        }
    }
}

/// The state of the namespace that is written to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NamespaceState {
    /// It exists.
    Active,
    /// It does not exist.
    Absent,
    /// It is being deleted, and takes no new objects.
    Terminating,
}

/// A write of a role or binding.
#[derive(Clone, Copy, Debug)]
pub struct Write<'a> {
    /// How it is written.
    pub verb: WriteVerb,
    /// The whole object as it should be afterwards.
    pub object: &'a Object,
    /// The state of the object's namespace. Ignored if it has none.
    pub namespace: NamespaceState,
}

impl Write<'_> {
    /// What the authorizer is asked first. A `create` does not show it the name.
    pub fn request(&self) -> Request {
        let Object {
            kind,
            namespace,
            name,
            ..
        } = self.object;
        let (verb, name) = match self.verb {
            WriteVerb::Create => ("create", ""),
            WriteVerb::Update => ("update", name.as_str()),
            WriteVerb::Patch | WriteVerb::Apply => ("patch", name.as_str()),
        };
        Request::resource(verb, GROUP, kind.resource())
            .named(name)
            .in_namespace(namespace)
    }
}

/// A write that failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{status}")]
pub struct Refusal {
    /// What the server answers.
    pub status: Status,
    /// Why.
    pub cause: Cause,
}

impl Refusal {
    pub(crate) fn new(status: Status, cause: Cause) -> Self {
        Self { status, cause }
    }
}

/// Why a write failed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    /// The authorizer refused this: the call itself, or the `create` that an update turned into.
    Unauthorized(Request),
    /// The write would grant more than the writer holds.
    Escalation {
        /// What the writer lacks, as from [`Policy::uncovered`].
        lacks: Vec<Request>,
        /// The `bind` or `escalate` that would skip the check.
        bypass: Request,
    },
    /// The binding's role does not exist, so the escalation check cannot be made.
    RoleAbsent {
        /// The `bind` that would skip the check.
        bind: Request,
    },
    /// The namespace does not exist.
    NamespaceAbsent,
    /// The namespace is being deleted.
    NamespaceTerminating,
    /// There is no object to patch.
    Absent,
    /// The name is taken.
    Exists,
    /// The object is not valid.
    Invalid,
    /// The rules are too large to compare, so the real answer is unknown. The status is our own.
    TooLarge,
}

impl Policy {
    /// The server's answer to a write: 200 for a change, 201 for a new object. Nothing is stored:
    /// follow a success with [`Policy::put`].
    ///
    /// Every question to the authorizer goes to `authorizer`, because the real one reads a cache
    /// that can trail. The escalation check reads held rules from storage, which is `self`.
    pub fn write(
        &self,
        user: &User,
        write: Write<'_>,
        authorizer: &mut dyn FnMut(&Request) -> bool,
    ) -> Result<u16, Refusal> {
        let call = write.request();
        if !authorizer(&call) {
            let status = self.refusal(user, &call);
            return Err(Refusal::new(status, Cause::Unauthorized(call)));
        }

        let mut object = write.object.clone();
        object.apply_defaults();
        let Object {
            kind,
            namespace,
            name,
            ..
        } = &object;
        let stored = self.get(*kind, namespace, name);
        let old = stored.filter(|_| write.verb != WriteVerb::Create);
        if write.verb == WriteVerb::Patch && old.is_none() {
            return Err(Refusal::new(
                Status::not_found(GROUP, kind.resource(), name),
                Cause::Absent,
            ));
        }
        match write.namespace {
            NamespaceState::Absent if kind.is_namespaced() => {
                let status = Status::not_found("", "namespaces", namespace);
                return Err(Refusal::new(status, Cause::NamespaceAbsent));
            }
            NamespaceState::Terminating if kind.is_namespaced() && old.is_none() => {
                let status = Status::terminating(GROUP, kind.resource(), name, namespace);
                return Err(Refusal::new(status, Cause::NamespaceTerminating));
            }
            _ => {}
        }

        self.check_escalation(user, &call, &object, old, authorizer)?;
        object
            .validate_over(old, self.release())
            .map_err(|status| Refusal::new(status, Cause::Invalid))?;

        match (write.verb, stored) {
            (WriteVerb::Create, Some(_)) => Err(Refusal::new(
                Status::already_exists(GROUP, kind.resource(), name),
                Cause::Exists,
            )),
            (WriteVerb::Create, None) => Ok(201),
            (_, Some(_)) => Ok(200),
            (_, None) => {
                let create = Request {
                    verb: "create".into(),
                    ..call
                };
                if authorizer(&create) {
                    Ok(201)
                } else {
                    let status = self.refusal_of_create(user, &create);
                    Err(Refusal::new(status, Cause::Unauthorized(create)))
                }
            }
        }
    }
}
