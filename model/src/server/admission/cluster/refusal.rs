//! A refusal by admission, with its cause.

use rbacproof_rbac::Status;
use rbacproof_source::{Diagnostic, Span};

use crate::RequiredPermission;

/// A plugin's no.
#[derive(Clone)]
pub(crate) struct Refusal {
    pub status: Status,
    /// What is wrong, at the line to change, with what to change as its help.
    pub cause: Diagnostic,
    /// The permissions that may turn it into a yes.
    pub lacks: Vec<RequiredPermission>,
}

impl Refusal {
    pub(crate) fn new(
        status: Status,
        place: &Span,
        cause: impl Into<String>,
        help: impl Into<String>,
    ) -> Box<Self> {
        Box::new(Self {
            status,
            cause: Diagnostic::error(cause).at(place).help(help),
            lacks: Vec::new(),
        })
    }
}
