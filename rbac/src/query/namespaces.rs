//! Which namespaces a write finds.

use std::collections::BTreeMap;

use crate::NamespaceState;

/// The state of each namespace. One that was not mentioned is absent.
#[derive(Clone, Debug, Default)]
pub struct Namespaces(BTreeMap<String, NamespaceState>);

impl Namespaces {
    /// Puts these namespaces into a state.
    #[must_use]
    pub fn with(
        mut self,
        state: NamespaceState,
        names: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        self.0
            .extend(names.into_iter().map(|name| (name.into(), state)));
        self
    }

    pub(super) fn state(&self, name: &str) -> NamespaceState {
        self.0.get(name).copied().unwrap_or(NamespaceState::Absent)
    }
}
