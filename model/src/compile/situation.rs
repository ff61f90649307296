//! Conditions on which objects are there, for Kubernetes' own controllers to go by.

use super::slots::Slots;
use crate::Address;
use crate::api::pattern::Mark;
use crate::machine::state::Test;

#[derive(Clone)]
pub(super) enum Situation {
    Exists(Address),
    Absent(Address),
    /// The object is there, and has no deletion timestamp.
    Active(Address),
    /// The object is there, and has one.
    Deleting(Address),
    All(Vec<Self>),
    Any(Vec<Self>),
}

impl Situation {
    pub(super) fn objects(&self) -> Vec<&Address> {
        match self {
            Self::Exists(it) | Self::Absent(it) | Self::Active(it) | Self::Deleting(it) => vec![it],
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::objects).collect(),
        }
    }
}

impl Slots<'_> {
    pub(super) fn test_of(&self, situation: &Situation) -> Test {
        let each = |parts: &[Situation]| parts.iter().map(|it| self.test_of(it)).collect();
        let exists = |address: &Address, is_deleting: Option<bool>| {
            let Some(slot) = self.inventory.entries.get_index_of(address) else {
                return Test::Constant(false);
            };
            let mark =
                is_deleting.map_or(Test::TRUE, |it| self.has_mark(slot, &Mark::Deleting, it));
            Test::all(vec![self.slots[slot].exists(), mark])
        };
        match situation {
            Situation::Exists(address) => exists(address, None),
            Situation::Absent(address) => exists(address, None).negated(),
            Situation::Active(address) => exists(address, Some(false)),
            Situation::Deleting(address) => exists(address, Some(true)),
            Situation::All(parts) => Test::all(each(parts)),
            Situation::Any(parts) => Test::any(each(parts)),
        }
    }
}
