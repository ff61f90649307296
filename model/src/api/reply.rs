//! What the API server answers.

use rbacproof_rbac::{Request, Status, User};
use rbacproof_source::Diagnostic;

use crate::{Address, names};

/// The kinds of answer that a task can tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Outcome {
    Success,
    NotFound,
    Exists,
    /// An access review was answered, with a no.
    Denied,
    Failure,
}

impl Outcome {
    pub(crate) const ALL: [Self; 5] = [
        Self::Success,
        Self::NotFound,
        Self::Exists,
        Self::Denied,
        Self::Failure,
    ];
}

/// What a call does to the object that it is sent to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Effect {
    None,
    Create,
    Modify,
    Remove,
}

/// An answer, and all that comes of it.
#[derive(Clone, Debug)]
pub(crate) struct Reply {
    pub outcome: Outcome,
    pub effect: Effect,
    pub status: Status,
    pub lacks: Vec<RequiredPermission>,
    /// Why the call fails, where no permission is the reason, and what to change.
    pub cause: Option<Diagnostic>,
    /// Why the model cannot tell what the real server would answer. No verdict is then given.
    pub unknown: Option<Diagnostic>,
}

impl Reply {
    pub(crate) fn success(code: u16, effect: Effect) -> Self {
        Self {
            outcome: Outcome::Success,
            effect,
            ..Status::new(code, "").into()
        }
    }

    /// `cause` points at the line that brings the failure about, and its help says what to change.
    pub(crate) fn because(self, cause: Diagnostic) -> Self {
        Self {
            cause: Some(names::shown_diagnostic(&cause)),
            ..self
        }
    }

    pub(crate) fn refusal(status: Status, lacks: Vec<RequiredPermission>) -> Self {
        Self {
            lacks,
            ..status.into()
        }
    }
}

/// A failure that no permission would prevent.
impl From<Status> for Reply {
    fn from(status: Status) -> Self {
        let outcome = match status.code {
            404 => Outcome::NotFound,
            409 => Outcome::Exists,
            _ => Outcome::Failure,
        };
        Self {
            outcome,
            effect: Effect::None,
            status,
            lacks: Vec::new(),
            cause: None,
            unknown: None,
        }
    }
}

/// A permission that a call needs. In a refusal, one that its user lacks.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RequiredPermission {
    pub(crate) user: User,
    pub(crate) request: Request,
    pub(crate) need: Need,
    /// Where the refused call was sent.
    pub(crate) target: Address,
}

impl RequiredPermission {
    /// Another permission that the same user needs for the same call.
    pub(crate) fn about(&self, request: Request, need: Need) -> Self {
        Self {
            request,
            need,
            ..self.clone()
        }
    }

    /// The name of the user who lacks it.
    pub fn user(&self) -> String {
        names::shown(self.user.name())
    }

    /// That user's groups.
    pub fn groups(&self) -> Vec<String> {
        self.user
            .groups()
            .iter()
            .map(|group| names::shown(group))
            .collect()
    }

    /// The narrowest grant that would do. It names no generated object, and no tenant that stands
    /// for any namespace.
    pub fn permission(&self) -> Request {
        names::nameable(&self.request)
    }

    /// What was refused, with the names that a trace shows.
    pub fn request(&self) -> Request {
        names::shown_request(&self.request)
    }

    /// Why the permission is needed.
    pub fn need(&self) -> &Need {
        &self.need
    }
}

/// Why a call needs a permission.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Need {
    /// To be made at all.
    Call,
    /// To see changes at once. Without it an informer still catches up, by listing again.
    Watch,
    /// To grant it: nobody may grant what they do not hold.
    Escalation {
        /// The `bind` or `escalate` permission that would do in its place.
        bypass: Request,
    },
    /// To bind a role that does not exist yet.
    Bind,
    /// To set an owner reference.
    OwnerReference,
    /// To pass an access review that the task insists on.
    Review,
    /// To get past admission: to speak for a signer, or to read a policy's parameters.
    Admission,
    /// To pass an admission policy that asks the authorizer.
    Policy,
}
