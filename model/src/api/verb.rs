//! The verbs of API calls.

/// What an API call does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verb {
    /// Reads one object.
    Get,
    /// Reads a collection.
    List,
    /// Follows changes to a collection.
    Watch,
    /// Makes an object.
    Create,
    /// Replaces an object.
    Update,
    /// Changes part of an object.
    Patch,
    /// Server-side apply: makes an object or changes it.
    Apply,
    /// Removes one object.
    Delete,
    /// Removes every matching object.
    DeleteCollection,
}

impl Verb {
    const ALL: [Self; 9] = [
        Self::Get,
        Self::List,
        Self::Watch,
        Self::Create,
        Self::Update,
        Self::Patch,
        Self::Apply,
        Self::Delete,
        Self::DeleteCollection,
    ];

    /// The verb that a protocol writes this way.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|verb| verb.name() == name)
    }

    /// The verb as a protocol writes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Get => "get",
            Self::List => "list",
            Self::Watch => "watch",
            Self::Create => "create",
            Self::Update => "update",
            Self::Patch => "patch",
            Self::Apply => "apply",
            Self::Delete => "delete",
            Self::DeleteCollection => "deletecollection",
        }
    }

    /// The verb as the authorizer sees it.
    pub fn authorized_as(self) -> &'static str {
        if self == Self::Apply {
            "patch"
        } else {
            self.name()
        }
    }

    /// The method of the HTTP request.
    pub fn http_method(self) -> &'static str {
        match self {
            Self::Get | Self::List | Self::Watch => "GET",
            Self::Create => "POST",
            Self::Update => "PUT",
            Self::Patch | Self::Apply => "PATCH",
            Self::Delete | Self::DeleteCollection => "DELETE",
        }
    }

    /// Whether the call is about all the objects that match, and not about one.
    pub fn is_on_collection(self) -> bool {
        matches!(self, Self::List | Self::Watch | Self::DeleteCollection)
    }

    /// Whether the call sends an object.
    pub fn has_body(self) -> bool {
        matches!(
            self,
            Self::Create | Self::Update | Self::Patch | Self::Apply
        )
    }

    /// Whether a call with this verb takes objects away.
    pub(crate) fn removes(self, subresource: Option<&str>) -> bool {
        match subresource {
            None => matches!(self, Self::Delete | Self::DeleteCollection),
            Some(subresource) => self == Self::Create && subresource == "eviction",
        }
    }
}
