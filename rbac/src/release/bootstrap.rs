//! The roles and bindings that a new cluster of each version has.

use std::sync::OnceLock;

use indexmap::IndexMap;
use serde_json::Value;

use super::{COUNT, POLICY, Release};
use crate::{Kind, Object, Policy};

impl Release {
    /// The roles and bindings of a new cluster.
    pub fn policy(self) -> Policy {
        static POLICIES: [OnceLock<Policy>; COUNT] = [const { OnceLock::new() }; COUNT];
        let read = || {
            // No error can be lost here: a test counts the objects and rules of each release.
            let rows = self.rows(&POLICY).filter_map(|row| {
                let item: Value = serde_json::from_str(row).ok()?;
                Object::from_json(Kind::from_name(item["kind"].as_str()?)?, &item).ok()
            });
            let mut objects = IndexMap::<_, Object>::new();
            for row in rows {
                objects
                    .entry((row.kind, row.namespace.clone(), row.name.clone()))
                    .and_modify(|known| known.rules.extend(row.rules.iter().cloned()))
                    .or_insert(row);
            }
            Policy::from_entries(self.modelled(), Vec::new()).with(objects.into_values())
        };
        POLICIES[self.index()].get_or_init(read).clone()
    }
}
