//! Constrained impersonation: acting as somebody else, for some requests only.

use crate::Request;

/// A mode of constrained impersonation. A request in it takes two permissions: one for the
/// [identity](Self::of), and one for [what is done](Self::on) as that identity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Impersonation {
    /// Of a ServiceAccount.
    ServiceAccount,
    /// Of any other user but a node, with groups other than `system:masters`.
    UserInfo,
    /// Of any node.
    ArbitraryNode,
    /// Of the node that the caller's pod runs on.
    AssociatedNode,
}

impl Impersonation {
    /// Every mode.
    pub const ALL: [Self; 4] = [
        Self::ServiceAccount,
        Self::UserInfo,
        Self::ArbitraryNode,
        Self::AssociatedNode,
    ];

    /// The API group of the identities. That of plain `impersonate` is the core group.
    pub const GROUP: &str = "authentication.k8s.io";

    /// The verb that is needed on an identity.
    pub fn verb(self) -> &'static str {
        match self {
            Self::ServiceAccount => "impersonate:serviceaccount",
            Self::UserInfo => "impersonate:user-info",
            Self::ArbitraryNode => "impersonate:arbitrary-node",
            Self::AssociatedNode => "impersonate:associated-node",
        }
    }

    /// The mode that has this [`verb`](Self::verb).
    pub fn from_verb(verb: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|mode| mode.verb() == verb)
    }

    /// The resources of its identities, the user's first.
    pub fn resources(self) -> &'static [&'static str] {
        match self {
            Self::ServiceAccount => &["serviceaccounts"],
            Self::UserInfo => &["users", "groups", "uids", "userextras"],
            Self::ArbitraryNode | Self::AssociatedNode => &["nodes"],
        }
    }

    /// The permission to take on any identity of one of its [`resources`](Self::resources).
    pub fn of(self, resource: &str) -> Request {
        Request::resource(self.verb(), Self::GROUP, resource)
    }

    /// The verb that it takes to make a request with `verb` in this mode.
    pub fn on(self, verb: &str) -> String {
        format!("{}:{verb}", self.verb().replacen(':', "-on:", 1))
    }
}
