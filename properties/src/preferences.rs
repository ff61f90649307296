//! What a fix may grant.

use rbacproof_model::{Need, RequiredPermission};
use rbacproof_rbac::Request;

/// What a fix may grant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Preferences {
    /// Leave out the permissions that only degrade.
    pub required_only: bool,
    /// To hand out a role, grant `bind` on its name and not what is in it.
    pub bind: bool,
    /// To write and hand out a role, grant `escalate` and `bind` and not what is in it.
    pub escalate: bool,
    /// Grant `escalate` to write an `aggregationRule`, which nothing less allows.
    pub aggregation: bool,
}

impl Preferences {
    /// The permission to grant so that the call is no longer refused.
    pub(crate) fn remedy(self, lack: &RequiredPermission) -> Request {
        match lack.need() {
            Need::Escalation { bypass, .. } if self.escalate => bypass.clone(),
            Need::Escalation { bypass, .. } if self.bind && is_named_bind(bypass) => bypass.clone(),
            _ => lack.permission(),
        }
    }
}

pub(crate) fn is_named_bind(bypass: &Request) -> bool {
    bypass.verb == "bind" && !bypass.name.is_empty()
}
