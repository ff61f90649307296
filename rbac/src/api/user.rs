//! The user who makes a request.

const SERVICE_ACCOUNT_PREFIX: &str = "system:serviceaccount:";
const ANONYMOUS: &str = "system:anonymous";
const AUTHENTICATED: &str = "system:authenticated";
const UNAUTHENTICATED: &str = "system:unauthenticated";

/// The group whose members skip authorization and the escalation check.
pub const MASTERS: &str = "system:masters";

/// An identity, with every group that the server would see.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct User {
    name: String,
    groups: Vec<String>,
}

impl User {
    /// A user with these groups, and those that the server adds: a ServiceAccount's two before
    /// them, and `system:authenticated` (or `system:unauthenticated`) after.
    pub fn new(
        name: impl Into<String>,
        extra_groups: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let name = name.into();
        let mut groups = Vec::new();
        if let Some((namespace, _)) = split_service_account(&name) {
            groups.push("system:serviceaccounts".to_owned());
            groups.push(format!("system:serviceaccounts:{namespace}"));
        }
        groups.extend(extra_groups.into_iter().map(Into::into));
        let last = if name == ANONYMOUS {
            UNAUTHENTICATED
        } else {
            AUTHENTICATED
        };
        if !groups
            .iter()
            .any(|group| group == last || group == UNAUTHENTICATED)
        {
            groups.push(last.to_owned());
        }
        Self { name, groups }
    }

    /// A user with exactly these groups, as [`User::groups`] gives them.
    pub fn with_all_groups(name: impl Into<String>, groups: Vec<String>) -> Self {
        Self {
            name: name.into(),
            groups,
        }
    }

    /// A user with only the groups that the server adds.
    pub fn named(name: impl Into<String>) -> Self {
        Self::new(name, [""; 0])
    }

    /// The user name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// All groups, in the server's order.
    pub fn groups(&self) -> &[String] {
        &self.groups
    }

    /// The namespace and name, if this is a ServiceAccount.
    pub fn service_account(&self) -> Option<(&str, &str)> {
        split_service_account(&self.name)
    }

    /// Whether the user is in [`MASTERS`].
    pub fn is_master(&self) -> bool {
        self.groups.iter().any(|group| group == MASTERS)
    }
}

/// The user name that a ServiceAccount authenticates as.
pub fn service_account_user(namespace: &str, name: &str) -> String {
    format!("{SERVICE_ACCOUNT_PREFIX}{namespace}:{name}")
}

/// Whether `user` equals [`service_account_user`], without building it.
pub(crate) fn is_service_account_user(user: &str, namespace: &str, name: &str) -> bool {
    [SERVICE_ACCOUNT_PREFIX, namespace, ":"]
        .iter()
        .try_fold(user, |rest, part| rest.strip_prefix(part))
        == Some(name)
}

fn split_service_account(user: &str) -> Option<(&str, &str)> {
    let (namespace, name) = user.strip_prefix(SERVICE_ACCOUNT_PREFIX)?.split_once(':')?;
    (!namespace.is_empty() && !name.is_empty() && !name.contains(':')).then_some((namespace, name))
}
